"""Editing the case of a labels layer in place, with undo."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels

from cinetrack import Anchors, Case, CinetrackError
from cinetrack.anchors import AnchorPlane, Place
from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.labels import changed_planes
from cinetrack.plugin.workspace.tags import retag, tag_of

# As many as napari keeps.
_UNDO_STEPS = 100


class _Step(NamedTuple):
    """The state to go back to."""

    anchors: Anchors
    planes: dict[Place, Array]
    #: A long axis's points move every frame, so a click on it is taken back as a whole.
    whole: Case | None = None


class Editor:
    """Keeps a layer's case in step with its pixels. Get it from `Workspace.editor`.

    A stroke is found by comparing the pixels with the case's labels and not by listening to the
    brush, so none is missed, not even one that a script wrote. `edited` is called with the layer
    after each change by the user.
    """

    def __init__(self, layer: Labels, axes: Axes, edited: Callable[[Labels], None]) -> None:
        self.layer: Any = layer
        self.axes, self._edited = Axes(axes.order), edited
        self._done: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._undone: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._strokes_in_napari = 0
        self._is_open, self._is_stale = True, False
        layer.events.paint.connect(self._on_paint)
        # napari announces no undo, and its history knows pixels but not anchors.
        self.layer.undo, self.layer.redo = self.undo, self.redo

    def close(self) -> None:
        """Give the layer back to napari."""
        self._is_open = False
        self.layer.events.paint.disconnect(self._on_paint)
        del self.layer.undo, self.layer.redo

    @property
    def case(self) -> Case:
        case = tag_of(self.layer).case
        if case is None:
            raise CinetrackError(f"'{self.layer.name}' has lost its metadata. Choose it again.")
        return case

    @property
    def pixels(self) -> Array:
        """The layer's pixels as (t, z, y, x); writing to them writes to the layer."""
        pixels: Array = self.axes.to_cine(self.layer.data)
        return pixels

    @property
    def is_current(self) -> bool:
        """False once a script has given the layer pixels of another kind or shape."""
        case = tag_of(self.layer).case
        editable = self._is_open and is_editable(self.layer, self.axes)
        return editable and case is not None and self.pixels.shape == case.labels.shape

    def catch_up(self) -> None:
        """Take in the newest strokes."""
        # A negative label is refused by the next run, which has a place to say so.
        with suppress(CinetrackError):
            if self.is_current:
                self.take(self.case.with_strokes(self.pixels))

    def take(self, case: Case, *, whole: bool = False) -> None:
        """Make `case`, whose labels the layer shows already, the layer's, as one step to undo.

        To undo a `whole` step also takes back the run that follows it.
        """
        if case is not self.case:
            self._undone.clear()
            self._move_to(case, self._done, whole=whole)

    def apply(self, edit: Callable[[Case], Case]) -> bool:
        """Show what `edit` makes of the case, as one step; False if it changes nothing."""
        from qtpy.QtCore import QTimer

        self.catch_up()
        before = self.case
        if (case := edit(before)) is before:
            return False
        self._check_holds(case.anchors.label_numbers)
        places = changed_planes(before.labels, case.labels)
        for place in places:
            self.pixels[place] = case.labels[place]
        # If a run follows at once, the layer is refreshed only for that.
        self._is_stale = True
        QTimer.singleShot(0, self._refresh_if_stale)
        self._undone.clear()
        self._move_to(case, self._done, places)
        return True

    def draw(self, planes: Mapping[Place, AnchorPlane]) -> None:
        """Put each plane's known labels where it has them, and nowhere else, as one step."""
        self.catch_up()
        self._check_holds(label for plane in planes.values() for label in plane.known)
        for place, plane in planes.items():
            pixels = self.pixels[place]
            pixels[np.isin(pixels, list(plane.known))] = 0
            pixels[plane.pixels != 0] = plane.pixels[plane.pixels != 0]
        case = self.case.with_strokes(self.pixels)
        anchors = case.anchors
        for place, plane in planes.items() if case.tracked else ():
            anchors = anchors.with_drawn(*place, plane.pixels, plane.known)
        for place, plane in planes.items():
            if plane.automatic:
                doubts = {**self.case.anchors.automatic_doubt(*place), **plane.automatic}
                anchors = anchors.with_plane(*place, anchors.plane(*place).marked(doubts))
        self._refresh()
        self.take(case.with_outlines(case.labels, anchors))

    def mark_absent(self, frame: int, z: int, label: int) -> None:
        """Say that `label` is not on this plane."""
        if label not in self.case.anchors.label_numbers:
            raise CinetrackError(f"Label {label} is drawn nowhere. Choose the one that is absent.")
        nothing = np.zeros(self.case.anchors.shape[2:], np.uint8)
        self.draw({(frame, z): AnchorPlane(nothing, frozenset([label]))})

    def remove_anchor(self, frame: int, z: int) -> None:
        """Forget the anchor on this plane of a tracked layer, which leaves it to the tracker."""
        self.catch_up()
        case = self.case
        if (frame, z) not in case.anchors.planes:
            raise CinetrackError(f"Nothing was drawn on frame {frame}, slice {z}.")
        self.take(case.with_outlines(case.labels, case.anchors.without(frame, z)))

    def show_run(self, run: Case) -> None:
        """Put a new run on the layer, except on planes that were corrected while it ran."""
        case, pixels = self.case, self.pixels
        differing = set(changed_planes(pixels, run.labels))
        newer = {at for at in differing if not np.array_equal(pixels[at], case.labels[at])}
        newer.update(case.anchors.differences(run.anchors))
        for place in (moved := differing - newer):
            pixels[place] = run.labels[place]
        labels = _with_planes(run.labels, {place: case.labels[place] for place in newer})
        shown = run.with_choices_of(case).with_outlines(labels, case.anchors)
        # A verdict lapses only if an outline has moved. The run's own may be out of date.
        retag(self.layer, case=shown if moved else replace(shown, review=case.review))
        self._refresh()

    def undo(self) -> None:
        self.catch_up()
        if not self.is_current:
            Labels.undo(self.layer)
        elif self._done:
            self._go_back(self._done.pop(), self._undone)
        elif not self.case.tracked:
            self._undo_older_stroke()

    def redo(self) -> None:
        self.catch_up()
        if not self.is_current:
            Labels.redo(self.layer)
        elif self._undone:
            self._go_back(self._undone.pop(), self._done)

    def _refresh(self) -> None:
        self._is_stale = False
        self.layer.refresh(extent=False)

    def _refresh_if_stale(self) -> None:
        if self._is_stale and self._is_open:
            self._refresh()

    def _check_holds(self, labels: Iterable[int]) -> None:
        if (most := max(labels, default=0)) > np.iinfo(self.pixels.dtype).max:
            raise CinetrackError(f"'{self.layer.name}' cannot hold label {most}.")

    def _on_paint(self) -> None:
        from qtpy.QtCore import QTimer

        # napari announces a drag after it has changed the pixels, but a polygon or a script's
        # stroke before.
        self.catch_up()
        QTimer.singleShot(0, self.catch_up)
        self._strokes_in_napari += 1

    def _go_back(self, step: _Step, opposite: deque[_Step]) -> None:
        if step.whole is not None:
            self.pixels[...] = step.whole.labels
            self._refresh()
            self._move_to(step.whole.with_choices_of(self.case), opposite, whole=True)
            return
        for place, plane in step.planes.items():
            self.pixels[place] = plane
        self._refresh()
        labels = _with_planes(self.case.labels, step.planes)
        self._move_to(self.case.with_outlines(labels, step.anchors), opposite, step.planes)

    def _undo_older_stroke(self) -> None:
        """Strokes from before any widget was open lie under ours in napari's own history."""
        for _ in range(self._strokes_in_napari):
            Labels.undo(self.layer)
        self._strokes_in_napari = 0
        self.pixels[...] = self.case.labels
        Labels.undo(self.layer)
        self._refresh()
        if (case := self.case.with_strokes(self.pixels)) is not self.case:
            self._move_to(case, self._undone)

    def _move_to(
        self,
        case: Case,
        history: deque[_Step],
        places: Iterable[Place] = (),
        *,
        whole: bool = False,
    ) -> None:
        """A stroke's step keeps planes and no whole case, so a long history takes little room."""
        before = self.case
        places = () if whole else places or changed_planes(before.labels, case.labels)
        planes = {at: before.labels[at].copy() for at in places}
        history.append(_Step(before.anchors, planes, before if whole else None))
        retag(self.layer, case=case)
        self._edited(self.layer)


def is_editable(layer: Any, axes: Axes) -> bool:
    """Whether the layer's pixels can be written to as (t, z, y, x)."""
    data = layer.data
    return (
        isinstance(layer, Labels)
        and isinstance(data, np.ndarray)
        and data.flags.writeable
        and data.ndim == len(axes.order)
        and ("C" not in axes.order or data.shape[axes.order.index("C")] == 1)
    )


def _with_planes(labels: Array, planes: Mapping[Place, Array]) -> Array:
    if planes:
        labels = labels.astype(np.result_type(labels, *{plane.dtype for plane in planes.values()}))
    for place, plane in planes.items():
        labels[place] = plane
    return labels
