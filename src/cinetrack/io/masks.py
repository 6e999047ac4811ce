"""Reading labels."""

import re
from pathlib import Path

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike
from cinetrack.io.formats import acdc, york
from cinetrack.io.formats.dicom import files as dicom_files
from cinetrack.io.not_labels import check_labels
from cinetrack.io.placing import place_labels
from cinetrack.io.reading import read
from cinetrack.io.refusals import reading
from cinetrack.labels import as_label_numbers
from cinetrack.notes import warn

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


def _acdc_labels(images: Path, cine: Geometry) -> Array:
    files = acdc.labels_of(images)
    if not files:
        raise CinetrackError(f"{images.parent} holds no *_frameNN_gt.nii.gz labels.")
    labels = np.zeros(cine.shape, np.uint8)
    for frame, path in files.items():
        labels = np.maximum(labels, read_labels(path, cine, frame))
    return labels
