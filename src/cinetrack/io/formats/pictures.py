"""Pictures and videos, which have no spacing."""

import warnings
from pathlib import Path

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.io import grid
from cinetrack.io.refusals import Unreadable, check_size

#: Left to guess, FFmpeg would also follow a playlist that is named like a video.
VIDEO_FORMATS = {".mp4": "mov", ".mov": "mov", ".avi": "avi", ".mkv": "matroska", ".gif": "gif"}

#: A palette with no more colours in use than this is a mask's, and its indices are the labels.
_MOST_LABEL_COLOURS = 32


def read_picture(path: Path) -> Cine:
    """One frame."""
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            opened = Image.open(path, formats=["PNG", "JPEG", "BMP"])
        except Image.DecompressionBombError as error:
            raise Unreadable(f"it is too large ({error})") from error
    with opened as picture:
        check_size(picture.size, 4, picture.size)
        indexed = picture.mode == "P" and picture.getcolors(_MOST_LABEL_COLOURS) is not None
        plain = indexed or (len(picture.getbands()) == 1 and picture.mode != "P")
        pixels = np.array(picture if plain else picture.convert("RGB"))
        if "A" in picture.getbands():
            # A mask drawn on a clear layer may hide any colour under its clear pixels.
            pixels[np.asarray(picture.getchannel("A")) < 128] = 0
    pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    return Cine(_grey_if_so(pixels[None, None]), source=grid.Source(path))


def read_video(path: Path) -> Cine:
    """Every frame, turned upright, at the rate at which the video plays."""
    import av

    with path.open("rb") as file, av.open(file, "r", VIDEO_FORMATS[path.suffix.lower()]) as video:
        if not video.streams.video:
            raise Unreadable("it has no pictures")
        stream = video.streams.video[0]
        stream.thread_type = "SLICE"
        plane, stated, rate = (stream.height, stream.width), stream.frames, stream.average_rate
        check_size((stated or 1, *plane), 3, plane)
        frames: list[Array] = []
        packets = 0
        for packet in video.demux(stream):
            packets += packet.size > 0
            for frame in packet.decode():
                assert isinstance(frame, av.VideoFrame)
                check_size((len(frames) + 1, *plane), 3)
                frames.append(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90))
    if packets < stated or not frames:
        raise Unreadable(f"it is cut off: it has {packets} of its {stated} frames")
    interval = float(1000 / rate) if rate and len(frames) > 1 else None
    return Cine(_grey_if_so(np.stack(frames)[:, None]), None, interval, source=grid.Source(path))


def _grey_if_so(data: Array) -> Array:
    if data.ndim == 5 and all((frame == frame[..., :1]).all() for frame in data):
        return np.ascontiguousarray(data[..., 0])
    return data
