"""The list of a study's cines. It is docked, since a dialog would halt a script that opens one."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import Container, Select
from napari.layers import Layer

from cinetrack import CinetrackError
from cinetrack.io import CineEntry
from cinetrack.plugin.qt.controls import Paragraph, button
from cinetrack.plugin.workspace.layers import LayerData

TITLE = "Cines in this study"


class CineChoice(Container[Any]):
    """Opens the chosen cines as layers."""

    def __init__(
        self, viewer: Any, entries: list[CineEntry], layers_of: Callable[[int], list[LayerData]]
    ) -> None:
        self._viewer, self._layers_of = viewer, layers_of
        self.cines = Select(choices=[(str(entry), entry.number) for entry in entries], value=[1])
        self.cines.native.setWordWrap(True)
        self.cines.native.itemDoubleClicked.connect(lambda _: self.open())
        self.message = Paragraph()
        super().__init__(
            widgets=[self.cines, button("Open", self.open), self.message], labels=False
        )

    def open(self) -> None:
        self.message.say("")
        try:
            for number in self.cines.value:
                for layer in self._layers_of(number):
                    added = self._viewer.add_layer(Layer.create(*layer))
                    # The slider may be on a slice that this cine does not have.
                    middle = added.data.shape[1] // 2 * added.scale[1]
                    self._viewer.dims.set_point(self._viewer.dims.ndim - 3, middle)
        except CinetrackError as error:
            self.message.say(str(error), error=True)


def offer_cines(
    viewer: Any, entries: list[CineEntry], layers_of: Callable[[int], list[LayerData]]
) -> None:
    """Dock the list, in place of an earlier study's."""
    if earlier := viewer.window.dock_widgets.get(TITLE):
        viewer.window.remove_dock_widget(earlier.native)
    choice = CineChoice(viewer, entries, layers_of)
    viewer.window.add_dock_widget(choice, name=TITLE, area="right", tabify=True)
