"""Labels as DICOM SEG: one object for each phase and for each series and grid of its sources.

Viewers that match by position would paint one object of all phases over every phase.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import partial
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
from cinetrack.io.formats.dicom import files, seg_private
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.phases import clustered
from cinetrack.io.formats.dicom.planes import Regrid
from cinetrack.io.formats.dicom.stacks import regrids_of
from cinetrack.io.refusals import Unreadable, reading
from cinetrack.labels import labels_in
from cinetrack.notes import warn
from cinetrack.wording import listed

_SOFTWARE = "napari-cinetrack"
_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_TISSUE = Code("85756007", "SCT", "Tissue")
#: By a label's name.
_HEART_PARTS = {
    **dict.fromkeys(["left ventricle", "lv"], Code("87878005", "SCT", "Left ventricle")),
    **dict.fromkeys(["right ventricle", "rv"], Code("53085002", "SCT", "Right ventricle")),
    **dict.fromkeys(["left atrium", "la"], Code("82471001", "SCT", "Left atrium")),
    **dict.fromkeys(["right atrium", "ra"], Code("73829009", "SCT", "Right atrium")),
    "myocardium": Code("49848007", "SCT", "Left Ventricle Myocardium"),
}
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
    labels: Array, geometry: Geometry, names: Mapping[int, str], automatic: Container[int] = ()
) -> Iterator[tuple[str, Dataset]]:
    """Each object and its file's name. Segments count from 1 and keep their label in TrackingID.

    The `automatic` labels are those that no person had a hand in.
    """
    numbers = np.array(sorted(labels_in(labels)), labels.dtype)
    if not 0 < len(numbers) < 2**16:
        raise CinetrackError(f"DICOM SEG holds 1 to 65,535 labels; there are {len(numbers)}.")
    segments = [
        _segment(at, label, names, label in automatic)
        for at, label in enumerate(numbers.tolist(), 1)
    ]
    by_phase: list[tuple[Image, ...]] = geometry.source.images
    regrids = regrids_of(by_phase[0])
    step = geometry.spacing_mm[0] if geometry.spacing_mm else None
    _warn_of_unreached(labels, regrids)
    with files.parsing(geometry.source.path) as parse, warnings.catch_warnings():
        # highdicom would print a one-word patient name as unlikely.
        warnings.filterwarnings("ignore", module="highdicom")
        with reading(geometry.source.path):
            if (header := parse(by_phase[0][0].file.name)) is None:
                raise Unreadable("its images have changed since they were opened")
        shared = _shared_values(header)
        for frame, images in enumerate(by_phase):
            # A series belongs to one study.
            series_uids: dict[str, UID] = defaultdict(generate_uid)
            parts = clustered(range(len(images)), partial(_go_together, images))
            for part, slices in enumerate(parts):
                own = np.searchsorted(numbers, labels[frame, slices], "right").astype(np.uint16)
                ways = zip((regrids[z] for z in slices), own, strict=True)
                planes = np.array([way.labels_back(it) if way else it for way, it in ways])
                stand_ins = {generate_uid(): images[z] for z in slices}
                values = shared | _values_of_part(list(stand_ins.values()), step)
                segmentation = highdicom.seg.Segmentation(
                    [_stand_in(uid, image, values) for uid, image in stand_ins.items()],
                    planes,
                    "BINARY",
                    segments,
                    series_instance_uid=series_uids[images[slices[0]].file.study_uid],
                    series_number=_SERIES_NUMBER + frame,
                    sop_instance_uid=generate_uid(),
                    instance_number=part + 1,
                    manufacturer=_SOFTWARE,
                    manufacturer_model_name=_SOFTWARE,
                    software_versions=__version__,
                    device_serial_number="none",
                    series_description=f"Outlines, phase {frame}",
                    specific_character_set="ISO_IR 192",
                    # What resampling has emptied needs its frame, to be read back.
                    omit_empty_frames=bool(planes.any()) and not regrids[slices[0]],
                )
                _refer_to_sources(segmentation, stand_ins)
                if regrids[slices[0]]:
                    seg_private.keep_originals(segmentation, slices, own)
                of_part = f"_part{part:02}" if parts[1:] else ""
                yield f"seg_frame{frame:03}{of_part}.dcm", segmentation


def _go_together(images: tuple[Image, ...], z: int, other_z: int) -> bool:
    one, other = images[z], images[other_z]
    series = {(each.file.study_uid, each.file.series_uid) for each in (one, other)}
    return len(series) == 1 and one.plane.has_grid_of(other.plane)


def _warn_of_unreached(labels: Array, regrids: list[Regrid | None]) -> None:
    beyond = [z for z, way in enumerate(regrids) if way and labels[:, z, way.unreached].any()]
    if beyond:
        warn(
            f"On {listed('slice', beyond)}, labels lie beyond the edge of the source images, "
            "so other programs will not show that part."
        )


def _segment(number: int, label: int, names: Mapping[int, str], is_automatic: bool) -> Any:
    name = re.sub(r"[\\\x00-\x1f]", " ", names.get(label, "")).strip()
    name = name or seg_private.default_name(label)
    return highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore"),
        segmented_property_category=_STRUCTURE,
        segmented_property_type=_HEART_PARTS.get(name.casefold(), _TISSUE),
        algorithm_type="AUTOMATIC" if is_automatic else "SEMIAUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            _SOFTWARE, _DEFORMABLE_MODELS, __version__
        ),
        tracking_id=f"{seg_private.TRACKING_PREFIX}{label}",
        tracking_uid=generate_uid(),
    )


def _shared_values(header: Dataset) -> dict[str, Any]:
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
    values["StudyInstanceUID"] = generate_uid()
    values["FrameOfReferenceUID"] = values["FrameOfReferenceUID"] or generate_uid()
    return values


def _values_of_part(images: list[Image], step: float | None) -> dict[str, Any]:
    """What the images of one object share; highdicom wants the very same digits in each."""
    first = images[0]
    values = {
        "StudyInstanceUID": first.file.study_uid,
        "SeriesInstanceUID": first.file.series_uid or generate_uid(),
        "ImageOrientationPatient": _decimals(first.plane.orientation),
        "PixelSpacing": _decimals(first.plane.spacing),
        "SliceThickness": _decimals((first.thickness or step or 1,)),
        "SpacingBetweenSlices": step and _decimals((step,)),
        "LossyImageCompression": "01" if any(image.file.is_lossy for image in images) else "00",
    }
    return {keyword: value for keyword, value in values.items() if value}


def _stand_in(uid: str, image: Image, shared: dict[str, Any]) -> Dataset:
    """One image as a classic file of its own, since highdicom refuses a file of many phases."""
    dataset = Dataset()
    for keyword, value in shared.items():
        setattr(dataset, keyword, value)
    dataset.SOPClassUID, dataset.SOPInstanceUID = MRImageStorage, uid
    dataset.Rows, dataset.Columns = image.file.matrix
    dataset.ImagePositionPatient = _decimals(image.plane.position)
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
