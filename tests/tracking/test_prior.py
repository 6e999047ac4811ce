import numpy as np

from cinetrack.curves.outlines import zero_line
from cinetrack.curves.polygons import evenly_spaced
from cinetrack.tracking import state
from cinetrack.tracking.params import resolve_params
from cinetrack.tracking.step import advect, update
from cinetrack.tracking.windows import kernel_settings


def test_the_kalman_update_follows_the_standard_recursion():
    params = resolve_params("paper", {"prediction_variance": 1.0, "observation_variance": 2.0})
    points, starts = evenly_spaced(*zero_line(np.pad(np.ones((9, 9), np.float32), 15) - 0.5))
    front = np.zeros((state.ROWS, points.shape[1]), np.float32)
    front[state.TRUST], image = 1, np.zeros((40, 40), np.float32)
    # With Q = 1 and R = 2, the gains are 1/3, 5/11 and 21/43, and settle at a half.
    for gain in (1 / 3, 5 / 11, 21 / 43):
        front[:2], front[state.PREDICTED : state.PREDICTED + 2] = points + 1, points
        report = np.zeros(state.COLUMNS, np.float32)
        update(front, starts, image, np.float32(1e20), kernel_settings(params), report)
        np.testing.assert_allclose(front[:2] - points, gain, atol=1e-4)


def test_the_prediction_goes_on_at_the_last_speed_whatever_the_flow():
    points, starts = evenly_spaced(*zero_line(np.pad(np.ones((9, 9), np.float32), 15) - 0.5))
    front = np.zeros((state.ROWS, points.shape[1]), np.float32)
    front[:2], front[state.VELOCITY : state.VELOCITY + 2] = points, [[2], [-1]]
    flow, report = np.full((2, 40, 40), 3, np.float32), np.zeros(state.COLUMNS, np.float32)
    advect(front, starts, flow, np.float32(1), report)
    predicted = front[state.PREDICTED : state.PREDICTED + 2]
    np.testing.assert_allclose(predicted, points + np.array([[2], [-1]]), atol=1e-4)
    np.testing.assert_allclose(front[:2], points + 3, atol=1e-4)
