"""Eq. 18 as published: the level set's descent of eq. 16, for a given flow."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.polygons import X, Y
from cinetrack.curves.sampling import ONE, f32

#: Keeps the length term finite where the level set is flat.
FLAT = f32(1e-2)


@kernel
def level_set_steps(
    level_set: Array,
    warped: Array,
    predicted: Array,
    log_odds: Array,
    stiffness: Array,
    band: Array,
    time_step: np.float32,
    steps: int,
    settings: Array,
) -> None:
    """Semi-implicit steps of eq. 18, in place, which are stable for any time step.

    `band` holds (y, x) of the pixels that change. For each, `warped` is the last level set warped
    by the flow, `predicted` the prior, `log_odds` ln(p1/p2), and `stiffness` (4, pixels) the
    length term's weight toward the neighbours above, below, left and right.
    """
    s, (rows, columns) = settings[0], level_set.shape
    updated = np.empty(band.shape[1], f32)
    for _ in range(steps):
        for i in range(band.shape[1]):
            y, x = band[Y, i], band[X, i]
            up, down = max(y - 1, 0), min(y + 1, rows - 1)
            left, right = max(x - 1, 0), min(x + 1, columns - 1)
            here = level_set[y, x]
            north, south = level_set[up, x], level_set[down, x]
            west, east = level_set[y, left], level_set[y, right]
            nw, ne = level_set[up, left], level_set[up, right]
            sw, se = level_set[down, left], level_set[down, right]
            to_n = stiffness[0, i] * _inverse_slope(north - here, east - west + ne - nw)
            to_s = stiffness[1, i] * _inverse_slope(south - here, east - west + se - sw)
            to_w = stiffness[2, i] * _inverse_slope(west - here, south - north + sw - nw)
            to_e = stiffness[3, i] * _inverse_slope(east - here, south - north + se - ne)
            width = s.heaviside_px
            dirac = width / (f32(math.pi) * (width * width + here * here))
            pull = s.region_weight * log_odds[i]
            pull += s.length_weight * (to_n * north + to_s * south + to_w * west + to_e * east)
            pull = dirac * pull + s.prior_weight * predicted[i] + s.coupling_weight * warped[i]
            hold = dirac * s.length_weight * (to_n + to_s + to_w + to_e)
            hold += s.prior_weight + s.coupling_weight
            updated[i] = (here + time_step * pull) / (ONE + time_step * hold)
        for i in range(band.shape[1]):
            level_set[band[Y, i], band[X, i]] = updated[i]


@inlined
def _inverse_slope(along: np.float32, across_four: np.float32) -> np.float32:
    """1/|∇φ| midway between two pixels."""
    return ONE / f32(math.sqrt(along * along + across_four * across_four * f32(1 / 16) + FLAT))
