"""The colours and the grey scale of every picture that is saved."""

from collections.abc import Iterable

import numpy as np

from cinetrack.cine import Array

#: Okabe and Ito's, which people with any common colour blindness can tell apart.
SKY, GREEN, RED, YELLOW = "#56b4e9", "#009e73", "#d55e00", "#f0e442"
PINK, ORANGE, BLUE = "#cc79a7", "#e69f00", "#0072b2"


def grey_window(samples: Iterable[Array]) -> tuple[float, float]:
    """The levels to show as black and as white, which always differ."""
    sample = np.concatenate([np.ravel(each) for each in samples])
    sample = sample[np.isfinite(sample)].astype(float)
    low, high = np.percentile(sample, [0.5, 99.5]) if sample.size else (0, 0)
    return float(low), float(high if high > low else low + max(1, abs(low)))


def shaded(pixels: Array, window: tuple[float, float], white: int = 255) -> Array:
    """`pixels` as bytes from 0 to `white` across the `window`; NaN is black."""
    low, high = window
    levels = np.nan_to_num(np.asarray(pixels, float), nan=low).clip(low, high)
    return np.asarray((levels - low) * (white / (high - low))).astype(np.uint8)
