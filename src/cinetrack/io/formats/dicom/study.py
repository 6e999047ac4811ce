"""The cines in a folder, a zip or a file of DICOM."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.dicom import files, holes, pixels, remarks
from cinetrack.io.formats.dicom.identifiers import by_patient
from cinetrack.io.formats.dicom.images import Image, images_of
from cinetrack.io.formats.dicom.sorting import stacks_of
from cinetrack.io.formats.dicom.stacks import Stack, depths_of, whole_parts
from cinetrack.io.refusals import Unreadable, cause_of
from cinetrack.notes import Note
from cinetrack.wording import counted, first_few

#: Enough for any one cine, without holding all of a large study's pixels in memory.
_MOST_FILES_KEPT = 1000


class _Study:
    """The images in `root`, or in these files of it, and why any file cannot be read."""

    def __init__(self, root: Path, names: list[str] | None) -> None:
        self.root = root
        self.images: list[Image] = []
        #: Kept from the scan, so that these files are not parsed twice.
        self.datasets: dict[str, Dataset] = {}
        self.unreadable: dict[str, str] = {}
        #: The SOP classes of the files that hold no image.
        self.other_kinds: set[UID] = set()
        in_zip = files.is_zip(root)
        self.is_folder = not names and (in_zip or root.is_dir())
        with files.parsing(root) as parse:
            for name in names or files.names_in(root):
                try:
                    if (dataset := parse(name)) is None:
                        continue
                    images = images_of(dataset, name)
                except Exception as error:
                    self.unreadable[name] = cause_of(error)
                    continue
                self.images += images
                if not images:
                    self.other_kinds.add(files.kind_of(dataset))
                if images and len(self.datasets) < _MOST_FILES_KEPT and not (in_zip and images[1:]):
                    self.datasets[name] = dataset

    @property
    def damage(self) -> str:
        named = [f"{name} ({cause})" for name, cause in self.unreadable.items()]
        return f"{counted(len(named), 'file')} could not be read: {first_few(named, 20)}"


def find(root: Path, names: list[str] | None = None) -> list[CineEntry]:
    """The cines among `names`, or in all of `root`: patient by patient, the largest first."""
    study = _Study(root, names)
    if not study.images and study.unreadable:
        raise Unreadable(study.unreadable.get(root.name) or study.damage)
    if not study.images and study.other_kinds & files.SEGMENTATIONS:
        raise Unreadable(
            "it is a DICOM segmentation, which is read onto its cine and is no cine itself. Give "
            "the DICOM images that it was drawn on as the cine, and this as their labels, as in "
            "`cinetrack convert SEG --like IMAGES`"
        )
    if not study.images and study.other_kinds and not study.is_folder:
        kinds = first_few(sorted(kind.name for kind in study.other_kinds))
        raise Unreadable(
            f"it is DICOM of a kind that holds neither images nor a SEG's labels: {kinds}"
        )
    patients = by_patient(study.images)
    entries = []
    for number, (patient, images) in enumerate(patients.items(), 1):
        for entry in _entries(study, sorted(stacks_of(images), key=_rank, reverse=True)):
            told_apart = f"patient {number}, {entry.description}"
            named = replace(entry, description=told_apart, patient=f"{patient}")
            entries.append(named if len(patients) > 1 else entry)
    return entries


def _entries(study: _Study, stacks: list[Stack]) -> Iterator[CineEntry]:
    for stack in stacks:
        faults = holes.faults_of(stack)
        faults += remarks.in_the_gaps(stack, stacks) if faults else ()
        fault = "; ".join(faults + [study.damage] * bool(study.unreadable)) if faults else None
        for each in stack, *(whole_parts(stack) if faults else ()):
            load = partial(_load, study, each, stacks if each is stack else [])
            yield CineEntry(each.description, each.shape, load, fault if each is stack else None)


def _rank(stack: Stack) -> tuple[object, ...]:
    """Sort key: moving images, the whole stack, size, magnitude, first echo, rest, the latest."""
    frames, slices, rows, columns = stack.shape
    first = stack.first
    return (
        frames > 1,
        not stack.remark,
        frames * slices * rows * columns,
        -len(first.component),
        -round(first.echo_ms or 0),
        not stack.is_second_protocol,
        max(each.kept.recency for each in stack.slices),
    )


def _load(study: _Study, stack: Stack, others: list[Stack]) -> Cine:
    intervals = [each.kept.interval_ms for each in stack.slices if each.kept.interval_ms]
    data, on_pixels = pixels.read(study.root, stack, study.datasets)
    notes = [*remarks.notes_of(stack, others, study.is_folder), *on_pixels]
    if study.unreadable:
        notes.append(Note(f"{study.damage}.", "unreadable-files"))
    spacing, affine = _placement(stack)
    interval = float(np.median(intervals)) if intervals else None
    source = grid.Source(study.root, images=stack.by_phase)
    return Cine(data, spacing, interval, affine=affine, source=source, notes=tuple(notes))


def _placement(stack: Stack) -> tuple[Spacing | None, Array | None]:
    first, plane, lattice = stack.first, stack.first.plane, stack.lattice
    if plane.spacing is None:
        return None, None
    row, column = plane.spacing
    if not plane.is_placed:
        return (None, row, column), None
    step = float(lattice.step) if lattice else None
    # The first slice may be on another grid, or have slipped.
    to_start = lattice.start - depths_of([first], first)[0] if lattice else 0
    affine = np.eye(4)
    origin = to_start * plane.normal + plane.position
    affine[:3] = np.transpose([*plane.steps[::-1], plane.normal, origin])
    affine = grid.with_steps(affine, (column, row, step or first.thickness or 1))
    return (step, row, column), grid.LPS_TO_RAS @ affine
