"""The part of the Ridges widget that checks and corrects a layer of ridges."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from cinetrack import Anchors, CinetrackError, RidgeParams, RidgeResult, correct_ridges
from cinetrack.cine import Array
from cinetrack.plugin.qt.controls import Column, Paragraph, row
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.plugin.qt.frame_map import FrameMap
from cinetrack.plugin.runner import Job, Runner, Work
from cinetrack.plugin.widgets.shared.doubts import Tour
from cinetrack.plugin.workspace.axes import axes_of, go_to, index_at
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.tags import retag, tag_of
from cinetrack.plugin.workspace.workspace import Workspace
from cinetrack.progress import ProgressCallback
from cinetrack.tracking.result import DOUBTFUL


class RidgeCorrections(Column):
    """The map of drawings and doubt. A stroke on the layer makes a correction, tracked at once.

    `form` shows the settings of a run that is opened, and "Track again" uses what it then holds.
    """

    def __init__(self, workspace: Workspace, runner: Runner, form: ParamsForm) -> None:
        self._workspace, self._runner, self._form = workspace, runner, form
        self.layer: Any = None
        #: By `_pair`: whether a layer of ridges was followed on an image.
        self._fits: dict[Hashable, bool] = {}
        #: The id of the layer that was last made, opened or painted on.
        self._latest: Hashable = None
        self._tour = Tour()
        self.frame_map = FrameMap(lambda frame, _: self._go_to(frame))
        self.here = Paragraph()
        self.forget_button = runner.button("Forget", self.forget, "Take back this correction")
        again = "Keep the drawing and the corrections, and use the settings as they are now"
        super().__init__(
            Paragraph("Check and correct", bold=True),
            Paragraph("Yellow needs a look; dots are yours. Paint or erase; the others follow."),
            self.frame_map,
            row(
                runner.button("Needs a look", self.go_to_doubtful, "Again for the next"),
                self.forget_button,
                runner.button("Track again", self.track_again, again),
            ),
            self.here,
        )

    @property
    def result(self) -> RidgeResult:
        result = None if self.layer is None else tag_of(self.layer).ridges
        if result is None:
            raise CinetrackError("Track ridges first.")
        return result

    def expect(self, layer: Any, image: Any) -> None:
        """Put first a new `layer` of ridges that is known to be of `image`."""
        self._fits[_pair(layer, image)], self._latest = True, layer.unique_id
        layer.brush_size = 3

    def follow(self) -> None:
        """Take up the latest layer of ridges of the chosen image, or hide if there is none."""
        workspace, image = self._workspace, self._workspace.image
        own = [layer for layer in workspace.viewer.layers if self._is_own(layer)]
        self.layer = max(
            reversed(own), key=lambda it: (it.visible, it.unique_id == self._latest), default=None
        )
        with suppress(CinetrackError):
            # The editor announces strokes, and keeps their undo and their backup.
            if self.layer is not None and workspace.editor(self.layer, image) is None:
                self.layer = None
        self.native.setHidden(self.layer is None)
        if self.layer is not None:
            result = self.result
            dots = np.zeros((len(result.doubt), 1, 1, 1), np.uint8)
            dots[[*result.request.seed, *result.corrected]] = 1
            self.frame_map.show_run(result.doubt[:, None], Anchors.from_labels(dots), None)
            self.frame_map.setToolTip("Click to go there.")
            self.show_place()

    def show_place(self) -> None:
        """Follow the sliders."""
        if self.layer is not None and self._workspace.image is not None:
            frame, result = self._in_view(), self.result
            self.frame_map.show_place(frame, 0)
            is_corrected = self.forget_button.enabled = frame in result.corrected
            state = "needs a look" if result.doubt[frame] > DOUBTFUL else "tracked"
            self.here.say(f"Frame {frame}: {'corrected' if is_corrected else state}.")

    def on_case_changed(self, event: Any) -> None:
        def track_strokes() -> None:
            if self.take_strokes():
                self.track()

        if event.edited and self._is_own(event.layer):
            self._latest = event.layer.unique_id
            self.follow()
            self._runner.attempt(track_strokes)

    def take_strokes(self) -> bool:
        """Make corrections of the frames that were painted on, and say whether there were any."""
        before = self.result
        result = before.with_strokes(self._pixels())
        if result is not before:
            self._show(result, np.ones(len(result.doubt), bool))
            retag(self.layer, unsaved=True)
        return result is not before

    def track(self, forget: Iterable[int] = (), params: Any = None) -> Job:
        """Follow again from the drawing and the corrections."""

        def prepare() -> Work:
            self.take_strokes()
            layer, before, image = self.layer, self.result, self._workspace.image
            cine = cine_from_layer(image)

            def steps(progress: ProgressCallback) -> RidgeResult:
                return correct_ridges(before, cine, forget=forget, params=params, progress=progress)

            def show(result: RidgeResult) -> str:
                if layer is not self.layer:
                    raise CinetrackError(f"'{layer.name}' is no longer in view. Track it again.")
                # A stroke that is under way is left alone.
                is_same = (self._pixels() != 0) == (before.labels != 0)
                self._show(result, before.request.frames_of(is_same).all(axis=(1, 2)))
                return result.summary()

            return Work(steps, show, [image, layer])

        return self._runner.start(prepare)

    def track_again(self) -> None:
        # A field that was put back to its default must replace the run's value too.
        self.track(params=dict(RidgeParams(**self._form.value)))

    def forget(self) -> None:
        """Leave the frame in view to the tracker again."""
        self.track(forget=[self._in_view()])

    def go_to_doubtful(self) -> str:
        """Go to the next frame that needs a look."""
        if stop := self._tour.next_stop(self.result.doubt[:, None]):
            self._go_to(stop[0])
        return "" if self.result.doubt.max() > DOUBTFUL else "Nothing needs a look."

    def _is_own(self, layer: Any) -> bool:
        """Whether `layer` holds ridges of the chosen image. An opened run is checked once."""
        image, run = self._workspace.image, tag_of(layer).ridges
        if image is None or run is None:
            return False
        if (pair := _pair(layer, image)) not in self._fits:
            self._fits[pair] = False
            with suppress(CinetrackError):
                run.frames_in(cine_from_layer(image))
                self.expect(layer, image)
                self._workspace.pairing.move_home(layer, image)
                self._form.value = run.request.params.model_dump(exclude_defaults=True)
        return self._fits[pair]

    def _show(self, result: RidgeResult, frames: Any) -> None:
        pixels, layer, case = self._pixels(), self.layer, tag_of(self.layer).case
        numbered = result.identities if pixels.dtype == result.identities.dtype else result.labels
        result.request.frames_of(pixels)[frames] = result.request.frames_of(numbered)[frames]
        # What the tracker draws is no stroke of the user's, and no step to undo.
        retag(layer, ridges=result, case=case and case.with_strokes(pixels))
        layer.refresh()
        self.follow()

    def _pixels(self) -> Array:
        pixels: Array = axes_of(self.layer).to_cine(self.layer.data)
        return pixels

    def _cine_axis(self) -> int:
        request = self.result.request
        return [axis for axis in range(4) if axis != len(request.place) - 1][request.axis]

    def _in_view(self) -> int:
        image, point = self._workspace.image, self._workspace.viewer.dims.point
        index = index_at(image, axes_of(image), point)[self._cine_axis()]
        return int(np.clip(index, 0, len(self.result.doubt) - 1))

    def _go_to(self, frame: int) -> None:
        image, place = self._workspace.image, self.result.request.place
        index: dict[str, Any] = {"TZ"[len(place) - 1]: place[-1], "TZYX"[self._cine_axis()]: frame}
        go_to(self._workspace.viewer, image, axes_of(image), **index)


def _pair(layer: Any, image: Any) -> Hashable:
    """Under other axes, an image layer shows other images."""
    return layer.unique_id, image.unique_id, tag_of(image).axes
