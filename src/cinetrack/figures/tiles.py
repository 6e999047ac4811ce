"""Small pictures of outlines on their images, for the report and the contact sheet."""

from typing import Any

import numpy as np
from PIL import Image

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.cine import Array, Cine
from cinetrack.figures.shading import (
    BLUE,
    GREEN,
    ORANGE,
    PINK,
    RED,
    SKY,
    YELLOW,
    grey_window,
    shaded,
)
from cinetrack.labels import box_round, label_frame, label_series, rim

_ROLE_COLOURS = {"lv": RED, "wall": GREEN, "rv": BLUE}
_OTHER_COLOURS = (ORANGE, PINK, SKY, YELLOW)
DRAWN_COLOUR, DOUBTFUL_COLOUR = BLUE, ORANGE

_GREYS = 64
_COLOURS = (*_ROLE_COLOURS.values(), *_OTHER_COLOURS)
_PALETTE = np.linspace(0, 255, _GREYS).astype(np.uint8).repeat(3).tobytes() + bytes.fromhex(
    "".join(_COLOURS).replace("#", "")
)
_MARGIN = 0.12


def label_colours(measurements: Measurements) -> dict[int, str]:
    """A colour for each label; a part of the heart has the same one whatever its number."""
    others = {
        label: _OTHER_COLOURS[index % len(_OTHER_COLOURS)]
        for index, label in enumerate(measurements.curves)
    }
    return others | {label: _ROLE_COLOURS[role] for role, label in measurements.roles.items()}


def spread(items: Any, most: int) -> list[int]:
    """At most `most` of `items`, evenly spaced from the first to the last."""
    picks = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [int(items[index]) for index in picks]


def blank_picture(size: tuple[int, int]) -> Image.Image:
    """A white picture that tiles can be pasted into. A palette keeps its file small."""
    picture = Image.new("P", size, _GREYS - 1)
    picture.putpalette(_PALETTE)
    return picture


class Tiles:
    """Pictures of some frames, all of one crop, grey scale and `size`, the longer side `side`."""

    def __init__(
        self,
        measurements: Measurements,
        labels: Any,
        cine: Cine | None,
        frames: list[int],
        side: int,
    ) -> None:
        labels = label_series(labels)
        covered = np.any([label_frame(labels, frame).any(axis=0) for frame in frames], axis=0)
        extent = max(part.stop - part.start for part in box_round(covered))
        box = box_round(covered, margin=int(_MARGIN * extent) + 2)
        # A crop far larger than its tile is thinned out, so that a video takes little memory.
        step = max(1, extent // (2 * side))
        crop = (slice(None), *(slice(part.start, part.stop, step) for part in box))
        self._labels = {frame: label_frame(labels, frame)[crop].copy() for frame in frames}
        self._greys = {} if cine is None else _grey_levels(cine, frames, crop)

        _, row_mm, column_mm = measurements.geometry.spacing_mm or (None, 1.0, 1.0)
        height, width = covered[box].shape * np.array([row_mm, column_mm])
        scale = side / max(height, width)
        self.size = max(1, round(width * scale)), max(1, round(height * scale))
        colours = label_colours(measurements)
        self._numbers = np.array([0, *colours], np.uint64)
        self._inks = np.array([0, *(_GREYS + _COLOURS.index(each) for each in colours.values())])
        self._cavity_ink = _GREYS + _COLOURS.index(_ROLE_COLOURS["lv"])
        self._wall_ink = _GREYS + _COLOURS.index(_ROLE_COLOURS["wall"])

    def tile(self, frame: int, z: int) -> Image.Image:
        """One plane with its outlines."""
        inks = self._inks[np.searchsorted(self._numbers, self._labels[frame][z])].astype(np.uint8)
        inks = np.asarray(Image.fromarray(inks).resize(self.size, Image.Resampling.NEAREST))
        if self._greys:
            grey = Image.fromarray(self._greys[frame][z])
            pixels = np.array(grey.resize(self.size, Image.Resampling.BILINEAR))
        else:
            pixels = np.zeros_like(inks)
        # The wall's inner edge is the cavity's outline, and drawn twice it would hide the image.
        merged = np.where(inks == self._cavity_ink, self._wall_ink, inks)
        outline = rim(merged) | rim(inks == self._cavity_ink)
        pixels[outline] = inks[outline]
        picture = blank_picture(self.size)
        picture.frombytes(pixels.tobytes())
        return picture


def _grey_levels(cine: Cine, frames: list[int], crop: tuple[slice, ...]) -> dict[int, Array]:
    crops = {frame: np.asarray(cine.data[frame, *crop]) for frame in frames}
    window = grey_window(part.flat[:: 1 + 2 * (part.size // 4000)] for part in crops.values())
    for frame, part in crops.items():
        with np.errstate(invalid="ignore", over="ignore"):
            crops[frame] = shaded(
                part.mean(axis=-1) if cine.is_colour else part, window, _GREYS - 1
            )
    return crops
