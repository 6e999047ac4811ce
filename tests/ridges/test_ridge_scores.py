import numpy as np
import pytest

from benchmarks.ridge_scores import score_ridges


def test_score_counts_pixels_within_one_and_a_half():
    truth, found = np.zeros((2, 1, 9, 12), bool)
    truth[0, 2, :10] = found[0, 3, :3] = found[0, 1, 6] = found[0, 4, 8:] = True
    assert score_ridges(found, truth) == pytest.approx((7 / 12, 0.5, 0.7, 2))
