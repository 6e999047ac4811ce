"""The signs that a plane shows an atrium or an outflow tract, where another shows the ventricle.

Nothing looks lost when a ventricle leaves a slice, since other blood takes its place. So the plane
is compared with one that does show the ventricle. Each sign is higher where the ventricle has gone.
"""

from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array, standardised
from cinetrack.labels import widened

RAYS, WAIST_BINS = 48, 24
#: A thick wall is sought this far from the cavity's edge, in its radii, as a band of so many steps.
_THICK_WALL, _BAND = np.linspace(-0.48, 0.48, 25), 5
#: A thin one is the darkest point this far outside.
_THIN_WALL = np.linspace(0.05, 0.35, 8)
#: The edge itself is sought this far from the centre.
_EDGE = np.linspace(0, 2.5, 60)
_ANGLES = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)[:, None]
_DIRECTIONS = np.array([np.sin(_ANGLES), np.cos(_ANGLES)])


class RingSigns(NamedTuple):
    """How much farther a round chamber's wall has gone toward blood, from 0 to 1."""

    #: Its weakest quarter, where the outflow tract breaks the ring.
    opened: float
    #: Its middle quarter, which pales as the muscle leaves the slice's thickness.
    faded: float


class Sight(NamedTuple):
    """A chamber on one plane: the grey levels (y, x), and its mask."""

    image: Array
    mask: Array


class CrescentSigns(NamedTuple):
    """Those of a chamber whose wall is too thin to say much alone."""

    #: How much farther the weakest fifth of the wall has gone toward blood.
    opened: float
    #: How much less the plane is like the slice below it.
    detached: float
    #: How deeply the blood has parted into two pools.
    parted: float


def ring_signs(ventricle: Sight, other: Sight, trust: float) -> RingSigns | None:
    """Those of the `other` plane, or None if blood cannot be told from wall.

    A tracked outline goes astray just where the ventricle has gone, so the wall is sought round the
    `ventricle`'s mask on both. What lies round the other's own mask counts by its `trust`, 0 to 1.
    """
    rays = _across_edge(np.array([ventricle.image, other.image]), ventricle.mask, _THICK_WALL)
    within, beyond = rays[0][:, _THICK_WALL < -0.1], rays[0][:, abs(_THICK_WALL - 0.16) < 0.13]
    sign = 1 if within.mean() >= beyond.mean() else -1
    muscle = np.sort((sign * beyond).min(axis=1))[RAYS // 2]
    blood = np.sort(sign * within, axis=None)[within.size * 3 // 4]
    if blood <= muscle:
        return None
    sums = ((sign * rays - muscle) / (blood - muscle)).clip(0, 1).cumsum(axis=2)
    # An atrium has a wall too, but one too thin to fill the band.
    before, after = np.sort((sums[..., _BAND:] - sums[..., :-_BAND]).min(axis=2) / _BAND)
    change, eighth = after - before, RAYS // 8
    opened = change[6 * eighth :].mean()
    if trust and (rim := _rim_of(ventricle, other)):
        opened = max(opened, trust * rim.opened)
    return RingSigns(opened, change[3 * eighth : 5 * eighth].mean())


def crescent_signs(
    ventricle: Sight, other: Sight, below: tuple[Array, Array]
) -> CrescentSigns | None:
    """Those of the `other` plane, or None as above. `below` has the slice under each plane."""
    if (rim := _rim_of(ventricle, other)) is None:
        return None
    near = widened(ventricle.mask, round(np.sqrt(ventricle.mask.sum() / np.pi) / 4))
    alike = [
        standardised(sight.image[near]) @ standardised(lower[near])
        for sight, lower in zip((ventricle, other), below, strict=True)
    ]
    parted = (_waist(rim.blood, ventricle.mask) + _waist(rim.blood, other.mask)) / 2
    return CrescentSigns(rim.opened, alike[0] - alike[1], parted)


class _Rim(NamedTuple):
    """How much the wall just outside the outline has opened, and the other plane as blood."""

    opened: float
    #: (y, x), from 0 for the wall's grey level to 1 for the blood's.
    blood: Array


def _rim_of(ventricle: Sight, other: Sight) -> _Rim | None:
    rings = [_across_edge(*sight, _THIN_WALL) for sight in (ventricle, other)]
    # Blood may be the brighter or the darker.
    sign = 1 if ventricle.image[ventricle.mask].mean() >= rings[0].mean() else -1
    walls = [np.sort((sign * ring).min(axis=1)) for ring in rings]
    wall = walls[0][RAYS // 3]
    bloods = [np.sort(sign * one[mask])[mask.sum() * 3 // 4] for one, mask in (ventricle, other)]
    if min(bloods) <= wall:
        return None
    before, after = (
        ((one[-RAYS // 5 :] - wall) / (bloods[0] - wall)).clip(0, 1).mean() for one in walls
    )
    return _Rim(after - before, (sign * other.image - wall) / (bloods[1] - wall))


def _across_edge(images: Array, mask: Array, radii: Array) -> Array:
    """Grey levels (..., rays, steps) along rays from the centre, `radii` outside the `mask`."""
    pixels = np.array(np.nonzero(mask))
    centre, radius = pixels.mean(axis=1), np.sqrt(pixels.shape[1] / np.pi)

    def along(values: Array, distances: Array) -> Array:
        places = (_DIRECTIONS * distances + (centre[:, None, None] + 0.5)).astype(int)
        flat = np.ravel_multi_index(tuple(places), mask.shape, mode="clip")
        found: Array = values.reshape(*values.shape[:-2], -1).take(flat, axis=-1)
        return found

    distances = radius * _EDGE
    edge = (along(mask, distances) * distances).max(axis=1, keepdims=True)
    return along(images, edge + radii * max(radius, 10))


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
