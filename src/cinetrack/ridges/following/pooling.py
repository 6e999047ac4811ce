"""Pooling evidence along a contour: what we do in place of the sum of eq. 4.

Each contour point is a seed with one unit of probability, which it spreads along its normal by
eq. 5 and the image weighs. Neighbouring seeds move alike, and appear and vanish together, so both
questions are put to the whole contour. That shows a ridge which no single pixel shows.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import sample
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.points import SCALE, X, Y

# These three were fitted on two noisy heads.
# Eq. 5 counts once for a stretch of points that move together, not once for each.
_PERSISTENCE_WEIGHT = 0.13
# The odds that a point moves one step further than its neighbour.
_SLIP = 0.07
# Subtracting a little of the sides keeps a contour off bright plateaus.
_SIDE_WEIGHT = 0.15


@kernel
def profiles_across(images: Array, points: Array, normal: Array, step: Array, reach: int) -> Array:
    """The image of each point's scale, there and at `reach` steps either way along its normal."""
    profiles = np.empty((len(points), 2 * reach + 1), np.float32)
    for i in range(len(points)):
        scale = int(points[i, SCALE])
        image, dy, dx = images[scale], step[scale] * normal[i, 0], step[scale] * normal[i, 1]
        for k in range(profiles.shape[1]):
            steps = np.float32(k - reach)
            profiles[i, k] = sample(image, points[i, Y] + steps * dy, points[i, X] + steps * dx)
    return profiles


def pooled_shifts(chains: Chains, merit: Array, motion: Array) -> Array:
    """How many steps each point has moved, from the log likelihood (points, offsets) of each.

    The best `merit` of a point is 0, and the middle offset is no move. `motion` is t of eq. 5 along
    each point's normal, in steps.
    """
    reach = merit.shape[1] // 2
    spread = np.outer(motion**-2, np.arange(-reach, reach + 1, dtype=np.float32) ** 2)
    persistence = np.float32(_PERSISTENCE_WEIGHT) * np.log(1 + spread, dtype=np.float32)
    likelihood = np.exp(merit - persistence)
    place = np.empty(len(merit), np.float32)
    _pool_along(likelihood, chains.starts, chains.closed, _SLIP, place)
    return np.asarray(place - reach)


def pooled_odds(chains: Chains, votes: Array) -> Array:
    """The log odds of a ridge at each point, where to start or stop one costs 1."""
    odds = votes.astype(float)
    _sum_runs(votes, chains.starts, chains.closed, odds)
    return odds


@kernel
def crest_merit(profiles: Array, trust: Array, depth: float, merit: Array) -> None:
    """The merit of each offset, at most 0, from `profiles` that reach a flank further each way.

    The evidence is bounded: a crest past a valley `depth` deep counts less than the one before.
    """
    offsets = merit.shape[1]
    middle, flank = offsets // 2, (profiles.shape[1] - offsets) // 2
    side, valley = np.float32(_SIDE_WEIGHT / 2), np.float32(depth)
    for i in range(len(merit)):
        for k in range(offsets):
            sides = profiles[i, k] + profiles[i, np.uint64(k + 2 * flank)]
            merit[i, k] = profiles[i, np.uint64(k + flank)] - side * sides
        best = merit[i, middle]
        for way in range(-1, 2, 2):
            peak, ceiling = merit[i, middle], np.float32(1e30)
            for k in range(1, middle + 1):
                value = min(merit[i, np.uint64(middle + way * k)], ceiling)
                merit[i, np.uint64(middle + way * k)] = value
                peak = max(peak, value)
                ceiling = peak - valley if value < peak - valley else ceiling
            best = max(best, peak)
        for k in range(offsets):
            merit[i, k] = trust[i] * (merit[i, k] - best)


@kernel
def _pool_along(likelihood: Array, starts: Array, closed: Array, slip: float, place: Array) -> None:
    """Forward-backward over the offsets; `place` gets each point's mean about its mode."""
    offsets = likelihood.shape[1]
    posterior = likelihood.copy()
    belief = np.zeros(offsets + 4, np.float32)
    passed = np.empty(offsets, np.float32)
    near, far = np.float32(slip), np.float32(slip * slip)
    for sweep in range(2 * len(closed)):
        first, size = starts[sweep // 2], starts[sweep // 2 + 1] - starts[sweep // 2]
        for k in range(offsets):
            belief[k + 2] = 1
        for count in range(-60 if closed[sweep // 2] else 0, size):
            i = first + (count if sweep % 2 else -1 - count) % size
            total = np.float32(0)
            for k in range(offsets):
                passed[k] = belief[k + 2] + near * (belief[k + 1] + belief[k + 3])
                passed[k] += far * (belief[k] + belief[k + 4]) + np.float32(1e-12)
                total += passed[k] * likelihood[i, k]
            for k in range(offsets):
                belief[k + 2] = passed[k] * likelihood[i, k] / total
            if count >= 0:
                for k in range(offsets):
                    posterior[i, k] *= passed[k]
    for i in range(len(place)):
        mode = 0
        for k in range(offsets):
            if posterior[i, k] > posterior[i, mode]:
                mode = k
        mass = moment = 0.0
        for k in range(max(mode - 6, 0), min(mode + 7, offsets)):
            mass += posterior[i, k]
            moment += k * posterior[i, k]
        place[i] = moment / mass


@kernel
def _sum_runs(votes: Array, starts: Array, closed: Array, odds: Array) -> None:
    for sweep in range(2 * len(closed)):
        first, size = starts[sweep // 2], starts[sweep // 2 + 1] - starts[sweep // 2]
        lead = -1.0  # Beyond an end there is no ridge.
        for count in range(-size if closed[sweep // 2] else 0, size):
            i = first + (count if sweep % 2 else -1 - count) % size
            if count >= 0:
                odds[i] += lead
            lead = min(max(lead + votes[i], -1), 1)
