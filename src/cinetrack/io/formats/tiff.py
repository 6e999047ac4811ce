"""TIFF, with ImageJ's or OME's calibration."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.axes import MOST_CHANNELS, Axes
from cinetrack.cine import Array, Cine, Geometry, Spacing, frames_of
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.formats.pictures import MOST_LABEL_COLOURS
from cinetrack.io.refusals import Unreadable, check_size


def find(path: Path) -> list[CineEntry]:
    """One cine for each image and channel, the largest first."""
    from tifffile import TiffFile

    with TiffFile(path) as file:
        if not file.series:
            raise Unreadable("it is cut off before its first image")
        # Pages that were joined by another program may each say that they are the whole image.
        if not (file.is_imagej and _planes_in(file) == 1 < len(file.pages)):
            return _entries(file, path)
    with TiffFile(path, is_imagej=False) as file:
        return _entries(file, path)


def _entries(file: Any, path: Path) -> list[CineEntry]:
    images = defaultdict(list)
    _check_whole(file)
    for series in file.series:
        # A program that writes a frame at a time makes a series of each.
        is_own = file.is_ome and series.size > series.keyframe.size
        images[id(series) if is_own else (series.shape, series.dtype)].append(series)
    largest_first = sorted(images.values(), key=lambda parts: -len(parts) * parts[0].size)
    kept = [parts for parts in largest_first if not parts[0].keyframe.is_reduced] or largest_first
    entries = []
    for parts in kept:
        title = (parts[0].name if file.is_ome and kept[1:] else "") or "TIFF"
        entries += _channels(file, parts, title, path, is_alone=len(kept) == 1)
    return entries


def _channels(
    file: Any, parts: list[Any], title: str, path: Path, is_alone: bool
) -> list[CineEntry]:
    """The cines of the series that are the `parts` of one image."""
    from tifffile import PHOTOMETRIC, TiffFile

    first = parts[0]
    names, shape = first.axes, first.shape
    if parts[1:]:
        names, shape = f"Q{names}", (len(parts), *shape)
    plane = (first.keyframe.imagelength, first.keyframe.imagewidth)
    check_size(shape, first.dtype.itemsize, plane)
    spacing, interval = _calibration(file, first)
    is_rgb = "S" in names and first.keyframe.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    colour_axis = names.index("S") if is_rgb else len(names)
    lengths = shape[:colour_axis] + shape[colour_axis + 1 :]
    names = names[:colour_axis] + names[colour_axis + 1 :]
    order = _axis_order(names, lengths, has_step=bool(spacing and spacing[0]))
    frames, slices, *_ = cine_shape = Axes(order).cine_shape(lengths)
    if spacing and slices == 1:
        spacing = (None, *spacing[1:])
    source = grid.Source(path)
    if len(order) == 3 and "C" not in order:
        source = grid.Source(path, order=order, names_axes="T" in names or len(parts) > 1)
    places = [file.series.index(series) for series in parts] if not is_alone else []
    pixels = _pixels(path, parts) if is_alone else None

    def load(channel: int) -> Cine:
        data = pixels
        if data is None:
            with TiffFile(path) as again:
                data = _pixels(path, [again.series[place] for place in places])
        data = np.moveaxis(data, colour_axis, -1)[..., :3] if is_rgb else data
        data = Axes(order, channel).to_cine(data)
        cine = Cine(data, spacing, interval if frames > 1 else None, source=source)
        is_inverted = first.keyframe.photometric == PHOTOMETRIC.MINISWHITE
        return _white_high(cine, first.keyframe.bitspersample) if is_inverted else cine

    if "C" not in order:
        return [CineEntry(title, cine_shape, partial(load, 0))]
    prefix = "" if title == "TIFF" else f"{title}, "
    return [
        CineEntry(f"{prefix}channel {channel}", cine_shape, partial(load, channel))
        for channel in range(lengths[order.index("C")])
    ]


def _white_high(cine: Cine, bits: int) -> Cine:
    """A min-is-white image, inverted. ImageJ saves masks so too, and those keep their numbers."""
    values: set[float] = set()
    for frame in cine.data:
        values.update(np.unique(frame).tolist())
        if len(values) > MOST_LABEL_COLOURS:
            black = {"u": 2**bits - 1, "i": -1}.get(frame.dtype.kind, 0)
            source = replace(cine.source, black=black)
            return replace(cine, data=black - cine.data, source=source, notes=(grid.INVERTED,))
    return cine


def _pixels(path: Path, parts: list[Any]) -> Array:
    from tifffile import TIFF

    arrays = [
        series.asarray()
        if series.keyframe.compression in TIFF.DECOMPRESSORS
        else _decoded_by_pillow(path, series)
        for series in parts
    ]
    return np.stack(arrays) if parts[1:] else np.asarray(arrays[0])


def write(path: Path, data: Array, geometry: Geometry) -> None:
    """Write an ImageJ hyperstack, or OME-TIFF if so named or if ImageJ lacks the pixel type."""
    import tifffile

    if data.dtype.name in ("int64", "uint64"):
        raise CinetrackError(f"{path.name}: TIFF cannot hold 64-bit integers. Save NIfTI or NRRD.")
    if data.shape[-1] == 1:
        # tifffile would take that axis for the samples of a pixel, and turn the image.
        raise CinetrackError(f"{path.name}: the image is one pixel wide. Save NIfTI or NRRD.")
    colour = data.ndim == 5
    imagej_types = ["uint8"] if colour else ["uint8", "uint16", "int16", "float32"]
    ome = ".ome." in path.name.lower() or data.dtype.name not in imagej_types
    metadata: dict[str, Any] = {"axes": "TZYXS" if colour else "TZYX"[-data.ndim :]}
    resolution = None
    if geometry.spacing_mm:
        step, row, column = geometry.spacing_mm
        resolution = (1 / column, 1 / row)
        for axis, size in {"X": column, "Y": row, "Z": step}.items():
            if size and ome:
                metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "mm"}
        if not ome:
            metadata |= {"unit": "mm"} | ({"spacing": step} if step else {})
    if (interval := geometry.frame_interval_ms) and data.ndim > 3:
        metadata["TimeIncrement" if ome else "finterval"] = interval / 1000
    page = data.shape[-3 if colour else -2 :]
    tifffile.imwrite(
        path,
        (plane for part in frames_of(data) for plane in part.reshape(-1, *page)),
        shape=data.shape,
        dtype=data.dtype,
        imagej=not ome,
        ome=ome,
        photometric="rgb" if colour else "minisblack",
        resolution=resolution,
        resolutionunit="none",
        metadata=metadata,
        compression="zlib",
        compressionargs={"level": 1},
    )


def _check_whole(file: Any) -> None:
    """tifffile reads what is left of a cut-off stack, and only logs the loss."""
    stated = (file.imagej_metadata or {}).get("images", 0)
    file.filehandle.seek(file.pages.next_page_offset)
    ends_well = file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
    lost = any(page is None for series in file.series for page in series.pages)
    if not ends_well or lost or _planes_in(file) < stated:
        raise Unreadable("it is cut off before its last image")


def _planes_in(file: Any) -> int:
    return sum(series.size // series.keyframe.size for series in file.series)


def _decoded_by_pillow(path: Path, series: Any) -> Array:
    """For LZW and JPEG, which tifffile decodes only with the large imagecodecs package."""
    from PIL import Image
    from tifffile import PHOTOMETRIC

    planes = []
    with Image.open(path) as picture:
        for page in series.pages:
            picture.seek(page.index)
            # Pillow inverts these two modes by itself, and tifffile gives the values as stored.
            is_inverted = series.keyframe.photometric == PHOTOMETRIC.MINISWHITE
            plane = np.asarray(picture)
            planes.append(~plane if is_inverted and picture.mode in ("1", "L") else plane)
    return np.reshape(planes, series.shape).astype(series.dtype)


def _axis_order(names: str, shape: tuple[int, ...], has_step: bool) -> str:
    """tifffile's `names` as an order of `Axes`. Unnamed axes are time, then slice, then channel."""
    if len(names) > 5:
        raise Unreadable(f"it has more axes than time, slice and channel: {names}")
    if len(names) == 3:
        # ImageJ calls the axis of a plain stack slices or channels, whatever it really is.
        if not has_step:
            names = names.replace("Z", "T")
        if "C" in names and shape[names.index("C")] > MOST_CHANNELS:
            names = names.replace("C", "T")
    unused = (letter for letter in "TZC" if letter not in names)
    return "".join(
        name if name in "TZCYX" and name not in names[axis + 1 :] else next(unused)
        for axis, name in enumerate(names)
    )


def _calibration(file: Any, series: Any) -> tuple[Spacing | None, float | None]:
    """A resolution with neither ImageJ's nor OME's unit is a printer's 72 dpi, not a spacing."""
    if file.is_ome:
        from xml.etree import ElementTree

        images = ElementTree.fromstring(file.ome_metadata).findall("{*}Image/{*}Pixels")
        pixels = images[min(file.series.index(series), len(images) - 1)].attrib
        step, row, column = (
            _converted(pixels.get(name), pixels.get(f"{name}Unit", "um"), grid.MM_PER_UNIT)
            for name in ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX")
        )
        time, time_unit = pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
    else:
        imagej = file.imagej_metadata or {}
        unit = imagej.get("unit")
        step = _converted(imagej.get("spacing"), imagej.get("zunit", unit), grid.MM_PER_UNIT)
        across, down = (series.keyframe.tags.valueof(f"{axis}Resolution") for axis in "XY")
        column = _converted(across and across[1] / across[0], unit, grid.MM_PER_UNIT)
        row = _converted(down and down[1] / down[0], imagej.get("yunit", unit), grid.MM_PER_UNIT)
        time, time_unit = imagej.get("finterval"), imagej.get("tunit", "s")
    spacing = (step, row, column) if row and column else None
    return spacing, _converted(time, time_unit, grid.MS_PER_UNIT)


def _converted(value: Any, unit: Any, factors: dict[str, float]) -> float | None:
    factor = factors.get(str(unit).lower())
    return float(value) * factor if factor and value and 0 < float(value) < np.inf else None
