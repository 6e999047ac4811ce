import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from scipy.ndimage import gaussian_filter

import cinetrack
from cinetrack import CinetrackError, io
from cinetrack.phantoms.heart import beating_heart

HEART = beating_heart(size=96, frames=12, slices=6)
#: One slice over time, and one frame; neither is square.
BEAT, BEAT_LABELS = (array[:, 2, 4:-4] for array in (HEART.cine.data, HEART.truth))
VOLUME, VOLUME_LABELS = (array[0, :, 4:-4] for array in (HEART.cine.data, HEART.truth))
#: The heart only starts to contract, which could as well be a thin slab.
UNCLEAR, UNCLEAR_LABELS = BEAT[:5], BEAT_LABELS[:5]


def save(path, array, steps=(1.5, 1.5, 1), origin=(0, 0, 0)):
    """`array` with its last axis as the header's first."""
    if path.suffix in (".nii", ".hdr"):
        affine = nibabel.affines.from_matvec(np.diag(steps) * 1.0, origin)
        nibabel.save(nibabel.Nifti1Image(array.T, affine), path)
    elif path.suffix == ".tif":
        tifffile.imwrite(path, array, photometric="minisblack")
    else:
        image = sitk.GetImageFromArray(array)
        image.SetSpacing(steps)
        image.SetOrigin(origin)
        sitk.WriteImage(image, path)
    return path


def kinds(cine):
    return [note.kind for note in cine.notes]


@pytest.mark.parametrize("suffix", [".nii", ".hdr", ".nrrd", ".mha"])
@pytest.mark.parametrize("origin", [(0, 0, 0), (-80, 12, 40)])
@pytest.mark.parametrize("step, interval", [(1, None), (8, None), (70, 70), (0.07, 70)])
def test_a_beat_on_the_third_axis_is_time(tmp_path, suffix, origin, step, interval):
    path = save(tmp_path / f"a{suffix}", BEAT, (1.25, 1.5, step), origin)
    cine = io.read(path)
    assert np.array_equal(cine.data, BEAT[:, None]) and io.list_cines(path)[0].shape == cine.shape
    assert (cine.spacing_mm, cine.frame_interval_ms) == ((None, 1.5, 1.25), interval)
    assert "axes-guessed" in kinds(cine)


@pytest.mark.parametrize(
    "suffix, steps, spacing",
    [
        (".nii", (1, 1, 1), None),
        (".nii", (1, 1.25, 1.5), (None, 1.5, 1.25)),
        (".nii", (1.5, 1.5, 8), None),
        (".mha", (1, 1.25, 1.5), (None, 1.5, 1.25)),
        (".tif", None, None),
    ],
)
def test_a_beat_on_the_first_axis_is_time_and_labels_follow(tmp_path, suffix, steps, spacing):
    cine, labels = (
        save(tmp_path / f"{name}{suffix}", np.moveaxis(array, 0, -1), steps)
        for name, array in [("a", BEAT), ("b", BEAT_LABELS * (np.arange(12) == 3)[:, None, None])]
    )
    cine = io.read(cine)
    assert np.array_equal(cine.data, BEAT[:, None]) and cine.spacing_mm == spacing
    labels = io.read_labels(labels, cine)
    assert np.array_equal(labels[3, 0], BEAT_LABELS[3]) and labels.sum() == BEAT_LABELS[3].sum()


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
@pytest.mark.parametrize("step, origin", [(12, (0, 0, 0)), (1, (-80, 12, 40)), (1, (0, 0, 0))])
def test_a_volume_keeps_its_step(tmp_path, suffix, step, origin):
    cine = io.read(save(tmp_path / f"a{suffix}", VOLUME, (1.5, 1.5, step), origin))
    assert np.array_equal(cine.data, VOLUME[None]) and cine.spacing_mm == (step, 1.5, 1.5)
    assert bool(cine.notes) == (step == 1 and not any(origin))


def test_a_ball_and_copies_of_one_plane_are_volumes(tmp_path):
    radii = np.linalg.norm(np.indices((32, 32, 32)) - 15.5, axis=0)
    noise = np.random.default_rng(0).normal(0, 5, radii.shape)
    copies = BEAT[0] + 10.0 * np.arange(12)[:, None, None]
    for array, step in (100 * (radii < 12) + noise, 1), (np.uint8(radii < 12), 1), (copies, 8):
        cine = io.read(save(tmp_path / "a.nii", array, (0.7, 0.7, step)))
        assert cine.shape[0] == 1 and cine.spacing_mm[0] == step


def test_where_it_is_unclear_there_is_no_volume_until_the_user_says(tmp_path):
    path, labels = save(tmp_path / "a.nii", UNCLEAR), save(tmp_path / "b.nii", UNCLEAR_LABELS)
    cine = io.read(path)
    assert cine.shape[:2] == (1, 5) and cine.spacing_mm == (None, 1.5, 1.5)
    assert kinds(cine) == ["axes-unclear"] and "TYX" in cine.notes[0]
    alone = io.read_case(labels)
    assert kinds(alone) == ["axes-unclear"]
    for found in cinetrack.measure(io.read_case(labels, cine), cine), cinetrack.measure(alone):
        assert found.curve_unit == "voxels"

    for axes, shape, unit in ("ZYX", (1, 5), "mL"), ("TYX", (5, 1), "mm²"):
        cine = io.read(path, axes=axes)
        assert cine.shape[:2] == shape and not cine.notes
        for case in io.read_case(labels, cine), io.read_case(labels, axes=axes):
            assert np.array_equal(case.labels.squeeze(), UNCLEAR_LABELS)
            assert cinetrack.measure(case).curve_unit == unit


@pytest.mark.parametrize("step, frames", [(1, 12), (8, 1)])
def test_the_labels_of_a_beat_alone_are_not_summed(tmp_path, step, frames):
    case = io.read_case(save(tmp_path / "a.nii", BEAT_LABELS, (1.5, 1.5, step)))
    assert len(case.labels) == frames and case.geometry.spacing_mm[0] is None


def test_the_labels_of_a_volume_alone_keep_their_step(tmp_path):
    case = io.read_case(save(tmp_path / "a.nii", VOLUME_LABELS, (1.5, 1.5, 12)))
    assert case.geometry.spacing_mm == (12, 1.5, 1.5) and not case.notes


@pytest.mark.parametrize("axes", ["TYX", "tyx", "t, y, x", "XYT", "(x,y,time)"])
def test_axes_as_napari_or_the_header_lists_them(tmp_path, axes):
    cine = io.read(save(tmp_path / "a.nii", VOLUME, (1.25, 1.5, 12)), axes=axes)
    assert np.array_equal(cine.data, VOLUME[:, None]) and cine.spacing_mm == (None, 1.5, 1.25)


def test_axes_overrule_the_images_and_a_likely_slip_is_told(tmp_path):
    path = save(tmp_path / "a.nii", BEAT, (1.25, 1.5, 8))
    cine = io.read(path, axes="ZYX")
    assert np.array_equal(cine.data, BEAT[None]) and cine.spacing_mm == (8, 1.5, 1.25)
    assert "axes-doubted" in kinds(io.read(path, axes="YXT"))
    for name in "b.nii", "b.nrrd":
        assert io.read(io.write(tmp_path / name, cine)[0]).spacing_mm == (8, 1.5, 1.25)


@pytest.mark.parametrize("axes", ["TZYX", "YX", "TTX", "CYX", "", 3])
def test_axes_that_cannot_be_are_refused(tmp_path, axes):
    with pytest.raises(CinetrackError, match=r"no order of a file's axes|12 × 88 × 96"):
        io.read(save(tmp_path / "a.nii", BEAT), axes=axes)


def test_time_and_slices_of_a_4d_file_can_change_places(tmp_path):
    cine, labels = (
        save(tmp_path / name, array.swapaxes(0, 1))
        for name, array in [("a.nii", HEART.cine.data), ("b.nii", HEART.truth)]
    )
    cine = io.read(cine, axes="XYTZ")
    assert np.array_equal(cine.data, HEART.cine.data) and cine.spacing_mm == (None, 1.5, 1.5)
    [saved] = io.write(tmp_path / "c.nii", HEART.truth, like=cine)
    for path in labels, saved:
        assert np.array_equal(io.read_labels(path, cine), HEART.truth)


def test_a_plain_stack_can_be_called_slices(tmp_path):
    assert io.read(save(tmp_path / "a.tif", VOLUME), axes="ZYX").shape[:2] == (1, 6)


def test_a_flipped_mask_lands_on_its_own_frames(tmp_path):
    cine = io.read(save(tmp_path / "a.nii", BEAT))
    path = save(tmp_path / "b.nii", BEAT_LABELS[::-1, ::-1], (1.5, -1.5, -1), (0, 87 * 1.5, 11))
    assert np.array_equal(io.read_labels(path, cine)[:, 0], BEAT_LABELS)


def test_numbered_files_that_each_hold_a_beat_are_slices(tmp_path):
    for z in range(3):
        save(tmp_path / f"slice{z}.nii", HEART.cine.data[:, z])
    cine = io.read(tmp_path)
    assert np.array_equal(cine.data, HEART.cine.data[:, :3]) and cine.spacing_mm[0] is None
    assert io.list_cines(tmp_path)[0].shape == cine.shape


@pytest.mark.parametrize("noise", [0, 3])
def test_stripes_are_not_time_for_being_the_same_in_every_column(tmp_path, noise):
    t, y, _ = np.indices((16, 40, 48))
    stripes = 100 * np.sin((y - t) / 3) + np.random.default_rng(0).normal(0, noise, t.shape)
    assert io.read(save(tmp_path / "a.tif", stripes)).shape == (16, 1, 40, 48)


@pytest.mark.parametrize("stored, order", [("ZTYX", "ZTYX"), ("XYZT", "YXZT"), ("XYTZ", "YXTZ")])
def test_time_on_the_wrong_axis_of_a_4d_file_is_not_summed_as_volume(tmp_path, stored, order):
    def saved(name, array):
        return save(tmp_path / name, array.transpose(["TZYX".index(it) for it in stored]))

    # A script saves its arrays as they are, and nibabel takes the last axis for time.
    images, truth = HEART.cine.data[:, :, 4:-4], HEART.truth[:, :, 4:-4]
    # Unlike a body's, the phantom's chest is the same on every slice.
    images = images + gaussian_filter(
        np.random.default_rng(0).normal(0, 4 * images.std(), images.shape[1:]), (0, 1, 1)
    )
    cine = io.read(saved("a.nii", images))
    labels = io.read_labels(saved("b.nii", truth), like=cine)
    if order != "ZTYX":
        images, truth = images.swapaxes(2, 3), truth.swapaxes(2, 3)
    assert np.array_equal(cine.data, images) and np.array_equal(labels, truth)
    assert not (cine.spacing_mm and cine.spacing_mm[0]) and "axes-guessed" in kinds(cine)
    assert io.read(tmp_path / "a.nii", axes="TZYX").shape[0] != 12


def test_every_frame_of_every_slice_in_a_row_gives_no_volume(tmp_path):
    planes = gaussian_filter(np.random.default_rng(0).normal(size=(7, 32, 32)), (0, 1, 1)).repeat(
        20, axis=0
    )
    cine = io.read(save(tmp_path / "a.nii", planes, (1.5, 1.5, 8), (-80, 12, 40)))
    assert cine.spacing_mm == (None, 1.5, 1.5) and kinds(cine) == ["axes-unclear"]


@pytest.mark.parametrize("lasting, step", [(0.42, None), (0.1, 8)])
def test_detail_that_lasts_from_end_to_end_puts_a_slice_step_in_doubt(tmp_path, lasting, step):
    kept, passing = (
        gaussian_filter(
            np.random.default_rng(0).normal(size=(count, 64, 64)), (2, 1, 1), mode="reflect"
        )
        for count in (1, 40)
    )
    planes = (
        lasting**0.5 * kept / kept.std() + (1 - lasting) ** 0.5 * passing[10:30] / passing.std()
    )
    cine = io.read(save(tmp_path / "a.nii", planes, (1.5, 1.5, 8), (-80, 12, 40)))
    assert cine.shape[:2] == (1, 20) and cine.spacing_mm[0] == step


@pytest.mark.parametrize("unit, step", [("unknown", None), ("msec", 8)])
def test_a_4d_file_with_still_slices_and_unlike_frames_needs_an_interval(tmp_path, unit, step):
    start, drift = gaussian_filter(
        np.random.default_rng(0).normal(size=(2, 32, 32, 1, 6)), (0, 1, 1, 0, 0)
    )
    image = nibabel.Nifti1Image(
        start + drift * np.linspace(0, 1, 9)[:, None], np.diag([2, 2, 8, 1])
    )
    image.header.set_xyzt_units("mm", unit)
    image.header["pixdim"][4] = 100 if step else 1
    nibabel.save(image, path := tmp_path / "a.nii")
    cine = io.read(path)
    assert cine.shape[:2] == (6, 9) and cine.spacing_mm == (step, 2, 2)
    assert io.read(path, axes="TZYX").spacing_mm == (8, 2, 2)
