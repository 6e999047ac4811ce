"""Where the viewer is in a layer's (t, z, y, x), and how to move it."""

from typing import Any

import numpy as np

from cinetrack.axes import Axes
from cinetrack.plugin.workspace.axes import layer_shape


def index_at(image: Any, axes: Axes, position: Any) -> tuple[int, ...]:
    """The (t, z, y, x) of a position in the viewer's world. It may be outside the image."""
    index = np.round(image.world_to_data(position))
    return tuple(int(axes.pick(index, letter)) for letter in "TZYX")


def plane_in_view(viewer: Any, image: Any, axes: Axes) -> tuple[int, int]:
    """The frame and slice of `image` that are nearest to the sliders."""
    frames, slices, *_ = axes.cine_shape(layer_shape(image))
    frame, z, *_ = index_at(image, axes, viewer.dims.point)
    return min(max(frame, 0), frames - 1), min(max(z, 0), slices - 1)


def go_to(viewer: Any, image: Any, axes: Axes, **index: int) -> None:
    """Move sliders to places in `image`, given by axis letter: `go_to(…, T=3, Z=0)`."""
    world = image.data_to_world([index.get(letter, 0) for letter in axes.order])
    first = viewer.dims.ndim - image.ndim
    for axis, letter in enumerate(axes.order):
        if letter in index:
            viewer.dims.set_point(first + axis, world[axis])


def face_the_plane(viewer: Any, image: Any, axes: Axes) -> None:
    """Turn the view so that it shows y and x of the chosen channel."""
    first = viewer.dims.ndim - image.ndim
    plane = [first + axes.order.index(letter) for letter in "YX"]
    if set(viewer.dims.order[-2:]) != set(plane):
        viewer.dims.order = (*(a for a in range(viewer.dims.ndim) if a not in plane), *plane)
    go_to(viewer, image, axes, C=axes.channel)
