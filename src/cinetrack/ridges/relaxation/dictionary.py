"""The dictionary of the ways a one-pixel contour can meet a 3×3 window (sections 2 and 3.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal

import numpy as np

from cinetrack.cine import Array

NONE, HORIZONTAL, VERTICAL = 0, 1, 2
#: In an entry, a pixel that may be horizontal or vertical, as on a diagonal or at a corner.
EITHER = 3

Cell = tuple[int, int]
Kind = Literal["empty", "passing", "ending", "line", "corner", "junction"]

CENTRE = (0, 0)
#: The neighbours (y, x), in order round the centre.
RIM = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))

# Most windows are empty, and a contour runs on far more often than it stops, turns or branches.
_WEIGHT: dict[Kind, float] = {
    "empty": 100.0,
    "passing": 1.0,
    "line": 1.0,
    "corner": 0.2,
    "junction": 0.1,
    "ending": 0.05,
}


@dataclass(frozen=True, eq=False)
class Dictionary:
    """The entries, and their partition by the label that the previous frame had there."""

    entries: Array  # (entries, 9) labels: the rim in the order of `RIM`, then the centre.
    joint: Array  # (3, entries): P(entry | previous label), zero outside the acceptable set.
    priors: Array  # (3, 3): P(label | previous label), its frequency at the centre of that set.


@cache
def dictionary() -> Dictionary:
    """Generate the dictionary from its rules."""
    shapes = list(_shapes())
    entries = np.array([[_label(cell, cells) for cell in (*RIM, CENTRE)] for _, cells in shapes])
    joint = np.array(
        [
            [_WEIGHT[kind] * _may_follow(before, kind, cells) for kind, cells in shapes]
            for before in (NONE, HORIZONTAL, VERTICAL)
        ]
    )
    joint /= joint.sum(axis=1, keepdims=True)
    share = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0.5, 0.5]])
    priors = joint @ share[entries[:, -1]]
    return Dictionary(entries.astype(np.int64), joint.astype(np.float32), priors.astype(np.float32))


@cache
def redundant_centres() -> Array:
    """For each set of neighbours, as bits in the order of `RIM`: does the centre only thicken?"""
    table = np.zeros(256, bool)
    for bits in range(256):
        cells = {cell for bit, cell in enumerate(RIM) if bits >> bit & 1}
        sides = sum(0 in cell for cell in cells)
        is_tee = sides == len(cells) == 3
        table[bits] = len(cells) > 1 and sides < 4 and _is_connected(cells) and not is_tee
    return table


def _shapes() -> Iterator[tuple[Kind, set[Cell]]]:
    yield "empty", set()
    for count in range(1, 5):
        for chosen in combinations(RIM, count):
            cells = set(chosen)
            if _is_passing(cells):
                yield "passing", cells
            # The arms of a contour through the centre do not lie side by side...
            if not any(any(_links(cell, cells)) for cell in cells):
                yield _kind_of(chosen), cells | {CENTRE}
            # ...unless it ends on a line that passes the window.
            elif any(_leaves(cell, cells - {cell}) for cell in cells):
                yield "junction", cells | {CENTRE}


def _is_passing(cells: set[Cell]) -> bool:
    """Whether `cells` on the rim are a thin line that misses the centre."""
    is_thin = not any(all(_links(cell, cells)) for cell in cells)
    return len(cells) < 4 and _is_connected(cells) and is_thin


def _leaves(arm: Cell, line: set[Cell]) -> bool:
    """Whether `arm` points away from `line`, which runs along a side of the window."""
    is_side = _is_passing(line) and all(any(_links(cell, line)) for cell in line)
    return is_side and np.dot(arm, np.sum(list(line), axis=0)) < 0


def _kind_of(arms: tuple[Cell, ...]) -> Kind:
    if len(arms) != 2:
        return "ending" if len(arms) == 1 else "junction"
    return "corner" if np.dot(*arms) == 0 else "line"


def _links(cell: Cell, cells: set[Cell]) -> tuple[bool, bool]:
    """Whether `cell` has a neighbour beside it, and whether it has one above or below."""
    y, x = cell
    return bool({(y, x - 1), (y, x + 1)} & cells), bool({(y - 1, x), (y + 1, x)} & cells)


def _label(cell: Cell, cells: set[Cell]) -> int:
    if cell not in cells:
        return NONE
    beside, upright = _links(cell, cells)
    if beside == upright:
        return EITHER
    return HORIZONTAL if beside else VERTICAL


def _may_follow(before: int, kind: Kind, cells: set[Cell]) -> bool:
    """A straight stretch does not turn by more than 45°, nor into a corner, within one frame."""
    if before == NONE or CENTRE not in cells:
        return True
    return kind != "corner" and _label(CENTRE, cells) in (before, EITHER)


def _is_connected(cells: set[Cell]) -> bool:
    reached = {min(cells)}
    for _ in cells:
        reached |= {(y + dy, x + dx) for y, x in reached for dy, dx in RIM} & cells
    return reached == cells
