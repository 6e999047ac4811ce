"""NIfTI-1, NIfTI-2 and Analyze 7.5: one file or a pair, plain or gzipped."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from zlib_ng import gzip_ng

from cinetrack.cine import Array, Cine, Geometry, frames_of
from cinetrack.io import grid
from cinetrack.io.formats.pairs import pixels_of
from cinetrack.io.refusals import Unreadable, check_size, real_pixels
from cinetrack.motion.result import Motion
from cinetrack.notes import Note

PAIR_SUFFIXES = (".hdr", ".hdr.gz")

#: By the codes in the header's `xyzt_units`.
_MM_PER_UNIT = {1: 1000.0, 2: 1.0, 3: 0.001}
_MS_PER_UNIT = {8: 1000.0, 16: 1.0, 24: 0.001}
_SPACE_BITS, _TIME_BITS = 0b000111, 0b111000
#: The most that gzip can shrink anything.
_BEST_GZIP_RATIO = 1032
#: A header has one unit for all three axes, so a missing slice step is told in its description.
_NO_STEP = "slice step unknown"
#: The name of the intent of a saved motion, whose three components are no frames.
_MOTION = "displacement"
#: The code of a form that leads to another image's space. Those above it are templates'.
_ALIGNED = 2
_MENDED = Note(
    "The affine has unit scale or a template's, so the spacing is taken from pixdim.",
    "mended-affine",
)
_TEMPLATE = Note(
    "The sform is scaled to another space, so the spacing is the scanner's, from the qform.",
    "template-sform",
)


def read(path: Path) -> Cine:
    """The file's own axes are kept: data[t, k, j, i] is its voxel (i, j, k, t)."""
    is_pair = path.name.lower().endswith(PAIR_SUFFIXES)
    with _opened(path) as (stream, most_bytes):
        header = _read_header(stream, is_pair)
        if not is_pair:
            data = _read_pixels(stream, header, most_bytes, header.single_vox_offset)
    if is_pair:
        with _opened(pixels_of(path, "a NIfTI or Analyze", ".img", ".img.gz")) as (stream, most):
            data = _read_pixels(stream, header, most, 0)
    data, notes = real_pixels(data)
    frames, slices = data.shape[:2]
    description = header["descrip"].item().decode("latin-1")
    units = int(_field(header, "xyzt_units"))
    mm = _MM_PER_UNIT.get(units & _SPACE_BITS, 1.0)
    if "vox_units" in header:
        mm = grid.MM_PER_UNIT.get(header["vox_units"].item().decode("latin-1").strip(" ."), 1.0)
    to_mm = np.diag([mm, mm, mm, 1])
    affine, pixdim, placed = _placement(header)
    affine = None if affine is None else to_mm @ affine
    spacing = None
    if pixdim is not None:
        measured = to_mm @ np.diag([*pixdim, 1]) if affine is None else affine
        spacing = grid.spacing_of(measured, slices > 1 and _NO_STEP not in description)
    step = float(header["pixdim"][4])
    if ms := _MS_PER_UNIT.get(units & _TIME_BITS):
        interval, timed = grid.believable_interval(float(f"{step * ms:.7g}"), frames, description)
    else:
        # Any other unit, such as Hz, is not one of time.
        is_time = not units & _TIME_BITS
        interval, timed = grid.unitless_interval(step if is_time else None, frames, description)
    is_stack = frames == 1 < slices
    source = grid.Source(
        path,
        scale_mended=_MENDED in placed,
        order="ZYX" if is_stack else "TZYX",
        names_axes=not is_stack or grid.SLICED in description,
        forms=tuple(grid.Form(to_mm @ form.affine, form.code) for form in _two_forms(header)),
    )
    return Cine(data, spacing, interval, affine=affine, source=source, notes=notes + placed + timed)


def write(path: Path, data: Any, geometry: Geometry) -> None:
    """Write (t, z, y, x) or one (z, y, x) volume. What is not known gets no unit."""
    _write(path, _header(data.shape, data.dtype, geometry, len(data.shape) == 4), frames_of(data))


def write_motion(path: Path, motion: Motion, frames: Sequence[int]) -> None:
    """Write the displacements of `frames` as ITK keeps a field: (x, y, z, t, 3), in LPS."""
    geometry = motion.cine.geometry
    _, count, rows, columns = geometry.shape
    # ITK would read a field of one slice as 2D, and lose its place in the patient.
    slices = range(count) if count > 1 else (0, 0)
    header = _header((3, len(frames), len(slices), rows, columns), "f4", geometry, len(frames) > 1)
    header.set_intent("vector", name=_MOTION)
    steps = (grid.LPS_TO_RAS @ grid.affine_to_write(geometry))[:3, 1::-1]
    planes = (
        np.einsum("a,ayx->yx", along, motion.displacement(t, z))
        for along, t, z in product(steps.astype(np.float32), frames, slices)
    )
    _write(path, header, planes)


def _header(shape: tuple[int, ...], dtype: Any, geometry: Geometry, is_series: bool) -> Any:
    import nibabel

    affine = grid.affine_to_write(geometry)
    fits_nifti1 = max(shape) <= np.iinfo(np.int16).max
    kind: Any = nibabel.Nifti1Header if fits_nifti1 else nibabel.Nifti2Header
    header = kind()
    header.set_data_shape(shape[::-1])
    header.set_data_dtype(dtype)
    forms: Any = getattr(geometry.source, "forms", ())
    if not any(np.allclose(form.affine, affine, atol=1e-3) for form in forms):
        forms = [(affine, "scanner")] * 2
    header.set_qform(*forms[0])
    header.set_sform(*forms[1])
    interval = geometry.frame_interval_ms if is_series else None
    header.set_xyzt_units(
        "unknown" if geometry.spacing_mm is None else "mm", "unknown" if interval is None else "sec"
    )
    remarks = [grid.SLICED] * (geometry.shape[1] > 1 and not (is_series and shape[-4] > 1))
    if geometry.spacing_mm and geometry.spacing_mm[0] is None and geometry.shape[1] > 1:
        remarks.append(_NO_STEP)
    if interval is not None:
        header["pixdim"][4] = interval / 1000
        remarks.append(grid.TIMED)
    header["descrip"] = ", ".join(remarks)
    return header


def _write(path: Path, header: Any, parts: Iterable[Array]) -> None:
    """The pixels come in `parts`, since nibabel's images would hold a long series whole."""
    import nibabel

    with nibabel.openers.Opener(str(path), "wb") as file:
        header.write_to(file)
        for part in parts:
            file.write(np.asarray(part, header.get_data_dtype()).tobytes())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, int]]:
    """A file's content, unzipped if need be, and the most bytes that it can have."""
    with path.open("rb") as file:
        gzipped = file.read(3) == b"\x1f\x8b\x08"
        file.seek(0)
        stream = gzip_ng.open(file) if gzipped else file  # type: ignore[no-untyped-call]
        yield stream, path.stat().st_size * (_BEST_GZIP_RATIO if gzipped else 1)
        # gzip checks its sum only on reaching the end.
        stream.read(1)


def _read_header(stream: Any, is_pair: bool) -> Any:
    import nibabel

    kinds: list[Any] = [nibabel.Nifti1Header, nibabel.Nifti2Header]
    kinds += [nibabel.Spm2AnalyzeHeader] * is_pair
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in kinds:
        if kind.may_contain_header(start):
            # nibabel's checks would turn a pixdim of 0 into a spacing of 1.
            return kind(start[: kind.sizeof_hdr], check=False)
    names = "NIfTI or Analyze" if is_pair else "NIfTI"
    raise Unreadable(f"it has no {names} header: it is empty, cut off or of another format")


def _field(header: Any, name: str) -> Any:
    """0 for what Analyze does not have."""
    return header[name] if name in header else 0  # noqa: SIM401


def _read_pixels(stream: Any, header: Any, most_bytes: int, least_offset: int) -> Array:
    from nibabel.volumeutils import array_from_file

    if _field(header, "intent_name") == _MOTION.encode():
        raise Unreadable("it holds displacements, not images")
    sizes = [*header.get_data_shape(), 1, 1, 1]
    later = [size for size in sizes[3:] if size != 1]
    if len(later) > 1:
        raise Unreadable(f"it has more axes than x, y, z and time: {header.get_data_shape()}")
    dtype = header.get_data_dtype()
    shape = (*(later or [1]), *sizes[2::-1])
    check_size(shape, dtype.itemsize, shape[2:])
    offset = max(header.get_data_offset(), least_offset)
    # nibabel would first take all the memory that a damaged header asks for.
    if offset + math.prod(shape) * dtype.itemsize > most_bytes:
        raise Unreadable("it is cut off before its last pixel")
    data: Array = array_from_file(shape, dtype, stream, offset, order="C", mmap=False)
    if dtype.names:
        return np.stack([data[channel] for channel in "RGB"], axis=-1)
    data = data.astype(dtype.newbyteorder("="), copy=False)
    slope, intercept = header.get_slope_inter()
    if slope is None or (slope, intercept) in ((1, 0), (1, None)):
        return data
    return np.asarray(
        data.astype(np.result_type(data.dtype, np.float32)) * slope + (intercept or 0)
    )


def _placement(header: Any) -> tuple[Array | None, Array | None, tuple[Note, ...]]:
    """The affine; the steps, if they are a measurement; and a note if the sform's are not used."""
    pixdim = np.abs(header["pixdim"][1:4]).astype(float)
    given = np.isfinite(pixdim) & (pixdim > 0)
    one_slice = header["dim"][0] < 3 or header["dim"][3] == 1
    has_pixdim = given[:2].all() and (given[2] or one_slice)
    pixdim[~given] = 1
    has_unit = int(_field(header, "xyzt_units")) & _SPACE_BITS in _MM_PER_UNIT
    # All ones with no unit is what programs write when they have no spacing.
    steps = pixdim if has_pixdim and (has_unit or (pixdim != 1).any()) else None

    qform, sform = _form(header, "qform"), _form(header, "sform")
    if sform is None:
        return qform and qform.affine, steps, ()
    scale = grid.steps_of(sform.affine)
    is_unit = np.allclose(scale, 1, atol=1e-4)
    if steps is not None and not np.allclose(scale, pixdim, rtol=1e-3 * (not is_unit), atol=1e-4):
        if not is_unit and _two_forms(header):
            return qform and qform.affine, steps, (_TEMPLATE,)
        if is_unit or sform.code > _ALIGNED:
            return grid.with_steps(sform.affine, pixdim), steps, (_MENDED,)
    return sform.affine, steps if is_unit else scale, ()


def _form(header: Any, name: str) -> grid.Form | None:
    if (code := int(_field(header, f"{name}_code"))) <= 0:
        return None
    if name == "qform":
        header = header.copy()
        steps = np.abs(np.nan_to_num(header["pixdim"][1:4], posinf=0, neginf=0))
        header["pixdim"][:4] = (-1 if header["pixdim"][0] < 0 else 1, *np.where(steps, steps, 1))
    try:
        affine = header.get_qform() if name == "qform" else header.get_sform()
    except ValueError:
        # Its quaternion is no rotation.
        return None
    return grid.Form(affine, code) if grid.is_usable(affine) else None


def _two_forms(header: Any) -> tuple[grid.Form, ...]:
    """The qform and the sform, if the sform leads on to another image's or a template's space."""
    if not 0 < _field(header, "qform_code") < _field(header, "sform_code"):
        return ()
    qform, sform = _form(header, "qform"), _form(header, "sform")
    if qform is None or sform is None or np.allclose(qform.affine, sform.affine, atol=1e-3):
        return ()
    # An sform of unit scale that the qform does not have is a placeholder.
    is_unit = [np.allclose(grid.steps_of(form.affine), 1, atol=1e-4) for form in (qform, sform)]
    return () if is_unit == [False, True] else (qform, sform)
