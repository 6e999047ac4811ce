"""Correcting a case by its outlines. Each function changes one label, and returns a new case.

Only that label becomes an anchor; `Case.track` then carries the correction to the other frames.
Points are (y, x) in pixels, and distances follow the case's spacing.
"""

from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import ndimage

from cinetrack.anchors import AnchorPlane, Anchors, Place
from cinetrack.case import Case
from cinetrack.cine import Array, Cine
from cinetrack.editing.push import Push
from cinetrack.editing.redraw import redrawn, without_islands
from cinetrack.editing.regions import Region, filled
from cinetrack.errors import CinetrackError
from cinetrack.heart import USUAL_LABELS, Role, overruled
from cinetrack.labels import labels_in
from cinetrack.progress import ProgressCallback
from cinetrack.tracking.structures import find_groups

#: A heart with this share of its greatest volume is in diastole.
_NEARLY_FULL = 0.95


def push_outline(
    case: Case, frame: int, z: int, label: int, path: Any, radius: float | None = None
) -> Case:
    """Push a label's outline with a round tool whose centre goes along `path` (n, 2).

    From inside it grows, and from outside it shrinks. A wall's outline is its outer edge. The
    `radius` is in mm, or in pixels if there is no spacing; unset, the tool starts by touching.
    """
    region, points = region_of(case, frame, z, label), _checked_points(case, path)
    if radius is not None and not 0 < radius < np.inf:
        raise CinetrackError(f"The tool's radius must be above 0, not {radius}.")
    push = Push(present(case, (frame, z), region), points[0], radius)
    for point in points[1:]:
        push.move_to(point)
    return with_plane(case, (frame, z), label, region.with_mask(push.mask))


def redraw_outline(case: Case, frame: int, z: int, label: int, line: Any) -> Case:
    """Put `line` (n, 2) in place of the stretch of a label's outline between its two ends.

    A line that comes back to its start draws the whole outline, also where there was none. Apart
    from the label, it moves an outline that the program made, and adds a piece to one of yours.
    """
    region = region_of(case, frame, z, label)
    is_by_hand = label in case.anchors.plane(frame, z).by_hand
    mask = redrawn(region, _checked_points(case, line), is_by_hand=is_by_hand)
    region = Region(region.plane, label, region.spacing, guess=mask)
    return with_plane(case, (frame, z), label, region.with_mask(mask))


def remove_islands(case: Case, frame: int, z: int, label: int) -> Case:
    """Keep only a label's largest piece, and fill its small holes.

    The anchors of the slice are cleared too, since tracking would bring their islands back.
    """
    present(case, (frame, z), region_of(case, frame, z, label))
    known = [at for at, plane in case.anchors.of_slice(z).items() if label in plane.known]
    for at in sorted({frame, *known}):
        case = with_plane(case, (at, z), label, without_islands(region_of(case, at, z, label)))
    return case


def delete_outline(case: Case, z: int, label: int) -> Case:
    """Take a label off slice `z` on every frame."""
    region_of(case, 0, z, label)
    if not (case.labels[:, z] == label).any():
        raise CinetrackError(f"Slice {z} has no outline of {label_in_words(case, label)}.")
    labels, anchors = case.labels.copy(), case.anchors
    labels[:, z][labels[:, z] == label] = 0
    for frame, plane in anchors.of_slice(z).items():
        pixels = np.where(case.labels[frame, z] == label, 0, plane.pixels)
        anchors = anchors.with_plane(frame, z, replace(plane, pixels=pixels))
        anchors = anchors.without(frame, z, [label])
    if case.tracked:
        # Said of diastole, this keeps the base of a heart from entering the slice again.
        sizes = np.array([np.count_nonzero(volume) for volume in case.labels])
        full = [at for at in case.anchors.frames if sizes[at] >= _NEARLY_FULL * sizes.max()]
        place = min(full, default=int(sizes.argmax())), z
        absent = anchors.with_absent(*place, label).plane(*place)
        anchors = anchors.with_plane(*place, absent.marked(corrected=[label]))
    return case.with_outlines(labels, anchors)


def redo_outline(
    case: Case,
    cine: Cine,
    frame: int,
    z: int,
    label: int,
    *,
    progress: ProgressCallback | None = None,
) -> Case:
    """Outline one part of a short-axis heart on one plane again, automatically."""
    return with_found(case, frame, z, label, find_again(case, cine, frame, z, label, progress))


def find_again(
    case: Case, cine: Cine, frame: int, z: int, label: int, progress: ProgressCallback | None = None
) -> AnchorPlane:
    """The slow half of `redo_outline`: the plane as the automatic outlining has it."""
    from cinetrack.analysis.belonging import other_images
    from cinetrack.tracking.click import outline_clicked, outline_heart

    region_of(case, frame, z, label)
    if cine.shape != case.labels.shape or case.images_digest not in (None, cine.digest()):
        raise other_images("The case")
    role = role_of(case, label)
    found = Anchors.from_labels(outline_heart(cine, frame, progress=progress)).plane(frame, z)
    usual, slices = USUAL_LABELS[role], np.flatnonzero((case.labels[frame] == label).any((1, 2)))
    if usual not in found.known and slices.size:
        # Asking for it is as good as a click in it, which settles an unsure base or apex.
        nearest = filled(case.labels[frame, slices[np.abs(slices - z).argmin()]] == label)
        middle = np.unravel_index(ndimage.distance_transform_edt(nearest).argmax(), nearest.shape)
        with suppress(CinetrackError):
            side = "right" if role == "rv" else "left"
            clicked = outline_clicked(cine, frame, [z, *map(int, middle)], side, progress=progress)
            found = clicked.plane(frame, z)
    if usual not in found.known:
        raise CinetrackError(
            f"Nothing like {label_in_words(case, label)} was found on frame {frame}, slice {z}. "
            "Redraw it, or delete it if it is not there."
        )
    return found


def with_found(case: Case, frame: int, z: int, label: int, found: AnchorPlane) -> Case:
    """The quick half of `redo_outline`: take `label` from what was `found`."""
    usual, place = USUAL_LABELS[role_of(case, label)], (frame, z)
    own = found.pixels == usual
    region = Region(case.labels[place], label, spacing_of(case), guess=own)
    plane = region.with_mask(filled(own) if region.cavities else own)
    return with_plane(case, place, label, plane, found.automatic[usual])


def role_of(case: Case, label: int) -> Role:
    """Which part of the heart a label is, as the user has said or else by its shape."""
    from cinetrack.analysis.measuring.roles import find_roles

    volume = case.labels[min(case.anchors.frames, default=0)]
    seen = find_roles(case.without_atria(volume), spacing_of(case))
    for role, own in overruled(seen, case.told_roles).items():
        if own == label:
            return role
    raise CinetrackError(
        f"Only a ventricle or the myocardium can be outlined automatically, and "
        f"{label_in_words(case, label)} is neither."
    )


def spacing_of(case: Case) -> tuple[float, float]:
    """A pixel's height and width in mm; 1 if they are not known."""
    _, height, width = case.calibration.applied_to(case.geometry).spacing_mm or (1, 1, 1)
    return height, width


def region_of(case: Case, frame: int, z: int, label: int) -> Region:
    frames, slices = case.labels.shape[:2]
    if not all(
        isinstance(n, Integral) and 0 <= n < end for n, end in ((frame, frames), (z, slices))
    ):
        raise CinetrackError(
            f"There is no frame {frame!r}, slice {z!r}: the cine has {frames} frames and {slices} "
            "slices, counted from 0."
        )
    if not (isinstance(label, Integral) and 0 < label < 2**63):
        raise CinetrackError(f"A label is a whole number above 0, not {label!r}.")
    return Region(case.labels[frame, z], int(label), spacing_of(case))


def with_plane(
    case: Case, place: Place, label: int, plane: Array, doubt: float | None = None
) -> Case:
    """Take a `plane` on which only the outline of `label` has moved: by hand, unless in `doubt`.

    The other labels that are known there give and take its pixels, and keep their origins.
    """
    before, anchors, z = case.labels[place], case.anchors, place[1]
    if doubt is None and np.array_equal(before, plane):
        return case
    if label not in before and label not in case.labels[:, z]:  # This takes back a deletion.
        for frame in anchors.of_slice(z):
            anchors = anchors.without(frame, z, [label])
    old = anchors.plane(*place)
    known = old.known | {label}
    if not case.tracked:
        known = labels_in(plane) | (old.known - labels_in(before))
    new = replace(old, pixels=np.where(np.isin(plane, list(known)), plane, 0), known=known)
    if doubt is not None:
        new = new.marked({label: doubt})
    else:
        is_programs = label in old.automatic or (label not in old.known and label in before)
        new = new.marked(corrected=[label] * is_programs)
    labels = case.labels.astype(np.promote_types(case.labels.dtype, plane.dtype))
    labels[place] = plane
    new = _with_solid_walls(new, plane, anchors.of_slice(z))
    return case.with_outlines(labels, anchors.with_plane(*place, new))


def label_in_words(case: Case, label: int) -> str:
    name = case.label_names.get(label)
    return f"the {name}" if name else f"label {label}"


def _with_solid_walls(
    own: AnchorPlane, plane: Array, others: dict[int, AnchorPlane]
) -> AnchorPlane:
    """A wall's hole would tell the tracker where the cavity is, which nobody has said."""
    pixels = own.pixels.copy()
    for wall in (wall for group in find_groups(others)[0] for wall in group):
        if own.origins.get(wall.label, "drawn") != "drawn":
            pixels[np.isin(plane, list(wall.cavities - own.known))] = wall.label
    return replace(own, pixels=pixels)


def present(case: Case, place: Place, region: Region) -> Region:
    if not region.own.any():
        raise CinetrackError(
            f"Frame {place[0]}, slice {place[1]} has no outline of "
            f"{label_in_words(case, region.label)}. Redraw it with a closed loop."
        )
    return region


def _checked_points(case: Case, given: Any) -> Array:
    try:
        points = np.array(given, float)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[1:] != (2,) or len(points) < 2 or not np.isfinite(points).all():
        raise CinetrackError("A path is two or more points, each of two finite numbers, (y, x).")
    # A hand may leave the image, but a path of any length would never end.
    size = np.array(case.labels.shape[2:])
    return np.asarray(np.clip(points, -size, 2 * size))
