"""The moves that fit a front to the image, once the flow has carried it.

Each stands for a term of eq. 16 and takes its weight, but moves the points along their normals
only. They are applied in turn: no energy is minimised, and the flow is not changed.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, subroutine
from cinetrack.curves.polygons import X, Y, mean_of, measure, normals, push
from cinetrack.curves.sampling import HALF, ONE, TWO, clip, f32, sample
from cinetrack.curves.smoothing import smooth
from cinetrack.tracking import state
from cinetrack.tracking.profiles import PROFILE_STEP_PX, in_sight, outside, profile_fit, profiles
from cinetrack.tracking.state import PREDICTED, PROFILE, PROFILE_SAMPLES

CENTRE = PROFILE_SAMPLES // 2
#: Weights of the profile's inner five samples in a match.
MATCH_WINDOW = (f32(0.14), f32(0.23), f32(0.27), f32(0.22), f32(0.14))
#: The damping of that match, as a share of the flow's smoothness weight.
DAMPING = f32(0.1)
#: A squared contrast below this, on the scale of 0 to 1, gives a weaker region force.
FAINT_SQUARED = f32(0.15) * f32(0.15)
#: The region force stops growing at this share of the contrast.
FORCE_LIMIT = f32(0.6)
#: The updates are sized for an edge at least this wide, as those of MR images are.
EDGE_WIDTH_PX = f32(2.5)
#: Extra updates on the frame after one that could not be trusted at all.
CATCHING_UP = f32(2)


@subroutine
def _bumps(front: Array, starts: Array, normal: Array, sigma: np.float32) -> Array:
    """How far outward the smoothed outline lies, less the local mean so that nothing shrinks."""
    y, x = smooth(front[Y], starts, sigma), smooth(front[X], starts, sigma)
    for i in range(len(y)):
        y[i] = (y[i] - front[Y, i]) * normal[Y, i] + (x[i] - front[X, i]) * normal[X, i]
    mean = smooth(y, starts, sigma)
    for i in range(len(y)):
        y[i] -= mean[i]
    return y


@subroutine
def _surroundings(seen: Array, starts: Array, sigma: np.float32) -> Array:
    """The grey level just outside each point, averaged along the outline."""
    levels = np.empty(seen.shape[1], f32)
    for i in range(len(levels)):
        levels[i] = outside(seen, i)
    return smooth(levels, starts, sigma)


@inlined
def _region_force(front: Array, i: int, level: np.float32) -> np.float32:
    force = (level - front[state.THRESHOLD, i]) * front[state.REGION_SLOPE, i]
    return clip(force, -FORCE_LIMIT, FORCE_LIMIT)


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


@subroutine
def calibrate_terms(
    front: Array, starts: Array, image: Array, is_wall: bool, settings: Array
) -> None:
    """Measure on the anchor all that keeps the user's own outline at rest."""
    s, normal = settings[0], normals(front, starts)
    seen, sigma = profiles(image, front, normal), s.threshold_smoothing
    level, around = smooth(seen[CENTRE], starts, sigma), _surroundings(seen, starts, sigma)
    step = smooth(front[state.CONTRAST], starts, sigma)
    bump = _bumps(front, starts, normal, s.shape_smoothing)
    share = _step_share(image, front, normal)
    for i in range(front.shape[1]):
        front[state.STEP_SHARE, i] = share
        front[state.THRESHOLD, i] = level[i] - around[i]
        # A wall's outside meets lung, fat and blood, so no one threshold marks it.
        if not (is_wall and front[state.ANCHOR_AREA, i] > 0):
            front[state.REGION_SLOPE, i] = step[i] / (step[i] * step[i] + FAINT_SQUARED)
        front[state.REST_FORCE, i] = _region_force(front, i, seen[CENTRE, i] - around[i])
        front[state.REST_BUMP, i] = bump[i]


@subroutine
def _profile_match(front: Array, starts: Array, seen: Array, settings: Array) -> Array:
    """One Gauss-Newton step along the normals, toward where the expected profiles lie."""
    s, count = settings[0], front.shape[1]
    pull, stiffness = np.zeros(count, f32), np.zeros(count, f32)
    mean_slope, mean_error = np.zeros(count, f32), np.zeros(count, f32)
    for k in range(1, PROFILE_SAMPLES - 1):
        weight = MATCH_WINDOW[k - 1]
        for i in range(count):
            expected = front[PROFILE + k + 1, i] - front[PROFILE + k - 1, i]
            slope = (expected + seen[k + 1, i] - seen[k - 1, i]) * (f32(0.25) / PROFILE_STEP_PX)
            error = front[PROFILE + k, i] - seen[k, i]
            pull[i] += weight * slope * error
            stiffness[i] += weight * slope * slope
            mean_slope[i] += weight * slope
            mean_error[i] += weight * error
    for i in range(count):
        # Taking the means out makes the match blind to a change of brightness.
        pull[i] -= mean_slope[i] * mean_error[i]
        stiffness[i] -= mean_slope[i] * mean_slope[i]
    pull = smooth(pull, starts, s.match_smoothing)
    stiffness = smooth(stiffness, starts, s.match_smoothing)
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
        first, end = starts[loop], starts[loop + 1]
        growth = measure(front, first, end)[0] / (front[state.ANCHOR_AREA, first] + 1e-6)
        change = abs(1 - math.sqrt(max(growth, 0.0)))
        for i in range(first, end):
            share[i] = max(1 - change / float(release), 0.0)
    return share


@subroutine
def observe(front: Array, starts: Array, image: Array, settings: Array) -> None:
    """Move the front toward its prediction, by its profiles and regions, and then smooth it."""
    s = settings[0]
    for i in range(front.shape[1]):
        # The coupling to the last frame counts for as much as that frame could be trusted.
        prior = s.prior_weight / (s.prior_weight + s.coupling_weight * front[state.TRUST, i])
        for axis in range(2):
            front[axis, i] += prior * (front[PREDICTED + axis, i] - front[axis, i])
    # After frames that could not be trusted, the outline has farther to go.
    for _ in range(1 + int(CATCHING_UP * (ONE - mean_of(front[state.TRUST])) + HALF)):
        normal, rest = normals(front, starts), _rest_share(front, starts, s.shape_release)
        seen = profiles(image, front, normal)
        move = _profile_match(front, starts, seen, settings)
        around = _surroundings(seen, starts, s.threshold_smoothing)
        stiffness = s.coupling_weight + s.prior_weight
        for i in range(len(move)):
            force = _region_force(front, i, seen[CENTRE, i] - around[i])
            force -= rest[i] * front[state.REST_FORCE, i]
            move[i] += s.region_weight / stiffness * force
            move[i] *= front[state.STEP_SHARE, i] * in_sight(image, front[Y, i], front[X, i])
        push(front, normal, move, ONE)
        bump = _bumps(front, starts, normal, s.shape_smoothing)
        for i in range(len(bump)):
            bump[i] -= rest[i] * front[state.REST_BUMP, i]
        push(front, normal, bump, s.length_weight / (s.length_weight + stiffness))
