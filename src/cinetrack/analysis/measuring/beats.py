"""A series of several beats: where each one is, and the median of their figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cinetrack.analysis.measuring.findings import Cycle, Figure, Findings
from cinetrack.analysis.measuring.lags import beat_together
from cinetrack.analysis.measuring.phases import leader_of, without_gaps
from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.wording import counted

#: A beat empties the chamber by this share of its usual range, so a weak early one counts too,
_LEAST_DEPTH = 0.3
#: and comes no sooner than this share of the usual period after the last.
_SOONEST = 0.5
#: At an end of the series, a chamber that is within this share of the range of full is full.
_FULL = 0.15
#: On a plateau, end diastole is the last frame within this share of the range of its top.
_PLATEAU = 0.02


@dataclass(frozen=True)
class Beat:
    """One of several beats. Its `frames` start at end diastole."""

    frames: range
    end_systole: int
    figures: Mapping[str, Figure]


def split_beats(findings: Findings, count: float) -> list[Findings]:
    """Findings for each whole beat of about `count`, with curves that are NaN outside it."""
    regions, leader = findings.regions, leader_of(findings)
    sizes = without_gaps(findings.curves[findings.roles[leader]]) if leader else None
    if leader is None or sizes is None:
        text = (
            "No cardiac figures: the series shows several beats, and to find them a ventricle must "
            "be outlined on every frame. Track it first."
        )
        findings.withhold("not-tracked", text)
        return []
    if not beat_together(regions.pixels(findings.roles[leader])):
        text = (
            "No cardiac figures: the series shows several beats, and its slices do not beat "
            "together, so no frame is a volume. Measure one slice at a time."
        )
        findings.withhold("slices-out-of-step", text)
        return []
    beats, measured = [], findings.curves[findings.roles[leader]]
    for cycle in _with_chosen(findings, _cycles(sizes, len(sizes) / count)):
        if np.isnan(measured[[cycle.frames[0], cycle.systole or 0]]).any():
            continue
        within = np.isin(np.arange(len(sizes)), cycle.with_closing())
        curves = {label: np.where(within, own, np.nan) for label, own in findings.curves.items()}
        phases = cycle.frames[0], cycle.systole
        beats.append(Findings(regions, findings.options, findings.roles, curves, findings.unit))
        beats[-1].phases, beats[-1].cycle = phases, cycle
    if not beats:
        text = "No cardiac figures: the outlines' size does not go through one whole beat."
        findings.withhold("no-whole-beat", text)
    return beats


def _cycles(sizes: Array, period: float) -> list[Cycle]:
    from scipy.signal import find_peaks

    span, last = np.ptp(np.percentile(sizes, (5, 95))), len(sizes) - 1
    troughs = find_peaks(
        -sizes, prominence=_LEAST_DEPTH * span, distance=max(_SOONEST * period, 1)
    )[0].tolist()
    tops = []
    for start, stop in pairwise([0, *troughs, last + 1]):
        between = sizes[start:stop]
        tops.append(start + int(np.flatnonzero(between >= between.max() - _PLATEAU * span)[-1]))
    # The start of ejection is blunt, and its middle is sharp: so that is what times the beats.
    halfway = [_halfway(sizes, top, trough) for top, trough in zip(tops, troughs, strict=False)]
    lengths = np.diff(halfway).tolist() or [period]
    full = np.median(sizes[tops[1:-1] or tops]) - _FULL * span
    cycles = []
    for number, (start, stop) in enumerate(pairwise(tops)):
        length = lengths[min(number, len(lengths) - 1)]
        is_first, is_last = number == 0, number == len(troughs) - 1
        if (is_first and sizes[start] < full) or (is_last and sizes[stop] < full):
            continue
        # The series may end just before the next beat starts.
        closing = None if stop == last else stop
        frames = tuple(range(start, stop + (closing is None)))
        cycles.append(Cycle(frames, troughs[number], closing, length))
    return cycles


def _halfway(sizes: Array, top: int, trough: int) -> float:
    """When the size falls through the mean of those on these two frames."""
    falling = np.minimum.accumulate(sizes[top : trough + 1])
    return top + float(np.interp(-falling[[0, -1]].mean(), -falling, np.arange(len(falling))))


def _with_chosen(findings: Findings, cycles: list[Cycle]) -> list[Cycle]:
    """A chosen end diastole or end systole takes the place of that of its own beat."""
    diastole, systole = findings.options.end_diastole, findings.options.end_systole
    if diastole is not None and cycles:
        at = next((n for n, each in enumerate(cycles) if diastole < (each.systole or 0)), None)
        if at is None:
            raise CinetrackError(f"Frame {diastole} cannot be end diastole: no whole beat follows.")
        frames = tuple(range(diastole, cycles[at].frames[-1] + 1))
        cycles[at] = replace(cycles[at], frames=frames)
        if at:
            frames = tuple(range(cycles[at - 1].frames[0], max(diastole, 1)))
            if cycles[at - 1].systole not in frames:
                raise CinetrackError(f"Frame {diastole} cannot be end diastole: it is end systole.")
            cycles[at - 1] = replace(cycles[at - 1], frames=frames, closing=diastole)
    if systole is not None and cycles:
        at = next((n for n, each in enumerate(cycles) if systole in each.frames[1:]), None)
        if at is None:
            raise CinetrackError(f"Frame {systole} cannot be end systole: it is in no whole beat.")
        cycles[at] = replace(cycles[at], systole=systole)
    return cycles


def add_medians(findings: Findings, beats: Sequence[Findings]) -> tuple[Beat, ...]:
    """Add the median of each figure, the beats' remarks, and the phases of the middling beat."""
    for key in dict.fromkeys(key for beat in beats for key in beat.figures):
        own = [beat.figures[key] for beat in beats if key in beat.figures]
        findings.figures[key] = replace(own[0], value=float(np.median([it.value for it in own])))
    sizes = findings.curves[findings.roles[leader_of(findings) or "lv"]]
    ranked = sorted(beats, key=lambda beat: sizes[beat.phases[1]] / sizes[beat.phases[0]])
    middling = ranked[len(ranked) // 2]
    findings.phases, findings.rv_phases = middling.phases, middling.rv_phases
    findings.warnings += [note for beat in beats for note in beat.warnings]
    findings.withheld += middling.withheld
    text = (
        f"The series has {counted(len(beats), 'whole beat')}, and each figure is their "
        f"median. Frames {middling.phases[0]} and {middling.phases[1]} are end diastole and end "
        "systole of the one that ejects the middling share."
    )
    findings.define("beats", text, frames=middling.phases)
    findings.conventions += middling.conventions
    return tuple(
        Beat(range(cycle.frames[0], cycle.frames[-1] + 1), cycle.systole, beat.figures)
        for beat in beats
        if (cycle := beat.cycle) and cycle.systole is not None
    )
