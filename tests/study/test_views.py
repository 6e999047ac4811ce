import json
from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import CinetrackError, measure_study, outline_long_axis


@pytest.fixture
def four(heart):
    return heart.long_axes["four-chamber"]


def first_clicks(view):
    return {"view": "four-chamber", "hinges": view.hinges[0], "apex": view.apex[0]}


@pytest.mark.parametrize("label", [3, 4, 5])
def test_each_chamber_is_outlined_on_every_frame(four, views, label):
    ours, true = views[0].labels == label, four.truth == label
    dice = 2 * (ours & true).sum(axis=(1, 2, 3)) / (ours.astype(int) + true).sum(axis=(1, 2, 3))
    assert dice.min() > 0.9


def test_the_hinges_are_tracked_and_the_ventricle_ends_between_them(four, views):
    hinges = views[0].landmarks.hinges
    assert abs(hinges - four.hinges).max() < 1
    for labels, own in zip(views[0].labels[:, 0], hinges, strict=True):
        assert 0 <= own[:, 0].max() - np.nonzero(labels == 3)[0].max() < 1.5


def test_a_moved_hinge_is_kept_and_takes_the_outline_and_its_neighbours_along(four, views):
    before = views[0]
    lower = before.landmarks.hinges[7, 1] + (3, 0)
    after = outline_long_axis(four.cine, before, frame=7, hinges=lower)
    assert after.landmarks.hinges[7, 1] == pytest.approx(lower)
    assert (after.landmarks.hinges - before.landmarks.hinges)[[6, 8], 1, 0].min() > 1
    assert (after.labels[7] == 3).sum() > (before.labels[7] == 3).sum() + 10
    assert np.array_equal(after.labels[0], before.labels[0])


def test_a_hinge_moved_on_the_drawn_frame_moves_its_outline(four, views):
    after = outline_long_axis(four.cine, views[0], hinges=four.hinges[0] - (3, 0))
    assert np.nonzero(after.labels[0, 0] == 3)[0].max() == int(four.hinges[0, 0, 0] - 3)
    assert set(np.unique(after.labels[0])) == {0, 3, 4, 5}


def test_a_review_outlasts_a_run_that_changes_nothing(four, views):
    assert views[0].reviewed("accepted", "fine").track(four.cine).review.remark == "fine"


def test_a_painted_outline_stays_as_painted(four, views):
    painted = views[0].labels.copy()
    painted[7] = np.where(four.truth[7] >= 3, four.truth[7], 0)
    case = views[0].with_strokes(painted)
    assert "untracked" in [note.kind for note in measure_study(case).warnings]
    assert np.array_equal(case.track(four.cine).labels[7], painted[7])


def test_dark_blood_turned_and_with_no_spacing_gives_the_same_strain_and_no_sizes(four):
    cine = cinetrack.Cine(1000 - four.cine.data.swapaxes(2, 3).astype(float))
    clicks = {"hinges": four.hinges[7, :, ::-1], "apex": four.apex[7, ::-1], "frame": 7}
    found = measure_study(outline_long_axis(cine, view="four-chamber", **clicks))
    assert set(found.figures) == {"lv_gls_percent", "lv_single_plane_ef_percent"}
    assert found.figures["lv_gls_percent"].value == pytest.approx(
        four.strain_percent.min(), abs=2.5
    )
    assert [note.kind for note in found.withheld] == ["no-spacing"]


def test_two_frames_give_figures_only_once_both_are_clicked(four):
    cine = replace(four.cine, data=four.cine.data[[0, 7]], frame_interval_ms=None)
    case = outline_long_axis(cine, **first_clicks(four))
    found = measure_study(case)
    assert (found.figures, found.withheld[0].kind) == ({}, "too-few-frames")
    case = outline_long_axis(cine, case, frame=1, hinges=four.hinges[7], apex=four.apex[7])
    figures = measure_study(case).figures
    assert figures["lv_mapse_mm"].value == pytest.approx(16)
    assert figures["lv_single_plane_ef_percent"].value == pytest.approx(57.6, abs=3)


def test_a_saved_view_opens_on_its_images_stored_turned(four, views, tmp_path):
    cinetrack.write(tmp_path / "view.nii.gz", views[0])
    size = four.cine.shape[2]
    turn = np.array([[0, 1, 0, 0], [-1, 0, 0, size - 1], [0, 0, 1, 0], [0, 0, 0, 1]])
    data = four.cine.data[:, :, ::-1].swapaxes(2, 3)
    case = cinetrack.read_case(
        tmp_path / "view.nii.gz", replace(four.cine, data=data, affine=four.cine.affine @ turn)
    )
    y, x = views[0].landmarks.marks["tricuspid"][0]
    assert case.landmarks.marks["tricuspid"][0] == pytest.approx((x, size - 1 - y))
    before, after = (measure_study(each).figures for each in (views[0], case))
    for key, figure in before.items():
        assert after[key].value == pytest.approx(figure.value, rel=0.01)


def test_a_record_whose_paths_are_short_is_damaged(views, tmp_path):
    _, path = sorted(cinetrack.write(tmp_path / "view.nii.gz", views[0]))
    record = json.loads(path.read_text())
    record["landmarks"]["paths"]["apex"].pop()
    path.write_text(json.dumps(record))
    with pytest.raises(CinetrackError, match="do not fit its frames"):
        cinetrack.read_case(tmp_path / "view.nii.gz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"view": None}, "starts from its view's name"),
        ({"view": "five-chamber"}, "four-chamber"),
        ({"apex": None}, "starts from"),
        ({"apex": (1, 2, 3)}, "as one point"),
        ({"apex": (np.nan, 3)}, "must be in the image"),
        ({"hinges": [(75, 61), (31, 70)], "apex": (75, 80)}, "not a valve and its apex"),
        ({"hinges": [(75, 61), (75, 61)]}, "not a valve and its apex"),
        ({"left_atrium": (50, 70)}, "not in the left atrium"),
        ({"right_atrium": (85, 48)}, "tricuspid hinge before"),
        ({"tricuspid": (75, 70)}, "beside the mitral valve"),
        ({"tricuspid": (75, 43), "view": "two-chamber"}, "has no tricuspid"),
        ({"frame": 20}, "frame 20"),
    ],
)
def test_bad_clicks_are_refused(four, change, message):
    with pytest.raises(CinetrackError, match=message):
        outline_long_axis(four.cine, **first_clicks(four) | change)


def test_a_stack_a_blank_and_other_images_are_refused(heart, four, views):
    with pytest.raises(CinetrackError, match="one slice through time"):
        outline_long_axis(heart.cine, **first_clicks(four))
    with pytest.raises(CinetrackError, match="blank"):
        outline_long_axis(replace(four.cine, data=0 * four.cine.data), **first_clicks(four))
    with pytest.raises(CinetrackError, match="other images"):
        outline_long_axis(four.cine, views[1])


def test_outlines_from_clicks_are_automatic_until_they_are_painted(four, views):
    moved = outline_long_axis(four.cine, views[0], hinges=four.hinges[0, 0] - (1, 0))
    assert set(moved.anchors.origins(0, 0).values()) == {"automatic"}
    assert cinetrack.measure(moved, regional=False).drawn_frames == ()
    assert "automatic" in {note.kind for note in measure_study(moved).warnings}
    painted = moved.labels.copy()
    painted[0, 0, 0, 0] = 3
    assert moved.with_strokes(painted).anchors.origins(0, 0)[3] == "corrected"


def test_an_atrium_beside_the_ventricle_is_no_right_ventricle(views):
    labels = views[0].labels.copy()
    right = labels == 5
    labels[right] = 0
    # Hollowed to a crescent, which is what its shape would be known by.
    labels[right & ~np.roll(right, -5, axis=3)] = 5
    assert "rv" in cinetrack.measure(labels, regional=False).roles
    assert cinetrack.measure(replace(views[0], labels=labels), regional=False).roles == {"lv": 3}


@pytest.mark.parametrize(
    ("label", "frames", "at_risk"),
    [(3, [3, 15], False), (4, [6, 7, 8], False), (3, [6, 7, 8], True)],
)
def test_only_the_ventricles_doubt_at_a_phase_puts_a_view_at_risk(views, label, frames, at_risk):
    doubts = {each: np.zeros_like(views[0].doubt) for each in (3, 4, 5)}
    doubts[label][frames] = 0.6
    view = replace(views[0], doubt=doubts[label], label_doubt=doubts)
    found = measure_study(view)
    assert (found.at_risk, cinetrack.measure(view, regional=False).at_risk) == (at_risk, at_risk)
    assert [list(it.frames) for it in found.warnings if it.kind == "doubtful-frames"] == [frames]
