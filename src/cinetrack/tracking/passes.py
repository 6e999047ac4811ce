"""Passes: an outline carried from an anchor toward the next one, forward or backward."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.polygons import is_within
from cinetrack.threads import ShareCallback
from cinetrack.tracking import state
from cinetrack.tracking.profiles import calibrate
from cinetrack.tracking.solver import Leg, Setup, Solver
from cinetrack.tracking.structures import Structure, box_of
from cinetrack.tracking.windows import Window, WorkingView

NewSolver = Callable[[Structure, Setup], Solver]


@dataclass
class Pass:
    """Up to `steps` frames on from the frame `anchor`; `goal` is the next known frame, if any."""

    structure: Structure
    anchor: int
    direction: int
    steps: int
    goal: int | None
    frame_count: int
    front: Array
    starts: Array
    area: float
    solver: Solver
    legs: list[Leg] = field(default_factory=list)
    done: int = 0

    @property
    def position(self) -> int:
        """The current frame, where stepping back from frame 0 is from one past the last."""
        frame = (self.anchor + self.direction * self.done) % self.frame_count
        return self.frame_count if frame == 0 and self.direction < 0 else frame


def plan_passes(
    structure: Structure, scale: Array, setup: Setup, new_solver: NewSolver
) -> list[Pass]:
    """The passes that leave each frame where `structure` is drawn."""
    known, count = sorted(structure.loops), setup.frame_count
    passes = []
    for index, anchor in enumerate(known):
        if not structure.loops[anchor]:
            continue
        front, starts = structure.front(anchor, scale)
        area = structure.area / float(scale.prod())
        for direction in (1, -1):
            goal: int | None = None
            steps = anchor if direction < 0 else count - 1 - anchor
            if setup.cyclic or 0 <= index + direction < len(known):
                goal = known[(index + direction) % len(known)]
                steps = (direction * (goal - anchor) - 1) % count
            # A frame where it is absent is stepped onto as well, to see whether the images agree.
            steps += bool(steps and goal is not None and not structure.loops[goal])
            # Frames before the first anchor can only be reached backward.
            if steps and (direction > 0 or setup.params.both_ways or goal is None):
                start = front.copy(), starts, area, new_solver(structure, setup)
                passes.append(Pass(structure, anchor, direction, steps, goal, count, *start))
    return passes


def run_passes(passes: list[Pass], view: WorkingView, setup: Setup, report: ShareCallback) -> None:
    """Run `passes` together, so that they share windows."""
    total = sum(one.steps for one in passes)
    # An outline that has grown this long is chasing noise.
    most_points = 8 * int(view.shape.sum()) + 4 * sum(one.front.shape[1] for one in passes)

    def is_active(one: Pass) -> bool:
        return one.done < one.steps and one.front.shape[1] < most_points

    while active := list(filter(is_active, passes)):
        # Forward passes go first, and of those the one that lags the most.
        last = min(active, key=lambda one: (-one.direction, one.direction * one.position))
        window = _window_for(last, active, view, setup)
        last.solver.prepare(window)

        def cross(one: Pass, window: Window = window, last: Pass = last) -> int:
            before, bounds = one.done, window.bounds
            while is_active(one) and (steps := _steps_left(one, window)):
                # The window was made for `last`, which therefore always takes a step.
                fits = one is last and one.done == before
                if not (fits or is_within((one.front[:2] - window.origin) / window.zoom, bounds)):
                    break
                _advance(one, steps, window)
            return one.done - before

        report(sum(setup.spare.map(cross, active)) / total)


def _steps_left(one: Pass, window: Window) -> int:
    """How many steps `one` can take among the frames of `window`."""
    index, last = one.position - window.first, len(window.images) - 1
    ahead = index if one.direction < 0 else last - index
    return min(ahead, one.steps - one.done) if 0 <= index <= last else 0


def _window_for(last: Pass, active: list[Pass], view: WorkingView, setup: Setup) -> Window:
    """A window from the frame of `last` on, round the passes that will soon cross it."""
    frame, reach = last.position, setup.params.window_frames
    alike = [one for one in active if one.direction == last.direction]
    near = [one for one in alike if abs(one.position - frame) < reach]
    places = [one.front[:2] for one in near]
    places += [one.front[:2] + one.front[state.VELOCITY : state.VELOCITY + 2] for one in near]
    zoom = view.zoom_for(max(one.area for one in near))
    box = box_of(np.concatenate(places, axis=1), setup.params.margin_px * zoom)
    steps = -frame if last.direction < 0 else setup.frame_count - (not setup.cyclic) - frame
    return view.window(frame, steps, box, zoom)


def _advance(one: Pass, steps: int, window: Window) -> None:
    frame = one.position - window.first
    _transform(one.front, -window.origin / window.zoom, 1 / window.zoom)
    if not one.done:
        calibrate(one.front, one.starts, window.grey(frame), one.structure.is_wall, window.settings)
    frames = range(frame, frame + one.direction * (steps + 1), one.direction)
    leg, one.front, one.starts = one.solver.advance(one.front, one.starts, window, frames)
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
