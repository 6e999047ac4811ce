"""One step of the level set: register, weigh the evidence, minimise eq. 16, and update."""

import math
from typing import Any

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.outlines import zero_line
from cinetrack.curves.sampling import ONE, f32
from cinetrack.motion.coupled import arriving
from cinetrack.motion.flow import flows_between
from cinetrack.tracking import state
from cinetrack.tracking.level_set import crossing
from cinetrack.tracking.level_set.band import hand_over, signed_distance
from cinetrack.tracking.level_set.descent import edge_stiffness
from cinetrack.tracking.level_set.energy import Energy
from cinetrack.tracking.level_set.patches import LOOK_BAND_PX, Look, Memory
from cinetrack.tracking.level_set.regions import RegionModel
from cinetrack.tracking.solver import Leg, Setup
from cinetrack.tracking.state import PREDICTED
from cinetrack.tracking.step import advect, record, update
from cinetrack.tracking.structures import box_of
from cinetrack.tracking.trust import Tolerance
from cinetrack.tracking.windows import SMALLEST_SIDE_PX, Window, kernel_settings

#: Support where the minimum of the energy has no inside at all.
NOTHING_LEFT = -1.0
#: The energy is minimised this many bands beyond the outline.
REACH_BANDS = 2
#: A frame whose outline has this much trust on average is remembered.
TRUSTED = 0.5
#: An outline with this support is whole, and one of fewer pixels than this counts for less.
WELL_SUPPORTED, SPECK_AREA = 0.6, 40


class LevelSetSolver:
    """A `Solver` that can split and merge outlines, and uses colour."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._params = setup, setup.params
        self._settings = kernel_settings(setup.params)
        self._tolerance = Tolerance(setup.params.mismatch_tolerance)
        self._regions = RegionModel(setup.params.anchor_memory)
        self._memory: Memory | None = None
        #: How far the object has moved across its background, in its own radii.
        self._travel = np.zeros(2)
        self._support = 1.0
        self._unseen_frames = self._anchor_area = self._area = 0
        #: The last front that was well supported, in the view, and its starts.
        self._whole: tuple[Array, Array] | None = None

    @property
    def _is_crossing(self) -> bool:
        return math.hypot(*self._travel) > crossing.TRAVEL_RADII

    @property
    def _has_ended(self) -> bool:
        """Only patches can tell an object that comes back from another with its grey levels."""
        return self._unseen_frames > self._params.patience_frames and not self._params.local_weight

    def prepare(self, window: Window) -> None:
        if not (self._is_crossing or self._has_ended):
            window.motion(self._setup.spare)

    def advance(
        self, front: Array, starts: Array, window: Window, frames: range
    ) -> tuple[Leg, Array, Array]:
        """One step only, since the level set gives every frame a new front."""
        report = np.zeros(state.COLUMNS, f32)
        report[state.SUPPORT] = NOTHING_LEFT
        if not self._has_ended:
            front, starts = self._step(front, starts, window, [frames[0], frames[1]], report)
        self._support = min(max(float(report[state.SUPPORT]), 0), 1)
        unseen = report[state.SUPPORT] < self._params.least_support
        self._unseen_frames = self._unseen_frames + 1 if unseen else 0
        if self._params.local_weight:
            front, starts = self._or_last_whole(front, starts, window, report)
        outline = np.empty((2, front.shape[1]), f32)
        record(front, starts, self._setup.recorded, outline)
        return Leg(outline[None], starts, report[None]), front, starts

    def _or_last_whole(
        self, front: Array, starts: Array, window: Window, report: Array
    ) -> tuple[Array, Array]:
        """An outline that was swept away waits for the object where it last had good support."""
        if report[state.SUPPORT] > WELL_SUPPORTED:
            self._whole = front.copy(), starts
            self._whole[0][:2] = window.origin + window.zoom * front[:2]
        elif self._whole and self._unseen_frames and self._area < SPECK_AREA:
            front, starts = self._whole[0].copy(), self._whole[1]
            front[:2] = (front[:2] - window.origin) / window.zoom
        return front, starts

    def _step(
        self, front: Array, starts: Array, window: Window, pair: list[int], report: Array
    ) -> tuple[Array, Array]:
        params, old = self._params, front[:2].copy()
        last, _ = signed_distance(old, starts, *window.greys[0].shape, LOOK_BAND_PX)
        self._regions.begin(window.images[pair[0]], last > 0)
        self._anchor_area = self._anchor_area or max(int(np.count_nonzero(last > 0)), 1)
        flow, background, mismatch = self._first_guess(window, pair, last > 0)
        advect(front, starts, flow, ONE, report)

        reach = params.band_px * (crossing.REACH_BANDS if self._is_crossing else REACH_BANDS)
        box, corner = _box_round(np.concatenate([old, front[:2]], axis=1), reach, last.shape)
        images, greys = window.images[box].take(pair, 0), window.greys[box].take(pair, 0)
        flow, shape = arriving(flow[box].copy()), greys.shape[1:]
        carried, nearest = self._level_set(front[:2] - corner, starts, shape)
        predicted, _ = self._level_set(front[PREDICTED : PREDICTED + 2] - corner, starts, shape)
        inside = np.zeros(last.shape, bool)
        inside[box] = carried > 0

        colours, support = self._regions.judge(window.images[pair[1]], inside)
        colours, inside = colours[box] - params.outside_odds, inside[box]
        odds, counted = params.histogram_weight * colours, np.ones(shape, f32)
        stiffness = edge_stiffness(images[1], f32(params.edge_contrast or 0))
        patches, familiar = np.zeros(shape, f32), False
        if params.local_weight:
            look = Look.of(images[0], greys[0], last[box].copy(), self._support)
            patches, familiar = self._patch_log_odds(
                look, front, flow, images[1], greys[1], carried
            )
        if background is not None:
            counted *= inside
            if not familiar:
                motion = crossing.motion_log_odds(images, flow, background[box].copy(), inside)
                odds += colours + params.motion_weight * motion
                patches *= crossing.PATCH_SHARE
                stiffness *= crossing.STIFFENING
        odds += params.local_weight * patches

        terms = counted, flow, carried, predicted, odds, stiffness
        best_flow, level_set = Energy(params, self._settings, greys[0], greys[1], *terms).minimum()
        points, loops = zero_line(level_set)
        if points.size:
            front = hand_over(front, points, loops, corner, nearest, predicted, best_flow - flow)
            starts = loops
        tolerance = self._tolerance.given(mismatch)
        update(front, starts, window.greys[pair[1]], tolerance, self._settings, report)
        self._judge(level_set > 0, inside, support, report)
        return front, starts

    def _patch_log_odds(
        self, last: Look, front: Array, flow: Array, image: Array, grey: Array, carried: Array
    ) -> tuple[Array, bool]:
        """What `Memory.log_odds` gives. The `last` look is then remembered, if it is trusted."""
        memory = self._memory = self._memory or Memory(last)
        count = 0 if self._is_crossing else self._params.recalled_frames
        verdict = memory.log_odds(last, flow, image, grey, carried, count)
        if count and not self._unseen_frames and front[state.TRUST].mean() > TRUSTED:
            memory.add(last)
        return verdict

    def _judge(self, found: Array, carried: Array, support: float, report: Array) -> None:
        """Report how the masks `found` and `carried` agree, and whether the object is there."""
        area, both, other = (int(np.count_nonzero(m)) for m in (found, found & carried, carried))
        self._area, dice = area, 2 * both / max(area + other, 1)
        # Some speck always has the object's grey levels. What gives it away is that it is small,
        # and does not stay where it was.
        size = math.sqrt(min(area / self._anchor_area, 1))
        if self._params.local_weight:
            # In time an object may shrink, and contrast outlasts a change of light.
            support = max(support, size * report[state.SUPPORT])
            size = min(area / SPECK_AREA, 1)
        report[state.SUPPORT] = support * size * dice**2 if area else NOTHING_LEFT
        report[state.DISPUTED] = 1 - dice

    def _first_guess(
        self, window: Window, pair: list[int], inside: Array
    ) -> tuple[Array, Array | None, float]:
        """The object's flow, the background's if it has its own, and the mismatch that is left."""
        if not self._is_crossing:
            flows, mismatch = window.motion()
            flow = flows[min(pair)] * f32(pair[1] - pair[0])
            if self._params.motion_weight:
                self._travel += crossing.travel(flow, inside)
            if not self._is_crossing:
                return flow, None, mismatch
        greys = window.greys[pair]
        ((own,), mismatch), ((other,), _) = self._setup.spare.map(
            lambda mask: flows_between(greys, self._settings, mask, rough=True), [inside, ~inside]
        )
        return own, crossing.background_flow(other, ~inside), mismatch

    def _level_set(
        self, points: Array, starts: Array, shape: tuple[int, ...]
    ) -> tuple[Array, Array]:
        return signed_distance(points, starts, shape[0], shape[1], f32(self._params.band_px))


def _box_round(points: Array, reach: float, shape: tuple[int, ...]) -> tuple[Any, Array]:
    """The index of a box round `points` in an image of `shape`, and its corner (2, 1)."""
    top, left, bottom, right = box_of(points, reach)
    top = max(min(top, shape[0] - SMALLEST_SIDE_PX), 0)
    left = max(min(left, shape[1] - SMALLEST_SIDE_PX), 0)
    bottom, right = max(bottom, top + SMALLEST_SIDE_PX), max(right, left + SMALLEST_SIDE_PX)
    return np.s_[..., top:bottom, left:right], np.array([[top], [left]], f32)
