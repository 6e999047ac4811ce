"""The checks that a reader would make, and the one verdict on whether the figures are at risk."""

from collections.abc import Iterable

import numpy as np

from cinetrack.analysis.measuring.findings import Findings, Phases
from cinetrack.analysis.measuring.phases import starts_a_beat
from cinetrack.cine import Array
from cinetrack.heart import ROLE_TITLES, Role
from cinetrack.notes import Note, as_notes
from cinetrack.tracking.doubt import loss_of
from cinetrack.tracking.result import TrackResult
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
#: An ejection fraction that may be off by more points than this is at risk. A right ventricle's is
#: off by twice as much as a rule.
MOST_POINTS, MOST_POINTS_OF_RIGHT = 8.0, 16.0
#: The share of the wrong pixels that does not cancel in a volume, and what a pixel of unevenness
#: counts beside a wrong one. Set on ACDC, York and Sunnybrook, also with frames left out.
NOT_CANCELLED, UNEVEN_WEIGHT = 0.57, 0.6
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
        _check_trigger(findings)
        _check_wall(findings)
        _check_strokes(findings)


def _uncertainty(
    findings: Findings, result: TrackResult, label: int, frames: list[int]
) -> tuple[float, Array]:
    """By how many points a ventricle's ejection fraction may be off, and each of its planes' part.

    `frames` are its phases. Three sources are taken as independent: the outlines' doubt, slices
    that may be wrongly kept or dropped, and slices that eject unlike those beside them.
    """
    regions = findings.regions
    pixels, counted = regions.pixels(label), regions.counted(label)[frames]
    doubt = result.label_doubt.get(label, result.doubt).copy()
    for z, lag in regions.lags.items():
        doubt[:, z] = np.roll(doubt[:, z], -lag)
    volumes, is_whole = counted.sum(axis=1), counted == pixels[frames]
    # 1 - Dice is half the wrong pixels over the area. At the base, the doubt is of the share.
    blurred = 2 * loss_of(doubt[frames]) * counted * is_whole
    missing, uneven = np.zeros((2, *counted.shape))
    for note in as_notes(result.notes):
        if note.label == label and note.kind in ("lost", "unsure-base"):
            own = pixels[:, note.slices[0]]
            at_stake = np.isin(frames, note.frames) & (volumes == volumes.min())
            missing[at_stake, note.slices[0]] = min(own[own > 0], default=0)
    is_drawn = ((doubt[frames] == 0) & (counted > 0)).all(axis=0)
    tracked = np.flatnonzero(is_whole.all(axis=0) & counted.any(axis=0) & ~is_drawn)
    ejected = (counted[0] - counted[-1])[tracked]
    uneven[-1, tracked[1:-1]] = UNEVEN_WEIGHT * np.abs(np.diff(ejected, 2))
    # An error in the full volume moves the fraction only by the share that is not ejected.
    weights = np.where(volumes < volumes.max(), 1, volumes.min() / volumes.max())[:, None]
    sources = 100 * NOT_CANCELLED * np.array([blurred, missing, uneven]) * weights / volumes.max()
    return float(np.linalg.norm(sources.sum(axis=2))), sources.sum(axis=0)


def _check_doubt(findings: Findings, result: TrackResult, role: Role, phases: Phases) -> None:
    label, frames = findings.roles.get(role), [frame for frame in phases if frame is not None]
    if label is None or not frames or not findings.regions.counted(label)[frames].any():
        return
    points, parts = _uncertainty(findings, result, label, frames)
    # The right ventricle is seldom sure, and must not hide whether the left one is.
    is_remark = role == "rv" and "lv" in findings.roles
    if points > (MOST_POINTS_OF_RIGHT if role == "rv" else MOST_POINTS):
        rows, slices = np.nonzero(parts >= parts.max() / 2)
        where = np.unique(np.take(frames, rows)), np.unique(slices)
        text = (
            f"The figures of the {ROLE_TITLES[role].lower()} come from "
            f"{listed('frame', where[0])}, where the outlines may be off."
        )
        if findings.regions.geometry.shape[1] > 1:
            text += f" Look at {listed('slice', where[1])}."
        kind = "doubtful-right" if is_remark else "doubtful-phase"
        findings.warn(kind, text, label=label, frames=where[0], slices=where[1])


def _check_trigger(findings: Findings) -> None:
    """Readers take end diastole at the trigger, and we take the largest frame. Do they agree?"""
    label, (diastole, systole) = findings.roles.get("lv"), findings.phases
    if label is None or not diastole or systole is None or findings.options.end_diastole:
        return
    curve = findings.curves[label]
    ours, theirs = 100 * (1 - curve[systole] / curve[[diastole, 0]])
    if ours - theirs > MOST_POINTS and starts_a_beat(curve, diastole):
        text = (
            f"The left ejection fraction is {ours:.0f}% from frame {diastole}, where the ventricle "
            f"is largest, but {theirs:.0f}% from frame 0, where a gated beat starts. Look at both, "
            "and choose end diastole."
        )
        findings.warn("doubtful-phase", text, label=label, frames=[0, diastole])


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
