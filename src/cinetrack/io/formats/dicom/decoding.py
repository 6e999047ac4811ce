"""The stored values of one file's frames, compressed or not."""

from typing import Any

from pydicom import Dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from cinetrack.cine import Array
from cinetrack.io.formats.dicom.attributes import Attributes
from cinetrack.io.formats.dicom.images import PIXEL_KEYWORDS
from cinetrack.io.refusals import Unreadable

_OPTIONS = {
    "rows": "Rows",
    "columns": "Columns",
    "samples_per_pixel": "SamplesPerPixel",
    "bits_allocated": "BitsAllocated",
    "bits_stored": "BitsStored",
    "pixel_representation": "PixelRepresentation",
    "planar_configuration": "PlanarConfiguration",
    "photometric_interpretation": "PhotometricInterpretation",
}


def decode(dataset: Dataset | None) -> Array:
    """As `Dataset.pixel_array`, colour as RGB, without its slow conversion of the same tags."""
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
    top = Attributes.of(dataset)
    options: dict[str, Any] = {
        option: values[0] for option, keyword in _OPTIONS.items() if (values := top.values(keyword))
    }
    keyword = next(filter(top.has, PIXEL_KEYWORDS))
    element = dataset[keyword]
    options |= {
        "pixel_keyword": keyword,
        "pixel_vr": element.VR,
        "number_of_frames": int(top.number("NumberOfFrames") or 1),
        "allow_excess_frames": False,
    }
    pixels, _ = decoder.as_array(element.value, **options)
    if options["photometric_interpretation"] == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)[..., :3]
    return pixels
