"""Passes: an outline carried from an anchor toward the next one, forward or backward."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.polygons import evenly_spaced
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.dynamics import update
from cinetrack.tracking.kernels.front_solver import calibrate
from cinetrack.tracking.kernels.legs import is_within, record, run_leg
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.structures import Structure, box_of
from cinetrack.tracking.threads import NO_HELPERS, Helpers
from cinetrack.tracking.windows import Window, WorkingView

if TYPE_CHECKING:
    from cinetrack.tracking.grid_solver import GridSolver

#: Frames that differ by less than this, on the scale of 0 to 1, always match.
LEAST_MISMATCH = 0.03
#: The usual mismatch may rise by this factor from one window to the next.
MISMATCH_GROWTH = 1.3


@dataclass(frozen=True)
class Job:
    """What all the slices of a run share.

    `shown` is the row of the front that is reported: the estimate, or one of its ingredients.
    """

    params: TrackParams
    frame_count: int
    cyclic: bool
    helpers: Helpers = NO_HELPERS
    shown: int = 0


@dataclass(frozen=True)
class Leg:
    """Outlines (steps, 2, points) on successive frames, all with the same loops."""

    outlines: Array
    starts: Array
    reports: Array


@dataclass
class Pass:
    """Up to `steps` frames on from the frame `anchor`; `goal` is the next known frame, if any."""

    structure: Structure
    anchor: int
    direction: int
    steps: int
    goal: int | None
    front: Array
    starts: Array
    legs: list[Leg] = field(default_factory=list)
    done: int = 0
    area: float = 0.0
    mismatch: float = np.inf
    grid_solver: "GridSolver | None" = None

    def position(self, frame_count: int) -> int:
        """The current frame, where stepping back from frame 0 is from one past the last."""
        frame = (self.anchor + self.direction * self.done) % frame_count
        return frame_count if frame == 0 and self.direction < 0 else frame


def plan_passes(structure: Structure, scale: Array, job: Job) -> list[Pass]:
    known, count = sorted(structure.loops), job.frame_count
    passes = []
    for index, anchor in enumerate(known):
        if not structure.loops[anchor]:
            continue
        front, starts = structure.front(anchor, scale)
        area = structure.area / float(scale.prod())
        for direction in (1, -1):
            goal: int | None = None
            steps = anchor if direction < 0 else count - 1 - anchor
            if job.cyclic or 0 <= index + direction < len(known):
                goal = known[(index + direction) % len(known)]
                steps = (direction * (goal - anchor) - 1) % count
            # It goes on to an absence, to see whether the images agree.
            steps += bool(steps and goal is not None and not structure.loops[goal])
            # Frames before the first anchor can only be reached backward.
            if steps and (direction > 0 or job.params.both_ways or goal is None):
                passes.append(
                    Pass(structure, anchor, direction, steps, goal, front.copy(), starts, area=area)
                )
    return passes


def run_passes(passes: list[Pass], view: WorkingView, job: Job) -> Iterator[float]:
    """Run `passes` together, so that they share windows; yields the share of the work just done."""
    total = sum(one.steps for one in passes)
    # An outline that has grown this long is chasing noise.
    most_points = 8 * int(view.shape.sum()) + 4 * sum(one.front.shape[1] for one in passes)

    def is_active(one: Pass) -> bool:
        return one.done < one.steps and one.front.shape[1] < most_points

    while active := list(filter(is_active, passes)):
        last = min(
            active, key=lambda one: (-one.direction, one.direction * one.position(job.frame_count))
        )
        window = _window_for(last, active, view, job)
        if job.params.solver == "front":
            window.motion()

        def cross(one: Pass, window: Window = window, last: Pass = last) -> int:
            before = one.done
            # The window was made for `last`, which therefore always takes a step.
            while is_active(one) and (
                steps := _steps_within(one, window, job, one is last and one.done == before)
            ):
                _advance(one, steps, window, job)
            return one.done - before

        yield sum(job.helpers.map(cross, active)) / total


def _steps_within(one: Pass, window: Window, job: Job, fits: bool) -> int:
    steps = min(
        window.steps_from(one.position(job.frame_count), one.direction), one.steps - one.done
    )
    if steps and (fits or is_within((one.front[:2] - window.origin) / window.zoom, window.bounds)):
        return steps
    return 0


def _window_for(last: Pass, active: list[Pass], view: WorkingView, job: Job) -> Window:
    frame, reach = last.position(job.frame_count), job.params.window_frames
    near = [
        one
        for one in active
        if one.direction == last.direction and abs(one.position(job.frame_count) - frame) < reach
    ]
    places = [one.front[:2] for one in near]
    places += [one.front[:2] + one.front[state.VELOCITY : state.VELOCITY + 2] for one in near]
    zoom = view.zoom_for(max(one.area for one in near))
    box = box_of(np.concatenate(places, axis=1), job.params.margin_px * zoom)
    steps = -frame if last.direction < 0 else job.frame_count - (not job.cyclic) - frame
    return view.window(frame, steps, box, zoom, job.helpers)


def _advance(one: Pass, steps: int, window: Window, job: Job) -> None:
    frame = one.position(job.frame_count) - window.first
    _transform(one.front, -window.origin / window.zoom, 1 / window.zoom)
    if not one.done:
        calibrate(one.front, one.starts, window.grey(frame), one.structure.is_wall, window.settings)
    leg = (_front_leg if job.params.solver == "front" else _grid_leg)(
        one, frame, steps, window, job
    )
    _transform(one.front, window.origin, window.zoom)
    leg.outlines[:] = window.origin + window.zoom * leg.outlines
    pixel = window.zoom.item(0) * window.zoom.item(1)
    leg.reports[:, state.AREA] *= pixel
    leg.reports[:, state.LENGTH] *= math.sqrt(pixel)
    one.legs.append(leg)
    one.done += len(leg.outlines)
    one.area = float(leg.reports[-1, state.AREA])


def _transform(front: Array, origin: Array, zoom: Array) -> None:
    front[:2] = origin + zoom * front[:2]
    front[state.VELOCITY : state.VELOCITY + 2] *= zoom
    front[state.ANCHOR_AREA] *= zoom.item(0) * zoom.item(1)


def _tolerance(one: Pass, mismatch: float, job: Job) -> np.float32:
    """The squared difference from the expected image at which trust is a half."""
    one.mismatch = max(min(mismatch, MISMATCH_GROWTH * one.mismatch), LEAST_MISMATCH**2)
    return np.float32(one.mismatch * (job.params.mismatch_tolerance or 1e12) ** 2)


def _front_leg(one: Pass, frame: int, steps: int, window: Window, job: Job) -> Leg:
    flows, mismatch = window.motion()
    outlines = np.empty((steps, 2, one.front.shape[1]), np.float32)
    reports = np.zeros((steps, state.COLUMNS), np.float32)
    taken, sparse = run_leg(
        one.front, one.starts, window.grey(), flows, frame, one.direction, window.bounds,
        _tolerance(one, mismatch, job), window.settings, job.shown, outlines, reports,
    )  # fmt: skip
    leg = Leg(outlines[:taken], one.starts, reports[:taken])
    if sparse:
        one.front, one.starts = evenly_spaced(one.front, one.starts)
    return leg


def _grid_leg(one: Pass, frame: int, steps: int, window: Window, job: Job) -> Leg:
    """One step only, since the grid gives every frame a new front."""
    from cinetrack.tracking.grid_solver import GridSolver

    images = window.images[[frame, frame + one.direction]]
    if one.grid_solver is None:
        one.grid_solver = GridSolver(images[0], one.front, one.starts, job.params, window.settings)
    report = np.zeros(state.COLUMNS, np.float32)
    seen = one.grid_solver.observe(one.front, one.starts, images, report, job.helpers)
    one.front, one.starts = seen.front, seen.starts
    grey, tolerance = window.grey(frame + one.direction), _tolerance(one, seen.mismatch, job)
    update(one.front, one.starts, grey, tolerance, window.settings, report)
    report[state.SUPPORT] = seen.support
    outline = np.empty((2, one.front.shape[1]), np.float32)
    record(one.front, one.starts, job.shown, outline)
    return Leg(outline[None], one.starts, report[None])
