"""Menus that choose a layer, and the meaning of its axes."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import ComboBox
from napari.layers import Image

from cinetrack.axes import Axes, likely_orders
from cinetrack.errors import CinetrackError
from cinetrack.plugin.axes import CHANNEL_KEY, ORDER_KEY, axes_of, layer_shape
from cinetrack.plugin.controls import Menu
from cinetrack.plugin.placing import face_the_plane

#: Marks a layer that only shows something, which a widget never picks by itself.
DISPLAY_KEY = "cinetrack_display"
_LONGEST_NAME = 27

Rank = Callable[[Any], tuple[Any, ...] | None]


class LayerChoice(Menu):
    """The viewer's layers of some kinds. It picks the best, until the user picks another.

    `rank` gives a layer's merit, or None for one that is never picked unasked; between equals
    the upper layer wins. `nothing` is the entry that stands for no layer.
    """

    def __init__(
        self, viewer: Any, kinds: Any, label: str, rank: Rank = lambda _: (), nothing: str = "none"
    ) -> None:
        self._layers, self._kinds, self._rank, self._nothing = viewer.layers, kinds, rank, nothing
        super().__init__(label)
        self.pick_best()

    @property
    def value(self) -> Any:
        return ComboBox.value.fget(self)  # type: ignore[attr-defined]

    @value.setter
    def value(self, layer: Any) -> None:
        if isinstance(layer, str):
            layer = next((each for each in self._layers if each.name == layer), layer)
        layer = unwrapped(layer)
        if not any(layer is choice for choice in self.choices):
            raise CinetrackError(
                f"{self.label}: the viewer has no suitable layer {getattr(layer, 'name', layer)!r}."
            )
        ComboBox.value.fset(self, layer)  # type: ignore[attr-defined]

    def pick_best(self) -> None:
        self.follow_layers()
        self.value = self._best()

    def follow_layers(self, added: Any = None) -> None:
        """List the layers as they are now. One that was just added is taken if it is the best."""
        before, best = self.value, self._best()
        layers = [layer for layer in reversed(self._layers) if isinstance(layer, self._kinds)]
        gone = before is not None and before not in layers
        chosen = best if gone or (added is not None and added is best) else before
        entries = [(_shortened(layer.name), layer) for layer in layers]
        self.fill([*entries, (f"({self._nothing})", None)], chosen)
        if chosen is not before:
            self.changed.emit(chosen)

    def _best(self) -> Any:
        ranked = [
            (merit, height, layer)
            for height, layer in enumerate(self._layers)
            if isinstance(layer, self._kinds) and DISPLAY_KEY not in layer.metadata
            if (merit := self._rank(layer)) is not None
        ]
        return max(ranked)[2] if ranked else None


class ImageChooser:
    """Three menus: an image layer, the order of its axes, and its channel if it has any.

    The layer remembers the order and the channel, so every widget takes them alike. `sequence` is
    what the widget calls the axis that it follows, and `guess` may reorder the likely orders.
    """

    def __init__(
        self,
        viewer: Any,
        sequence: str = "time",
        guess: Callable[[Any, list[str]], list[str]] | None = None,
    ) -> None:
        self._words = {"T": sequence, "Z": "slice", "C": "channel"}
        self._viewer, self._guess = viewer, guess
        self.image = LayerChoice(viewer, Image, "Image", _as_a_series)
        self.order = Menu("Axes", tooltip=f"Which axis is {sequence}")
        self.channel = Menu("Channel")
        self.widgets = [self.image, self.order, self.channel]
        self.image.changed.connect(self.follow_image)
        self.order.changed.connect(self._remember)
        self.channel.changed.connect(self._remember)

    def chosen(self) -> tuple[Any, Axes]:
        """The image layer and its axes, or an error that says what is missing."""
        layer = self.image.value
        if layer is None:
            raise CinetrackError(
                "There is no image. Open a cine with File > Open File(s) or Open Folder, or try "
                "File > Open Sample > Beating heart."
            )
        return layer, Axes(self.order.value or axes_of(layer).order, self.channel.value or 0)

    def follow_image(self) -> None:
        """Show the chosen layer's axes."""
        layer = self.image.value
        shape: tuple[int, ...] = ()
        orders, metadata = [], {}
        if layer is not None:
            shape, metadata = layer_shape(layer), layer.metadata
            orders = likely_orders(shape, layer.axis_labels)
            orders = orders if self._guess is None else self._guess(layer, orders)
        order = metadata.get(ORDER_KEY)
        order = order if order in orders else next(iter(orders), "")
        channels = range(shape[order.index("C")] if "C" in order else 0)
        self.order.fill([(self._describe(each, shape), each) for each in orders], order)
        self.channel.fill([(str(c), c) for c in channels], metadata.get(CHANNEL_KEY, 0))
        self.order.visible = len(orders) > 1
        self.channel.visible = len(channels) > 1

    def _remember(self) -> None:
        layer, axes = self.chosen()
        layer.metadata.update({ORDER_KEY: axes.order, CHANNEL_KEY: axes.channel})
        self.follow_image()
        face_the_plane(self._viewer, layer, axes)

    def _describe(self, order: str, shape: tuple[int, ...]) -> str:
        return ", ".join(
            f"{self._words[letter]} ({length})" if letter in self._words else letter.lower()
            for letter, length in zip(order, shape, strict=True)
        )


def unwrapped(thing: Any) -> Any:
    """The viewer or layer behind the proxy that napari hands to plugins, so that `is` works."""
    return getattr(thing, "__wrapped__", thing)


def _shortened(name: str) -> str:
    """A scanner's names are long, and what tells their layers apart comes last."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:11]}…{name[-14:]}"


def _as_a_series(layer: Any) -> tuple[Any, ...]:
    shape = layer_shape(layer)
    return layer.ndim > 2 and shape[0] > 1, layer.ndim > 2, layer.visible
