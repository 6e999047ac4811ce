"""Eq. 16 restricted to the outline, and its minimum over the flow and the outline together.

Each point has two unknowns, both in pixels along its outward normal, from where the first guess of
the flow carried it: the *change* to the flow, and the *offset* of the outline. So the last outline,
warped by the flow, lies at the change, and eq. 4 is the square of the offset less the change.
`terms` measures the coefficients, and says which parts of them are ours.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, subroutine
from cinetrack.curves.sampling import HALF, ONE, ZERO, clip, f32, u64
from cinetrack.tracking.contour import cyclic
from cinetrack.tracking.contour.cyclic import HOLD
from cinetrack.tracking.profiles import PROFILE_STEP_PX
from cinetrack.tracking.state import PROFILE_SAMPLES

# Rows of the unknowns.
CHANGE, OFFSET = 0, 1

# Rows of the terms.
STIFFNESS = 0  # the squared mismatch is stiffness·change² - 2·pull·change, and a constant
PULL = 1
BEND = 2  # the length gained by a pixel of offset
PREDICTION = 3  # the offset of the dynamic prior
REGION = 4  # the cost of having inside each place of the profile; 0 at its two ends
TERM_ROWS = REGION + PROFILE_SAMPLES

#: Brings γ1 and γ2, which weigh squared grey levels, to the scale of the rest, which weigh px².
FLOW_SCALE = f32(4600)
#: A change strains the flow across the outline, since farther off it stays the first guess, and
#: along the outline. These weigh the two. All three were fitted on York and ACDC.
ACROSS, ALONG = f32(0.012), f32(0.17)
#: A step that gains less than this a point, times γ6, is not taken: it is about 0.04 px.
SETTLED = f32(1e-3)
MOST_STEPS = 100


@inlined
def _flow_weights(settings: Array) -> tuple[np.float32, np.float32, np.float32]:
    """The weights of the match, and of the change's slope across the outline and along it."""
    s = settings[0]
    smoothness = FLOW_SCALE * s.smoothness_weight
    along = ALONG * s.match_smoothing * s.match_smoothing
    return FLOW_SCALE * s.match_weight, smoothness * ACROSS, smoothness * along


@inlined
def _region(terms: Array, i: int, offset: np.float32) -> tuple[np.float32, np.float32]:
    """The region's cost along normal `i`, summed from inside up to `offset`, and its slope."""
    place, total, slope = offset / PROFILE_STEP_PX + f32(PROFILE_SAMPLES // 2), ZERO, ZERO
    for k in range(PROFILE_SAMPLES - 1):
        part, inner = clip(place - f32(k), ZERO, ONE), terms[REGION + k, i]
        rise = part * (terms[REGION + k + 1, i] - inner)
        total, slope = total + part * (inner + HALF * rise), slope + rise
    return PROFILE_STEP_PX * total, slope


@inlined
def _steepest(terms: Array, i: int) -> np.float32:
    """The most that the slope of `_region` rises by in a pixel."""
    rise = ZERO
    for k in range(REGION + 1, TERM_ROWS):
        rise = max(rise, terms[k, i] - terms[k - 1, i])
    return rise / PROFILE_STEP_PX


@subroutine
def energy(terms: Array, starts: Array, unknowns: Array, settings: Array) -> np.float32:
    """Eq. 16 on the outline, less what neither unknown changes."""
    s, (match, across, along), total = settings[0], _flow_weights(settings), ZERO
    changes, offsets = unknowns[CHANGE], unknowns[OFFSET]
    for i in range(len(changes)):
        change, offset = changes[i], offsets[i]
        surprise, slip = offset - terms[PREDICTION, i], offset - change
        total += (
            match * (HALF * terms[STIFFNESS, i] * change - terms[PULL, i]) * change
            + across * HALF * change * change
            + s.region_weight * _region(terms, i, offset)[0]
            + s.length_weight * terms[BEND, i] * offset
            + s.prior_weight * HALF * surprise * surprise
            + s.coupling_weight * HALF * slip * slip
        )
    total += along * _roughness(changes, starts) + s.length_weight * _roughness(offsets, starts)
    return f32(total)


@subroutine
def _roughness(values: Array, starts: Array) -> np.float32:
    """Half the sum of the squared differences between neighbours."""
    total = ZERO
    for loop in range(len(starts) - 1):
        last = values[starts[loop + 1] - 1]
        for i in range(u64(starts[loop]), u64(starts[loop + 1])):
            total, last = total + (values[i] - last) * (values[i] - last), values[i]
    return HALF * total


@subroutine
def systems_of(terms: Array, starts: Array, settings: Array) -> Array:
    """What a step solves for each unknown, factorised, since no step changes it."""
    s, (match, across, along), count = settings[0], _flow_weights(settings), terms.shape[1]
    systems = np.empty((2, cyclic.ROWS, count), f32)
    for i in range(count):
        systems[CHANGE, HOLD, i] = match * terms[STIFFNESS, i] + across + s.coupling_weight
    for i in range(count):
        region = s.region_weight * _steepest(terms, i)
        systems[OFFSET, HOLD, i] = region + s.prior_weight + s.coupling_weight
    cyclic.factorise(systems[CHANGE], along, starts)
    cyclic.factorise(systems[OFFSET], s.length_weight, starts)
    return systems


@subroutine
def descend(terms: Array, starts: Array, systems: Array, unknowns: Array, settings: Array) -> Array:
    """The unknowns after a step of the flow and then one of the outline.

    These are ours, in place of the gradient descent of eq. 17 and 18. Neither can raise the energy:
    the first goes to its minimum over the flow, and the second to the minimum of a quadratic that
    touches it and lies nowhere below it.
    """
    s, match, count = settings[0], _flow_weights(settings)[0], terms.shape[1]
    result = np.empty((2, count), f32)
    for i in range(count):
        result[CHANGE, i] = match * terms[PULL, i] + s.coupling_weight * unknowns[OFFSET, i]
    cyclic.solve(systems[CHANGE], starts, result[CHANGE])
    for i in range(count):
        offset = unknowns[OFFSET, i]
        result[OFFSET, i] = (
            s.region_weight * (_steepest(terms, i) * offset - _region(terms, i, offset)[1])
            - s.length_weight * terms[BEND, i]
            + s.prior_weight * terms[PREDICTION, i]
            + s.coupling_weight * result[CHANGE, i]
        )
    cyclic.solve(systems[OFFSET], starts, result[OFFSET])
    return result


@subroutine
def minimise(terms: Array, starts: Array, unknowns: Array, settings: Array) -> Array:
    """Descend from `unknowns` until a step gains too little, and return where they settle."""
    least_gain = SETTLED * settings[0].coupling_weight * f32(terms.shape[1])
    level, systems = energy(terms, starts, unknowns, settings), systems_of(terms, starts, settings)
    for _ in range(MOST_STEPS):
        trial = descend(terms, starts, systems, unknowns, settings)
        lower = energy(terms, starts, trial, settings)
        if level - lower < least_gain:
            break
        unknowns, level = trial, lower
    return unknowns
