"""One drawn line is followed as that curve."""

import numpy as np
import pytest

from benchmarks import ridge_cases as cases
from benchmarks.ridge_scenes import arc, render, ridge_scene, segment
from cinetrack import track_ridges
from cinetrack.phantoms.head import centre_lines


def drawn(points, frames):
    seed = np.zeros((frames, 128, 128), bool)
    seed[0] = centre_lines(points, (128, 128))
    return seed


@pytest.mark.parametrize("sweep", [2.2, 2 * np.pi])
@pytest.mark.parametrize("offset", [-2.5, 2.5])
def test_it_keeps_its_offset_from_the_crest(sweep, offset):
    phantom = render([arc(70 - t, 64, 40, 3.6, sweep) for t in range(10)], contrast=6)
    result = track_ridges(phantom.stack, drawn(arc(70, 64, 40 + offset, 3.6, sweep), 10))
    radius = np.hypot(*(result.curves[-1].points - (61, 64)).T)
    assert np.abs(radius - 40 - offset).mean() < 0.75


def test_it_keeps_its_length_through_shadow_and_sprouts_nothing(f_of):
    whole = [arc(80 - t, 64, 45, 3.5, 2.4) for t in range(12)]
    branches = [segment((35 - t, 64), (10, 64)) for t in range(12)]
    lit = [points[points[:, 1] < 90] for points in whole]
    stack = render(lit, clutter=branches, contrast=6).stack
    result = track_ridges(stack, drawn(whole[0], 12))
    assert result.followed == "curve"
    assert [curve.length_px for curve in result.curves] == pytest.approx([45 * 2.4] * 12, rel=0.03)
    assert f_of(result.labels, render(whole).truth) > 0.9
    is_on = result.labels > 0
    shadow, light = (result.probability[..., at][is_on[..., at]] for at in np.s_[96:, :80])
    assert shadow.mean() < light.mean() - 0.2


def test_it_slides_with_its_ridge(f_of):
    phantom = render([segment((60, 15 + 2 * t), (70, 80 + 2 * t)) for t in range(15)], contrast=6)
    assert f_of(track_ridges(phantom.stack, phantom.seed).labels[-3:], phantom.truth[-3:]) > 0.95


def test_a_loop_stays_whole_over_a_gap_where_a_network_breaks():
    phantom = ridge_scene("healing gaps")
    for follow, is_closed in ("auto", True), ("network", False):
        curves = track_ridges(phantom.stack, phantom.seed, params={"follow": follow}).curves
        assert [curve.closed for curve in curves if curve.frame == 25] == [is_closed]


def test_the_choice_is_made_from_the_drawing_and_told(rings):
    part, junctions = rings.seed, ridge_scene("junctions")
    part[:, :, 50:] = 0
    for stack, seed, told in (
        (rings.stack, rings.seed, "as a curve, since one line"),
        (rings.stack, part, "as a network, since the ridge runs on"),
        (junctions.stack[:2], junctions.seed[:2], "as a network, since the drawing has several"),
    ):
        assert told in track_ridges(stack, seed).summary()


def test_the_tongues(data_dir):
    scores = []
    for case in cases.tongues(data_dir):
        labels = case.track().labels
        scores.append([case.score(labels, within_px).f for within_px in (2, 5)])
    assert (np.mean(scores, axis=0) > (0.6, 0.87)).all()
