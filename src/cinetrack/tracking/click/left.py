"""The left ventricle on one slice: a round pool of blood in a ring of darker muscle.

A search over circles finds the ring; two closed outlines then fit its inner and outer edges.
Brightness is a "shade", 0 for this slice's muscle and 1 for its blood. Lengths are in mm.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.tracking.click import rays
from cinetrack.tracking.click.rays import Outline, Picture, along_rays, shifted

#: Of circles, from their distances and their radii.
Cost = Callable[[Array, Array], Array]

_USUAL_WALL_MM = 7.0
#: Readers draw the wall a little inside its steepest edge.
_WALL_MARGIN_MM = 0.8

#: The circles of the search, which are read on every second ray.
_RADII_MM = np.geomspace(3, 56, 36, dtype=np.float32)
_DIRECTIONS = rays.DIRECTIONS[:, ::2].astype(np.float32)
_DEPTHS_MM = np.arange(28.0)
_THINNEST_WALL_MM = 3
#: Shades further than this from muscle all count alike, so bright fat pulls no harder than blood.
_CLEAR_SHADE = 0.6


@dataclass(frozen=True, eq=False)
class Ring:
    """The left ventricle on one slice, and the typical brightness of its blood and muscle."""

    cavity: Outline
    outer: Outline
    blood: float
    muscle: float
    #: The share of the cavity's edge that has muscle behind it.
    walled: float


def find_circle(
    picture: Picture, near: Array, reach_mm: int, step_mm: int, unlikely: Cost, in_pool: bool
) -> tuple[Outline, float]:
    """The circle most like a cavity, of those within `reach_mm` of `near`; and its likeness.

    A clear ventricle's is about 0.4, and what is `unlikely` about a circle counts against it.
    `in_pool` says that `near` lies in the cavity, so brightness not joined to it counts for less.
    """
    span = slice(-reach_mm, reach_mm + 1, step_mm)
    offsets = np.mgrid[span, span].reshape(2, -1)
    offsets = offsets[:, np.hypot(*offsets) <= reach_mm]
    half = int(reach_mm + _RADII_MM[-1] + 1)
    patch = picture.at(near[:, None, None] + np.mgrid[-half : half + 1, -half : half + 1])
    patch = ndimage.gaussian_filter(patch, 1)
    if in_pool:
        patch = (patch + _joined_to_middle(patch)) / 2
    dark, bright = np.percentile(patch[::3, ::3], [5, 95])
    patch = ((patch - dark) / (bright - dark or np.ptp(patch) or 1)).astype(np.float32)

    # Rounded to the patch's grid, all circles share one set of spokes.
    strides = np.array([len(patch), 1])
    spokes = np.tensordot(strides, np.rint(_DIRECTIONS[..., None] * _RADII_MM).astype(int), 1)
    likeness = _likeness(patch.ravel()[(strides @ (offsets + half))[:, None, None] + spokes])
    score = likeness - unlikely(np.hypot(*offsets)[:, None], _RADII_MM)
    at, size = np.unravel_index(score.argmax(), score.shape)
    centre, radii = near + offsets[:, at], np.full(rays.RAYS, _RADII_MM[size], float)
    return Outline(centre, radii), float(likeness[at, size])


def _joined_to_middle(patch: Array) -> Array:
    """Brightness capped by the darkest point on the brightest way to the patch's middle."""
    from skimage.morphology import reconstruction

    # Wide enough to reach blood from a click on a papillary muscle.
    middle = (slice(len(patch) // 2 - 4, len(patch) // 2 + 5),) * 2
    source = np.full_like(patch, patch.min())
    source[middle] = patch[middle]
    cross = ndimage.generate_binary_structure(2, 1)
    return np.asarray(reconstruction(source, patch, footprint=cross))  # type: ignore[no-untyped-call]


def _likeness(profiles: Array) -> Array:
    """From (centre, ray, radius): how steadily each circle steps from a pool into an even wall."""
    pool = np.cumsum(profiles * _RADII_MM, axis=-1) / np.cumsum(_RADII_MM)
    brink = np.max([shifted(profiles, samples) for samples in (-2, -1, 0)], axis=0)
    wall = np.min([shifted(profiles, samples) for samples in (1, 2, 3)], axis=0)
    drop = 0.6 * pool + 0.4 * brink - wall
    # Half of the wall's variance from one side to the other is put down to the coil.
    shading = ((_DIRECTIONS @ wall / wall.shape[1]) ** 2).sum(axis=1)
    uneven = np.sqrt(np.maximum(wall.var(axis=1) - shading, 0))
    # A circle round the whole heart has a good edge too, but its rays cross walls on the way.
    crossed = np.maximum.accumulate(profiles - np.minimum.accumulate(profiles, axis=-1), axis=-1)
    return np.asarray((drop - 0.45 * crossed).mean(axis=1) - 0.8 * drop.std(axis=1) - 0.65 * uneven)


def fit_ring(picture: Picture, cavity: Outline, likeness: float, wall_mm: float = 0) -> Ring | None:
    """Fit cavity and wall from what `find_circle` found; None if that is no ventricle."""
    for refit in (True, True, False):
        blood, muscle = _brightness(picture, cavity)
        if not blood > muscle.max():
            return None
        if refit:
            cavity = _fit_cavity(picture, cavity, blood, muscle)
    beyond = picture.at(along_rays(cavity.centre, cavity.radii[:, None] + _DEPTHS_MM))
    shades = (beyond - muscle) / (blood - muscle)
    thickness = _fit_wall(shades, wall_mm) - _WALL_MARGIN_MM
    outer = Outline(cavity.centre, rays.blurred(cavity.radii + thickness, 2))
    walled = float(np.mean(abs(shades[:, 2:6]).mean(axis=1) < 0.25))
    # A faint cavity needs muscle all round it; a clear one may be open to the outflow tract.
    is_ventricle = likeness + 0.25 * (walled - 0.8) > 0.04
    return Ring(cavity, outer, blood, float(np.median(muscle)), walled) if is_ventricle else None


def _brightness(picture: Picture, cavity: Outline) -> tuple[float, Array]:
    """Of blood, and of muscle per ray (ray, 1), since it is brighter near the coil."""
    radii = cavity.radii[:, None]
    pool = picture.at(along_rays(cavity.centre, radii * np.linspace(0.2, 0.8, 7)))
    wall = np.sort(picture.at(along_rays(cavity.centre, radii + np.arange(1, 7))), axis=1)[:, 2]
    local = rays.blurred(ndimage.median_filter(wall, 9, mode="wrap"), 4)
    return float(np.percentile(pool, 70)), (local[:, None] + np.median(wall)) / 2


def _fit_cavity(picture: Picture, guess: Outline, blood: float, muscle: Array) -> Outline:
    centre = guess.centroid
    radii = np.arange(max(1.5, 0.4 * guess.radius), 1.5 * guess.radius + 6, 0.75)
    shades = (picture.at(along_rays(centre, radii)) - muscle) / (blood - muscle)
    bright = np.clip(shades / _CLEAR_SHADE, 0, 1)
    pool = rays.joined_to_centre(bright)
    edge = shifted(pool, -2) - shifted(pool, 2)
    left_outside = np.mean([shifted(pool, samples) for samples in range(1, 6)], axis=0)
    fat_inside = np.cumsum(bright - pool, axis=1)
    costs = 0.6 * left_outside + 0.2 * fat_inside + 0.8 * np.log(radii / guess.radius) ** 2 - edge
    turns = 70 * np.log(radii[:, None] / radii) ** 2
    return rays.cavity_through(centre, radii[rays.cheapest_loop(costs, turns)], blur_rays=1)


def _fit_wall(shades: Array, expected_mm: float) -> Array:
    """The wall's thickness per ray: muscle ends at anything brighter (fat) or darker (lung)."""
    tolerated = 0.3
    unlike = np.minimum(np.maximum(shades, -1.5 * shades), _CLEAR_SHADE)
    unlike[:, :2] = np.minimum(unlike[:, :2], tolerated)
    edge = np.maximum(shifted(unlike, 1) - shifted(unlike, -1), 0)
    costs = 0.5 * np.cumsum(np.maximum(unlike - tolerated, 0), axis=1) - 1.5 * edge
    costs[:, :_THINNEST_WALL_MM] = np.inf
    turns = 0.1 * (_DEPTHS_MM[:, None] - _DEPTHS_MM) ** 2
    # A loose fit learns this wall's thickness, which then serves where the edge cannot be seen.
    loose = costs + 0.0003 * (_DEPTHS_MM - max(expected_mm, _USUAL_WALL_MM)) ** 2
    own_mm = float(np.median(_DEPTHS_MM[rays.cheapest_loop(loose, turns)]))
    firm = costs + 0.05 / max(own_mm, 5) * (_DEPTHS_MM - own_mm) ** 2
    return np.asarray(_DEPTHS_MM[rays.cheapest_loop(firm, turns)])
