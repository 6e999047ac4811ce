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
#: What a step of `_REACH_MM` costs, in correlation.
STEP_COST = 0.15
_HALF_PATCH_MM, _REACH_MM = 12, 10
#: A variance that counts as none, where detail has about 1.
_FLAT = 1e-6


def follow(
    pictures: Sequence[Picture], marks: Mapping[int, Array], cyclic: bool
) -> tuple[Array, Array]:
    """In mm: a path (t, 2) through all `marks`, and how far (t,) its two passes stray from it.

    Between two marks it is followed from both, and each pass counts by how near its mark is.
    """
    count, frames = len(pictures), sorted(marks)
    path, spread = np.empty((count, 2)), np.zeros(count)

    def one_pass(steps: Array) -> Array:
        return _carried([pictures[step] for step in steps], marks[steps[0]])

    if not cyclic:
        for steps in np.arange(frames[0], -1, -1), np.arange(frames[-1], count):
            path[steps] = one_pass(steps)
    for start, end in zip(frames, frames[1:] + [frames[0] + count] * cyclic, strict=False):
        steps = np.arange(start, end + 1) % count
        forward, backward = one_pass(steps), one_pass(steps[::-1])[::-1]
        share = np.linspace(0, 1, len(steps))[:, None]
        path[steps] = (1 - share) * forward + share * backward
        spread[steps] = np.linalg.norm((forward - backward) * np.sqrt(share * (1 - share)), axis=1)
    return path, spread


def _carried(pictures: Sequence[Picture], start: Array) -> Array:
    patch, search = _grid(_HALF_PATCH_MM), _grid(_HALF_PATCH_MM + _REACH_MM)
    weights = np.exp(-0.5 * (patch**2).sum(axis=-1) / PATCH_MM**2)
    weights /= weights.sum()
    step_costs = STEP_COST * (_grid(_REACH_MM) ** 2).sum(axis=-1) / _REACH_MM**2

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
        path.append(path[-1] + _peak(scores) - _REACH_MM)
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
