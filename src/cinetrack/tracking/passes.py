"""Passes: an outline carried from an anchor toward the next one, forward or backward."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking.kernels import state
from cinetrack.tracking.kernels.front import evenly_spaced
from cinetrack.tracking.kernels.front_solver import calibrate
from cinetrack.tracking.kernels.legs import is_stretched, is_within, run_leg
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.structures import Structure, box_of
from cinetrack.tracking.windows import Window, WorkingView, kernel_settings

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
    threads_per_slice: int = 1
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
        for direction in (1, -1):
            goal: int | None = None
            steps = anchor if direction < 0 else count - 1 - anchor
            if job.cyclic or 0 <= index + direction < len(known):
                goal = known[(index + direction) % len(known)]
                steps = (direction * (goal - anchor) - 1) % count
            # Frames before the first anchor can only be reached backward.
            if steps and (direction > 0 or job.params.both_ways or goal is None):
                passes.append(Pass(structure, anchor, direction, steps, goal, front.copy(), starts))
    return passes


def run_passes(passes: list[Pass], view: WorkingView, job: Job) -> Iterator[float]:
    """Run `passes` together, so that they share windows; yields the share of the work just done."""
    settings, window = kernel_settings(job.params), None
    total = sum(one.steps for one in passes)
    # An outline that has grown this long is chasing noise.
    most_points = 8 * int(view.shape.sum()) + 4 * sum(one.front.shape[1] for one in passes)
    for direction in (1, -1):
        active = [one for one in passes if one.direction == direction]
        while active := [
            one for one in active if one.done < one.steps and 0 < one.front.shape[1] < most_points
        ]:
            last = min(active, key=lambda one: direction * one.position(job.frame_count))
            if window is None or not _steps_within(last, window, job):
                window = _window_for(last, active, view, settings, job)
            before = sum(one.done for one in active)
            for one in active:
                if steps := _steps_within(one, window, job):
                    _advance(one, steps, window, settings, job)
            yield (sum(one.done for one in active) - before) / total


def _steps_within(one: Pass, window: Window, job: Job) -> int:
    steps = min(
        window.steps_from(one.position(job.frame_count), one.direction), one.steps - one.done
    )
    return steps if steps and is_within(one.front[:2] - window.origin, window.bounds) else 0


def _window_for(
    last: Pass, active: list[Pass], view: WorkingView, settings: Array, job: Job
) -> Window:
    frame = last.position(job.frame_count)
    near = [
        one
        for one in active
        if abs(one.position(job.frame_count) - frame) < job.params.window_frames
    ]
    places = [one.front[:2] for one in near]
    places += [one.front[:2] + one.front[state.VELOCITY : state.VELOCITY + 2] for one in near]
    box = view.clipped(box_of(np.concatenate(places, axis=1), job.params.margin_px))
    ahead = frame if last.direction < 0 else job.frame_count - (not job.cyclic) - frame
    steps = min(view.frames_that_fit(box), ahead)
    first = frame - steps if last.direction < 0 else frame
    return view.window(first, steps, box, settings, job.threads_per_slice)


def _advance(one: Pass, steps: int, window: Window, settings: Array, job: Job) -> None:
    frame = one.position(job.frame_count) - window.first
    one.front[:2] -= window.origin
    if not one.done:
        calibrate(one.front, one.starts, window.grey[frame], one.structure.is_wall, settings)
    one.mismatch = max(min(window.mismatch, MISMATCH_GROWTH * one.mismatch), LEAST_MISMATCH**2)
    tolerance = np.float32(one.mismatch * (job.params.mismatch_tolerance or 1e12) ** 2)
    step = _front_leg if job.params.solver == "front" else _grid_leg
    leg = step(one, frame, steps, window, tolerance, settings, job)
    leg.outlines[:] += window.origin
    one.front[:2] += window.origin
    one.legs.append(leg)
    one.done += len(leg.outlines)
    if is_stretched(one.front, one.starts):
        one.front, one.starts = evenly_spaced(one.front, one.starts)


def _front_leg(
    one: Pass,
    frame: int,
    steps: int,
    window: Window,
    tolerance: np.float32,
    settings: Array,
    job: Job,
) -> Leg:
    outlines = np.empty((steps, 2, one.front.shape[1]), np.float32)
    reports = np.empty((steps, state.COLUMNS), np.float32)
    taken = run_leg(
        one.front, one.starts, window.grey, window.flows, frame, one.direction, window.bounds,
        tolerance, settings, job.shown, outlines, reports,
    )  # fmt: skip
    return Leg(outlines[:taken], one.starts, reports[:taken])


def _grid_leg(
    one: Pass,
    frame: int,
    steps: int,
    window: Window,
    tolerance: np.float32,
    settings: Array,
    job: Job,
) -> Leg:
    """One step only, since the grid gives every frame a new front."""
    from cinetrack.tracking.grid_solver import GridSolver
    from cinetrack.tracking.kernels.dynamics import advect, update
    from cinetrack.tracking.kernels.legs import record

    if one.grid_solver is None:
        one.grid_solver = GridSolver(
            window.images[frame], one.front, one.starts, job.params, settings
        )
    after, report = frame + one.direction, np.zeros(state.COLUMNS, np.float32)
    flow = window.flows[min(frame, after)]
    advect(one.front, one.starts, flow, np.float32(one.direction), report)
    one.front, one.starts, support = one.grid_solver.observe(
        one.front, one.starts, window.images[frame], window.images[after], one.direction * flow
    )
    update(one.front, one.starts, window.grey[after], tolerance, settings, report)
    report[state.SUPPORT] = support
    outline = np.empty((2, one.front.shape[1]), np.float32)
    record(one.front, one.starts, job.shown, outline)
    return Leg(outline[None], one.starts, report[None])
