"""Grey levels across the outline, at each of its points."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, subroutine
from cinetrack.curves.polygons import X, Y, measure
from cinetrack.curves.sampling import HALF, f32, sample
from cinetrack.tracking.state import PROFILE_SAMPLES

PROFILE_STEP_PX = f32(1.2)
#: A loop shorter than this is narrower than its profiles, so they say little about it.
SHORT_LOOP_PX = 24.0


@subroutine
def profiles(image: Array, front: Array, normal: Array) -> Array:
    """`image` across the outline at each point, from inside to outside: (samples, points)."""
    result = np.empty((PROFILE_SAMPLES, front.shape[1]), f32)
    for k in range(PROFILE_SAMPLES):
        distance = f32(k - PROFILE_SAMPLES // 2) * PROFILE_STEP_PX
        for i in range(front.shape[1]):
            y, x = front[Y, i] + distance * normal[Y, i], front[X, i] + distance * normal[X, i]
            result[k, i] = sample(image, y, x)
    return result


@subroutine
def profile_fit(front: Array, starts: Array) -> Array:
    """For each point, 1 on a loop that is wide enough for profiles, falling to 0 as it closes."""
    fit = np.empty(front.shape[1], f32)
    for loop in range(len(starts) - 1):
        share = min(measure(front, starts[loop], starts[loop + 1])[1] / SHORT_LOOP_PX, 1.0)
        for i in range(starts[loop], starts[loop + 1]):
            fit[i] = share * share * share * share
    return fit


@inlined
def in_sight(image: Array, y: np.float32, x: np.float32) -> bool:
    """Whether a point is on the image, which otherwise has nothing to say of it."""
    return bool(0 <= y <= image.shape[0] - 1 and 0 <= x <= image.shape[1] - 1)


@inlined
def outside(seen: Array, i: int) -> np.float32:
    """The grey level at the outer end of profile `i`."""
    return f32(HALF * (seen[PROFILE_SAMPLES - 2, i] + seen[PROFILE_SAMPLES - 1, i]))


@inlined
def contrast(seen: Array, i: int) -> np.float32:
    """The inner end of profile `i` less its outer end."""
    return f32(HALF * (seen[0, i] + seen[1, i]) - outside(seen, i))
