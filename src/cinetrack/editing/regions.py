"""One label on a plane as the area within its outline, and what a new outline does to the rest.

As for the tracker, nesting is read from the pixels and a wall is its outer outline, with its cavity
drawn over it. So no gap opens between the two, and moving one outline leaves the other alone.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from cinetrack.cine import Array
from cinetrack.curves.outlines import outlines_of
from cinetrack.labels import box_round, labels_in, rim

#: Pixels that meet at a corner belong to one piece, as in `outlines_of`.
_CORNERS = np.ones((3, 3), bool)
#: A wall's convex hull holds this share of its cavity, even if the wall is open at the base.
_HELD = 0.8
#: So many of the cavity's pixels are enough to tell.
_SAMPLES = 200


class Region:
    """`label` on a (y, x) `plane`, whose pixels measure `spacing` (y, x).

    `guess` is a mask that is to be its own. Its pieces may be new, and a label that is not on the
    plane nests among the others as it would.
    """

    def __init__(
        self, plane: Array, label: int, spacing: Any = (1, 1), guess: Array | None = None
    ) -> None:
        self.plane, self.label, self.spacing = plane, label, np.array(spacing, float)
        self.own: Array = plane == label
        self._guess = self.own if guess is None else guess
        self._shape = self.own if self.own.any() else self._guess
        self._neighbours = sorted(labels_in(plane[widened(self._shape)]) - {label})

    @cached_property
    def cavities(self) -> list[int]:
        """The labels that it goes round."""
        return [other for other in self._neighbours if _holds(self._shape, self.plane == other)]

    @cached_property
    def wall(self) -> int | None:
        """The label that goes round it."""
        others = (other for other in self._neighbours if other not in self.cavities)
        return next((other for other in others if _holds(self.plane == other, self._shape)), None)

    @cached_property
    def mask(self) -> Array:
        """All that lies within its outline."""
        if not self.cavities or not self.own.any():
            return self.own
        return filled(self.own | np.isin(self.plane, self.cavities))

    @cached_property
    def loops(self) -> list[Array]:
        """The outline (n, 2) of each piece and each hole, in the units of the spacing."""
        return [outline.points.T * self.spacing for outline in outlines_of(self.mask)]

    @property
    def pixel(self) -> float:
        """The side of a square with a pixel's area."""
        return float(np.sqrt(self.spacing.prod()))

    @property
    def radius(self) -> float:
        """That of a disc with its area."""
        return self.pixel * float(np.sqrt(np.count_nonzero(self.mask) / np.pi))

    def distances(self, points: Array) -> Array:
        """(loops, n): from each loop to each of `points` (n, 2), in the spacing's units."""
        each = [np.linalg.norm(loop - points[:, None], axis=2).min(axis=1) for loop in self.loops]
        return np.reshape(each, (len(each), len(points)))

    def inside(self, loop: Array) -> Array:
        """The mask of a closed line (n, 2), in the units of the spacing."""
        from skimage.draw import polygon2mask

        return np.asarray(polygon2mask(self.plane.shape, loop / self.spacing))  # type: ignore[no-untyped-call]

    def within_reach(self, mask: Array) -> Array:
        """As much of a new `mask` as leaves the other labels' outlines where they are."""
        cavities = np.isin(self.plane, self.cavities)
        free = (self.plane == 0) | self.mask | cavities | np.isin(self.plane, self._yielding(mask))
        # A wall keeps a closed rim round its cavity.
        if self.wall is not None:
            wall = self.plane == self.wall
            free |= wall & ~widened(~filled(wall | self._shape))
        kept = widened(cavities) & (self.mask if self.own.any() else True)
        return _unbroken((mask | kept) & free, self.mask | self._guess)

    def with_mask(self, mask: Array) -> Array:
        """The plane with the label's outline round `mask`, as far as that is `within_reach`."""
        mask = self.within_reach(mask)
        plane = self.plane.astype(
            np.promote_types(self.plane.dtype, np.min_scalar_type(self.label))
        )
        plane[mask & ~self.mask & ~np.isin(plane, self.cavities)] = self.label
        if (lost := self.mask & ~mask).any():
            box = box_round(self.mask, 1)
            _, nearest = ndimage.distance_transform_edt(
                self.mask[box], self.spacing, return_indices=True
            )
            beyond = self.plane[box][tuple(nearest[:, lost[box]])]
            heirs = [self.wall or 0, *self._yielding(widened(self.mask))]
            plane[lost] = np.where(np.isin(beyond, heirs), beyond, 0)
        if self.wall is not None:
            gaps = filled((plane == self.wall) | mask) & ~filled(mask) & (plane == 0)
            plane[gaps] = self.wall
        return plane

    def _yielding(self, where: Array) -> list[int]:
        """The labels that merely end at this wall, as the right ventricle does at the septum."""
        others = labels_in(self.plane[where]) - {self.label, *self.cavities, self.wall}
        return [n for n in others if self.cavities and not Region(self.plane, n).cavities]


def nearest_region(plane: Array, point: Any, spacing: Any = (1, 1)) -> Region | None:
    """The label whose outline is nearest to `point` (y, x); None if the plane is empty.

    An edge that two labels share is the cavity's, else the wall's, else that of the nearer one.
    """
    edge = np.argwhere(rim(plane))
    if not len(edge):
        return None
    y, x = edge[np.linalg.norm((edge - point) * spacing, axis=1).argmin()]
    near = Region(plane, int(plane[y, x]), spacing)
    across = labels_in(plane[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]) - {near.label}
    at = np.multiply([point], spacing)

    def merit(region: Region) -> tuple[bool, bool]:
        distance = region.distances(at).min()
        is_on_edge = distance <= min(each.distances(at).min() for each in regions) + near.pixel / 2
        return is_on_edge, region.wall is not None or bool(region.cavities)

    regions = [near, *(Region(plane, label, spacing) for label in sorted(across))]
    return max(regions, key=merit)


def pieces(mask: Array) -> Array:
    """`mask` with its pieces numbered from 1."""
    return np.asarray(ndimage.label(mask, _CORNERS)[0])


def _unbroken(mask: Array, before: Array) -> Array:
    """`mask` less the scraps that are cut off its pieces `before`, or lie beyond a neighbour."""
    box = box_round(mask | before)
    new, old = pieces(mask[box]), pieces(before[box])
    sizes = np.bincount(new.ravel(), minlength=1)
    sizes[0] = 0
    heirs = [np.unique(new[old == piece]) for piece in range(1, old.max() + 1)]
    kept = [own[sizes[own].argmax()] for own in heirs]
    unbroken = np.zeros_like(mask)
    unbroken[box] = np.isin(new, kept if sizes[kept].any() else sizes.argmax()) & mask[box]
    return unbroken


def _holds(outer: Array, inner: Array) -> bool:
    """Whether `inner` lies in the convex hull of the pieces of `outer` that it touches."""
    box = box_round(outer | inner)
    numbered, inner = pieces(outer[box]), inner[box]
    edge = np.argwhere(rim(np.isin(numbered, list(labels_in(numbered[widened(inner)])))))
    corners = edge[:, None] + [(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)]
    sides = ConvexHull(corners.reshape(-1, 2)).equations
    points = np.argwhere(inner)
    is_held = (points[:: len(points) // _SAMPLES + 1] @ sides[:, :2].T + sides[:, 2] <= 0).all(
        axis=1
    )
    return bool(is_held.mean() >= _HELD)


def widened(mask: Array) -> Array:
    box, wide = box_round(mask, 1), np.zeros_like(mask)
    wide[box] = ndimage.maximum_filter(mask[box], 3)
    return wide


def filled(mask: Array) -> Array:
    box, filled = box_round(mask), np.zeros_like(mask)
    filled[box] = ndimage.binary_fill_holes(mask[box])
    return filled
