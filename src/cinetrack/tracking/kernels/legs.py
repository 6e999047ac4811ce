"""A leg of a pass: the frames that one front crosses in one window without being laid out anew."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.polygons import (
    POINT_SPACING_PX,
    X,
    Y,
    columns_of,
    following,
    gap,
    lay_out,
    normals,
)
from cinetrack.curves.sampling import ZERO, f32
from cinetrack.tracking.kernels.dynamics import advect, update
from cinetrack.tracking.kernels.front_solver import keep_closing_loops, observe
from cinetrack.tracking.kernels.state import PREDICTED, TUCK, VARIANCE

#: A loop is evened out when one gap is this many times the mean, since smoothing along uneven
#: points would bend it, and gets more points when the mean is this wide.
UNEVEN, SPARSE_PX = 1.8, 1.7 * POINT_SPACING_PX


@subroutine
def _even_out(front: Array, starts: Array) -> bool:
    """Space each loop's points evenly where they need it; returns whether any needs more."""
    sparse = False
    for loop in range(len(starts) - 1):
        first, end = starts[loop], starts[loop + 1]
        widest = mean = ZERO
        for i in range(first, end):
            step = gap(front, i, following(i, first, end))
            widest, mean = max(widest, step), mean + step / f32(end - first)
        if widest > UNEVEN * mean and widest > POINT_SPACING_PX:
            old = columns_of(front, first, end)
            # starts[0] is 0, but a literal would make numba compile a second copy.
            lay_out(old, starts[0], end - first, starts[0], front, first, end)
        sparse |= bool(mean > SPARSE_PX)
    return sparse


@kernel
def is_within(front: Array, bounds: Array) -> bool:
    """Whether every point lies within (top, left, bottom, right)."""
    for i in range(front.shape[1]):
        if not (bounds[0] <= front[Y, i] <= bounds[2] and bounds[1] <= front[X, i] <= bounds[3]):
            return False
    return True


@kernel
def record(front: Array, starts: Array, row: int, outline: Array) -> None:
    """Write the points in rows `row` and `row + 1` to `outline`, tucked under their neighbours."""
    normal = normals(front, starts)
    for axis in range(2):
        for i in range(front.shape[1]):
            outline[axis, i] = front[row + axis, i] + front[TUCK, i] * normal[axis, i]


@kernel
def run_leg(
    front: Array,
    starts: Array,
    images: Array,
    flows: Array,
    frame: int,
    direction: int,
    bounds: Array,
    tolerance: np.float32,
    settings: Array,
    row: int,
    outlines: Array,
    reports: Array,
) -> tuple[int, bool]:
    """Step on from `frame` until `outlines` is full or the front needs attention.

    Returns the steps taken, and whether the front needs more points.
    """
    surprises, shares = np.empty(outlines.shape, f32), np.empty(outlines[:, 0].shape, f32)
    taken, sparse = 0, False
    while taken < len(outlines):
        advect(front, starts, flows[min(frame, frame + direction)], f32(direction), reports[taken])
        frame += direction
        observe(front, starts, images[frame], settings)
        update(front, starts, images[frame], tolerance, settings, reports[taken])
        keep_closing_loops(front, starts)
        record(front, starts, row, outlines[taken])
        for i in range(front.shape[1]):
            variance = front[VARIANCE, i]
            shares[taken, i] = variance / (variance + settings[0].prediction_variance)
            for axis in range(2):
                surprises[taken, axis, i] = front[axis, i] - front[PREDICTED + axis, i]
        taken += 1
        sparse = _even_out(front, starts)
        if sparse or not is_within(front, bounds):
            break
    if row == Y:
        _smooth_back(outlines, surprises, shares, taken)
    return taken, sparse


@subroutine
def _smooth_back(outlines: Array, surprises: Array, shares: Array, steps: int) -> None:
    """The Rauch-Tung-Striebel smoother: what later frames showed mends those that were guessed.

    `surprises` are the estimates less their predictions, and `shares` the smoother's gains.
    """
    for step in range(steps - 2, -1, -1):
        for axis in range(2):
            for i in range(outlines.shape[2]):
                change = shares[step, i] * surprises[step + 1, axis, i]
                outlines[step, axis, i] += change
                surprises[step, axis, i] += change
