"""NIfTI-1 and NIfTI-2, plain or gzipped."""

import gzip
import math
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, frames_of
from cinetrack.io import grid
from cinetrack.io.refusals import Unreadable, check_size
from cinetrack.motion.result import Motion
from cinetrack.notes import Note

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
_MENDED = Note("The affine has unit scale, so the spacing is taken from pixdim.", "mended-affine")


def read(path: Path) -> Cine:
    """The file's own axes are kept: data[t, k, j, i] is its voxel (i, j, k, t)."""
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if gzipped else file
        header = _read_header(stream)
        most_bytes = path.stat().st_size * (_BEST_GZIP_RATIO if gzipped else 1)
        data = _read_pixels(stream, header, most_bytes)
        # gzip checks its sum only on reaching the end.
        stream.read(1)
    frames, slices = data.shape[:2]
    units, description = int(header["xyzt_units"]), header["descrip"].item().decode("latin-1")
    affine, pixdim, mended = _placement(header)
    mm = _MM_PER_UNIT.get(units & _SPACE_BITS, 1.0)
    to_mm = np.diag([mm, mm, mm, 1])
    affine = None if affine is None else to_mm @ affine
    spacing = None
    if pixdim is not None:
        measured = to_mm @ np.diag([*pixdim, 1]) if affine is None else affine
        spacing = grid.spacing_of(measured, slices > 1 and _NO_STEP not in description)
    ms = _MS_PER_UNIT.get(units & _TIME_BITS)
    step_ms = None if ms is None else float(f"{header['pixdim'][4] * ms:.7g}")
    interval, dropped = grid.believable_interval(step_ms, frames, description)
    source, notes = grid.Source(path, scale_mended=mended), (_MENDED,) * mended + dropped
    return Cine(data, spacing, interval, affine=affine, source=source, notes=notes)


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
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    interval = geometry.frame_interval_ms if is_series else None
    header.set_xyzt_units(
        "unknown" if geometry.spacing_mm is None else "mm", "unknown" if interval is None else "sec"
    )
    remarks = []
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


def _read_header(stream: Any) -> Any:
    import nibabel

    kinds: list[Any] = [nibabel.Nifti1Header, nibabel.Nifti2Header]
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in kinds:
        if kind.may_contain_header(start):
            # nibabel's checks would turn a pixdim of 0 into a spacing of 1.
            return kind(start[: kind.sizeof_hdr], check=False)
    raise Unreadable("it has no NIfTI header: it is empty, cut off or of another format")


def _read_pixels(stream: Any, header: Any, most_bytes: int) -> Array:
    from nibabel.volumeutils import array_from_file

    if header["intent_name"].item() == _MOTION.encode():
        raise Unreadable("it holds displacements, not images")
    sizes = [*header.get_data_shape(), 1, 1, 1]
    later = [size for size in sizes[3:] if size != 1]
    if len(later) > 1:
        raise Unreadable(f"it has more axes than x, y, z and time: {header.get_data_shape()}")
    dtype = header.get_data_dtype()
    if dtype.kind == "c":
        raise Unreadable("its pixels are complex numbers; save their magnitude")
    shape = (*(later or [1]), *sizes[2::-1])
    check_size(shape, dtype.itemsize, shape[2:])
    offset = max(header.get_data_offset(), header.single_vox_offset)
    # nibabel would first take all the memory that a damaged header asks for.
    if offset + math.prod(shape) * dtype.itemsize > most_bytes:
        raise Unreadable("it is cut off before its last pixel")
    data: Array = array_from_file(shape, dtype, stream, offset, order="C", mmap=False)
    if dtype.names:
        return np.stack([data[channel] for channel in "RGB"], axis=-1)
    data = data.astype(dtype.newbyteorder("="), copy=False)
    slope, intercept = header.get_slope_inter()
    if slope is None or (slope, intercept) == (1, 0):
        return data
    return np.asarray(data.astype(np.result_type(data.dtype, np.float32)) * slope + intercept)


def _placement(header: Any) -> tuple[Array | None, Array | None, bool]:
    """The affine; the steps, if they are a measurement; and whether the affine was mended."""
    pixdim = np.abs(header["pixdim"][1:4]).astype(float)
    given = np.isfinite(pixdim) & (pixdim > 0)
    one_slice = header["dim"][0] < 3 or header["dim"][3] == 1
    has_pixdim = given[:2].all() and (given[2] or one_slice)
    pixdim[~given] = 1
    has_unit = int(header["xyzt_units"]) & _SPACE_BITS in _MM_PER_UNIT
    # All ones with no unit is what programs write when they have no spacing.
    steps = pixdim if has_pixdim and (has_unit or (pixdim != 1).any()) else None

    if header["sform_code"] > 0 and grid.is_usable(sform := header.get_sform()):
        if not np.allclose(grid.steps_of(sform), 1, atol=1e-4):
            return sform, grid.steps_of(sform), False
        if steps is not None and not np.allclose(pixdim, 1, atol=1e-4):
            return grid.with_steps(sform, pixdim), steps, True
        return sform, steps, False
    if header["qform_code"] > 0:
        header["pixdim"][:4] = (-1 if header["pixdim"][0] < 0 else 1, *pixdim)
        if grid.is_usable(qform := header.get_qform()):
            return qform, steps, False
    return None, steps, False
