"""Saving a result, labels, a cine or a motion; the name's ending chooses the format."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.analysis.belonging import check_images
from cinetrack.anchors import AutomaticLabels
from cinetrack.axes import sliceable
from cinetrack.case import Case
from cinetrack.cine import Array, Cine, Geometry, frames_of, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.io.alignment import has_position
from cinetrack.io.atomic import (
    PathLike,
    atomic_files,
    atomic_write,
    check_writable,
    expanded,
    writing,
)
from cinetrack.io.formats import itk, nifti, numbered, tiff
from cinetrack.io.masks import whole_labels
from cinetrack.io.placing import place_case
from cinetrack.io.reading import read
from cinetrack.io.record import record_path, write_record
from cinetrack.io.ridge_record import ridge_record_path, write_ridge_record
from cinetrack.io.tables import outline_rows, write_csv
from cinetrack.io.whereabouts import remember_images
from cinetrack.labels import label_series
from cinetrack.motion.result import Motion
from cinetrack.notes import warn
from cinetrack.ridges.result import RidgeResult
from cinetrack.tracking.result import TrackResult

_VOLUME_WRITERS: dict[str, Callable[[Path, Array, Geometry], None]] = {
    ".nii.gz": nifti.write,
    ".nii": nifti.write,
    ".nrrd": itk.write_nrrd,
    ".tif": tiff.write,
    ".tiff": tiff.write,
}
_SEG, _OUTLINES = ".dcm", ".csv"
MOVIES = (".mp4", ".gif")
#: Labels cannot be read back from these.
ONE_WAY = (".csv", *MOVIES)
NEED_THE_CINE = (_SEG, *MOVIES)
SUFFIXES = (*_VOLUME_WRITERS, _SEG, _OUTLINES, *MOVIES)


def write(
    path: PathLike,
    labels: TrackResult | RidgeResult | Cine | Motion | Any,
    *,
    like: Cine | Geometry | None = None,
    overwrite: bool = False,
    label_names: Mapping[int, str] | None = None,
    ridges: RidgeResult | None = None,
) -> list[Path]:
    """Save labels on their cine's grid, and return the files written. All appear, or none.

    Parameters
    ----------
    path
        Ends in .nii.gz, .nii, .nrrd, .seq.nrrd or .tif, where `{frame}` in the name gives one
        file a frame; in .dcm for a folder of DICOM SEG; in .csv for outlines; or in .mp4 or .gif
        for a movie.
    labels
        A result or a case, whose record is saved beside the labels; integers (t, z, y, x); a
        `Cine`, which is saved as images; or a `Motion`, which is saved as a vector NIfTI.
    like
        The cine that they lie on. A result knows its own, and is refused on other images.
    overwrite
        Whether to replace a file that exists.
    label_names
        What each label is called, in place of a result's own names.
    ridges
        The run of `track_ridges` that `labels` show, such as by its `identities`, to be saved
        beside them. If `labels` is that run itself, it need not be given.
    """
    path = expanded(path)
    if isinstance(labels, Cine):
        return _write_cine(path, labels, overwrite)
    if isinstance(labels, Motion):
        return _write_motion(path, labels, overwrite)
    if isinstance(labels, RidgeResult):
        return write(path, labels.labels, like=like, overwrite=overwrite, ridges=labels)
    if ridges and isinstance(like, Cine):
        ridges.frames_in(like)
        labels = np.asarray(labels).reshape(like.shape)
    result = Case.of(labels) if isinstance(labels, TrackResult) else None
    geometry = geometry_of(like)
    if isinstance(labels, AutomaticLabels) and geometry and geometry.shape == labels.shape:
        # Only a record can say that they were not drawn.
        result = Case.drawn(labels, geometry)
    if result and like:
        result = _on_images(result, like, name=f"The result for {path}")
    data = whole_labels(np.asarray(label_series(result.labels if result else labels)), "The array")
    geometry = geometry or (result.geometry if result else Geometry(data.shape))
    if geometry.shape != data.shape:
        raise CinetrackError(
            f"Cannot write {path}: the labels are {data.shape} and their cine is {geometry.shape}."
        )
    names = dict(label_names or (result.label_names if result else {}))
    result = result and replace(result, labels=data, geometry=geometry, label_names=names)
    check_output(path, overwrite=overwrite, like=geometry)

    suffix = _suffix(path)
    if suffix == _OUTLINES:
        rows = outline_rows(data, geometry, names)
        header, body = ridges.table() if ridges else (next(rows), rows)
        write_csv(path, header, body, overwrite)
        return [path]
    if suffix in MOVIES:
        cine = like if isinstance(like, Cine) else _cine_of(geometry, path)
        return _write_movie(path, cine, result or data, overwrite)
    return _write_files(path, data, geometry, names, result or ridges)


def check_output(
    path: PathLike, *, overwrite: bool = False, like: Cine | Geometry | None = None
) -> None:
    """Refuse now what `write` would refuse for labels on `like`, before any long work."""
    path = expanded(path)
    suffix = _suffix(path)
    if numbered.FRAME in path.name and suffix not in _VOLUME_WRITERS:
        raise CinetrackError(f"Cannot write {path}: {numbered.FRAME} is for NIfTI, NRRD and TIFF.")
    if suffix == _SEG and like is not None and getattr(like.source, "images", None) is None:
        raise CinetrackError(
            f"Cannot write {path}: DICOM SEG refers to the DICOM images of its cine, and this "
            "cine was not read from DICOM. Save NIfTI or NRRD."
        )
    if suffix == _SEG and like is not None and like.affine is None:
        raise CinetrackError(
            f"Cannot write {path}: DICOM SEG needs a position and a pixel spacing, and this "
            "cine's files give none. Save NIfTI or NRRD."
        )
    with writing(path):
        existing = _existing(path)
    for target in existing or [path / "frame" if suffix == _SEG else path]:
        check_writable(target, overwrite=overwrite)


def check_cine_output(path: Path, cine: Cine, overwrite: bool) -> None:
    """`check_output` for images."""
    allowed = (*MOVIES, *((".tif", ".tiff") if cine.is_colour else _VOLUME_WRITERS))
    if _suffix(path) not in allowed:
        raise CinetrackError(f"Cannot write {path}: these images go in {' '.join(allowed)}.")
    check_output(path, overwrite=overwrite)


def check_motion_output(path: Path, overwrite: bool) -> None:
    """`check_output` for a motion."""
    if not path.name.lower().endswith((".nii.gz", ".nii")):
        raise CinetrackError(f"Cannot write {path}: a motion goes in .nii.gz or .nii.")
    check_output(path, overwrite=overwrite)


def _on_images(case: Case, like: Cine | Geometry, name: str) -> Case:
    """`case`, turned if `like` is its scan stored flipped. Other images are refused."""
    if has_position(like) and has_position(case.geometry):
        with suppress(CinetrackError):
            return place_case(case, like, name=name)
    if isinstance(like, Cine) and case.images_digest is not None:
        check_images(case, like, name)
    return case


def _suffix(path: Path) -> str:
    for suffix in SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise CinetrackError(f"Cannot write {path}: its name must end in one of {' '.join(SUFFIXES)}.")


def _existing(path: Path) -> list[Path]:
    """The files of an earlier write to a name that stands for several."""
    if _suffix(path) == _SEG:
        return sorted(path.glob("seg_frame*.dcm"))
    if numbered.FRAME not in path.name:
        return []
    found = set(numbered.matching(path).values())
    # They would be removed as left over, or else read back as frames.
    if others := sorted(found.difference(numbered.frame_paths(path, len(found)))):
        raise CinetrackError(
            f"Cannot write {path}: {others[0].name} fits that name, but is not a frame of an "
            "earlier write. Choose another name."
        )
    return sorted(found)


def _write_cine(path: Path, cine: Cine, overwrite: bool) -> list[Path]:
    check_cine_output(path, cine, overwrite)
    if _suffix(path) in MOVIES:
        return _write_movie(path, cine, None, overwrite)
    data = sliceable(cine.data)
    # No format here has these two types.
    dtype = {"bool": "uint8", "float16": "float32"}.get(data.dtype.name, data.dtype.name)
    return _write_files(path, data.astype(dtype, copy=False), cine.geometry, None, None)


def _write_motion(path: Path, motion: Motion, overwrite: bool) -> list[Path]:
    check_motion_output(path, overwrite)
    frames = range(motion.cine.shape[0])
    with _replacing(path) as (drafts, written):
        written += _targets(path, len(frames))
        for frame, target in enumerate(written):
            nifti.write_motion(drafts / target.name, motion, [frame] if written[1:] else frames)
    if motion.cine.spacing_mm is None:
        warn(f"The images have no spacing, so the displacements in {path.name} are in pixels.")
    return written


def _write_files(
    path: Path,
    data: Any,
    geometry: Geometry,
    names: dict[int, str] | None,
    result: Case | RidgeResult | None,
) -> list[Path]:
    """Write volumes or DICOM SEG, and then the record of any `result`. Images have no `names`."""
    writers = dict(_VOLUME_WRITERS)
    writers[".nrrd"] = partial(itk.write_nrrd, is_labels=names is not None)
    with _replacing(path) as (drafts, written):
        if _suffix(path) == _SEG:
            from cinetrack.io.formats.dicom.seg_writing import segmentations

            (drafts / path.name).mkdir()
            automatic = result.anchors.automatic_labels if isinstance(result, Case) else ()
            for name, dataset in segmentations(data, geometry, names or {}, automatic):
                dataset.save_as(drafts / path.name / name)
                written.append(path / name)
        else:
            written += _targets(path, len(data))
            volumes = frames_of(data) if len(written) == len(data) else [data]
            for target, volume in zip(written, volumes, strict=True):
                writers[_suffix(path)](drafts / target.name, volume, geometry)
        if isinstance(result, RidgeResult):
            write_ridge_record(drafts / ridge_record_path(path).name, result)
            written.append(ridge_record_path(path))
        elif result:
            write_record(drafts / record_path(path).name, result)
            written.append(record_path(path))
            remember_images(result)
    return written


def _targets(path: Path, frames: int) -> list[Path]:
    return numbered.frame_paths(path, frames) if numbered.FRAME in path.name else [path]


@contextmanager
def _replacing(path: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Give a draft folder, and a list for the final names of what is written there."""
    earlier = [*_existing(path), record_path(path), ridge_record_path(path)]
    written: list[Path] = []
    # `check_output` has vouched for the labels, and a record goes where its labels go.
    with atomic_files(path.parent, overwrite=True, name=path) as drafts:
        yield drafts, written
    # What is left of the write that this one replaced would be read as part of it.
    for stale in set(earlier) - set(written):
        with writing(stale):
            stale.unlink(missing_ok=True)


def _write_movie(path: Path, cine: Cine, labels: Any, overwrite: bool) -> list[Path]:
    from cinetrack.figures.movie import write_movie

    with atomic_write(path, overwrite=overwrite) as draft:
        write_movie(draft, cine, labels)
    return [path]


def _cine_of(geometry: Geometry, movie: Path) -> Cine:
    source = geometry.source
    cine = source and read(source.path, source.series, axes=source.header and source.order)
    if not isinstance(cine, Cine) or cine.shape != geometry.shape:
        raise CinetrackError(f"Cannot write {movie}: a movie needs the cine; give it as `like`.")
    return cine
