"""The frames of a view, to be sampled between their pixels."""

from copy import copy
from typing import Self

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array, Cine

#: Samples lie a millimetre apart, so finer detail is blurred away.
_BLUR_MM = 0.9
#: The coarsest detail that is kept. Of 2, 3 and 5, the best on two real views, by eye.
_DETAIL_MM = 3.0
#: Detail weaker than this share of the brightest tissue is noise, and is not raised.
_NOISE_SHARE = 0.03


class Picture:
    """One frame. `scale` is a pixel's size, and points are (..., 2) as (y, x), both in mm."""

    def __init__(self, cine: Cine, frame: int, scale: Array) -> None:
        pixels = np.asarray(cine.data[frame, 0], np.float32)
        pixels = pixels.mean(axis=-1) if cine.is_colour else pixels
        finite = np.isfinite(pixels)
        pixels = np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)
        self._pixels, self._scale = ndimage.gaussian_filter(pixels, _BLUR_MM / scale), scale

    def detail(self) -> Self:
        """Fine detail only, of even strength, so that bright blood does not outweigh a wall."""
        blur = _DETAIL_MM / self._scale
        fine = self._pixels - ndimage.gaussian_filter(self._pixels, blur)
        noise = _NOISE_SHARE * np.ptp(np.percentile(self._pixels, [1, 99]))
        strength = np.sqrt(ndimage.gaussian_filter(fine**2, 2 * blur) + noise**2)
        other = copy(self)
        other._pixels = fine / np.maximum(strength, 1e-30)
        return other

    def at(self, points: Array) -> Array:
        index = np.moveaxis(points / self._scale, -1, 0)
        return np.asarray(ndimage.map_coordinates(self._pixels, index, float, 1, "nearest"))
