import numpy as np
import pytest

from cinetrack.curves.outlines import Outline
from cinetrack.figures.look import label_colours, smooth_lines
from cinetrack.heart import ROLE_COLOURS, USUAL_LABELS

CENTRE = (30.3, 41.6)
RADIUS = np.hypot(*(np.indices((64, 80)).T - CENTRE).T)


def test_a_chamber_has_its_colour_whatever_its_number_and_no_other_label_has_it():
    colours = label_colours(range(1, 12), {"lv": 7, "rv": 2})
    assert (colours.pop(7), colours.pop(2)) == (ROLE_COLOURS["lv"], ROLE_COLOURS["rv"])
    assert not set(colours.values()) & set(ROLE_COLOURS.values())


def test_a_label_keeps_its_colour_when_others_come():
    assert label_colours([3], {})[3] == label_colours([1, 2, 3], {})[3]
    assert len(set(label_colours(range(1, 8), {}).values())) == 7


@pytest.mark.parametrize("radius", [4, 9, 20])
def test_the_line_of_a_disc_is_its_circle(radius):
    disc = (radius > RADIUS).astype(np.uint8)
    ((label, line),) = smooth_lines(disc * 5, {})
    assert label == 5
    assert (line[0] == line[-1]).all()
    # The steps of the pixels are up to half a pixel off, and 5% too long.
    assert abs(np.hypot(*(line - CENTRE).T) - radius).max() < 0.35
    assert Outline(line.T).length == pytest.approx(2 * np.pi * radius, rel=0.025)


def test_the_wall_has_no_line_along_its_cavity_which_is_drawn_last():
    heart = np.select([RADIUS < 10, RADIUS < 15], [3, 2])
    radii = [(n, np.hypot(*(line - CENTRE).T).mean()) for n, line in smooth_lines(heart, {})]
    assert sorted((n, round(radius)) for n, radius in radii) == [(2, 10), (2, 15), (3, 10)]
    lines = smooth_lines(heart, USUAL_LABELS)
    assert [(n, round(np.hypot(*(line - CENTRE).T).mean())) for n, line in lines] == [
        (2, 15),
        (3, 10),
    ]


def test_one_stray_pixel_is_seen_and_an_empty_plane_has_no_lines():
    plane = np.zeros((9, 9), np.uint64)
    assert smooth_lines(plane, {}) == []
    plane[0, 8] = 2**40
    ((label, line),) = smooth_lines(plane, {})
    assert (label, *line.min(axis=0), *line.max(axis=0)) == (2**40, -0.5, 7.5, 0.5, 8.5)
