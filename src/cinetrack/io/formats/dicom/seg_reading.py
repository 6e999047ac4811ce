"""DICOM SEG as labels. Each frame lands on the image that it refers to."""

from pathlib import Path

import numpy as np
from pydicom import Dataset

from cinetrack.cine import Array, Geometry
from cinetrack.io.formats.dicom import files
from cinetrack.io.formats.dicom.attributes import Attributes, frame_attributes
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.refusals import Unreadable, cause_of, check_size

#: A binary segmentation numbers its segments from 1; this TrackingID keeps the label's own number.
TRACKING_PREFIX = "cinetrack label "

#: The (t, z) of each of the cine's images, by its instance UID and its frame number from 1.
_Places = dict[tuple[str, int], tuple[tuple[int, int], Image]]


def read(root: Path, cine: Geometry) -> Array | None:
    """The labels of every segmentation in a file or folder; None if there is none."""
    places: _Places = {
        (image.file.instance_uid, image.frame + 1): ((frame, z), image)
        for frame, images in enumerate(getattr(cine.source, "images", None) or ())
        for z, image in enumerate(images)
    }
    labels = None
    with files.parsing(root) as parse:
        for name in files.names_in(root):
            try:
                dataset = parse(name)
                kind = dataset and dataset.file_meta.get("MediaStorageSOPClassUID")
                if dataset is not None and kind and kind.name.endswith("Segmentation Storage"):
                    blank = np.zeros(cine.shape, np.uint8) if labels is None else labels
                    labels = _paint(blank, dataset, places)
            except Exception as error:
                where = f"{name}: " if root.is_dir() else ""
                raise Unreadable(where + cause_of(error)) from error
    return labels


def _paint(labels: Array, dataset: Dataset, places: _Places) -> Array:
    if not places:
        raise Unreadable("it is a DICOM segmentation, which needs the DICOM cine that it refers to")
    count, plane = int(dataset.NumberOfFrames), (dataset.Rows, dataset.Columns)
    if plane != labels.shape[2:]:
        raise Unreadable(f"its planes are {plane}, and the cine's are {labels.shape[2:]}")
    check_size((count, *plane), 2)
    numbers = {segment.SegmentNumber: _label_of(segment) for segment in dataset.SegmentSequence}
    dtype = np.promote_types(labels.dtype, np.min_scalar_type(max(numbers.values())))
    labels = labels.astype(dtype, copy=False)
    half = dataset.get("MaximumFractionalValue", 1) / 2
    frames = zip(
        dataset.pixel_array.reshape(count, *plane),
        dataset.PerFrameFunctionalGroupsSequence,
        frame_attributes(dataset, Attributes(dataset), count),
        strict=True,
    )
    for pixels, groups, attributes in frames:
        place = _place(groups, attributes, places)
        if dataset.SegmentationType == "LABELMAP":
            labels[place] = np.where(pixels, pixels, labels[place])
        else:
            owner = groups.get("SegmentIdentificationSequence") or (
                dataset.SharedFunctionalGroupsSequence[0].SegmentIdentificationSequence
            )
            labels[place][pixels > half] = numbers[owner[0].ReferencedSegmentNumber]
    return labels


def _label_of(segment: Dataset) -> int:
    own = str(segment.get("TrackingID", ""))
    is_ours = own.startswith(TRACKING_PREFIX)
    return int(own.removeprefix(TRACKING_PREFIX) if is_ours else segment.SegmentNumber)


def _place(groups: Dataset, attributes: Attributes, places: _Places) -> tuple[int, int]:
    if not groups.get("DerivationImageSequence"):
        raise Unreadable("it does not say which images it was drawn on, so its phase is unknown")
    source = groups.DerivationImageSequence[0].SourceImageSequence[0]
    key = (source.ReferencedSOPInstanceUID, int(source.get("ReferencedFrameNumber") or 1))
    if key not in places:
        raise Unreadable("it refers to images that are not this cine's")
    place, image = places[key]
    for keyword, its, tolerance in (
        ("ImagePositionPatient", image.position, 0.1),
        ("ImageOrientationPatient", image.orientation, 0.01),
    ):
        own = attributes.numbers(keyword, len(its or ()))
        if own and its and not np.allclose(own, its, atol=tolerance):
            raise Unreadable("it is on another grid than the images that it refers to")
    return place
