from itertools import combinations, permutations

import numpy as np
import pytest

import cinetrack
from cinetrack.analysis.measuring.roles import find_roles, find_view

PARTS = {"rv": 1, "wall": 2, "lv": 3}
SUBSETS = [subset for count in (1, 2, 3) for subset in combinations(PARTS, count)]


def only(volume, subset):
    expected = {role: PARTS[role] for role in subset}
    return volume * np.isin(volume, list(expected.values())), expected


@pytest.mark.parametrize("numbers", list(permutations([1, 2, 70_000])))
def test_roles_follow_the_shapes_whatever_their_numbers(heart, numbers):
    renumbered = np.array([0, *numbers], np.uint32)[heart.truth[0]]
    assert find_roles(renumbered[::-1, :, ::-1]) == dict(zip(PARTS, numbers, strict=True))


@pytest.mark.parametrize("subset", SUBSETS)
def test_any_part_of_a_heart_is_known_without_the_rest(heart, subset):
    volume, expected = only(heart.truth[0], subset)
    assert find_roles(volume, heart.cine.spacing_mm[1:]) == expected


def test_every_acdc_heart_and_every_part_of_it_is_known(data_dir):
    for path in sorted((data_dir / "acdc").glob("*/labels.nii.gz")):
        diastole = cinetrack.read_labels(path)[0]
        assert find_view(diastole, PARTS, (1, 1)) == "short-axis"
        for subset in SUBSETS:
            volume, expected = only(diastole, subset)
            assert find_roles(volume) == expected, path


@pytest.mark.parametrize(("radius", "expected"), [(9, {}), (4, {"lv": 1})])
def test_one_of_several_round_cells_is_no_ventricle_but_an_aorta_is_no_cell(radius, expected):
    y, x = np.indices((40, 100))
    plane = (np.hypot(y - 20, x - 20) < 10) + 2 * (np.hypot(y - 20, x - 80) < radius)
    assert find_roles(plane[None]) == expected


def test_an_atrium_is_not_a_right_ventricle(long_axis):
    assert find_roles(long_axis[0][0]) == {"lv": 1, "wall": 2}


def test_papillary_muscles_with_their_own_label_are_not_a_cavity(heart):
    volume = heart.truth[0].copy()
    y, x = np.argwhere(volume[1] == 3).mean(axis=0).astype(int)
    volume[:3, y : y + 5, x : x + 5] = 4
    assert find_roles(volume) == PARTS


@pytest.mark.parametrize("size", [0.4, 1])
def test_a_long_cavity_with_no_wall_is_a_left_ventricle_in_a_long_axis(size):
    y, x = np.mgrid[-50:50, -50:50] / size
    cavity = (np.hypot((y + x) / 55, (y - x) / 22) < 1)[None].astype(np.uint8)
    assert find_roles(cavity) == {"lv": 1}
    assert find_view(cavity, {"lv": 1}, (1, 1)) == "long-axis"


def test_shapes_are_judged_in_millimetres():
    y, x = np.mgrid[-50:50, -50:50]
    disc = (np.hypot(2.5 * y, x) < 40)[None].astype(np.uint8)
    assert find_view(disc, {"lv": 1}, (2.5, 1)) == "short-axis"
    assert find_view(disc, {"lv": 1}, (1, 1)) == "long-axis"


@pytest.mark.parametrize("pixels", [np.s_[2, 2], np.s_[2, :], np.s_[[0, 4], [0, 4]]])
def test_a_dot_or_a_line_has_a_shape_too(pixels):
    volume = np.zeros((1, 5, 5), np.uint8)
    volume[0][pixels] = 1
    assert list(find_roles(volume).values()) == [1]
    assert find_view(volume, {"lv": 1}, (1, 1)) == (
        "long-axis" if volume.sum() > 1 else "short-axis"
    )
