"""Which images make a cine, in what order, and what is said of those that are missing."""

import shutil

import numpy as np
import pytest

from cinetrack import CinetrackError, io


def assert_whole(cine, scanner):
    assert np.array_equal(cine.data, scanner.data)
    assert cine.spacing_mm == pytest.approx(scanner.spacing_mm, abs=1e-4)


def later(scanner, z, **changes):
    """A second breath-hold of one slice, brighter by one and at a faster heart rate."""
    return [
        scanner.image(t, z, pixels=scanner.data[t, z] + 1, **{"TriggerTime": 110 * t, **changes})
        for t in range(6)
    ]


def test_space_and_time_come_from_positions_and_triggers(scanner):
    cine = io.read(scanner.save(scanner.stack(changes=lambda t, z: {"InstanceNumber": 7})))
    assert_whole(cine, scanner)
    assert cine.frame_interval_ms == 120 and cine.notes == ()
    assert (cine.affine @ (11, 9, 3, 1))[:3] * (-1, -1, 1) == pytest.approx(
        scanner.world(3, 9, 11), abs=1e-3
    )


def test_instance_numbers_in_any_order_are_no_repeats(scanner):
    numbers = [1, 4, 2, 5, 3, 6]
    images = scanner.stack(changes=lambda t, z: {"InstanceNumber": numbers[t]})
    assert_whole(io.read(scanner.save(images)), scanner)


def test_series_of_one_slice_merge_whatever_their_names_rates_and_last_digits(scanner):
    def changes(t, z):
        cosines = np.round(np.r_[scanner.across, scanner.down] + 1e-5 * z, 6).tolist()
        return {
            "series": [3, 9, 1, 5][z],
            "SeriesDescription": f"sax_b{z}",
            "SequenceName": f"*tfi2d1_{10 + z}",
            "TriggerTime": t * (110 + 5 * z),
            "EchoTime": 1.5 + 0.02 * z,
            "ImageOrientationPatient": cosines,
            "FrameOfReferenceUID": f"1.2.{t}.{z}",
        }

    cine = io.read(scanner.save(scanner.stack(changes=changes)))
    assert_whole(cine, scanner)
    assert cine.frame_interval_ms == 117.5


@pytest.mark.parametrize(
    "difference",
    [
        {"ImageType": ["ORIGINAL", "PRIMARY", "P", "ND"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "PHASE CONTRAST M", "P", "PCA"]},
        {"ImageType": ["DERIVED", "SECONDARY", "M"]},
        {"EchoTime": 4.2},
        {"EchoNumbers": 2},
        {"PixelSpacing": [1.6, 1.25]},
        {"StudyInstanceUID": "1.2.9"},
        {"SequenceName": "*fl2d1_7"},
    ],
    ids=lambda difference: str(next(iter(difference.values()))),
)
def test_another_kind_of_image_in_the_same_series_is_another_cine(scanner, difference):
    others = [image for z in range(4) for image in later(scanner, z, **difference)]
    folder = scanner.save(scanner.stack() + others)
    assert [entry.shape for entry in io.list_cines(folder)] == [scanner.data.shape] * 2
    gains = [np.unique(io.read(folder, n).data - scanner.data).tolist() for n in (1, 2)]
    assert sorted(gains) == [[0], [1]]
    if {"ImageType", "EchoTime", "EchoNumbers"} & set(difference):
        assert gains[0] == [0]


def test_ge_marks_phase_images_privately(scanner):
    images = scanner.stack() + [image for z in range(4) for image in later(scanner, z)]
    for index, image in enumerate(images):
        image.Manufacturer, image.ImageType = "GE MEDICAL SYSTEMS", ["ORIGINAL", "PRIMARY", "OTHER"]
        image.private_block(0x43, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", index // 24)
    assert_whole(io.read(scanner.save(images)), scanner)


@pytest.mark.parametrize(
    "first, second",
    [
        ({"series": 9, "AcquisitionTime": "1010"}, {"series": 2, "AcquisitionTime": "101500.5"}),
        (
            {"series": 9, "AcquisitionTime": "", "AcquisitionDateTime": "20190417235900"},
            {"series": 2, "AcquisitionTime": "", "AcquisitionDateTime": "20190418000100"},
        ),
        ({}, {"series": 2}),
        ({"AcquisitionTime": "101000"}, {"AcquisitionTime": "101100"}),
        ({"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
    ],
)
def test_a_repeated_slice_keeps_the_latest_and_says_so(scanner, first, second):
    folder = scanner.save(scanner.stack(changes=lambda t, z: first) + later(scanner, 2, **second))
    cine = io.read(folder)
    assert np.array_equal(cine.data, scanner.data + np.array([0, 0, 1, 0])[:, None, None])
    assert "Slice 2 was acquired 2 times" in cine.notes[1]
    assert_whole(io.read(folder, "before the repeats"), scanner)


def test_a_repeat_told_only_by_its_numbers_is_not_interleaved(scanner):
    again = [
        scanner.image(t, 0, pixels=scanner.data[t, 0] + 1, InstanceNumber=50 + t) for t in range(6)
    ]
    cine = io.read(scanner.save(scanner.stack() + again))
    assert np.array_equal(cine.data[:, 0], scanner.data[:, 0] + 1)


def test_images_that_nothing_puts_in_order_are_refused(scanner):
    with pytest.raises(CinetrackError, match="slice 1 has two images that nothing puts in order"):
        io.read(scanner.save([*scanner.stack(), scanner.image(3, 1)]))


def test_copies_of_a_file_count_once(scanner):
    folder = scanner.save(scanner.stack())
    shutil.copytree(folder, folder / "copy")
    assert_whole(io.read(folder), scanner)


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_second_stack_is_a_cine_of_its_own(scanner, shift):
    second = scanner.stack(
        changes=lambda t, z: {"series": 2, "ImagePositionPatient": scanner.position(z + shift)}
    )
    folder = scanner.save(scanner.stack() + second)
    assert len(io.list_cines(folder)) == 2
    assert_whole(io.read(folder, 1), scanner)
    assert_whole(io.read(folder, 2), scanner)


def test_a_trial_slice_between_those_of_a_stack_stands_apart(scanner):
    trial = later(scanner, 1, series=9, ImagePositionPatient=scanner.position(1.3))
    folder = scanner.save(scanner.stack(changes=lambda t, z: {"series": z}) + trial)
    assert_whole(io.read(folder), scanner)
    assert [entry.shape[1] for entry in io.list_cines(folder)] == [4, 1]


def test_a_still_of_the_same_slice_is_no_repeat(scanner):
    still = scanner.image(0, 1, series=20, pixels=scanner.data[0, 0])
    assert_whole(io.read(scanner.save([*scanner.stack(), still])), scanner)


@pytest.mark.parametrize("t", [0, 3, 5])
def test_a_missing_image_is_named_and_the_whole_slices_still_open(scanner, t):
    folder = scanner.save(scanner.stack(skip=[(t, 1)]))
    with pytest.raises(CinetrackError, match=rf"slice 1 lacks phase {t} \(about {10 + 120 * t} ms"):
        io.read(folder)
    assert np.array_equal(io.read(folder, "slices 2 to 3").data, scanner.data[:, 2:])


def test_a_phase_missing_from_every_slice_is_named(scanner):
    with pytest.raises(CinetrackError, match="slice 0 lacks phase 2"):
        io.read(scanner.save(scanner.stack(skip=[(2, z) for z in range(4)])))


def test_a_lone_slice_that_stops_short_says_so(scanner):
    cine = io.read(scanner.save([scanner.image(t, 0, CardiacNumberOfImages=6) for t in range(5)]))
    assert "lacks phase 5" in cine.notes[0]


@pytest.mark.parametrize("series_a_slice", [False, True])
def test_a_missing_slice_is_named(scanner, series_a_slice):
    images = scanner.stack([(t, 2) for t in range(6)], lambda t, z: {"series": z * series_a_slice})
    with pytest.raises(CinetrackError, match=r"1 slice missing between slices 1 and 2.*20.00 mm"):
        io.read(scanner.save(images))


def test_slices_with_different_numbers_of_phases_are_refused(scanner):
    images = scanner.stack([(5, 0)], lambda t, z: {"CardiacNumberOfImages": 6 - (z == 0)})
    with pytest.raises(CinetrackError, match="slice 0 has 5 phases where the others have 6"):
        io.read(scanner.save(images))


def test_slices_shifted_in_plane_are_noted_and_keep_their_step(scanner):
    def shifted(t, z):
        return {"ImagePositionPatient": scanner.world(z, 0, 2 * z).round(5).tolist()}

    cine = io.read(scanner.save(scanner.stack(changes=shifted)))
    assert_whole(cine, scanner)
    assert "shifted in plane by up to 7.5 mm" in cine.notes[0]


@pytest.mark.parametrize(
    "timing",
    [
        lambda t, z: {"TriggerTime": 950 * t + 90 * z, "CardiacNumberOfImages": 6},
        lambda t, z: {
            "TriggerTime": 300 + [2.5, 0, 7.5, 5, 12.5, 10][t],
            "AcquisitionTime": f"1010{0.95 * t:09.6f}",
        },
    ],
    ids=["trigger counts on", "trigger jitters"],
)
def test_perfusion_opens_in_order_and_is_not_a_heartbeat(scanner, timing):
    from cinetrack.tracking.heartbeat import judge_timing

    cine = io.read(scanner.save(scanner.stack(changes=timing)))
    assert_whole(cine, scanner)
    assert cine.frame_interval_ms == pytest.approx(950, abs=0.1)
    assert "not one heartbeat" in cine.notes[0]
    assert not judge_timing(cine.shape[0], cine.frame_interval_ms).is_heart


def test_a_real_time_recording_runs_on_through_its_beats(scanner):
    def timing(t, z):
        return {"TriggerTime": t % 3 * 200, "AcquisitionTime": f"101{z}{0.2 * t:09.6f}"}

    cine = io.read(scanner.save(scanner.stack(changes=timing)))
    assert_whole(cine, scanner)
    assert cine.frame_interval_ms == pytest.approx(200, abs=0.1)


def test_inversion_times_are_neither_holes_nor_a_frame_rate(scanner):
    times = [100, 180, 260, 1100, 1190, 2050]
    cine = io.read(scanner.save(scanner.stack(changes=lambda t, z: {"TriggerTime": times[t]})))
    assert_whole(cine, scanner)
    assert cine.frame_interval_ms is None


@pytest.mark.parametrize("trigger", [None, 0])
def test_without_times_the_numbers_give_the_order(scanner, trigger):
    cine = io.read(scanner.save(scanner.stack(changes=lambda t, z: {"TriggerTime": trigger})))
    assert_whole(cine, scanner)
    assert cine.frame_interval_ms is None and "no times" in cine.notes[0]


def test_a_volume_of_one_frame_and_a_lone_file_open(scanner):
    folder = scanner.save([scanner.image(0, z, CardiacNumberOfImages=6) for z in range(4)])
    assert np.array_equal(io.read(folder).data, scanner.data[:1])
    lone = io.read(folder / "IM1")
    assert lone.spacing_mm == (None, 1.5, 1.25) and "Open its folder" in lone.notes[0]
    assert io.read(sorted(folder.iterdir())).shape == (1, 4, 10, 12)


@pytest.mark.parametrize(
    "missing, spacing", [("PixelSpacing", None), ("ImagePositionPatient", (None, 1.5, 1.25))]
)
def test_no_spacing_or_step_is_invented(scanner, missing, spacing):
    cine = io.read(scanner.save(scanner.stack(changes=lambda t, z: {missing: None})))
    assert cine.shape == scanner.data.shape
    assert cine.spacing_mm == spacing and cine.affine is None


def test_notes_say_what_they_are_about_and_where(scanner):
    chosen, repeat = io.read(scanner.save([*scanner.stack(), *later(scanner, 2, series=2)])).notes
    assert (chosen.kind, repeat.kind, repeat.slices) == ("series-chosen", "repeated-slice", (2,))
