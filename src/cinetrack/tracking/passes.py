"""Passes: a trusted outline carried along a route of frames, forward or backward."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.polygons import is_within
from cinetrack.threads import ShareCallback
from cinetrack.tracking import state
from cinetrack.tracking.profiles import calibrate
from cinetrack.tracking.solver import Leg, Setup, Solver
from cinetrack.tracking.structures import Structure, box_of
from cinetrack.tracking.windows import Window, WorkingView

# What a step adds to the variance of its pass, in px²: in any case, for each pixel of
# deformation, and where no part of the outline can be trusted. Fitted on York and ACDC.
STEP_VARIANCE = 0.01
DEFORMATION_VARIANCE = 0.15
MISMATCH_VARIANCE = 1.3
#: An outline is hidden when more than this share of it is not trusted. A quick systole nears it.
HIDDEN = 0.9
#: A level set takes lasting harm from less. It is hidden beyond this share, or when its support
#: falls to this share of the frame before's. Both were set on spoiled speech.
LEVEL_SET_HIDDEN, SUPPORT_FALL = 0.25, 0.7

NewSolver = Callable[[Structure, Setup], Solver]
#: What a route leads to: the end of the series, an outline, or a frame where the label is absent.
Ending = Literal["open", "outline", "absent"]


class Place(NamedTuple):
    """A front on a frame, with its area and the variance that it has gathered since its anchor."""

    frame: int
    front: Array
    starts: Array
    area: float
    variance: float = 0.0


@dataclass
class Pass:
    """An outline that stands at `place`, on its way along the frames of `route`."""

    structure: Structure
    setup: Setup
    new_solver: NewSolver
    place: Place
    route: Array
    direction: int
    ending: Ending
    legs: list[Leg] = field(default_factory=list, init=False)
    #: After each step so far. There may be more than the route has, once that is cut short.
    variances: list[float] = field(default_factory=list, init=False)
    _is_occluded: bool = field(default=False, init=False)

    @cached_property
    def solver(self) -> Solver:
        return self.new_solver(self.structure, self.setup)

    @property
    def steps_left(self) -> int:
        return max(len(self.route) - len(self.variances), 0)

    @property
    def position(self) -> int:
        """The current frame, where stepping back from frame 0 is from one past the last."""
        frame = self.place.frame
        return self.setup.frame_count if frame == 0 and self.direction < 0 else frame

    def steps_to(self, frame: int) -> int:
        """The steps from its start to `frame`."""
        return (self.direction * (frame - int(self.route[0])) + 1) % self.setup.frame_count

    def branch(self, place: Place, route: Array, ending: Ending = "outline") -> "Pass":
        """Another pass of the same label, in the same direction."""
        return replace(self, place=place, route=route, ending=ending)

    def hand_over(self, other: "Pass") -> "Pass":
        """End on the frame where `other` stands, and return a pass from there over the rest."""
        steps = self.steps_to(other.place.frame)
        onward = self.branch(other.place, self.route[steps:], self.ending)
        self.route, self.ending = self.route[:steps], "outline"
        self._free_solver()
        return onward

    def advance(self, window: Window, frames: range) -> Place | None:
        """Go through as many of the `frames` of `window` as suit the solver.

        If the outline becomes hidden on the way, returns the last place before that.
        """
        leg, variances, place = self._leg(window, frames)
        is_grid = self.setup.params.solver == "grid"
        most = LEVEL_SET_HIDDEN if is_grid else HIDDEN
        hidden = [share > most for share in leg.reports[:, state.MISMATCH].tolist()]
        was_hidden = bool(self.legs) and self.legs[-1].reports[-1, state.MISMATCH] > most
        if is_grid and self.legs:
            before, now = (one.reports.item(0, state.SUPPORT) for one in (self.legs[-1], leg))
            hidden[0] |= now < SUPPORT_FALL * before and before > self.setup.params.least_support
        steps, clear = hidden.index(max(hidden)), None
        if hidden[steps] and (steps or not was_hidden):
            # A solver keeps only the last front of a leg, so the clear steps are taken again.
            clear = self._leg(window, frames[: steps + 1])[2] if steps else self.place
        self.legs.append(leg)
        self.variances += variances
        self.place = place
        self._free_solver()
        return clear

    def distrust_rest(self) -> None:
        """From its last step on, since a level set soon takes what hides it for the object."""
        if self.setup.params.solver == "grid":
            self._is_occluded = True
            self.legs[-1].reports[:, state.MISMATCH] = 1

    def _free_solver(self) -> None:
        """A long series has many passes, and a solver may hold images."""
        if not self.steps_left:
            vars(self).pop("solver", None)

    def _leg(self, window: Window, frames: range) -> tuple[Leg, list[float], Place]:
        front, starts = _in_window(self.place.front, window.origin, window.zoom), self.place.starts
        # Only an anchor has no variance.
        if not self.place.variance:
            image = window.greys[frames[0]]
            calibrate(front, starts, image, self.structure.is_wall, window.settings)
        leg, front, starts = self.solver.advance(front, starts, window, frames)
        _back_in_view(front, leg.outlines, leg.reports, window.origin, window.zoom)
        if self._is_occluded:
            leg.reports[:, state.MISMATCH] = 1
        variance, variances = self.place.variance, []
        for report in leg.reports.tolist():
            variance += STEP_VARIANCE + DEFORMATION_VARIANCE * report[state.DEFORMATION]
            variance += MISMATCH_VARIANCE * report[state.MISMATCH]
            variances.append(variance)
        frame = int(self.route[len(self.variances) + len(variances) - 1])
        return leg, variances, Place(frame, front, starts, report[state.AREA], variance)


@kernel
def _in_window(front: Array, origin: Array, zoom: Array) -> Array:
    """A copy of `front`, which is in the view, in the coordinates of a window."""
    result = front.copy()
    for axis in range(2):
        for i in range(front.shape[1]):
            result[axis, i] = (front[axis, i] - origin[axis, 0]) / zoom[axis, 0]
            result[state.VELOCITY + axis, i] /= zoom[axis, 0]
            result[state.ANCHOR_AREA, i] /= zoom[axis, 0]
    return result


@kernel
def _back_in_view(
    front: Array, outlines: Array, reports: Array, origin: Array, zoom: Array
) -> None:
    """Undo `_in_window` in place, on a leg and the front that it ends with."""
    for axis in range(2):
        start, size = origin[axis, 0], zoom[axis, 0]
        for i in range(front.shape[1]):
            front[axis, i] = start + size * front[axis, i]
            front[state.VELOCITY + axis, i] *= size
            front[state.ANCHOR_AREA, i] *= size
        for step in range(len(outlines)):
            reports[step, state.AREA] *= size
            reports[step, state.LENGTH] *= math.sqrt(size)
            for i in range(outlines.shape[2]):
                outlines[step, axis, i] = start + size * outlines[step, axis, i]


def plan_passes(
    structure: Structure, scale: Array, setup: Setup, new_solver: NewSolver
) -> list[Pass]:
    """The passes that leave each frame where `structure` is drawn, toward the next known one."""
    known, count = sorted(structure.loops), setup.frame_count
    passes = []
    for index, anchor in enumerate(known):
        if not structure.loops[anchor]:
            continue
        start = Place(anchor, *structure.front(anchor, scale), structure.area / float(scale.prod()))
        for direction in (1, -1):
            ending: Ending = "open"
            steps = anchor if direction < 0 else count - 1 - anchor
            if setup.cyclic or 0 <= index + direction < len(known):
                goal = known[(index + direction) % len(known)]
                ending = "outline" if structure.loops[goal] else "absent"
                steps = (direction * (goal - anchor) - 1) % count
            # A frame where it is absent is stepped onto as well, to see whether the images agree.
            steps += bool(steps and ending == "absent")
            # Frames before the first anchor can only be reached backward.
            if steps and (direction > 0 or setup.params.both_ways or ending == "open"):
                route = (anchor + direction * np.arange(1, steps + 1)) % count
                passes.append(Pass(structure, setup, new_solver, start, route, direction, ending))
    return passes


def run_passes(
    passes: list[Pass],
    view: WorkingView,
    when_hidden: Callable[[Pass, Place], list[Pass]],
    report: ShareCallback,
) -> None:
    """Run `passes` together, so that they share windows, and add those that `when_hidden` gives.

    That is called with a pass whose outline has become hidden, and its last place before.
    """
    # An outline that has grown this long is chasing noise.
    largest = max((one.place.front.shape[1] for one in passes), default=0)
    most_points, share_left = 8 * (int(view.shape.sum()) + largest), 1.0

    def is_active(one: Pass) -> bool:
        return one.steps_left > 0 and one.place.front.shape[1] < most_points

    while active := list(filter(is_active, passes)):
        # Forward passes go first, and of those the one that lags the most.
        last = min(active, key=lambda one: (-one.direction, one.direction * one.position))
        window = _window_for(last, active, view)
        last.solver.prepare(window)

        def cross(one: Pass, window: Window = window, last: Pass = last) -> Place | None:
            # The window was made for `last`, which therefore always takes a step.
            fits, clear = one is last, None
            while is_active(one) and not clear and len(frames := _frames_in(window, one)) > 1:
                if not (fits or is_within(one.place.front, window.bounds_in_view)):
                    break
                fits, clear = False, one.advance(window, frames)
            return clear

        before, count = sum(one.steps_left for one in active), len(passes)
        for one, clear in zip(active, last.setup.spare.map(cross, active), strict=True):
            passes += when_hidden(one, clear) if clear else []
        after = sum(one.steps_left for one in active + passes[count:])
        share = share_left * max(1 - after / before, 0)
        share_left -= share
        report(share)


def _frames_in(window: Window, one: Pass) -> range:
    """The frames of `window` on which `one` stands and that it has yet to reach."""
    index, count = one.position - window.first, len(window.images)
    frames = range(index, -1 if one.direction < 0 else count, one.direction)
    return frames[: one.steps_left + 1 if 0 <= index < count else 0]


def _window_for(last: Pass, active: list[Pass], view: WorkingView) -> Window:
    """A window from the frame of `last` on, round the passes that will soon cross it."""
    frame, setup = last.position, last.setup
    alike = [one for one in active if one.direction == last.direction]
    near = [one for one in alike if abs(one.position - frame) < setup.params.window_frames]
    fronts = [one.place.front for one in near]
    places = [front[:2] for front in fronts]
    places += [front[:2] + front[state.VELOCITY : state.VELOCITY + 2] for front in fronts]
    zoom = view.zoom_for(max(one.place.area for one in near))
    box = box_of(np.concatenate(places, axis=1), setup.params.margin_px * zoom)
    # Going forward it takes all the frames that it can, for the backward passes to share.
    end = setup.frame_count - (not setup.cyclic)
    if last.direction < 0:
        end = max(min(one.position - one.steps_left for one in near), 0)
    return view.window(frame, end - frame, box, zoom, setup.spare)
