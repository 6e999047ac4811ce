"""Eq. 17 and 18 on the pixels of a narrow band.

`carried` is the last level set warped by the first guess of the flow, so the last level set
warped by the flow u is `carried` read at p - (u - first guess).
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.polygons import X, Y, fill, following, normals
from cinetrack.curves.sampling import ONE, ZERO, clip, f32, sample
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.flow import BX, BY, JXX, JYX, JYY, solve

#: Half the step of the differences that give an interpolated image's slope.
SLOPE_STEP_PX = f32(1 / 16)
#: Keeps the length term finite where the level set is flat.
FLAT = f32(1e-2)


@kernel
def signed_distance(
    front: Array, starts: Array, rows: int, columns: int, band: np.float32
) -> tuple[Array, Array]:
    """The front's level set, level at ±`band`, and within the band each pixel's nearest point."""
    level_set = np.full((rows, columns), band * band, f32)
    nearest, inside = np.zeros((rows, columns), np.int64), np.zeros((rows, columns), np.uint8)
    fill(front, starts, np.uint64(1), inside)
    for loop in range(len(starts) - 1):
        for i in range(starts[loop], starts[loop + 1]):
            j = following(i, starts[loop], starts[loop + 1])
            ay, ax = front[Y, i], front[X, i]
            ty, tx = front[Y, j] - ay, front[X, j] - ax
            reach, inverse = band + max(abs(ty), abs(tx)), ONE / (ty * ty + tx * tx + f32(1e-9))
            left = max(int(ax - reach), 0)
            for y in range(max(int(ay - reach), 0), min(int(ay + reach) + 2, rows)):
                squares, owners = (
                    level_set[y, left : max(int(ax + reach) + 2, 0)],
                    nearest[y, left:],
                )
                for x in range(len(squares)):
                    dy, dx = f32(y) - ay, f32(left + x) - ax
                    along = clip((dy * ty + dx * tx) * inverse, ZERO, ONE)
                    dy, dx = dy - along * ty, dx - along * tx
                    if dy * dy + dx * dx < squares[x]:
                        squares[x], owners[x] = dy * dy + dx * dx, i
    for y in range(rows):
        for x in range(columns):
            distance = f32(math.sqrt(level_set[y, x]))
            level_set[y, x] = distance if inside[y, x] else -distance
    return level_set, nearest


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
            system[BY, y, x], system[BX, y, x] = (
                flow[0, y, x] / time_step,
                flow[1, y, x] / time_step,
            )
            for channel in range(channels):
                weight = s.match_weight / f32(channels)
                _add_square(system, y, x, weight, before[channel], flow, flow, after[channel, y, x])
    for i in range(band.shape[1]):
        y, x = band[Y, i], band[X, i]
        _add_square(system, y, x, s.coupling_weight, carried, flow, change, level_set[y, x])
    solve(system, s.smoothness_weight, int(s.flow_sweeps), flow)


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
            up, down, left, right = (
                max(y - 1, 0),
                min(y + 1, rows - 1),
                max(x - 1, 0),
                min(x + 1, columns - 1),
            )
            here = level_set[y, x]
            n, e, w, t = (
                level_set[up, x],
                level_set[y, right],
                level_set[y, left],
                level_set[down, x],
            )
            nw, ne, sw, se = (
                level_set[up, left],
                level_set[up, right],
                level_set[down, left],
                level_set[down, right],
            )
            to_n = stiffness[0, i] * _inverse_slope(n - here, e - w + ne - nw)
            to_s = stiffness[1, i] * _inverse_slope(t - here, e - w + se - sw)
            to_w = stiffness[2, i] * _inverse_slope(w - here, t - n + sw - nw)
            to_e = stiffness[3, i] * _inverse_slope(e - here, t - n + se - ne)
            dirac = s.heaviside_px / (
                f32(math.pi) * (s.heaviside_px * s.heaviside_px + here * here)
            )
            pull = s.region_weight * log_odds[i]
            pull += s.length_weight * (to_n * n + to_s * t + to_w * w + to_e * e)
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


@kernel
def hand_over(
    old: Array, points: Array, starts: Array, nearest: Array, predicted: Array, change: Array
) -> Array:
    """A front at `points` that carries what the nearest points of `old` did.

    `predicted` is the prior's level set, and `change` what eq. 17 added to the flow.
    """
    front, normal = np.empty((len(old), points.shape[1]), f32), normals(points, starts)
    rows, columns = nearest.shape
    for i in range(points.shape[1]):
        y, x = points[Y, i], points[X, i]
        owner = nearest[min(max(round(y), 0), rows - 1), min(max(round(x), 0), columns - 1)]
        for row in range(len(old)):
            front[row, i] = old[row, owner]
        for axis in range(2):
            front[axis, i] = points[axis, i]
            front[state.PREDICTED + axis, i] = (
                points[axis, i] + sample(predicted, y, x) * normal[axis, i]
            )
            front[state.MOTION + axis, i] += sample(change[axis], y, x)
    return front
