"""How outlines look wherever they are drawn: the colour of each label, and its smooth lines."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from cinetrack.cine import Array, is_microscopic
from cinetrack.curves.outlines import outlines_of
from cinetrack.curves.smoothing import smoothed
from cinetrack.heart import ROLE_COLOURS, Role, Roles
from cinetrack.labels import box_round, rim

if TYPE_CHECKING:
    from cinetrack.analysis.measuring.measurements import Measurements

_MICROSCOPIC = {"mm²": ("µm²", 1e6), "mL": ("µm³", 1e12)}
#: The rest of Okabe and Ito's palette: orange, pink, sky blue and yellow.
_OTHER_COLOURS = ("#e69f00", "#cc79a7", "#56b4e9", "#f0e442")
COLOURS = (*_OTHER_COLOURS, *ROLE_COLOURS.values())
#: In points of an outline, which are a pixel apart or less. It irons out the pixels' steps.
_SIGMA = 2.0
#: A shorter outline goes round a few pixels, and smoothing would shrink it out of sight.
_FEWEST_SMOOTHED = 16
#: Where two parts share an edge, the later one's line is seen.
_DRAWN_LAST: tuple[Role, ...] = ("rv", "wall", "lv")


def label_colours(labels: Iterable[int], roles: Roles) -> dict[int, str]:
    """A colour for each label, by rising number. It does not depend on which others there are.

    A part of the heart has its own, which no other label of a heart gets. For the `roles`, see
    `Measurements.roles`, or `heart.named_roles` where there are only names.
    """
    of_heart = {label: ROLE_COLOURS[role] for role, label in roles.items()}
    spare = _OTHER_COLOURS if roles else COLOURS
    return {n: of_heart.get(n) or spare[(n - 1) % len(spare)] for n in sorted(map(int, labels))}


def plotted_size(found: "Measurements") -> tuple[str, float]:
    """The title of the axis of `found.curves`, and the factor that brings them to its unit."""
    unit, factor = found.curve_unit, 1.0
    if is_microscopic(found.geometry.spacing_mm):
        unit, factor = _MICROSCOPIC.get(unit, (unit, factor))
    return f"{found.curve_title} ({unit})", factor


def smooth_lines(plane: Array, roles: Roles) -> list[tuple[int, Array]]:
    """Each label of a (y, x) `plane` with a line round one piece or hole, in drawing order.

    A line is (n, 2), as (y, x) with pixels' centres at whole numbers, and ends where it starts.
    The wall has no line along its cavity, since that is the cavity's own.
    """
    box = box_round(plane)
    plane = plane[box]
    edge = np.flatnonzero(rim(plane))
    owners, (rows, columns) = plane.ravel()[edge], np.divmod(edge, plane.shape[1])
    ranks = {roles.get(role): rank for rank, role in enumerate(_DRAWN_LAST)}
    labels, outlines = [], []
    for label in sorted(np.unique(owners).tolist(), key=lambda label: ranks.get(label, -1)):
        also = roles.get("lv", label) if label == roles.get("wall") else label
        own = (owners == label) | (owners == also)
        y, x = rows[own], columns[own]
        part = plane[y[0] : y[-1] + 1, x.min() : x.max() + 1]
        corner = np.array([[box[0].start + y[0]], [box[1].start + x.min()]], np.float32)
        for outline in outlines_of((part == label) | (part == also)):
            labels.append(label)
            outlines.append(outline.points + corner)
    return list(zip(labels, _smooth(outlines), strict=True)) if outlines else []


def _smooth(outlines: list[Array]) -> list[Array]:
    """Closed lines (n, 2) from `outlines` (2, n), all at once, which is quicker."""
    points, lengths = np.hstack(outlines), np.array([each.shape[1] for each in outlines])
    starts = np.append(0, lengths.cumsum())
    once = smoothed(points.T, _SIGMA, starts, closed=True)
    # Smoothing draws a curve inward. Adding back the smooth part of what it took undoes that.
    twice = once + smoothed(points.T - once, _SIGMA, starts, closed=True)
    lines = (
        (twice if end - start >= _FEWEST_SMOOTHED else points.T)[start:end]
        for start, end in pairwise(starts.tolist())
    )
    return [np.concatenate([line, line[:1]], dtype=float) for line in lines]
