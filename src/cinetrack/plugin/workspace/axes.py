"""What a layer's axes mean, and where the viewer's sliders stand on them."""

from functools import cache
from typing import Any

import numpy as np

from cinetrack import CinetrackError
from cinetrack.axes import Axes, likely_orders
from cinetrack.plugin.workspace.tags import tag_of


def full_resolution(layer: Any) -> Any:
    """A layer's pixels; of a multiscale layer, the finest level."""
    return layer.data[0] if layer.multiscale else layer.data


def layer_shape(layer: Any) -> tuple[int, ...]:
    """A layer's shape without its colour axis."""
    return tuple(int(length) for length in full_resolution(layer).shape[: layer.ndim])


@cache
def unit_factor(own: Any, unit: str) -> float | None:
    """From a layer's `own` unit to `unit`. pint is slow, and this is asked at every change."""
    return float((1.0 * own).to(unit).magnitude) if own.is_compatible_with(unit) else None


def orders_of(layer: Any, volume: bool = False) -> list[str]:
    """The axis orders that a layer may have, the most likely first.

    Three axes are a `volume` if the first has a unit of length.
    """
    volume = volume or unit_factor(layer.units[0], "mm") is not None
    return likely_orders(layer_shape(layer), layer.axis_labels, volume)


def axes_of(layer: Any, volume: bool = False) -> Axes:
    """A layer's axes: as they were chosen, or else the most likely."""
    chosen = tag_of(layer).axes
    if chosen is not None and len(chosen.order) == layer.ndim:
        return chosen
    if orders := orders_of(layer, volume):
        return Axes(orders[0])
    raise CinetrackError(
        f"'{layer.name}' has {layer.ndim} axes. The most is five: time, slice, channel, y, x."
    )


def is_read_alike(layer: Any, one: Axes, other: Axes) -> bool:
    """Whether two orders of a layer's axes differ only on axes that are one step long."""
    letters = zip(one.order, other.order, layer_shape(layer), strict=False)
    return all(ours == theirs or length == 1 for ours, theirs, length in letters)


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
    moved = [axis for axis, letter in enumerate(axes.order) if letter in index]
    viewer.dims.set_point([first + axis for axis in moved], [world[axis] for axis in moved])


def face_the_plane(viewer: Any, image: Any, axes: Axes) -> None:
    """Turn the view so that it shows y and x of the chosen channel."""
    first = viewer.dims.ndim - image.ndim
    plane = [first + axes.order.index(letter) for letter in "YX"]
    if set(viewer.dims.order[-2:]) != set(plane):
        viewer.dims.order = (*(a for a in range(viewer.dims.ndim) if a not in plane), *plane)
    go_to(viewer, image, axes, C=axes.channel)
