"""Taking a ventricle from the clicked slice through the stack.

The clicked slice is outlined first. Each outline is then the guess for the next slice, up and
down, until the left ventricle's ring of muscle is no longer there: at the base it opens into the
atrium and the aorta, and past the apex there is no blood in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.progress import Progress, ProgressCallback, silent
from cinetrack.tracking.click.left import Circle, Ring, find_circle, fit_ring
from cinetrack.tracking.click.rays import Outline, Picture
from cinetrack.tracking.click.right import carried, fit_right, width_mm

#: A circle this much like a cavity is one beyond doubt.
_CLEAR_LIKENESS = 0.25
#: The share of a cavity's edge that has muscle behind it: usual for the right, and for the left.
_POORLY_WALLED, _WELL_WALLED = 0.82, 0.92
#: Each mm toward the apex takes about this many from the right ventricle's width.
_RIGHT_TAPER = 0.55
#: The descending aorta is well walled too, but under this share of a ventricle's width.
_AORTA_WIDTH = 0.7
#: A ring with less than this share of the last slice's contrast is no longer the ventricle.
_FADED = 0.35
#: The right ventricle may skip slices, for a shifted breath-hold or an artefact, up to this many.
_MOST_SKIPPED = 2


class _Candidate(NamedTuple):
    """What may be the left ventricle, on slice `z`."""

    likeness: float
    z: int
    ring: Ring | None


@dataclass(frozen=True, eq=False)
class Click:
    """The slices, and the place of the click among them: slice `z`, at `point` (y, x) in mm."""

    pictures: Sequence[Picture]
    step_mm: float
    z: int
    point: Array
    progress: ProgressCallback

    @property
    def nearest_slices(self) -> list[int]:
        """The clicked slice, then its neighbours, which stand in where it shows too little."""
        return [z for z in (self.z, self.z - 1, self.z + 1) if 0 <= z < len(self.pictures)]

    def report(self, slices_done: int, message: str) -> None:
        self.progress(Progress(slices_done, len(self.pictures), message))

    def masks(self, outlines: dict[int, Outline]) -> Array:
        masks = np.zeros((len(self.pictures), *self.pictures[0].pixels.shape), bool)
        for z, outline in outlines.items():
            masks[z] = outline.mask(self.pictures[z])
        return masks


def find_left(click: Click, inside: bool) -> tuple[Click, _Candidate]:
    """The click with its blood made bright, and the left ventricle round or beside it."""
    click.report(0, "Finding the left ventricle")
    bright = _first_ring(click, inside)
    if bright.likeness < _CLEAR_LIKENESS / 2:
        click.report(0, "Trying dark blood")
        negative = replace(click, pictures=[replace(each, polarity=-1) for each in click.pictures])
        dark = _first_ring(negative, inside)
        if dark.likeness > _CLEAR_LIKENESS:
            return negative, dark
    return click, bright


def has_clearer_neighbour(click: Click, first: _Candidate, rings: dict[int, Ring]) -> bool:
    """Alone, a right ventricle can pass for a left one; beside the true one it cannot."""
    if first.ring is None or _walled(rings) > _POORLY_WALLED:
        return False
    other = _first_ring(replace(click, z=first.z, point=first.ring.cavity.centroid), inside=False)
    if other.ring is None or other.ring.cavity.radius < _AORTA_WIDTH * first.ring.cavity.radius:
        return False
    return _walled(left_rings(replace(click, progress=silent), other)) > _WELL_WALLED


def _walled(rings: dict[int, Ring]) -> float:
    """The mean share of the cavity's edge that has muscle behind it."""
    return float(np.mean([ring.walled for ring in rings.values()]))


def left_rings(click: Click, first: _Candidate) -> dict[int, Ring]:
    """The left ventricle by slice."""
    if first.ring is None:
        return {}
    rings = {first.z: first.ring}
    for direction in (1, -1):
        for z, following in _follow_ring(click, first.z, direction, first.ring):
            rings[z] = following
            click.report(len(rings), "Outlining")
    return rings


def _first_ring(click: Click, inside: bool) -> _Candidate:
    """The best left ventricle on the nearest slices, with the click `inside` it or beside it."""

    def unlikely(distance: Array, radius: Array) -> Array:
        """The cost of a circle's place and size, in mm: a cavity's radius is about 20."""
        gap = distance - radius
        placed = gap < 0.1 * radius + 2 if inside else (gap > 3) & (gap < 65)
        odd_size = 0.2 * np.log(radius / 20) ** 2 + np.log(np.maximum(radius / 32, 1)) ** 2
        at_the_rim = 0.3 * np.maximum(distance / radius - 0.7, 0) if inside else 0
        return np.where(placed & (radius > 5), odd_size + at_the_rim, np.inf)

    reach_mm, step_mm = (39, 3) if inside else (88, 4)
    best = _Candidate(-np.inf, click.z, None)
    for z in click.nearest_slices:
        picture = click.pictures[z]
        circle = find_circle(picture, click.point, reach_mm, step_mm, unlikely, in_pool=inside)
        ring = fit_ring(picture, circle.outline)
        if ring is not None and _is_ventricle(circle, ring) and circle.likeness > best.likeness:
            best = _Candidate(circle.likeness, z, ring)
        if best.likeness > _CLEAR_LIKENESS:
            break
    return best


def _follow_ring(
    click: Click, start: int, direction: int, last: Ring
) -> Iterator[tuple[int, Ring]]:
    widest = last.cavity.radius
    for z in range(start + direction, len(click.pictures) if direction > 0 else -1, direction):
        radius = last.cavity.radius
        circle = _circle_like(click.pictures[z], last, click.step_mm)
        ring = fit_ring(click.pictures[z], circle.outline, last.outer.radius - radius)
        if ring is None or not _is_ventricle(circle, ring):
            return
        faded = ring.blood - ring.muscle < _FADED * (last.blood - last.muscle)
        past_the_apex = radius < 0.5 * widest and ring.cavity.radius > 1.2 * radius
        if faded or past_the_apex:
            return
        yield z, ring
        last, widest = ring, max(widest, ring.cavity.radius)


def _circle_like(picture: Picture, last: Ring, step_mm: float) -> Circle:
    """Find the cavity of `last` on the next slice, which another breath-hold may have shifted."""
    size = last.cavity.radius

    def unlikely(distance: Array, radius: Array) -> Array:
        alike = (radius > 0.75 * size - 0.8 * step_mm) & (radius < 1.1 * size + 0.5 * step_mm)
        near = distance < 6 + 0.4 * size
        return np.where(alike & near, 0.2 * np.log(radius / (0.92 * size)) ** 2, np.inf)

    return find_circle(picture, last.cavity.centroid, 14, 2, unlikely)


def _is_ventricle(circle: Circle, ring: Ring) -> bool:
    """A faint cavity needs muscle all round it; a clear one may be open to the outflow tract."""
    return circle.likeness + 0.25 * (ring.walled - 0.8) > 0.04


def right_outlines(click: Click, rings: dict[int, Ring]) -> dict[int, Outline]:
    """The right ventricle by slice. The click gives only its side of the left ventricle.

    It is clearest between the middle and the base, so the outlining starts there.
    """
    if not rings:
        return {}
    slices = sorted(rings)
    to_base = _direction_of_base([rings[z] for z in slices], click.step_mm)
    clearest = np.mean(slices) + to_base * len(slices) / 4
    clicked = rings[min(slices, key=lambda z: abs(z - click.z))]
    for start in sorted(slices, key=lambda z: abs(z - clearest))[:3]:
        towards = carried(click.point, clicked, rings[start])
        if first := fit_right(click.pictures[start], rings[start], towards):
            break
    else:
        return {}
    outlines = {start: first}
    for direction in (1, -1):
        last, z = start, start + direction
        while z in rings and abs(z - last) <= _MOST_SKIPPED + 1:
            widest = width_mm(click.pictures[last], rings[last], outlines[last]) + 1
            widest += _RIGHT_TAPER * to_base * direction * click.step_mm
            towards = carried(outlines[last].centre, rings[last], rings[z])
            if outline := fit_right(click.pictures[z], rings[z], towards, widest):
                outlines[z], last = outline, z
            z += direction
    return outlines


def _direction_of_base(rings: list[Ring], step_mm: float) -> float:
    """1 if the heart widens with the slice number, -1 if it narrows, and between if unclear."""
    if len(rings) < 2:
        return 0.0
    heights = np.arange(len(rings)) * step_mm
    slope = np.polyfit(heights, [ring.outer.radius for ring in rings], 1)[0]
    return float(np.clip(slope / 0.05, -1, 1))
