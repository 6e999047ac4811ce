"""Following a landmark from frame to frame by the look of the tissue round it."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.signal import fftconvolve

from cinetrack.cine import Array
from cinetrack.long_axis.pictures import Picture

#: The standard deviation of a patch's weights. It and the next were chosen on two real views.
PATCH_MM = 5.0
#: The marked frame's share in the look that is sought. The rest is the frame before.
MARKED_SHARE = 0.3
#: What the longest step costs, in correlation.
STEP_COST = 0.15
_HALF_PATCH_MM, _USUAL_MISS_MM = 12, 2.0
#: The longest step is `_BEAT_REACH_MM` over the number of frames, within these limits.
_BEAT_REACH_MM, _REACH_LIMITS_MM = 200, (10, 20)
#: Within the patch, but far enough apart to fail apart.
_NEIGHBOURS_MM = 3.5 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
#: A variance that counts as none, where detail has about 1.
_FLAT = 1e-6


def follow(
    pictures: Sequence[Picture], marks: Mapping[int, Array], cyclic: bool
) -> tuple[Array, Array]:
    """In mm: a path (t, 2) through all `marks`, and how far (t,) its two passes stray from it.

    It is the median of a few points round the marks, since any one may slip off into the blood.
    """
    paths, spreads = [], []
    for offset in _NEIGHBOURS_MM:
        path, spread = _follow_point(pictures, {t: at + offset for t, at in marks.items()}, cyclic)
        paths.append(path - offset)
        spreads.append(spread)
    return np.median(paths, axis=0), np.median(spreads, axis=0)


def _follow_point(
    pictures: Sequence[Picture], marks: Mapping[int, Array], cyclic: bool
) -> tuple[Array, Array]:
    """Between two marks it is followed from both.

    A pass counts by how near its own mark is, and by how well it arrives at the other.
    """
    count, frames = len(pictures), sorted(marks)
    path, spread = np.empty((count, 2)), np.zeros(count)
    reach = int(np.clip(_BEAT_REACH_MM / count, *_REACH_LIMITS_MM))

    def one_pass(steps: Array, start: Array) -> Array:
        return _carried([pictures[step] for step in steps], start, reach)

    if not cyclic:
        for steps in np.arange(frames[0], -1, -1), np.arange(frames[-1], count):
            path[steps] = one_pass(steps, marks[steps[0]])
            # With no mark to arrive at, the way back is the check.
            miss = np.linalg.norm(one_pass(steps[::-1], path[steps[-1]])[-1] - path[steps[0]])
            spread[steps] = np.linspace(0, miss, len(steps))
    for start, end in zip(frames, frames[1:] + [frames[0] + count] * cyclic, strict=False):
        steps = np.arange(start, end + 1) % count
        forward = one_pass(steps, marks[start])
        backward = one_pass(steps[::-1], marks[end % count])[::-1]
        misses = np.linalg.norm([forward[-1] - backward[-1], forward[0] - backward[0]], axis=1)
        way, variances = np.linspace(0, 1, len(steps))[:, None], misses**2 + _USUAL_MISS_MM**2
        share = way * variances[0] / (way * variances[0] + (1 - way) * variances[1])
        path[steps] = (1 - share) * forward + share * backward
        spread[steps] = np.linalg.norm((forward - backward) * np.sqrt(share * (1 - share)), axis=1)
    return path, spread


def _carried(pictures: Sequence[Picture], start: Array, reach: int) -> Array:
    patch, search = _grid(_HALF_PATCH_MM), _grid(_HALF_PATCH_MM + reach)
    weights = np.exp(-0.5 * (patch**2).sum(axis=-1) / PATCH_MM**2)
    weights /= weights.sum()
    step_costs = STEP_COST * (_grid(reach) ** 2).sum(axis=-1) / reach**2

    def standardised(values: Array) -> Array:
        centred = values - np.vdot(values, weights)
        return np.asarray(centred / np.sqrt(np.vdot(centred**2, weights) + _FLAT))

    path = [start]
    marked = look = standardised(pictures[0].at(start + patch))
    for picture in pictures[1:]:
        near = picture.at(path[-1] + search)
        kernels = np.array([weights, weights, (weights * look)[::-1, ::-1]])
        mean, square, match = fftconvolve([near, near**2, near], kernels, "valid", axes=(1, 2))
        scores = match / np.sqrt(square - mean**2 + _FLAT) - step_costs
        path.append(path[-1] + _peak(scores) - reach)
        latest = standardised(picture.at(path[-1] + patch))
        look = MARKED_SHARE * marked + (1 - MARKED_SHARE) * latest
    return np.array(path)


def _grid(half: int) -> Array:
    return np.moveaxis(np.mgrid[-half : half + 1, -half : half + 1], 0, -1)


def _peak(scores: Array) -> Array:
    """The (row, column) of the highest score, between samples by a parabola on each axis."""
    inner = scores[1:-1, 1:-1]
    row, column = np.add(np.unravel_index(inner.argmax(), inner.shape), 1)
    lines = scores[row - 1 : row + 2, column], scores[row, column - 1 : column + 2]
    before, at, after = np.transpose(lines)
    shift = 0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-9)
    return np.asarray(np.array([row, column]) + np.clip(shift, -1, 1))
