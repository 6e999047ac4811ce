"""The dictionary of the ways a one-pixel contour can meet a 3×3 window (sections 2 and 3.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import Literal

import numpy as np

from cinetrack.cine import Array

NONE, HORIZONTAL, VERTICAL = 0, 1, 2
#: In an entry, a pixel that may be horizontal or vertical, as on a diagonal or at a corner.
EITHER = 3

Cell = tuple[int, int]
Kind = Literal["empty", "passing", "stopping short", "ending", "line", "corner", "junction"]

CENTRE = (0, 0)
#: The neighbours (y, x), in order round the centre.
RIM = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))

#: How a contour of the previous frame ran through a pixel, if one ran straight through it.
NOTHING_BEFORE, LEVEL_BEFORE, FALLING_BEFORE, UPRIGHT_BEFORE, RISING_BEFORE = range(5)
_HEADINGS = (0, 1), (1, 1), (1, 0), (1, -1)


@dataclass(frozen=True, eq=False)
class Dictionary:
    """The entries, and their partition by what the previous frame had there."""

    kinds: tuple[Kind, ...]
    entries: Array  # (entries, 9) labels: the rim in the order of `RIM`, then the centre.
    acceptable: Array  # (5, entries) bool, by what ran there before.
    family: Array  # (entries,): one number for the entries that turn or flip into each other.


@cache
def dictionary() -> Dictionary:
    """Generate the dictionary from its rules."""
    kinds, shapes = zip(*_shapes(), strict=True)
    entries = np.array([[_label(cell, cells) for cell in (*RIM, CENTRE)] for cells in shapes])
    acceptable = [[True] * len(shapes)] + [
        [_may_follow(heading, kind, cells) for kind, cells in zip(kinds, shapes, strict=True)]
        for heading in _HEADINGS
    ]
    forms = [_plainest_form(cells) for cells in shapes]
    family = [sorted(set(forms)).index(form) for form in forms]
    return Dictionary(kinds, entries, np.array(acceptable), np.array(family))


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
                yield "stopping short" if count == 1 and 0 in chosen[0] else "passing", cells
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


def _may_follow(heading: Cell, kind: Kind, cells: set[Cell]) -> bool:
    """Within a frame a straight stretch may move aside, vanish or gain a branch.

    It may not turn by more than 45°, nor fold into a corner.
    """
    if CENTRE not in cells or kind == "junction":
        return True
    return kind != "corner" and all(np.dot(arm, heading) != 0 for arm in cells - {CENTRE})


def _plainest_form(cells: set[Cell]) -> tuple[Cell, ...]:
    return min(
        tuple(sorted((up * cell[axis], left * cell[1 - axis]) for cell in cells))
        for axis, up, left in product((0, 1), (1, -1), (1, -1))
    )


def _is_connected(cells: set[Cell]) -> bool:
    reached = {min(cells)}
    for _ in cells:
        reached |= {(y + dy, x + dx) for y, x in reached for dy, dx in RIM} & cells
    return reached == cells
