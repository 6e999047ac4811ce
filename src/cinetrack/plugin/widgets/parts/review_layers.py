"""What the case under review puts on the canvas: its layers, among the user's, and its name."""

from contextlib import suppress
from typing import Any

from napari.components.overlays import TextOverlay
from napari.layers import Labels, Layer

from cinetrack import Case
from cinetrack.cohort.review import OpenCase
from cinetrack.plugin.workspace.layers import cine_layer
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.plugin.workspace.workspace import Workspace

_BANNER = "cinetrack_review"


class CaseLayers:
    """Adds a case's images and outlines, follows which outlines are its own, and takes all away."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._layers = workspace, workspace.viewer.layers
        self.image: Any = None
        #: What a save would write: the saved outlines, or those that were made in their place.
        self.outlines: Any = None

    @property
    def is_in_view(self) -> bool:
        return self.image is not None and self.image is self._workspace.image

    def show(self, opened: OpenCase) -> None:
        """Put this case in the place of the last."""
        going = [layer for layer in self._layers if self._goes_with_the_case(layer)]
        self.image = self.outlines = None
        # Outside a batch, napari collects all garbage after each removal, which is slow.
        with self._layers.batched_update():
            # The new come first, or the widgets would turn to the user's own images in between.
            if opened.cine is not None:
                self.image = self._add(opened)
            for layer in reversed(going):
                if layer in self._layers:
                    self._layers.remove(layer)
        if self.image is not None:
            # A case that is opened again has had to share its names.
            self.image.name = opened.name
            if self.outlines is not None:
                self.outlines.name = f"{opened.name} outlines"
            self._layers.selection.active = self.outlines or self.image

    def case(self) -> Case | None:
        """The outlines with every stroke; None if there are none, or if they have no images."""
        if self.outlines is None or self.image is None:
            return None
        case = self._workspace.case(self.outlines, self.image)
        return case if case.anchors.planes else None

    def follow(self, event: Any) -> None:
        """After a change in the list of layers."""
        if event.removed is not None and event.removed not in self._layers:
            self.image = None if event.removed is self.image else self.image
            self.outlines = None if event.removed is self.outlines else self.outlines
        # A duplicate is a copy to keep, until it is worked on.
        if event.added is not None and event.added.source.parent is None:
            self.consider(event.added)

    def consider(self, layer: Any) -> None:
        """Take outlines that were made or changed here as the case's; a run before a drawing."""
        if isinstance(layer, Labels) and self._was_made_here(layer) and not tag_of(layer).display:
            new, own = tag_of(layer).case, self.outlines and tag_of(self.outlines).case
            if new is not None and (new.tracked or not (own and own.tracked)):
                self.outlines = layer

    def _add(self, opened: OpenCase) -> Any:
        assert opened.cine is not None
        workspace = self._workspace
        image = workspace.viewer.add_layer(Layer.create(*cine_layer(opened.cine, opened.name)))
        if workspace.image is not image:
            workspace.choose(image)
        if opened.case is not None:
            self.outlines = workspace.add(image, opened.case, f"{opened.name} outlines")
        return image

    def _was_made_here(self, layer: Any) -> bool:
        """By our widgets, on the case's images: not opened from a file, nor added by a script."""
        tag = tag_of(layer)
        is_ours = (tag.geometry or tag.display) and layer.source.path is None
        return bool(
            is_ours and self.image and self._workspace.pairing.is_at_home(layer, self.image)
        )

    def _goes_with_the_case(self, layer: Any) -> bool:
        if layer is self.image or layer is self.outlines:
            return True
        is_kept = tag_of(layer).unsaved or layer.source.parent is not None
        return self._was_made_here(layer) and not is_kept


class Banner:
    """The case's name on the canvas and in the window's title, whichever widget is in front."""

    def __init__(self, viewer: Any) -> None:
        self._viewer, self._title = viewer, None

    def show(self, name: str, state: str) -> None:
        overlays = self._viewer.canvas.overlays
        if _BANNER not in overlays:
            overlays[_BANNER] = TextOverlay(position="top_left", font_size=10)
        overlays[_BANNER].update({"text": f"{name}\n{state}", "visible": True})
        self._title = self._viewer.title if self._title is None else self._title
        self._viewer.title = f"{name} – {self._title}"

    def hide(self) -> None:
        if self._title is not None:
            with suppress(RuntimeError):  # The window may be gone already.
                self._viewer.canvas.overlays[_BANNER].visible = False
                self._viewer.title, self._title = self._title, None
