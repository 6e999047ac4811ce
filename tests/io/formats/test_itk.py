import numpy as np
import pytest
import SimpleITK as sitk

from cinetrack import CinetrackError, io

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_metaimage_is_named(tmp_path, compressed):
    path = tmp_path / "cut.mha"
    sitk.WriteImage(sitk.GetImageFromArray(DATA, isVector=False), path, compressed)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(CinetrackError, match=r"cut.mha: .*cut off"):
        io.read(path)


@pytest.mark.parametrize("first", [True, False], ids=["list first", "list last"])
def test_a_slicer_sequence_in_ras(tmp_path, first):
    data = DATA[:3]
    sizes, kinds, directions = ["8 6 2"], ["domain domain domain"], ["(2,0,0) (0,3,0) (0,0,4)"]
    for words, word in ((sizes, "3"), (kinds, "list"), (directions, "none")):
        words.insert(0 if first else 1, word)
    header = (
        f"NRRD0005\ntype: uint8\ndimension: 4\nspace: right-anterior-superior\n"
        f"sizes: {' '.join(sizes)}\nspace directions: {' '.join(directions)}\n"
        f"kinds: {' '.join(kinds)}\nencoding: raw\nspace origin: (5,6,7)\n\n"
    )
    pixels = np.moveaxis(data, 0, -1) if first else data
    (path := tmp_path / "cœur.seq.nrrd").write_bytes(header.encode() + pixels.tobytes())
    cine = io.read(path)
    assert np.array_equal(cine.data, data)
    assert cine.affine[:3].tolist() == [[2, 0, 0, 5], [0, 3, 0, 6], [0, 0, 4, 7]]


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("steps, spacing", [((1, 1, 1), None), ((1.25, 1.5, 8), (8, 1.5, 1.25))])
def test_itk_files_and_their_placeholder_spacing(tmp_path, suffix, steps, spacing):
    image = sitk.GetImageFromArray(DATA, isVector=False)
    image.SetSpacing((*steps, 1))
    sitk.WriteImage(image, path := tmp_path / f"é a{suffix}")
    cine = io.read(path)
    assert np.array_equal(cine.data, DATA)
    assert (cine.spacing_mm, cine.frame_interval_ms) == (spacing, None)
