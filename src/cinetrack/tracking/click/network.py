"""A small U-Net that gives each pixel of a short-axis slice its chance of being each label.

`scripts/fit_outliner.py` fits the weights. Running them takes only matrix products.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cinetrack.cine import Array, is_blank

WEIGHTS = Path(__file__).with_name("weights.npz")
#: The size of the network's pixels, and how far away the slices that it sees beside one lie.
PIXEL_MM, NEIGHBOUR_MM = 1.5, 10.0
#: How often an image is halved, so its sides must be multiples of `2**LEVELS`.
LEVELS = 4


def label_chances(plane: Array, other_phase: Array, before: Array, after: Array) -> Array:
    """(4, y, x): background, right ventricle, wall and left cavity, as their labels are numbered.

    `other_phase` is the same slice at the other end of the beat, and `before` and `after` are its
    neighbours in the stack. The `plane` itself stands in for any that there is not, or is blank.
    """
    # The fit had no blank planes, and the network sees hearts in them.
    if is_blank(plane):
        return np.stack([np.full_like(plane, label == 0) for label in range(4)])
    other_phase, before, after = (
        plane if is_blank(each) else each for each in (other_phase, before, after)
    )
    spread = plane.std()
    channels = [(plane - plane.mean()) / spread, (other_phase - plane) / spread]
    channels += [(each - each.mean()) / each.std() for each in (before, after)]
    levels = [_convolved(np.stack(channels, axis=-1, dtype=np.float32), "first")]
    for level in range(1, LEVELS + 1):
        features = _convolved(levels[-1], f"down{level}", stride=2)
        levels.append(features + _convolved(features, f"across{level}"))
    features = levels.pop()
    for level in reversed(range(LEVELS)):
        features = features if level else _mixed(features, "narrow")
        doubled = features.repeat(2, axis=1).repeat(2, axis=0)
        features = _convolved(doubled + levels[level], f"up{level}")
    # With the labels first, the sums over them run along whole rows.
    scores = np.ascontiguousarray(np.moveaxis(_mixed(features, "last"), -1, 0))
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as layers:
        return {name: np.ascontiguousarray(layers[name], np.float32) for name in layers}


def _mixed(features: Array, layer: str) -> Array:
    """Each pixel's features times the layer's matrix, whose last row is its bias."""
    weights = _weights()[layer]
    mixed = features.reshape(-1, len(weights) - 1) @ weights[:-1]
    mixed += weights[-1]
    return np.asarray(mixed.reshape(*features.shape[:2], -1))


def _convolved(features: Array, layer: str, stride: int = 1) -> Array:
    """A rectified 3×3 convolution of (y, x, feature)."""
    rows, columns, depth = features.shape
    padded = np.zeros((rows + 2, columns + 2, depth), np.float32)
    padded[1:-1, 1:-1] = features
    mixed = _mixed(sliding_window_view(padded, (3, 3, depth))[::stride, ::stride], layer)
    return np.asarray(np.maximum(mixed, 0, out=mixed))
