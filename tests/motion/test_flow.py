import numpy as np
import pytest
from scipy import ndimage

from cinetrack import TrackParams
from cinetrack.motion.flow import flows_between
from cinetrack.tracking.windows import kernel_settings

SETTINGS = kernel_settings(TrackParams(flow_warps=3, flow_sweeps=30))
TEXTURE = 2 * ndimage.gaussian_filter(
    np.random.default_rng(0).normal(size=(61, 70)), 3, mode="wrap"
)


def pair(shift):
    return np.array([TEXTURE, ndimage.shift(TEXTURE, shift, mode="grid-wrap")], np.float32)


@pytest.mark.parametrize("shift", [(0, 0), (0.3, -0.4), (-2, 3)])
def test_a_shift_is_found_from_the_earlier_frame_to_the_later(shift):
    (flow,), mismatch = flows_between(pair(shift), SETTINGS)
    # A tenth of a pixel, away from the edges where the texture comes in from outside.
    assert np.abs(flow[:, 12:-12, 12:-12].T - shift).mean() < 0.1
    assert mismatch < 0.05 * TEXTURE.var()


def test_the_flow_back_in_time_is_the_negative():
    images = pair((1, 2))
    forward, backward = (flows_between(one, SETTINGS)[0] for one in (images, images[::-1].copy()))
    np.testing.assert_allclose(backward, -forward, atol=1e-3)


@pytest.mark.parametrize(("levels", "rows"), [(3, 61), (1, 61), (3, 11)])
def test_a_rough_flow_is_found_even_where_the_pyramid_has_one_level(levels, rows):
    settings = kernel_settings(TrackParams(flow_levels=levels, flow_sweeps=30))
    (flow,), _ = flows_between(pair((0, 0.5))[:, :rows].copy(), settings, rough=True)
    assert flow[1, 2:-2, 12:-12].mean() == pytest.approx(0.5, abs=0.1)
