"""Reading several images at the same places, with nothing to compile. Kernels use `sampling`."""

import numpy as np

from cinetrack.cine import Array


class Places:
    """Points (y, x) between the pixels of images of one `shape`, which go on past their border.

    SciPy finds each point's pixels again for every image, and that is most of its time.
    """

    def __init__(self, y: Array, x: Array, shape: tuple[int, ...], dtype: type = float) -> None:
        rows, columns = shape
        y, x = y.clip(0, rows - 1), x.clip(0, columns - 1)
        top, left = y.astype(np.intp), x.astype(np.intp)
        self._down: Array = (y - top).astype(dtype)
        self._across: Array = (x - left).astype(dtype)
        self._corners, self._columns = top * columns + left, columns

    def read(self, images: Array) -> Array:
        """The bilinear values (..., *y.shape) of finite `images` (..., y, x)."""
        pixels = np.asarray(images, self._down.dtype).reshape(*images.shape[:-2], -1)
        # A neighbour beyond the last row or column has no weight, so any pixel will do for it.
        upper, upper_right, lower, lower_right = (
            pixels.take(self._corners + step, axis=-1, mode="clip")
            for step in (0, 1, self._columns, self._columns + 1)
        )
        upper += self._across * (upper_right - upper)
        lower += self._across * (lower_right - lower)
        return np.asarray(upper + self._down * (lower - upper))
