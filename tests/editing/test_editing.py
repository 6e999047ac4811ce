"""Known answers on discs: a cavity of 12 mm in a wall out to 20 mm, with a right ventricle."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from cinetrack import Case, CinetrackError, Geometry
from cinetrack.editing import role_of
from cinetrack.editing.regions import nearest_region

RV, WALL, LV = 1, 2, 3
SPACING = np.array([0.5, 1.0])
Y, X = (np.indices((160, 80)).T * SPACING).T - 40
R = np.hypot(Y, X)
HEART = np.select([R < 12, R < 20, np.hypot(Y, X + 20) < 14], [LV, WALL, RV]).astype(np.uint8)


def drawing(plane=HEART):
    return Case.drawn(plane[None, None], Geometry((1, 1, *plane.shape), (8, *SPACING), None))


def at(*points_mm):
    return (np.array(points_mm, float) + 40) / SPACING


def arc(radius_mm, start, end):
    angles = np.radians(np.linspace(start, end, 40))
    return at(*np.column_stack([np.sin(angles), np.cos(angles)]) * np.c_[radius_mm])


def pushed(label, *path_mm, plane=HEART, **more):
    return cinetrack.push_outline(drawing(plane), 0, 0, label, at(*path_mm), **more).labels[0, 0]


def redrawn(label, line, plane=HEART):
    return cinetrack.redraw_outline(drawing(plane), 0, 0, label, line).labels[0, 0]


@pytest.mark.parametrize("way", [(1, 0), (0, 1)])
@pytest.mark.parametrize(("start", "end", "edge"), [(7, 10, 15), (15, 11, 8), (12, 8, 7)])
def test_a_push_moves_the_edge_as_far_as_the_tool_whatever_the_spacing(way, start, end, edge):
    after = pushed(LV, np.multiply(way, start), np.multiply(way, end))
    along, across = (Y, X) if way[0] else (X, Y)
    assert along[(after == LV) & (across == 0)].max() == pytest.approx(edge, abs=1)
    assert np.array_equal(after[along < -3], HEART[along < -3])
    # The wall gives and takes the difference.
    assert np.array_equal(after >= WALL, HEART >= WALL)
    assert np.array_equal(after == RV, HEART == RV)


def test_a_given_radius_is_in_mm():
    after = pushed(LV, (0, 0), (9, 0), radius=6)
    assert Y[after == LV].max() == pytest.approx(15, abs=0.6)


@pytest.mark.parametrize(("label", "path"), [(LV, [(0, 6), (0, 30)]), (WALL, [(0, 26), (0, 5)])])
def test_a_wall_stays_closed_round_its_cavity_however_hard_either_is_pushed(label, path):
    after = pushed(label, *path)
    assert np.count_nonzero(after[80, 40:] == WALL) == 1
    assert set(after[ndimage.maximum_filter(after == LV, 3)]) == {LV, WALL}
    assert ndimage.label(after == LV)[1] == 1
    fixed = (HEART >= WALL, after >= WALL) if label == LV else (HEART == LV, after == LV)
    assert np.array_equal(*fixed)


def test_the_septum_is_the_walls_and_the_right_ventricle_stops_at_it():
    assert [nearest_region(HEART, at((0, x))[0], SPACING).label for x in (-31, -22, -18, -14)] == [
        RV,
        WALL,
        WALL,
        LV,
    ]
    for start, edge in (-17, -22), (-23, -17):
        after = pushed(WALL, (0, start), (0, -20))
        assert X[80][after[80] == WALL].min() == pytest.approx(edge, abs=1)
        assert after[80, 8:40].all()
    assert np.array_equal(pushed(RV, (0, -25), (0, -15)) >= WALL, HEART >= WALL)


def test_a_cell_stops_at_its_neighbour():
    cells = np.select([np.hypot(Y, X + 10) < 11, np.hypot(Y, X - 10) < 11], [4, 9]).astype(np.uint8)
    assert np.array_equal(pushed(4, (0, -8), (0, 5), plane=cells) == 9, cells == 9)
    assert np.array_equal(pushed(4, (0, 5), (0, -2), plane=cells) == 9, cells == 9)


@pytest.mark.parametrize("order", [1, -1])
def test_a_line_replaces_the_stretch_between_its_ends(order):
    after = redrawn(LV, at((-10, 6.5), (10, 6.5))[::order])
    assert np.count_nonzero((after == LV) != ((R < 12) & (X < 6.5))) <= 4
    assert np.array_equal(after >= WALL, HEART >= WALL)


def test_a_line_may_replace_most_of_an_outline():
    after = redrawn(WALL, arc(np.r_[20, np.full(38, 23), 20], -120, 120))
    assert (after[(R > 12) & (R < 22) & (X > -5)] == WALL).all()
    assert np.array_equal(after[X < -15], HEART[X < -15])
    assert np.array_equal(after == LV, HEART == LV)


@pytest.mark.parametrize("end", [320, 450])
@pytest.mark.parametrize(
    ("label", "radius", "left"), [(LV, 12, WALL), (LV, 12, 0), (WALL, 20, 0), (LV, 12, None)]
)
def test_a_loop_draws_an_outline_afresh(label, radius, left, end):
    plane = np.where(label == HEART, left, HEART) if left is not None else HEART | (R < 16) * LV
    after = redrawn(label, arc(np.full(40, radius), 0, end), plane.astype(np.uint8))
    assert np.array_equal(after[abs(R - radius) > 1.5], HEART[abs(R - radius) > 1.5])
    assert after[R < 18].all()


def test_a_loop_apart_adds_a_piece_to_a_drawn_outline():
    after = redrawn(RV, np.add(arc(np.full(40, 5), 0, 360), (60, 30)))
    off = np.hypot(Y - 30, X - 30)
    assert (after[off < 4] == RV).all()
    assert np.array_equal(after[off > 6], HEART[off > 6])


def test_islands_and_specks_go_but_a_rings_hole_stays():
    spoilt = HEART.copy()
    spoilt[5:8, 5:8] = spoilt[80, 56] = LV
    spoilt[80, 40] = 0
    assert np.array_equal(cinetrack.remove_islands(drawing(spoilt), 0, 0, LV).labels[0, 0], HEART)
    ring = drawing(HEART * (HEART == WALL))
    assert cinetrack.remove_islands(ring, 0, 0, WALL) is ring


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda case: cinetrack.push_outline(case, 1, 0, LV, at((0, 0), (0, 1))), "no frame 1"),
        (lambda case: cinetrack.push_outline(case, 0, 0, 7, at((0, 0), (0, 1))), "no outline"),
        (lambda case: cinetrack.push_outline(case, 0, 0, LV, [(0, np.nan)] * 2), "finite"),
        (lambda case: cinetrack.push_outline(case, 0, 0, LV, [(0, 0)] * 2, -1), "radius"),
        (lambda case: cinetrack.redraw_outline(case, 0, 0, LV, at((0, 0), (0, 12))), "must start"),
        (lambda case: cinetrack.delete_outline(case, 0, 0), "above 0"),
    ],
)
def test_what_cannot_be_done_is_refused(edit, cause):
    with pytest.raises(CinetrackError, match=cause):
        edit(drawing())


@pytest.fixture(scope="module")
def run(small_heart):
    return Case.automatic(small_heart.cine).track(small_heart.cine)


def nudged(case, frame, label, pixels):
    """With the top of a label's outline on slice 1 pushed down."""
    x = round(ndimage.center_of_mass(case.labels[frame, 1] == LV)[1])
    top = np.flatnonzero(case.labels[frame, 1, :, x] == label)[0]
    return cinetrack.push_outline(case, frame, 1, label, [(top - 2, x), (top - 2 + pixels, x)])


@pytest.mark.parametrize("label", [LV, WALL])
def test_only_the_pushed_label_steers_the_tracker(run, small_heart, label):
    case = nudged(run, 2, label, 2)
    again = case.track(small_heart.cine)
    assert again.slice_tracks[1].known[2].origins == {label: "corrected"}
    assert np.array_equal(again.labels[2, 1] >= label, case.labels[2, 1] >= label)
    assert np.count_nonzero(again.labels[2, 1] != case.labels[2, 1]) <= 3
    assert (again.labels[3, 1] >= label).sum() < (run.labels[3, 1] >= label).sum()
    for plane in again.labels[:, 1]:
        assert plane[ndimage.binary_fill_holes(plane >= WALL)].all()


def test_a_loop_apart_moves_a_tracked_outline_but_not_into_a_neighbour(run):
    circle = 3 * np.column_stack([np.sin(np.linspace(0, 6.3, 30)), np.cos(np.linspace(0, 6.3, 30))])
    after = cinetrack.redraw_outline(run, 2, 1, RV, circle + 5).labels[2, 1]
    assert np.argwhere(after == RV).mean(axis=0) == pytest.approx([5, 5], abs=0.5)
    assert np.array_equal(after >= WALL, run.labels[2, 1] >= WALL)
    cavity = ndimage.center_of_mass(run.labels[2, 1] == LV)
    for label, centre, cause in (RV, cavity, "another outline"), (WALL, 5, "round its cavity"):
        with pytest.raises(CinetrackError, match=cause):
            cinetrack.redraw_outline(run, 2, 1, label, circle + centre)


def test_on_an_automatic_plane_the_other_labels_stay_automatic(run):
    case = nudged(run, 0, LV, 2)
    assert case.anchors.origins(0, 1) == {RV: "automatic", WALL: "automatic", LV: "corrected"}
    assert np.array_equal(case.anchors.pixels(0, 1), case.labels[0, 1])


def test_a_deleted_chamber_stays_away_until_it_is_found_again(run, small_heart):
    cine = small_heart.cine
    case = cinetrack.delete_outline(run, 0, RV).track(cine)
    assert RV not in case.labels[:, 0]
    assert np.array_equal(case.labels[0, 0], run.labels[0, 0] * (run.labels[0, 0] != RV))
    case = cinetrack.redo_outline(case, cine, 0, 0, RV).track(cine)
    assert not case.anchors.differences(run.anchors)
    with pytest.raises(CinetrackError, match="other images"):
        cinetrack.redo_outline(case, replace(cine, data=cine.data[::-1]), 0, 0, RV)


def test_islands_are_cleared_from_the_anchors_that_they_came_from(run, small_heart):
    painted = run.labels.copy()
    painted[0, 1, 2:7, 2:7] = RV
    case = run.with_strokes(painted).track(small_heart.cine)
    assert RV in case.labels[1, 1, :9, :9]
    case = cinetrack.remove_islands(case, 1, 1, RV).track(small_heart.cine)
    assert not case.labels[:, 1, :9, :9].any()


def test_the_labels_that_the_user_chose_say_which_chamber_is_found_again():
    assert role_of(drawing(), RV) == "rv"
    assert role_of(drawing().with_choices({"lv_label": RV}), RV) == "lv"
    with pytest.raises(CinetrackError, match="label 1 is neither"):
        role_of(drawing().with_choices({"rv_label": 0}), RV)
