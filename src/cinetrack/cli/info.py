"""`cinetrack info`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cinetrack.cli import shared
from cinetrack.notes import as_notes

if TYPE_CHECKING:
    from cinetrack.cine import Cine


def info(path: Path, /, *, series: shared.Series = None) -> None:
    """Say what a file or folder holds: its cines, and the size, spacing and timing of one.

    Parameters
    ----------
    path
        A cine, a study or a label file.
    """
    from cinetrack.io.reading import list_cines, open_entry

    entries = list_cines(path)
    if len(entries) > 1:
        print(f"{path} holds {len(entries)} cines. Choose one with --series.")
        for entry in entries:
            print(f"  {entry}" + (f", which cannot be opened: {entry.fault}" * bool(entry.fault)))
        print()
    cine = open_entry(path, entries, series)
    entry = entries[cine.source.series - 1]
    print(
        f"Cine {entry.number}: {entry.description}"
        if entries[1:]
        else f"{path}: {entry.description}"
    )
    for title, value in (*_facts(cine), *_label_facts(path, cine)):
        print(f"  {title:<20}{value}")
    for note in as_notes(cine.notes):
        if note.kind != "series-chosen":
            print(f"  {'Note':<20}{note}")


def _facts(cine: "Cine") -> Iterator[tuple[str, str]]:
    spacing, interval = cine.spacing_mm, cine.frame_interval_ms
    yield "Shape (t, z, y, x)", " × ".join(map(str, cine.shape))
    yield "Pixels", f"{cine.data.dtype}" + (", colour" if cine.is_colour else "")
    if spacing is None:
        yield "Spacing", "not given"
    else:
        steps = " × ".join(f"{step:.5g}" for step in spacing if step is not None)
        yield f"Spacing ({'z, ' if spacing[0] else ''}y, x)", f"{steps} mm"
    yield "Frame interval", "not given" if interval is None else f"{interval:.4g} ms"


def _label_facts(path: Path, cine: "Cine") -> Iterator[tuple[str, str]]:
    import numpy as np

    from cinetrack import io
    from cinetrack.io.masks import companion_labels, looks_like_labels, whole_labels
    from cinetrack.io.record import has_record
    from cinetrack.labels import labels_in
    from cinetrack.wording import first_few

    result = io.read_result(path) if has_record(path) else None
    if result or looks_like_labels(cine):
        labels = result.labels if result else whole_labels(cine.data, str(path))
    elif companion := companion_labels(cine):
        labels = io.read_labels(companion, like=cine)
    else:
        return
    names = result.label_names if result else {}
    numbers = [f"{label} {names.get(label, '')}".strip() for label in sorted(labels_in(labels))]
    frames = np.flatnonzero(labels.any(axis=(1, 2, 3))).tolist()
    yield "Labels", first_few(numbers, 20) or "none"
    yield "On frames", "all" if len(frames) == len(labels) else first_few([*map(str, frames)], 20)
    if result:
        yield "Tracked with", f"{result.method}, preset {result.preset}"
        yield "Anchors on frames", first_few([*map(str, result.anchors.frames)], 20)
        yield from (("Note", note) for note in result.notes)
