import numpy as np
import pytest

from cinetrack.curves.outlines import Outline, largest, outlines_of

Y, X = np.indices((60, 70))


def disc(radius, y=30, x=33):
    return np.hypot(Y - y, X - x) < radius


def test_an_outline_runs_midway_between_the_pixels_even_at_the_edge():
    (outline,) = outlines_of((Y == 0) & (X == 5))
    assert sorted(outline.points.T.tolist()) == [[-0.5, 5], [0, 4.5], [0, 5.5], [0.5, 5]]
    assert (outline.area, outline.length) == pytest.approx((0.5, 2 * 2**0.5))


def test_a_hole_has_a_negative_area():
    outer, hole = outlines = outlines_of(disc(20) & ~disc(10))
    # Cutting the corners of the pixels takes half a pixel off.
    assert (outer.area, hole.area) == (disc(20).sum() - 0.5, 0.5 - disc(10).sum())
    assert largest(outlines) is outer


@pytest.mark.parametrize(("mask", "pieces"), [(Y < 0, 0), (Y == X, 1), (Y % 30 == 0, 2)])
def test_pieces_are_joined_at_corners(mask, pieces):
    assert len(outlines_of(mask)) == pieces


def test_a_disc_and_an_oval_are_round_and_a_crescent_is_not():
    oval, crescent = np.hypot(Y - 30, (X - 33) / 1.5) < 15, disc(20) & ~disc(18, x=45)
    found = [largest(outlines_of(mask)).is_round for mask in (disc(5), disc(20), oval, crescent)]
    assert found == [True, True, True, False]


def test_the_roundness_of_a_square():
    assert Outline(np.array([[0, 0, 3, 3], [0, 3, 3, 0]])).roundness == pytest.approx(np.pi / 4)
