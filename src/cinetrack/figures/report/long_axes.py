"""The long axes in a study's report: their curves, and each view's hinges at its phases."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cinetrack.analysis.measuring import measure
from cinetrack.case import Case
from cinetrack.cine import Array, Cine
from cinetrack.figures.look import COLOURS
from cinetrack.figures.report.origins import origins_told
from cinetrack.figures.report.paper import GREY, MARGIN, TEXT_WIDTH, Paper
from cinetrack.figures.report.pictures import draw_pictures
from cinetrack.long_axis.landmarks import VIEW_NAMES
from cinetrack.study.planes import view_name

_PLOT_HEIGHT, _PLOT_MARGIN = 1.2, 0.5
_VIEWS: dict[str, str] = {name: name.replace("-", "_") for name in VIEW_NAMES}
#: Each chart's quantity, and the names and keys of its curves.
_CHARTS = {
    "Longitudinal strain (%)": {name: f"lv_gls_{key}_percent" for name, key in _VIEWS.items()},
    "Valve descent (mm)": {
        **{name: f"lv_mapse_{key}_mm" for name, key in _VIEWS.items()},
        "tricuspid": "tapse_mm",
    },
    "Volume (mL)": {name.upper(): f"{name}_long_axis_volume_ml" for name in ("lv", "la", "ra")},
}


def draw_long_axis_curves(paper: Paper, curves: Mapping[str, Array]) -> None:
    """`curves` are those of `StudyMeasurements`."""
    charts = [(title, keys) for title, keys in _CHARTS.items() if curves.keys() & keys.values()]
    if not charts:
        return
    paper.heading("Curves of the long axes", _PLOT_HEIGHT + 0.8)
    top, pitch = paper.top + 0.1, TEXT_WIDTH / len(_CHARTS)
    for place, (title, keys) in enumerate(charts):
        left = MARGIN + place * pitch + _PLOT_MARGIN
        axes = paper.axes(left, top, pitch - _PLOT_MARGIN - 0.1, _PLOT_HEIGHT)
        for (name, key), colour in zip(keys.items(), (*COLOURS[:3], GREY), strict=False):
            if key in curves:
                phases = np.linspace(0, 100, len(curves[key]), endpoint=False)
                axes.plot(phases, curves[key], color=colour, label=name, lw=1.2)
        axes.set_xlabel("Share of the frames (%)", size=7.5, labelpad=2)
        axes.set_ylabel(title, size=7.5, labelpad=2)
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)
        below: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.3 / _PLOT_HEIGHT),
        }
        axes.legend(**below, ncols=2, fontsize=6, frameon=False, handlelength=1, columnspacing=1)
    paper.top = top + _PLOT_HEIGHT + 0.65


def draw_long_axis(paper: Paper, view: Case, cine: Cine | None) -> None:
    """One row of pictures, and who made the outlines."""
    found = measure(view, cine, regional=False)
    title = f"The {view_name(view)} view"
    draw_pictures(paper, found, view, cine, title=title, rows_of_one_slice=1)
    told = (f"{origin}: {words}." for origin, words in origins_told(view, found) if words != "none")
    paper.paragraph(" ".join(told), 6.5, color=GREY)
