"""The "Compare SRS with SRS+DP" widget."""

from functools import partial
from os import PathLike
from typing import Any

from napari.layers import Labels

from cinetrack import CinetrackError, Comparison, compare
from cinetrack.analysis.comparison import METHOD_TITLES
from cinetrack.io.tables import write_csv
from cinetrack.plugin.qt.controls import Column, Menu, Paragraph, button, main_button, row
from cinetrack.plugin.qt.plots import Legend, TextTable
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.brush import label_title
from cinetrack.plugin.widgets.choosers import LayerChoice
from cinetrack.plugin.widgets.comparison_layers import COLOURS, ComparisonLayers
from cinetrack.plugin.widgets.compiling import once_compiled
from cinetrack.plugin.widgets.showing_panel import ShowingPanel
from cinetrack.plugin.widgets.tracking_panel import TrackingPanel
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import named_like_truth
from cinetrack.tracking.along import STEP, axis_for, turned

_PLOTTED = {"f": "F", "mad": "MAD", "hd": "HD"}


class CompareWidget(ShowingPanel[ComparisonLayers], TrackingPanel):
    """Runs both methods, shows them as layers and, given a truth, scores them.

    `run` takes image, axes, channel, labels, frame, whole_frames, preset, along, params, truth and
    view ("overlaid" or "side by side"), and its job gives the `Comparison`.
    """

    key = "compare"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.truth = LayerChoice(self.viewer, Labels, "Truth", self._rank_as_truth)
        self.view = Menu("View", [(view, view) for view in ("overlaid", "side by side")])
        self.inputs |= {"truth": self.truth, "view": self.view}
        self.scored_label = Menu("Label", tooltip="The label whose scores are shown")
        self.legend = Legend()
        self.table = TextTable()
        self.plots = {name: self.frame_plot(height=96) for name in _PLOTTED}
        self.notes = Paragraph()
        export = self.export_button("CSV…", "scores", "CSV (*.csv)", self.export)
        choice = row(self.scored_label, export)
        self._scores = Column(choice, self.table, *self.plots.values(), self.notes)
        why = "Show the flow, the prediction and the observation of the slice in view"
        self._results = Column(
            row(
                button("Why they differ", self.explain, why),
                button("Clear", self.clear, "Remove the comparison's layers and show yours again"),
            ),
            self.legend,
            self._scores,
        )
        self.view.changed.connect(self._show_layers)
        self.scored_label.changed.connect(self._show_scores)
        self.listen(self.viewer.events.theme, self._show_scores)
        self.lay_out(
            self.choosers(self.truth, self.view),
            main_button("Compare", self.run),
            self._results,
            self.expert_settings(),
            messages=[self.compiling],
        )
        self._results.visible = False

    def prepare(self) -> Work:
        image, axes = self.source.chosen()
        cine, seed = cine_from_layer(image, axes), self.seed()
        truth = self.truth.value and self.workspace.case(self.truth.value, image).labels
        settings = {"preset": self.preset.value, "params": self.params.value}
        along = axis_for(cine.shape, self.along.value)
        run = partial(compare, cine, seed.anchors, truth, along=along, **settings)

        def show(comparison: Comparison) -> str:
            self.clear()
            self.workspace.choose(image)
            self._shown = ComparisonLayers(self.workspace, image, seed, comparison, truth)
            self.plots_slices = along == "slices"
            self._show_layers()
            self._offer_labels(comparison)
            self._results.visible = True
            differs = turned(comparison.disagreement, along).any(axis=(1, 2, 3))
            advice = "" if truth is not None else " Choose a truth to score them."
            return (
                f"The two differ on {differs.sum()} of {len(differs)} {STEP[along]}s, tracked "
                f"{comparison.results['srs'].how}.{advice}"
            )

        return Work(once_compiled(run), show, [image])

    def explain(self) -> Job:
        """Add SRS+DP's flow, prediction and observation on the sequence in view, as layers."""

        def prepare() -> Work:
            from cinetrack.tracking.explain import explain

            shown = self._compared()
            run = shown.comparison.results["srs-dp"]
            frame, z = self.workspace.in_view()
            name, index = ("Frame", frame) if run.along == "slices" else ("Slice", z)
            cine = cine_from_layer(shown.image, shown.axes)

            def show(explanation: Any) -> str:
                if shown is not self._shown:
                    return ""
                self.view.value = "overlaid"
                shown.explain(explanation, index)
                self._show_legend("prediction", "observation")
                return (
                    f"{name} {index}: SRS+DP weighs what it predicts from the past "
                    f"{STEP[run.along]}s against what it observes in this one. SRS has no "
                    "prediction."
                )

            settings = run.method, run.preset, run.params
            work = partial(explain, cine, run.anchors, index, *settings, along=run.along)
            return Work(work, show, [shown.image])

        return self.runner.start(prepare)

    def export(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the scores of each method, label and frame as CSV."""
        write_csv(path, *self._compared().comparison.frame_table(), overwrite=overwrite)

    def _compared(self) -> ComparisonLayers:
        if self._shown is None:
            raise CinetrackError("Compare first.")
        return self._shown

    def _rank_as_truth(self, layer: Any) -> tuple[bool, ...] | None:
        return self.rank(layer) if named_like_truth(layer) else None

    def _show_layers(self) -> None:
        super()._show_layers()
        if self._shown is not None:
            self._shown.show(side_by_side=self.view.value == "side by side")
            self._show_legend()

    def _show_legend(self, *more: str) -> None:
        keys = [*METHOD_TITLES, *["truth"] * bool(self._compared().comparison.scores)]
        titles: dict[Any, str] = dict(METHOD_TITLES)
        self.legend.show_entries(
            (COLOURS[key], titles.get(key, key)) for key in [*keys, "disagreement", *more]
        )

    def _offer_labels(self, comparison: Comparison) -> None:
        self._scores.visible = bool(comparison.scores)
        if comparison.scores:
            names = self._compared().seed.label_names
            labels = comparison.scores["srs"].label_numbers
            entries = [(label_title(label, names), label) for label in labels]
            self.scored_label.fill([("all labels", None), *entries], self.scored_label.value)
            self._show_scores()

    def _show_scores(self) -> None:
        if self._shown is None or not self._shown.comparison.scores:
            return
        comparison, label = self._shown.comparison, self.scored_label.value
        steps, unit = (
            comparison.disagreement.shape[self.plots_slices],
            comparison.scores["srs"].unit,
        )
        titles = [title if name == "f" else f"{title} {unit}" for name, title in _PLOTTED.items()]
        for plot, title in zip(self.plots.values(), titles, strict=True):
            plot.start(steps, title, self.viewer.theme)
        rows = []
        for method, scores in comparison.scores.items():
            per_step = (scores.per_slice if self.plots_slices else scores.per_frame)(label)
            overall = scores.overall(label)
            rows.append([METHOD_TITLES[method], *(f"{getattr(overall, n):.3f}" for n in _PLOTTED)])
            for name, plot in self.plots.items():
                values = [getattr(per_step.get(i), name, float("nan")) for i in range(steps)]
                plot.add_curve(values, COLOURS[method])
        self.table.show_rows(["", *titles], rows)
        self.notes.say(" ".join(comparison.scores["srs"].notes))
        self.follow_slider()
