"""What the region terms are for: thin parts, no drift, occlusions, endings, and touching labels."""

import numpy as np
import pytest
from scipy import ndimage

from cinetrack import Cine, track
from cinetrack.tracking.level_set.crossing import affine_fit


def texture(seed, shape, size=1.5):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), size)
    return noise / noise.std()


def noisy(images, level=0.03):
    return images + np.random.default_rng(0).normal(0, level, images.shape)


def swaying(count):
    """A body with a tail and a slit, each two pixels wide, that bends to and fro."""
    mask = np.zeros((64, 72), np.uint8)
    mask[20:44, 12:40] = mask[31:33, 40:62] = 1
    mask[20:34, 24:26] = 0
    image, (y, x) = ndimage.gaussian_filter(0.6 * mask, 0.6), np.indices(mask.shape)
    image += 0.05 * texture(1, mask.shape)
    bends = [[y + 3 * np.sin(t / 2.3) * (x / 60) ** 2, x + np.sin(t / 3.1)] for t in range(count)]
    images = np.array([ndimage.map_coordinates(image, at, order=1, mode="nearest") for at in bends])
    truth = np.array([ndimage.map_coordinates(mask, at, order=0) for at in bends])
    return noisy(images)[:, None], truth[:, None]


def test_thin_parts_stay_and_the_memory_stops_the_drift(make):
    images, truth = swaying(150)

    def last(**params):
        given = {"leaps": False, **params}
        return track(Cine(images), make.only(truth, 0), preset="video", params=given).labels[-20:]

    found, truth_then = last(), truth[-20:]
    assert make.dice(found, truth_then).mean() > 0.97
    assert make.dice(found[..., 44:], truth_then[..., 44:]).mean() > 0.8
    slit = np.s_[..., 23:31, 22:28]
    assert make.dice(1 - found[slit], 1 - truth_then[slit]).mean() > 0.8
    assert make.dice(last(local_weight=0), truth_then).mean() < 0.95


@pytest.mark.parametrize("method", ["srs", "srs-dp"])
def test_the_memory_finds_the_object_again_after_a_bar_has_dragged_the_outline(make, method):
    images, truth = make.discs([14] * 30, [(40, 25 + t) for t in range(30)])
    for frame, image in enumerate(images):
        image[0, :, max(5 * frame - 14, 0) : max(5 * frame - 2, 0)] = 0.5
    result = track(Cine(images), make.only(truth, 0), method, "video", {"leaps": False})
    assert make.dice(result.labels, truth)[20:].min() > 0.95


def test_quick_growth_is_followed(make):
    images, truth = make.discs(np.linspace(6, 36, 10))
    labels = track(Cine(images), make.only(truth, 0), preset="video").labels
    assert make.dice(labels, truth).min() > 0.96


def test_an_object_is_told_by_its_motion_from_a_background_of_the_same_texture(make):
    _, truth = make.discs([20] * 20, [(45, 30 + 4 * t) for t in range(20)], (90, 140))
    own, ground = texture(1, (90, 140), 2), texture(2, (90, 140), 2)
    images = np.where(truth, [[np.roll(own, 4 * t, axis=1)] for t in range(20)], ground)

    def at_the_end(**params):
        labels = track(Cine(images), make.only(truth, 0), preset="video", params=params).labels
        return make.dice(labels, truth)[-1]

    assert at_the_end() > max(0.9, at_the_end(motion_weight=0))


def test_the_backgrounds_motion_is_fitted_past_what_moves_otherwise():
    y, x = np.indices((90, 120), np.float32)
    true = np.array([1 + 0.01 * x, -2 + 0.02 * y])
    seen = true + np.float32(8) * ((y < 30) & (x < 40))
    np.testing.assert_allclose(affine_fit(seen, x < 100), true, atol=0.05)


def test_labels_that_nest_and_touch_leave_no_gap(make):
    _, outer = make.discs(make.beat(26, 21, 12))
    _, inner = make.discs(make.beat(18, 11, 12))
    truth = outer + inner * np.where(np.arange(80) < 40, 1, 2).astype(np.uint8)
    images = noisy(np.array([0.1, 0.4, 0.9, 0.7])[truth], 0.1)
    labels = track(Cine(images), make.only(truth, 0), preset="video").labels
    for label in (1, 2, 3):
        assert make.dice(labels == label, truth == label).min() > 0.9
    assert labels[inner > 0].all()


def test_an_outline_ends_where_a_ball_does_and_does_not_go_on_to_the_next(make):
    depth = np.arange(-16, 30)
    radii = np.sqrt(np.maximum(400 - (1.6 * depth) ** 2, 0))
    images, truth = make.discs(np.where(depth > 17, 15, radii), noise=0.1)
    truth[depth > 17] = 0
    labels = track(Cine(images), make.only(truth, 16), preset="volume").labels
    np.testing.assert_array_equal(labels.any(axis=(1, 2, 3)), radii > 0)
    assert make.dice(labels[radii > 0], truth[radii > 0]).mean() > 0.93


def test_an_outline_does_not_end_while_a_cone_is_there(make):
    images, truth = make.discs(np.linspace(24, 5, 30), noise=0.1)
    labels = track(Cine(images), make.only(truth, 0), preset="volume").labels
    assert make.dice(labels, truth).min() > 0.7


def test_where_a_large_ball_ends_does_not_depend_on_the_field_of_view(make):
    radii = np.sqrt(np.maximum(100**2 - np.arange(0, 130, 8) ** 2, 0)) + 6

    def drawn(side):
        images, truth = make.discs(radii, [(side / 2, side / 2)] * len(radii), shape=(side, side))
        labels = track(Cine(images), make.only(truth, 0), preset="volume").labels
        return labels.any(axis=(1, 2, 3)).tolist()

    assert drawn(240) == drawn(700) == (radii > 6).tolist()
