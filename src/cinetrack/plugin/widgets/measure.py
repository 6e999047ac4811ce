"""The "Measure" widget: the volume curve, cardiac function, and the exports."""

from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtGui import QColor

from cinetrack import Calibration, Case, Cine, CinetrackError, Measurements, MeasureOptions, measure
from cinetrack.heart import ROLE_TITLES
from cinetrack.plugin.qt.controls import Column, Folded, Paragraph, labelled, main_button, row
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.plugin.qt.plots import DOUBT_COLOUR, Legend, TextTable
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.outlines_panel import OutlinesPanel
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import is_bound, misfits
from cinetrack.progress import ProgressCallback

_MOST_CURVES = 12
# Long enough for a stroke and the tracking that follows it to be measured once.
_SETTLE_MS = 300
_BODY = ("height_cm", "weight_kg")
_LABEL_FIELDS = {f"{role}_label" for role in ROLE_TITLES}


class MeasureWidget(OutlinesPanel):
    """Measures the chosen outlines, and again whenever they change.

    `run` takes image, axes, channel, labels, options (those of `MeasureOptions`) and calibration
    (those of `Calibration`), and its job gives the `Measurements`.
    """

    key = "measure"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.form = ParamsForm(MeasureOptions, elsewhere=_BODY)
        self.calibration = ParamsForm(Calibration, files=False)
        self.inputs |= {"options": self.form, "calibration": self.calibration}
        for name in _BODY:
            self.form.fields[name].native.setPlaceholderText("optional")
        self.plot = self.frame_plot(height=150)
        self.legend = Legend()
        self.table = TextTable()
        self.warnings, self.withheld, self.conventions = Paragraph(), Paragraph(), Paragraph()
        self._buttons = row(
            main_button("Measure", self.run),
            self.export_button("CSV…", "function", "CSV (*.csv)", self.export),
            self.export_button("Report…", "function", "PDF (*.pdf);;PNG (*.png)", self.export),
            self.save_button(),
        )
        self.headline = Paragraph(bold=True)
        results = self.headline, self.plot, self.legend, self.warnings, self.table, self.withheld
        self._results = Column(*results)
        self._shown: Measurements | None = None
        #: Whether the forms hold choices that were made on this very image layer.
        self._hands_on = True
        self._settling = QTimer(self.native)
        self._settling.setSingleShot(True)
        self._settling.timeout.connect(self._measure_again)
        for form in self.form, self.calibration:
            form.on_edit(self._try_to_store_choices)
        self.listen(self.viewer.events.theme, self._draw_curves)
        self.lay_out(
            labelled(*self.source.widgets, self.outlines),
            self._buttons,
            self.saver,
            self._results,
            self.runner,
            labelled(*(self.form.fields[name] for name in _BODY)),
            Folded("Spacing and frame time", [self.calibration]),
            Folded("Labels, phases and heartbeat", [self.form, self.python_button]),
            Folded("Conventions", [self.conventions]),
        )
        self._clear()

    def prepare(self) -> Work:
        try:
            (image, layer), (case, cine) = self.chosen(), self._gather()
        except CinetrackError:
            self._clear()
            raise
        finally:
            self._settling.stop()
        on_show = self._on_show

        def show(measurements: Measurements) -> str:
            if on_show == self._on_show:
                self._show(measurements)
            return ""

        self._results.enabled = False
        return Work(partial(measure, case, cine), show, [image, layer])

    def export(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Measure the outlines as they are now, and write the tables (.csv) or the report."""

        def prepare() -> Work:
            write, on_show = partial(_export, Path(path), *self._gather(), overwrite), self._on_show
            return Work(write, lambda names: f"Wrote {names}." * (on_show == self._on_show))

        return self.saver.start(prepare)

    def image_switched(self) -> None:
        self.form.show_quietly(None)
        self.calibration.show_quietly(None)

    def case_switched(self) -> None:
        self._clear()
        self.runner.message.say("")
        case, layer, image = self.case_on_show(), self.outlines.value, self.workspace.image
        is_stray = case is not None and not is_bound(layer) and misfits(layer, image)
        inherits = self._hands_on and not is_stray
        self._hands_on = not (layer and image) or self.workspace.pairing.is_at_home(layer, image)
        if case and any(value is not None for _, value in [*case.options, *case.calibration]):
            self.form.show_quietly(case.options)
            self.calibration.show_quietly(case.calibration)
        elif not inherits:
            self.image_switched()
        else:
            # Other outlines of the same subject take over all but the label numbers.
            with suppress(CinetrackError):
                options = self.form.value
                self.form.show_quietly({k: options[k] for k in options.keys() - _LABEL_FIELDS})
                self._store_choices(unsaved=False)
        self.form.show_defaults(dict.fromkeys(self.form.fields.keys() - set(_BODY)))
        self.calibration.show_defaults(dict.fromkeys(self.calibration.fields), unknown="")

    def refresh(self) -> None:
        """Figures that no longer match the outlines are greyed until they are measured again."""
        self._results.enabled = False
        if self.in_front and self.outlines.value is not None:
            self._settling.start(_SETTLE_MS if self._shown else 0)

    def _measure_again(self) -> None:
        if self.runner.busy:  # A script may be waiting for that run.
            self._settling.start(_SETTLE_MS)
        elif self.in_front and self.outlines.value is not None:
            self.run()

    def _gather(self) -> tuple[Case, Cine]:
        self._store_choices()
        cine = cine_from_layer(self.chosen()[0])
        self.calibration.show_defaults(dict(Calibration.of(cine.geometry)), unknown="not given")
        return self.case(), cine

    def _store_choices(self, *, unsaved: bool = True) -> None:
        """The forms are only a view: what is typed goes to the case, and is saved with it."""
        image, layer = self.chosen()
        options = MeasureOptions(**self.form.value)
        calibration = Calibration(**self.calibration.value)
        case = self.case_on_show() or self.case()
        if [dict(options), dict(calibration)] != [dict(case.options), dict(case.calibration)]:
            choices = {"options": options, "calibration": calibration}
            self.workspace.change(layer, image, unsaved=unsaved, **choices)

    def _try_to_store_choices(self) -> None:
        # A value may be half typed. If it stays wrong, the next run says so.
        with suppress(CinetrackError):
            self._store_choices()
        self.refresh()

    def _clear(self) -> None:
        self._shown = None
        self._results.visible = False

    def _show(self, found: Measurements) -> None:
        self._shown, self._results.visible, self._results.enabled = found, True, True
        self.table.show_rows((), ((each.title, each.text) for each in found.figures.values()))
        fractions = [
            f"{role.upper()} {figure.text}"
            for role in ("lv", "rv")
            if (figure := found.figures.get(f"{role}_ef_percent"))
        ]
        self.headline.say(f"Ejection fraction: {', '.join(fractions)}" if fractions else "")
        self.warnings.say("\n".join(found.warnings), error=True)
        withheld: list[str] = list(found.withheld)
        if found.geometry.spacing_mm is None or found.geometry.frame_interval_ms is None:
            withheld.append("If you know the spacing or the frame time, type it below.")
        self.withheld.say("\n".join(withheld))
        self.conventions.say("\n".join(found.conventions))
        worked_out = ("end_diastole", "end_systole", "one_heartbeat", "view")
        self.form.show_defaults({name: getattr(found, name) for name in worked_out})
        self.form.show_defaults({f"{role}_label": found.roles.get(role, 0) for role in ROLE_TITLES})
        self._draw_curves()

    def _draw_curves(self) -> None:
        if (found := self._shown) is None:
            return
        title = f"{found.curve_title} ({found.curve_unit})"
        self.plot.start(found.geometry.shape[0], title, self.viewer.theme)
        entries = []
        for label in list(found.curves)[:_MOST_CURVES]:
            colour = _colour(self.outlines.value, label)
            self.plot.add_curve(found.curves[label], colour, found.doubtful_frames)
            entries.append((colour.name(), found.label_names[label]))
        if found.doubtful_frames:
            entries.append((DOUBT_COLOUR, "doubtful"))
        if len(found.curves) > _MOST_CURVES:
            entries.append(("grey", f"{len(found.curves) - _MOST_CURVES} more in the CSV"))
        for frame, text in (found.end_diastole, "ED"), (found.end_systole, "ES"):
            if frame is not None:
                self.plot.add_mark(frame, f"{text} {frame}")
        self.legend.show_entries(entries)
        self.follow_slider()


def _export(path: Path, case: Case, cine: Cine, overwrite: bool, progress: ProgressCallback) -> str:
    from cinetrack.figures.report import write_report
    from cinetrack.io.tables import write_measurements

    measurements = measure(case, cine, progress=progress)
    if path.suffix.lower() == ".csv":
        written = write_measurements(path, measurements, overwrite=overwrite)
        return ", ".join(each.name for each in written)
    # Not the layer's name, which may be the patient's.
    write_report(path, measurements, case.labels, cine, title=path.stem, overwrite=overwrite)
    return path.name


def _colour(layer: Any, label: int) -> QColor:
    """The label's colour in the layer, at a lightness that shows on either theme."""
    colour = QColor.fromRgbF(*map(float, layer.colormap.map(label)[:3]))
    return QColor.fromHslF(max(colour.hslHueF(), 0), colour.hslSaturationF(), 0.58)
