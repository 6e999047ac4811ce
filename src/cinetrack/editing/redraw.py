"""Redrawing a stretch of an outline, or all of it, and clearing its islands."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.smoothing import smoothed
from cinetrack.editing.regions import Region, filled, pieces, widened
from cinetrack.errors import CinetrackError
from cinetrack.labels import labels_in
from cinetrack.tracking.structures import WALL_HOLE

#: A line's end is near an outline within this share of the label's radius, or these pixels.
_NEAR, _NEAR_PX = 0.35, 4.0
#: A line is a loop if the gap between its ends is at most this share of its length.
_LOOP_GAP = 0.2
#: A line's end joins the outline this many times as far away as its nearest point.
_SLANT = 2.0
#: A hand's tremor is smoothed over this many pixels.
_TREMOR_PX = 1.5


def as_loop(line: Array) -> Array | None:
    """A `line` (n, 2) up to where it comes back to about its start; None if it does not."""
    gaps, travelled = np.linalg.norm(line - line[0], axis=1), _travelled(line)
    is_back = (gaps < _LOOP_GAP * travelled) & (travelled > travelled[-1] / 2)
    return line[: np.where(is_back, gaps, np.inf).argmin() + 1] if is_back.any() else None


def is_near(region: Region, points: Array) -> bool:
    """Whether all `points` (n, 2), in pixels, are near one of the region's loops."""
    reach = max(_NEAR * region.radius, _NEAR_PX * region.pixel)
    return bool((region.distances(points * region.spacing).max(axis=1) <= reach).any())


def redrawn(region: Region, line: Array, *, is_by_hand: bool) -> Array:
    """The region's mask with `line` (n, 2), in pixels, in place of the stretch between its ends.

    A loop takes the place of the pieces that it overlaps. Apart from them all, it adds to an
    outline that `is_by_hand`. Any other has gone astray, and the loop replaces its nearest piece.
    """
    ends, line = line[[0, -1]], _steadied(line * region.spacing, region.pixel)
    if (loop := as_loop(line)) is not None:
        after, numbered = region.inside(loop), pieces(region.mask)
        gone, own = numbered[after], np.argwhere(region.mask)
        if len(own) and len(gone) and not gone.any():
            _check_room(region, after)
            if not is_by_hand:
                distances = np.linalg.norm(own * region.spacing - loop.mean(axis=0), axis=1)
                gone = numbered[tuple(own[distances.argmin()])]
        return np.asarray(after | (region.mask & ~np.isin(numbered, gone)))
    if not is_near(region, ends):
        raise CinetrackError(
            "The line must start and end near the outline, or come back to where it started."
        )
    loop = region.loops[region.distances(line[[0, -1]]).max(axis=1).argmin()]
    before = region.inside(loop)
    # Of the two ways round between the ends, the one that changes less is kept.
    changes = (region.inside(np.vstack([line, arc])) ^ before for arc in _arcs(loop, line[[-1, 0]]))
    changed = min(changes, key=np.count_nonzero)
    is_hole = not (region.mask & before & widened(~before)).any()
    return np.where(changed, before == is_hole, region.mask)


def without_islands(region: Region) -> Array:
    """The plane with only the label's largest piece, and no specks of background in that.

    An island that lies within another label goes to it.
    """
    plane, numbered = region.plane.copy(), pieces(region.mask)
    main = np.bincount(numbered.ravel(), minlength=2)[1:].argmax() + 1
    for piece in labels_in(numbered) - {main}:
        island = numbered == piece
        around = np.unique(region.plane[widened(island) & ~island])
        plane[island & region.own] = around[0] if len(around) == 1 else 0
    whole = filled(numbered == main)
    holes = pieces(whole & (plane == 0))
    # A ring that is drawn with no cavity keeps its hole, and a cavity's holes are its own.
    for hole in (holes == piece for piece in labels_in(holes)):
        if hole.sum() <= WALL_HOLE * whole.sum() and region.own[widened(hole)].any():
            plane[hole] = region.label
    return plane


def _check_room(region: Region, apart: Array) -> None:
    """Refuse a new piece that could only spoil the region."""
    if region.cavities:
        raise CinetrackError("A wall's loop must go round its cavity.")
    if np.mean(region.plane[apart] > 0) > 0.5:
        raise CinetrackError("That loop lies on another outline. Choose that one to redraw it.")


def _arcs(loop: Array, ends: Array) -> list[Array]:
    """The two ways along a `loop` from near one of the `ends` (2, 2) to near the other."""
    distances = np.linalg.norm(loop - ends[:, None], axis=2)
    first, last = distances.argmin(axis=1)
    # An end that is off the outline joins it at a slant, and not by a step.
    is_clear = (distances >= _SLANT * distances.min(axis=1, keepdims=True)).all(axis=0)
    ways = (
        (first + step * np.arange(step * (last - first) % len(loop) + 1)) % len(loop)
        for step in (1, -1)
    )
    return [loop[way[is_clear[way]]] for way in ways]


def _steadied(line: Array, pixel: float) -> Array:
    """The `line` smoothed, with its points a `pixel` apart."""
    travelled = _travelled(line)
    stops = np.linspace(0, travelled[-1], math.ceil(travelled[-1] / pixel) + 2)
    even = np.column_stack([np.interp(stops, travelled, axis) for axis in line.T])
    return smoothed(even, _TREMOR_PX, closed=False, keep_slope=True)


def _travelled(line: Array) -> Array:
    return np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
