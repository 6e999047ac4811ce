"""Opening a file or folder: which format it is, and which of its cines."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.io import arranging
from cinetrack.io.atomic import PathLike, expanded
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats import (
    acdc,
    itk,
    matlab,
    nifti,
    numbered,
    others,
    pairs,
    parrec,
    pictures,
    tiff,
    video,
)
from cinetrack.io.formats.dicom import files as dicom_files
from cinetrack.io.refusals import Unreadable, reading
from cinetrack.notes import Note
from cinetrack.wording import first_few

Finder = Callable[[Path], list[CineEntry]]


def _one_cine(kind: str, read_file: Callable[[Path], Cine]) -> Finder:
    def find(path: Path) -> list[CineEntry]:
        cine = read_file(path)
        return [CineEntry.of(replace(cine, notes=cine.notes + acdc.notes_of(path)), kind)]

    return find


_FINDERS: dict[tuple[str, ...], Finder] = {
    (".nii", ".nii.gz"): _one_cine("NIfTI", nifti.read),
    nifti.PAIR_SUFFIXES: _one_cine("NIfTI or Analyze pair", nifti.read),
    (".nrrd", ".nhdr"): _one_cine("NRRD", itk.read),
    (".mha", ".mhd"): _one_cine("MetaImage", itk.read),
    (".png", ".jpg", ".jpeg", ".bmp"): _one_cine("picture", pictures.read_picture),
    video.SUFFIXES: _one_cine("video", video.read),
    (".tif", ".tiff"): tiff.find,
    (".mat",): matlab.find,
    (".par",): parrec.find,
}
#: Of every format but DICOM, which is known by its content.
SUFFIXES = tuple(suffix for suffixes in _FINDERS for suffix in suffixes)

Paths = PathLike | Sequence[PathLike]


def read(path: Paths, series: int | str | None = None, *, axes: str | None = None) -> Cine:
    """Open a cine.

    Parameters
    ----------
    path
        A file, a folder, a zip of DICOM, a list of files, or a name in which `{frame}`
        stands for the number of each frame's file.
    series
        Of several cines, the number that `list_cines` gives it, or a part of its description.
        Without it the largest opens, and its notes say so; of several patients, none does.
    axes
        What the file's axes are, where its header is silent or wrong: "TYX" for one slice over
        time, "ZYX" for a volume, "YXT" for time at the other end of the array. They are in the
        order that napari shows; "XYT" and the like are taken in a NIfTI or NRRD header's order.
    """
    return open_entry(path, list_cines(path), series, axes)


def list_cines(path: Paths) -> list[CineEntry]:
    """Every cine in a file or folder, the largest first."""
    root, names = root_of(path)
    with reading(root):
        if names:
            entries = _find_dicom(root, names) or _numbered_entries(list(map(Path, names)))
        else:
            entries = _find(root)
        if not entries:
            advice = "; unpack any other kind of file first" * (root.suffix.lower() == ".zip")
            if names:
                advice = ", nor numbered frames; open the files one at a time"
            raise Unreadable(f"it holds no DICOM images{advice}")
    return [replace(entry, number=number) for number, entry in enumerate(entries, 1)]


def open_entry(
    path: Paths, entries: list[CineEntry], series: int | str | None = None, axes: str | None = None
) -> Cine:
    """`read`, for a caller that has listed the path's `entries` already."""
    root, _ = root_of(path)
    entry = _choose(root, entries, series)
    rest = [other for other in entries if other is not entry]
    if entry.fault:
        whole = [other.summary for other in rest if not other.fault]
        instead = f" These open as `series`: {first_few(whole)}." if whole else ""
        raise CinetrackError(f"Cannot read {root}: {entry.fault}.{instead}")
    with reading(root):
        cine = entry.load()
    if axes is not None:
        cine = arranging.with_axes(cine, axes)
    notes = cine.notes
    if rest:
        chosen = f"Of {len(entries)} cines, opened {entry.summary}. `cinetrack info` lists all."
        notes = (Note(chosen, "series-chosen"), *notes)
    return replace(cine, notes=notes, source=replace(cine.source, path=root, series=entry.number))


def root_of(path: Paths) -> tuple[Path, list[str] | None]:
    """The absolute path to open, and the files to keep to, if a list was given."""
    paths = [path] if isinstance(path, str) or not isinstance(path, Sequence) else path
    absolute = [expanded(each).absolute() for each in paths]
    if not absolute:
        raise CinetrackError("No file was given to read.")
    first = absolute[0]
    if absolute[1:]:
        return first.parent, [str(each) for each in absolute]
    is_index = first.name.upper() in ("DICOMDIR", acdc.INFO.upper()) and first.is_file()
    return (first.parent if is_index else first), None


def _choose(root: Path, entries: list[CineEntry], series: int | str | None) -> CineEntry:
    if series is None and entries[0].patient:
        raise CinetrackError(
            f"{root} holds the images of {len({each.patient for each in entries})} patients, and "
            "`cinetrack info` says who they are. Choose a cine as `series`: "
            f"{first_few([each.summary for each in entries], 20)}."
        )
    if series is None:
        return entries[0]
    wanted = str(series).strip().casefold()
    matches = [entry for entry in entries if str(entry.number) == wanted]
    if not matches and not (wanted.isdecimal() and len(wanted) < 3):
        # A part of a name or an ID may be another person's whole one.
        whole = re.compile(rf"(?<![^ ]){re.escape(wanted)}(?![^ ,])")
        matches = [each for each in entries if whole.search((each.patient or "").casefold())]
        matches = matches or [each for each in entries if wanted in each.description.casefold()]
    if len(matches) != 1:
        raise CinetrackError(
            f"{root} has {len(matches) or 'no'} cines that match {series!r}. Give the number of "
            f"one of these: {first_few([each.summary for each in matches or entries], 20)}."
        )
    return matches[0]


def _find(path: Path) -> list[CineEntry]:
    if path.is_dir():
        return _find_in_folder(path)
    if numbered.FRAME in path.name and (files := numbered.matching(path)):
        return [_numbered_entry(path.name, files)]
    if not path.exists():
        raise Unreadable("there is no such file or folder")
    if not path.is_file() or not path.stat().st_size:
        raise Unreadable("it is empty")
    path = pairs.header_of(path) or path
    name = path.name.lower()
    for suffixes, find in _FINDERS.items():
        if name.endswith(suffixes):
            entries = find(path)
            return [_with_axes_judged(entry, now=len(entries) == 1) for entry in entries]
    if name.endswith((".zip", *dicom_files.SUFFIXES)) or dicom_files.is_dicom_file(path):
        return _find_dicom(path)
    raise Unreadable(
        others.described(path)
        or f"it is not DICOM, and its name ends in none of {' '.join(SUFFIXES)}; save it as one "
        "of those, or give its pixels to cinetrack.Cine(array) in Python"
    )


def _with_axes_judged(entry: CineEntry, now: bool) -> CineEntry:
    """Only the pixels can tell, so an entry that is not read `now` is listed as it is stored."""
    if now and not entry.fault:
        return CineEntry.of(arranging.as_images_show(entry.load()), entry.description)
    return replace(entry, load=lambda: arranging.as_images_show(entry.load()))


def _find_dicom(root: Path, names: list[str] | None = None) -> list[CineEntry]:
    from cinetrack.io.formats.dicom import study

    return study.find(root, names)


def _find_in_folder(folder: Path) -> list[CineEntry]:
    if cine := acdc.cine_in(folder):
        return _find(cine)
    if entries := _find_dicom(folder):
        return entries
    known = [path for path in folder.glob("[!.]*") if path.name.lower().endswith(SUFFIXES)]
    if entries := _numbered_entries(known):
        return entries
    if not known and (other := others.described(folder)):
        raise Unreadable(other)
    inside = known or [path for path in folder.glob("[!.]*") if path.is_dir()]
    hint = f"; open one of {first_few(sorted(path.name for path in inside))}" if inside else ""
    raise Unreadable(f"it holds neither DICOM images nor numbered pictures{hint}")


def _numbered_entries(paths: list[Path]) -> list[CineEntry]:
    whole_cines = (".mat", ".par", *video.SUFFIXES)
    frames = (path for path in paths if path.suffix.lower() not in whole_cines)
    return [_numbered_entry(*sequence) for sequence in numbered.sequences(frames).items()]


def _numbered_entry(name: str, files: dict[int, Path]) -> CineEntry:
    """Each file is a frame, or a slice if the first plainly holds time."""
    plain = read(files[min(files)])
    first = arranging.as_stored(plain)
    are_slices = first.shape[1] == plain.shape[0] > 1

    def load() -> Cine:
        cine = numbered.read(files, first, lambda path: arranging.as_stored(read(path)))
        return arranging.as_guessed(cine, "ZTYX") if are_slices else cine

    frames, slices = (len(files), first.shape[1])[:: -1 if are_slices else 1]
    return CineEntry(name, (frames, slices, *first.shape[2:]), load, numbered.fault_of(files))
