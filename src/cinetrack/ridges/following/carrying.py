"""Carrying the contours of one frame onto the next: our form of the persistence of section 3.2.

Each contour point is a seed with one unit of probability, which it spreads along its normal by
eq. 5 and the line filter weighs. Neighbouring seeds move alike, so the evidence is pooled along the
contour. That finds a ridge which no single pixel shows, and it cannot flood the image.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import sample
from cinetrack.ridges.filters import Filtered, blurred_noise, null_covariance
from cinetrack.ridges.following.chains import Chains, dot
from cinetrack.ridges.points import (
    BEFORE,
    EVIDENCE,
    MISSED,
    MOTION,
    PARENT,
    POSITION,
    STRENGTH,
    UPRIGHT,
    X,
    Y,
)
from cinetrack.ridges.relaxation.dictionary import HORIZONTAL, NONE, VERTICAL
from cinetrack.ridges.relaxation.evidence import Search

# Lengths along a contour, in points, over which its shape, speed and strength are averaged.
_SHAPE_SCALE = 8.0
_SPEED_SCALE = 30.0
_STRENGTH_SCALE = 7.0
# How much of what a frame shows is believed of the next.
_SPEED_GAIN = 0.5
_STRENGTH_GAIN = 0.4
# The weight of the image is the expected strength, within these bounds; a drawing has none yet.
_LEAST_TRUST, _MOST_TRUST, _DRAWN_TRUST = 2.0, 12.0, 2.5
# Eq. 5 counts once for a stretch of points that move together, not once for each.
_PERSISTENCE_WEIGHT = 0.13
# The odds that a point moves one step further than its neighbour.
_SLIP = 0.07
# Subtracting a little of the sides keeps a contour off bright plateaus.
_SIDE_WEIGHT = 0.15
_LONG_POINTS = 60
_END_POINTS = 12
_GROWTH_PX, _FAINT_GROWTH_PX = 3, 10


def carry(previous: Chains, frame: Filtered, sigma: float, search: Search) -> Chains:
    """Move `previous` onto the crests of `frame`, with the evidence that each point is there.

    A chain of strength 0 is a drawing: it takes its strength from this frame, and gains no speed.
    """
    chains = _predict(previous)
    points = chains.points
    is_drawn = points[:, STRENGTH] == 0
    tangent = chains.tangents(3.0)
    normal = np.column_stack([tangent[:, 1], -tangent[:, 0]])
    shift = chains.smooth(_find_shifts(chains, normal, frame.blurred, sigma, search)[:, None], 2.0)
    points[:, POSITION] += shift * normal

    speed = dot(points[:, MOTION], normal)[:, None]
    speed += _SPEED_GAIN * shift * ~is_drawn[:, None]
    points[:, MOTION] = chains.smooth(speed, _SPEED_SCALE) * normal

    response = _line_response(points, normal, frame.blurred, sigma)
    # Strong points count for more, so that a gap or a loose end does not lower the bar for itself.
    weight = np.maximum(response, 0) + 2
    sums = chains.smooth(np.column_stack([weight * response, weight]), _STRENGTH_SCALE)
    seen = sums[:, 0] / sums[:, 1]
    expected = np.where(is_drawn, seen, points[:, STRENGTH])
    points[:, EVIDENCE] = _presence(chains, response, expected, is_drawn)
    points[:, STRENGTH] = np.maximum(expected + _STRENGTH_GAIN * (seen - expected), 0.1)

    heading = chains.tangents(1.0)
    points[:, UPRIGHT] = heading[:, 0] ** 2
    # Horizontal or vertical within 30° of either, and none on a diagonal or at a bend.
    upright = tangent[:, 0] ** 2
    label = np.where(upright < 0.25, HORIZONTAL, np.where(upright > 0.75, VERTICAL, NONE))
    points[:, BEFORE] = label * (dot(heading, tangent) > 0.97)
    points[:, PARENT] = chains.owner + 1
    points[:, MISSED] = 0
    return chains


def _predict(previous: Chains) -> Chains:
    """A copy of the chains, moved on, rid of the wiggles that noise explains, and lengthened."""
    points = previous.points.copy()
    position = points[:, POSITION] + points[:, MOTION]
    # Blurring what the first blur left out puts back the shrinkage of a curved line.
    fair = previous.smooth(position, _SHAPE_SCALE, keep_slope=True)
    fair += previous.smooth(position - fair, _SHAPE_SCALE, keep_slope=True)
    change = fair - position
    allowed_px = 3 / np.maximum(points[:, STRENGTH, None], _LEAST_TRUST)
    change *= allowed_px / np.maximum(np.sqrt(dot(change, change))[:, None], allowed_px)
    points[:, POSITION] = previous.smooth(position + change, 1.0, keep_slope=True)
    return _lengthened(Chains(points, previous.starts, previous.closed))


def _lengthened(chains: Chains) -> Chains:
    if chains.closed.all():
        return chains
    # The end of a faint ridge is uncertain, and needs more room to win back what it loses.
    strength = chains.mean(chains.points[:, STRENGTH])
    is_faint = (strength > 0) & (strength < 6) & (chains.sizes > _LONG_POINTS)
    growth = np.where(chains.closed, 0, np.where(is_faint, _FAINT_GROWTH_PX, _GROWTH_PX))
    longer = Chains.of_sizes(chains.points, chains.sizes + 2 * growth, chains.closed)
    owner = longer.owner
    place = np.arange(len(owner)) - longer.starts[owner] - growth[owner]
    within = place.clip(0, chains.sizes[owner] - 1)
    source = chains.starts[owner] + within
    points = chains.points[source]
    points[:, POSITION] += (place - within)[:, None] * chains.tangents(2.0)[source]
    return Chains(points, longer.starts, longer.closed)


def _line_response(points: Array, normal: Array, blurred: Array, sigma: float) -> Array:
    """The filter across the contour, in standard deviations of its noise."""
    flank = round(3 * sigma)
    one, middle, other = _profiles(blurred, points, normal, float(flank), 1).T
    return np.asarray((2 * middle - one - other) / math.sqrt(null_covariance(sigma, flank)[0, 0]))


def _find_shifts(
    chains: Chains, normal: Array, blurred: Array, sigma: float, search: Search
) -> Array:
    """How far along its normal each point has moved."""
    step = max(0.5, search.radius / 24)
    reach = math.ceil(search.radius / step)
    flank = max(round(2 * sigma / step), 1)
    profiles = _profiles(blurred, chains.points, normal, step, reach + flank)

    strength = chains.points[:, STRENGTH]
    expected = np.maximum(strength, _LEAST_TRUST)
    trust = np.where(strength == 0, _DRAWN_TRUST, np.minimum(expected, _MOST_TRUST) ** 2 / expected)
    likelihood = np.empty((len(normal), 2 * reach + 1), np.float32)
    _log_likelihood(profiles, trust, 2 * blurred_noise(sigma), likelihood)
    np.exp(likelihood, out=likelihood)
    # Eq. 5, for the frames' distance as it is along each normal.
    slant = normal / np.array(search.motion, np.float32)
    offsets = np.arange(-reach, reach + 1, dtype=np.float32) * np.float32(step)
    likelihood *= (1 + np.outer(dot(slant, slant), offsets**2)) ** np.float32(-_PERSISTENCE_WEIGHT)

    place = np.empty(len(normal), np.float32)
    _pool_along(likelihood, chains.starts, chains.closed, _SLIP, place)
    return np.asarray((place - reach) * np.float32(step))


def _presence(chains: Chains, response: Array, expected: Array, is_drawn: Array) -> Array:
    """The log odds that each point is still on a ridge.

    Within a chain a point needs 40% of its expected response, and short dim stretches are bridged.
    Near an end it needs up to 65%, and more than noise gives, so that ends do not creep.
    """
    near_end = chains.steps_from_end < _END_POINTS
    strength = chains.mean(expected)
    # A stretch that has faded is still held to the standard of its chain.
    expected = np.maximum(expected, np.minimum(0.65 * strength, 7)[chains.owner])
    share = np.interp(strength, (3, 8), (0.45, 0.65))
    noise_bar = np.clip(share * strength, np.where(chains.sizes > _LONG_POINTS, 1.0, 2.5), 2.5)
    end_bar = np.maximum(share[chains.owner] * expected, noise_bar[chains.owner])
    bar = np.where(near_end, end_bar, 0.4 * expected)
    # The fainter the ridge, the less one point can say.
    weight = np.minimum(np.maximum(expected, 4) / 64, 1 / np.maximum(expected, 8))
    votes = (weight * (response - bar)).clip(-0.6, 0.6)
    odds = votes.astype(float)
    _sum_runs(votes, chains.starts, chains.closed, np.where(near_end, 0.3, 2.0), odds)
    # The best path through pure noise has a mean response of its own, which a chain must beat.
    by_chance = np.where(chains.mean(is_drawn) > 0, 1.2, 0.5) + 7 / np.sqrt(chains.sizes)
    is_real = chains.mean(response) > by_chance
    return np.where(is_real[chains.owner], 10 * odds, -10)


@kernel
def _profiles(image: Array, points: Array, normal: Array, step: float, reach: int) -> Array:
    """The image at each point, and at `reach` steps either way along its normal."""
    profiles = np.empty((len(points), 2 * reach + 1), np.float32)
    for i in range(len(points)):
        dy, dx = np.float32(step * normal[i, 0]), np.float32(step * normal[i, 1])
        for k in range(profiles.shape[1]):
            steps = np.float32(k - reach)
            profiles[i, k] = sample(image, points[i, Y] + steps * dy, points[i, X] + steps * dx)
    return profiles


@kernel
def _log_likelihood(profiles: Array, trust: Array, depth: float, merit: Array) -> None:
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
            merit[i, k] = max(trust[i] * (merit[i, k] - best), np.float32(-12))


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
def _sum_runs(votes: Array, starts: Array, closed: Array, switch: Array, odds: Array) -> None:
    """Add to `odds` what the rest of its chain says for each point; a change costs `switch`."""
    for sweep in range(2 * len(closed)):
        first, size = starts[sweep // 2], starts[sweep // 2 + 1] - starts[sweep // 2]
        lead = 0.0
        for count in range(-size if closed[sweep // 2] else 0, size):
            i = first + (count if sweep % 2 else -1 - count) % size
            if count >= 0:
                odds[i] += lead
            lead = min(max(lead + votes[i], -switch[i]), switch[i])
