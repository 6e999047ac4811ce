"""Laying labels, or a whole case, on their cine."""

from dataclasses import replace

import numpy as np

from cinetrack.analysis.belonging import MISFIT, check_images, frame_that_fits, other_images
from cinetrack.anchors import Anchors
from cinetrack.case import Case
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io import arranging
from cinetrack.io.alignment import Alignment, by_index, difference, find_alignment, has_position
from cinetrack.io.formats import acdc
from cinetrack.notes import Note, as_notes, warn


def place_labels(
    labels: Array, geometry: Geometry, cine: Cine | Geometry, *, name: str, frame: int | None = None
) -> Array:
    """(t, z, y, x) `labels` of this `geometry` on the grid of `cine`; `name` is for refusals."""
    like = cine.geometry if isinstance(cine, Cine) else cine
    frames = like.shape[0]
    if len(labels) not in (1, frames) or find_alignment(geometry, like) is None:
        # What was guessed of a mask's axes gives way to the cine's.
        mask = arranging.as_stored(
            Cine(labels, geometry.spacing_mm, affine=geometry.affine, source=geometry.source)
        )
        labels, geometry = mask.data, mask.geometry
        if (placed := _stored_alike(labels, geometry, like)) is not None:
            labels, geometry = placed, like
        elif _is_plain_stack(geometry, like):
            labels = labels.swapaxes(0, 1)
            geometry = Geometry((labels.shape[0], labels.shape[1], *geometry.shape[2:]))
    elif len(labels) == like.shape[1] > 1 and _order_of(geometry) != _order_of(like) == "ZTYX":
        warn(
            f"{name} has as many slices as frames, and is taken as TZYX although its cine is ZTYX. "
            "If it is stored as the cine is, read it with those axes too."
        )
    labels = _alignment(geometry, like, name).apply(labels, like.shape[1:])
    if len(labels) > 1:
        if len(labels) != frames:
            raise CinetrackError(f"{name} has {len(labels)} frames, but the cine has {frames}.")
        if frame:
            warn(f"{name} has labels for every frame, so frame {frame} is not singled out.")
        return labels
    if frame is None and frames > 1:
        frame = _acdc_frame(geometry, frames)
        if frame is None and isinstance(cine, Cine) and (frame := frame_that_fits(labels[0], cine)):
            text = f"{name} fits frame {frame} and not the first, so it goes there."
            warn(
                Note(
                    f"{text} If it was drawn on another, name that frame.",
                    "seed-frame",
                    frames=[frame],
                )
            )
    frame = frame or 0
    if not 0 <= frame < frames:
        raise CinetrackError(
            f"{name} cannot go on frame {frame}: the cine has {frames}, counted from 0."
        )
    placed = np.zeros(like.shape, labels.dtype)
    placed[frame] = labels[0]
    return placed


def place_case(case: Case, like: Cine | Geometry, *, name: str) -> Case:
    """`case` on the grid of `like`, which may be its own images stored flipped or turned.

    Other images are refused. A case that does not know its own takes these, unless it misfits.
    """
    geometry = like.geometry if isinstance(like, Cine) else like
    alignment = _alignment(case.geometry, geometry, name)
    if (frames := len(case.labels)) != like.shape[0]:
        raise CinetrackError(f"{name} has {frames} frames, but the cine has {like.shape[0]}.")
    if alignment.axes[0] != 0 and case.tracked:
        raise CinetrackError(
            f"{name} was tracked on slices that run across the cine's, so its anchors do not fit."
        )
    placed = case if alignment == Alignment() else _turned(case, alignment, geometry)
    # A spacing or a time that was given for the run is not lost to a cine without.
    own = replace(case.geometry, spacing_mm=alignment.spacing(case.geometry.spacing_mm))
    placed = replace(placed, geometry=geometry.or_from(own))
    if not isinstance(like, Cine):
        return placed
    if case.images_digest is None:
        misfit = check_images(placed, like)
        notes = (*(note for note in as_notes(case.notes) if note.kind != MISFIT.kind), *misfit)
        return replace(placed, notes=notes, images_digest=None if misfit else like.digest())
    if Cine(alignment.undo(like.data)).digest() != case.images_digest:
        raise other_images(name)
    return replace(placed, images_digest=placed.images_digest or like.digest())


def _turned(case: Case, alignment: Alignment, like: Geometry) -> Case:
    """The digest is of the pixels in their order, so a turned case has to be given a new one."""
    labels = alignment.apply(case.labels, like.shape[1:])
    slices = np.arange(like.shape[1])[:: -1 if alignment.flipped[0] else 1]

    def turned(anchors: Anchors) -> Anchors:
        planes = {}
        for (frame, z), plane in anchors.planes.items():
            pixels = alignment.apply(plane.pixels[None, None], (1, *like.shape[2:]))[0, 0]
            planes[frame, int(slices[z])] = replace(plane, pixels=pixels)
        return Anchors(like.shape, planes)

    def moved(point: tuple[float, float]) -> tuple[float, float]:
        at = np.array([0, *point])[list(alignment.axes)]
        _, y, x = np.where(alignment.flipped, np.subtract(like.shape[1:], 1) - at, at).tolist()
        return y, x

    no_doubt = np.zeros(like.shape[:2], np.float32)
    case = case.with_shares(lambda own: own[:, slices])
    if case.tracked:
        anchors = turned(case.anchors)
    else:
        found = turned(case.anchors).planes if alignment.axes[0] == 0 else {}
        anchors = Anchors.from_labels(labels).with_origins_of(found)
    return replace(
        case.with_doubt(lambda own: own[:, slices] if case.tracked else no_doubt),
        labels=labels,
        anchors=anchors,
        run_anchors=case.run_anchors and turned(case.run_anchors),
        calibration=case.calibration.turned(alignment.axes),
        options=case.options.turned(alignment.axes, alignment.flipped, like.shape[1]),
        landmarks=case.landmarks and case.landmarks.moved(moved),
        images_digest=None,
        slice_tracks=(),
    )


def _alignment(mask: Geometry, cine: Geometry, name: str) -> Alignment:
    alignment = find_alignment(mask, cine)
    if alignment is None and _same_acdc_patient(mask, cine):
        # Within an ACDC patient the files share a grid, whatever their affines say.
        alignment = by_index(mask, cine)
    if alignment is None:
        raise CinetrackError(f"{name} is on another grid than the cine: {difference(mask, cine)}.")
    if mask.affine is not None and has_position(cine) and not has_position(mask):
        warn(f"{name} has no position in space, so it is laid on the cine pixel for pixel.")
    return alignment


def _stored_alike(labels: Array, mask: Geometry, cine: Geometry) -> Array | None:
    """`labels` on a cine whose axes are not as its file has them, if they fit that file."""
    header = getattr(cine.source, "header", None)
    if header is None or len(labels) != header.geometry.shape[0]:
        return None
    if (alignment := find_alignment(mask, header.geometry)) is None:
        return None
    stored = alignment.apply(labels, header.geometry.shape[1:])
    placed = arranging.like_the_cine(stored, cine.source)
    return placed if placed.shape == cine.shape else None


def _is_plain_stack(mask: Geometry, cine: Geometry) -> bool:
    """A 3D file does not say whether its planes are frames or slices; the cine does."""
    frames, slices = mask.shape[:2]
    if slices == 1 and mask.affine is None:
        return 1 < frames == cine.shape[1]
    return frames == 1 == cine.shape[1] and 1 < slices == cine.shape[0]


def _order_of(geometry: Geometry) -> str:
    return getattr(geometry.source, "order", "TZYX")


def _acdc_frame(mask: Geometry, frames: int | None = None) -> int | None:
    return acdc.frame_of(mask.source.path, frames) if mask.source else None


def _same_acdc_patient(mask: Geometry, cine: Geometry) -> bool:
    if _acdc_frame(mask) is None or cine.source is None:
        return False
    folder = mask.source.path.parent
    return cine.source.path in (folder, acdc.cine_in(folder))
