from dataclasses import replace

import numpy as np
import pytest

from cinetrack import measure
from cinetrack.figures.bullseye import FIRST_SHADE, SHADES, Scale, number, painted_wall, wedges


@pytest.fixture(scope="module")
def wall(weak_heart):
    return measure(weak_heart.truth, weak_heart.cine, {"rotation": "counterclockwise"}).regional


def test_the_septum_is_on_the_left_the_anterior_wall_on_top_and_the_base_outside(wall):
    values = wall.values[wall.main_quantity]
    drawn = {it.segment.number: it for it in wedges(wall, values, Scale(0, -25))}
    places = {number: tuple(np.sign(it.middle.round(6))) for number, it in drawn.items()}
    assert [places[n] for n in (1, 2, 3, 4, 5, 14)] == [
        (0, -1),
        (-1, -1),
        (-1, 1),
        (0, 1),
        (1, 1),
        (-1, 0),
    ]
    assert drawn[1].middle[1] < drawn[7].middle[1] < drawn[13].middle[1]
    assert min(drawn, key=lambda n: drawn[n].colour[2]) == 11
    assert drawn[11].text == f"−{-values['mid_inferolateral']:.0f}"


def test_the_painted_wall_moves_with_the_wall_and_shows_its_strain(weak_heart, wall):
    picture = painted_wall(wall, wall.quantities[wall.main_quantity], weak_heart.cine.shape)
    for frame in 0, 7:
        painted, true = picture[frame] > 0, weak_heart.truth[frame] == 2
        assert 2 * (painted & true).sum() / (painted.sum() + true.sum()) > 0.93
    assert set(np.unique(picture[0])) == {0, FIRST_SHADE}
    centre = np.argwhere(weak_heart.truth[0, 2] == 3).mean(axis=0)
    for angle in 115, 295:
        y, x = np.rint(centre + weak_heart.places_mm(2, 0.5, np.array([angle]))[7, 0] / 1.5).astype(
            int
        )
        exact = weak_heart.strain([2], (angle - 5, angle + 5))[0][7, 1]
        assert -25.0 * (picture[7, 2, y, x] - FIRST_SHADE) / (SHADES - 1) == pytest.approx(
            exact, abs=4
        )


def test_red_stays_weak_in_a_wall_that_mostly_moves_the_wrong_way(wall):
    for key, quantity in wall.quantities.items():
        if quantity.feature.endswith(("rate", "absolute_thickening")):
            wrong = {part: -value for part, value in wall.values[key].items()}
            scale = Scale.of(replace(wall, values={key: wrong}), quantity)
            assert scale.shades(wrong["mid"]) == FIRST_SHADE
            assert scale.shades(wall.values[key]["mid"]) > FIRST_SHADE + SHADES / 3


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [
        (-0.2, (0, -25), "0"),
        (0.834, (0, 1.7), "0.83"),
        (8.26, (0, 16), "8.3"),
        (np.nan, (0, 1), "–"),
    ],
)
def test_a_number_has_the_decimals_of_its_scale(value, scale, text):
    assert number(value, Scale(*scale)) == text
