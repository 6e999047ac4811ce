"""Menus that choose a layer, and the meaning of its axes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from napari.layers import Image

from cinetrack import CinetrackError
from cinetrack.axes import Axes
from cinetrack.plugin.qt.controls import Menu
from cinetrack.plugin.workspace.axes import axes_of, layer_shape, orders_of
from cinetrack.plugin.workspace.layers import unwrapped
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.plugin.workspace.workspace import Workspace

_LONGEST_NAME = 27
_AXIS_WORDS = {"T": "time", "Z": "slice", "C": "channel"}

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

    def choose(self, layer: Any) -> None:
        if isinstance(layer, str):
            layer = next((each for each in self._layers if each.name == layer), layer)
        layer = unwrapped(layer)
        if not any(layer is choice for choice in self.choices):
            raise CinetrackError(
                f"{self.label}: the viewer has no suitable layer {getattr(layer, 'name', layer)!r}."
            )
        # Naming the layer that is chosen already still brings up its image.
        self.list_layers(layer)
        self.changed.emit(layer)

    def list_layers(self, chosen: Any) -> None:
        """Offer the layers as they are now, quietly."""
        layers = [layer for layer in reversed(self._layers) if isinstance(layer, self._kinds)]
        entries = [(_shortened(layer.name), layer) for layer in layers]
        self.fill([*entries, (f"({self._nothing})", None)], chosen)

    def follow_layers(self, added: Any, *, afresh: bool) -> None:
        """Keep the choice unless it is gone, a better one was `added`, or we start `afresh`."""
        ranked = [
            (merit, height, layer)
            for height, layer in enumerate(self._layers)
            if isinstance(layer, self._kinds) and not tag_of(layer).display
            if (merit := self._rank(layer)) is not None
        ]
        before, best = self.value, max(ranked)[2] if ranked else None
        gone = before is not None and before not in self._layers
        self.list_layers(best if afresh or gone or added is best is not None else before)


class ImageChooser:
    """Three menus that show and set the workspace's image, its axes, and its channel if any."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.image = LayerChoice(workspace.viewer, Image, "Image")
        self.order = Menu("Axes", tooltip="Which axis is time")
        self.channel = Menu("Channel")
        self.widgets = [self.image, self.order, self.channel]
        self.image.changed.connect(lambda: workspace.choose(self.image.value))
        self.image.native.activated.connect(lambda _: workspace.uncover())
        self.order.changed.connect(self._set_axes)
        self.channel.changed.connect(self._set_axes)

    def chosen(self) -> tuple[Any, Axes]:
        """The image layer and its axes, or an error that says what is missing."""
        if (layer := self._workspace.image) is None:
            raise CinetrackError(
                "There is no image. Open a cine with File > Open File(s) or Open Folder, or try "
                "File > Open Sample > Whole heart."
            )
        return layer, axes_of(layer)

    def follow(self) -> None:
        """Show what the workspace has."""
        self.image.list_layers(self._workspace.image)
        orders, channels, axes = [], range(0), Axes("YX")
        with suppress(CinetrackError):
            layer, axes = self.chosen()
            shape = layer_shape(layer)
            orders = [(_described(order, shape), order) for order in orders_of(layer)]
            channels = range(shape[axes.order.index("C")] if "C" in axes.order else 0)
        self.order.fill(orders, axes.order)
        self.channel.fill([(str(channel), channel) for channel in channels], axes.channel)
        self.order.visible, self.channel.visible = len(orders) > 1, len(channels) > 1

    def _set_axes(self) -> None:
        self._workspace.set_axes(Axes(self.order.value, self.channel.value or 0))


def _described(order: str, shape: tuple[int, ...]) -> str:
    return ", ".join(
        f"{_AXIS_WORDS[letter]} ({length})" if letter in _AXIS_WORDS else letter.lower()
        for letter, length in zip(order, shape, strict=True)
    )


def _shortened(name: str) -> str:
    """A scanner's names are long, and what tells their layers apart comes last."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:11]}…{name[-14:]}"
