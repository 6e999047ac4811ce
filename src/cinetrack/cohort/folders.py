"""Find the cases in a folder, by the names of its files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cinetrack.cohort.case import TABLE_NAME, Case, bare_name
from cinetrack.io.formats import acdc

#: In order of preference: beside a seed, a file called "labels" is some earlier result.
_SEED_WORDS = ({"seed", "seeds"}, {"gt", "label", "labels", "mask", "masks", "seg", "segmentation"})
_CINE_WORDS = {"cine", "4d", "image", "images", "img", "frames", "dicom"}
_ROLE_ENDING = re.compile(
    rf"(^|[-_. ])({'|'.join(sorted(_CINE_WORDS.union(*_SEED_WORDS)))})$",
    re.IGNORECASE,
)
#: Files that hold a whole cine or seed, where a DICOM file or a picture may be one of many.
_WHOLE_FILES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".mat", ".mp4", ".avi", ".zip")
_NOT_IMAGES = (
    ".json",
    ".cfg",
    ".txt",
    ".md",
    ".csv",
    ".xlsx",
    ".pdf",
    ".raw",
    ".zraw",
    ".db",
    ".ini",
)


def cases_in(folder: Path, out: Path) -> Iterator[Case]:
    """A case for each subfolder, and for each pair of files such as `a.nii` and `a_seed.nii`."""
    if acdc.cine_in(folder) and (case := _case_of(folder.name, [], folder)).seed:
        yield case
        return
    groups = defaultdict(list)
    for entry in _entries(folder):
        is_folder = entry.is_dir()
        if is_folder and (entry == out or (entry / TABLE_NAME).exists()):
            continue
        groups[entry.name if is_folder else _ROLE_ENDING.sub("", bare_name(entry))].append(entry)
    if "" in groups:
        # The folder is itself a case, and its other files are that case's.
        yield _case_of(folder.name, groups.pop(""), None)
        groups = defaultdict(
            list, {key: found for key, found in groups.items() if found[0].is_dir()}
        )
    for name, entries in groups.items():
        if len(entries) == 1 and entries[0].is_dir():
            try:
                yield _case_of(name, _entries(entries[0]), entries[0])
            except OSError as error:
                yield Case(name, fault=f"Cannot read {entries[0]}: {error.strerror}.")
        elif len(entries) > 1 or _is_whole(entries[0]) or _words(entries[0]) & _SEED_WORDS[0]:
            yield _case_of(name, entries, None)


def _entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith((".", "__MACOSX"))
        and not entry.name.lower().endswith(_NOT_IMAGES)
    )


def _words(path: Path) -> set[str]:
    return set(re.split(r"[-_. ]", path.name.lower()))


def _is_whole(path: Path) -> bool:
    return path.name.lower().endswith(_WHOLE_FILES)


def _case_of(name: str, entries: list[Path], folder: Path | None) -> Case:
    """Tell the seed from the cine among a case's `entries`, which fill `folder` if there is one."""
    if folder and (images := acdc.cine_in(folder)) and acdc.labels_of(images):
        return Case(name, images, folder)
    ranked = [[entry for entry in entries if _words(entry) & words] for words in _SEED_WORDS]
    seeds = ranked[0] or ranked[1]
    others = [entry for entry in entries if entry not in ranked[0] + ranked[1]]
    cines = [entry for entry in others if _words(entry) & _CINE_WORDS] or others
    if folder and len(cines) > 1 and not any(map(_is_whole, others)):
        cines = [folder]

    fault = None
    if not seeds:
        fault = "It has no seed: no file has seed, labels, mask, seg or gt in its name."
    elif len(seeds) > 1:
        fault = _ambiguous("seed", seeds)
    elif not cines:
        fault = f"It has no cine beside {seeds[0].name}."
    elif len(cines) > 1:
        fault = _ambiguous("cine", cines)
    return Case(name, fault=fault) if fault else Case(name, cines[0], seeds[0])


def _ambiguous(role: str, paths: list[Path]) -> str:
    return (
        f'Its {role} could be {" or ".join(path.name for path in paths[:3])}. Put "{role}" in the '
        "name of only one, or list the cases in a CSV file."
    )
