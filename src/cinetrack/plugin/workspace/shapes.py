"""Polygons of a Shapes layer as labels."""

from collections import defaultdict
from typing import Any

import numpy as np

from cinetrack import CinetrackError
from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.plugin.workspace.axes import layer_shape

_ELLIPSE_POINTS = 96


def polygons_as_labels(shapes: Any, image: Any, axes: Axes) -> Array:
    """The shapes as (t, z, y, x) labels on `image`.

    On each plane the first shape drawn is label 1, the second label 2, and so on. A smaller shape
    lies over a larger one, so an outer and an inner outline give a wall and its cavity.
    """
    from skimage.draw import polygon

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
            rows, columns = (points[:, axes.order.index(letter)] for letter in "YX")
            regions[frame, z].append(polygon(rows, columns, shape[2:]))  # type: ignore[no-untyped-call]
    labels = np.zeros(shape, np.min_scalar_type(max(map(len, regions.values()), default=0)))
    for index, drawn in regions.items():
        for label, pixels in sorted(enumerate(drawn, 1), key=lambda each: -len(each[1][0])):
            labels[index][pixels] = label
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
