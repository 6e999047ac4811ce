"""A stack's pixels: decoded, rescaled, on one grid, and with white for the high values."""

from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.io.formats.dicom import files
from cinetrack.io.formats.dicom.images import File
from cinetrack.io.formats.dicom.phases import grouped
from cinetrack.io.formats.dicom.planes import Regrid
from cinetrack.io.formats.dicom.stacks import Stack, regrids_of
from cinetrack.io.grid import INVERTED
from cinetrack.io.refusals import Unreadable, cause_of, check_size
from cinetrack.notes import Note

_PLAIN_SYNTAXES = (ExplicitVRLittleEndian, ImplicitVRLittleEndian)
_GREY = {
    "pixel_keyword": "PixelData",
    "photometric_interpretation": "MONOCHROME2",
    "samples_per_pixel": 1,
}
_PADDED = Note("Pixels that the files mark as padding are given the darkest grey.", "padding")


def read(root: Path, stack: Stack, parsed: dict[str, Dataset]) -> tuple[Array, list[Note]]:
    """(t, z, y, x[, colour]), and notes. Files are taken out of `parsed`, or else parsed again."""
    by_phase = stack.by_phase
    places = [(image, (t, z)) for t, phase in enumerate(by_phase) for z, image in enumerate(phase)]
    rescaled = any(image.rescale != (1, 0) for image, _ in places)
    shape = (*stack.shape, 3) if stack.first.file.colour else stack.shape
    check_size(shape, 4 if rescaled else stack.first.file.bytes_per_value, stack.shape[2:])
    regrids = regrids_of(by_phase[0])
    data, is_padded = None, False
    blanks: dict[tuple[int, int], Array] = {}
    with files.parsing(root) as parse:
        for of_file in grouped(places, lambda place: place[0].file):
            file, (t, z) = of_file[0][0].file, of_file[0][1]
            try:
                # Popped, so that the undecoded pixels are freed with the dataset.
                planes, padding = _decode(parsed.pop(file.name, None) or parse(file.name), file)
            except Exception as error:
                where = f"{file.name} in {root}" if file.name != root.name else root
                which = f" (slice {z}, phase {t})" if file.frames == 1 < len(places) else ""
                raise CinetrackError(f"Cannot read {where}{which}: {cause_of(error)}.") from error
            is_padded |= padding is not None
            if data is None:
                data = np.empty(shape, np.float32 if rescaled else planes.dtype.newbyteorder("="))
            elif not np.can_cast(planes.dtype, data.dtype):
                data = data.astype(np.result_type(planes.dtype, data.dtype))
            for image, place in of_file:
                slope, intercept = image.rescale
                plane = planes[image.frame] * slope + intercept if rescaled else planes[image.frame]
                blank = None if padding is None else padding[image.frame]
                if regrid := regrids[place[1]]:
                    plane, blank = regrid.image(plane), _blank_after(regrid, blank)
                data[place] = plane
                if blank is not None and blank.any():
                    blanks[place] = blank
    assert data is not None
    if inverted := [place for image, place in places if image.file.is_inverted]:
        data = _invert(data, inverted, blanks)
    if blanks:
        darkest = _range(data, [place for _, place in places], blanks)[0]
        for place, blank in blanks.items():
            data[place][blank] = darkest
    return data, [INVERTED] * bool(inverted) + [_PADDED] * is_padded


def _blank_after(regrid: Regrid, padding: Array | None) -> Array:
    """The pixels that the source does not reach, and those that padding has bled into."""
    if padding is None:
        return regrid.unreached
    return regrid.unreached | (regrid.image(padding.astype(float)) > 0)


def _range(
    data: Array, places: list[tuple[int, int]], blanks: dict[tuple[int, int], Array]
) -> tuple[float, float]:
    """The lowest and the highest of the values on these planes that are part of the image."""
    shown = (data[place][~blanks[place]] if place in blanks else data[place] for place in places)
    ends = [end.item() for values in shown if values.size for end in (values.min(), values.max())]
    return min(ends, default=0), max(ends, default=0)


def _invert(
    data: Array, places: list[tuple[int, int]], blanks: dict[tuple[int, int], Array]
) -> Array:
    """Black becomes 0. The bit depth's own limit would leave a large offset on most images."""
    white, black = _range(data, places, blanks)
    if data.dtype.kind == "i" and black - white > np.iinfo(data.dtype).max:
        data = data.astype(np.result_type(data.dtype, np.float32))
    for place in places:
        data[place] = black - data[place]
    return data


def _decode(dataset: Dataset | None, file: File) -> tuple[Array, Array | None]:
    """The stored values of one file's frames, with any colour as RGB, and where any padding is."""
    if dataset is None:
        raise Unreadable("it changed while it was being read")
    syntax = file.syntax
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise Unreadable(f"there is no decoder for its compression, {syntax.name}") from None
    if not decoder.is_available:
        needed = "; or ".join(decoder.missing_dependencies)
        raise Unreadable(f"its compression, {syntax.name}, needs a decoder: {needed}")
    source, layout = _source(dataset, file)
    pixels, properties = decoder.as_array(source, allow_excess_frames=False, **layout)  # type: ignore[arg-type]
    if properties["photometric_interpretation"] == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)[..., :3]
    pixels = pixels.reshape(file.frames, *file.matrix, *[3] * file.colour)
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    return pixels, _padding(dataset, pixels, file) if file.has_padding else None


def _source(dataset: Dataset, file: File) -> tuple[Any, dict[str, Any]]:
    """Plain grey pixels with their layout, so that pydicom need not convert it in every file.

    That opens a folder a seventh sooner. Anything else is left to pydicom.
    """
    is_plain = file.syntax in _PLAIN_SYNTAXES and not file.colour and None not in file.bits
    if not is_plain or (pixels := dataset.get("PixelData")) is None:
        return dataset, {}
    names = "rows", "columns", "number_of_frames", "bits_allocated", "bits_stored"
    numbers = (int(each or 0) for each in (*file.matrix, file.frames, *file.bits))
    return pixels, dict(zip((*names, "pixel_representation"), numbers, strict=True)) | _GREY


def _padding(dataset: Dataset, pixels: Array, file: File) -> Array | None:
    limits = [dataset.get(f"PixelPadding{name}") for name in ("Value", "RangeLimit")]
    # Some scanners write a signed value as unsigned, which the cast undoes.
    ends = np.array([each for each in limits if isinstance(each, int)]).astype(pixels.dtype)
    # Padding with 0 is black already.
    if file.colour or not ends.size or not (ends.any() or file.is_inverted):
        return None
    padding = (pixels >= ends.min()) & (pixels <= ends.max())
    return padding if padding.any() else None
