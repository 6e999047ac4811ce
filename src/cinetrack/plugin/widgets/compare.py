"""The "Compare SRS with SRS+DP" widget."""

from functools import partial
from os import PathLike
from typing import Any

from napari.layers import Labels

from cinetrack import CinetrackError, Comparison, compare
from cinetrack.analysis.comparison import MAIN_SCORES, METHOD_TITLES, METHODS_SPELLED_OUT
from cinetrack.analysis.scores import SCORE_TITLES
from cinetrack.io.tables import write_csv
from cinetrack.plugin.qt.controls import Column, Menu, Paragraph, button, main_button, row
from cinetrack.plugin.qt.plots import Legend, TextTable
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.parts.comparison_layers import COLOURS, ComparisonLayers
from cinetrack.plugin.widgets.shared.choosers import LayerChoice
from cinetrack.plugin.widgets.shared.compiling import once_compiled
from cinetrack.plugin.widgets.shared.showing_panel import ShowingPanel
from cinetrack.plugin.widgets.shared.tracking_panel import TrackingPanel, how_tracked
from cinetrack.plugin.widgets.tools.brush import label_title
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import named_like_truth
from cinetrack.tracking.along import STEP, axis_for

_VIEWS = [(view, view) for view in ("overlaid", "side by side")]
#: A third view, which is on offer once there is an explanation.
_WHY = "why they differ"
_SCORES_EXPLAINED = (
    "Dice is the overlap with the truth, from 0 to 1. The mean and the largest distance are from "
    "each outline to the true one. All three are averaged over the outlines."
)


class CompareWidget(ShowingPanel[ComparisonLayers], TrackingPanel):
    """Runs both methods, shows them as layers and, given a truth, scores them.

    `run` takes image, axes, channel, labels, frame, whole_frames, preset, along, params, truth and
    view ("overlaid" or "side by side"), and its job gives the `Comparison`.
    """

    key = "compare"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.truth = LayerChoice(self.viewer, Labels, "Truth", self._rank_as_truth)
        self.view = Menu("View", _VIEWS)
        self.inputs |= {"truth": self.truth, "view": self.view}
        self.scored_label = Menu("Label", tooltip="The label whose scores are shown")
        self.legend = Legend()
        self.verdict, self.difference = Paragraph(bold=True), Paragraph()
        self.table = TextTable()
        self.plots = {name: self.frame_plot(height=120) for name in MAIN_SCORES}
        self.notes = Paragraph()
        export = self.export_button("CSV…", "scores", "CSV (*.csv)", self.export)
        self._scores = Column(row(self.scored_label, export), *self.plots.values(), self.notes)
        where = "Go to the frame and slice where most pixels differ"
        why = "Show the flow, the prediction and the observation of the slice in view"
        self._jump = button("Largest difference", self.go_to_largest_difference, where)
        self._results = Column(
            self.verdict,
            self.table,
            self.difference,
            row(self._jump, button("Why they differ", self.explain, why)),
            self.legend,
            self._scores,
        )
        methods = (f"{METHOD_TITLES[key]}: {text}" for key, text in METHODS_SPELLED_OUT.items())
        clear = button("Clear", self.clear, "Remove the comparison's layers and show yours again")
        self.view.changed.connect(self._show_layers)
        self.view.changed.connect(lambda: self.runner.message.say(""))
        self.scored_label.changed.connect(self._show_scores)
        self.listen(self.viewer.events.theme, self._show_scores)
        self.lay_out(
            Paragraph("\n".join(methods)),
            self.choosers(self.truth, self.view),
            row(main_button("Compare", self.run), clear),
            self._results,
            self.expert_settings(),
            messages=[self.compiling],
        )
        self._results.visible = False

    def prepare(self) -> Work:
        image, axes = self.source.chosen()
        cine, seed = cine_from_layer(image, axes), self.seed()
        truth = self.truth.value and self.workspace.case(self.truth.value, image)
        settings = {"preset": self.preset.value, "params": self.params.value}
        along = axis_for(cine.shape, self.along.value)
        run = partial(compare, cine, seed, truth, along=along, **settings)
        if self.view.value == _WHY:
            self.view.value = "overlaid"

        def show(comparison: Comparison) -> str:
            self.clear()
            self.workspace.choose(image)
            true_labels = truth.labels if truth else None
            self._shown = ComparisonLayers(self.workspace, image, seed, comparison, true_labels)
            self.plots_slices = along == "slices"
            self.go_to_largest_difference()
            self._show_layers()
            self._offer_labels(comparison)
            self._show_scores()
            self.difference.say(comparison.difference)
            self._jump.enabled = comparison.largest_difference is not None
            self._results.visible = True
            return how_tracked(comparison.results["srs"])

        return Work(once_compiled(run), show, [image])

    def go_to_largest_difference(self) -> None:
        """Move the sliders to the plane where most pixels differ."""
        if place := self._compared().comparison.largest_difference:
            self.workspace.go_to(*place)

    def clear(self) -> None:
        super().clear()
        self.view.fill(_VIEWS, self.view.value)

    def image_switched(self) -> None:
        super().image_switched()
        self.view.fill(_VIEWS, self.view.value)

    def explain(self) -> Job:
        """Show SRS+DP's prediction and observation of the sequence in view, over both results."""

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
                shown.explained = explanation, index
                self.view.fill([*_VIEWS, (_WHY, _WHY)], _WHY)
                self._show_layers()
                step = STEP[run.along]
                return (
                    f"{name} {index} only. SRS+DP weighs its prediction from earlier {step}s "
                    "against what it observes. Arrows show the flow."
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
            why = self.view.value == _WHY
            if why:
                self._shown.show_why()
            else:
                self._shown.show(side_by_side=self.view.value == "side by side")
            keys = [*METHOD_TITLES, *["truth"] * bool(self._shown.comparison.scores)]
            keys += ["disagreement", *["prediction", "observation"] * why]
            titles: dict[Any, str] = dict(METHOD_TITLES)
            self.legend.show_entries((COLOURS[key], titles.get(key, key)) for key in keys)

    def _offer_labels(self, comparison: Comparison) -> None:
        self._scores.visible = bool(comparison.scores)
        if comparison.scores:
            names = self._compared().seed.label_names
            labels = comparison.scores["srs"].label_numbers
            entries = [(label_title(label, names), label) for label in labels]
            self.scored_label.fill([("all labels", None), *entries], self.scored_label.value)

    def _show_scores(self) -> None:
        if self._shown is None:
            return
        comparison, label = self._shown.comparison, self.scored_label.value
        self.verdict.say(comparison.verdict(label))
        header, rows = comparison.summary(label)
        self.table.show_rows(header, (list(map(str, cells)) for cells in rows))
        if not comparison.scores:
            return
        steps, first = comparison.disagreement.shape[self.plots_slices], comparison.scores["srs"]
        for name, plot in self.plots.items():
            title = "Dice" if name == "f" else f"{SCORE_TITLES[name].split()[0]} ({first.unit})"
            plot.start(steps, title, self.viewer.theme)
        for method, scores in comparison.scores.items():
            per_step = (scores.per_slice if self.plots_slices else scores.per_frame)(label)
            for name, plot in self.plots.items():
                values = [getattr(per_step.get(i), name, float("nan")) for i in range(steps)]
                plot.add_curve(values, COLOURS[method])
        self.notes.say(" ".join([_SCORES_EXPLAINED, *first.notes]))
        self.follow_slider()
