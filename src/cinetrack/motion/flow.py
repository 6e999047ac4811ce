"""Registration by eq. 1, coarse to fine: the first guess of the flow.

Every operation is symmetric, so a flipped image gives the flipped flow, and the flow's negative
leads back in time.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, pulled_back, sample, u64
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY, copy, solve
from cinetrack.threads import NO_SPARE, SpareThreads

#: A pyramid stops before either side falls below this.
COARSEST_PX = 6


def flows_between(
    images: Array,
    settings: Array,
    mask: Array | None = None,
    spare: SpareThreads = NO_SPARE,
    *,
    rough: bool = False,
) -> tuple[Array, float]:
    """Flows (n, 2, y, x) between `images` (n + 1, y, x), and their usual mismatch.

    `mask` (y, x) picks the pixels of the earlier frame whose motion is wanted. The mismatch is the
    mean squared difference that a flow leaves. A `rough` flow stops at half the resolution, if the
    pyramid has that level.
    """
    steps, shape = len(images) - 1, images.shape[1:]
    flows, residuals = np.empty((steps, 2, *shape), np.float32), np.empty(steps, np.float32)
    masks = np.empty((0, 0), np.float32) if mask is None else mask.astype(np.float32)
    parts = min(spare.count + 1, steps)

    def fill(part: int) -> None:
        first, end = part * steps // parts, (part + 1) * steps // parts
        frames = images[first : end + 1]
        _register_pairs(frames, masks, settings, rough, flows[first:end], residuals[first:end])

    spare.map(fill, range(parts))
    # A low quantile stays clear of spoiled frames, each of which spoils two pairs.
    return flows, float(np.sort(residuals)[steps // 3])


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
def _pyramid(image: Array, levels: int) -> list[Array]:
    """`image` at each level. Odd levels are transposed, which saves transposing back."""
    pyramid = [image]
    while len(pyramid) < levels and min(pyramid[-1].shape) >= 2 * COARSEST_PX:
        pyramid.append(_halved_rows(_transposed(_halved_rows(pyramid[-1]))))
    return pyramid


@subroutine
def _match(before: Array, after: Array, weights: Array, flow: Array) -> Array:
    """The system of weights/2·(after - before)², linearised about `flow`, which warped both."""
    size, row, one = u64(before.size), u64(before.shape[1]), u64(1)
    system = np.zeros((5, before.shape[0], before.shape[1]), f32)
    a, b, u, s = before.reshape(-1), after.reshape(-1), flow.reshape(2, -1), system.reshape(5, -1)
    uy, ux, jyy, jyx, jxx, by, bx = u[0], u[1], s[JYY], s[JYX], s[JXX], s[BY], s[BX]
    weight = weights.reshape(-1)
    for i in range(row, size - row):
        gy = f32(0.25) * (a[i + row] - a[i - row] + b[i + row] - b[i - row])
        gx = f32(0.25) * (a[i + one] - a[i - one] + b[i + one] - b[i - one])
        rest = weight[i] * (gy * uy[i] + gx * ux[i] - (b[i] - a[i]))
        jyy[i], jyx[i], jxx[i] = weight[i] * gy * gy, weight[i] * gy * gx, weight[i] * gx * gx
        by[i], bx[i] = gy * rest, gx * rest
    return system


@subroutine
def _weights(mask: Array, flow: Array, weight: np.float32) -> Array:
    """The match's weight at each pixel: under a mask, only there and within both frames."""
    _, rows, columns = flow.shape
    weights = np.full((rows, columns), weight, f32)
    if len(mask):
        shares = pulled_back(mask, flow, -HALF)
        for y in range(rows):
            for x in range(columns):
                seen = abs(flow[0, y, x]) <= 2 * min(y, rows - 1 - y)
                seen &= abs(flow[1, y, x]) <= 2 * min(x, columns - 1 - x)
                # Squared, so that coarse pixels shared with the other side count for little.
                weights[y, x] *= shares[y, x] * shares[y, x] * seen
    return weights


@subroutine
def _register(
    before: list[Array], after: list[Array], mask: list[Array], settings: Array, rough: bool
) -> Array:
    """The flow between two pyramids."""
    s = settings[0]
    flow = np.zeros((2, before[-1].shape[0], before[-1].shape[1]), f32)
    # With only one level, to skip the finest would leave no flow at all.
    finest_warps = 0 if rough and len(before) > 1 else 1
    for level in range(len(before) - 1, -1, -1):
        rows, columns = before[level].shape
        if level < len(before) - 1:
            coarse, flow = flow, np.empty((2, rows, columns), f32)
            for axis in range(2):
                wide = _transposed(_doubled_rows(coarse[1 - axis], columns, f32(2)))
                copy(_doubled_rows(wide, rows, ONE), flow[axis])
        for _ in range(int(s.flow_warps) if level else finest_warps):
            a, b = pulled_back(before[level], flow, -HALF), pulled_back(after[level], flow, HALF)
            weights = _weights(mask[min(level, len(mask) - 1)], flow, s.match_weight)
            solve(_match(a, b, weights, flow), s.smoothness_weight, int(s.flow_sweeps), flow)
    return flow


@subroutine
def _residual(before: Array, after: Array, flow: Array) -> np.float32:
    """The mean squared difference that `flow` leaves, over every third row and column."""
    total = count = ZERO
    middle_y, middle_x = (before.shape[0] - 1) / 2, (before.shape[1] - 1) / 2
    for row in range(-int(middle_y / 3), int(middle_y / 3) + 1):
        for column in range(-int(middle_x / 3), int(middle_x / 3) + 1):
            y, x = f32(middle_y + 3 * row), f32(middle_x + 3 * column)
            dy, dx = HALF * sample(flow[0], y, x), HALF * sample(flow[1], y, x)
            difference = sample(after, y + dy, x + dx) - sample(before, y - dy, x - dx)
            total, count = total + difference * difference, count + ONE
    return total / count


@kernel
def _register_pairs(
    images: Array, mask: Array, settings: Array, rough: bool, flows: Array, residuals: Array
) -> None:
    """Fill `flows` and `residuals` between successive `images`. An empty `mask` picks all."""
    levels = int(settings[0].flow_levels)
    before, masks = _pyramid(images[0], levels), _pyramid(mask, levels)
    for pair in range(len(flows)):
        after = _pyramid(images[pair + 1], levels)
        flow = _register(before, after, masks, settings, rough)
        copy(flow[0], flows[pair, 0])
        copy(flow[1], flows[pair, 1])
        residuals[pair] = _residual(before[0], after[0], flow)
        before = after
