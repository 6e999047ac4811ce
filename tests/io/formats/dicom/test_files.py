"""Multiframe files, encodings, zips, limits and damage."""

import zipfile

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from cinetrack import CinetrackError, io

PLACES = list(np.ndindex(6, 4))
SHUFFLED = [PLACES[index] for index in np.random.default_rng(2).permutation(24)]


def assert_whole(cine, scanner, interval=120):
    assert np.array_equal(cine.data, scanner.data)
    assert cine.spacing_mm == pytest.approx(scanner.spacing_mm, abs=1e-4)
    assert cine.frame_interval_ms == interval


def test_enhanced_frames_are_slices_and_phases_in_any_order(scanner):
    assert_whole(io.read(scanner.save([scanner.enhanced(SHUFFLED)]) / "IM1"), scanner)


@pytest.mark.parametrize("series_a_file", [False, True])
def test_enhanced_with_a_file_a_slice_as_siemens_writes(scanner, series_a_file):
    def groups(t, z):
        content = scanner.item(
            TemporalPositionIndex=t + 1,
            FrameAcquisitionNumber=t + 1,
            FrameAcquisitionDateTime=f"2019041710{z:02}{0.12 * t:09.6f}",
        )
        return {"FrameContentSequence": content}

    files = [
        scanner.enhanced([(t, z) for t in range(6)], 1 + z * series_a_file, groups)
        for z in range(4)
    ]
    assert_whole(io.read(scanner.save(files)), scanner)


def test_enhanced_with_a_file_a_phase_or_a_concatenation(scanner):
    parts = [PLACES[:4], PLACES[4:8], PLACES[8:18], PLACES[18:]]
    assert_whole(io.read(scanner.save([scanner.enhanced(part) for part in parts])), scanner)


def test_enhanced_as_philips_writes_with_phase_frames_and_private_positions(scanner):
    kinds = iter(["MAGNITUDE"] * 24 + ["PHASE"] * 24)

    def groups(t, z):
        return {
            "MRImageFrameTypeSequence": scanner.item(ComplexImageComponent=next(kinds)),
            "PixelMeasuresSequence": scanner.item(PixelSpacing=[1.5, 1.25]),
            "PixelValueTransformationSequence": scanner.item(
                RescaleSlope=1 + z, RescaleIntercept=-t
            ),
        }

    frames = np.array([scanner.data[place] for place in SHUFFLED])
    file = scanner.enhanced(SHUFFLED * 2, groups=groups, pixels=np.r_[frames, frames // 2])
    file.ComplexImageComponent = "MIXED"
    file.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing = [9, 9]
    for frame in file.PerFrameFunctionalGroupsSequence:
        private = scanner.item(ImagePositionPatient=[0, 0, 0], RescaleSlope=99)
        block = frame.private_block(0x2005, "Philips MR Imaging DD 005", create=True)
        block.add_new(0x0F, "SQ", [private])
    folder = scanner.save([file])
    cine = io.read(folder)
    t, z = np.indices((6, 4))[..., None, None]
    assert np.array_equal(cine.data, scanner.data * (1 + z) - t)
    assert cine.spacing_mm == pytest.approx(scanner.spacing_mm, abs=1e-4)
    assert "phase" in io.list_cines(folder)[1].description


@pytest.mark.parametrize(
    "group, attributes, interval",
    [
        (
            "CardiacSynchronizationSequence",
            lambda t: {"NominalPercentageOfCardiacPhase": 12.5 * t, "RRIntervalTimeNominal": 800},
            100,
        ),
        (
            "CardiacSynchronizationSequence",
            lambda t: {"NominalPercentageOfCardiacPhase": 12.5 * t},
            None,
        ),
        ("FrameContentSequence", lambda t: {"TemporalPositionIndex": t + 1}, None),
        ("FrameContentSequence", lambda t: {"DimensionIndexValues": [1, 1, t + 1]}, None),
        ("UnassignedPerFrameConvertedAttributesSequence", lambda t: {"TriggerTime": 50 * t}, 50),
        ("TemporalPositionSequence", lambda t: {"TemporalPositionTimeOffset": t / 8}, 125),
    ],
)
def test_enhanced_time_is_found_wherever_it_is_kept(scanner, group, attributes, interval):
    def groups(t, z):
        return {"CardiacSynchronizationSequence": None, group: scanner.item(**attributes(t))}

    cine = io.read(scanner.save([scanner.enhanced(SHUFFLED, groups=groups)]))
    assert_whole(cine, scanner, interval)


def test_an_enhanced_file_that_repeats_a_slice_keeps_the_later(scanner):
    places = [(t, 1) for t in range(6)]
    again = scanner.enhanced(places, pixels=scanner.data[:, 1] + 1)
    again.InstanceNumber = 2
    cine = io.read(scanner.save([scanner.enhanced(PLACES), again]))
    assert np.array_equal(cine.data, scanner.data + np.array([0, 1, 0, 0])[:, None, None])


def test_a_hole_in_an_enhanced_file_is_named(scanner):
    with pytest.raises(CinetrackError, match="slice 3 lacks phase 2"):
        io.read(scanner.save([scanner.enhanced([each for each in PLACES if each != (2, 3)])]))


@pytest.mark.parametrize("timing", [{"FrameTime": 40}, {"FrameTimeVector": [0, *[40] * 5]}])
def test_old_multiframe_clips_are_a_cine_each(scanner, timing):
    clips = [scanner.base(scanner.data[:, z]) for z in range(2)]
    for clip in clips:
        clip.update(timing)
    folder = scanner.save(clips)
    assert [entry.shape for entry in io.list_cines(folder)] == [(6, 1, 10, 12)] * 2
    assert (io.read(folder).spacing_mm, io.read(folder).frame_interval_ms) == (None, 40)


def test_three_columns_are_not_colour(scanner):
    cine = io.read(scanner.save([scanner.base(scanner.data[:, 0, :, :3])]))
    assert cine.data.shape == (6, 1, 10, 3) and not cine.is_colour


def test_a_palette_gives_colour(scanner):
    image = scanner.base(scanner.data[0, 0])
    indices = (scanner.data[0, 0] % 256).astype(np.uint8)
    image.set_pixel_data(indices, "PALETTE COLOR", 8)
    for gain, name in enumerate(("Red", "Green", "Blue"), 1):
        image.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        table = (gain * np.arange(256)).astype("<u2").tobytes()
        image.add_new(f"{name}PaletteColorLookupTableData", "OW", table)
    data = io.read(scanner.save([image])).data
    assert np.array_equal(data[0, 0], indices[..., None] * np.array([1, 2, 3]))


def test_rescale_differs_per_image(scanner):
    images = scanner.stack(changes=lambda t, z: {"RescaleSlope": 0.5 + t, "RescaleIntercept": -z})
    t, z = np.indices((6, 4))[..., None, None]
    assert np.array_equal(io.read(scanner.save(images)).data, scanner.data * (0.5 + t) - z)


def test_a_negative_intercept_does_not_wrap_round(scanner):
    image = scanner.image(0, 0, RescaleSlope=1, RescaleIntercept=-5000)
    assert np.array_equal(io.read(scanner.save([image])).data[0, 0], scanner.data[0, 0] - 5000.0)


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless],
    ids=lambda syntax: syntax.name,
)
@pytest.mark.parametrize("enhanced", [False, True])
def test_transfer_syntaxes(scanner, syntax, enhanced):
    files = [scanner.enhanced(SHUFFLED)] if enhanced else scanner.stack()
    for file in files:
        if syntax.is_compressed:
            file.compress(syntax)
        file.file_meta.TransferSyntaxUID = syntax
    assert_whole(io.read(scanner.save(files)), scanner)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_a_file_too_large_to_parse_in_memory(scanner, syntax):
    pixels = np.random.default_rng(0).integers(0, 60000, (24, 160, 160), np.uint16)
    file = scanner.enhanced(PLACES, pixels=pixels)
    file.file_meta.TransferSyntaxUID = syntax
    assert np.array_equal(io.read(scanner.save([file])).data, pixels.reshape(6, 4, 160, 160))


def test_files_without_a_preamble(scanner):
    scanner.folder.mkdir()
    for index, image in enumerate(scanner.stack()):
        del image.file_meta
        image.save_as(scanner.folder / str(index), implicit_vr=True)
    assert_whole(io.read(scanner.folder), scanner)


def test_a_copy_in_another_syntax_counts_once(scanner):
    files = scanner.stack()
    scanner.save(files)
    files[3].compress(uid.RLELossless, generate_instance_uid=False)
    assert_whole(io.read(scanner.save(files[3:4])), scanner)


def test_dicom_of_another_kind_is_named_and_not_taken_for_a_segmentation(scanner, oblique):
    surface = scanner.base(scanner.data[0, 0], kind=uid.SurfaceSegmentationStorage)
    surface.Modality, surface.SegmentSequence = "SEG", []
    with pytest.raises(CinetrackError, match=r"neither images nor.*Surface Segmentation"):
        io.read_labels(scanner.save([surface]) / "IM1", like=oblique)


def test_a_missing_decoder_is_named(scanner):
    file = scanner.image(0, 0)
    file.PixelData, file.file_meta.TransferSyntaxUID = encapsulate([b"1234"]), uid.MPEG4HP41
    with pytest.raises(CinetrackError, match=r"IM1.*no decoder.*MPEG-4"):
        io.read(scanner.save([file]))


def test_what_is_no_image_is_skipped(scanner):
    state = scanner.base(scanner.data[0, 0], 5, uid.GrayscaleSoftcopyPresentationStateStorage)
    del state.PixelData
    folder = scanner.save([*scanner.stack(), state])
    (folder / "README.TXT").write_text("Insert the disc")
    (folder / "._IM1.dcm").write_bytes(b"\0\5\x16\7")
    cine = io.read(folder)
    assert_whole(cine, scanner)
    assert cine.notes == ()


@pytest.mark.parametrize("kept", [0, 140, 400, -20])
def test_a_cut_off_file_is_named_with_its_place(scanner, kept):
    folder = scanner.save(scanner.stack(skip=[(4, 2)]))
    scanner.image(4, 2).save_as(cut := folder / "cut.dcm", enforce_file_format=True)
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(CinetrackError, match=r"(?=.*cut\.dcm)(?=.*slice 2.*phase 4).*cut off"):
        io.read(folder)


def test_a_zip_is_read_without_writing_anything(scanner, tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in scanner.save(scanner.stack()).iterdir():
            archive.writestr(f"../escaped/{path.name}", path.read_bytes())
            archive.writestr(f"__MACOSX/._{path.name}.dcm", b"\0")
    before = sorted(tmp_path.rglob("*"))
    assert_whole(io.read(tmp_path / "study.zip"), scanner)
    assert sorted(tmp_path.rglob("*")) == before and not (tmp_path.parent / "escaped").exists()


def test_a_zip_past_the_limit_is_refused_from_its_index(tmp_path):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.writestr("a.dcm", b"")
        archive.getinfo("a.dcm").file_size = 9 * 2**30
    with pytest.raises(CinetrackError, match=r"large.zip.*unpacks to 9.0 GiB"):
        io.read(tmp_path / "large.zip")


@pytest.mark.parametrize("claim", [{"Rows": 60000}, {"NumberOfFrames": 2**31 - 1}])
def test_a_header_past_the_limits_is_refused(scanner, claim):
    with pytest.raises(CinetrackError, match=r"IM1.*too large"):
        io.read(scanner.save([scanner.image(0, 0, **claim)]))


@pytest.mark.parametrize("enhanced", [False, True])
def test_damaged_bytes_give_a_cine_or_a_refusal(scanner, enhanced):
    scanner.data = scanner.data[:3, :3]
    files = [scanner.enhanced(list(np.ndindex(3, 3)))] if enhanced else scanner.stack()
    paths = sorted(scanner.save(files).iterdir())
    random, refused = np.random.default_rng(3), 0
    for _ in range(200):
        path = paths[random.integers(len(paths))]
        whole = path.read_bytes()
        damaged = np.frombuffer(whole, np.uint8).copy()
        header = len(whole) - scanner.data[0, 0].nbytes * (9 if enhanced else 1)
        damaged[random.integers(128, header, 2)] = random.choice([0, 255, 45, 48, 57, 101], 2)
        path.write_bytes(damaged)
        try:
            assert io.read(scanner.folder).data.size
        except CinetrackError as error:
            assert scanner.folder.name in str(error)
            refused += 1
        path.write_bytes(whole)
    assert 0 < refused < 200


@pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
def test_no_damage_to_one_file_puts_an_image_in_the_wrong_place(scanner):
    paths = sorted(scanner.save(scanner.stack()).iterdir())
    random = np.random.default_rng(4)
    changes = [
        *((keyword, None) for keyword in ("TriggerTime", "ImagePositionPatient", "PixelSpacing")),
        *(("TriggerTime", value) for value in (-300, 130, 1e9)),
        ("ImagePositionPatient", [0, 0]),
        ("ImagePositionPatient", [1e9, 0, 0]),
        ("ImageOrientationPatient", [0] * 6),
        ("PixelSpacing", [0, -1]),
        ("SeriesInstanceUID", "1.9"),
        ("InstanceNumber", 1),
        ("AcquisitionTime", "235959"),
        ("AcquisitionNumber", 4),
        ("CardiacNumberOfImages", 2**31 - 1),
        ("SliceThickness", 1e9),
    ]
    for keyword, value in changes * 4:
        path = paths[random.integers(len(paths))]
        whole, dataset = path.read_bytes(), pydicom.dcmread(path)
        setattr(dataset, keyword, value)
        dataset.save_as(path)
        try:
            cine = io.read(scanner.folder)
            assert np.array_equal(cine.data, scanner.data), (keyword, value, cine.notes)
        except CinetrackError as error:
            assert "slice" in str(error), (keyword, value)
        path.write_bytes(whole)


def test_slices_in_a_linked_folder_are_read(scanner, tmp_path):
    folder = scanner.save([scanner.image(t, z) for t in range(6) for z in range(3)])
    scanner.folder = tmp_path / "elsewhere"
    (folder / "apex").symlink_to(scanner.save([scanner.image(t, 3) for t in range(6)]))
    (folder / "loop").symlink_to(folder)
    assert np.array_equal(io.read(folder).data, scanner.data)


def test_a_folder_that_may_not_be_listed_is_named(scanner, monkeypatch):
    folder = scanner.save(scanner.stack())
    (folder / "apex").mkdir()

    def refusing(method):
        def refuse(path, *arguments):
            if path.name == "apex":
                raise PermissionError(13, "Permission denied")
            return method(path, *arguments)

        return refuse

    # Permissions do not bind the administrator, who may be running the tests.
    for name in "iterdir", "open":
        monkeypatch.setattr(type(folder), name, refusing(getattr(type(folder), name)))
    assert "apex (permission denied)" in io.read(folder).notes[-1]
