"""DICOM SEG as labels. Each frame lands on the image that it refers to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
from pydicom import Dataset

from cinetrack.cine import Array, Geometry
from cinetrack.io.formats.dicom import files, seg_private
from cinetrack.io.formats.dicom.attributes import Attributes, frame_attributes
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.planes import Plane, Regrid
from cinetrack.io.formats.dicom.stacks import depths_of, regrids_of
from cinetrack.io.refusals import Unreadable, cause_of, check_size
from cinetrack.labels import paint_overlapping
from cinetrack.notes import warn
from cinetrack.wording import first_few

Place = tuple[int, int]

#: A frame's position may differ from its image's by rounding.
_SAME_POSITION_MM = 0.1


class _OtherImages(Unreadable):
    """A segmentation of another cine."""


@dataclass
class _Structure:
    """What becomes one label: a segment, or the same segment of several files."""

    number: int
    name: str
    #: Its coded type, and whether it is one of our labels, whose number is its identity.
    code: str
    is_ours: bool
    #: Packed, since a byte a pixel for every structure would outgrow the labels many times.
    masks: dict[Place, Array] = field(default_factory=dict)

    def draw(self, place: Place, mask: Array) -> None:
        if mask.any():
            self.masks[place] = np.packbits(mask) | self.masks.get(place, np.uint8(0))

    def continues(self, other: "_Structure") -> bool:
        """Whether this is `other` on more planes. Each file numbers its own segments from 1."""
        if self.is_ours and other.is_ours:
            return (self.number, self.name) == (other.number, other.name)
        if self.code != other.code or self.masks.keys() & other.masks.keys():
            return False
        # A name may count the phases, as in "LV 3".
        stems = {re.sub(r"\d", "", each.name.casefold()) for each in (self, other)}
        frames = {t for t, _ in self.masks} & {t for t, _ in other.masks}
        counts_phases = len(stems) == 1 and self.number == other.number and not frames
        return counts_phases or self.name.casefold() == other.name.casefold()


def _is_seg(dataset: Dataset) -> bool:
    return files.kind_of(dataset) in files.SEGMENTATIONS


def holds_only_segmentations(root: Path, names: list[str] | None = None) -> bool:
    """Among `names`, or in `root`. It stops at the first DICOM file of another kind."""
    found = False
    with files.parsing(root) as parse:
        for name in names or files.names_in(root):
            # Whichever reads the folder next names its damaged files.
            with suppress(Exception):
                if (dataset := parse(name)) is not None and not (found := _is_seg(dataset)):
                    break
    return found


def read(
    root: Path, cine: Geometry, names: list[str] | None = None
) -> tuple[Array, dict[int, str]] | None:
    """The labels of every segmentation among `names` or in `root`, and what they are called."""
    sources = _Sources(cine)
    structures: list[_Structure] = []
    seen, foreign = set(), {}
    with files.parsing(root) as parse:
        for name in names or files.names_in(root):
            try:
                dataset = parse(name)
                if dataset is None or not _is_seg(dataset):
                    continue
                if (uid := dataset.get("SOPInstanceUID") or name) not in seen:
                    _gather(structures, _structures_of(dataset, sources))
                    seen.add(uid)
            except _OtherImages as error:
                foreign[name] = error
            except Exception as error:
                where = f"{name}: " if root.is_dir() else ""
                raise Unreadable(where + cause_of(error)) from error
    if foreign and not seen:
        raise next(iter(foreign.values()))
    if foreign:
        warn(f"Left out of {root}, as drawn on other images: {first_few(list(foreign))}.")
    return _painted(structures, cine) if seen else None


class _Sources:
    """The cine's images, and the way from each onto the cine's grid."""

    def __init__(self, cine: Geometry) -> None:
        self.shape = cine.shape
        by_phase = getattr(cine.source, "images", None) or ()
        self.images: dict[Place, Image] = {
            (t, z): image for t, images in enumerate(by_phase) for z, image in enumerate(images)
        }
        self.regrids = regrids_of(by_phase[0]) if by_phase else []
        self._of_file: dict[str, dict[int, Place]] = defaultdict(dict)
        for place, image in self.images.items():
            self._of_file[image.file.instance_uid][image.frame + 1] = place

    def place_of(self, references: list[Dataset], plane: Plane) -> Place:
        """The one image, of those referred to, that lies in `plane`."""
        places = set() if references else set(self.images)
        for reference in references:
            frames = self._of_file.get(reference.get("ReferencedSOPInstanceUID", ""), {})
            numbers = Attributes(reference).values("ReferencedFrameNumber") or frames
            places.update(frames[number] for number in numbers if number in frames)
        if not places:
            raise _OtherImages("it refers to images that are not this cine's")
        there = [place for place in places if _lies_in(plane, self.images[place])]
        if not there:
            raise Unreadable("it is on another grid than the cine's images")
        if there[1:]:
            raise Unreadable("it does not say which image it was drawn on, so its phase is unknown")
        return there[0]

    def on_the_cine(self, pixels: Array, plane: Plane, place: Place) -> Array:
        """Flips, turns and crops against the source image are undone, but no more."""
        source = self.images[place].plane
        if plane.position and source.is_placed and source.spacing:
            own = plane._replace(
                orientation=plane.orientation or source.orientation,
                spacing=plane.spacing or source.spacing,
            )
            apart_mm = np.abs(np.subtract(plane.position, source.position or 0)).max()
            if apart_mm > _SAME_POSITION_MM or not own.has_grid_of(source):
                if not (to_source := Regrid.between(own, source)).is_exact:
                    raise Unreadable("it is on another grid than the images that it refers to")
                pixels = to_source.labels(pixels)
        if pixels.shape != source.matrix:
            raise Unreadable(f"its planes are {pixels.shape}, and its images' are {source.matrix}")
        regrid = self.regrids[place[1]]
        return regrid.labels(pixels) if regrid else pixels


def _lies_in(plane: Plane, image: Image) -> bool:
    if plane.position is None or not image.plane.is_placed:
        return True
    apart_mm = abs(image.plane.normal @ plane.position - depths_of([image], image)[0])
    return bool(apart_mm <= max(_SAME_POSITION_MM, 0.1 * (image.thickness or 0)))


def _structures_of(dataset: Dataset, sources: _Sources) -> list[_Structure]:
    if not sources.images:
        raise Unreadable("it is a DICOM segmentation, which needs the DICOM cine that it refers to")
    is_label_map = dataset.SegmentationType == "LABELMAP"
    background = dataset.get("PixelPaddingValue", 0) if is_label_map else None
    segments = [each for each in dataset.SegmentSequence if each.SegmentNumber != background]
    structures = {each.SegmentNumber: _structure(each) for each in segments}
    half = dataset.get("MaximumFractionalValue", 1) / 2
    originals = seg_private.originals(dataset, sources.shape)
    for pixels, plane, groups, references in _frames(dataset):
        place = sources.place_of(references, plane)
        if is_label_map:
            # Raised by 1, since 0 is what lies beyond the image, and may be a segment.
            values = sources.on_the_cine(pixels.astype(np.uint32) + 1, plane, place)
            for number, structure in structures.items():
                structure.draw(place, values == number + 1)
            continue
        number = _group(dataset, groups, "SegmentIdentification")[0].ReferencedSegmentNumber
        mask = sources.on_the_cine((pixels > half).view(np.uint8), plane, place)
        original, regrid = originals.get(place[1]), sources.regrids[place[1]]
        # Unless another program has edited it, the slice comes back as it was before resampling.
        if original is not None and regrid:
            was = (original == number).view(np.uint8)
            mask = was if np.array_equal(regrid.labels_back(was), pixels) else mask
        structures[number].draw(place, mask)
    return list(structures.values())


def _frames(dataset: Dataset) -> Iterator[tuple[Array, Plane, Dataset, list[Dataset]]]:
    """Each frame's pixels, plane, functional groups, and the images that it may be drawn on."""
    frames, matrix = int(dataset.get("NumberOfFrames") or 1), (dataset.Rows, dataset.Columns)
    check_size((frames, *matrix), 2, matrix)
    of_all = list(dataset.get("SourceImageSequence") or ()) or [
        instance
        for series in dataset.get("ReferencedSeriesSequence") or ()
        for instance in series.get("ReferencedInstanceSequence") or ()
    ]
    for pixels, groups, attributes in zip(
        dataset.pixel_array.reshape(frames, *matrix),
        dataset.PerFrameFunctionalGroupsSequence,
        frame_attributes(dataset, Attributes(dataset), frames),
        strict=True,
    ):
        derivations = _group(dataset, groups, "DerivationImage")
        own = [source for each in derivations for source in each.get("SourceImageSequence") or ()]
        yield pixels, Plane.of(attributes, matrix), groups, own or of_all


def _group(dataset: Dataset, groups: Dataset, name: str) -> list[Dataset]:
    """A frame's own functional group, or else the shared one."""
    holders = (groups, *(dataset.get("SharedFunctionalGroupsSequence") or ()))
    return list(next(filter(None, (each.get(f"{name}Sequence") for each in holders)), ()))


def _structure(segment: Dataset) -> _Structure:
    label = seg_private.label_of(segment)
    name = str(segment.get("SegmentLabel") or "").strip()
    types = segment.get("SegmentedPropertyTypeCodeSequence")
    code = str(types[0].get("CodeValue")) if types else ""
    is_unnamed = label is not None and name == seg_private.default_name(label)
    return _Structure(label or segment.SegmentNumber, "" if is_unnamed else name, code, bool(label))


def _gather(structures: list[_Structure], of_a_file: list[_Structure]) -> None:
    earlier = list(structures)
    for new in of_a_file:
        alike = (old for old in earlier if new.continues(old))
        closest = sorted(alike, key=lambda old: (old.name != new.name, old.number != new.number))
        if not closest:
            structures.append(new)
            continue
        same = closest[0]
        earlier = [old for old in earlier if old is not same]
        for place, mask in new.masks.items():
            same.masks[place] = mask | same.masks.get(place, np.uint8(0))


def _painted(structures: list[_Structure], cine: Geometry) -> tuple[Array, dict[int, str]]:
    """A structure keeps its number, unless an earlier one has it."""
    wanted = {each.number for each in structures}
    spare = (number for number in count(1) if number not in wanted)
    names: dict[int, str] = {}
    on_plane = defaultdict(list)
    for each in sorted(structures, key=lambda each: not each.is_ours):
        label = next(spare) if each.number in names or not each.number else each.number
        name = each.name
        if name and name in names.values() and not each.is_ours:
            name = f"{name} ({label})"
            warn(f"Two segments are named {each.name!r}; label {label} is called {name!r}.")
        names[label] = name
        for place, mask in each.masks.items():
            on_plane[place].append((label, mask))
    labels = np.zeros(cine.shape, np.min_scalar_type(max(names, default=0)))
    for place, packed in on_plane.items():
        plane = labels[place].reshape(-1)
        masks = [(label, np.unpackbits(mask, count=plane.size) > 0) for label, mask in packed]
        paint_overlapping(plane, masks)
    return labels, {label: name for label, name in names.items() if name}
