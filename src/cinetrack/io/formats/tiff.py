"""TIFF, with ImageJ's or OME's calibration."""

from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.axes import MOST_CHANNELS, Axes
from cinetrack.cine import Array, Cine, Geometry, Spacing, frames_of
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.refusals import Unreadable, check_size


def find(path: Path) -> list[CineEntry]:
    """One cine a channel. A stack with one unnamed or uncalibrated axis is a time series."""
    from tifffile import PHOTOMETRIC, TIFF, TiffFile

    with TiffFile(path) as file:
        if not file.series:
            raise Unreadable("it is cut off before its first image")
        series = max(file.series, key=lambda series: series.size)
        plane = (series.keyframe.imagelength, series.keyframe.imagewidth)
        check_size(series.shape, series.dtype.itemsize, plane)
        _check_whole(file, series)
        if series.keyframe.compression in TIFF.DECOMPRESSORS:
            data = series.asarray()
        else:
            data = _decoded_by_pillow(path, series)
        spacing, interval = _calibration(file, series)
        is_rgb = series.keyframe.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    names = series.axes
    if is_rgb and "S" in names:
        data, names = np.moveaxis(data, names.index("S"), -1)[..., :3], names.replace("S", "")
    order = _axis_order(names, data.shape, has_step=bool(spacing and spacing[0]))
    frames, slices, _, _ = Axes(order).cine_shape(data.shape)
    if spacing and slices == 1:
        spacing = (None, *spacing[1:])
    interval = interval if frames > 1 else None
    channels = data.shape[order.index("C")] if "C" in order else 1
    entries = []
    for channel in range(channels):
        cine = Cine(Axes(order, channel).to_cine(data), spacing, interval, source=grid.Source(path))
        entries.append(CineEntry.of(cine, f"channel {channel}" if channels > 1 else "TIFF"))
    return entries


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


def _check_whole(file: Any, series: Any) -> None:
    """tifffile reads what is left of a cut-off stack, and only logs the loss."""
    stated = (file.imagej_metadata or {}).get("images", 0)
    planes = series.size // series.keyframe.size
    file.filehandle.seek(file.pages.next_page_offset)
    ends_well = file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
    if not ends_well or planes < stated or any(page is None for page in series.pages):
        raise Unreadable("it is cut off before its last image")


def _decoded_by_pillow(path: Path, series: Any) -> Array:
    """For LZW and JPEG, which tifffile decodes only with the large imagecodecs package."""
    from PIL import Image

    planes = []
    with Image.open(path) as picture:
        for page in series.pages:
            picture.seek(page.index)
            planes.append(np.asarray(picture))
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
