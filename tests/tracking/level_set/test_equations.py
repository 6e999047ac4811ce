"""The paper preset's updates against eq. 16, written out afresh."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from cinetrack.motion.coupled import flow_step
from cinetrack.tracking.level_set.descent import level_set_steps
from cinetrack.tracking.params import WEIGHTS, resolve_params
from cinetrack.tracking.windows import kernel_settings

GRID = np.indices((40, 44)).astype(float)


def smooth_field(seed, size, layers=()):
    noise = np.random.default_rng(seed).normal(size=(*layers, *GRID.shape[1:]))
    field = ndimage.gaussian_filter(noise, 5, axes=(-2, -1))
    return size * field / field.std()


def circle(radius, y, x):
    return radius - np.hypot(GRID[0] - y, GRID[1] - x)


def problem(**overrides):
    params, carried = resolve_params("paper", overrides), circle(11, 20, 22)
    return SimpleNamespace(
        params=params,
        before=smooth_field(0, 0.3),
        after=smooth_field(0, 0.3) + smooth_field(1, 0.03),
        first_guess=smooth_field(2, 0.5, [2]),
        carried=carried,
        predicted=circle(10, 21, 22),
        log_odds=smooth_field(3, 3),
        band=np.abs(carried) < params.band_px,
    )


def at(image, flow):
    return ndimage.map_coordinates(image, GRID - flow, order=1, mode="nearest")


def energy(p, flow, phi):
    g1, g2, g3, g4, g5, g6 = (getattr(p.params, name) for name in WEIGHTS)
    heaviside = 0.5 + np.arctan(phi / p.params.heaviside_px) / np.pi
    # The gradient at the centre of each square of four pixels.
    down, across = np.diff(heaviside, axis=0), np.diff(heaviside, axis=1)
    length = np.hypot(down[:, 1:] + down[:, :-1], across[1:] + across[:-1]).sum() / 2
    inner = np.s_[..., 1:-1, 1:-1]
    return (
        g1 / 2 * ((p.after - at(p.before, flow))[inner] ** 2).sum()
        + g2 / 2 * sum((np.diff(flow[inner], axis=axis) ** 2).sum() for axis in (1, 2))
        - g3 * (heaviside * p.log_odds).sum()
        + g4 * length
        + g5 / 2 * ((phi - p.predicted) ** 2).sum()
        + g6 / 2 * ((phi - at(p.carried, flow - p.first_guess))[p.band] ** 2).sum()
    )


def single(array):
    return np.ascontiguousarray(array, np.float32)


def step_level_set(p, flow, phi, time_step):
    phi, band = single(phi), np.array(np.nonzero(p.band))
    warped = at(p.carried, flow - p.first_guess)
    fields = [single(field[p.band]) for field in (warped, p.predicted, p.log_odds)]
    stiffness = np.ones((4, band.shape[1]), np.float32)
    level_set_steps(
        phi, *fields, stiffness, band, np.float32(time_step), 1, kernel_settings(p.params)
    )
    return phi.astype(float)


def step_flow(p, flow, phi, time_step):
    new = single(flow)
    fields = [
        single(field)
        for field in (flow - p.first_guess, p.before[None], p.after[None], phi, p.carried)
    ]
    flow_step(
        new, *fields, np.array(np.nonzero(p.band)), np.float32(time_step), kernel_settings(p.params)
    )
    return new.astype(float)


def numerical_gradient(function, values, places):
    gradient = []
    for place in places:
        nudge = np.zeros_like(values)
        nudge[tuple(place)] = 1e-4
        gradient.append((function(values + nudge) - function(values - nudge)) / 2e-4)
    return np.array(gradient)


@pytest.mark.parametrize("stressed", [None, *WEIGHTS[2:]])
def test_eq_18_is_minus_the_gradient(stressed):
    # With one weight raised, a fault in its term cannot hide behind the others.
    p = problem(**({stressed: 0.5} if stressed else {}), heaviside_px=3)
    flow, phi = p.first_guess + 0.3, circle(11.5, 20.3, 21.4) + smooth_field(4, 0.4)
    places = np.argwhere(np.abs(p.carried) < 3)[::7]
    speed = (step_level_set(p, flow, phi, 0.03) - phi)[*places.T] / 0.03
    gradient = numerical_gradient(lambda phi: energy(p, flow, phi), phi, places)
    # The length term's two discretisations differ by a few per cent.
    assert np.linalg.norm(speed + gradient) < 0.06 * np.linalg.norm(gradient)


@pytest.mark.parametrize(
    "stressed", [{}, {"match_weight": 50}, {"smoothness_weight": 0.3}, {"coupling_weight": 0.3}]
)
def test_eq_17_is_minus_the_gradient(stressed):
    p = problem(**stressed)
    flow, phi = p.first_guess + 0.3, circle(11.5, 20.3, 21.4)
    places = np.argwhere(np.broadcast_to(np.abs(p.carried) < 7, flow.shape))[::23]
    speed = (step_flow(p, flow, phi, 0.01) - flow)[*places.T] / 0.01
    gradient = numerical_gradient(lambda flow: energy(p, flow, phi), flow, places)
    assert np.linalg.norm(speed + gradient) < 0.05 * np.linalg.norm(gradient)


def test_the_joint_updates_descend():
    p = problem()
    flow, phi, time_step = p.first_guess, p.carried, 2 / p.params.coupling_weight
    energies = [energy(p, flow, phi)]
    for _ in range(4):
        phi = step_level_set(p, flow, phi, time_step)
        energies.append(energy(p, flow, phi))
        flow = step_flow(p, flow, phi, time_step)
        energies.append(energy(p, flow, phi))
    assert (np.diff(energies) < 0).all()
