"""Images seen along rays from a centre, and the cheapest closed outline across those rays.

Points are (y, x) in mm from the centre of the first pixel.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from cinetrack.cine import Array

RAYS = 48
ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
DIRECTIONS = np.array([np.sin(ANGLES), np.cos(ANGLES)])

#: Smooths a value per ray, over a number of rays.
blurred = partial(ndimage.gaussian_filter1d, mode="wrap")

#: Finer pixels are blurred to about this size, so that samples a millimetre apart miss nothing.
_FINEST_MM = 1.2
#: Readers draw a cavity a little outside its steepest edge.
_POOL_MARGIN_MM = 0.5


@dataclass(frozen=True, eq=False)
class Picture:
    """One slice. `polarity` is -1 to turn dark blood bright."""

    pixels: Array
    pixel_mm: Array
    polarity: int = 1

    @cached_property
    def _values(self) -> Array:
        values = np.array(self.pixels, np.float64)
        finite = np.isfinite(values)
        values[~finite] = values[finite].min() if finite.any() else 0
        blur = 0.5 * np.sqrt(np.maximum((_FINEST_MM / self.pixel_mm) ** 2 - 1, 0))
        return np.asarray(self.polarity * ndimage.gaussian_filter(values, blur))

    def at(self, points: Array) -> Array:
        """The brightness at `points`, (2, ...)."""
        indices = (points.T / self.pixel_mm).T
        return np.asarray(ndimage.map_coordinates(self._values, indices, order=1, mode="nearest"))

    def holds(self, points: Array) -> Array:
        """Whether each of `points`, (2, ...), is in the field of view."""
        indices = points.T / self.pixel_mm + 0.5
        return np.asarray(((indices >= 0) & (indices <= self.pixels.shape)).all(axis=-1).T)


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed curve, as its distance in mm from `centre` along each ray."""

    centre: Array
    radii: Array

    @property
    def points(self) -> Array:
        return np.asarray(self.centre[:, None] + DIRECTIONS * self.radii)

    @property
    def radius(self) -> float:
        """Of the circle with the same area."""
        return float(np.sqrt(np.mean(self.radii**2)))

    @property
    def centroid(self) -> Array:
        return np.asarray(self.centre + DIRECTIONS @ self.radii**3 / np.sum(self.radii**2) * 2 / 3)

    def depth(self, points: Array) -> Array:
        """How far inside each of `points`, (2, ...), lies along its ray; negative outside."""
        y, x = points[0] - self.centre[0], points[1] - self.centre[1]
        reach = np.interp(np.arctan2(y, x), ANGLES, self.radii, period=2 * np.pi)
        return np.asarray(reach - np.hypot(y, x))


def cavity_through(centre: Array, radii: Array, blur_rays: float) -> Outline:
    """A pool as readers draw it: smooth, and convex, which takes in the papillary muscles."""
    sides = ConvexHull((DIRECTIONS * radii).T).equations
    hull = 1 / (sides[:, :2] @ DIRECTIONS / -sides[:, 2:]).max(axis=0)
    return Outline(centre, blurred(hull, blur_rays) + _POOL_MARGIN_MM)


def along_rays(centre: Array, radii: Array) -> Array:
    """The points (2, ray, sample) at `radii`, which is (sample,) or (ray, sample)."""
    return np.asarray(centre[:, None, None] + DIRECTIONS[:, :, None] * radii)


def shifted(profiles: Array, samples: int) -> Array:
    """Each profile's value `samples` further out along the last axis, held at the ends."""
    length = profiles.shape[-1]
    return profiles[..., np.clip(np.arange(length) + samples, 0, length - 1)]


def cheapest_loop(costs: Array, turn_costs: Array) -> Array:
    """One sample per ray, for the least sum of `costs` (ray, sample) and `turn_costs` (to, from).

    Dynamic programming finds open paths. One that goes round twice has forgotten its loose ends
    in its middle lap, which therefore closes.
    """
    order = np.arange(-RAYS // 2, RAYS + RAYS // 2) % RAYS
    total = np.zeros(costs.shape[1])
    came_from = []
    for ray in order:
        options = turn_costs + total
        came_from.append(options.argmin(axis=1))
        total = options.min(axis=1) + costs[ray]
    path = [total.argmin()]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return np.array(path[::-1][RAYS // 2 : RAYS // 2 + RAYS])


def joined_to_centre(profiles: Array) -> Array:
    """Each sample's brightness, capped by the darkest point on its brightest way to the centre.

    Blood behind a papillary muscle keeps its brightness; fat beyond the wall loses it.
    """
    joined = np.empty_like(profiles)
    reached = profiles[:, 0]
    before, after = np.arange(RAYS) - 1, np.arange(RAYS) - RAYS + 1
    for sample, circle in enumerate(profiles.T):
        reached = np.minimum(reached, circle)
        for _ in range(2):
            beside = np.maximum(reached[before], reached[after])
            reached = np.maximum(reached, np.minimum(beside, circle))
        joined[:, sample] = reached
    return joined
