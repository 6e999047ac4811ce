"""The "Track ridges" widget."""

from os import PathLike
from typing import Any, get_args

from napari.layers import Image, Labels

from cinetrack import CinetrackError, RidgeParams, RidgeResult, io
from cinetrack.axes import Axes
from cinetrack.io.tables import write_csv
from cinetrack.plugin.qt.controls import Folded, Menu, Paragraph, button, labelled, main_button, row
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.plugin.runner import Work
from cinetrack.plugin.widgets.parts.ridge_corrections import RidgeCorrections
from cinetrack.plugin.widgets.shared.choosers import LayerChoice
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.widgets.shared.showcase import Showcase
from cinetrack.plugin.workspace.axes import plane_in_view
from cinetrack.plugin.workspace.grids import labels_on
from cinetrack.plugin.workspace.layers import (
    cine_from_layer,
    labels_layer_like,
    placed_like,
    ridge_colours,
)
from cinetrack.plugin.workspace.pairing import named_like_truth
from cinetrack.plugin.workspace.tags import retag, tag_of
from cinetrack.progress import ProgressCallback
from cinetrack.ridges.params import RidgeMethod
from cinetrack.ridges.tracker import Along, CineStack

_OUTPUTS = {
    "labels": "labels by direction",
    "identities": "labels by curve",
    "probability": "probabilities",
}
_LABEL_FILES = "NIfTI (*.nii.gz);;NRRD (*.nrrd);;TIFF (*.tif)"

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
        self.params = ParamsForm(RidgeParams, elsewhere=["polarity", "follow"])
        self.inputs |= {
            "seed": self.seed,
            "along": self.along,
            "method": self.method,
            "output": self.output,
            "params": self.params,
        }
        self._last: RidgeResult | None = None
        self._is_correctable = False
        self._showcase = Showcase(self.workspace)
        self.corrections = RidgeCorrections(self.workspace, self.runner, self.params)
        self.listen(self.workspace.case_changed, self.corrections.on_case_changed)
        self.listen(self.viewer.dims.events.point, self.corrections.show_place)
        polarity, follow = (self.params.fields[name] for name in ("polarity", "follow"))
        choices = self.seed, self.along, polarity, follow, self.method, self.output
        self.lay_out(
            Paragraph(
                "Paint a rough stroke along a ridge on any frame of a labels layer. With no "
                "contour, every ridge that lasts is followed."
            ),
            labelled(*self.source.widgets, *choices),
            main_button("Track ridges", self.run),
            button("Compare with single-frame", self._compare, "Show the two side by side"),
            row(
                self.export_button("Save…", "ridges", _LABEL_FILES, self.save),
                self.export_button("Curves as CSV…", "ridges", "CSV (*.csv)", self.export),
                button("Clear", self.clear, "Remove the result and show your layers again"),
            ),
            self.corrections,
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
                settings = dict(result.params) if len(result.widths_px) == 1 else params
            return results

        def show(results: Results) -> str:
            self.clear()
            self.workspace.choose(image)
            placed = [it.on_cine(stack.cine.shape, stack.place) for it in results.values()]
            layers = [_layer(image, axes, result, output) for result in placed]
            self._last = placed[0]
            self._is_correctable = len(layers) == 1 and output != "probability"
            if len(layers) == 1:
                if self._is_correctable:
                    retag(layers[0], ridges=placed[0])
                    self.corrections.expect(layers[0], image)
                self.workspace.pairing.move_home(layers[0], image)
                self._showcase.add(layers[0])
            else:
                self._showcase.side_by_side(image, [[layer] for layer in layers])
            return " ".join(
                f"{method.capitalize()}: {it.summary()}" for method, it in results.items()
            )

        return Work(steps, show, [image])

    def export(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the curves of the last run as CSV; after a comparison, the multiframe ones."""
        write_csv(path, *self._result().table(), overwrite=overwrite)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the labels of that run, and beside them all that is needed to reopen it."""
        layer, cine = self.corrections.layer, cine_from_layer(self.source.chosen()[0])
        io.write(path, self._result(), like=cine, overwrite=overwrite)
        if layer is not None and (case := tag_of(layer).case) is not None:
            self.workspace.backups.mark_saved(layer, case)

    def clear(self) -> None:
        """Remove the result's layers, but for any that were painted on, and end a comparison."""
        self._showcase.clear()
        self._last = None

    def image_switched(self) -> None:
        self._last = None

    def followed(self) -> None:
        self.corrections.follow()

    def _result(self) -> RidgeResult:
        """The last run, or the one that is being corrected, with its newest strokes."""
        layer = self.corrections.layer
        if self._last is not None and (layer is None or not self._is_correctable):
            return self._last
        self.corrections.take_strokes()
        return self.corrections.result

    def _compare(self) -> None:
        method = self.method.value
        self.run(method="both")
        self.method.value = method

    def _rank_as_seed(self, layer: Any) -> tuple[bool, ...] | None:
        merit = self.workspace.pairing.merit(layer, self.workspace.image)
        is_ours = tag_of(layer).ridges is not None
        return None if merit is None or is_ours or named_like_truth(layer) else (layer.visible,)


def _layer(image: Any, axes: Axes, result: RidgeResult, output: str) -> Any:
    # A copy, since the layer may be painted on.
    method, array = result.method, getattr(result, output).copy()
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
    look = {"colormap": ridge_colours(result) if output == "labels" else None, "opacity": 1}
    return labels_layer_like(image, array, name, axes, **look)
