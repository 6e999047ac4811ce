"""Cines and results as napari layers, and layers as cines.

A layer gets a scale and units but no affine, because napari cannot paint through an oblique one.
The position in the patient travels in the layer's metadata.
"""

import sys
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cinetrack.axes import Axes, sliceable
from cinetrack.cine import Array, Cine, Geometry, Spacing
from cinetrack.io.grid import steps_of
from cinetrack.plugin.axes import ORDER_KEY, axes_of, full_resolution, layer_shape
from cinetrack.plugin.placing import placed_like

if TYPE_CHECKING:
    from cinetrack.tracking.result import TrackResult

LayerData = tuple[Any, dict[str, Any], str]

#: Keys of a layer's metadata: its `Geometry`, its `TrackResult` and its reader's notes.
GEOMETRY = "cinetrack_geometry"
RESULT = "cinetrack_result"
NOTES = "cinetrack_notes"

#: The geometry of every cine that is still some layer's.
OPEN_CINES: weakref.WeakSet[Geometry] = weakref.WeakSet()


def cine_layer(cine: Cine, name: str) -> LayerData:
    """An image layer, (t, z, y, x)."""
    attributes = _attributes(cine.geometry, name)
    attributes["metadata"][NOTES] = cine.notes
    OPEN_CINES.add(attributes["metadata"][GEOMETRY])
    attributes |= {"rgb": cine.is_colour, "contrast_limits": _contrast_limits(cine)}
    return cine.data, attributes, "image"


def labels_layer(labels: Array, geometry: Geometry, name: str) -> LayerData:
    """A labels layer, (t, z, y, x), that lies on the cine of this geometry."""
    return labels, {**_attributes(geometry, name), "opacity": 0.4}, "labels"


def result_layer(result: "TrackResult", name: str) -> LayerData:
    """A labels layer that carries its result. Painting on it leaves the result as it was."""
    data, attributes, kind = labels_layer(result.labels.copy(), result.geometry, name)
    attributes["metadata"][RESULT] = result
    return data, attributes, kind


def scale_of(geometry: Geometry) -> tuple[float, ...]:
    """A layer's scale, (t, z, y, x). Time counts in frames."""
    return tuple(step or 1.0 for step in _steps(geometry))


def open_viewer() -> Any:
    """The window, if there is one. Asking napari outright would load Qt into a script."""
    if "napari._qt.qt_main_window" not in sys.modules:
        return None
    import napari

    return napari.current_viewer()


def _steps(geometry: Geometry) -> tuple[float | None, ...]:
    step, row, column = geometry.spacing_mm or (None, None, None)
    if row and not step and geometry.shape[1] == 1:
        # Shown with its thickness: beside a stack, napari needs the same units on every axis.
        step = 1.0 if geometry.affine is None else float(steps_of(geometry.affine)[2])
    return None, step, row, column


def _contrast_limits(cine: Cine) -> tuple[float, float] | None:
    """napari would scale to the brightest pixel, which leaves a heart dark."""
    if cine.is_colour or not isinstance(cine.data, np.ndarray):
        return None
    sample = cine.data[len(cine.data) // 2, :, ::2, ::2]
    sample = sample[np.isfinite(sample)].astype(float)
    low, high = np.percentile(sample, [0, 99.5]) if sample.size else (0, 0)
    return (float(low), float(high)) if high > low else None


def _attributes(geometry: Geometry, name: str) -> dict[str, Any]:
    steps = _steps(geometry)
    return {
        "name": name,
        "scale": scale_of(geometry),
        "units": tuple("pixel" if step is None else "mm" for step in steps),
        "axis_labels": ("t", "z", "y", "x"),
        "metadata": {GEOMETRY: geometry},
    }


def cine_from_layer(layer: Any, axes: Axes | None = None) -> Cine:
    """An image layer as a cine, at full resolution. No pixels are copied or loaded."""
    axes = axes or axes_of(layer)
    data = axes.to_cine(full_resolution(layer))
    if getattr(layer, "rgb", False) and data.shape[-1] == 4:
        data = sliceable(data)[..., :3]
    geometry = geometry_from_layer(layer, axes)
    return Cine(
        data,
        geometry.spacing_mm,
        geometry.frame_interval_ms,
        affine=geometry.affine,
        source=geometry.source,
        notes=layer.metadata.get(NOTES, ()),
    )


def geometry_from_layer(layer: Any, axes: Axes | None = None) -> Geometry:
    """An image or labels layer's geometry. A scale counts only where it has a unit."""
    attributes = {"scale": layer.scale, "units": layer.units, "metadata": layer.metadata}
    return geometry_of(layer_shape(layer), attributes, axes or axes_of(layer))


def geometry_of(sizes: Sequence[int], attributes: Mapping[str, Any], axes: Axes) -> Geometry:
    """`geometry_from_layer`, from what napari gives a writer."""
    shape = axes.cine_shape(sizes)
    step, row, column = (_step(attributes, axes.order.find(letter), "mm") for letter in "ZYX")
    step = step if shape[1] > 1 else None
    spacing: Spacing | None = (step, row, column) if row and column else None
    interval = _step(attributes, axes.order.find("T"), "ms")
    known = attributes.get("metadata", {}).get(GEOMETRY)
    if not isinstance(known, Geometry) or known.shape != shape:
        return Geometry(shape, spacing, interval)
    return replace(known, spacing_mm=spacing, frame_interval_ms=interval or known.frame_interval_ms)


def labels_layer_like(image: Any, labels: Array, name: str, axes: Axes | None = None) -> LayerData:
    """A labels layer of (t, z, y, x) `labels`, not copied, that lies on any image layer."""
    axes = axes or axes_of(image)
    metadata = {GEOMETRY: geometry_from_layer(image, axes), ORDER_KEY: axes.order}
    attributes = {"name": name, "metadata": metadata, **placed_like(image, axes)}
    return axes.from_cine(labels), attributes, "labels"


def _step(attributes: Mapping[str, Any], axis: int, unit: str) -> float | None:
    if axis < 0 or not attributes.get("units"):
        return None
    import pint

    registry: Any = pint.get_application_registry()  # type: ignore[no-untyped-call]
    step = registry.Quantity(float(attributes["scale"][axis]), attributes["units"][axis])
    return abs(float(step.to(unit).magnitude)) if step.is_compatible_with(unit) else None
