"""The checks that a reader would make, and the one verdict on whether the figures are at risk."""

from collections.abc import Iterable

import numpy as np

from cinetrack.analysis.measuring.findings import Findings, Phases
from cinetrack.heart import ROLE_TITLES, Role
from cinetrack.notes import Note, as_notes
from cinetrack.tracking.result import DOUBTFUL, TrackResult
from cinetrack.wording import listed

#: The kinds of warning that put the figures at risk. Doubt in a middle frame is none of them.
RISKS = (
    "misfit",
    "untracked",
    "doubtful-phase",
    "wall-mass",
    "long-against-short-axis",
    "doubtful-long-axis",
    "base-not-outlined",
)
#: The most of a ventricle's end-diastolic size that may rest on doubtful planes. Set on ACDC.
MOST_AT_STAKE = 0.1
#: The wall's volume at end systole over that at end diastole. ACDC's clinicians have 1.14 ± 0.11,
#: and tracked walls of ACDC and York up to 1.57.
WALL_RATIOS = (0.75, 1.65)
#: The smaller stroke volume is remarked on below this share of the larger.
EQUAL_STROKES = 0.5


def risks_among(warnings: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(note for note in as_notes(warnings) if note.kind in RISKS)


def headed_by_verdict(warnings: tuple[Note, ...]) -> tuple[str, ...]:
    risks = risks_among(warnings)
    verdict = ("These figures are at risk.", *risks) if risks else ()
    return (*verdict, *(note for note in warnings if note not in risks))


def add_checks(findings: Findings, result: TrackResult | None) -> None:
    """Warn of each check that the figures of one beat fail."""
    if result is not None:
        _check_doubt(findings, result, "lv", findings.phases)
        _check_doubt(findings, result, "rv", findings.rv_phases)
    if findings.unit in ("mL", "voxels"):
        _check_wall(findings)
        _check_strokes(findings)


def _check_doubt(findings: Findings, result: TrackResult, role: Role, phases: Phases) -> None:
    label, frames = findings.roles.get(role), [frame for frame in phases if frame is not None]
    if label is None or not frames:
        return
    pixels = findings.regions.pixels(label)
    in_doubt = result.label_doubt.get(label, result.doubt) > DOUBTFUL
    for z, lag in findings.regions.lags.items():
        in_doubt[:, z] = np.roll(in_doubt[:, z], -lag)
    at_stake = (in_doubt * pixels)[frames]
    # An outline that may be missing counts as the least that it is on other frames.
    for note in as_notes(result.notes):
        if note.label == label and note.kind in ("lost", "unsure-base"):
            own = pixels[:, note.slices[0]]
            missing = np.isin(frames, note.frames) & (own[frames] == 0)
            at_stake[missing, note.slices[0]] = min(own[own > 0], default=0)
    if at_stake.sum() > MOST_AT_STAKE * pixels[frames].sum(axis=1).max():
        rows, slices = np.nonzero(at_stake)
        where = np.unique(np.take(frames, rows)), np.unique(slices)
        text = (
            f"The figures of the {ROLE_TITLES[role].lower()} rest on {listed('frame', where[0])}, "
            f"where the tracking is doubtful. Look at the outlines on {listed('slice', where[1])}."
        )
        # The right ventricle is seldom sure, and must not hide whether the left one is.
        kind = "doubtful-right" if role == "rv" and "lv" in findings.roles else "doubtful-phase"
        findings.warn(kind, text, label=label, frames=where[0], slices=where[1])


def _check_wall(findings: Findings) -> None:
    label, (diastole, systole) = findings.roles.get("wall"), findings.phases
    if label is None or diastole is None or systole is None:
        return
    ratio = findings.curves[label][systole] / findings.curves[label][diastole]
    if ratio < WALL_RATIOS[0] or ratio > WALL_RATIOS[1]:
        text = (
            f"The wall's volume at end systole is {ratio:.0%} of that at end diastole, though "
            "muscle keeps its volume. Look at the outlines on both frames."
        )
        findings.warn("wall-mass", text, label=label, frames=[diastole, systole])


def _check_strokes(findings: Findings) -> None:
    strokes = [each for each in findings.figures.values() if each.quantity == "sv"]
    values = [each.value for each in strokes if each.index_of is None]
    if len(values) == 2 and min(values) < EQUAL_STROKES * max(values):
        findings.warn(
            "stroke-volumes",
            f"The stroke volumes differ: {strokes[0].title} is {strokes[0].text}, and "
            f"{strokes[1].title} {strokes[1].text}. A leak or a shunt does that, and so does a "
            "wrong outline.",
        )
