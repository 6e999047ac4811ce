"""The headers and pixels of NRRD and MetaImage files, before any meaning is given to their axes.

ITK is not used: it refuses a time axis beside three of space, and on Windows any path that is not
ASCII.
"""

import bz2
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.io.formats.unzipping import gzip, zlib
from cinetrack.io.refusals import MAX_FILES, Unreadable, check_size

_MOST_HEADER_BYTES = 2**22
#: The C names of either format that NumPy does not know, or takes for another size.
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"long": "i4", "ulong": "u4", "longlong": "i8", "ulonglong": "u8"},
    **{"float": "f4", "double": "f8"},
}
_UNPACKERS: dict[str, Any] = {
    "raw": lambda file: file,
    **dict.fromkeys(["gz", "gzip"], gzip.open),
    **dict.fromkeys(["bz2", "bzip2"], bz2.open),
}
_TEXT_ENCODINGS = ("ascii", "text", "txt")
#: What takes a space that NRRD names to LPS, by the space's initials.
_TO_LPS = {"ras": (-1, -1, 1), "las": (1, -1, 1)}


class Axis(NamedTuple):
    """What a header says of one axis."""

    size: int
    #: NRRD's word, such as "domain", "time", "list" or "rgb-color".
    kind: str
    #: One step along it, in LPS, with any fourth number for time. None if it is not in space.
    step: Array | None
    unit: str = ""
    label: str = ""


class Raster(NamedTuple):
    """The `axes` are listed fastest first, as in the header, so `data` has them in reverse."""

    data: Array
    axes: list[Axis]
    origin: Array
    fields: dict[str, str]


def read(path: Path) -> Raster:
    """Whichever of the two formats the file is."""
    with path.open("rb") as file:
        is_nrrd = file.read(4) == b"NRRD"
        file.seek(0)
        return (_read_nrrd if is_nrrd else _read_metaimage)(file, path)


def words(fields: dict[str, str], name: str) -> list[str]:
    """A field's words in lower case, of which one in quotes may be empty."""
    return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', fields.get(name, "").lower())]


def _read_nrrd(file: Any, path: Path) -> Raster:
    lines = _header_lines(file, last=rb"\r?\n")
    pairs = (re.match(r"([^#:]+):[ =](.*)", line) for line in lines)
    fields = {pair[1]: pair[2].strip() for pair in pairs if pair}
    sizes = _numbers(fields, "sizes", int)
    if not sizes or "type" not in fields:
        raise Unreadable("it is cut off in its header")
    steps, origin = _nrrd_placement(fields, len(sizes))
    kinds, units, labels = (
        words(fields, name) + [""] * len(sizes) for name in ("kinds", "units", "labels")
    )
    space_units = iter(words(fields, "space units"))
    axes = [
        Axis(size, kind, step, ("" if step is None else next(space_units, "")) or unit, label)
        for size, kind, step, unit, label in zip(sizes, kinds, steps, units, labels, strict=False)
    ]

    def field(name: str, default: str = "") -> str:
        return fields.get(name) or fields.get(name.replace(" ", ""), default)

    storage = _Storage(
        _dtype(fields["type"], field("endian") == "big"),
        field("encoding", "raw").lower(),
        int(field("line skip", "0")),
        int(field("byte skip", "0")),
    )
    listed = [line for line in lines[1:] if line and ":" not in line and line[0] != "#"]
    files = _data_files(path, field("data file"), listed)
    return Raster(storage.read(file, files, axes), axes, origin, fields)


def _nrrd_placement(fields: dict[str, str], count: int) -> tuple[list[Array | None], Array]:
    if "space directions" not in fields:
        spacings = _numbers(fields, "spacings") or [1.0] * count
        kinds = words(fields, "kinds") or ["domain"] * count
        ways = iter(np.eye(5))
        in_space = [kind in ("domain", "space", "time", "none", "???") for kind in kinds]
        steps = np.nan_to_num(spacings, nan=1.0)
        # Time takes none of the directions of space.
        vectors = [
            step * (np.eye(5)[3] if kind == "time" else next(ways)) if is_in else None
            for step, kind, is_in in zip(steps, kinds, in_space, strict=True)
        ]
        starts = zip(np.nan_to_num(_numbers(fields, "axis mins")), vectors, strict=False)
        parts = (start * np.sign(np.abs(way)) for start, way in starts if way is not None)
        return vectors, sum(parts, np.zeros(5))[:3]
    space = fields.get("space", "").lower()
    initials = "".join(word[:1] for word in space.split("-")) if "-" in space else space

    def vector(text: str) -> Array:
        numbers = np.r_[np.array(text.strip("()").split(","), float), 0, 0]
        numbers[:3] *= _TO_LPS.get(initials[:3], 1)
        return np.asarray(numbers)

    given = re.findall(r"\([^)]*\)|none", fields["space directions"])
    given += ["none"] * (count - len(given))
    directions = [None if text == "none" else vector(text) for text in given]
    return directions, vector(fields.get("space origin", "0"))[:3]


def _read_metaimage(file: Any, path: Path) -> Raster:
    lines = _header_lines(file, last=rb"\s*ElementDataFile\b.*\n?")
    fields = {name.strip(): text.strip() for name, _, text in (it.partition("=") for it in lines)}
    sizes = _numbers(fields, "DimSize", int)
    if not sizes or not {"ElementType", "ElementDataFile"} <= fields.keys():
        raise Unreadable("it has no NRRD or MetaImage header: it is cut off or of another format")

    def first_of(*names: str) -> list[float]:
        return next((_numbers(fields, name) for name in names if name in fields), [])

    def says(*names: str) -> bool:
        return any(fields.get(name, "")[:1] in ("T", "t", "1") for name in names)

    count = len(sizes)
    turn = first_of("TransformMatrix", "Rotation", "Orientation") or np.eye(count)
    spacings = first_of("ElementSpacing", "ElementSize") + [1.0] * count
    steps = np.pad(np.reshape(turn, (count, count)), [(0, 0), (0, 2)])
    axes = [Axis(size, "domain", steps[at] * spacings[at]) for at, size in enumerate(sizes)]
    if (channels := int(fields.get("ElementNumberOfChannels", 1))) > 1:
        axes.insert(0, Axis(channels, "vector", None))
    is_text = "BinaryData" in fields and not says("BinaryData")
    storage = _Storage(
        _dtype(fields["ElementType"], says("BinaryDataByteOrderMSB", "ElementByteOrderMSB")),
        "text" if is_text else "zlib" if says("CompressedData") else "raw",
        skipped_bytes=int(fields.get("HeaderSize", 0)),
    )
    named = fields["ElementDataFile"]
    listed = _header_lines(file) if named.startswith("LIST") else []
    files = _data_files(path, "" if named.upper() == "LOCAL" else named, listed)
    origin = np.r_[first_of("Offset", "Position", "Origin"), 0, 0, 0][:3]
    return Raster(storage.read(file, files, axes), axes, origin, fields)


def _header_lines(file: Any, last: bytes = b"") -> list[str]:
    """Up to the line that matches `last`, where `file` is left."""
    lines = []
    while line := file.readline(_MOST_HEADER_BYTES):
        if file.tell() >= _MOST_HEADER_BYTES:
            raise Unreadable("it has no NRRD or MetaImage header that ends in its first 4 MiB")
        lines.append(line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n"))
        if re.fullmatch(last, line):
            break
    return lines


def _numbers(fields: dict[str, str], name: str, kind: type = float) -> list[Any]:
    return [kind(word) for word in fields.get(name, "").split()]


def _dtype(name: str, is_big_endian: bool) -> np.dtype[Any]:
    """Of NRRD's "unsigned short int" or "uint16_t", or MetaImage's "MET_USHORT"."""
    word = re.sub(r"^met_|_array$|_t$|\bsigned |(?<=[tg]) int$", "", name.lower())
    word = re.sub("[ _]", "", word.replace("unsigned", "u"))
    if word not in _TYPES and not re.fullmatch(r"u?int(8|16|32|64)", word):
        raise Unreadable(f"its pixels are of the type {name}, which is no number")
    return np.dtype(_TYPES.get(word, word)).newbyteorder(">" if is_big_endian else "<")


def _data_files(header: Path, named: str, listed: list[str]) -> list[Path]:
    """The files that hold the pixels: one, a list, or a name with numbers. None, if its own."""
    if named.startswith("LIST"):
        names = [line.strip() for line in listed if line.strip()]
    elif match := re.fullmatch(r"(.*%\d{0,2}d.*?) (-?\d+) (-?\d+) (-?\d+)( \d+)?", named):
        first, last, step = map(int, match.groups()[1:4])
        numbers = range(first, last + (1 if step > 0 else -1), step)
        names = [match[1] % number for number in numbers[:MAX_FILES]]
    else:
        names = [named] if named else []
    files = [header.parent / name.replace("\\", "/") for name in names]
    if missing := next((file for file in files if not file.is_file()), None):
        raise Unreadable(f"its pixels are in {missing.name}, which is missing")
    return files


class _Storage(NamedTuple):
    """How the pixels are kept. To skip -1 bytes is to take them from the end of the file."""

    dtype: np.dtype[Any]
    encoding: str
    skipped_lines: int = 0
    skipped_bytes: int = 0

    def read(self, own: Any, files: Sequence[Path], axes: list[Axis]) -> Array:
        shape = [axis.size for axis in axes[::-1]]
        in_space = [axis.size for axis in axes if axis.step is not None]
        check_size(shape, self.dtype.itemsize, in_space[:2])
        data = np.empty(math.prod(shape), self.dtype)
        if not files:
            self._fill(data, own)
        for part, path in zip(np.split(data, len(files) or 1), files, strict=False):
            with path.open("rb") as file:
                self._fill(part, file)
        return data.reshape(shape).astype(self.dtype.newbyteorder("="), copy=False)

    def _fill(self, part: Array, file: Any) -> None:
        for _ in zip(range(self.skipped_lines), file, strict=False):
            pass
        if self.encoding in _TEXT_ENCODINGS:
            values = file.read().replace(b",", b" ").split()
            part[:] = np.array(values[: part.size], float)
            return
        if self.encoding == "zlib":
            file.seek(max(self.skipped_bytes, 0), io.SEEK_CUR)
            # One byte more, so that it reaches the sum at the end and checks it.
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
            file = io.BytesIO(unpacker.decompress(file.read(), part.nbytes + 1))
        elif self.encoding not in _UNPACKERS:
            raise Unreadable(f"its encoding is {self.encoding}; save it as raw or gzip")
        elif self.skipped_bytes < 0 and self.encoding == "raw":
            file.seek(max(file.tell(), file.seek(0, io.SEEK_END) - part.nbytes))
        else:
            file = _UNPACKERS[self.encoding](file)
            file.seek(max(self.skipped_bytes, 0), io.SEEK_CUR)
        if file.readinto(part.view(np.uint8)) < part.nbytes:
            raise Unreadable("it is cut off before its last pixel")
        file.read(1)
