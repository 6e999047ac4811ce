"""The cines in a folder, a zip or a file of DICOM."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.dicom import files, holes
from cinetrack.io.formats.dicom.images import Image, images_of
from cinetrack.io.formats.dicom.pixels import read_pixels
from cinetrack.io.formats.dicom.stacks import Stack, normal_of, stacks_of, whole_parts
from cinetrack.io.refusals import Unreadable, cause_of
from cinetrack.notes import Note
from cinetrack.wording import counted, first_few

#: Enough for any one cine, without holding all of a large study's pixels in memory.
_MOST_FILES_KEPT = 1000


@dataclass
class _Study:
    root: Path
    images: list[Image] = field(default_factory=list)
    #: Kept from the scan, so that these files are not parsed twice.
    datasets: dict[str, Dataset] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    segmentations: int = 0

    @property
    def damage(self) -> str:
        named = [f"{name} ({cause})" for name, cause in self.unreadable.items()]
        return f"{counted(len(named), 'file')} could not be read: {first_few(named, 3)}"


def find(root: Path, names: list[str] | None = None) -> list[CineEntry]:
    """The cines among `names`, or in all of `root`, the largest first; none if it has no DICOM."""
    study = _scan(root, names or files.names_in(root))
    if not study.images and study.unreadable:
        alone = study.unreadable.get(root.name)
        raise Unreadable(alone or study.damage)
    if not study.images and study.segmentations:
        raise Unreadable(
            "it is a DICOM segmentation, which is read onto its cine: "
            "`cinetrack convert SEG --like CINE -o labels.nii.gz`"
        )
    entries = []
    for stack in sorted(stacks_of(study.images), key=_rank, reverse=True):
        faults = holes.faults_of(stack)
        fault = "; ".join(faults + [study.damage] * bool(study.unreadable)) if faults else None
        entries.append(_entry(study, stack, fault))
        if faults:
            is_whole = [holes.slice_fault(each.kept) is None for each in stack.slices]
            entries += [_entry(study, part, None) for part in whole_parts(stack, is_whole)]
    return entries


def _entry(study: _Study, stack: Stack, fault: str | None) -> CineEntry:
    return CineEntry(stack.description, stack.shape, partial(_load, study, stack), fault)


def _rank(stack: Stack) -> tuple[object, ...]:
    """Sort key: prefer moving images, the whole stack, size, magnitude, first echo, the latest."""
    frames, slices, rows, columns = stack.shape
    first = stack.first
    return (
        frames > 1,
        not stack.remark,
        frames * slices * rows * columns,
        -len(first.component),
        -round(first.echo_ms or 0),
        max(each.kept.recency for each in stack.slices),
    )


def _scan(root: Path, names: list[str]) -> _Study:
    study = _Study(root)
    in_zip = files.is_zip(root)
    with files.parsing(root) as parse:
        for name in names:
            try:
                dataset = parse(name)
                if dataset is None:
                    continue
                images = images_of(dataset, name)
            except Exception as error:
                study.unreadable[name] = cause_of(error)
                continue
            study.images += images
            study.segmentations += not images and "SegmentSequence" in dataset
            if images and len(study.datasets) < _MOST_FILES_KEPT and not (in_zip and images[1:]):
                study.datasets[name] = dataset
    return study


def _load(study: _Study, stack: Stack) -> Cine:
    intervals = [each.kept.interval_ms for each in stack.slices if each.kept.interval_ms]
    notes = list(holes.notes_of(stack))
    if study.unreadable:
        notes.append(Note(f"{study.damage}.", "unreadable-files"))
    spacing, affine = _placement(stack)
    return Cine(
        read_pixels(study.root, stack, study.datasets),
        spacing,
        float(np.median(intervals)) if intervals else None,
        affine=affine,
        source=grid.Source(study.root, images=stack.by_phase),
        notes=tuple(notes),
    )


def _placement(stack: Stack) -> tuple[Spacing | None, Array | None]:
    first, normal = stack.first, normal_of(stack.first)
    if first.pixel_spacing is None:
        return None, None
    row, column = first.pixel_spacing
    if normal is None or first.orientation is None:
        return (None, row, column), None
    step = float(stack.steps.mean()) if stack.steps.size else None
    affine = np.eye(4)
    affine[:3] = np.transpose(
        [first.orientation[:3], first.orientation[3:], normal, first.position]
    )
    affine = grid.with_steps(affine, (column, row, step or first.thickness or 1))
    return (step, row, column), grid.LPS_TO_RAS @ affine
