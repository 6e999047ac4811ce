"""Taking a ventricle from the clicked slice through the stack.

The clicked slice is outlined first. Each outline is then the guess for the next slice, up and
down, until the left ventricle's ring of muscle is no longer there: at the base it opens into the
atrium and the aorta, and past the apex there is no blood in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cinetrack.cine import Array
from cinetrack.progress import Progress, ProgressCallback, silent
from cinetrack.tracking.click.left import Ring, find_circle, fit_ring
from cinetrack.tracking.click.rays import Outline, Picture
from cinetrack.tracking.click.right import carried, fit_right, width_mm

#: A circle this much like a cavity is one beyond doubt.
_CLEAR_LIKENESS = 0.25
#: The share of a cavity's edge that has muscle behind it: usual for the right, and for the left.
_POORLY_WALLED, _WELL_WALLED = 0.82, 0.92
#: Each mm toward the apex takes about this many from the right ventricle's width.
_RIGHT_TAPER = 0.55
#: A radius that grows by this many mm for each mm along the stack shows where the base lies.
_CLEAR_WIDENING = 0.05
#: The descending aorta is well walled too, but under this share of a ventricle's width.
_AORTA_WIDTH = 0.7
#: A ring with less than this share of the last slice's contrast is no longer the ventricle.
_FADED = 0.35
#: The right ventricle may skip slices, for a shifted breath-hold or an artefact, up to this many.
_MOST_SKIPPED = 2

#: The left ventricle by slice, starting with the one that it was found on.
Rings = dict[int, Ring]


@dataclass(frozen=True, eq=False)
class Click:
    """The slices, and the place of the click among them: slice `z`, at `point` (y, x) in mm."""

    pictures: Sequence[Picture]
    step_mm: float
    z: int
    point: Array
    progress: ProgressCallback

    def report(self, slices_done: int, message: str) -> None:
        self.progress(Progress(slices_done, len(self.pictures), message))

    def masks(self, outlines: dict[int, Outline]) -> Array:
        shape, pixel_mm = self.pictures[0].pixels.shape, self.pictures[0].pixel_mm
        masks = np.zeros((len(self.pictures), *shape), bool)
        for z, outline in outlines.items():
            corners = outline.points.T / pixel_mm
            ends = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
            box = tuple(map(slice, *np.clip(ends, 0, shape).astype(int)))
            masks[z][box] = outline.depth(np.mgrid[box] * pixel_mm[:, None, None]) > 0
        return masks


def find_left(click: Click, inside: bool) -> tuple[Click, Rings]:
    """The click with its blood made bright, and the left ventricle round or beside it."""
    click.report(0, "Finding the left ventricle")
    likeness, first = _first_ring(click, inside)
    if likeness < _CLEAR_LIKENESS / 2:
        click.report(0, "Trying dark blood")
        negative = replace(click, pictures=[replace(each, polarity=-1) for each in click.pictures])
        likeness, dark = _first_ring(negative, inside)
        if likeness > _CLEAR_LIKENESS:
            click, first = negative, dark
    return click, _through_stack(click, first)


def has_clearer_neighbour(click: Click, rings: Rings) -> bool:
    """Alone, a right ventricle can pass for a left one; beside the true one it cannot."""
    if np.mean([ring.walled for ring in rings.values()]) > _POORLY_WALLED:
        return False
    z, own = next(iter(rings.items()))
    click = replace(click, z=z, point=own.cavity.centroid, progress=silent)
    _, other = _first_ring(click, inside=False)
    if all(ring.cavity.radius < _AORTA_WIDTH * own.cavity.radius for ring in other.values()):
        return False
    walled = [ring.walled for ring in _through_stack(click, other).values()]
    return bool(np.mean(walled) > _WELL_WALLED)


def _first_ring(click: Click, inside: bool) -> tuple[float, Rings]:
    """The likeness and the ring, if any, of the best left ventricle round or beside the click."""

    def unlikely(distance: Array, radius: Array) -> Array:
        """The cost of a circle's place and size, in mm: a cavity's radius is about 20."""
        gap = distance - radius
        placed = gap < 0.1 * radius + 2 if inside else (gap > 3) & (gap < 65)
        odd_size = 0.2 * np.log(radius / 20) ** 2 + np.log(np.maximum(radius / 32, 1)) ** 2
        at_the_rim = 0.3 * np.maximum(distance / radius - 0.7, 0) if inside else 0
        return np.where(placed & (radius > 5), odd_size + at_the_rim, np.inf)

    reach_mm, step_mm = (39, 3) if inside else (88, 4)
    best, first = -np.inf, {}
    # The neighbours stand in where the clicked slice shows too little.
    for z in (click.z, click.z - 1, click.z + 1):
        if 0 <= z < len(click.pictures) and best <= _CLEAR_LIKENESS:
            picture = click.pictures[z]
            guess, likeness = find_circle(picture, click.point, reach_mm, step_mm, unlikely, inside)
            if likeness > best and (ring := fit_ring(picture, guess, likeness)):
                best, first = likeness, {z: ring}
    return best, first


def _through_stack(click: Click, first: Rings) -> Rings:
    """The `first` ring, if there is one, and those that follow from it up and down the stack."""
    rings = dict(first)
    for (z, last), direction in product(first.items(), (1, -1)):
        widest = last.cavity.radius
        while 0 <= (z := z + direction) < len(click.pictures):
            ring = _next_ring(click.pictures[z], last, widest, click.step_mm)
            if ring is None:
                break
            rings[z], last, widest = ring, ring, max(widest, ring.cavity.radius)
            click.report(len(rings), "Outlining")
    return rings


def _next_ring(picture: Picture, last: Ring, widest: float, step_mm: float) -> Ring | None:
    """The ring on the slice after that of `last`, which another breath-hold may have shifted."""
    size = last.cavity.radius

    def unlikely(distance: Array, radius: Array) -> Array:
        alike = (radius > 0.75 * size - 0.8 * step_mm) & (radius < 1.1 * size + 0.5 * step_mm)
        near = distance < 6 + 0.4 * size
        return np.where(alike & near, 0.2 * np.log(radius / (0.92 * size)) ** 2, np.inf)

    guess, likeness = find_circle(picture, last.cavity.centroid, 14, 2, unlikely, in_pool=False)
    ring = fit_ring(picture, guess, likeness, wall_mm=last.outer.radius - size)
    if ring is None or ring.blood - ring.muscle < _FADED * (last.blood - last.muscle):
        return None
    past_the_apex = size < 0.5 * widest and ring.cavity.radius > 1.2 * size
    return None if past_the_apex else ring


def right_outlines(click: Click, rings: Rings) -> dict[int, Outline]:
    """The right ventricle by slice. The click gives only its side of the left ventricle.

    It is clearest between the middle and the base, so the outlining starts there.
    """
    if not rings:
        return {}
    slices = sorted(rings)
    heights, radii = np.arange(len(slices)) * click.step_mm, [rings[z].outer.radius for z in slices]
    widening = np.polyfit(heights, radii, 1)[0] if len(slices) > 1 else 0
    # 1 if the base lies at higher slice numbers, -1 if at lower, and between if that is unclear.
    to_base = float(np.clip(widening / _CLEAR_WIDENING, -1, 1))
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
