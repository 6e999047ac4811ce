"""A movie of the outlines on their cine, the slices side by side."""

import io
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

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
from cinetrack.labels import box_round, rim

_COLOURS = (SKY, GREEN, RED, YELLOW, PINK, ORANGE, BLUE)
_INKS = np.array([ImageColor.getrgb(colour) for colour in _COLOURS], np.uint8)
_LONGEST_SIDE_PX = 960
_MOST_SLICES = 25
#: Of the outlines' extent, on each side.
_MARGIN = 0.25
#: Playing speed for a cine without times.
_UNTIMED_MS = 50.0


def write_movie(path: Path, cine: Cine, labels: Array | None) -> None:
    """Write MP4 or GIF at the cine's own speed: the outlined slices, cropped round the outlines."""
    interval_ms = float(np.clip(cine.frame_interval_ms or _UNTIMED_MS, 5, 1000))
    pictures = _pictures(cine, labels)
    if path.suffix.lower() == ".gif":
        _write_gif(path, pictures, interval_ms, cine.is_colour)
    else:
        _write_mp4(path, pictures, interval_ms)


def _pictures(cine: Cine, labels: Array | None) -> Iterator[Array]:
    covered: Array = np.ones(cine.shape[1:], bool)
    if labels is not None and labels.any():
        covered = np.asarray(labels.any(axis=0))
    slices = np.flatnonzero(covered.any(axis=(1, 2)))
    slices = slices[:: math.ceil(len(slices) / _MOST_SLICES)]
    plane = np.asarray(covered.any(axis=0))
    extent = max(part.stop - part.start for part in box_round(plane))
    box = box_round(plane, margin=int(_MARGIN * extent) + 4)

    across = math.ceil(math.sqrt(len(slices)))
    down = math.ceil(len(slices) / across)
    tile_mm = np.multiply(plane[box].shape, (cine.spacing_mm or (None, 1, 1))[1:])
    scale = _LONGEST_SIDE_PX / (tile_mm * (down, across)).max()
    # H.264 needs even sides.
    height, width = (max(2, 2 * round(side * scale / 2)) for side in tile_mm)
    window = _window(cine, slices, box)
    for frame in range(cine.shape[0]):
        picture = np.zeros((down * height, across * width, 3), np.uint8)
        for place, z in enumerate(slices.tolist()):
            top, left = place // across * height, place % across * width
            tile = picture[top : top + height, left : left + width]
            levels = shaded(cine.data[frame, z, *box], window)
            shown = Image.fromarray(levels).resize((width, height), Image.Resampling.BICUBIC)
            tile[:] = np.asarray(shown.convert("RGB"))
            if labels is not None:
                _draw_outlines(tile, labels[frame, z, *box])
        yield picture


def _window(cine: Cine, slices: Array, box: tuple[slice, ...]) -> tuple[float, float]:
    if cine.is_colour and cine.data.dtype == np.uint8:
        return 0, 255
    frames = slice(None, None, math.ceil(cine.shape[0] / 4))
    return grey_window(cine.data[frames, z, *box] for z in slices.tolist())


def _draw_outlines(tile: Array, labels: Array) -> None:
    rows, columns = (
        ((np.arange(shown) + 0.5) * size / shown).astype(int)
        for shown, size in zip(tile.shape, labels.shape, strict=False)
    )
    enlarged = labels[rows][:, columns]
    outline = rim(enlarged)
    # Two pixels wide, or the video's coarser colour planes would wash it out.
    outline |= rim(np.where(outline, 0, enlarged))
    tile[outline] = _INKS[(enlarged[outline] - 1) % len(_INKS)]


def _write_gif(path: Path, pictures: Iterator[Array], interval_ms: float, colour: bool) -> None:
    # One palette for all frames, so that the greys do not flicker.
    palette = Image.new("P", (1, 1))
    palette.putpalette(_INKS.tobytes() + np.arange(0, 256, 4, dtype=np.uint8).repeat(3).tobytes())
    frames = (
        Image.fromarray(picture).quantize(
            palette=None if colour else palette, dither=Image.Dither.NONE
        )
        for picture in pictures
    )
    # GIF counts in hundredths of a second, and browsers slow down anything under two.
    duration = max(20, round(interval_ms, -1))
    next(frames).save(path, save_all=True, append_images=frames, duration=duration, loop=0)


def _write_mp4(path: Path, pictures: Iterator[Array], interval_ms: float) -> None:
    import av

    rate = Fraction(1000 / interval_ms).limit_denominator(1001)
    # Encoded in memory, because FFmpeg would hide why a write to disk failed.
    content = io.BytesIO()
    with av.open(content, "w", "mp4") as video:
        stream = video.add_stream("h264", rate, {"crf": "18", "preset": "veryfast"})
        stream.pix_fmt = "yuv420p"
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.height, stream.width = picture.shape[:2]
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        video.mux(stream.encode())
    path.write_bytes(content.getbuffer())
