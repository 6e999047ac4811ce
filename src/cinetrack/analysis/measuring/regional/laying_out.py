"""Laying the segments on the wall: the levels, the septum and the sense of rotation."""

from collections.abc import Mapping

import numpy as np

from cinetrack.analysis.measuring.findings import Findings
from cinetrack.analysis.measuring.options import Rotation
from cinetrack.analysis.measuring.regional.rings import ANGLES, RAYS, Ring, angle_of, direction_of
from cinetrack.analysis.measuring.regional.segments import (
    LEVELS,
    USUAL_SEPTUM,
    Layout,
    Level,
    Segment,
)
from cinetrack.axes.patient import ANTERIOR_WALL, leads_toward, runs_to_apex
from cinetrack.cine import Geometry
from cinetrack.errors import CinetrackError
from cinetrack.wording import listed

_SIX = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
_FOUR = ("anterior", "septal", "inferior", "lateral")

#: A label that touches less of the wall is only the right ventricle's tip; one that touches more
#: goes round it, and marks no side.
_LEAST_SEPTUM_DEG, _MOST_SEPTUM_DEG = 45.0, 270.0
#: The end that faces the apex is near it with this share of the cavity's largest area. With no
#: position it takes the second, since a base narrows too: to 0.61 in ACDC's whole stacks, whose
#: apexes have 0.35 at most, and York's 0.48.
_NEAR_APEX, _SURELY_APEX = 0.75, 0.55


def find_layout(findings: Findings, rings: Mapping[int, Ring]) -> Layout:
    """Lay the segments on the `rings` of end diastole, by slice, as the user's choices allow."""
    levels = _levels(findings, rings)
    # Toward the apex the right ventricle dwindles, and it no longer marks the septum.
    upper = [rings[z] for level in levels if level != "apical" for z in levels[level]]
    septum = _septum(findings, upper or list(rings.values()))
    rotation = None
    if septum is None:
        text = (
            "The segments are unnamed: no right ventricle marks the septum. Outline it, or give "
            "the septum's start and end."
        )
        findings.withhold("segments-unnamed", text)
    elif not (
        rotation := findings.options.rotation or _rotation(findings.regions.geometry, septum)
    ):
        text = (
            "The segments are unnamed: the cine has no true position in the patient, so anterior "
            "and inferior cannot be told apart. Give the sense of rotation."
        )
        findings.withhold("segments-unnamed", text)
    segments: list[Segment] = []
    for level, slices in levels.items():
        names = _FOUR if level == "apical" else _SIX
        width = 360 / len(names)
        for place, name in enumerate(names):
            number = 6 * LEVELS.index(level) + place + 1 if level and rotation else None
            title = f"{level or ''} {name if rotation else 'sector ' + 'ABCDEF'[place]}".strip()
            span = -(place + 0.5) * width, -(place - 0.5) * width
            segments.append(Segment(title, number, level, tuple(slices), span))
    layout = Layout(tuple(segments), septum or USUAL_SEPTUM, rotation)
    _define(findings, layout, levels)
    return layout


def _define(findings: Findings, layout: Layout, levels: Mapping[Level | None, list[int]]) -> None:
    where = [f"{level or 'on'} {listed('slice', own)}" for level, own in levels.items() if own]
    start, end = layout.septum_deg
    sense = f"; the sense of rotation is {layout.rotation}" * bool(layout.rotation)
    text = (
        f"Segments: {'; '.join(where)}. The septum is taken to run from {start:.0f}° to "
        f"{end:.0f}°, clockwise from the top of the image as it is stored{sense}."
    )
    findings.define("segments", text, slices=layout.slices)


def _levels(findings: Findings, rings: Mapping[int, Ring]) -> dict[Level | None, list[int]]:
    """The slices of each third of the ventricle; or all under None, if those cannot be told."""
    base, apex = findings.options.basal_slice, findings.options.apical_slice
    slices = sorted(rings)
    for name, z in ("basal", base), ("apical", apex):
        if z is not None and z not in rings:
            raise CinetrackError(
                f"Slice {z} cannot be the {name} slice: at end diastole the wall is a closed ring "
                f"only on {listed('slice', slices)}."
            )
    if base is None or apex is None:
        if (ends := _base_and_apex(findings.regions.geometry, rings)) is None:
            text = (
                f"No basal, mid and apical levels: the wall on {listed('slice', slices)} does not "
                "show a base and an apex. It is measured in six sectors, unless you give "
                "both the basal and the apical slice."
            )
            findings.withhold("no-levels", text, slices=slices)
            return {None: slices}
        # One end that is chosen overrules the direction, if it is the other end.
        ends = ends[::-1] if base == ends[1] or apex == ends[0] else ends
        base, apex = ends[0] if base is None else base, ends[1] if apex is None else apex
    elif base == apex:
        raise CinetrackError(f"Slice {base} cannot be both the basal and the apical slice.")
    levels: dict[Level | None, list[int]] = {level: [] for level in LEVELS}
    places = range(base, apex + 1) if base < apex else range(base, apex - 1, -1)
    for place, z in enumerate(places):
        if z in rings:
            levels[LEVELS[int(len(LEVELS) * (place + 0.5) / len(places))]].append(z)
    return levels


def _base_and_apex(geometry: Geometry, rings: Mapping[int, Ring]) -> tuple[int, int] | None:
    """The two end slices; None unless the cavity narrows to an apex at one of them."""
    if len(rings) < len(LEVELS):
        return None
    areas = {z: float(np.mean(ring.inner**2)) for z, ring in rings.items()}
    first, last = min(rings), max(rings)
    apex_is_last, most = runs_to_apex(geometry), _NEAR_APEX
    if apex_is_last is None:
        apex_is_last, most = areas[last] < areas[first], _SURELY_APEX
    base, apex = (first, last) if apex_is_last else (last, first)
    return (base, apex) if areas[apex] <= most * max(areas.values()) else None


def _septum(findings: Findings, rings: list[Ring]) -> tuple[float, float] | None:
    """The stretch that the right ventricle lies against, unless it is chosen."""
    start, end = findings.options.septum_start_deg, findings.options.septum_end_deg
    marked = [
        ring.septal
        for ring in rings
        if _LEAST_SEPTUM_DEG <= 360 * ring.septal.mean() <= _MOST_SEPTUM_DEG
    ]
    if marked:
        middle = angle_of(np.sum(marked, axis=0) @ direction_of(ANGLES))
        turns = [(ANGLES[septal] - middle + 180) % 360 - 180 for septal in marked]
        # The right ventricle's wall inserts beyond its blood, so the wider slices count.
        firsts, lasts = [own.min() for own in turns], [own.max() for own in turns]
        ends = np.quantile(firsts, 0.25) - 180 / RAYS, np.quantile(lasts, 0.75) + 180 / RAYS
        start = middle + ends[0] if start is None else start
        end = middle + ends[1] if end is None else end
    usual = USUAL_SEPTUM[1] - USUAL_SEPTUM[0]
    if start is None:
        return None if end is None else ((end - usual) % 360, end % 360)
    start, end = float(start % 360), float((start + usual if end is None else end) % 360)
    if start == end:
        raise CinetrackError(f"The septum cannot both start and end at {start:g}°.")
    if (end - start) % 360 > 180:
        text = (
            f"The septum takes over half of the wall: it runs clockwise from {start:.0f}° to "
            f"{end:.0f}°. Check the insertion points."
        )
        findings.warn("wide-septum", text)
    return start, end


def _rotation(geometry: Geometry, septum: tuple[float, float]) -> Rotation | None:
    """By which of the two insertion points lies toward the anterior wall."""
    chord = np.r_[0, direction_of(septum[1]) - direction_of(septum[0])]
    ends_anterior = leads_toward(geometry, chord, ANTERIOR_WALL)
    return None if ends_anterior is None else "counterclockwise" if ends_anterior else "clockwise"
