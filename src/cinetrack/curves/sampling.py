"""Reading an image between its pixels."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.compiled.pipeline import on_stack

f32, f64 = np.float32, np.float64
# Unsigned indices spare numba the test for a negative one.
u64 = np.uint64
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
#: Places are sampled this many at a time, which stay in the nearest cache.
_BLOCK = 640
_PAIRS = 2 * _BLOCK


@subroutine
def zeros(shape: int | tuple[int, ...]) -> Array:
    """Of float32. numba's own takes five times as long to compile."""
    result = np.empty(shape, f32)
    values = result.reshape(-1)
    for i in range(len(values)):
        values[i] = ZERO
    return result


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


@subroutine
def sampled(planes: Array, places: Array) -> Array:
    """(k, n): what `sample` gives for one image (y, x) or several (k, y, x), at `places` (2, n)."""
    rows, columns = planes.shape[-2], planes.shape[-1]
    return _sampled(planes.reshape(-1), rows, columns, places)


@subroutine
def _sampled(pixels: Array, rows: int, columns: int, places: Array) -> Array:
    """Three times as quick as `sample`, since all but the fetching vectorises."""
    count, last_y, last_x = places.shape[1], f32(rows - 1), f32(columns - 1)
    result = np.empty((len(pixels) // (rows * columns), count), f32)
    corners, downs, acrosses = on_stack(_BLOCK, u64), on_stack(_BLOCK, f32), on_stack(_BLOCK, f32)
    upper, lower = on_stack(_PAIRS, f32), on_stack(_PAIRS, f32)
    for first in range(u64(0), u64(count), u64(_BLOCK)):
        size = min(count - int(first), _BLOCK)
        for i in range(size):
            y = clip(places[0, first + u64(i)], ZERO, last_y)
            x = clip(places[1, first + u64(i)], ZERO, last_x)
            top, left = np.int32(min(y, last_y - ONE)), np.int32(min(x, last_x - ONE))
            corners[i] = np.uint32(top * columns + left)
            downs[i], acrosses[i] = y - f32(top), x - f32(left)
        for k in range(len(result)):
            _fetch(pixels, u64(k * rows * columns), u64(columns), corners, size, upper, lower)
            for i in range(size):
                near = upper[2 * i] + downs[i] * (lower[2 * i] - upper[2 * i])
                far = upper[2 * i + 1] + downs[i] * (lower[2 * i + 1] - upper[2 * i + 1])
                result[k, first + u64(i)] = near + acrosses[i] * (far - near)
    return result


@subroutine
def _fetch(
    pixels: Array,
    start: np.uint64,
    row: np.uint64,
    corners: Array,
    size: int,
    upper: Array,
    lower: Array,
) -> None:
    """Copy the pairs of pixels round each place. In its caller it would become slower gathers."""
    for i in range(size):
        at, one = start + corners[i], u64(1)
        upper[2 * i], upper[2 * i + 1] = pixels[at], pixels[at + one]
        lower[2 * i], lower[2 * i + 1] = pixels[at + row], pixels[at + row + one]


@subroutine
def displaced(flow: Array, share: np.float32) -> Array:
    """The places (2, pixels) p + share·flow(p)."""
    _, rows, columns = flow.shape
    places = np.empty((2, rows * columns), f32)
    for y in range(rows):
        for x in range(columns):
            at = u64(y * columns + x)
            places[0, at] = f32(y) + share * flow[0, y, x]
            places[1, at] = f32(np.int32(x)) + share * flow[1, y, x]
    return places


@kernel
def warped(planes: Array, flow: Array, share: np.float32) -> Array:
    """One image (y, x) or several (k, y, x), read at p + share·flow(p) for every pixel p."""
    return sampled(planes, displaced(flow, share)).reshape(planes.shape[:-2] + flow.shape[1:])


@kernel
def resized_rows(images: Array, start: float, step: float, count: int) -> Array:
    """`images` (n, rows, width) with `count` rows, `step` apart from the edge `start`, transposed.

    Each is a mean under a triangle, which widens with the step so that nothing aliases.
    """
    _, rows, width = images.shape
    result, kept = np.empty((len(images), width, count), f32), np.empty((count, width), f32)
    reach = max(step, 1.0)
    for k in range(len(images)):
        for new in range(count):
            centre, total = min(start + (new + 0.5) * step - 0.5, rows - 0.5), ZERO
            first, end = max(int(centre - reach + 1), 0), min(int(centre + reach + 1), rows)
            for y in range(first, end):
                total += f32(reach - abs(y - centre))
            for y in range(first, end):
                weight = f32(reach - abs(y - centre)) / total
                for x in range(width):
                    kept[new, x] = weight * images[k, y, x] + (kept[new, x] if y > first else ZERO)
        for x in range(width):
            for new in range(count):
                result[k, x, new] = kept[new, x]
    return result
