import csv
import subprocess
import sys
from dataclasses import replace

import dask.array
import numpy as np
import pytest
from scipy.io import loadmat
from skimage.draw import polygon2mask

import cinetrack
from cinetrack import Cine, CinetrackError
from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.strain import outline_length
from cinetrack.phantoms.heart import beating_heart

BEAT = {"one_heartbeat": True}


def values(measurements):
    return {key: figure.value for key, figure in measurements.figures.items()}


def ejection_fraction(sizes):
    return 100 * (1 - sizes.min() / sizes.max())


def test_every_figure_matches_the_phantoms_exact_value(heart):
    found = measure(heart.truth, heart.cine, {"height_cm": 180, "weight_kg": 80}, regional=False)
    assert (found.end_diastole, found.end_systole) == (0, heart.end_systole)
    radii = heart.cavity_radii_mm.sum(axis=1)
    exact = {"wall_mass_g": 1.05 * heart.volumes_ml[2][0]}
    for role, label in ("lv", 3), ("rv", 1):
        ml = heart.volumes_ml[label]
        exact |= {f"{role}_edv_ml": ml.max(), f"{role}_esv_ml": ml.min()}
        exact[f"{role}_sv_ml"] = np.ptp(ml)
    exact |= {f"{key}_per_m2": value / 2 for key, value in exact.items()}
    exact |= {
        "bsa_m2": 2,
        "lv_ef_percent": ejection_fraction(heart.volumes_ml[3]),
        "rv_ef_percent": ejection_fraction(heart.volumes_ml[1]),
        "lv_gcs_percent": 100 * (radii.min() / radii[0] - 1),
        "heart_rate_bpm": 60_000 / 900,
    }
    for role in "lv", "rv":
        output = exact[f"{role}_sv_ml"] * exact["heart_rate_bpm"] / 1000
        exact |= {f"{role}_co_l_per_min": output, f"{role}_co_l_per_min_per_m2": output / 2}
    figures = {key: value for key, value in values(found).items() if "per_s" not in key}
    # Counting pixels of 1.2 × 1.5 mm is exact to about 1%.
    assert figures == pytest.approx(exact, rel=0.015)
    assert found.strain == pytest.approx(100 * (radii / radii[0] - 1), abs=0.7)


def test_peak_rates_match_the_phantoms_slope(heart):
    figures = values(measure(heart.truth, heart.cine))
    fine = beating_heart(size=8, frames=200, slices=5)
    for role, label in ("lv", 3), ("rv", 1):
        slope = np.diff(fine.volumes_ml[label]) * 1000 / fine.cine.frame_interval_ms
        # Differences across two of twenty frames blunt a peak by some 4%.
        assert figures[f"{role}_per_ml_per_s"] == pytest.approx(-slope.min(), rel=0.07)
        assert figures[f"{role}_pfr_ml_per_s"] == pytest.approx(slope.max(), rel=0.07)


def test_the_phases_are_found_wherever_the_beat_starts(heart):
    found = measure(np.roll(heart.truth, 15, axis=0), heart.cine.geometry)
    assert (found.end_diastole, found.end_systole) == (15, (heart.end_systole + 15) % 20)


def test_labels_on_two_frames_give_the_same_figures_but_no_rates(heart):
    sparse = heart.seed.copy()
    sparse[heart.end_systole] = heart.truth[heart.end_systole]
    found, full = (measure(labels, heart.cine, regional=False) for labels in (sparse, heart.truth))
    assert values(found) == {key: it for key, it in values(full).items() if "per_s" not in key}
    assert np.isnan(found.curves[3][1])


def test_a_frame_that_is_only_touched_up_is_not_end_systole(heart):
    labels = heart.seed.copy()
    labels[5, 2] = heart.truth[5, 2]
    found = measure(labels, heart.cine)
    assert "lv_edv_ml" in found.figures
    assert "lv_ef_percent" not in found.figures
    assert "not measured on frame 5" in found.warnings[0]


@pytest.mark.parametrize(("role", "touched_up", "whole"), [("lv", 3, [1]), ("rv", 1, [2, 3])])
def test_nor_is_it_when_the_other_ventricle_is_drawn_in_full(heart, role, touched_up, whole):
    labels = heart.seed.copy()
    labels[7] = heart.truth[7] * np.isin(heart.truth[7], whole)
    labels[7, 2][heart.truth[7, 2] == touched_up] = touched_up
    found = measure(labels, heart.cine)
    assert f"{role}_edv_ml" in found.figures
    assert f"{role}_ef_percent" not in found.figures


def test_a_frame_with_many_empty_slices_is_measured_with_a_warning(heart):
    labels = heart.truth.copy()
    labels[7, 3:] = 0
    assert "as few as 3 of its 5 slices" in measure(labels, heart.cine).warnings[0]


def test_a_few_middle_slices_are_not_passed_off_as_the_ventricle(heart):
    margins = [(0, 0), (2, 2), (0, 0), (0, 0)]
    middle = measure(np.pad(heart.truth[:, :2], margins), options=BEAT)
    assert "does not narrow toward an apex on slices 2–3" in middle.warnings[0]
    assert not measure(np.pad(heart.truth, margins), options=BEAT).warnings


@pytest.mark.parametrize("frames", [[0, 1], [0, 2, 19]])
def test_neighbouring_frames_give_no_ejection_fraction(heart, frames):
    labels = np.zeros_like(heart.truth)
    labels[frames] = heart.truth[frames]
    found = measure(labels, heart.cine)
    assert "lv_edv_ml" in found.figures
    assert "lv_ef_percent" not in found.figures
    assert "too close in time" in found.withheld[0]


def test_a_skipped_slice_gives_no_volume(heart):
    labels = heart.truth.copy()
    labels[:, 2] = 0
    found = measure(labels, heart.cine)
    assert not found.figures
    assert "no outline on slice 2" in found.warnings[0]


def test_a_wall_on_only_some_of_the_cavitys_slices_has_no_mass(heart):
    labels = heart.truth.copy()
    labels[:, 3:][labels[:, 3:] == 2] = 0
    found = measure(labels, heart.cine)
    assert "lv_ef_percent" in found.figures
    assert "wall_mass_g" not in found.figures


def test_a_cavity_that_closes_inside_its_wall_is_measured_with_a_warning(heart):
    labels = heart.truth.copy()
    plane = labels[heart.end_systole, 3]
    plane[plane == 3] = 2
    found = measure(labels, heart.cine)
    exact = heart.areas_mm2[3][heart.end_systole, [0, 1, 2, 4]].sum() * heart.cine.spacing_mm[0]
    assert values(found)["lv_esv_ml"] == pytest.approx(exact / 1000, rel=0.015)
    assert "absent from slice 3 on frame 7" in found.warnings[0]


@pytest.mark.parametrize("inner", [1, 2, 3])
def test_a_cavity_marked_absent_on_inner_slices_at_end_systole_gives_figures(heart, inner):
    labels, systole = heart.truth.copy(), heart.end_systole
    closed = list(range(1, inner + 1))
    labels[systole, closed] *= labels[systole, closed] != 3
    # The base leaves the stack on a later frame, which must be told apart from the closed slices.
    labels[systole + 2, :2] = 0
    found = measure(labels, heart.cine, {"end_systole": systole})
    step_mm, areas = heart.cine.spacing_mm[0], heart.areas_mm2[3][systole]
    edv, esv = heart.volumes_ml[3][0], np.delete(areas, closed).sum() * step_mm / 1000
    assert values(found)["lv_esv_ml"] == pytest.approx(esv, rel=0.02)
    assert values(found)["lv_ef_percent"] == pytest.approx(100 * (1 - esv / edv), abs=0.5)
    absent, few = (note for note in found.warnings if note.label == 3)
    assert (absent.kind, absent.frames, absent.slices) == ("absent-inner-slice", (7,), (*closed,))
    assert (few.kind, few.frames) == ("few-slices", (9,))
    assert "as few as 3 of its 5 slices" in few


def test_a_figure_says_what_it_is_and_a_remark_where_it_applies(heart):
    found = measure(heart.seed, heart.cine, {"height_cm": 180, "weight_kg": 80})
    index, surface = found.figures["wall_mass_g_per_m2"], found.figures["bsa_m2"]
    assert (index.role, index.quantity, index.index_of) == ("wall", "mass", "wall_mass_g")
    assert (surface.role, surface.number, surface.text) == (None, "2.00", "2.00 m²")
    remarks = found.withheld + found.warnings + found.conventions
    places = {note.kind: (note.label, note.frames, note.slices) for note in remarks}
    assert places["not-tracked"] == (3, (0,), ())
    assert places["cut-by-stack"] == (None, (), (0, 4))
    assert places["mass"] == (2, (0,), ())


def test_mass_comes_from_the_frame_that_has_the_wall(heart):
    labels = np.where(heart.truth == 2, 0, heart.truth)
    labels[1] = heart.truth[1]
    found = measure(labels, heart.cine)
    assert values(found)["wall_mass_g"] == pytest.approx(1.05 * heart.volumes_ml[2][1], rel=0.015)
    assert any("volume on frame 1 times" in line for line in found.conventions)


@pytest.mark.parametrize("spacing", [None, (None, 1.5, 1.2)])
def test_there_are_no_millilitres_without_a_spacing(heart, spacing):
    found = measure(heart.truth, replace(heart.cine, spacing_mm=spacing))
    assert not any("mL" in it.unit or "L/" in it.unit for it in found.figures.values())
    assert ("wall_thickness_ed_mm" in found.figures) == (spacing is not None)
    assert "wall_mass_g" not in found.figures
    exact = ejection_fraction(heart.volumes_ml[3])
    assert values(found)["lv_ef_percent"] == pytest.approx(exact, abs=0.5)


def test_there_are_no_rates_without_a_frame_time(heart):
    found = measure(heart.truth, replace(heart.cine, frame_interval_ms=None))
    assert "lv_ef_percent" in found.figures
    assert not any("per_s" in key for key in found.figures)
    assert "no frame time" in found.withheld[0]


def test_one_slice_of_a_stack_gives_areas_only(heart):
    labels = np.zeros_like(heart.truth)
    labels[:, 1] = heart.truth[:, 1]
    found = measure(labels, heart.cine, regional=False)
    assert {figure.unit for figure in found.figures.values()} == {"mm²", "%", "bpm"}
    assert "lv_ef_percent" not in found.figures
    areas = heart.areas_mm2[3][:, 1]
    assert values(found)["lv_eda_mm2"] == pytest.approx(areas[0], rel=0.015)
    assert values(found)["lv_fac_percent"] == pytest.approx(ejection_fraction(areas), abs=1)


def test_a_ventricle_on_one_slice_has_no_volume_beside_one_that_has(heart):
    labels = heart.truth.copy()
    labels[:, 1:][labels[:, 1:] == 1] = 0
    figures = measure(labels, heart.cine).figures
    assert "lv_edv_ml" in figures
    assert not any(key.startswith("rv") for key in figures)


@pytest.mark.parametrize("images", [True, False])
def test_a_series_of_one_image_a_beat_has_no_ejection_fraction(heart, images):
    perfusion = replace(heart.cine, frame_interval_ms=900)
    found = measure(heart.truth, perfusion if images else perfusion.geometry)
    assert not found.figures
    assert "not taken as one heartbeat" in found.withheld[0]
    assert found.curves[3] == pytest.approx(heart.volumes_ml[3], rel=0.015)


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize("frames", [[0] * 10, list(range(8))])
def test_a_still_series_and_half_a_beat_have_none_either(heart, frames, images):
    found = measure(heart.truth[frames], Cine(heart.cine.data[frames]) if images else None)
    assert not found.one_heartbeat
    assert not found.figures


def test_labels_on_two_frames_are_measured_without_their_images(heart):
    sparse = heart.seed.copy()
    sparse[heart.end_systole] = heart.truth[heart.end_systole]
    assert "lv_ef_percent" in measure(sparse, heart.cine.geometry).figures
    assert "taken on trust" in measure(sparse).warnings[0]


def test_a_shape_that_does_not_beat_is_not_called_a_ventricle(heart):
    crescent = (heart.truth == 1)[:8]
    assert measure(crescent).label_names == {1: "Label 1"}
    assert measure(crescent, options=BEAT).label_names == {1: "Right ventricle"}


def test_one_frame_has_volumes_and_mass(heart):
    found = measure(heart.truth[:1], replace(heart.cine, data=heart.cine.data[:1]))
    assert set(found.figures) == {"lv_edv_ml", "wall_mass_g", "rv_edv_ml", "wall_thickness_ed_mm"}


def test_a_result_tracked_forward_only_is_still_a_heartbeat(small_heart):
    cine, seed = small_heart.cine, small_heart.seed
    assert "lv_ef_percent" in measure(cinetrack.track(cine, seed, preset="paper"), cine).figures
    assert not measure(cinetrack.track(cine, seed, params={"cyclic": False}), cine).figures


def test_doubt_at_end_systole_is_a_warning_and_saved_names_decide_roles(small_heart):
    result = cinetrack.track(small_heart.cine, small_heart.seed)
    doubt = np.zeros_like(result.doubt)
    doubt[small_heart.end_systole, 1] = 0.9
    names = {1: "left ventricle", 3: "pool"}
    result = replace(result, doubt=doubt, label_doubt={1: doubt}, label_names=names)
    found = measure(replace(result, labels=small_heart.truth))
    assert (found.doubtful_frames, found.drawn_frames) == ((small_heart.end_systole,), (0,))
    assert found.warnings[0].kind == "doubtful-phase"
    assert found.roles == {"lv": 1, "wall": 2}
    assert found.label_names == {1: "Left ventricle", 2: "Myocardium", 3: "pool"}


@pytest.mark.parametrize(
    ("drawn", "phases"),
    [([19], (19, 7)), ([3], (0, 7)), ([0, 5], (0, 7)), ([0, 11], (0, 7)), ([3, 6], (0, 6))],
)
def test_a_drawn_frame_is_a_phase_only_if_it_is_near_the_extreme(heart, drawn, phases):
    seed = np.zeros_like(heart.truth)
    seed[drawn] = heart.truth[drawn]
    result = replace(cinetrack.track(heart.cine, seed), labels=heart.truth)
    found = measure(result, heart.cine)
    assert (found.end_diastole, found.end_systole) == phases


def test_no_correction_moves_the_ejection_fraction_by_more_than_readers_differ(heart):
    result = replace(cinetrack.track(heart.cine, heart.seed), labels=heart.truth)
    exact = values(measure(heart.truth, heart.cine))["lv_ef_percent"]
    for frame in range(3, 13):
        drawn = heart.seed.copy()
        drawn[frame] = heart.truth[frame]
        found = measure(replace(result, anchors=cinetrack.Anchors.from_labels(drawn)), heart.cine)
        assert values(found)["lv_ef_percent"] == pytest.approx(exact, abs=4)


def test_roles_and_phases_can_be_chosen(heart):
    chosen = {"lv_label": 1, "rv_label": 3, "wall_label": 0, "end_diastole": 1, "end_systole": 5}
    figures = values(measure(heart.truth, heart.cine, chosen))
    assert figures["lv_edv_ml"] == pytest.approx(heart.volumes_ml[1][1], rel=0.015)
    assert figures["rv_esv_ml"] == pytest.approx(heart.volumes_ml[3][5], rel=0.015)
    assert "wall_mass_g" not in figures


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lv_label": 9}, "no label 9"),
        ({"lv_label": 1, "rv_label": 1}, "two parts"),
        ({"end_systole": 10}, "no frame 10"),
        ({"end_systole": 4}, "only on frame 0"),
        ({"end_systole": 0, "end_diastole": 0}, "both"),
        ({"height_cm": 1.8}, "height_cm is 1.8"),
        ({"weight_kg": float("nan")}, "weight_kg is nan"),
    ],
)
def test_a_bad_choice_is_refused(small_heart, options, message):
    with pytest.raises(CinetrackError, match=message):
        measure(small_heart.seed, small_heart.cine, options)


def test_cutting_off_is_reported_only_where_it_happens(heart):
    roomy = np.pad(heart.truth, [(0, 0), (1, 1), (0, 0), (0, 0)])
    assert measure(roomy, options=BEAT).warnings == ()
    (warning,) = measure(roomy[:, 1:], options=BEAT).warnings
    assert "stack may cut off" in warning
    assert "slice 0," in warning
    edge = np.flatnonzero((roomy == 1).any(axis=(0, 1, 2)))[3]
    (warning,) = measure(roomy[..., edge:], options=BEAT).warnings
    assert "field of view cuts off the right ventricle" in warning


def test_longitudinal_strain_leaves_out_the_valve(long_axis):
    labels, (relaxed, contracted) = long_axis
    found = measure(labels, options=BEAT)
    assert found.view == "long-axis"
    assert values(found)["lv_gls_percent"] == pytest.approx(
        100 * (contracted / relaxed - 1), abs=0.5
    )
    assert outline_length(labels[0, 0] == 1, wall=labels[0, 0] == 2) == pytest.approx(
        relaxed, rel=0.015
    )


def test_longitudinal_strain_needs_the_wall(long_axis):
    found = measure(long_axis[0] == 1, options=BEAT | {"view": "long-axis"})
    assert found.strain is None
    assert any("mark the valve" in note for note in found.withheld)


def test_strain_from_pixels_matches_yorks_drawn_outlines(data_dir):
    cells = loadmat(data_dir / "york/manual_seg_32points_pat1.mat")["manual_seg_32points"]
    drawn = np.array([[cell[:32] for cell in row] for row in cells if min(map(len, row)) == 65])
    lengths = np.linalg.norm(drawn - np.roll(drawn, 1, axis=2), axis=3).sum(axis=(0, 2))
    labels = np.array([[polygon2mask((256, 256), outline) for outline in row] for row in drawn])
    found = measure(labels.swapaxes(0, 1), options=BEAT)
    assert found.strain == pytest.approx(100 * (lengths / lengths[found.end_diastole] - 1), abs=1)


def test_acdc_gives_its_own_phases_and_fractions(data_dir):
    with (data_dir / "acdc/index.csv").open() as file:
        for row in list(csv.DictReader(file))[::3]:
            folder = data_dir / "acdc" / row["patient"]
            cine = cinetrack.read(folder / "cine.nii.gz")
            labels = cinetrack.read_labels(folder / "labels.nii.gz", like=cine)
            found = measure(labels, cine)
            assert (found.end_diastole, found.end_systole) == (0, int(row["es"]))
            for role, label in ("lv", 3), ("rv", 1):
                sizes = (labels[[0, int(row["es"])]] == label).sum(axis=(1, 2, 3))
                assert values(found)[f"{role}_ef_percent"] == pytest.approx(
                    ejection_fraction(sizes)
                )


def test_the_general_table_has_area_centroid_and_mean_of_finite_pixels():
    labels = np.zeros((2, 2, 8, 10), np.uint32)
    labels[1, 1, 2:4, 3:6] = 70_000
    images = np.full((*labels.shape, 3), [1.0, 2, 6])
    images[1, 1, 2, 3:5] = [[np.nan] * 3, [np.inf, -np.inf, 0]]
    header, (row,) = measure(labels, Cine(images, (5, 2, 0.5), 40)).regions
    assert dict(zip(header, row, strict=True)) == {
        **{"label": 70_000, "slice": 1, "frame": 1, "time_ms": 40, "mean_intensity": 3},
        **{"area_px": 6, "centroid_y_px": 2.5, "centroid_x_px": 4},
        **{"area_mm2": 6, "centroid_y_mm": 5, "centroid_x_mm": 2},
    }


@pytest.mark.parametrize(
    "convert",
    [
        lambda array: array.astype(">u2"),
        lambda array: array.astype("i8"),
        lambda array: array.astype("f4"),
        lambda array: np.broadcast_to(np.asfortranarray(array), array.shape),
        lambda array: dask.array.from_array(array, (5, -1, -1, -1)),
    ],
)
def test_the_kind_of_array_changes_nothing(small_heart, convert):
    cine, truth = small_heart.cine, small_heart.truth
    found = measure(convert(truth), replace(cine, data=convert(cine.data)))
    plain = measure(truth, cine)
    assert values(found) == pytest.approx(values(plain), rel=1e-4)
    assert found.regions == plain.regions


def test_flipping_transposing_and_renumbering_change_no_figure(heart):
    step, row, column = heart.cine.spacing_mm
    turned = np.array([0, 70_000, 1, 2], np.uint32)[heart.truth][:, ::-1, ::-1].swapaxes(2, 3)
    geometry = replace(heart.cine.geometry, shape=turned.shape, spacing_mm=(step, column, row))
    expected = values(measure(heart.truth, heart.cine.geometry))
    assert values(measure(turned, geometry)) == pytest.approx(expected, rel=1e-3)


def test_labels_that_cannot_be_measured_are_refused(small_heart):
    for labels, message in (
        (0 * small_heart.truth, "empty"),
        (small_heart.truth[1:], "but the cine is"),
        (small_heart.truth[0, 0], "must be"),
        (np.where(small_heart.truth, np.nan, 0), "whole numbers"),
    ):
        with pytest.raises(CinetrackError, match=message):
            measure(labels, small_heart.cine)


def test_the_options_load_without_the_libraries_that_measure():
    code = "import sys, cinetrack.analysis.measuring.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"skimage", "scipy.spatial", "matplotlib"}.intersection(loaded)
