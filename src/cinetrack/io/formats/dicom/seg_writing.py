"""Labels as DICOM SEG: one object for each phase and source series.

Viewers that match by position would paint one object of all phases over every phase.
"""

import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import UID, MRImageStorage, generate_uid
from pydicom.valuerep import DA, TM, format_number_as_ds

from cinetrack import __version__
from cinetrack.cine import Array, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io.formats.dicom import files
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.phases import grouped
from cinetrack.io.formats.dicom.seg_reading import TRACKING_PREFIX
from cinetrack.io.refusals import Unreadable, reading
from cinetrack.labels import labels_in

_SOFTWARE = "napari-cinetrack"
_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_TISSUE = Code("85756007", "SCT", "Tissue")
_DEFORMABLE_MODELS = Code("123111", "DCM", "Deformable Models")
_COPIED = (
    "PatientName",
    "PatientID",
    "IssuerOfPatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "StudyDescription",
    "AccessionNumber",
    "ReferringPhysicianName",
    "FrameOfReferenceUID",
    "Modality",
)
#: Of the first phase; high, so that viewers list the outlines after the scanner's own series.
_SERIES_NUMBER = 9000
_LONGEST_NAME_BYTES = 64


def segmentations(
    labels: Array, geometry: Geometry, names: Mapping[int, str]
) -> Iterator[tuple[str, Dataset]]:
    """Each object and its file's name. Segments count from 1 and keep their label in TrackingID."""
    numbers = np.array(sorted(labels_in(labels)), labels.dtype)
    if not 0 < len(numbers) < 2**16:
        raise CinetrackError(f"DICOM SEG holds 1 to 65,535 labels; there are {len(numbers)}.")
    segments = [_segment(at, label, names) for at, label in enumerate(numbers.tolist(), 1)]
    by_phase: list[tuple[Image, ...]] = geometry.source.images
    first = by_phase[0][0]
    step = geometry.spacing_mm[0] if geometry.spacing_mm else None
    with files.parsing(geometry.source.path) as parse, warnings.catch_warnings():
        # highdicom would print a one-word patient name as unlikely.
        warnings.filterwarnings("ignore", module="highdicom")
        with reading(geometry.source.path):
            if (header := parse(first.file.name)) is None:
                raise Unreadable("its images have changed since they were opened")
        shared = _shared_values(header, first)
        for frame, images in enumerate(by_phase):
            series_uid = generate_uid()
            parts = grouped(enumerate(images), lambda place: place[1].file.series_uid)
            for part, places in enumerate(parts):
                planes = labels[frame, [z for z, _ in places]]
                stand_ins = {generate_uid(): image for _, image in places}
                segmentation = highdicom.seg.Segmentation(
                    [_stand_in(uid, image, shared, step) for uid, image in stand_ins.items()],
                    np.searchsorted(numbers, planes, "right").astype(np.uint16),
                    "BINARY",
                    segments,
                    series_instance_uid=series_uid,
                    series_number=_SERIES_NUMBER + frame,
                    sop_instance_uid=generate_uid(),
                    instance_number=part + 1,
                    manufacturer=_SOFTWARE,
                    manufacturer_model_name=_SOFTWARE,
                    software_versions=__version__,
                    device_serial_number="none",
                    series_description=f"Outlines, phase {frame}",
                    specific_character_set="ISO_IR 192",
                    omit_empty_frames=bool(planes.any()),
                )
                _refer_to_sources(segmentation, stand_ins)
                of_part = f"_part{part:02}" if parts[1:] else ""
                yield f"seg_frame{frame:03}{of_part}.dcm", segmentation


def _segment(number: int, label: int, names: Mapping[int, str]) -> Any:
    name = re.sub(r"[\\\x00-\x1f]", " ", names.get(label, "")).strip() or f"Label {label}"
    return highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore"),
        segmented_property_category=_STRUCTURE,
        segmented_property_type=_TISSUE,
        algorithm_type="SEMIAUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            _SOFTWARE, _DEFORMABLE_MODELS, __version__
        ),
        tracking_id=f"{TRACKING_PREFIX}{label}",
        tracking_uid=generate_uid(),
    )


def _shared_values(header: Dataset, image: Image) -> dict[str, Any]:
    """What every image is given. Invalid values, which anonymisers leave, become empty."""
    values: dict[str, Any] = {keyword: str(header.get(keyword) or "") for keyword in _COPIED}
    for keyword, kind in (("PatientBirthDate", DA), ("StudyDate", DA), ("StudyTime", TM)):
        try:
            kind(values[keyword])
        except ValueError:
            values[keyword] = ""
    if values["PatientSex"] not in ("M", "F", "O"):
        values["PatientSex"] = ""
    if not re.fullmatch("[A-Z]+", values["Modality"]):
        values["Modality"] = "OT"
    values["StudyInstanceUID"] = image.file.study_uid or generate_uid()
    values["FrameOfReferenceUID"] = values["FrameOfReferenceUID"] or generate_uid()
    # highdicom wants the very same digits in every image.
    values["ImageOrientationPatient"] = _decimals(image.orientation)
    return values


def _stand_in(uid: str, image: Image, shared: dict[str, Any], step: float | None) -> Dataset:
    """One image as a classic file of its own, since highdicom refuses a file of many phases."""
    dataset = Dataset()
    for keyword, value in shared.items():
        setattr(dataset, keyword, value)
    dataset.SOPClassUID, dataset.SOPInstanceUID = MRImageStorage, uid
    dataset.SeriesInstanceUID = image.file.series_uid
    dataset.Rows, dataset.Columns = image.file.matrix
    dataset.ImagePositionPatient = _decimals(image.position)
    dataset.PixelSpacing = _decimals(image.pixel_spacing)
    dataset.SliceThickness = _decimals((image.thickness or step or 1,))
    if step:
        dataset.SpacingBetweenSlices = _decimals((step,))
    return dataset


def _decimals(values: tuple[float, ...] | None) -> list[str]:
    assert values
    return [format_number_as_ds(float(value)) for value in values]


def _refer_to_sources(segmentation: Dataset, stand_ins: dict[UID, Image]) -> None:
    """Point every reference to a stand-in at the image, or the frame, that it stood for."""
    for keyword in "SourceImageSequence", "ReferencedInstanceSequence":
        for sequence in [each for each in segmentation.iterall() if each.keyword == keyword]:
            for item in sequence.value:
                # highdicom puts one item in several sequences, so it may be mended already.
                if image := stand_ins.get(item.ReferencedSOPInstanceUID):
                    item.ReferencedSOPClassUID = image.file.class_uid or MRImageStorage
                    item.ReferencedSOPInstanceUID = image.file.instance_uid
                    if keyword == "SourceImageSequence" and image.file.frames > 1:
                        item.ReferencedFrameNumber = image.frame + 1
    for series in segmentation.ReferencedSeriesSequence:
        unique = {each.ReferencedSOPInstanceUID: each for each in series.ReferencedInstanceSequence}
        series.ReferencedInstanceSequence = list(unique.values())
