"""Grey levels across the outline, and how far they can be trusted to show it."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, subroutine
from cinetrack.curves.polygons import X, Y, loop_means, measure
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, sample
from cinetrack.curves.smoothing import smooth
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.state import (
    PREDICTED,
    PROFILE,
    PROFILE_SAMPLES,
    TRUST,
    VELOCITY,
)

PROFILE_STEP_PX = f32(1.2)
#: Averaging the mismatch over this many points keeps noise from passing for an artefact.
MISMATCH_SMOOTHING = f32(7)
#: A small error of place changes a profile's shape, and an artefact its brightness too.
BRIGHTNESS_WEIGHT = f32(1.4)
#: A heart changes pace all round at once, so that surprises far less than a local jump.
GROWTH_WEIGHT = f32(0.07)
#: Profiles reach right across a shorter loop, and change as it opens or closes with no artefact.
SHORT_LOOP_PX = 24.0
#: Even with no noise, pixels change the profile of a sharp edge by this share of its contrast.
PIXEL_STEPS = f32(0.17)
#: An artefact anywhere on a loop disturbs the flow all round it.
OVERALL_WEIGHT = f32(0.25)


@subroutine
def profiles(image: Array, front: Array, normal: Array) -> Array:
    """`image` across the outline at each point, from inside to outside: (samples, points)."""
    result = np.empty((PROFILE_SAMPLES, front.shape[1]), f32)
    for k in range(PROFILE_SAMPLES):
        distance = f32(k - PROFILE_SAMPLES // 2) * PROFILE_STEP_PX
        for i in range(front.shape[1]):
            y, x = front[Y, i] + distance * normal[Y, i], front[X, i] + distance * normal[X, i]
            result[k, i] = sample(image, y, x)
    return result


@subroutine
def profile_fit(front: Array, starts: Array) -> Array:
    """For each point, 1 on a loop that is wide enough for profiles, falling to 0 as it closes."""
    fit = np.empty(front.shape[1], f32)
    for loop in range(len(starts) - 1):
        share = min(measure(front, starts[loop], starts[loop + 1])[1] / SHORT_LOOP_PX, 1.0)
        for i in range(starts[loop], starts[loop + 1]):
            fit[i] = share * share * share * share
    return fit


@inlined
def in_sight(image: Array, y: np.float32, x: np.float32) -> bool:
    """Whether a point is on the image, which otherwise has nothing to say of it."""
    return bool(0 <= y <= image.shape[0] - 1 and 0 <= x <= image.shape[1] - 1)


@inlined
def outside(seen: Array, i: int) -> np.float32:
    return f32(HALF * (seen[PROFILE_SAMPLES - 2, i] + seen[PROFILE_SAMPLES - 1, i]))


@inlined
def contrast(seen: Array, i: int) -> np.float32:
    return f32(HALF * (seen[0, i] + seen[1, i]) - outside(seen, i))


@subroutine
def judge_trust(
    front: Array,
    starts: Array,
    normal: Array,
    image: Array,
    seen: Array,
    tolerance: np.float32,
    surprise_px: np.float32,
) -> Array:
    """How far each point's profile, `seen`, and its place are as expected.

    It is a half where the profile's squared error is `tolerance`, or where the point lies
    `surprise_px` from a prediction that could be trusted.
    """
    count = front.shape[1]
    excess, offset = np.zeros(count, f32), np.zeros(count, f32)
    for k in range(PROFILE_SAMPLES):
        now, expected = seen[k], front[PROFILE + k]
        for i in range(count):
            excess[i] += (now[i] - expected[i]) * (now[i] - expected[i]) / f32(PROFILE_SAMPLES)
            offset[i] += (now[i] - expected[i]) / f32(PROFILE_SAMPLES)
    last = np.empty((2, count), f32)
    for axis in range(2):
        for i in range(count):
            last[axis, i] = front[PREDICTED + axis, i] - front[VELOCITY + axis, i]
    fit = profile_fit(last, starts)
    per_square_px = ONE / (surprise_px * surprise_px) if surprise_px else ZERO
    jump = np.empty(count, f32)
    for i in range(count):
        jump[i] = (front[Y, i] - front[PREDICTED, i]) * normal[Y, i]
        jump[i] += (front[X, i] - front[PREDICTED + 1, i]) * normal[X, i]
    growth = loop_means(jump, starts)
    for i in range(count):
        local = (jump[i] - growth[i]) ** 2 + GROWTH_WEIGHT * growth[i] ** 2
        allowed = tolerance + (PIXEL_STEPS * front[state.CONTRAST, i]) ** 2
        excess[i] = (excess[i] + BRIGHTNESS_WEIGHT * offset[i] * offset[i]) / allowed
        excess[i] *= fit[i] * in_sight(image, last[Y, i], last[X, i])
        excess[i] += local * per_square_px * front[TRUST, i]
    trust, overall = smooth(excess, starts, MISMATCH_SMOOTHING), loop_means(excess, starts)
    for i in range(count):
        pooled = min(trust[i] + OVERALL_WEIGHT * overall[i], f32(1e3))
        trust[i] = ONE / (ONE + pooled * pooled * pooled)
    return trust
