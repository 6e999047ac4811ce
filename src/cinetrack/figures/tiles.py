"""Small pictures of outlines on their images, for the report, the contact sheet and the movie."""

from collections.abc import Sequence
from itertools import accumulate, product
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.cine import Array, Cine
from cinetrack.figures.fonts import USUAL_FONT
from cinetrack.figures.look import COLOURS, label_colours, smooth_lines
from cinetrack.figures.way_up import way_up
from cinetrack.labels import Box, box_round, label_frame, label_series, spread

DRAWN_COLOUR, DOUBTFUL_COLOUR = "#0072b2", "#e69f00"
#: The crop's margin on each side, as a share of the outlines' extent.
_MARGIN = 0.15
#: The grey scale runs between these percentiles of some pixels of a few frames.
_BLACK_AND_WHITE, _SAMPLED_FRAMES, _SAMPLED_PIXELS = (0.5, 99.5), 4, 30_000
#: A soft line is drawn on a picture this many times as fine.
_FINER = 2
#: Empty rows between planes that are outlined together.
_APART = 4


class Line(NamedTuple):
    """An outline: which tile it is on, its colour, and its points (x, y) there."""

    tile: int
    colour: str
    points: Array


class Tiles:
    """Pictures of some planes, all of one crop, grey scale and `size` (width, height).

    They are the usual way up where the patient's `sides` are known.

    Parameters
    ----------
    measurements, labels
        The outlines, as a result or an array (t, z, y, x); both None for the images alone.
    cine
        Without it, the outlines lie on black.
    frames, slices
        The planes to show. The crop holds the outlines of these frames.
    fit
        The most width and height of a tile, in pixels.
    """

    def __init__(
        self,
        measurements: Measurements | None,
        labels: Any,
        cine: Cine | None,
        frames: Sequence[int],
        slices: list[int],
        fit: tuple[float, float],
    ) -> None:
        geometry = measurements.geometry if measurements else cine
        assert geometry is not None
        blank = np.broadcast_to(np.uint8(0), geometry.shape)
        self._labels = blank if labels is None else label_series(getattr(labels, "labels", labels))
        self._images = cine.data if cine else blank
        self._slices, self._way_up = slices, way_up(cine or geometry)
        self.sides = self._way_up.sides
        self._roles = measurements.roles if measurements else {}
        self._colours = label_colours(measurements.curves, self._roles) if measurements else {}

        covered = np.zeros(geometry.shape[2:], bool)
        for frame in frames:
            covered |= label_frame(self._labels, frame).any(axis=0)
        box = crop_round(covered)
        extent = max(part.stop - part.start for part in box)
        # A crop far larger than its tile is thinned out, which saves time on a video.
        step = max(1, extent // int(2 * max(fit)))
        self._rows, self._columns = (slice(part.start, part.stop, step) for part in box)

        self._box = box
        size_mm = np.multiply(covered[box].shape, (geometry.spacing_mm or (None, 1, 1))[1:])
        size_mm = size_mm if self._way_up.transpose else size_mm[::-1]
        # H.264 needs even sides.
        width, height = (2 * max(1, round(side / 2)) for side in size_mm * min(fit / size_mm))
        self.size = width, height
        sample = self._planes(spread(frames, _SAMPLED_FRAMES), slices)
        is_rgb = sample.ndim == 4 and sample.dtype == np.uint8
        self._window = (0.0, 255.0) if is_rgb else _grey_window(sample)

    def of_frames(self, frames: Sequence[int], line_px: int = 1) -> Array:
        """(frames × slices, y, x, 3): tiles with outlines, softened if over a pixel wide."""
        fine = _FINER if line_px > 1 else 1
        tiles = self._pictures(frames, self._slices, fine)
        if lines := self._lines(frames, self._slices):
            _ink(tiles, lines, fine, line_px * fine)
        if fine == 1:
            return tiles
        return np.array([Image.fromarray(tile).reduce(fine) for tile in tiles])

    def apart(self, frame: int, z: int) -> tuple[Array, list[Line]]:
        """The picture (y, x, 3) of one plane, and the outlines that belong on it."""
        return self._pictures([frame], [z])[0], self._lines([frame], [z])

    def letters(self, inset: float) -> list[tuple[str, tuple[float, float]]]:
        """The letters of each of the `sides` with their place (x, y), this far inside a tile."""
        width, height = self.size
        x, y = width / 2, height / 2
        places = (inset, y), (width - inset, y), (x, inset), (x, height - inset)
        return list(zip(self.sides or (), places, strict=False))

    def write_letters(self, picture: Image.Image, corner: tuple[int, int], size_px: int) -> None:
        """Mark the `sides` on the tile at this `corner` (x, y) of a `picture`."""
        pen, font = ImageDraw.Draw(picture), ImageFont.truetype(USUAL_FONT, size_px)
        for letters, (x, y) in self.letters(0.8 * size_px):
            place = corner[0] + x, corner[1] + y
            pen.text(place, letters, "white", font, "mm", stroke_width=1, stroke_fill="black")

    def place_of(self, points: Array) -> Array:
        """Where `points` (..., 2), as (y, x) in the cine's pixels, lie in a tile, as (x, y)."""
        starts, stops = np.transpose([(side.start, side.stop) for side in self._box])
        return self._in_tile(points - starts, tuple(stops - starts))

    def _in_tile(self, points: Array, crop_shape: tuple[int, ...]) -> Array:
        shown = self._way_up.shown_at(points, crop_shape)[..., ::-1]
        extent = crop_shape if self._way_up.transpose else crop_shape[::-1]
        return np.asarray((shown + 0.5) * np.divide(self.size, extent) - 0.5)

    def _pictures(self, frames: Sequence[int], slices: list[int], scale: int = 1) -> Array:
        black, white = self._window
        # Unlike `clip`, `fmax` makes a missing pixel black.
        planes = np.fmin(np.fmax(self._planes(frames, slices), black, dtype=float), white)
        levels = ((planes - black) * (255 / (white - black))).astype(np.uint8)
        # The planes are resized together, as if they were the colours of one picture.
        levels = self._way_up.turned(np.moveaxis(levels, 0, 2))
        for length in self.size:
            levels = _stretched(levels.swapaxes(0, 1), scale * length)
        tiles = np.moveaxis(levels, 2, 0).copy()
        return tiles if tiles.ndim == 4 else np.stack([tiles] * 3, axis=3)

    def _lines(self, frames: Sequence[int], slices: list[int]) -> list[Line]:
        """The planes are outlined all at once, one above the other, which is far quicker."""
        crop = slices, self._rows, self._columns
        labels = np.concatenate([label_frame(self._labels, frame)[crop] for frame in frames])
        count, rows, columns = labels.shape
        column = np.zeros((count, rows + _APART, columns), labels.dtype)
        column[:, :rows] = labels
        if not (lines := smooth_lines(column.reshape(-1, columns), self._roles)):
            return []
        points = np.asfortranarray(np.concatenate([line for _, line in lines]))
        places = ((points[:, 0] + _APART / 2) // (rows + _APART)).astype(int)
        points[:, 0] -= places * (rows + _APART)
        points = self._in_tile(points, (rows, columns))
        starts = accumulate((len(line) for _, line in lines), initial=0)
        return [
            Line(places[start], self._colours[label], points[start : start + len(line)])
            for (label, line), start in zip(lines, starts, strict=False)
        ]

    def _planes(self, frames: Sequence[int], slices: list[int]) -> Array:
        crops = (np.asarray(self._images[frame, :, self._rows, self._columns]) for frame in frames)
        return np.concatenate([crop[slices] for crop in crops])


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
    inks = np.array([ImageColor.getrgb(colour) for colour in COLOURS])
    greys = np.repeat([*range(0, 252, 4), 255], 3).reshape(-1, 3)
    # The edge of a soft line is part ink and part grey.
    edges = [share * inks[:, None] + (1 - share) * greys[::9] for share in (0.25, 0.5, 0.75)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.vstack([inks, greys, np.reshape(edges, (-1, 3))]).astype("u1").tobytes())
    return picture.quantize(palette=palette, dither=Image.Dither.NONE)


def _grey_window(sample: Array) -> tuple[float, float]:
    """The levels to show as black and as white, which always differ."""
    some = sample.ravel()[:: 1 + sample.size // _SAMPLED_PIXELS]
    finite = some[np.isfinite(some)].astype(float)
    black, white = np.percentile(finite, _BLACK_AND_WHITE) if finite.size else (0, 0)
    return float(black), float(white if white > black else black + max(1, abs(black)))


def _stretched(levels: Array, length: int) -> Array:
    """Bytes with their first axis resized to `length`."""
    picture = Image.fromarray(levels.reshape(len(levels), -1))
    how = Image.Resampling.BICUBIC if length > 2 * len(levels) else Image.Resampling.BILINEAR
    resized = picture.resize((picture.width, length), how)
    return np.asarray(resized).reshape(length, *levels.shape[1:])


def _ink(pixels: Array, lines: list[Line], scale: int, width_px: int) -> None:
    """Dab `lines` on tiles (n, y, x, 3) that are `scale` times their size. Pillow's pen is slow."""
    owners = np.repeat(range(len(lines)), [len(line.points) for line in lines])
    points = np.hstack([line.points.T for line in lines])
    # The step from one line's end to the next one's start is no part of either.
    steps = np.diff(points, append=points[:, -1:]) * (np.diff(owners, append=-1) == 0)
    dabs = int(scale * abs(steps).max()) + 1
    nib = np.argwhere(np.ones((width_px, width_px))) - (width_px - 1) / 2
    nib = nib[np.hypot(*nib.T) <= width_px / 2]
    tiles = np.array([line.tile for line in lines])[owners]
    inks = np.array([ImageColor.getrgb(line.colour) for line in lines], np.uint8)[owners]
    for share, offset in product(np.arange(dabs) / dabs, nib):
        x, y = ((points + share * steps + 0.5) * scale + offset[:, None]).astype(int)
        pixels[tiles, y.clip(0, pixels.shape[1] - 1), x.clip(0, pixels.shape[2] - 1)] = inks
