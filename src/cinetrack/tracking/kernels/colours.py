"""The local colour model: what inside and outside looked like nearby on the frame before."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.tracking.kernels.front import X, Y
from cinetrack.tracking.kernels.sampling import ONE, ZERO, f32


@kernel
def local_log_odds(colours: Array, origins: Array, before: Array, inside: Array, P: Array) -> Array:
    """ln(p1/p2) of `colours` (channels, pixels), by kernel density round `origins` (2, pixels)."""
    channels, rows, columns = before.shape
    reach, stride = int(P[0]), int(P[1])
    result = np.empty(colours.shape[1], f32)
    for i in range(len(result)):
        like_inside = like_outside = of_inside = of_outside = ZERO
        for dy in range(-reach, reach + 1):
            y = min(max(origins[Y, i] + stride * dy, 0), rows - 1)
            for dx in range(-reach, reach + 1):
                x = min(max(origins[X, i] + stride * dx, 0), columns - 1)
                difference = ZERO
                for channel in range(channels):
                    difference += (colours[channel, i] - before[channel, y, x]) ** 2
                likeness = ONE / (ONE + difference / (f32(channels) * P[2] * P[2]))
                weight = ONE / (ONE + f32(dy * dy + dx * dx) * P[3])
                share = inside[y, x] * weight
                like_inside += share * likeness * likeness
                like_outside += (weight - share) * likeness * likeness
                of_inside += share
                of_outside += weight - share
        result[i] = math.log((like_inside / (of_inside + P[5]) + P[4]) / (like_outside / (of_outside + P[5]) + P[4]))
    return result
