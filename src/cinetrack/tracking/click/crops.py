"""The slices as the network sees them: cut out round the heart, turned, and at its own scale."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array, Cine
from cinetrack.curves.bilinear import Places
from cinetrack.tracking.click.network import LEVELS, NEIGHBOUR_MM, PIXEL_MM, label_chances

# These only scale the search where the spacing is unknown or the field is no human chest's.
_USUAL_FIELD_MM, _USUAL_PIXEL_MM = 360.0, 1.4
_HUMAN_FIELD_MM = 80.0, 640.0
#: The few brightest pixels are capped at this percentile, as they were for the fit.
_BRIGHTEST = 99.8


@dataclass(frozen=True, eq=False)
class ScaledCine:
    """A cine's planes, each read once. `polarity` is -1 to turn dark blood bright."""

    cine: Cine
    pixel_mm: Array
    #: How many slices away the network's neighbours lie.
    reach: int
    polarity: int = 1
    _planes: dict[tuple[int, int], Array] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, cine: Cine) -> Self:
        step_mm, *sides_mm = cine.spacing_mm or (None, 1.0, 1.0)
        pixel_mm = np.array(sides_mm, float)
        field_mm = (pixel_mm * cine.shape[2:]).max()
        if cine.spacing_mm is None or not _HUMAN_FIELD_MM[0] < field_mm < _HUMAN_FIELD_MM[1]:
            pixel_mm *= min(_USUAL_FIELD_MM / field_mm, _USUAL_PIXEL_MM / pixel_mm.min())
            step_mm = None
        return cls(cine, pixel_mm, max(round(NEIGHBOUR_MM / (step_mm or NEIGHBOUR_MM)), 1))

    def scaled(self, zoom: float) -> Self:
        """As if everything were `zoom` times as large."""
        return self if zoom == 1 else replace(self, pixel_mm=self.pixel_mm * zoom)

    def plane(self, frame: int, z: int) -> Array:
        if (frame, z) not in self._planes:
            grey = np.array(self.cine.data[frame, z], np.float32)
            grey = grey.mean(axis=-1) if self.cine.is_colour else grey
            finite = np.isfinite(grey)
            grey[~finite] = grey[finite].min() if finite.any() else 0
            grey = self.polarity * np.minimum(grey, np.percentile(grey[::2, ::2], _BRIGHTEST))
            # Pixels much finer than the network's would be skipped by the sampling.
            blur = 0.4 * np.sqrt(np.maximum((0.8 * PIXEL_MM / self.pixel_mm) ** 2 - 1, 0))
            self._planes[frame, z] = ndimage.gaussian_filter(grey, blur)
        return self._planes[frame, z]


@dataclass(frozen=True, eq=False)
class Crop:
    """A box of `shape` round the point `centre`, which is (y, x) in the stack's pixels.

    Its rows run at the angle `heading` to the stack's, measured from +x toward +y.
    """

    stack: ScaledCine
    centre: Array
    shape: tuple[int, int]
    heading: float = 0.0
    _cuts: dict[tuple[int, int], Array] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_all(cls, stack: ScaledCine) -> Self:
        sides, unit = np.array(stack.cine.shape[2:]), 2**LEVELS
        rows, columns = unit * np.ceil(sides * stack.pixel_mm / PIXEL_MM / unit).astype(int)
        return cls(stack, (sides - 1) / 2, (rows, columns))

    @property
    def _matrix(self) -> Array:
        sine, cosine = np.sin(self.heading), np.cos(self.heading)
        turn = np.array([[cosine, sine], [-sine, cosine]])
        return np.asarray(turn * PIXEL_MM / self.stack.pixel_mm[:, None])

    def to_stack(self, point: Array) -> Array:
        return np.asarray(self.centre + self._matrix @ (point - (np.array(self.shape) - 1) / 2))

    def from_stack(self, point: Array) -> Array:
        offset = np.linalg.solve(self._matrix, point - self.centre)
        return np.asarray(offset + (np.array(self.shape) - 1) / 2)

    @cached_property
    def _places(self) -> Places:
        rows, columns = np.indices(self.shape, sparse=True)
        y, x = (
            start + down * rows + across * columns
            for start, (down, across) in zip(self.to_stack(np.zeros(2)), self._matrix, strict=True)
        )
        return Places(y, x, self.stack.cine.shape[2:], np.float32)

    def cut(self, frame: int, z: int) -> Array:
        if (frame, z) not in self._cuts:
            self._cuts[frame, z] = self._places.read(self.stack.plane(frame, z))
        return self._cuts[frame, z]

    def most_unlike(self, frame: int, others: Iterable[int], z: int) -> int:
        """Which of the `others` is furthest round the beat from `frame`, by their pixels."""
        return max(others, key=lambda t: np.abs(self.cut(t, z) - self.cut(frame, z)).sum())

    def chances(self, frame: int, other: int, z: int, *, mirrored: bool = False) -> Array:
        """`label_chances` on a plane; `other` is a frame at the other end of the beat.

        `mirrored` shows the network the mirror image, with the slices in reverse order.
        """
        way, slices = -1 if mirrored else 1, range(self.stack.cine.shape[1])
        beside = (z - way * self.stack.reach, z + way * self.stack.reach)
        places = (frame, z), (other, z), *((frame, k if k in slices else z) for k in beside)
        return label_chances(*(self.cut(*place)[::way] for place in places))[:, ::way]

    def both_ways(self, frame: int, other: int, z: int) -> Array:
        """The mean of the `chances` as they are and mirrored."""
        both = self.chances(frame, other, z), self.chances(frame, other, z, mirrored=True)
        return np.asarray((both[0] + both[1]) / 2)

    def mask(self, level: Array) -> Array:
        """The stack's pixels where the crop's `level` is over a half."""
        mask = np.zeros(self.stack.cine.shape[2:], bool)
        if not len(points := np.argwhere(level > 0.5)):
            return mask
        ends = np.array([points.min(axis=0) - 1, points.max(axis=0) + 1])
        corners = [self.to_stack(np.array([y, x])) for y in ends[:, 0] for x in ends[:, 1]]
        first = np.clip(np.min(corners, axis=0), 0, mask.shape).astype(int)
        last = np.clip(np.max(corners, axis=0) + 1, 0, mask.shape).astype(int)
        if (last > first).all():
            inverse, corner = np.linalg.inv(self._matrix), self.from_stack(first)
            levels = ndimage.affine_transform(level, inverse, corner, tuple(last - first), order=1)
            mask[tuple(map(slice, first, last))] = levels > 0.5
        return mask
