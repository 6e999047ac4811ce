"""The points of a long axis: those that the user marked, and their paths through the frames."""

from collections.abc import Callable, Mapping
from typing import Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from cinetrack.cine import Array, Geometry
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, RIGHT_ATRIUM

ViewName = Literal["two-chamber", "three-chamber", "four-chamber"]
Landmark = Literal["first_hinge", "second_hinge", "apex", "tricuspid"]
VIEW_NAMES: tuple[ViewName, ...] = get_args(ViewName)
LANDMARKS: tuple[Landmark, ...] = get_args(Landmark)
HINGES: tuple[Landmark, ...] = "first_hinge", "second_hinge"
CHAMBER_NAMES = {
    LEFT_VENTRICLE: "left ventricle",
    LEFT_ATRIUM: "left atrium",
    RIGHT_ATRIUM: "right atrium",
}
#: (y, x) in pixels.
Point = tuple[float, float]

#: Lengths in this package are for a ventricle as long as this, and scale with the marked one. So
#: they suit any heart, and images without a spacing.
_USUAL_LENGTH_MM = 90.0
#: The share of the way from the mitral to the tricuspid hinge that the septum takes.
_SEPTUM_SHARE = 0.2


class Landmarks(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What makes a case a long axis.

    Attributes
    ----------
    marks
        Each landmark's place on the frames where the user gave it.
    paths
        Its place on every frame, as of the last run.
    """

    view: ViewName
    marks: dict[Landmark, dict[NonNegativeInt, Point]] = {}
    paths: dict[Landmark, tuple[Point, ...]] = {}

    def path(self, name: Landmark) -> Array:
        """(t, 2)."""
        return np.array(self.paths[name])

    @property
    def hinges(self) -> Array:
        """(t, 2, 2): the two of the mitral valve."""
        return np.stack([self.path(name) for name in HINGES], axis=1)

    def valve(self, label: int) -> Array:
        """(t, 2, 2): the ends of the line at which this chamber ends."""
        hinges = self.hinges
        if label not in (LEFT_VENTRICLE, LEFT_ATRIUM):
            free = self.path("tricuspid")
            septal = hinges[:, np.linalg.norm(hinges[0] - free[0], axis=1).argmin()]
            return np.stack([septal + _SEPTUM_SHARE * (free - septal), free], axis=1)
        return hinges

    def marked(self, frame: int, points: Mapping[Landmark, Point], frames: int) -> Self:
        """With these points given on one of `frames`. The other frames follow at the next run."""
        marks, paths = dict(self.marks), dict(self.paths)
        for name, at in points.items():
            marks[name] = {**marks.get(name, {}), frame: at}
            path = paths.get(name, (at,) * frames)
            paths[name] = (*path[:frame], at, *path[frame + 1 :])
        return self.model_copy(update={"marks": marks, "paths": paths})

    def moved(self, move: Callable[[Point], Point]) -> Self:
        """With every point where `move` takes it."""
        marks = {name: {t: move(at) for t, at in own.items()} for name, own in self.marks.items()}
        paths = {name: tuple(map(move, path)) for name, path in self.paths.items()}
        return self.model_copy(update={"marks": marks, "paths": paths})

    def fits(self, frames: int) -> bool:
        """Whether these are whole, for a cine of so many frames."""
        if not {*HINGES, "apex"} <= self.marks.keys() == self.paths.keys():
            return False
        marked = all(own and max(own) < frames for own in self.marks.values())
        return marked and all(len(path) == frames for path in self.paths.values())

    def scale(self, geometry: Geometry) -> Array:
        """A pixel's height and width, in the mm of a heart of the usual length."""
        pixel = np.array(geometry.pixel)
        frame = next(iter(self.marks["apex"]))
        length = np.linalg.norm((self.path("apex") - self.hinges.mean(axis=1))[frame] * pixel)
        return np.asarray(pixel * _USUAL_LENGTH_MM / length)
