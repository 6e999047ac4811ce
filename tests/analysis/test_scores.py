import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import cinetrack
from cinetrack import Anchors, CinetrackError
from cinetrack.analysis.scores import Scores, score, score_plane
from cinetrack.cli import main


def squares(*shifts):
    labels = np.zeros((len(shifts), 1, 30, 30), np.uint8)
    for frame, shift in enumerate(shifts):
        if shift is not None:
            labels[frame, 0, 5:15, 5 + shift : 15 + shift] = 7
    return labels


def test_a_shifted_square_has_the_scores_worked_by_hand():
    first, second = squares(0, 2)[:, 0]
    scored = score_plane(first, second, pixel=(1.0, 1.5))
    assert scored.f == pytest.approx(0.8)
    assert scored.hd == pytest.approx(3.0)
    # Ten pixels are 1.5 mm from the other square, ten are 3 mm, and eighty are in it.
    assert scored.region_mad == pytest.approx(0.45)


def test_region_mad_is_the_papers_formula_over_all_pixels():
    first, second = np.random.default_rng(0).random((2, 12, 14)) < [[[0.6]], [[0.3]]]
    apart = cdist(np.argwhere(first) * (2, 1), np.argwhere(second) * (2, 1))
    expected = (apart.min(axis=0).mean() + apart.min(axis=1).mean()) / 2
    assert score_plane(first, second, (2, 1)).region_mad == pytest.approx(expected)


def test_only_frames_with_a_truth_count_and_anchors_stay_out_of_the_overall_score():
    anchors = Anchors.from_labels(squares(0, None, None))
    scores = score(squares(0, 9, 2), squares(0, None, 0), anchors=anchors)
    assert {frame: each.f for frame, each in scores.per_frame(7).items()} == {0: 1, 2: 0.8}
    assert scores.overall().f == scores.volume_f(7) == 0.8


def test_a_lost_outline_scores_nothing_and_is_counted():
    scores = score(squares(0, None), squares(0, 0))
    assert scores.overall() == (0.5, 0, 0, 0)
    (note,) = scores.notes
    assert "1 of 2 outlines" in note
    assert (note.kind, note.frames, note.slices) == ("unshared-outline", (1,), (0,))


def test_a_label_that_was_never_tracked_is_named_and_not_scored():
    truth = squares(0, 0)
    truth[..., 20:, 20:] = 2
    scores = score(squares(0, 0).astype(">f4"), truth)
    assert scores.label_numbers == [7]
    assert "label 2" in scores.notes[0]
    assert (scores.notes[0].kind, scores.notes[0].label) == ("unshared-label", 2)


def test_a_result_brings_its_anchors_and_spacing_unless_told_otherwise():
    truth = squares(0, 0)
    tracked = cinetrack.track(cinetrack.Cine(truth, (None, 1.0, 1.5)), squares(0, None))
    result = replace(tracked, labels=squares(0, 2))

    def f_and_hd(*both, **options):
        scores = score(*both, **options)
        return round(scores.overall().f, 6), scores.overall().hd, scores.unit

    assert f_and_hd(result, truth) == (0.8, 3, "mm")
    assert f_and_hd(result, truth, spacing_mm=(None, 4, 4)) == (0.8, 8, "mm")
    assert f_and_hd(result, truth, in_pixels=True) == (0.8, 2, "px")
    assert f_and_hd(result, truth, anchors=Anchors(truth.shape)) == (0.9, 1.5, "mm")
    typed = cinetrack.Case.of(result).with_choices(calibration={"pixel_width_mm": 5})
    assert f_and_hd(typed, truth) == (0.8, 10, "mm")
    # What a truth was tracked from says nothing of what the scored labels were given.
    assert f_and_hd(truth, result) == (0.9, 1.5, "mm")


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (squares(None, None), "truth is empty"),
        (squares(0, 0) // 7, "label 7 and the truth label 1"),
        (squares(0), r"must be \(2, 1, 30, 30\)"),
        (squares(0, 0) / 2, "whole numbers"),
    ],
)
def test_a_truth_that_cannot_score_is_refused(truth, message):
    with pytest.raises(CinetrackError, match=message):
        score(squares(0, 0), truth)


def test_no_motion_on_york_has_the_known_scores(data_dir):
    planes = []
    for path in (data_dir / "york").glob("*/labels.nii.gz"):
        truth = cinetrack.read_labels(path) == 3
        planes += score(np.broadcast_to(truth[0], truth[1:].shape), truth[1:]).planes
    overall = Scores(tuple(planes), "px").overall()
    assert (round(overall.f, 3), round(overall.mad, 2), round(overall.hd, 2)) == (0.795, 2.83, 6.12)


def test_the_command_scores_in_mm_or_pixels(tmp_path, capsys):
    like = cinetrack.Cine(squares(0, 0), (5, 1.0, 1.5))
    paths = [str(tmp_path / name) for name in ("a é.nii.gz", "truth.nii.gz")]
    cinetrack.write(paths[0], squares(0, 2), like=like)
    cinetrack.write(paths[1], squares(None, 0), like=like)
    assert main(["score", *paths, "-o", str(tmp_path / "scores.csv")]) == 0
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["frame"], row["f"], row["hd_mm"]) for row in csv.DictReader(file)]
    assert rows == [("1", "0.8", "3"), ("overall", "0.8", "3")]
    assert main(["score", *paths, "--pixels"]) == 0
    assert capsys.readouterr().out.split()[-3:] == ["0.300", "2.000", "0.800"]
