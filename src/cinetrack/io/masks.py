"""Reading labels, and laying them on their cine."""

from pathlib import Path

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io.alignment import OtherGrid, find_alignment
from cinetrack.io.atomic import PathLike
from cinetrack.io.reading import read


def read_labels(
    path: PathLike, like: Cine | Geometry | None = None, frame: int | None = None
) -> Array:
    """Labels (t, z, y, x) on the grid of `like`."""
    mask = read(path)
    labels: Array = mask.data
    if like is None:
        return labels
    cine = like.geometry if isinstance(like, Cine) else like
    try:
        labels = find_alignment(mask.geometry, cine).apply(labels, cine.shape[1:])
    except OtherGrid as error:
        raise CinetrackError(f"{Path(path)} is on another grid than the cine: {error}.") from None
    if len(labels) == cine.shape[0]:
        return labels
    placed = np.zeros(cine.shape, labels.dtype)
    placed[frame or 0] = labels[0]
    return placed


def read_anchors(
    path: PathLike, like: Cine | Geometry, frame: int | None = None, whole_frames: bool = False
) -> Anchors:
    """A seed file as anchors."""
    labels = read_labels(path, like, frame)
    return Anchors.whole_frames(labels) if whole_frames else Anchors.from_labels(labels)
