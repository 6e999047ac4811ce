"""Between chains and pixels: drawing, tracing, and finding what lies near."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.points import COLUMNS, EVIDENCE, PARENT, POSITION, UPRIGHT, X, Y
from cinetrack.ridges.relaxation.dictionary import RIM, redundant_centres

Size = tuple[int, int]

# A map holds the row of the point at each pixel, or -1. Its margin spares most tests of bounds.
_MARGIN = 2
_RIM = np.array(RIM)
_SHORTEST_LOOP = 8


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


def near(points: Array, targets: Array, size: Size, radius: float) -> Array:
    """The row of the nearest of `targets` within `radius` of each point, or -1."""
    return _near(points, targets, _map(targets, size), float(radius))


def rasterise(chains: Chains, size: Size) -> Array:
    """A point for each pixel that `chains` cross. Where two cross one pixel, the first has it."""
    return _rasterise(chains.points, chains.starts, chains.closed, _blank(size))


def with_links(points: Array, image: Array, reach: float) -> tuple[Array, int]:
    """`points`, the best on each pixel, and links from the ends of their lines to other lines.

    A link climbs `image` for up to `reach` steps. Also returns the row at which the links begin.
    """
    return _with_links(points, _blank(image.shape), image, round(reach))


def pieces_of(points: Array, size: Size) -> Array:
    """The number of each point's 8-connected piece."""
    from scipy import ndimage

    mask, pixels = np.zeros(size, bool), pixels_of(points)
    mask[pixels] = True
    return np.asarray(ndimage.label(mask, np.ones((3, 3)))[0][pixels])


def thin(points: Array, size: Size) -> Array:
    """Drop the points that only thicken a line."""
    return points.compress(_thin(neighbours_of(points, size), redundant_centres()), axis=0)


def trace(points: Array, size: Size) -> Chains:
    """Put `points`, one to a pixel, in order along lines.

    At a junction a chain keeps to the chain that it came from, or else runs straight on.
    """
    order = np.empty(len(points), np.int64)
    starts = np.zeros(len(points) + 1, np.int64)
    closed = np.zeros(len(points), bool)
    count = _trace(points, _map(points, size), order, starts, closed)
    order = order[: starts[count]]
    return Chains(points.take(order, axis=0), starts[: count + 1], closed[:count])


@subroutine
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
def _near(points: Array, targets: Array, where: Array, radius: float) -> Array:
    nearest = np.full(len(points), -1)
    for i in range(len(points) if len(targets) else 0):
        least = radius * radius
        for y in _span(points[i, Y], radius, where.shape[0]):
            for x in _span(points[i, X], radius, where.shape[1]):
                other = where[np.uint64(y), np.uint64(x)]
                if other >= 0:
                    dy, dx = targets[other, Y] - points[i, Y], targets[other, X] - points[i, X]
                    if dy * dy + dx * dx <= least:
                        nearest[i], least = other, dy * dy + dx * dx
    return nearest


@kernel
def _with_links(points: Array, where: Array, image: Array, reach: int) -> tuple[Array, int]:
    found, count = (
        np.empty((min((1 + reach) * len(points), where.size) + reach, COLUMNS), np.float32),
        0,
    )
    for i in range(len(points)):
        row, column = _cell(points[i, Y]), _cell(points[i, X])
        if where[row, column] < 0:
            where[row, column] = count
            count += 1
        elif points[i, EVIDENCE] <= found[where[row, column], EVIDENCE]:
            continue
        for k in range(COLUMNS):
            found[where[row, column], k] = points[i, k]
    own = count
    for i in range(own):
        y, x = _cell(found[i, Y]), _cell(found[i, X])
        arms = heading = 0
        for place in range(8):
            if where[y + _RIM[place, 0], x + _RIM[place, 1]] >= 0:
                arms, heading = arms + 1, place + 4
        met, steps = -1, 0
        while arms == 1 and met < 0 and steps < reach and _is_within(where, y, x):
            best, ahead = np.float32(-1e30), heading
            for turn in range(heading + 7, heading + 10):
                height = image[y + _RIM[turn % 8, 0] - _MARGIN, x + _RIM[turn % 8, 1] - _MARGIN]
                if height > best:
                    best, ahead = height, turn % 8
            y, x = y + _RIM[ahead, 0], x + _RIM[ahead, 1]
            if where[y, x] >= 0:
                break
            for k in range(COLUMNS):
                found[count + steps, k] = found[i, k]
            found[count + steps, Y], found[count + steps, X] = y - _MARGIN, x - _MARGIN
            found[count + steps, UPRIGHT] = 0.5
            steps += 1
            for turn in range(ahead + 7, ahead + 10):
                met = max(met, where[y + _RIM[turn % 8, 0], x + _RIM[turn % 8, 1]])
        for _ in range(steps if met >= 0 else 0):
            where[_cell(found[count, Y]), _cell(found[count, X])] = count
            count += 1
    return found[:count], own


@subroutine
def _is_within(where: Array, row: int, column: int) -> bool:
    """Whether all the neighbours of a cell of a map are pixels of the image."""
    return min(row, column, where.shape[0] - 1 - row, where.shape[1] - 1 - column) > _MARGIN


@kernel
def _rasterise(points: Array, starts: Array, closed: Array, where: Array) -> Array:
    """Mark the pixel nearest to each crossing of a row's or a column's centre line."""
    drawn, count = np.empty((where.size, COLUMNS), np.float32), 0
    bottom, right = where.shape[0] - 2 * _MARGIN - 0.51, where.shape[1] - 2 * _MARGIN - 0.51
    for chain in range(len(closed)):
        first, end = starts[chain], starts[chain + 1]
        for i in range(first, end if closed[chain] else end - 1):
            j = i + 1 if i + 1 < end else first
            dy, dx = points[j, Y] - points[i, Y], points[j, X] - points[i, X]
            for axis in range(2):
                start, stop = points[i, axis], points[j, axis]
                for line in range(math.ceil(min(start, stop)), math.floor(max(start, stop)) + 1):
                    share = (line - start) / (stop - start) if stop != start else 0.0
                    y = np.float32(points[i, Y] + share * dy)
                    x = np.float32(points[i, X] + share * dx)
                    if -0.5 < y < bottom and -0.5 < x < right and where[_cell(y), _cell(x)] < 0:
                        where[_cell(y), _cell(x)] = count
                        for column in range(COLUMNS):
                            drawn[count, column] = points[i if share < 0.5 else j, column]
                        drawn[count, Y], drawn[count, X] = y, x
                        count += 1
    return drawn[:count].copy()


@kernel
def _thin(neighbours: Array, redundant: Array) -> Array:
    kept = np.ones(len(neighbours), np.bool_)
    for _ in range(2):
        for i in range(len(kept)):
            bits = 0
            for place in range(8):
                if neighbours[i, place] >= 0 and kept[neighbours[i, place]]:
                    bits += 1 << place
            if redundant[bits]:
                kept[i] = False
    return kept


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
