"""NRRD and MetaImage, with 3D Slicer's sequences and segmentations."""

import gzip
import re
from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.axes import Axes
from cinetrack.cine import Array, Cine, Geometry, frames_of
from cinetrack.io import grid
from cinetrack.io.refusals import Unreadable, check_size
from cinetrack.labels import paint_overlapping

_NRRD_TYPES = {"float32": "float", "float64": "double"}
_MOST_HEADER_BYTES = 2**20


def read(path: Path) -> Cine:
    """A fourth axis, or the list axis of a sequence, is time."""
    import SimpleITK

    itk: Any = SimpleITK
    fields = _nrrd_fields(path)
    reader = itk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if fields else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    sizes, components = reader.GetSize(), reader.GetNumberOfComponents()
    value_bytes = itk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    check_size((*sizes, components), value_bytes, sizes[:2])
    if len(sizes) > 4:
        raise Unreadable(f"it has more axes than x, y, z and time: {sizes}")
    data = itk.GetArrayFromImage(reader.Execute())
    data = data.reshape(*(1,) * (4 - len(sizes)), *sizes[::-1], components)
    is_segmentation = "Segment0_ID" in fields
    if components == 1:
        data = data[..., 0]
    elif is_segmentation:
        data = _flattened_layers(data, fields)
    elif _is_colour(data, fields):
        data = data[..., :3]
    elif len(data) == 1:
        data = np.ascontiguousarray(Axes("ZYXT").to_cine(data[0]))
    else:
        raise Unreadable(f"it has {components} values a voxel as well as a time axis")

    affine = _affine(reader)
    unit = next((unit for unit in _words(fields, "space units") if unit in grid.MM_PER_UNIT), None)
    # ITK and Slicer write a spacing of 1 where they have none, and never give a unit.
    axis_aligned = np.count_nonzero(affine[:3, :3].round(6)) == 3
    calibrated = unit or not axis_aligned or not np.allclose(grid.steps_of(affine), 1)
    # That is how `write_nrrd` says that the slice step is unknown.
    no_step = fields.get("space units", "").startswith('"mm" "mm" ""')
    affine[:3] *= grid.MM_PER_UNIT[unit or "mm"]
    spacing = grid.spacing_of(affine, data.shape[1] > 1 and not no_step) if calibrated else None
    step_ms = _time_step_ms(reader, fields)
    interval, notes = grid.believable_interval(step_ms, len(data), fields.get("content", ""))
    source = grid.Source(path, cropped=is_segmentation)
    return Cine(data, spacing, interval, affine=affine, source=source, notes=notes)


def write_nrrd(path: Path, data: Array, geometry: Geometry) -> None:
    """Write (t, z, y, x) or one (z, y, x) volume; `*.seq.nrrd` is a sequence for 3D Slicer.

    ITK's writer can give neither units nor a list axis, so the short header is written here.
    """
    affine = grid.LPS_TO_RAS @ grid.affine_to_write(geometry)
    vectors = affine[:3].T.tolist()
    units = ['"mm"' if step else '""' for step in (geometry.spacing_mm or [None] * 3)[::-1]]
    interval = geometry.frame_interval_ms
    frames = len(data)
    if data.ndim == 4 and not path.name.lower().endswith(".seq.nrrd"):
        vectors = [[*vector, 0] for vector in vectors]
        vectors.insert(3, [0, 0, 0, interval or 1])
        space, kinds = "space dimension: 4", "domain domain domain time"
        units.append('"ms"' if interval else '""')
    else:
        space, kinds = "space: left-posterior-superior", "domain domain domain"
    *directions, origin = (f"({','.join(map(repr, vector))})" for vector in vectors)
    sequence = []
    if data.ndim > len(directions):
        data, kinds, directions = np.moveaxis(data, 0, -1), f"list {kinds}", ["none", *directions]
        times = " ".join(f"{frame * (interval or 1):g}" for frame in range(frames))
        sequence = [
            f'labels: "{"time" if interval else "frame"}" "" "" ""',
            f'units: "{"ms" if interval else ""}" "" "" ""',
            "axis 0 index type:=numeric",
            f"axis 0 index values:={times}",
        ]
    header = [
        "NRRD0005",
        f"type: {_NRRD_TYPES.get(data.dtype.name, data.dtype.name)}",
        f"dimension: {data.ndim}",
        space,
        f"sizes: {' '.join(map(str, data.shape[::-1]))}",
        f"space directions: {' '.join(directions)}",
        f"kinds: {kinds}",
        *[f"content: {grid.TIMED}"] * bool(interval and data.ndim == 4),
        "endian: little",
        "encoding: gzip",
        f"space origin: {origin}",
        f"space units: {' '.join(units)}",
        *sequence,
    ]
    with path.open("wb") as file:
        file.write(("\n".join(header) + "\n\n").encode())
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as stream:
            for part in frames_of(data):
                stream.write(np.asarray(part, data.dtype.newbyteorder("<")).tobytes())


def _nrrd_fields(path: Path) -> dict[str, str]:
    """The header's text fields, several of which ITK does not pass on; none for MetaImage."""
    with path.open("rb") as file:
        start = file.read(_MOST_HEADER_BYTES)
    if not start.startswith(b"NRRD"):
        return {}
    header = re.split(rb"\r?\n\r?\n", start, maxsplit=1)[0].decode("latin-1")
    return dict(re.findall(r"^([^#:\n]+):[ =](.*?)\r?$", header, re.MULTILINE))


def _words(fields: dict[str, str], name: str) -> list[str]:
    return fields.get(name, "").replace('"', " ").lower().split()


def _is_colour(data: Array, fields: dict[str, str]) -> bool:
    """Whether the header says so, or a voxel has three or four bytes that are no sequence."""
    kinds = " ".join(_words(fields, "kinds"))
    could_be = data.shape[-1] in (3, 4) and data.dtype == np.uint8 and "list" not in kinds
    return "color" in kinds or could_be


def _flattened_layers(layers: Array, fields: dict[str, str]) -> Array:
    """Slicer puts overlapping segments on layers, whose label values may clash."""
    segments = [key[: -len("_ID")] for key in fields if re.fullmatch(r"Segment\d+_ID", key)]
    values = [int(fields.get(f"{segment}_LabelValue", 1)) for segment in segments]
    numbers = values if len(set(values)) == len(values) else range(1, len(values) + 1)
    labels = np.zeros(layers.shape[:-1], np.min_scalar_type(max(numbers)))
    on_layer = [int(fields.get(f"{segment}_Layer", at)) for at, segment in enumerate(segments)]
    for plane in np.ndindex(labels.shape[:2]):
        masks = (layers[plane][..., at] == its for at, its in zip(on_layer, values, strict=True))
        paint_overlapping(labels[plane], zip(numbers, masks, strict=True))
    return labels


def _affine(reader: Any) -> Array:
    axes = reader.GetDimension()
    spatial = min(axes, 3)
    steps = np.reshape(reader.GetDirection(), (axes, axes)) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:spatial, :spatial] = steps[:spatial, :spatial]
    affine[:spatial, 3] = reader.GetOrigin()[:spatial]
    if not grid.is_usable(affine):
        raise Unreadable("its first three axes do not span space")
    # ITK has turned the space that a NRRD names into LPS.
    return np.asarray(grid.LPS_TO_RAS @ affine)


def _time_step_ms(reader: Any, fields: dict[str, str]) -> float | None:
    units = _words(fields, "units") + _words(fields, "space units")
    ms = next((grid.MS_PER_UNIT[unit] for unit in units if unit in grid.MS_PER_UNIT), None)
    if ms is None:
        return None
    if reader.GetDimension() == 4:
        return float(reader.GetSpacing()[3] * ms)
    for axis in (0, 3):
        values = _words(fields, f"axis {axis} index values")
        if len(values) > 1 and fields.get(f"axis {axis} index type") == "numeric":
            return (float(values[-1]) - float(values[0])) / (len(values) - 1) * ms
    return None
