"""Registration, eq. 1: the multi-resolution first guess of the flow, and its implicit solver.

Every operation is symmetric, so a flipped image gives the flipped flow, and the flow's negative
leads back in time.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.tracking.kernels.sampling import HALF, ONE, ZERO, f32, sample, u64

#: Rows of a linear system (J + smoothness) u = b, one 2×2 block a pixel.
JYY, JYX, JXX, BY, BX = range(5)
#: A pyramid stops before either side falls below this.
COARSEST_PX = 8


@subroutine
def _halved_rows(source: Array) -> Array:
    """`source` blurred, with half its rows, about the same centre."""
    rows, columns = source.shape
    result = np.empty(((rows + 1) // 2, columns), f32)
    outer, inner = (f32(0.125), f32(0.375)) if rows % 2 == 0 else (f32(0.25), f32(0.25))
    for y in range(len(result)):
        second = 2 * y + 1 - rows % 2
        a, b, c = source[max(2 * y - 1, 0)], source[2 * y], source[second]
        d, out = source[min(second + 1, rows - 1)], result[y]
        for x in range(columns):
            out[x] = outer * (a[x] + d[x]) + inner * (b[x] + c[x])
    return result


@subroutine
def _doubled_rows(source: Array, rows: int, gain: np.float32) -> Array:
    """`source` times `gain`, back on the `rows` that `_halved_rows` took it from."""
    result = np.empty((rows, source.shape[1]), f32)
    for y in range(rows):
        at = max(0.5 * y - 0.25 * (1 - rows % 2), 0.0)
        a, b = source[int(at)], source[min(int(at) + 1, len(source) - 1)]
        share, out = f32(at - int(at)), result[y]
        for x in range(len(out)):
            out[x] = gain * (a[x] + share * (b[x] - a[x]))
    return result


@subroutine
def _transposed(source: Array) -> Array:
    result = np.empty((source.shape[1], source.shape[0]), f32)
    for x in range(result.shape[0]):
        for y in range(result.shape[1]):
            result[x, y] = source[y, x]
    return result


@subroutine
def _pyramid(frame: Array, levels: int) -> list[Array]:
    """(channel, y, x) at each level. Odd levels are transposed, which saves transposing back."""
    pyramid = [frame]
    while len(pyramid) < levels and min(pyramid[-1].shape[1:]) >= 2 * COARSEST_PX:
        channels, rows, columns = pyramid[-1].shape
        coarse = np.empty((channels, (columns + 1) // 2, (rows + 1) // 2), f32)
        for channel in range(channels):
            copy(_halved_rows(_transposed(_halved_rows(pyramid[-1][channel]))), coarse[channel])
        pyramid.append(coarse)
    return pyramid


@subroutine
def copy(source: Array, target: Array) -> None:
    """Far quicker, to compile and to run, than numba's assignment to a slice."""
    values, out = source.reshape(-1), target.reshape(-1)
    for i in range(len(out)):
        out[i] = values[i]


@subroutine
def warp(image: Array, flow: Array, share: np.float32) -> Array:
    """`image` read at p + share·u(p)."""
    result = np.empty(image.shape, f32)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            result[y, x] = sample(
                image, f32(y) + share * flow[0, y, x], f32(x) + share * flow[1, y, x]
            )
    return result


@subroutine
def add_match(before: Array, after: Array, weight: np.float32, flow: Array, system: Array) -> None:
    """Add weight/2·(after - before)², linearised about `flow`, by which both are warped."""
    size, row, one = u64(before.size), u64(before.shape[1]), u64(1)
    a, b, u, s = before.reshape(-1), after.reshape(-1), flow.reshape(2, -1), system.reshape(5, -1)
    uy, ux, jyy, jyx, jxx, by, bx = u[0], u[1], s[JYY], s[JYX], s[JXX], s[BY], s[BX]
    for i in range(row, size - row):
        gy = f32(0.25) * (a[i + row] - a[i - row] + b[i + row] - b[i - row])
        gx = f32(0.25) * (a[i + one] - a[i - one] + b[i + one] - b[i - one])
        rest = weight * (gy * uy[i] + gx * ux[i] - (b[i] - a[i]))
        jyy[i] += weight * gy * gy
        jyx[i] += weight * gy * gx
        jxx[i] += weight * gx * gx
        by[i] += gy * rest
        bx[i] += gx * rest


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
    copy(flow, older)
    # The square of the slowest rate of decay that this many sweeps can do much about.
    decay, momentum = f32(1 - 6 / (sweeps + 2) ** 2), ONE
    for sweep in range(sweeps + sweeps % 2):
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
def _register(before: list[Array], after: list[Array], settings: Array) -> tuple[Array, float]:
    """The flow between two pyramids, and the mean square of what it leaves unexplained."""
    s = settings[0]
    flow = np.zeros((2, before[-1].shape[1], before[-1].shape[2]), f32)
    residual = ZERO
    for level in range(len(before) - 1, -1, -1):
        channels, rows, columns = before[level].shape
        if level < len(before) - 1:
            coarse, flow = flow, np.empty((2, rows, columns), f32)
            for axis in range(2):
                wide = _transposed(_doubled_rows(coarse[1 - axis], columns, f32(2)))
                copy(_doubled_rows(wide, rows, ONE), flow[axis])
        for _ in range(int(s.flow_warps) if level else 1):
            system, residual = np.zeros((5, rows, columns), f32), ZERO
            for channel in range(channels):
                a = warp(before[level][channel], flow, -HALF)
                b = warp(after[level][channel], flow, HALF)
                add_match(a, b, s.match_weight / f32(channels), flow, system)
                residual += _mean_square_difference(a.reshape(-1), b.reshape(-1)) / f32(channels)
            solve(system, s.smoothness_weight, int(s.flow_sweeps), flow)
    return flow, float(residual)


@subroutine
def _mean_square_difference(a: Array, b: Array) -> np.float32:
    total = ZERO
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total / f32(len(a))


@kernel
def first_guess(images: Array, settings: Array, flows: Array, residuals: Array) -> None:
    """Fill `flows` (n, 2, y, x) and `residuals` (n) between `images` (n + 1, channel, y, x)."""
    levels = int(settings[0].flow_levels)
    before = _pyramid(images[0], levels)
    for pair in range(len(flows)):
        after = _pyramid(images[pair + 1], levels)
        flow, residuals[pair] = _register(before, after, settings)
        for axis in range(2):
            copy(flow[axis], flows[pair, axis])
        before = after
