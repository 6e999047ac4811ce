import numpy as np
import pytest
from scipy import ndimage

from cinetrack import CinetrackError, whole_heart
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE


@pytest.fixture(scope="module")
def heart():
    return whole_heart(long_axis_frames=10)


@pytest.mark.parametrize("label", [RIGHT_VENTRICLE, MYOCARDIUM, LEFT_VENTRICLE])
def test_the_formulas_agree_with_the_pixels(heart, label):
    counted = (heart.truth[0] == label).sum() * np.prod(heart.cine.spacing_mm) / 1000
    assert counted == pytest.approx(heart.volumes_ml[label][0], rel=0.02)
    summed = heart.slice_volumes_ml[label].sum(axis=1)
    assert summed == pytest.approx(heart.volumes_ml[label], rel=0.002)


def test_the_wall_keeps_its_volume(heart):
    assert np.ptp(heart.volumes_ml[MYOCARDIUM]) < 0.5


def test_the_base_leaves_two_slices_and_is_drawn_where_its_share_is_over_half(heart):
    shares = heart.shares[LEFT_VENTRICLE]
    assert shares[0, :4] == pytest.approx([0, 1, 1, 1])
    assert shares[heart.end_systole, :4] == pytest.approx([0, 0, 0, 1])
    for label, share in heart.shares.items():
        drawn = (heart.truth == label).any(axis=(2, 3))
        assert np.array_equal(drawn[:, :8], share[:, :8] > 0.5)


@pytest.mark.parametrize("name", ["two-chamber", "three-chamber", "four-chamber"])
def test_a_long_axis_shows_the_stacks_ventricle_where_they_cross(heart, name):
    view = heart.long_axes[name]
    rows, columns = np.nonzero(view.truth[0, 0] == LEFT_VENTRICLE)
    world = view.cine.affine @ [columns, rows, 0 * rows, 0 * rows + 1]
    index = (np.linalg.inv(heart.cine.affine) @ world)[2::-1]
    found = ndimage.map_coordinates(heart.truth[0], index, order=0)
    assert np.mean(found == LEFT_VENTRICLE) > 0.93


def test_the_hinges_lie_between_ventricle_and_atrium_and_descend_by_the_mapse():
    heart = whole_heart(views=["four-chamber"], frames=3, long_axis_frames=20, slice_mm=20)
    view = heart.long_axes["four-chamber"]
    pixel_mm = view.cine.spacing_mm[1]
    assert np.ptp(view.hinges[..., 0], axis=0) * pixel_mm == pytest.approx([16, 16])
    assert np.ptp(view.tricuspid[:, 0]) * pixel_mm == pytest.approx(21)
    for labels, hinges in zip(view.truth[:, 0], view.hinges, strict=True):
        row, column = np.rint(hinges.mean(axis=0)).astype(int)
        assert (labels[row - 1, column], labels[row + 1, column]) == (LEFT_VENTRICLE, LEFT_ATRIUM)


@pytest.mark.parametrize(
    ("name", "value"), [("frames", 0), ("size", 10**5), ("slice_mm", -8), ("mapse_mm", 90)]
)
def test_what_would_be_no_heart_is_refused(name, value):
    with pytest.raises(CinetrackError, match=f"{name} is {value}"):
        whole_heart(**{name: value})


def test_an_unknown_view_is_refused():
    with pytest.raises(CinetrackError, match="no view 'five'"):
        whole_heart(views="five")
