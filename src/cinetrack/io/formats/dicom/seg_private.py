"""What our own DICOM SEG holds so that it reads back exactly, and other programs pass over."""

import zlib

import numpy as np
from pydicom import Dataset

from cinetrack.cine import Array, Shape

#: A binary segmentation numbers its segments from 1; this TrackingID keeps the label's own number.
TRACKING_PREFIX = "cinetrack label "

#: The private block, whose name ends in its version, and its elements.
_BLOCK = 0x0063, "napari-cinetrack 1"
_SLICES, _PLANES = 0x01, 0x02


def default_name(label: int) -> str:
    """A segment must have a name, even where its label has none."""
    return f"Label {label}"


def label_of(segment: Dataset) -> int | None:
    """None for another program's segment."""
    number = str(segment.get("TrackingID", "")).partition(TRACKING_PREFIX)[2]
    return int(number) if number.isdecimal() else None


def keep_originals(dataset: Dataset, slices: list[int], planes: Array) -> None:
    """Store these slices' segment numbers on the cine's grid, since resampling loses detail."""
    block = dataset.private_block(*_BLOCK, create=True)
    block.add_new(_SLICES, "OB", np.array(slices, "<u4").tobytes())
    block.add_new(_PLANES, "OB", zlib.compress(planes.astype("<u2").tobytes()))


def originals(dataset: Dataset, shape: Shape) -> dict[int, Array]:
    """What `keep_originals` stored, by slice; nothing if it is gone, or is of another grid."""
    try:
        block = dataset.private_block(*_BLOCK)
        slices = np.frombuffer(block[_SLICES].value, "<u4")[: shape[1]].tolist()
        most_bytes = 2 * (len(slices) * shape[2] * shape[3] + 1)
        stored = zlib.decompressobj().decompress(block[_PLANES].value, most_bytes)
        planes = np.frombuffer(stored, "<u2").reshape(len(slices), *shape[2:])
    except (KeyError, TypeError, ValueError, zlib.error):
        return {}
    return dict(zip(slices, planes, strict=True))
