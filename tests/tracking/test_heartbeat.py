import numpy as np
import pytest

from benchmarks import cases, spoiling
from cinetrack import Anchors, Cine, beating_heart, track
from cinetrack.tracking.choosing import rhythm_round
from cinetrack.tracking.heartbeat import judge_rhythm


def judged(images, masks, interval_ms=None, frame=0):
    return judge_rhythm(Cine(images, None, interval_ms), frame, masks[frame] > 0)


@pytest.mark.parametrize(
    ("frames", "interval_ms", "is_heart", "beats"),
    [
        (np.arange(20), None, True, 1),
        (np.arange(20), 40, True, 1),
        (np.arange(20), 6, True, 1),  # a mouse
        (np.arange(16), 40, True, 1),  # prospective gating misses the end
        (np.arange(22) % 20, None, True, 1),
        (np.arange(40) % 20, None, True, 2),
        (np.arange(70) % 20, 45, True, 3.5),
        (np.arange(900) % 20, 45, True, 45),
        ([0, 10], None, True, 0),
        ([0, 10], 60_000, False, 0),
        (np.arange(20), 2000, False, 0),
        (np.arange(60) % 20, 200, False, 0),  # breathing
        (np.arange(10), None, False, 0),
    ],
)
def test_beats_are_counted_from_timing_and_images(make, frames, interval_ms, is_heart, beats):
    images, masks = make.discs(make.beat(20, 12))
    rhythm = judged(images[frames], masks, interval_ms)
    assert (rhythm.is_heart, rhythm.beats) == (is_heart, beats)


def test_one_beat_may_start_on_any_frame(heart):
    for start in range(20):
        images, masks = (np.roll(each, -start, axis=0) for each in (heart.cine.data, heart.truth))
        assert judged(images, masks).beats == judged(images, masks, frame=9).beats == 1


def test_only_the_outlined_place_counts(make):
    beating, beating_masks = make.discs(make.beat(20, 12))
    growing, growing_masks = make.discs(np.linspace(12, 25, 20))
    images, none = np.concatenate([beating, growing], axis=3), np.zeros_like(beating_masks)
    assert judged(images, np.concatenate([beating_masks, none], axis=3)).beats == 1
    assert not judged(images, np.concatenate([none, growing_masks], axis=3)).is_heart


def test_a_bolus_is_not_a_heartbeat(heart):
    time = np.maximum(np.arange(36) - 6, 0) / 8
    level = time**2 * np.exp(-2 * time) + 0.09 * (1 - np.exp(-time))
    images = 0.02 * heart.cine.data[0] + (heart.truth[0] == 3) * 900 * level[:, None, None, None]
    assert "contrast" in judged(images, heart.truth).reason


def test_a_ball_through_its_slices_is_not_a_heartbeat(make):
    images, masks = make.discs(np.sqrt(np.maximum(100 - (np.arange(30) - 15) ** 2, 0)) * 2)
    assert not judged(images, masks, frame=15).is_heart


def test_hot_pixels_do_not_hide_a_heartbeat(heart):
    images = heart.cine.data.astype(np.float32)
    images[np.random.default_rng(0).random(images.shape) < 0.0005] = 30 * images.max()
    assert judged(images, heart.truth).beats == 1


def test_bright_first_frames_are_still_a_heartbeat(heart):
    settling = 1 + 0.6 * np.exp(-np.arange(20) / 1.2)
    assert judged(heart.cine.data * settling[:, None, None, None], heart.truth).beats == 1


@pytest.mark.parametrize("seed", range(10))
def test_where_only_noise_changes_the_timing_decides(seed):
    images, masks = np.random.default_rng(seed).normal(size=(20, 60, 60)), np.ones((1, 1, 60, 60))
    assert not judged(images, masks).is_heart
    assert judged(images, masks, 40).beats == 1


def test_a_small_heart_in_heavy_noise_is_a_heartbeat(make):
    assert judged(*make.discs(make.beat(14, 9), shape=(256, 256), noise=0.3)).beats == 1


@pytest.mark.parametrize("label", [1, 2, 3])
@pytest.mark.parametrize("dark_blood", [False, True])
def test_any_part_of_any_heart_will_do(label, dark_blood):
    heart = beating_heart(size=64, frames=8, slices=1, dark_blood=dark_blood)
    assert judged(heart.cine.data, heart.truth == label).beats == 1


@pytest.mark.parametrize("kind", spoiling.KINDS)
def test_spoiled_frames_do_not_hide_a_heartbeat(heart, kind):
    masks = heart.truth[:, 1:2] == 3
    for seed in range(4):
        images = spoiling.spoil(heart.cine.data[:, 1], masks[0, 0], kind, seed)
        assert judged(images, masks).beats == 1


def test_every_real_cine_is_one_beat_from_any_frame_and_three_when_played_thrice(data_dir):
    rng = np.random.default_rng(0)
    for case in cases.acdc(data_dir) + cases.york(data_dir):
        images, count = case.cine.data, case.cine.shape[0]
        # One slice of York fills so abruptly that a start on its frame 12 leaves a gap.
        for start in range(count if case.cine.shape[1] > 1 else 8):
            rolled = Cine(np.roll(images, start, axis=0))
            assert judge_rhythm(rolled, start, case.truth[0] > 0).beats == 1
        thrice = np.concatenate([images] * 3).astype(np.float32)
        thrice += 4 * rng.standard_normal(thrice.shape, np.float32)
        assert judged(thrice, case.truth).beats == pytest.approx(3, abs=0.2)


def test_real_beats_are_counted_through_breathing(data_dir):
    rng = np.random.default_rng(0)
    for case in cases.york(data_dir)[::4]:
        frames = np.concatenate([np.arange(rng.integers(18, 21)) for _ in range(8)])
        shifts = np.rint(4 * np.sin(np.arange(len(frames)) / 14)).astype(int)
        images = [np.roll(case.cine.data[t], by, 1) for t, by in zip(frames, shifts, strict=True)]
        assert judged(np.array(images), case.truth).beats == pytest.approx(8, abs=0.5)


@pytest.mark.parametrize("kind", ["speech", "cells", "tumours", "liver"])
def test_other_real_sequences_are_no_heart_even_with_no_timing(data_dir, kind):
    for path in (data_dir / "sequences" / kind).glob("*.npz"):
        with np.load(path) as file:
            assert not judged(file["frames"], file["truth"][:, None], None, file["start"]).is_heart


def test_real_videos_are_no_heart(data_dir):
    for case in cases.davis(data_dir).values():
        assert not rhythm_round(case.cine, Anchors.from_labels(case.seed)).is_heart


@pytest.mark.parametrize(("scale", "offset"), [(1, 2**40), (1e-30, 0), (1e300, 0)])
def test_the_scale_of_the_grey_levels_does_not_count(heart, scale, offset):
    assert judged(heart.cine.data.astype(np.int64) * scale + offset, heart.truth).beats == 1


def test_half_a_beat_is_a_heart_by_its_ventricle_and_a_shrinking_cell_is_not(heart, make):
    cine, seed = Cine(heart.cine.data[:7]), make.only(heart.truth[:7], 0)
    result = track(cine, seed)
    assert (result.preset, result.cyclic, result.rhythm.beats) == ("cardiac", False, 0)
    assert not judge_rhythm(Cine(cine.data, None, 60_000), 0, seed[0]).is_heart
    assert not judged(*make.discs(np.linspace(20, 12, 7))).is_heart


def test_every_real_systole_is_a_heart(data_dir):
    for case in cases.acdc(data_dir) + cases.york(data_dir):
        assert judge_rhythm(Cine(case.cine.data[:9]), 0, case.truth[0]).is_heart
