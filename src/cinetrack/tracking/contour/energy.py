"""Eq. 16 restricted to the outline, and its minimum over the flow and the outline together.

Each point has two unknowns, both in pixels along its outward normal, from where the first guess of
the flow carried it: the *change* to the flow, and the *offset* of the outline. So the last outline,
warped by the flow, lies at the change, and eq. 4 is the square of the offset less the change.
`terms` measures the coefficients, and says which parts of them are ours.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, subroutine
from cinetrack.curves.sampling import HALF, ONE, TWO, ZERO, clip, f32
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
        own = values[starts[loop] : starts[loop + 1]]
        total += (own[0] - own[-1]) * (own[0] - own[-1])
        for i in range(len(own) - 1):
            total += (own[i + 1] - own[i]) * (own[i + 1] - own[i])
    return HALF * total


@subroutine
def descend(terms: Array, starts: Array, unknowns: Array, settings: Array) -> Array:
    """The unknowns after a step of the flow and then one of the outline.

    These are ours, in place of the gradient descent of eq. 17 and 18. Neither can raise the energy:
    the first goes to its minimum over the flow, and the second to the minimum of a quadratic that
    touches it and lies nowhere below it.
    """
    s, (match, across, along), count = settings[0], _flow_weights(settings), terms.shape[1]
    result, hold = np.empty((2, count), f32), np.empty(count, f32)
    for i in range(count):
        hold[i] = match * terms[STIFFNESS, i] + across + s.coupling_weight
        result[CHANGE, i] = match * terms[PULL, i] + s.coupling_weight * unknowns[OFFSET, i]
    _solve_loops(hold, along, starts, result[CHANGE])
    for i in range(count):
        steepest, offset = ZERO, unknowns[OFFSET, i]
        for k in range(REGION + 1, TERM_ROWS):
            steepest = max(steepest, (terms[k, i] - terms[k - 1, i]) / PROFILE_STEP_PX)
        hold[i] = s.region_weight * steepest + s.prior_weight + s.coupling_weight
        result[OFFSET, i] = (
            s.region_weight * (steepest * offset - _region(terms, i, offset)[1])
            - s.length_weight * terms[BEND, i]
            + s.prior_weight * terms[PREDICTION, i]
            + s.coupling_weight * result[CHANGE, i]
        )
    _solve_loops(hold, s.length_weight, starts, result[OFFSET])
    return result


@subroutine
def minimise(terms: Array, starts: Array, unknowns: Array, settings: Array) -> Array:
    """Descend from `unknowns` until a step gains too little, and return where they settle."""
    least_gain = SETTLED * settings[0].coupling_weight * f32(terms.shape[1])
    level = energy(terms, starts, unknowns, settings)
    for _ in range(MOST_STEPS):
        trial = descend(terms, starts, unknowns, settings)
        lower = energy(terms, starts, trial, settings)
        if level - lower < least_gain:
            break
        unknowns, level = trial, lower
    return unknowns


@subroutine
def _solve_loops(hold: Array, tension: np.float32, starts: Array, x: Array) -> None:
    """Solve hold·x - tension·x″ = load round each loop. `x` comes as the load; `hold` is spent.

    The Thomas algorithm gives each point in terms of the loop's last, which is then solved for.
    """
    by_last = np.empty(len(x), f32)
    for loop in range(len(starts) - 1):
        first, last = starts[loop], starts[loop + 1] - 1
        ratio, value, share = ZERO, ZERO, ONE
        for i in range(first, last):
            inverse = ONE / (hold[i] + tension * (TWO - ratio))
            ratio, value = tension * inverse, (x[i] + tension * value) * inverse
            share *= ratio
            hold[i], x[i], by_last[i] = ratio, value, share
        value, share = ZERO, ONE
        for i in range(last - 1, first - 1, -1):
            value, share = x[i] + hold[i] * value, by_last[i] + hold[i] * share
            x[i], by_last[i] = value, share
        x[last] += tension * (x[first] + x[last - 1])
        x[last] /= hold[last] + tension * (TWO - by_last[first] - by_last[last - 1])
        for i in range(first, last):
            x[i] += by_last[i] * x[last]
