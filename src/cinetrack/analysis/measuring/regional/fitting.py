"""Fitting carried lines to the wall, which mends two faults of any smooth motion.

Smoothness rounds off the motion at the wall's edges, so the wall thickens too little. And muscle
has hardly any texture, so a weak stretch is dragged along by its neighbours. Gauss-Newton steps
move each line across the wall and slide all along it, until the edges look as on the first frame
and every piece of wall has changed its area alike. The weights were fitted on the phantom, the
known motion and York.
"""

import numpy as np

from cinetrack.analysis.measuring.regional.rings import (
    BASIS,
    RAYS,
    arcs_of,
    loops_of,
    round_slope,
    smoothed_round,
    widths_of,
)
from cinetrack.cine import Array
from cinetrack.curves.bilinear import Places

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

_TERMS = BASIS.shape[1]
#: (rays, terms²): weights on the rays, times this, give the normal matrix of one move.
_PRODUCTS = (BASIS[:, :, None] * BASIS[:, None]).reshape(RAYS, -1)
#: The unknowns: each of the three lines' move outward, and their slide, in rays.
_MOVES, _SLIDE = 4, 3
_OF_EDGES = [slice(line * _TERMS, (line + 1) * _TERMS) for line in (0, 2)]


def fit_wall(images: Array, lines: Array) -> tuple[Array, Array]:
    """Better `lines` (t, 3, rays, 2) on grey `images` (t, y, x), and their likeness (t, rays).

    The likeness is the correlation of the edges round a ray with those of the first frame.
    """
    loops, moves = smoothed_round(loops_of(lines)), np.zeros((len(lines), _MOVES * _TERMS, 1))
    # The carried lines are trusted to a pixel across the wall, and to a ray along it.
    prior = np.kron(np.eye(_MOVES), BASIS.T @ BASIS)
    for _ in range(_STEPS):
        edges = _edges(images, loops)
        edge_matrices, edge_forces, mismatch = _edge_system(edges)
        matrix, force = _area_system(loops, _UNEVEN * mismatch)
        for edge, own in enumerate(_OF_EDGES):
            matrix[:, own, own] += edge_matrices[edge]
            force[:, own, 0] += edge_forces[edge]
        matrix += prior
        step = np.linalg.solve(matrix, force - prior @ moves)
        moves += step
        fields = step.reshape(len(loops), _MOVES, _TERMS) @ BASIS.T
        loops += fields[:, _SLIDE:] * round_slope(loops) + fields[:, :_SLIDE] * _outward(loops)
        loops += _unshearing(loops)
    loops = smoothed_round(loops)
    return np.stack([loops.real, loops.imag], axis=-1), _likeness(edges)


def _outward(loops: Array) -> Array:
    """The unit normals of the `loops`."""
    along = round_slope(loops)
    return np.asarray(along * (1j * (1 / np.maximum(abs(along), 1e-9))))


def _edges(images: Array, loops: Array) -> Array:
    """(offsets, 2, t, rays): the levels across the endocardium and the epicardium."""
    count, rows, columns = images.shape
    outer = loops[:, ::2].swapaxes(0, 1)
    places = outer + np.multiply.outer(_OFFSETS_PX, _outward(outer))
    # The frames are read as one image, each below the last.
    y = places.real.clip(0, rows - 1) + rows * np.arange(count)[:, None]
    edges = Places(y, places.imag, (count * rows, columns)).read(images.reshape(-1, columns))
    # The blood's brightness changes through the beat.
    return np.asarray(edges - edges.mean(axis=(0, 3), keepdims=True))


def _nearby(values: Array) -> Array:
    """(..., rays): the mean of `values` (offsets, ..., rays) over the offsets and nearby rays."""
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(values.mean(axis=0), _SPREAD_RAYS, mode="wrap"))


def _edge_system(edges: Array) -> tuple[Array, Array, Array]:
    """The normal equations of each edge's look, and each frame's mismatch: a ratio of variances."""
    first = edges[:, :, :1]
    contrast = first[:, 0].var(axis=0).mean() + 1e-12
    rest = first - edges
    variance = _nearby(rest**2) + _BEST_MATCH**2 * contrast
    slope = np.gradient((first + edges) / 2, _OFFSETS_PX[1] - _OFFSETS_PX[0], axis=0)
    weights, pulls = ((slope * other).mean(axis=0) / variance for other in (slope, rest))
    matrices = (weights @ _PRODUCTS).reshape(2, -1, _TERMS, _TERMS)
    return matrices, pulls @ BASIS, variance.mean(axis=(0, 2)) / contrast


def _area_system(loops: Array, allowed: Array) -> tuple[Array, Array]:
    """The normal equations of an even change of area, to within the share `allowed` (t,)."""
    count, arcs = len(loops), arcs_of(loops)
    areas = (arcs[:, 1:] + arcs[:, :-1]) / 2 * widths_of(loops)
    # A wall may be drawn with next to no thickness.
    areas = np.maximum(areas, 0.1 * abs(areas[0]).mean())
    scale, terms = 1 / (areas * allowed[:, None, None]), np.ascontiguousarray(BASIS.T)
    # How the logarithm of each half's area follows each move.
    rates = np.zeros((count, _MOVES, _TERMS, 2, RAYS))
    for half in range(2):
        for line, sign in (half, -1), (half + 1, 1):
            rates[:, line, :, half] = (sign * arcs[:, line] * scale[:, half])[:, None] * terms
    rates[:, _SLIDE] = round_slope(areas[:, None] * terms[:, None]) * scale[:, None]
    rates = rates.reshape(count, _MOVES * _TERMS, -1)
    rates -= rates.mean(axis=2, keepdims=True)
    growth = np.log(areas / areas[0]).reshape(count, -1, 1) / allowed[:, None, None]
    return rates @ rates.swapaxes(1, 2), rates @ -growth


def _unshearing(loops: Array) -> Array:
    """The slide of the two edges that turns all rays alike. No edge shows how it has slid."""
    rays = loops[:, 2] - loops[:, 0]
    turns = rays * rays[0].conj()
    turns = np.angle(turns * turns.sum(axis=1, keepdims=True).conj())
    half = smoothed_round(turns * widths_of(loops).sum(axis=1) / 2)
    return np.asarray(half[:, None] * [[1j], [0], [-1j]] * _outward(loops))


def _likeness(edges: Array) -> Array:
    edges = edges - edges.mean(axis=0)
    shared, own = (_nearby(edges * other).sum(axis=0) for other in (edges[:, :, :1], edges))
    return np.asarray(shared / np.sqrt(own * own[0] + 1e-12))
