"""Which axis of a layer is time, and the mapping between a layer's order and the cine's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from cinetrack.cine import Array, Shape
from cinetrack.errors import CinetrackError

#: The metadata keys under which a layer remembers its axis order and its chosen channel.
ORDER_KEY = "cinetrack_axis_order"
CHANNEL_KEY = "cinetrack_channel"

_CINE_ORDER = "TZYX"
_MOST_CHANNELS = 4
_LETTER_OF_NAME = {
    **dict.fromkeys(("t", "time", "frame", "frames", "phase"), "T"),
    **dict.fromkeys(("z", "slice", "slices", "depth"), "Z"),
    **dict.fromkeys(("c", "ch", "channel", "channels"), "C"),
    **dict.fromkeys(("y", "row"), "Y"),
    **dict.fromkeys(("x", "column"), "X"),
}


@dataclass(frozen=True)
class Axes:
    """The meaning of a layer's axes.

    Attributes
    ----------
    order
        One letter an axis, without the colour axis of an RGB image: T time, Z slice, C channel,
        Y and X. For example "TZYX" or "TCYX".
    channel
        The channel to work on, where there is a C.
    """

    order: str
    channel: int = 0

    def __post_init__(self) -> None:
        if not _is_order(self.order):
            raise CinetrackError(
                f"{self.order!r} is no axis order. Use Y and X, with T, Z and C at most once each."
            )

    def cine_shape(self, shape: Sequence[int]) -> Shape:
        """(t, z, y, x) of a layer of this `shape`."""
        length = dict(zip(self.order, shape, strict=False))
        return length.get("T", 1), length.get("Z", 1), length["Y"], length["X"]

    def to_cine(self, data: Any) -> Any:
        """The chosen channel of `data` as (t, z, y, x[, colour]): a view, and lazy if it was."""
        if self.order == _CINE_ORDER:
            return data
        data, order = sliceable(data), self.order
        if "C" in order:
            axis = order.index("C")
            data = data[(slice(None),) * axis + (min(self.channel, data.shape[axis] - 1),)]
            order = order.replace("C", "")
        present = [order.index(letter) for letter in _CINE_ORDER if letter in order]
        data = data.transpose(*present, *range(len(order), len(data.shape)))
        return data[tuple(slice(None) if letter in order else None for letter in _CINE_ORDER)]

    def labels_to_cine(self, labels: Any) -> Any:
        """`to_cine` for labels, which count on whichever channel they were painted."""
        if "C" in self.order and labels.shape[axis := self.order.index("C")] > 1:
            labels = np.max(sliceable(labels), axis=axis, keepdims=True)
        return self.to_cine(labels)

    def from_cine(self, array: Array) -> Array:
        """A view of (t, z, y, x) `array` in the layer's order, with a channel axis of 1."""
        spare = [letter for letter in "TZYXC" if letter not in self.order]
        moved = array[..., None].transpose(["TZYXC".index(c) for c in [*self.order, *spare]])
        return moved.squeeze(tuple(range(len(self.order), moved.ndim)))

    def pick(self, coordinates: Sequence[float], letter: str) -> float:
        """The entry for one axis, or 0 if there is no such axis."""
        return coordinates[self.order.index(letter)] if letter in self.order else 0


def full_resolution(layer: Any) -> Any:
    """A layer's pixels; of a multiscale layer, the finest level."""
    return layer.data[0] if layer.multiscale else layer.data


def layer_shape(layer: Any) -> tuple[int, ...]:
    """A layer's shape without its colour axis."""
    return tuple(int(length) for length in full_resolution(layer).shape[: layer.ndim])


def likely_orders(shape: Sequence[int], names: Sequence[str] = ()) -> list[str]:
    """The axis orders that a layer of this shape may have, the most likely first."""
    others = len(shape) - 2
    if others == 0:
        return ["YX"]
    if others > 3:
        return []
    groups = ["".join(group) for group in permutations("TZC", others) if "T" in group]
    orders = [group + "YX" for group in groups]
    orders += [group[:-1] + "YXC" for group in groups if group.endswith("C")]
    orders += ["YX" + group for group in groups if "C" not in group]
    named = "".join(_LETTER_OF_NAME.get(str(name).lower(), "?") for name in names)
    first = named if _is_order(named) else _order_from_lengths(shape)
    return list(dict.fromkeys([first, *orders]))


def axes_of(layer: Any) -> Axes:
    """A layer's axes: as the user chose them, or else the most likely."""
    orders = likely_orders(layer_shape(layer), layer.axis_labels)
    if not orders:
        raise CinetrackError(
            f"'{layer.name}' has {layer.ndim} axes. The most is five: time, slice, channel, y, x."
        )
    order = layer.metadata.get(ORDER_KEY)
    return Axes(order if order in orders else orders[0], layer.metadata.get(CHANNEL_KEY, 0))


def sliceable(array: Any) -> Any:
    """zarr and HDF5 arrays load whatever is indexed, and cannot be transposed; dask wraps them."""
    if hasattr(array, "transpose"):
        return array
    import dask.array

    return dask.array.from_array(array)  # type: ignore[no-untyped-call]


def recorded_axes(metadata: Mapping[str, Any], ndim: int) -> Axes:
    """The axes that a widget recorded on a labels layer, or else the usual ones."""
    return Axes(metadata.get(ORDER_KEY) or {2: "YX", 3: "TYX"}.get(ndim, _CINE_ORDER))


def _is_order(order: str) -> bool:
    return {"Y", "X"} <= set(order) <= set("TZCYX") and len(set(order)) == len(order)


def _order_from_lengths(shape: Sequence[int]) -> str:
    channels_last = shape[-1] <= _MOST_CHANNELS < shape[-3]
    if len(shape) == 3:
        return "TYX"
    if len(shape) == 5:
        return "TZYXC" if channels_last else "TCZYX" if shape[1] < shape[2] else "TZCYX"
    if channels_last:
        return "TYXC"
    return "TZYX"
