"""Finding DICOM files by their content, in a folder or a zip, and parsing them."""

import io
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cinetrack.io.refusals import MAX_BYTES, MAX_FILES, Unreadable, check_file_count

if TYPE_CHECKING:
    from pydicom import Dataset

SUFFIXES = (".dcm", ".dicom", ".ima")

#: Takes a file's name; gives None for a file that is not DICOM.
Parser = Callable[[str], "Dataset | None"]

_MAGIC_END = 132
_META_GROUP = 0x0002
#: A smaller file is parsed in memory, which is quicker; a larger one keeps its pixels on disk.
_LARGE_BYTES = 2**20


def is_dicom(start: bytes) -> bool:
    """Whether a file with these first 132 bytes is DICOM; old ones have no preamble."""
    headless = start[:2] in (b"\x02\x00", b"\x08\x00") and start[2:3] < b"\x20"
    return start[128:_MAGIC_END] == b"DICM" or (headless and start[3:4] == b"\x00")


def is_dicom_file(path: Path) -> bool:
    with path.open("rb") as file:
        return is_dicom(file.read(_MAGIC_END))


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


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
    check_file_count(len(names))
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
                yield lambda name: _parse_member(archive, name)
        else:
            folder = root if root.is_dir() else root.parent
            yield lambda name: _parse_file(folder / name)


def _parse_file(path: Path) -> "Dataset | None":
    with path.open("rb") as file:
        if not is_dicom(file.read(_MAGIC_END)):
            return None
        file.seek(0)
        if os.fstat(file.fileno()).st_size < _LARGE_BYTES:
            return _parse_in_memory(file.read())
        return _parse(file, _LARGE_BYTES // 2)


def _parse_member(archive: zipfile.ZipFile, name: str) -> "Dataset | None":
    with archive.open(name) as file:
        if not is_dicom(start := file.read(_MAGIC_END)):
            return None
        return _parse_in_memory(start + file.read())


def _parse_in_memory(content: bytes) -> "Dataset":
    """`dcmread` spends a third of its time on allowances that the usual file does not need."""
    from pydicom import dataset, filereader, uid

    buffer = io.BytesIO(content)
    if content[128:_MAGIC_END] == b"DICM":
        buffer.seek(_MAGIC_END)
        elements = filereader.data_element_generator(
            buffer, False, True, stop_when=lambda tag, *_: tag >> 16 != _META_GROUP
        )
        meta = dataset.FileMetaDataset({element.tag: element for element in elements})
        syntax = meta.get("TransferSyntaxUID")
        if syntax in (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian):
            parsed = filereader.read_dataset(buffer, syntax == uid.ImplicitVRLittleEndian, True)
            parsed.file_meta = meta
            return parsed
        buffer.seek(0)
    return _parse(buffer, None)


def _parse(file: Any, defer_size: int | None) -> "Dataset":
    from pydicom import dcmread, uid

    dataset = dcmread(file, defer_size=defer_size, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset
