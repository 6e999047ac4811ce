"""Eq. 17 as published: the flow that matches the frames and carries the level set.

`carried` is the last level set warped by the first guess of the flow, so the last level set
warped by the flow u is `carried` read at p - (u - first guess).
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.polygons import X, Y
from cinetrack.curves.sampling import ONE, f32, sample
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY, solve

#: Half the step of the differences that give an interpolated image's slope.
SLOPE_STEP_PX = f32(1 / 16)


@kernel
def flow_step(
    flow: Array,
    change: Array,
    before: Array,
    after: Array,
    level_set: Array,
    carried: Array,
    band: Array,
    time_step: np.float32,
    settings: Array,
) -> None:
    """One backward Euler step of eq. 17, in place. `change` is the flow less its first guess."""
    s, (channels, rows, columns) = settings[0], after.shape
    system = np.zeros((5, rows, columns), f32)
    for y in range(rows):
        for x in range(columns):
            system[JYY, y, x] = system[JXX, y, x] = ONE / time_step
            system[BY, y, x] = flow[0, y, x] / time_step
            system[BX, y, x] = flow[1, y, x] / time_step
            for channel in range(channels):
                weight = s.match_weight / f32(channels)
                _add_square(system, y, x, weight, before[channel], flow, flow, after[channel, y, x])
    for i in range(band.shape[1]):
        y, x = band[Y, i], band[X, i]
        _add_square(system, y, x, s.coupling_weight, carried, flow, change, level_set[y, x])
    solve(system, s.smoothness_weight, int(s.flow_sweeps), flow)


@inlined
def _add_square(
    system: Array,
    y: int,
    x: int,
    weight: np.float32,
    image: Array,
    flow: Array,
    moved: Array,
    target: np.float32,
) -> None:
    """Add weight/2·(image(p - moved) - target)², linearised about the present flow."""
    at_y, at_x, h = f32(y) - moved[0, y, x], f32(x) - moved[1, y, x], SLOPE_STEP_PX
    gy = (sample(image, at_y + h, at_x) - sample(image, at_y - h, at_x)) / (h + h)
    gx = (sample(image, at_y, at_x + h) - sample(image, at_y, at_x - h)) / (h + h)
    rest = weight * (gy * flow[0, y, x] + gx * flow[1, y, x] + sample(image, at_y, at_x) - target)
    system[JYY, y, x] += weight * gy * gy
    system[JYX, y, x] += weight * gy * gx
    system[JXX, y, x] += weight * gx * gx
    system[BY, y, x] += gy * rest
    system[BX, y, x] += gx * rest
