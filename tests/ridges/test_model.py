"""The filters, the dictionary and the relaxation, each against a known answer."""

import numpy as np
import pytest
from scipy import ndimage

from cinetrack.phantoms.ridges import render, ring
from cinetrack.ridges import grid, track_ridges
from cinetrack.ridges.chains import COLUMNS, EVIDENCE, POSITION, UPRIGHT, gaussian_taps
from cinetrack.ridges.dictionary import EITHER, HORIZONTAL, NONE, RIM, VERTICAL, dictionary
from cinetrack.ridges.filters import _blur, noise_level, null_covariance
from cinetrack.ridges.relaxation import initial_probabilities, relax
from cinetrack.ridges.scores import score_ridges

NOISE = np.random.default_rng(0).normal(size=(600, 600)).astype(np.float32)


def points_at(pixels, evidence=0.0, upright=0.0):
    points = np.zeros((len(pixels), COLUMNS), np.float32)
    points[:, POSITION], points[:, EVIDENCE], points[:, UPRIGHT] = pixels, evidence, upright
    return points


def relaxed(points, before=NONE, iterations=30):
    neighbours = grid.neighbours_of(points, (30, 30))
    return relax(
        initial_probabilities(points), neighbours, np.full(len(points), before), iterations
    )


@pytest.mark.parametrize("shape", [(37, 53), (3, 4)])
def test_blur_is_a_mirrored_convolution(shape):
    image = NOISE[: shape[0], : shape[1]].copy()
    taps = gaussian_taps(2.0)
    expected = ndimage.convolve1d(ndimage.convolve1d(image, taps, 0), taps, 1)
    np.testing.assert_allclose(_blur(image, 2.0), expected, atol=1e-5)


def test_null_covariance_is_that_of_filtered_noise():
    blurred = _blur(NOISE, 2.0)
    pair = [np.diff(blurred, 2, axis=0)[:, 1:-1].ravel(), np.diff(blurred, 2, axis=1)[1:-1].ravel()]
    np.testing.assert_allclose(np.cov(pair), null_covariance(2.0), rtol=0.06)


def test_noise_is_estimated_beside_ridges_and_a_masked_background():
    image = render([ring(0)], contrast=0.5, noise=0.1).stack[0]
    image = np.pad(image, 80)
    assert noise_level(image, _blur(image, 1.7), 1.7) == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("width", [3, 5, 10])
@pytest.mark.parametrize("seeded", [True, False])
def test_width_is_estimated(width, seeded):
    phantom = render([ring(0)], width_px=width, contrast=5)
    result = track_ridges(phantom.stack, phantom.seed if seeded else None)
    assert result.params.width_px == pytest.approx(width, rel=0.15)


def test_dictionary_is_symmetric_and_holds_corners_and_junctions():
    windows = set()
    for entry in dictionary().entries:
        window = np.zeros((3, 3), int)
        window[tuple(np.add([*RIM, (0, 0)], 1).T)] = entry
        windows.add(tuple(window.ravel()))
    assert len(windows) == len(dictionary().entries) == 127
    swap = np.array([NONE, VERTICAL, HORIZONTAL, EITHER])
    assert {tuple(swap[np.rot90(np.reshape(w, (3, 3)))].ravel()) for w in windows} == windows
    assert (0, 0, 0, 1, 3, 1, 0, 2, 0) in windows
    assert (0, 0, 0, 1, 3, 0, 0, 2, 0) in windows
    assert not any(all(w[i] for i in (0, 1, 3, 4)) for w in windows)


def test_previous_label_rules_out_a_right_angle():
    words = dictionary()
    allowed = words.entries[words.joint[HORIZONTAL] > 0]
    assert set(allowed[:, -1]) == {NONE, HORIZONTAL, EITHER}
    np.testing.assert_allclose(words.priors.sum(axis=1), 1, rtol=1e-6)
    undecided = points_at([(5, x) for x in range(5, 20)], evidence=6, upright=0.5)
    assert (
        relaxed(undecided, before=VERTICAL, iterations=1)[7, HORIZONTAL]
        < relaxed(undecided, iterations=1)[7, HORIZONTAL]
    )


def test_one_update_is_the_support_function():
    rng = np.random.default_rng(1)
    points = points_at([*(np.add(RIM, 5)), (5, 5)], rng.normal(2, 1, 9), rng.random(9))
    words, start = dictionary(), initial_probabilities(points).astype(float)
    prior, support = words.priors[NONE], np.zeros(3)
    for entry, chance in zip(words.entries, words.joint[NONE], strict=True):
        options = [[HORIZONTAL, VERTICAL] if label == EITHER else [label] for label in entry]
        rim = np.prod([np.mean(start[i, o] / prior[o]) for i, o in enumerate(options[:8])])
        support[options[8]] += chance * rim / len(options[8])
    expected = start[8] * support / prior
    np.testing.assert_allclose(relaxed(points, iterations=1)[8], expected / expected.sum(), 1e-4)


def test_relaxation_mends_a_weak_pixel_and_drops_a_lone_one():
    points = points_at([*((5, x) for x in range(5, 20)), (20, 20)], evidence=5)
    points[7, EVIDENCE], points[7, UPRIGHT] = -2, 0.7
    assert initial_probabilities(points).argmax(axis=1)[[7, 15]].tolist() == [NONE, HORIZONTAL]
    assert relaxed(points).argmax(axis=1).tolist() == [HORIZONTAL] * 15 + [NONE]


def test_field_is_the_sum_of_the_persistence_kernel():
    seeds = points_at([(10, 13), (14, 10), (10, 25)])
    near = grid.look_around(points_at([(10, 10)]), seeds, (30, 30), 8.0, motion=(2.0, 2.0))
    assert (near.row[0], near.distance[0]) == (0, 3)
    assert near.field[0] == pytest.approx(2 / (np.pi * (4 + 9)) + 2 / (np.pi * (4 + 16)))


def test_score_counts_pixels_within_one_and_a_half():
    truth, found = np.zeros((2, 1, 9, 12), bool)
    truth[0, 2, :10] = found[0, 3, :3] = found[0, 1, 6] = found[0, 4, 8:] = True
    assert score_ridges(found, truth) == pytest.approx((7 / 12, 0.5, 0.7, 2))
