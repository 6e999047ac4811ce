"""The "Track ridges" widget."""

from os import PathLike
from typing import Any, get_args

from napari.layers import Image, Labels
from napari.utils.colormaps import DirectLabelColormap

from cinetrack import CinetrackError, RidgeParams, RidgeResult
from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.io.tables import write_csv
from cinetrack.plugin.qt.controls import Folded, Menu, Paragraph, button, labelled, main_button, row
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.plugin.runner import Work
from cinetrack.plugin.widgets.choosers import LayerChoice
from cinetrack.plugin.widgets.panel import Panel
from cinetrack.plugin.widgets.showcase import Showcase
from cinetrack.plugin.workspace.axes import plane_in_view
from cinetrack.plugin.workspace.grids import labels_on
from cinetrack.plugin.workspace.layers import cine_from_layer, labels_layer_like, placed_like
from cinetrack.plugin.workspace.pairing import named_like_truth
from cinetrack.progress import ProgressCallback
from cinetrack.ridges.params import RidgeMethod
from cinetrack.ridges.tracker import Along, CineStack

_OUTPUTS = {
    "labels": "labels by direction",
    "identities": "labels by curve",
    "probability": "probabilities",
}
# Horizontal and vertical are two shades of one colour, so that a ridge reads as one line.
_COLOURS = {"multiframe": ("#ffb000", "#ffe066"), "single-frame": ("#1e9bff", "#8fd3ff")}

Results = dict[RidgeMethod, RidgeResult]


class RidgesWidget(Panel):
    """Follows ridges through an image layer, from the strokes on a labels layer or from none.

    `run` takes image, axes, channel, seed, along, method ("multiframe", "single-frame" or "both"),
    output ("labels", "identities" or "probability") and params. Its job gives a `RidgeResult` for
    each method, by name.
    """

    key = "ridges"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.seed = LayerChoice(self.viewer, Labels, "Contour", self._rank_as_seed)
        self.along = Menu(
            "Along",
            [("automatic", None), *((name, name) for name in get_args(Along))],
            "The axis to follow: time if there is any, or else the slices",
        )
        self.method = Menu("Method", [(name, name) for name in (*get_args(RidgeMethod), "both")])
        self.output = Menu("Show", [(text, name) for name, text in _OUTPUTS.items()])
        self.params = ParamsForm(RidgeParams, elsewhere=["polarity"])
        self.inputs |= {
            "seed": self.seed,
            "along": self.along,
            "method": self.method,
            "output": self.output,
            "params": self.params,
        }
        self._results: Results = {}
        self._showcase = Showcase(self.workspace)
        choices = self.seed, self.along, self.params.fields["polarity"], self.method, self.output
        self.lay_out(
            Paragraph(
                "Paint a rough stroke along a ridge on any frame of a labels layer. With no "
                "contour, every ridge that lasts is followed."
            ),
            labelled(*self.source.widgets, *choices),
            main_button("Track ridges", self.run),
            button("Compare with single-frame", self._compare, "Show the two side by side"),
            row(
                self.export_button("Curves as CSV…", "ridges", "CSV (*.csv)", self.export),
                button("Clear", self.clear, "Remove the result and show your layers again"),
            ),
            self.runner,
            Folded("Expert settings", [self.params, self.python_button]),
        )

    def prepare(self) -> Work:
        image, axes = self.source.chosen()
        methods = get_args(RidgeMethod) if self.method.value == "both" else (self.method.value,)
        seed = None
        if self.seed.value is not None and "multiframe" in methods:
            self.workspace.pairing.check(self.seed.value, image)
            seed = labels_on(self.seed.value, image, axes).copy()
            if not seed.any():
                raise CinetrackError(
                    f"'{self.seed.value.name}' is empty. Paint along a ridge, or set the contour "
                    "to (none)."
                )
        in_view = plane_in_view(self.viewer, image, axes)
        stack = CineStack.choose(
            cine_from_layer(image, axes), seed, self.along.value, None, in_view
        )
        params, output = self.params.value, self.output.value

        def steps(progress: ProgressCallback) -> Results:
            results: Results = {}
            settings = params
            for method in methods:
                result = results[method] = stack.track(seed, method, settings, progress=progress)
                # The estimated width goes to the next method, so that both are tuned alike.
                settings = dict(result.params)
            return results

        def show(results: Results) -> str:
            self.clear()
            self.workspace.choose(image)
            self._results = results
            arrays = {method: stack.on_cine(getattr(it, output)) for method, it in results.items()}
            layers = [_layer(image, axes, method, output, arrays[method]) for method in results]
            if len(layers) == 1:
                self._showcase.add(layers[0])
            else:
                self._showcase.side_by_side(image, [[layer] for layer in layers])
            return " ".join(
                f"{method.capitalize()}: {it.summary()}" for method, it in results.items()
            )

        return Work(steps, show, [image])

    def export(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the curves of the last run as CSV; after a comparison, the multiframe ones."""
        if not self._results:
            raise CinetrackError("Track ridges first.")
        write_csv(path, *next(iter(self._results.values())).table(), overwrite=overwrite)

    def clear(self) -> None:
        """Remove the result's layers, but for any that were painted on, and end a comparison."""
        self._showcase.clear()
        self._results = {}

    def image_switched(self) -> None:
        self._results = {}

    def _compare(self) -> None:
        method = self.method.value
        self.run(method="both")
        self.method.value = method

    def _rank_as_seed(self, layer: Any) -> tuple[bool, ...] | None:
        merit = self.workspace.pairing.merit(layer, self.workspace.image)
        return None if merit is None or named_like_truth(layer) else (layer.visible,)


def _layer(image: Any, axes: Axes, method: RidgeMethod, output: str, array: Array) -> Any:
    name = f"{method} ridges"
    if output == "probability":
        look: dict[str, Any] = {
            "colormap": "yellow",
            "blending": "additive",
            "contrast_limits": (0, 1),
        }
        return Image(
            axes.from_cine(array), name=name, rgb=False, **look, **placed_like(image, axes)
        )
    level, upright = _COLOURS[method]
    colours = DirectLabelColormap(color_dict={0: "transparent", 1: level, None: upright})
    look = {"colormap": colours if output == "labels" else None, "opacity": 1}
    return labels_layer_like(image, array, name, axes, **look)
