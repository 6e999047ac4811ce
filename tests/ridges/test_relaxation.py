"""The dictionary, the evidence and the update, each against a known answer."""

import numpy as np
import pytest

from cinetrack.ridges.following import grid
from cinetrack.ridges.points import EVIDENCE, UPRIGHT, points_at
from cinetrack.ridges.relaxation.dictionary import (
    EITHER,
    HORIZONTAL,
    LEVEL_BEFORE,
    NONE,
    NOTHING_BEFORE,
    RIM,
    UPRIGHT_BEFORE,
    VERTICAL,
    dictionary,
)
from cinetrack.ridges.relaxation.evidence import Search, initial_odds, persistence_field
from cinetrack.ridges.relaxation.fitted import FITTED
from cinetrack.ridges.relaxation.update import joint_prior, relax


def with_evidence(pixels, evidence, upright=0.0):
    points = points_at(pixels)
    points[:, EVIDENCE], points[:, UPRIGHT] = evidence, upright
    return points


def relaxed(points, before=NOTHING_BEFORE, iterations=30):
    neighbours, before = grid.neighbours_of(points, (60, 60)), np.full(len(points), before)
    return relax(initial_odds(points), neighbours, before, FITTED, iterations)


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
    assert len(FITTED.counts) == dictionary().family.max() + 1


def test_the_frame_before_rules_out_a_right_angle():
    line = with_evidence([(5, x) for x in range(5, 50)], evidence=2)
    assert relaxed(line, LEVEL_BEFORE)[22].sum() > 1
    assert relaxed(line, NOTHING_BEFORE)[22].sum() > 1
    assert relaxed(line, UPRIGHT_BEFORE)[22].sum() < 0.1


def test_one_update_is_eq_2_and_3_met_half_way():
    rng = np.random.default_rng(1)
    pixels = [*np.add(RIM, 5), (5, 5)]
    points = with_evidence(pixels, rng.normal(-1, 0.5, 9), rng.uniform(0.3, 0.7, 9))
    (weights, prior_odds), start = joint_prior(FITTED), initial_odds(points).astype(float)
    ratios, support = np.column_stack([np.ones(9), start / prior_odds]), np.zeros(3)
    for entry, weight in zip(dictionary().entries, weights[NOTHING_BEFORE], strict=True):
        options = [[HORIZONTAL, VERTICAL] if label == EITHER else [label] for label in entry]
        rim = np.prod([ratios[i, labels].mean() for i, labels in enumerate(options[:8])])
        support[options[8]] += weight * rim / len(options[8])
    by_eq_2 = start[8] * support[1:] / support[NONE]
    expected = by_eq_2 * np.sqrt(start[8].sum() / by_eq_2.sum())
    np.testing.assert_allclose(relaxed(points, iterations=1)[8], expected, 1e-4)
    np.testing.assert_allclose(relaxed(points, iterations=0), start, 1e-6)


def test_relaxation_mends_a_weak_stretch_and_drops_a_lone_pixel():
    points = with_evidence([*((5, x) for x in range(5, 30)), (20, 20)], evidence=7)
    points[10:13, EVIDENCE], points[11, UPRIGHT], points[-1, EVIDENCE] = -2, 0.7, 3
    assert (initial_odds(points).sum(axis=1) > 1)[[11, -1]].tolist() == [False, True]
    level, upright = relaxed(points).T
    assert (level[2:23] > 1 + upright[2:23]).all()
    assert level[-1] + upright[-1] < 1


def test_field_is_the_sum_of_the_persistence_kernel():
    search, size = Search((2.0, 2.0), radius=8.0), (30, 30)
    on_one = persistence_field(points_at([(10, 10)]), size, search)[10, 10]
    field = persistence_field(points_at([(10, 13), (14, 10), (10, 25)]), size, search)
    assert field[10, 10] / on_one == pytest.approx(4 / (4 + 9) + 4 / (4 + 16))
    line = points_at([(10, x) for x in range(30)])
    assert persistence_field(line, size, search)[10, 15] == pytest.approx(1)
