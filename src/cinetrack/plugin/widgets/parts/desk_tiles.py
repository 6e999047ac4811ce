"""What each tile of "All slices" shows and says."""

import html
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import cycle

import numpy as np

from cinetrack import Measurements
from cinetrack.analysis.measuring.cut import counted_shares
from cinetrack.anchors import Place
from cinetrack.axes.patient import runs_to_apex
from cinetrack.cine import Array
from cinetrack.heart import Role
from cinetrack.labels import spread
from cinetrack.plugin.qt.tile_grid import HERE_COLOUR, Cut, Tile
from cinetrack.plugin.widgets.parts.desk_views import View
from cinetrack.plugin.widgets.shared.doubts import what_to_look_at
from cinetrack.study.crossing import carried, cutting_line, distance_mm, frame_in_phase
from cinetrack.tracking.result import DOUBTFUL

#: A long axis has its name and its line in one colour, which is paler than any outline's.
_INKS = ("#ffffff", "#fff08a", "#ffb3e6", "#b8c4ff")
_FAINT, _CLEAR = 0.25, 0.55
#: Every so many rows and columns tell where the heart is.
_STEP = 3
#: The three long axes of the left ventricle, and one more.
_ROOM = 4
#: More faint lines would veil a long axis.
_MOST_LINES = 20
_VENTRICLES: tuple[Role, ...] = ("lv", "rv")
#: A share that is farther than this from a half is as good as whole or none.
_IN_PART = 0.45
#: Of several origins on one plane, the first of these is its mark.
_ORIGINS = {
    "corrected": "corrected here",
    "drawn": "drawn here",
    "automatic": "found automatically",
}


class DeskTiles:
    """The tiles of a stack and its long axes. Making it crops the views to the outlines.

    The slices that were `kept` stay on show, so that no tile moves away under the mouse.
    """

    def __init__(
        self, stack: View, long_axes: Sequence[View], kept: Sequence[int], has_lines: bool
    ) -> None:
        self._has_lines = has_lines
        #: Whether the canvas shows the stack, and not a long axis.
        self.is_on_canvas = True
        case, covered = stack.case, stack.covered()
        voxels = np.argwhere(covered[:, ::_STEP, ::_STEP]) * [1, _STEP, _STEP]
        long_axes = _worth_showing(long_axes, stack, voxels)
        self.stack, self.long_axes = stack, long_axes
        stack.crop_to(covered.max(axis=0))
        self.is_heart = stack.is_heart
        areas = covered.sum(axis=(1, 2))
        self.slices = list(range(len(areas)))
        if self.is_heart and areas.any():
            first, last = np.flatnonzero(areas)[[0, -1]]
            if case and case.tracked:
                self.slices = [z for z in self.slices if first - 1 <= z <= last + 1 or z in kept]
            if not _starts_at_base(stack, areas[first : last + 1], kept):
                self.slices.reverse()
        for view in long_axes:
            view.crop_to(view.covered()[view.middle] | _heart_on(view, stack, voxels))
        self._inks = dict(zip(long_axes, cycle(_INKS)))
        self._cuts: dict[tuple[View, int, int], list[Cut]] = {}

    def of_frame(self, frame: int, here: Place) -> list[list[Tile]]:
        """A cell for each slice. `here` is the stack's plane in view."""
        return [[self._of_stack(frame, z, here)] for z in self.slices]

    def of_phases(self, found: Measurements, here: Place) -> list[list[Tile]]:
        """End diastole beside end systole, on each slice the frames that were measured."""
        phases = {"ED": found.end_diastole or 0, "ES": found.end_systole or 0}
        lags, count = found.region_records.lags, self.stack.cine.shape[0]
        return [
            [
                self._of_stack((frame + lags.get(z, 0)) % count, z, here, name)
                for name, frame in phases.items()
            ]
            for z in self.slices
        ]

    def of_long_axes(self, frame: int, z: int, on_canvas: View | None) -> list[list[Tile]]:
        """Each in phase with the stack's `frame`, and cut by its slice `z`."""
        cells = []
        for view in self.long_axes:
            own = frame_in_phase(frame, self.stack.geometry, view.geometry)
            tip = "Click to go to the slice there. Double-click to put this view on the canvas."
            assert view.pictures is not None
            tile = Tile(
                view.pictures,
                own or 0,
                view.middle,
                view.title,
                "not in phase" * (own is None),
                _doubtful_frame(view, own or 0, view.middle),
                is_slice_in_view=view is on_canvas,
                is_in_view=view is on_canvas,
                cuts=self.cuts(view, view.middle, z),
                tooltip=f"<p>{html.escape(view.name)}</p>{tip}",
                ink=self._inks[view],
            )
            cells.append([tile])
        return cells

    def cuts(self, view: View, z: int, in_view: int) -> list[Cut]:
        """The lines on slice `z` of a view, while the stack is on slice `in_view`."""
        if (key := (view, z, in_view)) not in self._cuts:
            self._cuts[key] = list(self._find_cuts(*key)) if self._has_lines else []
        return self._cuts[key]

    def _find_cuts(self, view: View, z: int, in_view: int) -> Iterator[Cut]:
        line = partial(cutting_line, view.geometry, z, within=view.box)
        for other in self.long_axes if view is self.stack else ():
            if (ends := line(other.geometry, other.middle)) is not None:
                yield Cut(ends, self._inks[other], _CLEAR, z == in_view)
        for at in {*spread(self.slices, _MOST_LINES), in_view} if view is not self.stack else ():
            if (ends := line(self.stack.geometry, at)) is not None:
                yield Cut(ends, HERE_COLOUR) if at == in_view else Cut(ends, _INKS[0], _FAINT)

    def _of_stack(self, frame: int, z: int, here: Place, phase: str = "") -> Tile:
        case = self.stack.case
        plane = case and case.anchors.planes.get((frame, z))
        origins = plane.origins.values() if plane else ()
        origin = next((each for each in _ORIGINS if each in origins), "")
        doubtful = _doubtful_frame(self.stack, frame, z)
        tip = f"Slice {z}, frame {frame}" + (f": {_ORIGINS[origin]}." if origin else ".")
        if case and doubtful is not None:
            tip += f" Its frame {doubtful} needs a look; click the ? to go there." * (
                doubtful != frame
            )
            tip = f"<p>{tip} {html.escape(what_to_look_at(case, doubtful, z))}</p>"
        assert self.stack.pictures is not None
        caption = f"{z} {phase}".strip() if self.stack.cine.shape[1] > 1 else phase
        words = " ".join([origin, *self._part_counted(frame, z)]).strip()
        marks = words, doubtful, z == here[1], (frame, z) == here and self.is_on_canvas
        return Tile(
            self.stack.pictures, frame, z, caption, *marks, self.cuts(self.stack, z, here[1]), tip
        )

    @cached_property
    def _shares(self) -> dict[int, Array]:
        return counted_shares(self.stack.case) if self.stack.case else {}

    def _part_counted(self, frame: int, z: int) -> Iterator[str]:
        """Where the valve is within the slice, the volume is not what the outline shows."""
        for role in _VENTRICLES:
            shares = self._shares.get(self.stack.roles.get(role, 0))
            if shares is not None and abs(shares[frame, z] - 0.5) < _IN_PART:
                yield f"{role.upper()} {shares[frame, z]:.0%}"


def _heart_on(view: View, stack: View, voxels: Array) -> Array:
    """(y, x): where the stack's outlined `voxels`, and the slices beyond, lie in a long axis."""
    beyond = voxels[:, None] + [[-1, 0, 0], [1, 0, 0]]
    points = carried(beyond.reshape(-1, 3), stack.geometry, view.geometry)[:, 1:].round()
    heart = np.zeros(view.cine.shape[2:], bool)
    heart[*np.clip(points, 0, np.subtract(heart.shape, 1)).astype(int).T] = True
    return heart


def _worth_showing(views: Sequence[View], stack: View, voxels: Array) -> list[View]:
    """All that are open and, as far as there is room, the others that are nearest the heart."""
    middle = voxels.mean(axis=0) if voxels.size else np.array(stack.cine.shape[1:]) / 2
    nearest = sorted(
        views,
        key=lambda view: (view.image is None, distance_mm(middle, stack.geometry, view.geometry)),
    )
    return [view for view in views if view.image is not None or view in nearest[:_ROOM]]


def _starts_at_base(stack: View, areas: Array, kept: Sequence[int]) -> bool:
    """As before; else by the stack's position; else the base is in the half with more outlined."""
    if len(kept) > 1:
        return kept[0] < kept[1]
    by_position, half = runs_to_apex(stack.geometry), len(areas) // 2
    by_size = bool(areas[:half].sum() >= areas[::-1][:half].sum())
    return by_size if by_position is None else by_position


def _doubtful_frame(view: View, frame: int, z: int) -> int | None:
    """This frame if it needs a look, or else the one of its slice that needs it most."""
    if (case := view.case) is None or (doubt := case.doubt[:, z]).max() <= DOUBTFUL:
        return None
    return frame if doubt[frame] > DOUBTFUL else int(doubt.argmax())
