"""The part of the "Long axes" widget that puts views together: their figures, the cut, saving."""

from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog, QMessageBox

from cinetrack import Case, CinetrackError, Study, StudyMeasurements, measure_study, write_study
from cinetrack.axes import Axes
from cinetrack.io.studies import INDEX, frames_of_reference, view_paths
from cinetrack.long_axis.landmarks import VIEW_NAMES
from cinetrack.plugin.qt.controls import (
    Column,
    Paragraph,
    button,
    labelled,
    main_button,
    row,
    single_shot,
    still_exists,
)
from cinetrack.plugin.qt.plots import TextTable
from cinetrack.plugin.runner import Job, Runner, Work
from cinetrack.plugin.widgets.shared.choosers import LayerChoice
from cinetrack.plugin.widgets.shared.opening import open_paths
from cinetrack.plugin.widgets.shared.outlines_panel import REPORT_FILES, OutlinesPanel
from cinetrack.plugin.widgets.slices import show_all_slices
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.other_views import cut_each_other
from cinetrack.plugin.workspace.pairing import named_like_truth
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.study.planes import SHORT_AXIS, is_placed, view_name
from cinetrack.study.study import is_same_heart

_SETTLE_MS = 300


class StudySection(Column):
    """A menu for each view. Unasked, it takes only outlines that lie in the heart on show."""

    def __init__(self, panel: OutlinesPanel) -> None:
        self._panel, self._workspace = panel, panel.workspace
        self.views = {
            name: LayerChoice(panel.viewer, Labels, name.capitalize(), partial(self._rank, name))
            for name in (*VIEW_NAMES, SHORT_AXIS)
        }
        self.runner, self._measurer = Runner(), Runner()
        self.table, self.remarks, self._withheld = TextTable(), Paragraph(), Paragraph()
        self._verdict = Paragraph()
        self._candidates: object = None
        super().__init__(
            labelled(*self.views.values()),
            main_button("Cut the stack at the valves", self.cut),
            row(
                button("Take the cut back", self.uncut, "Let the tracker judge the base"),
                panel.export_button("Report…", "study", REPORT_FILES, self.export),
            ),
            row(
                panel.saver.button("Save study…", self._ask_to_save, "All views and the figures"),
                panel.saver.button("Open study…", self._ask_to_open, "Open its images first"),
            ),
            self._verdict,
            self.table,
            self.remarks,
            self._withheld,
            self._measurer,
        )
        self._settling = single_shot(self, self._measure_again)
        for menu in self.views.values():
            menu.changed.connect(self.measure_soon)
        self._show(None)

    def follow(self) -> None:
        """Pick afresh when other views could be picked; until then the user's choice stays."""
        layers = [layer for layer in self._panel.viewer.layers if isinstance(layer, Labels)]
        ranks = [
            (one.unique_id, name, self._rank(name, one)) for one in layers for name in self.views
        ]
        candidates = [(layer, name) for layer, name, rank in ranks if rank is not None]
        afresh, self._candidates = candidates != self._candidates, candidates
        before = self._chosen()
        for menu in self.views.values():
            menu.follow_layers(None, afresh=afresh)
        if self._chosen() != before:
            self.measure_soon()

    def measure_soon(self, _: Any = None) -> None:
        if still_exists(self):
            self._measurer.cancel("")
            self.table.setEnabled(False)
            self._settling.start(_SETTLE_MS)

    def measure(self) -> Job:
        """Show the figures of the chosen views. The job gives the `StudyMeasurements`."""

        def prepare() -> Work:
            self._settling.stop()
            self._show(None)
            study = self._study(stack_needs_run=True)
            return Work(lambda **_: measure_study(study), self._show)

        return self._measurer.start(prepare)

    def cut(self) -> Job:
        """Track the chosen stack, ended at the valves. The job gives the `Study`."""

        def prepare() -> Work:
            study = self._study()
            image, layer = self._stack()
            put = partial(self._put, layer, image, axes_of(image), study.short_axis)

            def show(done: Study) -> str:
                put(done.views[SHORT_AXIS])
                return "The stack now ends at the valves."

            return Work(partial(study.cut, cine_from_layer(image)), show, [image, layer])

        return self.runner.start(prepare)

    def uncut(self) -> Job:
        """Track the chosen stack without the valves. The job gives its `Case`."""

        def prepare() -> Work:
            image, layer = self._stack()
            case, cine = self._workspace.case(layer, image), cine_from_layer(image)
            if not case.given_shares:
                raise CinetrackError(f"'{layer.name}' is not cut.")
            put = partial(self._put, layer, image, axes_of(image), case)

            def show(run: Case) -> str:
                put(run)
                return "The stack is no longer cut."

            return Work(partial(case.track, cine, shares={}), show, [image, layer])

        return self.runner.start(prepare)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Save the chosen views and their figures, as `write_study` does."""

        def prepare() -> Work:
            layers = self._chosen()
            for layer in layers.values():
                self._workspace.change(layer, self._home(layer), unsaved=False)
            study = self._study()

            def show(_: None) -> str:
                for name, layer in layers.items():
                    self._workspace.backups.mark_saved(layer, study.views[name])
                return f"Saved {Path(folder).name}."

            return Work(lambda **_: write_study(folder, study, overwrite=overwrite), show)

        return self._panel.saver.start(prepare)

    def export(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Write the report of the chosen views, as `write_study_report` does."""

        def prepare() -> Work:
            from cinetrack.figures.report import write_study_report

            study, layers = self._study(stack_needs_run=True), self._chosen()
            cines = {name: cine_from_layer(self._home(layers[name])) for name in study.views}
            write = partial(write_study_report, path, study, cines, overwrite=overwrite)
            return Work(lambda **_: write(), lambda _: f"Wrote {Path(path).name}.")

        return self._panel.saver.start(prepare)

    def open(self, folder: str | PathLike[str]) -> None:
        """Add a saved study's views as layers, each on its open images, and go to the stack."""
        viewer = self._panel.viewer
        earlier = list(viewer.layers)
        open_paths(viewer, list(map(str, view_paths(folder))))
        # With no stack of its own on open images, the menu may hold another heart's.
        if (layer := self.views[SHORT_AXIS].value) is not None and layer not in earlier:
            self._workspace.choose(self._home(layer))
            viewer.layers.selection.active = layer
            show_all_slices(viewer)

    def _stack(self) -> tuple[Any, Any]:
        """The stack's image and its outlines."""
        if (layer := self.views[SHORT_AXIS].value) is None:
            raise CinetrackError("Under Short-axis, choose the outlines of the stack.")
        return self._home(layer), layer

    def _put(self, layer: Any, image: Any, axes: Axes, before: Case | None, run: Case) -> None:
        """Show a run of the stack, ready for painting."""
        shown = self._workspace.show_run(layer, image, axes, before, run)
        self._workspace.choose(image)
        self._workspace.announce(shown, unsaved=True)
        self.views[SHORT_AXIS].value = self._panel.viewer.layers.selection.active = shown

    def _chosen(self) -> dict[str, Any]:
        return {name: menu.value for name, menu in self.views.items() if menu.value is not None}

    def _study(self, *, stack_needs_run: bool = False) -> Study:
        cases = []
        for name, layer in self._chosen().items():
            case = self._workspace.case(layer, self._home(layer))
            if view_name(case) != name:
                raise CinetrackError(f"'{layer.name}' is not the outlines of a {name} view.")
            cases += [case] * (case.tracked or not stack_needs_run)
        return Study.of(*cases)

    def _home(self, layer: Any) -> Any:
        if (image := self._workspace.pairing.home_among(layer, self._workspace.images)) is None:
            raise CinetrackError(f"The images of '{layer.name}' are not open.")
        return image

    def _rank(self, name: str, layer: Any) -> tuple[bool, ...] | None:
        case, image = tag_of(layer).case, self._workspace.image
        if case is None or image is None or view_name(case) != name or named_like_truth(layer):
            return None
        with suppress(CinetrackError):
            home = self._home(layer)
            is_here = home is image
            if is_here or (self._shares_coordinates(home, image) and self._meets(case, home)):
                return is_here, case.tracked
        return None

    def _shares_coordinates(self, *images: Any) -> bool:
        one, other = (frames_of_reference(cine_from_layer(image)) for image in images)
        return one == other

    def _meets(self, case: Case, home: Any) -> bool:
        """Whether `case`, on the image `home`, is of the heart in the image on show."""
        pairing, image = self._workspace.pairing, self._workspace.image
        here = [
            tag_of(one).case for one in self._panel.viewer.layers if pairing.is_at_home(one, image)
        ]
        if not any(here):
            return cut_each_other(cine_from_layer(home), cine_from_layer(image))
        return is_placed(case) and any(
            is_placed(own) and is_same_heart(own, case)
            for own in here
            if own is not None and (own.landmarks or case.landmarks)
        )

    def _measure_again(self) -> None:
        if self._chosen().keys() - {SHORT_AXIS}:
            self.measure()
        else:
            self._show(None)
            self._measurer.message.say("")

    def _show(self, found: StudyMeasurements | None) -> str:
        # The Measure widget has the rest of the stack's figures.
        stack = found.short_axis.figures if found and found.short_axis else {}
        self.table.setEnabled(True)
        self.table.show_rows(
            (),
            [
                (figure.title, figure.text)
                for key, figure in (found.figures.items() if found else ())
                if key not in stack or key in ("lv_edv_ml", "lv_ef_percent", "rv_ef_percent")
            ],
        )
        # Several views have so many warnings that they would push the figures off the screen.
        is_at_risk = found is not None and found.at_risk
        self._verdict.say("These figures are at risk: see below them." * is_at_risk, error=True)
        self.remarks.say("\n".join(found.cautions[is_at_risk:] if found else ()), error=True)
        self._withheld.say("\n".join(found.withheld if found else ()))
        return ""

    def _ask_to_save(self) -> None:
        if not (name := QFileDialog.getExistingDirectory(self.native, "A folder for the study")):
            return
        is_taken = (Path(name) / INDEX).exists()
        question = "Save study", "This folder holds a study already. Replace it?"
        if (
            not is_taken
            or QMessageBox.question(self.native, *question) == QMessageBox.StandardButton.Yes
        ):
            self.save(name, overwrite=is_taken)

    def _ask_to_open(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.native, "Open a saved study"):
            self.open(name)
