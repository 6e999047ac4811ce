"""The way up in which images are usually shown, and which way the patient lies in them."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from cinetrack.axes.patient import ANTERIOR_WALL, APEX, LATERAL_WALL, directions_in_patient
from cinetrack.cine import Array, Cine, Geometry

_LEFT, _ANTERIOR, _SUPERIOR = np.diag([-1.0, 1.0, 1.0])
#: What lies toward the right and toward the top of each usual view.
_ORDINARY = {
    "axial": (_LEFT, _ANTERIOR),
    "coronal": (_LEFT, _SUPERIOR),
    "sagittal": (-_ANTERIOR, _SUPERIOR),
}
_CARDIAC = {
    # The right ventricle lies about 20° below the middle of the septum's side.
    "short axis": (
        0.94 * LATERAL_WALL + 0.34 * ANTERIOR_WALL,
        0.94 * ANTERIOR_WALL - 0.34 * LATERAL_WALL,
    ),
    "two chambers": (APEX, ANTERIOR_WALL),
    "three chambers": (-APEX, 0.64 * ANTERIOR_WALL - 0.77 * LATERAL_WALL),
    # The apex leans to the right, so that a tilted axial slice is still shown as axial.
    "four chambers": (0.9 * LATERAL_WALL + 0.44 * APEX, 0.9 * APEX - 0.44 * LATERAL_WALL),
}
#: A cine that is tilted by more than 25° from every ordinary view is taken for a view of the heart.
_TILTED = np.cos(np.radians(25))
#: A side gets a second letter once it leans 22.5° that way, as the points of a compass do.
_SECOND_LETTER = np.tan(np.pi / 8)


class Sides(NamedTuple):
    """Where each side of a picture lies in the patient: R, L, A, P, S or I, or two, as "R/A"."""

    left: str
    right: str
    top: str
    bottom: str


@dataclass(frozen=True)
class WayUp:
    """How to show a (y, x) plane: first `transpose` it, then flip what are now rows and columns.

    `sides` is None where the position in the patient is not known, and then nothing is turned.
    """

    transpose: bool = False
    #: Top and bottom change places.
    flip_rows: bool = False
    #: Left and right change places.
    flip_columns: bool = False
    sides: Sides | None = None

    def turned(self, plane: Array) -> Array:
        """A view of a (y, x) or (y, x, colour) `plane`, this way up."""
        plane = plane.swapaxes(0, 1) if self.transpose else plane
        return plane[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]

    def shown_at(self, points: Array, shape: tuple[int, ...]) -> Array:
        """Where `points` (..., 2), as (y, x) in a plane of this `shape`, lie once it is turned."""
        order = slice(None, None, -1 if self.transpose else 1)
        points, last = np.asarray(points)[..., order], np.subtract(shape[:2], 1)[order]
        return np.where([self.flip_rows, self.flip_columns], last - points, points)


def way_up(geometry: Geometry | Cine) -> WayUp:
    """The quarter turns and flip that come nearest to the usual view of such a plane.

    A short axis is seen from the apex, with the anterior wall up and the right ventricle on the
    left. The apex is up in four chambers, on the right in two and on the left in three. Axial,
    coronal and sagittal planes are shown as radiologists show them.
    """
    directions = directions_in_patient(geometry)
    if directions is None:
        return WayUp()
    _, down, across = directions
    normal = np.cross(down, across)

    def nearness(view: tuple[Array, Array]) -> float:
        return float(abs(np.cross(*view) @ normal))

    ordinary = max(_ORDINARY.values(), key=nearness)
    is_cardiac = geometry.shape[0] > 1 and nearness(ordinary) < _TILTED
    right, top = max([*_CARDIAC.values(), *[ordinary] * (not is_cardiac)], key=nearness)

    def axes_shown(turn: tuple[bool, ...]) -> tuple[Array, Array]:
        transpose, flip_rows, flip_columns = turn
        rows, columns = (across, down) if transpose else (down, across)
        return -rows if flip_rows else rows, -columns if flip_columns else columns

    def likeness(turn: tuple[bool, ...]) -> float:
        downward, rightward = axes_shown(turn)
        return float(rightward @ right - downward @ top)

    transpose, flip_rows, flip_columns = best = max(product((False, True), repeat=3), key=likeness)
    return WayUp(transpose, flip_rows, flip_columns, sides_of(*axes_shown(best)))


def sides_of(downward: Array, rightward: Array) -> Sides:
    """The letters of a picture whose rows and columns run in these directions of RAS."""
    return Sides(*map(_letters, (-rightward, rightward, -downward, downward)))


def _letters(direction: Array) -> str:
    sizes = abs(direction)
    axes = [axis for axis in np.argsort(-sizes)[:2] if sizes[axis] > _SECOND_LETTER * sizes.max()]
    # Without the stroke, RA and LA would be read as the atria.
    return "/".join(("RAS" if direction[axis] > 0 else "LPI")[axis] for axis in axes)
