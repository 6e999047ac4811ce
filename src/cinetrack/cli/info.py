"""`cinetrack info`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cinetrack import Case, Cine, Review, io
from cinetrack.cli import options
from cinetrack.io.masks import companion_labels, looks_like_labels, whole_labels
from cinetrack.io.reading import open_entry
from cinetrack.io.record import has_record
from cinetrack.labels import labels_in
from cinetrack.notes import as_notes
from cinetrack.tracking.along import STEP
from cinetrack.wording import first_few, listed

Facts = Iterator[tuple[str, object]]

_MOST_SHOWN = 20


def info(path: Path, /, *, series: options.Series = None, axes: options.Axes = None) -> None:
    """Say what a file or folder holds: its cines, and the size, spacing and timing of one.

    Parameters
    ----------
    path
        A cine, a study or a label file. For a saved case, what its record holds is shown too.
    """
    entries = io.list_cines(path)
    if several := len(entries) > 1:
        whose = " of several patients" if entries[0].patient else ""
        print(f"{path} holds {len(entries)} cines{whose}. Choose one with --series.")
        for entry in entries:
            print(f"  {entry}" + (f", which cannot be opened: {entry.fault}" * bool(entry.fault)))
        if series is None and entries[0].patient:
            return
        print()
    cine = open_entry(path, entries, series, axes)
    entry = entries[cine.source.series - 1]
    print(f"{f'Cine {entry.number}' if several else path}: {entry.description}")
    notes = [("Note", note) for note in as_notes(cine.notes) if note.kind != "series-chosen"]
    for title, value in (*_image_facts(cine), *_label_facts(path, cine), *notes):
        print(f"  {title:<19} {value}")


def _image_facts(cine: Cine) -> Facts:
    spacing, interval = cine.spacing_mm, cine.frame_interval_ms
    yield "Shape (t, z, y, x)", " × ".join(map(str, cine.shape))
    yield "Pixels", f"{cine.data.dtype}" + (", colour" if cine.is_colour else "")
    if spacing is None:
        yield "Spacing", "not given"
    else:
        steps = " × ".join(f"{step:.5g}" for step in spacing if step is not None)
        yield f"Spacing ({'z, ' if spacing[0] else ''}y, x)", f"{steps} mm"
    yield "Frame interval", "not given" if interval is None else f"{interval:.4g} ms"


def _label_facts(path: Path, cine: Cine) -> Facts:
    case = io.read_case(path) if has_record(path) else None
    if case or looks_like_labels(cine):
        labels = case.labels if case else whole_labels(cine.data, str(path))
    elif companion := companion_labels(cine):
        labels = io.read_labels(companion, like=cine)
    else:
        return
    names = case.label_names if case else {}
    numbers = [f"{label} {names.get(label, '')}".strip() for label in sorted(labels_in(labels))]
    frames = [str(frame) for frame in np.flatnonzero(labels.any(axis=(1, 2, 3)))]
    yield "Labels", first_few(numbers, _MOST_SHOWN) or "none"
    yield "On frames", "all" if len(frames) == len(labels) else first_few(frames, _MOST_SHOWN)
    yield from _record_facts(case) if case else ()


def _record_facts(case: Case) -> Facts:
    if case.tracked:
        own = [f"{name} {value}" for name, value in case.own_params.items()]
        yield "Tracked with", ", ".join([case.method, f"preset {case.preset}", *own])
        if case.preset_reason:
            yield "Why that preset", case.preset_reason
        steps = {z if case.along == "slices" else frame for frame, z in case.anchors.planes}
        yield f"Anchors on {STEP[case.along]}s", first_few([*map(str, sorted(steps))], _MOST_SHOWN)
    else:
        yield "Outlines", "not tracked" if case.anchors.automatic else "drawn, not tracked"
    if automatic := case.anchors.automatic:
        frames, slices = zip(*automatic, strict=True)
        yield "Automatic", f"{listed('slice', slices)} of {listed('frame', frames)}"
    if untracked := case.untracked:
        yield "Not tracked yet", f"corrections on {listed('frame', (t for t, _ in untracked))}"
    for chosen in case.calibration, case.options:
        for name, value in chosen.model_dump(exclude_none=True).items():
            yield type(chosen).model_fields[name].title or name, value
    if case.review != Review():
        yield "Review", ": ".join(filter(None, [case.review.status, case.review.remark]))
    yield from (("Note", note) for note in case.notes)
