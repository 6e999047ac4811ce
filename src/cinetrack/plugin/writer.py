"""napari's writer for labels layers, tracked or made by hand."""

import gc
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from cinetrack import io
from cinetrack.axes import Axes
from cinetrack.cine import Cine, Geometry
from cinetrack.errors import CinetrackError
from cinetrack.io.writing import MOVIES
from cinetrack.plugin import layers
from cinetrack.plugin.axes import axes_of, layer_shape, recorded_axes
from cinetrack.plugin.strokes import NAMES_KEY, current_result


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a labels layer on its cine's grid; a tracked one with its record."""
    try:
        return [str(written) for written in _write(Path(path), data, attributes)]
    except CinetrackError as error:
        # napari takes a ValueError for "no writer found", and would not show the cause.
        raise OSError(str(error)) from None


def _write(path: Path, data: Any, attributes: dict[str, Any]) -> list[Path]:
    data = data[0] if attributes.get("multiscale") else data
    metadata = attributes.get("metadata", {})
    known = metadata.get(layers.GEOMETRY)
    image = None
    if known is None or path.name.lower().endswith(MOVIES):
        image = _image_under(data, attributes, known)
    axes = axes_of(image) if image and known is None else _own_axes(data, metadata)
    like: Cine | Geometry
    if image is not None:
        like = layers.cine_from_layer(image)
    else:
        like = layers.geometry_of(data.shape, attributes, axes)
        like = like if known else _open_cine_like(like, attributes)
    result = current_result(data, metadata)
    return io.write(
        path,
        result or axes.labels_to_cine(data),
        like=like,
        # napari has asked about this name, but not about the files that a {frame} stands for.
        overwrite=path.exists(),
        label_names=None if result else metadata.get(NAMES_KEY),
    )


def _own_axes(data: Any, metadata: dict[str, Any]) -> Axes:
    axes = recorded_axes(metadata, len(data.shape))
    if len(axes.order) != len(data.shape):
        raise CinetrackError(f"Labels are (t, z, y, x); this layer has shape {data.shape}.")
    return axes


def _image_under(data: Any, attributes: dict[str, Any], known: Geometry | None) -> Any:
    """The image layer that these labels were drawn on, or None if none in the window fits."""
    viewer = layers.open_viewer()
    if viewer is None or not any(
        layer.metadata is attributes.get("metadata") for layer in viewer.layers
    ):
        return None
    images = [
        layer
        for layer in reversed(viewer.layers)
        if isinstance(layer, Image) and layer.ndim == len(data.shape) <= 5
        if axes_of(layer).cine_shape(layer_shape(layer)) == axes_of(layer).cine_shape(data.shape)
        if known is None or _same_place([known, layers.geometry_from_layer(layer)])
    ]
    # napari names a new labels layer after the image that was selected.
    for clue in (
        lambda layer: attributes["name"].startswith(f"{layer.name} - Labels"),
        lambda layer: np.allclose(layer.scale, attributes["scale"]),
        lambda layer: layer.visible,
    ):
        images = list(filter(clue, images)) or images
    if not _same_place([layers.geometry_from_layer(layer) for layer in images]):
        raise CinetrackError(
            f"'{attributes['name']}' fits several cines that lie in different places. Hide all "
            "but the one that it was drawn on, and save again."
        )
    return images[0] if images else None


def _open_cine_like(own: Geometry, attributes: dict[str, Any]) -> Geometry:
    """With no window to look in, the cine of this shape that a script has open; else `own`."""
    gc.collect()
    scale = attributes.get("scale", ())
    cines = [cine for cine in layers.OPEN_CINES if cine.shape == own.shape]
    cines = [cine for cine in cines if np.array_equal(layers.scale_of(cine), scale)]
    if not _same_place(cines):
        raise CinetrackError(
            f"'{attributes.get('name')}' fits several open cines that lie in different places. "
            "Save it with cinetrack.write(path, labels, like=cine)."
        )
    return cines[0] if cines else own


def _same_place(geometries: list[Geometry]) -> bool:
    affines = [geometry.affine for geometry in geometries if geometry.affine is not None]
    return all(np.allclose(affine, affines[0], atol=0.01) for affine in affines)
