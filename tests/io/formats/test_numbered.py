import nibabel
import numpy as np
import pytest
from PIL import Image

from cinetrack import CinetrackError, io

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_numbered_pictures_sort_as_numbers_and_a_gap_is_named(tmp_path, suffix):
    for number, plane in enumerate(DATA[:, 0], 1):
        Image.fromarray(plane).save(tmp_path / f"run2_{number}.{suffix}")
    (tmp_path / "notes.txt").touch()
    assert np.array_equal(io.read(tmp_path).data, DATA[:, :1])
    assert np.array_equal(io.read(sorted(tmp_path.glob("run2_?.*"))).data, DATA[:9, :1])
    (tmp_path / f"run2_10.{suffix}").unlink()
    with pytest.raises(CinetrackError, match=r"missing between run2_9\..* and run2_11"):
        io.read(tmp_path)


def test_a_picture_of_another_size_is_named(tmp_path):
    Image.new("L", (8, 6)).save(tmp_path / "0.png")
    Image.new("L", (8, 7)).save(tmp_path / "1.png")
    with pytest.raises(CinetrackError, match=r"1\.png is not one frame on the grid of 0\.png"):
        io.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "slices"), [("f_{t}_ch00.png", 1), ("t{t}_z{z}.png", 3), ("s{z}_{t}.png", 3)]
)
def test_the_frames_number_need_not_be_the_last_in_a_name(tmp_path, name, slices):
    for t, z in np.ndindex(5, slices):
        Image.new("L", (4, 4), 10 * t + z).save(tmp_path / name.format(t=t, z=z))
    assert io.read(tmp_path).data[:, 0, 0, 0].tolist() == [0, 10, 20, 30, 40]


def test_a_folder_of_images_and_masks_gives_each_where_it_is_asked_for(tmp_path):
    masks = (DATA[:, :1] > 100).astype(np.uint8)
    for t in range(20):
        Image.fromarray(DATA[t, 0]).save(tmp_path / f"scan_{t}.png")
        Image.fromarray(masks[t, 0]).save(tmp_path / f"mask_{t}.png")
    cine = io.read(tmp_path)
    assert np.array_equal(cine.data, DATA[:, :1])
    assert np.array_equal(io.read_labels(tmp_path, cine), masks)


def test_an_acdc_patient_with_only_the_labelled_frames(tmp_path, oblique, labels):
    for t in 0, 4:
        for end, volume in ("", oblique.data[t]), ("_gt", labels[t]):
            image = nibabel.Nifti1Image(volume.T, oblique.affine)
            image.to_filename(tmp_path / f"patient007_frame{t + 1:02}{end}.nii.gz")
    cine = io.read(tmp_path)
    assert np.array_equal(cine.data, oblique.data[[0, 4]])
    assert np.array_equal(io.read_labels(tmp_path, cine), labels[[0, 4]])
    assert np.array_equal(io.read_labels(tmp_path, oblique)[[0, 4]], labels[[0, 4]])
    systole = io.read_labels(tmp_path / "patient007_frame05_gt.nii.gz", cine)
    assert np.array_equal(systole[1], labels[4]) and not systole[0].any()
