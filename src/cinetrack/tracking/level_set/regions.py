"""The region model of eq. 2: the densities of grey levels or colours, inside and outside."""

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import f32

GREY_BINS, COLOUR_BINS = 48, 16
BIN_SMOOTHING = 0.6
#: The share of each density that is spread over all colours, for those not yet seen.
UNSEEN = 0.02
#: No one cue decides by more than these log odds.
SURE = 3.0
#: Support that falls to this share of the last frame's is no support.
SUDDEN_DROP = 0.3
#: A colour this many times commoner than it was on the anchor is not the object's.
STRANGE = 20.0


class RegionModel:
    """Histograms of inside and outside, part the anchor's and part the present frame's."""

    def __init__(self, image: Array, inside: Array, anchor_memory: float) -> None:
        self._sides = (GREY_BINS,) if len(image) == 1 else (COLOUR_BINS,) * len(image)
        self._memory, self._last_support = anchor_memory, 1.0
        bins = _colour_bins(image, self._sides[0])
        self._anchor = self._last_seen = self._densities(bins, inside)
        self._anchor_separation = _separation(self._anchor, self._anchor)

    def judge(self, image: Array, inside: Array, band: Array) -> tuple[Array, float, float]:
        """ln(p1/p2) at `band` (2, pixels), and the support for an object being at `inside`.

        Also the share of `inside` whose colours the object did not have on the anchor.
        """
        bins = _colour_bins(image, self._sides[0])
        present = self._densities(bins, inside)
        support = (_separation(self._last_seen, present) + 1e-3) / (self._anchor_separation + 1e-3)
        if support < SUDDEN_DROP * self._last_support:
            # What hides the object, or is left when it goes, must not be learnt as the object.
            support = 0.0
        else:
            self._last_seen, self._last_support = present, min(support, 1)
        log_odds = log_odds_of(*(present + self._memory * (self._anchor - present)))
        strange = float(present[0] @ (present[0] > STRANGE * self._anchor[0]))
        return log_odds[bins[*band]], support, strange

    def _densities(self, bins: Array, inside: Array) -> Array:
        size = int(np.prod(self._sides))
        counts = np.bincount((bins + size * ~inside).ravel(), minlength=2 * size).astype(np.float32)
        smoothed: Array = ndimage.gaussian_filter(
            counts.reshape(2, *self._sides), (0, *[BIN_SMOOTHING] * len(self._sides)), truncate=2
        ).reshape(2, size)
        smoothed /= np.maximum(smoothed.sum(axis=1, keepdims=True), 1)
        return smoothed + UNSEEN / size


def log_odds_of(inside: Array, outside: Array) -> Array:
    """ln(p1/p2) of two likelihoods, within ±`SURE`."""
    return np.asarray(np.log(inside / outside).clip(-SURE, SURE))


def _separation(model: Array, present: Array) -> float:
    """The mean log odds of `model` over the present inside, less those over the outside."""
    return float(log_odds_of(*model) @ (present[0] - present[1]))


@kernel
def _colour_bins(image: Array, count: int) -> Array:
    """Each pixel's place in a histogram of `count` bins a channel."""
    bins = np.zeros(image.shape[1:], np.int64)
    out = bins.reshape(-1)
    for channel in range(len(image)):
        levels = image[channel].reshape(-1)
        for i in range(len(out)):
            out[i] = out[i] * count + min(max(int(levels[i] * f32(count)), 0), count - 1)
    return bins
