"""Reading labels, and telling them from images."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, expanded
from cinetrack.io.formats import acdc, york
from cinetrack.io.formats.dicom import files as dicom_files
from cinetrack.io.formats.numbered import is_mask_name
from cinetrack.io.formats.pictures import MOST_LABEL_COLOURS
from cinetrack.io.grid import INVERTED
from cinetrack.io.placing import place_labels
from cinetrack.io.reading import list_cines, open_entry, read
from cinetrack.io.refusals import Unreadable, reading
from cinetrack.labels import as_label_numbers
from cinetrack.notes import warn

#: Whole numbers up to the first pass for labels unasked; more values than the second never do.
_SMALL_NUMBER, _MOST_LABELS = 32, 256
#: With fewer pairs of drawn neighbours than this, or fewer values, nothing can be told.
_ENOUGH_PAIRS, _ENOUGH_VALUES = 500, 12
#: At least this share of an image's steps from pixel to pixel go up, and as many go down.
_BOTH_WAYS = 0.2


def read_labels(
    path: PathLike,
    like: Cine | Geometry | None = None,
    frame: int | None = None,
    *,
    axes: str | None = None,
) -> Array:
    """Read labels as unsigned integers, (t, z, y, x).

    Parameters
    ----------
    path
        A file in any format that `read` opens, an ACDC patient's folder, or DICOM SEG.
    like
        The cine to lay them on, by geometry. Without it they stay on the file's own grid.
    frame
        Where a single volume goes: by default on the frame that its ACDC name gives, or the phase
        of a heart that it clearly fits, or else on frame 0.
    axes
        As in `read`. Labels that are stored as their cine is need none: they take the cine's.
    """
    return read_label_file(path, like, frame, axes).labels


class LabelFile(NamedTuple):
    """Labels, and what else their file says."""

    labels: Array
    #: The cine's or, without one, the file's own.
    geometry: Geometry
    #: Only DICOM SEG names its labels.
    names: dict[int, str]
    #: What was assumed of the file's own grid. Labels on a cine have none.
    notes: tuple[str, ...] = ()


def read_label_file(
    path: PathLike,
    like: Cine | Geometry | None = None,
    frame: int | None = None,
    axes: str | None = None,
) -> LabelFile:
    """As `read_labels`."""
    path, cine = expanded(path), geometry_of(like)
    with reading(path):
        if path.is_dir() and (acdc.cine_in(path) or acdc.labels_in(path)):
            if cine is not None:
                return LabelFile(_acdc_labels(path, cine), cine, {})
            images = read(path, axes=axes)
            return LabelFile(_acdc_labels(path, images.geometry), images.geometry, {}, images.notes)
        if cine is not None and dicom_files.may_hold_dicom(path):
            from cinetrack.io.formats.dicom import seg_reading

            if segmentation := seg_reading.read(path, cine):
                return LabelFile(segmentation[0], cine, segmentation[1])
        mask = _read_mask(path, axes)
        _check_labels(mask)
    labels = whole_labels(mask.data, str(path))
    if like is None or cine is None:
        return LabelFile(labels, mask.geometry, {}, mask.notes)
    placed = place_labels(labels, mask.geometry, like, name=str(path), frame=frame)
    return LabelFile(placed, cine, {})


def _read_mask(path: PathLike, axes: str | None = None) -> Cine:
    """`read`, with the values as stored. Of several cines, one that is named like a mask opens."""
    entries = list_cines(path)
    named = (
        entry.number for entry in entries if is_mask_name(entry.description) and not entry.patient
    )
    mask = open_entry(path, entries, next(named, None), axes)
    if mask.source.black is None:
        return mask
    notes = tuple(note for note in mask.notes if note != INVERTED)
    return replace(mask, data=mask.source.black - mask.data, notes=notes)


def companion_labels(cine: Cine) -> Path | None:
    """The labels that a public data set keeps beside this cine, as `read_labels` takes them."""
    path: Path = cine.source.path
    if path.suffix.lower() == ".mat":
        return york.outlines_of(path)
    folder = path if path.is_dir() else path.parent
    return folder if path in (folder, acdc.cine_in(folder)) and acdc.labels_in(folder) else None


def looks_like_labels(cine: Cine) -> bool:
    """Whether a file is a mask: a few small whole numbers, or any few if its name says so."""
    if cine.is_colour or cine.source.images is not None:
        return False
    named = is_mask_name(cine.source.path.name)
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


def _acdc_labels(folder: Path, cine: Geometry) -> Array:
    files = acdc.labels_in(folder)
    if not files:
        raise CinetrackError(f"{folder} holds no *_frameNN_gt.nii.gz labels.")
    labels = np.zeros(cine.shape, np.uint8)
    for path in files:
        labels = np.maximum(labels, read_labels(path, cine, acdc.frame_of(path, cine.shape[0])))
    return labels


def _check_labels(mask: Cine) -> None:
    """Refuse an image or a softened mask, whose every grey level would be tracked as a label."""
    if mask.is_colour:
        raise Unreadable(
            "it is in colour; save the labels as grey values, or as PNG with a palette of up to "
            f"{MOST_LABEL_COLOURS} colours"
        )
    one, other = _neighbours(max(mask.data, key=np.count_nonzero))
    # An interpolated mask keeps whole numbers inside its regions, and is read rounded.
    if np.count_nonzero(np.abs(one - np.rint(one).clip(1)) < 0.02) > len(one) / 5:
        one, other = np.rint(one), np.rint(other)
    if len(one) < _ENOUGH_PAIRS or len(np.unique(one)) < _ENOUGH_VALUES:
        return
    if _is_image(one, other):
        raise Unreadable("it looks like an image, not labels; the two files may be swapped")
    scattered = _scattered_values(one, other)
    if scattered > _ENOUGH_VALUES and np.mean(one == other) > 0.5:
        raise Unreadable(
            f"its edges are soft, with {scattered} values that would each be a label; save the "
            "mask with no smoothing or JPEG compression"
        )


def _neighbours(volume: Array) -> tuple[Array, Array]:
    """The values of each pair of drawn pixels that lie side by side."""
    # An enlarged image repeats its columns, and would pass for patches.
    volume = volume[..., np.r_[True, (volume[..., 1:] != volume[..., :-1]).any(axis=(0, 1))]]
    drawn = (volume != 0) & np.isfinite(volume)
    both = drawn[..., :-1] & drawn[..., 1:]
    return volume[..., :-1][both].astype(float), volume[..., 1:][both].astype(float)


def _is_image(one: Array, other: Array) -> bool:
    """In an image, neighbours are seldom equal, yet more alike than chance would make them."""
    by_chance = np.abs(one - np.random.default_rng(0).permutation(other)).mean()
    alike = np.abs(one - other).mean() < by_chance * (0.95 - 4 / np.sqrt(len(one)))
    return bool(alike and min(np.mean(one < other), np.mean(one > other)) > _BOTH_WAYS)


def _scattered_values(one: Array, other: Array) -> int:
    """How many values seldom lie beside their like, if that is most of them; else 0."""
    _, which, counts = np.unique(one, return_inverse=True, return_counts=True)
    scattered = np.bincount(which, one == other) < counts / 4
    return int(scattered.sum()) if scattered.mean() > 0.5 else 0
