import numpy as np
import pytest
from scipy import ndimage

from benchmarks.ridge_scenes import render, ring
from cinetrack.ridges.filters import blur, gaussian_taps, noise_level, null_covariance
from cinetrack.ridges.tracker import track_ridges

NOISE = np.random.default_rng(0).normal(size=(600, 600)).astype(np.float32)


@pytest.mark.parametrize("shape", [(37, 53), (3, 4)])
def test_blur_is_a_mirrored_convolution(shape):
    image = NOISE[: shape[0], : shape[1]].copy()
    taps = gaussian_taps(2.0)
    expected = ndimage.convolve1d(ndimage.convolve1d(image, taps, 0), taps, 1)
    np.testing.assert_allclose(blur(image, 2.0), expected, atol=1e-5)


def test_null_covariance_is_that_of_filtered_noise():
    blurred = blur(NOISE, 2.0)
    pair = [np.diff(blurred, 2, axis=0)[:, 1:-1].ravel(), np.diff(blurred, 2, axis=1)[1:-1].ravel()]
    np.testing.assert_allclose(np.cov(pair), null_covariance(2.0), rtol=0.06)


def test_noise_is_estimated_beside_ridges_and_a_masked_background():
    image = render([ring(0)], contrast=0.5, noise=0.1).stack[0]
    image = np.pad(image, 80)
    assert noise_level(image, blur(image, 1.7), 1.7) == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("width", [3, 5, 10])
@pytest.mark.parametrize("seeded", [True, False])
def test_width_is_estimated(width, seeded):
    phantom = render([ring(0)], width_px=width, contrast=5)
    result = track_ridges(phantom.stack, phantom.seed if seeded else None)
    assert result.params.width_px == pytest.approx(width, rel=0.15)
