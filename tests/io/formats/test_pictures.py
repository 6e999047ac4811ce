import av
import numpy as np
import pytest

from cinetrack import CinetrackError, io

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
