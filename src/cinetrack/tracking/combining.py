"""From the passes of one label to one outline a frame, by their variances."""

from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking import state
from cinetrack.tracking.packs import Pack, blend
from cinetrack.tracking.passes import Pass
from cinetrack.tracking.solver import Setup
from cinetrack.tracking.structures import Structure

#: Where nothing can be trusted, the expected error is higher by this share.
MISMATCH_ERROR = 1.0
#: What each such frame adds for good to the squared error, in px².
DRIFT_VARIANCE = 0.05
#: Toward a frame where it is absent, a label fades between these shares of the way.
FADE = (0.3, 0.8)


@dataclass(frozen=True)
class LabelTrack:
    """One label's outline on every frame of a slice, in working pixels."""

    structure: Structure
    pack: Pack
    #: (t,) the outline of each frame in the pack; -1 where it is known, absent or lost.
    chosen: Array
    #: (t,) the share of its area that is drawn, which falls toward an absence.
    presence: Array
    #: (t,) the area and length of the outline before it fades; 0 where there is none.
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
    count, frames = setup.frame_count, np.arange(setup.frame_count)
    # Each of these has a row for the forward passes, and one for the backward.
    outline, variance = np.full((2, count), -1), np.full((2, count), np.inf)
    reports = np.zeros((2, count, state.COLUMNS), np.float32)
    trouble = np.zeros((2, count))
    presence, wanted, packed = np.ones(count, np.float32), np.zeros(count, bool), 0
    for one in passes:
        side, route = int(one.direction < 0), one.route
        taken = route[: len(one.variances)]
        report = np.concatenate([leg.reports for leg in one.legs])[: len(taken)]
        spread = np.array(one.variances[: len(taken)])
        unseen = report[:, state.SUPPORT] < setup.params.least_support
        found = ~_lost(unseen, one, setup.params.patience_frames)
        if cavities:
            found |= ~np.all([cavity.lost[taken] for cavity in cavities], axis=0)
        if one.ending == "absent":
            presence[taken] = _fade(unseen, spread)
            route, found[len(route) - 1 :] = route[:-1], False
        wanted[route] = True
        # Beside a leap, several passes reach a frame from one side.
        steps = np.flatnonzero(found & (spread < variance[side, taken]))
        outline[side, route[steps]], variance[side, route[steps]] = packed + steps, spread[steps]
        reports[side, route[steps]] = report[steps]
        trouble[side, route[steps]] = np.cumsum(report[:, state.MISMATCH])[steps]
        packed += len(one.variances)
    best = variance.argmin(axis=0)
    chosen, partner = outline[best, frames], outline[1 - best, frames]
    least = np.where(chosen < 0, 0, variance[best, frames])
    odds = (least / variance[1 - best, frames]) ** setup.params.blend_power
    pack = _pack(passes)
    apart = blend(pack, chosen, partner, (odds / (1 + odds)).astype(np.float32))
    report = reports[best, frames]
    area, length = (np.maximum(report[:, k], 0) * (chosen >= 0) for k in (state.AREA, state.LENGTH))
    trabeculae = max((float(one.place.front[state.FLOW_GAIN].max()) for one in passes), default=0)
    error = _expected_error(least, variance[1 - best, frames], apart, trabeculae)
    error = np.sqrt(error**2 + DRIFT_VARIANCE * trouble[best, frames])
    error *= 1 + MISMATCH_ERROR * report[:, state.MISMATCH] ** 2
    # A share of the inside that is not the object counts as an error in proportion to the radius.
    error += report[:, state.STRANGENESS] ** 2 * area / np.maximum(length, 1)
    lost = wanted & (chosen < 0)
    return LabelTrack(structure, pack, chosen, presence, area, length, error, lost, scale)


def _expected_error(variance: Array, other: Array, apart: Array, flow_gain: float) -> Array:
    """A power law fitted to York's errors.

    It rises with how far `apart` the passes are, as their variance nears the `other`'s midway
    between two anchors, and with the trabeculae that the flow gain stands for.
    """
    alone = np.isinf(other)
    apart = np.where(alone, 2 * np.sqrt(variance / (variance + 1)), apart)
    midway = variance / np.where(alone, variance + 1, other)
    return np.asarray(0.8 * (apart + 0.3) ** 0.25 * midway**0.2 * np.exp(0.8 * flow_gain))


def _fade(unseen: Array, spread: Array) -> Array:
    """The share of a label to draw on each step toward a frame where it is absent."""
    if unseen[-1]:
        # The images show when it goes.
        return np.logical_or.accumulate(~unseen[::-1])[::-1]
    # Progress is the larger of the variance and the frames so far: variance stalls in diastole.
    way = np.maximum(spread / spread[-1], np.arange(1, len(spread) + 1) / len(spread))
    return np.asarray(np.interp(way, FADE, (1, 0)))


def _lost(unseen: Array, one: Pass, patience: int) -> Array:
    """The steps where the object is unseen for too long, or is never seen again."""
    lost = np.zeros_like(unseen)
    for start, end in np.flatnonzero(np.diff(unseen, prepend=False, append=False)).reshape(-1, 2):
        never_seen_again = end == len(unseen) and one.ending == "open" and end - start > 1
        lost[start:end] = never_seen_again or end - start > patience
    return lost


def _pack(passes: list[Pass]) -> Pack:
    points, starts, loops, total = [np.empty((2, 0), np.float32)], [np.zeros(1, np.int64)], [0], 0
    for leg in (leg for one in passes for leg in one.legs):
        steps, _, size = leg.outlines.shape
        points.append(leg.outlines.transpose(1, 0, 2).reshape(2, -1))
        firsts = total + size * np.arange(steps)
        starts.append((firsts[:, None] + leg.starts[1:]).ravel())
        loops += [len(leg.starts) - 1] * steps
        total += steps * size
    return np.concatenate(points, axis=1), np.concatenate(starts), np.cumsum(loops)
