"""Pushing an outline with a round tool."""

import math
from typing import Any

import numpy as np

from cinetrack.cine import Array
from cinetrack.editing.regions import Region, filled

#: The tool's greatest radius and the least width of its dent, as shares of the label's radius.
_LARGEST, _NARROWEST = 0.7, 0.3
#: In pixels: the tool's least radius, the least width of its dent, and its step.
_SMALLEST_PX, _NARROWEST_PX, _STEP_PX = 1.0, 2.0, 0.5
#: A dent ends this many widths from its middle.
_DENT_REACH = 3
#: How often a step may push, where the tool touches the line in several places.
_MOST_CONTACTS = 6


class Push:
    """A round tool that is put down at `start` (y, x), in pixels, beside a `region`'s outline.

    From inside it grows the region, and from outside it shrinks it. Unless a `radius` is given, in
    the units of the spacing, the tool just touches the outline: the farther off, the broader.
    """

    def __init__(self, region: Region, start: Any, radius: float | None = None) -> None:
        self.region, self.centre = region, np.multiply(start, region.spacing)
        distances, pixel = region.distances(self.centre[None])[:, 0], region.pixel
        self._first = self._line = region.loops[distances.argmin()]
        fitting = max(min(distances.min(), _LARGEST * region.radius), _SMALLEST_PX * pixel)
        self.radius = float(radius or fitting)
        self._width = max(self.radius, _NARROWEST * region.radius, _NARROWEST_PX * pixel)
        self._is_on_line = distances.min() < _SMALLEST_PX * pixel
        self._grows = self._is_inside()

    def move_to(self, point: Any) -> None:
        """Move the tool straight to `point` (y, x), in pixels."""
        pixel, end = self.region.pixel, np.multiply(point, self.region.spacing)
        if self._is_on_line:
            # Put down on the line, the tool goes behind it as soon as the hand shows which way.
            if (way := math.dist(end, self.centre)) < pixel:
                return
            self.centre = self.centre + (self.centre - end) * (self.radius + pixel) / way
            self._is_on_line, self._grows = False, self._is_inside()
        steps = math.ceil(math.dist(end, self.centre) / (_STEP_PX * pixel))
        for centre in np.linspace(self.centre, end, steps + 1)[1:]:
            self.centre = centre
            for _ in range(_MOST_CONTACTS):
                if not self._dent():
                    break

    @property
    def mask(self) -> Array:
        """What the outline goes round now, before its neighbours have had their say."""
        before = self.region.mask
        if self._line is self._first:
            return before
        swept = self.region.inside(self._first) ^ self.region.inside(self._line)
        if not self._grows:
            return np.asarray(before & ~swept)
        # A line that is pushed over itself must enclose no new hole.
        return np.asarray(before | swept | (filled(before | swept) & ~filled(before)))

    def _is_inside(self) -> bool:
        from skimage.measure import points_in_poly

        within = (points_in_poly([self.centre], loop) for loop in self.region.loops)  # type: ignore[no-untyped-call]
        return bool(sum(within) % 2)

    def _dent(self) -> bool:
        """Push the nearest point out of the tool, with its neighbours; False if none is in it."""
        line, pixel = self._line, self.region.pixel
        offsets = line - self.centre
        distances = np.hypot(*offsets.T)
        nearest = distances.argmin()
        depth = self.radius - distances[nearest]
        if depth < 0.05 * pixel:
            return False
        ahead, behind = np.roll(line, -1, axis=0), np.roll(line, 1, axis=0)
        gaps = np.hypot(*(ahead - line).T)
        along = gaps.cumsum() - gaps
        along = np.abs(along - along[nearest])
        widths = np.minimum(along, gaps.sum() - along) / self._width
        weights = (np.exp(-0.5 * widths**2) * (widths < _DENT_REACH))[:, None]
        # The stretch that moves also loses the steps of its pixels.
        line = line + weights * min(depth / pixel, 0.5) * ((ahead + behind) / 2 - line)
        line += weights * depth * offsets[nearest] / max(distances[nearest], 1e-9)
        ahead = np.roll(line, -1, axis=0)
        long = np.flatnonzero(np.hypot(*(ahead - line).T) > self.region.spacing.max() * 1.01)
        self._line = np.insert(line, long + 1, (line[long] + ahead[long]) / 2, axis=0)
        return True
