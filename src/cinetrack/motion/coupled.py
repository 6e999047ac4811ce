"""Eq. 17: the flow that matches the frames and carries the level set.

Here the flow u belongs to the later frame, whose pixel p came from p - u.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, u64, warped
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY, solve


def arriving(flow: Array) -> Array:
    """A `flow` (2, y, x), which belongs midway between its frames, at the later frame's pixels."""
    return warped(flow, flow, -HALF)


@kernel
def flow_step(
    flow: Array,
    before: Array,
    after: Array,
    counted: Array,
    level_set: Array,
    last: Array,
    time_step: np.float32,
    settings: Array,
) -> None:
    """One backward Euler step of eq. 17, in place. The frames must match where `counted` is 1.

    `last` is the last level set, warped by `flow`. Both squares are linearised about that flow.
    """
    s, size, row, one = settings[0], u64(after.size), u64(after.shape[1]), u64(1)
    inertia, coupling = ONE / time_step, s.coupling_weight
    moved, u = warped(_with_slopes(before), flow, -ONE).reshape(3, -1), flow.reshape(2, -1)
    system = np.zeros((5, after.shape[0], after.shape[1]), f32)
    rows = system.reshape(5, -1)
    grey, gy, gx, uy, ux = moved[0], moved[1], moved[2], u[0], u[1]
    jyy, jyx, jxx, by, bx = rows[JYY], rows[JYX], rows[JXX], rows[BY], rows[BX]
    goal, weights, match = after.reshape(-1), counted.reshape(-1), s.match_weight
    # One loop for each square, since one over this many arrays does not vectorise.
    for i in range(row, size - row):
        y, x = match * weights[i] * gy[i], match * weights[i] * gx[i]
        rest = gy[i] * uy[i] + gx[i] * ux[i] + grey[i] - goal[i]
        jyy[i], jyx[i], jxx[i], by[i], bx[i] = y * gy[i], y * gx[i], x * gx[i], y * rest, x * rest
    old, phi = last.reshape(-1), level_set.reshape(-1)
    for i in range(row, size - row):
        y, x = HALF * (old[i + row] - old[i - row]), HALF * (old[i + one] - old[i - one])
        rest = coupling * (y * uy[i] + x * ux[i] + old[i] - phi[i])
        jyy[i] += inertia + coupling * y * y
        jyx[i] += coupling * y * x
        jxx[i] += inertia + coupling * x * x
        by[i] += inertia * uy[i] + y * rest
        bx[i] += inertia * ux[i] + x * rest
    solve(system, s.smoothness_weight, int(s.flow_sweeps), flow)


@subroutine
def _with_slopes(image: Array) -> Array:
    """(3, y, x): `image`, and its slopes down and across, which are 0 on its border."""
    size, row, one = u64(image.size), u64(image.shape[1]), u64(1)
    planes = np.zeros((3, image.shape[0], image.shape[1]), f32)
    grey, (level, down, across) = image.reshape(-1), planes.reshape(3, -1)
    for i in range(size):
        level[i] = grey[i]
    for i in range(row, size - row):
        down[i] = HALF * (grey[i + row] - grey[i - row])
        across[i] = HALF * (grey[i + one] - grey[i - one])
    for y in range(len(image)):
        planes[2, y, 0] = planes[2, y, -1] = ZERO
    return planes
