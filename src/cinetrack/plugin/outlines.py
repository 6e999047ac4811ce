"""Where a layer of outlines meets its image: which belongs to which, and on what grid."""

import re
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from cinetrack.axes import Axes
from cinetrack.case import Case
from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.io.placing import place_case, place_labels
from cinetrack.plugin.axes import ORDER_KEY, full_resolution, layer_shape
from cinetrack.plugin.layers import GEOMETRY, RESULT, geometry_from_layer, labels_layer_like
from cinetrack.plugin.shapes import polygons_as_labels
from cinetrack.plugin.store import AnchorStore, store_of
from cinetrack.plugin.strokes import current_result
from cinetrack.tracking.result import TrackResult

_TRUTH_NAME = re.compile(r"truth|(?<![a-z])(gt|manual|reference)(?![a-z])", re.IGNORECASE)
# Files keep their affine in single precision.
_SAME_PLACE_MM = 0.01

_images: WeakKeyDictionary[Layer, ref[Layer]] = WeakKeyDictionary()


def add_outlines(
    viewer: Any, image: Any, axes: Axes, outlines: Array | TrackResult, name: str
) -> Any:
    """Add (t, z, y, x) labels or a result as a layer of `image`, ready for painting."""
    labels = outlines.labels.copy() if isinstance(outlines, TrackResult) else outlines
    layer: Any = Layer.create(*labels_layer_like(image, labels, name, axes))
    if isinstance(outlines, TrackResult):
        layer.metadata[RESULT] = outlines
        layer.selected_label = outlines.anchors.label_numbers[-1]
    layer.opacity, layer.brush_size = 0.4, 3
    attach(layer, image)
    return viewer.add_layer(layer)


def attach(layer: Any, image: Any) -> None:
    """Remember which image these outlines were made on."""
    _images[layer] = ref(image)


def image_of(layer: Any, viewer: Any) -> Any:
    """The open image that these outlines were made on, or None."""
    image = _images[layer]() if layer in _images else None
    return image if image is not None and image in viewer.layers else None


def named_like_truth(layer: Any) -> bool:
    return bool(_TRUTH_NAME.search(layer.name))


def merit(layer: Any, image: Any, viewer: Any) -> tuple[bool, ...] | None:
    """How likely it is that `layer` holds the outlines of `image`; None if it cannot."""
    if image is None or image_of(layer, viewer) not in (None, image):
        return None
    if isinstance(layer, Labels):
        lengths = set(layer_shape(image))
        if len(lengths & set(layer_shape(layer))) < min(2, len(lengths)):
            return None
    below = list(viewer.layers)[: viewer.layers.index(layer)]
    above = image in below
    if not above and layer not in _images and any(isinstance(each, Image) for each in below):
        return None
    tracked = RESULT in layer.metadata
    return above or layer in _images, tracked, not named_like_truth(layer)


def lies_on(layer: Any, image: Any, axes: Axes) -> bool:
    """Whether `layer` is labels whose pixels are the image's, one for one."""
    if not isinstance(layer, Labels) or layer.ndim != image.ndim:
        return False
    if axes.cine_shape(layer_shape(layer)) != axes.cine_shape(layer_shape(image)):
        return False
    ours, theirs = (getattr(each.metadata.get(GEOMETRY), "affine", None) for each in (layer, image))
    return ours is None or theirs is None or np.allclose(ours, theirs, atol=_SAME_PLACE_MM)


def store_on(layer: Any, image: Any, axes: Axes) -> AnchorStore | None:
    """The store of a layer that can be painted on `image`, or None."""
    if not lies_on(layer, image, axes):
        return None
    if RESULT in layer.metadata and layer.metadata.get(ORDER_KEY, "TZYX") != axes.order:
        raise CinetrackError(
            f"'{layer.name}' was tracked with other axes. Set the axes back, or start again from "
            "the outlines that you drew."
        )
    return store_of(layer, axes)


def result_on(layer: Any, image: Any, axes: Axes) -> TrackResult | None:
    """A tracked layer's result on the grid of `image`, strokes included; None if not tracked."""
    store_on(layer, image, axes)
    if RESULT not in layer.metadata:
        return None
    result = current_result(full_resolution(layer), layer.metadata)
    if result is None or lies_on(layer, image, axes):
        return result
    return place_case(Case.of(result), geometry_from_layer(image, axes), name=f"'{layer.name}'")


def is_one_frame(layer: Any, image: Any, axes: Axes) -> bool:
    """Whether `layer` is a single volume or plane, which could belong to any frame."""
    if not isinstance(layer, Labels) or lies_on(layer, image, axes):
        return False
    return _own_axes(layer, image, axes).cine_shape(layer_shape(layer))[0] == 1


def labels_on(layer: Any, image: Any, axes: Axes, frame: int | None = None) -> Array:
    """A copy of `layer` as (t, z, y, x) labels on `image`. A single volume lands on `frame`."""
    if isinstance(layer, Shapes):
        return polygons_as_labels(layer, image, axes)
    if lies_on(layer, image, axes):
        return np.array(axes.labels_to_cine(full_resolution(layer)), order="C")
    own = _own_axes(layer, image, axes)
    return place_labels(
        np.array(own.labels_to_cine(full_resolution(layer))),
        geometry_from_layer(layer, own),
        geometry_from_layer(image, axes),
        name=f"'{layer.name}'",
        frame=frame,
    )


def _own_axes(layer: Any, image: Any, axes: Axes) -> Axes:
    """The axes of labels that do not lie on the image as they are."""
    if GEOMETRY in layer.metadata:
        return Axes(layer.metadata.get(ORDER_KEY, "TZYX"))
    if layer.ndim == image.ndim:
        return axes
    slices = axes.cine_shape(layer_shape(image))[1]
    return Axes({2: "YX", 3: "TYX" if slices == 1 else "ZYX", 4: "TZYX"}.get(layer.ndim, "TZCYX"))
