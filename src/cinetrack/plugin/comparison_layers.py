"""The layers that show a comparison, and putting the viewer back afterwards."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels, Layer, Vectors
from napari.utils.colormaps import DirectLabelColormap

from cinetrack.analysis.comparison import METHOD_TITLES, Comparison
from cinetrack.cine import Array
from cinetrack.plugin.axes import Axes
from cinetrack.plugin.choosers import DISPLAY_KEY
from cinetrack.plugin.layers import RESULT, labels_layer_like
from cinetrack.plugin.outlines import attach
from cinetrack.plugin.placing import placed_like
from cinetrack.plugin.strokes import current_result, differing_planes

if TYPE_CHECKING:
    from cinetrack.tracking.explain import Explanation

#: Told apart with any colour vision, and on either theme.
COLOURS = {
    "srs": "#e69f00",
    "srs-dp": "#3fa9f5",
    "truth": "#00b377",
    "disagreement": "#ff3b6b",
    "prediction": "#d98cff",
    "observation": "#f0e442",
}
_ARROWS_ACROSS = 20
_ARROW_LENGTH = 3


class ComparisonLayers:
    """Shows one comparison over `image`. The user's own layers are hidden, never changed."""

    def __init__(
        self, viewer: Any, image: Any, axes: Axes, comparison: Comparison, truth: Array | None
    ) -> None:
        self.image, self.axes, self.comparison = image, axes, comparison
        self._viewer, self._truth = viewer, truth
        self._added: list[Any] = []
        self._explaining: list[Any] = []
        self._hidden: list[Any] = []
        self._grid_before: dict[str, Any] | None = None

    def show(self, *, side_by_side: bool) -> None:
        self.clear()
        self._hidden = [
            layer
            for layer in self._viewer.layers
            if layer.visible and (side_by_side or layer is not self.image)
        ]
        for layer in self._hidden:
            layer.visible = False
        if not side_by_side:
            self._add_references()
            for method in self.comparison.results:
                self._add_result(method)
            return
        # With a negative stride napari fills the panels from the top of the list, so the layers
        # below ours do not shift them.
        for method in reversed(list(self.comparison.results)):
            self._add(self._copy_of_image())
            self._add_references()
            self._add_result(method).name_overlay.visible = True
        grid = self._viewer.canvas.grid
        self._grid_before = {name: getattr(grid, name) for name in ("enabled", "stride", "shape")}
        grid.update({"stride": -len(self._added) // 2, "shape": (1, -1), "enabled": True})
        self._viewer.fit_to_view()

    def explain(self, explanation: "Explanation", z: int) -> None:
        """Add the flow, the prediction and the observation of slice `z`."""
        self._remove(self._explaining)
        first = len(self._added)
        for name in ("prediction", "observation"):
            planes = getattr(explanation, name)
            labels = np.zeros(self.comparison.disagreement.shape, planes.dtype)
            labels[:, z] = planes
            self._add_outline(labels, name, COLOURS[name])
        self._add(self._arrows(explanation, z))
        self._explaining = self._added[first:]

    def clear(self) -> None:
        """Take the layers away, and show those that were hidden."""
        if self._grid_before is not None:
            self._viewer.canvas.grid.update(self._grid_before)
        self._remove(self._added)
        for layer in self._hidden:
            layer.visible = True
        if self._grid_before is not None:
            self._viewer.fit_to_view()
        self._added, self._explaining, self._hidden, self._grid_before = [], [], [], None

    def _remove(self, layers: list[Any]) -> None:
        for layer in layers:
            if layer in self._viewer.layers and not self._was_corrected(layer):
                self._viewer.layers.remove(layer)

    def _was_corrected(self, layer: Any) -> bool:
        now = current_result(layer.data, layer.metadata)
        return now is not None and bool(
            differing_planes(now.anchors, self.comparison.results["srs"].anchors)
        )

    def _add_references(self) -> None:
        differences = self._add_outline(
            self.comparison.disagreement, "disagreement", COLOURS["disagreement"], filled=True
        )
        differences.opacity = 0.5
        if self._truth is not None:
            self._add_outline(self._truth, "true outline", COLOURS["truth"])

    def _add_result(self, method: Any) -> Any:
        result = self.comparison.results[method]
        layer = self._add_outline(result.labels.copy(), METHOD_TITLES[method], COLOURS[method])
        layer.metadata[RESULT] = result
        layer.editable = True
        attach(layer, self.image)
        return layer

    def _add_outline(self, labels: Array, name: str, colour: str, *, filled: bool = False) -> Any:
        data, attributes, _ = labels_layer_like(self.image, labels, name, self.axes)
        colours = DirectLabelColormap(color_dict={0: "transparent", None: colour})
        layer = Labels(data, colormap=colours, opacity=0.8, **attributes)
        layer.contour, layer.editable = int(not filled), False
        return self._add(layer)

    def _copy_of_image(self) -> Any:
        data, attributes, _ = self.image.as_layer_data_tuple()
        return Image(data, **{**attributes, "metadata": {}, "visible": True})

    def _arrows(self, explanation: "Explanation", z: int) -> Any:
        """The flow on a grid over the outlines, each arrow starting where it arrives."""
        covered = explanation.observation.any(axis=0)
        rows, columns = (np.flatnonzero(covered.any(axis=axis)) for axis in (1, 0))
        step = max(max(len(rows), len(columns)) // _ARROWS_ACROSS, 2)
        grid = np.meshgrid(range(len(explanation.flow)), rows[::step], columns[::step])
        t, y, x = (each.ravel().astype(int) for each in grid)
        flow = explanation.flow[t, y, x]
        starts = {"T": t, "Z": np.full_like(t, z), "Y": y, "X": x}
        moves = {"Y": flow[:, 0], "X": flow[:, 1]}
        vectors = np.zeros((len(t), 2, len(self.axes.order)))
        for axis, letter in enumerate(self.axes.order):
            vectors[:, 0, axis], vectors[:, 1, axis] = starts.get(letter, 0), moves.get(letter, 0)
        return Vectors(
            vectors,
            name=f"flow ×{_ARROW_LENGTH}",
            length=_ARROW_LENGTH,
            edge_color="white",
            edge_width=step / 10,
            vector_style="arrow",
            **placed_like(self.image, self.axes),
        )

    def _add(self, layer: Layer) -> Any:
        layer.metadata[DISPLAY_KEY] = True
        self._added.append(self._viewer.add_layer(layer))
        return layer
