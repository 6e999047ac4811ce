"""Which label is which part of the heart.

Only shapes decide, never numbers: data sets disagree on those, and a wrong guess gives a
believable, wrong ejection fraction.
"""

from itertools import permutations
from typing import Any

import numpy as np

from cinetrack.analysis.measuring.options import View
from cinetrack.cine import Array
from cinetrack.curves.outlines import ROUND, Outline, largest, outlines_of
from cinetrack.heart import Role, Roles
from cinetrack.labels import box_round, labels_in, rim

Pixel = tuple[float, float]

#: More labels than a whole heart is ever given: these are cells, say, and have no roles.
_MOST_LABELS = 10
#: The share of a cavity that lies in its wall's convex hull. It is not 1 at an open valve.
_CUPPED = 0.75
#: A left ventricle is round, or in a long axis fills this share of its convex hull.
_CONVEX = 0.93
#: The descending aorta has less than this share of a left ventricle's size.
_ALIKE = 0.4
#: Papillary muscles leave smaller holes in a cavity than this share of its area.
_HOLLOW = 0.25
#: A cavity goes round its papillary muscles as a wall would, but they are under this share of it.
_PAPILLARY = 0.1
#: A wall is open where it leaves this share of the cavity's outline bare.
_OPEN = 0.1
#: No right ventricle fills so little of its convex hull.
_THIN = 0.4
#: A cavity this much longer than wide is seen along its axis; so is a rounder one in an open wall.
_LONG, _LONG_IF_OPEN = 1.6, 1.1
#: A cavity that is twice as long as wide is in a long axis, whatever is drawn round it.
_LONG_IF_CLOSED = 1.9


class _Shape:
    """One label in one frame. Its roundness is a mean over the slices, weighted by area."""

    def __init__(self, mask: Array, pixel: Pixel) -> None:
        self.mask, self.hull, self.area = mask, np.zeros_like(mask), int(mask.sum())
        holes = roundness = 0.0
        for z, region in _regions(mask, pixel).items():
            self.hull[z][region.slice] = region.image_convex
            outlines = outlines_of(mask[z])
            holes -= sum(min(outline.area, 0) for outline in outlines)
            in_mm = Outline((largest(outlines).points.T * pixel).T)
            roundness += in_mm.roundness * region.num_pixels
        self.hollowness = holes / self.area
        solidity = self.area * (1 + self.hollowness) / self.hull.sum()
        is_compact = solidity > _CONVEX or roundness / self.area > ROUND
        self.like_a_wall = self.hollowness > _HOLLOW or solidity < _THIN
        self.like_a_left_ventricle = is_compact and not self.like_a_wall

    def cups(self, cavity: "_Shape") -> bool:
        """Whether this goes round `cavity`, on the slices that have both."""
        shared = cavity.mask[self.mask.any(axis=(1, 2))].sum()
        return bool((self.hull & cavity.mask).sum() > _CUPPED * shared)


def find_roles(volume: Array, pixel: Pixel = (1.0, 1.0)) -> Roles:
    """The roles that the labels of one frame (z, y, x) are seen to have.

    The myocardium is the label that goes round another, which is the left ventricle, and the right
    ventricle lies against its outside. With no myocardium, the left ventricle is the round label
    and the right ventricle the crescent.
    """
    numbers = sorted(labels_in(volume))
    if len(numbers) > _MOST_LABELS:
        return {}
    volume = _cropped(volume)
    shapes = {label: _Shape(volume == label, pixel) for label in numbers}
    roles = _left_heart(shapes)
    if roles.keys() == {"lv"} and _has_its_like_apart(shapes, roles["lv"]):
        return {}
    crescents = {
        label: shape
        for label, shape in shapes.items()
        if label not in roles.values() and ("wall" in roles or not shape.like_a_left_ventricle)
    }
    if roles:
        left = {role: shapes[label] for role, label in roles.items()}
        contacts = _septal_contacts(crescents, left)
    else:
        contacts = {label: shape.area for label, shape in crescents.items()}
    if any(contacts.values()):
        roles["rv"] = max(contacts, key=contacts.__getitem__)
    return roles


def find_view(volume: Array, roles: Roles, pixel: Pixel) -> View:
    """How the left ventricle is cut in one frame (z, y, x)."""
    from scipy.ndimage import binary_fill_holes

    volume = _cropped(volume)
    cavity = volume == roles["lv"]
    elongation = _elongation(cavity, pixel)
    wall = volume == roles["wall"] if "wall" in roles else np.zeros_like(cavity)
    walled = wall.any(axis=(1, 2)) & cavity.any(axis=(1, 2))
    if not walled.any():
        return "long-axis" if elongation > _LONG else "short-axis"
    # The wall of a short axis is open on its basal slices too, but not on most of them.
    is_open = all(
        1 - next_to(wall[z])[rim(binary_fill_holes(cavity[z]))].mean() > _OPEN
        for z in np.flatnonzero(walled)
    )
    limit = _LONG_IF_OPEN if is_open else _LONG_IF_CLOSED
    return "long-axis" if elongation > limit else "short-axis"


def next_to(mask: Array, reach_px: int = 2) -> Array:
    """Within reach of `mask` in its plane; by default, the gap that neighbouring outlines leave."""
    from scipy.ndimage import maximum_filter

    return np.asarray(maximum_filter(mask, 2 * reach_px + 1, axes=(-2, -1)))


def _cropped(volume: Array) -> Array:
    rows, columns = box_round(volume.max(axis=0), margin=1)
    return volume[:, rows, columns]


def _left_heart(shapes: dict[int, _Shape]) -> Roles:
    def area(label: int) -> int:
        return shapes[label].area

    pairs = [pair for pair in permutations(shapes, 2) if shapes[pair[0]].cups(shapes[pair[1]])]
    pairs = [(wall, cavity) for wall, cavity in pairs if area(cavity) > _PAPILLARY * area(wall)]
    if pairs:
        wall, cavity = max(pairs, key=lambda pair: (area(pair[1]), area(pair[0])))
        return {"lv": cavity, "wall": wall}
    if walls := [label for label, shape in shapes.items() if shape.hollowness > _HOLLOW]:
        return {"wall": max(walls, key=area)}
    if cavities := [label for label, shape in shapes.items() if shape.like_a_left_ventricle]:
        return {"lv": max(cavities, key=area)}
    if walls := [label for label, shape in shapes.items() if shape.like_a_wall]:
        return {"wall": max(walls, key=area)}
    return {}


def _has_its_like_apart(shapes: dict[int, _Shape], label: int) -> bool:
    """Whether it is one of several cells, say. The chambers of a heart lie side by side."""
    others = {n: shape for n, shape in shapes.items() if n != label and shape.like_a_left_ventricle}
    contacts = _septal_contacts(others, {"lv": shapes[label]})
    return any(not contacts[n] and others[n].area > _ALIKE * shapes[label].area for n in others)


def _septal_contacts(shapes: dict[int, _Shape], left: dict[Role, _Shape]) -> dict[int, int]:
    """How much of each shape lies against the outside of the left heart."""
    if "wall" not in left:
        cavity = left["lv"].mask
        # The septum is not drawn. It is thinner than the cavity is wide.
        near = next_to(cavity, int(np.sqrt(cavity.sum(axis=(1, 2)).max())))
        return {label: int((shape.mask & near).sum()) for label, shape in shapes.items()}
    outside = next_to(left["wall"].mask) & ~left["wall"].hull
    valve = next_to(left["lv"].mask) if "lv" in left else np.zeros_like(outside)
    # The left atrium touches the wall's ends, but the cavity more.
    return {
        label: max(0, int((shape.mask & outside).sum() - (shape.mask & valve).sum()))
        for label, shape in shapes.items()
    }


def _elongation(mask: Array, pixel: Pixel) -> float:
    """The long axis over the short axis of each slice's ellipse, averaged by area."""
    regions = _regions(mask, pixel).values()
    ratios = [each.axis_major_length / max(each.axis_minor_length, *pixel) for each in regions]
    return float(np.average(ratios, weights=[each.area for each in regions]))


def _regions(mask: Array, pixel: Pixel) -> dict[int, Any]:
    """The region properties of each slice that has some of a (z, y, x) `mask`."""
    from skimage.measure import regionprops

    return {
        z: region
        for z, plane in enumerate(mask.astype(np.uint8))
        for region in regionprops(plane, spacing=pixel)  # type: ignore[no-untyped-call]
    }
