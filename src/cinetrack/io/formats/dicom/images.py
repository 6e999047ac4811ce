"""What sorting needs to know of each image, be it a file or one frame of a file."""

import math
import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from pydicom import Dataset

from cinetrack.io.formats.dicom.attributes import Attributes, frame_attributes
from cinetrack.io.formats.dicom.calibration import square_matrix, ultrasound_spacing
from cinetrack.io.formats.dicom.files import kind_of
from cinetrack.io.formats.dicom.planes import Plane
from cinetrack.io.refusals import MAX_FILES, Unreadable, check_size

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PATIENT_KEYWORDS = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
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
#: Operators add these to a series' name without meaning another protocol.
_REPEAT_WORDS = {"repeat", "repeated", "rpt", "rep", "redo", "again", "wdh"}
#: A percentage in a series' name that is a setting, and no phase of the beat.
_SETTING = re.compile(r"(asir\W*v?|dose|blend|fov)\W*\d+ *%|\d+ *%\W*(asir|dose|blend|fov)", re.I)
#: JPEG baseline and extended, and near-lossless JPEG-LS, whether or not the header owns up.
_LOSSY_SYNTAXES = {f"1.2.840.10008.1.2.4.{number}" for number in (50, 51, 81)}


class Patient(NamedTuple):
    """What the files say of a person. What they do not say is empty."""

    id: str
    name: str
    born: str
    sex: str

    def fits(self, fuller: "Patient") -> bool:
        """Whether `fuller` bears out all that this says. A name may be in other capitals."""
        own, its = (each._replace(name=each.name.casefold()) for each in (self, fuller))
        return all(detail in ("", other) for detail, other in zip(own, its, strict=True))

    def __str__(self) -> str:
        words = (
            self.name,
            self.id and f"ID {self.id}",
            self.born and f"born {self.born}",
            self.sex,
        )
        return ", ".join(filter(None, words)) or "no name or ID"


class File:
    """What the frames of one file share. One past the limits on size is refused."""

    def __init__(self, name: str, dataset: Dataset, top: Attributes) -> None:
        self.name = name
        self.patient = _patient(*map(top.text, _PATIENT_KEYWORDS))
        #: Alike in all files of one examination, even where their UIDs are not.
        self.visit = top.text("StudyDate"), top.text("PatientAge"), top.text("PatientWeight")
        #: What tells two people apart who were given one alias.
        self.traits = *self.visit[1:], top.text("IssuerOfPatientID")
        self.study_time = top.text("StudyTime")
        self.frame_of_reference = top.uid("FrameOfReferenceUID")
        self.class_uid = top.uid("SOPClassUID")
        self.instance_uid = top.uid("SOPInstanceUID")
        self.study_uid = top.uid("StudyInstanceUID")
        self.series_uid = top.uid("SeriesInstanceUID")
        self.series_number = int(top.number("SeriesNumber") or 0)
        description, protocol = top.text("SeriesDescription"), top.text("ProtocolName")
        self.description = description or protocol
        #: The words of both names, with and without their numbers.
        self.protocol, self.protocol_stem = _protocol(f"{description} {protocol}")
        self.flip_degrees = top.number("FlipAngle")
        self.has_contrast_agent = bool(top.text("ContrastBolusAgent"))
        self.frames = int(top.number("NumberOfFrames") or 1)
        self.matrix = (int(top.number("Rows") or 0), int(top.number("Columns") or 0))
        photometry = top.text("PhotometricInterpretation")
        self.colour = photometry == "PALETTE COLOR" or top.number("SamplesPerPixel") == 3
        self.is_inverted = photometry == "MONOCHROME1" or (
            photometry == "MONOCHROME2" and top.text("PresentationLUTShape") == "INVERSE"
        )
        self.has_padding = top.has("PixelPaddingValue")
        self.syntax = dataset.file_meta.TransferSyntaxUID
        self.is_lossy = top.text("LossyImageCompression") == "01" or self.syntax in _LOSSY_SYNTAXES
        self.region_spacing, self.calibration_fault = ultrasound_spacing(dataset, top)
        self.bits = tuple(map(top.number, ("BitsAllocated", "BitsStored", "PixelRepresentation")))
        self.bytes_per_value = math.ceil((self.bits[0] or 8) / 8)
        bytes_per_pixel = self.bytes_per_value * (3 if self.colour else 1)
        check_size((self.frames, *self.matrix), bytes_per_pixel, self.matrix)
        if self.frames > MAX_FILES:
            raise Unreadable(f"it has {self.frames:,} frames, and the limit is {MAX_FILES:,}")


class Image:
    """One frame of a file, from 0. What is not given is None."""

    def __init__(self, file: File, frame: int, own: Attributes, time_ms: float | None) -> None:
        self.file, self.frame = file, frame
        #: Empty for a plain magnitude image.
        self.component = _component(own)
        self.contrast = _contrast(own)
        self.echo_number = own.number("EchoNumbers") or 1
        self.echo_ms = own.number("EffectiveEchoTime", "EchoTime")
        plane = Plane.of(own, file.matrix)
        self.plane = plane if plane.spacing else plane._replace(spacing=file.region_spacing)
        #: Oblong pixels of no known size are stretched to this, since no spacing can tell of them.
        self.square_matrix = file.matrix if self.plane.spacing else square_matrix(own, file.matrix)
        self.location = own.number("SliceLocation")
        self.thickness = abs(own.number("SliceThickness") or 0) or None
        self.stated_step = abs(own.number("SpacingBetweenSlices") or 0) or None
        #: The time since the heartbeat began, or since the file's first frame.
        self.trigger_ms = _trigger_ms(own) if time_ms is None else time_ms
        self.stated_phases = own.number("CardiacNumberOfImages")
        self.beat_ms = own.number("RRIntervalTimeNominal", "NominalInterval")
        self.temporal_position = _temporal_position(own)
        #: When it was acquired.
        self.clock_ms = _clock_ms(
            own.text("FrameAcquisitionDateTime"),
            _stamp(own, "Acquisition"),
            own.text("AcquisitionDateTime"),
        )
        #: When its pixels were made, which may be long after.
        self.content_ms = _clock_ms(_stamp(own, "Content"))
        self.acquisition = own.number("FrameAcquisitionNumber", "AcquisitionNumber")
        indices = own.numbers("DimensionIndexValues") or ()
        #: The last resort for sorting.
        self.order = (own.number("InstanceNumber") or 0, *indices, frame)
        self.rescale = (own.number("RescaleSlope") or 1.0, own.number("RescaleIntercept") or 0.0)

    @property
    def is_located(self) -> bool:
        """Whether anything tells its slice from another."""
        return self.plane.is_placed or self.location is not None

    @property
    def name(self) -> str:
        return self.file.name + (f", frame {self.frame + 1}" if self.file.frames > 1 else "")

    def content(self) -> object:
        """What it shares with its copies: all but name and compression. With no UID it has none."""
        facts = vars(self) | vars(self.file) | dict.fromkeys(["file", "name", "syntax", "is_lossy"])
        return tuple(facts.values()) if self.file.instance_uid else self


def images_of(dataset: Dataset, name: str) -> list[Image]:
    """The images of one file; none for a DICOMDIR, a report, a segmentation and the like."""
    top = Attributes(dataset)
    if top.text("Modality") == "SEG":
        return []
    if not any(map(top.has, _PIXEL_KEYWORDS)):
        if not len(dataset) or "Image Storage" in kind_of(dataset).name:
            raise Unreadable("it is cut off before its pixels")
        return []
    file = File(name, dataset, top)
    times_ms = _frame_times(top, file.frames)
    frames = enumerate(frame_attributes(dataset, top, file.frames))
    return [Image(file, frame, own, times_ms[frame] if times_ms else None) for frame, own in frames]


@lru_cache
def _patient(id_: str, name: str, born: str, sex: str) -> Patient:
    spelt = " ".join(name.replace("^", " ").split())
    return Patient(id_, spelt, born if born.strip("0") else "", sex.upper())


@lru_cache
def _protocol(description: str) -> tuple[str, str]:
    words = [
        it for it in re.findall(r"\d+|[^\W\d_]+", description.casefold()) if it not in _REPEAT_WORDS
    ]
    return " ".join(words), " ".join(word for word in words if not word.isdecimal())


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
    if percent is None:
        percent = _named_percent(own.text("SeriesDescription"))
    return index if percent is None else (index or 0) + percent / 100


@lru_cache
def _named_percent(description: str) -> float | None:
    """CT has a series for each phase, and may say which only in its name, such as "Heart 10%"."""
    percents = re.findall(r"(\d+(?:[.,]\d+)?) *%", _SETTING.sub("", description))
    return float(percents[-1].replace(",", ".")) if percents else None


def _stamp(own: Attributes, event: str) -> str:
    time = own.text(f"{event}Time").replace(":", "")
    return time and (own.text(f"{event}Date").replace(".", "") or "0" * 8) + time


@lru_cache
def _clock_ms(*stamps: str) -> float | None:
    """The first of these dates with times that can be read."""
    for stamp in stamps:
        if parts := re.match(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d(?:\.\d+)?)?", stamp):
            year, month, day, hours, minutes, seconds = map(float, parts.groups("0"))
            days = 0
            # Anonymisers leave dates such as 20120000; the time of day still orders the images.
            with suppress(ValueError):
                days = date(int(year), int(month), int(day)).toordinal()
            return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000
    return None
