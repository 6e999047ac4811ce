"""Masks from other programs land on the cine by their geometry, or are refused."""

import itertools
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image
from scipy import ndimage

import cinetrack
from cinetrack import Cine, CinetrackError, io
from cinetrack.io.masks import companion_labels, looks_like_labels
from cinetrack.phantoms.heart import beating_heart


def save(path, labels, affine):
    nibabel.Nifti1Image(labels.T, affine, dtype=labels.dtype).to_filename(path)
    return path


@pytest.mark.parametrize("measured", [True, False])
def test_every_flip_and_swap_of_axes_is_undone(tmp_path, oblique, labels, measured):
    cine = oblique if measured else Cine(oblique.data, affine=np.eye(4))
    image = nibabel.Nifti1Image(labels.T, cine.affine)
    for axes, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)
    ):
        image.as_reoriented(np.column_stack([axes, signs])).to_filename(tmp_path / "mask.nii")
        assert np.array_equal(io.read_labels(tmp_path / "mask.nii", like=cine), labels)


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda a, m: (a[..., :8], m), r"shape \(z, y, x\) is \(4, 10, 8\)"),
        (lambda a, m: (a, m @ np.diag([1.1, 1, 1, 1])), "spacing .* 1.375 mm"),
        (lambda a, m: (a, m @ (np.eye(4) + np.eye(4, k=3))), "position or orientation"),
        (lambda a, m: (a, m @ np.diag([-1, 1, 1, 1])), "position or orientation"),
        (lambda a, m: (a[:5], m), "has 5 frames, but the cine has 6"),
        (lambda a, m: (-a.astype("i2"), m), "0 or more"),
        (lambda a, m: (np.where(a, np.nan, 0), m), "NaN"),
        (lambda a, m: (0 * a, m), "is empty"),
    ],
)
def test_a_seed_that_does_not_fit_is_refused_by_name(tmp_path, oblique, labels, change, cause):
    path = save(tmp_path / "seed.nii.gz", *change(labels, oblique.affine))
    with pytest.raises(CinetrackError, match=rf"seed\.nii\.gz.*{cause}"):
        io.read_anchors(path, like=oblique)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: image / 100,
        lambda image: np.concatenate([0 * image[:1], image]),
        lambda image: image.repeat(4, 2).repeat(4, 3),
        lambda image: image[:, :1, 16:48, 16:48],
        lambda image: ndimage.zoom(image, (1, 1, 8, 8), order=1).round(),
    ],
    ids=["plain", "from 0 to 1", "black at first", "enlarged", "small", "smooth"],
)
def test_an_image_is_not_taken_as_labels(tmp_path, change):
    image = beating_heart(size=64, frames=4, slices=2).cine.data
    path = save(tmp_path / "cine.nii", change((image / image.max() * 100).round()), np.eye(4))
    with pytest.raises(CinetrackError, match=r"cine\.nii: it looks like an image"):
        io.read_labels(path)


@pytest.mark.parametrize(("name", "blur_px"), [("a.png", 0.7), ("a.jpg", 0)])
def test_a_mask_with_soft_edges_is_not_a_hundred_labels(tmp_path, name, blur_px):
    disc = 255.0 * (np.hypot(*np.mgrid[-45:50, -41:50]) < 30)
    Image.fromarray(ndimage.gaussian_filter(disc, blur_px).astype(np.uint8)).save(tmp_path / name)
    with pytest.raises(CinetrackError, match="its edges are soft"):
        io.read_labels(tmp_path / name)


def test_many_small_labels_are_labels(tmp_path):
    rng = np.random.default_rng(0)
    centres, _ = ndimage.label(rng.random((2, 64, 64)) < 0.02)
    _, nearest = ndimage.distance_transform_edt(centres == 0, (99, 1, 1), return_indices=True)
    for many in rng.integers(0, 200, 8192), np.arange(8192) % 200, centres[*nearest]:
        many = many.reshape(1, 2, 64, 64)
        assert np.array_equal(io.read_labels(save(tmp_path / "a.nii", many, np.eye(4))), many)


@pytest.mark.parametrize("read", [io.read_labels, io.read_result, io.read_anchors])
def test_a_path_that_the_system_refuses_is_named(tmp_path, oblique, read):
    with pytest.raises(CinetrackError, match=r"xxx\.nii"):
        read(tmp_path / f"{'x' * 300}.nii", oblique)


def test_one_volume_lands_on_its_frame(tmp_path, oblique, labels):
    path = save(tmp_path / "seed.nii", labels[0], oblique.affine)
    assert io.read_anchors(path, oblique).frames == [0]
    drawn = io.read_anchors(path, oblique, frame=4)
    assert drawn.frames == [4] and drawn.known(4, 3) == set()
    assert io.read_anchors(path, oblique, 4, whole_frames=True).known(4, 3) == {3, 7}
    for frame in (-1, 6):
        with pytest.raises(CinetrackError, match=f"cannot go on frame {frame}"):
            io.read_labels(path, oblique, frame)


def test_fractions_are_rounded_and_not_truncated(tmp_path, oblique, labels):
    path = save(tmp_path / "mask.nii", labels * np.float32(0.95), oblique.affine)
    with pytest.warns(UserWarning, match="interpolated"):
        assert np.array_equal(io.read_labels(path, like=oblique), labels)


def test_an_interpolated_mask_is_no_image(tmp_path):
    truth = beating_heart(size=96, frames=2, slices=3).truth
    moved = ndimage.shift(truth.astype(float), (0, 0, 0.1, 0.05), order=1)
    with pytest.warns(UserWarning, match="interpolated"):
        labels = io.read_labels(save(tmp_path / "a.nii", moved, np.eye(4)))
    assert np.array_equal(labels, truth)


def test_masks_with_no_position_go_pixel_for_pixel(tmp_path, oblique, labels):
    with pytest.warns(UserWarning, match="no position"):
        placed = io.read_labels(save(tmp_path / "a.nii", labels, np.eye(4)), like=oblique)
    assert np.array_equal(placed, labels)
    tifffile.imwrite(tmp_path / "b.tif", labels[2], photometric="minisblack")
    assert np.array_equal(io.read_labels(tmp_path / "b.tif", oblique, 2)[2], labels[2])
    picture = Image.fromarray(labels[0, 1]).convert("P")
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save(tmp_path / "c.png")
    placed = io.read_labels(tmp_path / "c.png", Cine(oblique.data[:, 0]))
    assert np.array_equal(placed[0, 0], labels[0, 1])


def test_a_lone_slice_fits_whatever_its_thickness(tmp_path, oblique, labels):
    cine = replace(oblique, data=oblique.data[:, :1], spacing_mm=(None, 1.5, 1.25))
    path = save(tmp_path / "a.nii", labels[:, :1], oblique.affine @ np.diag([1, 1, -0.1, 1]))
    assert np.array_equal(io.read_labels(path, like=cine), labels[:, :1])


def test_a_cropped_slicer_segmentation_with_layers(tmp_path, oblique, labels):
    io.write(tmp_path / "whole.nrrd", labels[:1], like=replace(oblique, data=oblique.data[:1]))
    part = sitk.ReadImage(tmp_path / "whole.nrrd")[1:5, 1:9, :3]
    image = sitk.Compose(part == 3, part == 7)
    for index in range(2):
        for key, value in {"ID": f"S{index}", "Layer": str(index), "LabelValue": "1"}.items():
            image.SetMetaData(f"Segment{index}_{key}", value)
    sitk.WriteImage(image, tmp_path / "a.seg.nrrd")
    placed = io.read_labels(tmp_path / "a.seg.nrrd", like=oblique)
    assert np.array_equal(placed[0], np.select([labels[0] == 3, labels[0] == 7], [1, 2]))


@pytest.mark.parametrize("cavity_first", [True, False])
def test_a_smaller_segment_of_slicer_s_lies_over_a_larger(tmp_path, cavity_first):
    layers = np.zeros((2, 10, 12, 2), np.uint8)
    cavity, outer = (0, 1) if cavity_first else (1, 0)
    layers[:, 4:6, 4:7, cavity] = layers[:, 2:8, 2:9, outer] = 1
    image = sitk.GetImageFromArray(layers, isVector=True)
    for layer in range(2):
        for key, value in {"ID": f"s{layer}", "Layer": layer, "LabelValue": 1}.items():
            image.SetMetaData(f"Segment{layer}_{key}", str(value))
    sitk.WriteImage(image, tmp_path / "a.seg.nrrd")
    labels = io.read_labels(tmp_path / "a.seg.nrrd")
    assert (np.sum(labels == cavity + 1), np.sum(labels == outer + 1)) == (2 * 6, 2 * 36)


@pytest.mark.parametrize("label_affine", [np.diag([-1, -1, 1, 1]), np.diag([1.25, 1.5, 10, 1])])
def test_an_acdc_patient_as_published(tmp_path, oblique, labels, label_affine):
    def publish(name, data, affine):
        image = nibabel.Nifti1Image(data.T, None)
        image.header.set_zooms((1.25, 1.5, 10, 1)[: data.ndim])
        image.header.set_sform(affine, "aligned")
        image.to_filename(tmp_path / f"patient007_{name}.nii.gz")

    publish("4d", oblique.data, np.diag([-1, -1, 1, 1]))
    for number in (1, 5):
        publish(f"frame{number:02}", oblique.data[number - 1], label_affine)
        publish(f"frame{number:02}_gt", labels[number - 1], label_affine)
    (tmp_path / "Info.cfg").write_bytes(b"\xef\xbb\xbfED: 1\r\nES: 5\r\nGroup: DCM\r\n")
    expected = labels * np.isin(np.arange(6), (0, 4))[:, None, None, None]
    for path in (tmp_path, tmp_path / "Info.cfg", tmp_path / "patient007_4d.nii.gz"):
        cine = io.read(path)
        assert cine.spacing_mm == (10, 1.5, 1.25) and "end systole on frame 4" in cine.notes[-1]
        assert np.array_equal(io.read_labels(companion_labels(cine), like=cine), expected)
        assert io.read_anchors(tmp_path / "patient007_frame05_gt.nii.gz", cine).frames == [4]


@pytest.mark.parametrize(
    "name, values, is_mask",
    [
        ("a", [0, 1, 2, 3], True),
        ("a", [0.0, 1.0, 2.0], True),
        ("a", [0, 255], True),
        ("a", [0, 100, 200], False),
        ("a", [0, 0.25, 0.5, 1], False),
        ("a", [0, np.nan], False),
        ("a_seg", [0, 100, 70000], True),
        ("segmented_cine", range(200), False),
        ("unlabelled", range(200), False),
        ("cine_seed_1", range(200), False),
    ],
)
def test_what_is_taken_for_a_mask(tmp_path, name, values, is_mask):
    data = np.resize(np.array(values), (2, 2, 10, 10))
    assert looks_like_labels(io.read(save(tmp_path / f"{name}.nii", data, np.eye(4)))) == is_mask


def test_a_mask_drawn_on_a_clear_layer_is_what_shows(tmp_path, labels):
    drawn = labels[0, 0] > 0
    layer = np.dstack([np.full((*drawn.shape, 3), 255), 255 * drawn]).astype(np.uint8)
    Image.fromarray(layer).save(tmp_path / "a.png")
    assert np.array_equal(io.read_labels(tmp_path / "a.png")[0, 0], 255 * drawn)


def test_an_array_in_place_of_the_cine_is_refused(tmp_path, oblique, labels):
    with pytest.raises(CinetrackError, match="must be a Cine"):
        io.read_labels(save(tmp_path / "a.nii", labels, oblique.affine), like=oblique.data)


def test_a_systolic_volume_goes_on_the_frame_that_it_fits(tmp_path):
    heart = cinetrack.beating_heart(size=64, frames=12, slices=3)
    for frame in 0, heart.end_systole:
        volume = cinetrack.Cine(
            heart.cine.data[:1], heart.cine.spacing_mm, affine=heart.cine.affine
        )
        io.write(tmp_path / f"{frame}.nii.gz", heart.truth[frame : frame + 1], like=volume)
    assert io.read_case(tmp_path / "0.nii.gz", heart.cine).anchors.frames == [0]
    path = tmp_path / f"{heart.end_systole}.nii.gz"
    with pytest.warns(UserWarning, match=f"fits frame {heart.end_systole} and not the first"):
        assert io.read_case(path, heart.cine).anchors.frames == [heart.end_systole]
    assert io.read_case(path, heart.cine, 0).anchors.frames == [0]
