"""Eq. 16 on one pair of frames, and its minimum over the flow and the level set together."""

import math
from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.sampling import ONE, f32, warped
from cinetrack.motion.coupled import flow_step
from cinetrack.tracking.level_set.descent import FLAT, heaviside, level_set_steps
from cinetrack.tracking.params import TrackParams

#: The time step of eq. 17 and 18, times γ6. Both are implicit, so it can be long.
TIME_STEP = 2.0


@dataclass(frozen=True)
class Energy:
    """Eq. 16, given all that a step holds fixed. Arrays are (y, x), and flows (2, y, x).

    The level sets are level beyond the band, so that no N is needed to confine the γ6 term's pull
    on the flow. With `counted` and `stiffness` at 1 and histograms' odds, it is as published.
    """

    params: TrackParams
    #: The same, for the kernels.
    settings: Array
    before: Array
    after: Array
    #: Ours: 1 where the frames must match, which may be on the object alone.
    counted: Array
    first_guess: Array
    #: The last level set warped by the first guess, and the dynamic prior's prediction.
    carried: Array
    predicted: Array
    #: ln(p1/p2) of eq. 2.
    log_odds: Array
    #: Ours: the length term's weight, as `edge_stiffness` gives it.
    stiffness: Array

    def __call__(self, flow: Array, level_set: Array) -> float:
        params, phi = self.params, level_set.astype(float)
        unmatched = (self.after - warped(self.before, flow, -ONE)).astype(float)
        # The flow's outermost pixels only repeat their neighbours.
        roughness = sum(np.sum(np.diff(flow[:, 1:-1, 1:-1], axis=axis) ** 2) for axis in (1, 2))
        inside = heaviside(phi, params.heaviside_px)
        down, across = np.diff(inside, axis=0) ** 2, np.diff(inside, axis=1) ** 2
        slopes = np.sqrt((down[:, 1:] + down[:, :-1] + across[1:] + across[:-1]) / 2 + FLAT)
        return float(
            params.match_weight / 2 * np.sum((self.counted * unmatched**2)[1:-1, 1:-1])
            + params.smoothness_weight / 2 * float(roughness)
            - params.region_weight * np.sum(inside * self.log_odds)
            + params.length_weight * np.sum(self.stiffness[:-1, :-1] * slopes)
            + params.prior_weight / 2 * np.sum((phi - self.predicted) ** 2)
            + params.coupling_weight / 2 * np.sum((phi - self.last(flow)) ** 2)
        )

    def minimum(self, effort: int = 1) -> tuple[Array, Array]:
        """The flow and the level set, by eq. 18 and eq. 17 in turn; `effort` times the steps."""
        params, flow, level_set = self.params, self.first_guess.copy(), self.carried.copy()
        time_step = TIME_STEP / params.coupling_weight
        steps = effort * math.ceil(params.level_set_steps / (params.flow_updates + 1))
        last = self.carried
        self.step_level_set(last, level_set, time_step, steps)
        for _ in range(params.flow_updates):
            self.step_flow(flow, last, level_set, time_step)
            last = self.last(flow)
            self.step_level_set(last, level_set, time_step, steps)
        return flow, level_set

    def step_level_set(self, last: Array, level_set: Array, time_step: float, steps: int) -> None:
        """Eq. 18, in place, given the `last` level set warped by the flow."""
        terms = last, self.predicted, self.log_odds, self.stiffness
        level_set_steps(level_set, *terms, f32(time_step), steps, self.settings)

    def step_flow(self, flow: Array, last: Array, level_set: Array, time_step: float) -> None:
        """Eq. 17, in place, given the same."""
        terms = self.before, self.after, self.counted, level_set, last
        flow_step(flow, *terms, f32(time_step), self.settings)

    def last(self, flow: Array) -> Array:
        """The last level set, warped by `flow`."""
        return warped(self.carried, self.first_guess - flow, ONE)
