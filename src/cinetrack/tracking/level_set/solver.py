"""One step of the level set: register, weigh the evidence, minimise eq. 16, and update."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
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
from cinetrack.tracking.structures import Extent
from cinetrack.tracking.trust import Tolerance
from cinetrack.tracking.windows import SMALLEST_SIDE_PX, Window, kernel_settings

#: The energy is minimised this many bands beyond the outline.
REACH_BANDS = 2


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
        self._has_begun = self._is_crossing = False
        #: How far the object has moved across its background, in its own radii.
        self._travel = np.zeros(2)

    @property
    def _has_ended(self) -> bool:
        return self._has_begun and self._presence.has_ended

    def afresh(self) -> "LevelSetSolver":
        solver = LevelSetSolver(self._setup)
        solver._memory = self._memory and Memory(self._memory.anchor)
        return solver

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
        params, (_, rows, columns) = self._params, window.greys.shape
        old = front[:2].copy()
        last = signed_distance(old, starts, (0, 0, rows, columns), LOOK_BAND_PX)
        if not self._has_begun:
            self._regions = RegionModel(window.images[pair[0]], last > 0, params.anchor_memory)
            self._presence, self._has_begun = Presence(last > 0, window, params), True
        flow, background, mismatch = self._first_guess(window, pair, last > 0)
        advect(front, starts, flow, ONE, report)

        reach = params.band_px * (REACH_BANDS if background is None else crossing.REACH_BANDS)
        extent = _box_round(old, front, f32(reach), rows, columns)
        box = np.s_[..., extent[0] : extent[2], extent[1] : extent[3]]
        images = window.images[pair, :, *box[1:]]
        greys = images[:, 0] if len(window.mix) == 1 else window.greys[pair, *box[1:]]
        flow, band = arriving(flow[box].copy()), f32(params.band_px)
        carried = signed_distance(front, starts, extent, band)
        predicted = signed_distance(front[PREDICTED:], starts, extent, band)
        inside = carried > 0

        # The histograms are read only if something asks for them.
        colours = self._regions.on(window.images[pair[1]], box, inside)
        odds, counted = np.zeros(inside.shape, f32), np.ones(inside.shape, f32)
        stiffness = edge_stiffness(images[1], f32(params.edge_contrast or 0))
        familiar = False
        if params.local_weight:
            look = Look.of(images[0], greys[0], last[box].copy(), self._presence.support)
            odds, familiar = self._patch_log_odds(look, flow, images[1], greys[1], carried)
            odds *= params.local_weight
        histogram_weight, effort = params.histogram_weight, 1
        if background is not None:
            counted *= inside
            if not familiar:
                motion = crossing.motion_log_odds(images, flow, background[box].copy(), inside)
                odds = crossing.PATCH_SHARE * odds + params.motion_weight * motion
                histogram_weight, effort = histogram_weight + 1, crossing.EFFORT
                stiffness *= crossing.STIFFENING
        if histogram_weight:
            odds += histogram_weight * (colours.log_odds - params.outside_odds)

        terms = greys[0], greys[1], counted, flow, carried, predicted, odds, stiffness
        best_flow, level_set = Energy(params, self._settings, *terms).minimum(effort)
        points, loops = zero_line(level_set)
        if points.size:
            front = hand_over(front, starts, points, loops, extent, predicted, best_flow - flow)
            starts = loops
        tolerance = self._tolerance.given(mismatch)
        update(front, starts, window.greys[pair[1]], tolerance, self._settings, report)
        self._presence.judge(level_set > 0, inside, colours, window, report)
        return self._presence.kept(front, starts, window)

    def _patch_log_odds(
        self, last: Look, flow: Array, image: Array, grey: Array, carried: Array
    ) -> tuple[Array, bool]:
        """What `Memory.log_odds` gives. The `last` look is then remembered, if it was seen."""
        memory = self._memory = self._memory or Memory(last)
        count = 0 if self._is_crossing else self._params.recalled_frames
        verdict = memory.log_odds(last, flow, image, grey, carried, count)
        if count and not self._presence.unseen_frames:
            memory.add(last)
        return verdict

    def _first_guess(
        self, window: Window, pair: list[int], inside: Array
    ) -> tuple[Array, Array | None, float]:
        """The object's flow, the background's if it has its own, and the mismatch that is left."""
        if not self._is_crossing:
            flows, mismatch = window.motion()
            flow = flows[pair[0]] if pair[1] > pair[0] else -flows[pair[1]]
            if self._params.motion_weight:
                self._travel += crossing.travel(flow, inside)
                self._is_crossing = math.hypot(*self._travel.tolist()) > crossing.TRAVEL_RADII
            if not self._is_crossing:
                return flow, None, mismatch
        greys = window.greys[pair]
        ((own,), mismatch), ((other,), _) = (
            flows_between(greys, self._settings, mask, rough=True) for mask in (inside, ~inside)
        )
        return own, crossing.background_flow(other, ~inside), mismatch


@kernel
def _box_round(old: Array, new: Array, reach: np.float32, rows: int, columns: int) -> Extent:
    """The part of the image within `reach` of two fronts, or the nearest patch if there is none."""
    top, bottom = _span(old[0], new[0], reach, rows)
    left, right = _span(old[1], new[1], reach, columns)
    return top, left, bottom, right


@subroutine
def _span(old: Array, new: Array, reach: np.float32, length: int) -> tuple[int, int]:
    low = high = old[0]
    for i in range(len(old)):
        low, high = min(low, old[i], new[i]), max(high, old[i], new[i])
    start = max(min(math.ceil(low - reach), length - SMALLEST_SIDE_PX), 0)
    return start, min(max(math.floor(high + reach) + 1, start + SMALLEST_SIDE_PX), length)
