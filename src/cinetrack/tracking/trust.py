"""How far an image can be trusted to show the outline. This is our addition to the prior."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import subroutine
from cinetrack.curves.polygons import X, Y, loop_means
from cinetrack.curves.sampling import ONE, ZERO, f32, zeros
from cinetrack.curves.smoothing import smooth
from cinetrack.tracking import state
from cinetrack.tracking.profiles import in_sight, profile_fit
from cinetrack.tracking.state import PREDICTED, PROFILE, PROFILE_SAMPLES, VELOCITY

#: Averaging the mismatch over this many points keeps noise from passing for an artefact.
MISMATCH_SMOOTHING = f32(7)
#: A change of brightness counts extra: an artefact brings one, and a small error of place does not.
BRIGHTNESS_WEIGHT = f32(1.4)
#: Growth of the whole loop counts little beside a local jump, since a heart's pace does change.
GROWTH_WEIGHT = f32(0.07)
#: Even with no noise, the pixel grid changes a sharp edge's profile by this share of its contrast.
PIXEL_STEPS = f32(0.17)
#: The weight of the whole loop's mismatch at each point: an artefact disturbs the flow all round.
OVERALL_WEIGHT = f32(0.25)
#: Frames that differ by less than this, on the scale of 0 to 1, always match.
LEAST_MISMATCH = 0.03
#: The usual mismatch may rise by this factor from one window to the next.
MISMATCH_GROWTH = 1.3


class Tolerance:
    """The squared difference from the expected image at which a pass's trust is a half."""

    def __init__(self, times_usual: float | None) -> None:
        self._factor, self._usual = (times_usual or 1e12) ** 2, math.inf

    def given(self, mismatch: float) -> np.float32:
        """For frames between which the flow leaves `mismatch`."""
        self._usual = max(min(mismatch, MISMATCH_GROWTH * self._usual), LEAST_MISMATCH**2)
        return f32(self._usual * self._factor)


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
    `surprise_px` from its prediction.
    """
    count = front.shape[1]
    excess, offset = zeros(count), zeros(count)
    for k in range(PROFILE_SAMPLES):
        for i in range(count):
            error = seen[k, i] - front[PROFILE + k, i]
            excess[i] += error * error / f32(PROFILE_SAMPLES)
            offset[i] += error / f32(PROFILE_SAMPLES)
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
        own, steps = jump[i] - growth[i], PIXEL_STEPS * front[state.CONTRAST, i]
        local = own * own + GROWTH_WEIGHT * growth[i] * growth[i]
        allowed = tolerance + steps * steps
        excess[i] = (excess[i] + BRIGHTNESS_WEIGHT * offset[i] * offset[i]) / allowed
        excess[i] *= fit[i] * in_sight(image, last[Y, i], last[X, i])
        excess[i] += local * per_square_px
    trust, overall = smooth(excess, starts, MISMATCH_SMOOTHING), loop_means(excess, starts)
    for i in range(count):
        pooled = min(trust[i] + OVERALL_WEIGHT * overall[i], f32(1e3))
        trust[i] = ONE / (ONE + pooled * pooled * pooled)
    return trust
