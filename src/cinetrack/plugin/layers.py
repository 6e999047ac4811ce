"""Cines and results as napari layers, and layers as cines.

A layer gets a scale and units but no affine, because napari cannot paint through an oblique one.
The position in the patient travels in the layer's metadata.
"""

import weakref
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, Shape, Spacing
from cinetrack.errors import CinetrackError

if TYPE_CHECKING:
    from cinetrack.tracking.result import TrackResult

LayerData = tuple[Any, dict[str, Any], str]

#: Keys of a layer's metadata: its `Geometry`, its `TrackResult` and its reader's notes.
GEOMETRY = "cinetrack_geometry"
RESULT = "cinetrack_result"
NOTES = "cinetrack_notes"

#: The geometry of every cine that is still some layer's.
OPEN_CINES: weakref.WeakSet[Geometry] = weakref.WeakSet()

_TIME_NAMES = {"t", "time", "frame", "frames", "phase"}
_SLICE_NAMES = {"z", "slice", "slices"}
_CHANNEL_NAMES = {"c", "ch", "channel", "channels"}


def cine_layer(cine: Cine, name: str) -> LayerData:
    """An image layer, (t, z, y, x)."""
    attributes = _attributes(cine.geometry, name)
    attributes["metadata"][NOTES] = cine.notes
    OPEN_CINES.add(attributes["metadata"][GEOMETRY])
    return cine.data, {**attributes, "rgb": cine.is_colour}, "image"


def labels_layer(labels: Array, geometry: Geometry, name: str) -> LayerData:
    """A labels layer, (t, z, y, x), that lies on the cine of this geometry."""
    return labels, _attributes(geometry, name), "labels"


def result_layer(result: "TrackResult", name: str) -> LayerData:
    """A labels layer that carries its result. Painting on it leaves the result as it was."""
    data, attributes, kind = labels_layer(result.labels.copy(), result.geometry, name)
    attributes["metadata"][RESULT] = result
    return data, attributes, kind


def _attributes(geometry: Geometry, name: str) -> dict[str, Any]:
    steps = (None, *(geometry.spacing_mm or (None, None, None)))
    return {
        "name": name,
        "scale": tuple(step or 1.0 for step in steps),
        "units": tuple("pixel" if step is None else "mm" for step in steps),
        "axis_labels": ("t", "z", "y", "x"),
        "metadata": {GEOMETRY: geometry},
    }


@dataclass(frozen=True)
class LayerAxes:
    """Which of a layer's axes are time, slice and channel. The last two are y and x.

    Attributes
    ----------
    channel
        The one to take along `channel_axis`, or of an RGB layer, where None keeps the colour.
    """

    ndim: int
    time_axis: int | None
    slice_axis: int | None
    channel_axis: int | None = None
    channel: int | None = None

    def to_cine(self, array: Any) -> Any:
        """An image's or its labels' array as (t, z, y, x), lazy if it was."""
        leading = [self.channel_axis, self.time_axis, self.slice_axis]
        order = [axis for axis in leading if axis is not None]
        if order != [0, 1] or self.ndim != 4 or self.channel_axis is not None:
            array = _sliceable(array).transpose(*order, *range(len(order), len(array.shape)))
        if self.channel_axis is not None:
            array = array[(self.channel or 0) if array.shape[0] > 1 else 0]
        if self.time_axis is None:
            array = array[None]
        return array[:, None] if self.slice_axis is None else array

    def to_layer(self, array: Array) -> Array:
        """A view of (t, z, y, x) `array` on the layer's axes, one deep along a channel axis."""
        leading = [self.channel_axis, self.time_axis, self.slice_axis]
        kept = array[None][tuple(0 if axis is None else slice(None) for axis in leading)]
        order = [axis for axis in leading if axis is not None]
        return np.moveaxis(kept, range(len(order)), order)


def layer_axes(
    layer: Any,
    time_axis: int | None = None,
    channel: int | None = None,
    channel_axis: int | None = None,
) -> LayerAxes:
    """The layer's axes: as given, else by their names, else time, slice and channel in turn."""
    if layer.ndim > 5:
        raise CinetrackError(
            f"'{layer.name}' has {layer.ndim} axes. The most is five: time, slice, channel, y, x."
        )
    free = list(range(layer.ndim - 2))
    for given in (time_axis, channel_axis):
        if given is not None:
            if given not in free:
                raise CinetrackError(
                    f"Axis {given} of '{layer.name}' cannot be time or channel: those are two "
                    "different axes, before the last two, which are the image's."
                )
            free.remove(given)

    def take(names: set[str] | None) -> int | None:
        for axis in free:
            if names is None or str(layer.axis_labels[axis]).lower() in names:
                free.remove(axis)
                return axis
        return None

    time_axis = take(_TIME_NAMES) if time_axis is None else time_axis
    channel_axis = take(_CHANNEL_NAMES) if channel_axis is None else channel_axis
    slice_axis = take(_SLICE_NAMES)
    time_axis = take(None) if time_axis is None else time_axis
    slice_axis = take(None) if slice_axis is None else slice_axis
    channel_axis = take(None) if channel_axis is None else channel_axis
    return LayerAxes(layer.ndim, time_axis, slice_axis, channel_axis, channel)


def cine_from_layer(layer: Any, axes: LayerAxes | None = None) -> Cine:
    """An image layer as a cine, at full resolution. No pixels are copied or loaded."""
    axes = axes or layer_axes(layer)
    pixels = _full_resolution(layer)
    is_rgb = getattr(layer, "rgb", False)
    channels = 3 if is_rgb else 1
    if axes.channel_axis is not None:
        channels = pixels.shape[axes.channel_axis]
    if not 0 <= (axes.channel or 0) < channels:
        raise CinetrackError(
            f"'{layer.name}' has no channel {axes.channel}: it has {channels}, counted from 0."
        )
    data = axes.to_cine(pixels)
    if is_rgb:
        in_colour = axes.channel is None or axes.channel_axis is not None
        data = _sliceable(data)[..., slice(3) if in_colour else axes.channel]
    geometry = geometry_from_layer(layer, axes)
    return Cine(
        data,
        geometry.spacing_mm,
        geometry.frame_interval_ms,
        affine=geometry.affine,
        source=geometry.source,
        notes=layer.metadata.get(NOTES, ()),
    )


def geometry_from_layer(layer: Any, axes: LayerAxes | None = None) -> Geometry:
    """An image or labels layer's geometry. A scale counts only where it has a unit."""
    axes = axes or layer_axes(layer)
    sizes = _full_resolution(layer).shape[: layer.ndim]
    frames, slices = (1 if at is None else sizes[at] for at in (axes.time_axis, axes.slice_axis))
    shape: Shape = (frames, slices, *sizes[-2:])
    step, row, column = (_step(layer, at, "mm") for at in (axes.slice_axis, -2, -1))
    spacing: Spacing | None = (step, row, column) if row and column else None
    interval = _step(layer, axes.time_axis, "ms")
    known = layer.metadata.get(GEOMETRY)
    if not isinstance(known, Geometry) or known.shape != shape:
        return Geometry(shape, spacing, interval)
    return replace(known, spacing_mm=spacing, frame_interval_ms=interval or known.frame_interval_ms)


def labels_layer_like(
    image: Any, labels: Array, name: str, axes: LayerAxes | None = None
) -> LayerData:
    """A labels layer of (t, z, y, x) `labels`, not copied, that lies on any image layer."""
    axes = axes or layer_axes(image)
    translate = np.array(image.translate, float)
    if axes.channel_axis is not None:
        translate[axes.channel_axis] += (axes.channel or 0) * image.scale[axes.channel_axis]
    attributes = {
        "name": name,
        "translate": translate,
        "affine": image.affine.affine_matrix,
        "metadata": {GEOMETRY: geometry_from_layer(image, axes)},
        **{key: getattr(image, key) for key in ("scale", "rotate", "units", "axis_labels")},
    }
    return axes.to_layer(labels), attributes, "labels"


def _step(layer: Any, axis: int | None, unit: str) -> float | None:
    if axis is None or not layer.units[axis].is_compatible_with(unit):
        return None
    return abs(float((float(layer.scale[axis]) * layer.units[axis]).to(unit).magnitude))


def _full_resolution(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _sliceable(array: Any) -> Any:
    """zarr and HDF5 arrays load whatever is indexed, and cannot be transposed; dask wraps them."""
    if hasattr(array, "transpose"):
        return array
    import dask.array

    return dask.array.from_array(array)  # type: ignore[no-untyped-call]
