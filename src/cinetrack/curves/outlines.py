"""The outlines of a mask or of a level set, their length, and whether one is round."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.polygons import X, Y, columns_of, measure, roundness
from cinetrack.curves.sampling import HALF, f32, zeros
from cinetrack.labels import box_round

#: The roundness that parts left ventricles from right ones on the slices of ACDC and York.
ROUND = 0.75
#: The terms that are fitted to a closed curve and to an open one, and the samples of either.
_HARMONICS, _DEGREE, _SAMPLES = 6, 10, 128


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed line through `points` (2, n), as (y, x); the first point is not repeated."""

    points: Array

    @cached_property
    def _measures(self) -> tuple[float, float, float, float]:
        return measure(np.ascontiguousarray(self.points, f32), 0, self.points.shape[1])

    @property
    def area(self) -> float:
        """Negative round a hole."""
        return self._measures[0]

    @property
    def length(self) -> float:
        """Through every point; round a mask that is about 5% more than a smooth curve's."""
        return self._measures[1]

    @property
    def centre(self) -> tuple[float, float]:
        """(y, x), of the line."""
        return self._measures[2:]

    @property
    def roundness(self) -> float:
        return roundness(self.area, self.length)

    @property
    def is_round(self) -> bool:
        """Whether a mask's outline is that of a disc or an oval, rather than a crescent."""
        return self.roundness > ROUND


def outlines_of(mask: Array) -> list[Outline]:
    """The outline of each piece of a (y, x) mask, and of each hole.

    Every point lies midway between a pixel of the mask and one outside it, which may be beyond
    the image. Pixels that meet at a corner belong to one piece.
    """
    if not mask.any():
        return []
    rows, columns = box_round(mask)
    points, starts = zero_line(np.subtract(mask[rows, columns] != 0, HALF, order="C"))
    points += np.array([[rows.start], [columns.start]], f32)
    return [Outline(points[:, first:end]) for first, end in pairwise(starts)]


def largest(outlines: Iterable[Outline]) -> Outline:
    """The outer outline of the largest piece."""
    return max(outlines, key=lambda outline: outline.area)


def smooth_length(points: Array, *, closed: bool) -> float:
    """The length of the smooth curve that a staircase of pixels, `points` (n, 2), stands for.

    A fit of a few terms smooths large and small curves alike, and shrinks neither. A Gaussian does
    shrink them, unevenly enough to spoil a strain.
    """
    if closed:
        points = np.vstack([points, points[:1]])
    travelled = np.concatenate([[0], _steps(points).cumsum()])
    stops = np.linspace(0, travelled[-1], _SAMPLES + 1)
    even = np.column_stack([np.interp(stops, travelled, axis) for axis in points.T])
    if closed:
        lap = np.fft.irfft(np.fft.rfft(even[:-1], axis=0)[: _HARMONICS + 1], _SAMPLES, axis=0)
        fitted: Array = np.vstack([lap, lap[:1]])
    else:
        along = np.linspace(-1, 1, _SAMPLES + 1)
        fitted = chebyshev.chebval(along, chebyshev.chebfit(along, even, _DEGREE)).T
    return float(_steps(fitted).sum())


def _steps(points: Array) -> Array:
    return np.asarray(np.hypot(*np.diff(points, axis=0).T))


@inlined
def _inside(level_set: Array, y: int, x: int) -> bool:
    return 0 <= y < level_set.shape[0] and 0 <= x < level_set.shape[1] and level_set[y, x] > 0


@kernel
def zero_line(level_set: Array) -> tuple[Array, Array]:
    """The points where `level_set` crosses zero between two pixels, in loops, and their starts."""
    rows, columns = level_set.shape
    points = np.empty((2, 2 * (rows + 1) * (columns + 1)), f32)
    starts, seen = np.empty(rows * columns + 2, np.int64), zeros((rows, columns))
    starts[0] = count = loops = 0
    for top in range(rows):
        for left in range(columns):
            if level_set[top, left] <= 0 or seen[top, left] or _inside(level_set, top, left - 1):
                continue
            # Walk the cracks between pixels; (dy, dx) points from the inside pixel outward.
            y, x, dy, dx = top, left, 0, -1
            while not (dx == -1 and seen[y, x]):
                seen[y, x] += dx == -1
                share = HALF
                if 0 <= y + dy < rows and 0 <= x + dx < columns:
                    share = level_set[y, x] / (level_set[y, x] - level_set[y + dy, x + dx])
                points[Y, count], points[X, count] = y + share * dy, x + share * dx
                count += 1
                ty, tx = dx, -dy
                if _inside(level_set, y + ty + dy, x + tx + dx):
                    y, x, dy, dx = y + ty + dy, x + tx + dx, -ty, -tx
                elif _inside(level_set, y + ty, x + tx):
                    y, x = y + ty, x + tx
                else:
                    dy, dx = ty, tx
            loops += 1
            starts[loops] = count
    return columns_of(points, 0, count), starts[: loops + 1].copy()
