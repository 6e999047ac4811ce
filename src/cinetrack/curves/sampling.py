"""Reading an image between its pixels."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel

f32 = np.float32
# Unsigned indices spare numba the test for a negative one.
u64 = np.uint64
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


@inlined
def clip(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    return min(max(value, low), high)


@inlined
def sample(image: Array, y: np.float32, x: np.float32) -> np.float32:
    """Bilinear value of `image`, at least 2×2, which goes on past its border unchanged."""
    rows, columns = image.shape
    y, x = clip(y, ZERO, f32(rows - 1)), clip(x, ZERO, f32(columns - 1))
    top, left = u64(min(np.int32(y), rows - 2)), u64(min(np.int32(x), columns - 2))
    down, across = y - f32(np.int32(top)), x - f32(np.int32(left))
    bottom, right = top + u64(1), left + u64(1)
    upper = image[top, left] + across * (image[top, right] - image[top, left])
    lower = image[bottom, left] + across * (image[bottom, right] - image[bottom, left])
    return f32(upper + down * (lower - upper))


@kernel
def warped(planes: Array, flow: Array, share: np.float32) -> Array:
    """What `sample` gives for each of `planes` (k, y, x), at p + share·flow(p) for every pixel.

    The places are found first, since that part vectorises and all the planes share it.
    """
    count, rows, columns = planes.shape
    size, row, one = flow[0].size, u64(columns), u64(1)
    corners, downs, acrosses = np.empty(size, np.uint32), np.empty(size, f32), np.empty(size, f32)
    last_y, last_x, width = f32(rows - 1), f32(columns - 1), u64(flow.shape[2])
    flow_y, flow_x = flow[0].reshape(-1), flow[1].reshape(-1)
    for line in range(flow.shape[1]):
        for column in range(width):
            at = u64(line) * width + column
            y = clip(f32(line) + share * flow_y[at], ZERO, last_y)
            x = clip(f32(np.int32(column)) + share * flow_x[at], ZERO, last_x)
            top, left = np.int32(min(y, last_y - ONE)), np.int32(min(x, last_x - ONE))
            corners[at] = np.uint32(top) * np.uint32(columns) + np.uint32(left)
            downs[at], acrosses[at] = y - f32(top), x - f32(left)
    result = np.empty((count, flow.shape[1], flow.shape[2]), f32)
    for k in range(count):
        image, out = planes[k].reshape(-1), result[k].reshape(-1)
        for i in range(u64(size)):
            j = u64(corners[i])
            near = image[j] + downs[i] * (image[j + row] - image[j])
            far = image[j + one] + downs[i] * (image[j + row + one] - image[j + one])
            out[i] = near + acrosses[i] * (far - near)
    return result


@kernel
def pulled_back(image: Array, flow: Array, share: np.float32) -> Array:
    """One `image` (y, x), `warped`."""
    plane: Array = warped(image.reshape((1, *image.shape)), flow, share)[0]
    return plane
