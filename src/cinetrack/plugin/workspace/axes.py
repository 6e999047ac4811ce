"""What a layer's axes mean."""

from typing import Any

from cinetrack import CinetrackError
from cinetrack.axes import Axes, likely_orders
from cinetrack.plugin.workspace.tags import tag_of


def full_resolution(layer: Any) -> Any:
    """A layer's pixels; of a multiscale layer, the finest level."""
    return layer.data[0] if layer.multiscale else layer.data


def layer_shape(layer: Any) -> tuple[int, ...]:
    """A layer's shape without its colour axis."""
    return tuple(int(length) for length in full_resolution(layer).shape[: layer.ndim])


def orders_of(layer: Any, volume: bool = False) -> list[str]:
    """The axis orders that a layer may have, the most likely first.

    Three axes are most likely a time series, unless a `volume` is expected.
    """
    orders = likely_orders(layer_shape(layer), layer.axis_labels)
    if layer.ndim == 3:
        orders.insert(0 if volume else len(orders), "ZYX")
    return list(dict.fromkeys(orders))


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
