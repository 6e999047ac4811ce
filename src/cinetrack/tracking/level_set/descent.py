"""Eq. 18: the level set's descent of eq. 16, for a given flow.

The length is summed over cells, the squares between four pixels.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import HALF, ONE, f32, u64

#: Added to |∇H|², so that the length term does not freeze a level set where it is level.
FLAT = f32(0.003)


def heaviside(level_set: Array, width: float) -> Array:
    """H of eq. 2. It is as steep at 0 as the usual arctangent of `width`, and far quicker."""
    return np.asarray(0.5 + 0.5 * level_set / np.hypot(level_set, math.pi / 2 * width))


@kernel
def level_set_steps(
    level_set: Array,
    warped: Array,
    predicted: Array,
    log_odds: Array,
    stiffness: Array,
    time_step: np.float32,
    steps: int,
    settings: Array,
) -> None:
    """Semi-implicit steps of eq. 18, in place, which are stable for any time step.

    All arrays are (y, x). `warped` is the last level set warped by the flow, `predicted` the prior,
    `log_odds` ln(p1/p2), and `stiffness` the length term's weight in the cell after each pixel; it
    is 0 on the last row and column, which have none.
    """
    s, size, row, one = settings[0], u64(level_set.size), u64(level_set.shape[1]), u64(1)
    region, length, prior = s.region_weight, s.length_weight, s.prior_weight
    coupling, width = s.coupling_weight, s.heaviside_px
    phi, odds, stiff = level_set.reshape(-1), log_odds.reshape(-1), stiffness.reshape(-1)
    last, expected = warped.reshape(-1), predicted.reshape(-1)
    # Padded by a row and a pixel at either end, so that no loop has a border to test for.
    pad = row + one
    h, cell = np.zeros(size + pad + pad, f32), np.zeros(size + pad + pad, f32)
    reach = f32(math.pi / 2) * width
    slope = np.empty(size, f32)
    for _ in range(steps):
        for i in range(size):
            inverse = ONE / f32(math.sqrt(phi[i] * phi[i] + reach * reach))
            h[pad + i], slope[i] = HALF * phi[i] * inverse, inverse
        for i in range(size):
            j = pad + i
            a, b, c, d = h[j], h[j + one], h[j + row], h[j + pad]
            squares = (a - b) * (a - b) + (c - d) * (c - d) + (a - c) * (a - c) + (b - d) * (b - d)
            cell[j] = HALF * length * stiff[i] / f32(math.sqrt(HALF * squares + FLAT))
        for i in range(size):
            j, here = pad + i, h[pad + i]
            nw, ne, sw, se = cell[i], cell[j - row], cell[j - one], cell[j]
            pull = region * odds[i] + (nw + ne) * (h[j - row] - here)
            pull += (sw + se) * (h[j + row] - here) + (nw + sw) * (h[j - one] - here)
            pull += (ne + se) * (h[j + one] - here)
            dirac = HALF * reach * reach * slope[i] * slope[i] * slope[i]
            force = dirac * pull + prior * (expected[i] - phi[i]) + coupling * (last[i] - phi[i])
            # The energy's curvature at this pixel, or more.
            hold = prior + coupling + f32(2.5) * dirac * dirac * (nw + ne + sw + se)
            hold += f32(3) * dirac * abs(pull * phi[i]) * slope[i] * slope[i]
            phi[i] += time_step * force / (ONE + time_step * hold)


@kernel
def edge_stiffness(image: Array, contrast: np.float32) -> Array:
    """Ours: the length term's weight in each cell of `image` (channels, y, x), less on an edge.

    It is a half on an edge of `contrast`, or 1 everywhere if that is 0.
    """
    channels, rows, columns = image.shape
    result = np.zeros((rows, columns), f32)
    scale = HALF / (f32(channels) * contrast * contrast) if contrast else f32(0)
    for y in range(rows - 1):
        out = result[y, :-1]
        for channel in range(channels):
            a, b = image[channel, y], image[channel, y, 1:]
            c, d = image[channel, y + 1], image[channel, y + 1, 1:]
            for x in range(len(out)):
                out[x] += (a[x] - d[x]) * (a[x] - d[x]) + (b[x] - c[x]) * (b[x] - c[x])
        for x in range(len(out)):
            out[x] = ONE / (ONE + scale * out[x])
    return result
