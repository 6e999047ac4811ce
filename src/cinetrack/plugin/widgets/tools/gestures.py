"""What a drag of the Push or the Redraw tool does. Points are (y, x) in the image's pixels."""

from typing import NamedTuple

import numpy as np

from cinetrack import Case, CinetrackError
from cinetrack.anchors import Place
from cinetrack.cine import Array
from cinetrack.editing import present, redraw_outline, region_of, spacing_of, with_plane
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


class Aim(NamedTuple):
    """The `chosen` label, whether the `nearest` outline goes before it, and a `new` object's."""

    chosen: int
    nearest: bool
    new: int | None


class Gesture:
    """A drag from `start` on one plane."""

    def __init__(self, case: Case, place: Place, start: Array, aim: Aim) -> None:
        self.place, self._aim, self._path = place, aim, [start]
        self._chosen = region_of(case, *place, aim.chosen)
        found = nearest_region(self._chosen.plane, start, spacing_of(case)) if aim.nearest else None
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
    def __init__(self, case: Case, place: Place, start: Array, aim: Aim) -> None:
        super().__init__(case, place, start, aim)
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
        self.region, loop = self._meant(), as_loop(np.array(self._path))
        if self._aim.nearest and loop is not None and self._chosen.own.any():
            self.region = self._within(loop, case)
        return redraw_outline(case, *self.place, self.region.label, self._path)

    def _meant(self) -> Region:
        """A loop is for the chosen label if that is missing, or if it starts on no outline."""
        path = np.array(self._path)
        is_missing = not self._chosen.own.any() and as_loop(path) is not None
        return self._chosen if is_missing or not is_near(self.region, path[:1]) else self.region

    def _within(self, loop: Array, case: Case) -> Region:
        """An outline that nobody chose is never moved to a loop that misses it."""
        inside = self.region.inside(loop * self.region.spacing)
        if not inside.any() or self.region.mask[inside].any():
            return self.region
        labels, counts = np.unique(self.region.plane[inside], return_counts=True)
        label = int(labels[counts.argmax()]) or self._aim.new
        if label is None:
            raise CinetrackError(
                "Choose in the menu which outline this loop is, and draw it again."
            )
        return region_of(case, *self.place, label)


def _lines(mask: Array) -> list[Array]:
    return [line for _, line in smooth_lines(mask.view(np.uint8), {})]
