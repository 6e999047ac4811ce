"""napari's brush, with the labels offered by name."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtGui import QColor, QIcon, QPixmap

from cinetrack.plugin.qt.controls import Column, Menu, row
from cinetrack.plugin.runner import Runner


def label_title(label: int, names: Mapping[int, str]) -> str:
    return names.get(label) or f"label {label}"


class Brush(Column):
    """A menu of labels that follows the layer's selected one, and buttons to paint and erase.

    `get_layer` gives the layer to paint on, and may make it.
    """

    def __init__(self, viewer: Any, runner: Runner, get_layer: Callable[[], Any]) -> None:
        self._viewer, self._get_layer = viewer, get_layer
        self._layer: Any = None
        self._names: dict[int, str] = {}
        self.menu = Menu("Label", tooltip="The outline that the tools act on")
        self.paint = runner.button("Paint", lambda: self._take_up("paint"))
        self.erase = runner.button("Erase", lambda: self._take_up("erase"))
        self.paint.tooltip = "[ and ] change the brush's size; hold Space to pan; Ctrl+Z undoes"
        for each in self.paint, self.erase:
            each.native.setCheckable(True)
            each.native.clicked.connect(lambda: self._show_mode())
        super().__init__(row(self.menu, self.paint, self.erase))
        self.menu.changed.connect(self._select)

    def follow(self, layer: Any, names: dict[int, str]) -> None:
        """Offer these labels of `layer`, which may be None."""
        is_new = layer is not None and layer is not self._layer
        self.let_go()
        # napari starts on label 1, which these outlines may not have.
        if is_new and names and layer.selected_label == 1 and 1 not in names:
            layer.selected_label = next(iter(names))
        self._layer, self._names = layer, names
        if layer is not None:
            layer.events.selected_label.connect(self._show_selected)
            layer.events.mode.connect(self._show_mode)
        self._show_selected()
        self._show_mode()

    def let_go(self) -> None:
        if self._layer is not None:
            self._layer.events.selected_label.disconnect(self._show_selected)
            self._layer.events.mode.disconnect(self._show_mode)
        self._layer = None

    def _show_selected(self) -> None:
        selected = self.menu.value if self.menu.value in self._names else None
        if self._layer is not None:
            selected = int(self._layer.selected_label)
        labels = sorted({*self._names, selected or min(self._names, default=1)})
        self.menu.fill([(label_title(label, self._names), label) for label in labels], selected)
        for position, label in enumerate(labels if self._layer is not None else ()):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor.fromRgbF(*map(float, self._layer.colormap.map(label))))
            self.menu.native.setItemIcon(position, QIcon(swatch))

    def _show_mode(self) -> None:
        for mode, each in ("paint", self.paint), ("erase", self.erase):
            each.native.setChecked(self._layer is not None and self._layer.mode == mode)

    def _select(self) -> None:
        if self._layer is not None:
            self._layer.selected_label = self.menu.value

    def _take_up(self, mode: str) -> None:
        label = self.menu.value
        layer = self._get_layer()
        layer.visible, layer.selected_label = True, label
        self._viewer.layers.selection.active = layer
        layer.mode = mode
