"""What scoring, measuring and writing all do with arrays of labels."""

from typing import Any

import numpy as np

from cinetrack.anchors import as_label_numbers
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.errors import CinetrackError

Box = tuple[slice, slice]

_MOST_SPANS = 12


def label_series(labels: Any, name: str = "labels") -> Any:
    """`labels` as (t, z, y, x), still lazy if it was; (t, y, x) is taken as one slice."""
    labels = labels if hasattr(labels, "dtype") else np.asarray(labels)
    if len(labels.shape) not in (3, 4) or 0 in labels.shape:
        raise CinetrackError(
            f"The {name} must be (t, z, y, x) or (t, y, x), not of shape {tuple(labels.shape)}."
        )
    return labels[:, None] if len(labels.shape) == 3 else labels


def geometry_of(like: Cine | Geometry | None) -> Geometry | None:
    """The geometry of what labels are said to lie on."""
    if not isinstance(like, Cine | Geometry | None):
        raise CinetrackError(
            f"The images must be a Cine, not {type(like).__name__}. Use cinetrack.Cine(array)."
        )
    return like.geometry if isinstance(like, Cine) else like


def label_frame(labels: Any, frame: int) -> Array:
    """One frame (z, y, x), loaded, as unsigned whole numbers."""
    volume = np.asarray(labels[frame])
    return volume if volume.dtype.kind == "u" else as_label_numbers(volume)


def box_round(mask: Array, margin: int = 0) -> Box:
    """The rows and columns that hold all of a (y, x) `mask`; the whole plane if it is empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return slice(0, mask.shape[0]), slice(0, mask.shape[1])
    return (
        slice(max(rows[0] - margin, 0), min(rows[-1] + margin + 1, mask.shape[0])),
        slice(max(columns[0] - margin, 0), min(columns[-1] + margin + 1, mask.shape[1])),
    )


def rim(labels: Array) -> Array:
    """Where a labelled pixel of (y, x) has a side on another label, the background or the edge."""
    padded = np.zeros((labels.shape[0] + 2, labels.shape[1] + 2), labels.dtype)
    padded[1:-1, 1:-1] = labels
    differs: Array = (padded[:-2, 1:-1] != labels) | (padded[2:, 1:-1] != labels)
    differs |= (padded[1:-1, :-2] != labels) | (padded[1:-1, 2:] != labels)
    differs &= labels != 0
    return differs


def listed(noun: str, numbers: Any) -> str:
    """Words such as "frame 3" or "frames 0–4, 9"."""
    numbers = np.unique(list(numbers))
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    spans = [f"{run[0]}" if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs if run.size]
    if len(spans) > _MOST_SPANS:
        spans[_MOST_SPANS - 1 : -1] = ["…"]
    return f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(spans)}"
