"""Fitting carried lines to the wall, which mends two faults of any smooth motion.

Smoothness rounds off the motion at the wall's edges, so the wall thickens too little. And muscle
has hardly any texture, so a weak stretch is dragged along by its neighbours. Gauss-Newton steps
move each line across the wall and slide all along it, until the edges look as on the first frame
and every piece of wall has changed its area alike. The weights were fitted on the phantom, the
known motion and York.
"""

import numpy as np

from cinetrack.analysis.measuring.regional.rings import (
    ANGLES,
    HARMONICS,
    arcs_of,
    round_slope,
    smoothed_round,
    widths_of,
)
from cinetrack.cine import Array

#: How unevenly the wall may change its area, over the images' mismatch. Tissue that comes through
#: the plane changes both the look and the area.
_UNEVEN = 2.0
#: An edge is sampled at these distances from its line.
_OFFSETS_PX = np.linspace(-1.2, 1.2, 5)
#: The images' mismatch is averaged over this many rays either way.
_SPREAD_RAYS = 3
#: A perfect match would have infinite weight, so none is closer than this share of the contrast.
_BEST_MATCH = 0.01
_STEPS = 3

_WAVES = np.radians(ANGLES)[:, None] * np.arange(1, HARMONICS + 1)
#: (rays, terms): each move is a sum of these.
_BASIS = np.c_[np.ones(len(ANGLES)), np.cos(_WAVES), np.sin(_WAVES)]
_TERMS = _BASIS.shape[1]
#: The unknowns: each of the three lines' move outward, and their slide, in rays.
_MOVES, _SLIDE = 4, 3


def fit_wall(images: Array, lines: Array) -> tuple[Array, Array]:
    """Better `lines` (t, 3, rays, 2) on grey `images` (t, y, x), and their likeness (t, rays).

    The likeness is the correlation of the edges round a ray with those of the first frame.
    """
    lines, moves = lines.copy(), np.zeros((len(lines), _MOVES * _TERMS, 1))
    # The carried lines are trusted to a pixel across the wall, and to a ray along it.
    prior = np.kron(np.eye(_MOVES), _BASIS.T @ _BASIS)
    for _ in range(_STEPS):
        edges = _edges(images, lines)
        edge_matrix, edge_force, mismatch = _edge_system(edges)
        area_matrix, area_force = _area_system(lines, _UNEVEN * mismatch)
        step = np.linalg.solve(
            prior + edge_matrix + area_matrix, edge_force + area_force - prior @ moves
        )
        moves += step
        fields = (step.reshape(len(lines), _MOVES, _TERMS) @ _BASIS.T)[..., None]
        slide = fields[:, _SLIDE:] * round_slope(lines, axis=-2)
        lines += slide + fields[:, :_SLIDE] * _outward(lines)
        lines += _unshearing(lines)
    return smoothed_round(lines, axis=-2), _likeness(edges)


def _outward(lines: Array) -> Array:
    """The unit normals of `lines` (..., rays, 2)."""
    along = round_slope(lines, axis=-2)
    length = np.maximum(np.linalg.norm(along, axis=-1, keepdims=True), 1e-9)
    return np.asarray(along[..., ::-1] * (-1, 1) / length)


def _edges(images: Array, lines: Array) -> Array:
    """(t, 2, rays, offsets): the levels across the endocardium and the epicardium."""
    from scipy.ndimage import map_coordinates

    places = lines[:, ::2, :, None] + _OFFSETS_PX[:, None] * _outward(lines[:, ::2])[..., None, :]
    edges = [
        map_coordinates(image, np.moveaxis(own, -1, 0), float, order=1, mode="nearest")
        for image, own in zip(images, places, strict=True)
    ]
    # The blood's brightness changes through the beat.
    return np.asarray(edges - np.mean(edges, axis=(2, 3), keepdims=True))


def _nearby(values: Array) -> Array:
    """(..., rays): the mean of `values` (..., rays, offsets) over the offsets and nearby rays."""
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(values.mean(axis=-1), _SPREAD_RAYS, mode="wrap"))


def _edge_system(edges: Array) -> tuple[Array, Array, Array]:
    """The normal equations of the edges' looks, and each frame's mismatch: a ratio of variances."""
    contrast = edges[0, 0].var(axis=-1).mean() + 1e-12
    rest = edges[0] - edges
    variance = _nearby(rest**2) + _BEST_MATCH**2 * contrast
    slope = np.gradient((edges[0] + edges) / 2, _OFFSETS_PX[1] - _OFFSETS_PX[0], axis=-1)
    weights, pulls = ((slope * other).mean(axis=-1) / variance for other in (slope, rest))
    matrix = np.zeros((len(edges), _MOVES, _TERMS, _MOVES, _TERMS))
    force = np.zeros((len(edges), _MOVES, _TERMS))
    for edge, line in enumerate((0, 2)):
        matrix[:, line, :, line] = _BASIS.T * weights[:, edge, None] @ _BASIS
        force[:, line] = pulls[:, edge] @ _BASIS
    force = force.reshape(len(edges), -1, 1)
    return matrix.reshape(-1, *[force.shape[1]] * 2), force, variance.mean(axis=(1, 2)) / contrast


def _area_system(lines: Array, allowed: Array) -> tuple[Array, Array]:
    """The normal equations of an even change of area, to within the share `allowed` (t,)."""
    arcs = arcs_of(lines)
    areas = (arcs[:, 1:] + arcs[:, :-1]) / 2 * widths_of(lines)
    # A wall may be drawn with next to no thickness.
    areas = np.maximum(areas, 0.1 * abs(areas[0]).mean())
    # How the logarithm of each half's area follows each move.
    rates = np.zeros((*areas.shape, _MOVES, _TERMS))
    for half in range(2):
        rates[:, half, :, half] = -arcs[:, half, :, None] * _BASIS
        rates[:, half, :, half + 1] = arcs[:, half + 1, :, None] * _BASIS
    rates[..., _SLIDE, :] = round_slope(areas[..., None] * _BASIS, axis=2)
    rates /= (areas * allowed[:, None, None])[..., None, None]
    rates = rates.reshape(len(lines), -1, _MOVES * _TERMS)
    rates -= rates.mean(axis=1, keepdims=True)
    growth = np.log(areas / areas[0]).reshape(len(lines), -1, 1) / allowed[:, None, None]
    return rates.swapaxes(1, 2) @ rates, -rates.swapaxes(1, 2) @ growth


def _unshearing(lines: Array) -> Array:
    """The slide of the two edges that turns all rays alike. No edge shows how it has slid."""
    rays = (lines[:, 2] - lines[:, 0]) @ (1, 1j)
    turns = rays * rays[0].conj()
    turns = np.angle(turns * turns.sum(axis=1, keepdims=True).conj())
    along = _outward(lines)[..., ::-1] * (1, -1)
    half = smoothed_round(turns * widths_of(lines).sum(axis=1) / 2)
    return np.asarray(np.multiply.outer(half, (-1, 0, 1)).swapaxes(1, 2)[..., None] * along)


def _likeness(edges: Array) -> Array:
    edges = edges - edges.mean(axis=-1, keepdims=True)
    shared, own = (_nearby(edges * other).sum(axis=1) for other in (edges[0], edges))
    return np.asarray(shared / np.sqrt(own * own[0] + 1e-12))
