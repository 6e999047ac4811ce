"""Eq. 16 minimised by steps of eq. 17 and 18 in turn, one frame at a time."""

import math
from functools import partial

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.curves.outlines import zero_line
from cinetrack.curves.polygons import evenly_spaced
from cinetrack.curves.sampling import ONE, f32
from cinetrack.motion.coupled import flow_step
from cinetrack.motion.flow import flows_between
from cinetrack.tracking import state
from cinetrack.tracking.level_set import cues
from cinetrack.tracking.level_set.band import hand_over, signed_distance
from cinetrack.tracking.level_set.descent import level_set_steps
from cinetrack.tracking.level_set.regions import RegionModel
from cinetrack.tracking.solver import Leg, Setup
from cinetrack.tracking.state import MOTION, PREDICTED
from cinetrack.tracking.step import advect, record, update
from cinetrack.tracking.trust import Tolerance
from cinetrack.tracking.windows import Window, kernel_settings

#: The time step of eq. 17 and 18, times γ6. Both are implicit, so it can be long.
TIME_STEP = 2.0
#: Support where the minimum of the energy has no inside at all.
NOTHING_LEFT = -1.0


class LevelSetSolver:
    """A `Solver` that can split and merge outlines, and uses colour."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._params = setup, setup.params
        self._settings = kernel_settings(setup.params)
        self._tolerance = Tolerance(setup.params.mismatch_tolerance)
        self._regions: RegionModel | None = None

    def prepare(self, window: Window) -> None:
        """Nothing is shared, since a flow may depend on the pass's own outline."""

    def advance(
        self, front: Array, starts: Array, window: Window, frames: range
    ) -> tuple[Leg, Array, Array]:
        """One step only, since the level set gives every frame a new front."""
        images, report = window.images[[frames[0], frames[1]]], np.zeros(state.COLUMNS, f32)
        was_inside = self._level_set(front[:2], starts, images)[0] > 0
        # With two motions, the object's flow comes first and the background's second.
        masks = [was_inside, ~was_inside] if self._params.motion_weight else [None]
        register = partial(flows_between, _strongest_channel(images), self._settings)
        flows, mismatches = zip(*self._setup.spare.map(register, masks), strict=True)
        flow, *background = (pair[0] for pair in flows)
        advect(front, starts, flow, ONE, report)
        carried, nearest = self._level_set(front[:2], starts, images)
        predicted, _ = self._level_set(front[PREDICTED : PREDICTED + 2], starts, images)
        band = np.array(np.nonzero(np.abs(carried) < 0.999 * self._params.band_px))

        if self._regions is None:
            self._regions = RegionModel(images[0], was_inside, self._params.anchor_memory)
        odds, support, report[state.STRANGENESS] = self._regions.judge(images[1], carried > 0, band)
        if weight := self._params.local_weight:
            motion = front[MOTION : MOTION + 2].take(nearest[*band], axis=1)
            odds += weight * cues.nearby_log_odds(images[0], was_inside, images[1], band, motion)
        if weight := self._params.motion_weight:
            odds += weight * cues.motion_log_odds(images, flow, background[0], band)

        level_set, change = self._minimise(images, flow, carried, predicted, odds, band)
        points, loops = zero_line(level_set)
        if points.size:
            points, starts = evenly_spaced(points, loops)
            front = hand_over(front, points, starts, nearest, predicted, change)
        tolerance = self._tolerance.given(mismatches[0])
        update(front, starts, window.grey(frames[1]), tolerance, self._settings, report)
        report[state.SUPPORT] = support if points.size else NOTHING_LEFT
        outline = np.empty((2, front.shape[1]), f32)
        record(front, starts, self._setup.recorded, outline)
        return Leg(outline[None], starts, report[None]), front, starts

    def _level_set(self, points: Array, starts: Array, images: Array) -> tuple[Array, Array]:
        rows, columns = images.shape[2:]
        return signed_distance(points, starts, rows, columns, f32(self._params.band_px))

    def _minimise(
        self,
        images: Array,
        first_guess: Array,
        carried: Array,
        predicted: Array,
        log_odds: Array,
        band: Array,
    ) -> tuple[Array, Array]:
        """Eq. 17 and 18 in turn; returns the level set, and the change to the flow."""
        params, settings, (before, after) = self._params, self._settings, images
        time_step, rounds = f32(TIME_STEP / params.coupling_weight), max(params.flow_updates, 1)
        steps = math.ceil(params.level_set_steps / rounds)
        stiffness = cues.edge_stiffness(after, band, params.edge_contrast)
        phi, warped, prior = carried.copy(), carried[*band], predicted[*band]
        change = np.zeros_like(first_guess)
        for _ in range(rounds):
            level_set_steps(
                phi, warped, prior, log_odds, stiffness, band, time_step, steps, settings
            )
            if params.flow_updates:
                flow = first_guess + change
                flow_step(flow, change, before, after, phi, carried, band, time_step, settings)
                change = flow - first_guess
                sources = band - change[:, *band]
                warped = ndimage.map_coordinates(carried, sources, order=1, mode="nearest")
        return phi, change


def _strongest_channel(images: Array) -> Array:
    """(frames, y, x): the mix of colours that varies most, which is usually the brightness."""
    if images.shape[1] == 1:
        return images[:, 0]
    mix = np.linalg.eigh(np.cov(images[0, :, ::4, ::4].reshape(3, -1)))[1][:, -1]
    mixed: Array = np.einsum("c,tcyx->tyx", (mix / np.abs(mix).sum()).astype(np.float32), images)
    return mixed
