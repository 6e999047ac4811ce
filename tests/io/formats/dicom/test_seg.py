"""Other programs' segmentations, and what ours says of its sources."""

from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.sr.coding import Code

from cinetrack import Case, CinetrackError, io

TISSUE = Code("85756007", "SCT", "Tissue")
CAVITY, OUTER, ASIDE = np.zeros((3, 4, 10, 12), np.uint8)
CAVITY[:3, 4:6, 4:7] = OUTER[:, 2:8, 2:9] = ASIDE[1:, :2, 9:] = 1
BLANK = dict.fromkeys(["PatientBirthDate", "PatientSex", "StudyID", "StudyTime"], "")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:highdicom")


@pytest.fixture
def images(scanner):
    return scanner.stack(changes=lambda t, z: {"AccessionNumber": "", **BLANK})


@pytest.fixture
def cine(scanner, images):
    return io.read(scanner.save(images))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "segs").mkdir()
    return tmp_path / "segs"


def theirs(images, t, masks, kind="BINARY"):
    """A segmentation of phase `t`, from each segment's name and (z, y, x) mask."""
    segments = [
        highdicom.seg.SegmentDescription(number, name, TISSUE, TISSUE, "MANUAL")
        for number, name in enumerate(masks, 1)
    ]
    pixels, new = np.stack(list(masks.values()), axis=-1), uid.generate_uid
    sources = images[4 * t : 4 * t + 4]
    return highdicom.seg.Segmentation(
        sources, pixels, kind, segments, new(), 9, new(), 1, "Maker", "Model", "1", "1"
    )


def areas(case, t):
    return {name: np.sum(case.labels[t] == label) for label, name in case.label_names.items()}


def test_one_structure_a_file_gives_a_label_each_with_its_name(images, cine, folder):
    for t in 0, 3:
        for name, mask in {"Left ventricle": CAVITY, "Epi": OUTER, "RV": ASIDE}.items():
            theirs(images, t, {name: mask}).save_as(folder / f"{name[::-1] if t else name}{t}")
    case = io.read_case(folder, cine)
    assert areas(case, 0) == areas(case, 3) == {"Left ventricle": 18, "Epi": 150, "RV": 18}
    assert np.array_equal(io.read_labels(folder, cine), case.labels) and not case.labels[1].any()


def test_a_structure_is_known_by_its_name_whatever_its_number(images, cine, folder):
    theirs(images, 0, {"LV": CAVITY, "RV": ASIDE}).save_as(folder / "a.dcm")
    theirs(images, 1, {"RV": ASIDE, "LV": CAVITY}).save_as(folder / "b.dcm")
    (folder / "copy.dcm").write_bytes((folder / "b.dcm").read_bytes())
    labels = io.read_labels(folder, cine)
    assert np.array_equal(labels[:2], [CAVITY + 2 * ASIDE] * 2)


def test_names_that_count_the_phases_are_one_structure(images, cine, folder):
    for t in range(2):
        theirs(images, t, {f"LV {t}": CAVITY}).save_as(folder / f"{t}.dcm")
    assert np.array_equal(io.read_labels(folder, cine)[:2], [CAVITY] * 2)


def test_two_structures_of_one_name_on_one_image_stay_two(images, cine, folder):
    for name, mask in ("a", CAVITY), ("b", ASIDE):
        theirs(images, 0, {"Segment": mask}).save_as(folder / name)
    with pytest.warns(UserWarning, match="Two segments are named 'Segment'"):
        assert areas(io.read_case(folder, cine), 0) == {"Segment": 18, "Segment (2)": 18}


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_smaller_segment_lies_over_a_larger(images, cine, folder, order, kind):
    masks = dict([("cavity", CAVITY), ("outer", OUTER)][::order])
    theirs(images, 2, masks, kind).save_as(folder / "a.dcm")
    assert areas(io.read_case(folder / "a.dcm", cine), 2) == {"cavity": 18, "outer": 150}


@pytest.mark.parametrize("kind", ["BINARY", "LABELMAP"])
@pytest.mark.parametrize("name", ["a.dcm", "SEG1", "1.2.840.5"])
def test_a_label_map_or_a_file_with_no_suffix(images, cine, folder, kind, name):
    theirs(images, 4, {"LV": CAVITY, "RV": ASIDE}, kind).save_as(folder / name)
    case = io.read_case(folder / name, cine)
    assert np.array_equal(case.labels[4], CAVITY + 2 * ASIDE) and case.labels.sum() == 54
    assert case.label_names == {1: "LV", 2: "RV"}
    with pytest.raises(CinetrackError, match="it is a DICOM segmentation"):
        io.read(folder / name)


def test_frames_without_references_go_by_position(images, cine, folder):
    seg = theirs(images, 3, {"LV": CAVITY})
    for groups in seg.PerFrameFunctionalGroupsSequence:
        del groups.DerivationImageSequence
    seg.save_as(folder / "a.dcm")
    labels = io.read_labels(folder, cine)
    assert np.array_equal(labels[3], CAVITY) and labels.sum() == 18
    del seg.SourceImageSequence, seg.ReferencedSeriesSequence
    seg.save_as(folder / "a.dcm")
    with pytest.raises(CinetrackError, match="its phase is unknown"):
        io.read_labels(folder, cine)


@pytest.mark.parametrize("first_column, fits", [(11, True), (10.5, False)])
def test_a_flipped_segmentation_is_turned_back(scanner, images, cine, folder, first_column, fits):
    for at, image in enumerate(images[:4]):
        image.ImageOrientationPatient = np.r_[-scanner.across, scanner.down].round(6).tolist()
        image.ImagePositionPatient = scanner.world(at, 0, first_column).round(5).tolist()
    theirs(images, 0, {"RV": ASIDE[..., ::-1]}).save_as(folder / "a.dcm")
    if fits:
        assert np.array_equal(io.read_labels(folder, cine)[0], ASIDE)
    else:
        with pytest.raises(CinetrackError, match="another grid"):
            io.read_labels(folder, cine)


def test_another_cine_s_segmentation_in_the_folder_is_left_out(images, cine, folder):
    theirs(images, 0, {"LV": CAVITY}).save_as(folder / "own.dcm")
    for image in images:
        image.SOPInstanceUID = uid.generate_uid()
    theirs(images, 0, {"RV": ASIDE}).save_as(folder / "other.dcm")
    with pytest.warns(UserWarning, match="drawn on other images: other.dcm"):
        assert np.array_equal(io.read_labels(folder, cine)[0], CAVITY)


@pytest.mark.parametrize("lossy", ["00", "01"])
def test_ours_says_whether_its_sources_were_lossy(scanner, labels, tmp_path, lossy):
    images = scanner.stack(changes=lambda t, z: {"LossyImageCompression": lossy if z else None})
    written = io.write(tmp_path / "a.dcm", labels, like=io.read(scanner.save(images)))
    assert {pydicom.dcmread(path).LossyImageCompression for path in written} == {lossy}


def test_ours_gives_a_named_chamber_its_code(cine, labels, tmp_path):
    from pydicom.sr.codedict import codes

    labels[:, 0, 0, :2] = 1, 2
    names = {1: "right ventricle", 2: "myocardium", 3: "Left Ventricle"}
    seg = highdicom.seg.segread(
        io.write(tmp_path / "a.dcm", labels, like=cine, label_names=names)[0]
    )
    parts = "RightVentricle", "LeftVentricleMyocardium", "LeftVentricle", "Tissue"
    expected = [getattr(codes.SCT, part) for part in parts]
    assert [each.segmented_property_type for each in seg.SegmentSequence] == expected
    assert io.read_case(tmp_path / "a.dcm", cine).label_names == names


UNTIDY = {0: {"turns": 1}, 2: {"rows": 7, "zoom": 1.3}, 5: {"tilt": 2, "mirror": True, "slip": 1}}


@pytest.fixture
def block(scene):
    labels = np.zeros(scene.scanner.data.shape, np.uint8)
    labels[..., 3:9, 5:15] = 3
    return labels


@pytest.mark.parametrize("layout", ["one series", "a series a slice", "enhanced"])
def test_labels_go_back_onto_their_own_untidy_images(scene, scanner, block, tmp_path, layout):
    sources = scene.stack(UNTIDY, layout)
    cine = io.read(scanner.save(sources))
    sizes = {each.SOPInstanceUID: (each.Rows, each.Columns) for each in sources}
    seen = []
    for path in io.write(tmp_path / "a.dcm", block, like=cine):
        seg = highdicom.seg.segread(path)
        for number, groups in enumerate(seg.PerFrameFunctionalGroupsSequence, 1):
            source = groups.DerivationImageSequence[0].SourceImageSequence[0]
            to_world = highdicom.spatial.PixelToReferenceTransformer.for_image(seg, number)
            world = to_world(np.argwhere(seg.get_stored_frame(number))[:, ::-1]).mean(axis=0)
            seen.append(z := round((world - scanner.origin) @ scanner.normal / 10))
            own = scene.view(0, z, **UNTIDY.get(z, {}))[1]["ImagePositionPatient"]
            assert groups.PlanePositionSequence[0].ImagePositionPatient == pytest.approx(own)
            assert (seg.Rows, seg.Columns) == sizes[source.ReferencedSOPInstanceUID]
            # Half a pixel of the coarsest slice.
            assert np.linalg.norm(np.cross(world - scanner.world(z, 5.5, 9.5), scanner.normal)) < 1
    assert sorted(seen) == sorted([*range(6)] * 4)


def test_a_case_on_resampled_slices_comes_back_exactly(scene, scanner, block, tmp_path):
    cine = io.read(scanner.save(scene.stack(UNTIDY | {3: {"rows": -4}})))
    labels = block * np.random.default_rng(0).integers(0, 3, block.shape, np.uint8)
    labels[:, 3, 0, 0] = 9
    with pytest.warns(UserWarning, match="On slice 3, labels lie beyond the edge"):
        io.write(
            tmp_path / "a.dcm",
            Case.drawn(labels, cine.geometry, images_digest=cine.digest()),
            like=cine,
        )
    back = io.read_case(tmp_path / "a.dcm", cine)
    assert np.array_equal(back.labels, labels) and not back.notes


def test_another_program_s_edit_of_a_resampled_slice_counts(scene, scanner, block, tmp_path):
    cine = io.read(scanner.save(scene.stack({2: {"rows": 2}})))
    edited = pydicom.dcmread(path := io.write(tmp_path / "a.dcm", block, like=cine)[2])
    edited.PixelData = b"\xff" * len(edited.PixelData)
    edited.save_as(path)
    block[0, 2] = 3
    assert np.array_equal(io.read_labels(tmp_path / "a.dcm", cine), block)


def test_a_segment_that_nobody_had_a_hand_in_is_automatic(cine, folder):
    labels = np.zeros(cine.shape, np.uint8)
    labels[0] = CAVITY + 2 * ASIDE
    case = Case.drawn(labels, cine.geometry)
    planes = {at: plane.marked({1: 0.1}) for at, plane in case.anchors.planes.items()}
    case = replace(case, anchors=replace(case.anchors, planes=planes))
    segments = pydicom.dcmread(io.write(folder / "a.dcm", case, like=cine)[0]).SegmentSequence
    assert [each.SegmentAlgorithmType for each in segments] == ["AUTOMATIC", "SEMIAUTOMATIC"]
