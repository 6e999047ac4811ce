"""The "Measure" widget: the volume curve, cardiac and regional function, and the exports."""

from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from cinetrack import Calibration, Case, Cine, CinetrackError, Measurements, MeasureOptions, measure
from cinetrack.analysis.measuring.regional import OMISSIONS
from cinetrack.figures.look import plotted_size
from cinetrack.heart import ROLE_TITLES
from cinetrack.plugin.qt.controls import (
    Column,
    Folded,
    Paragraph,
    Tabs,
    labelled,
    main_button,
    row,
    single_shot,
    still_exists,
)
from cinetrack.plugin.qt.form import ParamsForm
from cinetrack.plugin.qt.plots import DOUBT_COLOUR, Legend, TextTable
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.parts.wall_page import WallPage
from cinetrack.plugin.widgets.shared.doubts import headline_of
from cinetrack.plugin.widgets.shared.outlines_panel import REPORT_FILES, OutlinesPanel
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import is_bound, misfits
from cinetrack.progress import ProgressCallback
from cinetrack.tracking.result import DOUBTFUL

_MOST_CURVES, _MOST_BEATS = 12, 40
# Long enough for a stroke and the tracking that follows it to be measured once.
_SETTLE_MS = 300
_BODY = ("height_cm", "weight_kg")
_OPTIONAL = ("subject_code", *_BODY)
_SEGMENTS = ("rotation", "septum_start_deg", "septum_end_deg", "basal_slice", "apical_slice")
_OF_BEATS = {
    "heart_rate_bpm": "bpm",
    "lv_ef_percent": "EF %",
    "lv_fac_percent": "FAC %",
    "lv_gcs_percent": "GCS %",
    "lv_gls_percent": "GLS %",
}
_LABEL_FIELDS = {f"{role}_label" for role in ROLE_TITLES}


class MeasureWidget(OutlinesPanel):
    """Measures the chosen outlines, and again whenever they change.

    `run` takes image, axes, channel, labels, options (those of `MeasureOptions`), calibration
    (those of `Calibration`), page ("volumes", "wall" or "details") and the wall's show, value and
    overlay. Its job gives the `Measurements`.
    """

    key = "measure"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.form = ParamsForm(MeasureOptions, elsewhere=(*_OPTIONAL, *_SEGMENTS))
        self.calibration = ParamsForm(Calibration, files=False)
        self.inputs |= {"options": self.form, "calibration": self.calibration}
        for name in _OPTIONAL:
            self.form.fields[name].native.setPlaceholderText("optional")
        self.plot = self.frame_plot(height=150)
        self.legend = Legend()
        self.table = TextTable()
        self.warnings, self.withheld, self.conventions = Paragraph(), Paragraph(), Paragraph()
        self._buttons = row(
            main_button("Measure", self.run),
            self.export_button("CSV…", self._file_name, "CSV (*.csv)", self.export),
            self.export_button("Report…", self._file_name, REPORT_FILES, self.export),
            self.save_button(),
        )
        self.checked = CheckBox(
            text="I have checked these outlines",
            tooltip="Saved with them and shown in the report, until they are changed",
        )
        self.checked.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.checked.native.clicked.connect(lambda on: self.runner.attempt(lambda: self.accept(on)))
        self.headline = Paragraph(bold=True)
        self.beats = TextTable()
        self.wall = WallPage(self, self._choose)
        placing = Folded("Segments", [labelled(*map(self.form.fields.__getitem__, _SEGMENTS))])
        self._wall_warnings, self._wall_withheld = Paragraph(), Paragraph()
        self._not_cardiac = Paragraph()
        self._body = labelled(*(self.form.fields[name] for name in _BODY))
        self._figures = Column(
            self.plot, self.legend, self.warnings, self.table, self.beats, self.withheld
        )
        pages = {
            "volumes": Column(self._figures),
            "wall": Column(self.wall, placing, self._wall_withheld, self._wall_warnings),
            "details": Column(
                self._body,
                Folded("Spacing and frame time", [self.calibration]),
                Folded("Labels, phases and heartbeat", [self.form, self.python_button]),
                Folded("Conventions", [self.conventions]),
                self._not_cardiac,
            ),
        }
        self.page = Tabs(pages)
        self.page.currentChanged.connect(lambda _: self._page_turned())
        self.inputs |= {"show": self.wall.quantity, "value": self.wall.feature}
        self.inputs |= {"overlay": self.wall.overlay, "page": self.page}
        self._is_covered = False
        self._shown: Measurements | None = None
        #: Whether the forms hold choices that were made on this very image layer.
        self._hands_on = True
        self._settling = single_shot(self, self._measure_again)
        for form in self.form, self.calibration:
            form.on_edit(self._try_to_store_choices)
        self.listen(self.viewer.events.theme, self._draw_curves)
        self.listen(self.viewer.events.theme, self.wall.draw)
        self._start_here = Column(
            Paragraph("There are no outlines to measure yet."),
            row(
                self.next_button("◂ Outline", "outline"),
                self.next_button("◂ Long axes", "long axes"),
            ),
        )
        self.lay_out(
            labelled(*self.source.widgets, self.outlines, self.form.fields["subject_code"]),
            self._buttons,
            self.checked,
            Column(self.headline, self.page, *pages.values()),
            self._start_here,
        )
        self._clear()

    def prepare(self, *, regional: bool = True) -> Work:
        """Without `regional`, the work shows the volumes and then starts a whole run."""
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
                if not regional:
                    self._wall_withheld.say("The wall is not measured yet.")
                if not regional and not self._settling.isActive():
                    self.run()
                    self._grey_out(False)
            return ""

        self._grey_out(True)
        return Work(partial(measure, case, cine, regional=regional), show, [image, layer])

    def export(self, path: str | PathLike[str], *, overwrite: bool = False) -> Job:
        """Measure the outlines as they are now, and write the tables (.csv) or the report."""

        def prepare() -> Work:
            write, on_show = partial(_export, Path(path), *self._gather(), overwrite), self._on_show
            return Work(write, lambda names: f"Wrote {names}." * (on_show == self._on_show))

        return self.saver.start(prepare)

    def accept(self, is_accepted: bool = True) -> None:
        """Record that a reader has checked the outlines as they are now, or take that back."""
        image, layer = self.chosen()
        case = self.case()
        case = case.reviewed("accepted" if is_accepted else "unreviewed", case.review.remark)
        self.workspace.change(layer, image, review=case.review)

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
        self.form.show_defaults(dict.fromkeys(self.form.fields.keys() - set(_OPTIONAL)))
        self.calibration.show_defaults(dict.fromkeys(self.calibration.fields), unknown="")

    def refresh(self) -> None:
        """Figures that no longer match the outlines are greyed until they are measured again."""
        if self.wall.is_adding_layers:
            return
        self._grey_out(True)
        self._start_here.visible = self.outlines.value is None
        case = self.case_on_show()
        self.checked.native.setChecked(case is not None and case.review.status == "accepted")
        if self.in_front and self.outlines.value is not None:
            self._settling.start(_SETTLE_MS if self._shown else 0)

    def follow_slider(self) -> None:
        super().follow_slider()
        self.wall.follow_slider()

    def covered(self) -> None:
        """The other widgets work on the user's own layers."""
        self._is_covered = True
        self._show_page()

    def closed(self) -> None:
        if still_exists(self):
            self.covered()

    def raised(self) -> None:
        super().raised()
        self._is_covered = False
        self._show_page()

    def _file_name(self) -> str:
        """One subject's figures are not offered the name of another's."""
        return f"{self.form.fields['subject_code'].value or self.source.chosen()[0].name} figures"

    def _page_turned(self) -> None:
        """At end diastole nothing has moved, so the wall would have the colour of a dead one."""
        self._show_page()
        found = self._shown
        if self.page.value == "wall" and found and found.end_systole is not None:
            frame, z = self.workspace.in_view()
            if frame == found.end_diastole:
                self.workspace.go_to(found.region_records.own_frames(found.end_systole, z), z)

    def _show_page(self) -> None:
        self.wall.set_seen(self.page.value == "wall" and not self._is_covered)

    def _choose(self, choices: dict[str, Any]) -> None:
        """Put these in the form, as if they were typed. None takes a choice back."""
        for name, value in choices.items():
            self.form.fields[name].value = "" if value is None else str(value)

    def _measure_again(self) -> None:
        if self.runner.busy:  # A script may be waiting for that run.
            self._settling.start(_SETTLE_MS)
        elif self.in_front and self.outlines.value is not None:
            # Strain takes longest, above all on first use, so an empty page does not wait for it.
            self.runner.start(partial(self.prepare, regional=self._shown is not None))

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
        self.headline.say("")
        self._not_cardiac.say("")
        self._figures.visible = self.wall.visible = False
        self.wall.show_measurements(None)

    def _grey_out(self, is_stale: bool) -> None:
        for widget in self.headline, self._figures, self.wall:
            widget.enabled = not is_stale

    def _show(self, found: Measurements) -> None:
        self._shown, self._figures.visible = found, True
        self._grey_out(False)
        # The cardiac controls stay out of the way of a cell or a video.
        self.page.offer("wall", "wall" in found.roles)
        self.page.setTabText(0, f"{found.curve_title}s")
        self._body.visible = bool(found.roles)
        self.table.show_rows((), ((each.title, each.text) for each in found.figures.values()))
        self.headline.say(headline_of(found))
        self.beats.show_rows(*_beat_rows(found))
        self.warnings.say("\n".join(found.cautions), error=True)
        case = self.case_on_show()
        is_other = case and case.preset in ("video", "volume") and not case.told_roles
        aside = [note for note in found.withheld if is_other and note.kind == "not-a-heartbeat"]
        self._not_cardiac.say("\n".join(aside))
        withheld: list[str] = [note for note in found.withheld if note not in aside]
        if found.geometry.spacing_mm is None or found.geometry.frame_interval_ms is None:
            withheld.append("If you know the spacing or the frame time, type it under Details.")
        self.withheld.say("\n".join(withheld))
        self.conventions.say("\n".join(found.conventions))
        phases = ("end_diastole", "end_systole", "rv_end_diastole", "rv_end_systole")
        worked_out = (*phases, "one_heartbeat", "view")
        self.form.show_defaults({name: getattr(found, name) for name in worked_out})
        self.form.show_defaults({f"{role}_label": found.roles.get(role, 0) for role in ROLE_TITLES})
        self._draw_curves()
        self._show_wall(found)

    def _show_wall(self, found: Measurements) -> None:
        withheld = [note for note in found.withheld if note.kind in OMISSIONS]
        hint = ['Choose under "Segments", below.'] * bool(withheld and found.regional)
        self._wall_withheld.say(
            "\n".join([*withheld, *hint] if withheld or found.regional else found.withheld)
        )
        self._wall_warnings.say("\n".join(found.warnings), error=True)
        self.wall.native.setHidden(found.regional is None)
        self.wall.show_measurements(found)
        defaults: list[Any] = [None] * len(_SEGMENTS)
        if layout := found.regional and found.regional.layout:
            ends = (
                (layout.slices[0], layout.slices[-1]) if layout.segments[0].level else (None, None)
            )
            defaults = [layout.rotation, *(round(angle) for angle in layout.septum_deg), *ends]
        self.form.show_defaults(dict(zip(_SEGMENTS, defaults, strict=True)), unknown="not known")

    def _draw_curves(self) -> None:
        if (found := self._shown) is None:
            return
        title, factor = plotted_size(found)
        self.plot.start(found.geometry.shape[0], title, self.viewer.theme)
        entries, layer, case = [], self.outlines.value, self.case_on_show()
        self.workspace.canvas.colour(layer, found.roles)
        for label in list(found.curves)[:_MOST_CURVES]:
            colour = QColor.fromRgbF(*map(float, layer.colormap.map(label)[:3]))
            # A chamber's curve is not marked for another's doubt.
            own = case.label_doubt.get(label) if case else None
            marked = [t for t in found.doubtful_frames if own is None or own[t].max() > DOUBTFUL]
            self.plot.add_curve(factor * found.curves[label], colour, marked)
            entries.append((colour.name(), found.label_names[label]))
        if found.doubtful_frames:
            entries.append((DOUBT_COLOUR, "needs a look"))
        if len(found.curves) > _MOST_CURVES:
            entries.append(("grey", f"{len(found.curves) - _MOST_CURVES} more in the CSV"))
        for beat in found.beats[:_MOST_BEATS]:
            self.plot.add_mark(beat.frames[0], "")
        if not found.beats:
            self.plot.add_phases(found.end_diastole, found.end_systole)
        self.legend.show_entries(entries)
        self.follow_slider()


def _beat_rows(found: Measurements) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the first beats' main figures; the CSV has them all."""
    keys = [key for key in _OF_BEATS if key in found.figures]
    rows = [
        [f"{beat.frames[0]}–{beat.frames[-1]}"]
        + [beat.figures[key].number if key in beat.figures else "" for key in keys]
        for beat in found.beats[:_MOST_BEATS]
    ]
    return ["Beat's frames", *map(_OF_BEATS.__getitem__, keys)], rows


def _export(path: Path, case: Case, cine: Cine, overwrite: bool, progress: ProgressCallback) -> str:
    from cinetrack.figures.report import write_report
    from cinetrack.io.tables import write_measurements

    measurements = measure(case, cine, progress=progress)
    if path.suffix.lower() == ".csv":
        written = write_measurements(path, measurements, overwrite=overwrite)
        return ", ".join(each.name for each in written)
    write_report(path, measurements, case, cine, overwrite=overwrite)
    return path.name
