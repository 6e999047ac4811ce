"""Between chains and pixels: drawing, tracing, and finding what lies near."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import also_compiled, kernel, subroutine
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.points import BEFORE, COLUMNS, EVIDENCE, PARENT, POSITION, UPRIGHT, X, Y
from cinetrack.ridges.relaxation.dictionary import RIM, redundant_centres

Size = tuple[int, int]

# A map holds the row of the point at each pixel, or -1. Its margin spares most tests of bounds.
_MARGIN = 2
_RIM = np.array(RIM)
_LINK_EVIDENCE = 3.0
_SHORTEST_LOOP = 8


class Nearby(NamedTuple):
    """For each point: the nearest target's row or -1, and its distance."""

    row: Array
    distance: Array


def pixels_of(points: Array) -> tuple[Array, Array]:
    """The row and column of the pixel that holds each point."""
    rows, columns = np.floor(points[:, POSITION].T.astype(float) + 0.5).astype(np.int64)
    return rows, columns


def is_inside(points: Array, size: Size) -> Array:
    y, x = points[:, Y], points[:, X]
    return np.asarray((y > -0.5) & (x > -0.5) & (y < size[0] - 0.51) & (x < size[1] - 0.51))


@kernel
def neighbours_of(points: Array, size: Size) -> Array:
    """The rows (points, 8) of the points on each one's rim, or -1."""
    where, neighbours = _map(points, size), np.empty((len(points), 8), np.int32)
    for i in range(len(points)):
        row, column = _cell(points[i, Y]), _cell(points[i, X])
        for place in range(8):
            neighbours[i, place] = where[row + _RIM[place, 0], column + _RIM[place, 1]]
    return neighbours


def rows_by_pixel(points: Array, size: Size) -> Array:
    """(y, x): the row of the point on each pixel, or -1."""
    return _map(points, size)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


@kernel
def look_around(
    points: Array, targets: Array, size: Size, radius: float, most_turn: float
) -> Nearby:
    """The nearest of `targets` within `radius` of each point, and `most_turn` of its UPRIGHT."""
    nearest, distance = np.full(len(points), -1), np.full(len(points), 1e6)
    if len(points) == 0 or len(targets) == 0:
        return Nearby(nearest, distance)
    where = _map(targets, size)
    for i in range(len(points)):
        for y in _span(points[i, Y], radius, where.shape[0]):
            for x in _span(points[i, X], radius, where.shape[1]):
                other = where[np.uint64(y), np.uint64(x)]
                if other < 0 or abs(targets[other, UPRIGHT] - points[i, UPRIGHT]) > most_turn:
                    continue
                dy, dx = targets[other, Y] - points[i, Y], targets[other, X] - points[i, X]
                apart = math.sqrt(dy * dy + dx * dx)
                if apart <= radius and apart < distance[i]:
                    nearest[i], distance[i] = other, apart
    return Nearby(nearest, distance)


def first_comers(chains: Chains, size: Size, radius: float) -> Array:
    """Which points lie clear of all earlier ones, other than those that lead up to them."""
    clear = np.ones(len(chains.points), bool)
    _first_comers(chains.points, chains.starts, chains.closed, _blank(size), radius, clear)
    return clear


def draw(chains: Chains, image: Array, link_reach: float, most_dip: float) -> Array:
    """A point for each pixel of `chains` as one-pixel lines.

    The filters fail at junctions, so an end is joined to a line within `link_reach` ahead of it,
    unless `image` dips by more than `most_dip` on the way.
    """
    size = image.shape[0], image.shape[1]
    drawn = _draw(chains.points, chains.starts, chains.closed, image, link_reach, most_dip)
    return thin(drawn, size)


def thin(points: Array, size: Size) -> Array:
    """Drop the points that only thicken a line, those farthest from their pixel's centre first."""
    y, x = points[:, Y], points[:, X]
    order = np.argsort(-np.abs(y - np.rint(y)) - np.abs(x - np.rint(x)))
    kept = np.ones(len(points), bool)
    _thin(neighbours_of(points, size), order, redundant_centres(), kept)
    return points.compress(kept, axis=0)


def trace(points: Array, size: Size) -> tuple[Chains, Array]:
    """Put `points`, one to a pixel, in order along lines. Also returns their rows in that order.

    At a junction a chain keeps to the chain that it came from, or else runs straight on.
    """
    order = np.empty(len(points), np.int64)
    starts = np.zeros(len(points) + 1, np.int64)
    closed = np.zeros(len(points), bool)
    count = _trace(points, _map(points, size), order, starts, closed)
    order = order[: starts[count]]
    return Chains(points.take(order, axis=0), starts[: count + 1], closed[:count]), order


@also_compiled
def _blank(size: tuple[int, ...]) -> Array:
    return np.full((size[0] + 2 * _MARGIN, size[1] + 2 * _MARGIN), -1, np.int32)


@kernel
def _map(points: Array, size: Size) -> Array:
    where = _blank(size)
    for i in range(len(points)):
        where[_cell(points[i, Y]), _cell(points[i, X])] = i
    return where


@subroutine
def _span(coordinate: float, radius: float, size: int) -> range:
    """The rows or columns of a map that lie within `radius` of `coordinate`."""
    return range(max(_cell(coordinate - radius), 0), min(_cell(coordinate + radius) + 1, size))


@subroutine
def _cell(coordinate: float | np.float32) -> int:
    return int(coordinate + (_MARGIN + 0.5))


@kernel
def _first_comers(
    points: Array, starts: Array, closed: Array, where: Array, radius: float, clear: Array
) -> None:
    lead = 4 * radius + 4
    for chain in range(len(closed)):
        first, end = starts[chain], starts[chain + 1]
        for i in range(first, end):
            for y in _span(points[i, Y], radius, where.shape[0]):
                for x in _span(points[i, X], radius, where.shape[1]):
                    other = where[y, x]
                    if other < 0:
                        continue
                    round_the_loop = closed[chain] and end - i + other - first < lead
                    if other < first or not (i - other < lead or round_the_loop):
                        dy, dx = points[other, Y] - points[i, Y], points[other, X] - points[i, X]
                        clear[i] &= dy * dy + dx * dx > radius * radius
            if clear[i]:
                where[_cell(points[i, Y]), _cell(points[i, X])] = i


@subroutine
def _draw_step(start: Array, stop: Array, where: Array, drawn: Array, count: int) -> int:
    """Mark the pixel nearest to each crossing of a row's or a column's centre line."""
    for axis in range(2):
        low, high = min(start[axis], stop[axis]), max(start[axis], stop[axis])
        for line in range(math.ceil(low), math.floor(high) + 1):
            share = (line - start[axis]) / (stop[axis] - start[axis]) if high > low else 0.0
            y = np.float32(start[Y] + share * (stop[Y] - start[Y]))
            x = np.float32(start[X] + share * (stop[X] - start[X]))
            if where[_cell(y), _cell(x)] < 0:
                where[_cell(y), _cell(x)] = count
                for column in range(COLUMNS):
                    drawn[count, column] = start[column] if share < 0.5 else stop[column]
                drawn[count, Y], drawn[count, X] = y, x
                count += 1
    return count


@kernel
def _draw(
    points: Array, starts: Array, closed: Array, image: Array, reach: float, most_dip: float
) -> Array:
    where, drawn = _blank(image.shape), np.empty((image.size, COLUMNS), np.float32)
    # A literal 0 would have numba compile `_draw_step` twice.
    count = int(starts[0])
    for chain in range(len(closed)):
        first, end = starts[chain], starts[chain + 1]
        for i in range(first, end if closed[chain] else end - 1):
            following = i + 1 if i + 1 < end else first
            count = _draw_step(points[i], points[following], where, drawn, count)
    for side in range(2 * len(closed)):
        first, last = starts[side // 2], starts[side // 2 + 1] - 1
        if closed[side // 2] or first == last:
            continue
        tip = points[last if side % 2 else first]
        behind = points[max(last - 4, first) if side % 2 else min(first + 4, last)]
        heading_y, heading_x = tip[Y] - behind[Y], tip[X] - behind[X]
        heading = math.sqrt(heading_y * heading_y + heading_x * heading_x)
        target, least = -1, reach
        for y in _span(tip[Y], reach, where.shape[0]):
            for x in _span(tip[X], reach, where.shape[1]):
                other = where[y, x]
                if other >= 0:
                    dy, dx = drawn[other, Y] - tip[Y], drawn[other, X] - tip[X]
                    apart = math.sqrt(dy * dy + dx * dx)
                    if apart < least and dy * heading_y + dx * heading_x > 0.4 * apart * heading:
                        target, least = other, apart
        if target < 0:
            continue
        goal = drawn[target]
        lower_end = min(image[round(tip[Y]), round(tip[X])], image[round(goal[Y]), round(goal[X])])
        middle = image[round((tip[Y] + goal[Y]) / 2), round((tip[X] + goal[X]) / 2)]
        if least < 3 or middle > lower_end - most_dip:
            linked = count
            count = _draw_step(tip, goal, where, drawn, count)
            for i in range(linked, count):
                drawn[i, EVIDENCE] = _LINK_EVIDENCE
                drawn[i, UPRIGHT], drawn[i, BEFORE] = 0.5, 0
    return drawn[:count]


@kernel
def _thin(neighbours: Array, order: Array, redundant: Array, kept: Array) -> None:
    for _ in range(2):
        for i in order:
            bits = 0
            for place in range(8):
                if neighbours[i, place] >= 0 and kept[neighbours[i, place]]:
                    bits += 1 << place
            if redundant[bits]:
                kept[i] = False


@kernel
def _trace(points: Array, where: Array, order: Array, starts: Array, closed: Array) -> int:
    count = done = 0
    for start in range(len(points)):
        if where[_cell(points[start, Y]), _cell(points[start, X])] != start:
            continue
        where[_cell(points[start, Y]), _cell(points[start, X])] = -1
        first = done
        order[done] = start
        done += 1
        for _ in range(2):
            while True:
                here, behind = order[done - 1], order[max(done - 6, first)]
                heading_y = points[here, Y] - points[behind, Y]
                heading_x = points[here, X] - points[behind, X]
                heading = math.sqrt(heading_y * heading_y + heading_x * heading_x) + 1e-6
                row, column = _cell(points[here, Y]), _cell(points[here, X])
                chosen, best = -1, -1e6
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        other = where[row + dy, column + dx]
                        if other < 0:
                            continue
                        step = math.sqrt(dy * dy + dx * dx)
                        merit = (dy * heading_y + dx * heading_x) / (step * heading) - step
                        merit += 2 * (points[other, PARENT] == points[here, PARENT])
                        if merit > best:
                            chosen, best = other, merit
                if chosen < 0:
                    break
                where[_cell(points[chosen, Y]), _cell(points[chosen, X])] = -1
                order[done] = chosen
                done += 1
            # Turn the chain round, to go on from its other end.
            for i in range((done - first) // 2):
                order[first + i], order[done - 1 - i] = order[done - 1 - i], order[first + i]
        head, tail = order[first], order[done - 1]
        closed[count] = (
            done - first >= _SHORTEST_LOOP
            and abs(_cell(points[head, Y]) - _cell(points[tail, Y])) <= 1
            and abs(_cell(points[head, X]) - _cell(points[tail, X])) <= 1
        )
        count += 1
        starts[count] = done
    return count
