"""How the whole heart and the chest around it look in a bright-blood cine."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, MYOCARDIUM, RIGHT_ATRIUM, RIGHT_VENTRICLE
from cinetrack.phantoms.anatomy import Disc, Moment

_BLOOD, _MUSCLE, _FAT, _LUNG, _LIVER = 0.85, 0.2, 0.72, 0.04, 0.33
_GRAIN_MM = 3.0


@dataclass(frozen=True)
class Sheets:
    """Points in the heart's coordinates, (sheets, y, x), and the mm that each stands for."""

    x: Array
    y: Array
    level: Array
    across_mm: float
    along_mm: float

    def middle(self) -> "Sheets":
        x, y, level = (part[len(part) // 2] for part in (self.x, self.y, self.level))
        return Sheets(x, y, level, self.across_mm, self.along_mm)


def chest(points: Array, grain: Array) -> Array:
    """What does not move, at (3, ...) points in RAS. `grain` is a block of smooth noise."""
    right, front, up = points
    rough = ndimage.map_coordinates(
        grain, points / _GRAIN_MM, np.float32, order=1, mode="grid-wrap"
    )

    def within(centre: tuple[float, ...], radii: tuple[float, ...]) -> Array:
        """About how many mm inside an ellipsoid."""
        reach = sum(((p - c) / r) ** 2 for p, c, r in zip(points, centre, radii, strict=True))
        return np.asarray((1 - np.sqrt(reach)) * min(radii))

    body = (1 - (abs(right / 160) ** 2.6 + abs((front + 12) / 112) ** 2.6) ** (1 / 2.6)) * 112
    cage = body - 21
    ribs = 5 - np.hypot(body - 16, ((up + 0.25 * front) % 30 - 15) * 0.7)
    vessels = 0.2 * np.clip(rough - 1.5, 0, 1)
    image: Array = np.zeros_like(rough)
    for depth, shade in (
        (body, 0.9 + 0.04 * rough),
        (body - 8 + 0.6 * rough, 0.22 + 0.03 * rough),
        (ribs, 0.08),
        (ribs - 2, 0.45),
        (cage, _LUNG + vessels),
        (np.minimum(cage, within((0, 0, 20), (30, 130, 220))), 0.45 + 0.05 * rough),
        (np.minimum(cage, within((-18, 38, -12), (66, 56, 52))), 0.55 + 0.06 * rough),
        (np.minimum(cage, within((0, -5, -175), (210, 170, 135))), 0.6 + 0.09 * rough),
        (np.minimum(cage, within((45, 5, -105), (115, 105, 75))), _LIVER + 0.02 * rough + vessels),
        (within((-75, -25, -105), (36, 42, 40)), _MUSCLE),
        (within((-75, -25, -105), (31, 37, 35)), 0.6 + 0.04 * rough),
        (within((0, -82, 0), (19, 17, 900)), 0.3 - 0.18 * (up % 28 < 5) + 0.03 * rough),
        (within((-28, -66, 0), (13, 13, 900)), _MUSCLE),
        (within((-28, -66, 0), (11, 11, 900)), 0.8),
    ):
        image += _cover(depth, 2.5) * (shade - image)
    return image


def paint_heart(image: Array, moment: Moment, sheets: Sheets, valves_open: float) -> Array:
    """A copy of `image` with the heart on it. `valves_open` runs from 0 to 1."""
    x, y, level = sheets.x, sheets.y, sheets.level
    image = image.copy()
    left = _cover(level - moment.mitral_level, sheets.along_mm)
    right = _cover(level - moment.tricuspid_level, sheets.along_mm)
    way, angle = moment.way_to_apex(level), np.arctan2(y, x)
    # The muscle's pattern moves with it.
    muscle = _MUSCLE + 0.015 * np.sin(7 * angle + 9 * way) * np.cos(23 * way)

    def paint(shape: Disc | Array, side: Array, shade: Array | float) -> None:
        if side.any():
            depth = shape.depth(x, y) if isinstance(shape, Disc) else shape
            image[...] += side * _cover(depth, sheets.across_mm) * (shade - image)

    for margin, shade in (5.0, _FAT), (2.0, muscle):
        paint(moment.pulmonary_trunk(level, margin), 1 - right, shade)
        paint(moment.right_atrium(level, margin), 1 - right, shade)
        paint(moment.left_atrium(level, margin), 1 - left, shade)
        paint(moment.right_ventricle(level, margin + 1), right, shade)
        if shade is _FAT:
            paint(moment.wall(level, 3), left, shade)
    paint(moment.pulmonary_trunk(level), 1 - right, 0.95 * _BLOOD)
    paint(moment.right_atrium(level), 1 - right, 0.92 * _BLOOD)
    paint(moment.right_ventricle(level), right, 0.95 * _BLOOD)
    paint(moment.left_atrium(level), 1 - left, 0.96 * _BLOOD)
    paint(moment.aorta(level, 2), 1 - left, muscle)
    paint(moment.aorta(level), 1 - left, _BLOOD)
    paint(moment.wall(level), left, muscle)
    paint(Disc(moment.endocardium(level, angle)), left, _BLOOD)

    cavity = moment.cavity(level).radius
    papillary = 4.5 * np.sqrt(np.clip(1 - ((way - 0.55) / 0.27) ** 2, 0, 1))
    for turn in np.radians([28, -75]):
        out = cavity * (0.6 + 0.35 * way) - 1
        paint(Disc(papillary, out * np.cos(turn), out * np.sin(turn)), left, muscle)

    for valve, mouth in (
        (moment.mitral_level, moment.cavity(np.array(moment.mitral_level))),
        (moment.tricuspid_level, moment.right_atrium(np.array(moment.tricuspid_level))),
    ):
        # Leaflets are 1 mm thick, and swing from their hinges toward the apex.
        inward, swing = mouth.depth(x, y), 0.15 + 1.1 * valves_open
        along = inward * np.cos(swing) + (level - valve) * np.sin(swing)
        off = abs((level - valve) * np.cos(swing) - inward * np.sin(swing))
        width = sheets.along_mm * np.cos(swing) + sheets.across_mm * np.sin(swing)
        leaflet = np.clip(1 - off / width, 0, 1) / max(width, 1) * (along < mouth.radius)
        paint(inward, leaflet, muscle)
    return image


def label_heart(moment: Moment, sheets: Sheets) -> Array:
    """The chamber at each point. The papillary muscles count as cavity."""
    x, y, level = sheets.x, sheets.y, sheets.level
    left, right = level > moment.mitral_level, level > moment.tricuspid_level
    in_aorta = moment.aorta(level, 2).depth(x, y) > 0
    inside = {
        LEFT_VENTRICLE: left & (moment.endocardium(level, np.arctan2(y, x)) > np.hypot(x, y)),
        MYOCARDIUM: left & (moment.wall(level).depth(x, y) > 0),
        RIGHT_VENTRICLE: right & (moment.right_ventricle(level).depth(x, y) > 0),
        LEFT_ATRIUM: ~left & (moment.left_atrium(level).depth(x, y) > 0) & ~in_aorta,
        RIGHT_ATRIUM: ~right & (moment.right_atrium(level).depth(x, y) > 0),
    }
    return np.select(list(inside.values()), list(inside)).astype(np.uint8)


def _cover(depth_mm: Array, width_mm: float) -> Array:
    """The share of a voxel that lies inside an edge."""
    return np.asarray(np.clip(0.5 + depth_mm / width_mm, 0, 1), np.float32)
