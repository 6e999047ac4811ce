"""What sorting needs to know of each image, be it a file or one frame of a file."""

import math
import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import accumulate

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


class File:
    """What the frames of one file share. One past the limits on size is refused."""

    def __init__(self, name: str, top: Attributes) -> None:
        self.name = name
        self.class_uid = top.text("SOPClassUID")
        self.instance_uid = top.text("SOPInstanceUID")
        self.study_uid = top.text("StudyInstanceUID")
        self.series_uid = top.text("SeriesInstanceUID")
        self.series_number = int(top.number("SeriesNumber") or 0)
        self.description = top.text("SeriesDescription") or top.text("ProtocolName")
        self.frames = int(top.number("NumberOfFrames") or 1)
        self.matrix = (int(top.number("Rows") or 0), int(top.number("Columns") or 0))
        has_palette = top.text("PhotometricInterpretation") == "PALETTE COLOR"
        self.colour = has_palette or top.number("SamplesPerPixel") == 3
        self.bytes_per_value = math.ceil((top.number("BitsAllocated") or 8) / 8)
        bytes_per_pixel = self.bytes_per_value * (3 if self.colour else 1)
        check_size((self.frames, *self.matrix), bytes_per_pixel, self.matrix)
        if self.frames > MAX_FILES:
            raise Unreadable(f"it has {self.frames:,} frames, and the limit is {MAX_FILES:,}")


class Image:
    """One frame of a file, from 0. Positions are LPS in mm; what is not given is None."""

    def __init__(self, file: File, frame: int, own: Attributes, time_ms: float | None) -> None:
        self.file, self.frame = file, frame
        #: Empty for a plain magnitude image.
        self.component = _component(own)
        self.contrast = _contrast(own)
        self.echo_number = own.number("EchoNumbers") or 1
        self.echo_ms = own.number("EffectiveEchoTime", "EchoTime")
        self.orientation = _orientation(own.numbers("ImageOrientationPatient", 6))
        self.position = own.numbers("ImagePositionPatient", 3)
        self.location = own.number("SliceLocation")
        spacing = own.numbers("PixelSpacing", 2)
        self.pixel_spacing = spacing if spacing and min(spacing) > 0 else None
        self.thickness = abs(own.number("SliceThickness") or 0) or None
        self.stated_step = abs(own.number("SpacingBetweenSlices") or 0) or None
        #: The time since the heartbeat began, or since the file's first frame.
        self.trigger_ms = _trigger_ms(own) if time_ms is None else time_ms
        self.stated_phases = own.number("CardiacNumberOfImages")
        self.temporal_position = _temporal_position(own)
        #: When it was acquired.
        self.clock_ms = _clock_ms(own)
        self.acquisition = own.number("FrameAcquisitionNumber", "AcquisitionNumber")
        indices = own.numbers("DimensionIndexValues") or ()
        #: The last resort for sorting.
        self.order = (own.number("InstanceNumber") or 0, *indices, frame)
        self.rescale = (own.number("RescaleSlope") or 1.0, own.number("RescaleIntercept") or 0.0)

    def content(self) -> object:
        """What it shares with its copies: all but the file's name. Without a UID it has none."""
        facts = vars(self) | vars(self.file) | {"file": None, "name": None}
        return tuple(facts.values()) if self.file.instance_uid else self


def images_of(dataset: Dataset, name: str) -> list[Image]:
    """The images of one file; none for a DICOMDIR, a report, a segmentation and the like."""
    top = Attributes(dataset)
    if top.text("Modality") == "SEG":
        return []
    if not any(map(top.has, _PIXEL_KEYWORDS)):
        kind = dataset.file_meta.get("MediaStorageSOPClassUID") or top.text("SOPClassUID")
        if not len(dataset) or "Image Storage" in UID(kind).name:
            raise Unreadable("it is cut off before its pixels")
        return []
    file = File(name, top)
    times_ms = _frame_times(top, file.frames)
    frames = enumerate(frame_attributes(dataset, top, file.frames))
    return [Image(file, frame, own, times_ms[frame] if times_ms else None) for frame, own in frames]


def _component(own: Attributes) -> str:
    words = own.values("FrameType") or own.values("ImageType")
    words += own.values("ComplexImageComponent")
    found = {_COMPONENTS.get(str(word).strip().upper()) for word in words}
    if own.text("Manufacturer").upper().startswith("GE") and (kind := own.values(_GE_IMAGE_KIND)):
        # Without a stated VR, the value comes as two bytes.
        found.add(_GE_COMPONENTS.get(kind[0][0] if isinstance(kind[0], bytes) else kind[0]))
    return ", ".join(sorted(filter(None, found)))


def _contrast(own: Attributes) -> tuple[object, ...]:
    """What differs between a cine and, say, a map or a flow series of the same slice."""
    # A sequence's name ends in its number of segments, which follows the heart rate.
    sequence = re.sub(r"_?\d+$", "", own.text("SequenceName") or own.text("PulseSequenceName"))
    direction = (round(part, 2) for part in own.numbers("VelocityEncodingDirection", 3) or ())
    return own.text("Modality"), own.text("ScanningSequence"), sequence, *direction


@lru_cache
def _orientation(cosines: tuple[float, ...] | None) -> tuple[float, ...] | None:
    if cosines is None:
        return None
    across, down = np.reshape(cosines, (2, 3))
    orthonormal = max(abs(across @ across - 1), abs(down @ down - 1), abs(across @ down)) < 0.02
    return cosines if orthonormal else None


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
