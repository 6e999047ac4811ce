import numpy as np
import pytest

from cinetrack.heart import LABEL_NAMES, LEFT_VENTRICLE, MYOCARDIUM
from cinetrack.phantoms.heart import beating_heart


@pytest.mark.parametrize("label", LABEL_NAMES)
def test_exact_volumes_agree_with_the_true_labels(label):
    phantom = beating_heart(size=300, pixel_aspect=1.5, frames=5, slices=3)
    counted = (phantom.truth == label).sum(axis=(1, 2, 3)) * np.prod(phantom.cine.spacing_mm) / 1000
    # Counting pixels of under a millimetre is good to about this.
    np.testing.assert_allclose(counted, phantom.volumes_ml[label], rtol=0.01)


def test_the_cavity_empties_and_the_wall_keeps_its_volume():
    phantom = beating_heart(size=32)
    cavity, wall = phantom.volumes_ml[LEFT_VENTRICLE], phantom.volumes_ml[MYOCARDIUM]
    assert (cavity.argmax(), cavity.argmin()) == (0, phantom.end_systole)
    assert 1 - cavity.min() / cavity.max() == pytest.approx(0.6, abs=0.01)
    np.testing.assert_allclose(wall, wall[0])


def test_the_seed_is_the_first_frame_of_the_truth():
    phantom = beating_heart(size=32, frames=3)
    np.testing.assert_array_equal(phantom.seed[0], phantom.truth[0])
    assert not phantom.seed[1:].any()


def test_the_random_seed_alone_chooses_the_noise():
    first, again, other = (beating_heart(size=32, random_seed=seed).cine.data for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("dark_blood", [False, True])
def test_blood_is_bright_or_dark(dark_blood):
    phantom = beating_heart(size=64, frames=1, slices=1, dark_blood=dark_blood)
    blood, muscle = (
        phantom.cine.data[phantom.truth == label].mean() for label in (LEFT_VENTRICLE, MYOCARDIUM)
    )
    assert (blood < muscle) == dark_blood
