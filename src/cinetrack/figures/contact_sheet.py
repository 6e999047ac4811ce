"""The contact sheet: a whole case at a glance, slices down and frames across."""

from pathlib import Path
from typing import Any

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.cine import Array, Cine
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

_MOST_FRAMES, _MOST_SLICES = 30, 20
# Sizes and places are in pixels.
_TILE, _GAP = 84, 4
_LEFT, _TOP, _LEAST_WIDTH = 28, 78, 640


def write_contact_sheet(
    path: PathLike,
    measurements: Measurements,
    labels: Any,
    cine: Cine | None = None,
    *,
    title: str = "",
    overwrite: bool = False,
) -> None:
    """Write a PNG of `labels`, a result or an array, marking drawn frames and doubtful planes."""
    doubt = labels.doubt if isinstance(labels, TrackResult) else None
    frames = _frames_to_show(measurements, doubt)
    slices = outlined_slices(measurements, _MOST_SLICES)
    tiles = Tiles(measurements, labels, cine, frames, slices, (_TILE, _TILE))
    across, down = (side + _GAP for side in tiles.size)
    width, height = max(_LEFT + across * len(frames), _LEAST_WIDTH), _TOP + down * len(slices)
    sheet = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(sheet)
    font_file = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    font = ImageFont.truetype(font_file, 12)
    headline = (
        f"{figure.title} {figure.text}"
        for figure in measurements.figures.values()
        if figure.quantity in ("ef", "fac")
    )
    pen.text((_LEFT, 4), "   ".join([" ".join(title.split()), *headline]), "black", font)
    key = "Frames across, slices down. Orange boxes are doubtful."
    pen.text((_LEFT, 22), key, "black", font)

    phases = {measurements.end_diastole: " ED", measurements.end_systole: " ES"}
    for column, frame in enumerate(frames):
        left = _LEFT + across * column
        pen.text((left, _TOP - 18), f"{frame}{phases.get(frame, '')}", "black", font)
        if frame in measurements.drawn_frames:
            pen.text((left, _TOP - 32), "drawn", DRAWN_COLOUR, font)
        elif frame in measurements.automatic_frames:
            pen.text((left, _TOP - 32), "automatic", "black", font)
        for row, tile in enumerate(tiles.of_frame(frame)):
            top = _TOP + down * row
            if doubt is not None and doubt[frame, slices[row]] > DOUBTFUL:
                box = left - 2, top - 2, left + across - 3, top + down - 3
                pen.rectangle(box, DOUBTFUL_COLOUR)
            sheet.paste(tile, (left, top))
    for row, z in enumerate(slices):
        pen.text((_LEFT - 6, _TOP + down * (row + 0.5)), str(z), "black", font, anchor="rm")
    with atomic_write(path, overwrite=overwrite) as draft:
        with_palette(sheet, cine).save(draft, "PNG", compress_level=1)


def _frames_to_show(measurements: Measurements, doubt: Array | None) -> list[int]:
    """Every frame or, of a long series, an even choice and those that matter most."""
    frames = set(spread(range(measurements.geometry.shape[0]), _MOST_FRAMES))
    frames.update(spread(measurements.drawn_frames + measurements.automatic_frames, 4))
    frames.update({measurements.end_diastole or 0, measurements.end_systole or 0})
    if doubt is not None:
        frames.add(int(doubt.max(axis=1).argmax()))
    return sorted(frames)
