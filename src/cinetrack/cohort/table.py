"""Reading the cohort's table back, and changing some of its rows."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from ftfy import guess_bytes

from cinetrack.cohort.summary import Row, Summary, flat
from cinetrack.errors import CinetrackError
from cinetrack.io.refusals import reading
from cinetrack.io.tables import csv_cell, csv_file, text_of


class CohortTable:
    """The table at `path`, as a run wrote it or as a spreadsheet has saved it since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # A spreadsheet makes 1 of the name 001.
        names = [folder.name for folder in path.parent.glob("0*") if folder.name.isdecimal()]
        short = {name.lstrip("0") or "0": name for name in names}
        self._padded = {it: name for it, name in short.items() if not path.with_name(it).exists()}

    def rows(self) -> Iterator[dict[str, str]]:
        """Each row as text, by column. A missing table has none."""
        if not self.path.exists():
            return
        with reading(self.path):
            _, header, rows = self._opened()
            for cells in rows:
                row = dict(zip(header, cells, strict=False))
                yield row | {"case": self._name(cells, header)}

    def update(self, changed: Mapping[str, Row]) -> None:
        """Lay these cells over the rows of their cases. All other cells stay as they are."""
        if not self.path.exists():
            with closing(Summary(self.path)) as summary:
                summary.write()
        with reading(self.path):
            delimiter, header, rows = self._opened()
        header += dict.fromkeys(key for row in changed.values() for key in row if key not in header)
        waiting = {name: {"case": name, **row} for name, row in changed.items()}

        def with_changes(cells: list[str], row: Row) -> list[object]:
            laid: list[object] = [*cells, *[""] * (len(header) - len(cells))]
            for column, value in row.items():
                cell = csv_cell(flat(value))
                has_comma = delimiter == ";" and isinstance(value, float)
                laid[header.index(column)] = str(cell).replace(".", ",") if has_comma else cell
            return laid

        with csv_file(self.path, overwrite=True) as file:
            writer = csv.writer(file, delimiter=delimiter)
            writer.writerow(header)
            for cells in rows:
                writer.writerow(with_changes(cells, waiting.pop(self._name(cells, header), {})))
            writer.writerows(with_changes([], row) for row in waiting.values())

    def _opened(self) -> tuple[str, list[str], Iterator[list[str]]]:
        """The delimiter, the header and the rows."""
        text = io.StringIO(guess_bytes(self.path.read_bytes())[0].lstrip("\ufeff"), newline="")
        first = text.readline()
        for delimiter in ",;\t":
            header = next(csv.reader([first], delimiter=delimiter), [])
            if {"case", "status", "origin"} <= set(header):
                return delimiter, header, filter(any, csv.reader(text, delimiter=delimiter))
        raise CinetrackError(
            f"{self.path} is not the table of a batch. Move it away, and run the batch again."
        )

    def _name(self, cells: list[str], header: list[str]) -> str:
        name = text_of("".join(cells[header.index("case") :][:1]))
        return self._padded.get(name, name)
