"""Taking up saved work: a result with its record, or a seed as anchors."""

from dataclasses import replace

from cinetrack.anchors import Anchors
from cinetrack.cine import Cine, Geometry, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike
from cinetrack.io.masks import place_result, read_labels
from cinetrack.io.record import has_record, read_record, record_path, restore
from cinetrack.notes import warn
from cinetrack.tracking.result import TrackResult


def read_result(path: PathLike, like: Cine | Geometry | None = None) -> TrackResult:
    """Open saved labels with their run: parameters, anchors, doubt, label names and notes.

    Planes that another program has edited since are kept as anchors, with a note. With `like`,
    the result is laid on that cine.
    """
    return _read_result(path, like)[0]


def read_anchors(
    path: PathLike, like: Cine | Geometry, frame: int | None = None, whole_frames: bool = False
) -> Anchors:
    """Read a seed: one volume, labels on any frames, or a saved result, whose anchors return.

    Parameters
    ----------
    like, frame
        As in `read_labels`.
    whole_frames
        Every frame with any label is complete: what is not drawn on it is absent.
    """
    if has_record(path):
        result, new_notes = _read_result(path, like)
        for note in new_notes:
            warn(f"{path}: {note}")
        anchors = result.anchors
        if whole_frames:
            complete = Anchors.whole_frames(anchors.labels)
            anchors = Anchors(anchors.shape, {**anchors.planes, **complete.planes})
    else:
        labels = read_labels(path, like, frame)
        anchors = Anchors.whole_frames(labels) if whole_frames else Anchors.from_labels(labels)
    if not anchors.planes:
        raise CinetrackError(f"{path} is empty: it has no outline to start from.")
    return anchors


def _read_result(
    path: PathLike, like: Cine | Geometry | None
) -> tuple[TrackResult, tuple[str, ...]]:
    """The result, and those of its notes that were not in the record."""
    if not has_record(path):
        raise CinetrackError(
            f"{path} has no record of a run: {record_path(path).name} is not beside it. "
            "`read_labels` reads labels alone."
        )
    record = read_record(record_path(path))
    cine = geometry_of(like)
    # DICOM SEG finds its place through the cine's source images.
    saved = replace(record.geometry, source=cine.source if cine else None)
    result = restore(record, read_labels(path, saved))
    if cine is not None:
        result = place_result(replace(result, geometry=saved), cine, name=str(path))
    return result, result.notes[len(record.notes) :]
