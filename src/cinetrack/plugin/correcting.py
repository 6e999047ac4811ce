"""The part of the Track widget that corrects a tracked layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import Container, Widget

from cinetrack.errors import CinetrackError
from cinetrack.plugin.brush import Brush, label_title
from cinetrack.plugin.controls import Note, button, row
from cinetrack.plugin.frame_map import FrameMap
from cinetrack.plugin.placing import go_to, plane_in_view
from cinetrack.plugin.runner import Runner
from cinetrack.plugin.store import AnchorStore
from cinetrack.plugin.strokes import Index
from cinetrack.tracking.result import TrackResult

ABSENT_KEY, DOUBT_KEY = "A", "D"
_NEARBY = 2


class Corrections(Container[Widget]):
    """The map of anchors and doubt, the brush, and what can be said of the plane in view."""

    def __init__(self, viewer: Any, runner: Runner) -> None:
        self._viewer, self._runner = viewer, runner
        self._store: AnchorStore | None = None
        self._result: TrackResult | None = None
        self._visited: set[Index] = set()
        self.frame_map = FrameMap(self._go_to)
        self.here = Note()
        self.brush = Brush(viewer, runner, lambda: self._tracked()[0].layer)
        self.doubt_button = self._button(
            f"Doubtful ({DOUBT_KEY})",
            self.go_to_doubtful,
            "Go to the most doubtful frame; again for the next",
        )
        self.absent_button = self._button(
            f"Absent ({ABSENT_KEY})",
            self.mark_absent,
            "Say that the chosen label is not on this slice in this frame",
        )
        self.remove_button = self._button(
            "Unanchor", self.remove_anchor, "Remove the anchor on this slice and frame"
        )
        widgets = [
            Note("Check and correct", bold=True),
            Note("Yellow is doubtful, dots are anchors. Paint on any frame and its slice follows."),
            self.brush,
            row(self.doubt_button, self.absent_button, self.remove_button),
            self.here,
        ]
        super().__init__(widgets=widgets, labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().insertWidget(2, self.frame_map)
        self._keys = {
            DOUBT_KEY: lambda _: self._runner.attempt(self.go_to_doubtful),
            ABSENT_KEY: lambda _: self._runner.attempt(self.mark_absent),
        }

    def follow(self, store: AnchorStore | None) -> None:
        """Show the anchors and doubt of a tracked layer, or hide if there is none."""
        result = store.result if store else None
        if result is not self._result:
            self._visited.clear()
        self._store, self._result = store, result
        self.native.setHidden(store is None)
        if store is None or store.result is None:
            self.brush.let_go()
            return
        self.frame_map.show_run(store.result.doubt, store.anchors)
        names = store.label_names
        self.brush.follow(store.layer, {n: names.get(n, "") for n in store.anchors.label_numbers})
        self.show_place()

    def bind_keys(self) -> None:
        for key, action in self._keys.items():
            self._viewer.bind_key(key, action, overwrite=True)

    def let_go(self) -> None:
        """Unbind the keys and forget the layer."""
        self._store = None
        self.brush.let_go()
        for key, action in list(self._viewer.keymap.items()):
            if action in self._keys.values():
                del self._viewer.keymap[key]

    def show_place(self) -> None:
        """Follow the sliders."""
        store = self._store
        if store is None or store.layer not in self._viewer.layers:
            return
        index = self._in_view(store)
        self.frame_map.show_place(*index)
        known, pixels = store.anchors.known(*index), store.anchors.pixels(*index)
        said = [
            label_title(label, store.label_names) + ("" if (pixels == label).any() else " absent")
            for label in sorted(known)[:4]
        ] + ["…"] * (len(known) > 4)
        state = f"anchored ({', '.join(said)})" if said else "tracked"
        self.here.say(f"Frame {index[0]}, slice {index[1]}: {state}.")
        self.remove_button.enabled = bool(known)

    def go_to_doubtful(self) -> str:
        """Go to the most doubtful plane that has not been visited this way."""
        _, result = self._tracked()
        frames, slices = np.unravel_index(np.argsort(-result.doubt, None), result.doubt.shape)
        ranked = [
            index
            for index in zip(frames.tolist(), slices.tolist(), strict=True)
            if result.doubt[index] > 0
        ]
        if not ranked:
            return "Nothing is in doubt."
        if self._visited.issuperset(ranked):
            self._visited.clear()
        index = next(index for index in ranked if index not in self._visited)
        # The frames beside a doubtful one have the same fault, and one correction mends them.
        frame, z = index
        self._visited.update((frame + step, z) for step in range(-_NEARBY, _NEARBY + 1))
        self._go_to(*index)
        return f"The doubt here is {result.doubt[index]:.2f} of 1. {DOUBT_KEY} goes to the next."

    def mark_absent(self) -> None:
        """Say that the layer's selected label is not on the plane in view."""
        store, _ = self._tracked()
        if not store.layer.visible:
            raise CinetrackError(f"'{store.layer.name}' is hidden, so it was not changed.")
        store.mark_absent(*self._in_view(store), int(store.layer.selected_label))

    def remove_anchor(self) -> None:
        """Remove the anchor on the plane in view."""
        store, _ = self._tracked()
        store.remove(*self._in_view(store))

    def _tracked(self) -> tuple[AnchorStore, TrackResult]:
        if self._store is None or self._store.result is None:
            raise CinetrackError("Track first: there is nothing to correct yet.")
        return self._store, self._store.result

    def _in_view(self, store: AnchorStore) -> Index:
        return plane_in_view(self._viewer, store.layer, store.axes)

    def _go_to(self, frame: int, z: int) -> None:
        store, _ = self._tracked()
        go_to(self._viewer, store.layer, store.axes, T=frame, Z=z)

    def _button(self, text: str, action: Callable[[], str | None], tooltip: str) -> Any:
        return button(text, lambda: self._runner.attempt(action), tooltip)
