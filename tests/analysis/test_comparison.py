from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import CinetrackError
from cinetrack.analysis.comparison import compare
from cinetrack.analysis.scores import score


def test_comparing_gives_each_methods_own_result_and_scores(small_heart):
    cine, seed, truth = small_heart.cine, small_heart.seed, small_heart.truth
    done = []
    both = compare(cine, seed, truth, progress=lambda report: done.append(report.done))
    plain, prior = (cinetrack.track(cine, seed, method).labels for method in ("srs", "srs-dp"))
    assert np.array_equal(both.results["srs"].labels, plain)
    assert np.array_equal(both.results["srs-dp"].labels, prior)
    assert np.array_equal(both.disagreement, plain != prior)
    assert both.scores["srs"].overall(3).f == pytest.approx(
        score(plain[1:], truth[1:]).overall(3).f
    )
    assert [row[:2] for row in both.table().rows[:2]] == [(1, "SRS"), (1, "SRS+DP")]
    assert len(both.frame_table().rows) == 2 * 3 * 11
    assert done == sorted(done)


def test_comparing_without_a_truth_has_no_table(small_heart):
    with pytest.raises(CinetrackError, match="without a truth"):
        compare(small_heart.cine, small_heart.seed).table()


def test_a_result_serves_as_the_anchors_and_as_the_truth(small_heart):
    result = cinetrack.track(small_heart.cine, small_heart.seed)
    both = compare(small_heart.cine, result, result)
    assert both.results["srs"].anchors.frames == [0]
    assert both.scores["srs"].overall().f < both.scores["srs-dp"].overall().f == 1
    assert both.verdict().endswith("But this truth was tracked by SRS+DP, not drawn.")


def test_a_result_of_other_images_is_refused(small_heart):
    cine, seed = small_heart.cine, small_heart.seed
    own, other = cinetrack.track(cine, seed), cinetrack.track(cinetrack.Cine(cine.data // 2), seed)
    for arguments in (other, own), (seed, other):
        with pytest.raises(CinetrackError, match="other images"):
            compare(cine, *arguments)
    with pytest.raises(CinetrackError, match="different images"):
        score(own, other)


@pytest.fixture(scope="module")
def spoiled():
    heart = cinetrack.heart_with_artefacts()
    return heart, compare(heart.cine, heart.seed, heart.truth)


def test_the_prior_wins_on_the_sample_with_artefacts(spoiled):
    heart, both = spoiled
    plain, prior = (scores.per_frame() for scores in both.scores.values())
    assert both.winner() == "srs-dp"
    assert both.verdict().startswith("SRS+DP is closer to the truth")
    # Frame 3 is ghosted, and frame 16 is far from any ghost.
    assert prior[3].f > 0.9 > 0.8 > plain[3].f
    assert prior[16].f == pytest.approx(plain[16].f, abs=0.01)
    assert np.array_equal(heart.cine.data[16], cinetrack.beating_heart().cine.data[16])


def test_the_verdict_goes_by_the_scores_and_not_by_the_method(spoiled):
    plain, prior = spoiled[1].scores.values()
    swapped = replace(spoiled[1], scores={"srs": prior, "srs-dp": plain})
    dice = f"(Dice {prior.overall().f:.3f} against {plain.overall().f:.3f})."
    assert swapped.verdict() == f"SRS is closer to the truth {dice}"


def test_the_summary_has_each_ejection_fraction_and_the_true_one(spoiled):
    heart, both = spoiled
    header, (left, _, dice, mean, _) = both.summary()
    assert header == ("", "SRS", "SRS+DP", "Truth")
    for cell, labels in zip(left[1:], [*both.results.values(), heart.truth], strict=True):
        found = cinetrack.measure(labels, heart.cine, regional=False)
        assert cell == found.figures["lv_ef_percent"].text
    assert (dice[0], mean[1][-3:]) == ("Dice", " mm")


def test_the_share_that_differs_is_of_the_outlined_pixels(small_heart, monkeypatch):
    run = cinetrack.track(small_heart.cine, small_heart.seed)
    first, second = np.zeros((2, *run.labels.shape), np.uint8)
    first[:2, 0, :10, :10] = second[:2, 0, :10, :10] = 1
    first[1, 0, 0, :10], second[4, 1, :5, :10] = 2, 1
    runs = iter([first, second, first, first])
    monkeypatch.setattr(
        "cinetrack.analysis.comparison.track", lambda *_, **__: replace(run, labels=next(runs))
    )
    both = compare(small_heart.cine, small_heart.seed)
    assert (both.differing_share, both.largest_difference) == (60 / 250, (4, 1))
    assert both.difference == (
        "They differ on 24.0% of the outlined pixels, most on frame 4, slice 1, where SRS has no "
        "outline."
    )
    assert "same outlines" in compare(small_heart.cine, small_heart.seed).difference


def test_clean_images_are_a_tie_in_the_typed_spacing(small_heart):
    cine = cinetrack.Cine(small_heart.cine.data)
    case = cinetrack.Case.drawn(small_heart.seed, cine.geometry)
    case = case.with_choices(calibration={"pixel_width_mm": 2, "pixel_height_mm": 2})
    both = compare(cine, case, small_heart.truth)
    assert both.winner() is None
    assert both.verdict().startswith("A tie")
    assert both.scores["srs"].unit == "mm"


def test_a_truth_that_was_given_as_the_seed_gives_no_verdict(small_heart):
    both = compare(small_heart.cine, small_heart.seed, small_heart.seed)
    assert both.verdict().startswith("No verdict")


def test_what_is_no_heart_has_no_ejection_fraction():
    y, x = np.indices((48, 64))
    truth = np.array([np.hypot(y - 24, x - 14 - 3 * t) < 10 - t / 3 for t in range(10)])[:, None]
    seed = truth * (np.arange(10) == 0)[:, None, None, None]
    both = compare(cinetrack.Cine(truth * 100.0), seed.astype("u1"), truth.astype("u1"))
    assert [row[0] for row in both.summary().rows] == ["Dice", "Mean distance", "Largest distance"]
    assert " px" in str(both)
