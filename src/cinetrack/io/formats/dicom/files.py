"""Finding DICOM files by their content, in a folder or a zip, and parsing them."""

import io
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

from cinetrack.io.refusals import MAX_BYTES, MAX_FILES, Unreadable

if TYPE_CHECKING:
    from pydicom import Dataset
    from pydicom.uid import UID

SUFFIXES = (".dcm", ".dicom", ".ima")
#: Segmentation Storage, and Label Map Segmentation Storage, for which pydicom has no name.
SEGMENTATIONS = {"1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7"}

#: Takes a file's name; gives None for a file that neither is DICOM nor is named as if it were.
Parser = Callable[[str], "Dataset | None"]

_MAGIC_END = 132
#: A smaller file is parsed in memory, which is quicker; a larger one keeps its pixels on disk.
_LARGE_BYTES = 2**20


def _is_dicom(start: bytes) -> bool:
    """Whether a file with these first 132 bytes is DICOM; old ones have no preamble."""
    headless = start[:2] in (b"\x02\x00", b"\x08\x00") and start[2:3] < b"\x20"
    return start[128:_MAGIC_END] == b"DICM" or (headless and start[3:4] == b"\x00")


def is_dicom_file(path: Path) -> bool:
    with path.open("rb") as file:
        return _is_dicom(file.read(_MAGIC_END))


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def may_hold_dicom(path: Path) -> bool:
    return path.is_dir() or is_zip(path) or (path.is_file() and is_dicom_file(path))


def files_under(folder: Path) -> Iterator[Path]:
    """Every file at any depth, but for hidden ones, such as the "._" twins that macOS leaves.

    A subfolder that cannot be listed counts as a file, so that it is named as unreadable.
    """
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        try:
            if path.is_file():
                yield path
            elif path.is_dir() and not _leads_back(path):
                yield from files_under(path)
        except PermissionError:
            yield path


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))


def names_in(root: Path) -> list[str]:
    """The names that `parsing(root)` takes."""
    if is_zip(root):
        with zipfile.ZipFile(root) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
        if (unpacked := sum(member.file_size for member in members)) > MAX_BYTES:
            raise Unreadable(
                f"it is too large: it unpacks to {unpacked / 2**30:.1f} GiB, and the limit is "
                f"{MAX_BYTES // 2**30} GiB"
            )
        if any(member.flag_bits & 1 for member in members):
            raise Unreadable("it is locked with a password; unpack it first")
        names = [each.filename for each in members if not Path(each.filename).name.startswith(".")]
    elif root.is_dir():
        names = [str(path.relative_to(root)) for path in islice(files_under(root), MAX_FILES + 1)]
    else:
        names = [root.name]
    if len(names) > MAX_FILES:
        raise Unreadable(f"it holds more than the limit of {MAX_FILES:,} files; open one study")
    return sorted(set(names))


@contextmanager
def parsing(root: Path) -> Iterator[Parser]:
    """A parser of the files in `root`. A zip is read in memory, so it never writes anything."""
    from pydicom.config import disable_value_validation

    # pydicom would warn of every invalid UID and date, which anonymisers leave in each file.
    with disable_value_validation(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        if is_zip(root):
            with zipfile.ZipFile(root) as archive:
                yield lambda name: _parse(archive.open(name), in_memory=True)
        else:
            folder = root if root.is_dir() else root.parent
            yield lambda name: _parse((folder / name).open("rb"))


def kind_of(dataset: "Dataset") -> "UID":
    """Its SOP class."""
    from pydicom.uid import UID

    return UID(dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID") or "")


def _parse(file: IO[bytes], in_memory: bool = False) -> "Dataset | None":
    from pydicom import dcmread, uid

    with file:
        if not _is_dicom(file.read(_MAGIC_END)):
            if file.name.lower().endswith(SUFFIXES):
                raise Unreadable("it is empty, cut off or not DICOM")
            return None
        file.seek(0)
        if in_memory or os.fstat(file.fileno()).st_size < _LARGE_BYTES:
            dataset = dcmread(io.BytesIO(file.read()), force=True)
        else:
            dataset = dcmread(file, defer_size=_LARGE_BYTES // 2, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset
