"""What the frame before (eq. 4 and 5) and the filters say of each pixel's label."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.ridges.points import EVIDENCE, LEVEL, STRENGTH, UPRIGHT, X, Y
from cinetrack.ridges.relaxation.fitted import Fitted

# This bound on the log odds keeps the odds well within float32.
_MOST_EVIDENCE = 8.0


class Search(NamedTuple):
    """Where a contour is looked for: t of eq. 5 in pixels (y, x), and the window's radius."""

    motion: tuple[float, float]
    radius: float

    @classmethod
    def for_motion(cls, motion: tuple[float, float]) -> "Search":
        return cls(motion, 3 * max(motion) + 2)


def persistence_field(seeds: Array, size: tuple[int, int], search: Search) -> Array:
    """Eq. 4, (y, x): the sum of eq. 5 over `seeds`, scaled to be 1 on a straight line of them."""
    stamp = _density(search)
    reach = len(stamp) // 2
    field = np.zeros((size[0] + 2 * reach, size[1] + 2 * reach), np.float32)
    _stamp(seeds, stamp, field)
    return field[reach:-reach, reach:-reach]


def crest_evidence(crests: Array, threshold: float, fit: Fitted) -> Array:
    """Each crest's log odds with no frame before: a fitted score, in place of eq. 6 and 7."""
    strength = crests[:, STRENGTH]
    # A line that also stands above its wider surroundings counts for more, but a plateau is none.
    level = np.clip(crests[:, LEVEL], -strength, strength)
    filters = fit.strength * np.log(strength / threshold) + fit.level * level / strength
    return np.asarray(fit.bias + filters)


def initial_odds(points: Array) -> Array:
    """(points, 2): the odds of horizontal and of vertical against none."""
    odds = np.exp(points[:, EVIDENCE].clip(-_MOST_EVIDENCE, _MOST_EVIDENCE))
    return np.column_stack([odds * (1 - points[:, UPRIGHT]), odds * points[:, UPRIGHT]])


@lru_cache(maxsize=16)
def _density(search: Search) -> Array:
    (t_y, t_x), reach = search.motion, math.ceil(search.radius)
    dy, dx = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    density = (np.hypot(dy, dx) <= search.radius) / (1 + (dy / t_y) ** 2 + (dx / t_x) ** 2)
    return np.asarray(density / math.sqrt(density[reach].sum() * density[:, reach].sum()), "f4")


@kernel
def _stamp(seeds: Array, stamp: Array, field: Array) -> None:
    side = len(stamp)
    for i in range(len(seeds)):
        top, left = round(seeds[i, Y]), round(seeds[i, X])
        if 0 <= top <= field.shape[0] - side and 0 <= left <= field.shape[1] - side:
            for y in range(side):
                for x in range(side):
                    field[np.uint64(top + y), np.uint64(left + x)] += stamp[y, x]
