"""Read a list of cases from a CSV file, as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ftfy import guess_bytes

from cinetrack.analysis.measuring.options import MeasureOptions, resolve_options
from cinetrack.axes import cine_order
from cinetrack.cohort.inputs import CaseInputs, Faulty, bare_name
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import expanded

MAX_LIST_BYTES = 256 * 2**20

#: Each column, and the headings that are taken for it, best first.
_HEADINGS = {
    "case": ("case", "caseid", "casename", "id", "patient", "patientid", "subject", "name"),
    "cine": ("cine", "cinepath", "cinefile", "image", "images", "imagepath"),
    "seed": ("seed", "seedpath", "seedfile", "labels", "label", "mask", "segmentation"),
    "frame": ("frame", "seedframe"),
    "series": ("series",),
    "axes": ("axes", "axisorder", "axesorder"),
    **{name: (name.replace("_", ""),) for name in MeasureOptions.model_fields},
    "height_cm": ("heightcm", "height"),
    "weight_kg": ("weightkg", "weight"),
}
_UNITS = {"height_cm": "cm", "weight_kg": "kg"}
_BLANKS = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_LINES_ABOVE_HEADER = 50


def cases_listed(path: Path) -> tuple[list[CaseInputs | Faulty], list[str]]:
    """The cases of a list, and notes on it. A bad row spoils only its own case."""
    lines = _lines(path)
    start, delimiter, header = _find_header(path, lines)
    places = _places(header)
    keys = [_key(heading) for heading in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise CinetrackError(f"{path} has two columns called {header[place].strip()}.")

    cases: list[CaseInputs | Faulty] = []
    for line, cells in _rows(path, lines, start, delimiter):
        if not any(cells) or [_key(cell) for cell in cells] == keys:
            continue
        if cells[0].startswith("#") and sum(map(bool, cells)) == 1:
            continue
        values = {name: cells[at] for name, at in places.items() if at < len(cells) and cells[at]}
        name = values.get("case") or _name_from(values.get("cine", "")) or f"line {line}"
        try:
            if any(cells[len(header) :]):
                raise CinetrackError(
                    f"It has more cells than the header. Put quotes round any with {delimiter!r}."
                )
            cases.append(_case(name, values, path.parent))
        except CinetrackError as error:
            cases.append(Faulty(name, f"{path.name}, line {line}: {error}"))
    unused = [text for at, text in enumerate(header) if keys[at] and at not in places.values()]
    return cases, [f"Columns of {path.name} not used: {', '.join(unused)}."] if unused else []


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_LIST_BYTES:
        raise CinetrackError(f"{path} is larger than {MAX_LIST_BYTES >> 20} MiB, a list's limit.")
    text, _ = guess_bytes(path.read_bytes())
    if "\0" in text:
        raise CinetrackError(f"{path} is not text. Save the list of cases as CSV.")
    return io.StringIO(text, newline=None).readlines()


def _rows(
    path: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row below the header."""
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            # A cell may hold a line break, but the rest of the file in one cell is a stray quote.
            if "".join(lines[line - 1 : start + reader.line_num]).count('"') % 2:
                raise csv.Error("a quote is not closed")
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise CinetrackError(f"Cannot read {path}, line {line}: {error}.") from error


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _places(header: list[str]) -> dict[str, int]:
    keys = [_key(heading) for heading in header]
    found = {
        name: [keys.index(heading) for heading in headings if heading in keys]
        for name, headings in _HEADINGS.items()
    }
    return {name: places[0] for name, places in found.items() if places}


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter that splits it, and its cells."""
    # A title such as "Images" could pass for the header of a list that has no seeds.
    for needed in {"cine", "seed"}, {"cine", "case"}, {"cine"}:
        for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], start=1):
            for delimiter in ",;\t|":
                cut = line[: csv.field_size_limit()]
                header = next(csv.reader([cut], delimiter=delimiter, skipinitialspace=True))
                if needed <= _places(header).keys():
                    return number, delimiter, header
    raise CinetrackError(
        f"{path} has no header with the column cine. Its first line should be like: case,cine,seed"
    )


def _name_from(cine: str) -> str:
    """A name from the cine's folder and file, which stays the same as the list grows."""
    path = Path(cine.replace("\\", "/"))
    return "_".join(filter(None, [path.parent.name, bare_name(path)]))


def _case(name: str, values: dict[str, str], folder: Path) -> CaseInputs:
    if "cine" not in values:
        raise CinetrackError("It names no cine.")
    given = {column: text for column, text in values.items() if text.casefold() not in _BLANKS}
    frame = _plain("frame", given.get("frame", "0"))
    if not frame.isdecimal():
        raise CinetrackError(f"The frame must be a whole number from 0, not {given['frame']}.")
    options = {key: _plain(key, given[key]) for key in MeasureOptions.model_fields if key in given}
    if "subject_code" in given:
        options["subject_code"] = given["subject_code"]
    return CaseInputs(
        name,
        _path(folder, values["cine"]),
        _path(folder, given["seed"]) if "seed" in given else None,
        int(frame) if "frame" in given else None,
        _plain("series", given["series"]) if "series" in given else None,
        resolve_options(options) if options else None,
        cine_order(given["axes"]) if "axes" in given else None,
    )


def _plain(column: str, text: str) -> str:
    """`text` without its column's unit, a decimal comma or a spreadsheet's ".0".

    No column takes a thousand, so a comma is never a separator of thousands.
    """
    text = unicodedata.normalize("NFKC", text)
    text = text.casefold().removesuffix(_UNITS.get(column, "")).strip().lstrip("'+")
    if re.fullmatch(r"\d+[.,]\d+", text):
        return re.sub(r"\.0+$", "", text.replace(",", "."))
    return text


def _path(folder: Path, text: str) -> Path:
    """Relative to the list's `folder`, with either slash, since lists travel between systems."""
    return folder / expanded(text.strip('"').replace("\\", "/"))
