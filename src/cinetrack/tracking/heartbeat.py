"""Whether a sequence is one heartbeat, so that its last frame leads back to its first."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.wording import counted

#: From a mouse's 900 beats a minute to an athlete's 24.
BEAT_MS = (65.0, 2500.0)
FEWEST_FRAMES, MOST_FRAMES = 4, 250
#: This quantile of the frames' distances from the first is taken as the farthest. A frame that is
#: this many times as far is spoiled.
FAR, SPOILED = 0.7, 1.5
#: The images have come back when the last frame is this near the first, as a share of the
#: farthest that they go.
RETURNED = 0.4
#: A prospectively gated cine stops short of that. It counts if it ends below this share of its peak
#: distance, peaks within this share of its frames, and changes its histogram by less than this
#: share of that distance, which a bolus of contrast does not.
TURNED_BACK, TURNED_BY, STEADY = 0.93, 0.8, 0.6
#: A second beat shows as a return this near to the start, between two frames this far from it.
AT_START, GONE = 0.35, 0.7
#: Noise alone moves a squared distance by up to this many times noise / √samples.
BY_CHANCE = 8.0
SAMPLED_SLICES, SAMPLED_SIDE_PX, BLOCK = 3, 48, 6


class CycleVerdict(NamedTuple):
    """Whether it is one heartbeat, and why."""

    one_heartbeat: bool
    reason: str


def judge_cycle(cine: Cine) -> CycleVerdict:
    """Judge from the timing, where there is any, and from the images."""
    count = cine.shape[0]
    if not FEWEST_FRAMES <= count <= MOST_FRAMES:
        return CycleVerdict(False, f"a heartbeat is not imaged in {counted(count, 'frame')}")
    if cine.frame_interval_ms is not None:
        span_ms = count * cine.frame_interval_ms
        if not BEAT_MS[0] <= span_ms <= BEAT_MS[1]:
            return CycleVerdict(False, f"it lasts {span_ms / 1000:.3g} s, which is not one beat")
    timed = cine.frame_interval_ms is not None
    verdict = _judge_images(_sampled(cine, 1), timed)
    # Noise can hide a small heart from single pixels, which are the quicker to look at.
    return verdict if verdict.one_heartbeat else _judge_images(_sampled(cine, BLOCK), timed)


def is_cyclic(cine: Cine, override: bool | None) -> bool:
    """Whether to close the cycle: as the user says, or else as judged."""
    return judge_cycle(cine).one_heartbeat if override is None else override


def _judge_images(pixels: Array, timed: bool) -> CycleVerdict:
    count = len(pixels)
    changes, noises = zip(*map(_change_from_start, pixels.swapaxes(0, 1)), strict=True)
    away = np.sqrt(sum(changes))
    farthest = np.sort(away)[int(FAR * count)]
    if farthest == 0:
        return CycleVerdict(True, "nothing changes in it")
    if farthest**2 < BY_CHANCE * sum(noises) / math.sqrt(pixels.shape[2]):
        return CycleVerdict(timed, "it lasts one beat" if timed else "only its noise changes")
    first, peak = np.sort(pixels[[0, int(away.argmax())]].reshape(2, -1), axis=1)
    cut_short = (
        away[-1] < TURNED_BACK * away.max()
        and away.argmax() < TURNED_BY * count
        and (timed or np.linalg.norm(peak - first) < STEADY * away.max())
    )
    if away[-1] > RETURNED * farthest and not cut_short:
        return CycleVerdict(False, "its last frame does not lead back to its first")
    gone = np.flatnonzero(away > GONE * farthest)
    if away[gone[0] : gone[-1]].min(initial=farthest) < AT_START * farthest:
        return CycleVerdict(False, "it comes back to its start more than once")
    return CycleVerdict(True, "its images come round to the start once")


def _sampled(cine: Cine, block: int) -> Array:
    """(t, slices, samples) from a few slices, each the mean of `block`² pixels."""
    _, slices, rows, columns = cine.shape
    step = math.ceil(slices / SAMPLED_SLICES)
    stride = math.ceil(max(rows, columns) / (SAMPLED_SIDE_PX * block))
    pixels = np.array(cine.data[:, step // 2 :: step, ::stride, ::stride], float)
    pixels[:, ~np.isfinite(pixels).all(axis=0)] = 0
    if 1 < block <= min(pixels.shape[2:]):
        down, across = pixels.shape[2] // block, pixels.shape[3] // block
        whole = pixels[..., : down * block, : across * block]
        pixels = whole.reshape(*pixels.shape[:2], down, block, across, block).mean(axis=(3, 5))
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    pixels /= np.abs(pixels).max() or 1
    # The first frames of a prospectively gated cine are brighter, until the signal settles.
    floor, settling = pixels.min(), len(pixels) // 5
    levels = (pixels - floor).mean(axis=(1, 2))
    gains = np.maximum(levels[:settling] / (levels[settling:].max() or 1), 1)
    pixels[:settling] = floor + (pixels[:settling] - floor) / gains[:, None, None]
    return pixels


def _change_from_start(pixels: Array) -> tuple[Array, float]:
    """Each frame's squared distance from the first, less the noise; and that noise.

    Spoiled frames are interpolated.
    """
    change = ((pixels - pixels[0]) ** 2).sum(axis=1)
    noise = (np.diff(pixels, axis=0) ** 2).sum(axis=1).min()
    change = np.maximum(change - noise, 0)
    kept = np.flatnonzero(change <= SPOILED**2 * np.sort(change)[int(FAR * len(change))])
    return np.interp(np.arange(len(change)), kept, change[kept]), noise
