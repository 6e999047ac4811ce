"""The one store of anchors: what the user has said is true on a labels layer, with undo."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.layers import Labels
from napari.utils.events import EventEmitter
from qtpy.QtCore import QTimer

from cinetrack.anchors import AnchorPlane, Anchors
from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.plugin.axes import ORDER_KEY
from cinetrack.plugin.layers import RESULT
from cinetrack.plugin.strokes import (
    NAMES_KEY,
    Index,
    changed_planes,
    differing_planes,
    with_strokes,
)
from cinetrack.tracking.result import TrackResult

# As many as napari keeps.
_UNDO_STEPS = 100

#: Tell of any store: `event.store` was edited by the user, or has a new result on show.
edited = EventEmitter(type_name="edited")
tracked = EventEmitter(type_name="tracked")

_stores: WeakKeyDictionary[Labels, "AnchorStore"] = WeakKeyDictionary()


class _Step(NamedTuple):
    """The state to go back to."""

    anchors: Anchors
    planes: dict[Index, Array]


class AnchorStore:
    """The anchors of one labels layer. Get it from `store_of`.

    Attributes
    ----------
    anchors
        All that was drawn, painted or marked absent, whether tracked yet or not.
    result
        The last run as the tracker gave it, or None for a layer that was only drawn on.
    """

    def __init__(self, layer: Labels, axes: Axes) -> None:
        self._layer = ref(layer)
        self.axes = Axes(axes.order)
        result = layer.metadata.get(RESULT)
        fits = isinstance(result, TrackResult) and result.labels.shape == self.pixels.shape
        self.result: TrackResult | None = result if fits else None
        self.anchors = self.result.anchors if self.result else Anchors.from_labels(self.pixels)
        # The pixels that `anchors` accounts for; whatever differs from them is a new stroke.
        self._seen = np.array(self.pixels) if self.result is None else self.result.labels
        self._seen_is_ours, self._dtype = self.result is None, self.pixels.dtype
        self._done: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._undone: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._strokes_in_napari = 0
        layer.metadata[ORDER_KEY] = axes.order
        layer.events.paint.connect(self._on_paint)
        # napari announces no undo, and its history knows pixels but not anchors.
        layer.undo, layer.redo = self.undo, self.redo

    @property
    def layer(self) -> Any:
        return self._layer()

    @property
    def pixels(self) -> Array:
        """The layer's pixels as (t, z, y, x); writing to them writes to the layer."""
        pixels: Array = self.axes.to_cine(self.layer.data)
        return pixels

    @property
    def label_names(self) -> dict[int, str]:
        tracked_as = self.result.label_names if self.result else {}
        return {**tracked_as, **self.layer.metadata.get(NAMES_KEY, {})}

    @property
    def untracked(self) -> list[Index]:
        """The planes whose anchors have changed since the last run."""
        return differing_planes(self.anchors, self.result.anchors) if self.result else []

    def catch_up(self) -> None:
        """Take in pixels that changed without a paint event, as they do in a script."""
        if step := self._take_strokes():
            self._record(step)

    def draw(self, planes: Mapping[Index, AnchorPlane]) -> None:
        """Put each plane's known labels where it has them, and nowhere else, as one step."""
        self.catch_up()
        step = self._step(list(planes))
        most = max((max(plane.known) for plane in planes.values()), default=0)
        if most > np.iinfo(self.pixels.dtype).max:
            raise CinetrackError(f"'{self.layer.name}' cannot hold label {most}.")
        for index, plane in planes.items():
            pixels = self.pixels[index]
            pixels[np.isin(pixels, list(plane.known))] = 0
            pixels[plane.pixels != 0] = plane.pixels[plane.pixels != 0]
        self._take_strokes()
        for index, plane in planes.items():
            self.anchors = self.anchors.with_drawn(*index, plane.pixels, plane.known)
        self.layer.refresh()
        self._record(step)

    def mark_absent(self, frame: int, z: int, label: int) -> None:
        """Say that `label` is not on this plane."""
        if label not in self.anchors.label_numbers:
            raise CinetrackError(f"Label {label} is drawn nowhere. Choose the one that is absent.")
        nothing = np.zeros(self.anchors.shape[2:], np.uint8)
        self.draw({(frame, z): AnchorPlane(nothing, frozenset([label]))})

    def remove(self, frame: int, z: int) -> None:
        """Forget the anchor on this plane, which leaves the plane to the tracker."""
        self.catch_up()
        if (frame, z) not in self.anchors.planes:
            raise CinetrackError(f"There is no anchor on frame {frame}, slice {z}.")
        step = self._step([(frame, z)])
        self.anchors = self.anchors.without(frame, z)
        if self.result is None:
            self._put((frame, z), 0)
            self.layer.refresh()
        self._record(step)

    def undo(self) -> None:
        if not self._is_current():
            Labels.undo(self.layer)
            return
        self.catch_up()
        if self._done:
            self._go_back(self._done.pop(), self._undone)
        elif self.result is None:
            self._undo_older_stroke()

    def redo(self) -> None:
        if not self._is_current():
            Labels.redo(self.layer)
            return
        self.catch_up()
        if self._undone:
            self._go_back(self._undone.pop(), self._done)

    def show(self, result: TrackResult) -> None:
        """Put a new run on the layer, except on planes that were painted while it ran."""
        pixels = self.pixels
        newer = {
            *changed_planes(self._seen, pixels),
            *differing_planes(self.anchors, result.anchors),
        }
        for index in changed_planes(self._seen, result.labels):
            if index not in newer:
                self._put(index, result.labels[index])
        self.result = result
        self._publish()
        self.layer.refresh()
        tracked(store=self)

    def _on_paint(self) -> None:
        # napari announces a drag after it has changed the pixels, but a polygon or a script's
        # stroke before.
        self._catch_up_quietly()
        QTimer.singleShot(0, self._catch_up_quietly)
        self._strokes_in_napari += 1

    def _catch_up_quietly(self) -> None:
        # A negative label is refused by the next run, which has a place to say so.
        with suppress(CinetrackError):
            if self.layer is not None and self._is_current():
                self.catch_up()

    def _take_strokes(self) -> _Step | None:
        pixels = self.pixels
        planes = changed_planes(self._seen, pixels)
        if not planes:
            return None
        step = self._step(planes)
        self.anchors = with_strokes(
            self.anchors, self._seen, pixels, planes, tracked=self.result is not None
        )
        for index in planes:
            self._put(index, pixels[index])
        return step

    def _go_back(self, step: _Step, opposite: deque[_Step]) -> None:
        opposite.append(self._step(list(step.planes)))
        for index, pixels in step.planes.items():
            self._put(index, pixels)
        self.anchors = step.anchors
        self.layer.refresh()
        self._announce()

    def _undo_older_stroke(self) -> None:
        """Strokes from before any widget was open lie under ours in napari's own history."""
        for _ in range(self._strokes_in_napari):
            Labels.undo(self.layer)
        self._strokes_in_napari = 0
        self.pixels[...] = self._seen
        Labels.undo(self.layer)
        self.layer.refresh()
        if step := self._take_strokes():
            self._undone.append(step)
            self._announce()

    def _put(self, index: Index, plane: Any) -> None:
        """Write a plane to the layer, and count it as accounted for."""
        # Copied only now, which keeps the copy out of the wait for a first result.
        if not self._seen_is_ours:
            self._seen, self._seen_is_ours = self._seen.astype(self._dtype), True
        self.pixels[index] = self._seen[index] = plane

    def _step(self, planes: list[Index]) -> _Step:
        return _Step(self.anchors, {index: self._seen[index].copy() for index in planes})

    def _record(self, step: _Step) -> None:
        self._done.append(step)
        self._undone.clear()
        self._announce()

    def _announce(self) -> None:
        self._publish()
        edited(store=self)

    def _publish(self) -> None:
        """Keep the layer's metadata, which is all that a writer gets, up to date."""
        if self.result is not None:
            self.layer.metadata[RESULT] = replace(
                self.result, labels=self._seen, anchors=self.anchors, label_names=self.label_names
            )

    def _is_current(self) -> bool:
        """False once a script has given the layer pixels of another kind or shape."""
        return (
            _stores.get(self.layer) is self
            and _is_editable(self.layer, self.axes)
            and (self.pixels.shape, self.pixels.dtype) == (self._seen.shape, self._dtype)
        )


def store_of(layer: Any, axes: Axes) -> AnchorStore | None:
    """The layer's store, or None if it cannot be painted in place. `catch_up` before a run."""
    store = _stores.get(layer)
    if store is None or store.axes.order != axes.order or not store._is_current():
        if not _is_editable(layer, axes):
            return None
        store = _stores[layer] = AnchorStore(layer, axes)
        store.catch_up()
    return store


def _is_editable(layer: Any, axes: Axes) -> bool:
    data = layer.data
    return (
        isinstance(layer, Labels)
        and isinstance(data, np.ndarray)
        and data.flags.writeable
        and data.ndim == len(axes.order)
        and ("C" not in axes.order or data.shape[axes.order.index("C")] == 1)
    )
