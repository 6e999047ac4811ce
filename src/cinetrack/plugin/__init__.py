"""The napari plugin. Importing this package loads neither napari nor Qt."""

from typing import Any

from cinetrack import CinetrackError

PLUGIN_NAME = "napari-cinetrack"

#: Each widget's name in scripts, and in the Plugins menu.
WIDGET_TITLES = {
    "outline": "Outline",
    "track": "Track (SRS+DP)",
    "compare": "Compare SRS with SRS+DP",
    "measure": "Measure",
    "slices": "All slices",
    "long axes": "Long axes",
    "motion": "Motion",
    "ridges": "Track ridges",
    "review": "Review",
}


def open_widget(viewer: Any, name: str) -> Any:
    """Bring a widget to the front of the viewer's window, opening it if need be, and return it.

    `name` is one of `WIDGET_TITLES`, such as "outline", "track" or "measure".
    """
    if name not in WIDGET_TITLES:
        raise CinetrackError(
            f"There is no widget {name!r}. Choose from {', '.join(WIDGET_TITLES)}."
        )
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN_NAME, WIDGET_TITLES[name])
    dock.show()
    dock.raise_()
    return getattr(widget, "__wrapped__", widget)


def canvas_of(viewer: Any) -> Any:
    """The viewer's `Canvas`, which plays, zooms and shows outlines as lines."""
    from cinetrack.plugin.workspace.workspace import Workspace

    return Workspace.of(viewer).canvas
