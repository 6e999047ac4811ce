"""Boxes cut from a slice, on the working grid, with the flow between their frames.

Only a window's own pixels are read, so a lazy cine is never loaded whole.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.curves.sampling import resized_rows
from cinetrack.motion.flow import flows_between
from cinetrack.motion.levels import LEVEL_LIMITS, strongest_mix
from cinetrack.threads import NO_SPARE, SpareThreads
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.structures import Extent

#: A window holds at most this many pixels, over all its frames: about 16 MB with its flows.
WINDOW_PIXELS = 1_000_000
#: Fewer source pixels than this are read sooner than another thread wakes.
SHARED_PIXELS = 250_000
#: A front within this share of the margin of a window's edge gets a new window.
GUARD = 5 / 12
SMALLEST_SIDE_PX = 8
MOST_ENLARGEMENT = 3
#: Pixels within this share of square are left as they are, since resampling blurs.
SQUARE_ENOUGH = 0.05
#: Nor are they resized by less than this share.
SAME_SIZE = 0.15
#: A frame's brightness is read from at most this many pixels, and this many frames at a time.
BRIGHTNESS_SAMPLES, BRIGHTNESS_FRAMES = 10_000, 8
#: The shares of a frame's levels that lie beyond its extremes, and beyond its bulk, at either end.
EXTREMES, BULK = 0.005, 0.25
#: Extremes that jump by this factor more than the bulk show a thing come or go, and not the light.
#: Set on drawn discs that leave or bleach; it changes no figure of the real sequences.
JUMP = 1.35


@lru_cache(maxsize=16)
def kernel_settings(params: TrackParams) -> Array:
    """The numeric parameters as one float32 record, for the kernels. Unset is 0."""
    values = {name: value or 0 for name, value in params if not isinstance(value, str)}
    return np.array([tuple(values.values())], [(name, np.float32) for name in values])


@dataclass(frozen=True)
class Window:
    """Frames `first` on, in one box; in a heartbeat the first frame follows the last again."""

    first: int
    #: (frames, channels, y, x).
    images: Array
    #: (2, 1) each: a point p of the window lies at origin + zoom·p in the view.
    origin: Array
    zoom: Array
    #: Where a front may go, in the window's own coordinates: top, left, bottom, right.
    bounds: Array
    settings: Array
    #: (channels,): the weights that make grey of them.
    mix: Array
    _motion: list[tuple[Array, float]] = field(default_factory=list)

    @cached_property
    def greys(self) -> Array:
        """(frames, y, x)."""
        if len(self.mix) == 1:
            return self.images[:, 0]
        return np.asarray(np.einsum("c,tcyx->tyx", self.mix, self.images))

    @cached_property
    def pixel_area(self) -> float:
        """In the view's pixels."""
        return float(self.zoom.prod())

    @cached_property
    def bounds_in_view(self) -> Array:
        return np.asarray(self.origin + self.zoom * self.bounds.reshape(2, 2).T).T.flatten()

    def motion(self, spare: SpareThreads = NO_SPARE) -> tuple[Array, float]:
        """The flows between its frames, and the mismatch that they usually leave; found once."""
        if not self._motion:
            rough = bool(self.settings["rough_flow"][0])
            self._motion.append(flows_between(self.greys, self.settings, None, spare, rough=rough))
        return self._motion[0]


class _Span(NamedTuple):
    """One side of a window: its edges, and how many pixels it gets between them."""

    start: float
    end: float
    pixels: int

    @classmethod
    def of(cls, start: int, end: int, side: int, zoom: float) -> Self:
        """The part that is in an image with this `side`, or the nearest if the object has left."""
        start = max(min(start, side - SMALLEST_SIDE_PX), 0)
        end = min(max(end, start + SMALLEST_SIDE_PX), side)
        return cls(start, end, max(round((end - start) / zoom), 1))

    @property
    def zoom(self) -> float:
        return (self.end - self.start) / self.pixels

    def times(self, scale: float) -> Self:
        return type(self)(self.start * scale, self.end * scale, self.pixels)


class WorkingView:
    """One slice as the tracker sees it: square pixels, a handy size, grey levels from 0 to 1."""

    def __init__(
        self, cine: Cine, z: int, params: TrackParams, area: float, frame: int, box: Extent
    ) -> None:
        """Fit the view to an object of `area` source pixels, which lies in `box` on `frame`."""
        self._cine, self._z, self._params = cine, z, params
        source = np.array(cine.shape[2:])
        self.shape = np.maximum(np.rint(source / _pixel_size(cine, area, params)), 1).astype(int)
        #: Source pixels to a working pixel, (y, x).
        self.scale = (source / self.shape).astype(np.float32)
        self.settings = kernel_settings(params)
        self._light = self._follow_light() if params.follow_brightness else None
        self._reference = self._frame_ranges(frame, 1)[0]
        margin = (params.margin_px * self.scale).astype(int)
        top, left = np.maximum(box[:2] - margin, 0)
        bottom, right = box[2:] + margin
        pixels = np.asarray(cine.data[frame, z, top:bottom, left:right])
        self._range = _range(_sorted_levels(pixels), 0.01)
        self._mix = np.ones(1, np.float32)
        if cine.is_colour:
            self._mix = strongest_mix(pixels[::2, ::2].reshape(-1, 3))

    def zoom_for(self, area: float) -> float:
        """View pixels to a window's pixel, for an object that has grown or shrunk to `area`."""
        if not self._params.rescale:
            return 1.0
        zoom = math.sqrt(max(area, 0) / math.pi) / self._params.largest_radius_px
        zoom = max(zoom, min(1 / self.scale.max(), 1))
        return 1.0 if abs(zoom - 1) < SAME_SIZE else float(zoom)

    def window(
        self, frame: int, steps: int, box: Extent, zoom: float, spare: SpareThreads = NO_SPARE
    ) -> Window:
        """As many as fit of `steps` frames after `frame`, or before it if `steps` is negative."""
        sides, guard = self.shape.tolist(), round(GUARD * self._params.margin_px)
        down, across = (_Span.of(box[k], box[k + 2], sides[k], zoom) for k in (0, 1))
        # A box that is the whole image cannot be left, so none of its frames is read in vain.
        is_whole = [down.end - down.start, across.end - across.start] == sides
        most = self._params.window_frames * (4 if is_whole else 1)
        count = max(min(abs(steps), most, WINDOW_PIXELS // (down.pixels * across.pixels)), 1)
        first = frame - count if steps < 0 else frame
        zooms = np.array([[down.zoom], [across.zoom]], np.float32)
        origin = np.array([[down.start], [across.start]], np.float32) + (zooms - 1) / 2
        # A front may leave the window only at the image's own edge.
        bounds = [guard if span.start else -1e9 for span in (down, across)]
        for span, side in zip((down, across), sides, strict=True):
            bounds.append(span.pixels - 1 - guard if span.end < side else 1e9)
        images = self._images(first, count + 1, down, across, spare)
        return Window(
            first, images, origin, zooms, np.array(bounds, np.float32), self.settings, self._mix
        )

    def _images(
        self, first: int, count: int, down: _Span, across: _Span, spare: SpareThreads
    ) -> Array:
        """(frames, channels, y, x), with at least `SMALLEST_SIDE_PX` a side."""
        down, across = down.times(self.scale.item(0)), across.times(self.scale.item(1))
        resampled = down.zoom != 1 or across.zoom != 1
        reach = math.ceil(max(down.zoom, across.zoom)) if resampled else 0
        rows, columns = (
            slice(max(int(span.start) - reach, 0), math.ceil(span.end) + reach)
            for span in (down, across)
        )

        def part(start: int, end: int) -> Array:
            frames = first + start, end - start
            images = self._levelled(self._read(*frames, rows, columns), self._frame_ranges(*frames))
            if not resampled:
                return np.ascontiguousarray(images.transpose(0, 3, 1, 2))
            # Each axis in turn comes first, is resized, and goes last.
            for span, read in ((down, rows), (across, columns)):
                lines = images.reshape(*images.shape[:2], -1)
                resized = resized_rows(lines, span.start - read.start, span.zoom, span.pixels)
                images = resized.reshape(len(images), *images.shape[2:], span.pixels)
            return images

        is_large = (rows.stop - rows.start) * (columns.stop - columns.start) * count > SHARED_PIXELS
        images = _joined((spare if is_large else NO_SPARE).in_parts(part, count))
        missing = [max(SMALLEST_SIDE_PX - side, 0) for side in images.shape[2:]]
        if any(missing):
            images = np.pad(images, [(0, 0), (0, 0), (0, missing[0]), (0, missing[1])], "edge")
        return images

    def _read(self, first: int, count: int, rows: slice, columns: slice) -> Array:
        data, total = self._cine.data, self._cine.shape[0]
        # A heartbeat's frames may run past the last, and on from the first.
        runs = [(first, min(first + count, total)), (0, first + count - total)]
        return _joined([np.asarray(data[a:b, self._z, rows, columns]) for a, b in runs if b > a])

    def _levelled(self, pixels: Array, ranges: Array) -> Array:
        """(frames, y, x, channels)."""
        (low, span), pixels = self._range, pixels.reshape(*pixels.shape[:3], -1)
        exact = np.float32 if pixels.dtype.itemsize <= 2 and pixels.dtype.kind != "f" else float
        fade = np.clip(ranges[:, 1] / self._reference[1], 0.05, 20)
        lows = (ranges[:, 0] + (low - self._reference[0]) * fade).astype(exact)
        with np.errstate(all="ignore"):
            images = pixels.astype(exact, order="C")
            images -= lows[:, None, None, None]
            images *= (1 / (span * fade)).astype(exact)[:, None, None, None]
        if pixels.dtype.kind == "f":
            images[np.isnan(images)] = 0
        return np.asarray(images.clip(*LEVEL_LIMITS, out=images), np.float32)

    def _frame_ranges(self, first: int, count: int) -> Array:
        """Their rows of `_follow_light`, or one for them all if brightness is not followed."""
        if self._light is None:
            return np.array([[0.0, 1.0]])
        return self._light.take(range(first, first + count), axis=0, mode="wrap")

    def _follow_light(self) -> Array:
        """(frames, 2): the lowest level and the span of one range, as the light changes it."""
        total, _, *plane = self._cine.shape
        every = np.s_[:: math.ceil(math.sqrt(math.prod(plane) / BRIGHTNESS_SAMPLES))]
        frames = (
            _sorted_levels(image)
            for first in range(0, total, BRIGHTNESS_FRAMES)
            for image in self._read(first, min(BRIGHTNESS_FRAMES, total - first), every, every)
        )
        return np.array(list(_relit(frames)))


def _joined(runs: list[Array]) -> Array:
    """Runs of frames as one, which is no copy if there is only one."""
    return runs[0] if len(runs) == 1 else np.concatenate(runs)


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
    zoom = max(radius / wanted, 1 / MOST_ENLARGEMENT)
    return size if abs(zoom - 1) < SAME_SIZE else size * zoom


def _relit(frames: Iterable[Array]) -> Iterator[tuple[float, float]]:
    """The first frame's range under the light of each, given their `_sorted_levels`.

    The extremes are followed, since a cell may bleach while its background stays as it was.
    """
    low, span, before = 0.0, 1.0, None
    for levels in frames:
        # A blank frame says nothing of the light.
        if len(levels) and levels[-1] > levels[0]:
            now = _range(levels, EXTREMES), _range(levels, BULK)
            if before is None:
                low, span = now[0]
            else:
                gains = [new[1] / old[1] for new, old in zip(now, before, strict=True)]
                changes = [max(gain, 1 / gain) for gain in gains]
                used = int(changes[0] > JUMP * changes[1])
                low, span = now[used][0] + (low - before[used][0]) * gains[used], span * gains[used]
            before = now
        yield low, span


def _sorted_levels(image: Array) -> Array:
    """Those that are finite."""
    # NumPy sorts floats the fastest, and puts NaN last.
    levels = image.reshape(-1).astype(np.result_type(image, np.float32))
    levels.sort()
    return levels[levels.searchsorted(-np.inf, "right") : levels.searchsorted(np.inf)]


def _range(levels: Array, tail: float) -> tuple[float, float]:
    """The lowest of sorted `levels` and their span, leaving out `tail` at either end."""
    for skip in (int(tail * len(levels)), 0):
        if len(levels) and levels[-1 - skip] > levels[skip]:
            return levels.item(skip), levels.item(-1 - skip) - levels.item(skip)
    return (levels.item(0) if len(levels) else 0.0), 1.0
