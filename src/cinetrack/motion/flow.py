"""Registration by eq. 1, coarse to fine: the first guess of the flow.

Every operation is symmetric, so a flipped image gives the flipped flow, and the flow's negative
leads back in time.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, TWO, ZERO, displaced, f32, sampled, u64, zeros
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY, solve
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
    flows, residuals = np.zeros((steps, 2, *shape), f32), np.empty(steps, f32)
    mask = None if mask is None else mask.astype(f32)
    places = _every_third(*shape)

    def fill(first: int, end: int) -> None:
        results = flows[first:end], residuals[first:end]
        _register_pairs(images[first : end + 1], mask, settings, rough, places, *results)

    spare.in_parts(fill, steps)
    # A low quantile stays clear of spoiled frames, each of which spoils two pairs.
    return flows, float(np.sort(residuals)[steps // 3])


def _every_third(rows: int, columns: int) -> Array:
    """The places (2, n) on every third row and column, from the middle."""
    down, across = (np.arange((side - 1) / 2 % 3, side - 0.5, 3) for side in (rows, columns))
    places = np.empty((2, len(down), len(across)), f32)
    places[0], places[1] = down[:, None], across
    return places.reshape(2, -1)


@subroutine
def _halved_rows(source: Array) -> Array:
    """`source` blurred, with half its rows, about the same centre."""
    rows, columns = source.shape
    result = np.empty(((rows + 1) // 2, columns), f32)
    outer, inner = (f32(0.125), f32(0.375)) if rows % 2 == 0 else (f32(0.25), f32(0.25))
    for y in range(len(result)):
        b, c = 2 * y, 2 * y + 1 - rows % 2
        a, d = max(b - 1, 0), min(c + 1, rows - 1)
        for x in range(columns):
            ends, middle = source[a, x] + source[d, x], source[b, x] + source[c, x]
            result[y, x] = outer * ends + inner * middle
    return result


@subroutine
def _double_rows(source: Array, gain: np.float32, result: Array) -> None:
    """Fill `result`, which has the rows that `_halved_rows` took `source` from, times `gain`."""
    rows, columns = result.shape
    for y in range(rows):
        quarters = max(2 * y - 1 + rows % 2, 0)
        a, share = quarters // 4, f32(quarters % 4) / f32(4)
        b = min(a + 1, len(source) - 1)
        for x in range(columns):
            result[y, x] = gain * (source[a, x] + share * (source[b, x] - source[a, x]))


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
    """The system of weights/2·(after - before)², linearised about `flow`."""
    a, b = sampled(before, displaced(flow, -HALF))[0], sampled(after, displaced(flow, HALF))[0]
    row, one = u64(before.shape[1]), u64(1)
    system, u = np.empty((5, len(a)), f32), flow.reshape(2, -1)
    for i in range(row, u64(len(a)) - row):
        gy = f32(0.25) * (a[i + row] - a[i - row] + b[i + row] - b[i - row])
        gx = f32(0.25) * (a[i + one] - a[i - one] + b[i + one] - b[i - one])
        y, x, rest = weights[i] * gy, weights[i] * gx, gy * u[0, i] + gx * u[1, i] - (b[i] - a[i])
        system[JYY, i], system[JYX, i], system[JXX, i] = y * gy, y * gx, x * gx
        system[BY, i], system[BX, i] = y * rest, x * rest
    return system


@subroutine
def _weights(masks: list[Array] | None, level: int, flow: Array, weight: np.float32) -> Array:
    """The match's weight at each pixel: under a mask, only there and within both frames."""
    _, rows, columns = flow.shape
    weights = np.empty(rows * columns, f32)
    for i in range(len(weights)):
        weights[i] = weight
    if masks is not None:
        shares = sampled(masks[level], displaced(flow, -HALF))
        for y in range(rows):
            for x in range(columns):
                seen = abs(flow[0, y, x]) <= 2 * min(y, rows - 1 - y)
                seen &= abs(flow[1, y, x]) <= 2 * min(x, columns - 1 - x)
                # Squared, so that coarse pixels shared with the other side count for little.
                at = u64(y * columns + x)
                weights[at] *= shares[0, at] * shares[0, at] * seen
    return weights


@subroutine
def _register(
    before: list[Array],
    after: list[Array],
    masks: list[Array] | None,
    settings: Array,
    rough: bool,
    result: Array,
) -> None:
    """Find the flow between two pyramids. `result` comes as zeros."""
    s, flow = settings[0], result
    # With only one level, to skip the finest would leave no flow at all.
    finest_warps = 0 if rough and len(before) > 1 else 1
    for level in range(len(before) - 1, -1, -1):
        rows, columns = before[level].shape
        coarse, flow = flow, zeros((2, rows, columns)) if level else result
        if level < len(before) - 1:
            half = np.empty((columns, coarse.shape[2]), f32)
            for axis in range(2):
                _double_rows(coarse[1 - axis], TWO, half)
                _double_rows(_transposed(half), ONE, flow[axis])
        for _ in range(int(s.flow_warps) if level else finest_warps):
            weights = _weights(masks, level, flow, s.match_weight)
            system = _match(before[level], after[level], weights, flow)
            solve(system, s.smoothness_weight, int(s.flow_sweeps), flow)


@subroutine
def _residual(before: Array, after: Array, flow: Array, places: Array) -> np.float32:
    """The mean squared difference that `flow` leaves at `places`."""
    back, ahead, count = sampled(flow, places), np.empty(places.shape, f32), places.shape[1]
    for axis in range(2):
        for i in range(count):
            half = HALF * back[axis, i]
            back[axis, i], ahead[axis, i] = places[axis, i] - half, places[axis, i] + half
    a, b, total = sampled(before, back), sampled(after, ahead), ZERO
    for i in range(count):
        total += (b[0, i] - a[0, i]) * (b[0, i] - a[0, i])
    return total / f32(count)


@kernel
def _register_pairs(
    images: Array,
    mask: Array | None,
    settings: Array,
    rough: bool,
    places: Array,
    flows: Array,
    residuals: Array,
) -> None:
    """Fill `flows` between successive `images`, and the `residuals` that they leave at `places`."""
    levels = int(settings[0].flow_levels)
    before, masks = _pyramid(images[0], levels), None if mask is None else _pyramid(mask, levels)
    for pair in range(len(flows)):
        after, flow = _pyramid(images[pair + 1], levels), flows[pair]
        _register(before, after, masks, settings, rough, flow)
        residuals[pair] = _residual(before[0], after[0], flow, places)
        before = after
