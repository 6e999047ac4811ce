"""A ventricle on one slice, whole or absent, from the network's chances (label, y, x)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE

#: A pixel with this chance may belong to the ventricle.
_POSSIBLE = 0.1
#: The network draws a wide cavity too small, but not a narrow one. So the cavity's odds are raised
#: by this times its area over the wall's, which leaves ACDC's full cavities with no bias.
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
    def _walled(self) -> float:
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
        return float(self.presence * self._walled * np.prod(sureness))

    @property
    def elongation(self) -> float:
        """The outline's length over its width."""
        narrow, long = np.linalg.eigvalsh(np.cov(np.nonzero(self.outer > 0.5)))
        return float(np.sqrt(long / max(narrow, 1e-6)))


def left_section(chances: Array, near: Array) -> Section:
    """The left ventricle that lies at the point `near`."""
    y, x = np.ogrid[: chances.shape[1], : chances.shape[2]]
    shifts = np.hypot(y - near[0], x - near[1]) / _SHIFT
    outer, presence = _whole(chances[LEFT_VENTRICLE] + chances[MYOCARDIUM], shifts < 1)
    cavity_area, wall_area = (chances[[LEFT_VENTRICLE, MYOCARDIUM]] * outer).sum(axis=(1, 2)) + 1
    blood = max(_CAVITY_ODDS * cavity_area / wall_area, 1) * chances[LEFT_VENTRICLE]
    pools = np.minimum(blood / (blood + chances[MYOCARDIUM] + 1e-9), outer)
    cavity = _one_piece(pools, np.exp(-(shifts**2) / 2))
    own, others = cavity > 0.5, (pools > 0.5) & (cavity <= 0.5)
    if others.sum() > own.sum():
        # At the base, a vessel's ring may touch the ventricle's. Each keeps the wall nearer to it.
        to_own, to_others = (ndimage.distance_transform_edt(~each) for each in (own, others))
        outer = outer * (to_own < to_others)
    return Section(outer, cavity, presence)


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
    level = np.minimum(chance / presence, 1) * ndimage.binary_dilation(region)
    return _one_piece(level, region), presence


def _one_piece(level: Array, weights: Array) -> Array:
    """`level` without its holes, and without the pieces that have less of the `weights`."""
    piece = _largest(level > 0.5, level * weights)
    outside, _ = ndimage.label(np.pad(~piece, 1, constant_values=True))
    holes = outside[1:-1, 1:-1] > 1
    return np.where(holes, 1, np.where(piece | (level <= 0.5), level, 0)).astype(np.float32)


def _largest(mask: Array, weights: Array) -> Array:
    """The piece of `mask` with the most weight; none if none has any."""
    pieces, _ = ndimage.label(mask)
    totals = np.bincount(pieces[mask], weights[mask], minlength=1)
    return np.asarray(mask & (pieces == totals.argmax()))
