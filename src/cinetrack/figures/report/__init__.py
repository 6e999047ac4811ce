"""The report of a measurement: its figures, what they rest on, and every slice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cinetrack import __version__
from cinetrack.analysis.belonging import check_images
from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.checks import headed_by_verdict, risks_among
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.measuring.regional import WALL_FIGURES
from cinetrack.case import Case, Review
from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.figures.fonts import legible
from cinetrack.figures.report.charts import draw_bullseyes, draw_curves, time_scale
from cinetrack.figures.report.long_axes import draw_long_axis, draw_long_axis_curves
from cinetrack.figures.report.origins import origins_told
from cinetrack.figures.report.paper import GREEN, GREY, MARGIN, RED, TEXT_WIDTH, Paper
from cinetrack.figures.report.pictures import draw_pictures
from cinetrack.io.atomic import PathLike, atomic_write
from cinetrack.study.measuring import measure_study
from cinetrack.study.planes import SHORT_AXIS, view_name
from cinetrack.study.study import Study
from cinetrack.tracking.result import TrackResult
from cinetrack.wording import counted, shortened

REPORT_SUFFIXES = (".pdf", ".png", ".svg")

#: The first of these figures that there are stand in large type.
_HEADLINE = (
    *("lv_ef_percent", "rv_ef_percent", "lv_fac_percent", "rv_fac_percent"),
    *("lv_edv_ml", "lv_esv_ml", "lv_biplane_ef_percent", "lv_gls_percent", "lv_mapse_mm"),
)
_MOST_HEADLINES, _LONGEST_CODE = 4, 80
_VERDICTS = {
    "unreviewed": ("Not reviewed.", "black"),
    "accepted": ("Accepted.", GREEN),
    "rejected": ("Rejected.", RED),
}
# In inches.
_ROW, _COLUMN_GAP, _TITLES = 0.135, 0.2, 1.0


def check_report_path(path: PathLike) -> None:
    """Refuse a name whose suffix is not that of a report."""
    if Path(path).suffix.lower() not in REPORT_SUFFIXES:
        raise CinetrackError(
            f"Cannot write {path}: a report's name ends in one of {', '.join(REPORT_SUFFIXES)}."
        )


def write_report(
    path: PathLike,
    measurements: Measurements,
    labels: Any,
    cine: Cine | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write the figures, curves, bull's-eyes and remarks, and pictures of `labels` on `cine`.

    `labels` is what was measured: an array, a result, which also tells what was automatic, drawn
    or corrected, or a case, which also has a review. A PDF has as many A4 pages as it takes, and a
    PNG or an SVG is one long sheet.
    """
    _write(path, measurements, labels, cine, overwrite)


def write_study_report(
    path: PathLike,
    study: Study,
    cines: Mapping[str, Cine] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write one report of all a study's views, as `write_report` does of one.

    `cines` has the images by the views' names, such as "short-axis". A view that it lacks has its
    outlines on black.
    """
    cines, stack = cines or {}, study.short_axis
    if unknown := cines.keys() - study.views.keys():
        raise CinetrackError(
            f"The study has no {min(unknown)} view, only {', '.join(study.views)}."
        )
    found = measure_study(study, cines.get(SHORT_AXIS))
    first = stack or study.long_axes[0]
    shown = found.laid_over(found.short_axis or measure(first))
    shown = replace(shown, **study.choices("subject_code"))

    def draw_others(paper: Paper) -> None:
        for view in study.long_axes[stack is None :]:
            draw_long_axis(paper, view, cines.get(view_name(view)))
        draw_long_axis_curves(paper, found.curves)

    _write(path, shown, first, cines.get(view_name(first)), overwrite, draw_others)


def _write(
    path: PathLike,
    measurements: Measurements,
    labels: Any,
    cine: Cine | None,
    overwrite: bool,
    draw_others: Callable[[Paper], None] | None = None,
) -> None:
    check_report_path(path)
    if isinstance(cine, Cine) and isinstance(labels, TrackResult):
        check_images(labels, cine)
    kind = Path(path).suffix[1:].lower()
    paper = Paper(paged=kind == "pdf")
    code = shortened(legible(measurements.subject_code or "")[0], _LONGEST_CODE)
    _draw_head(paper, code, measurements)
    _draw_standing(paper, measurements, labels)
    if measurements.figures:
        _draw_figures(paper, measurements)
    if measurements.geometry.shape[0] > 1:
        draw_curves(paper, measurements)
    if measurements.regional:
        draw_bullseyes(paper, measurements.regional)
    risks = risks_among(measurements.warnings)
    _draw_remarks(paper, "Warnings", [it for it in measurements.warnings if it not in risks], RED)
    is_long_axis = isinstance(labels, Case) and labels.landmarks is not None
    title = f"The {view_name(labels)} view" if is_long_axis else None
    draw_pictures(paper, measurements, labels, cine, title=title)
    if draw_others:
        draw_others(paper)
    _draw_remarks(paper, "Not reported", measurements.withheld)
    _draw_remarks(paper, "Conventions", measurements.conventions)
    footer = f"Made with cinetrack {__version__}. For research, not diagnosis."
    content = paper.finished(kind, code, footer)
    with atomic_write(path, overwrite=overwrite) as draft:
        draft.write_bytes(content)


def _draw_head(paper: Paper, code: str, found: Measurements) -> None:
    """The subject, the images and the main figures."""
    is_heart = any(figure.role for figure in found.figures.values())
    title = "Cardiac function" if is_heart else "Measurements"
    paper.top += 0.1
    paper.text(MARGIN, paper.top, title, 16, weight="bold")
    if code:
        paper.top += 0.25
        paper.text(MARGIN, paper.top, f"Subject {code}", 12, fit=TEXT_WIDTH)
    paper.top += 0.05
    paper.paragraph(_describe(found), 8, color=GREY)
    if not is_heart:
        return
    main = [found.figures[key] for key in _HEADLINE if key in found.figures][:_MOST_HEADLINES]
    rate = found.figures.get("heart_rate_bpm")
    cells = [(figure.title, figure.text) for figure in main]
    cells.append(("Heart rate", rate.text if rate else "not known"))
    paper.top += 0.52
    pitch = TEXT_WIDTH / (_MOST_HEADLINES + 1)
    for place, (name, value) in enumerate(cells):
        left = MARGIN + place * pitch
        paper.text(left, paper.top - 0.24, name, 7.5, fit=pitch - 0.1, color=GREY)
        paper.text(left, paper.top, value, 15, fit=pitch - 0.1)


def _describe(found: Measurements) -> str:
    geometry = found.geometry
    frames, slices, rows, columns = geometry.shape
    parts = [f"{counted(frames, 'frame')} × {counted(slices, 'slice')} × {rows} × {columns} pixels"]
    if geometry.spacing_mm is not None:
        parts.append(" × ".join(f"{step:.3g}" for step in geometry.spacing_mm if step) + " mm")
    if scale := time_scale(geometry):
        parts.append(f"{scale[0]:.4g} {scale[1]} a frame")
    return ", ".join(parts)


def _draw_standing(paper: Paper, found: Measurements, labels: Any) -> None:
    """How far the figures can be trusted: the review, the checks, and who made the outlines."""
    review = labels.review if isinstance(labels, Case) else Review()
    verdict, colour = _VERDICTS[review.status]
    rows = [("Review", f"{verdict} {review.remark}", colour)]
    if risks := risks_among(found.warnings):
        rows.append(("Checks", " ".join(headed_by_verdict(risks)), RED))
    elif found.figures:
        rows.append(("Checks", "No check puts the figures at risk.", "black"))
    rows += [(title, words, "black") for title, words in origins_told(labels, found)]
    paper.top += 0.05
    paper.heading("What the figures rest on", 1)
    for title, words, colour in rows:
        paper.make_room(0.4)
        paper.text(MARGIN, paper.top + 1.4 * 8 / 72, title, 8, color=GREY)
        paper.paragraph(words, 8, _TITLES, color=colour)


def _draw_figures(paper: Paper, found: Measurements) -> None:
    """Columns for the left ventricle, the rest and the wall, each index beside its figure."""
    figures = found.figures
    indices = {figure.index_of: figure for figure in figures.values()}
    columns: tuple[list[str], ...] = [], [], []
    for key, figure in figures.items():
        if figure.index_of is None:
            is_left = figure.role in ("lv", "wall")
            columns[2 if figure.quantity in WALL_FIGURES else not is_left].append(key)
    height, pitch = max(map(len, columns)) * _ROW, (TEXT_WIDTH + _COLUMN_GAP) / len(columns)
    paper.heading("Figures", height)
    for place, keys in enumerate(filter(None, columns)):
        left = MARGIN + place * pitch
        right = left + pitch - _COLUMN_GAP
        for row, key in enumerate(keys, 1):
            y, indexed = paper.top + row * _ROW, indices.get(key)
            weight = "bold" if figures[key].quantity == "ef" else "normal"
            end = right - 0.68 * bool(indexed)
            room = end - left - 0.062 * len(figures[key].text) - 0.12
            paper.text(left, y, figures[key].title, 7, fit=room, weight=weight)
            paper.text(end, y, figures[key].text, 7, ha="right", weight=weight)
            if indexed:
                paper.text(right, y, indexed.text, 6, ha="right", color=GREY)
    paper.top += height


def _draw_remarks(paper: Paper, title: str, remarks: Sequence[str], colour: str = "black") -> None:
    if remarks:
        paper.heading(title, 0.3)
    for remark in remarks:
        paper.paragraph(remark, 7.5, bullet=True, color=colour)
