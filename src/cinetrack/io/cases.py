"""Taking up saved work: a label file, with its record if it has one, as a case."""

from contextlib import suppress
from dataclasses import replace

from cinetrack.anchors import Anchors
from cinetrack.case import Case
from cinetrack.cine import Cine, Geometry, geometry_of
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike
from cinetrack.io.masks import read_label_file, read_labels
from cinetrack.io.placing import place_case
from cinetrack.io.reading import list_cines, open_entry
from cinetrack.io.record import has_record, read_record, record_path, restore
from cinetrack.notes import as_notes, warn


def read_case(
    path: PathLike,
    like: Cine | Geometry | None = None,
    frame: int | None = None,
    *,
    axes: str | None = None,
) -> Case:
    """Open labels with all that was saved with them; labels with no record are a drawing.

    Planes that another program has edited since are kept as anchors, with a note.

    Parameters
    ----------
    like
        The cine to lay the case on. It is refused if the record says that the case was made on
        other images. A record of version 1 does not say, and a note tells if its outlines misfit.
    frame, axes
        As in `read_labels`. Labels with a record have the axes that it gives.
    """
    cine = geometry_of(like)
    if not has_record(path):
        file = read_label_file(path, like, frame, axes)
        notes = tuple(note for note in as_notes(file.notes) if note.kind != "series-chosen")
        return Case.drawn(file.labels, file.geometry, label_names=file.names, notes=notes)
    if axes is not None:
        warn(f"{path} has a record, which gives its axes, so {axes} is not used for it.")
    record = read_record(record_path(path))
    # DICOM SEG finds its place through the cine's source images.
    saved = replace(record.geometry, source=cine.source if cine else None)
    case = replace(restore(record, read_labels(path, saved)), geometry=saved)
    return case if like is None else place_case(case, like, name=str(path))


def read_seed(
    path: PathLike, like: Cine | Geometry, frame: int | None = None, *, axes: str | None = None
) -> Case:
    """`read_case` of outlines to track from."""
    case = read_case(path, like, frame, axes=axes)
    if not case.anchors.planes:
        raise CinetrackError(f"{path} is empty: it has no outline to start from.")
    _warn_of(case, path, "misfit", "edited-elsewhere")
    return case


def read_anchors(
    path: PathLike,
    like: Cine | Geometry,
    frame: int | None = None,
    whole_frames: bool = False,
    *,
    axes: str | None = None,
) -> Anchors:
    """The anchors of a seed: one volume, labels on any frames, or a saved result.

    `like`, `frame` and `axes` are as in `read_case`. With `whole_frames`, every frame that has any
    label is complete: what is not drawn on it is absent.
    """
    case = read_seed(path, like, frame, axes=axes)
    return (case.with_whole_frames() if whole_frames else case).anchors


def read_result(path: PathLike, like: Cine | Geometry | None = None) -> Case:
    """`read_case` of labels that were tracked; any others are refused."""
    if not has_record(path) or not (case := read_case(path, like)).tracked:
        raise CinetrackError(
            f"{path} has no record of a run in {record_path(path).name} beside it. "
            "`read_case` and `read_labels` read labels that were only drawn."
        )
    _warn_of(case, path, "misfit")
    return case


def _warn_of(case: Case, path: PathLike, *kinds: str) -> None:
    for note in case.notes:
        if note.kind in kinds:
            warn(f"{path}: {note}")


def read_heart(
    path: PathLike,
    series: int | str | None = None,
    axes: str | None = None,
    frame: int | None = None,
) -> tuple[Cine, Case]:
    """A cine and its automatic outlines. Unless `series` names one, any stack of `path` will do.

    A scanner's largest cine may be an axial stack, so the others are tried, the larger first.
    """
    entries = list_cines(path)
    cine = open_entry(path, entries, series, axes)
    try:
        return cine, Case.automatic(cine, frame)
    except CinetrackError:
        is_free = series is None and (frame is None or 0 <= frame < cine.shape[0])
        for entry in (each for each in entries[1:] if is_free and min(each.shape[:2]) > 1):
            with suppress(CinetrackError):
                cine = open_entry(path, entries, entry.number, axes)
                return cine, Case.automatic(cine, frame)
        raise
