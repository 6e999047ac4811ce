"""The linear system that each step of the flow solves: a match, and diffusion."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import subroutine
from cinetrack.curves.sampling import HALF, ONE, f32, u64

#: Rows of a linear system (J + smoothness) u = b, one 2×2 block a pixel.
JYY, JYX, JXX, BY, BX = range(5)
#: Acceleration leaves a ripple where the image has strong edges, which plain sweeps settle.
PLAIN_SWEEPS = 2


@subroutine
def solve(system: Array, smoothness: np.float32, sweeps: int, flow: Array) -> None:
    """Solve J u - smoothness·Δu = b in place from `flow`, using up `system`.

    Jacobi sweeps with Chebyshev acceleration: unlike SOR they vectorise and favour no direction.
    """
    size, row, one = u64(flow[0].size), u64(flow.shape[2]), u64(1)
    s = system.reshape(5, -1)
    jyy, jyx, jxx, by, bx = s[JYY], s[JYX], s[JXX], s[BY], s[BX]
    for i in range(size):
        yy, yx, xx = jyy[i] + f32(4) * smoothness, jyx[i], jxx[i] + f32(4) * smoothness
        scale = ONE / max(yy * xx - yx * yx, f32(16) * smoothness * smoothness)
        by[i], bx[i] = scale * (xx * by[i] - yx * bx[i]), scale * (yy * bx[i] - yx * by[i])
        scale *= smoothness
        jyy[i], jyx[i], jxx[i] = scale * xx, -scale * yx, scale * yy
    newer, older = flow, np.empty(flow.shape, f32)
    for axis in range(2):
        # By planes, as its other callers do, so that it is compiled once.
        copy(flow[axis], older[axis])
    # The square of the slowest rate of decay that this many sweeps can do much about.
    decay, momentum = f32(1 - 6 / max(sweeps, 4) ** 2), ONE
    sweeps += sweeps % 2
    for sweep in range(sweeps):
        if sweep >= sweeps - PLAIN_SWEEPS:
            momentum = ONE
        uy, ux = newer[0].reshape(-1), newer[1].reshape(-1)
        vy, vx = older[0].reshape(-1), older[1].reshape(-1)
        for i in range(row, size - row):
            sy = uy[i - row] + uy[i + row] + uy[i - one] + uy[i + one]
            sx = ux[i - row] + ux[i + row] + ux[i - one] + ux[i + one]
            vy[i] += momentum * (jyy[i] * sy + jyx[i] * sx + by[i] - vy[i])
            vx[i] += momentum * (jyx[i] * sy + jxx[i] * sx + bx[i] - vx[i])
        _copy_to_border(older)
        newer, older = older, newer
        momentum = ONE / (ONE - decay * (HALF if sweep == 0 else f32(0.25) * momentum))


@subroutine
def copy(source: Array, target: Array) -> None:
    """Far quicker, to compile and to run, than numba's assignment to a slice."""
    values, out = source.reshape(-1), target.reshape(-1)
    for i in range(len(out)):
        out[i] = values[i]


@subroutine
def _copy_to_border(flow: Array) -> None:
    """The outermost pixels repeat their neighbours, so that nothing diffuses through the edge."""
    _, rows, columns = flow.shape
    for axis in range(2):
        for y in range(1, rows - 1):
            flow[axis, y, 0] = flow[axis, y, 1]
            flow[axis, y, columns - 1] = flow[axis, y, columns - 2]
        for x in range(columns):
            flow[axis, 0, x] = flow[axis, 1, x]
            flow[axis, rows - 1, x] = flow[axis, rows - 2, x]
