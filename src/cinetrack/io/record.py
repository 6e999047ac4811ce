"""The record of a run: a JSON file beside the labels, from which the run can be taken up again.

It holds no file name and nothing of the patient.
"""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from cinetrack import __version__
from cinetrack.anchors import AnchorPlane, Anchors
from cinetrack.cine import Array, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.atomic import PathLike
from cinetrack.io.refusals import Unreadable, check_size, reading
from cinetrack.labels import labels_in
from cinetrack.tracking.params import Method, Preset, resolve_params
from cinetrack.tracking.result import TrackResult
from cinetrack.wording import counted

VERSION = 1

Index = Annotated[int, Field(ge=0)]
Label = Annotated[int, Field(ge=0, lt=2**64)]
Positive = Annotated[float, Field(gt=0)]
Row = tuple[float, float, float, float]


class _Versioned(BaseModel, frozen=True, allow_inf_nan=False):
    version: Annotated[int, Field(ge=1)]
    software: str = "unknown software"


class _Anchor(BaseModel, frozen=True):
    """One plane, as runs of equal pixels in reading order."""

    frame: Index
    slice: Index
    known: Annotated[list[Annotated[Label, Field(gt=0)]], Field(min_length=1)]
    values: list[Label]
    lengths: list[Index]


class Record(_Versioned, frozen=True):
    """`checksums` has one for each [t][z] of the labels, to tell where they were edited since."""

    method: Method
    preset: Preset
    params: dict[str, Any] = {}
    cyclic: bool
    label_names: dict[int, str] = {}
    notes: tuple[str, ...] = ()
    shape: tuple[Index, Index, Index, Index]
    spacing_mm: tuple[Positive | None, Positive, Positive] | None
    frame_interval_ms: Positive | None
    affine: tuple[Row, Row, Row, Row] | None
    doubt: list[list[Annotated[float, Field(ge=0)]]]
    checksums: list[list[int]]
    anchors: list[_Anchor]

    @property
    def geometry(self) -> Geometry:
        affine = None if self.affine is None else np.array(self.affine)
        return Geometry(self.shape, self.spacing_mm, self.frame_interval_ms, affine)


def record_path(labels: PathLike) -> Path:
    """Where the record of these labels is kept."""
    path = Path(labels).expanduser().absolute()
    return path.parent / f"{path.name}.cinetrack.json"


def has_record(labels: PathLike) -> bool:
    with reading(Path(labels)):
        return record_path(labels).is_file()


def write_record(path: Path, result: TrackResult) -> None:
    geometry = result.geometry
    record = Record.model_validate(
        {
            "version": VERSION,
            "software": f"napari-cinetrack {__version__}",
            "method": result.method,
            "preset": result.preset,
            "params": result.params.model_dump(mode="json"),
            "cyclic": result.cyclic,
            "label_names": dict(result.label_names),
            "notes": result.notes,
            "shape": geometry.shape,
            "spacing_mm": geometry.spacing_mm,
            "frame_interval_ms": geometry.frame_interval_ms,
            "affine": None if geometry.affine is None else np.asarray(geometry.affine).tolist(),
            "doubt": np.asarray(result.doubt).tolist(),
            "checksums": _checksums(result.labels).tolist(),
            "anchors": [_encoded(*place) for place in sorted(result.anchors.planes.items())],
        }
    )
    path.write_text(record.model_dump_json() + "\n", encoding="utf-8")


def read_record(path: Path) -> Record:
    """A record that is whole and of a version that we know."""
    with reading(path):
        text = path.read_text(encoding="utf-8-sig")
        try:
            head = _Versioned.model_validate_json(text)
            if head.version > VERSION:
                raise Unreadable(
                    f"it is a record of version {head.version}, from {head.software}, and this "
                    f"napari-cinetrack reads up to version {VERSION}; update it"
                )
            record = Record.model_validate_json(text)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise _damaged(f"{where}: {fault['msg']}" if where else fault["msg"]) from error
        _check(record)
    return record


def restore(record: Record, labels: Array) -> TrackResult:
    """The run, with `labels` (on its grid) as they are now.

    Planes that were edited since become anchors, so that tracking again keeps them.
    """
    planes = {(each.frame, each.slice): _decoded(each, record) for each in record.anchors}
    anchors = Anchors(record.shape, planes)
    result = TrackResult(
        labels=labels.astype(np.promote_types(labels.dtype, anchors.dtype), copy=False),
        doubt=np.array(record.doubt, np.float32),
        geometry=record.geometry,
        anchors=anchors,
        method=record.method,
        preset=record.preset,
        params=resolve_params(record.preset, record.params),
        cyclic=record.cyclic,
        label_names=record.label_names,
        notes=record.notes,
    )
    edited = _checksums(labels) != record.checksums
    if not edited.any():
        return result
    numbers = frozenset(anchors.label_numbers)
    emptied = edited.any(axis=1) & ~labels.any(axis=(1, 2, 3))
    if emptied.mean() > 0.5:
        # A new seed was saved under the result's name. Its empty frames are not absences.
        note = "The labels were replaced by a new drawing since they were saved. It is the anchor."
        drawing = Anchors.from_labels(labels)
        return replace(result, anchors=drawing, doubt=0 * result.doubt, notes=(*result.notes, note))
    for frame, z in np.argwhere(edited).tolist():
        pixels = labels[frame, z].copy()
        planes[frame, z] = AnchorPlane(pixels, numbers | labels_in(pixels))
    note = (
        f"The labels were edited elsewhere on {counted(int(edited.sum()), 'plane')} since they "
        "were saved. The edits are kept, as anchors."
    )
    return replace(
        result,
        anchors=Anchors(record.shape, planes),
        doubt=np.where(edited, 0, result.doubt),
        notes=(*result.notes, note),
    )


def _damaged(how: str) -> Unreadable:
    return Unreadable(f"it is damaged ({how}); move it away to use the labels without their record")


def _check(record: Record) -> None:
    frames, slices, rows, columns = record.shape
    check_size(record.shape, 1, (rows, columns))
    for name, table in (("doubt", record.doubt), ("checksums", record.checksums)):
        if len(table) != frames or any(len(row) != slices for row in table):
            raise _damaged(f"{name} is not {frames} × {slices}")
    if record.affine is not None and not grid.is_usable(np.array(record.affine)):
        raise _damaged("its affine does not span space")
    for anchor in record.anchors:
        if not (
            anchor.frame < frames
            and anchor.slice < slices
            and len(anchor.values) == len(anchor.lengths)
            and sum(anchor.lengths) == rows * columns
            and set(anchor.values) <= {0, *anchor.known}
        ):
            raise _damaged(f"the anchor of frame {anchor.frame}, slice {anchor.slice} does not fit")
    try:
        resolve_params(record.preset, record.params)
    except CinetrackError as error:
        raise _damaged(str(error).rstrip(".")) from error


def _checksums(labels: Array) -> Array:
    """(t, z), the same whatever type the labels are stored in."""
    sums = np.empty(labels.shape[:2], np.int64)
    for place in np.ndindex(sums.shape):
        plane = np.asarray(labels[place])
        smallest = np.min_scalar_type(int(plane.max())).newbyteorder("<")
        sums[place] = zlib.crc32(np.ascontiguousarray(plane, smallest).data)
    return sums


def _encoded(place: tuple[int, int], plane: AnchorPlane) -> _Anchor:
    pixels = plane.pixels.ravel()
    starts = np.flatnonzero(np.r_[True, pixels[1:] != pixels[:-1]])
    return _Anchor(
        frame=place[0],
        slice=place[1],
        known=sorted(plane.known),
        values=pixels[starts].tolist(),
        lengths=np.diff(starts, append=pixels.size).tolist(),
    )


def _decoded(anchor: _Anchor, record: Record) -> AnchorPlane:
    values = np.array(anchor.values, np.min_scalar_type(max(anchor.values)))
    pixels = values.repeat(anchor.lengths).reshape(record.shape[2:])
    return AnchorPlane(pixels, frozenset(anchor.known))
