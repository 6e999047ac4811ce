"""Closed polygons, held to a fraction of a pixel.

A *front* is a set of loops: a float32 array (rows, points) whose first two rows are y and x; any
others travel with the points. `starts` holds each loop's first point, and then the number of
points. A loop round an inside has a positive area, and a loop round a hole a negative one.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, f64, u64, zeros

Y, X = 0, 1
#: The distance between points when a front is laid out.
POINT_SPACING_PX = 1.5
FEWEST_POINTS = 8
#: In matching points, normals at right angles cost as much as this squared distance, in px².
TURN_COST = f32(12)


@subroutine
def columns_of(front: Array, first: int, end: int) -> Array:
    """A contiguous copy of `front[:, first:end]`."""
    result = np.empty((len(front), end - first), f32)
    for row in range(len(front)):
        for i in range(end - first):
            result[row, i] = front[row, u64(first + i)]
    return result


@inlined
def following(i: int, first: int, end: int) -> int:
    return i + 1 if i + 1 < end else first


@inlined
def gap(front: Array, i: int, j: int) -> np.float32:
    dy, dx = front[Y, j] - front[Y, i], front[X, j] - front[X, i]
    return f32(math.sqrt(dy * dy + dx * dx))


@kernel
def measure(front: Array, first: int, end: int) -> tuple[float, float, float, float]:
    """One loop's signed area, length, and the centre (y, x) of its line."""
    area = length = centre_y = centre_x = 0.0
    last_y, last_x = front[Y, end - 1], front[X, end - 1]
    for i in range(u64(first), u64(end)):
        y, x = front[Y, i], front[X, i]
        step = math.sqrt((y - last_y) * (y - last_y) + (x - last_x) * (x - last_x))
        area += f64(last_x) * y - f64(x) * last_y
        length += step
        centre_y, centre_x = centre_y + step * (last_y + y), centre_x + step * (last_x + x)
        last_y, last_x = y, x
    if length == 0:
        return 0.0, 0.0, f64(last_y), f64(last_x)
    return area / 2, length, centre_y / (2 * length), centre_x / (2 * length)


@subroutine
def roundness(area: float, length: float) -> float:
    """4πA/L²: 1 for a circle, about 0.9 for a short-axis left ventricle, 0.55 for a right one."""
    return 4 * math.pi * area / (length * length + 1e-9)


@kernel
def evenly_spaced(front: Array, starts: Array) -> tuple[Array, Array]:
    """The same loops with their points `POINT_SPACING_PX` apart, every row interpolated."""
    new_starts = np.empty(len(starts), np.int64)
    new_starts[0] = 0
    for loop in range(len(starts) - 1):
        length = measure(front, starts[loop], starts[loop + 1])[1]
        count = max(int(length / POINT_SPACING_PX + 0.5), FEWEST_POINTS)
        new_starts[loop + 1] = new_starts[loop] + count
    result = np.empty((len(front), new_starts[-1]), f32)
    for loop in range(len(starts) - 1):
        first, end = starts[loop], starts[loop + 1]
        _, _, centre_y, centre_x = measure(front, first, end)
        # Starting from the farthest point gives a flipped outline the same points.
        origin, farthest = first, -1.0
        for i in range(first, end):
            dy, dx = front[Y, i] - centre_y, front[X, i] - centre_x
            distance = dy * dy + dx * dx
            if distance > farthest:
                origin, farthest = i, distance
        lay_out(front, first, end, origin, result, new_starts[loop], new_starts[loop + 1])
    return result, new_starts


@subroutine
def lay_out(
    front: Array, first: int, end: int, origin: int, result: Array, new_first: int, new_end: int
) -> None:
    """Fill a loop of `result` with points evenly along one of `front`, from its point `origin`."""
    spacing, along, i = measure(front, first, end)[1] / (new_end - new_first), 0.0, origin
    for point in range(new_first, new_end):
        j = following(i, first, end)
        while along > gap(front, i, j):
            along -= float(gap(front, i, j))
            i, j = j, following(j, first, end)
        share = f32(along / max(float(gap(front, i, j)), 1e-9))
        for row in range(len(front)):
            result[row, point] = front[row, i] + share * (front[row, j] - front[row, i])
        along += spacing


@subroutine
def normals(front: Array, starts: Array) -> Array:
    """Outward unit normals (2, points), over two points either way to pass over pixel steps."""
    result = np.empty((2, front.shape[1]), f32)
    for axis in range(2):
        for loop in range(len(starts) - 1):
            end = starts[loop + 1]
            a, b, c = front[axis, end - 4], front[axis, end - 3], front[axis, end - 2]
            d, middle, after = front[axis, end - 1], u64(end - 2), u64(end - 1)
            for i in range(u64(starts[loop]), u64(end)):
                result[1 - axis, middle] = (d - b) + (front[axis, i] - a)
                a, b, c, d, middle, after = b, c, d, front[axis, i], after, u64(i)
    for i in range(front.shape[1]):
        y, x = -result[Y, i], result[X, i]
        scale = ONE / f32(math.sqrt(y * y + x * x + f32(1e-12)))
        result[Y, i], result[X, i] = y * scale, x * scale
    return result


@subroutine
def nearest(front: Array, normal: Array, other: Array, other_normal: Array) -> Array:
    """For each point, the nearest one of `other` that faces much the same way."""
    count = front.shape[1]
    # Padded to whole vectors, since the loop over them runs once for each point of `other`.
    own, best = zeros((4, count + -count % 16)), zeros((2, count + -count % 16))
    for i in range(count):
        for axis in range(2):
            own[axis, i], own[2 + axis, i] = front[axis, i], TURN_COST * normal[axis, i]
        best[0, i] = f32(1e30)
    for j in range(other.shape[1]):
        y, x, ny, nx = other[Y, j], other[X, j], other_normal[Y, j], other_normal[X, j]
        for i in range(own.shape[1]):
            dy, dx = y - own[Y, i], x - own[X, i]
            cost = dy * dy + dx * dx - own[2 + Y, i] * ny - own[2 + X, i] * nx
            least, found = best[0, i], best[1, i]
            best[0, i], best[1, i] = min(cost, least), f32(j) if cost < least else found
    result = np.empty(count, np.int64)
    for i in range(count):
        result[i] = best[1, i]
    return result


@subroutine
def offsets(front: Array, normal: Array, other: Array, other_normal: Array) -> Array:
    """How far outward of each point `other` lies: `other`'s level set, read on `front`."""
    match, result = nearest(front, normal, other, other_normal), np.empty(front.shape[1], f32)
    for i in range(len(result)):
        j = match[i]
        dy, dx = other[Y, j] - front[Y, i], other[X, j] - front[X, i]
        # The mean of the two normals is exact for points on one circle.
        result[i] = HALF * (
            dy * (normal[Y, i] + other_normal[Y, j]) + dx * (normal[X, i] + other_normal[X, j])
        )
    return result


@subroutine
def fill(front: Array, starts: Array, value: np.uint64, plane: Array) -> None:
    """Set the pixels of `plane` inside the front to `value`.

    A stretch that has turned inside out winds the other way, and so stays empty.
    """
    rows, columns = plane.shape
    # Each row's crossings, in order: twice the column, and 1 more where the inside begins.
    crossings, counts = np.empty((front.shape[1], rows), np.int64), np.empty(rows, np.int64)
    for y in range(rows):
        counts[y] = 0
    for loop in range(len(starts) - 1):
        y0, x0 = front[Y, starts[loop + 1] - 1], front[X, starts[loop + 1] - 1]
        for i in range(starts[loop], starts[loop + 1]):
            y1, x1 = front[Y, i], front[X, i]
            for y in range(max(_ceiling(min(y0, y1)), 0), min(_ceiling(max(y0, y1)), rows)):
                x = _ceiling(x0 + (f32(y) - y0) / (y1 - y0) * (x1 - x0))
                crossing, k = 2 * min(max(x, 0), columns) + (y1 < y0), counts[y]
                while k and crossings[k - 1, y] > crossing:
                    crossings[k, y], k = crossings[k - 1, y], k - 1
                crossings[k, y] = crossing
                counts[y] += 1
            y0, x0 = y1, x1
    for y in range(rows):
        turns = 0
        for k in range(counts[y] - 1):
            turns += 2 * (crossings[k, y] & 1) - 1
            if turns > 0:
                for at in range(u64(crossings[k, y] >> 1), u64(crossings[k + 1, y] >> 1)):
                    plane[y, at] = value


@inlined
def _ceiling(value: np.float32) -> int:
    """`math.ceil` is a call into C."""
    whole = int(value)
    return whole + 1 if whole < value else whole


@subroutine
def loop_means(values: Array, starts: Array) -> Array:
    """For each point, the mean of `values` over its loop."""
    result = np.empty(len(values), f32)
    for loop in range(len(starts) - 1):
        first, end, total = u64(starts[loop]), u64(starts[loop + 1]), ZERO
        for i in range(first, end):
            total += values[i]
        for i in range(first, end):
            result[i] = total / f32(end - first)
    return result


@kernel
def is_within(front: Array, bounds: Array) -> bool:
    """Whether every point lies within (top, left, bottom, right)."""
    for i in range(front.shape[1]):
        if not (bounds[0] <= front[Y, i] <= bounds[2] and bounds[1] <= front[X, i] <= bounds[3]):
            return False
    return True


@subroutine
def mean_of(values: Array) -> np.float32:
    """Quicker to compile than numba's own mean."""
    total = ZERO
    for i in range(len(values)):
        total += values[i]
    return total / f32(len(values))
