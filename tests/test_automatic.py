"""Automatic outlines never pass for drawn ones, wherever they go."""

import csv
import pickle

import numpy as np
import pytest

import cinetrack
from cinetrack import Anchors, Case
from cinetrack.cli import main
from cinetrack.cohort.inputs import CaseInputs
from cinetrack.cohort.work import Settings, run_case
from cinetrack.io.cases import read_heart

FOUND = [(0, 0), (0, 1), (0, 2)]


@pytest.fixture(scope="module")
def cine(small_heart):
    return small_heart.cine


@pytest.fixture(scope="module")
def labels(cine):
    return cinetrack.outline_heart(cine)


def test_a_run_takes_over_their_doubt_and_its_figures_say_so(cine, labels):
    result = cinetrack.track(cine, labels)
    assert result.anchors.automatic == FOUND
    assert result.label_doubt[3][0, 1] == pytest.approx(result.anchors.automatic_doubt(0, 1)[3])
    assert result.doubt[0].min() > 0
    found = cinetrack.measure(result, cine)
    assert (found.drawn_frames, found.automatic_frames) == ((), (0,))
    assert "automatic" in [warning.kind for warning in found.warnings]


def test_a_changed_label_is_corrected_and_the_others_stay_automatic(cine, labels, tmp_path):
    painted = labels.copy()
    painted[0, 1, 0, 0] = 3
    painted[0, 1, 0, 5] = 7
    origins = {1: "automatic", 2: "automatic", 3: "corrected", 7: "drawn"}
    assert Anchors.from_labels(painted).origins(0, 1) == origins
    seed = Case.automatic(cine).with_strokes(np.asarray(painted)).with_whole_frames()
    case = seed.track(cine)
    assert case.label_doubt[3][0, 1] == 0 < case.label_doubt[1][0, 1]
    painted = case.labels.copy()
    painted[2, 1, -1, -1] = 1
    case = case.with_strokes(painted)
    assert (case.anchors.corrected, case.anchors.origins(2, 1)) == (
        [(0, 1), (2, 1)],
        {1: "corrected"},
    )
    for name, own in ("seed.nii.gz", seed), ("run.nii.gz", case):
        cinetrack.write(tmp_path / name, own, like=cine)
        opened = cinetrack.read_case(tmp_path / name, cine).anchors
        assert opened.origins(0, 1) == origins
        assert not opened.differences(own.anchors)


def test_they_stay_automatic_when_pickled_completed_or_cut_down_to_fewer_labels(labels):
    left = labels.copy()
    left[left == 1] = 0
    for anchors in (
        Anchors.from_labels(pickle.loads(pickle.dumps(labels))),
        Anchors.whole_frames(labels),
        Anchors.from_labels(left),
        Anchors.from_labels(labels).without(0, 1, [1]),
    ):
        assert anchors.automatic == FOUND


def test_what_is_computed_from_the_labels_is_plain(labels):
    assert type(labels == 3) is np.ndarray
    assert isinstance(labels.max(), np.uint8)


@pytest.mark.parametrize("tracked", [False, True])
def test_the_record_keeps_them_automatic(cine, labels, tmp_path, tracked):
    path = tmp_path / "saved.nii.gz"
    cinetrack.write(path, cinetrack.track(cine, labels) if tracked else labels, like=cine)
    anchors = cinetrack.read_case(path, cine).anchors
    assert anchors.automatic == FOUND
    assert not anchors.differences(Anchors.from_labels(labels))


def test_the_command_needs_no_seed(cine, labels, tmp_path, capsys):
    source, out = str(tmp_path / "cine.nii.gz"), str(tmp_path / "out.nii.gz")
    cinetrack.write(source, cine)
    assert main(["track", source, "-o", out]) == 0
    assert "automatically on frame 0" in capsys.readouterr().out
    case = cinetrack.read_case(out)
    assert (case.anchors.automatic, case.label_names[3]) == (FOUND, "left ventricle")
    np.testing.assert_array_equal(case.labels[0], labels[0])
    assert main(["track", source, "-o", out, "--frame", "2", "--overwrite"]) == 0
    assert cinetrack.read_case(out).anchors.frames == [2]


@pytest.mark.parametrize("source", ["cohort", "list.csv"])
def test_a_cohort_needs_no_seeds(small_heart, cine, tmp_path, source):
    noise = cinetrack.Cine(np.random.default_rng(0).random(cine.shape), cine.spacing_mm)
    for name, images in ("heart", cine), ("noise", noise):
        cinetrack.write(tmp_path / "cohort" / name / "cine.nii.gz", images)
    rows = "".join(f"{name};cohort/{name}/cine.nii.gz\n" for name in ("heart", "noise"))
    (tmp_path / "list.csv").write_text(f"Images\ncase;cine\n{rows}")
    cinetrack.run_batch(tmp_path / source, tmp_path / "out", workers=1)
    with (tmp_path / "out" / "cohort.csv").open(encoding="utf-8-sig") as file:
        heart, noise = csv.DictReader(file)
    assert [heart[key] for key in ("origin", "automatic_frames", "drawn_frames")] == [
        "automatic",
        "0",
        "",
    ]
    sizes = (small_heart.truth == 3).sum(axis=(1, 2, 3))
    assert float(heart["lv_ef_percent"]) == pytest.approx(100 * (1 - sizes.min() / sizes[0]), abs=4)
    assert "No heart was found" in noise["reason"]


def test_resuming_finds_the_heart_again_only_for_a_new_frame(cine, tmp_path, monkeypatch):
    cinetrack.write(tmp_path / "cine.nii.gz", cine)
    given = CaseInputs("heart", tmp_path / "cine.nii.gz", None)
    settings = Settings(None, None, {}, None, True)
    assert run_case(given, settings, tmp_path).action == "tracked"
    with monkeypatch.context() as patch:
        patch.delattr(cinetrack.Case, "automatic")
        assert run_case(given, settings, tmp_path).action == "kept"
    assert run_case(given._replace(frame=1), settings, tmp_path).row["automatic_frames"] == [1]


def test_a_scanners_folder_whose_largest_stack_is_no_heart_gives_the_one_that_is(
    cine, scanner, tmp_path
):
    scanner.spacing_mm, scanner.interval_ms = cine.spacing_mm, cine.frame_interval_ms
    larger = np.random.default_rng(0).integers(0, 4000, np.add(cine.shape, (0, 0, 4, 4)), np.uint16)
    for series, data in enumerate((larger, cine.data), 1):
        places = np.ndindex(data.shape[:2])
        folder = scanner.save([scanner.image(*at, series, data[at]) for at in places])
    found, case = read_heart(folder)
    assert (found.shape, case.anchors.automatic) == (cine.shape, FOUND)
    with pytest.raises(cinetrack.CinetrackError, match="No heart"):
        read_heart(folder, series=1)

    batch = CaseInputs("a", folder, None), Settings(None, None, {}, None, True), tmp_path / "out"
    assert [run_case(*batch).action for _ in range(2)] == ["tracked", "kept"]
    labels = tmp_path / "out/a/labels.nii.gz"
    cinetrack.write(labels, cinetrack.read_case(labels).reviewed("accepted"), overwrite=True)
    assert run_case(*batch).row["review"] == "accepted"


def test_two_phases_are_both_outlined_and_a_slice_that_is_left_is_absent():
    heart = cinetrack.whole_heart(views=())
    phases = [0, (heart.truth == 3).sum(axis=(1, 2, 3)).argmin()]
    pair = cinetrack.Cine(heart.cine.data[phases], heart.cine.spacing_mm)
    case = Case.automatic(pair).track(pair)
    found = cinetrack.measure(case, pair)
    true = heart.ejection_fractions_percent[3]
    assert found.figures["lv_ef_percent"].value == pytest.approx(true, abs=3)
    assert (found.automatic_frames, found.drawn_frames) == ((0, 1), ())
    top = np.flatnonzero((case.labels[0] == 3).any(axis=(1, 2)))[0]
    assert 3 not in case.labels[1, top] and case.anchors.origins(1, top)[3] == "automatic"
    assert "only-the-seed" not in [note.kind for note in case.notes]
    assert Case.automatic(pair, 0).anchors.frames == Anchors.from_labels(case.labels[:1]).frames
