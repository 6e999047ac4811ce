"""The report's curves and bull's-eyes."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.measuring.regional.result import WHOLE, Regional
from cinetrack.analysis.measuring.regional.rings import direction_of
from cinetrack.analysis.measuring.regional.segments import LEVELS
from cinetrack.cine import Geometry
from cinetrack.figures.bullseye import LEVEL_COLOURS, SIDES, Scale, wedges
from cinetrack.figures.look import label_colours, plotted_size
from cinetrack.figures.report.paper import GREY, MARGIN, TEXT_WIDTH, WIDTH, Paper, lettering
from cinetrack.figures.tiles import DOUBTFUL_COLOUR
from cinetrack.wording import shortened

_MOST_CURVES = 8
_PLOT_HEIGHT = 1.35
#: A series that lasts longer than this is timed in seconds.
_LONGEST_IN_MS = 20_000


def time_scale(geometry: Geometry) -> tuple[float, str] | None:
    """How long a frame takes, and in which unit; None if that is not known, or not even."""
    if (interval := geometry.frame_interval_ms) is None or geometry.frame_steps:
        return None
    is_long = interval * geometry.shape[0] > _LONGEST_IN_MS
    return (interval / 1000, "s") if is_long else (interval, "ms")


def draw_curves(paper: Paper, found: Measurements) -> None:
    """Each label's size and, beside that, any strain."""
    paper.heading("Curves", _PLOT_HEIGHT + 0.9)
    top, scale = paper.top + 0.2, time_scale(found.geometry)
    times = np.arange(found.geometry.shape[0]) * (scale[0] if scale else 1)
    colours = label_colours(found.curves, found.roles)
    width, columns = (TEXT_WIDTH - 0.5, 5) if found.strain is None else (3.1, 2)
    sizes = paper.axes(MARGIN + 0.5, top, width, _PLOT_HEIGHT)
    title, factor = plotted_size(found)
    shown = list(dict.fromkeys([*found.roles.values(), *found.curves]))[:_MOST_CURVES]
    for label in shown:
        # A name that starts with "_" would be left out of the legend.
        name = f" {shortened(found.label_names[label], 18)}"
        curve = factor * found.curves[label]
        sizes.plot(times, curve, ".-", color=colours[label], label=name, ms=3, lw=1.2)
    sizes.set_ylim(0, 1.08 * sizes.get_ylim()[1])
    if len(shown) < len(found.curves):
        sizes.plot([], " ", label=f"and {len(found.curves) - len(shown)} more labels")
    _finish(sizes, title, found, columns)

    if found.strain is not None:
        axes, wall = paper.axes(WIDTH - MARGIN - 2.8, top, 2.8, _PLOT_HEIGHT), found.regional
        if wall and (curves := wall.strains.get("mid_circumferential")):
            for segment in wall.reliable:
                axes.plot(times, curves[segment.key], color=LEVEL_COLOURS[segment.level], lw=0.5)
            axes.plot(times, curves[WHOLE], color="black", label="whole")
            for level in (level for level in LEVELS if level in curves):
                axes.plot([], color=LEVEL_COLOURS[level], label=level)
            _finish(axes, "Mid-wall strain (%)", found, 4)
        else:
            axes.plot(times, found.strain, ".-", color=colours[found.roles["lv"]], ms=3, lw=1.2)
            way = "Longitudinal" if found.view == "long-axis" else "Circumferential"
            _finish(axes, f"{way} strain (%)", found, 0)
    rows = math.ceil(len(sizes.get_legend_handles_labels()[0]) / columns)
    paper.top = top + _PLOT_HEIGHT + 0.38 + 0.14 * rows


def _finish(axes: Axes, quantity: str, found: Measurements, legend_columns: int) -> None:
    scale = time_scale(found.geometry)
    step, up = scale[0] if scale else 1, axes.get_xaxis_transform()
    for name, frame in ("ED", found.end_diastole), ("ES", found.end_systole):
        if frame is not None:
            axes.axvline(frame * step, color=GREY, linestyle=":", linewidth=0.8)
            axes.text(frame * step, 1.02, name, transform=up, ha="center", size=7.5)
    if found.doubtful_frames:
        marked = np.isin(range(found.geometry.shape[0]), found.doubtful_frames)
        runs = (run for (run,) in ndimage.find_objects(ndimage.label(marked)[0]))
        spans = [((run.start - 0.5) * step, (run.stop - run.start) * step) for run in runs]
        # The sizes' legend explains the bands, and the strain's need not.
        label = "needs a look" * quantity.startswith(found.curve_title)
        axes.broken_barh(
            spans, (0, 1), transform=up, color=DOUBTFUL_COLOUR, alpha=0.15, lw=0, label=label
        )
    axes.set_xlim(-0.5 * step, (found.geometry.shape[0] - 0.5) * step)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"Time ({scale[1]})" if scale else "Frame", size=7.5, labelpad=2)
    axes.set_ylabel(quantity, size=7.5)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)
    if legend_columns:
        legend = axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.3 / _PLOT_HEIGHT),
            ncols=legend_columns,
            fontsize=7,
            frameon=False,
            handlelength=1.2,
            handletextpad=0.4,
            columnspacing=1,
        )
        for entry in legend.get_texts():
            words, font = lettering(entry.get_text(), 7)
            entry.set(text=shortened(words, 24), fontproperties=font, parse_math=False)


def draw_bullseyes(paper: Paper, wall: Regional) -> None:
    side, named = TEXT_WIDTH / 5, wall.layout.rotation is not None
    paper.heading("The wall by segment", side + 0.35)
    top = paper.top + 0.13
    for place, (title, quantity) in enumerate(wall.main_quantities().items()):
        left, scale = MARGIN + place * side, Scale.of(wall, quantity)
        axes = paper.axes(left, top + 0.03, side, side)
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
            axes.text(x, y, name, rotation=turn, color=GREY, size=5, ha="center", va="center")
        axes.set(xlim=(-1.14, 1.14), ylim=(1.14, -1.14))
        axes.set_axis_off()
        paper.text(left + side / 2, top, f"{title} ({quantity.unit})", 7.5, ha="center")
    weakest = f" Least shortening: {wall.weakest.title}." if wall.weakest else ""
    key = "Thickness at ED, strain at ES. Red: thin, weak or late. Grey: unreliable."
    paper.top = top + side + 0.03
    paper.paragraph(key + weakest, 6.5, color=GREY)
