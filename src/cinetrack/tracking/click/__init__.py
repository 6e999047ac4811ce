"""Outline a ventricle of a short-axis stack from one click."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cinetrack.cine import Array, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.progress import ProgressCallback, silent
from cinetrack.tracking.click.rays import Picture
from cinetrack.tracking.click.slices import Click, find_left, has_clearer_neighbour, right_outlines

# These only scale the search where the spacing is unknown or the heart is a small animal's.
_USUAL_FIELD_MM, _USUAL_PIXEL_MM, _USUAL_STEP_MM = 360.0, 1.4, 10.0
_SMALLEST_HUMAN_FIELD_MM = 80.0
# A click this deep in the left cavity is no slip of the hand.
_WELL_INSIDE_MM = 4.0


class LeftVentricle(NamedTuple):
    """Boolean (z, y, x) masks. The papillary muscles count as cavity."""

    cavity: Array
    wall: Array


def outline_left_ventricle(
    volume: Any,
    point: Sequence[float],
    spacing_mm: Spacing | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> LeftVentricle:
    """Outline the left ventricle's cavity and wall, from base to apex.

    Parameters
    ----------
    volume
        (z, y, x): one frame of a short-axis cine, best end diastole. Blood may be bright or dark.
    point
        (z, y, x) in pixels, anywhere in the cavity on any slice.
    spacing_mm
        (z, y, x), as `Cine.spacing_mm`.
    progress
        Called as the slices are outlined. An exception that it raises cancels the work.
    """
    click = _checked_click(volume, point, spacing_mm, progress or silent)
    click, rings = find_left(click, inside=True)
    if rings and has_clearer_neighbour(click, rings):
        raise CinetrackError(
            "That looks like the right ventricle or another organ: there is a clearer left "
            "ventricle beside it. Click in the round cavity with the thick wall, on a middle slice."
        )
    if not rings:
        raise CinetrackError(
            "No left ventricle was found there. Click inside its cavity on a short-axis slice "
            "where the ring of muscle is clear, or draw the outline with the brush."
        )
    cavity = click.masks({z: ring.cavity for z, ring in rings.items()})
    outer = click.masks({z: ring.outer for z, ring in rings.items()})
    return LeftVentricle(cavity, outer & ~cavity)


def outline_right_ventricle(
    volume: Any,
    point: Sequence[float],
    spacing_mm: Spacing | None = None,
    *,
    left: Any = None,
    progress: ProgressCallback | None = None,
) -> Array:
    """Outline the right ventricle's cavity, as a boolean (z, y, x) mask.

    The arguments are those of `outline_left_ventricle`, with `point` in the right ventricle.
    `left` is a (z, y, x) mask of the left cavity and wall, if they are drawn already; the result
    meets it and never overlaps it.
    """
    click = _checked_click(volume, point, spacing_mm, progress or silent)
    drawn = np.zeros(np.shape(volume), bool) if left is None else np.asarray(left, bool)
    if drawn.shape != np.shape(volume):
        raise CinetrackError(
            f"The left ventricle's mask is {drawn.shape}, but the volume is {np.shape(volume)}."
        )
    if drawn[click.z].any():
        middle = np.argwhere(drawn[click.z]).mean(axis=0) * click.pictures[0].pixel_mm
        found, rings = find_left(replace(click, point=middle), inside=True)
    else:
        found, rings = find_left(click, inside=False)
    if click.z in rings and rings[click.z].cavity.depth(click.point) > _WELL_INSIDE_MM:
        raise CinetrackError("That point is in the left ventricle. Click inside the right one.")

    outlines = right_outlines(replace(found, point=click.point), rings)
    excluded = click.masks({z: rings[z].outer for z in outlines if not drawn[z].any()}) | drawn
    cavity: Array = click.masks(outlines) & ~excluded
    if not cavity.any():
        raise CinetrackError(
            "No right ventricle was found there. Click inside its cavity on a short-axis slice "
            "where both ventricles are clear, or draw the outline with the brush."
        )
    return cavity


def _checked_click(
    volume: Any, point: Sequence[float], spacing_mm: Spacing | None, progress: ProgressCallback
) -> Click:
    volume = np.asarray(volume)
    if volume.ndim != 3:
        raise CinetrackError(
            f"A click outlines one grey frame, (z, y, x); this one has shape {volume.shape}."
        )
    place = np.asarray(point, float)
    if place.shape != (3,) or not np.all((place >= -0.5) & (place + 0.5 < volume.shape)):
        raise CinetrackError(
            f"The point {place.round(1).tolist()} is not a (z, y, x) inside the image, whose shape "
            f"is {volume.shape}."
        )
    step_mm, *sides_mm = spacing_mm or (None, 1.0, 1.0)
    pixel_mm = np.array(sides_mm, float)
    field_mm = (pixel_mm * volume.shape[1:]).max()
    if spacing_mm is None or field_mm < _SMALLEST_HUMAN_FIELD_MM:
        pixel_mm *= min(_USUAL_FIELD_MM / field_mm, _USUAL_PIXEL_MM / pixel_mm.min())
        step_mm = None
    pictures = [Picture(plane, pixel_mm) for plane in volume]
    z, point_mm = round(place[0]), place[1:] * pixel_mm
    return Click(pictures, step_mm or _USUAL_STEP_MM, z, point_mm, progress)
