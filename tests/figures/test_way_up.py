from itertools import product

import numpy as np
import pytest

from cinetrack import Geometry
from cinetrack.figures.way_up import WayUp, way_up

TURNS = [WayUp(*turn) for turn in product((False, True), repeat=3)]
R, A, S = np.eye(3)


def geometry(rightward, downward, frames=1, origin=(9, 8, 7)):
    affine = np.eye(4)
    affine[:3] = np.transpose([rightward, downward, np.cross(rightward, downward), origin])
    return Geometry((frames, 3, 4, 5), affine=affine)


@pytest.mark.parametrize(
    ("rightward", "downward", "sides"),
    [
        (-R, -A, "R L A P"),
        (-R, -S, "R L S I"),
        (-A, -S, "A P S I"),
        # An axial slice of a head, tilted toward the plane of four chambers.
        (-R, -0.94 * A + 0.34 * S, "R L A P"),
        # Short axis; two, three and four chambers.
        ((-0.6, -0.8, 0), (0.4, -0.3, -0.87), "A/R P/L S/L I/R"),
        ((-0.8, 0.6, 0), -S, "R/P L/A S I"),
        ((0.7, -0.5, 0.5), (-0.2, -0.8, -0.55), "L/A R/P A/S P/I"),
        ((-0.93, -0.2, -0.3), (0.3, -0.9, 0.3), "R L A P"),
    ],
)
def test_a_usual_view_comes_back_however_it_is_stored(rightward, downward, sides):
    rightward, downward = np.array(rightward), np.array(downward)
    rows, columns = np.indices((4, 5))
    usual = rows[..., None] * downward + columns[..., None] * rightward
    for turn in TURNS:
        stored = turn.turned(usual)
        found = way_up(geometry(stored[0, 1] - stored[0, 0], stored[1, 0] - stored[0, 0]))
        assert np.array_equal(found.turned(stored), usual)
        assert " ".join(found.sides) == sides


def test_steep_four_chambers_have_their_apex_up_and_a_tilted_head_its_crown():
    plane = (-1, 0, 0.1), (-0.08, 0.57, -0.82)
    assert way_up(geometry(*plane, frames=25)).sides.top == "I/A"
    assert way_up(geometry(*plane, frames=1)).sides.top == "S/P"


@pytest.mark.parametrize(
    "unknown",
    [Geometry((1, 3, 4, 5)), geometry(R, A, origin=(0, 0, 0)), geometry(R, A, frames=30)],
    ids=["no affine", "a placeholder", "a cropped cine's placeholder"],
)
def test_an_unknown_position_gets_no_turn_and_no_letters(unknown):
    assert way_up(unknown) == WayUp(False, False, False, sides=None)


@pytest.mark.parametrize("turn", TURNS)
def test_points_turn_with_their_pixels(turn):
    plane = np.arange(20).reshape(4, 5)
    assert turn.turned(plane)[tuple(turn.shown_at(np.array([1, 3]), plane.shape))] == plane[1, 3]
