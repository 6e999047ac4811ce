"""Videos, as a player shows them. They have no spacing."""

from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.io import grid
from cinetrack.io.formats.pictures import grey_if_so
from cinetrack.io.refusals import MAX_BYTES, Unreadable, check_size
from cinetrack.notes import Note
from cinetrack.wording import listed

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".gif")
#: Left to itself, FFmpeg would also follow a playlist that is named like a video.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,gif"}
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_MP4_CONTENT = (b"mdat", b"moov", b"moof")
#: With fewer of its steps even than this, a video has no one frame interval.
_MOSTLY = 0.6
#: How far a step may be from the usual one, as a share of it. A recording of a screen holds frames
#: for two refreshes or for three, which is a half; a dropped frame is a whole.
_JITTER = 0.6


def read(path: Path) -> Cine:
    """Every frame that plays, upright and with square pixels, at the rate of its timestamps."""
    import av

    with path.open("rb") as file:
        size = path.stat().st_size
        if (stated := _stated_bytes(file, size)) > size:
            raise Unreadable(f"it is cut off: it has {size:,} of at least {stated:,} bytes")
        file.seek(0)
        try:
            opened = av.open(file, "r", container_options=_CONTAINERS)
        except av.error.ArgumentError:
            raise Unreadable(
                "despite its name, it is no MP4, MOV, AVI, MKV, WebM or GIF; if it plays, convert "
                "it to MP4 or MKV, as ffmpeg can"
            ) from None
        with opened as video:
            stream: Any = video.streams.best("video")
            if stream is None:
                raise Unreadable("it has no pictures")
            stream.codec_context.thread_type = "SLICE"
            plane, stretched = _shown_size(stream)
            frames, times = _decoded(video, stream, plane)
            interval, steps, uneven = _timing(times, stream)
    data = grey_if_so(np.stack(frames)[:, None])
    return Cine(
        data, None, interval, source=grid.Source(path), frame_steps=steps, notes=stretched + uneven
    )


def _decoded(video: Any, stream: Any, plane: tuple[int, int]) -> tuple[list[Array], list[Any]]:
    """The frames and their timestamps. The header's count takes in dropped and trimmed ones."""
    from av.video.reformatter import VideoReformatter

    _check_length(video, stream, plane)
    frames: list[Array] = []
    times = []
    converter, layout = VideoReformatter(), None
    for packet in video.demux(stream):
        if packet.is_corrupt:
            raise Unreadable(f"it is damaged or cut off after {len(frames)} frames")
        for frame in packet.decode():
            if layout is None:
                layout, turn = _layout(frame.format), _display_matrix(frame)
            converted = converter.reformat(frame, plane[1], plane[0], layout)
            frames.append(_upright(converted.to_ndarray(), turn))
            times.append(frame.pts)
            check_size((len(frames), *frames[0].shape), frames[0].itemsize)
    if not frames:
        raise Unreadable("it is cut off before its first frame")
    return frames, times


def _check_length(video: Any, stream: Any, plane: tuple[int, int]) -> None:
    """Refuse a video that is too large before it is decoded, and not on its header's word alone."""
    check_size(plane, 3, plane)
    stated = stream.frames or (video.duration or 0) / 1e6 * (stream.average_rate or 0)
    if stated * plane[0] * plane[1] * 3 > MAX_BYTES:
        count = sum(packet.size > 0 and not packet.is_discard for packet in video.demux(stream))
        check_size((count, *plane), 3)
        video.seek(0)


def _layout(stored: Any) -> str:
    """The format of pixels that holds all the levels of the `stored` one."""
    bits = max(component.bits for component in stored.components)
    if stored.name.startswith("gray"):
        return "gray" if bits == 8 else f"gray{min(bits, 16)}le"
    return "rgb24" if bits <= 8 else "rgb48le"


def _shown_size(stream: Any) -> tuple[tuple[int, int], tuple[Note, ...]]:
    """The rows and columns that make the pixels square, with none lost."""
    rows, columns = stored = stream.codec_context.height, stream.codec_context.width
    aspect = float(stream.sample_aspect_ratio or 1)
    shown = round(rows / min(aspect, 1)), round(columns * max(aspect, 1))
    if abs(aspect - 1) < 0.01:
        return stored, ()
    text = (
        f"The video's pixels are not square, so its {rows} × {columns} are stretched to "
        f"{shown[0]} × {shown[1]}, as a player does."
    )
    return shown, (Note(text, "stretched"),)


def _display_matrix(frame: Any) -> Array:
    """(2, 2): it takes a stored (x, y), as a row, to the one that is shown."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if data is None else np.frombuffer(data, np.int32).reshape(3, 3)[:2, :2] / 1


def _upright(pixels: Array, turn: Array) -> Array:
    if abs(turn[0, 1]) > abs(turn[0, 0]):
        pixels, turn = pixels.swapaxes(0, 1), turn[::-1]
    return pixels[:: -1 if turn[1, 1] < 0 else 1, :: -1 if turn[0, 0] < 0 else 1]


def _timing(
    times: list[Any], stream: Any
) -> tuple[float | None, tuple[float, ...] | None, tuple[Note, ...]]:
    """The frame interval, the `frame_steps` if frames were dropped, and notes."""
    if len(times) < 2:
        return None, None, ()
    if None in times or len(set(times)) < 2:
        return (float(1000 / stream.average_rate) if stream.average_rate else None), None, ()
    ticks = np.diff(np.sort(times))
    usual = np.quantile(ticks[ticks > 0], 0.5, method="lower")
    even = np.abs(ticks - usual) <= _JITTER * usual
    if even.mean() < _MOSTLY:
        text = "The video's frames are unevenly spaced in time, so it has no frame interval."
        return None, None, (Note(text, "uneven-time"),)
    interval = float(f"{ticks[even].mean() * float(1000 * stream.time_base):.7g}")
    if even.all():
        return interval, None, ()
    gaps = np.flatnonzero(~even)
    text = (
        f"The video's frames are {interval:.4g} ms apart, but not after {listed('frame', gaps)}, "
        "as where frames were dropped. None is filled in, and each frame keeps its own time."
    )
    steps = np.cumsum([0, *ticks / ticks[even].mean()])
    return interval, tuple(steps.tolist()), (Note(text, "uneven-time", frames=gaps),)


def _stated_bytes(file: Any, size: int) -> int:
    """How long the container says that it is; 0 if it does not say. FFmpeg plays what is left."""
    start = file.read(1024)
    if start.startswith(b"GIF8"):
        file.seek(max(size - 1024, 0))
        # It has no length, but ends with an empty block and a semicolon.
        return 0 if file.read().rstrip(b"\0\r\n").endswith(b"\0;") else size + 1
    if start.startswith(_MATROSKA):
        before, _, rest = start.partition(_SEGMENT)
        # The zeros that a number starts with count its bytes, and all ones is a live recording's.
        width = 9 - rest[0].bit_length() if rest else 0
        ones = 2 ** (7 * width) - 1
        length = int.from_bytes(rest[:width]) & ones
        return 0 if length == ones else len(before) + len(_SEGMENT) + width + length
    return _end_of_chunks(file, size, is_avi=start.startswith(b"RIFF"))


def _end_of_chunks(file: Any, size: int, is_avi: bool) -> int:
    """AVI and MP4 are rows of chunks, each of which starts with its name and its length."""
    end = 0
    while end + 16 <= size:
        file.seek(end)
        head = file.read(16)
        if is_avi:
            length = int.from_bytes(head[4:8], "little") + 8
            is_known = head.startswith(b"RIFF") and 8 < length < 2**32
        else:
            length = int.from_bytes(head[:4])
            length = int.from_bytes(head[8:]) if length == 1 else length
            # A camera may add bytes of its own at the end.
            is_known = length >= 8 and (end + length <= size or head[4:8] in _MP4_CONTENT)
        if not is_known:
            break
        end += length
    return end
