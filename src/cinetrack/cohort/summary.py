"""The cohort's table, with the doubtful cases first."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from cinetrack.analysis.table import Cell
from cinetrack.cohort.ledger import Row
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import check_writable
from cinetrack.io.tables import write_csv

_FIRST = (
    *("case", "status", "doubt", "origin", "doubtful_frames", "drawn_frames"),
    *("end_diastole", "end_systole"),
)
_LAST = ("lv_label", "wall_label", "rv_label", "reason", "warnings", "withheld", "notes", "folder")


class Summary:
    """Gathers rows in a temporary database, so that memory does not grow with the cohort."""

    def __init__(self, path: Path) -> None:
        check_writable(path, overwrite=True)
        if path.exists():
            with path.open("rb") as file:
                # A spreadsheet may have saved our table again, with other delimiters.
                header = file.readline(1000)
            if not all(column.encode() in header for column in _FIRST):
                raise CinetrackError(
                    f"{path} is not the table of an earlier run. Move it, or choose another folder."
                )
        self._path = path
        self._layouts: set[tuple[str, ...]] = set()
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE rows (failed, doubt, frames, place, row)")

    def add(self, place: int, row: Row) -> None:
        """Add the row of the case that has this `place` in the cohort."""
        self._layouts.add(tuple(row))
        frames = len(str(row.get("doubtful_frames", "")).split())
        self._database.execute(
            "INSERT INTO rows VALUES (?, ?, ?, ?, ?)",
            (row["status"] == "failed", row.get("doubt"), frames, place, json.dumps(row)),
        )

    def write(self) -> None:
        # The fullest row sets the order of the figures, whichever case finished first.
        layouts = sorted(self._layouts, key=lambda layout: (-len(layout), layout))
        columns = dict.fromkeys(column for layout in layouts for column in layout)
        header = (*_FIRST, *(column for column in columns if column not in _FIRST + _LAST), *_LAST)
        write_csv(self._path, header, self._rows(header), overwrite=True)

    def close(self) -> None:
        self._database.close()

    def _rows(self, header: tuple[str, ...]) -> Iterator[list[Cell]]:
        query = "SELECT row FROM rows ORDER BY failed, doubt DESC, frames DESC, place"
        for (text,) in self._database.execute(query):
            row = json.loads(text)
            yield [row.get(column) for column in header]
