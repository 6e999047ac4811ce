"""Eq. 17 and 18 against eq. 16, and eq. 16 against sums that are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from cinetrack import Cine, track
from cinetrack.tracking.level_set.descent import FLAT, edge_stiffness
from cinetrack.tracking.level_set.energy import TIME_STEP, Energy
from cinetrack.tracking.params import WEIGHTS, resolve_params
from cinetrack.tracking.windows import kernel_settings

GRID = np.indices((40, 44), np.float32)
PRESETS = ["paper", "video", "volume"]


def smooth_field(seed, size, layers=()):
    noise = np.random.default_rng(seed).normal(size=(*layers, *GRID.shape[1:]))
    field = ndimage.gaussian_filter(noise, 5, axes=(-2, -1))
    return np.float32(size * field / field.std())


def circle(radius, y, x):
    return (radius - np.hypot(GRID[0] - y, GRID[1] - x)).clip(-5, 5)


def problem(preset="paper", **overrides):
    params, after = resolve_params(preset, overrides), smooth_field(0, 0.3) + smooth_field(1, 0.03)
    return Energy(
        params,
        kernel_settings(params),
        before=smooth_field(0, 0.3),
        after=after,
        counted=np.float32(GRID[1] > 15),
        first_guess=smooth_field(2, 0.5, [2]),
        carried=circle(11, 20, 22),
        predicted=circle(10, 21, 22),
        log_odds=smooth_field(3, 3),
        stiffness=edge_stiffness(after[None], np.float32(params.edge_contrast or 0)),
    )


def numerical_gradient(function, values, places):
    gradient = []
    for place in places:
        nudge = np.zeros_like(values)
        nudge[tuple(place)] = 1e-2
        gradient.append((function(values + nudge) - function(values - nudge)) / 2e-2)
    return np.array(gradient)


def test_each_term_of_eq_16_is_the_sum_that_the_paper_gives():
    zero, disc = np.zeros_like(GRID[0]), 1000 * circle(11, 20.2, 22.1)
    shear, inner = np.array([0.1 * GRID[1], zero]), 38 * 42
    fixed = {"before": zero, "after": zero + 2, "counted": zero + 1, "first_guess": shear}
    fixed |= {"carried": disc - 4, "predicted": disc + 3, "log_odds": zero + 2}
    energy = replace(problem(), **fixed)

    def term(weight, phi=disc):
        params = energy.params.model_copy(update=dict.fromkeys(WEIGHTS, 0) | {weight: 1})
        return replace(energy, params=params)(shear, phi)

    assert term("match_weight") == pytest.approx(2**2 / 2 * inner)
    assert term("smoothness_weight") == pytest.approx(0.1**2 / 2 * 38 * 41, rel=1e-4)
    assert term("region_weight") == pytest.approx(-2 * np.pi * 11**2, rel=0.01)
    assert term("prior_weight") == pytest.approx(3**2 / 2 * zero.size, rel=1e-3)
    assert term("coupling_weight") == pytest.approx(4**2 / 2 * zero.size, rel=1e-3)
    # A straight edge across the image; every other cell holds only what keeps the term smooth.
    edge = term("length_weight", 1000 * (GRID[1] - 20.5))
    assert edge - 39 * 42 * np.sqrt(FLAT) == pytest.approx(39, rel=0.01)


@pytest.mark.parametrize("preset", ["paper", "video"])
@pytest.mark.parametrize("stressed", [None, *WEIGHTS[2:]])
def test_eq_18_is_minus_the_gradient(preset, stressed):
    # With one weight raised, a fault in its term cannot hide behind the others.
    energy = problem(preset, **({stressed: 30} if stressed else {}))
    flow, phi = energy.first_guess + 0.3, circle(11.5, 20.3, 21.4) + smooth_field(4, 0.4)
    places, moved = np.argwhere(np.abs(energy.carried) < 3)[::7], phi.copy()
    time_step = 0.01 / max(getattr(energy.params, name) for name in WEIGHTS[2:])
    energy.step_level_set(energy.last(flow), moved, time_step, 1)
    speed = (moved - phi)[*places.T] / time_step
    gradient = numerical_gradient(lambda phi: energy(flow, phi), phi, places)
    assert np.linalg.norm(speed + gradient) < 0.02 * np.linalg.norm(gradient)


@pytest.mark.parametrize(
    "stressed", [{}, {"match_weight": 50}, {"smoothness_weight": 0.3}, {"coupling_weight": 0.3}]
)
def test_eq_17_is_minus_the_gradient(stressed):
    energy = problem(**stressed)
    flow, phi = energy.first_guess + 0.3, circle(11.5, 20.3, 21.4)
    places = np.argwhere(np.broadcast_to(np.abs(energy.carried) < 4, flow.shape))[::23]
    moved = flow.copy()
    energy.step_flow(moved, energy.last(flow), phi, 0.01)
    gradient = numerical_gradient(lambda flow: energy(flow, phi), flow, places)
    speed = (moved - flow)[*places.T] / 0.01
    assert np.linalg.norm(speed + gradient) < 0.05 * np.linalg.norm(gradient)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_steps_lower_the_energy_and_settle(preset):
    energy = problem(preset)
    flow, phi = energy.first_guess.copy(), energy.carried.copy()
    time_step, levels = TIME_STEP / energy.params.coupling_weight, [energy(flow, phi)]
    for _ in range(60):
        energy.step_level_set(energy.last(flow), phi, time_step, 4)
        levels.append(energy(flow, phi))
        energy.step_flow(flow, energy.last(flow), phi, time_step)
        levels.append(energy(flow, phi))
    gains, total = -np.diff(levels), levels[0] - levels[-1]
    assert gains[:8].min() > 0
    # Near the minimum a linearised step may overshoot, by a trifle.
    assert gains.min() > -1e-3 * total
    assert np.abs(gains[-10:]).max() < 1e-3 * total
    assert energy(*energy.minimum()) < levels[0] - 0.6 * total


@pytest.mark.parametrize("preset", PRESETS)
def test_where_the_images_say_nothing_the_outline_moves_the_flow(preset):
    zero = np.zeros_like(GRID[0])
    blank = {"before": zero, "after": zero, "first_guess": 0 * GRID, "stiffness": zero}
    blank["predicted"] = circle(11, 20, 22)
    flow, _ = replace(problem(preset), **blank, log_odds=circle(11, 20, 25)).minimum()
    # The regions put the outline 3 px to the right of where the first guess does.
    assert flow[1, 20, [11, 33]].min() > 0.02
    assert np.abs(flow[0, 20]).max() < 0.002


@pytest.fixture(scope="module")
def scene(make):
    images, truth = make.discs(make.beat(16, 9, 10), noise=0.2)
    return Cine(images), make.only(truth, 0)


@pytest.mark.parametrize("preset", PRESETS)
def test_scaling_both_weights_of_the_flow_changes_the_labels_only_through_eq_17(scene, preset):
    def changed(**given):
        params = resolve_params(preset, given)
        # A power of two, so that the first guess is the same to the last bit.
        weaker = {name: getattr(params, name) / 64 for name in WEIGHTS[:2]}
        one, other = (track(*scene, preset=preset, params=p) for p in (given, given | weaker))
        return np.count_nonzero(one.labels != other.labels)

    assert changed() > 0
    assert changed(flow_updates=0) == 0


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", ["prior_weight", "observation_variance"])
def test_the_priors_term_and_its_update_both_act(scene, preset, name):
    usual, without = (track(*scene, preset=preset, params=p).labels for p in ({}, {name: 0}))
    assert (usual != without).any()
