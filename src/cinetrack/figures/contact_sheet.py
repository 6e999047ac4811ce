"""The contact sheet: a whole case at a glance, slices down and frames across."""

import zlib
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.cine import Array, Cine
from cinetrack.figures.fonts import USUAL_FONT, legible
from cinetrack.figures.tiles import (
    DOUBTFUL_COLOUR,
    DRAWN_COLOUR,
    Tiles,
    outlined_slices,
    with_palette,
)
from cinetrack.io.atomic import PathLike, atomic_write
from cinetrack.labels import spread
from cinetrack.tracking.result import DOUBTFUL, TrackResult
from cinetrack.wording import shortened

_MOST_FRAMES, _MOST_SLICES, _LONGEST_CODE = 30, 20, 40
#: Enough to share the cost of a call, and few enough to stay in the cache.
_TILES_AT_ONCE = 30
# Sizes and places are in pixels.
_TILE, _GAP, _LETTER = 84, 4, 9
_LEFT, _TOP, _LEAST_WIDTH = 28, 78, 640


def write_contact_sheet(
    path: PathLike,
    measurements: Measurements,
    labels: Any,
    cine: Cine | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a PNG of `labels`, a result or an array, marking drawn frames and doubtful planes."""
    doubt = labels.doubt if isinstance(labels, TrackResult) else None
    frames = _frames_to_show(measurements, doubt)
    slices = outlined_slices(measurements, _MOST_SLICES)
    tiles = Tiles(measurements, labels, cine, frames, slices, (_TILE, _TILE))
    across, down = (side + _GAP for side in tiles.size)
    width, height = max(_LEFT + across * len(frames), _LEAST_WIDTH), _TOP + down * len(slices)
    pixels = np.full((height, width, 3), 255, np.uint8)
    rows = pixels[_TOP:].reshape(len(slices), down, width, 3)[:, :-_GAP]
    at_once = max(_TILES_AT_ONCE // len(slices), 1)
    for first in range(0, len(frames), at_once):
        some = tiles.of_frames(frames[first : first + at_once])
        for column, own in enumerate(np.split(some, len(some) // len(slices)), first):
            left = _LEFT + across * column
            rows[:, :, left : left + across - _GAP] = own
    sheet = Image.fromarray(pixels)
    tiles.write_letters(sheet, (_LEFT, _TOP), _LETTER)
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.truetype(USUAL_FONT, 12, layout_engine=ImageFont.Layout.BASIC)
    headline = (
        f"{figure.title} {figure.text}"
        for figure in measurements.figures.values()
        if figure.quantity in ("ef", "fac")
    )
    code, file = legible(shortened(measurements.subject_code or "", _LONGEST_CODE))
    title = "   ".join([code, *headline]).strip()
    pen.text((_LEFT, 4), title, "black", ImageFont.truetype(file, 12))
    key = "Frames across, slices down. Orange boxes need a look."
    pen.text((_LEFT, 22), key, "black", font)

    phases = {measurements.end_diastole: " ED", measurements.end_systole: " ES"}
    for column, frame in enumerate(frames):
        left = _LEFT + across * column
        pen.text((left, _TOP - 18), f"{frame}{phases.get(frame, '')}", "black", font)
        if frame in measurements.drawn_frames:
            pen.text((left, _TOP - 32), "drawn", DRAWN_COLOUR, font)
        elif frame in measurements.automatic_frames:
            pen.text((left, _TOP - 32), "automatic", "black", font)
        for row, z in enumerate(slices):
            if doubt is not None and doubt[frame, z] > DOUBTFUL:
                top = _TOP + down * row
                box = left - 2, top - 2, left + across - 3, top + down - 3
                pen.rectangle(box, outline=DOUBTFUL_COLOUR, width=2)
    for row, z in enumerate(slices):
        pen.text((_LEFT - 6, _TOP + down * (row + 0.5)), str(z), "black", font, anchor="rm")
    with atomic_write(path, overwrite=overwrite) as draft:
        with_palette(sheet, cine).save(draft, "PNG", compress_level=1, compress_type=zlib.Z_RLE)


def _frames_to_show(measurements: Measurements, doubt: Array | None) -> list[int]:
    """Every frame or, of a long series, an even choice and those that matter most."""
    frames = set(spread(range(measurements.geometry.shape[0]), _MOST_FRAMES))
    frames.update(spread(measurements.drawn_frames + measurements.automatic_frames, 4))
    frames.update({measurements.end_diastole or 0, measurements.end_systole or 0})
    if doubt is not None:
        frames.add(int(doubt.max(axis=1).argmax()))
    return sorted(frames)
