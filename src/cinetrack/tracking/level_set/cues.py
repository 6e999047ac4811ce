"""What we add to the paper's terms for video: nearby colours, two motions, and edges."""

import math

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.polygons import X, Y
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, sample
from cinetrack.tracking.level_set.regions import log_odds_of

#: Nearby colours are taken from this many samples either way, this many pixels apart.
REACH, STRIDE = 3, 3
#: Colours this far apart, on the scale of 0 to 1, are a quarter alike.
COLOUR_WIDTH = f32(0.06)
#: How fast a sample's weight falls with its squared distance in strides.
FALL = f32(0.3)
LEAST_LIKELIHOOD = f32(0.01)
#: Differences between frames below this are noise, and they are pooled over this many pixels.
FRAME_NOISE, POOLING_PX = 0.02, 1.5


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
        to_y, to_x = band[Y, i], band[X, i]
        red, green, blue = after[0, to_y, to_x], after[second, to_y, to_x], after[third, to_y, to_x]
        from_y, from_x = round(to_y - motion[Y, i]), round(to_x - motion[X, i])
        like_inside = like_outside = ZERO
        of_inside = of_outside = HALF
        for dy in range(-REACH, REACH + 1):
            y = np.uint64(min(max(from_y + STRIDE * dy, 0), rows - 1))
            for dx in range(-REACH, REACH + 1):
                x = np.uint64(min(max(from_x + STRIDE * dx, 0), columns - 1))
                a, b = red - before[0, y, x], green - before[second, y, x]
                c = blue - before[third, y, x]
                likeness = ONE / (ONE + scale * (a * a + b * b + c * c))
                weight = ONE / (ONE + FALL * f32(dy * dy + dx * dx))
                share = weight * f32(inside[y, x])
                like_inside += share * likeness * likeness
                like_outside += (weight - share) * likeness * likeness
                of_inside += share
                of_outside += weight - share
        inner, outer = like_inside / of_inside, like_outside / of_outside
        result[i] = math.log((inner + LEAST_LIKELIHOOD) / (outer + LEAST_LIKELIHOOD))
    return result


def motion_log_odds(images: Array, own_flow: Array, background_flow: Array, band: Array) -> Array:
    """At `band`, how much better the object's flow explains the pixel than the background's."""
    errors = (_unexplained(images[0], images[1], one, band) for one in (own_flow, background_flow))
    pooled = (ndimage.gaussian_filter(error, POOLING_PX, truncate=2) for error in errors)
    own, background = (error[*band] + FRAME_NOISE**2 for error in pooled)
    return log_odds_of(background, own)


@kernel
def _unexplained(before: Array, after: Array, flow: Array, band: Array) -> Array:
    """(y, x): in `band`, the squared difference of `after` from `before` carried by `flow`."""
    result = np.zeros(after.shape[1:], f32)
    for i in range(band.shape[1]):
        y, x = band[Y, i], band[X, i]
        mid_y, mid_x = f32(y) - HALF * flow[0, y, x], f32(x) - HALF * flow[1, y, x]
        from_y = f32(y) - sample(flow[0], mid_y, mid_x)
        from_x = f32(x) - sample(flow[1], mid_y, mid_x)
        for channel in range(len(after)):
            difference = sample(before[channel], from_y, from_x) - after[channel, y, x]
            result[y, x] += difference * difference / f32(len(after))
    return result


def edge_stiffness(image: Array, band: Array, contrast: float | None) -> Array:
    """The length term's weight toward each pixel's neighbours above, below, left and right."""
    if contrast is None:
        return np.ones((4, band.shape[1]), np.float32)
    channels, rows, columns = image.shape
    (y, x), flat = band, image.reshape(channels, -1)
    here = y * columns + x
    beside = here + np.array(
        [-columns * (y > 0), columns * (y < rows - 1), -1 * (x > 0), x < columns - 1]
    )
    steps = ((flat.take(beside, axis=1) - flat.take(here, axis=1)[:, None]) ** 2).mean(axis=0)
    return np.asarray(1 / (1 + steps / contrast**2))
