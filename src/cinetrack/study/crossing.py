"""Where the planes of two views cut each other, and which of their frames belong together."""

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, standardised
from cinetrack.labels import Box, spread
from cinetrack.tracking.heartbeat import FEWEST_FRAMES, SECOND_BEAT

#: A long axis stands at least this steeply on the slices of its stack.
_FLATTEST_DEGREES = 45
#: Points along a cutting line, and how many slices and frames are looked at.
_POINTS, _SLICES, _FRAMES = 64, 12, 4


def stands_across(view: Geometry, stack: Geometry) -> bool:
    """Whether the planes of two views with positions are steep to each other."""
    one, other = (np.linalg.inv(_affine(each))[2, :3] for each in (view, stack))
    cosine = abs(one @ other) / np.linalg.norm(one) / np.linalg.norm(other)
    return bool(cosine < np.cos(np.radians(_FLATTEST_DEGREES)))


def carried(points: Array, source: Geometry, target: Geometry) -> Array:
    """`points` (..., 3), as (z, y, x) in the pixels of `source`, in those of `target`."""
    change = np.linalg.solve(_affine(target), _affine(source))
    return np.asarray((points[..., ::-1] @ change[:3, :3].T + change[:3, 3])[..., ::-1])


def distance_mm(point: Array, source: Geometry, view: Geometry) -> float:
    """How far a `point` (z, y, x) of `source` lies from the middle slice of a `view`."""
    slices_away = carried(point, source, view)[0] - view.shape[1] // 2
    return float(abs(slices_away) / np.linalg.norm(np.linalg.inv(_affine(view))[2, :3]))


def cutting_line(
    on: Geometry, z: int, by: Geometry, by_z: int, within: Box | None = None
) -> Array | None:
    """Where slice `by_z` of one view cuts slice `z` of another: its two ends (2, 2), as (y, x).

    The line goes as far as both images do, and stays `within` a box of the one that it is drawn
    `on`. It is None if nothing is left.
    """
    origin, down, across = carried(np.array([[z, 0, 0], [z, 1, 0], [z, 0, 1.0]]), on, by)
    steps = np.array([down - origin, across - origin])
    slope = steps[:, 0]
    if np.linalg.norm(slope) < 1e-6:
        return None
    start, way = slope * (by_z - origin[0]) / (slope @ slope), np.array([-slope[1], slope[0]])
    # The line's rows and columns in both images must each stay between two edges.
    starts = np.r_[start, (origin + start @ steps)[1:]]
    ways = np.r_[way, (way @ steps)[1:]]
    own = [(side.start, side.stop) for side in within] if within else [(0, n) for n in on.shape[2:]]
    edges = np.array([*own, *((0, n) for n in by.shape[2:])]) - 0.5
    reach = np.sort((edges - starts[:, None]) / np.where(ways, ways, 1e-12)[:, None])
    first, last = reach[:, 0].max(), reach[:, 1].min()
    return np.asarray(start + np.outer([first, last], way)) if first < last else None


def frame_in_phase(frame: int, source: Geometry, target: Geometry) -> int | None:
    """The frame of `target` at the same share of the beat; None if they are not a beat each."""
    counts = source.shape[0], target.shape[0]
    if counts[0] != counts[1] and min(counts) < FEWEST_FRAMES:
        return None
    if source.frame_interval_ms and target.frame_interval_ms:
        ratio = counts[0] * source.frame_interval_ms / (counts[1] * target.frame_interval_ms)
        if not 1 / SECOND_BEAT < ratio < SECOND_BEAT:
            return None
    return round(frame * counts[1] / counts[0]) % counts[1]


def agreement(view: Cine, z: int, stack: Cine) -> float:
    """How alike slice `z` of a view and a stack are where they cut: a mean correlation."""
    found = []
    for at in spread(range(stack.shape[1]), _SLICES):
        if (ends := cutting_line(stack.geometry, at, view.geometry, z)) is not None:
            points = np.c_[np.full(_POINTS, at), np.linspace(ends[0], ends[1], _POINTS)]
            theirs = carried(points, stack.geometry, view.geometry)
            found.append(_levels(stack, at, points) @ _levels(view, z, theirs))
    return float(np.mean(found)) if found else 0.0


def _levels(cine: Cine, z: int, points: Array) -> Array:
    """The standardised grey levels at (n, 3) `points` of one slice, over the whole series."""
    rows, columns = np.clip(points[:, 1:].round(), 0, np.subtract(cine.shape[2:], 1)).astype(int).T
    frames = spread(range(cine.shape[0]), _FRAMES)
    levels = np.mean([np.asarray(cine.data[t, z])[rows, columns] for t in frames], axis=0)
    return standardised(np.nan_to_num(levels.reshape(len(rows), -1).mean(axis=1), posinf=0))


def _affine(geometry: Geometry) -> Array:
    assert geometry.affine is not None
    return geometry.affine
