"""The base of the widgets that work on an image and a layer of its outlines."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from magicgui.widgets import PushButton, Widget
from napari.layers import Labels

from cinetrack import Case, CinetrackError, write
from cinetrack.io.record import record_path
from cinetrack.plugin import open_widget
from cinetrack.plugin.qt.controls import still_exists
from cinetrack.plugin.runner import Job, Saver, Work
from cinetrack.plugin.widgets.shared.choosers import LayerChoice
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.widgets.shared.restoring import RestoreOffer
from cinetrack.plugin.workspace.editor import Editor
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import is_bound, misfits
from cinetrack.plugin.workspace.tags import tag_of

REPORT_FILES = "PDF (*.pdf);;PNG (*.png)"
_LABEL_FILES = (
    "NIfTI (*.nii.gz *.nii);;NRRD (*.nrrd);;TIFF (*.tif);;"
    "DICOM SEG (*.dcm);;Outline points (*.csv);;Movie (*.mp4 *.gif)"
)


class OutlinesPanel(Panel):
    """A panel with an "Outlines" menu, which `run` sets by the keyword `labels`."""

    def __init__(self, napari_viewer: Any, kinds: Any = Labels, nothing: str = "none") -> None:
        super().__init__(napari_viewer)
        self.outlines = LayerChoice(self.viewer, kinds, "Outlines", self.rank, nothing)
        # Apart from the widget's own runner, so that a correction cannot cancel a save.
        self.saver = Saver()
        self.offer = RestoreOffer(self.workspace, self.saver)
        self.inputs["labels"] = self.outlines
        self._keeps_image = False
        self._on_show: object = None
        self.outlines.changed.connect(self._go_to_outlines)
        self.outlines.native.activated.connect(lambda _: self._uncover_outlines())
        self.listen(self.workspace.case_changed, self._on_case_event)

    def lay_out(self, *widgets: Widget, messages: Sequence[Widget] = ()) -> None:
        super().lay_out(*widgets, messages=[*messages, self.saver, self.offer])

    def rank(self, layer: Any) -> tuple[bool, ...] | None:
        """A layer's merit as the outlines of the chosen image."""
        return self.workspace.pairing.merit(layer, self.workspace.image)

    def set(self, **settings: Any) -> None:
        # Outlines bring their own image along, unless the caller names one.
        self._keeps_image = "image" in settings
        try:
            super().set(**settings)
        finally:
            self._keeps_image = False

    def chosen(self) -> tuple[Any, Any]:
        """The image and its outlines, or an error that says what is missing."""
        image, _ = self.source.chosen()
        if self.outlines.value is None:
            raise CinetrackError(
                f"'{image.name}' has no outlines yet. Make them in the Outline widget, paint them "
                "on a labels layer, or open a file of labels."
            )
        return image, self.outlines.value

    def case(self, frame: int | None = None) -> Case:
        """The chosen case, with every stroke. A single volume lands on `frame`."""
        image, layer = self.chosen()
        return self.workspace.case(layer, image, frame)

    def editor(self) -> Editor | None:
        """The editor of the chosen outlines, if they can be painted on the chosen image."""
        with suppress(CinetrackError):
            image, layer = self.chosen()
            return self.workspace.editor(layer, image)
        return None

    def case_on_show(self) -> Case | None:
        """The chosen case as it was last seen, which is quick; None if there is none."""
        layer, image = self.outlines.value, self.workspace.image
        if layer is None or image is None or not self.workspace.pairing.may_pair(layer, image):
            return None
        return tag_of(layer).case

    def case_switched(self) -> None:
        """Called when other outlines or another image are chosen, before `refresh`."""

    def refresh(self) -> None:
        """Called whenever the layers, the choice among them, or the chosen case have changed."""

    def outlines_edited(self) -> None:
        """Called, after `refresh`, when the user has changed the chosen outlines."""

    def followed(self) -> None:
        layer, editor = self.outlines.value, self.editor()
        if (on_show := (self.workspace.turn, layer and layer.unique_id)) != self._on_show:
            self._on_show = on_show
            self.saver.message.say("")
            self.case_switched()
        self.workspace.greet(editor.case.anchors.frames if editor else [])
        self.offer.follow()
        self.refresh()

    def next_button(self, text: str, key: str, *, run: bool = False) -> PushButton:
        """A button that opens the widget of the next step on the same outlines."""

        def go_on() -> None:
            widget, case = open_widget(self.viewer, key), self.case_on_show()
            if isinstance(self.outlines.value, Labels) and (case is None or case.anchors.planes):
                widget.set(labels=self.outlines.value)
            if run:
                widget.run()

        return self.runner.button(text, go_on)

    def save_button(self) -> Widget:
        save = self.export_button("Save…", lambda: self.chosen()[1].name, _LABEL_FILES, self.save)
        save.tooltip = "Save the outlines with your corrections and choices, to go on later"
        return save

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Save the chosen case, with every stroke, in the format that the suffix names."""

        def prepare() -> Work:
            image, layer = self.chosen()
            self.workspace.change(layer, image, unsaved=False)
            cine, case = cine_from_layer(image), self.case()

            def show(written: list[Path]) -> str:
                if record_path(path) in written:
                    self.workspace.backups.mark_saved(layer, case)
                return f"Saved {Path(path).name}." if layer is self.outlines.value else ""

            return Work(lambda **_: write(path, case, like=cine, overwrite=overwrite), show)

        return self.saver.start(prepare)

    def restore(self) -> Any:
        """Add the chosen image's newest unsaved outlines as a layer, and return that."""
        return self.offer.restore()

    def _go_to_outlines(self) -> None:
        """Chosen outlines bring up their own image, unless they are free and fit this one."""
        layer, image, pairing = self.outlines.value, self.workspace.image, self.workspace.pairing
        if layer is not None and image is not None and not pairing.is_at_home(layer, image):
            home = None if self._keeps_image else pairing.home_among(layer, self.workspace.images)
            if is_bound(layer):
                stays = home is None or pairing.may_pair(layer, image)
            else:
                stays = home is None or not misfits(layer, image)
            if not stays:
                self.workspace.choose(home)
                self.outlines.list_layers(layer)
            elif pairing.may_pair(layer, image):
                pairing.move_home(layer, image)
        self.followed()

    def _uncover_outlines(self) -> None:
        self.workspace.uncover()
        if self.case_on_show() is not None:
            self.outlines.value.visible = True

    def _on_case_event(self, event: Any) -> None:
        if still_exists(self) and event.layer is self.outlines.value:
            self.refresh()
            if event.edited:
                self.outlines_edited()
