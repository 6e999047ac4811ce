"""The grey levels across the outline, and what each point learns from them on its anchor."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.curves.polygons import X, Y, mean_of, measure, normals, roundness
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, sampled, u64
from cinetrack.tracking import state
from cinetrack.tracking.state import PROFILE, PROFILE_SAMPLES, TRUST, VARIANCE

PROFILE_STEP_PX = f32(1.2)
#: A loop shorter than this is narrower than its profiles, so they say little about it.
SHORT_LOOP_PX = 24.0
#: A rim this much darker than the cavity's core, as a share of the contrast, is all trabeculae.
TRABECULATED = 0.3
#: The flow gain starts at this roundness, and is whole this much above it.
GAIN_ROUNDNESS, GAIN_RAMP = 0.6, 0.2


@subroutine
def profiles(image: Array, front: Array, normal: Array) -> Array:
    """`image` across the outline at each point, from inside to outside: (samples, points)."""
    count = front.shape[1]
    places = np.empty((2, PROFILE_SAMPLES * count), f32)
    for k in range(PROFILE_SAMPLES):
        distance = f32(k - PROFILE_SAMPLES // 2) * PROFILE_STEP_PX
        for i in range(count):
            for axis in range(2):
                places[axis, u64(k * count + i)] = front[axis, i] + distance * normal[axis, i]
    return sampled(image, places).reshape(PROFILE_SAMPLES, count)


@subroutine
def profile_fit(front: Array, starts: Array) -> Array:
    """For each point, 1 on a loop that is wide enough for profiles, falling to 0 as it closes."""
    fit = np.empty(front.shape[1], f32)
    for loop in range(len(starts) - 1):
        share = min(measure(front, starts[loop], starts[loop + 1])[1] / SHORT_LOOP_PX, 1.0)
        for i in range(u64(starts[loop]), u64(starts[loop + 1])):
            fit[i] = share * share * share * share
    return fit


@inlined
def in_sight(image: Array, y: np.float32, x: np.float32) -> bool:
    """Whether a point is on the image, which otherwise has nothing to say of it."""
    return bool(0 <= y <= image.shape[0] - 1 and 0 <= x <= image.shape[1] - 1)


@inlined
def outside(seen: Array, i: int) -> np.float32:
    """The grey level at the outer end of profile `i`."""
    return f32(HALF * (seen[PROFILE_SAMPLES - 2, i] + seen[PROFILE_SAMPLES - 1, i]))


@inlined
def contrast(seen: Array, i: int) -> np.float32:
    """The inner end of profile `i` less its outer end."""
    return f32(HALF * (seen[0, i] + seen[1, i]) - outside(seen, i))


@kernel
def calibrate(front: Array, starts: Array, image: Array, is_wall: bool, settings: Array) -> None:
    """Measure the outline's look, and set how the flow is to be read on it."""
    s, seen = settings[0], profiles(image, front, normals(front, starts))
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
            front[VARIANCE, i], front[TRUST, i] = -ONE, ONE
            for k in range(PROFILE_SAMPLES):
                front[PROFILE + k, i] = seen[k, i]


@subroutine
def _trabeculation(image: Array, front: Array, first: int, end: int, seen: Array) -> float:
    """From 0 to 1, how much the rim of a cavity looks like its wall."""
    _, _, centre_y, centre_x = measure(front, first, end)
    places, rim, wall = np.empty((2, end - first), f32), 0.0, 0.0
    for i in range(first, end):
        places[Y, i - first] = 0.55 * centre_y + 0.45 * front[Y, i]
        places[X, i - first] = 0.55 * centre_x + 0.45 * front[X, i]
        rim += float(contrast(seen, i) + outside(seen, i)) / (end - first)
        wall += float(outside(seen, i)) / (end - first)
    core = sampled(image, places)[0]
    # Blood is the half of the core that is least like the wall, bright or dark.
    mean, blood, count = mean_of(core), 0.0, 1e-9
    for i in range(len(core)):
        if (core[i] - mean) * (mean - wall) >= 0:
            blood, count = blood + core[i], count + 1
    span = blood / count - wall
    return min(max((blood / count - rim) * span / (span * span + 0.0025) / TRABECULATED, 0.0), 1.0)
