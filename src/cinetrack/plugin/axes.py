"""Which axis of a layer is time, and the mapping between a layer's order and the cine's."""

from collections.abc import Mapping
from typing import Any

from cinetrack.axes import Axes, likely_orders
from cinetrack.errors import CinetrackError

#: The metadata keys under which a layer remembers its axis order and its chosen channel.
ORDER_KEY = "cinetrack_axis_order"
CHANNEL_KEY = "cinetrack_channel"


def full_resolution(layer: Any) -> Any:
    """A layer's pixels; of a multiscale layer, the finest level."""
    return layer.data[0] if layer.multiscale else layer.data


def layer_shape(layer: Any) -> tuple[int, ...]:
    """A layer's shape without its colour axis."""
    return tuple(int(length) for length in full_resolution(layer).shape[: layer.ndim])


def axes_of(layer: Any) -> Axes:
    """A layer's axes: as the user chose them, or else the most likely."""
    orders = likely_orders(layer_shape(layer), layer.axis_labels)
    if not orders:
        raise CinetrackError(
            f"'{layer.name}' has {layer.ndim} axes. The most is five: time, slice, channel, y, x."
        )
    order = layer.metadata.get(ORDER_KEY)
    return Axes(order if order in orders else orders[0], layer.metadata.get(CHANNEL_KEY, 0))


def recorded_axes(metadata: Mapping[str, Any], ndim: int) -> Axes:
    """The axes that a widget recorded on a labels layer, or else the usual ones."""
    return Axes(metadata.get(ORDER_KEY) or {2: "YX", 3: "TYX"}.get(ndim, "TZYX"))
