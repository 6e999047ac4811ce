"""Small pictures of outlines on their images, for the report, the contact sheet and the movie."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.cine import Array, Cine
from cinetrack.figures.look import COLOURS, label_colours
from cinetrack.labels import Box, box_round, label_frame, label_series, rim, spread

DRAWN_COLOUR, DOUBTFUL_COLOUR = "#0072b2", "#e69f00"
#: The crop's margin on each side, as a share of the outlines' extent.
_MARGIN = 0.15
#: The grey scale runs between these percentiles of a few frames.
_BLACK_AND_WHITE, _SAMPLED_FRAMES = (0.5, 99.5), 4


class Tiles:
    """Pictures of some planes, all of one crop, grey scale and `size` (width, height).

    Parameters
    ----------
    measurements, labels
        The outlines, as a result or an array (t, z, y, x); both None for the images alone.
    cine
        Without it, the outlines lie on black.
    frames, slices
        The planes to show. The crop holds the outlines of these frames.
    fit, line
        The most width and height of a tile, and the width of an outline, in pixels.
    """

    def __init__(
        self,
        measurements: Measurements | None,
        labels: Any,
        cine: Cine | None,
        frames: Sequence[int],
        slices: list[int],
        fit: tuple[float, float],
        line: int = 1,
    ) -> None:
        geometry = measurements.geometry if measurements else cine
        assert geometry is not None
        blank = np.broadcast_to(np.uint8(0), geometry.shape)
        self._labels = blank if labels is None else label_series(getattr(labels, "labels", labels))
        self._images = cine.data if cine else blank
        self._slices, self._line = slices, line
        self._roles = measurements.roles if measurements else {}
        colours = label_colours(measurements.curves, self._roles) if measurements else {}
        self._numbers = np.array([0, *colours], np.uint64)
        self._inks = np.array([ImageColor.getrgb(each) for each in ["black", *colours.values()]])

        covered = np.zeros(geometry.shape[2:], bool)
        for frame in frames:
            covered |= label_frame(self._labels, frame).any(axis=0)
        box = crop_round(covered)
        extent = max(part.stop - part.start for part in box)
        # A crop far larger than its tile is thinned out, which saves time on a video.
        step = max(1, extent // int(2 * max(fit)))
        self._rows, self._columns = (slice(part.start, part.stop, step) for part in box)

        self._box = box
        size_mm = np.multiply(covered[box].shape, (geometry.spacing_mm or (None, 1, 1))[1:])[::-1]
        # H.264 needs even sides.
        width, height = (2 * max(1, round(side / 2)) for side in size_mm * min(fit / size_mm))
        self.size = width, height
        sample = np.array([self._planes(frame) for frame in spread(frames, _SAMPLED_FRAMES)])
        is_rgb = sample.ndim == 5 and sample.dtype == np.uint8
        self._window = (0.0, 255.0) if is_rgb else _grey_window(sample)

    def of_frame(self, frame: int) -> Iterator[Image.Image]:
        """An RGB picture of each slice."""
        black, white = self._window
        planes = np.nan_to_num(self._planes(frame).astype(float), nan=black).clip(black, white)
        levels = ((planes - black) * (255 / (white - black))).astype(np.uint8)
        volume = label_frame(self._labels, frame)
        for z, plane in zip(self._slices, levels, strict=True):
            picture = Image.fromarray(plane).resize(self.size, Image.Resampling.BICUBIC)
            tile = np.array(picture.convert("RGB"))
            labels = _resized(volume[z, self._rows, self._columns], tile.shape[:2])
            outline = self._outline(labels)
            tile[outline] = self._inks[np.searchsorted(self._numbers, labels[outline])]
            yield Image.fromarray(tile)

    def place_of(self, points: Array) -> Array:
        """Where `points` (..., 2), as (y, x) in the cine's pixels, lie in a tile, as (x, y)."""
        starts, stops = np.transpose([(side.start, side.stop) for side in self._box])
        return np.asarray(((points - starts + 0.5) / (stops - starts))[..., ::-1] * self.size - 0.5)

    def _planes(self, frame: int) -> Array:
        return np.asarray(self._images[frame, :, self._rows, self._columns])[self._slices]

    def _outline(self, labels: Array) -> Array:
        if not {"lv", "wall"} <= self._roles.keys():
            return _thick_rim(labels, self._line)
        # The wall's inner edge is the cavity's outline, and drawn twice it would hide the image.
        cavity = labels == self._roles["lv"]
        filled = np.where(cavity, self._roles["wall"], labels)
        return _thick_rim(filled, self._line) | _thick_rim(cavity, self._line)


def crop_round(covered: Array) -> Box:
    """The crop that shows all that is `covered` (y, x), with a margin; all of it if nothing is."""
    extent = max(part.stop - part.start for part in box_round(covered))
    return box_round(covered, margin=int(_MARGIN * extent) + 2)


def outlined_slices(measurements: Measurements, most: int) -> list[int]:
    """At most `most` of the slices that have outlines."""
    return spread(np.unique(measurements.region_records.records["z"]), most)


def with_palette(picture: Image.Image, cine: Cine | None) -> Image.Image:
    """A picture of a grey cine in one fixed palette, so that files are small and do not flicker."""
    if cine and cine.is_colour:
        return picture
    inks = [level for colour in COLOURS for level in ImageColor.getrgb(colour)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(inks + np.repeat([*range(0, 252, 4), 255], 3).tolist())
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)


def _grey_window(sample: Array) -> tuple[float, float]:
    """The levels to show as black and as white, which always differ."""
    finite = sample[np.isfinite(sample)].astype(float)
    black, white = np.percentile(finite, _BLACK_AND_WHITE) if finite.size else (0, 0)
    return float(black), float(white if white > black else black + max(1, abs(black)))


def _resized(labels: Array, shape: tuple[int, ...]) -> Array:
    """Nearest neighbour; Pillow cannot hold 64-bit labels."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(shape, labels.shape, strict=True)
    )
    return np.asarray(labels[rows][:, columns])


def _thick_rim(labels: Array, width: int) -> Array:
    outline = rim(labels)
    for _ in range(width - 1):
        outline |= rim(np.where(outline, 0, labels))
    return outline
