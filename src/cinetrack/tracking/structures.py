"""From one slice's anchors to the fronts that are tracked.

How labels nest and touch is read from their pixels, never from their numbers. A wall is tracked
by its outside alone and its cavity is drawn over it, and a label that touches another reaches a
little way under it. So no gap can open between labels, and none overlap.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import accumulate, chain, pairwise

import numpy as np

from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Array
from cinetrack.curves.outlines import Outline, largest, outlines_of
from cinetrack.curves.polygons import evenly_spaced
from cinetrack.tracking import state

#: A box's top, left, bottom and right; the last two lie just outside.
Extent = tuple[int, int, int, int]

#: One slice's anchors, by frame.
Planes = Mapping[int, AnchorPlane]

BEYOND_IMAGE = -1
#: A label is inside another when this much of its outline touches it; a brush leaves gaps.
ENCLOSED = 0.9
#: A shape with a hole of this share of its area is a wall, not a cavity with papillary muscles.
WALL_HOLE = 0.25
#: How far a label reaches under one that is drawn over it.
TUCK_PX = 3.0
#: Boxes this near each other count as meeting.
NEAR_PX = 2


@dataclass(frozen=True, eq=False)
class Loop(Outline):
    """The outline of a label or of a hole in it, and the label beyond each of its points."""

    beyond: Array

    @cached_property
    def neighbours(self) -> Counter[int]:
        """How many of its points each label lies beyond."""
        return Counter(self.beyond.tolist())


@dataclass(eq=False)
class Structure:
    """One label on one slice."""

    label: int
    #: The loops on each frame where it is known; none where it is absent.
    loops: dict[int, list[Loop]] = field(default_factory=dict)
    cavities: set[int] = field(default_factory=set)
    #: The labels that are drawn over it.
    above: list[int] = field(default_factory=list)

    @cached_property
    def drawn(self) -> list[Loop]:
        return [loop for loops in self.loops.values() for loop in loops]

    @cached_property
    def area(self) -> float:
        """The largest area within its outer loops on any frame."""
        return max(sum(max(loop.area, 0) for loop in loops) for loops in self.loops.values())

    @cached_property
    def known_areas(self) -> dict[int, float]:
        """Its area, less its holes, on each frame where it is known."""
        return {frame: sum(loop.area for loop in loops) for frame, loops in self.loops.items()}

    @cached_property
    def is_wall(self) -> bool:
        return bool(self.cavities) or any(-loop.area > WALL_HOLE * self.area for loop in self.drawn)

    @cached_property
    def outline(self) -> Outline:
        """Its largest on any frame."""
        return largest(self.drawn)

    @cached_property
    def box(self) -> Extent:
        return box_of(np.concatenate([loop.points for loop in self.drawn], axis=1))

    def front(self, frame: int, scale: Array) -> tuple[Array, Array]:
        """Its front on an anchor frame, in pixels that are `scale` (y, x) times the source's."""
        loops = [loop for loop in self.loops[frame] if not self._is_filled(loop)]
        starts = [0, *accumulate(len(loop.beyond) for loop in loops)]
        front = np.zeros((state.ROWS, starts[-1]), np.float32)
        for loop, (first, end) in zip(loops, pairwise(starts), strict=True):
            front[:2, first:end] = (loop.points + 0.5) / scale[:, None] - 0.5
            front[state.TUCK, first:end] = self._tuck(loop)
        return evenly_spaced(front, np.array(starts))

    def _is_filled(self, loop: Loop) -> bool:
        return loop.area < 0 and not self.cavities.isdisjoint(loop.neighbours)

    def _tuck(self, loop: Loop) -> Array | float:
        if not (covering := loop.neighbours.keys() & {BEYOND_IMAGE, *self.above}):
            return 0.0
        hidden = reduce(np.logical_or, (loop.beyond == label for label in covering))
        # It tapers at the ends of a contact, so as not to show beside the neighbour.
        ring = hidden.take(np.arange(-4, len(hidden) + 4), mode="wrap")
        return TUCK_PX * np.maximum(np.convolve(ring, np.ones(9) / 3, "valid") - 2, 0)


def box_of(points: Array, margin: float = 0) -> Extent:
    top, left = (math.ceil(low - margin) for low in points.min(axis=1).tolist())
    bottom, right = (math.floor(high + margin) + 1 for high in points.max(axis=1).tolist())
    return top, left, bottom, right


def find_groups(planes: Planes) -> tuple[list[list[Structure]], Planes]:
    """The drawn labels in groups that lie together, each in drawing order, the topmost last.

    Also the anchors with what they imply.
    """
    structures = _structures(planes)
    completed = {frame: _with_cavities(plane, structures) for frame, plane in planes.items()}
    if any(completed[frame] is not plane for frame, plane in planes.items()):
        structures = _structures(completed)
    ordered = sorted(structures.values(), key=lambda one: _drawing_order(one, structures))
    groups = _grouped(ordered)
    for group in groups:
        for rank, structure in enumerate(group):
            structure.above = [other.label for other in group[rank + 1 :]]
    return groups, completed


def _structures(planes: Planes) -> dict[int, Structure]:
    known: dict[int, Structure] = {}
    for frame, plane in planes.items():
        for label, loops in _loops(plane).items():
            known.setdefault(label, Structure(label)).loops[frame] = loops
    structures = {label: structure for label, structure in known.items() if structure.drawn}
    for inner in structures.values():
        for loops in filter(None, inner.loops.values()):
            beyond = sum((loop.neighbours for loop in loops if loop.area > 0), Counter[int]())
            ((commonest, points),) = beyond.most_common(1)
            outer, enclosed = structures.get(commonest), points >= ENCLOSED * beyond.total()
            if enclosed and outer is not None and outer.area > inner.area:
                outer.cavities.add(inner.label)
    return structures


def _loops(plane: AnchorPlane) -> dict[int, list[Loop]]:
    """Those of each label that is known on `plane`."""
    framed = np.full([side + 2 for side in plane.pixels.shape], BEYOND_IMAGE)
    framed[1:-1, 1:-1] = plane.pixels

    def loop(points: Array, label: int) -> Loop:
        # Each point lies between a pixel of the label and the pixel beyond.
        low, high = (points + 1).astype(int), (points + 1.5).astype(int)
        return Loop(points, framed[low[0], low[1]] + framed[high[0], high[1]] - label)

    return {
        label: [loop(outline.points, label) for outline in outlines_of(plane.pixels == label)]
        for label in sorted(plane.known)
    }


def _with_cavities(plane: AnchorPlane, structures: Mapping[int, Structure]) -> AnchorPlane:
    """A wall that is drawn alone says where its cavity is."""
    for label in plane.known & structures.keys():
        cavities = structures[label].cavities
        if len(cavities) == 1 and not cavities & plane.known:
            from scipy.ndimage import binary_fill_holes

            (cavity,) = cavities
            hole = binary_fill_holes(plane.pixels == label) & (plane.pixels == 0)
            if hole.any():
                pixels = np.where(hole, np.uint64(cavity), plane.pixels)
                plane = AnchorPlane(pixels, plane.known | cavities)
    return plane


def _drawing_order(structure: Structure, others: Mapping[int, Structure]) -> tuple[float, ...]:
    """Sort key: a cavity over its wall; then the label that best fills the circle round it."""
    outline = structure.outline
    y, x = outline.points[0] - outline.centre[0], outline.points[1] - outline.centre[1]
    filled = outline.area / float((y * y + x * x).max())
    return _depth(structure, others), filled, structure.area


def _depth(structure: Structure, others: Mapping[int, Structure]) -> int:
    """How many walls it lies within."""
    walls = [other for other in others.values() if structure.label in other.cavities]
    return max((_depth(wall, others) + 1 for wall in walls), default=0)


def _grouped(structures: list[Structure]) -> list[list[Structure]]:
    """Labels whose boxes meet share one box and one flow."""
    groups: list[list[Structure]] = []
    for one in structures:
        met = [group for group in groups if any(_meet(one.box, other.box) for other in group)]
        groups = [group for group in groups if group not in met]
        groups.append(sorted(chain([one], *met), key=structures.index))
    return groups


def _meet(one: Extent, other: Extent) -> bool:
    return all(max(one[k], other[k]) <= min(one[k + 2], other[k + 2]) + NEAR_PX for k in (0, 1))
