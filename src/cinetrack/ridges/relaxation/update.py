"""Dictionary relaxation (eq. 2 and 3) over all the pixels that have any chance of being on a ridge.

A pixel's probabilities are held as the odds of horizontal and of vertical against none. Eq. 3 is
divided by its value for an empty window, so only the contour pixels of an entry are multiplied.
"""

import math
from functools import lru_cache

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.sampling import HALF, ONE, clip, f32, u64
from cinetrack.ridges.relaxation.dictionary import EITHER, HORIZONTAL, NONE, VERTICAL, dictionary
from cinetrack.ridges.relaxation.fitted import Fitted

# A pixel has settled if its odds change by less than a factor, or stay so far over its prior.
_SETTLED, _CERTAIN = f32(1.5), f32(200)
# A neighbour this much less likely than its prior counts as empty.
_NEGLIGIBLE = f32(0.04)
# These keep the products of eq. 3 within float32.
_TINY, _MOST_RATIO = f32(1e-12), f32(1e5)
# Neither direction is ever ruled out.
_LEAST_SHARE = f32(0.05)


def relax(odds: Array, neighbours: Array, before: Array, fit: Fitted, max_iterations: int) -> Array:
    """Update `odds` (pixels, 2) until they settle.

    `neighbours` (pixels, 8) holds each pixel's rim as row numbers, with -1 for a pixel that is
    certainly empty. `before` picks each pixel's acceptable entries.
    """
    weights, prior = joint_prior(fit)
    ratios = (odds / prior).astype(np.float32)
    _iterate(ratios, neighbours, before.astype(np.uint8), weights, *_index(), max_iterations)
    return np.asarray(ratios * np.float32(prior))


@lru_cache(maxsize=4)
def joint_prior(fit: Fitted) -> tuple[Array, float]:
    """P(entry | before) up to a factor, and the prior odds of each direction against none.

    The weight of an entry with a contour at its centre is divided by those odds, as eq. 3 has it.
    """
    words, prior = dictionary(), math.exp(fit.prior) / 2
    kinds, is_on = np.array(words.kinds), words.entries[:, -1] != NONE
    weights = np.array(fit.counts, float)[words.family]
    weights[kinds == "ending"] *= math.exp(fit.ending)
    weights[kinds == "junction"] *= math.exp(fit.junction)
    weights[kinds == "passing"] *= math.exp(fit.passing)
    weights[kinds == "stopping short"] *= math.exp(fit.stopping_short)
    weights *= 2 * prior / weights[is_on].sum()
    weights[kinds == "empty"] = 1
    weights[is_on] /= prior
    return (weights * words.acceptable).astype(np.float32), prior


@lru_cache(maxsize=1)
def _index() -> tuple[Array, Array, Array]:
    """Each entry's factors and centre; for each set of neighbours, the entries that it allows."""
    entries = dictionary().entries
    # A factor is 4 × place + label. The label none has the ratio 1.
    factors = np.zeros((len(entries), 5), np.uint8)
    for row, entry in zip(factors, entries, strict=True):
        (places,) = np.nonzero(entry[:8])
        row[: len(places)], row[4] = 4 * places + entry[places], entry[8]
    needs = (entries[:, :8] != NONE) @ (1 << np.arange(8))
    sets, allowed = np.nonzero(needs & ~np.arange(256)[:, None] == 0)
    return factors, allowed.astype(np.uint8), np.searchsorted(sets, np.arange(257)).astype("u4")


@kernel
def _iterate(
    ratios: Array,
    neighbours: Array,
    before: Array,
    weights: Array,
    factors: Array,
    allowed: Array,
    starts: Array,
    limit: int,
) -> None:
    count = len(ratios)
    # By pixel and label. An empty neighbour, row -1, is the spare last row.
    state, updated = np.zeros((count + 1, 4), f32), np.empty((count, 2), f32)
    for i in range(count):
        _put(state, i, ratios[i, 0], ratios[i, 1])
    is_due, due = np.ones(count + 1, np.bool_), np.empty(count + 1, np.uint32)
    rim, support = np.ones(32, f32), np.empty(4, f32)
    for _ in range(limit):
        waiting = 0
        for i in range(count):
            due[waiting] = i
            waiting += is_due[i]
            is_due[i] = False
        for i in due[:waiting]:
            present = 0
            for place in range(8):
                other = _row(neighbours[i, place], count)
                for label in range(1, 4):
                    rim[4 * place + label] = state[other, label]
                present |= (state[other, EITHER] > _NEGLIGIBLE) << place
            for label in range(4):
                support[label] = 0
            for k in range(starts[u64(present)], starts[u64(present + 1)]):
                entry = allowed[u64(k)]
                product = rim[factors[entry, 0]] * rim[factors[entry, 1]]
                product *= rim[factors[entry, 2]] * rim[factors[entry, 3]]
                support[factors[entry, 4]] += weights[before[i], entry] * product
            either = HALF * support[EITHER]
            level = state[i, HORIZONTAL] * (support[HORIZONTAL] + either) / support[NONE] + _TINY
            upright = state[i, VERTICAL] * (support[VERTICAL] + either) / support[NONE] + _TINY
            # Eq. 2 alone would run to certainty and forget the image. So its odds meet the
            # initial ones half way, at their geometric mean.
            total = min(np.sqrt((ratios[i, 0] + ratios[i, 1]) * (level + upright)), _MOST_RATIO)
            share = clip(level / (level + upright), _LEAST_SHARE, ONE - _LEAST_SHARE)
            updated[i, 0], updated[i, 1] = total * share, total * (ONE - share)
        for i in due[:waiting]:
            old = state[i, EITHER]
            _put(state, i, updated[i, 0], updated[i, 1])
            low, high = min(old, state[i, EITHER]), max(old, state[i, EITHER])
            if min(high, _CERTAIN) > _SETTLED * low and high > _NEGLIGIBLE:
                is_due[i] = True
                for place in range(8):
                    is_due[_row(neighbours[i, place], count)] = True
        if not waiting:
            break
    for i in range(count):
        ratios[i, 0], ratios[i, 1] = state[i, HORIZONTAL], state[i, VERTICAL]


@inlined
def _row(neighbour: int, spare: int) -> np.uint64:
    """Unsigned, which spares a test for a negative index at each use."""
    return u64(spare if neighbour < 0 else neighbour)


@inlined
def _put(state: Array, i: int, level: np.float32, upright: np.float32) -> None:
    state[i, HORIZONTAL], state[i, VERTICAL] = level, upright
    state[i, EITHER] = HALF * (level + upright)
