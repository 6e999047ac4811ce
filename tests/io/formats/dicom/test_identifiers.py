"""Untidy identifiers do not part a cine, and nothing joins two people."""

import numpy as np
import pytest
from pydicom import uid

from cinetrack import CinetrackError, io
from cinetrack.cli import main

UNTIDY = {
    "a series UID a file": lambda t, z: {"SeriesInstanceUID": f"1.{t}.{z}"},
    "a series a file": lambda t, z: {"series": 1 + t + 6 * z},
    "a series a phase": lambda t, z: {"series": 9 - t, "SeriesDescription": f"CT {10 * t} %"},
    "a study a file": lambda t, z: {"StudyInstanceUID": f"2.{t}.{z}", "series": 1 + t + 6 * z},
    "a study a phase": lambda t, z: {"StudyInstanceUID": f"2.{t}", "FrameOfReferenceUID": f"3.{t}"},
    "a study a slice": lambda t, z: {"StudyInstanceUID": f"2.{z}", "series": z},
    "a study and a frame of reference a slice": lambda t, z: {
        "StudyInstanceUID": f"2.{z}",
        "FrameOfReferenceUID": f"3.{z}",
    },
    "on some slices": lambda t, z: {"SeriesInstanceUID": f"1.{t * (z > 1)}.{z}", "series": z},
    "one stray file": lambda t, z: {"StudyInstanceUID": f"2.{int((t, z) == (5, 3))}"},
    "details left out": lambda t, z: {
        "PatientName": ["SURNAME^GIVEN^^", "", "Surname^Given"][t % 3]
    },
}


@pytest.mark.parametrize("changes", UNTIDY.values(), ids=UNTIDY)
def test_one_cine_whatever_its_identifiers(scanner, labels, tmp_path, changes):
    cine = io.read(scanner.save(scanner.stack(changes=changes)))
    assert np.array_equal(cine.data, scanner.data) and cine.notes == ()
    assert cine.frame_interval_ms == 120
    io.write(tmp_path / "a.dcm", labels, like=cine)
    assert np.array_equal(io.read_labels(tmp_path / "a.dcm", like=cine), labels)


@pytest.mark.parametrize("changes", list(UNTIDY.values())[:5], ids=list(UNTIDY)[:5])
def test_a_hole_among_untidy_identifiers_is_named(scanner, changes):
    with pytest.raises(CinetrackError, match="slice 2 lacks phase 4"):
        io.read(scanner.save(scanner.stack([(4, 2)], changes)))


def test_an_enhanced_volume_a_phase_each_in_its_own_study(scanner):
    files = [scanner.enhanced([(t, z) for z in range(4)], series=t) for t in range(6)]
    for file in files:
        file.StudyInstanceUID = uid.generate_uid()
    assert np.array_equal(io.read(scanner.save(files)).data, scanner.data)


def test_untidy_identifiers_and_grids_at_once(scene, scanner):
    files = scene.stack({0: {"turns": 1}, 5: {"zoom": 1.1}}, "one series")
    for file in files:
        file.StudyInstanceUID, file.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    scene.assert_shown(io.read(scanner.save(files)))


@pytest.mark.parametrize("series_a_file", [False, True])
@pytest.mark.parametrize(
    "times_ms, interval", [(range(0, 480, 80), 80), ([0, 31, 70, 95, 160, 400], None)]
)
def test_only_a_content_time_orders_the_frames(scanner, times_ms, interval, series_a_file):
    def changes(t, z):
        own = {"SeriesInstanceUID": f"1.{t}.{z}"} if series_a_file else {}
        time = f"101{z}00.{times_ms[t]:03}"
        return {"TriggerTime": None, "InstanceNumber": None, "ContentTime": time, **own}

    cine = io.read(scanner.save(scanner.stack(changes=changes)))
    assert np.array_equal(cine.data, scanner.data)
    assert cine.frame_interval_ms == (interval and pytest.approx(interval, abs=0.1))


@pytest.mark.parametrize("event", ["Content", "Acquisition"])
@pytest.mark.parametrize("date", [None, "20190417"])
def test_frames_stay_in_order_across_midnight(scanner, event, date):
    times = ["235959.76", "235959.84", "235959.92", "000000.00", "000000.08", "000000.16"]
    untimed = {"TriggerTime": None, "InstanceNumber": None, f"{event}Date": date}
    files = [scanner.image(t, 0, **untimed, **{f"{event}Time": at}) for t, at in enumerate(times)]
    cine = io.read(scanner.save(files))
    assert np.array_equal(cine.data, scanner.data[:, :1])
    assert cine.frame_interval_ms == pytest.approx(80, abs=0.1)


@pytest.mark.parametrize(
    ("name", "frames"),
    [("{}%", 6), ("Heart 0.75 B26f {} %", 6), ("ASiR 40% {},0%", 6), ("Chest ASiR-V {}%", 1)],
)
def test_phases_that_only_their_series_names_tell(scanner, name, frames):
    def changes(t, z):
        named = {"series": 9 - t, "SeriesDescription": name.format(5 + 15 * t)}
        return {"Modality": "CT", "TriggerTime": None, "InstanceNumber": z + 1, **named}

    cine = io.read(scanner.save(scanner.stack(changes=changes)))
    assert np.array_equal(cine.data, scanner.data[-frames:]) and cine.frame_interval_ms is None


def test_the_time_of_writing_does_not_overrule_the_numbers(scanner):
    def changes(t, z):
        return {"TriggerTime": None, "ContentTime": f"101000.{[7, 1, 3, 9, 24, 5][t]:02}"}

    assert np.array_equal(io.read(scanner.save(scanner.stack(changes=changes))).data, scanner.data)


def captures(scanner, numbers):
    scanner.folder.mkdir()
    for t, number in enumerate(numbers):
        picture = scanner.base(scanner.data[t, 0], kind=uid.SecondaryCaptureImageStorage)
        picture.StudyInstanceUID, picture.SeriesInstanceUID = f"1.{t}", f"2.{t}"
        picture.SeriesNumber, picture.StudyTime = None, f"10000{t}"
        picture.save_as(scanner.folder / f"run2_{number}.dcm", enforce_file_format=True)
    return scanner.folder


def test_bare_captures_go_by_the_numbers_in_their_names(scanner):
    cine = io.read(captures(scanner, range(7, 13)))
    assert np.array_equal(cine.data, scanner.data[:, :1]) and "their names" in cine.notes[0]
    assert (cine.spacing_mm, cine.frame_interval_ms) == (None, None)


def test_a_missing_capture_is_named(scanner):
    with pytest.raises(CinetrackError, match="no image numbered 4"):
        io.read(captures(scanner, [1, 2, 3, 5, 6, 7]))


def test_stills_of_one_place_from_several_scans_are_no_cine(scanner):
    stills = [
        scanner.image(t, 0, t + 1, TriggerTime=600 + 20 * t, AcquisitionTime=f"10{minute}00")
        for t, minute in enumerate([10, 11, 19])
    ]
    assert np.array_equal(io.read(scanner.save(stills)).data, scanner.data[2:3, :1])


@pytest.mark.parametrize(
    "other", [{"StudyInstanceUID": "1.9"}, {"StudyInstanceUID": "1.9", "StudyDate": "20200101"}]
)
def test_two_studies_are_not_one_stack(scanner, other):
    folder = scanner.save(scanner.stack(changes=lambda t, z: other if z > 1 else {}))
    assert [entry.shape[:2] for entry in io.list_cines(folder)] == [(6, 2)] * 2


@pytest.mark.parametrize(
    "keyword, values",
    [
        ("StudyDate", ["20200101", "20210101"]),
        ("StudyTime", ["0900", "1400"]),
        ("FrameOfReferenceUID", ["3.1", "3.2"]),
        ("PatientWeight", [60, 85]),
    ],
)
def test_two_people_of_one_alias_with_a_study_a_file_stay_apart(scanner, keyword, values):
    def changes(t, z):
        return {"StudyInstanceUID": f"1.{t}.{z}", keyword: values[z // 2]}

    folder = scanner.save(scanner.stack(changes=changes))
    assert [entry.shape[:2] for entry in io.list_cines(folder)] == [(6, 2)] * 2


@pytest.mark.parametrize("keyword", ["PatientID", "PatientName", "PatientBirthDate"])
@pytest.mark.parametrize("second", [lambda t, z: z > 1, lambda t, z: t > 2], ids=["z", "t"])
@pytest.mark.parametrize("study_a_file", [False, True])
def test_two_people_are_never_joined(scanner, keyword, second, study_a_file):
    def changes(t, z):
        study = f"1.{t}.{z}" if study_a_file else "1.2"
        return {keyword: f"197{int(second(t, z))}0101", "StudyInstanceUID": study}

    entries = io.list_cines(scanner.save(scanner.stack(changes=changes)))
    assert [np.prod(entry.shape[:2]) for entry in entries] == [12, 12]
    assert "19700101" in str(entries[0]) and "19710101" in str(entries[1])


@pytest.fixture
def ward(scanner):
    other = {"PatientID": "ID-7", "PatientName": "Other^One"}
    return scanner.save(scanner.stack() + [scanner.image(t, 0, **other) for t in range(6)])


def test_of_several_patients_none_opens_unasked(scanner, ward):
    with pytest.raises(CinetrackError, match=r"2 patients.*1: patient 1.*2: patient 2") as refusal:
        io.read(ward)
    for series in 2, "patient 2", "id-7", "Other":
        cine = io.read(ward, series)
        assert np.array_equal(cine.data, scanner.data[:, :1])
    # These words get into a cohort's table.
    assert not any(it in f"{refusal.value}{cine.notes}".upper() for it in ("ID-", "OTHER", "SURN"))


def test_a_part_of_a_name_or_an_id_opens_nobody(ward):
    for series in "the", "D-7":
        with pytest.raises(CinetrackError, match="no cines that match"):
            io.read(ward, series)


def test_the_command_says_who_they_are_and_waits_for_a_choice(ward, tmp_path, capsys):
    assert main(["info", str(ward)]) == 0
    out = capsys.readouterr().out
    assert "several patients" in out and "Other One, ID ID-7" in out and "Shape" not in out
    convert = ["convert", str(ward), "-o", str(tmp_path / "a.nii")]
    assert main(convert) != 0 and "2 patients" in capsys.readouterr().err
    assert main([*convert, "--series", "2"]) == 0
    assert io.read(tmp_path / "a.nii").shape[1] == 1


def test_a_cohort_s_case_of_several_patients_fails_without_naming_them(ward, tmp_path, labels):
    io.write(tmp_path / "seed.nii", labels[:1])
    (tmp_path / "cases.csv").write_text(f"case,cine,seed\na,{ward.name},seed.nii\n", "utf-8")
    main(["batch", str(tmp_path / "cases.csv"), "-o", str(tmp_path / "out"), "--workers", "1"])
    [table] = [path.read_text("utf-8") for path in (tmp_path / "out").glob("*.csv")]
    assert "2 patients" in table and "ID-7" not in table


@pytest.mark.parametrize(
    "keyword, one, other, slices",
    [
        ("PatientAge", "030Y", "070Y", [2, 2]),
        ("PatientWeight", 60, 90, [2, 2]),
        ("IssuerOfPatientID", "North", "South", [2, 2]),
        ("PatientWeight", 60, None, [4]),
    ],
)
def test_two_people_of_one_alias_and_one_study_are_not_joined(scanner, keyword, one, other, slices):
    files = scanner.stack(changes=lambda t, z: {keyword: one if z < 2 else other})
    assert [entry.shape[1] for entry in io.list_cines(scanner.save(files))] == slices
