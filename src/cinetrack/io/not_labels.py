"""Pixels that were given as labels and are something else.

Tracking them would follow each grey level as a label of its own.
"""

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.io.refusals import Unreadable

#: With fewer pairs of drawn neighbours than this, or fewer values, nothing can be told.
_ENOUGH_PAIRS, _ENOUGH_VALUES = 500, 12
#: At least this share of an image's steps from pixel to pixel go up, and as many go down.
_BOTH_WAYS = 0.2


def check_labels(mask: Cine) -> None:
    """Refuse an image, and a mask whose edges were softened into many values."""
    if mask.is_colour:
        raise Unreadable("it is in colour; save the labels as grey values or a palette")
    one, other = _neighbours(max(mask.data, key=np.count_nonzero))
    # An interpolated mask keeps whole numbers inside its regions, and is read rounded.
    if np.count_nonzero(np.abs(one - np.rint(one).clip(1)) < 0.02) > len(one) / 5:
        one, other = np.rint(one), np.rint(other)
    if len(one) < _ENOUGH_PAIRS or len(np.unique(one)) < _ENOUGH_VALUES:
        return
    if _is_image(one, other):
        raise Unreadable("it looks like an image, not labels; the two files may be swapped")
    scattered = _scattered_values(one, other)
    if scattered > _ENOUGH_VALUES and np.mean(one == other) > 0.5:
        raise Unreadable(
            f"its edges are soft, with {scattered} values that would each be a label; save the "
            "mask with no smoothing or JPEG compression"
        )


def _neighbours(volume: Array) -> tuple[Array, Array]:
    """The values of each pair of drawn pixels that lie side by side."""
    # An enlarged image repeats its columns, and would pass for patches.
    volume = volume[..., np.r_[True, (volume[..., 1:] != volume[..., :-1]).any(axis=(0, 1))]]
    drawn = (volume != 0) & np.isfinite(volume)
    both = drawn[..., :-1] & drawn[..., 1:]
    return volume[..., :-1][both].astype(float), volume[..., 1:][both].astype(float)


def _is_image(one: Array, other: Array) -> bool:
    """In an image, neighbours are seldom equal, yet more alike than chance would make them."""
    by_chance = np.abs(one - np.random.default_rng(0).permutation(other)).mean()
    alike = np.abs(one - other).mean() < by_chance * (0.95 - 4 / np.sqrt(len(one)))
    return bool(alike and min(np.mean(one < other), np.mean(one > other)) > _BOTH_WAYS)


def _scattered_values(one: Array, other: Array) -> int:
    """How many values seldom lie beside their like, if that is most of them; else 0."""
    _, which, counts = np.unique(one, return_inverse=True, return_counts=True)
    scattered = np.bincount(which, one == other) < counts / 4
    return int(scattered.sum()) if scattered.mean() > 0.5 else 0
