"""The record: a case on disk, as a JSON file beside its labels.

It holds no file name and nothing that identifies the patient.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from cinetrack import __version__
from cinetrack.analysis.measuring.options import Calibration, MeasureOptions
from cinetrack.anchors import AnchorPlane, Anchors, Place
from cinetrack.case import Case, Review
from cinetrack.cine import Array, Geometry
from cinetrack.io import grid
from cinetrack.io.atomic import PathLike, expanded
from cinetrack.io.refusals import Unreadable, check_size, reading
from cinetrack.labels import labels_in
from cinetrack.long_axis.landmarks import Landmarks
from cinetrack.notes import Note, as_notes
from cinetrack.tracking.heartbeat import Rhythm
from cinetrack.tracking.params import Along, Method, Preset, resolve_params, without_retired
from cinetrack.validation import validated
from cinetrack.wording import counted

VERSION = 2
#: The fields that a case and its record hold in the same form.
_SETTINGS = ("method", "preset", "preset_reason", "along", "rhythm", "cyclic")
_SHARED = (*_SETTINGS, "images_digest", "calibration", "options", "review", "landmarks")

Index = Annotated[int, Field(ge=0)]
Label = Annotated[int, Field(ge=0, lt=2**64)]
Positive = Annotated[float, Field(gt=0)]
#: The fields of a case that hold a (t, z) table for each label.
_BY_LABEL = ("label_doubt", "shares", "given_shares")
#: [t][z]
Table = list[list[Annotated[float, Field(ge=0)]]]
Row = tuple[float, float, float, float]


class _Versioned(BaseModel, frozen=True, allow_inf_nan=False):
    version: Annotated[int, Field(ge=1)]
    software: str = "unknown software"


class _Note(BaseModel, frozen=True):
    text: str
    kind: str = "remark"
    label: Label | None = None
    frames: tuple[Index, ...] = ()
    slices: tuple[Index, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, note: Any) -> Any:
        """In version 1 a note is its text alone."""
        return {"text": note} if isinstance(note, str) else note


class _Plane(BaseModel, frozen=True):
    """What is known on one plane, with its pixels as runs in reading order."""

    frame: Index
    slice: Index
    known: list[Annotated[Label, Field(gt=0)]]
    values: list[Label]
    lengths: list[Index]
    automatic: dict[Label, Annotated[float, Field(ge=0, le=1)]] = {}
    corrected: list[Label] = []

    @classmethod
    def of(cls, anchors: Anchors, place: Place) -> Self:
        pixels = anchors.pixels(*place).ravel()
        starts = np.flatnonzero(np.r_[True, pixels[1:] != pixels[:-1]])
        return cls(
            frame=place[0],
            slice=place[1],
            known=sorted(anchors.known(*place)),
            values=pixels[starts].tolist(),
            lengths=np.diff(starts, append=pixels.size).tolist(),
            automatic=dict(anchors.automatic_doubt(*place)),
            corrected=sorted(anchors.plane(*place).corrected),
        )


class Record(_Versioned, frozen=True):
    """The fields of a `Case`. Those after `anchors` are not in version 1."""

    method: Method
    preset: Preset
    params: dict[str, Any] = {}
    cyclic: bool
    label_names: dict[int, str] = {}
    notes: tuple[_Note, ...] = ()
    shape: tuple[Index, Index, Index, Index]
    spacing_mm: tuple[Positive | None, Positive, Positive] | None
    frame_interval_ms: Positive | None
    affine: tuple[Row, Row, Row, Row] | None
    doubt: Table
    #: One for each [t][z] of the labels, to tell where they were edited since.
    checksums: list[list[int]]
    anchors: list[_Plane]
    images_digest: str | None = None
    label_doubt: dict[Label, Table] = {}
    shares: dict[Label, Table] = {}
    given_shares: dict[Label, Table] = {}
    preset_reason: str | None = None
    along: Along | None = None
    rhythm: Rhythm | None = None
    tracked: bool = True
    #: The planes that were corrected after the last run, as that run had them.
    untracked: list[_Plane] = []
    calibration: Calibration = Calibration()
    options: MeasureOptions = MeasureOptions()
    review: Review = Review()
    landmarks: Landmarks | None = None
    frame_steps: tuple[float, ...] | None = None

    @property
    def geometry(self) -> Geometry:
        affine = None if self.affine is None else np.array(self.affine)
        return Geometry(
            self.shape, self.spacing_mm, self.frame_interval_ms, affine, None, self.frame_steps
        )


def record_path(labels: PathLike) -> Path:
    """Where the record of these labels is kept."""
    path = expanded(labels).absolute()
    return path.parent / f"{path.name}.cinetrack.json"


def has_record(labels: PathLike) -> bool:
    with reading(Path(labels)):
        return record_path(labels).is_file()


def write_record(path: Path, case: Case) -> None:
    geometry, run = case.geometry, case.run_anchors
    # A drawing's anchors are its labels, but for absences and the like.
    implied = Anchors(geometry.shape) if run else Anchors.from_labels(case.labels)
    anchored = case.anchors.differences(implied)
    values = {
        **{name: getattr(case, name) for name in (*_SHARED, "tracked")},
        "version": VERSION,
        "software": f"napari-cinetrack {__version__}",
        "params": case.params.model_dump(mode="json", exclude_unset=case.preset == "auto"),
        "label_names": dict(case.label_names),
        "notes": [{"text": str(note), **vars(note)} for note in as_notes(case.notes)],
        "shape": geometry.shape,
        "spacing_mm": geometry.spacing_mm,
        "frame_interval_ms": geometry.frame_interval_ms,
        "frame_steps": geometry.frame_steps,
        "affine": None if geometry.affine is None else np.asarray(geometry.affine).tolist(),
        "doubt": np.asarray(case.doubt).tolist(),
        **{name: _each(getattr(case, name), np.ndarray.tolist) for name in _BY_LABEL},
        "checksums": _checksums(case.labels).tolist(),
        "anchors": [_Plane.of(case.anchors, place) for place in anchored],
        "untracked": [_Plane.of(run, place) for place in case.untracked] if run else [],
    }
    record = validated(Record, values, "Cannot save this case.")
    path.write_text(record.model_dump_json() + "\n", encoding="utf-8")


def read_record(path: Path) -> Record:
    """A record that is whole and of a version that we know."""
    with reading(path):
        content = path.read_bytes()
        try:
            values = json.loads(content)
            head = validated(_Versioned, values)
            if head.version > VERSION:
                raise Unreadable(
                    f"it is a record of version {head.version}, from {head.software}, and this "
                    f"napari-cinetrack reads up to version {VERSION}; update it"
                )
            record = validated(Record, values)
            _check(record)
        except ValueError as error:
            raise Unreadable(
                f"it is damaged ({str(error).rstrip('.')}); move it away to use the labels "
                "without their record"
            ) from error
    return record


def restore(record: Record, labels: Array) -> Case:
    """The case, with `labels` (on its grid) as they are now."""
    implied = {} if record.tracked else Anchors.from_labels(labels).planes
    anchors = _decoded(record, record.anchors, implied)
    params, retired = without_retired(record.params)
    case = Case(
        labels=labels.astype(np.promote_types(labels.dtype, anchors.dtype), copy=False),
        doubt=np.array(record.doubt, np.float32),
        geometry=record.geometry,
        anchors=anchors,
        params=resolve_params(record.preset, params),
        label_names=record.label_names,
        notes=(*(Note(**dict(note)) for note in record.notes), *retired),
        run_anchors=_decoded(record, record.untracked, anchors.planes) if record.tracked else None,
        **{name: getattr(record, name) for name in _SHARED},
        **{name: _each(getattr(record, name), np.float32) for name in _BY_LABEL},
    )
    edited = _checksums(labels) != record.checksums
    return _with_edits(case, edited) if edited.any() else case


def _each(by_label: Mapping[int, Any], convert: Callable[[Any], Any]) -> Any:
    return {label: convert(table) for label, table in by_label.items()}


def _with_edits(case: Case, edited: Array) -> Case:
    """Make anchors of the (t, z) planes that another program `edited`, so that a run keeps them."""
    labels = case.labels
    if not case.tracked:
        return case.with_outlines(
            labels, Anchors.from_labels(labels).with_origins_of(case.anchors.planes)
        )
    emptied = edited.any(axis=1) & ~labels.any(axis=(1, 2, 3))
    if emptied.mean() > 0.5:
        # A new seed was saved under the result's name. Its empty frames are not absences.
        anchors, edited = Anchors.from_labels(labels), np.ones_like(edited)
        text = "The labels were replaced by a new drawing since they were saved. It is the anchor."
    else:
        planes, numbers = dict(case.anchors.planes), frozenset(case.anchors.label_numbers)
        for frame, z in np.argwhere(edited).tolist():
            pixels = labels[frame, z].copy()
            old = case.anchors.plane(frame, z)
            corrected = numbers - (old.by_hand - old.corrected)
            planes[frame, z] = AnchorPlane(pixels, numbers | labels_in(pixels), {}, corrected)
        anchors = Anchors(case.anchors.shape, planes)
        text = (
            f"The labels were edited elsewhere on {counted(int(edited.sum()), 'plane')} since they "
            "were saved. The edits are kept, as anchors."
        )
    frames, slices = (np.flatnonzero(edited.any(axis=axis)) for axis in (1, 0))
    note = Note(text, "edited-elsewhere", frames=frames, slices=slices)
    case = replace(case.with_doubt(lambda own: np.where(edited, 0, own)), notes=(*case.notes, note))
    return case.with_outlines(labels, anchors)


def _check(record: Record) -> None:
    frames, slices, rows, columns = record.shape
    check_size(record.shape, 1, (rows, columns))
    tables: dict[str, list[list[Any]]] = {"doubt": record.doubt, "checksums": record.checksums}
    for field in _BY_LABEL:
        tables |= {
            f"{field} of label {label}": own for label, own in getattr(record, field).items()
        }
    for name, table in tables.items():
        if len(table) != frames or any(len(row) != slices for row in table):
            raise ValueError(f"{name} is not {frames} × {slices}")
    if record.affine is not None and not grid.is_usable(np.array(record.affine)):
        raise ValueError("its affine does not span space")
    if record.landmarks and not record.landmarks.fits(frames):
        raise ValueError("its hinges and apex do not fit its frames")
    for plane in record.anchors + record.untracked:
        if not (
            plane.frame < frames
            and plane.slice < slices
            and len(plane.values) == len(plane.lengths)
            and sum(plane.lengths) == rows * columns
            and set(plane.values) <= {0, *plane.known}
            and {*plane.automatic, *plane.corrected} <= set(plane.known)
        ):
            raise ValueError(f"the anchor of frame {plane.frame}, slice {plane.slice} does not fit")
    resolve_params(record.preset, without_retired(record.params)[0])


def _checksums(labels: Array) -> Array:
    """(t, z), the same whatever type the labels are stored in."""
    sums = np.empty(labels.shape[:2], np.int64)
    for place in np.ndindex(sums.shape):
        plane = np.asarray(labels[place])
        smallest = np.min_scalar_type(int(plane.max())).newbyteorder("<")
        sums[place] = zlib.crc32(np.ascontiguousarray(plane, smallest).data)
    return sums


def _decoded(record: Record, stored: list[_Plane], under: Mapping[Place, AnchorPlane]) -> Anchors:
    """The `stored` planes laid over others. One where nothing is known is no anchor."""
    planes = dict(under)
    for plane in stored:
        values = np.array(plane.values, np.min_scalar_type(max(plane.values)))
        pixels = values.repeat(plane.lengths).reshape(record.shape[2:])
        planes[plane.frame, plane.slice] = AnchorPlane(
            pixels, frozenset(plane.known), plane.automatic, frozenset(plane.corrected)
        )
    return Anchors(record.shape, {place: plane for place, plane in planes.items() if plane.known})
