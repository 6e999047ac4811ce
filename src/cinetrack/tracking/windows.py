"""Boxes cut from a slice, on the working grid, with the flow between their frames.

Only a window's own pixels are read, so a lazy cine is never loaded whole.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.tracking.kernels.flow import first_guess
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.structures import Box

#: A window holds at most this many pixels, over all its frames: about 16 MB with its flows.
WINDOW_PIXELS = 1_000_000
#: A front this near a window's edge gets a new window.
GUARD_PX = 4
SMALLEST_SIDE_PX = 8
MOST_ENLARGEMENT = 3
#: Pixels within this share of square are left as they are, since resampling blurs.
SQUARE_ENOUGH = 0.05
#: Grey levels are scaled to run from 0 to 1 over the anchor, and spikes are cut off here.
LEVEL_LIMITS = (-1.0, 3.0)


def kernel_settings(params: TrackParams) -> Array:
    """The numeric parameters as one float32 record, for the kernels. Unset is 0."""
    values = {name: value or 0 for name, value in params if not isinstance(value, str)}
    return np.array([tuple(values.values())], [(name, np.float32) for name in values])


@dataclass(frozen=True)
class Window:
    """Frames `first` on, in `box`; in a heartbeat the first frame follows the last again.

    Attributes
    ----------
    images, grey
        (frames, channels, y, x) and (frames, y, x).
    flows
        (frames - 1, 2, y, x).
    mismatch
        The mean squared difference that the flow usually leaves.
    bounds
        Where a front may go, in the window's own coordinates: top, left, bottom, right.
    """

    first: int
    box: Box
    images: Array
    grey: Array
    flows: Array
    mismatch: float
    bounds: Array

    @property
    def origin(self) -> Array:
        return np.array(self.box[:2], np.float32)[:, None]

    def steps_from(self, frame: int, direction: int) -> int:
        """How many steps can be taken from `frame` within this window."""
        index = frame - self.first
        if not 0 <= index < len(self.images):
            return 0
        return index if direction < 0 else len(self.flows) - index


class WorkingView:
    """One slice as the tracker sees it: square pixels, a handy size, grey levels from 0 to 1."""

    def __init__(
        self, cine: Cine, z: int, params: TrackParams, area: float, frame: int, box: Box
    ) -> None:
        """Fit the view to an object of `area` source pixels, which lies in `box` on `frame`."""
        self._cine, self._z, self._params = cine, z, params
        source = np.array(cine.shape[2:])
        self.shape = np.maximum(np.rint(source / _pixel_size(cine, area, params)), 1).astype(int)
        #: Source pixels to a working pixel, (y, x).
        self.scale = (source / self.shape).astype(np.float32)
        self._reference = self._frame_range(frame)
        margin = (params.margin_px * self.scale).astype(int)
        top, left = np.maximum(box[:2] - margin, 0)
        bottom, right = box[2:] + margin
        self._range = _range(np.asarray(cine.data[frame, z, top:bottom, left:right]), 0.01)

    def frames_that_fit(self, box: Box) -> int:
        pixels = (box[2] - box[0]) * (box[3] - box[1])
        return max(min(self._params.window_frames, WINDOW_PIXELS // pixels), 1)

    def clipped(self, box: Box) -> Box:
        """The part of `box` in the image, or the nearest patch if the object has left it."""
        rows, columns = self.shape.tolist()
        top = max(min(box[0], rows - SMALLEST_SIDE_PX), 0)
        left = max(min(box[1], columns - SMALLEST_SIDE_PX), 0)
        bottom = min(max(box[2], top + SMALLEST_SIDE_PX), rows)
        return top, left, bottom, min(max(box[3], left + SMALLEST_SIDE_PX), columns)

    def window(self, first: int, steps: int, box: Box, settings: Array, threads: int) -> Window:
        images = self._images(first, steps + 1, box)
        flows = np.empty((steps, 2, *images.shape[2:]), np.float32)
        residuals = np.empty(steps, np.float32)

        def register(pairs: tuple[int, int]) -> None:
            start, end = pairs
            first_guess(images[start : end + 1], settings, flows[start:end], residuals[start:end])

        if min(threads, steps) == 1:
            register((0, steps))
        else:
            with ThreadPoolExecutor(threads) as pool:
                cuts = np.linspace(0, steps, min(threads, steps) + 1).astype(int)
                list(pool.map(register, pairwise(cuts)))
        grey = images[:, 0] if images.shape[1] == 1 else images.mean(axis=1)
        top, left, bottom, right = box
        bounds = [
            GUARD_PX if top else -1e9,
            GUARD_PX if left else -1e9,
            bottom - top - 1 - GUARD_PX if bottom < self.shape[0] else 1e9,
            right - left - 1 - GUARD_PX if right < self.shape[1] else 1e9,
        ]
        # A low quantile stays clear of spoiled frames, each of which spoils two pairs.
        mismatch = float(np.sort(residuals)[steps // 3])
        return Window(first, box, images, grey, flows, mismatch, np.array(bounds, np.float32))

    def _images(self, first: int, count: int, box: Box) -> Array:
        """(frames, channels, y, x), with at least `SMALLEST_SIDE_PX` a side."""
        edges = np.array(box) * np.tile(self.scale.astype(float), 2)
        resampled = bool((self.scale != 1).any())
        reach = math.ceil(self.scale.max()) if resampled else 0
        top, left = np.maximum(edges[:2].astype(int) - reach, 0)
        bottom, right = np.ceil(edges[2:]).astype(int) + reach
        total = self._cine.shape[0]
        runs = [(first, min(first + count, total)), (0, first + count - total)]
        pixels = np.concatenate(
            [
                np.asarray(self._cine.data[start:end, self._z, top:bottom, left:right])
                for start, end in runs
                if end > start
            ]
        )
        pixels = np.moveaxis(pixels, 3, 1) if self._cine.is_colour else pixels[:, None]
        images = self._levelled(pixels, [frame % total for frame in range(first, first + count)])
        if resampled:
            region = edges - [top, left, top, left]
            images = _resized(images, region, (box[2] - box[0], box[3] - box[1]))
        missing = [max(SMALLEST_SIDE_PX - side, 0) for side in images.shape[2:]]
        if any(missing):
            images = np.pad(images, [(0, 0), (0, 0), (0, missing[0]), (0, missing[1])], "edge")
        return images

    def _levelled(self, pixels: Array, frames: list[int]) -> Array:
        low, span = self._range
        exact = np.float32 if pixels.dtype.itemsize <= 2 and pixels.dtype.kind != "f" else float
        ranges = np.array([self._frame_range(frame) for frame in frames])
        fade = np.clip(ranges[:, 1] / self._reference[1], 0.05, 20)
        lows = (ranges[:, 0] + (low - self._reference[0]) * fade).astype(exact)
        with np.errstate(all="ignore"):
            images = np.subtract(pixels, lows[:, None, None, None], dtype=exact, order="C")
            images *= (1 / (span * fade)).astype(exact)[:, None, None, None]
        if pixels.dtype.kind == "f":
            images[np.isnan(images)] = 0
        levelled: Array = images.clip(*LEVEL_LIMITS, out=images).astype(np.float32, copy=False)
        return levelled

    def _frame_range(self, frame: int) -> tuple[float, float]:
        if not self._params.follow_brightness:
            return 0.0, 1.0
        stride = max(int(math.sqrt(math.prod(self._cine.shape[2:]) / 10_000)), 1)
        return _range(np.asarray(self._cine.data[frame, self._z, ::stride, ::stride]), 0.002)


def _pixel_size(cine: Cine, area: float, params: TrackParams) -> Array:
    """Source pixels to a working pixel, (y, x)."""
    size = np.ones(2)
    if not params.rescale:
        return size
    if cine.spacing_mm is not None:
        spacing = np.array(cine.spacing_mm[1:])
        if spacing.max() > (1 + SQUARE_ENOUGH) * spacing.min():
            size = math.sqrt(spacing.prod()) / spacing
    radius = math.sqrt(area / math.pi)
    wanted = min(max(radius, params.smallest_radius_px), params.largest_radius_px)
    return size * max(radius / wanted, 1 / MOST_ENLARGEMENT)


def _range(pixels: Array, tail: float) -> tuple[float, float]:
    """The lowest grey level and the span of the levels, leaving out `tail` at either end."""
    levels = np.sort(pixels[np.isfinite(pixels)].astype(float))
    for skip in (int(tail * len(levels)), 0):
        if len(levels) and levels[-1 - skip] > levels[skip]:
            return levels[skip], levels[-1 - skip] - levels[skip]
    return (levels[0] if len(levels) else 0.0), 1.0


def _resized(images: Array, region: Array, shape: tuple[int, int]) -> Array:
    from PIL import Image

    top, left, bottom, right = np.clip(region, 0, np.tile(images.shape[2:], 2))
    result = np.empty((*images.shape[:2], *shape), np.float32)
    for index in np.ndindex(images.shape[:2]):
        result[index] = Image.fromarray(images[index]).resize(
            shape[::-1], Image.Resampling.BILINEAR, (left, top, right, bottom)
        )
    return result
