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


def test_a_result_of_other_images_is_refused(small_heart):
    cine, seed = small_heart.cine, small_heart.seed
    own, other = cinetrack.track(cine, seed), cinetrack.track(cinetrack.Cine(cine.data // 2), seed)
    for arguments in (other, own), (seed, other):
        with pytest.raises(CinetrackError, match="other images"):
            compare(cine, *arguments)
    with pytest.raises(CinetrackError, match="different images"):
        score(own, other)
