from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import measure


@pytest.fixture(scope="module")
def run():
    heart = cinetrack.beating_heart(size=64, frames=12, slices=4)
    return heart, cinetrack.track(heart.cine, heart.seed)


def checked(result, cine):
    found = measure(result, cine, regional=False)
    kinds = {note.kind for note in found.warnings}
    return found.at_risk, kinds & {
        "doubtful-phase",
        "doubtful-right",
        "wall-mass",
        "stroke-volumes",
    }


@pytest.mark.parametrize(
    ("label", "is_systole", "expected"),
    [
        (3, False, (False, set())),
        (3, True, (True, {"doubtful-phase"})),
        (1, True, (False, {"doubtful-right"})),
    ],
)
def test_only_the_left_ventricles_doubt_at_a_phase_is_a_risk(run, label, is_systole, expected):
    heart, result = run
    doubts = {each: np.zeros_like(result.doubt) for each in (1, 2, 3)}
    doubts[label][heart.end_systole + np.arange(-1, 2) if is_systole else 2] = 0.9
    doubted = replace(result, label_doubt=doubts, doubt=doubts[label])
    assert checked(doubted, heart.cine) == expected
    found = measure(doubted, heart.cine, regional=False)
    assert found.doubtful_frames
    assert ("These figures are at risk." in found.cautions) == expected[0]


def test_a_wall_that_loses_its_mass_is_a_risk(run):
    labels = run[0].truth.copy()
    half = labels[1:, :, :32]
    half[half == 2] = 0
    assert checked(labels, run[0].cine) == (True, {"wall-mass"})


def test_unequal_stroke_volumes_are_a_remark_only(run):
    labels = run[0].truth.copy()
    labels[:, 1:][labels[:, 1:] == 1] = 0
    labels[:, 1][(run[0].truth[4, 1] == 1) & (labels[:, 1] == 0)] = 1
    assert checked(labels, run[0].cine) == (False, {"stroke-volumes"})


def test_the_first_sample_raises_no_warning():
    heart = cinetrack.whole_heart(views=())
    found = measure(cinetrack.track(heart.cine, heart.seed), heart.cine, regional=False)
    assert found.warnings == ()


@pytest.mark.parametrize(("chosen", "expected"), [(None, {"doubtful-phase"}), (11, set())])
def test_a_last_frame_far_fuller_than_the_trigger_is_a_risk_unless_chosen(run, chosen, expected):
    heart = run[0]
    labels = heart.truth[[2, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0]]
    case = cinetrack.Case.drawn(labels, heart.cine.geometry)
    case = case.with_choices({"end_diastole": chosen, "one_heartbeat": True})
    assert checked(case, None) == (bool(expected), expected)


def test_accepted_outlines_are_still_called_automatic_but_ask_for_no_look(run):
    case = cinetrack.Case.of(run[1])
    plane = case.anchors.plane(0, 1).marked({3: 0.1})
    anchors = case.anchors.with_plane(0, 1, plane)
    case = replace(case, anchors=anchors, run_anchors=anchors)
    for status, part in ("unreviewed", "warnings"), ("accepted", "conventions"):
        found = measure(case.reviewed(status), regional=False)
        said = {"warnings": found.warnings, "conventions": found.conventions}
        assert [key for key in said for note in said[key] if note.kind == "automatic"] == [part]
