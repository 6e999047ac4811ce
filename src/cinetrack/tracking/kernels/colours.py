"""Evidence, pixel by pixel, of what belongs to the object."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.polygons import X, Y
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, sample

#: Nearby colours are taken from this many samples either way, this many pixels apart.
REACH, STRIDE = 3, 3
#: Colours this far apart, on the scale of 0 to 1, are a quarter alike.
COLOUR_WIDTH = f32(0.06)
#: How fast a sample's weight falls with its squared distance in strides.
FALL = f32(0.3)
LEAST_LIKELIHOOD = f32(0.01)


@kernel
def colour_bins(image: Array, count: int) -> Array:
    """Each pixel's place in a histogram of `count` bins a channel."""
    bins = np.zeros(image.shape[1:], np.int64)
    out = bins.reshape(-1)
    for channel in range(len(image)):
        levels = image[channel].reshape(-1)
        for i in range(len(out)):
            out[i] = out[i] * count + min(max(int(levels[i] * f32(count)), 0), count - 1)
    return bins


@kernel
def nearby_log_odds(
    before: Array, inside: Array, after: Array, band: Array, motion: Array
) -> Array:
    """ln(p1/p2) at `band` (2, pixels), from colours round where `motion` says each came from."""
    channels, rows, columns = before.shape
    result, scale = np.empty(band.shape[1], f32), ONE / (f32(3) * COLOUR_WIDTH * COLOUR_WIDTH)
    # Grey stands in for all three channels, which keeps the inner loop free of another.
    second, third = min(1, channels - 1), channels - 1
    for i in range(len(result)):
        red, green, blue = (
            after[0, band[Y, i], band[X, i]],
            after[second, band[Y, i], band[X, i]],
            after[third, band[Y, i], band[X, i]],
        )
        from_y, from_x = round(band[Y, i] - motion[Y, i]), round(band[X, i] - motion[X, i])
        like_inside = like_outside = ZERO
        of_inside = of_outside = HALF
        for dy in range(-REACH, REACH + 1):
            y = np.uint64(min(max(from_y + STRIDE * dy, 0), rows - 1))
            for dx in range(-REACH, REACH + 1):
                x = np.uint64(min(max(from_x + STRIDE * dx, 0), columns - 1))
                a, b, c = (
                    red - before[0, y, x],
                    green - before[second, y, x],
                    blue - before[third, y, x],
                )
                likeness = ONE / (ONE + scale * (a * a + b * b + c * c))
                weight = ONE / (ONE + FALL * f32(dy * dy + dx * dx))
                share = weight * f32(inside[y, x])
                like_inside += share * likeness * likeness
                like_outside += (weight - share) * likeness * likeness
                of_inside += share
                of_outside += weight - share
        result[i] = math.log(
            (like_inside / of_inside + LEAST_LIKELIHOOD)
            / (like_outside / of_outside + LEAST_LIKELIHOOD)
        )
    return result


@kernel
def unexplained(before: Array, after: Array, flow: Array, band: Array) -> Array:
    """(y, x): in `band`, the squared difference of `after` from `before` carried by `flow`."""
    result = np.zeros(after.shape[1:], f32)
    for i in range(band.shape[1]):
        y, x = band[Y, i], band[X, i]
        mid_y, mid_x = f32(y) - HALF * flow[0, y, x], f32(x) - HALF * flow[1, y, x]
        from_y, from_x = (
            f32(y) - sample(flow[0], mid_y, mid_x),
            f32(x) - sample(flow[1], mid_y, mid_x),
        )
        for channel in range(len(after)):
            difference = sample(before[channel], from_y, from_x) - after[channel, y, x]
            result[y, x] += difference * difference / f32(len(after))
    return result
