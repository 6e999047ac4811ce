from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import cinetrack
from cinetrack import Case, Cine, CinetrackError, measure
from cinetrack.phantoms.weak_wall import weak_wall

USUAL = {"rotation": "counterclockwise"}
SHORTENING = "mid_circumferential_es_percent"
#: The columns, rows and slices of a short axis in a patient, base first, as seen from the apex.
IN_PATIENT = np.array([[-0.71, 0.31, -0.63], [-0.70, -0.27, 0.66], [-0.03, -0.91, -0.41]])


@pytest.fixture(scope="module")
def tracked(weak_heart):
    return cinetrack.track(weak_heart.cine, weak_heart.seed)


@pytest.fixture(scope="module")
def found(weak_heart, tracked):
    return measure(tracked, weak_heart.cine, USUAL)


def placed(cine):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_matrix(IN_PATIENT * (1, 1, -1)).as_matrix() * (1, 1, -1)
    affine[:3, :3] *= cine.spacing_mm[::-1]
    return replace(cine, affine=affine)


def kinds(notes):
    return {note.kind for note in notes}


def test_global_circumferential_strain_is_within_a_point_and_radial_within_three(weak_heart, found):
    circumferential, radial = weak_heart.strain(range(6), (0, 360))
    for layer, exact in zip(("endo", "mid", "epi"), circumferential.T, strict=True):
        assert found.regional.strains[f"{layer}_circumferential"]["wall"] == pytest.approx(
            exact, abs=1
        )
        assert found.figures[f"lv_{layer}_gcs_percent"].value == pytest.approx(exact[7], abs=1)
    assert found.figures["lv_grs_percent"].value == pytest.approx(radial[7], abs=3)
    assert found.figures["wall_thickening_percent"].value == pytest.approx(radial[7], abs=3)
    assert found.figures["wall_thickness_ed_mm"].value == pytest.approx(8.5, abs=0.2)


def test_each_segment_has_its_strain_and_its_time_and_the_weak_one_is_named(weak_heart, found):
    wall, times = found.regional, []
    assert [segment.number for segment in wall.segments] == list(range(1, 17))
    for segment in wall.segments:
        circumferential, radial = weak_heart.strain(segment.slices, wall.layout.span_of(segment))
        own = {key: values[segment.key] for key, values in wall.values.items()}
        assert own[SHORTENING] == pytest.approx(circumferential[7, 1], abs=2)
        assert own["mid_circumferential_peak_percent"] == pytest.approx(
            circumferential[:, 1].min(), abs=2
        )
        assert own["mid_radial_es_percent"] == pytest.approx(radial[7], abs=5)
        times.append(own["mid_circumferential_time_to_peak_ms"])
        assert times[-1] == pytest.approx(45 * circumferential[:, 1].argmin(), abs=45)
    assert (wall.weakest.number, wall.weakest.name, np.argmax(times)) == (
        11,
        "mid inferolateral",
        10,
    )
    assert found.figures["lv_peak_spread_ms"].value == pytest.approx(np.std(times, ddof=1))
    assert not wall.unreliable


def test_the_inner_half_thickens_more_than_the_outer(weak_heart, found):
    inner, middle, outer = (
        np.hypot(*weak_heart.places_mm(0, at, np.zeros(1)).T)[0] for at in (0, 0.5, 1)
    )
    values = found.regional.values
    for layer, widths in ("endo", middle - inner), ("epi", outer - middle):
        exact = 100 * (widths[7] / widths[0] - 1)
        assert values[f"{layer}_radial_es_percent"]["basal"] == pytest.approx(exact, abs=5)


def test_strain_rates_are_the_curves_slopes(weak_heart, found):
    slopes = np.gradient(weak_heart.strain(range(6), (0, 360))[0][:, 1] / 100, 0.045)
    assert found.figures["lv_systolic_rate_per_s"].value == pytest.approx(slopes.min(), rel=0.07)
    assert found.figures["lv_diastolic_rate_per_s"].value == pytest.approx(slopes.max(), rel=0.07)


def test_strain_starts_at_end_diastole_wherever_that_is_and_comes_back_to_zero(weak_heart, found):
    cine = replace(weak_heart.cine, data=np.roll(weak_heart.cine.data, 12, axis=0))
    rolled = measure(np.roll(weak_heart.truth, 12, axis=0), cine, USUAL).regional
    for part, curve in found.regional.strains["mid_circumferential"].items():
        assert (curve[0], curve[-1]) == (0, pytest.approx(-0.6, abs=1.2))
        assert np.roll(rolled.strains["mid_circumferential"][part], -12) == pytest.approx(
            curve, abs=1
        )


@pytest.mark.parametrize(
    ("order", "flips"), [((0, 1, 2), (2,)), ((0, 2, 1), ()), ((0, 2, 1), (1,)), ((0, 1, 2), (0, 1))]
)
def test_a_mirrored_or_turned_array_gives_the_same_segments(weak_heart, order, flips):
    def turned(array):
        return np.flip(array.transpose(0, *np.add(order, 1)), np.add(flips, 1).astype(int).tolist())

    affine = placed(weak_heart.cine).affine
    affine[:3, 2::-1] = affine[:3, 2::-1][:, order] * [-1 if at in flips else 1 for at in range(3)]
    cine = replace(weak_heart.cine, data=turned(weak_heart.cine.data), affine=affine)
    wall = measure(turned(weak_heart.truth), cine).regional
    usual = measure(weak_heart.truth, weak_heart.cine, USUAL).regional
    assert wall.values[SHORTENING] == pytest.approx(usual.values[SHORTENING], abs=0.05)
    assert wall.weakest.number == 11


def test_without_a_true_position_the_segments_go_unnamed(weak_heart):
    cine = replace(weak_heart.cine, affine=np.diag([1.5, 1.5, 12, 1]))
    unnamed = measure(weak_heart.truth, cine.geometry)
    assert {segment.number for segment in unnamed.regional.segments} == {None}
    assert unnamed.regional.segments[7].name == "mid sector B"
    assert "segments-unnamed" in kinds(unnamed.withheld)
    for typed, weak in ("Anti-clockwise", "mid_inferolateral"), ("CW", "mid_anterolateral"):
        thickening = measure(weak_heart.truth, cine.geometry, {"rotation": typed}).regional.values
        assert min(thickening["thickening_percent"].items(), key=lambda it: it[1])[0] == weak


def test_the_insertion_points_are_found_or_given(weak_heart, found):
    # The right ventricle's disc crosses the epicardium about 68° either side of the left.
    assert found.regional.layout.septum_deg == pytest.approx((202, 338), abs=8)
    bare = weak_heart.truth * (weak_heart.truth != 1)
    assert measure(bare, weak_heart.cine.geometry, USUAL).regional.segments[0].number is None
    moved = USUAL | {"septum_start_deg": 85, "septum_end_deg": 205}
    wall = measure(bare, weak_heart.cine.geometry, moved).regional
    assert wall.layout.span_of(wall.segments[8]) == pytest.approx((85, 145))
    thickening = wall.values["thickening_percent"]
    assert min(thickening, key=thickening.get) == "mid_inferoseptal"


def test_the_levels_are_thirds_from_the_base_and_are_not_guessed(weak_heart):
    def levels(labels, **options):
        cine = replace(weak_heart.cine.geometry, shape=labels.shape)
        return {it.level: it.slices for it in measure(labels, cine, options).regional.segments}

    truth = weak_heart.truth
    assert levels(truth) == {"basal": (0, 1), "mid": (2, 3), "apical": (4, 5)}
    assert levels(truth[:, ::-1]) == {"basal": (5, 4), "mid": (3, 2), "apical": (1, 0)}
    assert levels(truth, basal_slice=3) == {"basal": (3,), "mid": (4,), "apical": (5,)}
    assert levels(truth[:, :3]) == {None: (0, 1, 2)}
    assert levels(truth[:, :3], basal_slice=2, apical_slice=0)["apical"] == (0,)


def test_a_narrow_base_is_not_taken_for_the_apex(weak_heart):
    def apical_slices(order, cine):
        labels = weak_heart.truth[:, order]
        found = measure(labels, replace(cine.geometry, shape=labels.shape))
        return {it.level: it.slices for it in found.regional.segments}.get("apical")

    # Slice 3 has two thirds of the largest area, as a base may have toward the outflow tract.
    areas = (weak_heart.truth[0] == 3).sum(axis=(1, 2))
    assert 0.6 < areas[3] / areas[0] < 0.75
    unplaced, base_first = weak_heart.cine, placed(weak_heart.cine)
    assert apical_slices([3, 0, 1], unplaced) is None
    assert apical_slices([3, 0, 1], base_first) is None
    assert apical_slices([3, 0, 5], unplaced) == (2,)
    assert apical_slices([0, 1, 3], base_first) == (2,)


def test_choices_are_saved_and_turn_with_the_images(weak_heart, tmp_path):
    cine = placed(weak_heart.cine)
    choices = {"rotation": "clockwise", "septum_start_deg": 190, "septum_end_deg": 300}
    case = Case.drawn(weak_heart.truth, cine.geometry).with_choices(choices | {"basal_slice": 1})
    cinetrack.write(tmp_path / "case.nii", case)
    affine = cine.affine @ np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 5], [0, 0, 0, 1]])
    other = replace(cine, data=cine.data.swapaxes(2, 3)[:, ::-1], affine=affine)
    expected = measure(case).regional.values["thickening_percent"]
    for like in cine, other:
        reopened = measure(cinetrack.read_case(tmp_path / "case.nii", like=like)).regional
        assert reopened.values["thickening_percent"] == pytest.approx(expected, abs=0.1)


def test_a_segment_under_an_artefact_is_unreliable_and_left_out_of_the_means(weak_heart, found):
    pixels, noise = weak_heart.cine.data.copy(), np.random.default_rng(0)
    pixels[4:11, :2, 38:56, 60:86] = noise.integers(0, 900, (7, 2, 18, 26))
    spoilt = measure(weak_heart.truth, replace(weak_heart.cine, data=pixels), USUAL)
    wall = spoilt.regional
    assert wall.unreliable == {"basal_anterior"}
    assert "basal anterior (1)" in next(
        it for it in spoilt.warnings if it.kind == "unreliable-segments"
    )
    rest = [segment for segment in wall.segments if segment.level == "basal"][1:]
    widths = [np.ptp(wall.layout.span_of(segment)) for segment in rest]
    thickness = wall.values["thickness_es_mm"]
    mean = np.average([thickness[segment.key] for segment in rest], weights=widths)
    assert thickness["basal"] == pytest.approx(mean, abs=1e-3)
    strain = wall.values[SHORTENING]
    assert strain["basal"] == pytest.approx(
        np.average([strain[it.key] for it in rest], weights=widths), abs=0.1
    )


@pytest.mark.parametrize(
    ("frames", "is_lost"), [([19], False), ([15, 17], False), ([18, 19], True)]
)
def test_it_takes_two_spoilt_frames_running_to_lose_a_sector(weak_heart, frames, is_lost):
    pixels = weak_heart.cine.data[:, :1].copy()
    pixels[frames, 0, 38:56, 60:86] = np.random.default_rng(0).integers(
        0, 900, (len(frames), 18, 26)
    )
    found = measure(weak_heart.truth[:, :1], replace(weak_heart.cine, data=pixels), USUAL)
    assert ("anterior" in found.regional.unreliable) == is_lost


def test_a_segment_with_no_width_is_not_the_weakest(weak_heart):
    septum = {"septum_start_deg": 200.1, "septum_end_deg": 200}
    cine = replace(weak_heart.cine, data=weak_heart.cine.data[:, :1])
    wall = measure(weak_heart.truth[:, :1], cine, USUAL | septum).regional
    assert wall.weakest.name in ("anteroseptal", "inferoseptal")


def test_a_slice_that_the_wall_has_left_at_end_systole_is_left_out(weak_heart):
    labels = weak_heart.truth.copy()
    labels[5:10, 0] = 0
    found = measure(labels, weak_heart.cine, USUAL | {"end_systole": 7})
    assert sorted(found.regional.lines) == [1, 2, 3, 4, 5]
    exact = weak_heart.strain([1], (0, 360))[0][7, 1]
    assert found.regional.values[SHORTENING]["basal"] == pytest.approx(exact, abs=1)
    assert next(it for it in found.conventions if it.kind == "ring-lost").slices == (0,)


def test_outlines_on_two_frames_give_strain_with_the_images_and_thickening_without(weak_heart):
    labels = weak_heart.seed.copy()
    labels[7] = weak_heart.truth[7]
    exact = weak_heart.strain(range(6), (0, 360))
    curve = measure(labels, weak_heart.cine).regional.strains["mid_circumferential"]["wall"]
    assert curve == pytest.approx(exact[0][:, 1], abs=1)
    bare = measure(labels, weak_heart.cine.geometry)
    assert bare.figures["wall_thickening_percent"].value == pytest.approx(exact[1][7], abs=3)
    assert ("lv_mid_gcs_percent" in bare.figures, bare.regional.strains) == (False, {})
    assert "no-motion" in kinds(bare.withheld)


@pytest.mark.parametrize(("size", "aspect"), [(128, 1.4), (400, 1)])
def test_oblong_pixels_and_a_large_heart_give_the_same_strain(size, aspect):
    heart = weak_wall(size=size, pixel_aspect=aspect, frames=10, slices=1)
    found = measure(heart.truth, heart.cine)
    exact = heart.strain([0], (0, 360))[0][heart.end_systole, 1]
    assert found.figures["lv_mid_gcs_percent"].value == pytest.approx(exact, abs=1)
    assert found.figures["wall_thickness_ed_mm"].value == pytest.approx(8.5, abs=0.2)
    resting = np.linalg.norm(
        np.diff(found.regional.lines[0][0, ::2, ::18], axis=0) * heart.cine.spacing_mm[1:], axis=2
    )
    assert resting == pytest.approx(8.5, abs=0.9)


def test_without_a_spacing_or_a_time_the_units_are_pixels_and_frames(weak_heart):
    figures = measure(weak_heart.truth[:, :1], Cine(weak_heart.cine.data[:, :1])).figures
    assert figures["wall_thickness_ed_px"].value == pytest.approx(8.5 / 1.5, abs=0.15)
    assert figures["lv_time_to_peak_frames"].value == pytest.approx(7, abs=0.5)
    assert not any(key.endswith(("_ms", "_per_s", "_bpm", "_mm")) for key in figures)


@pytest.mark.parametrize("level", [0.0, np.nan])
def test_blank_images_give_no_strain(weak_heart, level):
    cine = Cine(np.full(weak_heart.truth[:, :1].shape, level))
    found = measure(weak_heart.truth[:, :1], cine, {"one_heartbeat": True})
    assert "lv_mid_gcs_percent" not in found.figures
    assert (len(found.regional.unreliable), found.regional.weakest) == (6, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basal_slice": 6}, "closed ring only on slices 0–5"),
        ({"basal_slice": 2, "apical_slice": 2}, "both the basal and the apical"),
        ({"septum_start_deg": 0, "septum_end_deg": 360}, "both start and end"),
        ({"rotation": "left"}, "rotation is 'left'"),
    ],
)
def test_a_bad_choice_is_refused(weak_heart, options, message):
    with pytest.raises(CinetrackError, match=message):
        measure(weak_heart.truth, weak_heart.cine.geometry, options)


def test_the_infarct_of_a_real_study_is_anterior_thin_and_still(real):
    cine = cinetrack.read(real("ge_sax.tar.xz"))
    left = cinetrack.outline_left_ventricle(cine.data[0], (5, 123, 138), cine.spacing_mm)
    seed = np.zeros(cine.shape, np.uint8)
    seed[0] = np.select([left.cavity, left.wall], [3, 2])
    septum = {"septum_start_deg": 225, "septum_end_deg": 315}
    wall = measure(cinetrack.track(cine, seed), cine, septum).regional
    thickness, strain = wall.values["thickness_ed_mm"], wall.values[SHORTENING]
    assert wall.segments[0].slices[0] > wall.segments[-1].slices[0]
    assert min(thickness, key=thickness.get) in (
        "mid_anterior",
        "mid_anteroseptal",
        "apical_anterior",
    )
    assert thickness["mid_anterior"] < 0.75 * thickness["mid_inferior"]
    assert strain["mid_anteroseptal"] > -4 > -12 > strain["basal_anterolateral"]
