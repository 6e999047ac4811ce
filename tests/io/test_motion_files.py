from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import cinetrack
from cinetrack import CinetrackError


@pytest.fixture
def moving(oblique):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(2, 30, 36)), (0, 2, 2))
    frames = [ndimage.shift(noise / noise.std(), (0, 0.6 * t, -t), mode="wrap") for t in range(4)]
    return replace(oblique, data=np.array(frames, np.float32))


def assert_itk_stills(field, motion, frame, folder):
    cinetrack.write(folder / "cine.nii", motion.cine)
    image = sitk.ReadImage(folder / "cine.nii")[:, :, :, frame]
    transform = sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))
    by_itk = sitk.Resample(image, transform, useNearestNeighborExtrapolator=True)
    inner = np.s_[:, 4:-4, 4:-4]
    assert np.abs(motion.displacement(frame, 0)).mean() > 1
    assert np.allclose(
        sitk.GetArrayFromImage(by_itk)[inner], motion.stilled().data[frame][inner], atol=1e-3
    )


@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, 1, 1), (1, -1, -1), None])
@pytest.mark.parametrize("slices", [1, 2])
def test_itk_applies_a_frames_field(moving, tmp_path, flips, slices):
    affine = flips and moving.affine @ np.diag([*flips, 1])
    motion = cinetrack.register(replace(moving, data=moving.data[:, :slices], affine=affine))
    written = cinetrack.write(tmp_path / "d_{frame}.nii.gz", motion)
    assert [path.name for path in written] == [f"d_0{t}.nii.gz" for t in range(4)]
    assert_itk_stills(sitk.ReadImage(written[3]), motion, 3, tmp_path)
    with pytest.raises(CinetrackError, match="holds displacements"):
        cinetrack.read(written[3])


def test_one_file_holds_the_series(moving, tmp_path):
    motion = cinetrack.register(moving, reference=3)
    (path,) = cinetrack.write(tmp_path / "d.nii", motion)
    header = nibabel.load(path).header
    assert (header.get_data_shape(), header.get_intent()[0]) == ((36, 30, 2, 4, 3), "vector")
    assert header.get_xyzt_units() == ("mm", "sec")
    assert_itk_stills(sitk.ReadImage(path)[:, :, :, 0], motion, 0, tmp_path)


def test_no_spacing_is_invented(moving, tmp_path):
    motion = cinetrack.register(cinetrack.Cine(moving.data))
    with pytest.warns(UserWarning, match="in pixels"):
        written = cinetrack.write(tmp_path / "d{frame}.nii", motion)
    assert nibabel.load(written[3]).header.get_xyzt_units()[0] == "unknown"
    assert_itk_stills(sitk.ReadImage(written[3]), motion, 3, tmp_path)


def test_nothing_is_replaced_unasked_or_left_half_written(moving, tmp_path, monkeypatch):
    motion, path = cinetrack.register(moving), tmp_path / "d{frame}.nii"
    before = {file: file.read_bytes() for file in cinetrack.write(path, motion)}
    with pytest.raises(CinetrackError, match="exists"):
        cinetrack.write(path, motion)
    with pytest.raises(CinetrackError, match=r"goes in \.nii"):
        cinetrack.write(tmp_path / "d.tif", motion)
    monkeypatch.setattr(type(motion), "displacement", lambda _, t, z: np.ones((2, 30, 36)) * [1][t])
    with pytest.raises(IndexError):
        cinetrack.write(path, motion, overwrite=True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
