"""The inputs that tracking and comparing share: the anchors and the parameters."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from magicgui.widgets import CheckBox, Widget
from napari.layers import Labels, Shapes

from cinetrack import Case, CinetrackError, TrackParams, TrackResult
from cinetrack.plugin.qt.controls import Folded, Menu, labelled
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.plugin.widgets.shared.compiling import CompilingNotice
from cinetrack.plugin.widgets.shared.outlines_panel import OutlinesPanel
from cinetrack.plugin.workspace.axes import layer_shape
from cinetrack.plugin.workspace.grids import is_one_frame
from cinetrack.tracking.along import axis_for
from cinetrack.tracking.choosing import CHOSEN_BY_AUTO
from cinetrack.tracking.params import Along, Preset, resolve_params, tiers

_WAYS = {
    "cardiac": "as a beating heart",
    "video": "as a video",
    "volume": "as a volume",
    "paper": "by the method as published",
}


def how_tracked(run: TrackResult, settings: Sequence[str] = ()) -> str:
    """A sentence that says what the images were taken for."""
    way = "as one heartbeat" if run.cyclic else _WAYS[run.preset]
    way = "through the slices" if run.along == "slices" else way
    way += f", with {' and '.join(settings)}" * bool(settings)
    return f"Tracked {way}."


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
            "auto: chosen from the images. cardiac: cine MRI. video: any other time lapse. volume: "
            "slices. paper: the method as published",
        )
        self.along = Menu(
            "Track along",
            [("time, or slices if one frame", None), *((axis, axis) for axis in get_args(Along))],
            "Through slices, each drawn frame is done on its own",
        )
        self.params = ParamsForm(TrackParams, tiers=tiers(), keeps_null=True)
        self.compiling = CompilingNotice()
        self.inputs |= {
            "frame": self.frame,
            "whole_frames": self.whole_frames,
            "preset": self.preset,
            "along": self.along,
            "params": self.params,
        }
        # What the controls held before a tracked case put its own settings there.
        self._typed: dict[str, Any] | None = None
        self.preset.changed.connect(self._show_preset)
        self._show_preset()

    def choosers(self, *more: Widget) -> Widget:
        return labelled(*self.source.widgets, self.outlines, self.frame, *more, self.preset)

    def expert_settings(self, *more: Widget) -> Folded:
        ours = labelled(self.along), self.whole_frames, self.python_button, self.params
        return Folded("Expert settings", [*more, *ours])

    def seed(self) -> Case:
        """The chosen case, with the anchors that the controls say to start from."""
        frame = self.frame.value
        case = self.case(frame)
        if not case.tracked and frame is not None:
            case = replace(case, anchors=case.anchors.of_frame(frame))
        if not case.tracked and self.whole_frames.value:
            case = case.with_whole_frames(self.along.value)
        if not any(plane.pixels.any() for plane in case.anchors.planes.values()):
            raise CinetrackError(
                f"'{self.outlines.value.name}' has no outline to start from. Draw one on any frame "
                "first."
            )
        return case

    def image_switched(self) -> None:
        """One subject's settings are not the next one's. Only a parameter file is for all."""
        self._typed = None
        first = {"whole_frames": False, "preset": "auto", "method": "srs-dp", "along": None}
        self._show_settings(first | {"params": self.params.loaded})

    def case_switched(self) -> None:
        """A correction must be tracked as the rest of its case was, even after reopening."""
        self.frame.fill([])
        if (case := self.case_on_show()) is not None and case.tracked:
            own = case.settings()
            if own["along"] == axis_for(case.anchors.shape, None):
                own["along"] = None
            names = own.keys() & self.inputs.keys()
            with suppress(CinetrackError):
                self._typed = self._typed or {name: self.inputs[name].value for name in names}
            self._show_settings(own)
        elif self._typed is not None:
            self._show_settings(self._typed)
            self._typed = None

    def _show_settings(self, settings: dict[str, Any]) -> None:
        for name in settings.keys() & self.inputs.keys():
            self.inputs[name].value = settings[name]

    def refresh(self) -> None:
        entries = self._frames_to_start_from()
        self.frame.fill(entries, self.frame.value)
        self.frame.visible = len(entries) > 2

    def _frames_to_start_from(self) -> list[tuple[str, int | None]]:
        frames: Any = []
        with suppress(CinetrackError):
            (image, layer), (_, axes) = self.chosen(), self.source.chosen()
            frames = range(axes.cine_shape(layer_shape(image))[0])
            if is_one_frame(layer, image, axes):
                return [("the file's frame, or 0", None), *((f"frame {t}", t) for t in frames)]
            if (case := self.case_on_show()) is not None and (case.tracked or self.editor()):
                frames = [] if case.tracked else case.anchors.frames
        return [("every drawn frame", None), *((f"frame {t} only", t) for t in frames)]

    def _show_preset(self) -> None:
        """Under "auto" a default may be that of any preset that it can choose."""
        presets = CHOSEN_BY_AUTO if self.preset.value == "auto" else [self.preset.value]
        self.params.show_defaults(*(dict(resolve_params(preset)) for preset in presets))
