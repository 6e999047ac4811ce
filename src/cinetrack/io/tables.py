"""CSV files that a spreadsheet opens as they were meant."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, atomic_files, atomic_write

if TYPE_CHECKING:
    from cinetrack.analysis.measuring.measurements import Measurements

#: A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(
    path: PathLike,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    overwrite: bool = False,
) -> None:
    """Write a table. None and NaN are left empty, and text never becomes a formula."""
    with atomic_write(_csv_path(path), overwrite=overwrite) as draft:
        _write_rows(draft, header, rows)


def measurement_paths(path: PathLike) -> list[Path]:
    """The files of `write_measurements`: the figures, the curves and the regions."""
    path = _csv_path(path)
    return [path, *(path.with_stem(f"{path.stem}-{part}") for part in ("curves", "regions"))]


def write_measurements(
    path: PathLike, measurements: "Measurements", overwrite: bool = False
) -> list[Path]:
    """Write the figures to `path`, and beside it `*-curves` and `*-regions`: all three or none."""
    paths = measurement_paths(path)
    tables = measurements.figure_table(), measurements.curve_table(), measurements.regions
    with atomic_files(paths[0].parent, overwrite=overwrite, name=paths[0]) as drafts:
        for target, table in zip(paths, tables, strict=True):
            _write_rows(drafts / target.name, *table)
    return paths


def _csv_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() != ".csv":
        raise CinetrackError(f"Cannot write {path}: a table's name ends in .csv.")
    return Path(path)


def _write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Without the byte-order mark, Excel reads UTF-8 in the local code page.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.7g}"
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
