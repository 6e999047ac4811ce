import numpy as np
import pytest

from cinetrack import Geometry
from cinetrack.study.crossing import cutting_line, distance_mm, frame_in_phase, stands_across

#: Ten slices 8 mm apart, of 2 mm pixels.
STACK = Geometry((20, 10, 50, 60), affine=np.diag([2.0, 2, 8, 1]))


def upright(origin, across=(1, 0, 0)):
    """A plane of 1 mm pixels, 100 rows by 40 columns, whose rows go up through the stack."""
    affine = np.eye(4)
    affine[:3] = np.transpose([across, (0, 0, 1), np.cross(across, (0, 0, 1)), origin])
    return Geometry((30, 1, 100, 40), affine=affine)


def ends(line):
    return np.array(sorted(line.round(6).tolist()))


def test_each_plane_is_cut_where_the_other_lies_and_only_as_far_as_both_go():
    view = upright((10, 30, -5))
    assert ends(cutting_line(STACK, 3, view, 0)).tolist() == [[15, 4.75], [15, 24.75]]
    assert ends(cutting_line(view, 0, STACK, 3)).tolist() == [[29, -0.5], [29, 39.5]]
    within = slice(0, 50), slice(10, 20)
    assert ends(cutting_line(STACK, 3, view, 0, within)).tolist() == [[15, 9.5], [15, 19.5]]
    assert distance_mm(np.array([3, 20, 0]), STACK, view) == pytest.approx(10)


def test_an_oblique_plane():
    line = ends(cutting_line(STACK, 0, upright((20, 20, -5), (0.6, 0.8, 0)), 0))
    assert line == pytest.approx(np.array([[9.8, 9.85], [25.8, 21.85]]))


def test_planes_that_do_not_meet_have_no_line():
    assert cutting_line(STACK, 3, upright((10, 300, -5)), 0) is None
    assert cutting_line(STACK, 3, upright((10, 30, 40)), 0) is None
    assert cutting_line(STACK, 3, STACK, 4) is None
    assert stands_across(upright((0, 0, 0)), STACK)
    assert not stands_across(STACK, STACK)


@pytest.mark.parametrize(
    ("frames", "interval_ms", "expected"),
    [(30, 30, [0, 12, 28]), (10, None, [0, 4, 0]), (100, 45, [None] * 3), (2, None, [None] * 3)],
)
def test_frames_are_matched_by_their_share_of_one_beat(frames, interval_ms, expected):
    stack, view = Geometry((20, 9, 8, 8), None, 45), Geometry((frames, 1, 8, 8), None, interval_ms)
    assert [frame_in_phase(frame, stack, view) for frame in (0, 8, 19)] == expected
