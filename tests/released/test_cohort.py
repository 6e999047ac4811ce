"""A cohort folder of the first release is taken up where it was left."""

import csv

import numpy as np

import cinetrack


def table_in(folder):
    with (folder / "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def test_corrections_stay_and_every_figure_comes_back(stored):
    out = stored / "cohort"
    before, labels = table_in(out), cinetrack.read_labels(out / "plain/labels.nii.gz")
    corrected = {path: path.read_bytes() for path in out.glob("corrected/labels.*")}
    assert len(corrected) == 2

    report = cinetrack.run_batch(stored / "cases.csv", out, workers=1)
    assert report.counts == {"tracked": 1, "measured": 1}
    assert {path: path.read_bytes() for path in corrected} == corrected
    # The other case is tracked again, by this release's solver.
    changed = cinetrack.read_labels(out / "plain/labels.nii.gz") != labels
    assert changed.sum() < 0.05 * np.count_nonzero(labels)
    after = table_in(out)
    assert before["corrected"].pop("withheld") in after["corrected"]["withheld"]
    # The verdict is this release's: one doubtful plane of a phase is no longer a risk.
    verdicts = [
        (table["corrected"].pop("status"), table["corrected"].pop("warnings"))
        for table in (before, after)
    ]
    assert [status for status, _ in verdicts] == ["doubtful", "ok"]
    assert all("The stack may cut off" in warnings for _, warnings in verdicts)
    assert before["corrected"].items() <= after["corrected"].items()
    assert all(after["plain"][column] for column, value in before["plain"].items() if value)
    assert cinetrack.run_batch(stored / "cases.csv", out, workers=1).counts == {"kept": 2}


def test_a_corrected_case_is_told_of_a_change_after_the_upgrade(stored):
    out = stored / "cohort"
    for method, told in (None, False), ("srs", True):
        cinetrack.run_batch(stored / "cases.csv", out, method=method, workers=1)
        assert ("have changed" in table_in(out)["corrected"]["warnings"]) == told


def test_it_can_be_reviewed(stored):
    out = stored / "cohort"
    cinetrack.CohortReview(out, stored / "cases.csv").accept("plain", "fine")
    row = table_in(out)["plain"]
    assert (row["review"], row["review_remark"], row["origin"]) == ("accepted", "fine", "tracked")
