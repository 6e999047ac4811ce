"""The front solver minimises one energy, over the flow and the outline together."""

import numba
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

from cinetrack import Cine, TrackParams, track
from cinetrack.curves.outlines import zero_line
from cinetrack.curves.polygons import evenly_spaced, normals
from cinetrack.tracking import state
from cinetrack.tracking.contour import energy, terms
from cinetrack.tracking.contour.energy import CHANGE, OFFSET
from cinetrack.tracking.contour.solver import ContourSolver
from cinetrack.tracking.params import WEIGHTS
from cinetrack.tracking.profiles import calibrate
from cinetrack.tracking.solver import Setup
from cinetrack.tracking.windows import WorkingView, kernel_settings


@numba.njit
def measured(front, starts, before, after, settings):
    terms.calibrate_terms(front, starts, before, False, settings)
    return terms.measure_terms(front, starts, normals(front, starts), after, settings)


@numba.njit
def solved(rows, starts, unknowns, settings):
    """The energy, the unknowns after one step, and where they settle."""
    arguments = rows, starts, unknowns, settings
    step = energy.descend(
        rows, starts, energy.systems_of(rows, starts, settings), unknowns, settings
    )
    return energy.energy(*arguments), step, energy.minimise(*arguments)


def scaled(factor, *names):
    return {name: factor * getattr(TrackParams(), name) for name in names}


@pytest.fixture
def scene(make):
    """A front on two discs, which then grow by a pixel: the front, its starts and the images."""
    one, other = (make.discs([r, r + 1], [(30, x)] * 2)[0] for r, x in ((14, 24), (9, 60)))
    # As soft as the edges of an MR image.
    images = gaussian_filter(np.maximum(one, other)[:, 0], (0, 1.2, 1.2)).astype(np.float32)
    points, starts = evenly_spaced(*zero_line(images[0] - np.float32(0.55)))
    front = np.zeros((state.ROWS, points.shape[1]), np.float32)
    front[:2] = front[state.PREDICTED : state.PREDICTED + 2] = points
    calibrate(front, starts, images[0], False, kernel_settings(TrackParams()))
    return front, starts, images


def problem(scene, **values):
    (front, starts, images), settings = scene, kernel_settings(TrackParams(**values))
    rows = measured(front, starts, *images, settings)
    start = np.zeros((2, front.shape[1]), np.float32)
    return lambda unknowns=start: solved(rows, starts, np.float32(unknowns), settings)


@pytest.mark.parametrize("stressed", WEIGHTS)
def test_every_step_lowers_the_energy_and_a_second_call_moves_nothing(scene, stressed):
    solve = problem(scene, **scaled(10, stressed))
    start = unknowns = np.random.default_rng(0).normal(0, 1, solve()[1].shape)
    levels = []
    for _ in range(30):
        level, unknowns, _ = solve(unknowns)
        levels.append(level)
    # Single precision rounds the sum by this much.
    assert np.diff(levels).max() < 1e-5 * np.abs(levels).max()
    assert levels[1] < levels[0]
    settled = solve(start)[2]
    assert np.array_equal(solve(settled)[2], settled)
    assert np.abs(settled - unknowns).mean() < 0.1  # px


def test_the_steps_end_at_the_minimum_that_a_general_optimiser_finds(scene):
    solve = problem(scene)
    unknowns = solve()[1]
    shape, options = unknowns.shape, {"finite_diff_rel_step": 0.01}
    for _ in range(50):
        unknowns = solve(unknowns)[1]
    best = minimize(
        lambda x: solve(x.reshape(shape) - 1)[0], np.ones(unknowns.size), (), "L-BFGS-B", "3-point",
        options=options,
    )  # fmt: skip
    assert solve(unknowns)[0] <= best.fun + 1e-2
    np.testing.assert_allclose(unknowns, best.x.reshape(shape) - 1, atol=0.05)
    # The discs grew by 1 px. The linearised match overshoots a flow that is so far off.
    assert (np.abs(unknowns.mean(axis=1) - 1) < (0.35, 0.2)).all()


@pytest.mark.parametrize("name", WEIGHTS)
def test_each_weight_moves_the_minimum_and_all_together_do_not(scene, name):
    usual = problem(scene)()[2]
    assert np.abs(problem(scene, **scaled(8, name))()[2] - usual).max() > 0.01
    np.testing.assert_allclose(problem(scene, **scaled(8, *WEIGHTS))()[2], usual, atol=1e-4)


def test_the_outline_drags_the_flow_through_the_coupling(scene):
    # With no match, nothing but the outline can move the flow.
    tight, loose = (problem(scene, match_gain=0, coupling_weight=g)()[2] for g in (1, 1e-3))
    assert tight[OFFSET].mean() > 0.4
    assert tight[CHANGE].mean() > 0.7 * tight[OFFSET].mean()
    assert loose[OFFSET].mean() > 0.4
    assert abs(loose[CHANGE].mean()) < 0.02


def test_scaling_both_weights_of_the_flow_changes_the_labels(heart):
    usual = track(heart.cine, heart.seed, preset="cardiac").labels
    weak = scaled(1 / 128, *WEIGHTS[:2])
    changed = track(heart.cine, heart.seed, preset="cardiac", params=weak).labels != usual
    assert changed.sum() > 0.01 * np.count_nonzero(usual)


def test_the_prediction_uses_the_flow_that_the_solver_found(scene):
    (front, starts, images), params, box = scene, TrackParams(rescale=False), (0, 0, 80, 80)
    window = WorkingView(Cine(images[[0, 1, 1]]), 0, params, 1, 0, box).window(0, 2, box, 1)
    calibrate(front, starts, window.greys[0], False, window.settings)
    # A first guess of no motion at all.
    window.motion()[0][:] = 0
    solver = ContourSolver(Setup(params, 3, False, recorded=state.PREDICTED), False)
    first = front[:2, : starts[1]].copy()
    predicted = solver.advance(front, starts, window, range(3))[0].outlines[1, :, : starts[1]]
    before, after = (np.hypot(one[0] - 30, one[1] - 24).mean() for one in (first, predicted))
    # One pixel was seen and one is foreseen, where the first guess would foresee none.
    assert after - before == pytest.approx(2, abs=0.5)


def test_an_edge_that_is_one_pixel_sharp_is_not_overshot(make):
    _, truth = make.discs(make.beat(20, 12))
    labels = track(Cine(truth), make.only(truth, 0), preset="cardiac").labels
    assert make.dice(labels, truth).min() > 0.96
