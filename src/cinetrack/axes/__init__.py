"""What each axis of an array means, and the mapping between its order and the cine's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from cinetrack.cine import Array, Shape
from cinetrack.errors import CinetrackError

_CINE_ORDER = "TZYX"
#: An axis with no name is taken for channels only if it is no longer than this.
MOST_CHANNELS = 4
_LETTER_OF_NAME = {
    **dict.fromkeys(("t", "time", "frame", "frames", "phase"), "T"),
    **dict.fromkeys(("z", "slice", "slices", "depth"), "Z"),
    **dict.fromkeys(("c", "ch", "channel", "channels"), "C"),
    **dict.fromkeys(("y", "row"), "Y"),
    **dict.fromkeys(("x", "column"), "X"),
}


@dataclass(frozen=True)
class Axes:
    """The meaning of an array's axes."""

    #: One letter an axis, without the colour axis of an RGB image: T time, Z slice, C channel, Y
    #: and X. For example "TZYX" or "TCYX".
    order: str
    #: The channel to work on, where there is a C.
    channel: int = 0

    def __post_init__(self) -> None:
        if not _is_order(self.order):
            raise CinetrackError(
                f"{self.order!r} is no axis order. Use Y and X, with T, Z and C at most once each."
            )

    def cine_shape(self, shape: Sequence[int]) -> Shape:
        """(t, z, y, x) of an array of this `shape`."""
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
        """A view of (t, z, y, x) `array` in these axes' order, with a channel axis of 1."""
        spare = [letter for letter in "TZYXC" if letter not in self.order]
        moved = array[..., None].transpose(["TZYXC".index(c) for c in [*self.order, *spare]])
        return moved.squeeze(tuple(range(len(self.order), moved.ndim)))

    def from_cine_coordinates(self, coordinates: Array) -> Array:
        """(..., 4) as (t, z, y, x), in these axes' order, with a channel of 0."""
        with_channel = np.insert(coordinates, 4, 0, axis=-1)
        return with_channel[..., ["TZYXC".index(letter) for letter in self.order]]

    def pick(self, coordinates: Sequence[float], letter: str) -> float:
        """The entry for one axis, or 0 if there is no such axis."""
        return coordinates[self.order.index(letter)] if letter in self.order else 0


def likely_orders(
    shape: Sequence[int], names: Sequence[str] = (), volume: bool = False
) -> list[str]:
    """The axis orders that an array of this shape may have, the most likely first.

    Three axes with no names are most likely a time series, unless a `volume` is expected.
    """
    others = len(shape) - 2
    if others == 0:
        return ["YX"]
    if others > 3:
        return []
    groups = ["".join(group) for group in permutations("TZC", others) if "T" in group]
    orders = [group + "YX" for group in groups]
    orders += [group[:-1] + "YXC" for group in groups if group.endswith("C")]
    orders += ["YX" + group for group in groups if "C" not in group]
    orders += {1: ["ZYX"], 2: ["ZYXT"]}.get(others, [])
    named = "".join(_LETTER_OF_NAME.get(str(name).lower(), "?") for name in names)
    unnamed = "ZYX" if volume and others == 1 else _order_from_lengths(shape)
    first = named if _is_order(named) else unnamed
    return list(dict.fromkeys([first, *orders]))


def cine_order(axes: str) -> str:
    """The order that a user has typed for a file, such as "tyx" or "x, y, t", as letters."""
    words = re.findall(r"[^\W_]+", str(axes).lower())
    order = "".join(_LETTER_OF_NAME.get(word, word.upper()) for word in words)
    if not _is_order(order) or "C" in order:
        raise CinetrackError(
            f"{axes!r} is no order of a file's axes. Use Y and X, with T for time and Z for "
            "slices, as in TYX. A channel is chosen as a series."
        )
    return order


def turned_to(data: Any, order: str, new_order: str) -> Any:
    """A view of `data` with its axes in a `new_order`. A colour axis stays last."""
    return data.transpose(*map(order.index, new_order), *range(len(order), len(data.shape)))


def sliceable(array: Any) -> Any:
    """zarr and HDF5 arrays load whatever is indexed, and cannot be transposed; dask wraps them."""
    if hasattr(array, "transpose"):
        return array
    import dask.array

    return dask.array.from_array(array)  # type: ignore[no-untyped-call]


def _is_order(order: str) -> bool:
    return {"Y", "X"} <= set(order) <= set("TZCYX") and len(set(order)) == len(order)


def _order_from_lengths(shape: Sequence[int]) -> str:
    channels_last = shape[-1] <= MOST_CHANNELS < shape[-3]
    if len(shape) == 3:
        return "TYX"
    if len(shape) == 5:
        return "TZYXC" if channels_last else "TCZYX" if shape[1] < shape[2] else "TZCYX"
    if channels_last:
        return "TYXC"
    return "TZYX"
