"""A label file to score or measure, whether the tracker wrote it or something else did."""

from typing import NamedTuple

from cinetrack import io
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.io.atomic import PathLike
from cinetrack.io.record import has_record
from cinetrack.tracking.result import TrackResult


class SavedLabels(NamedTuple):
    """`result` is None where the file has no run record."""

    labels: Array
    geometry: Geometry
    result: TrackResult | None


def read_saved_labels(path: PathLike, like: Cine | None = None) -> SavedLabels:
    """Read labels onto the grid of `like`, or on their own, with their run record if any."""
    if has_record(path):
        result = io.read_result(path, like=like)
        return SavedLabels(result.labels, result.geometry, result)
    return SavedLabels(io.read_labels(path, like=like), (like or io.read(path)).geometry, None)
