"""NRRD and MetaImage, with 3D Slicer's sequences and segmentations."""

import gzip
import re
from pathlib import Path
from typing import Any

import numpy as np

from cinetrack.axes import Axes
from cinetrack.cine import Array, Cine, Geometry, frames_of
from cinetrack.io import grid
from cinetrack.io.formats import rasters
from cinetrack.io.formats.rasters import Axis
from cinetrack.io.refusals import Unreadable, real_pixels
from cinetrack.labels import paint_overlapping
from cinetrack.notes import Note

_NRRD_TYPES = {"float32": "float", "float64": "double"}


def read(path: Path) -> Cine:
    """An axis is time if the header calls it so, if it is a sequence's, or if it is the fourth."""
    data, axes, origin, fields = rasters.read(path)
    is_segmentation = "Segment0_ID" in fields
    letters = _letters(axes, data.dtype == np.uint8, is_segmentation)
    named = {letter: axis for letter, axis in zip(letters, axes, strict=True) if letter}
    order = "".join(letters)[::-1]
    data = data.reshape([named[letter].size for letter in order])
    if "C" in order:
        data, order = np.moveaxis(data, order.index("C"), -1), order.replace("C", "")
    data = Axes(order).to_cine(data)
    notes: tuple[Note, ...] = ()
    if "C" in named and named["C"].kind == "complex":
        data, notes = real_pixels(data[..., 0] + 1j * data[..., 1])
    elif "C" in named:
        data = _flattened_layers(data, fields) if is_segmentation else data[..., :3]
    frames, slices = data.shape[:2]

    affine = _affine([named[letter].step if letter in named else None for letter in "XYZ"], origin)
    mm = grid.MM_PER_UNIT.get(named["X"].unit)
    # ITK and Slicer write a spacing of 1 where they have none, and never give a unit.
    axis_aligned = np.count_nonzero(affine[:3, :3].round(6)) == 3
    calibrated = mm or not axis_aligned or not np.allclose(grid.steps_of(affine), 1)
    # That is how `write_nrrd` says that the slice step is unknown.
    no_step = fields.get("space units", "").startswith('"mm" "mm" ""')
    affine[:3] *= mm or 1
    spacing = grid.spacing_of(affine, slices > 1 and not no_step) if calibrated else None
    interval, timed = _interval(axes, letters.index("T"), fields) if frames > 1 else (None, ())
    is_stack = frames == 1 < slices
    is_named = not is_stack or is_segmentation or grid.SLICED in fields.get("content", "")
    source = grid.Source(
        path, cropped=is_segmentation, order="ZYX" if is_stack else "TZYX", names_axes=is_named
    )
    data = np.ascontiguousarray(data)
    return Cine(data, spacing, interval, affine=affine, source=source, notes=notes + timed)


def write_nrrd(path: Path, data: Array, geometry: Geometry, is_labels: bool = False) -> None:
    """Write (t, z, y, x) or one (z, y, x) volume; `*.seq.nrrd` is a sequence for 3D Slicer.

    ITK's writer can give neither units nor a list axis, so the short header is written here.
    """
    affine = grid.LPS_TO_RAS @ grid.affine_to_write(geometry)
    vectors = affine[:3].T.tolist()
    units = ['"mm"' if step else '""' for step in (geometry.spacing_mm or [None] * 3)[::-1]]
    interval = geometry.frame_interval_ms
    frames = len(data)
    is_series = data.ndim == 4 and frames > 1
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
            *["DataNodeClassName:=vtkMRMLLabelMapVolumeNode"] * is_labels,
        ]
    header = [
        "NRRD0005",
        f"type: {_NRRD_TYPES.get(data.dtype.name, data.dtype.name)}",
        f"dimension: {data.ndim}",
        space,
        f"sizes: {' '.join(map(str, data.shape[::-1]))}",
        f"space directions: {' '.join(directions)}",
        f"kinds: {kinds}",
        *[f"content: {grid.TIMED}"] * bool(interval and is_series),
        *[f"content: {grid.SLICED}"] * (not is_series),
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


def _letters(axes: list[Axis], is_bytes: bool, is_segmentation: bool) -> list[str]:
    """The letter of each axis, with C for the parts of a pixel; "" for a spare one of one step."""
    letters: list[str] = []
    for axis in axes:
        is_vector = axis.kind not in ("list", *rasters.IMAGE_KINDS)
        could_be_colour = axis.size in (3, 4) and is_bytes and is_vector
        if axis.is_time:
            wanted = "T"
        elif axis.step is not None:
            wanted = "XYZT"
        elif axis.size == 1:
            wanted = ""
        else:
            is_one_value = "color" in axis.kind or axis.kind == "complex" or could_be_colour
            wanted = "CT" if is_segmentation or is_one_value else "T"
        letter = next((each for each in wanted if each not in letters), "")
        if not letter and axis.size > 1:
            sizes = tuple(each.size for each in axes)
            raise Unreadable(f"it has more axes than x, y, z and time: {sizes}")
        letters.append(letter)
    if "Y" not in letters:
        raise Unreadable("it has fewer than two axes of space, so it is no image")
    return letters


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


def _affine(steps: list[Any], origin: Array) -> Array:
    across, down, up = (None if step is None else step[:3] for step in steps)
    affine = np.eye(4)
    with np.errstate(invalid="ignore"):
        up = grid.normal_to(across, down) if up is None else up
    affine[:3] = np.transpose([across, down, up, origin])
    if not grid.is_usable(affine):
        raise Unreadable("its first three axes do not span space")
    return np.asarray(grid.LPS_TO_RAS @ affine)


def _interval(
    axes: list[Axis], at: int, fields: dict[str, str]
) -> tuple[float | None, tuple[Note, ...]]:
    """The time step along the axis `at` this place in the header."""
    axis, content = axes[at], fields.get("content", "")
    times = rasters.words(fields, f"axis {at} index values")
    if len(times) > 1 and fields.get(f"axis {at} index type") == "numeric":
        step = (float(times[-1]) - float(times[0])) / (len(times) - 1)
        # Slicer numbers frames in this way too.
        step = step if axis.unit or axis.label == "time" else 1
    elif axis.step is not None:
        step = float(np.linalg.norm(axis.step))
    else:
        step = float((rasters.words(fields, "spacings") or ["nan"] * len(axes))[at])
    if ms := grid.MS_PER_UNIT.get(axis.unit):
        return grid.believable_interval(step * ms, axis.size, content)
    return grid.unitless_interval(None if axis.unit else step, axis.size, content)
