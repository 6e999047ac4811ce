"""The pixels of a stack's images as one array."""

from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.io.formats.dicom import files
from cinetrack.io.formats.dicom.phases import grouped
from cinetrack.io.formats.dicom.stacks import Stack
from cinetrack.io.refusals import Unreadable, cause_of, check_size


def read_pixels(root: Path, stack: Stack, parsed: dict[str, Dataset]) -> Array:
    """(t, z, y, x[, colour]), rescaled. Files are taken out of `parsed`, or else parsed again."""
    places = [
        (image, (t, z)) for t, phase in enumerate(stack.by_phase) for z, image in enumerate(phase)
    ]
    rescaled = any(image.rescale != (1, 0) for image, _ in places)
    shape = (*stack.shape, 3) if stack.first.colour else stack.shape
    check_size(shape, 4 if rescaled else stack.first.bytes_per_value, stack.first.matrix)
    data = None
    with files.parsing(root) as parse:
        for of_file in grouped(places, lambda place: place[0].file):
            first, (t, z) = of_file[0]
            try:
                # Popped, so that the undecoded pixels are freed with the dataset.
                dataset = parsed.pop(first.file, None) or parse(first.file)
                planes = _decode(dataset).reshape(first.frames, *shape[2:])
            except Exception as error:
                where = f"{first.file} in {root}" if first.file != root.name else root
                which = f" (slice {z}, phase {t})" if first.frames == 1 < len(places) else ""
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
