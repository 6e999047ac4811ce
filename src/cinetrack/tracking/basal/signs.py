"""The signs that a plane shows an atrium or an outflow tract, where another shows the ventricle.

Nothing looks lost when a ventricle leaves a slice, since other blood takes its place. So the plane
is compared with one that does show the ventricle, and with the slice below each.
"""

from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array, standardised
from cinetrack.labels import widened

RAYS, WAIST_BINS = 48, 24


class Sight(NamedTuple):
    """A chamber on one plane: the grey levels (y, x) there and on the slice below, and its mask."""

    image: Array
    below: Array
    mask: Array


class Signs(NamedTuple):
    """Each is higher where the ventricle has gone."""

    #: How much farther the weakest fifth of the wall has gone toward blood.
    opened: float
    #: How much less the plane is like the slice below it.
    detached: float
    #: How deeply the blood has parted into two pools, which only a crescent does.
    parted: float


def signs_of(ventricle: Sight, other: Sight, is_round: bool) -> Signs | None:
    """Those of the `other` plane, or None if blood cannot be told from wall."""
    sights = [
        Sight(_smoothed(one), _smoothed(below), mask) for one, below, mask in (ventricle, other)
    ]
    rings = [_ring(sight.image, sight.mask) for sight in sights]
    # Grey levels from 0 for the wall to 1 for blood, whichever is the brighter.
    sign = 1 if sights[0].image[ventricle.mask].mean() >= rings[0].mean() else -1
    walls = [np.sort((sign * ring).min(axis=1)) for ring in rings]
    wall = walls[0][RAYS // 3]
    bloods = [np.sort(sign * image[mask])[mask.sum() * 3 // 4] for image, _, mask in sights]
    if min(bloods) <= wall:
        return None
    before, after = (
        ((one[-RAYS // 5 :] - wall) / (bloods[0] - wall)).clip(0, 1).mean() for one in walls
    )
    near = widened(ventricle.mask, round(np.sqrt(ventricle.mask.sum() / np.pi) / 4))
    alike = [standardised(image[near]) @ standardised(below[near]) for image, below, _ in sights]
    blood = (sign * sights[1].image - wall) / (bloods[1] - wall)
    parted = 0 if is_round else (_waist(blood, ventricle.mask) + _waist(blood, other.mask)) / 2
    return Signs(after - before, alike[0] - alike[1], parted)


def _smoothed(pixels: Array) -> Array:
    image = np.array(pixels, float)
    image[1:-1] = 0.6 * image[1:-1] + 0.2 * (image[:-2] + image[2:])
    image[:, 1:-1] = 0.6 * image[:, 1:-1] + 0.2 * (image[:, :-2] + image[:, 2:])
    return image


def _ring(image: Array, mask: Array) -> Array:
    """Grey levels (rays, steps) just outside `mask`, along rays from its centre."""
    pixels = np.array(np.nonzero(mask))
    centre, radius = pixels.mean(axis=1), np.sqrt(pixels.shape[1] / np.pi)
    angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
    directions = np.array([np.sin(angles), np.cos(angles)])[:, :, None]

    def along(values: Array, distances: Array) -> Array:
        places = (directions * distances + (centre[:, None, None] + 0.5)).astype(int)
        found: Array = values.take(np.ravel_multi_index(tuple(places), values.shape, mode="clip"))
        return found

    distances = np.linspace(0, 2.5 * radius, 60)
    edge = (along(mask, distances) * distances).max(axis=1, keepdims=True)
    return along(image, edge + np.linspace(0.05, 0.35, 8) * max(radius, 10))


def _waist(blood: Array, mask: Array) -> float:
    """How far the blood in `mask` narrows between two wider parts: 0 not at all, 1 to nothing."""
    pixels = np.array(np.nonzero(mask), float)
    pixels -= pixels.mean(axis=1, keepdims=True)
    _, axes = np.linalg.eigh(pixels @ pixels.T)
    along = axes[:, 1] @ pixels
    # Each pixel is shared between two bins, since whole pixels would alias.
    place = (along - along.min()) / np.ptp(along) * (WAIST_BINS - 1)
    bins, amount = place.astype(int), np.clip((blood[mask] - 0.5) / 0.3, 0, 1)
    upper = amount * (place - bins)
    width = np.bincount(bins, amount - upper, WAIST_BINS + 1) + np.bincount(bins + 1, upper)
    ends = np.minimum(np.maximum.accumulate(width), np.maximum.accumulate(width[::-1])[::-1])
    return float(((ends - width) / (ends + 0.1 * len(along) / WAIST_BINS)).max())
