"""A ventricle on one slice, whole or absent, from the network's chances (label, y, x)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE

#: A pixel with this chance may belong to the ventricle.
_POSSIBLE = 0.1
#: Favours the cavity over the wall. Without it, ACDC's full cavities come out 2 to 3% too small.
_CAVITY_ODDS = 1.5
#: In the network's pixels: the smallest section, and how far a breath-hold may shift one.
_SMALLEST, _SHIFT = 8, 8


@dataclass(frozen=True, eq=False)
class Section:
    """Levels (y, x) that are over a half in the ventricle with its wall, and in its cavity.

    `presence` is the chance that the ventricle is on this slice at all. The levels are those
    given that it is, so an unsure section is not a shrunken one.
    """

    outer: Array
    cavity: Array
    presence: float

    @property
    def is_present(self) -> bool:
        return self.presence > 0.5

    @property
    def centre(self) -> Array:
        return np.asarray(np.argwhere(self.outer > 0.5).mean(axis=0))

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.cavity > 0.5))

    @property
    def unsure_area(self) -> float:
        """How many of the cavity's pixels are expected to be wrong if it is drawn."""
        wrong = np.minimum(self.cavity, 1 - self.cavity)
        # Any edge passes through a half, which says nothing against it.
        edge = ndimage.maximum_filter(self.cavity, 3) - ndimage.minimum_filter(self.cavity, 3)
        return float((wrong * (1 - edge)).sum()) + (1 - self.presence) * self.area

    @cached_property
    def walled(self) -> float:
        """The share of the cavity's rim that is wall."""
        cavity = self.cavity > 0.5
        rim = ndimage.binary_dilation(cavity) & ~cavity
        return float(np.mean(self.outer[rim] > 0.5)) if rim.any() else 0.0

    @cached_property
    def clarity(self) -> float:
        """From 0 to 1: how surely this is a left ventricle, a round cavity in a ring of muscle."""
        if self.area < _SMALLEST:
            return 0.0
        wall = np.maximum(self.outer - self.cavity, 0)
        sureness = [(each**2).sum() / max(each.sum(), 1) for each in (wall, self.cavity)]
        return float(self.presence * self.walled * np.prod(sureness))

    @property
    def elongation(self) -> float:
        """The outline's length over its width."""
        narrow, long = np.linalg.eigvalsh(np.cov(np.nonzero(self.outer > 0.5)))
        return float(np.sqrt(long / max(narrow, 1e-6)))


def left_section(chances: Array, near: Array) -> Section:
    """The left ventricle that lies at the point `near`."""
    y, x = np.ogrid[: chances.shape[1], : chances.shape[2]]
    nearby = (y - near[0]) ** 2 + (x - near[1]) ** 2 < _SHIFT**2
    outer, presence = _whole(chances[LEFT_VENTRICLE] + chances[MYOCARDIUM], nearby)
    blood = _CAVITY_ODDS * chances[LEFT_VENTRICLE]
    cavity = np.minimum(blood / (blood + chances[MYOCARDIUM] + 1e-9), outer)
    return Section(outer, _one_piece(cavity, outer > 0.5), presence)


def right_section(chances: Array, beside: Array) -> Section:
    """The right ventricle that reaches into the mask `beside`."""
    cavity, presence = _whole(chances[RIGHT_VENTRICLE], beside)
    return Section(cavity, cavity, presence)


def _whole(chance: Array, touching: Array) -> tuple[Array, float]:
    """The level of the likeliest region that is `touching` a mask, and the chance that it is."""
    region = _largest(chance > _POSSIBLE, chance * touching)
    if region.sum() < _SMALLEST:
        return np.zeros_like(chance), 0.0
    # The rim of any region is unsure, so its better half speaks for it.
    presence = float(np.percentile(chance[region], 65))
    return _one_piece(np.minimum(chance / presence, 1) * _grown(region), region), presence


def _one_piece(level: Array, touching: Array) -> Array:
    """`level` without its lesser pieces and its holes."""
    piece = _largest(level > 0.5, level * touching)
    outside, _ = ndimage.label(np.pad(~piece, 1, constant_values=True))
    holes = outside[1:-1, 1:-1] > 1
    return np.where(holes, 1, np.where(piece | (level <= 0.5), level, 0)).astype(np.float32)


def _largest(mask: Array, weights: Array) -> Array:
    """The piece of `mask` with the most weight; none if none has any."""
    pieces, _ = ndimage.label(mask)
    totals = np.bincount(pieces[mask], weights[mask], minlength=1)
    return np.asarray(mask & (pieces == totals.argmax()))


def _grown(mask: Array) -> Array:
    return np.asarray(ndimage.binary_dilation(mask))
