"""Tracking through slices: to the tracker they are frames, so the two axes change places."""

from typing import Any

from cinetrack.anchors import Anchors
from cinetrack.axes import sliceable
from cinetrack.cine import Cine, Shape
from cinetrack.tracking.params import Along
from cinetrack.validation import check_choice

#: What one step along each axis is called.
STEP: dict[Along | None, str] = {None: "frame", "time": "frame", "slices": "slice"}


def axis_for(shape: Shape, along: Along | None) -> Along:
    """`along`; unset, it is time, or the slices of a cine that has one frame."""
    along = ("slices" if shape[0] == 1 < shape[1] else "time") if along is None else along
    check_choice("axis", along, Along)
    return along


def as_sequences(cine: Cine, anchors: Anchors, along: Along) -> tuple[Cine, Anchors]:
    """The images and the anchors, with the axis to track along first. No pixel is copied."""
    if along == "time":
        return cine, anchors
    spacing = cine.spacing_mm and (None, *cine.spacing_mm[1:])
    planes = {(z, frame): plane for (frame, z), plane in anchors.planes.items()}
    sequences = Cine(turned(sliceable(cine.data), along), spacing)
    return sequences, Anchors(sequences.shape, planes)


def turned(array: Any, along: Along | None) -> Any:
    """A view of (t, z, …) `array` with the axis to track along first; or the way back."""
    return array.transpose(1, 0, *range(2, array.ndim)) if along == "slices" else array
