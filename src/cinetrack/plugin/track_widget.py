"""The "Track (SRS+DP)" widget: from outlines on one frame to outlines on all, then corrections."""

import re
from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox

from cinetrack.analysis.comparison import METHOD_TITLES
from cinetrack.anchors import Anchors
from cinetrack.axes import Axes
from cinetrack.plugin.compiling import once_compiled
from cinetrack.plugin.controls import Menu, Note, column, main_button, row
from cinetrack.plugin.correcting import Corrections
from cinetrack.plugin.layers import cine_from_layer
from cinetrack.plugin.outlines import add_outlines, attach, store_on
from cinetrack.plugin.runner import Work
from cinetrack.plugin.store import AnchorStore
from cinetrack.plugin.strokes import NAMES_KEY, differing_planes
from cinetrack.plugin.tracking_panel import TrackingPanel
from cinetrack.tracking.params import resolve_params
from cinetrack.tracking.result import DOUBTFUL, TrackResult
from cinetrack.tracking.tracker import track

_MOST_NOTES = 3


class TrackWidget(TrackingPanel):
    """Tracks drawn outlines into a new layer, and tracks that layer again as it is corrected.

    `run` takes image, axes, channel, labels, frame, whole_frames, preset, params and method, and
    its job gives the `TrackResult`.
    """

    key = "track"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.method = Menu("Method", [(METHOD_TITLES[m], m) for m in ("srs-dp", "srs")])
        self.live = CheckBox(value=True, text="Track again after each correction")
        self.inputs["method"] = self.method
        self.track_button = main_button("Track", self.run)
        self.corrections = Corrections(self.viewer, self.runner)
        self._start_here = column(
            Note("First outline the heart on one frame, or open a file of labels."),
            self.next_button("◂ Outline", "outline"),
        )
        self._next_steps = row(
            self.save_button(),
            self.next_button("Compare", "compare"),
            self.next_button("Next: measure ▸", "measure"),
        )
        self._followed: AnchorStore | None = None
        self._channel_of_run = 0
        self.listen(self.viewer.dims.events.point, self.corrections.show_place)
        expert = self.expert_settings(self.method)
        expert.body.insert(1, self.live)
        self.lay_out(
            self.choosers(),
            self._start_here,
            self.track_button,
            self.compiling,
            self.corrections,
            self._next_steps,
            self.saver,
            self.runner,
            expert,
        )

    def prepare(self, *, only_changes: bool = False) -> Work:
        image, axes, layer = self.chosen()
        cine, anchors = cine_from_layer(image, axes), self.anchors()
        method, preset = self.method.value, self.preset.value
        params = resolve_params(preset, self.params.value)
        store = store_on(layer, image, axes)
        last = store.result if store else None
        names = store.label_names if store else dict(layer.metadata.get(NAMES_KEY, {}))
        drawn = store.anchors if store else None
        previous = last if only_changes and self._channel_of_run == axes.channel else None

        def show(result: TrackResult) -> str:
            result = replace(result, label_names={**result.label_names, **names})
            self._channel_of_run = axes.channel
            if store is not None and last is not None:
                attach(layer, image)
                store.show(result)
            else:
                self._show_new(result, image, axes, layer, drawn)
            return _summary(result)

        def steps(progress):
            return track(
                cine, anchors, method, preset, params, previous=previous, progress=progress
            )

        return Work(once_compiled(steps), show, [image, layer])

    def refresh(self) -> None:
        super().refresh()
        store = self.chosen_store()
        store = store if store is not None and store.result is not None else None
        if store is not self._followed and store is not None and store.result is not None:
            self._take_settings_of(store.result)
        self._followed = store
        self.corrections.follow(store)
        self._start_here.visible = self.outlines.value is None
        self._next_steps.visible = store is not None
        self.track_button.text = "Track" if store is None else "Track again"

    def store_changed(self, changed: AnchorStore, *, by_user: bool) -> None:
        self.refresh()
        if not by_user or changed is not self._followed:
            return
        if self.runner.preparing:
            return
        if self.live.value:
            self.runner.start(lambda: self.prepare(only_changes=True))
        elif changed.untracked:
            self.runner.message.say("There are corrections that are not tracked yet.")

    def opened(self) -> None:
        self.corrections.bind_keys()
        self.refresh()

    def raised(self) -> None:
        super().raised()
        # The keys and the undo act on the active layer.
        if self._followed is not None and self._followed.layer.visible:
            self.viewer.layers.selection.active = self._followed.layer

    def closed(self) -> None:
        self.corrections.let_go()

    def _show_new(
        self, result: TrackResult, image: Any, axes: Axes, seed: Any, drawn: Anchors | None
    ) -> None:
        seed_store = store_on(seed, image, axes)
        attach(seed, image)
        layer = add_outlines(self.viewer, image, axes, result, f"{image.name} tracked")
        seed.visible = False
        self.source.image.value = image
        self.outlines.value = layer
        store = store_on(layer, image, axes)
        if store is not None and seed_store is not None and drawn is not None:
            seed_store.catch_up()
            now = seed_store.anchors
            late = [index for index in differing_planes(drawn, now) if index in now.planes]
            if late:
                store.draw({index: now.planes[index] for index in late})

    def _take_settings_of(self, result: TrackResult) -> None:
        """A correction must be tracked as the rest of its layer was, even after reopening."""
        defaults = resolve_params(result.preset).model_dump()
        params = result.params.model_dump()
        self.set(
            method=result.method,
            preset=result.preset,
            params={name: value for name, value in params.items() if value != defaults[name]},
        )


def _summary(result: TrackResult) -> str:
    doubtful = int((result.doubt > DOUBTFUL).any(axis=1).sum())
    cycle = "as one heartbeat" if result.cyclic else "as an open sequence, not a heartbeat"
    method = METHOD_TITLES[result.method]
    if result.params != resolve_params(result.preset):
        method += " and your expert settings"
    looks = {0: "No frame is", 1: "One frame is"}.get(doubtful, f"{doubtful} frames are")
    notes = [_with_names(note, result) for note in result.notes[:_MOST_NOTES]]
    if len(result.notes) > _MOST_NOTES:
        notes.append(f"There are {len(result.notes) - _MOST_NOTES} more notes in the saved record.")
    return " ".join([f"Tracked with {method}, {cycle}. {looks} doubtful.", *notes])


def _with_names(note: str, result: TrackResult) -> str:
    """Someone who outlined by clicking has never seen the labels' numbers."""

    def named(found: re.Match[str]) -> str:
        name = result.label_names.get(int(found[1]))
        return f"{found[0]} ({name})" if name else found[0]

    return re.sub(r"^Label (\d+)", named, note)
