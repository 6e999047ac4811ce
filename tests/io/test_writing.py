"""What we write overlays its source for other readers, and is written whole or not at all."""

import csv
import errno
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.transform import Rotation

import cinetrack
from cinetrack import Cine, CinetrackError, io
from cinetrack.io.atomic import atomic_files

VOLUMES = ["a.nii.gz", "a.nii", "a.nrrd", "a.seq.nrrd", "a.tif", "a.ome.tif", "a{frame}.nii.gz"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.seq.nrrd", "a{frame}.nii.gz"])
def test_simpleitk_finds_each_voxel_where_the_scanner_put_it(tmp_path, scanner, labels, name):
    cine = io.read(scanner.save(scanner.stack()))
    image = sitk.ReadImage(io.write(tmp_path / name, labels, like=cine)[-1])
    for z, y, x in [(0, 0, 0), (2, 3, 8), (1, 6, 1), (3, 9, 11)]:
        index = (x, y, z, 5)[: image.GetDimension()]
        point = image.TransformIndexToPhysicalPoint(index)[:3]
        assert point == pytest.approx(scanner.world(z, y, x), abs=1e-3)
        assert np.ravel(image.GetPixel(index))[-1] == labels[5, z, y, x]


@pytest.mark.parametrize("layout", ["one series", "a series a slice", "enhanced"])
def test_highdicom_finds_each_phase_on_its_own_images(tmp_path, scanner, labels, layout):
    places = list(np.ndindex(6, 4))
    if layout == "enhanced":
        sources = [scanner.enhanced(places)]
        owner = {(sources[0].SOPInstanceUID, at): place for at, place in enumerate(places, 1)}
    else:
        sources = scanner.stack(changes=lambda t, z: {"series": 1 + z * (layout != "one series")})
        owner = {(each.SOPInstanceUID, None): at for each, at in zip(sources, places, strict=True)}
    before = contents(scanner.save(sources))
    cine = io.read(scanner.folder)
    found = np.zeros_like(labels)
    for path in io.write(tmp_path / "a.dcm", labels, like=cine, label_names={3: "Cœur"}):
        seg, phases = highdicom.seg.segread(path), set()
        assert [each.segment_label for each in seg.SegmentSequence] == ["Cœur", "Label 7"]
        assert (seg.PatientID, seg.FrameOfReferenceUID) == ("ID-48151623", "1.2.4")
        for number, groups in enumerate(seg.PerFrameFunctionalGroupsSequence, 1):
            source = groups.DerivationImageSequence[0].SourceImageSequence[0]
            t, z = owner[source.ReferencedSOPInstanceUID, source.get("ReferencedFrameNumber")]
            to_world = highdicom.spatial.PixelToReferenceTransformer.for_image(seg, number)
            assert to_world(np.array([[11, 9]]))[0] == pytest.approx(scanner.world(z, 9, 11), 1e-4)
            label = [3, 7][groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber - 1]
            found[t, z][seg.get_stored_frame(number) > 0] = label
            phases.add(t)
        assert len(phases) == 1
    assert np.array_equal(found, labels)
    assert np.array_equal(io.read_labels(tmp_path / "a.dcm", like=cine), labels)
    assert contents(scanner.folder) == before


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_seg_leaves_out_invalid_dates_and_holds_large_labels(tmp_path, scanner, labels):
    cine = io.read(scanner.save(scanner.stack(changes=lambda t, z: {"StudyDate": "20120000"})))
    large = labels.astype(np.uint32) * 30000
    large[2] = 0
    assert not pydicom.dcmread(io.write(tmp_path / "a.dcm", large, like=cine)[0]).StudyDate
    assert np.array_equal(io.read_labels(tmp_path / "a.dcm", like=cine), large)


def test_seg_needs_its_own_dicom_cine(tmp_path, scanner, oblique, labels):
    with pytest.raises(CinetrackError, match="not read from DICOM"):
        io.write(tmp_path / "a.dcm", labels, like=oblique)
    io.write(tmp_path / "a.dcm", labels, like=io.read(scanner.save(scanner.stack())))
    with pytest.raises(CinetrackError, match="segmentation, which is read onto its cine"):
        io.read(tmp_path / "a.dcm")
    scanner.folder = tmp_path / "other"
    with pytest.raises(CinetrackError, match="not this cine's"):
        io.read_labels(tmp_path / "a.dcm", like=io.read(scanner.save(scanner.stack())))


def test_nifti_has_both_forms_units_and_no_shear(tmp_path, oblique, labels):
    sheared = replace(oblique, affine=oblique.affine @ (np.eye(4) + 0.5 * np.eye(4, k=2)))
    header = nibabel.load(io.write(tmp_path / "a.nii", labels, like=sheared)[0]).header
    for affine, code in (header.get_qform(coded=True), header.get_sform(coded=True)):
        assert code == 1 and affine[:3, :3] == pytest.approx(oblique.affine[:3, :3], abs=1e-4)
    assert header.get_xyzt_units() == ("mm", "sec") and header["pixdim"][4] == pytest.approx(0.12)
    assert header.get_data_dtype() == np.uint8
    assert np.array_equal(io.read_labels(tmp_path / "a.nii", like=sheared), labels)


@pytest.mark.parametrize("name", VOLUMES)
def test_no_spacing_or_time_is_made_up(tmp_path, labels, name):
    io.write(tmp_path / name, labels)
    back = io.read(tmp_path / name)
    assert (back.spacing_mm, back.frame_interval_ms) == (None, None)
    io.write(tmp_path / name, labels, like=Cine(labels, (None, 2, 3)), overwrite=True)
    assert io.read(tmp_path / name).spacing_mm == (None, 2, 3)


@pytest.mark.parametrize("name", VOLUMES)
def test_a_typed_spacing_is_saved_and_the_labels_still_fit(tmp_path, labels, name):
    plain = Cine(labels, affine=np.eye(4))
    io.write(tmp_path / name, labels, like=replace(plain, spacing_mm=(8, 2, 1.5)))
    assert io.read(tmp_path / name).spacing_mm == pytest.approx((8, 2, 1.5))
    assert np.array_equal(io.read_labels(tmp_path / name, like=plain), labels)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    labels=arrays(
        np.uint64,
        array_shapes(min_dims=4, max_dims=4, max_side=5),
        elements=st.sampled_from([0, 1, 2, 255, 256, 70000, 2**33]),
    ),
    dtype=st.sampled_from(["u8", ">i8", "f8"]),
    name=st.sampled_from(VOLUMES),
    angles=st.tuples(*[st.integers(-180, 180)] * 3),
    steps=st.tuples(*[st.sampled_from([0.002, 1, 1.37, 9])] * 3),
    handed=st.sampled_from([1, -1]),
)
def test_write_then_read_gives_the_same(labels, dtype, name, angles, steps, handed):
    if name.endswith("tif"):
        labels = np.repeat(labels % 2**32, 2, axis=-1)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * steps[::-1]
    affine[:3, 2:] = np.column_stack([affine[:3, 2] * handed, [4, -50, 6]])
    cine = Cine(labels, (steps[0] if labels.shape[1] > 1 else None, *steps[1:]), affine=affine)
    with tempfile.TemporaryDirectory(suffix=" é") as folder:
        cinetrack.write(path := Path(folder, name), labels.astype(dtype), like=cine)
        assert np.array_equal(cinetrack.read_labels(path, like=cine), labels)
        back = cinetrack.read(path)
        assert np.array_equal(back.data, labels)
        assert back.spacing_mm == pytest.approx(cine.spacing_mm, abs=1e-5)


def test_outlines_are_in_pixels_and_in_the_patient(tmp_path, scanner, result):
    io.write(tmp_path / "a.csv", result)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if (row["frame"], row["label"]) == ("2", "7")]
    assert {(row["slice"], row["time_ms"], row["name"][:2]) for row in rows} == {("1", "240", "'=")}
    points = np.array([[float(value) for value in list(row.values())[6:]] for row in rows])
    assert (points[:, :2].min(0).tolist(), points[:, :2].max(0).tolist()) == (
        [0.5, 5.5],
        [2.5, 7.5],
    )
    for x, y, *world in points:
        assert world == pytest.approx(scanner.world(1, y, x), abs=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_movie_shows_each_frame_with_its_outline(tmp_path, scanner, result, name):
    cine = io.read(scanner.save(scanner.stack()))
    movie = io.read(io.write(tmp_path / name, replace(result, geometry=cine.geometry))[0])
    assert movie.shape[0] == 6 and movie.frame_interval_ms == pytest.approx(120, rel=0.01)
    widths = (np.ptp(movie.data, axis=-1) > 60).any(axis=(1, 2)).sum(axis=1)
    assert (np.diff(widths) > 0).all()


def test_what_a_format_cannot_hold_is_refused(tmp_path, result):
    with pytest.raises(CinetrackError, match="needs the cine"):
        io.write(tmp_path / "a.mp4", result)
    with pytest.raises(CinetrackError, match=r"must end in one of \.nii\.gz"):
        io.write(tmp_path / "a.foo", result)
    with pytest.raises(CinetrackError, match="one pixel wide"):
        io.write(tmp_path / "a.tif", result.labels[..., :1])
    with pytest.raises(CinetrackError, match="cannot hold 64-bit"):
        io.write(tmp_path / "a.tif", result.labels.astype(np.uint64) << 40)
    assert contents(tmp_path) == {}


@pytest.fixture
def on_dicom(scanner, result):
    return replace(result, geometry=io.read(scanner.save(scanner.stack())).geometry)


@pytest.mark.parametrize("name", [*VOLUMES, "a.dcm", "a.csv", "a.gif"])
def test_nothing_is_overwritten_unasked(tmp_path, on_dicom, name):
    cinetrack.write(tmp_path / name, on_dicom)
    before = contents(tmp_path)
    with pytest.raises(CinetrackError, match="exists already"):
        cinetrack.write(tmp_path / name, on_dicom)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a.nii.gz", "a{frame}.nrrd", "a.dcm"])
@pytest.mark.parametrize("failing", [(os, "fsync"), (Path, "replace")], ids=["flush", "rename"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_write_that_fails_halfway_leaves_the_old_files(
    tmp_path, monkeypatch, on_dicom, name, failing, error
):
    io.write(tmp_path / name, on_dicom)
    before, works, calls = contents(tmp_path), getattr(*failing), []

    def fail_the_second(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise error
        return works(*arguments)

    monkeypatch.setattr(*failing, fail_the_second)
    with pytest.raises((CinetrackError, KeyboardInterrupt), match=r"the disk is full|^$"):
        io.write(tmp_path / name, replace(on_dicom, labels=on_dicom.labels * 2), overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [*VOLUMES, "a.dcm", "a.csv", "a.gif", "a.mp4"])
def test_every_writer_notices_that_its_file_cannot_grow(tmp_path, on_dicom, name):
    resource = pytest.importorskip("resource")
    io.write(tmp_path / name, on_dicom)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (90, limits[1]))
    try:
        with pytest.raises(CinetrackError, match="Cannot write"):
            io.write(tmp_path / name, on_dicom.labels, like=on_dicom.geometry, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


def test_a_full_disk_names_the_final_place_of_a_nested_write(tmp_path, monkeypatch, labels):
    def full(_):
        raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CinetrackError) as refusal, atomic_files(tmp_path) as drafts:
        io.write(drafts / "a.nii", labels)
    assert str(refusal.value) == f"Cannot write {tmp_path / 'a.nii'}: the disk is full."


def test_an_unwritable_place_is_named(tmp_path, monkeypatch, labels):
    (tmp_path / "file").touch()
    with pytest.raises(CinetrackError, match="file is not a folder"):
        io.write(tmp_path / "file/a.nii", labels)
    # Permissions do not bind the administrator, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(CinetrackError, match="no permission to write in"):
        io.write(tmp_path / "a.nii", labels)


def test_a_shorter_write_leaves_no_frames_of_the_longer(tmp_path, labels):
    io.write(tmp_path / "new/a{frame}.nii", labels)
    io.write(tmp_path / "new/a{frame}.nii", labels[:2], overwrite=True)
    assert np.array_equal(io.read_labels(tmp_path / "new"), labels[:2])


def test_other_files_that_fit_a_name_with_frames_are_not_removed(tmp_path, labels):
    (tmp_path / "case1047.nii").write_text("mine")
    with pytest.raises(CinetrackError, match=r"case1047\.nii fits that name"):
        io.write(tmp_path / "case{frame}.nii", labels, overwrite=True)
    assert list(contents(tmp_path).values()) == [b"mine"]


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.seq.nrrd", "a.tif"])
@pytest.mark.parametrize("interval_ms", [6.5, 1000], ids=["a mouse", "perfusion"])
def test_a_known_frame_interval_comes_back_whatever_it_is(tmp_path, oblique, name, interval_ms):
    io.write(tmp_path / name, replace(oblique, frame_interval_ms=interval_ms))
    assert io.read(tmp_path / name).frame_interval_ms == pytest.approx(interval_ms)


def test_a_result_written_on_a_flipped_copy_of_its_cine_is_flipped(tmp_path, oblique, result):
    flip = np.diag([1.0, -1, 1, 1])
    flip[1, 3] = oblique.shape[2] - 1
    copy = replace(oblique, data=oblique.data[:, :, ::-1], affine=oblique.affine @ flip)
    io.write(tmp_path / "a.nii", result, like=copy)
    back = io.read_result(tmp_path / "a.nii", like=oblique)
    assert np.array_equal(back.labels, result.labels)
    assert np.array_equal(back.anchors.labels, result.anchors.labels)
