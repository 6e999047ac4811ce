"""Reading labels, and laying them on their cine."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cinetrack.anchors import AnchorPlane, Anchors
from cinetrack.cine import Array, Cine, Geometry, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.io.alignment import Alignment, OtherGrid, by_index, find_alignment, has_position
from cinetrack.io.atomic import PathLike
from cinetrack.io.formats import acdc, york
from cinetrack.io.formats.dicom import files as dicom_files
from cinetrack.io.not_labels import check_labels
from cinetrack.io.reading import read
from cinetrack.io.refusals import reading
from cinetrack.labels import as_label_numbers
from cinetrack.notes import warn

if TYPE_CHECKING:
    from cinetrack.tracking.result import TrackResult

_MASK_NAME = re.compile(
    r"(?<![a-z])((label|mask|seed|segmentation)s?|labelmap|truth|gt|seg)(?![a-z])", re.IGNORECASE
)
_SMALL_NUMBER = 32
_MOST_LABELS = 256


def read_labels(
    path: PathLike, like: Cine | Geometry | None = None, frame: int | None = None
) -> Array:
    """Read labels as unsigned integers, (t, z, y, x).

    Parameters
    ----------
    path
        A file in any format that `read` opens, an ACDC patient's folder, or DICOM SEG.
    like
        The cine to lay them on, by geometry. Without it they stay on the file's own grid.
    frame
        Where a single volume goes: by default on frame 0, or on the one that its ACDC name gives.
    """
    path = Path(path).expanduser()
    cine = geometry_of(like)
    with reading(path):
        is_folder = path.is_dir()
        if is_folder and (images := acdc.cine_in(path)):
            return _acdc_labels(images, cine or read(images).geometry)
        if cine is not None and (is_folder or path.suffix.lower() in dicom_files.SUFFIXES):
            from cinetrack.io.formats.dicom import seg_reading

            if (labels := seg_reading.read(path, cine)) is not None:
                return labels
        mask = read(path)
        check_labels(mask)
    labels = whole_labels(mask.data, str(path))
    if cine is None:
        return labels
    return place_labels(labels, mask.geometry, cine, name=str(path), frame=frame)


def companion_labels(cine: Cine) -> Path | None:
    """The labels that a public data set keeps beside this cine, as `read_labels` takes them."""
    path: Path = cine.source.path
    if path.suffix.lower() == ".mat":
        return york.outlines_of(path)
    folder = path if path.is_dir() else path.parent
    images = acdc.cine_in(folder)
    return folder if images and path in (folder, images) and acdc.labels_of(images) else None


def looks_like_labels(cine: Cine) -> bool:
    """Whether a file is a mask: a few small whole numbers, or any few if its name says so."""
    if cine.is_colour or cine.source.images is not None:
        return False
    named = bool(_MASK_NAME.search(cine.source.path.name))
    values: set[float] = set()
    fractions = 0
    for volume in cine.data:
        drawn = volume[volume != 0]
        rounded = np.rint(drawn) if drawn.dtype.kind == "f" else drawn
        fractions += int(np.count_nonzero(rounded != drawn))
        values.update(np.unique(rounded)[: _MOST_LABELS + 1].tolist())
        if len(values) > _MOST_LABELS or not all(0 <= value < 2**63 for value in values):
            return False
    # An interpolated mask has fractions along its edges alone.
    if fractions > 0.02 * cine.data.size:
        return False
    sparse = len(values) <= _SMALL_NUMBER or np.count_nonzero(cine.data) < cine.data.size / 2
    return bool(named and sparse) or values == {255} or max(values, default=0) <= _SMALL_NUMBER


def whole_labels(data: Array, name: str) -> Array:
    """`data` in the smallest unsigned type. Fractions are rounded, with a warning."""
    if data.dtype.kind == "f" and np.isfinite(data).all():
        rounded = np.rint(data)
        if fractions := np.count_nonzero(np.abs(rounded - data) > 1e-3):
            warn(
                f"{name} has {fractions} values that are not whole numbers, so it was probably "
                "interpolated. They were rounded."
            )
        data = rounded
    try:
        return as_label_numbers(data)
    except CinetrackError as error:
        raise CinetrackError(f"{name}: {error}") from None


def place_labels(
    labels: Array, geometry: Geometry, like: Geometry, *, name: str, frame: int | None = None
) -> Array:
    """(t, z, y, x) `labels` of this `geometry` on the grid of `like`; `name` is for refusals."""
    frames = like.shape[0]
    if _is_plain_stack(geometry, like):
        labels = labels.swapaxes(0, 1)
        geometry = Geometry((labels.shape[0], labels.shape[1], *geometry.shape[2:]))
    labels = _alignment(geometry, like, name).apply(labels, like.shape[1:])
    if len(labels) > 1:
        if len(labels) != frames:
            raise CinetrackError(f"{name} has {len(labels)} frames, but the cine has {frames}.")
        if frame:
            warn(f"{name} has labels for every frame, so frame {frame} is not singled out.")
        return labels
    if frame is None:
        frame = (frames > 1 and _acdc_frame(geometry)) or 0
    if not 0 <= frame < frames:
        raise CinetrackError(
            f"{name} cannot go on frame {frame}: the cine has {frames}, counted from 0."
        )
    placed = np.zeros(like.shape, labels.dtype)
    placed[frame] = labels[0]
    return placed


def place_result(result: "TrackResult", like: Geometry, *, name: str) -> "TrackResult":
    """`result`, with its anchors and doubt, on the grid of `like`."""
    alignment = _alignment(result.geometry, like, name)
    if len(result.labels) != like.shape[0]:
        raise CinetrackError(
            f"{name} has {len(result.labels)} frames, but the cine has {like.shape[0]}."
        )
    if alignment.axes[0] != 0:
        raise CinetrackError(
            f"{name} was tracked on slices that run across the cine's, so its anchors do not fit."
        )
    slices = np.arange(like.shape[1])[:: -1 if alignment.flipped[0] else 1]
    planes = {
        (frame, int(slices[z])): AnchorPlane(
            alignment.apply(plane.pixels[None, None], (1, *like.shape[2:]))[0, 0], plane.known
        )
        for (frame, z), plane in result.anchors.planes.items()
    }
    return replace(
        result,
        labels=alignment.apply(result.labels, like.shape[1:]),
        doubt=result.doubt[:, slices],
        anchors=Anchors(like.shape, planes),
        # A spacing or a time that the user typed for the run is not lost to a cine without.
        geometry=replace(
            like,
            spacing_mm=like.spacing_mm or alignment.spacing(result.geometry.spacing_mm),
            frame_interval_ms=like.frame_interval_ms or result.geometry.frame_interval_ms,
        ),
    )


def _alignment(mask: Geometry, cine: Geometry, name: str) -> Alignment:
    try:
        try:
            alignment = find_alignment(mask, cine)
        except OtherGrid:
            # Within an ACDC patient the files share a grid, whatever their affines say.
            if not _same_acdc_patient(mask, cine):
                raise
            return by_index(mask, cine)
    except OtherGrid as error:
        raise CinetrackError(f"{name} is on another grid than the cine: {error}.") from None
    if mask.affine is not None and has_position(cine) and not has_position(mask):
        warn(f"{name} has no position in space, so it is laid on the cine pixel for pixel.")
    return alignment


def _is_plain_stack(mask: Geometry, cine: Geometry) -> bool:
    """A 3D file does not say whether its planes are frames or slices; the cine does."""
    frames, slices = mask.shape[:2]
    if slices == 1 and mask.affine is None:
        return 1 < frames == cine.shape[1]
    return frames == 1 == cine.shape[1] and 1 < slices == cine.shape[0]


def _acdc_frame(mask: Geometry) -> int | None:
    return acdc.frame_of(mask.source.path) if mask.source else None


def _same_acdc_patient(mask: Geometry, cine: Geometry) -> bool:
    if _acdc_frame(mask) is None or cine.source is None:
        return False
    folder = mask.source.path.parent
    return cine.source.path in (folder, acdc.cine_in(folder))


def _acdc_labels(images: Path, cine: Geometry) -> Array:
    files = acdc.labels_of(images)
    if not files:
        raise CinetrackError(f"{images.parent} holds no *_frameNN_gt.nii.gz labels.")
    labels = np.zeros(cine.shape, np.uint8)
    for frame, path in files.items():
        labels = np.maximum(labels, read_labels(path, cine, frame))
    return labels
