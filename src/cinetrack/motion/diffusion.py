"""The linear system that each step of the flow solves: a match, and diffusion."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import subroutine
from cinetrack.curves.sampling import HALF, ONE, f32, u64, zeros

#: Rows of a linear system (J + smoothness) u = b, one 2×2 block a pixel.
JYY, JYX, JXX, BY, BX = range(5)
#: Acceleration leaves a ripple where the image has strong edges, which plain sweeps settle.
PLAIN_SWEEPS = 2


@subroutine
def solve(system: Array, smoothness: np.float32, sweeps: int, flow: Array) -> None:
    """Solve J u - smoothness·Δu = b in place from `flow`, using up `system`.

    Jacobi sweeps with Chebyshev acceleration: unlike SOR they vectorise and favour no direction.
    """
    s, newer = system.reshape(5, -1), flow.reshape(2, -1)
    row, one = u64(flow.shape[2]), u64(1)
    end = u64(newer.shape[1]) - row
    for i in range(row, end):
        yy, yx, xx = s[JYY, i] + f32(4) * smoothness, s[JYX, i], s[JXX, i] + f32(4) * smoothness
        scale = ONE / max(yy * xx - yx * yx, f32(16) * smoothness * smoothness)
        by, bx = s[BY, i], s[BX, i]
        s[BY, i], s[BX, i] = scale * (xx * by - yx * bx), scale * (yy * bx - yx * by)
        scale *= smoothness
        s[JYY, i], s[JYX, i], s[JXX, i] = scale * xx, -scale * yx, scale * yy
    older, many = zeros(newer.shape), max(sweeps, 4)
    # The square of the slowest rate of decay that this many sweeps can do much about.
    decay, momentum = f32(1 - 6 / (many * many)), ONE
    sweeps += sweeps % 2
    for sweep in range(sweeps):
        if sweep >= sweeps - PLAIN_SWEEPS:
            momentum = ONE
        for i in range(row, end):
            y = newer[0, i - row] + newer[0, i + row] + newer[0, i - one] + newer[0, i + one]
            x = newer[1, i - row] + newer[1, i + row] + newer[1, i - one] + newer[1, i + one]
            y, x = (
                s[JYY, i] * y + s[JYX, i] * x + s[BY, i],
                s[JYX, i] * y + s[JXX, i] * x + s[BX, i],
            )
            older[0, i] += momentum * (y - older[0, i])
            older[1, i] += momentum * (x - older[1, i])
        _copy_to_border(older, row)
        newer, older = older, newer
        momentum = ONE / (ONE - decay * (HALF if sweep == 0 else f32(0.25) * momentum))


@subroutine
def _copy_to_border(flow: Array, row: np.uint64) -> None:
    """The outermost pixels repeat their neighbours, so that nothing diffuses through the edge."""
    one, last = u64(1), u64(flow.shape[1]) - row
    for axis in range(2):
        for i in range(row, last, row):
            flow[axis, i] = flow[axis, i + one]
            flow[axis, i + row - one] = flow[axis, i + row - one - one]
        for i in range(row):
            flow[axis, i], flow[axis, last + i] = flow[axis, row + i], flow[axis, last - row + i]
