"""From a front to a level set on a band of pixels, and back."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.polygons import X, Y, fill, following, nearest, normals
from cinetrack.curves.sampling import ONE, ZERO, clip, f32, sample, u64
from cinetrack.tracking import state
from cinetrack.tracking.structures import Extent

#: A row's distances are found this many pixels at a time, which is one vector operation or two.
RUN = 16


@kernel
def signed_distance(front: Array, starts: Array, box: Extent, band: np.float32) -> Array:
    """The front's level set within `box`, level at ±`band`."""
    rows, columns, points = box[2] - box[0], box[3] - box[1], np.empty((2, front.shape[1]), f32)
    for axis in range(2):
        for i in range(front.shape[1]):
            points[axis, i] = front[axis, i] - f32(box[axis])
    width = columns + RUN
    squares = np.full(rows * width, band * band, f32)
    for loop in range(len(starts) - 1):
        for i in range(starts[loop], starts[loop + 1]):
            j = following(i, starts[loop], starts[loop + 1])
            ay, ax, by, bx = points[Y, i], points[X, i], points[Y, j], points[X, j]
            ty, tx = by - ay, bx - ax
            inverse = ONE / (ty * ty + tx * tx + f32(1e-9))
            top, bottom = max(int(min(ay, by) - band + ONE), 0), int(max(ay, by) + band + ONE)
            first, end = max(int(min(ax, bx) - band + ONE), 0), int(max(ax, bx) + band + ONE)
            for left in range(first, min(end, columns), RUN):
                for y in range(top, min(bottom, rows)):
                    at = u64(y * width + left)
                    for x in range(u64(RUN)):
                        dy, dx = f32(y) - ay, f32(left) - ax + f32(np.int32(x))
                        along = clip((dy * ty + dx * tx) * inverse, ZERO, ONE)
                        dy, dx = dy - along * ty, dx - along * tx
                        squares[at + x] = min(squares[at + x], dy * dy + dx * dx)
    level_set, inside = np.empty((rows, columns), f32), np.zeros((rows, columns), np.uint8)
    fill(points, starts, np.uint64(1), inside)
    for line in range(u64(rows)):
        for x in range(u64(columns)):
            distance = f32(math.sqrt(squares[line * u64(width) + x]))
            level_set[line, x] = distance if inside[line, x] else -distance
    return level_set


@kernel
def hand_over(
    old: Array,
    old_starts: Array,
    points: Array,
    starts: Array,
    box: Extent,
    predicted: Array,
    change: Array,
) -> Array:
    """A front at `points` that carries what the nearest points of `old` did.

    `predicted` is the prior's level set, and `change` what eq. 17 added to the flow. They and
    `points` are within `box`.
    """
    front, normal = np.empty((len(old), points.shape[1]), f32), normals(points, starts)
    for axis in range(2):
        for i in range(points.shape[1]):
            front[axis, i] = f32(box[axis]) + points[axis, i]
    owners = nearest(front, normal, old, normals(old, old_starts))
    for row in range(u64(2), u64(len(old))):
        for i in range(u64(len(owners))):
            front[row, i] = old[row, u64(owners[i])]
    for i in range(points.shape[1]):
        y, x = points[Y, i], points[X, i]
        outward = sample(predicted, y, x)
        for axis in range(2):
            front[state.PREDICTED + axis, i] = front[axis, i] + outward * normal[axis, i]
        front[state.MOTION, i] += sample(change[0], y, x)
        front[state.MOTION + 1, i] += sample(change[1], y, x)
    return front
