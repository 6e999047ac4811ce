"""Carrying the contours of one frame onto the crests of the next."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import HALF, ZERO, sample
from cinetrack.motion.flow import flows_between
from cinetrack.ridges.filters import Filtered, blur, blurred_noise, null_covariance
from cinetrack.ridges.following.chains import COURSE_SCALE, Chains, dot
from cinetrack.ridges.following.pooling import crest_merit, pooled_shifts, profiles_across
from cinetrack.ridges.points import DX, DY, MOTION, POSITION, SCALE, STRENGTH, X, Y
from cinetrack.ridges.relaxation.evidence import Search
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.windows import kernel_settings

# Fitted on two noisy heads. Lengths along a contour, in points, over which its shape, speed and
# strength are averaged; and how much of what a frame shows of the last two is believed.
_SHAPE_SCALE, _SPEED_SCALE, _STRENGTH_SCALE = 8.0, 30.0, 7.0
_GAIN = 0.45
# A line is partly an edge if one side falls by under this share of the other. Fitted on noisy heads
# in a black margin.
_LOPSIDED = 0.35
# The weight of the image is the expected strength, and at least this.
_LEAST_TRUST = 2.0
# Frames differ much if this share of their detail's variance, noise aside, is not common to both.
# Detail is what a blur of this σ takes from a frame at a quarter of its size.
_MUCH, _DETAIL = 0.25, 3.0
# For images of variance 1, at half their size. Fitted on the membranes.
_FLOW = kernel_settings(TrackParams(smoothness_weight=0.5, flow_levels=4, flow_warps=3))


def flow_if_needed(before: Filtered, frame: Filtered) -> Array | None:
    """The flow (2, y, x) of the frames at half their size, if the frames differ much."""
    small = [each.blurred[0, ::4, ::4] for each in (before, frame)]
    # Uneven lighting and blank margins are common to all frames, however much the lines change.
    pair = np.stack([(each - blur(each, _DETAIL)).ravel() for each in small])
    (one, common), (_, other) = pair @ pair.T / pair.shape[1]
    noise = blurred_noise(frame.sigmas[0]) ** 2
    if min(one, other) < 2 * noise or min(frame.size) < 32:
        return None
    if common > (1 - _MUCH) * math.sqrt((one - noise) * (other - noise)):
        return None
    images = np.stack([each.blurred[0, ::2, ::2] for each in (before, frame)])
    images -= images.mean(axis=(1, 2), keepdims=True)
    images /= np.array([[[each.std()]] for each in small])
    return np.asarray(flows_between(images, _FLOW, rough=True)[0][0])


def moved_by(chains: Chains, flow: Array) -> Chains:
    """`chains` carried by a flow of `flow_if_needed`, which takes the place of their own speed."""
    points = chains.points.copy()
    _move(points, flow)
    return chains.with_points(points)


@kernel
def _move(points: Array, flow: Array) -> None:
    for i in range(len(points)):
        y, x, dy, dx = HALF * points[i, Y], HALF * points[i, X], ZERO, ZERO
        for _ in range(2):  # The flow is given half way between the frames.
            at = y + HALF * dy, x + HALF * dx
            dy, dx = sample(flow[0], *at), sample(flow[1], *at)
        points[i, Y], points[i, X], points[i, DY], points[i, DX] = 2 * (y + dy), 2 * (x + dx), 0, 0


def at_own_scale(chains: Chains, frame: Filtered) -> Chains:
    """A copy of `chains`, each with the scale that suits most of it."""
    points = chains.points.copy()
    points[:, SCALE] = np.rint(chains.mean(frame.best_scale(points)))[chains.owner]
    return chains.with_points(points)


def predicted(chains: Chains) -> Chains:
    """`chains` moved on at their speed, and rid of the wiggles that noise explains."""
    points = chains.points.copy()
    position = points[:, POSITION] + points[:, MOTION]
    # Blurring what the first blur left out puts back the shrinkage of a curved line.
    smooth = chains.smooth(position, _SHAPE_SCALE, keep_slope=True)
    smooth += chains.smooth(position - smooth, _SHAPE_SCALE, keep_slope=True)
    change = smooth - position
    allowed_px = 3 / np.maximum(points[:, STRENGTH, None], _LEAST_TRUST)
    change *= allowed_px / np.maximum(np.sqrt(dot(change, change))[:, None], allowed_px)
    points[:, POSITION] = position + change
    return chains.with_points(points)


def lengthened(chains: Chains, growth: int) -> Chains:
    """`chains` with `growth` more points straight on from each end."""
    added = np.where(chains.closed, 0, growth)
    longer = Chains.of_sizes(chains.points, chains.sizes + 2 * added, chains.closed)
    owner = longer.owner
    place = np.arange(len(owner)) - longer.starts[owner] - added[owner]
    within = place.clip(0, chains.sizes[owner] - 1)
    source = chains.starts[owner] + within
    points = chains.points[source]
    points[:, POSITION] += (place - within)[:, None] * chains.tangents(COURSE_SCALE)[source]
    return longer.with_points(points)


def onto_crests(chains: Chains, frame: Filtered, search: Search) -> tuple[Chains, Array, Array]:
    """`chains` moved along their normals; each point's response, and what was expected of it.

    A point of strength 0 is drawn: it takes its strength from this frame.
    """
    points, normal = chains.points.copy(), chains.normals()
    is_drawn = points[:, STRENGTH] == 0
    shift = _find_shifts(chains, normal, frame, search)[:, None]
    points[:, POSITION] += shift * normal
    speed = dot(points[:, MOTION], normal)[:, None] + _GAIN * shift
    points[:, MOTION] = chains.smooth(speed, _SPEED_SCALE) * normal

    response = line_response(points, normal, frame)
    # Strong points count for more, so that a gap or a loose end does not lower the bar for itself.
    weight = np.maximum(response, 0) + _LEAST_TRUST
    sums = chains.smooth(np.column_stack([weight * response, weight]), _STRENGTH_SCALE)
    seen = sums[:, 0] / sums[:, 1]
    expected = np.where(is_drawn, seen, points[:, STRENGTH])
    points[:, STRENGTH] = np.maximum(expected + _GAIN * (seen - expected), 0.1)
    return chains.with_points(points), response, expected


def line_response(points: Array, normal: Array, frame: Filtered) -> Array:
    """The filter across a contour, in standard deviations of its noise."""
    one, other = _drops(points, normal, frame)
    return np.asarray(one + other)


def two_sidedness(chains: Chains, frame: Filtered) -> Array:
    """From 0 on the bright side of an edge, to 1 where the image falls away on both sides."""
    drops = chains.smooth(_drops(chains.points, chains.normals(), frame).T, _SPEED_SCALE)
    share = drops.min(axis=1) / np.maximum(drops.max(axis=1), 1e-6)
    return np.asarray(np.clip(share / _LOPSIDED, 0, 1))


def _drops(points: Array, normal: Array, frame: Filtered) -> Array:
    """(2, points): the fall to each side of a contour, in the units of `line_response`."""
    flanks = [round(2.5 * sigma) for sigma in frame.sigmas]
    noise = [null_covariance(*scale)[0, 0] for scale in zip(frame.sigmas, flanks, strict=True)]
    one, middle, other = profiles_across(
        frame.blurred, points, normal, np.array(flanks, np.float32), 1
    ).T
    spread = np.sqrt(noise, dtype=np.float32)[points[:, SCALE].astype(int)]
    return np.asarray(np.array([middle - one, middle - other]) / spread)


def motion_along(normal: Array, search: Search) -> Array:
    """t of eq. 5 along each normal, in pixels."""
    slant = normal / np.array(search.motion, np.float32)
    return np.asarray((dot(slant, slant) + 1e-6) ** -0.5)


def _find_shifts(chains: Chains, normal: Array, frame: Filtered, search: Search) -> Array:
    sigma, step = frame.sigmas[0], max(0.5, search.radius / 24)
    reach, flank = math.ceil(search.radius / step), max(round(2 * sigma / step), 1)
    steps = np.full(len(frame.sigmas), step, np.float32)
    profiles = profiles_across(frame.blurred, chains.points, normal, steps, reach + flank)
    trust = np.maximum(chains.points[:, STRENGTH], _LEAST_TRUST)
    merit = np.empty((len(normal), 2 * reach + 1), np.float32)
    crest_merit(profiles, trust, 2 * blurred_noise(sigma), merit)
    return step * pooled_shifts(chains, merit, motion_along(normal, search) / step)
