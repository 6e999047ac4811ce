"""Operations on arrays of labels that several parts share."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError

Box = tuple[slice, slice]


def label_series(labels: Any, name: str = "labels") -> Any:
    """`labels` as (t, z, y, x), still lazy if it was; (t, y, x) is taken as one slice."""
    labels = labels if hasattr(labels, "dtype") else np.asarray(labels)
    if len(labels.shape) not in (3, 4) or 0 in labels.shape:
        raise CinetrackError(
            f"The {name} must be (t, z, y, x) or (t, y, x), not of shape {tuple(labels.shape)}."
        )
    return labels[:, None] if len(labels.shape) == 3 else labels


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


def paint_overlapping(plane: Array, regions: Iterable[tuple[int, Array]]) -> None:
    """Paint each label's (y, x) mask on `plane`, a smaller over a larger.

    So a cavity and a filled outer outline give the cavity and its wall, in either order.
    """
    for label, mask in sorted(regions, key=lambda region: -np.count_nonzero(region[1])):
        plane[mask] = label


def labels_in(pixels: Array) -> frozenset[int]:
    """The label numbers that are drawn in `pixels`."""
    return frozenset(np.unique(pixels[pixels != 0]).tolist())


def as_label_numbers(pixels: Array) -> Array:
    """A copy of `pixels` in the smallest unsigned type."""
    if pixels.dtype.kind not in "biuf":
        raise CinetrackError(f"Labels must be whole numbers, not {pixels.dtype}.")
    if pixels.dtype.kind == "f" and not (np.isfinite(pixels) & (pixels == pixels.round())).all():
        raise CinetrackError("Labels must be whole numbers; these hold fractions, NaN or infinity.")
    if pixels.min() < 0:
        raise CinetrackError(f"Labels must be 0 or more; these go down to {pixels.min()}.")
    if float(pixels.max()) >= 2**63:
        raise CinetrackError(f"Labels must be below 2⁶³; these go up to {pixels.max()}.")
    return pixels.astype(np.min_scalar_type(int(pixels.max())), order="C")


def changed_planes(before: Array, after: Array) -> list[tuple[int, int]]:
    """Each (frame, slice) where two (t, z, y, x) arrays differ."""
    if before.dtype == after.dtype and before.dtype.kind in "iu":
        # Comparing eight bytes at once takes half the time.
        with suppress(ValueError):
            before, after = before.view(np.uint64), after.view(np.uint64)
    return [
        (frame, int(z))
        for frame in range(len(before))
        for z in np.flatnonzero((before[frame] != after[frame]).any(axis=(1, 2)))
    ]


def spread(items: Any, most: int) -> list[int]:
    """At most `most` of `items`, evenly spaced from the first to the last."""
    picks = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [int(items[index]) for index in picks]


def widened(mask: Array, steps: int) -> Array:
    """`mask` (y, x) with all that lies within `steps` moves along a row or a column.

    Importing scipy for it would slow every `cinetrack track`.
    """
    wide = mask.copy()
    for _ in range(steps):
        last = wide.copy()
        wide[1:] |= last[:-1]
        wide[:-1] |= last[1:]
        wide[:, 1:] |= last[:, :-1]
        wide[:, :-1] |= last[:, 1:]
    return wide
