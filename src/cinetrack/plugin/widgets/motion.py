"""The "Motion" widget."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Points

import cinetrack
from cinetrack.errors import CinetrackError
from cinetrack.motion.result import Motion
from cinetrack.plugin.qt.controls import Column, Menu, Paragraph, button, labelled, main_button, row
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.parts.motion_layers import MotionLayers
from cinetrack.plugin.widgets.shared.arrows import Arrows
from cinetrack.plugin.widgets.shared.choosers import LayerChoice
from cinetrack.plugin.widgets.shared.showing_panel import ShowingPanel
from cinetrack.plugin.workspace.layers import cine_from_layer, geometry_from_layer
from cinetrack.progress import ProgressCallback

_VIEWS = [("arrows on the moving images", "arrows"), ("the stilled images", "stilled")]
_FIELD_FILES = "NIfTI (*.nii.gz *.nii)"
_IMAGE_FILES = "TIFF (*.tif);;NIfTI (*.nii.gz *.nii);;NRRD (*.nrrd);;Movie (*.mp4 *.gif)"


class MotionWidget(ShowingPanel[MotionLayers]):
    """Registers every frame to one, and shows arrows, the stilled images and the paths of points.

    `run` takes image, axes, channel, labels, reference, points and view ("arrows" or "stilled"),
    and its job gives the `Motion`.
    """

    key = "motion"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        tooltip = "The frame to measure from: unless you choose, the first drawn one, or else 0"
        self.reference = Menu("Reference", [("automatic", None)], tooltip)
        self.points = LayerChoice(self.viewer, Points, "Points")
        self.view = Menu("Show", _VIEWS)
        self.inputs |= {"reference": self.reference, "points": self.points, "view": self.view}
        self._results = Column(
            row(
                self.runner.button("Points to tracks", self._say_tracks, "Follow each point"),
                button("Clear", self.clear, "Remove the motion's layers"),
            ),
            row(
                self.export_button("Save motion…", "motion", _FIELD_FILES, self.save),
                self.export_button("Save stilled…", "stilled", _IMAGE_FILES, self.save_stilled),
            ),
            self.python_button,
        )
        self.view.changed.connect(self._show_layers)
        self.lay_out(
            Paragraph(
                "Finds where each pixel of one frame goes. With tracked outlines, the motion "
                "agrees with them. Points may be put on any frame."
            ),
            labelled(*self.source.widgets, self.outlines, self.reference, self.points, self.view),
            main_button("Find the motion", self.run),
            self._results,
        )
        self._results.visible = False

    def prepare(self) -> Work:
        image, axes = self.source.chosen()
        cine, reference = cine_from_layer(image, axes), self.reference.value
        case = None if self.outlines.value is None else self.case()
        made: list[Any] = []

        def run(progress: ProgressCallback) -> Motion:
            motion = cinetrack.register(cine, case, reference, progress=progress)
            frames, slices, *plane = cine.shape
            covered = np.asarray(case.labels.any(axis=(0, 1))) if case else np.ones(plane, bool)
            arrows = Arrows.sampled(motion.displacement, frames, range(slices), covered)
            made.extend([arrows, motion.stilled()])
            return motion

        def show(motion: Motion) -> str:
            self.clear()
            self.workspace.choose(image)
            self._shown = MotionLayers(self.workspace, image, axes, motion)
            self._shown.fill(*made)
            self._show_layers()
            self._results.visible = True
            frame, z = self.workspace.in_view()
            if frame == motion.reference:  # Nothing has moved there, so no arrow shows.
                self.workspace.go_to(made[0].longest_frame, z)
            said = [f"Each arrow leads from a pixel's place on frame {motion.reference}."]
            if self.points.value is not None and len(self.points.value.data):
                try:
                    said.append(self._say_tracks())
                except CinetrackError as error:
                    said.append(str(error))
            return " ".join([*said, *motion.notes])

        return Work(run, show, [image])

    def track_points(self) -> Any:
        """Add the paths of the chosen points as a Tracks layer, and return that."""
        shown = self._found()
        if self.points.value is None:
            raise CinetrackError("There are no points. Add a points layer, and click on the image.")
        tracks = shown.track(self.points.value)
        self._show_layers()
        return tracks

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Save the displacements, as `cinetrack.write` does."""
        return self._save(path, lambda motion: motion, overwrite)

    def save_stilled(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Save the images with the motion taken out."""
        return self._save(path, Motion.stilled, overwrite)

    def refresh(self) -> None:
        frames = 0
        with suppress(CinetrackError):
            frames = geometry_from_layer(*self.source.chosen()).shape[0]
        if len(self.reference.choices) != frames + 1:
            numbered = ((f"frame {frame}", frame) for frame in range(frames))
            self.reference.fill([("automatic", None), *numbered])

    def outlines_edited(self) -> None:
        if self._shown is not None:
            self.runner.message.say("The outlines have changed. Find the motion again.")

    def image_switched(self) -> None:
        super().image_switched()
        self.reference.value = None

    def _found(self) -> MotionLayers:
        if self._shown is None:
            raise CinetrackError("Find the motion first.")
        return self._shown

    def _show_layers(self) -> None:
        super()._show_layers()
        if self._shown is not None:
            self._shown.show(self.view.value)

    def _say_tracks(self) -> str:
        return f"'{self.track_points().name}' has the path of each point."

    def _save(self, path: Any, output_of: Callable[[Motion], Any], overwrite: bool) -> Job:
        def prepare() -> Work:
            motion = self._found().motion
            return Work(
                lambda progress: cinetrack.write(path, output_of(motion), overwrite=overwrite),
                lambda _: f"Saved {Path(path).name}.",
            )

        return self.saver.start(prepare)
