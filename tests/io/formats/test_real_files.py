"""Real scanner files and public data sets, against answers worked out independently."""

import hashlib
import json
import shutil

import numpy as np
import pydicom
import pytest
from scipy.io import savemat

import cinetrack
from cinetrack import CinetrackError, io
from cinetrack.cli import main
from cinetrack.io.masks import place_labels
from cinetrack.plugin.contributions.reader import get_reader

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")


def digest(plane):
    return hashlib.sha256(np.ascontiguousarray(np.rint(plane), "<i4").tobytes()).hexdigest()[:12]


def check_pixels(data, case, name):
    assert list(data.shape[:4]) == case["shape"], name
    if case["sha256_sorted"]:
        # We keep a NIfTI file's own order of slices.
        ordered = data[:, ::-1] if case.get("k_reversed") else data
        digests = [[digest(plane) for plane in frame] for frame in ordered]
        assert digests == case["sha256_sorted"], name


@pytest.fixture(scope="module")
def cases(data_dir, real):
    cases = json.loads((data_dir / "formats/expected.json").read_text())["cases"]
    found = []
    for name, case in cases.items():
        folders = case.get("folders", [])
        found.append((name, real(case["path"]) / (folders[0] if len(folders) == 1 else ""), case))
    return found


def test_every_case_reads_right_in_python(cases):
    for name, path, case in cases:
        cine = cinetrack.read(path)
        check_pixels(cine.data, case, name)
        assert cine.is_colour == name.startswith("ultrasound")
        spacing, interval = case["spacing_mm"], case["frame_interval_ms"]
        assert cine.spacing_mm == (spacing and pytest.approx(spacing, abs=0.01)), name
        assert cine.frame_interval_ms == (interval and pytest.approx(interval, rel=0.02)), name


@pytest.mark.filterwarnings("ignore:.*interpolated")
def test_every_case_reads_right_in_napari(cases):
    for name, path, case in cases:
        [(data, attributes, kind)] = get_reader(str(path))(str(path))
        check_pixels(data, case, name)
        assert kind == ("labels" if "mask_of" in case else "image"), name
        steps = [None, *(case["spacing_mm"] or [None] * 3)]
        if steps[2] and not steps[1]:
            steps[1] = case["slice_thickness_mm"]
        assert attributes["scale"] == pytest.approx([step or 1 for step in steps], abs=0.01)
        assert list(attributes["units"]) == ["mm" if step else "pixel" for step in steps]


def test_every_case_reads_right_on_the_command_line(cases, capsys):
    for name, path, case in cases:
        assert main(["info", str(path)]) == 0
        out = capsys.readouterr().out
        assert " × ".join(map(str, case["shape"])) in out, name
        assert (" mm" in out) == bool(case["spacing_mm"]), name
        assert (" ms" in out) == bool(case["frame_interval_ms"]), name


def test_a_study_lists_its_views_and_opens_any(real):
    study = real("siemens_xa50_study.tar.xz")
    assert [entry.shape[1] for entry in io.list_cines(study)] == [6, 1, 1, 1, 1]
    assert "Of 5 cines, opened 1: cine_trufi_retro, series 7001" in io.read(study).notes[0]
    assert np.array_equal(io.read(study, "rvot").data, io.read(study / "Se10").data)
    assert np.array_equal(io.read(study, 14001).data, io.read(study / "Se6").data)
    with pytest.raises(CinetrackError, match="2 cines that match '2CH'"):
        io.read(study, "2CH")


def test_the_dicomdir_itself_opens(real):
    assert io.read(real("derived/small_dicomdir.tar.xz") / "DICOMDIR").shape == (20, 3, 96, 112)


@pytest.mark.parametrize(
    "name", ["small_dcm2niix.nii.gz", "small.nrrd", "small.mha", "small_legacy_converted.dcm"]
)
def test_what_converters_wrote_lands_on_the_dicom(real, name):
    dicom = io.read(real("derived/small_classic.tar.xz"))
    other = io.read(real(f"derived/{name}"))
    placed = place_labels(other.data, other.geometry, dicom.geometry, name=name)
    assert np.array_equal(placed, dicom.data)


def test_an_interpolated_mask_is_rounded_with_a_warning(real):
    cine, path = io.read(real("itksnap/img4d_11f.nii.gz")), real("itksnap/seg4d_11f.nii.gz")
    with pytest.warns(UserWarning, match="not whole numbers"):
        labels = io.read_labels(path, like=cine)
    assert labels.dtype == np.uint8
    assert np.array_equal(labels, np.rint(io.read(path).data))


@pytest.fixture
def siemens(real, tmp_path):
    """Three neighbouring slices, a series each."""
    for name in ("Se1", "Se2", "Se3"):
        shutil.copytree(real("siemens_xa50_study.tar.xz") / name, tmp_path / name)
    return tmp_path


def by_trigger(folder):
    return sorted(folder.iterdir(), key=lambda path: pydicom.dcmread(path).TriggerTime)


@pytest.mark.parametrize("phase", [0, 7, 24])
def test_a_hole_in_a_real_stack_is_named(siemens, phase):
    by_trigger(siemens / "Se2")[phase].unlink()
    with pytest.raises(CinetrackError, match=f"slice 1 lacks phase {phase} "):
        io.read(siemens)


def test_a_real_repeat_with_a_blank_acquisition_time_keeps_the_later(siemens):
    before = io.read(siemens).data
    for path in by_trigger(siemens / "Se2"):
        repeat = pydicom.dcmread(path)
        repeat.AcquisitionDateTime = "20250514113000"
        repeat.SeriesNumber, repeat.SeriesInstanceUID = 2, "1.2.3"
        repeat.SOPInstanceUID += "1"
        repeat.TriggerTime = round(repeat.TriggerTime * 1.05, 2)
        repeat.PixelData = (repeat.pixel_array + 1).tobytes()
        repeat.save_as(siemens / f"again{path.name}")
    cine = io.read(siemens)
    assert np.array_equal(cine.data, before + np.array([0, 1, 0])[:, None, None])
    assert any("Slice 1 was acquired 2 times" in note for note in cine.notes)


@pytest.mark.parametrize("archive", ["ge_sax_4slices.tar.xz", "siemens_xa50_study.tar.xz"])
def test_seg_is_written_despite_invalid_dates_and_several_series(real, tmp_path, archive):
    cine = io.read(real(archive))
    labels = (cine.data > 400).astype(np.uint8) * 3
    written = io.write(tmp_path / "seg.dcm", labels, like=cine)
    assert len(written) == (20 if archive.startswith("ge") else 25 * 6)
    assert np.array_equal(io.read_labels(tmp_path / "seg.dcm", like=cine), labels)


@pytest.mark.parametrize("case", ["york/subject13", "acdc/patient041"])
def test_public_labels_land_on_their_cines(data_dir, case):
    import nibabel

    cine, path = io.read(data_dir / case / "cine.nii.gz"), data_dir / case / "labels.nii.gz"
    assert np.array_equal(io.read_labels(path, like=cine), nibabel.load(path).get_fdata().T)
    assert (cine.spacing_mm is None) == case.startswith("york")
    with pytest.raises(CinetrackError, match="looks like an image"):
        io.read_labels(data_dir / case / "cine.nii.gz")


def test_york_as_published(data_dir, tmp_path):
    images = np.zeros((20, 14, 256, 256), np.uint8)
    images[:, 2:10] = io.read(data_dir / "york/subject01/cine.nii.gz").data
    savemat(tmp_path / "sol_yxzt_pat1.mat", {"sol_yxzt": images.transpose(2, 3, 1, 0)})
    shutil.copy(data_dir / "york/manual_seg_32points_pat1.mat", tmp_path)
    path = str(tmp_path / "sol_yxzt_pat1.mat")
    (data, attributes, _), (labels, _, kind) = get_reader(path)(path)
    assert np.array_equal(data, images) and set(attributes["units"]) == {"pixel"}
    assert kind == "labels" and not labels[:, 0].any()
    assert np.array_equal(labels[:, 2:10], io.read(data_dir / "york/subject01/labels.nii.gz").data)
