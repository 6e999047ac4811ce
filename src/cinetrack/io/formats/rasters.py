"""The pixels and axes of NRRD and MetaImage files, before any meaning is given to those axes.

SimpleITK reads them. pynrrd reads the NRRD files that ITK cannot: those with a time axis beside the
axes of their space, and those packed with bzip2.
"""

import locale
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from cinetrack.cine import Array
from cinetrack.io.grid import MS_PER_UNIT
from cinetrack.io.refusals import Unreadable, check_size

#: ITK takes an axis of any other kind for the values of a pixel.
IMAGE_KINDS = ("", "domain", "space", "time", "none", "???")
_TIME_LABELS = ("t", "time", "frame", "phase")
#: What takes a space that NRRD names to LPS, by the space's initials.
_TO_LPS = {"ras": (-1, -1, 1), "las": (1, -1, 1)}
#: A list of the files of pixels, or a name with a number in it.
_SEVERAL_FILES = r"LIST\b|.*%\d*[di]"
_STORAGE_FIELDS = re.compile("dimension|sizes|type|encoding|endian|(line|byte) ?skip|data ?file")

Fields = dict[str, str]


class Axis(NamedTuple):
    """What a header says of one axis."""

    size: int
    #: NRRD's word, such as "domain", "time", "list" or "rgb-color".
    kind: str
    #: One step along it, in LPS, with any fourth number for time. None if it is not in space.
    step: Array | None
    unit: str = ""
    label: str = ""

    @property
    def is_time(self) -> bool:
        return self.kind == "time" or self.unit in MS_PER_UNIT or self.label in _TIME_LABELS


class Raster(NamedTuple):
    """The `axes` are listed fastest first, as in the header, so `data` has them in reverse."""

    data: Array
    axes: list[Axis]
    origin: Array
    #: The header's text, much of which ITK does not pass on.
    fields: Fields


def read(path: Path) -> Raster:
    """Whichever of the two formats the file is."""
    if re.search("[\ud800-\udfff]", str(path)):
        # SimpleITK would end the process.
        raise Unreadable("its path is not valid Unicode; rename the file or its folder")
    with path.open("rb") as file, _utf8_paths():
        is_nrrd = file.read(4) == b"NRRD"
        file.seek(0)
        return (_read_nrrd if is_nrrd else _read_metaimage)(file, path)


def words(fields: Fields, name: str) -> list[str]:
    """A field's words in lower case, of which one in quotes may be empty."""
    return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', fields.get(name, "").lower())]


def _read_nrrd(file: Any, path: Path) -> Raster:
    lines = (line.decode(errors="surrogateescape") for line in takewhile(bytes.strip, file))
    pairs = filter(None, (re.match(r"([^#:]+):([ =])(.*)", line) for line in lines))
    # The names of the format's own fields may be in any case.
    fields = {pair[1] if pair[2] == "=" else pair[1].lower(): pair[3].strip() for pair in pairs}
    named = fields.get("data file") or fields.get("datafile", "")
    _data_file(path, named)
    kinds, units, labels = (
        chain(words(fields, name), repeat("")) for name in ("kinds", "units", "labels")
    )
    sizes = map(int, words(fields, "sizes"))
    axes = [Axis(size, next(kinds), None, next(units), next(labels)) for size in sizes]
    in_image = [at for at, axis in enumerate(axes) if axis.kind in IMAGE_KINDS]
    directions = re.findall(r"\([^)]*\)|none", fields.get("space directions", ""))
    try:
        reader = _itk_reader(path, "NrrdImageIO")
    except RuntimeError:
        if not directions or re.match(_SEVERAL_FILES, named):
            raise
        data = _pynrrd_pixels(file, path, fields)
        steps, origin = _named_space(fields, directions)
    else:
        if fields["encoding"].lower().startswith("bz"):
            data = _pynrrd_pixels(file, path, fields)
        else:
            data = _in_header_order(_itk_pixels(reader), axes, in_image)
        # Without directions each axis has its own coordinate; time's must not be among x, y and z.
        is_time = [axes[at].is_time and not directions for at in in_image]
        vectors, origin = _itk_space(reader, np.argsort(is_time, kind="stable"))
        steps = dict(zip(in_image, vectors, strict=False))

    space_units = iter(words(fields, "space units"))
    for at, step in steps.items():
        if not directions or directions[at] != "none":
            axes[at] = axes[at]._replace(step=step, unit=next(space_units, "") or axes[at].unit)
    # ITK drops the mask of a masked matrix.
    axes = [axis._replace(size=size) for axis, size in zip(axes, data.shape[::-1], strict=True)]
    return Raster(data, axes, origin, fields)


def _in_header_order(data: Array, axes: list[Axis], in_image: list[int]) -> Array:
    """ITK makes one other axis the values of a pixel, a list if need be, and puts any more last."""
    others = [at for at in range(len(axes)) if at not in in_image]
    if not others:
        return data[..., 0]
    values = min(others, key=lambda at: axes[at].kind == "list")
    order = [values, *in_image, *(at for at in others if at != values)]
    return data.T.transpose(np.argsort(order)).T


def _named_space(fields: Fields, directions: list[str]) -> tuple[dict[int, Array], Array]:
    """The steps of the axes that have one, by their place in the header, and the origin."""
    space = fields.get("space", "").lower()
    initials = "".join(word[:1] for word in space.split("-")) if "-" in space else space

    def in_lps(text: str) -> Array:
        vector = np.r_[np.array(text.strip("()").split(","), float), 0, 0]
        vector[:3] *= _TO_LPS.get(initials[:3], 1)
        return np.asarray(vector)

    steps = {at: in_lps(text) for at, text in enumerate(directions) if text != "none"}
    return steps, in_lps(fields.get("space origin", "0"))[:3]


def _pynrrd_pixels(file: Any, path: Path, fields: Fields) -> Array:
    import nrrd

    # It is stricter than ITK about other fields, such as a vector with blanks in it.
    storage = filter(_STORAGE_FIELDS.fullmatch, fields)
    header = nrrd.read_header(["NRRD0005", *(f"{name}: {fields[name]}" for name in storage)])
    # At a byte a value, since pynrrd does not tell the size of a type.
    sizes = header.get("sizes", ())
    check_size(sizes, 1, sizes[:2])
    data: Array = nrrd.read_data(header, file, str(path), index_order="C")
    return data.astype(data.dtype.newbyteorder("="), copy=False)


def _read_metaimage(file: Any, path: Path) -> Raster:
    try:
        reader = _itk_reader(path, "MetaImageIO")
    except RuntimeError as error:
        fault = "it has no NRRD or MetaImage header: it is cut off or of another format"
        raise Unreadable(fault) from error
    fields: Fields = {}
    while "ElementDataFile" not in fields and (line := file.readline()):
        fields.update(re.findall(r"(\w+)[\s=:]+(.*\S)", line.decode(errors="surrogateescape")))
    named = fields.get("ElementDataFile", "")
    numbers = re.fullmatch(r".*%\S* +(-?\d+) +(-?\d+)", named)
    if numbers and int(numbers[2]) - int(numbers[1]) < reader.GetSize()[-1]:
        # ITK would work out a step of 0, divide by it, and end the process.
        raise Unreadable(f'its ElementDataFile gives no step; write "{named} 1"')
    data_file = _data_file(path, named, ".gz", ".Z")

    data = _itk_pixels(reader)
    is_packed = fields.get("CompressedData", "F")[0] in "Tt1" and "HeaderSize" not in fields
    if is_packed and (data_file or named.upper() == "LOCAL"):
        _check_unpacked(data_file.read_bytes() if data_file else file.read(), data)
    steps, origin = _itk_space(reader, np.arange(reader.GetDimension()))
    axes = [Axis(size, "domain", step) for size, step in zip(reader.GetSize(), steps, strict=True)]
    return Raster(data, [Axis(data.shape[-1], "vector", None), *axes], origin, fields)


def _check_unpacked(packed: bytes, pixels: Array) -> None:
    """ITK returns wrong pixels for a damaged MetaImage stream, where zlib raises."""
    # A stream ends in the sum of its content, which nearly always spares unpacking it again.
    if not packed.endswith(zlib_ng.adler32(pixels.data).to_bytes(4)):
        zlib_ng.decompress(packed, zlib_ng.MAX_WBITS | 32)


def _data_file(header: Path, named: str, *endings: str) -> Path | None:
    """The file of pixels, if `named` is one other file. ITK would not say which is missing."""
    if named.upper() in ("", "LOCAL") or re.match(_SEVERAL_FILES, named):
        return None
    files = (header.parent / (named + ending) for ending in ("", *endings))
    if found := next((file for file in files if file.is_file()), None):
        return found
    raise Unreadable(f"its pixels are in {Path(named).name}, which is missing")


def _itk_reader(path: Path, image_io: str) -> Any:
    """A reader that has read the header."""
    import SimpleITK

    itk: Any = SimpleITK
    reader = itk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    sizes = reader.GetSize()
    value_bytes = itk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    check_size((*sizes, reader.GetNumberOfComponents()), value_bytes, sizes[:2])
    return reader


def _itk_pixels(reader: Any) -> Array:
    """With a last axis for the values of a pixel: one, or such as a complex number's two."""
    from SimpleITK import GetArrayFromImage

    try:
        data: Array = GetArrayFromImage(reader.Execute())
    except RuntimeError as error:
        # ITK gives whatever the system's last error was as the reason.
        raise Unreadable("it is damaged or cut off, or a file of its pixels is missing") from error
    return data.view(data.real.dtype).reshape(*reader.GetSize()[::-1], -1)


def _itk_space(reader: Any, coordinates: Array) -> tuple[Array, Array]:
    """A step for each of the image's axes, and the origin, in these of its `coordinates`."""
    count = reader.GetDimension()
    steps = np.reshape(reader.GetDirection(), (count, count)) * reader.GetSpacing()
    vectors = np.pad(np.c_[steps, reader.GetOrigin()][coordinates].T, [(0, 0), (0, 2)])
    return vectors[:-1], vectors[-1, :3]


@contextmanager
def _utf8_paths() -> Iterator[None]:
    """ITK gives the C library a path in UTF-8, which on Windows must be told so."""
    before = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, ".UTF8" if sys.platform == "win32" else before)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_CTYPE, before)
