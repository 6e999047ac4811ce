"""Reading and writing files. Each format's library is imported when that format is met."""

from cinetrack.io.masks import read_anchors, read_labels
from cinetrack.io.reading import read
from cinetrack.io.writing import write

__all__ = ["read", "read_anchors", "read_labels", "write"]
