"""Where the left ventricle is, which way the right one lies, and when the heart is full."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array, is_blank
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from cinetrack.tracking.click.crops import Crop, ScaledCine
from cinetrack.tracking.click.network import PIXEL_MM
from cinetrack.tracking.click.sections import left_section

#: Crops, in the network's pixels: of both ventricles, and of the left one alone.
_BOTH, _LEFT_ALONE = (112, 112), (80, 80)
#: The crop of both is centred this far from the left ventricle toward the right, as in the fit.
_TOWARD_RIGHT_MM = 15.0
#: The outer radii of the walls that the network knows. Other hearts are scaled to the nearest.
_KNOWN_RADII_MM = 26.0, 44.0
#: A long series is searched for its phases this far, which is more than a beat.
_MOST_FRAMES = 90
#: Gating puts end diastole on frame 0, and readers keep to that. So it is taken if its cavity has
#: this share of the largest, and is no further from that frame than this share of the beat.
_NEARLY_FULL, _NEARLY_THEN = 0.9, 0.2
#: Less will do if the largest is the last frame. No heart empties so fast, so that step is the seam
#: between two beats, and shows the gating. `measure` allows a drawn frame 0 as much.
_FULL_AT_A_SEAM = 0.8


class Location(NamedTuple):
    """An upright `crop` of the heart, its left ventricle's `centre`, and slices that show that."""

    crop: Crop
    centre: Array
    slices: list[int]


def locate(stack: ScaledCine, slices: list[int], near: Array | None) -> Location | None:
    """The clearest left ventricle on these `slices`, anywhere or `near` a point (y, x)."""
    crop = Crop.of_all(stack) if near is None else Crop(stack, near, (144, 144))
    count = min(stack.cine.shape[0], _MOST_FRAMES)
    first = next((t for t in range(count) if not is_blank(stack.plane(t, slices[0]))), 0)
    other = crop.most_unlike(first, range(first, count, math.ceil(count / 5)), slices[0])
    chances = np.array([crop.chances(first, other, z) for z in slices])
    # A cavity counts only with a wall round it, and most where the slices agree.
    cavity, wall = (
        ndimage.gaussian_filter(chances[:, label, ::2, ::2].sum(axis=0), 6)
        for label in (LEFT_VENTRICLE, MYOCARDIUM)
    )
    peak = 2 * np.array(np.unravel_index((cavity * wall).argmax(), wall.shape))
    sections = [left_section(each, peak) for each in chances]
    found = {z: each for z, each in zip(slices, sections, strict=True) if each.is_present}
    if not found:
        return None
    clearest = sorted(found, key=lambda z: -found[z].clarity)
    centre = found[clearest[0]].centre
    radius = np.sqrt(max(each.outer.sum() for each in found.values()) / np.pi)
    offsets = np.indices(crop.shape) - centre[:, None, None]
    right = chances[:, RIGHT_VENTRICLE].sum(axis=0) * (np.hypot(*offsets) < 2.5 * radius)
    heading = float(np.arctan2(*(offsets * right).sum(axis=(1, 2))))
    return _upright(stack, crop.to_stack(centre), radius * PIXEL_MM, heading, clearest)


def location_of(stack: ScaledCine, left: Array, right: Array) -> Location:
    """That of ventricles whose masks (z, y, x) are known. The `left` one's includes its wall."""
    areas = left.sum(axis=(1, 2))
    z = int(np.searchsorted(areas.cumsum(), areas.sum() / 2))
    centre = np.argwhere(left[z]).mean(axis=0)
    heading = np.arctan2(*((np.argwhere(right)[:, 1:] - centre).sum(axis=0) * stack.pixel_mm))
    radius_mm = np.sqrt(areas.max() * stack.pixel_mm.prod() / np.pi)
    return _upright(stack, centre, radius_mm, heading, [z])


def _upright(
    stack: ScaledCine, centre: Array, radius_mm: float, heading: float, slices: list[int]
) -> Location:
    stack = stack.scaled(np.clip(radius_mm, *_KNOWN_RADII_MM) / radius_mm)
    shift = _TOWARD_RIGHT_MM * np.array([np.sin(heading), np.cos(heading)]) / stack.pixel_mm
    return Location(Crop(stack, centre + shift, _BOTH, heading), centre, slices)


def fullest_and_emptiest(location: Location) -> tuple[int, int]:
    """End diastole, and a frame within one of end systole, by the size of the left cavity."""
    crop = replace(location.crop, centre=location.centre, shape=_LEFT_ALONE)
    count, slices = min(crop.stack.cine.shape[0], _MOST_FRAMES), location.slices[:2]
    sizes: dict[int, float] = {}

    def measure(*frames: int) -> None:
        for frame in set(frames) - sizes.keys():
            sizes[frame] = sum(crop.chances(frame, frame, z)[LEFT_VENTRICLE].sum() for z in slices)

    if count == 1:
        return 0, 0
    stride = min(math.ceil(count / 10), 3)
    measure(*range(0, count, stride))
    fullest = max(sizes, key=sizes.__getitem__)
    measure(*((fullest + step) % count for step in range(1 - stride, stride)))
    fullest, emptiest = max(sizes, key=sizes.__getitem__), min(sizes, key=sizes.__getitem__)
    is_near = min(fullest, count - fullest) <= _NEARLY_THEN * count
    least = _FULL_AT_A_SEAM if fullest == count - 1 else _NEARLY_FULL
    is_gated = is_near and sizes[0] >= least * sizes[fullest]
    return 0 if is_gated else fullest, emptiest
