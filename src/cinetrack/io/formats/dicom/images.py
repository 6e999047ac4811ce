"""What sorting needs to know of each image, be it a file or one frame of a file."""

import math
import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from cinetrack.io.formats.dicom.attributes import Attributes, frame_attributes
from cinetrack.io.refusals import MAX_FILES, Unreadable, check_size

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
#: GE tells magnitude, phase, real and imaginary apart only here.
_GE_IMAGE_KIND = 0x0043102F
#: Words of an image type that mark another picture of the same place and time.
_COMPONENTS = {
    **dict.fromkeys(["P", "PHASE", "PHASE MAP", "VELOCITY", "VELOCITY MAP"], "phase"),
    **dict.fromkeys(["R", "REAL"], "real"),
    **dict.fromkeys(["I", "IMAGINARY"], "imaginary"),
    **dict.fromkeys(["W", "WATER"], "water"),
    **dict.fromkeys(["F", "FAT"], "fat"),
    **dict.fromkeys(["IP", "IN_PHASE"], "in-phase"),
    **dict.fromkeys(["OP", "OUT_PHASE", "OUT_OF_PHASE"], "opposed-phase"),
    **dict.fromkeys(["MAG", "M_PCA", "FLOW_ENCODED"], "flow magnitude"),
    "MOCO": "motion-corrected",
    "ND": "not distortion-corrected",
    "DERIVED": "derived",
}
_GE_COMPONENTS = {1: "phase", 2: "real", 3: "imaginary"}


class Contrast(NamedTuple):
    """What differs between a cine and, say, a map or a flow series of the same slice."""

    modality: str
    scanning_sequence: str
    sequence_name: str
    echo_number: float
    velocity_direction: tuple[float, ...]


class Image(NamedTuple):
    """One plane of pixels. Positions are LPS in mm and times in ms; what is not given is None.

    Attributes
    ----------
    frame, frames
        Its place among the file's frames, from 0, and their number.
    component
        Empty for a plain magnitude image.
    trigger_ms
        The time since the heartbeat began, or since the file's first frame.
    clock_ms
        When it was acquired.
    order
        The last resort for sorting.
    """

    file: str
    frame: int
    frames: int
    class_uid: str
    instance_uid: str
    study_uid: str
    series_uid: str
    series_number: int
    description: str
    matrix: tuple[int, int]
    colour: bool
    bytes_per_value: int
    component: str
    contrast: Contrast
    echo_ms: float | None
    orientation: tuple[float, ...] | None
    position: tuple[float, ...] | None
    location: float | None
    pixel_spacing: tuple[float, ...] | None
    thickness: float | None
    stated_step: float | None
    trigger_ms: float | None
    stated_phases: float | None
    temporal_position: float | None
    clock_ms: float | None
    acquisition: float | None
    order: tuple[float, ...]
    rescale: tuple[float, float]


def images_of(dataset: Dataset, file: str) -> list[Image]:
    """The images of one file; none for a DICOMDIR, a report, a segmentation and the like."""
    top = Attributes.of(dataset)
    if top.text("Modality") == "SEG":
        return []
    if not any(map(top.has, _PIXEL_KEYWORDS)):
        kind = dataset.file_meta.get("MediaStorageSOPClassUID") or top.text("SOPClassUID")
        if not len(dataset) or "Image Storage" in UID(kind).name:
            raise Unreadable("it is cut off before its pixels")
        return []
    frames = int(top.number("NumberOfFrames") or 1)
    matrix = (int(top.number("Rows") or 0), int(top.number("Columns") or 0))
    colour = (
        top.number("SamplesPerPixel") == 3
        or top.text("PhotometricInterpretation") == "PALETTE COLOR"
    )
    bytes_per_value = math.ceil((top.number("BitsAllocated") or 8) / 8)
    check_size((frames, *matrix), bytes_per_value * (3 if colour else 1), matrix)
    if frames > MAX_FILES:
        raise Unreadable(f"it has {frames:,} frames, and the limit is {MAX_FILES:,}")
    series_number = int(top.number("SeriesNumber") or 0)
    frame_times = _frame_times(top, frames)
    return [
        Image(
            file=file,
            frame=frame,
            frames=frames,
            class_uid=top.text("SOPClassUID"),
            instance_uid=top.text("SOPInstanceUID"),
            study_uid=top.text("StudyInstanceUID"),
            series_uid=top.text("SeriesInstanceUID"),
            series_number=series_number,
            description=top.text("SeriesDescription") or top.text("ProtocolName"),
            matrix=matrix,
            colour=colour,
            bytes_per_value=bytes_per_value,
            component=_component(own),
            contrast=_contrast(own),
            echo_ms=own.number("EffectiveEchoTime", "EchoTime"),
            orientation=_orientation(own.numbers("ImageOrientationPatient", 6)),
            position=own.numbers("ImagePositionPatient", 3),
            location=own.number("SliceLocation"),
            pixel_spacing=_pixel_spacing(own),
            thickness=abs(own.number("SliceThickness") or 0) or None,
            stated_step=abs(own.number("SpacingBetweenSlices") or 0) or None,
            trigger_ms=frame_times[frame] if frame_times else _trigger_ms(own),
            stated_phases=own.number("CardiacNumberOfImages"),
            temporal_position=_temporal_position(own),
            clock_ms=_clock_ms(own),
            acquisition=own.number("FrameAcquisitionNumber", "AcquisitionNumber"),
            order=(
                own.number("InstanceNumber") or 0,
                *(own.numbers("DimensionIndexValues") or ()),
                frame,
            ),
            rescale=(own.number("RescaleSlope") or 1.0, own.number("RescaleIntercept") or 0.0),
        )
        for frame, own in enumerate(frame_attributes(dataset, top, frames))
    ]


def _component(own: Attributes) -> str:
    words = (*(own.values("FrameType") or own.values("ImageType")),)
    words += own.values("ComplexImageComponent")
    found = {_COMPONENTS.get(str(word).strip().upper()) for word in words}
    if own.text("Manufacturer").upper().startswith("GE") and (kind := own.values(_GE_IMAGE_KIND)):
        # Without a stated VR, the value comes as two bytes.
        found.add(_GE_COMPONENTS.get(kind[0][0] if isinstance(kind[0], bytes) else kind[0]))
    return ", ".join(sorted(filter(None, found)))


def _contrast(own: Attributes) -> Contrast:
    # A sequence's name ends in its number of segments, which follows the heart rate.
    sequence = re.sub(r"_?\d+$", "", own.text("SequenceName") or own.text("PulseSequenceName"))
    direction = own.numbers("VelocityEncodingDirection", 3) or ()
    return Contrast(
        own.text("Modality"),
        own.text("ScanningSequence"),
        sequence,
        own.number("EchoNumbers") or 1,
        tuple(round(part, 2) for part in direction),
    )


@lru_cache
def _orientation(cosines: tuple[float, ...] | None) -> tuple[float, ...] | None:
    if cosines is None:
        return None
    across, down = np.reshape(cosines, (2, 3))
    orthonormal = max(abs(across @ across - 1), abs(down @ down - 1), abs(across @ down)) < 0.02
    return cosines if orthonormal else None


def _pixel_spacing(own: Attributes) -> tuple[float, ...] | None:
    spacing = own.numbers("PixelSpacing", 2)
    return spacing if spacing and min(spacing) > 0 else None


def _frame_times(top: Attributes, frames: int) -> list[float] | None:
    if frames == 1:
        return None
    if steps := top.numbers("FrameTimeVector", frames):
        return list(accumulate(steps))
    step = top.number("FrameTime") or 0
    return [frame * step for frame in range(frames)] if step > 0 else None


def _trigger_ms(own: Attributes) -> float | None:
    delay = own.number(
        "NominalCardiacTriggerDelayTime", "TriggerTime", "ActualCardiacTriggerDelayTime"
    )
    if delay:
        return delay
    percent = own.number("NominalPercentageOfCardiacPhase")
    beat_ms = own.number("RRIntervalTimeNominal", "NominalInterval")
    if percent is not None and beat_ms:
        return percent * beat_ms / 100
    offset_s = own.number("TemporalPositionTimeOffset")
    return delay if offset_s is None else 1000 * offset_s


def _temporal_position(own: Attributes) -> float | None:
    index = own.number("TemporalPositionIndex", "TemporalPositionIdentifier")
    percent = own.number("NominalPercentageOfCardiacPhase")
    return index if percent is None else (index or 0) + percent / 100


def _clock_ms(own: Attributes) -> float | None:
    time = own.text("AcquisitionTime").replace(":", "")
    stamps = (
        own.text("FrameAcquisitionDateTime"),
        time and (own.text("AcquisitionDate") or "0" * 8) + time,
        own.text("AcquisitionDateTime"),
    )
    for stamp in stamps:
        if parts := re.match(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d(?:\.\d+)?)?", stamp):
            year, month, day, hours, minutes, seconds = map(float, parts.groups("0"))
            days = 0
            # Anonymisers leave dates such as 20120000; the time of day still orders the images.
            with suppress(ValueError):
                days = date(int(year), int(month), int(day)).toordinal()
            return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000
    return None
