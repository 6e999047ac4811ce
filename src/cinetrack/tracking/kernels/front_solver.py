"""Eq. 16 minimised on the front alone, with its terms calibrated on the anchor.

For a level set that is a signed distance, every term but the flow's is a sum along the outline,
and the only unknown is how far each point moves along its normal.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.curves.polygons import X, Y, measure, normals, push, roundness
from cinetrack.curves.sampling import HALF, ONE, TWO, ZERO, clip, f32, sample
from cinetrack.curves.smoothing import smooth
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.profiles import (
    PROFILE_STEP_PX,
    contrast,
    in_sight,
    outside,
    profile_fit,
    profiles,
)
from cinetrack.tracking.kernels.state import PREDICTED, PROFILE, PROFILE_SAMPLES

CENTRE = PROFILE_SAMPLES // 2
#: Weights of the profile's inner five samples in a match.
MATCH_WINDOW = (f32(0.14), f32(0.23), f32(0.27), f32(0.22), f32(0.14))
#: The flow's damping along the front, as a share of its smoothness weight.
DAMPING = f32(0.1)
#: Contrasts below this, on the scale of 0 to 1, give a weaker region force.
FAINT_CONTRAST = f32(0.15)
#: The region force stops growing at this share of the contrast.
FORCE_LIMIT = f32(0.6)
#: A rim this much darker than the cavity's core, as a share of the contrast, is all trabeculae.
TRABECULATED = 0.3
#: The flow gain starts at this roundness, and is whole this much above it.
GAIN_ROUNDNESS, GAIN_RAMP = 0.6, 0.2
#: The updates are sized for an edge at least this wide, as those of MR images are.
EDGE_WIDTH_PX = f32(2.5)
#: Extra updates on the frame after one that could not be trusted at all.
CATCHING_UP = f32(2)
#: The radius of a closed cavity, which seldom covers a pixel.
CLOSED_PX = 0.3
#: Below this area and length, a loop is too small to keep from tangling.
CLOSING_AREA, CLOSING_LENGTH = 16.0, 40.0


@subroutine
def _mean(values: Array) -> np.float32:
    total = ZERO
    for value in values:
        total += value
    return total / f32(len(values))


@subroutine
def _bumps(front: Array, starts: Array, normal: Array, sigma: np.float32) -> Array:
    """Each point's way out to the smoothed outline, less its local mean, which would shrink it."""
    y, x = smooth(front[Y], starts, sigma), smooth(front[X], starts, sigma)
    for i in range(len(y)):
        y[i] = (y[i] - front[Y, i]) * normal[Y, i] + (x[i] - front[X, i]) * normal[X, i]
    mean = smooth(y, starts, sigma)
    for i in range(len(y)):
        y[i] -= mean[i]
    return y


@subroutine
def _surroundings(seen: Array, starts: Array, sigma: np.float32) -> Array:
    levels = np.empty(seen.shape[1], f32)
    for i in range(len(levels)):
        levels[i] = outside(seen, i)
    return smooth(levels, starts, sigma)


@inlined
def _region_force(front: Array, i: int, level: np.float32) -> np.float32:
    force = (level - front[state.THRESHOLD, i]) * front[state.REGION_SLOPE, i]
    return clip(force, -FORCE_LIMIT, FORCE_LIMIT)


@subroutine
def _trabeculation(image: Array, front: Array, first: int, end: int, seen: Array) -> float:
    """From 0 to 1, how much the rim of a cavity looks like its wall."""
    _, _, centre_y, centre_x = measure(front, first, end)
    core, rim, wall = np.empty(end - first, f32), 0.0, 0.0
    for i in range(first, end):
        core[i - first] = sample(
            image,
            f32(0.55 * centre_y + 0.45 * front[Y, i]),
            f32(0.55 * centre_x + 0.45 * front[X, i]),
        )
        rim += float(contrast(seen, i) + outside(seen, i)) / len(core)
        wall += float(outside(seen, i)) / len(core)
    # Blood is the half of the core that is least like the wall, bright or dark.
    mean, blood, count = _mean(core), 0.0, 1e-9
    for level in core:
        if (level - mean) * (mean - wall) >= 0:
            blood, count = blood + float(level), count + 1
    span = blood / count - wall
    return min(max((blood / count - rim) * span / (span * span + 0.0025) / TRABECULATED, 0.0), 1.0)


@subroutine
def _step_share(image: Array, front: Array, normal: Array) -> np.float32:
    """The outline's edge width over `EDGE_WIDTH_PX`, and 1 at most."""
    along = total = f32(1e-6)
    for i in range(front.shape[1]):
        dy, dx = HALF * normal[Y, i], HALF * normal[X, i]
        slope = sample(image, front[Y, i] - dy, front[X, i] - dx)
        slope -= sample(image, front[Y, i] + dy, front[X, i] + dx)
        along += slope * front[state.CONTRAST, i]
        total += front[state.CONTRAST, i] * front[state.CONTRAST, i]
    return ONE / clip(EDGE_WIDTH_PX * along / total, ONE, EDGE_WIDTH_PX)


@kernel
def calibrate(front: Array, starts: Array, image: Array, is_wall: bool, settings: Array) -> None:
    """Measure on the anchor all that keeps the user's own outline at rest."""
    s, normal = settings[0], normals(front, starts)
    seen = profiles(image, front, normal)
    for loop in range(len(starts) - 1):
        first, end = starts[loop], starts[loop + 1]
        area, length, _, _ = measure(front, first, end)
        share = min(max((roundness(area, length) - GAIN_ROUNDNESS) / GAIN_RAMP, 0.0), 1.0)
        share *= not is_wall
        gain = s.flow_gain * share * _trabeculation(image, front, first, end, seen)
        for i in range(first, end):
            front[state.ANCHOR_AREA, i] = area
            front[state.FLOW_GAIN, i], front[state.CONTRAST, i] = gain, contrast(seen, i)
            front[state.INSET, i] = ZERO if is_wall else s.flow_inset_px
    sigma = s.threshold_smoothing
    level, around = smooth(seen[CENTRE], starts, sigma), _surroundings(seen, starts, sigma)
    step, bump = (
        smooth(front[state.CONTRAST], starts, sigma),
        _bumps(front, starts, normal, s.shape_smoothing),
    )
    step_share = _step_share(image, front, normal)
    for i in range(front.shape[1]):
        front[state.STEP_SHARE, i] = step_share
        front[state.VARIANCE, i], front[state.TRUST, i] = -ONE, ONE
        front[state.THRESHOLD, i] = level[i] - around[i]
        # A wall's outside meets lung, fat and blood, so no one threshold marks it.
        if not (is_wall and front[state.ANCHOR_AREA, i] > 0):
            front[state.REGION_SLOPE, i] = step[i] / (
                step[i] * step[i] + FAINT_CONTRAST * FAINT_CONTRAST
            )
        front[state.REST_FORCE, i] = _region_force(front, i, seen[CENTRE, i] - around[i])
        front[state.REST_BUMP, i] = bump[i]
        for k in range(PROFILE_SAMPLES):
            front[PROFILE + k, i] = seen[k, i]


@subroutine
def _flow_update(front: Array, starts: Array, seen: Array, settings: Array) -> Array:
    """Eq. 17 along the normals: one Gauss-Newton step that matches the expected profiles."""
    s, count = settings[0], front.shape[1]
    pull, stiffness = np.zeros(count, f32), np.zeros(count, f32)
    mean_slope, mean_error = np.zeros(count, f32), np.zeros(count, f32)
    for k in range(1, PROFILE_SAMPLES - 1):
        weight = MATCH_WINDOW[k - 1]
        for i in range(count):
            slope = (
                front[PROFILE + k + 1, i]
                - front[PROFILE + k - 1, i]
                + seen[k + 1, i]
                - seen[k - 1, i]
            )
            slope *= f32(0.25) / PROFILE_STEP_PX
            error = front[PROFILE + k, i] - seen[k, i]
            pull[i] += weight * slope * error
            stiffness[i] += weight * slope * slope
            mean_slope[i] += weight * slope
            mean_error[i] += weight * error
    for i in range(count):
        # Taking the means out makes the match blind to a change of brightness.
        pull[i] -= mean_slope[i] * mean_error[i]
        stiffness[i] -= mean_slope[i] * mean_slope[i]
    pull, stiffness = (
        smooth(pull, starts, s.match_smoothing),
        smooth(stiffness, starts, s.match_smoothing),
    )
    fit = profile_fit(front, starts)
    damping = DAMPING * s.smoothness_weight / s.match_weight
    for i in range(count):
        pull[i] = clip(fit[i] * s.match_gain * pull[i] / (stiffness[i] + damping), -TWO, TWO)
    return pull


@subroutine
def _rest_share(front: Array, starts: Array, release: np.float32) -> Array:
    """How much of the anchor's own detail still holds: all until the outline changes size."""
    share = np.empty(front.shape[1], f32)
    for loop in range(len(starts) - 1):
        area = measure(front, starts[loop], starts[loop + 1])[0]
        change = abs(
            1 - math.sqrt(max(area / (front[state.ANCHOR_AREA, starts[loop]] + 1e-6), 0.0))
        )
        for i in range(starts[loop], starts[loop + 1]):
            share[i] = max(1 - change / float(release), 0.0)
    return share


@subroutine
def observe(front: Array, starts: Array, image: Array, settings: Array) -> None:
    """Take a front that the flow has carried to the minimum of eq. 16, a term at a time."""
    s = settings[0]
    for i in range(front.shape[1]):
        # The coupling to the last frame counts for as much as that frame could be trusted.
        prior = s.prior_weight / (s.prior_weight + s.coupling_weight * front[state.TRUST, i])
        for axis in range(2):
            front[axis, i] += prior * (front[PREDICTED + axis, i] - front[axis, i])
    # After frames that could not be trusted, the outline has farther to go.
    for _ in range(1 + int(CATCHING_UP * (ONE - _mean(front[state.TRUST])) + HALF)):
        normal, rest = normals(front, starts), _rest_share(front, starts, s.shape_release)
        seen = profiles(image, front, normal)
        move, around = (
            _flow_update(front, starts, seen, settings),
            _surroundings(seen, starts, s.threshold_smoothing),
        )
        stiffness = s.coupling_weight + s.prior_weight
        for i in range(len(move)):
            force = (
                _region_force(front, i, seen[CENTRE, i] - around[i])
                - rest[i] * front[state.REST_FORCE, i]
            )
            move[i] += s.region_weight / stiffness * force
            move[i] *= front[state.STEP_SHARE, i] * in_sight(image, front[Y, i], front[X, i])
        push(front, normal, move, ONE)
        bump = _bumps(front, starts, normal, s.shape_smoothing)
        for i in range(len(bump)):
            bump[i] -= rest[i] * front[state.REST_BUMP, i]
        push(front, normal, bump, s.length_weight / (s.length_weight + stiffness))


@subroutine
def keep_closing_loops(front: Array, starts: Array) -> None:
    """Make a loop that is closing a circle at rest, so that it cannot pass through itself."""
    for loop in range(len(starts) - 1):
        first, end = starts[loop], starts[loop + 1]
        area, length, centre_y, centre_x = measure(front, first, end)
        if area < CLOSING_AREA < front[state.ANCHOR_AREA, first] / 2 and length < CLOSING_LENGTH:
            radius = max(math.sqrt(max(area, 0.0) / math.pi), CLOSED_PX)
            start = math.atan2(front[Y, first] - centre_y, front[X, first] - centre_x)
            for i in range(first, end):
                angle = start + 2 * math.pi * (i - first) / (end - first)
                front[Y, i] = centre_y + radius * math.sin(angle)
                front[X, i] = centre_x + radius * math.cos(angle)
                front[state.VELOCITY, i] = front[state.VELOCITY + 1, i] = ZERO
