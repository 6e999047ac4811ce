"""Spoiled frames, lost objects, the base of the heart, and what is not a heartbeat."""

import numpy as np
import pytest
from scipy import ndimage

from cinetrack import Anchors, Cine, track
from cinetrack.tracking.heartbeat import judge_cycle
from cinetrack.tracking.result import DOUBTFUL


@pytest.mark.parametrize("spoiler", ["bar", "noise", "blank"])
def test_the_prior_carries_the_outline_over_spoiled_frames(make, spoiler):
    images, truth = make.discs(make.beat(20, 12))
    clean = make.dice(track(Cine(images), make.only(truth, 0)).labels, truth).mean()
    if spoiler == "bar":
        images[4:7, 0, :, 48:64] = 1.2
    elif spoiler == "noise":
        images[4:7] += np.random.default_rng(0).normal(0, 1, images[4:7].shape)
    else:
        images[4:7] = 0
    with_prior, plain = (
        track(Cine(images), make.only(truth, 0), method) for method in ("srs-dp", "srs")
    )
    loss, plain_loss = (clean - make.dice(one.labels, truth).mean() for one in (with_prior, plain))
    assert loss < min(0.03, plain_loss / 2)
    assert with_prior.doubt[4:7].min() > with_prior.doubt[14:].max()


@pytest.mark.parametrize("preset", ["cardiac", "video"])
def test_an_object_that_vanishes_is_reported_and_not_invented(make, preset):
    images, truth = make.discs([14] * 8 + [0] * 12)
    result = track(Cine(images), make.only(truth, 0), preset=preset)
    assert make.dice(result.labels[:8], truth[:8]).min() > 0.95
    assert not result.labels[8:].any()
    assert result.doubt[8:].min() == 1
    assert "could not be found on frames 8 to 19" in result.notes[0]


@pytest.mark.parametrize("preset", ["cardiac", "video"])
def test_an_object_leaves_the_field(make, preset):
    images, truth = make.discs([12] * 28, [(40, 40 + 2.5 * t) for t in range(28)])
    labels = track(Cine(images), make.only(truth, 0), preset=preset).labels
    assert make.dice(labels[:18], truth[:18]).min() > 0.9
    assert not labels[22:].any()


@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_the_video_preset_copes_with_fading(make, noise):
    images, truth = make.discs([12] * 30, [(25 + t, 20 + 1.3 * t) for t in range(30)], noise=0)
    images = images * np.linspace(1, 0.2, 30)[:, None, None, None]
    images += np.random.default_rng(0).normal(0, noise, images.shape)
    labels = track(Cine(images), make.only(truth, 0), preset="video").labels
    assert make.dice(labels, truth).min() > 0.92


def test_the_video_preset_tells_colours_of_equal_brightness_apart(make):
    _, truth = make.discs([14] * 15, [(40, 20 + 3 * t) for t in range(15)])
    images = np.where(truth[..., None], (180, 60, 60), (60, 180, 60))
    images = images + np.random.default_rng(0).normal(0, 5, images.shape)
    labels = track(Cine(images), make.only(truth, 0), preset="video").labels
    assert make.dice(labels, truth).min() > 0.95


def test_the_video_preset_follows_an_object_that_comes_near(make):
    images, truth = make.discs(np.geomspace(25, 110, 30), shape=(260, 300))
    labels = track(Cine(images), make.only(truth, 0), preset="video").labels
    assert make.dice(labels, truth).min() > 0.97


def with_atrium(heart, label):
    """In systole the top slice shows the atrium of one chamber."""
    images, truth = heart.cine.data.astype(float), heart.truth
    blood, wall = (np.median(images[0][truth[0] == k]) for k in (3, 2))
    volume = np.sum(truth == 3, axis=(1, 2, 3))
    rows, columns = np.indices(images.shape[2:])
    for frame, share in enumerate((volume.max() - volume) / np.ptp(volume)):
        centre = ndimage.center_of_mass(truth[0, 0] == label)
        if label == 1:
            changed, level = (truth[frame, 0] == 1) & (abs(rows - centre[0]) < 5), wall
        else:
            changed, level = (truth[frame, 0] == 2) & (columns > centre[1]), blood
        images[frame, 0] += (
            share * ndimage.gaussian_filter(changed * 1.0, 1) * (level - images[frame, 0])
        )
    return images


@pytest.mark.parametrize("order", [1, -1], ids=["base first", "apex first"])
@pytest.mark.parametrize(("label", "left"), [(1, {0, 2, 3}), (3, {0})])
def test_a_chamber_is_ended_where_it_leaves_the_top_slice(heart, label, left, order):
    result = track(Cine(with_atrium(heart, label)[:, ::order]), heart.seed[:, ::order])
    labels, doubt = result.labels[:, ::order], result.doubt[:, ::order]
    assert set(np.unique(labels[heart.end_systole, 0])) == left
    for plane in (labels[1, 0], labels[-1, 0], labels[heart.end_systole, 1]):
        assert set(np.unique(plane)) == {0, 1, 2, 3}
    assert doubt[heart.end_systole, 0] > DOUBTFUL
    assert "base of the heart" in result.notes[0]


def test_a_chamber_that_stays_is_not_ended(heart):
    result = track(heart.cine, heart.seed)
    assert not result.notes
    assert result.doubt[:, 0].max() < DOUBTFUL


def test_the_user_overrules_the_base(heart):
    systole = heart.end_systole
    anchors = Anchors.from_labels(heart.seed).with_drawn(systole, 0, heart.truth[systole, 0], [1])
    assert (track(Cine(with_atrium(heart, 1)), anchors).labels[:, 0] == 1).any(axis=(1, 2)).all()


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


def test_a_lasting_change_of_contrast_does_not_freeze_the_outline(make):
    images, truth = make.discs([14] * 8 + list(np.linspace(14, 22, 22)))
    images[5:] = 1.5 * images[5:] + 0.4
    labels = track(Cine(images), make.only(truth, 0)).labels
    # An outline frozen at its first size would score 0.58.
    assert make.dice(labels, truth)[-5:].min() > 0.93


def test_a_long_clean_series_is_not_doubtful(make):
    images, truth = make.discs(np.tile(make.beat(20, 14), 15))
    result = track(Cine(images), make.only(truth, 0))
    assert make.dice(result.labels, truth).min() > 0.97
    assert result.doubt.max() < DOUBTFUL


def test_an_outline_that_is_carried_off_is_doubtful(make):
    images, truth = make.discs([14] * 30)
    for frame, image in enumerate(images):
        image[0, :, max(4 * frame - 14, 0) : max(4 * frame - 2, 0)] = 0.5
    result = track(Cine(images), make.only(truth, 0), preset="video")
    assert ((make.dice(result.labels, truth) > 0.3) | (result.doubt[:, 0] > DOUBTFUL)).all()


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
