"""The layers that show a comparison of the two methods."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import DirectLabelColormap

from cinetrack import Case, Comparison
from cinetrack.analysis.comparison import METHOD_TITLES
from cinetrack.cine import Array
from cinetrack.plugin.widgets.shared.arrows import Arrows
from cinetrack.plugin.widgets.shared.showcase import Showcase
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import labels_layer_like
from cinetrack.plugin.workspace.tags import retag
from cinetrack.plugin.workspace.workspace import Workspace
from cinetrack.tracking.along import turned
from cinetrack.tracking.params import Method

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
_ARROW_LENGTH = 3


class ComparisonLayers(Showcase):
    """One comparison, shown over `image`."""

    def __init__(
        self,
        workspace: Workspace,
        image: Any,
        seed: Case,
        comparison: Comparison,
        truth: Array | None,
    ) -> None:
        super().__init__(workspace)
        self.image, self.axes, self.comparison = image, axes_of(image), comparison
        self.seed, self._truth = seed, truth
        #: An explanation, and the sequence that it is of.
        self.explained: tuple[Explanation, int] | None = None
        self._along = comparison.results["srs"].along

    def show(self, *, side_by_side: bool) -> None:
        self.clear()
        results = [self._result(method) for method in self.comparison.results]
        if side_by_side:
            self.side_by_side(self.image, [[*self._references(), layer] for layer in results])
            return
        self.hide_others(but=self.image)
        for layer in *self._references(), *results:
            self.add(layer)

    def show_why(self) -> None:
        """A panel for each outline, since they mostly coincide and would hide one another."""
        assert self.explained is not None
        explanation, z = self.explained
        self.clear()
        panels = []
        for name in ("prediction", "observation"):
            planes = getattr(explanation, name)
            labels = np.zeros(self.comparison.disagreement.shape, planes.dtype)
            turned(labels, self._along)[:, z] = planes
            under = self._arrows(explanation, z) if name == "observation" else None
            panels.append([*self._references(under), self._outline(labels, name)])
        panels += [[*self._references(), self._result(method)] for method in METHOD_TITLES]
        self.side_by_side(self.image, panels, rows=2)

    def _references(self, marks: Layer | None = None) -> list[Layer]:
        """What lies under a result: the disagreement, or other `marks`, and any truth."""
        if marks is None:
            marks = self._outline(self.comparison.disagreement, "disagreement")
            marks.contour, marks.opacity = 0, 0.3
        if self._truth is None:
            return [marks]
        return [marks, self._outline(self._truth, "true outline", "truth")]

    def _result(self, method: Method) -> Any:
        result = self.comparison.results[method]
        layer = self._outline(result.labels.copy(), METHOD_TITLES[method], method)
        retag(layer, case=Case.of(result).with_choices_of(self.seed))
        layer.editable = True
        return layer

    def _outline(self, labels: Array, name: str, key: str = "") -> Any:
        colours = DirectLabelColormap(color_dict={0: "transparent", None: COLOURS[key or name]})
        layer = labels_layer_like(self.image, labels, name, self.axes, colormap=colours)
        layer.contour, layer.editable = 1, False
        return layer

    def _arrows(self, explanation: "Explanation", z: int) -> Any:
        """The flow on a grid over the outlines, each arrow starting where it arrives."""
        flows, covered = np.moveaxis(explanation.flow, 3, 1), np.any(explanation.observation, 0)
        arrows = Arrows.sampled(lambda t, _: flows[t], len(flows), [z], covered)
        if self._along == "slices":
            arrows = Arrows(arrows.vectors[..., [1, 0, 2, 3]], arrows.gap_px)
        return arrows.layer(self.image, self.axes, f"flow ×{_ARROW_LENGTH}", _ARROW_LENGTH)
