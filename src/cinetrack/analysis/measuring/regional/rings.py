"""The left ventricle's wall on one short-axis plane, along rays from its centre.

An angle is in degrees, clockwise from the top of the image as it is shown, row 0 uppermost.
"""

from dataclasses import dataclass

import numpy as np

from cinetrack.analysis.measuring.roles import Pixel
from cinetrack.cine import Array
from cinetrack.heart import Roles
from cinetrack.labels import box_round

RAYS = 72
#: Each ray stands for the arc round it. Mirrored or turned by a right angle, they are the same.
ANGLES = (np.arange(RAYS) + 0.5) * 360 / RAYS
#: A wall that this share of the rays miss is open, as at the outflow tract.
_OPEN = 0.1
#: Fewer pixels of cavity than this have no shape to follow.
_LEAST_CAVITY_PX = 12
#: The right ventricle lies against the wall where it comes this near, in mean wall thicknesses.
_BESIDE = 0.5
_STEP_PX = 0.25
#: These harmonics of a line keep its shape and lose its pixels' staircase.
HARMONICS = 8


@dataclass(frozen=True, eq=False)
class Ring:
    """A closed wall. Lengths are in the unit of `pixel`.

    Attributes
    ----------
    centre
        (y, x), in pixels.
    inner, outer
        (rays,): how far the endocardium and the epicardium lie from the centre.
    septal
        (rays,): whether the right ventricle lies against the wall.
    """

    centre: Array
    inner: Array
    outer: Array
    septal: Array
    pixel: Pixel

    def lines(self) -> Array:
        """(3, rays, 2): the endocardium, mid-wall and epicardium, as (y, x) in pixels."""
        radii = np.array([self.inner, (self.inner + self.outer) / 2, self.outer])
        points: Array = self.centre + radii[..., None] * direction_of(ANGLES) / self.pixel
        return points

    def thickness(self) -> Array:
        """(rays,)."""
        return np.asarray(widths_of(self.lines() * self.pixel).sum(axis=0))


def direction_of(angle: Array | float) -> Array:
    """(..., 2): the unit step (y, x) at an angle."""
    return np.stack([-np.cos(np.radians(angle)), np.sin(np.radians(angle))], axis=-1)


def angle_of(step: Array) -> float:
    """From 0 to 360, of a step (y, x)."""
    return float(np.degrees(np.arctan2(step[1], -step[0])) % 360)


def arcs_of(lines: Array) -> Array:
    """The length (..., rays) that each point of closed `lines` (..., rays, 2) stands for."""
    chords = np.linalg.norm(np.roll(lines, -1, axis=-2) - lines, axis=-1)
    return np.asarray((chords + np.roll(chords, 1, axis=-1)) / 2)


def widths_of(lines: Array) -> Array:
    """(..., 2, rays): of the wall's inner and outer half, at right angles to the mid-wall line."""
    along = round_slope(lines[..., 1:2, :, :], axis=-2)
    across = np.diff(lines, axis=-3)
    areas = across[..., 1] * along[..., 0] - across[..., 0] * along[..., 1]
    return np.asarray(areas / np.linalg.norm(along, axis=-1))


def round_slope(values: Array, axis: int) -> Array:
    """How `values` change from one ray to the next, along their `axis` of rays."""
    return np.asarray((np.roll(values, -1, axis) - np.roll(values, 1, axis)) / 2)


def smoothed_round(values: Array, axis: int = -1) -> Array:
    """`values` on the rays, without their finest detail. Unlike a blur, it shrinks no ring."""
    kept = np.fft.rfft(values, axis=axis).take(range(HARMONICS + 1), axis=axis)
    return np.fft.irfft(kept, RAYS, axis=axis)


def ring_of(plane: Array, roles: Roles, pixel: Pixel) -> Ring | None:
    """The wall in a plane (y, x) of labels; None unless it goes round a cavity."""
    from scipy.ndimage import map_coordinates

    cavity, wall = plane == roles["lv"], plane == roles["wall"]
    if cavity.sum() < _LEAST_CAVITY_PX or not wall.any():
        return None
    # The epicardium's centre moves less than the cavity's when one side of the wall is weak.
    centre = np.argwhere(cavity | wall).mean(axis=0)
    corners = np.array([(side.start - 1, side.stop) for side in box_round(cavity | wall)])
    step = _STEP_PX * min(pixel)
    radii = np.arange(step / 2, np.hypot(*abs(corners.T - centre).max(axis=0) * pixel), step)
    places = (centre + radii[:, None, None] * direction_of(ANGLES) / pixel).T

    def along_rays(mask: Array) -> Array:
        return np.asarray(map_coordinates(mask, places, float, order=1, mode="grid-constant"))

    in_cavity, in_wall = along_rays(cavity), along_rays(wall)
    # Papillary muscles count as cavity here, whatever they are outlined as.
    within = np.maximum.accumulate(in_cavity[:, ::-1], axis=1)[:, ::-1]
    inner, depth = step * within.sum(axis=1), step * np.minimum(in_wall, 1 - within).sum(axis=1)
    if np.mean((depth < step) | (inner < step)) > _OPEN:
        return None
    septal = np.zeros(RAYS, bool)
    if "rv" in roles:
        beside = radii < (inner + depth + _BESIDE * depth.mean())[:, None]
        septal = ((along_rays(plane == roles["rv"]) > 0.5) & beside).any(axis=1)
    inner, depth = smoothed_round(inner), np.maximum(smoothed_round(depth), step)
    return Ring(centre, inner, inner + depth, septal, pixel)
