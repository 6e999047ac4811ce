"""The pixels of a layer of outlines, on the grid of an image layer."""

from collections import defaultdict
from typing import Any

import numpy as np
from napari.layers import Labels, Shapes

from cinetrack import CinetrackError, Geometry
from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.io.placing import place_labels
from cinetrack.labels import paint_overlapping
from cinetrack.plugin.workspace.axes import axes_of, full_resolution, layer_shape
from cinetrack.plugin.workspace.layers import geometry_from_layer
from cinetrack.plugin.workspace.tags import tag_of

# Files keep their affine in single precision.
_SAME_PLACE_MM = 0.01
_ELLIPSE_POINTS = 96


def same_place(*geometries: Geometry | None) -> bool:
    """Whether all of these that have a position have the same one."""
    affines = [each.affine for each in geometries if each and each.affine is not None]
    return all(np.allclose(affine, affines[0], atol=_SAME_PLACE_MM) for affine in affines)


def could_lie_on(layer: Any, image: Any) -> bool:
    """Whether the sizes leave it open that `layer` outlines `image`, however it is turned."""
    if not isinstance(layer, Labels):
        return True
    lengths = set(layer_shape(image))
    return len(lengths & set(layer_shape(layer))) >= min(2, len(lengths))


def lies_on(layer: Any, image: Any, axes: Axes) -> bool:
    """Whether `layer` is labels whose pixels are the image's, one for one."""
    return (
        isinstance(layer, Labels)
        and layer.ndim == image.ndim
        and axes.cine_shape(layer_shape(layer)) == axes.cine_shape(layer_shape(image))
        and same_place(tag_of(layer).geometry, tag_of(image).geometry)
    )


def is_one_frame(layer: Any, image: Any, axes: Axes) -> bool:
    """Whether `layer` is a single volume or plane, which could belong to any frame."""
    if not isinstance(layer, Labels) or lies_on(layer, image, axes):
        return False
    return _own_axes(layer, image, axes).cine_shape(layer_shape(layer))[0] == 1


def labels_on(layer: Any, image: Any, axes: Axes, frame: int | None = None) -> Array:
    """`layer` as (t, z, y, x) labels on `image`, perhaps as a view. One volume lands on `frame`."""
    if isinstance(layer, Shapes):
        return polygons_as_labels(layer, image, axes)
    if lies_on(layer, image, axes):
        return np.asarray(axes.labels_to_cine(full_resolution(layer)))
    own = _own_axes(layer, image, axes)
    return place_labels(
        np.asarray(own.labels_to_cine(full_resolution(layer))),
        geometry_from_layer(layer, own),
        geometry_from_layer(image, axes),
        name=f"'{layer.name}'",
        frame=frame,
    )


def _own_axes(layer: Any, image: Any, axes: Axes) -> Axes:
    """The axes of labels that do not lie on the image as they are."""
    if layer.ndim == image.ndim and tag_of(layer).axes is None:
        return axes
    return axes_of(layer, volume=axes.cine_shape(layer_shape(image))[1] > 1)


def polygons_as_labels(shapes: Any, image: Any, axes: Axes) -> Array:
    """The shapes as (t, z, y, x) labels on `image`.

    On each plane the first shape drawn is label 1, the second label 2, and so on. A smaller shape
    lies over a larger one, so an outer and an inner outline give a wall and its cavity.
    """
    from skimage.draw import polygon2mask

    if shapes.ndim != image.ndim:
        raise CinetrackError(
            f"'{shapes.name}' has {shapes.ndim} axes and '{image.name}' has {image.ndim}, so its "
            "shapes belong to no frame. Draw them in a new Shapes layer."
        )
    shape = axes.cine_shape(layer_shape(image))
    regions = defaultdict(list)
    for corners, kind in zip(shapes.data, shapes.shape_type, strict=True):
        points = np.array([image.world_to_data(shapes.data_to_world(each)) for each in corners])
        if kind == "ellipse":
            points = _ellipse_within(points)
        frame, z = (round(axes.pick(points[0], letter)) for letter in "TZ")
        if kind != "line" and 0 <= frame < shape[0] and 0 <= z < shape[1]:
            regions[frame, z].append(points[:, [axes.order.index(letter) for letter in "YX"]])
    labels = np.zeros(shape, np.min_scalar_type(max(map(len, regions.values()), default=0)))
    for index, drawn in regions.items():
        masks = (polygon2mask(shape[2:], points) for points in drawn)  # type: ignore[no-untyped-call]
        paint_overlapping(labels[index], enumerate(masks, 1))
    return labels


def _ellipse_within(box: Array) -> Array:
    """napari keeps an ellipse as the four corners of its box."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS, endpoint=False)[:, None]
    outline: Array = (
        box.mean(axis=0)
        + np.cos(angles) * (box[1] - box[0]) / 2
        + np.sin(angles) * (box[3] - box[0]) / 2
    )
    return outline
