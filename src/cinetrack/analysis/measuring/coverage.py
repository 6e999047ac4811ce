"""Whether the labels hold the whole of a chamber: frames drawn in part, holes and cut edges."""

from collections.abc import Iterator

import numpy as np

from cinetrack.analysis.measuring.regions import Regions
from cinetrack.cine import Array
from cinetrack.heart import ROLE_TITLES, Role, Roles
from cinetrack.wording import listed

#: An end slice with less than this share of a chamber's largest area holds only its tip.
_TIP = 0.15
#: One with more than this share is not yet near the apex.
_MIDDLE = 0.75


def whole_frames(regions: Regions, roles: Roles, role: Role) -> tuple[Array, list[str]]:
    """The frames (t, bool) on which a part of the heart can be measured, and why others cannot.

    A frame that was only touched up, or that skips a slice, would pass for end systole.
    """
    drawn = regions.pixels(roles[role]) > 0
    # The left heart is judged by itself: a right ventricle on a slice says nothing of it.
    parts = [label for other, label in roles.items() if role == "rv" or other != "rv"]
    heart = np.any([regions.pixels(label) > 0 for label in parts], axis=0)
    between = np.maximum.accumulate(drawn, 1) & np.maximum.accumulate(drawn[:, ::-1], 1)[:, ::-1]
    # A cavity can close inside its wall for a few frames, and that is no hole in the labels.
    holes = between & ~(heart & drawn.any(axis=0))
    slices = heart.sum(axis=1)
    faults = {
        f"it has no outline on {listed('slice', np.flatnonzero(holes.any(axis=0)))}, between "
        "slices that have one": holes.any(axis=1),
        # A chamber does leave slices in systole, but the heart never leaves half of them.
        "fewer than half of the heart's slices are outlined": 2 * slices < slices.max(),
    }
    if role == "rv":
        own = drawn.sum(axis=1)
        faults["it is on fewer than a third of its slices"] = 3 * own < own.max()
    if role == "wall" and "lv" in roles:
        bare = (regions.pixels(roles["lv"]) > 0) & ~drawn
        # The basal slice may have no wall to draw.
        faults["the cavity has no wall on two or more slices"] = bare.sum(axis=1) > 1

    name = ROLE_TITLES[role].lower()
    whole, reasons = np.asarray(drawn.any(axis=1)), []
    for fault, frames in faults.items():
        if spoilt := np.flatnonzero(whole & frames).tolist():
            reasons.append(f"The {name} is not measured on {listed('frame', spoilt)}: {fault}.")
            whole[spoilt] = False
    if (closed := between & ~drawn & whole[:, None]).any():
        frames, slices = np.nonzero(closed)
        reasons.append(
            f"The {name} counts as absent from {listed('slice', slices)} on "
            f"{listed('frame', frames)}, though it is on the slices either side."
        )
    if role == "lv" and (short := whole & (3 * slices < 2 * slices.max())).any():
        reasons.append(
            f"On {listed('frame', np.flatnonzero(short))} the {name} is outlined on as few as "
            f"{slices[short].min()} of its {slices.max()} slices. The others count as empty."
        )
    return whole, reasons


def cut_off_warnings(regions: Regions, roles: Roles) -> Iterator[str]:
    """Say where the field of view, the stack or the drawing ends before a chamber does."""
    last = regions.geometry.shape[1] - 1
    by_stack = []
    ends: set[int] = set()
    for role, label in roles.items():
        name = ROLE_TITLES[role].lower()
        records = regions.of(label)
        if records["on_edge"].any():
            yield (
                f"The field of view cuts off the {name}: it touches the image's edge on "
                f"{listed('slice', records['z'][records['on_edge']])}."
            )
        largest = regions.pixels(label).max(axis=0)
        reached = {z for z in (0, last) if largest[z] > _TIP * largest.max()}
        outlined = np.flatnonzero(largest)
        if len(outlined) < 2:
            continue
        if reached:
            by_stack.append(f"the {name}")
            ends |= reached
        if (
            role != "wall"
            and len(reached) < 2
            and min(largest[outlined[[0, -1]]]) > _MIDDLE * largest.max()
        ):
            yield (
                f"The {name} does not narrow toward an apex on {listed('slice', outlined)}. Its "
                "volumes are those of these slices alone."
            )
    if by_stack:
        names = " and ".join(filter(None, [", ".join(by_stack[:-1]), by_stack[-1]]))
        yield (
            f"The stack may cut off {names}: the outlines reach its end on "
            f"{listed('slice', ends)}, so the true size may be larger."
        )
