"""The base of the widgets that work on an image and a layer of its outlines."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import WeakSet

from magicgui.widgets import PushButton
from napari.layers import Image, Labels

import cinetrack
from cinetrack.axes import Axes
from cinetrack.errors import CinetrackError
from cinetrack.plugin import open_widget, store
from cinetrack.plugin.axes import layer_shape
from cinetrack.plugin.choosers import LayerChoice
from cinetrack.plugin.controls import ask_to_save, button, still_exists
from cinetrack.plugin.layers import cine_from_layer
from cinetrack.plugin.outlines import image_of, labels_on, merit, result_on, store_on
from cinetrack.plugin.panel import Panel
from cinetrack.plugin.placing import go_to, plane_in_view
from cinetrack.plugin.runner import Job, Saver, Work
from cinetrack.plugin.store import AnchorStore
from cinetrack.plugin.strokes import NAMES_KEY

_LABEL_FILES = (
    "NIfTI (*.nii.gz *.nii);;NRRD (*.nrrd);;TIFF (*.tif);;"
    "DICOM SEG (*.dcm);;Outline points (*.csv);;Movie (*.mp4 *.gif)"
)

_seen_images: WeakSet[Any] = WeakSet()


class OutlinesPanel(Panel):
    """A panel with an "Outlines" menu, which `run` sets by the keyword `labels`."""

    def __init__(self, napari_viewer: Any, kinds: Any = Labels, nothing: str = "none") -> None:
        super().__init__(napari_viewer)
        self.outlines = LayerChoice(self.viewer, kinds, "Outlines", self.rank, nothing)
        # Apart from the widget's own, so that a correction cannot cancel a save.
        self.saver = Saver()
        self.inputs["labels"] = self.outlines
        self.source.image.changed.connect(self.outlines.pick_best)
        self.source.image.changed.connect(self._greet_new_image)
        self.outlines.changed.connect(self._follow_outlines)
        for menu in self.source.image, self.outlines:
            menu.native.activated.connect(lambda _: self._uncover_image())
        for control in self.source.widgets:
            control.changed.connect(self.refresh)
        self.listen(store.edited, self._on_store_event)
        self.listen(store.tracked, self._on_store_event)

    def rank(self, layer: Any) -> tuple[bool, ...] | None:
        """A layer's merit as the outlines of the chosen image."""
        return merit(layer, self.source.image.value, self.viewer)

    def chosen(self) -> tuple[Any, Axes, Any]:
        """The image, its axes and its outlines, or an error that says what is missing."""
        image, axes = self.source.chosen()
        if self.outlines.value is None:
            raise CinetrackError(
                "There are no outlines yet. Make them in the Outline widget, paint them on a "
                "labels layer, or open a file of labels."
            )
        return image, axes, self.outlines.value

    def chosen_store(self) -> AnchorStore | None:
        """The store of the chosen outlines, if they can be painted on the chosen image."""
        try:
            image, axes, layer = self.chosen()
            return store_on(layer, image, axes)
        except CinetrackError:
            return None

    def refresh(self) -> None:
        """Called when another layer is chosen, or the chosen outlines change."""

    def raised(self) -> None:
        super().raised()
        self._greet_new_image()
        self.refresh()

    def store_changed(self, changed: AnchorStore, *, by_user: bool) -> None:
        """Called when the chosen outlines were edited, or tracked again."""
        self.refresh()

    def next_button(self, text: str, key: str, *, run: bool = False) -> PushButton:
        """A button that opens the widget of the next step on the same layers."""

        def go_on() -> None:
            widget = open_widget(self.viewer, key)
            widget.set(image=self.source.image.value)
            found = self.chosen_store()
            is_empty = found is not None and not found.anchors.planes
            if isinstance(self.outlines.value, Labels) and not is_empty:
                widget.set(labels=self.outlines.value)
            if run:
                widget.run()

        return button(text, lambda: self.runner.attempt(go_on))

    def save_button(self) -> PushButton:
        def ask() -> None:
            name = self.chosen()[2].name
            if path := ask_to_save(self, "Save outlines", name, _LABEL_FILES):
                self.save(path, overwrite=path.exists())

        return button(
            "Save…",
            lambda: self.saver.attempt(ask),
            "Save the outlines with their anchors, so that you can go on correcting later",
        )

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Save the chosen outlines, with every stroke, in the format that the suffix names."""

        def prepare() -> Work:
            image, axes, layer = self.chosen()
            cine, result = cine_from_layer(image, axes), result_on(layer, image, axes)
            if result is None:
                outlines: Any = labels_on(layer, image, axes)
                names = layer.metadata.get(NAMES_KEY)
            else:
                outlines, names = replace(result, geometry=cine.geometry), None

            def steps(_):
                return cinetrack.write(
                    path, outlines, like=cine, overwrite=overwrite, label_names=names
                )

            return Work(steps, lambda _: f"Saved {Path(path).name}.")

        return self.saver.start(prepare)

    def _greet_new_image(self) -> None:
        """napari opens on the middle frame. Work starts on a drawn one, or else on the first."""
        with suppress(CinetrackError):
            image, axes = self.source.chosen()
            if image in _seen_images:
                return
            _seen_images.add(image)
            frames = axes.cine_shape(layer_shape(image))[0]
            drawn = found.anchors.frames if (found := self.chosen_store()) else []
            frame, z = plane_in_view(self.viewer, image, axes)
            if frame == (frames - 1) // 2 and frame not in drawn:
                frame = min(drawn, default=0)
            go_to(self.viewer, image, axes, T=frame, Z=z)

    def _uncover_image(self) -> None:
        """Or the user would click and paint on one cine while looking at another."""
        with suppress(CinetrackError):
            image, axes = self.source.chosen()
            for layer in list(self.viewer.layers)[self.viewer.layers.index(image) + 1 :]:
                if isinstance(layer, Image) or image_of(layer, self.viewer) not in (None, image):
                    layer.visible = False
            for layer in filter(None, (image, self.outlines.value)):
                layer.visible = True
            frame, z = plane_in_view(self.viewer, image, axes)
            go_to(self.viewer, image, axes, T=frame, Z=z)

    def _follow_outlines(self) -> None:
        layer = self.outlines.value
        own = None if layer is None else image_of(layer, self.viewer)
        if own is not None and own is not self.source.image.value:
            self.source.image.value = own
            self.outlines.value = layer
        self.refresh()

    def _on_store_event(self, event: Any) -> None:
        if still_exists(self) and event.store.layer is self.outlines.value:
            self.store_changed(event.store, by_user=event.type == "edited")
