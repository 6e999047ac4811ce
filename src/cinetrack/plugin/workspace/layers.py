"""Cines and results as napari layers, and layers as cines.

A layer gets a scale and units but no affine, because napari cannot paint through an oblique one.
The position in the patient travels in the layer's tag.
"""

import gc
import sys
import weakref
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap

from cinetrack import Case, Cine, Geometry, RidgeResult
from cinetrack.axes import Axes, sliceable
from cinetrack.cine import Array, Spacing
from cinetrack.io.grid import steps_of
from cinetrack.plugin.insides import knows_napari
from cinetrack.plugin.workspace.axes import axes_of, full_resolution, layer_shape, unit_factor
from cinetrack.plugin.workspace.tags import KEY, Tag, tag_of

LayerData = tuple[Any, dict[str, Any], str]

#: The geometry of every cine that is still some layer's, for a writer that has no viewer to ask.
OPEN_CINES: weakref.WeakSet[Geometry] = weakref.WeakSet()

# Horizontal and vertical are two shades of one colour, so that a ridge reads as one line.
_RIDGE_COLOURS = {"multiframe": ("#ffb000", "#ffe066"), "single-frame": ("#1e9bff", "#8fd3ff")}


def cine_layer(cine: Cine, name: str, **tag: Any) -> LayerData:
    """An image layer, (t, z, y, x)."""
    geometry = cine.geometry
    OPEN_CINES.add(geometry)
    look: dict[str, Any] = {"rgb": cine.is_colour, "contrast_limits": contrast_limits(cine)}
    # Zoomed to a heart, square pixels would hide the edges that an outline is judged by.
    look["interpolation2d"] = "linear"
    return cine.data, _attributes(geometry, name, notes=cine.notes, **tag) | look, "image"


def cines_in_use() -> list[Geometry]:
    """Those of `OPEN_CINES` that do not merely wait to be freed."""
    gc.collect()
    return list(OPEN_CINES)


def labels_layer(labels: Array, geometry: Geometry, name: str, **tag: Any) -> LayerData:
    """A labels layer, (t, z, y, x), that lies on the cine of this geometry."""
    return labels, _attributes(geometry, name, **tag) | {"opacity": 0.4}, "labels"


def case_layer(case: Case, name: str) -> LayerData:
    """A labels layer that carries its case."""
    return labels_layer(case.labels.copy(), case.geometry, name, case=case)


def ridges_layer(run: RidgeResult, geometry: Geometry, name: str) -> LayerData:
    """A labels layer that carries its run of ridges."""
    data, attributes, kind = labels_layer(
        run.labels.copy(), geometry, name, ridges=run, display=True
    )
    return data, attributes | {"opacity": 1, "colormap": ridge_colours(run)}, kind


def ridge_colours(run: RidgeResult) -> DirectLabelColormap:
    level, upright = _RIDGE_COLOURS[run.method]
    return DirectLabelColormap(color_dict={0: "transparent", 1: level, None: upright})


def scale_of(geometry: Geometry) -> tuple[float, ...]:
    """A layer's scale, (t, z, y, x). Time counts in frames."""
    return tuple(step or 1.0 for step in _steps(geometry))


def open_viewer() -> Any:
    """The window, if there is one. Asking napari outright would load Qt into a script."""
    if "qtpy.QtWidgets" not in sys.modules:
        return None
    import napari

    return napari.current_viewer()


def unwrapped(thing: Any) -> Any:
    """The viewer or layer behind the proxy that napari hands to plugins, so that `is` works."""
    return getattr(thing, "__wrapped__", thing)


def _steps(geometry: Geometry) -> tuple[float | None, ...]:
    step, row, column = geometry.spacing_mm or (None, None, None)
    if row and not step and geometry.shape[1] == 1:
        # Shown with its thickness: beside a stack, napari needs the same units on every axis.
        step = 1.0 if geometry.affine is None else float(steps_of(geometry.affine)[2])
    return None, step, row, column


def contrast_limits(cine: Cine) -> tuple[float, float] | None:
    """napari would scale to the brightest pixel, which leaves a heart dark."""
    if cine.is_colour or not isinstance(cine.data, np.ndarray):
        return None
    sample = cine.data[len(cine.data) // 2, :, ::2, ::2]
    sample = sample[np.isfinite(sample)].astype(float)
    low, high = np.percentile(sample, [0, 99.5]) if sample.size else (0, 0)
    return (float(low), float(high)) if high > low else None


def _attributes(geometry: Geometry, name: str, **tag: Any) -> dict[str, Any]:
    return {
        "name": name,
        "scale": scale_of(geometry),
        "units": tuple("pixel" if step is None else "mm" for step in _steps(geometry)),
        "axis_labels": ("t", "z", "y", "x"),
        "metadata": {KEY: Tag(geometry, Axes("TZYX"), **tag)},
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
        frame_steps=geometry.frame_steps,
        notes=tag_of(layer).notes,
    )


def geometry_from_layer(layer: Any, axes: Axes | None = None) -> Geometry:
    """An image or labels layer's geometry. A scale counts only where it has a unit."""
    axes = axes or axes_of(layer)
    shape = axes.cine_shape(layer_shape(layer))
    step, row, column = (_step(layer, axes.order.find(letter), "mm") for letter in "ZYX")
    step = step if shape[1] > 1 else None
    spacing: Spacing | None = (step, row, column) if row and column else None
    interval = _step(layer, axes.order.find("T"), "ms")
    known = tag_of(layer).geometry
    if known is None or known.shape != shape:
        return Geometry(shape, spacing, interval)
    return replace(known, spacing_mm=spacing, frame_interval_ms=interval or known.frame_interval_ms)


def labels_layer_like(image: Any, labels: Array, name: str, axes: Axes, **look: Any) -> Any:
    """A labels layer of (t, z, y, x) `labels`, not copied, that lies on any image layer."""
    metadata = {KEY: Tag(geometry_from_layer(image, axes), Axes(axes.order))}
    attributes = {"name": name, "metadata": metadata, **placed_like(image, axes), **look}
    layer = Labels(axes.from_cine(labels), **attributes)
    if knows_napari():
        # The guides of napari's drawing tools take half the time of adding a layer, so they wait.
        _show_tool_guides(layer, False)
        layer.events.mode.connect(lambda event: _show_tool_guides(event.source, True))
    return layer


def _show_tool_guides(layer: Labels, shown: bool) -> None:
    for name in {"polygon", "brush_stroke"} & layer._overlays.keys():
        layer._overlays[name].visible = shown


def placed_like(image: Any, axes: Axes) -> dict[str, Any]:
    """The attributes that lay `axes.from_cine(array)` over `image`, on all of its channels."""
    scale, translate = np.array(image.scale, float), np.array(image.translate, float)
    if "C" in axes.order:
        axis = axes.order.index("C")
        channels = layer_shape(image)[axis]
        translate[axis] += scale[axis] * (channels - 1) / 2
        scale[axis] *= channels
    return {
        "scale": scale,
        "translate": translate,
        "rotate": image.rotate,
        "shear": image.shear,
        "affine": image.affine.affine_matrix,
        "units": image.units,
        "axis_labels": image.axis_labels,
    }


def _step(layer: Any, axis: int, unit: str) -> float | None:
    factor = unit_factor(layer.units[axis], unit) if axis >= 0 else None
    return factor and abs(float(layer.scale[axis]) * factor)
