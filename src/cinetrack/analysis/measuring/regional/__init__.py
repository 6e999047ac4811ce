"""Regional function of the left ventricle: thickness, thickening and strain by segment."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cinetrack.analysis.measuring.findings import Cycle, Findings, median_of
from cinetrack.analysis.measuring.options import View
from cinetrack.analysis.measuring.regional.laying_out import find_layout
from cinetrack.analysis.measuring.regional.material import needs_compiling, warm_up
from cinetrack.analysis.measuring.regional.quantities import (
    STRAINS,
    Quantity,
    of_curves,
    of_outlines,
)
from cinetrack.analysis.measuring.regional.result import Regional
from cinetrack.analysis.measuring.regional.rings import RAYS
from cinetrack.analysis.measuring.regional.segments import Layout
from cinetrack.analysis.measuring.regional.wall import Parts, SliceWall, ring_at, slice_wall
from cinetrack.cine import Array
from cinetrack.heart import Role
from cinetrack.progress import Progress, ProgressCallback
from cinetrack.wording import first_few, listed

#: The whole wall's quantities that are figures too: by strain and feature, their names and titles.
_FIGURES: dict[tuple[str | None, str], tuple[Role, str, str]] = {
    ("endo_circumferential", "es"): ("lv", "endo_gcs", "Endocardial circ. strain"),
    ("mid_circumferential", "es"): ("lv", "mid_gcs", "Mid-wall circ. strain"),
    ("epi_circumferential", "es"): ("lv", "epi_gcs", "Epicardial circ. strain"),
    ("mid_radial", "es"): ("lv", "grs", "Radial strain"),
    ("mid_circumferential", "peak"): ("lv", "mid_peak_gcs", "Peak mid-wall strain"),
    ("mid_circumferential", "time_to_peak"): ("lv", "time_to_peak", "Time to peak strain"),
    ("mid_circumferential", "peak_spread"): ("lv", "peak_spread", "Spread of time to peak"),
    ("mid_circumferential", "systolic_rate"): ("lv", "systolic_rate", "Systolic strain rate"),
    ("mid_circumferential", "diastolic_rate"): (
        "lv",
        "diastolic_rate",
        "Early-diastolic strain rate",
    ),
    (None, "thickness_ed"): ("wall", "thickness_ed", "End-diastolic wall thickness"),
    (None, "thickness_es"): ("wall", "thickness_es", "End-systolic wall thickness"),
    (None, "thickening"): ("wall", "thickening", "Wall thickening"),
}
WALL_FIGURES = frozenset(name for _, name, _ in _FIGURES.values())
#: The kinds of note that say what is not reported of the wall.
OMISSIONS = ("no-ring", "no-motion", "no-levels", "segments-unnamed")
#: With fewer frames, the wall moves too far from one to the next to be followed.
_FRAMES_FOR_STRAIN = 6


class _Beat(NamedTuple):
    """`values` are (parts,), and `strains` (strains, parts, t) with NaN outside the cycle."""

    cycle: Cycle
    walls: Mapping[int, SliceWall]
    parts: Parts
    values: dict[Quantity, Array]
    strains: Array


def add_regional(
    findings: Findings,
    beats: Sequence[Findings],
    labels: Any,
    images: Any,
    doubtful: Array,
    view: View | None,
    progress: ProgressCallback,
) -> Regional | None:
    """Add the whole wall's figures to each of the `beats`, and give those of every part.

    `doubtful` (t, z) marks the planes whose outlines the tracker doubts.
    """
    cycles = [beat.cycle for beat in beats if beat.cycle is not None]
    layout = _layout(findings, labels, cycles[0], view) if cycles else None
    if layout is None:
        return None
    if cycles[0].systole is None:
        images = None
    elif images is None or len(cycles[0].frames) < _FRAMES_FOR_STRAIN:
        needed = "the images" if images is None else f"{_FRAMES_FOR_STRAIN} frames or more a beat"
        findings.withhold("no-motion", f"No mid-wall or regional strain: it needs {needed}.")
        images = None
    if images is not None and needs_compiling():
        progress(Progress(0, 0, "Compiling for this computer, once"))
        warm_up()
    measured: list[_Beat] = []
    for number, (beat, cycle) in enumerate(zip(beats, cycles, strict=True)):
        walls = {}
        for done, z in enumerate(layout.slices, number * len(layout.slices)):
            progress(Progress(done, len(beats) * len(layout.slices), "Following the wall"))
            if wall := slice_wall(findings, labels, images, doubtful, cycle, z):
                walls[z] = wall
        if walls:
            measured.append(_measured(findings, layout, cycle, walls))
            _add_figures(beat, measured[-1].values)
    if not measured:
        text = "No regional figures: on no slice is the wall a closed ring at both phases."
        findings.withhold("no-ring", text)
        return None
    regional = _gathered(findings, layout, measured)
    _add_remarks(findings, regional)
    return regional


def _layout(findings: Findings, labels: Any, cycle: Cycle, view: View | None) -> Layout | None:
    if "lv" not in findings.roles:
        return None
    if "wall" not in findings.roles or view == "long-axis":
        text = "No regional figures: they need the myocardium, outlined in a short axis."
        findings.withhold("no-ring", text)
        return None
    slices = range(findings.regions.geometry.shape[1])
    rings = {z: ring for z in slices if (ring := ring_at(findings, labels, cycle.frames[0], z))}
    if not rings:
        text = (
            "No regional figures: on no slice is the wall a closed ring at end diastole, frame "
            f"{cycle.frames[0]}."
        )
        findings.withhold("no-ring", text, frames=cycle.frames[:1])
        return None
    return find_layout(findings, rings)


def _measured(
    findings: Findings, layout: Layout, cycle: Cycle, walls: Mapping[int, SliceWall]
) -> _Beat:
    geometry, parts = findings.regions.geometry, Parts(layout, walls)
    relaxed, contracted = parts.means(np.array([wall.thickness for wall in walls.values()])).T
    values = of_outlines(relaxed, contracted, "px" if geometry.spacing_mm is None else "mm")
    lengths = parts.means(np.array([wall.lengths for wall in walls.values()])).swapaxes(0, 1)
    strains = np.full((*lengths.shape[:2], geometry.shape[0]), np.nan)
    strains[..., cycle.frames] = 100 * (lengths / lengths[..., :1] - 1)
    if np.isfinite(strains).any():
        for strain, curves in zip(STRAINS, strains, strict=True):
            values |= of_curves(strain, curves, cycle, geometry.frame_interval_ms, parts.among)
    return _Beat(cycle, walls, parts, values, strains)


def _add_figures(beat: Findings, values: Mapping[Quantity, Array]) -> None:
    quantities = {(each.strain, each.feature): each for each in values}
    for read, (role, name, title) in _FIGURES.items():
        if read in quantities and np.isfinite(whole := values[quantities[read]][-1]):
            beat.add(role, name, title, whole, quantities[read].unit)


def _gathered(findings: Findings, layout: Layout, beats: list[_Beat]) -> Regional:
    """The median of the beats' values, and their curves one after another."""
    regions, keys = findings.regions, beats[0].parts.keys
    frames = regions.geometry.shape[0]
    lost = np.array([[key in beat.parts.unreliable for key in keys] for beat in beats])
    unreliable = 2 * lost.sum(axis=0) > len(beats)
    values = {}
    for quantity in dict.fromkeys(quantity for beat in beats for quantity in beat.values):
        own = np.array([beat.values.get(quantity, np.full(len(keys), np.nan)) for beat in beats])
        if np.isfinite(median := median_of(np.where(lost & ~unreliable, np.nan, own))).any():
            values[quantity] = median
    curves = np.fmax.reduce([beat.strains for beat in beats])
    slices = [z for z in layout.slices if any(z in beat.walls for beat in beats)]
    lines = {z: np.full((frames, 3, RAYS, 2), np.nan) for z in slices}
    local = {z: np.full((len(STRAINS), frames, RAYS), np.nan) for z in slices}
    starts, centres = {}, {}
    for beat in reversed(beats):
        for z, wall in beat.walls.items():
            own = regions.own_frames(np.array(beat.cycle.frames), z)
            lines[z][own], starts[z], centres[z] = wall.lines, int(own[0]), wall.centre
            local[z][:, own] = 100 * (wall.lengths / wall.lengths[:, :1] - 1)
    strains = list(enumerate(STRAINS)) if np.isfinite(curves).any() else []
    return Regional(
        layout=layout,
        quantities={quantity.key: quantity for quantity in values},
        values={each.key: dict(zip(keys, values[each].tolist(), strict=True)) for each in values},
        strains={strain: dict(zip(keys, curves[at], strict=True)) for at, strain in strains},
        unreliable=frozenset(key for key, is_lost in zip(keys, unreliable, strict=True) if is_lost),
        lines=lines,
        starts=starts,
        centres=centres,
        local_strains={strain: {z: local[z][at] for z in slices} for at, strain in strains},
    )


def _add_remarks(findings: Findings, regional: Regional) -> None:
    if left := sorted(set(regional.layout.slices) - set(regional.lines)):
        text = (
            f"Regional figures leave out {listed('slice', left)}, where the wall is no closed ring "
            "at end systole."
        )
        findings.define("ring-lost", text, slices=left)
    lost = [each for each in regional.segments if each.key in regional.unreliable]
    if lost := [each for each in lost if set(each.slices) & set(regional.lines)]:
        text = (
            "The wall was tracked badly in these segments, which are left out of the means: "
            f"{first_few([each.title for each in lost])}."
        )
        findings.warn(
            "unreliable-segments", text, slices=sorted({z for e in lost for z in e.slices})
        )
    text = "Thickness is that of the outlines, at right angles to the wall."
    if regional.strains:
        text += (
            " The layers' strains follow points of the tissue to end systole. The peak, its time "
            "and the rates are those of mid-wall circumferential strain."
        )
    findings.define("regional", text)
