"""The right ventricle on one slice: the pool of blood that lies against the septum.

A crescent with part of the left ventricle added is convex. So the outline here is a convex curve,
and the cavity is what of it lies outside the left ventricle. Lengths are in mm.
"""

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.tracking.click import rays
from cinetrack.tracking.click.left import Ring
from cinetrack.tracking.click.rays import Outline, Picture, along_rays, shifted

_GRID_STEP_MM = 1.5
_GRID_MM = np.mgrid[-67:68, -67:68] * _GRID_STEP_MM
_RADII_MM = np.arange(1.0, 85)
#: The least brightness that may be blood, with muscle at 0 and the left ventricle's blood at 1.
_FAINTEST_BLOOD = 0.18


def fit_right(
    picture: Picture, ring: Ring, towards: Array, widest_mm: float = np.inf
) -> Outline | None:
    """Outline the pool beside `ring` on the side of the point `towards`; None if there is none.

    Reaching further than `widest_mm` from the septum is costly, which keeps the outline out of
    the fat where the free wall cannot be seen.
    """
    points = _GRID_MM + ring.outer.centre[:, None, None]
    shades = (picture.at(points) - ring.muscle) / (ring.blood - ring.muscle)
    free = (ring.outer.depth(points) < 0) & picture.holds(points)
    if not (outline := _first_disc(ring, towards, points, np.where(free, shades, -np.inf))):
        return None
    points, shades = points[:, free], shades[free]
    for _ in range(3):
        inside = outline.depth(points) > 0
        if inside.sum() < 4 or (blood := np.percentile(shades[inside], 65)) < _FAINTEST_BLOOD:
            return None
        pool = points[:, inside]
        # A crescent's centroid may lie outside it.
        centre = pool[:, np.hypot(*(pool - pool.mean(axis=1, keepdims=True))).argmin()]
        outline = _fit_pool(picture, ring, centre, blood * (ring.blood - ring.muscle), widest_mm)
    return outline


def width_mm(picture: Picture, ring: Ring, outline: Outline) -> float:
    """How far `outline` reaches from the septum; no limit if the field of view cuts it off."""
    if not picture.holds(outline.points).all():
        return np.inf
    return float(-ring.outer.depth(outline.points).min())


def carried(point: Array, source: Ring, target: Ring) -> Array:
    """Move `point` to another slice, so that it keeps its place against the left ventricle."""
    offset = point - source.outer.centroid
    stretch = 1 + (target.outer.radius - source.outer.radius) / max(np.hypot(*offset), 1)
    return np.asarray(target.outer.centroid + stretch * offset)


def _first_disc(ring: Ring, towards: Array, points: Array, shades: Array) -> Outline | None:
    """A wide bright disc that reaches the septum, and so is neither fat nor between trabeculae."""
    beyond = -ring.outer.depth(points)
    heading = towards - ring.outer.centre
    ahead = np.tensordot(heading, _GRID_MM, 1) > 0.85 * np.hypot(*heading) * np.hypot(*_GRID_MM)
    by_septum = shades[np.isfinite(shades) & ahead & (beyond < 16)]
    if not by_septum.size or (blood := np.percentile(by_septum, 80)) < _FAINTEST_BLOOD:
        return None
    room = ndimage.distance_transform_edt(shades > 0.55 * min(blood, 1.2), _GRID_STEP_MM)
    gap = np.maximum(beyond - room, 0)
    detour = np.hypot(*(points - towards[:, None, None]))
    merit = np.where(room > 0, room - 0.6 * gap - 0.25 * detour, -np.inf)
    row, column = np.unravel_index(merit.argmax(), merit.shape)
    return Outline(points[:, row, column], np.full(rays.RAYS, room[row, column] + _GRID_STEP_MM))


def _fit_pool(
    picture: Picture, ring: Ring, centre: Array, contrast: float, widest_mm: float
) -> Outline:
    points = along_rays(centre, _RADII_MM)
    shades = (picture.at(points) - ring.muscle) / contrast
    beyond = -ring.outer.depth(points)
    unblocked = np.minimum.accumulate((beyond > 0) & picture.holds(points), axis=1)
    bright = np.clip(shades / 0.85, 0, 1) * unblocked
    pool = rays.joined_to_centre(bright)

    # The gain from blood fades with distance, or one long leak would outweigh every edge.
    blood = 0.16 * pool / (1 + (_RADII_MM / 40) ** 2)
    muscle = 0.2 * np.maximum(0.4 - bright, 0)
    fat = 0.1 * (bright - pool) + 0.17 * np.clip(shades - 1.2, 0, 0.5) * unblocked
    too_wide = 0.13 * np.clip(beyond - widest_mm, 0, 9)
    edge = shifted(pool, -1) - shifted(pool, 2)
    costs = np.cumsum(muscle + fat + too_wide - blood, axis=1) - edge

    scale = np.log(_RADII_MM + 3)
    path = rays.cheapest_loop(costs, 2.5 * (scale[:, None] - scale) ** 2)
    return rays.cavity_through(centre, _RADII_MM[path], blur_rays=0.6)
