"""Spoiled frames, lost objects, the base of the heart, and what is not a heartbeat."""

import numpy as np
import pytest

from cinetrack import Cine, track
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
    (note,) = result.notes
    assert "Label 1 could not be found on frames 8–19, and is not" in note
    assert (note.kind, note.label, note.frames, note.slices) == ("lost", 1, (*range(8, 20),), (0,))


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
