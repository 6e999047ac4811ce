"""From the passes of one label to one outline a frame, by their variances."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking import doubt, state
from cinetrack.tracking.packs import Pack, blend
from cinetrack.tracking.passes import Pass
from cinetrack.tracking.solver import Leg, Setup
from cinetrack.tracking.step import record
from cinetrack.tracking.structures import Structure

#: Toward a frame where it is absent, a label's share falls between these shares of the way.
FADE = (0.3, 0.8)
#: An outline with this share not trusted is moved so far toward where the frames round it put it.
#: Both were fitted on spoiled York.
UNCLEAR, BRIDGED = 0.8, 0.6
_NO_REPORT = np.zeros((1, state.COLUMNS), np.float32)


@dataclass(frozen=True)
class LabelTrack:
    """One label's outline on every frame of a slice, in working pixels."""

    structure: Structure
    pack: Pack
    #: (t,) the outline of each frame in the pack; -1 where it is known, absent or lost.
    chosen: Array
    #: (t,) its share of the slice, which falls toward an absence.
    presence: Array
    #: (t,) the area and length of the outline; 0 where there is none.
    area: Array
    length: Array
    #: (t,) the expected distance from the true outline.
    error: Array
    #: (t,) where no pass could find it.
    lost: Array
    #: Source pixels to a working pixel, (y, x).
    scale: Array


def combine(
    structure: Structure, passes: list[Pass], cavities: list[LabelTrack], scale: Array, setup: Setup
) -> LabelTrack:
    """Take on each frame the pass with the lower variance, moved toward the other by their odds.

    `cavities` are those inside a wall, which counts as found wherever one of them is.
    """
    count, legs = setup.frame_count, [leg for one in passes for leg in one.legs]
    # The steps of all passes, in the order of the pack. One more, at -1, stands for no step.
    reports = np.concatenate([*(leg.reports for leg in legs), _NO_REPORT])
    variances = np.array([*chain.from_iterable(one.variances for one in passes), np.inf])
    errors, unseen = np.zeros(len(reports)), reports[:, state.SUPPORT] < setup.params.least_support
    # The step that reaches each frame going forward, and the one going backward.
    steps = np.full((2, count), -1)
    presence, wanted, packed = np.ones(count, np.float32), np.zeros(count, bool), 0
    presence[[frame for frame, loops in structure.loops.items() if not loops]] = 0
    for one in passes:
        reaching, route = steps[int(one.direction < 0)], one.route
        taken = route[: len(one.variances)]
        own = slice(packed, packed + len(taken))
        errors[own] = doubt.pass_error(reports[own])
        # Beside a leap, several passes reach a frame from one side.
        better = variances[own] < variances[reaching[taken]]
        if np.count_nonzero(unseen[own]):
            gone = _lost(unseen[own], one, setup.params.patience_frames)
            better &= ~np.all([gone, *(cavity.lost[taken] for cavity in cavities)], axis=0)
        if one.ending == "absent":
            # A heart leaves a slice as it contracts. Of anything else, nothing says when it goes.
            if unseen[own][-1] or setup.cyclic or setup.params.solver == "front":
                presence[taken] = _fade(unseen[own], variances[own])
            route = route[:-1]
            better[len(route) :] = False
        wanted[route] = True
        reaching[taken[better]] = packed + better.nonzero()[0]
        packed += len(one.variances)
    chosen, partner = np.where(variances[steps[0]] <= variances[steps[1]], steps, steps[::-1])
    missing, report = chosen < 0, reports[chosen]
    ratio = np.where(missing, 0, variances[chosen]) / variances[partner]
    odds = ratio**setup.params.blend_power
    # Like the Kalman update, bridging needs observations that may be wrong; plain SRS has none.
    unclear = report[:, state.MISMATCH] > UNCLEAR
    bridged = setup.params.observation_variance > 0 and setup.recorded == state.ESTIMATE
    bridged = bridged and bool(np.count_nonzero(unclear))
    anchors = [frame for frame, loops in structure.loops.items() if loops and bridged]
    pack = _pack(legs + [_anchor_leg(structure, frame, scale) for frame in anchors])
    apart = blend(pack, chosen, partner, (odds / (1 + odds)).astype(np.float32))
    if bridged:
        outlines = chosen.copy()
        outlines[anchors] = packed + np.arange(len(anchors))
        _bridge(pack, outlines, unclear)
    area, length = (np.maximum(report[:, k], 0) for k in (state.AREA, state.LENGTH))
    trabeculae = max((float(one.place.front[state.FLOW_GAIN].max()) for one in passes), default=0)
    error = doubt.expected_error(errors[chosen], apart, ratio, trabeculae)
    lost = wanted & missing
    return LabelTrack(structure, pack, chosen, presence, area, length, error, lost, scale)


def _bridge(pack: Pack, chosen: Array, unclear: Array) -> None:
    """Move `unclear` outlines toward the cubic in time through two clear ones on either side.

    Ours: it is the prediction from both sides at once, which no single pass can make.
    """
    clear = np.flatnonzero((chosen >= 0) & ~unclear)
    for start, end in _runs(unclear):
        if start - 1 not in clear or end not in clear:
            continue
        knots = np.array([t for t in (start - 1, end, start - 2, end + 1) if t in clear])
        gap = np.arange(start, end)
        powers = np.vander(knots - start), np.vander(gap - start, len(knots))
        weights = BRIDGED * np.linalg.solve(powers[0].T, powers[1].T)
        # A weighted mean, gathered one outline at a time.
        shares = (weights / (1 - BRIDGED + weights.cumsum(axis=0))).astype(np.float32)
        for knot, share in zip(knots, shares, strict=True):
            blend(pack, chosen[gap], np.full(len(gap), chosen[knot]), share)


def _runs(flags: Array) -> Array:
    """The start and end of each run of true `flags`."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def _fade(unseen: Array, spread: Array) -> Array:
    """A label's share on each step toward a frame where it is absent."""
    if unseen[-1]:
        # The images show when it goes.
        return np.logical_or.accumulate(~unseen[::-1])[::-1]
    # Progress is the larger of the variance and the frames so far: variance stalls in diastole.
    way = np.maximum(spread / spread[-1], np.arange(1, len(spread) + 1) / len(spread))
    return np.asarray(np.interp(way, FADE, (1, 0)))


def _lost(unseen: Array, one: Pass, patience: int) -> Array:
    """The steps where the object is unseen for too long, or is never seen again."""
    lost = np.zeros_like(unseen)
    for start, end in _runs(unseen):
        never_seen_again = end == len(unseen) and one.ending == "open" and end - start > 1
        lost[start:end] = never_seen_again or end - start > patience
    return lost


def _anchor_leg(structure: Structure, frame: int, scale: Array) -> Leg:
    front, starts = structure.front(frame, scale)
    outlines = np.empty((1, 2, front.shape[1]), np.float32)
    record(front, starts, state.ESTIMATE, outlines[0])
    return Leg(outlines, starts, np.empty(0))


def _pack(legs: list[Leg]) -> Pack:
    points, starts, loops = [np.empty((2, 0), np.float32)], [0], [0]
    for leg in legs:
        steps, _, size = leg.outlines.shape
        points.append(leg.outlines.transpose(1, 0, 2).reshape(2, -1))
        ends, total = leg.starts.tolist()[1:], starts[-1]
        starts += [total + step * size + end for step in range(steps) for end in ends]
        loops += [loops[-1] + len(ends) * step for step in range(1, steps + 1)]
    return np.concatenate(points, axis=1), np.array(starts), np.array(loops)
