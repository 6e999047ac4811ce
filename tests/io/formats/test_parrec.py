import nibabel
import numpy as np
import pytest

from cinetrack import CinetrackError, io

DATA = np.random.default_rng(0).integers(0, 4000, (5, 3, 6, 8), np.uint16)
GENERAL = """# CLINICAL TRYOUT             Research image export tool     V4.2
.    Max. number of slices/locations    :   3
.    Repetition time [ms]               :   3.1
.    Angulation midslice(ap,fh,rl)[degr]:   -30.0  20.0  5.0
.    Off Centre midslice(ap,fh,rl) [mm] :   2.5  30.0  -16.0
.    Diffusion         <0=no 1=yes> ?   :   0
.    Dynamic scan      <0=no 1=yes> ?   :   0
.    Max. number of cardiac phases      :   5
.    Max. number of dynamics            :   1
"""


def export(folder, places, dynamic=False):
    """The images at these (t, z, type), in that order. Those of type 3 are 1 brighter."""
    rows = [
        f"{z + 1} 1 {t + 1 if dynamic else 1} {1 if dynamic else t + 1} {kind} 2 {index} "
        "16 100 8 6 -10 2 0.004 1070 1860 "
        f"-30 20 5 0 0 {10 * z} 8 2 0 1 0 2 1.25 1.5 1.5 {0.9 * t * dynamic} "
        f"{0 if dynamic else 5 + 160 * t} 0 1 60 75 0 0 1 0 1 1 8 0 0 0 0 1\n"
        for index, (t, z, kind) in enumerate(places)
    ]
    (folder / "a.PAR").write_text(GENERAL + "".join(rows))
    np.array([DATA[t, z] + (kind == 3) for t, z, kind in places], "<u2").tofile(folder / "a.REC")
    return folder / "a.PAR"


PLACES = [(t, z, 0) for z in range(3) for t in range(5)]


@pytest.mark.parametrize("dynamic, interval", [(False, 160), (True, 900)])
def test_phases_or_dynamics_are_time(tmp_path, dynamic, interval):
    path = export(tmp_path, PLACES, dynamic)
    for opened in path, path.with_suffix(".REC"):
        cine = io.read(opened)
        assert np.array_equal(cine.data, DATA * 2.0 - 10)
        assert cine.spacing_mm == pytest.approx((10, 1.5, 1.25))
        assert cine.frame_interval_ms == pytest.approx(interval)


@pytest.mark.filterwarnings("ignore:Header inconsistency")
def test_it_lies_where_nibabel_puts_it(tmp_path):
    path = export(tmp_path, PLACES)
    cine, image = io.read(path), nibabel.load(path)
    assert np.allclose(cine.affine, image.affine) and np.allclose(cine.data, image.get_fdata().T)


def test_magnitude_and_phase_are_a_cine_each(tmp_path):
    path = export(tmp_path, [(t, z, kind) for t, z, _ in PLACES for kind in (3, 0)])
    assert [entry.description for entry in io.list_cines(path)] == ["magnitude", "phase"]
    assert np.array_equal(io.read(path, "phase").data, DATA * 2.0 - 8)


def test_every_hole_is_named(tmp_path):
    path = export(tmp_path, [place for place in PLACES if place[:2] not in [(1, 0), (3, 2)]])
    with pytest.raises(CinetrackError, match="slice 0 lacks frame 1; slice 2 lacks frame 3"):
        io.read(path)
    short = io.read(export(tmp_path, [place for place in PLACES if place[0] < 4]))
    assert short.notes == ("The header speaks of 5 frames, but lists only 4.",)
    pixels = export(tmp_path, PLACES).with_suffix(".REC")
    pixels.write_bytes(pixels.read_bytes()[:-10])
    with pytest.raises(CinetrackError, match="REC file is cut off"):
        io.read(path)
