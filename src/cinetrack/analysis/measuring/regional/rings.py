"""The left ventricle's wall on one short-axis plane, along rays from its centre.

An angle is in degrees, clockwise from the top of the image as it is stored, row 0 uppermost.
A *loop* is a closed line (..., rays) as complex numbers y + ix, on which NumPy is far quicker.
"""

from dataclasses import dataclass

import numpy as np

from cinetrack.analysis.measuring.roles import Pixel
from cinetrack.cine import Array
from cinetrack.curves.bilinear import Places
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
_WAVES = np.radians(ANGLES)[:, None] * np.arange(1, 9)
#: (rays, terms): what is smooth round the wall is a sum of these.
BASIS = np.c_[np.ones(RAYS), np.cos(_WAVES), np.sin(_WAVES)]
_TO_TERMS = np.linalg.pinv(BASIS)
_NEXT, _LAST = (np.roll(np.arange(RAYS), way) for way in (-1, 1))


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
        return np.asarray(widths_of(loops_of(self.lines() * self.pixel)).sum(axis=0))


def direction_of(angle: Array | float) -> Array:
    """(..., 2): the unit step (y, x) at an angle."""
    return np.stack([-np.cos(np.radians(angle)), np.sin(np.radians(angle))], axis=-1)


def angle_of(step: Array) -> float:
    """From 0 to 360, of a step (y, x)."""
    return float(np.degrees(np.arctan2(step[1], -step[0])) % 360)


def loops_of(lines: Array) -> Array:
    """From points (..., rays, 2), as (y, x)."""
    return np.asarray(lines[..., 0] + 1j * lines[..., 1])


def arcs_of(loops: Array) -> Array:
    """The length that each point of the `loops` stands for."""
    chords = abs(loops.take(_NEXT, -1) - loops)
    return np.asarray((chords + chords.take(_LAST, -1)) / 2)


def widths_of(loops: Array) -> Array:
    """(..., 2, rays): of the wall's inner and outer half, at right angles to the mid-wall line."""
    along = round_slope(loops[..., 1:2, :])
    return np.asarray((np.diff(loops, axis=-2) * along.conj()).imag / abs(along))


def round_slope(values: Array) -> Array:
    """How `values` (..., rays) change from one ray to the next."""
    return np.asarray(0.5 * (values.take(_NEXT, -1) - values.take(_LAST, -1)))


def smoothed_round(values: Array) -> Array:
    """`values` (..., rays) without their finest detail. Unlike a blur, it shrinks no ring."""
    return np.asarray(values @ _TO_TERMS.T @ BASIS.T)


def ring_of(plane: Array, roles: Roles, pixel: Pixel) -> Ring | None:
    """The wall in a plane (y, x) of labels; None unless it goes round a cavity."""
    box = box_round((plane == roles["lv"]) | (plane == roles["wall"]))
    cavity, wall = plane[box] == roles["lv"], plane[box] == roles["wall"]
    if cavity.sum() < _LEAST_CAVITY_PX or not wall.any():
        return None
    corners = np.array([(side.start - 1, side.stop) for side in box]).T
    # The epicardium's centre moves less than the cavity's when one side of the wall is weak.
    centre = np.argwhere(cavity | wall).mean(axis=0) + corners[0] + 1
    step = _STEP_PX * min(pixel)
    radii = np.arange(step / 2, np.hypot(*abs(corners - centre).max(axis=0) * pixel), step)
    offsets = (direction_of(ANGLES) / pixel).T[..., None] * radii
    # The rays reach past the box, and past the image, where nothing is outlined.
    reach = radii[-1] / np.array(pixel)
    first, last = np.maximum(centre - reach, 0).astype(int), (centre + reach).astype(int) + 2
    reached = np.pad(plane[first[0] : last[0], first[1] : last[1]], 1)
    y, x = (centre - first + 1)[:, None, None] + offsets
    places = Places(y, x, reached.shape)
    in_cavity, in_wall = (places.read(reached == roles[role]) for role in ("lv", "wall"))
    # Papillary muscles count as cavity here, whatever they are outlined as.
    within = np.maximum.accumulate(in_cavity[:, ::-1], axis=1)[:, ::-1]
    inner, depth = step * within.sum(axis=1), step * np.minimum(in_wall, 1 - within).sum(axis=1)
    if np.mean((depth < step) | (inner < step)) > _OPEN:
        return None
    septal = np.zeros(RAYS, bool)
    if "rv" in roles:
        beside = radii < (inner + depth + _BESIDE * depth.mean())[:, None]
        septal = ((places.read(reached == roles["rv"]) > 0.5) & beside).any(axis=1)
    inner, depth = smoothed_round(inner), np.maximum(smoothed_round(depth), step)
    return Ring(centre, inner, inner + depth, septal, pixel)
