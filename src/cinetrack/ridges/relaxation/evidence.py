"""What the frame before (eq. 4 and 5) and the filters (eq. 7) say of each pixel's label."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.ridges.points import BEFORE, EVIDENCE, UPRIGHT, X, Y
from cinetrack.ridges.relaxation.dictionary import dictionary

# Evidence is bounded, so that context can overrule any one pixel.
_MOST_EVIDENCE = 6.0


class Search(NamedTuple):
    """Where a contour is looked for: t of eq. 5 in pixels (y, x), and the window's radius."""

    motion: tuple[float, float]
    radius: float

    @classmethod
    def for_motion(cls, motion: tuple[float, float]) -> "Search":
        return cls(motion, 3 * max(motion) + 2)


def initial_probabilities(points: Array) -> Array:
    """Eq. 7: the probabilities (points, 3) of none, horizontal and vertical."""
    odds = np.exp(points[:, EVIDENCE].clip(-_MOST_EVIDENCE, _MOST_EVIDENCE))
    upright = 0.05 + 0.9 * points[:, UPRIGHT]
    probabilities = dictionary().priors.take(points[:, BEFORE].astype(np.int64), axis=0)
    probabilities[:, 1] *= 2 * odds * (1 - upright)
    probabilities[:, 2] *= 2 * odds * upright
    return np.asarray(probabilities / (probabilities @ np.ones((3, 1), np.float32)))


@kernel
def persistence_field(points: Array, seeds: Array, rows: Array, search: Search) -> Array:
    """Eq. 4 at each of `points`: the sum of eq. 5 over the `seeds` of the frame before.

    `rows` (y, x) holds the row of the seed on each pixel, or -1.
    """
    (t_y, t_x), radius = search
    field = np.zeros(len(points))
    for i in range(len(points)):
        y, x = points[i, Y], points[i, X]
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 2, rows.shape[0])):
            for column in range(max(int(x - radius), 0), min(int(x + radius) + 2, rows.shape[1])):
                if rows[row, column] < 0:
                    continue
                dy, dx = seeds[rows[row, column], Y] - y, seeds[rows[row, column], X] - x
                if math.sqrt(dy * dy + dx * dx) <= radius:
                    spread = 1 + (dy / t_y) ** 2 + (dx / t_x) ** 2
                    field[i] += 1 / (math.pi * math.sqrt(t_y * t_x) * spread)
    return field
