"""A chamber's first outline: the best arc from hinge to hinge across a fan of rays."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.long_axis.arcs import POINTS, smoothed, valve_axes
from cinetrack.long_axis.pictures import Picture

#: These weights were chosen on the sample and on two real views, by eye.
#: What it costs to stray from the expected shape by a factor of e between two rays.
#: An atrium's shape is less regular.
BENDING, ATRIUM_BENDING = 60.0, 20.0
#: What a millimetre of wall inside the outline costs, where a full edge gains 1.
WALL_COST = 0.08
_RATIOS = np.exp(np.linspace(-1.1, 1.1, 111))
_EDGE_MM = 1.5
#: As a share of the contrast between blood and wall.
_FAINTEST_EDGE = 0.1
#: As a share of the ventricle's length.
_USUAL_HALF_WIDTH = 0.29
#: A ventricle is at least this many times as wide as its valve.
_LEAST_WIDENING = 1.2
#: In radians: how far the ventricle's rays turn past its widest level, to reach the hinges.
_NECK = 0.52
#: The least and the most that an atrium's rays start behind its valve.
_NEAREST_MM, _FURTHEST_MM = 6, 25
#: The percentile of what lies round a chamber that counts as its wall. An atrium's wall is thin,
#: and paler than the lung beyond it.
_WALL_PERCENTILE, _THIN_WALL_PERCENTILE = 80, 60
#: Readers pass behind papillary muscles, so dents of fewer rays than this are filled.
_DENT_RAYS = 15


class Found(NamedTuple):
    """An arc, and its doubt: the share of it that has no edge to lie on."""

    arc: Array
    doubt: float


def ventricle_arc(picture: Picture, valve: Array, apex: Array) -> Found:
    middle, half = valve.mean(axis=0), (valve[1] - valve[0]) / 2
    # A bullet, widest a third of the way to the apex. A narrow valve says little of its width.
    turn = np.linspace(-_NECK, np.pi + _NECK, POINTS)[:, None]
    centre = middle + (apex - middle) / 3
    widening = max(
        _USUAL_HALF_WIDTH * float(np.hypot(*(apex - middle)) / np.hypot(*half)), _LEAST_WIDENING
    )
    expected = -widening * np.cos(turn) * half + np.sin(turn) * (apex - centre)
    neck = np.maximum(-np.sin(turn) / np.sin(_NECK), 0) ** 2
    ends = np.where(turn < np.pi / 2, valve[0] - expected[0], valve[1] - expected[-1]) - centre
    expected += neck * ends
    return _best_arc(picture, centre, expected, [0, POINTS // 2, POINTS - 1], thin_walled=False)


def atrium_arc(picture: Picture, valve: Array, click: Array) -> Found:
    axes = valve_axes(valve, click)
    # The rays start behind the valve's middle, so that it matters little where the click was.
    middle, leeway = valve.mean(axis=0), np.linalg.norm(valve[1] - valve[0]) / 4
    centre = (
        middle
        + np.clip(axes @ (click - middle), [-leeway, _NEAREST_MM], [leeway, _FURTHEST_MM]) @ axes
    )
    along, up = axes @ (valve - centre).T
    first, last = np.arctan2(along, up)
    turn = np.linspace(first, last, POINTS)
    radii = np.interp(turn, [first, last], np.hypot(along, up))
    expected = radii[:, None] * np.column_stack([np.sin(turn), np.cos(turn)]) @ axes
    return _best_arc(picture, centre, expected, [0, POINTS - 1], thin_walled=True)


def _best_arc(
    picture: Picture, centre: Array, expected: Array, pinned: list[int], *, thin_walled: bool
) -> Found:
    """The arc near `centre + expected` that has blood inside it and an edge along it."""
    reach = np.linalg.norm(expected, axis=1)[:, None]
    points = centre + expected[:, None] * _RATIOS[:, None]
    grey = picture.at(points)
    blood = np.median(grey[:, _RATIOS < 0.6])
    # Blood is bright in most MRI, and dark in echo.
    around = grey[:, (_RATIOS > 0.9) & (_RATIOS < 1.6)] - blood
    strength = _THIN_WALL_PERCENTILE if thin_walled else _WALL_PERCENTILE
    contrast = np.percentile(around, strength if np.median(around) > 0 else 100 - strength)
    if not contrast:
        raise CinetrackError("The image is blank there, so there is no chamber to outline.")

    def wall_at(offset_mm: float) -> Array:
        shifted = picture.at(points + offset_mm * (expected / reach)[:, None])
        return np.asarray(np.clip((shifted - blood) / contrast, 0, 1))

    step_mm = reach * np.gradient(_RATIOS)
    edges = wall_at(_EDGE_MM) - wall_at(-_EDGE_MM)
    wall = wall_at(0)
    # What lies beyond an atrium's thin wall is outside, however much it looks like blood.
    wall = np.maximum.accumulate(wall, axis=1) if thin_walled else wall
    costs = WALL_COST * np.cumsum(np.maximum(wall - 0.5, 0) * 2 * step_mm, axis=1) - edges
    bending = ATRIUM_BENDING if thin_walled else BENDING
    logs = np.log(_RATIOS)
    costs[pinned] = 1e6 * abs(logs)
    path = _cheapest_path(costs, bending * (logs[:, None] - logs) ** 2)
    chosen, is_bare = logs[path], edges[np.arange(POINTS), path] < _FAINTEST_EDGE
    for start, end in pairwise(pinned):
        side = np.pad(chosen[start : end + 1], _DENT_RAYS, constant_values=logs[0])
        chosen[start : end + 1] = ndimage.grey_closing(side, _DENT_RAYS)[_DENT_RAYS:-_DENT_RAYS]
    return Found(smoothed(centre + expected * np.exp(chosen)[:, None]), float(is_bare.mean()))


def _cheapest_path(costs: Array, turn_costs: Array) -> Array:
    """One sample a ray, for the least sum of `costs` (ray, sample) and `turn_costs` (to, from)."""
    totals = costs.copy()
    for ray in range(1, len(costs)):
        totals[ray] += (totals[ray - 1] + turn_costs).min(axis=1)
    path = [totals[-1].argmin()]
    for total in totals[-2::-1]:
        path.append((total + turn_costs[path[-1]]).argmin())
    return np.array(path[::-1])
