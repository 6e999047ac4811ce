"""The one-page report of a measurement."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from cinetrack import __version__
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.measuring.regional import WALL_FIGURES
from cinetrack.analysis.measuring.regional.result import WHOLE, Regional
from cinetrack.analysis.measuring.regional.rings import direction_of
from cinetrack.analysis.measuring.regional.segments import LEVELS
from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.figures.bullseye import LEVEL_COLOURS, SIDES, Scale, wedges
from cinetrack.figures.look import label_colours
from cinetrack.figures.tiles import DOUBTFUL_COLOUR, Tiles, outlined_slices
from cinetrack.io.atomic import PathLike, atomic_write
from cinetrack.labels import spread
from cinetrack.wording import counted

REPORT_SUFFIXES = (".pdf", ".png", ".svg")

# Places are in inches from the top left of an A4 page.
_WIDTH, _HEIGHT, _MARGIN = 8.27, 11.69, 0.6
_TEXT_WIDTH = _WIDTH - 2 * _MARGIN
_ROW, _COLUMN, _FOOTER = 0.135, 2.62, 0.55
_TILE_PX = 110
_MOST_CURVES, _MOST_SLICES = 8, 7
_GREY, _RED = "#555555", "#a33000"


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
    title: str = "",
    overwrite: bool = False,
) -> None:
    """Write one page with the figures, curves, bull's-eyes, `labels` on `cine`, and remarks.

    `labels` is a result or an array. The page is A4, or longer if the remarks need it.
    """
    check_report_path(path)
    page = Figure((_WIDTH, _HEIGHT), dpi=150)
    _text(page, _MARGIN, 0.6, _cut(title, 48) or "Measurements", 15, weight="bold")
    _text(page, _MARGIN, 0.8, _describe(measurements), color=_GREY)
    top = _draw_figures(page, 1.05, measurements)
    top = _draw_curves(page, top + 0.15, measurements)
    if measurements.regional:
        top = _draw_bullseyes(page, top, measurements.regional)
    top = _draw_pictures(page, top, measurements, labels, cine)
    bottom = max(_draw_remarks(page, top + 0.12, measurements) + _FOOTER, _HEIGHT)
    footer = f"Made with cinetrack {__version__}. For research, not diagnosis."
    _text(page, _MARGIN, bottom - 0.4, footer, 7, color=_GREY)
    # Drawn in memory, because matplotlib would hide why a write to disk failed.
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        paper = Bbox.from_extents(0, _HEIGHT - bottom, _WIDTH, _HEIGHT)
        page.savefig(content, format=Path(path).suffix[1:].lower(), bbox_inches=paper)
    with atomic_write(path, overwrite=overwrite) as draft:
        draft.write_bytes(content.getbuffer())


def _text(page: Figure, x: float, y: float, words: str, size: float = 8.5, **style: Any) -> None:
    # Left to itself, matplotlib reads a user's "$" as the start of a formula.
    page.text(x / _WIDTH, 1 - y / _HEIGHT, words, size=size, parse_math=False, **style)


def _cut(words: str, most: int) -> str:
    words = " ".join(words.split())
    return words if len(words) <= most else f"{words[: most - 1]}…"


def _axes(page: Figure, x: float, y: float, width: float, height: float) -> Axes:
    return page.add_axes((x / _WIDTH, 1 - (y + height) / _HEIGHT, width / _WIDTH, height / _HEIGHT))


def _describe(measurements: Measurements) -> str:
    geometry = measurements.geometry
    frames, slices, rows, columns = geometry.shape
    parts = [f"{counted(frames, 'frame')} × {counted(slices, 'slice')} × {rows} × {columns} pixels"]
    if geometry.spacing_mm is not None:
        parts.append(" × ".join(f"{step:.3g}" for step in geometry.spacing_mm if step) + " mm")
    if geometry.frame_interval_ms is not None:
        parts.append(f"{geometry.frame_interval_ms:.4g} ms a frame")
    return ", ".join(parts)


def _draw_figures(page: Figure, top: float, measurements: Measurements) -> float:
    """Columns for the left ventricle, the rest and the wall, each index beside its figure."""
    figures = measurements.figures
    indices = {figure.index_of: figure for figure in figures.values()}
    columns: tuple[list[str], ...] = [], [], []
    for key, figure in figures.items():
        if figure.index_of is None:
            is_left = figure.role in ("lv", "wall")
            columns[2 if figure.quantity in WALL_FIGURES else not is_left].append(key)
    for place, keys in enumerate(filter(None, columns)):
        left = _MARGIN + place * _COLUMN
        for row, key in enumerate(keys):
            y, right = top + row * _ROW, min(left + _COLUMN - 0.15, _WIDTH - _MARGIN + 0.1)
            style: dict[str, Any] = {
                "weight": "bold" if figures[key].quantity == "ef" else "normal"
            }
            _text(page, left, y, figures[key].title, 7, **style)
            indexed = indices.get(key)
            _text(page, right - 0.7 * bool(indexed), y, figures[key].text, 7, ha="right", **style)
            if indexed:
                _text(page, right, y, indexed.text, 6, ha="right", color=_GREY)
    return top + max(map(len, columns)) * _ROW


def _draw_bullseyes(page: Figure, top: float, wall: Regional) -> float:
    quantities = wall.main_quantities()
    side, named = _TEXT_WIDTH / 5, wall.layout.rotation is not None
    for place, (title, quantity) in enumerate(quantities.items()):
        left, scale = _MARGIN + place * side, Scale.of(wall, quantity)
        axes = _axes(page, left, top + 0.05, side, side)
        for wedge in wedges(wall, wall.values[quantity.key], scale):
            axes.fill(*wedge.outline.T, facecolor=wedge.colour, edgecolor="white", linewidth=0.6)
            x, y = wedge.middle
            # No convention says where an unnamed sector lies, so the first one shows the letters.
            text = wedge.text if named or place else f"{wedge.segment.mark}\n{wedge.text}"
            axes.text(
                x, y, text, color=wedge.ink, size=5, ha="center", va="center", linespacing=0.9
            )
        for angle, name in SIDES.items() if named and not place else ():
            y, x = 1.08 * direction_of(angle)
            turn = -angle * (angle != 180)
            axes.text(x, y, name, rotation=turn, color=_GREY, size=5, ha="center", va="center")
        axes.set(xlim=(-1.14, 1.14), ylim=(1.14, -1.14))
        axes.set_axis_off()
        _text(page, left + side / 2, top, f"{title} ({quantity.unit})", 7.5, ha="center")
    weakest = f" Least shortening: {wall.weakest.title}." if wall.weakest else ""
    key = "Thickness at ED, strain at ES. Red: thin, weak or late. Grey: unreliable."
    _text(page, _MARGIN, top + side + 0.15, key + weakest, 6.5, color=_GREY)
    return top + side + 0.39


def _draw_curves(page: Figure, top: float, measurements: Measurements) -> float:
    strain, wall = measurements.strain, measurements.regional
    height, width = 1.1 if wall else 1.9, _TEXT_WIDTH - 0.5 if strain is None else 3.1
    sizes = _axes(page, _MARGIN + 0.5, top, width, height)
    colours = label_colours(measurements.curves, measurements.roles)
    shown = list(dict.fromkeys([*measurements.roles.values(), *measurements.curves]))[:_MOST_CURVES]
    for label in shown:
        name = _cut(measurements.label_names[label], 18)
        sizes.plot(measurements.curves[label], ".-", color=colours[label], label=f" {name}", ms=4)
    sizes.set_ylim(0, 1.08 * sizes.get_ylim()[1])
    _finish_plot(sizes, f"{measurements.curve_title} ({measurements.curve_unit})", measurements)
    if len(shown) < len(measurements.curves):
        sizes.plot([], " ", label=f"and {len(measurements.curves) - len(shown)} more labels")
    legend = sizes.legend(
        loc="upper left", bbox_to_anchor=(0, -0.36 / height), ncols=5, fontsize=7.5
    )
    legend.set_frame_on(False)
    for entry in legend.get_texts():
        entry.set_parse_math(False)
    if strain is not None:
        axes = _axes(page, _WIDTH - _MARGIN - 2.8, top, 2.8, height)
        if wall and (curves := wall.strains.get("mid_circumferential")):
            for segment in wall.reliable:
                axes.plot(curves[segment.key], color=LEVEL_COLOURS[segment.level], lw=0.5)
            axes.plot(curves[WHOLE], color="black")
            _finish_plot(axes, "Mid-wall strain (%)", measurements)
            for place, level in enumerate(level for level in LEVELS if level in curves):
                x, y = _WIDTH - _MARGIN - 0.9 + 0.33 * place, top + height + 0.35
                _text(page, x, y, level, 7, color=LEVEL_COLOURS[level], ha="center")
        else:
            axes.plot(strain, ".-", color=colours[measurements.roles["lv"]], ms=4)
            _finish_plot(axes, "LV strain (%)", measurements)
    return top + height + 0.74


def _finish_plot(axes: Axes, quantity: str, measurements: Measurements) -> None:
    for name, frame in ("ED", measurements.end_diastole), ("ES", measurements.end_systole):
        if frame is not None:
            axes.axvline(frame, color=_GREY, linestyle=":", linewidth=0.8)
            axes.text(frame, 1.02, name, transform=axes.get_xaxis_transform(), ha="center", size=8)
    if measurements.doubtful_frames:
        spans = [(frame - 0.5, 1.0) for frame in measurements.doubtful_frames]
        style = {"color": DOUBTFUL_COLOUR, "alpha": 0.2, "linewidth": 0, "label": "Doubtful"}
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **style)  # type: ignore[arg-type]
    axes.set_xlim(-0.5, measurements.geometry.shape[0] - 0.5)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel("Frame", size=8)
    axes.set_ylabel(quantity, size=8)
    axes.tick_params(labelsize=7.5)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_pictures(
    page: Figure, top: float, measurements: Measurements, labels: Any, cine: Cine | None
) -> float:
    """Two frames of a stack, slice by slice; or one slice, frame by frame."""
    outlined = np.unique(measurements.region_records.records["frame"])
    slices = outlined_slices(measurements, _MOST_SLICES)
    phases = {measurements.end_diastole: "End diastole", measurements.end_systole: "End systole"}
    frames = [frame for frame in phases if frame is not None]
    if len(slices) == 1:
        frames = sorted({*frames, *spread(outlined, 6 - len(frames))})
    frames = frames or spread(outlined, 2)
    tiles = Tiles(measurements, labels, cine, frames, slices, (_TILE_PX, _TILE_PX))
    rows = [[(frame, tile) for tile in tiles.of_frame(frame)] for frame in frames]
    if len(slices) == 1:
        rows = [[row[0] for row in rows]]
    pitch = min(_TEXT_WIDTH / len(rows[0]), 0.9 if measurements.regional else 1.2)
    width, height = (pitch - 0.04) * np.array(tiles.size) / max(tiles.size)
    for row in rows:
        for column, (frame, tile) in enumerate(row):
            left = _MARGIN + column * pitch
            axes = _axes(page, left, top, width, height)
            axes.imshow(tile, interpolation="none")
            axes.set_axis_off()
            if measurements.regional:
                _draw_segments(
                    axes, tiles, measurements.regional, frame, slices[column % len(slices)]
                )
            when = f"{phases[frame]} ({frame})" if frame in phases else f"Frame {frame}"
            if len(slices) == 1 or column == 0:
                _text(page, left, top - 0.05, when, 8)
            if len(slices) > 1:
                _text(page, left, top + height + 0.11, f"slice {slices[column]}", 6.5, color=_GREY)
        top += height + 0.32
    return top - 0.2


def _draw_segments(axes: Axes, tiles: Tiles, wall: Regional, frame: int, z: int) -> None:
    if z not in wall.lines or np.isnan(wall.lines[z][frame]).any():
        return
    axes.set_autoscale_on(False)
    axes.plot(*tiles.place_of(wall.borders_on(z)[frame]).T, color="white", linewidth=0.5)
    for segment, places in wall.middles_on(z).items():
        style: dict[str, Any] = {"ha": "center", "va": "center", "clip_on": True}
        x, y = tiles.place_of(places[frame])
        axes.text(x, y, segment.mark, color="yellow", size=4, **style)


def _draw_remarks(page: Figure, top: float, measurements: Measurements) -> float:
    """Every remark, in the largest type that fits on A4, or else in the smallest legible."""
    sections = (
        ("Warnings", measurements.cautions, _RED),
        ("Not reported", measurements.withheld, "black"),
        ("Conventions", measurements.conventions, "black"),
    )
    for size in 8, 7, 6:
        lines = []
        for heading, remarks, colour in sections:
            if remarks:
                lines.append((heading, colour, "bold"))
            for remark in remarks:
                wrapped = textwrap.wrap(f"• {remark}", int(1000 / size), subsequent_indent="   ")
                lines.extend((line, colour, "normal") for line in wrapped)
        leading = 1.45 * size / 72
        if top + (len(lines) + 1) * leading < _HEIGHT - _FOOTER:
            break
    for line, colour, weight in lines:
        top += leading * (weight == "bold") / 3
        _text(page, _MARGIN, top, line, size, color=colour, weight=weight)
        top += leading
    return top
