"""Known motion is recovered."""

from functools import partial

import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from cinetrack import Cine
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking.explain import explain

PRESETS = ["cardiac", "video", "paper"]
#: Few of these discs beat, so "auto" would seldom choose this.
track = partial(cinetrack.track, preset="cardiac")


def radius(labels):
    return np.sqrt(np.count_nonzero(labels, axis=(1, 2, 3)) / np.pi)


def textured_cross():
    mask = np.zeros((90, 110), np.uint8)
    mask[20:56, 32:44] = mask[32:44, 20:56] = 1
    texture = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=mask.shape), 2)
    return ndimage.gaussian_filter(mask * 1.0, 0.8) + 0.5 * texture, mask


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("method", ["srs", "srs-dp"])
def test_a_moving_disc_is_followed_out_of_its_first_box(make, preset, method):
    images, truth = make.discs([12] * 24, [(25 + t, 20 + 1.7 * t) for t in range(24)])
    result = track(Cine(images), make.only(truth, 0), method, preset=preset)
    assert not result.cyclic
    # The paper's one flow is dragged by the still background.
    assert make.dice(result.labels, truth).min() > (0.85 if preset == "paper" else 0.96)


def test_a_beating_disc_is_followed_without_overshoot(make):
    radii = make.beat(20, 11)
    images, truth = make.discs(radii)
    result = track(Cine(images), make.only(truth, 0))
    assert result.cyclic
    assert np.abs(radius(result.labels) - radii).max() < 0.35  # px


def test_motion_below_half_a_pixel_a_frame_adds_up(make):
    images, truth = make.discs([12] * 30, [(40, 30 + 0.2 * t) for t in range(30)])
    labels = track(Cine(images), make.only(truth, 0)).labels
    assert ndimage.center_of_mass(labels[-1, 0])[1] == pytest.approx(35.8, abs=0.2)


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_still_sequence_stays_still(make, preset, noise):
    image, mask = textured_cross()
    images = image + np.random.default_rng(0).normal(0, noise, (20, 1, *image.shape))
    truth = np.broadcast_to(mask, images.shape)
    labels = track(Cine(images), make.only(truth, 0), preset=preset).labels
    # The plain length term of the grid solver rounds the corners.
    least = {"cardiac": 0.985, "video": 0.96, "paper": 0.94}[preset]
    assert make.dice(labels, truth).min() > least


def test_an_outline_off_the_edge_stays_where_it_was_drawn(make):
    images, _ = make.discs([15] * 20)
    _, drawn = make.discs([17] * 20)
    assert make.dice(track(Cine(images), make.only(drawn, 0)).labels, drawn).min() > 0.98


def test_a_rigid_shift_keeps_corners_and_does_not_overshoot(make):
    image, mask = textured_cross()
    images, truth = (
        np.array([np.roll(one, (t, 2 * t), (0, 1)) for t in range(15)])[:, None]
        for one in (image, mask)
    )
    assert make.dice(track(Cine(images), make.only(truth, 0)).labels, truth).min() > 0.98


@pytest.mark.parametrize(
    "options",
    [{}, {"dark_blood": True}, {"pixel_aspect": 2.0}, {"size": 40}, {"size": 400}, {"noise": 0.12}],
    ids=str,
)
def test_the_phantom_with_default_settings(make, options):
    heart = beating_heart(slices=2, **options)
    labels, systole = track(heart.cine, heart.seed).labels, heart.end_systole
    # In a heart 20 px across, the right ventricle and the wall are two pixels wide.
    least = 0.8 if options == {"size": 40} else 0.9
    for label in (1, 2, 3):
        assert make.dice(labels == label, heart.truth == label)[systole] > least
    missed = np.sum(labels[systole] == 3) - np.sum(heart.truth[systole] == 3)
    assert abs(100 * missed / np.sum(heart.truth[0] == 3)) < 3  # points of ejection fraction


def test_a_long_axis_view(make):
    y, x = np.indices((130, 100))
    images, truth = [], []
    for squeeze in make.beat(1, 0.68):
        base, length, width = 25 + 40 * (1 - squeeze), 80 - 44 * (1 - squeeze), 24 * squeeze
        wall = 5 / squeeze**1.3

        def within(extra, base=base, length=length, width=width):
            return (np.hypot((y - base) / (length + extra), (x - 50) / (width + extra)) < 1) & (
                y > base
            )

        labels = np.select([within(0), within(wall)], [7, 4])
        atrium = np.hypot((y - base + 12) / 14, (x - 50) / 20) < 1
        images.append(
            ndimage.gaussian_filter(
                np.select([labels == 7, labels == 4, atrium], [1, 0.25, 0.8], 0.5), 0.8
            )
        )
        truth.append(labels)
    truth = np.array(truth)[:, None]
    labels = track(Cine(np.array(images)), make.only(truth, 0)).labels
    assert make.dice(labels == 7, truth == 7).min() > 0.94
    assert make.dice(labels == 4, truth == 4).min() > 0.85


@pytest.mark.parametrize("cyclic", [True, False])
def test_a_cavity_closes_and_opens_again(make, cyclic):
    radii = np.maximum(make.beat(10, -1.5, 24), 0)
    images, truth = make.discs(radii)
    labels = track(Cine(images), make.only(truth, 0), params={"cyclic": cyclic}).labels
    assert radius(labels)[radii == 0].max() < 1.5
    assert make.dice(labels[radii > 6], truth[radii > 6]).min() > 0.92


def test_an_outline_grows_from_a_small_anchor(make):
    images, truth = make.discs(np.linspace(6, 34, 25))
    assert make.dice(track(Cine(images), make.only(truth, 0)).labels, truth).min() > 0.95


def test_the_ingredients_can_be_shown(make):
    images, truth = make.discs([12] * 8, [(40, 25 + 2 * t) for t in range(8)])
    shown = explain(Cine(images), make.only(truth, 0), 0, preset="cardiac")
    np.testing.assert_allclose(shown.flow[4, 40, 44], (0, 2), atol=0.3)
    assert make.dice(shown.prediction, truth[:, 0]).min() > 0.95
    assert make.dice(shown.observation, truth[:, 0]).min() > 0.97
    assert (shown.prediction != shown.observation).any()
