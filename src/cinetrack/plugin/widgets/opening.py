"""Buttons that open a cine with our reader, which spares a newcomer napari's choice of readers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.widgets import Widget
from qtpy.QtWidgets import QFileDialog

from cinetrack import CinetrackError
from cinetrack.plugin import PLUGIN_NAME
from cinetrack.plugin.qt.controls import row
from cinetrack.plugin.runner import Runner


def open_buttons(viewer: Any, runner: Runner, then: Callable[[], object]) -> Widget:
    """`then` is called after anything was opened."""

    def ask_for_files() -> str:
        names, _ = QFileDialog.getOpenFileNames(buttons.native, "Open a cine or its labels")
        return open_paths(viewer, names)

    def ask_for_folder() -> str:
        name = QFileDialog.getExistingDirectory(buttons.native, "Open a scanner's folder")
        return open_paths(viewer, [name] if name else [])

    def open_sample() -> str:
        viewer.open_sample(PLUGIN_NAME, "beating-heart")
        return ""

    buttons = row(
        runner.button("Open file…", ask_for_files, "A cine, or labels that were saved"),
        runner.button("Open folder…", ask_for_folder, "DICOM files from a scanner"),
        runner.button("Sample", open_sample, "A generated heart"),
    )
    for opener in buttons:
        opener.native.clicked.connect(lambda: then())
    return buttons


def open_paths(viewer: Any, paths: list[str]) -> str:
    from cinetrack.io.formats.dicom.files import is_dicom_file
    from cinetrack.plugin.contributions.reader import get_reader

    # The files of one DICOM series are one cine, not a layer each.
    together = len(paths) > 1 and all(is_dicom_file(Path(path)) for path in paths)
    for path in paths[:1] if together else paths:
        if get_reader(path) is None:
            raise CinetrackError(f"{path} holds no cine in a format that can be read.")
    if paths:
        viewer.open(paths, stack=together, plugin=PLUGIN_NAME)
    return ""
