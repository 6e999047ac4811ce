"""From a front to a level set on a band of pixels, and back."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.polygons import X, Y, fill, following, normals
from cinetrack.curves.sampling import ONE, ZERO, clip, f32, sample, u64
from cinetrack.tracking import state


@kernel
def signed_distance(
    front: Array, starts: Array, rows: int, columns: int, band: np.float32
) -> tuple[Array, Array]:
    """The front's level set, level at ±`band`, and each pixel's nearest point, or -1 beyond."""
    level_set = np.full((rows, columns), band * band, f32)
    nearest, inside = np.full((rows, columns), -1, np.int32), np.zeros((rows, columns), np.uint8)
    fill(front, starts, np.uint64(1), inside)
    for loop in range(len(starts) - 1):
        for i in range(starts[loop], starts[loop + 1]):
            j = following(i, starts[loop], starts[loop + 1])
            ay, ax = front[Y, i], front[X, i]
            ty, tx = front[Y, j] - ay, front[X, j] - ax
            reach, inverse = band + max(abs(ty), abs(tx)), ONE / (ty * ty + tx * tx + f32(1e-9))
            left, right = max(int(ax - reach), 0), max(int(ax + reach) + 2, 0)
            for y in range(max(int(ay - reach), 0), min(int(ay + reach) + 2, rows)):
                squares, owners = level_set[y, left:right], nearest[y, left:]
                for x in range(u64(len(squares))):
                    dy, dx = f32(y) - ay, f32(np.int32(left) + np.int32(x)) - ax
                    along = clip((dy * ty + dx * tx) * inverse, ZERO, ONE)
                    dy, dx = dy - along * ty, dx - along * tx
                    if dy * dy + dx * dx < squares[x]:
                        squares[x], owners[x] = dy * dy + dx * dx, i
    for y in range(rows):
        for x in range(columns):
            distance = f32(math.sqrt(level_set[y, x]))
            level_set[y, x] = distance if inside[y, x] else -distance
    return level_set, nearest


@kernel
def hand_over(
    old: Array,
    points: Array,
    starts: Array,
    corner: Array,
    nearest: Array,
    predicted: Array,
    change: Array,
) -> Array:
    """A front at `points` that carries what the nearest points of `old` did.

    `predicted` is the prior's level set, and `change` what eq. 17 added to the flow. They, `points`
    and `nearest` are in a box whose `corner` (2, 1) is given.
    """
    front, normal = np.empty((len(old), points.shape[1]), f32), normals(points, starts)
    rows, columns = nearest.shape
    for i in range(points.shape[1]):
        y, x = points[Y, i], points[X, i]
        owner = nearest[min(max(round(y), 0), rows - 1), min(max(round(x), 0), columns - 1)]
        if owner < 0:
            least = f32(1e30)
            for j in range(old.shape[1]):
                square = (old[Y, j] - corner[Y, 0] - y) ** 2 + (old[X, j] - corner[X, 0] - x) ** 2
                if square < least:
                    least, owner = square, np.int32(j)
        for row in range(len(old)):
            front[row, i] = old[row, owner]
        outward = sample(predicted, y, x)
        for axis in range(2):
            front[axis, i] = corner[axis, 0] + points[axis, i]
            front[state.PREDICTED + axis, i] = front[axis, i] + outward * normal[axis, i]
            front[state.MOTION + axis, i] += sample(change[axis], y, x)
    return front
