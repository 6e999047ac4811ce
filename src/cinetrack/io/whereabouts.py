"""Where the images of saved labels are.

A record holds no path, since a path may name the patient. Paths are kept in an index in the user's
own application folder. It only suggests where to look: the digest decides what is taken.
"""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, permutations
from pathlib import Path
from typing import NamedTuple

import platformdirs

from cinetrack.case import Case
from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.io import arranging, reading
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.dicom.files import is_dicom_file
from cinetrack.io.placing import place_case
from cinetrack.io.record import has_record

HOME_VARIABLE = "CINETRACK_HOME"
_INDEX = "index-1"
#: A search reads whole cines, so it is kept to the likeliest few.
_MOST_BESIDE = 12
_MOST_LISTED = 50
_ORDERS = [
    order for order in map("".join, permutations("TZYX")) if order.index("Y") < order.index("X")
]


class Remembered(NamedTuple):
    """A path in the index, and the axes that it was read with, if any were given."""

    path: Path
    axes: str | None


def user_folder() -> Path:
    """The user's own application folder."""
    named = os.environ.get(HOME_VARIABLE)
    return Path(named) if named else platformdirs.user_data_path("napari-cinetrack", False)


def remember(key: str, path: Path, axes: str | None = None) -> None:
    """Put `path` in the index under `key`. No work fails for want of an index."""
    if recall(key)[:1] == [(path, axes)]:
        return
    with suppress(OSError):
        page = _page_of(key)
        page.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Appending needs no lock, and a batch's workers all write at once.
        with page.open("a", encoding="ascii") as file:
            file.write(json.dumps([key, str(path), axes]) + "\n")


def recall(key: str) -> list[Remembered]:
    """What the index has under `key`, the newest first."""
    found, start = [], json.dumps([key])[:-1]
    with suppress(OSError), _page_of(key).open(encoding="ascii", errors="replace") as file:
        for line in (line for line in file if line.startswith(start)):
            with suppress(ValueError, TypeError):
                _, path, axes = json.loads(line)
                found.append(Remembered(Path(path), axes))
    return list(dict.fromkeys(reversed(found)))


def remember_images(case: Case) -> None:
    """Note the file that the case's images were read from, if they were."""
    if case.images_digest and case.geometry.source:
        remember(case.images_digest, case.geometry.source.path)


def find_images(labels: Path, case: Case, more: Iterable[Path] = ()) -> tuple[Cine, Case] | None:
    """The very images of the `case` saved at `labels`, and the case laid on them; or None.

    It looks where they were when the case was saved, in any `more` paths, and beside the labels.
    """
    if case.images_digest is None:
        return None
    labels = labels.absolute()
    known = [each.path for each in recall(case.images_digest)]
    # In a folder that was copied whole, the copy comes before the original.
    copies = [labels.with_name(path.name) for path in known if path.name]
    copies = [path for path in copies if os.path.isfile(path)]  # noqa: PTH113
    tried = set()
    for path in chain(copies, known, more, _beside(labels)):
        if path not in tried and (found := images_at(path, case)):
            return found
        tried.add(path)
    return None


def images_at(path: Path, case: Case) -> tuple[Cine, Case] | None:
    """The case's own images among the cines of `path`, and the case laid on them; or None."""
    try:
        entries = reading.list_cines(path)
    except CinetrackError:
        return None
    for entry in (each for each in entries if math.prod(each.shape) == case.labels.size):
        for cine in _readings(path, entries, entry.number, case):
            with suppress(CinetrackError):
                placed = place_case(case, cine, name=path.name)
                remember_images(placed)
                return cine, placed
    return None


def _readings(path: Path, entries: list[CineEntry], number: int, case: Case) -> Iterator[Cine]:
    """The cine as it opens, then with any other axes that give it the case's shape."""
    try:
        cine = reading.open_entry(path, entries, number)
    except CinetrackError:
        return
    yield cine
    for order in _ORDERS:
        with suppress(CinetrackError):
            if (other := arranging.with_axes(cine, order)).shape == case.labels.shape:
                yield other


def _page_of(key: str) -> Path:
    """One of 256 files, so that a large cohort makes neither a long one nor very many."""
    page = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()[:2]
    return user_folder() / _INDEX / f"{page}.jsonl"


def _beside(labels: Path) -> Iterator[Path]:
    """What may be a cine in the labels' folder, the names most like theirs first."""

    def unlikeness(path: Path) -> int:
        return -len(os.path.commonprefix([path.name, labels.name]))  # noqa: RUF071

    def may_be_cine(path: Path) -> bool:
        with suppress(OSError, CinetrackError):
            if path.is_dir():
                return _holds_dicom(path)
            return path.name.lower().endswith((*reading.SUFFIXES, ".zip")) and not has_record(path)
        return False

    ranked = sorted(_listed(labels.parent), key=unlikeness)
    yield from islice(filter(may_be_cine, ranked), _MOST_BESIDE)
    if _holds_dicom(labels.parent):
        yield labels.parent


def _holds_dicom(folder: Path) -> bool:
    """Directly: a search to any depth could take in a whole disk."""
    with suppress(OSError):
        paths = islice(_listed(folder), _MOST_LISTED)
        return any(path.is_file() and is_dicom_file(path) for path in paths)
    return False


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.glob("[!.]*"))
    return []
