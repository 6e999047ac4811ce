"""The region model of eq. 2: the densities of grey levels or colours, inside and outside.

The paper does not say how they are estimated. These are histograms, whose constants were set on
tumours, a liver and three videos.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.sampling import HALF, ONE, ZERO, clip, f32

GREY_BINS = 48
#: Of brightness, and of each of the two hues.
COLOUR_BINS = (12, 24, 24)
#: Grey bins span this many times the spread of the object's levels, and at least this much.
SPAN, LEAST_SPAN = 6.0, 0.15
#: Hue is taken relative to the brightness plus this, since it is noise in the dark.
DARK = f32(0.25)
#: The share of a bin's count that goes to the next bin either way.
BIN_SMOOTHING = f32(0.17)
#: The share of each density that is spread over all colours, for those not yet seen.
UNSEEN = 0.02
#: No colour decides by more than these log odds.
SURE = 4.0
#: The share of the recent densities that each frame replaces.
LEARNING = 0.2
#: Support that falls to this share of the last frame's is no support.
SUDDEN_DROP = 0.3
#: The anchor's share in the outside's density, over that in the inside's: surroundings change.
OUTSIDE_MEMORY = 0.5


class Verdict:
    """What the histograms say of a frame. They read it, and learn from it, when first asked."""

    def __init__(self, judge: Callable[[], tuple[Array, float]]) -> None:
        self._judge, self._said = judge, list[tuple[Array, float]]()

    def _asked(self) -> tuple[Array, float]:
        self._said = self._said or [self._judge()]
        return self._said[0]

    @property
    def log_odds(self) -> Array:
        """ln(p1/p2)."""
        return self._asked()[0]

    @property
    def support(self) -> float:
        return self._asked()[1]


class RegionModel:
    """Histograms of inside and outside, part the anchor's and part the recent frames'."""

    def __init__(self, image: Array, inside: Array, anchor_memory: float) -> None:
        """Learn from the anchor's `image` (channels, y, x), and the mask of its `inside`."""
        self._memory = np.array([[1], [OUTSIDE_MEMORY]], f32) * anchor_memory
        self._last_support = 1.0
        self._sides = np.array([GREY_BINS] if len(image) == 1 else COLOUR_BINS)
        low, middle, high = np.percentile(image[0][inside] if inside.any() else 0, [16, 50, 84])
        self._span = max(SPAN * float(high - low), LEAST_SPAN)
        self._lowest = float(middle) - self._span / 2
        self._anchor = self._recent = _densities(self._bins(image), inside, self._sides)
        self._anchor_separation = _separation(self._anchor, self._anchor)

    def on(self, image: Array, box: Any, inside: Array) -> "Verdict":
        """Of an object being at the mask `inside`, which covers the `box` of `image`."""
        return Verdict(partial(self._judge, image, box, inside))

    def _judge(self, image: Array, box: Any, inside: Array) -> tuple[Array, float]:
        bins, whole = self._bins(image), np.zeros(image.shape[1:], bool)
        whole[box] = inside
        present = _densities(bins, whole, self._sides)
        support = (_separation(self._recent, present) + 1e-3) / (self._anchor_separation + 1e-3)
        if support < SUDDEN_DROP * self._last_support:
            # What hides the object, or is left when it goes, must not be learnt as the object.
            support = 0.0
        else:
            self._recent = self._recent + LEARNING * (present - self._recent)
            self._last_support = min(support, 1)
        densities = self._recent + self._memory * (self._anchor - self._recent)
        return _log_odds(densities).take(bins[box]), support

    def _bins(self, image: Array) -> Array:
        if len(image) > 1:
            return _colour_bins(image)
        return _grey_bins(image[0], f32(self._lowest), f32(GREY_BINS / self._span))


def _log_odds(densities: Array) -> Array:
    return np.asarray(np.log(densities[0] / densities[1]).clip(-SURE, SURE))


def _separation(model: Array, present: Array) -> float:
    """The mean log odds of `model` over the present inside, less those over the outside."""
    return float(_log_odds(model) @ (present[0] - present[1]))


@kernel
def _densities(bins: Array, inside: Array, sides: Array) -> Array:
    """The smoothed histograms (2, bins) of inside and outside, flattened from the shape `sides`."""
    size = stride = sides.prod()
    counts = np.zeros((2, size), f32)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            counts[1 - inside[y, x], bins[y, x]] += ONE
    for side in sides:
        stride //= side
        old = counts.copy().reshape(-1, side, stride)
        new = counts.reshape(old.shape)
        for block in range(len(old)):
            for i in range(side):
                below, above = old[block, max(i - 1, 0)], old[block, min(i + 1, side - 1)]
                out = new[block, i]
                for j in range(stride):
                    out[j] += BIN_SMOOTHING * (below[j] + above[j] - out[j] - out[j])
    for row in counts:
        scale = ONE / max(row.sum(), ONE)
        for i in range(size):
            row[i] = row[i] * scale + UNSEEN / size
    return counts


@inlined
def _middle(a: np.float32, b: np.float32, c: np.float32) -> np.float32:
    return max(min(a, b), min(max(a, b), c))


@kernel
def _grey_bins(grey: Array, lowest: np.float32, scale: np.float32) -> Array:
    """The bin of each pixel's 3×3 median, which quiets the noise and leaves the edges sharp."""
    rows, columns = grey.shape
    bins, sorted_rows = np.empty((rows, columns), np.intp), np.empty((3, columns + 2), f32)
    low, mid, high = sorted_rows[0], sorted_rows[1], sorted_rows[2]
    for y in range(rows):
        a, b, c, out = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, rows - 1)], bins[y]
        for x in range(columns):
            low[x + 1], high[x + 1] = min(a[x], b[x], c[x]), max(a[x], b[x], c[x])
            mid[x + 1] = _middle(a[x], b[x], c[x])
        for row in (low, mid, high):
            row[0], row[-1] = row[1], row[-2]
        for x in range(columns):
            floor, roof = (
                max(low[x], low[x + 1], low[x + 2]),
                min(high[x], high[x + 1], high[x + 2]),
            )
            median = _middle(floor, _middle(mid[x], mid[x + 1], mid[x + 2]), roof)
            out[x] = int(clip((median - lowest) * scale, ZERO, f32(GREY_BINS - 1)))
    return bins


@kernel
def _colour_bins(image: Array) -> Array:
    """Each pixel's place in the histogram of brightness, redness and blueness."""
    bins, (levels, hues, _) = np.empty(image.shape[1:], np.intp), COLOUR_BINS
    red, green, blue = image[0].reshape(-1), image[1].reshape(-1), image[2].reshape(-1)
    out = bins.reshape(-1)
    for i in range(len(out)):
        grey = (red[i] + green[i] + blue[i]) / f32(3)
        scale = f32(hues) / (max(grey, f32(0)) + DARK)
        level = min(max(int(grey * f32(levels)), 0), levels - 1)
        redness = min(max(int(HALF * f32(hues) + (red[i] - grey) * scale), 0), hues - 1)
        blueness = min(max(int(HALF * f32(hues) + (blue[i] - grey) * scale), 0), hues - 1)
        out[i] = (level * hues + redness) * hues + blueness
    return bins
