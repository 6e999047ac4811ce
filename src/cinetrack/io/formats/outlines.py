"""Outlines as a table of points."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from cinetrack.cine import Array, Geometry
from cinetrack.curves.outlines import outlines_of
from cinetrack.io import grid
from cinetrack.io.tables import write_csv
from cinetrack.labels import box_round, labels_in

_HEADER = ("frame", "time_ms", "slice", "label", "name", "outline", "x_px", "y_px")
_WORLD_HEADER = ("left_mm", "posterior_mm", "superior_mm")


def write_outlines(
    path: Path, labels: Array, geometry: Geometry, names: Mapping[int, str], overwrite: bool
) -> None:
    """One row a point. An outline runs along the pixels' edges and ends on its first point."""
    placed = geometry.affine is not None and geometry.spacing_mm is not None
    to_world = grid.LPS_TO_RAS @ grid.affine_to_write(geometry) if placed else None
    header = _HEADER + _WORLD_HEADER * placed
    write_csv(path, header, _rows(labels, geometry, names, to_world), overwrite=overwrite)


def _rows(
    labels: Array, geometry: Geometry, names: Mapping[int, str], to_world: Array | None
) -> Iterator[list[object]]:
    interval = geometry.frame_interval_ms
    for frame, z in np.argwhere(labels.any(axis=(2, 3))).tolist():
        time_ms = None if interval is None else frame * interval
        for label in sorted(labels_in(labels[frame, z])):
            for number, points in enumerate(_outlines(labels[frame, z] == label)):
                if to_world is not None:
                    world = points @ to_world[:3, :2].T + to_world[:3, 2:] @ (z, 1)
                    points = np.hstack([points, world])
                for point in points.tolist():
                    yield [frame, time_ms, z, label, names.get(label), number, *point]


def _outlines(mask: Array) -> list[Array]:
    """(x, y) points of each outline; a ring has two."""
    rows, columns = box_round(mask)
    # Tracing the background keeps pieces apart that only meet at a corner. The first outline is
    # then that of the padding.
    _, *outlines = outlines_of(~np.pad(mask[rows, columns], 1))
    corner = np.array([columns.start - 1, rows.start - 1])
    loops = (outline.points[::-1, ::-1].T + corner for outline in outlines)
    return [np.vstack([loop, loop[0]]) for loop in loops]
