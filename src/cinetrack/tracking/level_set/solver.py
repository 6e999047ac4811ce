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
from cinetrack.tracking.level_set.presence import NOTHING_LEFT, Presence
from cinetrack.tracking.level_set.regions import RegionModel
from cinetrack.tracking.solver import Leg, Setup
from cinetrack.tracking.state import PREDICTED
from cinetrack.tracking.step import advect, record, update
from cinetrack.tracking.structures import box_of
from cinetrack.tracking.trust import Tolerance
from cinetrack.tracking.windows import SMALLEST_SIDE_PX, Window, kernel_settings

#: The energy is minimised this many bands beyond the outline.
REACH_BANDS = 2
#: A frame whose outline has this much trust on average is remembered.
TRUSTED = 0.5


class LevelSetSolver:
    """A `Solver` that can split and merge outlines, and uses colour."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._params = setup, setup.params
        self._settings = kernel_settings(setup.params)
        self._tolerance = Tolerance(setup.params.mismatch_tolerance)
        # These three are made from the anchor, on the first step.
        self._regions: RegionModel
        self._presence: Presence
        self._memory: Memory | None = None
        self._has_begun = False
        #: How far the object has moved across its background, in its own radii.
        self._travel = np.zeros(2)

    @property
    def _is_crossing(self) -> bool:
        return math.hypot(*self._travel) > crossing.TRAVEL_RADII

    @property
    def _has_ended(self) -> bool:
        return self._has_begun and self._presence.has_ended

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
        outline = np.empty((2, front.shape[1]), f32)
        record(front, starts, self._setup.recorded, outline)
        return Leg(outline[None], starts, report[None]), front, starts

    def _step(
        self, front: Array, starts: Array, window: Window, pair: list[int], report: Array
    ) -> tuple[Array, Array]:
        params, old = self._params, front[:2].copy()
        _, rows, columns = window.greys.shape
        last, _ = signed_distance(old, starts, rows, columns, LOOK_BAND_PX)
        if not self._has_begun:
            self._regions = RegionModel(window.images[pair[0]], last > 0, params.anchor_memory)
            self._presence, self._has_begun = Presence(last > 0, params), True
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
            look = Look.of(images[0], greys[0], last[box].copy(), self._presence.support)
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
        self._presence.judge(level_set > 0, inside, support, report)
        return self._presence.kept(front, starts, window)

    def _patch_log_odds(
        self, last: Look, front: Array, flow: Array, image: Array, grey: Array, carried: Array
    ) -> tuple[Array, bool]:
        """What `Memory.log_odds` gives. The `last` look is then remembered, if it is trusted."""
        memory = self._memory = self._memory or Memory(last)
        count = 0 if self._is_crossing else self._params.recalled_frames
        verdict = memory.log_odds(last, flow, image, grey, carried, count)
        if count and not self._presence.unseen_frames and front[state.TRUST].mean() > TRUSTED:
            memory.add(last)
        return verdict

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
