"""Whether the labels hold the whole of a chamber: frames drawn in part, holes and cut edges."""

from collections.abc import Iterable

import numpy as np

from cinetrack.analysis.measuring.findings import Findings
from cinetrack.cine import Array
from cinetrack.heart import ROLE_TITLES, Role
from cinetrack.notes import as_notes
from cinetrack.wording import listed

#: An end slice with less than this share of a chamber's largest area holds only its tip.
_TIP = 0.15
#: One with more than this share is not yet near the apex.
_MIDDLE = 0.75


def whole_frames(findings: Findings, role: Role) -> Array:
    """The frames (t, bool) on which a part of the heart can be measured; others get a warning.

    A frame that was only touched up, or that skips a slice, would pass for end systole.
    """
    regions, roles = findings.regions, findings.roles
    label, name = roles[role], ROLE_TITLES[role].lower()
    drawn = regions.pixels(label) > 0
    # The left heart is judged by itself: a right ventricle on a slice says nothing of it.
    parts = [roles[other] for other in roles if role == "rv" or other != "rv"]
    heart = np.any([regions.pixels(part) > 0 for part in parts], axis=0)
    between = np.maximum.accumulate(drawn, 1) & np.maximum.accumulate(drawn[:, ::-1], 1)[:, ::-1]
    # A cavity can close inside its wall for a few frames, and that is no hole in the labels.
    holes = between & ~(heart & drawn.any(axis=0))
    slice_counts = heart.sum(axis=1)
    most = slice_counts.max()
    faults = {
        f"it has no outline on {listed('slice', np.flatnonzero(holes.any(axis=0)))}, between "
        "slices that have one": holes.any(axis=1),
        # A chamber does leave slices in systole, but the heart never leaves half of them.
        "fewer than half of the heart's slices are outlined": 2 * slice_counts < most,
    }
    if role == "rv":
        own = drawn.sum(axis=1)
        faults["it is on fewer than a third of its slices"] = 3 * own < own.max()
    if role == "wall" and "lv" in roles:
        bare = (regions.pixels(roles["lv"]) > 0) & ~drawn
        # The basal slice may have no wall to draw.
        faults["the cavity has no wall on two or more slices"] = bare.sum(axis=1) > 1

    whole = np.asarray(drawn.any(axis=1))
    for fault, is_faulty in faults.items():
        if spoilt := np.flatnonzero(whole & is_faulty).tolist():
            text = f"The {name} is not measured on {listed('frame', spoilt)}: {fault}."
            findings.warn("incomplete-frame", text, label=label, frames=spoilt)
            whole[spoilt] = False
    if (closed := between & ~drawn & whole[:, None]).any():
        frames, slices = map(np.unique, np.nonzero(closed))
        text = (
            f"The {name} counts as absent from {listed('slice', slices)} on "
            f"{listed('frame', frames)}, though it is on the slices either side."
        )
        findings.warn("absent-inner-slice", text, label=label, frames=frames, slices=slices)
    if role == "lv" and (short := np.flatnonzero(whole & (3 * slice_counts < 2 * most))).size:
        text = (
            f"On {listed('frame', short)} the {name} is outlined on as few as "
            f"{slice_counts[short].min()} of its {most} slices. The others count as empty."
        )
        findings.warn("few-slices", text, label=label, frames=short)
    return whole


def leave_out_strays(findings: Findings, notes: Iterable[str]) -> None:
    """A frame on which the tracker's `notes` name a stray stroke is not measured."""
    for note in (note for note in as_notes(notes) if note.kind == "stray-stroke"):
        findings.warnings.append(note)
        # The wall takes the place of a cavity that is not drawn.
        for label in findings.curves.keys() & {note.label, findings.roles.get("wall")}:
            findings.curves[label][list(note.frames)] = np.nan


def narrows(areas: Array) -> bool:
    """Whether a chamber with these `areas`, slice by slice, comes near its apex at either end."""
    return bool(min(areas[0], areas[-1]) <= _MIDDLE * areas.max())


def warn_if_cut_off(findings: Findings) -> None:
    """Say where the field of view, the stack or the drawing ends before a chamber does."""
    regions = findings.regions
    last = regions.geometry.shape[1] - 1
    by_stack = []
    ends: set[int] = set()
    for role, label in findings.roles.items():
        name = ROLE_TITLES[role].lower()
        records = regions.of(label)
        if (on_edge := np.unique(records["z"][records["on_edge"]])).size:
            where = f" on {listed('slice', on_edge)}" if last else ""
            text = f"The field of view cuts off the {name}: it touches the image's edge{where}."
            findings.warn("cut-by-image", text, label=label, slices=on_edge)
        largest = regions.pixels(label).max(axis=0)
        reached = {z for z in (0, last) if largest[z] > _TIP * largest.max()}
        outlined = np.flatnonzero(largest)
        if len(outlined) < 2:
            continue
        if reached:
            by_stack.append(f"the {name}")
            ends |= reached
        if role != "wall" and len(reached) < 2 and not narrows(largest[outlined]):
            text = (
                f"The {name} does not narrow toward an apex on {listed('slice', outlined)}. Its "
                "volumes are those of these slices alone."
            )
            findings.warn("no-apex", text, label=label, slices=outlined)
    if by_stack:
        names = " and ".join(filter(None, [", ".join(by_stack[:-1]), by_stack[-1]]))
        text = (
            f"The stack may cut off {names}: the outlines reach its end on "
            f"{listed('slice', ends)}, so the true size may be larger."
        )
        findings.warn("cut-by-stack", text, slices=sorted(ends))
