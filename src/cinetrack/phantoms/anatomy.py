"""The shapes of the whole heart at one moment.

The heart's own coordinates are in mm: `level` runs along the left ventricle's axis, from the valves
at rest to the apex; `x` points from the septum to the free wall, and `y` to the anterior wall. On
any level each chamber is made of discs, so its area has a formula.
"""

from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Array
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, MYOCARDIUM, RIGHT_ATRIUM, RIGHT_VENTRICLE
from cinetrack.phantoms.heart import overlap_of_discs

APEX_MM = 88.0
OUTFLOW_ANGLE = np.radians(120)

_RIGHT_APEX_MM = 76.0
_ROOF_MM = -44.0
_ATRIAL_SEPTUM_MM = 27.0
#: How far from its mouth to its tip a chamber is widest.
_WIDEST_AT = 0.3


@dataclass(frozen=True)
class Disc:
    """A circle on each level."""

    radius: Array
    x: Array | float = 0.0
    y: Array | float = 0.0

    def depth(self, x: Array, y: Array) -> Array:
        """How far inside it each point lies."""
        # Beyond its tip a disc is far away, so that no margin is drawn around its centre.
        radius = np.where(self.radius > 0, self.radius, -99)
        return np.asarray(radius - np.sqrt((x - self.x) ** 2 + (y - self.y) ** 2))

    def area_outside(self, other: "Disc") -> Array:
        apart = np.hypot(self.x - other.x, self.y - other.y)
        shared = overlap_of_discs(self.radius, other.radius, apart)
        return np.asarray(np.pi * self.radius**2 - shared)


@dataclass(frozen=True)
class Moment:
    """The heart when it is `contraction` of the way, 0 to 1, to end systole."""

    contraction: float
    mapse_mm: float
    tapse_mm: float
    #: The share of its radius that the left cavity loses by end systole.
    squeeze: float

    @property
    def mitral_level(self) -> float:
        return self.mapse_mm * self.contraction

    @property
    def tricuspid_level(self) -> float:
        return self.tapse_mm * self.contraction

    def valve_level(self, label: int) -> float:
        right = label in (RIGHT_VENTRICLE, RIGHT_ATRIUM)
        return self.tricuspid_level if right else self.mitral_level

    def way_to_apex(self, level: Array) -> Array:
        """0 at the mitral valve and 1 at the cavity's apex. A piece of muscle keeps its value."""
        return (level - self.mitral_level) / (APEX_MM - self.mitral_level)

    def cavity(self, level: Array) -> Disc:
        """The left cavity without its outflow tract."""
        widest = 26 * (1 - self.squeeze * self.contraction)
        return Disc(_dome(self.way_to_apex(level), self._mitral_radius, widest))

    def wall(self, level: Array, margin: float = 0.0) -> Disc:
        """The epicardium, or a `margin` beyond it. Muscle keeps its volume as it shortens."""
        way = self.way_to_apex(level)
        outer = _dome(way / (1.08 + margin / APEX_MM), 25 + margin, 34.5 + margin)
        ring = (outer**2 - _dome(way, 19, 26) ** 2) * APEX_MM / (APEX_MM - self.mitral_level)
        return Disc(np.sqrt(self.cavity(level).radius ** 2 + ring))

    def outflow(self, level: Array) -> tuple[Disc, Array]:
        """The sector of basal wall that the outflow tract takes: its disc, and half its angle."""
        inner, outer = self.cavity(level).radius, self.wall(level).radius
        half_angle = 0.6 * np.sqrt(np.clip(1 - self.way_to_apex(level) / 0.12, 0, 1))
        return Disc(0.25 * inner + 0.75 * outer), half_angle

    def right_ventricle(self, level: Array, margin: float = 0.0) -> Disc:
        """A disc, of which the left ventricle takes a part."""
        way = (level - self.tricuspid_level) / (_RIGHT_APEX_MM + margin - self.tricuspid_level)
        width = _dome(way, 2 * self._tricuspid_radius, 33 * (1 - 0.3 * self.contraction))
        radius = _dome(way, 33, 37) * (1 - 0.14 * self.contraction)
        centre = radius - width - self.wall(np.maximum(level, self.tricuspid_level)).radius
        return Disc(np.where(radius > 0, radius + margin, 0), centre)

    def left_atrium(self, level: Array, margin: float = 0.0) -> Disc:
        way = (self.mitral_level - level) / (self.mitral_level - _ROOF_MM + margin)
        return Disc(_dome(way, self._mitral_radius + margin, 19 + 5 * self.contraction + margin))

    def right_atrium(self, level: Array, margin: float = 0.0) -> Disc:
        way = (self.tricuspid_level - level) / (self.tricuspid_level - _ROOF_MM + margin)
        mouth, widest = self._tricuspid_radius, 18 + 4 * self.contraction
        centre = -_ATRIAL_SEPTUM_MM - _dome(np.minimum(way, _WIDEST_AT), mouth, widest)
        return Disc(_dome(way, mouth + margin, widest + margin), centre)

    def aorta(self, level: Array, margin: float = 0.0) -> Disc:
        """It leaves the outflow tract, and leans away from the left atrium."""
        height = np.maximum(self.mitral_level - level, 0)
        out = 14 + 22 * (1 - np.exp(-height / 14))
        radius = (9 + 4 * (1 - np.exp(-height / 6)) + margin) * _leaving(level, margin)
        return Disc(radius, out * np.cos(OUTFLOW_ANGLE), out * np.sin(OUTFLOW_ANGLE))

    def pulmonary_trunk(self, level: Array, margin: float = 0.0) -> Disc:
        """It leaves the front of the right ventricle, and winds round the aorta."""
        turned = 1 - np.exp(-np.maximum(self.tricuspid_level - level, 0) / 16)
        angle, out = np.radians(150 - 42 * turned), 38 + 24 * turned
        radius = (9 + 3 * turned + margin) * _leaving(level, margin)
        return Disc(radius, out * np.cos(angle), out * np.sin(angle))

    def area_mm2(self, label: int, level: Array) -> Array:
        """The chamber's cross-section on each level."""
        beyond_valve = level - self.valve_level(label)
        if label == LEFT_ATRIUM:
            area = self.left_atrium(level).area_outside(self.aorta(level, 2))
            return np.where(beyond_valve < 0, area, 0)
        if label == RIGHT_ATRIUM:
            return np.where(beyond_valve < 0, np.pi * self.right_atrium(level).radius ** 2, 0)
        if label == RIGHT_VENTRICLE:
            area = self.right_ventricle(level).area_outside(self.wall(level))
            return np.where(beyond_valve > 0, area, 0)
        inner, (outflow, half_angle) = self.cavity(level).radius, self.outflow(level)
        blood = np.pi * inner**2 + half_angle * (outflow.radius**2 - inner**2)
        areas = {LEFT_VENTRICLE: blood, MYOCARDIUM: np.pi * self.wall(level).radius ** 2 - blood}
        return np.asarray(areas[label] * (beyond_valve > 0))

    def endocardium(self, level: Array, angle: Array | float) -> Array:
        """The left cavity's radius at this angle from `x`."""
        outflow, half_angle = self.outflow(level)
        within = np.cos(angle - OUTFLOW_ANGLE) > np.cos(half_angle) + 1e-6
        return np.where(within, outflow.radius, self.cavity(level).radius)

    @property
    def _mitral_radius(self) -> float:
        return 19 * (1 - 0.4 * self.squeeze * self.contraction)

    @property
    def _tricuspid_radius(self) -> float:
        return 15 * (1 - 0.2 * self.contraction)


def _leaving(level: Array, margin: float) -> Array:
    """1, falling to 0 behind the atria, where a great artery turns out of sight."""
    return np.asarray(np.sqrt(1 - np.clip((_ROOF_MM - level) / (18 + margin), 0, 1) ** 2))


def _dome(way: Array, mouth: float, widest: float) -> Array:
    """A chamber's radius from its mouth, at `way` 0, to its tip at 1."""
    neck = widest + (mouth - widest) * (1 - np.clip(way / _WIDEST_AT, 0, 1)) ** 2
    tip = np.clip((way - _WIDEST_AT) / (1 - _WIDEST_AT), 0, 1)
    return np.asarray(neck * np.sqrt(1 - tip**2))
