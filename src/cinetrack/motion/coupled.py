"""Eq. 17: the flow that matches the frames and carries the level set.

Here the flow u belongs to the later frame, whose pixel p came from p - u. `carried` is the last
level set warped by the first guess of the flow, so the last level set warped by u is `carried`
read at p - (u - first guess).
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.sampling import HALF, ONE, ZERO, clip, f32, u64
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY, solve
from cinetrack.motion.mesh import pulled_back

NUDGE_PX = f32(1 / 512)


@kernel
def arriving(flow: Array) -> Array:
    """A `flow` (2, y, x), which belongs midway between its frames, at the later frame's pixels."""
    result, (_, rows, columns) = np.empty(flow.shape, f32), flow.shape
    for y in range(rows):
        for x in range(columns):
            # The nearest pixel will do, since a flow is smooth.
            down = u64(min(max(int(f32(y) + HALF - HALF * flow[0, y, x]), 0), rows - 1))
            across = u64(min(max(int(f32(x) + HALF - HALF * flow[1, y, x]), 0), columns - 1))
            result[0, y, x], result[1, y, x] = flow[0, down, across], flow[1, down, across]
    return result


def warped(planes: Array, flow: Array) -> Array:
    """`planes` (k, y, x) of the earlier frame, carried along `flow` to the later."""
    back = -flow
    return np.array([pulled_back(plane, back) for plane in planes])


@kernel
def flow_step(
    flow: Array,
    first_guess: Array,
    before: Array,
    after: Array,
    counted: Array,
    level_set: Array,
    carried: Array,
    time_step: np.float32,
    settings: Array,
) -> None:
    """One backward Euler step of eq. 17, in place. The frames must match where `counted` is 1."""
    s, (rows, columns) = settings[0], after.shape
    system, inertia = np.empty((5, rows, columns), f32), ONE / time_step
    for y in range(rows):
        for x in range(columns):
            uy, ux = flow[0, y, x], flow[1, y, x]
            # Both squares are linearised about the present flow.
            grey, gy, gx = _with_slope(before, f32(y) - uy, f32(x) - ux)
            at_y, at_x = f32(y) - uy + first_guess[0, y, x], f32(x) - ux + first_guess[1, y, x]
            # At the first guess this is on a pixel, where the slope either way must count alike.
            one = _with_slope(carried, at_y - NUDGE_PX, at_x - NUDGE_PX)
            other = _with_slope(carried, at_y + NUDGE_PX, at_x + NUDGE_PX)
            level = HALF * (one[0] + other[0])
            ly, lx = HALF * (one[1] + other[1]), HALF * (one[2] + other[2])
            match, coupling = s.match_weight * counted[y, x], s.coupling_weight
            grey = match * (gy * uy + gx * ux + grey - after[y, x])
            level = coupling * (ly * uy + lx * ux + level - level_set[y, x])
            system[JYY, y, x] = inertia + match * gy * gy + coupling * ly * ly
            system[JYX, y, x] = match * gy * gx + coupling * ly * lx
            system[JXX, y, x] = inertia + match * gx * gx + coupling * lx * lx
            system[BY, y, x] = inertia * uy + gy * grey + ly * level
            system[BX, y, x] = inertia * ux + gx * grey + lx * level
    solve(system, s.smoothness_weight, int(s.flow_sweeps), flow)


@inlined
def _with_slope(
    image: Array, y: np.float32, x: np.float32
) -> tuple[np.float32, np.float32, np.float32]:
    """What `sample` gives, and its slopes down and across."""
    rows, columns = image.shape
    at_y, at_x = clip(y, ZERO, f32(rows - 1)), clip(x, ZERO, f32(columns - 1))
    top, left = u64(min(np.int32(at_y), rows - 2)), u64(min(np.int32(at_x), columns - 2))
    down, across = at_y - f32(np.int32(top)), at_x - f32(np.int32(left))
    a, c = image[top, left], image[top + u64(1), left]
    ab, cd = image[top, left + u64(1)] - a, image[top + u64(1), left + u64(1)] - c
    fall = c - a + across * (cd - ab)
    return a + across * ab + down * fall, fall * (y == at_y), (ab + down * (cd - ab)) * (x == at_x)
