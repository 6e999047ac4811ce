"""The dynamic prior as published, at one point of a front. `step` adds our trust to it."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined
from cinetrack.curves.sampling import ONE, ZERO
from cinetrack.tracking.state import OBSERVED, PREDICTED, VARIANCE, VELOCITY


@inlined
def predict(front: Array, i: int) -> None:
    """Eq. 13: the outline goes on as it last moved."""
    for axis in range(2):
        front[PREDICTED + axis, i] = front[axis, i] + front[VELOCITY + axis, i]


@inlined
def kalman_update(front: Array, i: int, q: np.float32, r: np.float32) -> None:
    """Eq. 19: mix prediction and observation, whose noises have the variances `q` and `r`."""
    variance = max(front[VARIANCE, i], ZERO) + q
    gain = variance / (variance + r)
    for axis in range(2):
        front[OBSERVED + axis, i] = front[axis, i]
        front[axis, i] += (ONE - gain) * (front[PREDICTED + axis, i] - front[axis, i])
    front[VARIANCE, i] = (ONE - gain) * variance
