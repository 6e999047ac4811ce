"""Opening a cine from the window: buttons that use our reader, and the list of a study's cines."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.widgets import Select, Widget
from napari.layers import Layer
from qtpy.QtWidgets import QFileDialog

from cinetrack import CineEntry, CinetrackError
from cinetrack.plugin import PLUGIN_NAME
from cinetrack.plugin.qt.controls import Column, row
from cinetrack.plugin.runner import Runner
from cinetrack.plugin.workspace.layers import LayerData

TITLE, TITLE_FOR_PATIENTS = "Cines in this study", "Several patients: choose a cine"
LayersOf = Callable[[int], list[LayerData]]


def open_buttons(viewer: Any, runner: Runner, then: Callable[[], object]) -> Widget:
    """`then` is called after anything was opened."""

    def ask_for_files() -> None:
        names, _ = QFileDialog.getOpenFileNames(buttons.native, "Open a cine or its labels")
        open_paths(viewer, names)

    def ask_for_folder() -> None:
        if name := QFileDialog.getExistingDirectory(buttons.native, "Open a scanner's folder"):
            open_paths(viewer, [name])

    def open_sample() -> None:
        viewer.open_sample(PLUGIN_NAME, "whole-heart")

    buttons = row(
        runner.button("Open file…", ask_for_files, "A cine, or labels that were saved"),
        runner.button("Open folder…", ask_for_folder, "DICOM files from a scanner"),
        runner.button("Sample", open_sample, "A generated heart"),
    )
    for opener in buttons:
        opener.native.clicked.connect(lambda: then())
    return buttons


def open_paths(viewer: Any, paths: list[str]) -> None:
    """Open files or a folder with our reader, whatever they are called."""
    from cinetrack.io.formats.dicom.files import is_dicom_file
    from cinetrack.plugin.contributions.reader import NO_LAYERS, get_reader, read_layers

    for path in paths:
        if get_reader(path) is None:
            raise CinetrackError(f"{path} holds no cine in a format that can be read.")
    dicom = [path for path in paths if Path(path).is_file() and is_dicom_file(Path(path))]
    # DICOM files are one cine, not a layer each. napari would go by their names, which vary freely.
    if dicom and (found := read_layers(dicom)) is not NO_LAYERS:
        for layer in found:
            viewer.add_layer(Layer.create(*layer))
    if others := [path for path in paths if path not in dicom]:
        viewer.open(others, plugin=PLUGIN_NAME)


class CineChoice(Column):
    """Opens the chosen cines as layers. It is docked, since a dialog would halt a script."""

    def __init__(self, viewer: Any, entries: list[CineEntry], layers_of: LayersOf) -> None:
        self._viewer, self._layers_of, runner = viewer, layers_of, Runner()
        choices = [(str(entry), entry.number) for entry in entries]
        self.cines = Select(choices=choices, value=[] if entries[0].patient else [1])
        self.cines.native.setWordWrap(True)
        self.cines.native.itemDoubleClicked.connect(lambda _: runner.attempt(self.open))
        super().__init__(self.cines, runner.button("Open", self.open), runner)

    def open(self) -> None:
        if not self.cines.value:
            raise CinetrackError("Choose a cine in the list.")
        for layer in (each for number in self.cines.value for each in self._layers_of(number)):
            added = self._viewer.add_layer(Layer.create(*layer))
            # The slider may be on a slice that this cine does not have.
            middle = added.data.shape[1] // 2 * added.scale[1]
            self._viewer.dims.set_point(self._viewer.dims.ndim - 3, middle)


def offer_cines(viewer: Any, entries: list[CineEntry], layers_of: LayersOf) -> None:
    """Dock the list, in place of an earlier study's."""
    for title in TITLE, TITLE_FOR_PATIENTS:
        if earlier := viewer.window.dock_widgets.get(title):
            viewer.window.remove_dock_widget(earlier.native)
    title = TITLE_FOR_PATIENTS if entries[0].patient else TITLE
    choice = CineChoice(viewer, entries, layers_of)
    dock = viewer.window.add_dock_widget(choice, name=title, area="right", tabify=True)
    dock.setWindowTitle("Cines")  # The full title would crowd the other tabs.
