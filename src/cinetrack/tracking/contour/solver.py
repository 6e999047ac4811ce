"""Stepping a front through many frames in one compiled call."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves import polygons
from cinetrack.curves.polygons import POINT_SPACING_PX, X, Y, following, gap, measure
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32, zeros
from cinetrack.tracking import state
from cinetrack.tracking.contour.energy import CHANGE, OFFSET, minimise
from cinetrack.tracking.contour.terms import calibrate_terms, measure_terms
from cinetrack.tracking.solver import Leg, Setup
from cinetrack.tracking.state import MOTION, PREDICTED, TRUST, VARIANCE
from cinetrack.tracking.step import advect, record, update
from cinetrack.tracking.trust import Tolerance
from cinetrack.tracking.windows import Window

#: A loop is evened out when one gap is this many times the mean, since smoothing along uneven
#: points would bend it, and gets more points when the mean is this wide.
UNEVEN, SPARSE_PX = 1.8, 1.7 * POINT_SPACING_PX
#: The radius of a closed cavity, which seldom covers a pixel.
CLOSED_PX = 0.3
#: Below this area and length, a loop is too small to keep from tangling.
CLOSING_AREA, CLOSING_LENGTH = 16.0, 40.0


class ContourSolver:
    """A `Solver` whose outlines keep their loops, and whose passes share one flow."""

    def __init__(self, setup: Setup, is_wall: bool) -> None:
        self._setup, self._is_wall = setup, is_wall
        self._tolerance = Tolerance(setup.params.mismatch_tolerance)

    def afresh(self) -> "ContourSolver":
        return ContourSolver(self._setup, self._is_wall)

    def prepare(self, window: Window) -> None:
        window.motion(self._setup.spare)

    def advance(
        self, front: Array, starts: Array, window: Window, frames: range
    ) -> tuple[Leg, Array, Array]:
        flows, mismatch = window.motion()
        outlines = np.empty((len(frames) - 1, 2, front.shape[1]), f32)
        reports = np.zeros((len(outlines), state.COLUMNS), f32)
        taken, sparse = _run_leg(
            front, starts, self._is_wall, window.greys, flows, frames.start, frames.step,
            window.bounds, self._tolerance.given(mismatch), window.settings, self._setup.recorded,
            outlines, reports,
        )  # fmt: skip
        leg = Leg(outlines[:taken], starts, reports[:taken])
        return (leg, *polygons.evenly_spaced(front, starts)) if sparse else (leg, front, starts)


@kernel
def _run_leg(
    front: Array,
    starts: Array,
    is_wall: bool,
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
    """Step on from `frame` until `outlines` is full or the front is sparse or out of `bounds`.

    Returns the steps taken, and whether the front needs more points.
    """
    if front[VARIANCE, 0] < 0:
        calibrate_terms(front, starts, images[frame], is_wall, settings)
    taken, sparse = 0, False
    while taken < len(outlines):
        advect(front, starts, flows[min(frame, frame + direction)], f32(direction), reports[taken])
        frame += direction
        # A leap or a hidden frame may leave the first guess too far off for one linearisation.
        for _ in range(1 + (front[VARIANCE, 0] < 0 or polygons.mean_of(front[TRUST]) < HALF)):
            _observe(front, starts, images[frame], settings)
        update(front, starts, images[frame], tolerance, settings, reports[taken])
        _keep_closing_loops(front, starts)
        record(front, starts, row, outlines[taken])
        taken += 1
        sparse = _even_out(front, starts)
        if sparse or not polygons.is_within(front, bounds):
            break
    return taken, sparse


@subroutine
def _observe(front: Array, starts: Array, image: Array, settings: Array) -> None:
    """Move the front and its flow from their first guess to the minimum of the energy."""
    s, count = settings[0], front.shape[1]
    for i in range(count):
        # Ours: a flow from a frame that was not trusted is a worse first guess than the prediction.
        coupling = s.coupling_weight * front[TRUST, i]
        share = (ONE - front[TRUST, i]) * s.prior_weight / (s.prior_weight + coupling)
        for axis in range(2):
            move = share * (front[PREDICTED + axis, i] - front[axis, i])
            front[axis, i] += move
            front[MOTION + axis, i] += move
    normal = polygons.normals(front, starts)
    terms = measure_terms(front, starts, normal, image, settings)
    found = minimise(terms, starts, zeros((2, count)), settings)
    for axis in range(2):
        for i in range(count):
            front[axis, i] += found[OFFSET, i] * normal[axis, i]
            front[MOTION + axis, i] += found[CHANGE, i] * normal[axis, i]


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
            old = polygons.columns_of(front, first, end)
            polygons.lay_out(old, 0, end - first, 0, front, first, end)
        sparse |= bool(mean > SPARSE_PX)
    return sparse


@subroutine
def _keep_closing_loops(front: Array, starts: Array) -> None:
    """Make a loop that is closing a circle at rest, so that it cannot pass through itself."""
    for loop in range(len(starts) - 1):
        first, end = starts[loop], starts[loop + 1]
        area, length, centre_y, centre_x = measure(front, first, end)
        if area < CLOSING_AREA < front[state.ANCHOR_AREA, first] / 2 and length < CLOSING_LENGTH:
            radius = max(math.sqrt(max(area, 0.0) / math.pi), CLOSED_PX)
            start = math.atan2(front[Y, first] - centre_y, front[X, first] - centre_x)
            for i in range(first, end):
                angle = start + 2 * math.pi * (i - first) / (end - first)
                front[Y, i] = centre_y + radius * math.sin(angle)
                front[X, i] = centre_x + radius * math.cos(angle)
                front[state.VELOCITY, i] = front[state.VELOCITY + 1, i] = ZERO
