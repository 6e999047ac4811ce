"""What carries an outline to the next frame: the flow, the prediction and the Kalman update."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.front import X, Y, loop_means, measure, normals, smooth
from cinetrack.tracking.kernels.sampling import HALF, ONE, ZERO, f32, sample
from cinetrack.tracking.kernels.state import (
    MOTION,
    OBSERVED,
    PREDICTED,
    PROFILE,
    PROFILE_SAMPLES,
    TRUST,
    VARIANCE,
    VELOCITY,
)

PROFILE_STEP_PX = f32(1.2)
#: Averaging the mismatch over this many points keeps noise from passing for an artefact.
MISMATCH_SMOOTHING = f32(7)
#: A small error of place changes a profile's shape, and an artefact its brightness too.
BRIGHTNESS_WEIGHT = f32(1.4)
#: A heart changes pace all round at once, so that surprises far less than a local jump.
GROWTH_WEIGHT = f32(0.07)
#: A change in much of the outline that outlasts this many frames is no artefact, and is learnt.
LASTING = f32(4.5)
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


@kernel
def advect(front: Array, starts: Array, flow: Array, direction: np.float32, report: Array) -> None:
    """Predict the front from its last motion (eq. 13), and carry it along `flow` (eq. 3)."""
    normal = normals(front, starts)
    flow_y, flow_x = flow[0], flow[1]
    for i in range(front.shape[1]):
        # The flow is read a little inside, where the background's own motion matters less.
        inset = front[state.INSET, i]
        y, x = front[Y, i] - inset * normal[Y, i], front[X, i] - inset * normal[X, i]
        y, x = (
            y + HALF * direction * sample(flow_y, y, x),
            x + HALF * direction * sample(flow_x, y, x),
        )
        front[MOTION, i] = direction * sample(flow_y, y, x)
        front[MOTION + 1, i] = direction * sample(flow_x, y, x)
    shift_y, shift_x = loop_means(front[MOTION], starts), loop_means(front[MOTION + 1], starts)
    deformation = ZERO
    for i in range(front.shape[1]):
        outward = (front[MOTION, i] - shift_y[i]) * normal[Y, i]
        outward += (front[MOTION + 1, i] - shift_x[i]) * normal[X, i]
        deformation += abs(outward)
        for axis in range(2):
            front[MOTION + axis, i] += front[state.FLOW_GAIN, i] * outward * normal[axis, i]
            if front[VARIANCE, i] < 0:
                front[VELOCITY + axis, i] = front[MOTION + axis, i]
            front[PREDICTED + axis, i] = front[axis, i] + front[VELOCITY + axis, i]
            front[axis, i] += front[MOTION + axis, i]
    report[state.DEFORMATION] = deformation / f32(front.shape[1])


@subroutine
def _trust(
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


@kernel
def update(
    front: Array, starts: Array, image: Array, tolerance: np.float32, settings: Array, report: Array
) -> None:
    """The Kalman update (eq. 19) of an observed front, with R rising where trust falls."""
    s, normal = settings[0], normals(front, starts)
    seen = profiles(image, front, normal)
    trust, count = (
        _trust(front, starts, normal, image, seen, tolerance, s.surprise_px),
        front.shape[1],
    )
    overall = loop_means(front[state.DISTRUSTED], starts)
    fit = profile_fit(front, starts)
    mismatch = support = expected_support = ZERO
    for i in range(count):
        # A flow is only as good as the worse of its two frames.
        flow_trust = min(trust[i], front[TRUST, i])
        first = front[VARIANCE, i] < 0
        variance = max(front[VARIANCE, i], ZERO) + s.prediction_variance
        gain = variance / (variance + s.observation_variance / trust[i])
        for axis in range(2):
            if first:
                # With no earlier flow, this one stood in for it; a bad one predicts nothing.
                front[PREDICTED + axis, i] -= (ONE - flow_trust) * front[VELOCITY + axis, i]
                front[VELOCITY + axis, i] = ZERO
            front[OBSERVED + axis, i] = front[axis, i]
            front[axis, i] += (ONE - gain) * (front[PREDICTED + axis, i] - front[axis, i])
            coasting = (ONE - flow_trust) * s.momentum * front[VELOCITY + axis, i]
            front[VELOCITY + axis, i] = flow_trust * front[MOTION + axis, i] + coasting
        front[VARIANCE, i], front[TRUST, i] = (ONE - gain) * variance, trust[i]
        front[state.DISTRUSTED, i] = (front[state.DISTRUSTED, i] + ONE) * (ONE - trust[i])
        lasting = front[state.DISTRUSTED, i] > LASTING and overall[i] > HALF * LASTING
        learning = ONE if lasting else s.adaptation * trust[i]
        for k in range(PROFILE_SAMPLES):
            front[PROFILE + k, i] += fit[i] * learning * (seen[k, i] - front[PROFILE + k, i])
        mismatch += ONE - trust[i]
        if in_sight(image, front[Y, i], front[X, i]):
            support += contrast(seen, i) * front[state.CONTRAST, i]
            expected_support += front[state.CONTRAST, i] * front[state.CONTRAST, i]
    report[state.MISMATCH] = mismatch / f32(count)
    report[state.SUPPORT] = (max(support, ZERO) + f32(1e-6)) / (expected_support + f32(1e-6))
    report[state.AREA] = report[state.LENGTH] = ZERO
    for loop in range(len(starts) - 1):
        area, length, _, _ = measure(front, starts[loop], starts[loop + 1])
        report[state.AREA] += area
        report[state.LENGTH] += length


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
