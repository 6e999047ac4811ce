"""The cases of a cohort, from a folder or from a list."""

import unicodedata
from pathlib import Path

from cinetrack.cohort.folders import cases_in
from cinetrack.cohort.inputs import TABLE_NAME, CaseInputs, Faulty, folder_name
from cinetrack.cohort.lists import cases_listed
from cinetrack.errors import CinetrackError
from cinetrack.io.refusals import reading


def find_cases(source: Path, out: Path) -> tuple[list[CaseInputs | Faulty], list[str]]:
    """The cases of a folder or a list, with paths that hold on any worker, and notes on them."""
    if source.resolve() in (out, out / TABLE_NAME):
        raise CinetrackError(f"{source} would be written over. Choose another output folder.")
    with reading(source):
        if source.is_dir():
            cases, notes = list(cases_in(source.resolve(), out)), list[str]()
        else:
            cases, notes = cases_listed(source.absolute())
    if not cases:
        raise CinetrackError(f"{source} holds no cases. Each needs a cine and a seed.")
    taken = set()
    for place, case in enumerate(cases):
        # Windows and macOS do not tell upper from lower case, nor macOS an accent's two forms.
        folder = unicodedata.normalize("NFC", folder_name(case.name)).casefold()
        if folder in taken:
            cases[place] = Faulty(case.name, "An earlier case has this name. Give each its own.")
        taken.add(folder)
    return cases, notes
