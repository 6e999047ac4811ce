"""Reading and writing files. Each format's library is imported when that format is met."""

from cinetrack.io.cases import read_anchors, read_case, read_result
from cinetrack.io.entries import CineEntry
from cinetrack.io.masks import read_labels
from cinetrack.io.reading import list_cines, read
from cinetrack.io.writing import check_output, write

__all__ = [
    "CineEntry",
    "check_output",
    "list_cines",
    "read",
    "read_anchors",
    "read_case",
    "read_labels",
    "read_result",
    "write",
]
