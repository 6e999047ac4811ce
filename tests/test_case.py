"""A case keeps a subject's work together, and never pairs with other pixels."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest

import cinetrack
from cinetrack import Case, CinetrackError
from cinetrack.cli import main

CHOICES = {"end_diastole": 1, "height_cm": 180, "weight_kg": 80}


@pytest.fixture(scope="module")
def heart():
    heart = cinetrack.beating_heart(size=64, frames=10, slices=3)
    step, row, column = heart.cine.spacing_mm
    return replace(heart, cine=replace(heart.cine, affine=np.diag([column, row, step, 1])))


@pytest.fixture(scope="module")
def other(heart):
    """On the same grid, and the same but for one pixel."""
    data = heart.cine.data.copy()
    data[7, 2, 1, 1] += 1
    return replace(heart.cine, data=data)


@pytest.fixture(scope="module")
def case(heart):
    drawn = Case.drawn(heart.seed, heart.cine.geometry, label_names={3: "blood"})
    drawn = drawn.with_choices(CHOICES, {"slice_step_mm": 5})
    return drawn.track(heart.cine, "srs", params={"length_weight": 2.0})


def figures(*arguments):
    return {key: figure.value for key, figure in cinetrack.measure(*arguments).figures.items()}


def painted(case):
    pixels = case.labels.copy()
    pixels[4, 1, 30:34, 30:44] = 3
    return case.with_strokes(pixels)


def test_the_digest_is_of_the_values_and_never_changes():
    values = np.arange(24).reshape(2, 1, 3, 4)
    digests = {cinetrack.Cine(values.astype(kind)).digest() for kind in ("u1", ">i2", "f8")}
    assert digests == {"ff8ec15f1d3ac2b44b87623a895b4319"}
    assert cinetrack.Cine(values.reshape(2, 1, 4, 3)).digest() not in digests


def test_choices_count_in_the_figures(case, heart):
    found = cinetrack.measure(case, heart.cine)
    _, row, column = heart.cine.spacing_mm
    millilitres = np.sum(case.labels[1] == 3) * 5 * row * column / 1000
    assert found.figures["lv_edv_ml"].value == pytest.approx(millilitres)
    assert found.figures["bsa_m2"].value == pytest.approx(2.0)
    assert cinetrack.measure(case, heart.cine, {"end_diastole": 2}).end_diastole == 2
    assert cinetrack.measure(case, heart.cine, {"end_diastole": None}).end_diastole == 0


@pytest.mark.parametrize("tracked", [True, False])
def test_a_saved_case_reopens_with_the_same_figures(case, heart, tmp_path, tracked):
    if not tracked:
        case = Case.drawn(heart.truth, heart.cine.geometry).with_choices(CHOICES)
    case = case.reviewed("accepted", "good")
    cinetrack.write(tmp_path / "a.nii.gz", case)
    cinetrack.write(tmp_path / "b.nrrd", cinetrack.read_case(tmp_path / "a.nii.gz"))
    back = cinetrack.read_case(tmp_path / "b.nrrd", like=heart.cine)
    assert figures(back, heart.cine) == figures(case, heart.cine)
    assert (back.tracked, back.review) == (tracked, case.review)


def test_tracking_again_keeps_all_that_is_not_given(case, heart):
    again = case.track(heart.cine, params={"cyclic": False})
    assert (again.method, again.own_params) == ("srs", {"length_weight": 2.0, "cyclic": False})
    for kept in again, cinetrack.track(heart.cine, case.anchors, previous=case):
        assert (kept.label_names, kept.options.height_cm) == ({3: "blood"}, 180)


def test_a_case_is_refused_with_other_images(case, heart, other, tmp_path):
    cinetrack.write(tmp_path / "a.nii", case)
    for attempt in (
        lambda: cinetrack.read_result(tmp_path / "a.nii", like=other),
        lambda: cinetrack.read_anchors(tmp_path / "a.nii", like=other),
        lambda: cinetrack.measure(case, other),
        lambda: cinetrack.write(tmp_path / "b.nii", case, like=other),
        lambda: case.track(other),
    ):
        with pytest.raises(CinetrackError, match="other images"):
            attempt()
    assert not (tmp_path / "b.nii").exists()
    assert not isinstance(cinetrack.track(other, case.anchors, previous=case), Case)


def test_its_own_images_stored_turned_are_still_its_own(case, heart, other, tmp_path):
    case = case.with_choices(calibration={"pixel_width_mm": 1, "pixel_height_mm": 2})
    cinetrack.write(tmp_path / "a.nii", case)
    for name, cine in ("own", heart.cine), ("other", other):
        cinetrack.write(tmp_path / "cine.nii", cine, overwrite=True)
        turned = nibabel.load(tmp_path / "cine.nii").as_reoriented([[1, -1], [0, 1], [2, -1]])
        turned.to_filename(tmp_path / f"{name}.nii")
    own = cinetrack.read(tmp_path / "own.nii")
    back = cinetrack.read_result(tmp_path / "a.nii", like=own)
    assert figures(back, own) == pytest.approx(figures(case, heart.cine), rel=1e-3)
    assert (back.images_digest, back.calibration.pixel_width_mm) == (own.digest(), 2)
    with pytest.raises(CinetrackError, match="other images"):
        cinetrack.read_result(tmp_path / "a.nii", like=cinetrack.read(tmp_path / "other.nii"))


def test_untracked_corrections_stay_with_the_case_until_it_is_tracked(case, heart, tmp_path):
    cinetrack.write(tmp_path / "a.nii", painted(case))
    back = cinetrack.read_result(tmp_path / "a.nii")
    assert back.untracked == [(4, 1)]
    warning = cinetrack.measure(back).warnings[0]
    assert (warning.kind, warning.frames, warning.slices) == ("untracked", (4,), (1,))
    assert back.track(heart.cine).untracked == []


def test_a_review_lapses_when_the_outlines_change(case, heart):
    accepted = case.reviewed("accepted")
    assert accepted.track(heart.cine).review.status == "accepted"
    assert painted(accepted).review.status == "unreviewed"
    assert accepted.track(heart.cine, preset="paper").review.status == "unreviewed"


def test_erasing_is_an_absence_only_once_tracked(case, heart):
    drawn = Case.drawn(heart.seed, heart.cine.geometry)
    for before, known in (drawn, {2, 3}), (case, {1, 2, 3}):
        pixels = before.labels.copy()
        pixels[0, 1][pixels[0, 1] == 1] = 0
        assert before.with_strokes(pixels).anchors.known(0, 1) == known


def test_a_spacing_that_only_the_case_knows_survives_tracking_again(case, heart):
    assert case.track(cinetrack.Cine(heart.cine.data)).geometry.spacing_mm == heart.cine.spacing_mm


def test_a_seed_that_does_not_fit_is_named_in_every_later_figure(case, heart, tmp_path):
    stray = Case.drawn(np.roll(heart.seed, (6, -8), axis=(2, 3)), heart.cine.geometry)
    cinetrack.write(tmp_path / "a.nii", stray.track(heart.cine).track(heart.cine))
    assert cinetrack.measure(cinetrack.read_case(tmp_path / "a.nii")).warnings[0].kind == "misfit"
    assert "misfit" not in [note.kind for note in case.notes]


def test_the_command_does_not_score_one_subject_against_another(case, heart, other, tmp_path):
    cinetrack.write(tmp_path / "a.nii", case)
    cinetrack.write(tmp_path / "b.nii", cinetrack.track(other, heart.seed))
    assert main(["score", str(tmp_path / "a.nii"), str(tmp_path / "b.nii")]) == 1


def test_a_drawing_keeps_its_absences(heart, tmp_path):
    drawn = Case.drawn(heart.seed, heart.cine.geometry)
    drawn = drawn.with_outlines(drawn.labels, drawn.anchors.with_absent(4, 0, 1))
    cinetrack.write(tmp_path / "a.nii", drawn)
    assert cinetrack.read_case(tmp_path / "a.nii").anchors.differences(drawn.anchors) == []


def test_a_choice_that_cannot_be_measured_does_not_block_a_movie(case, heart, tmp_path):
    cinetrack.write(tmp_path / "a.gif", case.with_choices({"end_systole": 99}), like=heart.cine)
    assert cinetrack.read(tmp_path / "a.gif").shape[0] == 10
