"""A movie of the outlines on their cine, the slices side by side."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.options import Calibration
from cinetrack.case import Case
from cinetrack.cine import Cine
from cinetrack.figures.tiles import Tiles, outlined_slices, with_palette
from cinetrack.labels import spread

_LONGEST_SIDE_PX = 960
_MOST_SLICES = 25
#: Any thinner, and the video's coarser colour planes would wash an outline out.
_LINE_PX = 2
_LETTER_PX = 14
#: Playing speed for a cine without times.
_UNTIMED_MS = 50.0


def write_movie(path: Path, cine: Cine, labels: Any) -> None:
    """Write MP4 or GIF at the cine's own speed: the outlined slices, cropped round the outlines.

    `labels` is a result, an array (t, z, y, x) or None.
    """
    interval_ms = float(np.clip(cine.frame_interval_ms or _UNTIMED_MS, 5, 1000))
    pictures = _pictures(cine, labels)
    if path.suffix.lower() == ".gif":
        # GIF counts in hundredths of a second, and browsers slow down anything under two.
        duration = max(20, round(interval_ms, -1))
        pictures = (with_palette(picture, cine) for picture in pictures)
        next(pictures).save(path, save_all=True, append_images=pictures, duration=duration, loop=0)
    else:
        _write_mp4(path, pictures, interval_ms)


def _pictures(cine: Cine, labels: Any) -> Iterator[Image.Image]:
    measurements, slices = None, spread(range(cine.shape[1]), _MOST_SLICES)
    if np.any(getattr(labels, "labels", labels)):
        # Measuring finds the parts of the heart, so they get the colours that a report gives them.
        if isinstance(labels, Case):  # A bad phase or half a spacing is no reason to have no movie.
            labels = replace(labels, calibration=Calibration())
        phases = ("end_diastole", "end_systole", "rv_end_diastole", "rv_end_systole")
        measurements = measure(labels, cine, dict.fromkeys(phases), regional=False)
        slices = outlined_slices(measurements, _MOST_SLICES)
    across = math.ceil(math.sqrt(len(slices)))
    down = math.ceil(len(slices) / across)
    frames, fit = range(cine.shape[0]), (_LONGEST_SIDE_PX / across, _LONGEST_SIDE_PX / down)
    tiles = Tiles(measurements, labels, cine, frames, slices, fit)
    width, height = tiles.size
    for frame in frames:
        picture = Image.new("RGB", (across * width, down * height))
        for place, tile in enumerate(tiles.of_frames([frame], _LINE_PX)):
            corner = place % across * width, place // across * height
            picture.paste(Image.fromarray(tile), corner)
        tiles.write_letters(picture, (0, 0), _LETTER_PX)
        yield picture


def _write_mp4(path: Path, pictures: Iterator[Image.Image], interval_ms: float) -> None:
    import av

    rate = Fraction(1000 / interval_ms).limit_denominator(1001)
    # Encoded in memory, because FFmpeg would hide why a write to disk failed.
    content = io.BytesIO()
    with av.open(content, "w", "mp4") as video:
        stream = video.add_stream("h264", rate, {"crf": "18", "preset": "veryfast"})
        stream.codec_context.pix_fmt = "yuv420p"
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.codec_context.width, stream.codec_context.height = picture.size
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        video.mux(stream.encode())
    path.write_bytes(content.getbuffer())
