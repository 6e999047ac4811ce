"""A leg of a pass: the frames that one front crosses in one window without being laid out anew."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.tracking.kernels.dynamics import advect, update
from cinetrack.tracking.kernels.front import POINT_SPACING_PX, X, Y, following, gap, normals
from cinetrack.tracking.kernels.front_solver import keep_closing_loops, observe
from cinetrack.tracking.kernels.sampling import ZERO, f32
from cinetrack.tracking.kernels.state import PREDICTED, TUCK, VARIANCE

#: A front is laid out anew when a gap is this wide, and this many times its loop's mean gap, or
#: twice this wide in any case. Smoothing along uneven points would bend the outline.
WIDE_GAP_PX, UNEVEN = 1.5 * POINT_SPACING_PX, 1.6


@kernel
def is_stretched(front: Array, starts: Array) -> bool:
    for loop in range(len(starts) - 1):
        first, end = starts[loop], starts[loop + 1]
        widest = total = ZERO
        for i in range(first, end):
            step = gap(front, i, following(i, first, end))
            widest, total = max(widest, step), total + step
        if widest > min(max(WIDE_GAP_PX, UNEVEN * total / (end - first)), 2 * WIDE_GAP_PX):
            return True
    return False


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
) -> int:
    """Step on from `frame` until `outlines` is full or the front needs attention; count the steps."""
    surprises, shares = np.empty(outlines.shape, f32), np.empty(outlines[:, 0].shape, f32)
    taken = 0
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
        if is_stretched(front, starts) or not is_within(front, bounds):
            break
    if row == Y:
        _smooth_back(outlines, surprises, shares, taken)
    return taken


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
