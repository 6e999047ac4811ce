import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock

import cinetrack
from cinetrack import CinetrackError, CohortReview
from cinetrack.cohort.ahead import ReadAhead, place_to_check
from cinetrack.cohort.inputs import CaseInputs
from cinetrack.cohort.work import Settings, run_case


@pytest.fixture
def review(batch_results, out):
    shutil.copytree(batch_results, out)
    return CohortReview(out, batch_results.parent / "study")


@pytest.fixture
def again(batch_results, out):
    """What another batch would do for one case."""

    def again(name):
        folder = batch_results.parent / "study" / name
        given = CaseInputs(name, folder / "cine.nii.gz", folder / "seed.nii.gz")
        return run_case(given, Settings(None, None, {}, None, True), out)

    return again


def corrected(case):
    labels = case.labels.copy()
    labels[0, 1][labels[0, 1] == 2] = 3
    return case.with_strokes(labels)


def test_the_worst_come_first_with_their_reasons_and_a_review_resumes(review, out, table):
    assert next(iter(review.entries.values()))[:2] == ("empty", "failed")
    assert "no outline to start from" in review.entries["empty"].reason
    labels = (out / "001/labels.nii.gz").read_bytes()
    review.reject("empty", '=HYPERLINK("x"), née\nbad')
    review.accept("001")
    assert CohortReview(out).next_unreviewed() == "b"
    assert CohortReview(out).entries["empty"].remark == '=HYPERLINK("x"), née\nbad'
    assert table()["empty"]["review_remark"].startswith("'=")
    assert (table()["001"]["review"], table()["001"]["origin"]) == ("accepted", "tracked")
    assert cinetrack.read_case(out / "001/labels.nii.gz").review.status == "accepted"
    assert (out / "001/labels.nii.gz").read_bytes() == labels


def test_another_batch_keeps_the_verdicts_and_the_origin(review, again):
    review.accept("b", "fine")
    review.reject("empty", "no heart")
    row = again("b").row
    assert (row["review"], row["review_remark"], row["origin"]) == ("accepted", "fine", "tracked")
    assert again("empty").row["review_remark"] == "no heart"


def test_a_correction_is_tracked_and_measured_and_the_verdict_lapses(review, out, table):
    review.accept("b", "fine")
    before, opened = table(), review.open("b")
    saved = review.save(opened, corrected(opened.case))
    stored, row = cinetrack.read_case(out / "b/labels.nii.gz"), table()["b"]
    assert not stored.untracked and np.array_equal(stored.labels, saved.case.labels)
    assert (stored.labels[1, 1] == 3).sum() > (opened.case.labels[1, 1] == 3).sum()
    fraction = cinetrack.measure(stored, opened.cine, regional=False).figures["lv_ef_percent"].value
    assert float(row["lv_ef_percent"]) == pytest.approx(fraction)
    assert abs(float(before["b"]["lv_ef_percent"]) - fraction) > 5
    assert (row["review"], row["review_remark"], row["origin"]) == (
        "unreviewed",
        "fine",
        "corrected",
    )
    assert before["001"].items() <= table()["001"].items()
    with pytest.raises(CinetrackError, match="changed elsewhere"):
        review.save(opened, verdict="accepted")


def test_the_verdict_and_the_figures_lapse_with_a_correction_outside_the_review(review, out, table):
    review.accept("b")
    before = float(table()["b"]["lv_edv_ml"])
    cinetrack.write(out / "b/labels.nii.gz", corrected(review.open("b").case), overwrite=True)
    later = CohortReview(out)
    assert (later.entries["b"].verdict, later.entries["b"].lv_ef_percent) == ("unreviewed", None)
    later.update_table()
    assert float(table()["b"]["lv_edv_ml"]) > 1.1 * before


def test_old_figures_never_stand_under_the_verdict_on_a_correction(review, out, table, monkeypatch):
    monkeypatch.setattr("cinetrack.cohort.review._LOCK_WAIT_S", 0)
    before, opened = float(table()["b"]["lv_edv_ml"]), review.open("b")
    review.save(opened, corrected(opened.case), verdict="accepted", update_table=False)
    assert CohortReview(out).table_is_behind
    figures = out / "b/measurements.csv"
    figures.unlink()
    figures.mkdir()
    with FileLock(out / ".cohort.lock"), pytest.raises(CinetrackError, match="batch is writing"):
        review.update_table()
    with pytest.raises(CinetrackError, match=r"measurements\.csv"):
        review.update_table()
    row = table()["b"]
    assert (row["review"], row["status"], row["lv_edv_ml"]) == ("accepted", "doubtful", "")
    figures.rmdir()
    CohortReview(out).update_table()
    assert table()["b"]["review"] == "accepted" and float(table()["b"]["lv_edv_ml"]) > 1.1 * before
    assert not CohortReview(out).table_is_behind


def test_a_failed_case_is_outlined_in_place_and_stays_mended(review, table, again):
    opened = review.open("empty")
    with pytest.raises(CinetrackError, match="no outlines"):
        review.accept("empty")
    drawn = cinetrack.Case.drawn(review.open("b").case.anchors.labels, opened.cine.geometry)
    review.save(opened, drawn, verdict="accepted")
    row = table()["empty"]
    assert row["status"] != "failed" and (row["reason"], row["folder"]) == ("", "empty")
    assert again("empty").row["lv_ef_percent"] == pytest.approx(float(row["lv_ef_percent"]))


def test_nothing_is_saved_while_a_batch_runs_and_a_late_table_catches_up(
    review, out, table, monkeypatch
):
    monkeypatch.setattr("cinetrack.cohort.review._LOCK_WAIT_S", 0)
    review.save(review.open("b"), verdict="accepted", update_table=False)
    with FileLock(out / ".cohort.lock"), pytest.raises(CinetrackError, match="batch is writing"):
        review.accept("001")
    later = CohortReview(out)
    assert [later.entries[name].verdict for name in ("001", "b")] == ["unreviewed", "accepted"]
    later.update_table()
    assert table()["b"]["review"] == "accepted"


def test_a_table_from_a_spreadsheet_or_none_at_all_will_do(review, out, table):
    rows = [row | {"case": name.lstrip("0"), "mine": "é"} for name, row in table().items()]
    with (out / "cohort.csv").open("w", encoding="cp1252", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows([*rows, {"case": "Total"}])
    assert set(CohortReview(out).entries) == set(review.entries)
    CohortReview(out).accept("001")
    with (out / "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["case"]: row for row in csv.DictReader(file, delimiter=";")}
    assert len(rows) == 4 and (rows["001"]["review"], rows["001"]["mine"]) == ("accepted", "é")
    (out / "cohort.csv").unlink()
    CohortReview(out).accept("b")
    assert {name: row["review"] for name, row in table().items()} == dict.fromkeys(
        ["001", "b"], "accepted"
    )


def test_images_that_have_moved_are_found_or_asked_for(batch_results, tmp_path, monkeypatch):
    monkeypatch.setenv("CINETRACK_HOME", str(tmp_path / "a colleague"))
    shutil.copytree(batch_results, tmp_path / "alone/results")
    review = CohortReview(tmp_path / "alone/results")
    assert review.open("b").cine is review.open("empty").cine is None
    review.locate(batch_results.parent / "study/001/cine.nii.gz", "b")
    with pytest.raises(CinetrackError, match="no images"):
        review.accept("b")
    review.locate(batch_results.parent / "study")
    assert review.open("b").cine and review.open("empty").cine

    monkeypatch.setenv("CINETRACK_HOME", str(tmp_path / "another"))
    both = shutil.copytree(batch_results.parent, tmp_path / "both")
    cine = CohortReview(both / "results").open("empty").cine
    assert cine.source.path == both / "study/empty/cine.nii.gz"


def test_a_case_that_changed_after_it_was_read_ahead_is_read_again(review):
    ahead = ReadAhead(review)
    ahead.expect("b")
    ahead._coming["b"].result()
    review.reject("b")
    assert ahead.take("b").opened.review.status == "rejected"


def test_the_place_to_check_is_where_the_figures_are_at_stake(review):
    (_, _, case, *_), found = ReadAhead(review).take("b")
    doubt = np.zeros_like(case.doubt)
    doubt[3, 0], doubt[5, 1] = 1, 0.6
    case, risk = replace(case, doubt=doubt), cinetrack.Note("", "doubtful-phase", 3, [5], [0, 1])
    assert place_to_check(case, replace(found, warnings=())) == (3, 0)
    assert place_to_check(case, replace(found, warnings=(risk,))) == (5, 1)
