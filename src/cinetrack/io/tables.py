"""CSV files that a spreadsheet opens as they were meant."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.table import Table
from cinetrack.cine import Array, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.atomic import PathLike, atomic_files, atomic_write, check_writable, writing
from cinetrack.labels import box_round, labels_in

#: A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")
_OUTLINE_HEADER = ("frame", "time_ms", "slice", "label", "name", "outline", "x_px", "y_px")
#: How the tables of segments, strain and beats begin.
_OPTIONAL_HEADERS = ("part,aha_segment,", "part,frame,", "beat,end_diastole,")
_WORLD_HEADER = ("left_mm", "posterior_mm", "superior_mm")


def write_csv(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]], overwrite: bool = False
) -> None:
    """Write a table. None and NaN are left empty, and text never becomes a formula."""
    with csv_file(path, overwrite) as file:
        csv.writer(file).writerows(map(csv_cell, row) for row in chain([header], rows))


@contextmanager
def csv_file(path: PathLike, overwrite: bool) -> Iterator[TextIO]:
    """A draft of the table at `path`, open for writing."""
    with (
        atomic_write(_csv_path(path), overwrite=overwrite) as draft,
        # Without the byte-order mark, Excel reads UTF-8 in the local code page.
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        yield file


def measurement_paths(path: PathLike, *, optional: bool = False) -> list[Path]:
    """The files that `write_measurements` always writes and, with `optional`, those that it may."""
    path = _csv_path(path)
    parts = ("curves", "regions", *("segments", "strain", "beats") * optional)
    return [path, *(path.with_stem(f"{path.stem}-{part}") for part in parts)]


def write_measurements(
    path: PathLike, measurements: Measurements, overwrite: bool = False
) -> list[Path]:
    """Write the figures to `path`, and beside it the other tables that there are: all or none.

    With `overwrite`, an earlier table of a kind that these measurements lack is removed, since it
    would pass for theirs.
    """
    paths, wall = measurement_paths(path, optional=True), measurements.regional
    tables: tuple[Table | None, ...] = (
        measurements.figure_table(),
        measurements.curve_table(),
        measurements.regions,
        wall.table() if wall else None,
        wall.strain_table(measurements.geometry.times_ms) if wall and wall.strains else None,
        measurements.beat_table() if measurements.beats else None,
    )
    written = {target: table for target, table in zip(paths, tables, strict=True) if table}
    stale = [target for target in paths if target not in written and _is_ours(target)]
    for target in stale:
        check_writable(target, overwrite=overwrite)
    with atomic_files(paths[0].parent, overwrite=overwrite, name=paths[0]) as drafts:
        for target, table in written.items():
            write_csv(drafts / target.name, *table)
    for target in stale:
        with writing(target):
            target.unlink()
    return list(written)


def _is_ours(path: Path) -> bool:
    """A user's own table may have the same name."""
    if not path.is_file():
        return False
    with writing(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100).startswith(_OPTIONAL_HEADERS)


def _csv_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() != ".csv":
        raise CinetrackError(f"Cannot write {path}: a table's name ends in .csv.")
    return Path(path)


def outline_rows(labels: Array, geometry: Geometry, names: Mapping[int, str]) -> Iterator[Any]:
    """The header, then a row a point. An outline runs along pixel edges, back to its start."""
    placed = geometry.affine is not None and geometry.spacing_mm is not None
    to_world = grid.LPS_TO_RAS @ grid.affine_to_write(geometry) if placed else None
    yield _OUTLINE_HEADER + _WORLD_HEADER * placed
    times = geometry.times_ms
    for frame, z in np.argwhere(labels.any(axis=(2, 3))).tolist():
        time_ms = None if times is None else float(times[frame])
        for label in sorted(labels_in(labels[frame, z])):
            for number, points in enumerate(_outlines(labels[frame, z] == label)):
                if to_world is not None:
                    world = points @ to_world[:3, :2].T + to_world[:3, 2:] @ (z, 1)
                    points = np.hstack([points, world])
                for point in points.tolist():
                    yield frame, time_ms, z, label, names.get(label), number, *point


def _outlines(mask: Array) -> list[Array]:
    """(x, y) points of each outline; a ring has two."""
    from cinetrack.curves.outlines import outlines_of

    rows, columns = box_round(mask)
    # Tracing the background keeps pieces apart that only meet at a corner. The first outline is
    # then that of the padding.
    _, *outlines = outlines_of(~np.pad(mask[rows, columns], 1))
    corner = np.array([columns.start - 1, rows.start - 1])
    loops = (outline.points[::-1, ::-1].T + corner for outline in outlines)
    return [np.vstack([loop, loop[0]]) for loop in loops]


def csv_cell(value: object) -> object:
    """`value` as it goes into a table."""
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.7g}"
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def text_of(cell: str) -> str:
    """The text that `csv_cell` made this cell of."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA_STARTS) else cell
