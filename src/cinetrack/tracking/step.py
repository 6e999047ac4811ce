"""What both solvers do in a step: carry the front along the flow, update it, and record it."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.polygons import X, Y, loop_means, measure, normals
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, sampled
from cinetrack.tracking import state
from cinetrack.tracking.prior import kalman_update, predict
from cinetrack.tracking.profiles import contrast, in_sight, profile_fit, profiles
from cinetrack.tracking.state import MOTION, PREDICTED, PROFILE, TRUST, VARIANCE, VELOCITY
from cinetrack.tracking.trust import judge_trust

#: A change in much of the outline that outlasts this many frames is no artefact, and is learnt.
LASTING = f32(4.5)


@kernel
def advect(front: Array, starts: Array, flow: Array, direction: np.float32, report: Array) -> None:
    """Predict the front from its last motion (eq. 13), and carry it along `flow` (eq. 3)."""
    normal, count = normals(front, starts), front.shape[1]
    places = np.empty((2, count), f32)
    for axis in range(2):
        for i in range(count):
            # The flow is read a little inside, where the background's own motion matters less.
            places[axis, i] = front[axis, i] - front[state.INSET, i] * normal[axis, i]
    # A flow belongs to the moment midway between its frames.
    motion = sampled(flow, places)
    for axis in range(2):
        for i in range(count):
            places[axis, i] += HALF * direction * motion[axis, i]
    motion = sampled(flow, places)
    shift_y, shift_x = loop_means(motion[Y], starts), loop_means(motion[X], starts)
    deformation = ZERO
    for i in range(count):
        outward = (motion[Y, i] - shift_y[i]) * normal[Y, i]
        outward += (motion[X, i] - shift_x[i]) * normal[X, i]
        deformation += abs(outward)
        for axis in range(2):
            gained = motion[axis, i] + front[state.FLOW_GAIN, i] * outward * normal[axis, i]
            front[MOTION + axis, i] = direction * gained
            if front[VARIANCE, i] < 0:
                front[VELOCITY + axis, i] = direction * gained
        predict(front, i)
        for axis in range(2):
            front[axis, i] += front[MOTION + axis, i]
    report[state.DEFORMATION] = deformation / f32(count)


@kernel
def update(
    front: Array, starts: Array, image: Array, tolerance: np.float32, settings: Array, report: Array
) -> None:
    """Update an observed front, with R rising where trust falls, and learn its new look."""
    s, normal = settings[0], normals(front, starts)
    seen = profiles(image, front, normal)
    trust = judge_trust(front, starts, normal, image, seen, tolerance, s.surprise_px)
    count = front.shape[1]
    overall = loop_means(front[state.DISTRUSTED], starts)
    learning = profile_fit(front, starts)
    mismatch = support = expected_support = ZERO
    for i in range(count):
        # A flow is only as good as the worse of its two frames.
        flow_trust = min(trust[i], front[TRUST, i])
        for axis in range(2):
            if front[VARIANCE, i] < 0:
                # With no earlier flow, this one stood in for it; a bad one predicts nothing.
                front[PREDICTED + axis, i] -= (ONE - flow_trust) * front[VELOCITY + axis, i]
                front[VELOCITY + axis, i] = ZERO
            coasting = (ONE - flow_trust) * s.momentum * front[VELOCITY + axis, i]
            front[VELOCITY + axis, i] = flow_trust * front[MOTION + axis, i] + coasting
        kalman_update(front, i, s.prediction_variance, s.observation_variance / trust[i])
        front[TRUST, i] = trust[i]
        front[state.DISTRUSTED, i] = (front[state.DISTRUSTED, i] + ONE) * (ONE - trust[i])
        lasting = front[state.DISTRUSTED, i] > LASTING and overall[i] > HALF * LASTING
        learning[i] *= ONE if lasting else s.adaptation * trust[i]
        mismatch += ONE - trust[i]
        if in_sight(image, front[Y, i], front[X, i]):
            support += contrast(seen, i) * front[state.CONTRAST, i]
            expected_support += front[state.CONTRAST, i] * front[state.CONTRAST, i]
    for k in range(state.PROFILE_SAMPLES):
        for i in range(count):
            front[PROFILE + k, i] += learning[i] * (seen[k, i] - front[PROFILE + k, i])
    report[state.MISMATCH] = mismatch / f32(count)
    report[state.SUPPORT] = (max(support, ZERO) + f32(1e-6)) / (expected_support + f32(1e-6))
    report[state.AREA] = report[state.LENGTH] = ZERO
    for loop in range(len(starts) - 1):
        area, length, _, _ = measure(front, starts[loop], starts[loop + 1])
        report[state.AREA] += area
        report[state.LENGTH] += length


@kernel
def record(front: Array, starts: Array, row: int, outline: Array) -> None:
    """Write the points in rows `row` and `row + 1` to `outline`, tucked under their neighbours."""
    normal = normals(front, starts)
    for axis in range(2):
        for i in range(front.shape[1]):
            outline[axis, i] = front[row + axis, i] + front[state.TUCK, i] * normal[axis, i]
