import pickle

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from cinetrack import CinetrackError, io

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".tif", ".ome.tif", ".mp4"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6, 0.9])
def test_a_cut_off_file_is_named(tmp_path, oblique, suffix, kept):
    [path] = io.write(tmp_path / f"cut{suffix}", oblique)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(CinetrackError, match=rf"cut{suffix}: .*(cut off|empty)"):
        io.read(path)


def test_sizes_past_the_limit_are_refused_from_the_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((9000,) * 4)
    (tmp_path / "a.nii").write_bytes(header.binaryblock)
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 9000 9000 9000\nencoding: raw\n\n"
    )
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((1, 20000), np.uint8))
    Image.new("L", (20000, 1)).save(tmp_path / "a.png")
    for path in tmp_path.iterdir():
        with pytest.raises(CinetrackError, match=rf"{path.name}: it is too large"):
            io.read(path)


def test_what_is_not_ours_is_refused_and_nothing_is_unpickled(tmp_path):
    (tmp_path / "a.npy").write_bytes(pickle.dumps(DATA))
    (tmp_path / "b.mp4").write_text("ffconcat version 1.0\nfile a.npy\n")
    savemat(tmp_path / "c.mat", {"other": "words"})
    for name, cause in [
        ("a.npy", "NumPy file"),
        ("b.mp4", "despite its name"),
        ("c.mat", "no array of images, only other"),
        ("d.nii", "no such file"),
        ("", "open one of b.mp4, c.mat"),
    ]:
        with pytest.raises(CinetrackError, match=cause):
            io.read(tmp_path / name)


@pytest.mark.parametrize(
    "file, opened, said",
    [
        ("5/pdata/1/2dseq", "5/pdata/1", "Bruker ParaVision.*DICOM"),
        ("5/pdata/1/2dseq", "5/pdata/1/2dseq", "Bruker ParaVision.*DICOM"),
        ("5/pdata/1/2dseq", "5", "Bruker ParaVision.*DICOM"),
        ("5/acqp", "", "Bruker ParaVision.*DICOM"),
        ("a.zarr/zarr.json", "a.zarr", "Zarr.*napari"),
        ("meas_MID1.dat", None, "Siemens.*reconstruct"),
        ("a.H5", None, r"HDF5.*Cine\("),
        ("a.mgz", None, "FreeSurfer.*NIfTI"),
        ("a.wmv", None, "video.*MP4"),
        ("a.tar.gz", None, "archive.*unpack"),
        ("a.cvi42wsx", None, "cvi42.*label image"),
        ("outline.txt", None, "points.*label image"),
        ("a.PAR", None, "Philips PAR/REC.*DICOM"),
        ("a.REC", None, "Philips.*DICOM"),
        ("a.unheard-of", None, r"not DICOM.*\.nii.*Cine\("),
    ],
)
def test_another_format_is_named_with_a_way_on(tmp_path, file, opened, said):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("1 2\n" * 50)
    for read in io.read, io.read_labels:
        with pytest.raises(CinetrackError, match=f": it is .*{said}"):
            read(tmp_path / (file if opened is None else opened))
