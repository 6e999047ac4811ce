"""The cases of a cohort, from a list, or from a folder by the names of its files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cinetrack.axes import cine_order
from cinetrack.cohort.inputs import TABLE_NAME, CaseInputs, Faulty, bare_name, folder_name
from cinetrack.cohort.lists import cases_listed
from cinetrack.errors import CinetrackError
from cinetrack.io.formats import acdc, pairs, video
from cinetrack.io.refusals import reading

_SEED_WORDS = {"seed", "seeds"}
#: These name the seed only where none of the above does: beside a seed, they are an earlier result.
_LABEL_WORDS = {"gt", "label", "labels", "mask", "masks", "seg", "segmentation"}
_CINE_WORDS = {"cine", "4d", "image", "images", "img", "frames", "dicom"}
_ROLE_WORDS = sorted(_SEED_WORDS | _LABEL_WORDS | _CINE_WORDS)
_ROLE_ENDING = re.compile(rf"(^|[-_. ])({'|'.join(_ROLE_WORDS)})$", re.IGNORECASE)
#: Files that hold a whole cine or seed, where a DICOM file or a picture may be one of many.
_VOLUMES = (".nii", ".nii.gz", ".hdr", ".hdr.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".mat", ".par")
_WHOLE_FILES = (*_VOLUMES, *(suffix for suffix in video.SUFFIXES if suffix != ".gif"), ".zip")
_NOT_IMAGES = {".json", ".cfg", ".txt", ".md", ".csv", ".xlsx", ".pdf", ".db", ".ini"}
#: The pixels of a MetaImage or a NRRD, which need not be named as their header is.
_RAW_DATA = {".raw", ".zraw"}


def find_cases(
    source: Path, out: Path, axes: str | None = None
) -> tuple[list[CaseInputs | Faulty], list[str]]:
    """The cases of a folder or a list, with paths that hold on any worker, and notes on them.

    `axes` are for the cases that have none of their own.
    """
    axes = None if axes is None else cine_order(axes)
    if source.resolve() in (out, out / TABLE_NAME):
        raise CinetrackError(f"{source} would be written over. Choose another output folder.")
    with reading(source):
        if source.is_dir():
            cases, notes = list(_cases_in(source.resolve(), out)), list[str]()
        else:
            cases, notes = cases_listed(source.absolute())
    if not cases:
        raise CinetrackError(f"{source} holds no cases. Each needs a cine.")
    taken = set()
    for place, case in enumerate(cases):
        # Windows and macOS do not tell upper from lower case, nor macOS an accent's two forms.
        folder = unicodedata.normalize("NFC", folder_name(case.name)).casefold()
        if folder in taken:
            cases[place] = Faulty(case.name, "An earlier case has this name. Give each its own.")
        elif isinstance(case, CaseInputs):
            cases[place] = case._replace(axes=case.axes or axes)
        taken.add(folder)
    return cases, notes


def _cases_in(folder: Path, out: Path) -> Iterator[CaseInputs | Faulty]:
    """A case for each subfolder, and for each pair of files such as `a.nii` and `a_seed.nii`."""
    if case := _acdc_case(folder.name, folder):
        yield case
        return
    groups = defaultdict(list)
    for entry in _entries(folder):
        is_folder = entry.is_dir()
        if is_folder and (entry == out or (entry / TABLE_NAME).exists()):
            continue
        groups[entry.name if is_folder else _ROLE_ENDING.sub("", bare_name(entry))].append(entry)
    if own := groups.pop("", None):
        # Its folder of DICOM files or of frames is no case.
        for name in [name for name in groups if name.lower() in _ROLE_WORDS]:
            own += groups.pop(name)
        yield _case_of(folder.name, own, None)
    for name, entries in groups.items():
        # Where the folder is itself a case, its other files are that case's.
        if own and not entries[0].is_dir():
            continue
        if len(entries) == 1 and entries[0].is_dir():
            try:
                yield _case_of(name, _entries(entries[0]), entries[0])
            except OSError as error:
                yield Faulty(name, f"Cannot read {entries[0]}: {error.strerror}.")
        elif len(entries) > 1 or _is_whole(entries[0]) or _named(entries, _SEED_WORDS):
            yield _case_of(name, entries, None)


def _entries(folder: Path) -> list[Path]:
    shown = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    images = (entry for entry in shown if entry.suffix.lower() not in _NOT_IMAGES | _RAW_DATA)
    return sorted(entry for entry in images if not pairs.header_of(entry))


def _named(paths: list[Path], words: set[str]) -> list[Path]:
    """Those with any of these `words` in their name."""
    return [path for path in paths if words.intersection(re.split(r"[-_. ]", path.name.lower()))]


def _is_whole(path: Path) -> bool:
    return path.name.lower().endswith(_WHOLE_FILES)


def _acdc_case(name: str, folder: Path) -> CaseInputs | None:
    labels = acdc.labels_in(folder)
    # A copy without the whole cine has the images of the labelled frames.
    kept = [path for path in labels if path.with_name(path.name.replace("_gt.", ".")).exists()]
    images = acdc.cine_in(folder) or (folder if kept[1:] else None)
    return CaseInputs(name, images, folder) if images and labels else None


def _case_of(name: str, entries: list[Path], folder: Path | None) -> CaseInputs | Faulty:
    """Tell the seed from the cine among a case's `entries`, which fill `folder` if there is one."""
    if folder and (case := _acdc_case(name, folder)):
        return case
    seeds = _named(entries, _SEED_WORDS) or _named(entries, _LABEL_WORDS)
    others = [entry for entry in entries if not _named([entry], _SEED_WORDS | _LABEL_WORDS)]
    cines = _named(others, {"cine"}) or _named(others, _CINE_WORDS) or others
    if folder and len(cines) > 1 and not any(map(_is_whole, others)):
        cines = [folder]
    elif sum(path.is_dir() for path in cines) == len(cines) - 1:
        # A file beside folders was converted from them, and the seed was drawn on it.
        cines = list(filter(_is_whole, cines)) or cines

    if not cines:
        return Faulty(
            name, f"It has no cine beside {seeds[0].name}." if seeds else "It has no cine."
        )
    for role, paths in ("seed", seeds), ("cine", cines):
        if len(paths) > 1:
            candidates = " or ".join(path.name for path in paths[:3])
            verb = "Leave" if _named(paths, {role}) else "Put"
            advice = f'{verb} "{role}" in the name of only one, or list the cases in a CSV file.'
            return Faulty(name, f"Its {role} could be {candidates}. {advice}")
    return CaseInputs(name, cines[0], seeds[0] if seeds else None)
