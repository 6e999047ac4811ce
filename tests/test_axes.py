import numpy as np
import pytest

from cinetrack.axes import Axes, likely_orders
from cinetrack.errors import CinetrackError


@pytest.mark.parametrize(
    ("shape", "names", "order"),
    [
        ((20, 64, 64), (), "TYX"),
        ((20, 7, 64, 64), ("-4", "-3", "-2", "-1"), "TZYX"),
        ((7, 20, 64, 64), ("z", "time", "y", "x"), "ZTYX"),
        ((20, 2, 64, 64), ("T", "C", "Y", "X"), "TCYX"),
        ((20, 64, 64, 2), (), "TYXC"),
        ((20, 2, 9, 64, 64), (), "TCZYX"),
        ((20, 9, 2, 64, 64), (), "TZCYX"),
    ],
)
def test_the_likeliest_order(shape, names, order):
    assert likely_orders(shape, names)[0] == order


@pytest.mark.parametrize("order", ["TZYX", "ZTYX", "YXZT", "CZTYX", "TZYXC"])
def test_to_the_cine_and_back(order):
    full = np.arange(2 * 3 * 4 * 5 * 6).reshape(2, 3, 4, 5, 6)
    source = "TZYXC" if "C" in order else "TZYX"
    data = np.einsum(f"{source}->{order}", full if "C" in order else full[..., 1])
    axes = Axes(order, channel=1)
    assert np.array_equal(axes.to_cine(data), full[..., 1])
    assert np.array_equal(axes.to_cine(axes.from_cine(full[..., 1])), full[..., 1])


@pytest.mark.parametrize("order", ["TTYX", "TY", "TQYX", "tyx"])
def test_a_bad_order_is_refused(order):
    with pytest.raises(CinetrackError, match="no axis order"):
        Axes(order)
