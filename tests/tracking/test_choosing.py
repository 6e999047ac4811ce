from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import Case, Cine, track


@pytest.fixture(scope="module")
def growing(make):
    images, truth = make.discs(np.linspace(12, 18, 8))
    return Cine(images), make.only(truth, 0)


def test_a_heart_gets_the_cardiac_preset_and_no_note(heart):
    result = track(heart.cine, heart.seed)
    assert (result.preset, result.cyclic, result.along, result.notes) == (
        "cardiac",
        True,
        "time",
        (),
    )
    assert result.preset_reason == "its images come round to the start once"
    named = track(heart.cine, heart.seed, preset="cardiac")
    assert np.array_equal(result.labels, named.labels) and named.preset_reason is None


def test_many_beats_are_a_heart_but_not_one_cycle(heart):
    cine = Cine(np.concatenate([heart.cine.data[:, 1]] * 3))
    seed = np.zeros(cine.shape, np.uint8)
    seed[0, 0] = heart.seed[0, 1]
    result = track(cine, seed)
    assert (result.preset, result.cyclic, result.rhythm.beats) == ("cardiac", False, 3)


def test_the_users_values_are_laid_over_the_chosen_preset(growing):
    # That is the cardiac preset's margin, and must not be mistaken for no choice.
    usual = cinetrack.TrackParams().margin_px
    result = track(*growing, params={"margin_px": usual})
    assert (result.preset, result.cyclic) == ("video", False)
    assert result.params == track(*growing, preset="video", params={"margin_px": usual}).params
    assert result.params.margin_px == usual


def test_the_verdict_can_be_overridden(heart, growing):
    opened = track(heart.cine, heart.seed, params={"cyclic": False})
    assert (opened.preset, opened.cyclic) == ("cardiac", False)
    closed = track(*growing, params={"cyclic": True})
    assert (closed.preset, closed.cyclic) == ("cardiac", True)


def test_what_is_no_heart_has_no_ejection_fraction_even_without_its_images(make, tmp_path):
    """The outline's size alone would pass for a beat."""
    images, truth = make.discs(make.beat(18, 11, 10))
    cine = Cine(np.concatenate([images] * 2, axis=1), frame_interval_ms=2000)
    cinetrack.write(tmp_path / "a.nii", track(cine, make.only(truth.repeat(2, axis=1), 0)))
    case = cinetrack.read_result(tmp_path / "a.nii")
    assert (case.preset, case.preset_reason) == ("video", "a heartbeat does not last 20 s")
    assert not cinetrack.measure(case).figures and not cinetrack.measure(case, cine).figures


def test_a_correction_never_flips_the_preset(make, tmp_path):
    beating, beating_truth = make.discs(make.beat(18, 12, 8))
    growing, growing_truth = make.discs(np.linspace(24, 32, 8), shape=(80, 240))
    cine = Cine(np.concatenate([beating, growing], axis=3))
    seed = np.zeros(cine.shape, np.uint8)
    seed[0, ..., :80] = beating_truth[0]
    first = track(cine, seed)
    seed[3, ..., 80:] = 2 * growing_truth[3]
    assert (first.preset, track(cine, seed).preset) == ("cardiac", "video")
    cinetrack.write(tmp_path / "a.nii", first)
    saved = cinetrack.read_result(tmp_path / "a.nii", cine)
    corrected = saved.with_outlines(seed, cinetrack.Anchors.from_labels(seed)).track(cine)
    for again in track(cine, seed, previous=first), corrected:
        assert (again.how, again.cyclic) == (first.how, True)


def test_a_named_preset_stays_until_auto_is_asked_for(growing):
    cine, seed = growing
    case = Case.of(track(cine, seed, preset="cardiac", params={"patience_frames": 3}))
    assert case.track(cine).preset == track(cine, seed, previous=case).preset == "cardiac"
    anew = case.track(cine, preset="auto")
    assert (anew.preset, anew.own_params) == ("video", {"patience_frames": 3})


def test_a_drawing_keeps_its_parameters_and_leaves_the_preset_open(growing, tmp_path):
    cine, seed = growing
    params = cinetrack.TrackParams(margin_px=cinetrack.TrackParams().margin_px)
    cinetrack.write(tmp_path / "a.nii", replace(Case.drawn(seed, cine.geometry), params=params))
    case = cinetrack.read_case(tmp_path / "a.nii", cine).track(cine)
    assert (case.preset, case.params.margin_px) == ("video", params.margin_px)
