"""What a drag of the Push or the Redraw tool does. Points are (y, x) in the image's pixels."""

from typing import NamedTuple

import numpy as np

from cinetrack import Case
from cinetrack.anchors import Place
from cinetrack.cine import Array
from cinetrack.editing import (
    present,
    redraw_outline,
    region_of,
    spacing_of,
    unused_label,
    with_plane,
)
from cinetrack.editing.push import Push
from cinetrack.editing.redraw import as_loop, is_near
from cinetrack.editing.regions import Region, nearest_region
from cinetrack.figures.look import smooth_lines

_CIRCLE = np.array([np.sin(np.linspace(0, 2 * np.pi, 49)), np.cos(np.linspace(0, 2 * np.pi, 49))]).T
_PEN_RADIUS_PX = 1.0


class Look(NamedTuple):
    """The `label` that a gesture acts on, its `outlines` so far, and the lines of the `tool`."""

    label: int
    outlines: list[Array]
    tool: list[Array]


class Gesture:
    """A drag from `start` on one plane, for the `chosen` label or else the `nearest` outline."""

    def __init__(self, case: Case, place: Place, start: Array, chosen: int, nearest: bool) -> None:
        self.place, self._case, self._nearest, self._path = place, case, nearest, [start]
        self._chosen = region_of(case, *place, chosen)
        found = nearest_region(self._chosen.plane, start, spacing_of(case)) if nearest else None
        self.region = found or self._chosen

    def move_to(self, point: Array) -> None:
        self._path.append(point)

    def look(self) -> Look:
        raise NotImplementedError

    def applied(self, case: Case) -> Case:
        raise NotImplementedError

    def _circle(self, radius: float) -> Array:
        return np.asarray(self._path[-1] + radius * _CIRCLE / self.region.spacing)


class Pushing(Gesture):
    def __init__(self, case: Case, place: Place, start: Array, chosen: int, nearest: bool) -> None:
        super().__init__(case, place, start, chosen, nearest)
        self._push = Push(present(case, place, self.region), start)

    def move_to(self, point: Array) -> None:
        super().move_to(point)
        self._push.move_to(point)

    def look(self) -> Look:
        outlines = _lines(self.region.within_reach(self._push.mask))
        return Look(self.region.label, outlines, [self._circle(self._push.radius)])

    def applied(self, case: Case) -> Case:
        region = self.region
        if not np.array_equal(region.plane, case.labels[self.place]):  # A run has ended since.
            region = region_of(case, *self.place, region.label)
        return with_plane(case, self.place, region.label, region.with_mask(self._push.mask))


class Redrawing(Gesture):
    def look(self) -> Look:
        pen = self._circle(_PEN_RADIUS_PX * self.region.pixel)
        region = self._meant()
        return Look(region.label, _lines(region.mask), [np.array(self._path), pen])

    def applied(self, case: Case) -> Case:
        self.region = self._meant()
        return redraw_outline(case, *self.place, self.region.label, self._path)

    def _meant(self) -> Region:
        """The outline that the line starts on, unless it is a loop that says otherwise."""
        path, case, chosen = np.array(self._path), self._case, self._chosen
        loop, is_on_one = as_loop(path), is_near(self.region, path[:1])
        if loop is None:
            return self.region if is_on_one else chosen
        within = chosen.plane[chosen.inside(loop * chosen.spacing)]
        if not self._nearest or not chosen.own.any() or (chosen.label in within and not is_on_one):
            return chosen
        # Beside what was drawn by hand lies another object. A chamber has its name and no twin.
        objects = case.anchors.plane(*self.place).by_hand.difference(case.label_names)
        if self.region.label in objects and not within.any():
            return region_of(case, *self.place, unused_label(case))
        return self.region


def _lines(mask: Array) -> list[Array]:
    return [line for _, line in smooth_lines(mask.view(np.uint8), {})]
