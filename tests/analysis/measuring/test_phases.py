from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import CinetrackError, measure
from cinetrack.analysis.measuring.findings import Cycle
from cinetrack.analysis.measuring.lags import find_lags
from cinetrack.analysis.measuring.rates import peak_rates
from cinetrack.phantoms.heart import contraction_at


@pytest.fixture(scope="module")
def tracked(heart):
    """A result whose labels are the truth, with frame 0 drawn."""
    return replace(cinetrack.track(heart.cine, heart.seed), labels=heart.truth)


def values(found):
    return {key: figure.value for key, figure in found.figures.items()}


def rolled(array, z, frames):
    array = array.copy()
    array[:, z] = np.roll(array[:, z], frames, axis=0)
    return array


@pytest.mark.parametrize(("z", "frames"), [(0, 7), (2, 7), (4, -7)])
def test_a_slice_that_is_out_of_step_is_measured_on_its_own_phases_and_named(heart, z, frames):
    labels = rolled(heart.truth, z, frames)
    cine = replace(heart.cine, data=rolled(heart.cine.data, z, frames))
    found = measure(labels, cine)
    assert values(found) == pytest.approx(values(measure(heart.truth, heart.cine)))
    note = found.warnings[0]
    assert (note.kind, note.slices, note.frames) == ("shifted-slice", (z,), (frames % 20,))
    as_it_is = measure(labels, cine, {"shift_slices": False}, regional=False)
    assert values(as_it_is)["lv_ef_percent"] < values(found)["lv_ef_percent"] - 2


@pytest.mark.parametrize("apex", ["bulging", "still", "late by degrees"])
def test_a_diseased_apex_is_not_taken_for_out_of_step(apex):
    phases = np.arange(30) / 30
    areas = np.outer(1 - 0.5 * contraction_at(phases), np.linspace(1500, 600, 7))
    if apex == "late by degrees":
        areas = rolled(rolled(areas, 5, 3), 6, 6)
    else:
        change = 0.6 * contraction_at(phases) if apex == "bulging" else 0.03 * np.sin(7 * phases)
        areas[:, 6] = 600 * (1 + change)
    assert find_lags(areas) == {}


@pytest.mark.parametrize("z", [0, 1, 2])
def test_a_large_infarct_does_not_set_the_pace(z):
    beat = contraction_at(np.arange(30) / 30)
    sound = [1500 - ejected * beat for ejected in (700, 500, 400)]
    late = [600 - 90 * np.roll(beat, lag) for lag in (4, 8, 10)]
    areas = np.transpose(sound + late)
    assert find_lags(areas) == {}
    assert find_lags(rolled(areas, z, 11)) == {z: pytest.approx(11, abs=1)}


def test_the_right_ventricle_has_its_own_phases_unless_they_are_chosen(heart):
    # Apart from the left one, so that neither covers the other.
    labels = np.concatenate(
        [np.roll(heart.truth == 1, 3, axis=0), heart.truth * (heart.truth > 1)], 3
    )
    geometry, roles = replace(heart.cine.geometry, shape=labels.shape), {"rv_label": 1}
    found, exact = measure(labels, geometry, roles), heart.volumes_ml[1]
    assert (found.end_systole, found.rv_end_diastole, found.rv_end_systole) == (7, 3, 10)
    assert values(found)["rv_ef_percent"] == pytest.approx(100 * np.ptp(exact) / exact[0], abs=0.5)
    assert measure(labels, geometry, roles | {"end_systole": 6}).rv_end_systole == 6
    chosen = measure(labels, geometry, roles | {"rv_end_systole": 9})
    assert (chosen.end_systole, chosen.rv_end_systole) == (7, 9)
    assert values(chosen)["rv_esv_ml"] == pytest.approx(exact[6], rel=0.015)


def test_a_right_ventricle_that_is_drawn_beside_the_lefts_end_systole_is_measured_there(
    heart, tracked
):
    drawn = heart.seed.copy()
    drawn[7], drawn[8] = heart.truth[7] * (heart.truth[7] > 1), heart.truth[8] == 1
    result = replace(tracked, anchors=cinetrack.Anchors.from_labels(drawn))
    for labels in result, drawn:
        found = measure(labels, heart.cine, regional=False)
        assert (found.end_systole, found.rv_end_systole) == (7, 8)


def test_the_drawn_trigger_frame_is_end_diastole_though_a_tracked_one_overshoots(heart, tracked):
    labels = heart.truth.copy()
    left_half = labels[19, 1, :, :92]
    left_half[left_half == 2] = 3
    found = measure(replace(tracked, labels=labels), heart.cine, regional=False)
    assert 1.05 < found.curves[3][19] / found.curves[3][0] < 1.2
    assert (found.end_diastole, found.warnings[0].kind) == (0, "drawn-phase")


@pytest.mark.parametrize("start", [2, 15])
def test_but_not_if_the_series_starts_elsewhere_in_the_beat(heart, tracked, start):
    result = replace(tracked, labels=np.roll(heart.truth, -start, axis=0))
    assert measure(result, regional=False).end_diastole == 20 - start


def test_one_tracked_frame_that_dips_is_not_end_systole(heart, tracked):
    labels = heart.truth.copy()
    labels[9, 2][labels[9, 2] == 3] = 2
    assert measure(labels, heart.cine, regional=False).end_systole == 9
    assert measure(replace(tracked, labels=labels), regional=False).end_systole in (7, 8)


def test_early_and_atrial_filling_are_apart_and_the_cycles_gap_is_neither():
    ejection, early, atrial = [-5, -10, -12, -10, -5, 0], [2, 4, 4, 2, 1, 0, 0], [3, 9, 9, 3]
    sizes = 100.0 + np.cumsum([0, *ejection, *early, *atrial, 0])
    cycle = Cycle.whole(len(sizes), (0, 6))
    assert peak_rates(sizes, cycle, 50) == pytest.approx((220, 80, 180))
    # Prospective gating stops before the atrium contracts, and the volume jumps to frame 0.
    short = peak_rates(sizes[:14], Cycle.whole(14, (0, 6)), 50)
    assert short == pytest.approx((220, 80, np.nan), nan_ok=True)


def test_the_atrial_peak_is_the_phantoms(heart):
    ml, figures = heart.volumes_ml[3], values(measure(heart.truth, heart.cine, regional=False))
    assert figures["lv_pafr_ml_per_s"] == pytest.approx((ml[19] - ml[17]) / 0.09, rel=0.07)


def test_a_given_heart_rate_gives_an_output_without_a_frame_time(heart):
    geometry = replace(heart.cine.geometry, frame_interval_ms=None)
    assert not {"heart_rate_bpm", "lv_co_l_per_min"} & values(measure(heart.truth, geometry)).keys()
    figures = values(measure(heart.truth, geometry, {"heart_rate_bpm": 80}))
    assert figures["lv_co_l_per_min"] == pytest.approx(
        np.ptp(heart.volumes_ml[3]) * 0.08, rel=0.015
    )


WEAK = [0, 1, 2, 3, 4, 4, 4, 4, 4, 11, 12, 13, 14, 15, 16, 17, 18, 19]
#: The end of a beat, a whole one, a weak and short one, two more, and the start of another.
SERIES = [*range(10, 20), *range(20), *WEAK, *range(20), *range(20), *range(5)]


@pytest.fixture(scope="module")
def beats(heart):
    cine = replace(heart.cine, data=heart.cine.data[SERIES, 1:3])
    return heart.truth[SERIES, 1:3], cine


def test_each_of_several_beats_has_its_figures_and_the_series_their_median(heart, beats):
    found, one = (
        measure(*beats),
        measure(heart.truth[:, 1:3], replace(heart.cine, data=heart.cine.data[:, 1:3])),
    )
    assert [beat.frames for beat in found.beats] == [
        range(*it) for it in [(10, 30), (30, 48), (48, 68), (68, 88)]
    ]
    assert (found.beats[0].end_systole, found.one_heartbeat) == (17, False)
    areas = heart.areas_mm2[3][:, 1:3].sum(axis=1)
    fractions = [beat.figures["lv_ef_percent"].value for beat in found.beats]
    assert fractions == pytest.approx(100 * (1 - areas[[7, 4, 7, 7]] / areas[0]), abs=1)
    for key in (
        "lv_ef_percent",
        "rv_ef_percent",
        "lv_mid_gcs_percent",
        "lv_pfr_ml_per_s",
        "heart_rate_bpm",
    ):
        assert values(found)[key] == pytest.approx(values(one)[key], rel=0.04)
    curve = found.regional.strains["mid_circumferential"]["wall"]
    assert np.isnan(curve[[9, 88]]).all()
    assert curve[[10, 30, 48, 68]] == pytest.approx(0)
    header, rows = found.beat_table()
    assert [row[header.index("lv_ef_percent")] for row in rows] == fractions


def test_a_phase_that_is_chosen_counts_in_its_own_beat(beats):
    found = measure(beats[0], beats[1].geometry, {"end_diastole": 49, "end_systole": 16})
    assert [(beat.frames[0], beat.end_systole) for beat in found.beats][::2] == [(10, 16), (49, 55)]
    assert found.beats[1].frames == range(30, 49)
    with pytest.raises(CinetrackError, match="in no whole beat"):
        measure(beats[0], beats[1].geometry, {"end_systole": 3})


def test_slices_of_different_beats_make_no_volume(beats):
    labels, cine = beats
    found = measure(rolled(labels, 1, 7), replace(cine, data=rolled(cine.data, 1, 7)))
    assert (found.figures, found.withheld[0].kind) == ({}, "slices-out-of-step")


def test_several_beats_need_outlines_on_every_frame(beats):
    labels = beats[0] * np.isin(np.arange(len(SERIES)), [10, 17])[:, None, None, None]
    found = measure(labels, beats[1])
    assert (found.figures, found.withheld[0].kind) == ({}, "not-tracked")


def test_a_tracked_right_ventricle_is_measured_beside_a_left_one_that_is_only_drawn(heart):
    labels = np.where(heart.truth == 1, 1, heart.seed)
    figures, exact = (
        values(measure(labels, heart.cine, {"one_heartbeat": True})),
        heart.volumes_ml[1],
    )
    assert figures["rv_ef_percent"] == pytest.approx(100 * np.ptp(exact) / exact[0], abs=0.5)
    assert ("rv_per_ml_per_s" in figures, "lv_ef_percent" in figures) == (True, False)


@pytest.mark.parametrize(("frames", "is_short"), [(20, False), (11, True)])
def test_frames_that_stop_before_the_heart_has_filled_are_named(heart, frames, is_short):
    labels = heart.truth[:frames]
    geometry = replace(heart.cine.geometry, shape=labels.shape)
    found = measure(labels, geometry, {"one_heartbeat": True}, regional=False)
    for notes in found.warnings, found.withheld:
        assert ("beat-cut-short" in {note.kind for note in notes}) == is_short
    assert {"heart_rate_bpm", "lv_co_l_per_min"}.isdisjoint(found.figures) == is_short
    timed = measure(labels, geometry, {"one_heartbeat": True, "heart_rate_bpm": 60}, regional=False)
    figures = {key: figure.value for key, figure in timed.figures.items()}
    assert figures["lv_co_l_per_min"] == pytest.approx(0.06 * figures["lv_sv_ml"])
    assert "beat-cut-short" not in {note.kind for note in timed.warnings}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("has_images", [True, False])
def test_two_frames_of_a_heart_are_its_phases(heart, order, has_images):
    frames = [0, heart.end_systole][::order]
    cine = replace(heart.cine, data=heart.cine.data[frames], frame_interval_ms=None)
    labels = heart.truth[frames]
    found = measure(labels, cine if has_images else cine.geometry, regional=False)
    full, empty = ((heart.truth[frame] == 3).sum() for frame in (0, heart.end_systole))
    assert found.figures["lv_ef_percent"].value == pytest.approx(100 * (1 - empty / full))
    assert (found.end_diastole, found.end_systole) == (0, 1)[::order]


def test_two_frames_of_a_round_thing_or_minutes_apart_are_no_beat(heart):
    labels = heart.truth[[0, heart.end_systole]]
    assert not measure(labels * (labels == 3), regional=False).figures
    slow = cinetrack.Cine(labels, frame_interval_ms=60_000)
    assert not measure(labels, slow, regional=False).figures
