"""Eq. 16 minimised on the pixels of a narrow band, as the paper does it."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.curves.outlines import zero_line
from cinetrack.curves.polygons import evenly_spaced
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.colours import nearby_log_odds
from cinetrack.tracking.kernels.dynamics import advect
from cinetrack.tracking.kernels.level_set import (
    flow_step,
    hand_over,
    level_set_steps,
    signed_distance,
)
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.regions import RegionModel, motion_log_odds
from cinetrack.tracking.threads import Helpers
from cinetrack.tracking.windows import register

#: The time step of eq. 17 and 18, times γ6. Both are implicit, so it can be long.
TIME_STEP = 2.0
#: Support where the minimum of the energy has no inside at all.
NOTHING_LEFT = -1.0


class Observation(NamedTuple):
    """The minimum of eq. 16, how well the frames matched, and the support for the object."""

    front: Array
    starts: Array
    mismatch: float
    support: float


class GridSolver:
    """The solver of one pass, which starts from `front` on `image` (channels, y, x)."""

    def __init__(
        self, image: Array, front: Array, starts: Array, params: TrackParams, settings: Array
    ) -> None:
        self._params, self._settings = params, settings
        inside = self._level_set(front[:2], starts, image)[0] > 0
        self._regions = RegionModel(image, inside, params.anchor_memory)

    def observe(
        self, front: Array, starts: Array, images: Array, report: Array, helpers: Helpers
    ) -> Observation:
        """Take `front` from the first of two `images` (2, channels, y, x) to the second."""
        params, (before, after) = self._params, images
        was_inside = self._level_set(front[:2], starts, before)[0] > 0
        (flow, mismatch), *background = self._flows(images, was_inside, helpers)
        advect(front, starts, flow, np.float32(1), report)
        carried, nearest = self._level_set(front[:2], starts, after)
        predicted, _ = self._level_set(front[state.PREDICTED : state.PREDICTED + 2], starts, after)
        band = np.array(np.nonzero(np.abs(carried) < 0.999 * params.band_px))

        log_odds, support, report[state.STRANGENESS] = self._regions.judge(after, carried > 0, band)
        if params.local_weight:
            motion = front[state.MOTION : state.MOTION + 2].take(nearest[*band], axis=1)
            log_odds += params.local_weight * nearby_log_odds(
                before, was_inside, after, band, motion
            )
        if params.motion_weight:
            log_odds += params.motion_weight * motion_log_odds(images, flow, background[0][0], band)

        level_set, change = self._minimise(images, flow, carried, predicted, log_odds, band)
        points, new_starts = zero_line(level_set)
        if not points.size:
            return Observation(front, starts, mismatch, NOTHING_LEFT)
        points, new_starts = evenly_spaced(points, new_starts)
        front = hand_over(front, points, new_starts, nearest, predicted, change)
        return Observation(front, new_starts, mismatch, support)

    def _level_set(self, points: Array, starts: Array, image: Array) -> tuple[Array, Array]:
        rows, columns = image.shape[1:]
        return signed_distance(points, starts, rows, columns, np.float32(self._params.band_px))

    def _flows(self, images: Array, inside: Array, helpers: Helpers) -> list[tuple[Array, float]]:
        """The first guess of the flow and its mismatch; with two motions, the object's first."""

        grey = _strongest_channel(images)

        def flow_of(mask: Array | None) -> tuple[Array, float]:
            flows, mismatch = register(grey, self._settings, mask)
            return flows[0], mismatch

        return helpers.map(flow_of, [inside, ~inside] if self._params.motion_weight else [None])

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
        params, settings = self._params, self._settings
        time_step, rounds = (
            np.float32(TIME_STEP / params.coupling_weight),
            max(params.flow_updates, 1),
        )
        steps, stiffness = (
            math.ceil(params.level_set_steps / rounds),
            self._stiffness(images[1], band),
        )
        level_set, warped, prior = carried.copy(), carried[*band], predicted[*band]
        change = np.zeros_like(first_guess)
        for _ in range(rounds):
            level_set_steps(
                level_set, warped, prior, log_odds, stiffness, band, time_step, steps, settings
            )
            if params.flow_updates:
                flow = first_guess + change
                flow_step(
                    flow,
                    change,
                    images[0],
                    images[1],
                    level_set,
                    carried,
                    band,
                    time_step,
                    settings,
                )
                change = flow - first_guess
                warped = ndimage.map_coordinates(
                    carried, band - change[:, *band], order=1, mode="nearest"
                )
        return level_set, change

    def _stiffness(self, image: Array, band: Array) -> Array:
        """The length term's weight toward each pixel's neighbours above, below, left and right."""
        if self._params.edge_contrast is None:
            return np.ones((4, band.shape[1]), np.float32)
        channels, rows, columns = image.shape
        (y, x), flat = band, image.reshape(channels, -1)
        here = y * columns + x
        beside = here + np.array(
            [-columns * (y > 0), columns * (y < rows - 1), -1 * (x > 0), x < columns - 1]
        )
        steps = ((flat.take(beside, axis=1) - flat.take(here, axis=1)[:, None]) ** 2).mean(axis=0)
        stiffness: Array = 1 / (1 + steps / self._params.edge_contrast**2)
        return stiffness


def _strongest_channel(images: Array) -> Array:
    """(frames, y, x): the mix of colours that varies most, which is usually the brightness."""
    if images.shape[1] == 1:
        return images[:, 0]
    mix = np.linalg.eigh(np.cov(images[0, :, ::4, ::4].reshape(3, -1)))[1][:, -1]
    mixed: Array = np.einsum("c,tcyx->tyx", (mix / np.abs(mix).sum()).astype(np.float32), images)
    return mixed
