"""The cohort's table, with the doubtful cases first."""

import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from cinetrack.analysis.measuring.checks import risks_among
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.measuring.regional.result import Regional
from cinetrack.analysis.measuring.regional.segments import LEVELS
from cinetrack.analysis.table import Cell
from cinetrack.case import Case, Review
from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import check_writable
from cinetrack.io.tables import write_csv

#: A list is one of frames.
Row = dict[str, Cell | list[int]]

#: The table of every release starts with these columns.
_OWN = ("case", "status", "doubt", "origin")
#: In the order of the table.
_STATUSES = ("doubtful", "ok", "failed")
_RV_PHASES = ("rv_end_diastole", "rv_end_systole")
#: The many columns of levels and segments start with this, and come after all others.
_REGIONAL = "aha_"
_FIRST = (
    *_OWN,
    "reason",
    "review",
    "review_remark",
    "doubtful_frames",
    "drawn_frames",
    "automatic_frames",
    "end_diastole",
    "end_systole",
)
_LABELS = ("lv_label", "wall_label", "rv_label")
_HOW = ("preset", "preset_reason", "along")
_WORDS = ("risk", "warnings", "withheld", "notes")
_LAST = (*_LABELS, *_HOW, *_WORDS, "folder")


def row_of(
    case: Case, cine: Cine, found: Measurements, origin: str, warnings: Sequence[str]
) -> Row:
    """A measured case's row, with `warnings` before those of the measuring."""
    notes = [note for note in (*cine.notes, *case.notes) if note not in found.warnings]
    return {
        "status": status_of(found),
        "doubt": round(float(case.doubt.max()), 3) if case.tracked else None,
        "origin": origin,
        "doubtful_frames": list(found.doubtful_frames),
        "drawn_frames": list(found.drawn_frames),
        "automatic_frames": list(found.automatic_frames),
        "end_diastole": found.end_diastole,
        "end_systole": found.end_systole,
        **{key: figure.value for key, figure in found.figures.items()},
        **{key: frame for key in _RV_PHASES if (frame := getattr(found, key)) is not None},
        **({"beats": len(found.beats)} if found.beats else {}),
        **(_of_wall(found.regional) if found.regional else {}),
        **{f"{role}_label": label for role, label in found.roles.items()},
        **{name: getattr(case, name) for name in _HOW if case.tracked},
        "risk": " ".join(risks_among(found.warnings)),
        "warnings": " ".join([*warnings, *found.warnings]),
        "withheld": " ".join(found.withheld),
        "notes": " ".join(notes),
        **verdict_cells(case.review),
    }


def status_of(found: Measurements) -> str:
    # With no phases there are no main figures, so every frame counts alike.
    is_doubtful = found.at_risk or (found.end_diastole is None and found.doubtful_frames)
    return "doubtful" if is_doubtful else "ok"


def flat(cell: Cell | list[int]) -> Cell:
    """Frames with spaces, because a spreadsheet takes "3-5" for a date and "3,5" for a number."""
    return " ".join(map(str, cell)) if isinstance(cell, list) else cell


def verdict_cells(review: Review) -> Row:
    return {"review": review.status, "review_remark": review.remark}


def _of_wall(wall: Regional) -> Row:
    """The main quantities of each level and numbered segment."""
    parts = {level: level for level in LEVELS} | {
        f"{each.number:02}": each.key
        for each in wall.segments
        if each.number and each.key not in wall.unreliable
    }
    row: Row = {"weakest_segment": wall.weakest.number if wall.weakest else None}
    for quantity in wall.main_quantities().values():
        for name, part in parts.items():
            if math.isfinite(value := wall.values[quantity.key].get(part, math.nan)):
                row[f"{_REGIONAL}{quantity.key}_{name}"] = value
    return row


class Summary:
    """Gathers rows in a temporary database, so that memory does not grow with the cohort."""

    def __init__(self, path: Path) -> None:
        check_writable(path, overwrite=True)
        if path.exists():
            with path.open("rb") as file:
                # A spreadsheet may have saved our table again, with other delimiters.
                header = file.readline(1000)
            if not all(column.encode() in header for column in _OWN):
                raise CinetrackError(
                    f"{path} is not the table of an earlier run. Move it, or choose another folder."
                )
        self._path = path
        self._layouts: set[tuple[str, ...]] = set()
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE rows (status, doubt, frames, place, row)")

    def add(self, place: int, row: Row) -> None:
        """Add the row of the case that has this `place` in the cohort."""
        self._layouts.add(tuple(row))
        frames = row.get("doubtful_frames")
        count = len(frames) if isinstance(frames, list) else 0
        self._database.execute(
            "INSERT INTO rows VALUES (?, ?, ?, ?, ?)",
            (_STATUSES.index(row["status"]), row.get("doubt"), count, place, json.dumps(row)),
        )

    def write(self) -> None:
        # The fullest row sets the order of the figures, whichever case finished first.
        layouts = sorted(self._layouts, key=lambda layout: (-len(layout), layout))
        columns = dict.fromkeys(column for layout in layouts for column in layout)
        regional = sorted(column for column in columns if column.startswith(_REGIONAL))
        figures = (column for column in columns if column not in (*_FIRST, *_LAST, *regional))
        header = (*_FIRST, *figures, *_LAST, *regional)
        write_csv(self._path, header, self._rows(header), overwrite=True)

    def close(self) -> None:
        self._database.close()

    def _rows(self, header: tuple[str, ...]) -> Iterator[list[Cell]]:
        query = "SELECT row FROM rows ORDER BY status, doubt DESC, frames DESC, place"
        for (text,) in self._database.execute(query):
            yield [flat(cell) for cell in map(json.loads(text).get, header)]
