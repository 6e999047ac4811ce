import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from cinetrack.curves.smoothing import smoothed


def test_each_curve_is_smoothed_on_its_own_as_scipy_does():
    values = np.random.default_rng(0).normal(size=(54, 2))
    given = values.copy()
    found = smoothed(values, 2, np.array([0, 30, 30, 50, 54]), closed=np.array([1, 0, 0, 1], bool))
    expected = [
        gaussian_filter1d(part, 2, axis=0, mode=mode, radius=6)
        for part, mode in zip(np.split(values, [30, 50]), ["wrap", "mirror", "wrap"], strict=True)
    ]
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-5)
    np.testing.assert_array_equal(values, given)


@pytest.mark.parametrize("count", [0, 1, 20])
def test_with_its_slope_kept_a_straight_line_stays(count):
    line = 3.0 * np.arange(count)
    np.testing.assert_allclose(smoothed(line, 3, closed=False, keep_slope=True), line, atol=1e-4)
