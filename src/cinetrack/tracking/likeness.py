"""Which frames look like a trusted one. The limits were set on York's hearts, looped or spoiled."""

import math

import numpy as np

from cinetrack.cine import Array, Cine, standardised

#: Frames are compared at about this many places a side, in a box that reaches beyond the outline
#: by this share of its size.
PLACES, SURROUND = 20, 0.15
#: The shifts that are tried either way. Each is half the distance between places, or a pixel.
SHIFTS = 8
FRAMES_AT_ONCE = 64
#: A frame at this distance is no look-alike, however unlike the rest are.
UNLIKE = 0.3
#: A return is the most alike within this many frames either way.
APART_FRAMES = 5
#: It lies within this share of the way from the most alike frame to the quantile of far ones.
RETURNED, FAR_QUANTILE = 0.25, 0.75
#: An occlusion has cleared when the distance falls to this share of its peak.
CLEARED = 0.5


def compare(cine: Cine, z: int, trusted: int, points: Array, frames: Array) -> tuple[Array, Array]:
    """Compare `frames` with the frame `trusted`, round the `points` (2, n) of its outline.

    Returns each one's distance, which is 1 less the correlation under the best shift of the
    trusted frame, and those shifts (frames, 2). Points and shifts are in source pixels.
    """
    low, high, last = points.min(axis=1), points.max(axis=1), np.array(cine.shape[2:]) - 1
    rim = SURROUND * (high - low).max()
    top, left = np.floor(np.clip(low - rim, 0, last)).astype(int)
    bottom, right = np.ceil(np.clip(high + rim, 0, last)).astype(int) + 1
    stride = math.ceil(math.sqrt((bottom - top) * (right - left)) / PLACES)
    shifts = max(stride // 2, 1) * np.arange(-SHIFTS, SHIFTS + 1)
    rows = np.clip(np.arange(top, bottom, stride) - shifts[:, None], 0, last[0])
    columns = np.clip(np.arange(left, right, stride) - shifts[:, None], 0, last[1])
    box = cine.data[trusted, z, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    # (shift across, shift down, y, x), the order in which whole rows are copied.
    box = _levels(box).take(columns - columns.min(), 1).swapaxes(0, 1).take(rows - rows.min(), 1)
    looks, distances, best = standardised(box.reshape(len(shifts) ** 2, -1)), [], []
    for run in np.split(frames, np.flatnonzero(np.diff(frames // FRAMES_AT_ONCE)) + 1):
        pixels = cine.data[run.min() : run.max() + 1, z, top:bottom:stride, left:right:stride]
        correlations = (
            standardised(_levels(pixels)[run - run.min()].reshape(len(run), -1)) @ looks.T
        )
        distances += list(1 - correlations.max(axis=1))
        best += list(correlations.argmax(axis=1))
    return np.array(distances), shifts[np.transpose(np.divmod(best, len(shifts))[::-1])]


def _levels(pixels: Array) -> Array:
    """`pixels` as finite float32, whatever their own range."""
    levels = np.array(pixels, float)
    levels[~np.isfinite(levels)] = 0
    levels -= levels.mean()
    return np.asarray(levels / (np.abs(levels).max() or 1), np.float32)


def returns(distances: Array) -> Array:
    """Where the trusted look comes round again, among the frames that follow it."""
    nearest, far = distances.min(), np.quantile(distances, FAR_QUANTILE)
    limit = min(nearest + RETURNED * max(far - nearest, nearest), UNLIKE)
    # The trusted frame itself is the most alike of all, so a steady change has no return.
    padded = np.pad(distances, APART_FRAMES, constant_values=(-np.inf, np.inf))
    around = np.lib.stride_tricks.sliding_window_view(padded, 2 * APART_FRAMES + 1)
    return np.flatnonzero((around.argmin(axis=1) == APART_FRAMES) & (distances <= limit))


def clearing(distances: Array) -> Array:
    """The first frame beyond an occlusion, if any: one much more alike than one before it."""
    limits = np.minimum(CLEARED * np.maximum.accumulate(distances), UNLIKE)
    return np.flatnonzero(distances < limits)[:1]
