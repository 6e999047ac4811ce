"""Layers that only show something for a while, and putting the viewer back afterwards."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from cinetrack.cine import Array
from cinetrack.plugin.workspace.tags import retag
from cinetrack.plugin.workspace.workspace import Workspace


class Showcase:
    """A widget's own layers. The user's are hidden, never changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._viewer = workspace, workspace.viewer
        self._as_made: dict[Layer, Array | None] = {}
        self._hidden: list[Layer] = []
        self._active: Layer | None = None
        self._grid_before: dict[str, Any] | None = None

    def add(self, layer: Layer) -> None:
        retag(layer, display=True)
        paintable = isinstance(layer, Labels) and layer.editable
        self._as_made[layer] = np.array(layer.data) if paintable else None
        self._viewer.add_layer(layer)

    def hide_others(self, but: Layer | None = None) -> None:
        self._active = self._viewer.layers.selection.active
        with self._workspace.foreground.held():
            for layer in self._viewer.layers:
                if layer.visible and layer is not but:
                    self._hidden.append(layer)
                    layer.visible = False

    def side_by_side(self, image: Any, panels: Sequence[Sequence[Layer]], rows: int = 1) -> None:
        """Show equally many layers in each panel, over `image` and named after the top one."""
        self.hide_others()
        data, attributes, _ = image.as_layer_data_tuple()
        # With a negative stride napari fills the panels from the top of the list, so the layers
        # below ours do not shift them.
        for layers in reversed(panels):
            self.add(Image(data, **{**attributes, "metadata": {}, "visible": True}))
            for layer in layers:
                self.add(layer)
            layers[-1].name_overlay.visible = True
        grid = self._viewer.canvas.grid
        layout = {"stride": -1 - len(panels[0]), "shape": (rows, -1), "spacing": 6, "enabled": True}
        self._grid_before = {name: getattr(grid, name) for name in layout}
        grid.update(layout)
        self._workspace.canvas.zoom_to_outlines()

    def remove(self, layers: Iterable[Layer]) -> None:
        """Take away those of `layers` that the user has not painted on."""
        for layer in layers:
            as_made = self._as_made.pop(layer, None)
            if as_made is not None and not np.array_equal(layer.data, as_made):
                retag(layer, display=False)
            elif layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def set_aside(self) -> None:
        """Show the user's layers again, and hide ours."""
        for layer in self._as_made:
            layer.visible = False
        self._restore()

    def clear(self) -> None:
        self.remove(list(self._as_made))
        self._restore()

    def _restore(self) -> None:
        with self._workspace.foreground.held():
            for layer in self._hidden:
                layer.visible = True
        if self._grid_before is not None:
            self._viewer.canvas.grid.update(self._grid_before)
            self._workspace.canvas.zoom_to_outlines()
        if self._active in self._hidden and self._active in self._viewer.layers:
            self._viewer.layers.selection.active = self._active
        if self._hidden:
            self._workspace.uncover()
        self._hidden, self._grid_before, self._active = [], None, None
