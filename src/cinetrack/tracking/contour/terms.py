"""The coefficients of the energy, measured where the first guess of the flow has carried a front.

These parts are ours, and not the paper's:

- The match compares the profile across the outline with the one that the point expects, which
  remembers several frames, and is blind to a change of brightness. It counts less where no shift
  explains the difference.
- The region's log odds are a grey level's distance from a threshold that varies along the outline.
- The length term has its local mean taken out, so that it smooths and does not shrink.
- What the region and length terms do to the user's own outline is taken off, so that it is at rest.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, subroutine
from cinetrack.curves.polygons import X, Y, measure, normals
from cinetrack.curves.sampling import TWO, ZERO, f32, zeros
from cinetrack.curves.smoothing import smooth
from cinetrack.tracking import state
from cinetrack.tracking.contour.energy import BEND, PREDICTION, PULL, REGION, STIFFNESS, TERM_ROWS
from cinetrack.tracking.profiles import PROFILE_STEP_PX, in_sight, outside, profile_fit, profiles
from cinetrack.tracking.state import PREDICTED, PROFILE, PROFILE_SAMPLES

CENTRE = PROFILE_SAMPLES // 2
# These three were fitted on York and ACDC.
#: Weights of the profile's inner five samples in a match.
MATCH_WINDOW = (f32(0.105), f32(0.31), f32(0.355), f32(0.19), f32(0.04))
#: A match counts half where the best shift leaves this mean squared difference.
UNEXPLAINED = f32(0.0014)
#: A squared contrast below this, on the scale of 0 to 1, gives a weaker region force.
FAINT_SQUARED = f32(0.05)


@subroutine
def calibrate_terms(
    front: Array, starts: Array, image: Array, is_wall: bool, settings: Array
) -> None:
    """Measure, on the frame where a pass starts, all that keeps its outline at rest."""
    s, normal = settings[0], normals(front, starts)
    seen, sigma = profiles(image, front, normal), s.threshold_smoothing
    level, around = smooth(seen[CENTRE], starts, sigma), _surroundings(seen, starts, sigma)
    step = smooth(front[state.CONTRAST], starts, sigma)
    bends = _bends(front, starts, normal, s.shape_smoothing)
    for i in range(front.shape[1]):
        front[state.THRESHOLD, i] = level[i] - around[i]
        # A wall's outside meets lung, fat and blood, so no one threshold marks it.
        if not (is_wall and front[state.ANCHOR_AREA, i] > 0):
            front[state.REGION_SLOPE, i] = step[i] / (step[i] * step[i] + FAINT_SQUARED)
        front[state.REST_FORCE, i] = _region_force(front, i, seen[CENTRE, i] - around[i])
        front[state.REST_BEND, i] = bends[i]


@subroutine
def measure_terms(
    front: Array, starts: Array, normal: Array, image: Array, settings: Array
) -> Array:
    """The terms (rows, points) of the energy on `image`. Beyond its edge it has no say."""
    s, terms = settings[0], zeros((TERM_ROWS, front.shape[1]))
    seen, rest = profiles(image, front, normal), _rest_share(front, starts, s.shape_release)
    around, fit = _surroundings(seen, starts, s.threshold_smoothing), profile_fit(front, starts)
    bends = _bends(front, starts, normal, s.shape_smoothing)
    sight = np.empty(front.shape[1], f32)
    for i in range(front.shape[1]):
        sight[i] = in_sight(image, front[Y, i], front[X, i])
        terms[BEND, i] = bends[i] - rest[i] * front[state.REST_BEND, i]
        for axis in range(2):
            terms[PREDICTION, i] += (front[PREDICTED + axis, i] - front[axis, i]) * normal[axis, i]
        fit[i] *= s.match_gain * sight[i]
    for i in range(front.shape[1]):
        stiffness, pull = _match(front, seen, i)
        terms[STIFFNESS, i], terms[PULL, i] = fit[i] * stiffness, fit[i] * pull
    for k in range(1, PROFILE_SAMPLES - 1):
        for i in range(front.shape[1]):
            force = _region_force(front, i, seen[k, i] - around[i])
            terms[REGION + k, i] = sight[i] * (rest[i] * front[state.REST_FORCE, i] - force)
    return terms


@inlined
def _match(front: Array, seen: Array, i: int) -> tuple[np.float32, np.float32]:
    """The stiffness and pull of profile `i`'s squared mismatch, to first order in the flow."""
    stiffness = pull = squares = mean_slope = mean_error = ZERO
    for k in range(1, PROFILE_SAMPLES - 1):
        expected = front[PROFILE + k + 1, i] - front[PROFILE + k - 1, i]
        slope = (expected + seen[k + 1, i] - seen[k - 1, i]) * (f32(0.25) / PROFILE_STEP_PX)
        error, weight = front[PROFILE + k, i] - seen[k, i], MATCH_WINDOW[k - 1]
        stiffness += weight * slope * slope
        pull += weight * slope * error
        squares += weight * error * error
        mean_slope += weight * slope
        mean_error += weight * error
    stiffness, pull = stiffness - mean_slope * mean_slope, pull - mean_slope * mean_error
    left = squares - mean_error * mean_error - pull * pull / (stiffness + f32(1e-4))
    share = UNEXPLAINED / (UNEXPLAINED + max(left, ZERO))
    return share * stiffness, share * pull


@inlined
def _region_force(front: Array, i: int, level: np.float32) -> np.float32:
    return f32((level - front[state.THRESHOLD, i]) * front[state.REGION_SLOPE, i])


@subroutine
def _surroundings(seen: Array, starts: Array, sigma: np.float32) -> Array:
    """The grey level just outside each point, averaged along the outline."""
    levels = np.empty(seen.shape[1], f32)
    for i in range(len(levels)):
        levels[i] = outside(seen, i)
    return smooth(levels, starts, sigma)


@subroutine
def _bends(front: Array, starts: Array, normal: Array, sigma: np.float32) -> Array:
    """The outline's curvature at each point, less its local mean."""
    bends = zeros(front.shape[1])
    for loop in range(len(starts) - 1):
        before, i = starts[loop + 1] - 2, starts[loop + 1] - 1
        for after in range(starts[loop], starts[loop + 1]):
            for axis in range(2):
                bulge = TWO * front[axis, i] - front[axis, before] - front[axis, after]
                bends[i] += bulge * normal[axis, i]
            before, i = i, after
    mean = smooth(bends, starts, sigma)
    for i in range(len(bends)):
        bends[i] -= mean[i]
    return bends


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
