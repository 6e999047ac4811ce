"""The dictionary, the evidence and the update, each against a known answer."""

import numpy as np
import pytest

from cinetrack.ridges.following import grid
from cinetrack.ridges.points import COLUMNS, EVIDENCE, POSITION, UPRIGHT
from cinetrack.ridges.relaxation.dictionary import (
    EITHER,
    HORIZONTAL,
    NONE,
    RIM,
    VERTICAL,
    dictionary,
)
from cinetrack.ridges.relaxation.evidence import Search, initial_probabilities, persistence_field
from cinetrack.ridges.relaxation.update import relax


def points_at(pixels, evidence=0.0, upright=0.0):
    points = np.zeros((len(pixels), COLUMNS), np.float32)
    points[:, POSITION], points[:, EVIDENCE], points[:, UPRIGHT] = pixels, evidence, upright
    return points


def relaxed(points, before=NONE, iterations=30):
    neighbours = grid.neighbours_of(points, (30, 30))
    return relax(
        initial_probabilities(points), neighbours, np.full(len(points), before), iterations
    )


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
    rows, search = grid.rows_by_pixel(seeds, (30, 30)), Search((2.0, 2.0), radius=8.0)
    (field,) = persistence_field(points_at([(10, 10)]), seeds, rows, search)
    assert field == pytest.approx(2 / (np.pi * (4 + 9)) + 2 / (np.pi * (4 + 16)))
