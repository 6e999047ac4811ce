"""The cines in a folder, a zip or a file of DICOM."""

from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.dicom import files, holes
from cinetrack.io.formats.dicom.images import Image, images_of
from cinetrack.io.formats.dicom.phases import grouped
from cinetrack.io.formats.dicom.stacks import Stack, normal_of, stacks_of, whole_parts
from cinetrack.io.refusals import Unreadable, cause_of, check_size
from cinetrack.notes import Note
from cinetrack.wording import counted, first_few

#: Enough for any one cine, without holding all of a large study's pixels in memory.
_MOST_FILES_KEPT = 1000


class _Study:
    """The images in these files of `root`, and the cause for each file that cannot be read."""

    def __init__(self, root: Path, names: list[str]) -> None:
        self.root = root
        self.images: list[Image] = []
        #: Kept from the scan, so that these files are not parsed twice.
        self.datasets: dict[str, Dataset] = {}
        self.unreadable: dict[str, str] = {}
        self.has_segmentation = False
        in_zip = files.is_zip(root)
        with files.parsing(root) as parse:
            for name in names:
                try:
                    if (dataset := parse(name)) is None:
                        continue
                    images = images_of(dataset, name)
                except Exception as error:
                    self.unreadable[name] = cause_of(error)
                    continue
                self.images += images
                self.has_segmentation |= not images and "SegmentSequence" in dataset
                if images and len(self.datasets) < _MOST_FILES_KEPT and not (in_zip and images[1:]):
                    self.datasets[name] = dataset

    @property
    def damage(self) -> str:
        named = [f"{name} ({cause})" for name, cause in self.unreadable.items()]
        return f"{counted(len(named), 'file')} could not be read: {first_few(named, 3)}"


def find(root: Path, names: list[str] | None = None) -> list[CineEntry]:
    """The cines among `names`, or in all of `root`, the largest first; none if it has no DICOM."""
    study = _Study(root, names or files.names_in(root))
    if not study.images and study.unreadable:
        raise Unreadable(study.unreadable.get(root.name) or study.damage)
    if not study.images and study.has_segmentation:
        raise Unreadable(
            "it is a DICOM segmentation, which is read onto its cine: "
            "`cinetrack convert SEG --like CINE -o labels.nii.gz`"
        )
    found = []
    for stack in sorted(stacks_of(study.images), key=_rank, reverse=True):
        faults = holes.faults_of(stack)
        fault = "; ".join(faults + [study.damage] * bool(study.unreadable)) if faults else None
        found.append((stack, fault))
        if faults:
            is_whole = [holes.slice_fault(each.kept) is None for each in stack.slices]
            found += [(part, None) for part in whole_parts(stack, is_whole)]
    return [
        CineEntry(stack.description, stack.shape, partial(_load, study, stack), fault)
        for stack, fault in found
    ]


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


def _load(study: _Study, stack: Stack) -> Cine:
    intervals = [each.kept.interval_ms for each in stack.slices if each.kept.interval_ms]
    notes = list(holes.notes_of(stack))
    if study.unreadable:
        notes.append(Note(f"{study.damage}.", "unreadable-files"))
    spacing, affine = _placement(stack)
    data = _pixels(study.root, stack, study.datasets)
    interval = float(np.median(intervals)) if intervals else None
    source = grid.Source(study.root, images=stack.by_phase)
    return Cine(data, spacing, interval, affine=affine, source=source, notes=tuple(notes))


def _placement(stack: Stack) -> tuple[Spacing | None, Array | None]:
    first, normal = stack.first, normal_of(stack.first)
    if first.pixel_spacing is None:
        return None, None
    row, column = first.pixel_spacing
    if normal is None or first.orientation is None:
        return (None, row, column), None
    step = float(stack.steps.mean()) if stack.steps.size else None
    affine = np.eye(4)
    across, down = np.reshape(first.orientation, (2, 3))
    affine[:3] = np.transpose([across, down, normal, first.position])
    affine = grid.with_steps(affine, (column, row, step or first.thickness or 1))
    return (step, row, column), grid.LPS_TO_RAS @ affine


def _pixels(root: Path, stack: Stack, parsed: dict[str, Dataset]) -> Array:
    """(t, z, y, x[, colour]), rescaled. Files are taken out of `parsed`, or else parsed again."""
    places = [
        (image, (t, z)) for t, phase in enumerate(stack.by_phase) for z, image in enumerate(phase)
    ]
    rescaled = any(image.rescale != (1, 0) for image, _ in places)
    shape = (*stack.shape, 3) if stack.first.file.colour else stack.shape
    check_size(shape, 4 if rescaled else stack.first.file.bytes_per_value, stack.shape[2:])
    data = None
    with files.parsing(root) as parse:
        for of_file in grouped(places, lambda place: place[0].file):
            file, (t, z) = of_file[0][0].file, of_file[0][1]
            try:
                # Popped, so that the undecoded pixels are freed with the dataset.
                dataset = parsed.pop(file.name, None) or parse(file.name)
                planes = _decode(dataset).reshape(file.frames, *shape[2:])
            except Exception as error:
                where = f"{file.name} in {root}" if file.name != root.name else root
                which = f" (slice {z}, phase {t})" if file.frames == 1 < len(places) else ""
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


def _decode(dataset: Dataset | None) -> Array:
    """The stored values of one file's frames, with any colour as RGB."""
    if dataset is None:
        raise Unreadable("it changed while it was being read")
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise Unreadable(f"there is no decoder for its compression, {syntax.name}") from None
    if not decoder.is_available:
        needed = "; or ".join(decoder.missing_dependencies)
        raise Unreadable(f"its compression, {syntax.name}, needs a decoder: {needed}")
    pixels, properties = decoder.as_array(dataset, allow_excess_frames=False)  # type: ignore[arg-type]
    if properties["photometric_interpretation"] == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)[..., :3]
    return pixels
