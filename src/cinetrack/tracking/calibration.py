"""What each point of a front learns on its anchor, whichever the solver."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.polygons import X, Y, mean_of, measure, normals, roundness
from cinetrack.curves.sampling import ONE, ZERO, f32, sample
from cinetrack.tracking import state
from cinetrack.tracking.profiles import contrast, outside, profiles
from cinetrack.tracking.state import PROFILE, PROFILE_SAMPLES, TRUST, VARIANCE

#: A rim this much darker than the cavity's core, as a share of the contrast, is all trabeculae.
TRABECULATED = 0.3
#: The flow gain starts at this roundness, and is whole this much above it.
GAIN_ROUNDNESS, GAIN_RAMP = 0.6, 0.2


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
    mean, blood, count = mean_of(core), 0.0, 1e-9
    for level in core:
        if (level - mean) * (mean - wall) >= 0:
            blood, count = blood + float(level), count + 1
    span = blood / count - wall
    return min(max((blood / count - rim) * span / (span * span + 0.0025) / TRABECULATED, 0.0), 1.0)
