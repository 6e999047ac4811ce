"""The work on one case. It runs in a worker, and can be repeated at any point without harm."""

import hashlib
import shutil
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from cinetrack import __version__, io
from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine
from cinetrack.cohort.case import Case, Settings
from cinetrack.cohort.ledger import LEDGER, Digests, Ledger, Row, file_digests
from cinetrack.errors import CinetrackError
from cinetrack.figures.contact_sheet import write_contact_sheet
from cinetrack.io.atomic import atomic_files, writing
from cinetrack.io.record import has_record, record_path
from cinetrack.io.tables import measurement_paths, write_measurements
from cinetrack.tracking.result import TrackResult
from cinetrack.tracking.tracker import track

LABELS, SHEET, FIGURES = "labels.nii.gz", "contact-sheet.png", "measurements.csv"

Action = Literal["tracked", "measured", "kept", "failed"]


class Outcome(NamedTuple):
    """What this run did for a case, and the case's row of the table."""

    action: Action
    row: Row


def failure(reason: str) -> Outcome:
    return Outcome("failed", {"status": "failed", "reason": reason})


def run_case(case: Case, settings: Settings, out: Path) -> Outcome:
    """Bring a case's folder in `out` up to date. Whatever goes wrong becomes its reason."""
    try:
        return _update(case, settings, out / case.folder_name)
    except CinetrackError as error:
        return failure(str(error))
    except Exception as error:
        return failure(f"{type(error).__name__}: {error}")


def _update(case: Case, settings: Settings, folder: Path) -> Outcome:
    if case.fault or case.cine is None or case.seed is None:
        return failure(case.fault or "It needs a cine and a seed.")
    path = folder / LABELS
    if any(source.resolve() == path.resolve() for source in (case.cine, case.seed)):
        return failure(f"{path} is both its input and its output. Choose another output folder.")
    outputs = folder / SHEET, *measurement_paths(folder / FIGURES)
    _check_ours(folder, outputs)
    cine = io.read(case.cine, series=case.series)
    # A saved run says itself what is known, and a correction in it is seldom a whole frame.
    whole_frames = settings.whole_frames and not has_record(case.seed)
    anchors = io.read_anchors(case.seed, cine, case.frame, whole_frames)
    if whole_frames:
        _check_complete(anchors, case.seed)
    inputs = _digest_of_inputs(cine, anchors, settings)
    for left_by_a_kill in folder.glob(".cinetrack-*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)

    ledger, found = Ledger.load(folder), _label_digests(path)
    corrected = path.exists() and not ledger.vouches_for(found)
    result = None
    if not corrected and (ledger.inputs, ledger.written) != (inputs, found):
        result = track(cine, anchors, settings.method, settings.preset, settings.params, threads=1)
        ledger = _save_labels(path, result, inputs, found)
        found = ledger.written

    measured = hashlib.sha256(repr((inputs, found, case.options)).encode()).hexdigest()
    if ledger.measured == measured and all(output.exists() for output in outputs):
        return Outcome("kept", ledger.row)
    row = _measure(case, cine, result or io.read_case(path, cine), folder)
    row["origin"] = "corrected" if corrected else "tracked"
    if corrected and ledger.inputs not in (None, inputs):
        stale = f"The input or parameters have changed. Delete {LABELS} to track it again."
        row["warnings"] = f"{stale} {row['warnings']}".strip()
    ledger.model_copy(update={"measured": measured, "row": row}).save(folder)
    return Outcome("tracked" if result else "measured", row)


def _check_ours(folder: Path, outputs: tuple[Path, ...]) -> None:
    """Refuse files of our names that no run has written, as when the output lies among the data."""
    with writing(folder):
        found = [path for path in (folder / LABELS, folder / LEDGER, *outputs) if path.exists()]
        # The ledger is the first file that a run writes, but it may have been damaged since.
        ours = Ledger.load(folder) != Ledger() or set(outputs) <= set(found)
    if found and not ours:
        raise CinetrackError(
            f"{found[0]} is not from an earlier run. Move it, or choose another output folder."
        )


def _check_complete(anchors: Anchors, seed: Path) -> None:
    """Refuse to take as absent what was most likely just not drawn."""
    slices = range(anchors.shape[1])
    drawn = {
        frame: sum(bool(anchors.pixels(frame, z).any()) for z in slices) for frame in anchors.frames
    }
    most = max(drawn.values())
    for frame, count in drawn.items():
        if 2 * count < most and all(anchors.known(frame, z) for z in slices):
            raise CinetrackError(
                f"Frame {frame} of {seed.name} is drawn on {count} of the {most} outlined slices, "
                "so it cannot be taken as complete. Finish it, or run with --no-whole-frames."
            )


def _digest_of_inputs(cine: Cine, anchors: Anchors, settings: Settings) -> str:
    """Of what was read and not of the files, so that moving or copying a cohort redoes nothing."""
    affine = None if cine.affine is None else cine.affine.tolist()
    geometry = cine.data.shape, cine.spacing_mm, cine.frame_interval_ms, affine
    # Spelled out in full, so that the digest does not hang on what the parameters' repr leaves out.
    short, full = repr(settings.params), BaseModel.__repr__(settings.params)
    digest = hashlib.sha256(repr((__version__, settings, geometry)).replace(short, full).encode())
    for frame in cine.data:
        digest.update(np.asarray(frame).tobytes())
    for at, plane in sorted(anchors.planes.items()):
        digest.update(repr((at, sorted(plane.known))).encode())
        digest.update(plane.pixels.tobytes())
    return digest.hexdigest()


def _label_digests(path: Path) -> Digests:
    return file_digests(path, record_path(path))


def _save_labels(path: Path, result: TrackResult, inputs: str, replaced: Digests) -> Ledger:
    with atomic_files(path.parent, overwrite=True) as drafts:
        io.write(drafts / path.name, result)
        if _label_digests(path) != replaced:
            raise CinetrackError(f"{path} was changed during the run, and is kept. Run again.")
        ledger = Ledger(
            inputs=inputs, written=_label_digests(drafts / path.name), replaced=replaced
        )
        ledger.save(path.parent)
    return ledger


def _measure(case: Case, cine: Cine, saved: TrackResult, folder: Path) -> Row:
    labels, result = saved.labels, saved if saved.tracked else None
    measurements = measure(result or labels, cine, case.options)
    doubt, notes = (result.doubt, cine.notes + result.notes) if result else (None, cine.notes)
    write_measurements(folder / FIGURES, measurements, overwrite=True)
    write_contact_sheet(
        folder / SHEET, measurements, result or labels, cine, title=case.name, overwrite=True
    )
    return _row(measurements, doubt) | {"notes": " ".join(notes)}


def _row(measurements: Measurements, doubt: Array | None) -> Row:
    return {
        "status": "doubtful" if measurements.doubtful_frames else "ok",
        "doubt": None if doubt is None else round(float(doubt.max()), 3),
        # Spaces, because a spreadsheet takes "3-5" for a date and "3,5" for a number.
        "doubtful_frames": " ".join(map(str, measurements.doubtful_frames)),
        "drawn_frames": " ".join(map(str, measurements.drawn_frames)),
        "end_diastole": measurements.end_diastole,
        "end_systole": measurements.end_systole,
        **{key: figure.value for key, figure in measurements.figures.items()},
        **{f"{role}_label": label for role, label in measurements.roles.items()},
        "warnings": " ".join(measurements.warnings),
        "withheld": " ".join(measurements.withheld),
    }
