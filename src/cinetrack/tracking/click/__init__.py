"""Starting outlines for a short-axis stack: from one click, or from none."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cinetrack.anchors import Anchors, AutomaticLabels
from cinetrack.cine import Array, Cine, Spacing, check_is_cine
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from cinetrack.progress import ProgressCallback, silent
from cinetrack.tracking.click.heart import Heart, find_heart

#: A click may miss a cavity by this much, as a hand may slip.
_SLIP_MM = 5.0
#: So few frames are phases far apart, which the network outlines better than one step of tracking.
_MOST_PHASES = 3


class LeftVentricle(NamedTuple):
    """Boolean (z, y, x) masks. The papillary muscles count as cavity."""

    cavity: Array
    wall: Array


def outline_heart(
    cine: Cine, frame: int | None = None, *, progress: ProgressCallback | None = None
) -> Array:
    """Find the heart in a short-axis cine with bright blood, and outline it on one frame.

    Parameters
    ----------
    frame
        The frame to outline; end diastole unless one is named.
    progress
        Called as the slices are outlined. An exception that it raises cancels the work.

    Returns
    -------
    Labels (t, z, y, x): 1 right ventricle, 2 wall, 3 left cavity. `track` knows them as automatic,
    and takes over their doubt, on every plane that is left as it is.

    Raises
    ------
    CinetrackError
        If the images show no heart in short axis.
    """
    return AutomaticLabels.of(_found(cine, frame, progress or silent).anchors())


def automatic_anchors(cine: Cine, frame: int | None, progress: ProgressCallback) -> Anchors:
    """Those of `outline_heart`. Of a few phases all are outlined, unless one `frame` is named."""
    heart = _found(cine, frame, progress)
    is_few = frame is None and cine.shape[0] <= _MOST_PHASES
    return heart.anchors_of_each_frame(progress) if is_few else heart.anchors()


def _found(cine: Cine, frame: int | None, progress: ProgressCallback) -> Heart:
    check_is_cine(cine)
    if frame is not None and not (isinstance(frame, Integral) and 0 <= frame < cine.shape[0]):
        raise CinetrackError(
            f"There is no frame {frame!r}: the cine has {cine.shape[0]}, counted from 0."
        )
    if (heart := find_heart(cine, frame, progress)) is None:
        raise CinetrackError(
            "No heart was found: these images do not look like a short-axis cine MRI with bright "
            "blood. Draw an outline on one frame, and track from that seed."
        )
    return heart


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
    labels = outline_clicked(
        _still(volume, spacing_mm), 0, point, "left", progress=progress
    ).labels[0]
    return LeftVentricle(labels == LEFT_VENTRICLE, labels == MYOCARDIUM)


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
    never overlaps it.
    """
    cine = _still(volume, spacing_mm)
    drawn = np.zeros(np.shape(volume), bool) if left is None else np.asarray(left, bool)
    if drawn.shape != np.shape(volume):
        raise CinetrackError(
            f"The left ventricle's mask is {drawn.shape}, but the volume is {np.shape(volume)}."
        )
    labels = outline_clicked(cine, 0, point, "right", progress=progress).labels[0]
    return np.asarray((labels == RIGHT_VENTRICLE) & ~drawn)


def outline_clicked(
    cine: Cine,
    frame: int,
    point: Sequence[float],
    side: str,
    *,
    progress: ProgressCallback | None = None,
) -> Anchors:
    """The heart on `frame` whose "left" or "right" ventricle lies at `point` (z, y, x).

    The click says that the ventricle is on its slice, which settles an unsure base or apex.
    """
    try:
        place = np.asarray(point, float)
    except (TypeError, ValueError):
        raise CinetrackError(f"The point {point!r} is not three numbers, (z, y, x).") from None
    if place.shape != (3,) or not np.all((place >= -0.5) & (place + 0.5 < cine.shape[1:])):
        raise CinetrackError(
            f"The point {place.round(1).tolist()} is not a (z, y, x) inside the image, whose shape "
            f"is {cine.shape[1:]}."
        )
    z, chamber = round(place[0]), LEFT_VENTRICLE if side == "left" else RIGHT_VENTRICLE
    if heart := find_heart(cine, frame, progress or silent, place):
        labels, pixel_mm = heart.labels(z, chamber), heart.crop.stack.pixel_mm
        distances = np.hypot(*((np.argwhere(labels) - place[1:]) * pixel_mm).T)
        hit = labels[labels > 0][distances < _SLIP_MM]
        if chamber in hit:
            return heart.anchors(z, chamber)
        if side == "left" and RIGHT_VENTRICLE in hit:
            raise CinetrackError(
                "That looks like the right ventricle. Click in the round cavity with the thick "
                "wall, on a middle slice."
            )
        if side == "right" and LEFT_VENTRICLE in hit:
            raise CinetrackError("That point is in the left ventricle. Click inside the right one.")
    raise CinetrackError(
        f"No {side} ventricle was found there. Click inside its cavity on a short-axis slice where "
        "the left ventricle's ring of muscle is clear, or draw the outline with the brush."
    )


def _still(volume: Any, spacing_mm: Spacing | None) -> Cine:
    volume = np.asarray(volume)
    if volume.ndim != 3:
        raise CinetrackError(
            f"A click outlines one grey frame, (z, y, x); this one has shape {volume.shape}."
        )
    return Cine(volume[None], spacing_mm)
