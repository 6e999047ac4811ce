"""The work on one case. It runs in a worker, and can be repeated at any point without harm."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from cinetrack import __version__, io
from cinetrack.analysis.measuring import measure
from cinetrack.anchors import Anchors
from cinetrack.case import Case
from cinetrack.cine import Cine
from cinetrack.cohort.allocator import memory_reused
from cinetrack.cohort.inputs import CaseInputs, Faulty, folder_name
from cinetrack.cohort.ledger import (
    CHANGED,
    FIGURES,
    LABELS,
    SHEET,
    Digests,
    Ledger,
    file_digests,
    outputs_in,
    own_ledger,
)
from cinetrack.cohort.summary import Row, row_of, verdict_cells
from cinetrack.errors import CinetrackError
from cinetrack.figures.contact_sheet import write_contact_sheet
from cinetrack.io.atomic import atomic_files, remove_drafts
from cinetrack.io.cases import read_heart, read_seed
from cinetrack.io.tables import write_measurements
from cinetrack.io.whereabouts import images_at
from cinetrack.tracking.params import Along, Method, Preset

Action = Literal["tracked", "measured", "kept", "failed"]


class Settings(NamedTuple):
    """How every case is tracked. What is not given stays a saved seed's own."""

    method: Method | None
    preset: Preset | None
    params: Mapping[str, Any]
    along: Along | None
    whole_frames: bool


class Outcome(NamedTuple):
    """What this run did for a case, and the case's row of the table."""

    action: Action
    row: Row


def failure(reason: str) -> Outcome:
    return Outcome("failed", {"status": "failed", "reason": reason})


def run_case(given: CaseInputs | Faulty, settings: Settings, out: Path) -> Outcome:
    """Bring a case's folder in `out` up to date. Whatever goes wrong becomes its reason."""
    folder = out / folder_name(given.name)
    if isinstance(given, Faulty):
        return _failure_in(folder, given.reason)
    try:
        with memory_reused():
            return _update(given, settings, folder)
    except CinetrackError as error:
        return _failure_in(folder, str(error))
    except Exception as error:
        return _failure_in(folder, f"{type(error).__name__}: {error}")


def _failure_in(folder: Path, reason: str) -> Outcome:
    outcome = failure(reason)
    with suppress(CinetrackError, OSError):
        if (ledger := Ledger.load(folder)) and ledger.review_of_failure:
            outcome.row.update(verdict_cells(ledger.review_of_failure))
    return outcome


def _update(given: CaseInputs, settings: Settings, folder: Path) -> Outcome:
    path = folder / LABELS
    if any(source and source.resolve() == path.resolve() for source in (given.cine, given.seed)):
        return failure(f"{path} is both its input and its output. Choose another output folder.")
    outputs, ledger = outputs_in(folder), own_ledger(folder)
    remove_drafts(folder)
    cine = io.read(given.cine, series=given.series, axes=given.axes)
    # With no seed and no series, the heart may be in any cine of a scanner's folder.
    is_free = not (given.seed or given.series) and _is_one_of_several(cine)

    def instead(other: Cine) -> Outcome:
        return _update(given._replace(series=str(other.source.series)), settings, folder)

    if is_free and (other := _tracked_instead_of(cine, path)):
        return instead(other)
    files = file_digests(path)
    corrected = ledger.is_users(files)
    try:
        seed, how = _seed(given, cine, settings)
    except CinetrackError:
        if not corrected:
            raise
        # The user has outlined a case that could not be started.
        case = io.read_case(path, cine).with_choices(given.options)
        return Outcome("measured", write_outputs(folder, given.name, case, cine, "corrected"))
    inputs = _digest_of_inputs(cine, seed, how, None if given.seed else given.frame)
    # With the label files, this is all that the outputs are made from.
    basis = __version__, inputs, seed.options, given.options
    if ledger.measured == _digest(basis, files) and all(output.exists() for output in outputs):
        return Outcome("kept", ledger.row)

    up_to_date = (ledger.software, ledger.inputs, ledger.written) == (__version__, inputs, files)
    if corrected:
        case = io.read_case(path, cine).with_choices(given.options)
    else:
        if up_to_date:
            case = io.read_case(path, cine)
        else:
            try:
                start = seed if given.seed else Case.automatic(cine, given.frame)
            except CinetrackError:
                if not is_free:
                    raise
                return instead(read_heart(given.cine, None, given.axes, given.frame)[0])
            case = start.track(cine, **how, threads=1)
        case = replace(case, options=seed.options)
        ledger = _save(path, case, inputs, replaced=files)
        files = ledger.written
    warnings = [CHANGED] if corrected and ledger.inputs not in (None, inputs) else []
    row = write_outputs(folder, given.name, case, cine, ledger.origin(case, files), warnings)
    # A ledger that does not know what was tracked takes these inputs, to notice later changes.
    done = {"inputs": ledger.inputs or inputs, "measured": _digest(basis, files), "row": row}
    ledger.model_copy(update=done | {"described": files}).save(folder)
    return Outcome("measured" if corrected or up_to_date else "tracked", row)


def _is_one_of_several(cine: Cine) -> bool:
    return any(getattr(note, "kind", None) == "series-chosen" for note in cine.notes)


def _tracked_instead_of(cine: Cine, labels: Path) -> Cine | None:
    """The cine beside this one that the saved `labels` are of, if they are of another."""
    with suppress(CinetrackError):
        saved = io.read_case(labels)
        if saved.images_digest not in (None, cine.digest()):
            found = images_at(cine.source.path, saved)
            return found[0] if found else None
    return None


def write_outputs(
    folder: Path, name: str, case: Case, cine: Cine, origin: str, warnings: Sequence[str] = ()
) -> Row:
    """Measure a case, write its tables and its contact sheet, and give its row."""
    # The name may be a patient's, so it stays out of the record, which travels with the labels.
    named = case.with_choices({"subject_code": case.options.subject_code or name})
    found = measure(named, cine)
    write_measurements(folder / FIGURES, found, overwrite=True)
    write_contact_sheet(folder / SHEET, found, case, cine, overwrite=True)
    return row_of(case, cine, found, origin, warnings)


def _seed(given: CaseInputs, cine: Cine, settings: Settings) -> tuple[Case, dict[str, Any]]:
    """The case and how to track it, with the batch's settings and the list's options laid over."""
    if given.seed is None:
        # The heart is found only if it has to be tracked, so that resuming is quick.
        seed = Case.drawn(np.zeros(cine.shape, np.uint8), cine.geometry).with_choices(given.options)
    else:
        seed = read_seed(given.seed, cine, given.frame).with_choices(given.options)
    how = seed.settings(settings.method, settings.preset, settings.params, settings.along)
    # A saved run says itself what is known, and a correction in it is seldom a whole frame.
    if settings.whole_frames and given.seed and not seed.tracked:
        if how["along"] == "time":
            _check_complete(seed.anchors, given.seed)
        seed = seed.with_whole_frames(how["along"])
    return seed, how


def _check_complete(drawn: Anchors, seed: Path) -> None:
    """Refuse to take as absent what was most likely just not drawn."""
    slice_counts = Counter(frame for frame, _ in sorted(drawn.planes))
    most = max(slice_counts.values())
    for frame, count in slice_counts.items():
        if 2 * count < most:
            raise CinetrackError(
                f"Frame {frame} of {seed.name} is drawn on {count} of the {most} outlined slices, "
                "so it cannot be taken as complete. Finish it, or run with --no-whole-frames."
            )


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _digest_of_inputs(
    cine: Cine, seed: Case, how: dict[str, Any], frame_to_outline: int | None
) -> str:
    """Of what was read and not of the files, so that moving or copying a cohort redoes nothing.

    It leaves out the release and the preset's values, so that it changes only by the user's doing.
    """
    grid = seed.calibration.applied_to(seed.geometry)
    anchors = [
        (place, sorted(plane.known), hashlib.sha256(plane.pixels.tobytes()).hexdigest())
        if plane.by_hand
        else place[0]
        for place, plane in sorted(seed.anchors.planes.items())
    ]
    return _digest(
        (cine.digest(), grid.spacing_mm, grid.frame_interval_ms, np.asarray(grid.affine).tolist()),
        (
            anchors,
            frame_to_outline,
            sorted(seed.label_names.items()),
            seed.review.status,
            seed.review.remark,
        ),
        how | {"params": sorted(how["params"].items())},
    )


def _save(path: Path, case: Case, inputs: str, replaced: Digests) -> Ledger:
    """Write the ledger, the labels and the record. A kill between them means tracking again."""
    with atomic_files(path.parent, overwrite=True) as drafts:
        io.write(drafts / path.name, case)
        if file_digests(path) != replaced:
            raise CinetrackError(f"{path} was changed during the run, and is kept. Run again.")
        written = file_digests(drafts / path.name)
        if written[0] == replaced[0]:
            # Only the record has changed, so the label file keeps its date.
            (drafts / path.name).unlink()
        ledger = Ledger(software=__version__, inputs=inputs, written=written, replaced=replaced)
        ledger.save(path.parent)
    return ledger
