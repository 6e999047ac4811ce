import csv
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from cinetrack import Case, CinetrackError, io
from cinetrack.cli import main

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


def test_an_avi_reads_exactly_and_is_refused_when_cut(tmp_path):
    with av.open(path := tmp_path / "a b.avi", "w") as video:
        stream = video.add_stream("rawvideo", 25, width=8, height=6, pix_fmt="bgr24")
        for plane in DATA[:, 0]:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([plane] * 3))))
    cine = io.read(path)
    assert np.array_equal(cine.data, DATA[:, :1]) and cine.frame_interval_ms == 40
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(CinetrackError, match="cut off"):
        io.read(path)


RAMP = np.add.outer(np.arange(32) * 4, np.arange(48) * 2).astype(np.uint8)
FRAMES = np.array([RAMP + 3 * t for t in range(10)])
LOSSLESS = {".mkv": "ffv1", ".avi": "ffv1", ".mov": "png", ".mp4": "png"}


def record(
    path, frames=FRAMES, ticks=None, rate=25, layout="gray", codec=None, prepare=None, **how
):
    with av.open(path, "w", **how) as video:
        stream = video.add_stream(codec or LOSSLESS[path.suffix], rate, width=48, height=32)
        stream.codec_context.pix_fmt = layout
        if prepare:
            prepare(stream)
        for pixels, tick in zip(frames, ticks or range(len(frames)), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if pixels.itemsize == 1 else layout)
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", LOSSLESS)
def test_dropped_frames_are_named_and_leave_the_interval_right(tmp_path, suffix):
    cine = io.read(record(tmp_path / f"a{suffix}", ticks=[0, 1, 2, 3, 5, 6, 7, 11, 12, 13]))
    assert np.array_equal(cine.data[:, 0], FRAMES) and cine.frame_interval_ms == 40
    assert [note.frames for note in cine.notes] == [(3, 6)]


def test_frames_keep_their_times_in_the_tables_after_others_were_dropped(tmp_path):
    ticks = [0, 1, 2, 3, 5, 6, 7, 11, 12, 13]
    cine = io.read(record(tmp_path / "a.mkv", ticks=ticks))
    io.write(tmp_path / "a.tif", Case.drawn(np.ones(cine.shape, np.uint8), cine.geometry))
    assert main(["measure", str(tmp_path / "a.tif"), "-o", str(tmp_path / "a.csv")]) == 0
    for name in "curves", "regions":
        with (tmp_path / f"a-{name}.csv").open(encoding="utf-8-sig") as file:
            assert [float(row["time_ms"]) / 40 for row in csv.DictReader(file)] == ticks


def test_the_interval_is_the_timestamps_and_not_the_headers_rate(tmp_path):
    slow = io.read(record(tmp_path / "a.avi", ticks=range(0, 30, 3)))
    assert (slow.frame_interval_ms, slow.notes) == (120, ())
    rounded = io.read(record(tmp_path / "b.mkv", rate=30))
    assert (rounded.frame_interval_ms, rounded.notes) == (pytest.approx(33.33, abs=0.01), ())
    uneven = io.read(record(tmp_path / "c.mkv", ticks=[0, 1, 2, 9, 10, 30, 34, 35, 60, 64]))
    assert uneven.frame_interval_ms is None and "unevenly" in uneven.notes[0]


@pytest.mark.parametrize(
    "suffix, layout", [(".mkv", "gray16le"), (".avi", "gray16le"), (".mov", "gray16be")]
)
def test_deep_grey_keeps_every_level(tmp_path, suffix, layout):
    deep = FRAMES.astype(np.uint16) * 4 + 1000
    cine = io.read(record(tmp_path / f"a{suffix}", deep, layout=layout))
    assert np.array_equal(cine.data[:, 0], deep)


@pytest.mark.parametrize("layout", ["gray10le", "gray12le", "yuv420p10le", "yuv444p16le"])
def test_other_deep_layouts_keep_their_levels(tmp_path, layout):
    levels = np.arange(32 * 48).reshape(32, 48) // 2 + 100
    with av.open(path := tmp_path / "a.mkv", "w") as video:
        stream = video.add_stream("ffv1", 25, width=48, height=32, pix_fmt=layout)
        frame = av.VideoFrame(48, 32, layout)
        bits = frame.format.components[0].bits
        for index, plane in enumerate(frame.planes):
            values = np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width]
            values[:] = 2 ** (bits - 1) if index else levels << (bits - 10)
        video.mux([*stream.encode(frame), *stream.encode()])
    cine = io.read(path)
    assert not cine.is_colour and len(np.unique(cine.data)) == 768


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_turned_or_mirrored_video_is_as_a_player_shows_it(tmp_path, turns, mirrored):
    path = record(tmp_path / "a.mov")
    shown = np.rot90(FRAMES, turns, (1, 2))[:, :, :: -1 if mirrored else 1]
    # The track header's matrix takes a stored (x, y), as a row, to the one that is shown.
    matrix = np.linalg.matrix_power([[0, -1], [1, 0]], turns) * [-1 if mirrored else 1, 1]
    content = bytearray(path.read_bytes())
    at = content.rindex(b"tkhd") + 44
    content[at : at + 24] = (np.pad(matrix, [(0, 0), (0, 1)]) << 16).astype(">i4").tobytes()
    path.write_bytes(content)
    assert np.array_equal(io.read(path).data[:, 0], shown)


@pytest.mark.parametrize("aspect, plane", [("3/2", (32, 72)), ("1/2", (64, 48))])
def test_oblong_pixels_are_made_square(tmp_path, aspect, plane):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)

    cine = io.read(record(tmp_path / "a.mp4", layout="yuv420p", codec="mpeg4", prepare=prepare))
    assert cine.shape == (10, 1, *plane) and "not square" in cine.notes[0]


@pytest.mark.parametrize("codec", ["png", "mpeg4"])
@pytest.mark.parametrize("first, count", [(0, 6), (3, 7), (2, 5)])
def test_an_edit_list_trims_the_video(tmp_path, codec, first, count):
    path = record(tmp_path / "a.mp4", codec=codec, layout="gray" if codec == "png" else "yuv420p")
    whole, content = io.read(path).data, bytearray(path.read_bytes())
    at = content.rindex(b"elst") + 12
    # Its length is in ms, and its start in the track's own ticks.
    content[at : at + 8] = struct.pack(">II", 40 * count, 512 * first)
    path.write_bytes(content)
    cine = io.read(path)
    assert np.array_equal(cine.data, whole[first : first + count])
    assert (cine.frame_interval_ms, cine.notes) == (40, ())


@pytest.mark.parametrize("kept", [0.5, 0.8, 0.95])
@pytest.mark.parametrize(
    "name, how",
    [
        ("a.mkv", {}),
        ("a.avi", {}),
        ("a.mov", {}),
        ("a.mp4", {"options": {"movflags": "faststart"}}),
        ("a.mp4", {"options": {"movflags": "frag_every_frame"}}),
        ("a.gif", {"codec": "gif"}),
    ],
)
def test_a_cut_video_is_refused(tmp_path, name, how, kept):
    noise = np.random.default_rng(0).integers(0, 255, FRAMES.shape, np.uint8)
    path = record(tmp_path / name, noise, **how)
    assert io.read(path).shape[0] == 10
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(CinetrackError, match="cut off"):
        io.read(path)


def test_a_video_under_another_containers_name_or_with_bytes_added_opens(tmp_path):
    content = record(tmp_path / "a.mov").read_bytes()
    (tmp_path / "b.avi").write_bytes(content + b"the camera's own trailer")
    assert np.array_equal(io.read(tmp_path / "b.avi").data[:, 0], FRAMES)


@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_the_limit_of_size_goes_by_the_frames_that_there_are(tmp_path, monkeypatch, suffix):
    def limit(frames):
        for module in "refusals", "formats.video":
            monkeypatch.setattr(f"cinetrack.io.{module}.MAX_BYTES", frames * RAMP.size * 3)

    path = record(tmp_path / f"a{suffix}", ticks=range(0, 100, 10))
    limit(10)
    assert np.array_equal(io.read(path).data[:, 0], FRAMES)
    limit(4)
    with pytest.raises(CinetrackError, match="too large: 10 × 32 × 48"):
        io.read(path)


def test_frames_that_a_screen_held_for_two_or_three_refreshes_keep_their_mean_rate(tmp_path):
    ticks = [0, 33, 66, 116, 149, 182, 232, 265, 298, 348]
    cine = io.read(record(tmp_path / "a.mkv", ticks=ticks, rate=1000))
    assert cine.frame_interval_ms == pytest.approx(348 / 9) and not cine.notes


def test_another_container_under_a_known_name_is_not_called_damaged(tmp_path):
    path = record(tmp_path / "a.avi", layout="yuv420p", codec="mpeg2video", format="mpegts")
    with pytest.raises(CinetrackError, match=r"despite its name.*convert"):
        io.read(path)
