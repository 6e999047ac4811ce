import numpy as np
import pytest

from cinetrack.long_axis import arcs
from cinetrack.long_axis.curves import Chamber, at_phases, volumes_of


def half_ellipse(width, height):
    turn = np.linspace(0, np.pi, 200)
    return np.column_stack([height * np.sin(turn), width * np.cos(turn)])


def test_discs_give_the_volume_of_half_an_ellipsoid():
    def chamber(width):
        height, widths = arcs.discs(half_ellipse(width, 80))
        return Chamber(np.zeros(1), np.array([height]), widths[None])

    assert volumes_of(chamber(20), chamber(30)) == pytest.approx(2 / 3 * np.pi * 48_000, rel=0.002)


@pytest.mark.parametrize("reach", [-10, 0, 12])
def test_an_arc_ends_at_the_valve_however_far_its_mask_reaches(reach):
    mask = np.zeros((100, 60), bool)
    mask[30 - reach : 90, 10:50] = True
    valve = np.array([(30, 9.5), (30, 49.5)])
    arc = arcs.arc_of(mask, np.ones(2), valve, np.array([80, 30]))
    height, widths = arcs.discs(arc)
    assert arc[[0, -1]] == pytest.approx(valve)
    assert height * widths.mean() == pytest.approx(59.5 * 40, rel=0.02)


def test_phases_wrap_round_the_beat():
    assert at_phases(np.array([0.0, 4.0]), 4) == pytest.approx([0, 2, 4, 2])
