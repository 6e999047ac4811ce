"""The cines in a folder, a zip or a file of DICOM, and their pixels."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.dicom import files, holes
from cinetrack.io.formats.dicom.decoding import decode
from cinetrack.io.formats.dicom.images import Image, images_of
from cinetrack.io.formats.dicom.phases import grouped
from cinetrack.io.formats.dicom.stacks import Stack, normal_of, stacks_of, whole_parts
from cinetrack.io.refusals import Unreadable, cause_of, check_size
from cinetrack.wording import counted, first_few

#: Enough for any one cine, without holding all of a large study's pixels in memory.
_MOST_KEPT = 1000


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
    """A moving image before a still one, then the largest, a magnitude, the first echo."""
    frames, slices, rows, columns = stack.shape
    first = stack.first
    return (
        frames > 1,
        not stack.remark,
        frames * slices * rows * columns,
        -len(first.component),
        -round(first.echo_ms or 0),
        max(each.kept.lateness for each in stack.slices),
    )


def _scan(root: Path, names: list[str]) -> _Study:
    study = _Study(root)
    in_zip = files.is_zip(root)
    with files.parsing(root) as parse:
        for name in names:
            try:
                dataset = parse(name)
                if dataset is None:
                    if name.lower().endswith(files.SUFFIXES):
                        raise Unreadable("it is empty, cut off or not DICOM")
                    continue
                images = images_of(dataset, name)
            except Exception as error:
                study.unreadable[name] = cause_of(error)
                continue
            study.images += images
            study.segmentations += not images and "SegmentSequence" in dataset
            if images and len(study.datasets) < _MOST_KEPT and not (in_zip and images[1:]):
                study.datasets[name] = dataset
    return study


def _load(study: _Study, stack: Stack) -> Cine:
    by_phase = list(zip(*(each.kept.images for each in stack.slices), strict=True))
    intervals = [each.kept.interval_ms for each in stack.slices if each.kept.interval_ms]
    notes = holes.notes_of(stack)
    if study.unreadable:
        notes.append(f"{study.damage}.")
    spacing, affine = _placement(stack)
    return Cine(
        _pixels(study, stack, by_phase),
        spacing,
        float(np.median(intervals)) if intervals else None,
        affine=affine,
        source=grid.Source(study.root, images=by_phase),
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


def _pixels(study: _Study, stack: Stack, by_phase: list[tuple[Image, ...]]) -> Array:
    places = [(image, (t, z)) for t, phase in enumerate(by_phase) for z, image in enumerate(phase)]
    rescaled = any(image.rescale != (1, 0) for image, _ in places)
    shape = (*stack.shape, 3) if stack.first.colour else stack.shape
    check_size(shape, 4 if rescaled else stack.first.bytes_per_value, stack.first.matrix)
    data = None
    with files.parsing(study.root) as parse:
        for of_file in grouped(places, lambda place: place[0].file):
            name, frames = of_file[0][0].file, of_file[0][0].frames
            try:
                # Popped, so that the undecoded pixels are freed with the dataset.
                dataset = study.datasets.pop(name, None) or parse(name)
                planes = decode(dataset).reshape(frames, *shape[2:])
            except Exception as error:
                image, (t, z) = of_file[0]
                where = f"{name} in {study.root}" if name != study.root.name else study.root
                which = f" (slice {z}, phase {t})" if frames == 1 < len(places) else ""
                raise CinetrackError(f"Cannot read {where}{which}: {cause_of(error)}.") from error
            if data is None:
                data = np.empty(shape, np.float32 if rescaled else planes.dtype.newbyteorder("="))
            elif not np.can_cast(planes.dtype, data.dtype):
                data = data.astype(np.result_type(planes.dtype, data.dtype))
            for image, place in of_file:
                slope, intercept = image.rescale
                plane = planes[image.frame]
                data[place] = plane * slope + intercept if rescaled else plane
    assert data is not None
    return data
