"""The inputs that tracking and comparing share: the anchors and the parameters."""

from typing import Any, get_args

from magicgui.widgets import CheckBox, Widget
from napari.layers import Labels, Shapes

from cinetrack.anchors import Anchors
from cinetrack.errors import CinetrackError
from cinetrack.plugin.axes import layer_shape
from cinetrack.plugin.compiling import CompilingNote
from cinetrack.plugin.controls import Folded, Menu, labelled
from cinetrack.plugin.form import ParamsForm
from cinetrack.plugin.outlines import is_one_frame, labels_on, result_on, store_on
from cinetrack.plugin.outlines_panel import OutlinesPanel
from cinetrack.tracking.params import WEIGHTS, Preset, TrackParams, resolve_params


class TrackingPanel(OutlinesPanel):
    """A panel that runs the tracker from a Labels or Shapes layer."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, (Labels, Shapes))
        self.frame = Menu("Start from", tooltip="The frames whose outlines are taken as true")
        self.whole_frames = CheckBox(
            text="Drawn frames are complete",
            tooltip="A label that is missing from a slice of a drawn frame is absent there, as in "
            "a labelled data set",
        )
        self.preset = Menu(
            "Preset",
            [(preset, preset) for preset in get_args(Preset)],
            "cardiac: cine MRI. video: anything else that moves. paper: the method as published",
        )
        self.params = ParamsForm(TrackParams, elsewhere=["cyclic"], foremost=WEIGHTS)
        self.compiling = CompilingNote()
        self.inputs |= {
            "frame": self.frame,
            "whole_frames": self.whole_frames,
            "preset": self.preset,
            "params": self.params,
        }
        self.preset.changed.connect(self._show_preset)
        self._show_preset()

    def choosers(self, *more: Widget) -> Widget:
        return labelled(*self.source.widgets, self.outlines, self.frame, *more, self.preset)

    def expert_settings(self, *more: Widget) -> Folded:
        heartbeat = self.params.fields["cyclic"]
        return Folded(
            "Expert settings",
            [labelled(heartbeat, *more), self.whole_frames, self.python_button, self.params],
        )

    def anchors(self) -> Anchors:
        """What the chosen layer says is true."""
        image, axes, layer = self.chosen()
        if store := store_on(layer, image, axes):
            store.catch_up()
        if store is not None and store.result is not None:
            anchors = store.anchors
        elif (result := result_on(layer, image, axes)) is not None:
            anchors = result.anchors
        else:
            frame = self.frame.value
            anchors = (
                store.anchors
                if store
                else Anchors.from_labels(labels_on(layer, image, axes, frame))
            )
            if frame is not None:
                planes = {index: p for index, p in anchors.planes.items() if index[0] == frame}
                anchors = Anchors(anchors.shape, planes)
            if self.whole_frames.value:
                anchors = Anchors.whole_frames(anchors.labels)
        if not any(plane.pixels.any() for plane in anchors.planes.values()):
            raise CinetrackError(
                f"'{layer.name}' has no outline to start from. Draw one on any frame first."
            )
        return anchors

    def refresh(self) -> None:
        entries = self._frames_to_start_from()
        self.frame.fill(entries, self.frame.value)
        self.frame.visible = len(entries) > 2

    def _frames_to_start_from(self) -> list[tuple[str, int | None]]:
        every: list[tuple[str, int | None]] = [("every drawn frame", None)]
        if (store := self.chosen_store()) is not None:
            drawn = [] if store.result else store.anchors.frames
            return every + [(f"frame {frame} only", frame) for frame in drawn]
        try:
            image, axes, layer = self.chosen()
        except CinetrackError:
            return every
        frames = range(axes.cine_shape(layer_shape(image))[0])
        if is_one_frame(layer, image, axes):
            return [("the file's frame, or 0", None), *((f"frame {t}", t) for t in frames)]
        return every + [(f"frame {frame} only", frame) for frame in frames if layer.ndim > 2]

    def _show_preset(self) -> None:
        self.params.show_defaults(resolve_params(self.preset.value).model_dump())
