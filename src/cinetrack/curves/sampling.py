"""Reading an image between its pixels."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined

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
