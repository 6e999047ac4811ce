"""TIFF, with ImageJ's or OME's calibration."""

from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.io.entries import CineEntry
from cinetrack.io.refusals import Unreadable, check_size

#: ImageJ's word for a stack that was never given axes is channels; no image has more than these.
_MOST_CHANNELS = 4


def find(path: Path) -> list[CineEntry]:
    """One cine a channel. A stack with one unnamed or uncalibrated axis is a time series."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        if not file.series:
            raise Unreadable("it is cut off before its first image")
        series = max(file.series, key=lambda series: series.size)
        plane = (series.keyframe.imagelength, series.keyframe.imagewidth)
        check_size(series.shape, series.dtype.itemsize, plane)
        _check_whole(file, series)
        if series.keyframe.compression in tifffile.TIFF.DECOMPRESSORS:
            data = series.asarray()
        else:
            data = _decoded_by_pillow(path, series)
        spacing, interval = _calibration(file, series)
        is_rgb = series.keyframe.photometric in (2, 6)
    channels = _in_order(data, series.axes, is_rgb, has_step=bool(spacing and spacing[0]))
    if spacing and channels.shape[2] == 1:
        spacing = (None, *spacing[1:])
    interval = interval if channels.shape[1] > 1 else None
    return [
        CineEntry.of(
            Cine(channel, spacing, interval, source=grid.Source(path)),
            f"channel {index}" if len(channels) > 1 else "TIFF",
        )
        for index, channel in enumerate(channels)
    ]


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
    tifffile.imwrite(
        path,
        data,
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


def _in_order(data: Array, axes: str, is_rgb: bool, has_step: bool) -> Array:
    """(channel, t, z, y, x), and the colour last."""
    colour = is_rgb and "S" in axes
    if colour:
        data, axes = np.moveaxis(data, axes.index("S"), -1)[..., :3], axes.replace("S", "")
    leading = [axis for axis, name in enumerate(axes) if name not in "YX"]
    roles = {axes[axis]: axis for axis in leading if axes[axis] in "CTZ"}
    if len(leading) == 1:
        few = data.shape[leading[0]] <= _MOST_CHANNELS
        if not (("Z" in roles and has_step) or ("C" in roles and few)):
            roles = {}
    for axis in leading:
        if axis not in roles.values():
            free = [role for role in "TZC" if role not in roles]
            if not free:
                raise Unreadable(f"it has more axes than time, slice and channel: {axes}")
            roles[free[0]] = axis
    order = [roles[role] for role in "CTZ" if role in roles]
    data = np.moveaxis(data, order, range(len(order)))
    return np.expand_dims(data, [at for at, role in enumerate("CTZ") if role not in roles])


def _calibration(file: Any, series: Any) -> tuple[Spacing | None, float | None]:
    """A resolution with neither ImageJ's nor OME's unit is a printer's 72 dpi, not a spacing."""
    if file.is_ome:
        from xml.etree import ElementTree

        images = ElementTree.fromstring(file.ome_metadata).findall("{*}Image/{*}Pixels")
        pixels = images[min(file.series.index(series), len(images) - 1)].attrib
        step, row, column = (
            _measure(pixels.get(name), pixels.get(f"{name}Unit", "um"), grid.MM_PER_UNIT)
            for name in ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX")
        )
        time, time_unit = pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
    else:
        imagej = file.imagej_metadata or {}
        unit = imagej.get("unit")
        step = _measure(imagej.get("spacing"), imagej.get("zunit", unit), grid.MM_PER_UNIT)
        across, down = (series.keyframe.tags.valueof(f"{axis}Resolution") for axis in "XY")
        column = _measure(across and across[1] / across[0], unit, grid.MM_PER_UNIT)
        row = _measure(down and down[1] / down[0], imagej.get("yunit", unit), grid.MM_PER_UNIT)
        time, time_unit = imagej.get("finterval"), imagej.get("tunit", "s")
    return (step, row, column) if row and column else None, _measure(
        time, time_unit, grid.MS_PER_UNIT
    )


def _measure(value: Any, unit: Any, factors: dict[str, float]) -> float | None:
    factor = factors.get(str(unit).lower())
    return float(value) * factor if factor and value and 0 < float(value) < np.inf else None
