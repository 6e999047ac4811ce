from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack.anchors import Anchors
from cinetrack.labels import widened
from cinetrack.tracking.click.second_opinion import WRONG_PER_DIFFERING, disputed_loss


@pytest.fixture(scope="module")
def run():
    heart = cinetrack.beating_heart(frames=12)
    return heart, cinetrack.track(heart.cine, cinetrack.outline_heart(heart.cine))


def test_a_sound_automatic_run_has_no_frame_in_doubt(run):
    found = cinetrack.measure(run[1], regional=False)
    assert not found.doubtful_frames and not found.at_risk


def test_a_cavity_that_is_too_large_in_systole_is_disputed_unless_it_was_drawn(run):
    heart, result = run
    labels, whole = result.labels.copy(), np.ones(result.doubt.shape)
    for plane in labels[1:].reshape(-1, *labels.shape[2:]):
        plane[widened(plane == 3, 2)] = 3
    systole = heart.end_systole
    excess = 1 - np.sum(heart.truth[systole] == 3) / np.sum(labels[systole] == 3)
    loss = disputed_loss(heart.cine, result.anchors, labels, whole)
    assert 2 * loss[systole, 2] / WRONG_PER_DIFFERING == pytest.approx(excess, abs=0.08)
    assert not loss[0].any()
    assert not disputed_loss(heart.cine, Anchors.from_labels(heart.seed), labels, whole).any()


def test_the_dispute_falls_on_the_slice_that_causes_it(run):
    heart, result = run
    labels = result.labels.copy()
    for plane in labels[1:, 2]:
        plane[widened(plane == 3, 3)] = 3
    loss = disputed_loss(heart.cine, result.anchors, labels, np.ones(result.doubt.shape))
    assert loss[heart.end_systole, 2] > 3 * loss[heart.end_systole, [0, 1, 3]].max()


def test_a_correction_of_the_right_ventricle_leaves_the_left_ones_dispute_alone(run):
    heart, result = run
    # The beat is turned, so that end systole comes before the frame that was outlined.
    turn = len(result.labels) - 1
    cine = replace(heart.cine, data=np.roll(heart.cine.data, turn, axis=0))
    labels, whole = np.roll(result.labels, turn, axis=0), np.ones(result.doubt.shape)
    planes = {(turn, z): plane for (_, z), plane in result.anchors.planes.items()}
    anchors = Anchors(cine.shape, planes)
    corrected = anchors.with_absent(heart.end_systole - 1, min(z for _, z in planes), 1)
    before, after = (disputed_loss(cine, each, labels, whole) for each in (anchors, corrected))
    assert before.any() and np.array_equal(before, after)
