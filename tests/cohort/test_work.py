import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cinetrack
from cinetrack.analysis.measuring.options import MeasureOptions
from cinetrack.cohort.batch import run_batch
from cinetrack.cohort.finding import find_cases
from cinetrack.cohort.inputs import CaseInputs
from cinetrack.cohort.work import Settings, run_case

SETTINGS = Settings(None, None, {}, None, whole_frames=True)
OTHER_SETTINGS = SETTINGS._replace(params={"smoothness_weight": 0.5})


@pytest.fixture
def case(make_cohort):
    folder = make_cohort("a") / "a"
    return CaseInputs("a", folder / "cine.nii.gz", folder / "labels.nii.gz")


def test_drawn_frames_come_back_voxel_for_voxel_and_are_marked(case, out, heart):
    action, row = run_case(case, SETTINGS, out)
    assert action == "tracked", row
    labels = cinetrack.read_labels(out / "a/labels.nii.gz")
    drawn = [0, heart.end_systole]
    assert np.array_equal(labels[drawn], heart.seed[drawn])
    assert (labels == 3).any(axis=(2, 3)).all()
    assert row["drawn_frames"] == drawn
    assert cinetrack.read_case(out / "a/labels.nii.gz").options.subject_code is None
    exact = heart.volumes_ml[3]
    assert row["lv_ef_percent"] == pytest.approx(100 * (1 - exact.min() / exact.max()), abs=3)


def test_only_what_has_changed_is_done_again(case, out, heart):
    first = run_case(case, SETTINGS, out)
    case.cine.touch()
    assert run_case(case, SETTINGS, out) == ("kept", first.row)
    assert run_case(case, SETTINGS._replace(method="srs-dp"), out).action == "kept"

    (out / "a/contact-sheet.png").unlink()
    assert run_case(case, SETTINGS, out) == ("measured", first.row)
    sized = case._replace(options=MeasureOptions(height_cm=180, weight_kg=80))
    action, row = run_case(sized, SETTINGS, out)
    assert (action, row["bsa_m2"]) == ("measured", 2)

    assert run_case(case, OTHER_SETTINGS, out).action == "tracked"
    cinetrack.write(case.cine, replace(heart.cine, data=heart.cine.data + 1), overwrite=True)
    assert run_case(case, OTHER_SETTINGS, out).action == "tracked"
    cinetrack.write(case.seed, heart.seed == 3, like=heart.cine, overwrite=True)
    assert run_case(case, OTHER_SETTINGS, out).action == "tracked"
    assert run_case(case, OTHER_SETTINGS, out).action == "kept"


@pytest.mark.parametrize("with_record", [True, False])
def test_a_corrected_case_is_measured_again_and_never_overwritten(case, out, heart, with_record):
    run_case(case, SETTINGS, out)
    path = out / "a/labels.nii.gz"
    result = cinetrack.read_result(path)
    labels = result.labels.copy()
    labels[2] = heart.truth[2]
    labels[2][labels[2] == 2] = 3
    edited = replace(result, labels=labels) if with_record else labels
    cinetrack.write(path, edited, like=heart.cine, overwrite=True)
    saved = path.read_bytes()

    action, row = run_case(case, SETTINGS, out)
    assert (action, row["origin"], row["end_diastole"]) == ("measured", "corrected", 2)
    assert run_case(case, SETTINGS, out).action == "kept"
    assert "parameters have changed" in run_case(case, OTHER_SETTINGS, out).row["warnings"]
    (out / "a/case.json").write_text("{damaged")
    assert run_case(case, OTHER_SETTINGS, out).row["origin"] == "corrected"
    assert path.read_bytes() == saved

    path.unlink()
    assert run_case(case, SETTINGS, out).row["origin"] == "tracked"


@pytest.mark.parametrize("moves", range(8))
def test_a_run_cut_off_after_any_file_resumes_to_the_same_result(case, out, monkeypatch, moves):
    expected = run_case(case, OTHER_SETTINGS, out / "clean").row
    run_case(case, SETTINGS, out)
    move, count = Path.replace, iter(range(moves))

    def move_until_killed(draft, target):
        if target.parent == out / "a" and next(count, None) is None:
            raise KeyboardInterrupt
        return move(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move_until_killed)
        with pytest.raises(KeyboardInterrupt):
            run_case(case, OTHER_SETTINGS, out)
    action, row = run_case(case, OTHER_SETTINGS, out)
    assert row == expected
    # The ledger, the labels and their record are the first three files.
    assert action == ("tracked" if moves < 3 else "measured")


def test_an_acdc_folder_is_the_same_case(case, out, heart, tmp_path):
    folder = tmp_path / "acdc/a"
    cinetrack.write(folder / "a_4d.nii.gz", heart.cine)
    for frame in 0, heart.end_systole:
        volume = cinetrack.Cine(heart.seed[frame][None], heart.cine.spacing_mm)
        for ending in "", "_gt":
            cinetrack.write(folder / f"a_frame{frame + 1:02}{ending}.nii.gz", volume)
    (found,), _ = find_cases(folder.parent, out)
    assert find_cases(folder, out)[0] == [found]
    assert run_case(found, SETTINGS, out / "acdc") == run_case(case, SETTINGS, out)


def test_a_frame_drawn_in_part_is_not_taken_as_complete(case, out, heart):
    seed = heart.seed.copy()
    seed[heart.end_systole, :2] = 0
    cinetrack.write(case.seed, seed, like=heart.cine, overwrite=True)
    assert "--no-whole-frames" in run_case(case, SETTINGS, out).row["reason"]
    assert run_case(case, SETTINGS._replace(whole_frames=False), out).action == "tracked"


def test_a_seed_is_never_taken_for_the_output(case):
    assert "both its input" in run_case(case, SETTINGS, case.cine.parents[1]).row["reason"]


@pytest.mark.parametrize("name", ["measurements.csv", "case.json", "labels.nii.gz"])
def test_a_users_file_in_the_cases_folder_is_left_alone(case, out, name):
    (out / "a").mkdir(parents=True)
    (out / "a" / name).write_text('{"mine": 1}')
    assert f"{name} is not from an earlier run" in run_case(case, SETTINGS, out).row["reason"]
    assert [path.read_text() for path in (out / "a").iterdir()] == ['{"mine": 1}']


def test_a_correction_in_a_saved_run_is_not_taken_as_a_whole_frame(case, out, heart):
    drawn = heart.truth * (np.arange(10) == 0)[:, None, None, None]
    drawn[heart.end_systole, :2] = heart.truth[heart.end_systole, :2]
    result = cinetrack.track(heart.cine, drawn)
    cinetrack.write(case.seed, result, overwrite=True)
    run_case(case, SETTINGS, out)
    assert np.array_equal(cinetrack.read_labels(out / "a/labels.nii.gz"), result.labels)


def test_an_unwritable_folder_is_named(case, out, monkeypatch):
    # Permissions do not bind the administrator, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(cinetrack.CinetrackError, match=r"cohort\.csv: no permission to write in"):
        run_batch(case.cine.parents[1], out)
    reason = run_case(case, SETTINGS, out).row["reason"]
    assert reason.startswith(f"Cannot write {out / 'a/labels.nii.gz'}: no permission to write in")
    assert ".cinetrack" not in reason
    assert not list((out / "a").iterdir())


def figures_of(path):
    figures = cinetrack.measure(cinetrack.read_case(path)).figures
    return {key: figure.value for key, figure in figures.items()}


def correct(path, change):
    """Save the case at `path` again, after `change`, and give the bytes of its two files."""
    written = cinetrack.write(path, change(cinetrack.read_case(path)), overwrite=True)
    return {file: file.read_bytes() for file in written}


def unchanged(files):
    return all(file.read_bytes() == content for file, content in files.items())


@pytest.mark.parametrize("first_run", [True, False])
def test_a_kill_between_the_labels_and_their_record_is_no_correction(case, out, first_run):
    record = out / "a/labels.nii.gz.cinetrack.json"
    if not first_run:
        run_case(case, SETTINGS, out)
        earlier = record.read_bytes()
    expected = run_case(case, OTHER_SETTINGS, out).row
    whole = record.read_bytes()
    ledger = json.loads((out / "a/case.json").read_bytes())
    (out / "a/case.json").write_text(json.dumps(ledger | {"measured": None, "row": {}}))
    record.unlink() if first_run else record.write_bytes(earlier)
    assert run_case(case, OTHER_SETTINGS, out) == ("tracked", expected)
    assert record.read_bytes() == whole


def test_the_lists_options_are_saved_with_the_labels_without_tracking_again(case, out):
    path = out / "a/labels.nii.gz"
    plain = run_case(case, SETTINGS, out).row
    date = path.stat().st_mtime_ns
    sized = case._replace(options=MeasureOptions(height_cm=180, weight_kg=80, end_diastole=1))
    action, row = run_case(sized, SETTINGS, out)
    assert (action, row["origin"], path.stat().st_mtime_ns) == ("measured", "tracked", date)
    assert row["lv_ef_percent"] < plain["lv_ef_percent"]
    assert figures_of(path).items() <= row.items()
    assert figures_of(path)["bsa_m2"] == 2
    assert run_case(sized, SETTINGS, out).action == "kept"

    assert run_case(case, SETTINGS, out) == ("measured", plain)
    assert cinetrack.read_case(path).options == MeasureOptions()


def test_a_saved_seed_keeps_what_the_batch_does_not_say(case, out, heart):
    run = cinetrack.track(heart.cine, heart.seed, "srs", params={"length_weight": 2.5})
    seed = cinetrack.Case.of(replace(run, label_names={3: "Höhle"}))
    seed = seed.with_choices({"height_cm": 180, "weight_kg": 50}, {"slice_step_mm": 20})
    cinetrack.write(case.seed, seed, overwrite=True)
    weighed = case._replace(options=MeasureOptions(weight_kg=80))
    assert run_case(weighed, OTHER_SETTINGS, out).row["bsa_m2"] == 2
    saved = cinetrack.read_result(out / "a/labels.nii.gz")
    assert (saved.method, saved.label_names) == ("srs", {3: "Höhle"})
    assert saved.own_params == {"length_weight": 2.5, "smoothness_weight": 0.5}
    assert saved.calibration == seed.calibration

    run_case(case, SETTINGS._replace(method="srs-dp"), out)
    assert cinetrack.read_result(out / "a/labels.nii.gz").method == "srs-dp"


def test_a_drawing_with_a_record_is_taken_as_whole_frames(case, out, heart):
    drawing = cinetrack.read_case(case.seed, cinetrack.read(case.cine))
    cinetrack.write(case.seed, drawing, overwrite=True)
    run_case(case, SETTINGS, out)
    anchors = cinetrack.read_result(out / "a/labels.nii.gz").anchors
    assert anchors.known(heart.end_systole, 0) == {1, 2, 3}


def test_a_corrected_case_has_its_own_choices_under_the_lists(case, out, heart):
    run_case(case, SETTINGS, out)

    def by_a_reader(saved):
        painted = saved.labels.copy()
        painted[2, 1, :3, :3] = 3
        saved = saved.with_strokes(painted)
        saved = saved.with_choices({"height_cm": 180, "weight_kg": 50, "end_diastole": 1})
        return replace(saved, review=cinetrack.Review(status="rejected", remark="Breathing"))

    files = correct(out / "a/labels.nii.gz", by_a_reader)
    row = run_case(case._replace(options=MeasureOptions(weight_kg=80)), SETTINGS, out).row
    assert (row["bsa_m2"], row["end_diastole"]) == (2, 1)
    assert (row["review"], row["review_remark"]) == ("rejected", "Breathing")
    assert "frame 2 of slice 1 are not tracked yet" in row["warnings"]
    assert "have changed" not in row["warnings"]
    assert unchanged(files)


def test_corrected_labels_of_other_images_fail_and_stay(case, out, heart):
    run_case(case, SETTINGS, out)
    files = correct(out / "a/labels.nii.gz", lambda saved: saved.with_choices({"end_diastole": 1}))
    cinetrack.write(case.cine, replace(heart.cine, data=heart.cine.data + 1), overwrite=True)
    action, row = run_case(case, SETTINGS, out)
    assert action == "failed"
    assert "labels.nii.gz was made on other images" in row["reason"]
    assert unchanged(files)


def test_a_new_release_tracks_again_but_tells_a_corrected_case_nothing(case, out, monkeypatch):
    run_case(case, SETTINGS, out)
    monkeypatch.setattr("cinetrack.cohort.work.__version__", "98")
    assert run_case(case, SETTINGS, out).action == "tracked"
    correct(out / "a/labels.nii.gz", lambda saved: saved.with_choices({"end_diastole": 1}))
    run_case(case, SETTINGS, out)
    monkeypatch.setattr("cinetrack.cohort.work.__version__", "99")
    action, row = run_case(case, SETTINGS, out)
    assert action == "measured"
    assert "have changed" not in row["warnings"]


def test_the_folder_of_a_later_release_is_left_alone(case, out):
    run_case(case, SETTINGS, out)
    (out / "a/case.json").write_text('{"version": 3, "written": {"new": "layout"}}')
    files = {file: file.read_bytes() for file in (out / "a").iterdir()}
    assert "is of version 3" in run_case(case, OTHER_SETTINGS, out).row["reason"]
    assert unchanged(files)


def test_a_seed_that_does_not_know_its_images_is_warned_of_a_misfit(case, out, heart):
    run = cinetrack.track(heart.cine, heart.seed)
    cinetrack.write(case.seed, replace(run, images_digest=None), overwrite=True)
    moved = np.roll(heart.cine.data, (7, -5), axis=(2, 3))
    cinetrack.write(case.cine, replace(heart.cine, data=moved), overwrite=True)
    with pytest.warns(UserWarning, match="do not follow the edges"):
        action, row = run_case(case, SETTINGS, out)
    assert (action, row["warnings"].count("do not follow the edges")) == ("tracked", 1)
