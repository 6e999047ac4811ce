import numpy as np
import pytest

from cinetrack import Cine, track
from cinetrack.tracking.heartbeat import judge_cycle


@pytest.mark.parametrize(
    ("frames", "interval_ms", "expected"),
    [
        (np.arange(20), None, True),
        (np.arange(20), 40, True),
        (np.arange(15), 40, True),  # prospective gating misses the end
        (np.arange(20), 1000, False),
        (np.arange(10), None, False),
        (np.arange(40) % 20, None, False),
        (np.arange(2), None, False),
    ],
)
def test_the_cycle_is_judged_from_timing_and_images(make, frames, interval_ms, expected):
    images, _ = make.discs(make.beat(20, 12))
    assert judge_cycle(Cine(images[frames], None, interval_ms)).one_heartbeat is expected


def test_a_bolus_is_not_a_heartbeat(make):
    _, masks = make.discs([15] * 30)
    time = np.arange(30) / 8
    level = time**2 * np.exp(-2 * time) + 0.09 * (1 - np.exp(-time))
    assert not judge_cycle(Cine(masks * level[:, None, None, None])).one_heartbeat


def test_the_verdict_can_be_overridden(heart):
    assert not track(heart.cine, heart.seed, params={"cyclic": False}).cyclic


def test_bright_first_frames_are_still_a_heartbeat(heart):
    settling = 1 + 0.6 * np.exp(-np.arange(20) / 1.2)
    assert judge_cycle(Cine(heart.cine.data * settling[:, None, None, None])).one_heartbeat


@pytest.mark.parametrize("seed", range(10))
def test_where_only_noise_changes_the_timing_decides(seed):
    images = np.random.default_rng(seed).normal(size=(20, 60, 60))
    assert not judge_cycle(Cine(images)).one_heartbeat
    assert judge_cycle(Cine(images, None, 40)).one_heartbeat


def test_a_small_heart_in_heavy_noise_is_a_heartbeat(make):
    images, _ = make.discs(make.beat(14, 9), shape=(256, 256), noise=0.15)
    assert judge_cycle(Cine(images)).one_heartbeat
