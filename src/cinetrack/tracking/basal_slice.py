"""The base of the heart: chambers that leave the top slice in systole.

An atrium or an outflow tract takes the chamber's place, so nothing looks lost. The signs are
read at end systole, against the anchor and the slices below.
"""

from collections.abc import Sequence

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.tracking.combining import LabelTrack
from cinetrack.tracking.slices import SliceTrack
from cinetrack.tracking.structures import box_of

#: The areas (t,) of the chambers of some slices, by label.
Areas = list[dict[int, Array]]

#: A label fades from the slice between these shares of the whole heart's contraction.
FADE = (0.5, 0.85)
#: A heart that shrinks by less than this does not move its base.
LEAST_CONTRACTION = 0.08
#: An end of the stack may be the base if its half holds this much of the other half's volume.
BASAL_HALF = 0.9
#: A crescent has parted into atrium and outflow tract when its waist is this deep, and this much
#: deeper than on the anchor.
PARTED, PARTED_BY = 0.6, 0.2
#: A chamber has left if it keeps this share of its area, and this much more than lower slices do.
KEPT, OUTGROWN = 0.95, 0.4
#: A round cavity has left when that excess, plus half the opening of its ring, reaches this;
#: more is asked where no wall was drawn.
RING_BROKEN, BARE_RING_BROKEN = 0.27, 0.6
#: A ring whose weakest stretch has gone less than this share of the way to blood is still whole.
LEAST_OPENING = 0.1
RAYS, WAIST_BINS = 48, 24


def find_departures(
    cine: Cine, slices: Sequence[SliceTrack], labels: Array
) -> dict[int, dict[int, Array]]:
    """By slice and label, the share (t,) that is left of each chamber that leaves.

    `labels` are those of `slices`, drawn with no regard for the base.
    """
    cavities = ([one for one in own.tracks if not one.structure.is_wall] for own in slices)
    chambers = {z: own for z, own in enumerate(cavities) if own}
    if len(chambers) < 3:
        return {}
    areas = {z: {one.structure.label: _areas(one) for one in own} for z, own in chambers.items()}
    sizes = [sum(area.max() for area in own.values()) for own in areas.values()]
    order, half = list(chambers), len(chambers) // 2
    departures: dict[int, dict[int, Array]] = {}
    for downward, filled in ((order, sizes), (order[::-1], sizes[::-1])):
        if sum(filled[:half]) < BASAL_HALF * sum(filled[-half:]):
            continue
        for index, z in enumerate(downward[:half]):
            below = [areas[lower] for lower in downward[index + 1 :]]
            leaving = _leaving(cine, z, slices[z], labels, below)
            if leaving:
                departures[z] = leaving
            # The next slice may be left too only if this one emptied and held no left ventricle.
            held_left = any(one.structure.outline.is_round for one in chambers[z])
            if held_left or len(leaving) < len(chambers[z]):
                break
    return departures


def _areas(track: LabelTrack) -> Array:
    """In source pixels, on every frame, the anchors included."""
    areas: Array = track.area * track.presence * float(track.scale.prod())
    for frame, area in track.structure.known_areas.items():
        areas[frame] = area
    return areas


def _leaving(
    cine: Cine, z: int, tracked: SliceTrack, labels: Array, below: Areas
) -> dict[int, Array]:
    """The chambers that leave slice `z`, given the areas of those in the slices `below`."""
    volume = np.sum([area for own in below for area in own.values()], axis=0)
    systole = int(volume.argmin())
    if volume[systole] >= (1 - LEAST_CONTRACTION) * volume.max():
        return {}
    contraction = (volume.max() - volume) / np.ptp(volume)
    presence = np.interp(contraction, FADE, (1, 0))
    walled = {cavity for one in tracked.tracks for cavity in one.structure.cavities}
    # A chamber that has an anchor in systole on this slice is left as the user drew it.
    open_to_doubt = [
        one
        for one in tracked.tracks
        if not one.structure.is_wall and (presence[list(one.structure.loops)] == 1).all()
    ]
    leaving = [
        one
        for one in open_to_doubt
        if _has_left(cine, z, one, labels, systole, below, one.structure.label in walled)
    ]
    # The right ventricle's valve lies nearer the apex than the left's, and moves farther.
    if any(one.structure.outline.is_round and one.structure.label in walled for one in leaving):
        leaving = open_to_doubt
    return {one.structure.label: presence for one in leaving}


def _has_left(
    cine: Cine, z: int, track: LabelTrack, labels: Array, systole: int, below: Areas, walled: bool
) -> bool:
    structure, area = track.structure, _areas(track)
    anchor = max(structure.loops, key=lambda frame: area[frame])
    lower = np.sum([own[structure.label] for own in below if structure.label in own][:2], axis=0)
    if not np.ndim(lower) or lower[anchor] <= 0 or area[systole] <= 0:
        return False
    excess = area[systole] / area[anchor] - lower[systole] / lower[anchor]
    if excess > OUTGROWN and area[systole] > KEPT * area[anchor]:
        return True

    reach = np.sqrt(area[anchor]) / 3 + 4
    top, left, bottom, right = box_of(np.reshape(structure.box, (2, 2)).T, reach)
    box = np.s_[max(top, 0) : bottom, max(left, 0) : right]
    masks = [labels[frame, z][box] == structure.label for frame in (anchor, systole)]
    if min(np.count_nonzero(mask) for mask in masks) < RAYS:
        return False
    images = [_smoothed(np.asarray(cine.data[frame, z, *box])) for frame in (anchor, systole)]
    ring = _ring(images[0], masks[0])
    # Grey levels from 0 for the wall to 1 for blood, whichever is the brighter.
    sign = 1 if images[0][masks[0]].mean() >= ring.mean() else -1
    wall = np.sort((sign * ring).min(axis=1))[RAYS // 3]
    bloods = [
        np.sort(sign * image[mask])[np.count_nonzero(mask) * 3 // 4]
        for image, mask in zip(images, masks, strict=True)
    ]
    if min(bloods) <= wall:
        return False
    if structure.outline.is_round:
        rings = ring, _ring(images[1], masks[1])
        first, last = (np.sort((sign * one).min(axis=1))[-RAYS // 5 :].mean() for one in rings)
        opening = (last - first) / (bloods[0] - wall)
        enough = RING_BROKEN if walled else BARE_RING_BROKEN
        return bool(opening > LEAST_OPENING and excess + opening / 2 > enough)
    first, last = (
        _waist((sign * image - wall) / (blood - wall), mask)
        for image, mask, blood in zip(images, masks, bloods, strict=True)
    )
    return bool(last > max(PARTED, first + PARTED_BY))


def _smoothed(pixels: Array) -> Array:
    image = np.where(np.isfinite(pixels), pixels, 0).astype(float)
    image = image.mean(axis=2) if image.ndim == 3 else image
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
