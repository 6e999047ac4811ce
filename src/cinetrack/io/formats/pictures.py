"""Pictures, which have no spacing."""

import warnings
from pathlib import Path

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.io import grid
from cinetrack.io.refusals import Unreadable, check_size

#: A palette with no more colours in use than this is a mask's, and its indices are the labels.
MOST_LABEL_COLOURS = 32


def read_picture(path: Path) -> Cine:
    """One frame."""
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            opened = Image.open(path, formats=["PNG", "JPEG", "BMP"])
        except Image.DecompressionBombError as error:
            raise Unreadable(f"it is too large ({error})") from error
    with opened as picture:
        check_size(picture.size, 4, picture.size)
        indexed = picture.mode == "P" and picture.getcolors(MOST_LABEL_COLOURS) is not None
        plain = indexed or (len(picture.getbands()) == 1 and picture.mode != "P")
        pixels = np.array(picture if plain else picture.convert("RGB"))
        if "A" in picture.getbands():
            # A mask drawn on a clear layer may hide any colour under its clear pixels.
            pixels[np.asarray(picture.getchannel("A")) < 128] = 0
    pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    return Cine(grey_if_so(pixels[None, None]), source=grid.Source(path))


def grey_if_so(data: Array) -> Array:
    """(t, z, y, x[, 3]) `data`, without a colour axis that holds only greys."""
    if data.ndim == 5 and all((frame == frame[..., :1]).all() for frame in data):
        return np.ascontiguousarray(data[..., 0])
    return data
