"""Chains of sub-pixel points, the form in which contours pass from step to step.

All the chains of a frame share one table with a row for each point, so that a frame of many
contours costs no more calls than a frame of one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.smoothing import smoothed
from cinetrack.ridges.points import COLUMNS, POSITION

#: Smoothed over this many points, a chain has lost the steps of its pixels.
COURSE_SCALE = 3.0


@dataclass(frozen=True, eq=False)
class Chains:
    """Chain i is the rows `starts[i]` to `starts[i + 1]` of `points`, and is never empty."""

    points: Array
    starts: Array
    closed: Array

    @classmethod
    def of_sizes(cls, points: Array, sizes: Array, closed: Array) -> "Chains":
        return cls(points, np.concatenate([[0], sizes.cumsum()]), closed)

    def __len__(self) -> int:
        return len(self.closed)

    @cached_property
    def sizes(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def owner(self) -> Array:
        """The chain of each point."""
        return np.arange(len(self)).repeat(self.sizes)

    def total(self, values: Array) -> Array:
        """The sum over each chain of one value a point."""
        return np.bincount(self.owner, values, len(self))

    def mean(self, values: Array) -> Array:
        return self.total(values) / self.sizes

    def select(self, wanted: Array) -> "Chains":
        """The chains for which `wanted` is true."""
        if wanted.all():
            return self
        points = self.points[wanted[self.owner]]
        return Chains.of_sizes(points, self.sizes[wanted], self.closed[wanted])

    def cut(self, kept: Array) -> "Chains":
        """The runs of points for which `kept` is true."""
        if kept.all():
            return self
        begins = kept.copy()
        begins[1:] &= ~kept[:-1] | (self.owner[1:] != self.owner[:-1])
        starts = np.append(np.flatnonzero(begins[kept]), kept.sum())
        source = self.owner[begins]
        whole = np.diff(starts) == self.sizes[source]
        return Chains(self.points[kept], starts, self.closed[source] & whole)

    def smooth(self, values: Array, sigma: float, *, keep_slope: bool = False) -> Array:
        """Blur (points, k) `values` along each chain; `keep_slope` stops ends from drawing in."""
        return smoothed(values, sigma, self.starts, closed=self.closed, keep_slope=keep_slope)

    def tangents(self, sigma: float) -> Array:
        """Unit vectors along the chains, (points, 2)."""
        position = self.smooth(self.points[:, POSITION], sigma, keep_slope=True)
        first, last = self.starts[:-1], self.starts[1:] - 1
        ahead, behind = np.arange(1, len(position) + 1), np.arange(-1, len(position) - 1)
        ahead[last] = np.where(self.closed, first, last)
        behind[first] = np.where(self.closed, last, first)
        step = position.take(ahead, axis=0) - position.take(behind, axis=0)
        return np.asarray(step / np.sqrt(dot(step, step) + 1e-12)[:, None])

    def normals(self) -> Array:
        """Unit vectors across the chains, (points, 2)."""
        tangent = self.tangents(COURSE_SCALE)
        return np.column_stack([tangent[:, 1], -tangent[:, 0]])

    def uprightness(self) -> Array:
        """The value of the column `UPRIGHT` for each point."""
        return np.asarray(self.tangents(1.0)[:, 0] ** 2)

    def with_points(self, points: Array) -> "Chains":
        return Chains(points, self.starts, self.closed)

    def at(self, position: Array) -> "Chains":
        """A copy with its points at `position`."""
        points = self.points.copy()
        points[:, POSITION] = position
        return self.with_points(points)

    def evenly_spaced(self, count: int | None = None, middle: int | None = None) -> "Chains":
        """A lone chain as `count` points, or about one a pixel; or its `middle` so many pixels."""
        points = np.concatenate([self.points, self.points[: int(self.closed[0])]])
        steps = points[1:, POSITION] - points[:-1, POSITION]
        along = np.append(0, np.sqrt(dot(steps, steps)).cumsum())
        if middle:
            wanted = np.arange(middle) + (along[-1] - middle + 1) / 2
        else:
            count = count or max(round(along[-1]) + (not self.closed[0]), 3)
            wanted = np.arange(count) * (along[-1] / (count - (not self.closed[0])))
        rows = np.interp(wanted, along, np.arange(len(points)))
        before = np.minimum(rows.astype(int), len(steps) - 1)
        even = points.take(before, axis=0)
        even[:, POSITION] += (rows - before)[:, None] * steps.take(before, axis=0)
        return Chains(even, np.array([0, len(even)]), self.closed)


NO_CHAINS = Chains(np.zeros((0, COLUMNS), np.float32), np.zeros(1, np.int64), np.zeros(0, bool))


def join(parts: Sequence[Chains]) -> Chains:
    """All the chains of `parts`, in order."""
    parts = [part for part in parts if len(part)] or [NO_CHAINS]
    if len(parts) == 1:
        return parts[0]
    return Chains.of_sizes(
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.sizes for part in parts]),
        np.concatenate([part.closed for part in parts]),
    )


def dot(one: Array, other: Array) -> Array:
    """Row by row, of two (points, 2) arrays; far quicker than a sum over so short an axis."""
    return np.asarray(one[:, 0] * other[:, 0] + one[:, 1] * other[:, 1])
