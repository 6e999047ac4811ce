"""A small U-Net that gives each pixel of a short-axis slice its chance of being each label.

`scripts/fit_outliner.py` fits the weights. Running them takes only matrix products: features
are kept as (y, feature, x), so that each row of a layer is one product that stays in the cache.
"""

from functools import cache
from pathlib import Path

import numpy as np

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
    levels = [_convolved(np.stack(channels, axis=1, dtype=np.float32), "first")]
    for level in range(1, LEVELS + 1):
        features = _convolved(levels[-1], f"down{level}", stride=2)
        levels.append(features + _convolved(features, f"across{level}"))
    features = levels.pop()
    for level in reversed(range(LEVELS)):
        features = features if level else _mixed(features, "narrow")
        below = levels[level].reshape(len(features), 2, *levels[level].shape[1:])
        below += features.repeat(2, axis=2)[:, None]
        features = _convolved(levels[level], f"up{level}")
    scores = np.ascontiguousarray(_mixed(features, "last").swapaxes(0, 1))
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


@cache
def _weights() -> dict[str, tuple[Array, Array]]:
    """Each layer's matrix (out, in) and bias (out, 1). The file has the bias as a last row."""
    with np.load(WEIGHTS) as layers:
        stored = {name: layers[name].T.astype(np.float32) for name in layers}
    return {name: (each[:, :-1].copy(), each[:, -1:].copy()) for name, each in stored.items()}


def _mixed(features: Array, layer: str) -> Array:
    """Each pixel's features times the layer's matrix."""
    matrix, bias = _weights()[layer]
    mixed = matrix @ features
    mixed += bias
    return np.asarray(mixed)


def _convolved(features: Array, layer: str, stride: int = 1) -> Array:
    """A rectified 3×3 convolution."""
    rows, depth, columns = features.shape
    right = features[..., 1::stride]
    # Each pixel with its left and right neighbours. Three such rows in a run are a row's patches.
    beside = np.zeros((rows + 2, 3, depth, columns // stride), np.float32)
    beside[1:-1, 0, :, 1:] = features[..., stride - 1 : -1 : stride]
    beside[1:-1, 1] = features[..., ::stride]
    beside[1:-1, 2, :, : right.shape[2]] = right
    shape = rows // stride, 9 * depth, columns // stride
    strides = stride * beside.strides[0], *beside.strides[2:]
    mixed = _mixed(np.ndarray(shape, np.float32, beside, strides=strides), layer)
    return np.asarray(np.maximum(mixed, 0, out=mixed))
