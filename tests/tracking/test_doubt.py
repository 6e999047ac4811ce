"""Each label has its own doubt, which rises with what is measured."""

import numpy as np
import pytest

from cinetrack import Cine, track
from cinetrack.tracking import state
from cinetrack.tracking.doubt import DOUBTFUL_LOSS, doubt_of, expected_error, pass_error
from cinetrack.tracking.result import DOUBTFUL


@pytest.mark.parametrize("preset", ["cardiac", "video"])
def test_only_the_label_in_trouble_is_doubted(make, preset):
    (left, one), (right, other) = make.discs([14] * 12), make.discs([14] * 6 + [0] * 6)
    images, truth = np.concatenate([left, right], 3), np.concatenate([one, 5 * other], 3)
    images, truth = np.repeat(images, 2, axis=1), np.concatenate([truth, 0 * truth], 1)
    result = track(Cine(images), make.only(truth, 0), preset=preset, params={"cyclic": False})
    assert result.label_doubt.keys() == {1, 5}
    assert result.label_doubt[1].max() < DOUBTFUL < result.label_doubt[5][6:, 0].min()
    np.testing.assert_array_equal(result.doubt, np.maximum(*result.label_doubt.values()))
    assert not result.doubt[0].any()
    assert not result.doubt[:, 1].any()


def test_a_label_has_no_doubt_where_it_is_drawn_and_another_is_not(make):
    images, truth = make.discs([14] * 6)
    seed = make.only(np.concatenate([truth, 2 * truth], 3), 0)
    seed[3, ..., :80] = truth[3]
    doubt = track(Cine(np.tile(images, 2)), seed, preset="video").label_doubt
    assert doubt[1][3, 0] == 0 < doubt[2][3, 0]


def test_the_doubt_is_a_half_at_the_doubtful_loss():
    # A circle of radius 10 that is off by e all round has a Dice of about 1 - e / 10.
    circle = np.full(3, np.pi * 100), np.full(3, np.pi * 20)
    doubt = doubt_of(10 * DOUBTFUL_LOSS * np.arange(3), *circle, np.ones(3))
    np.testing.assert_allclose(doubt, [0, 0.5, 0.75])


def test_a_fading_outline_is_doubted_the_most_half_way():
    doubt = doubt_of(np.zeros(3), np.full(3, 300), np.full(3, 60), np.array([1, 0.5, 0]))
    np.testing.assert_allclose(doubt, [0, 0.75, 0])


def test_the_passes_disagreement_counts_by_their_variances():
    ratios = np.array([1, 1 / 3, 0])
    error = expected_error(np.zeros(3), np.full(3, 4.0), ratios, 0)
    np.testing.assert_allclose(error, [2.5, 1.5, 0.5])


def test_a_dispute_between_flow_and_regions_lingers_and_fades():
    reports = np.zeros((12, state.COLUMNS))
    reports[:, state.AREA], reports[:, state.LENGTH], reports[2, state.DISPUTED] = 300, 60, 0.2
    error = pass_error(reports)
    assert not error[:2].any()
    assert error[2] > error[3] > 1 > 0.1 > error[-1]
