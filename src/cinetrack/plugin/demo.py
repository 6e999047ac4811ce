"""The window of `cinetrack demo`."""

import napari

from cinetrack.plugin import PLUGIN_NAME, open_widget
from cinetrack.plugin.runner import Job


def show_demo() -> None:
    """Open a window with the phantom being tracked, and return when the user closes it."""
    start_demo(napari.Viewer(title="CineTrack"))
    napari.run()


def start_demo(viewer: napari.Viewer) -> Job:
    """Open the phantom and the widgets, and start tracking."""
    viewer.open_sample(PLUGIN_NAME, "beating-heart")
    viewer.dims.set_current_step(0, 0)
    for name in ("outline", "track", "measure", "compare"):
        open_widget(viewer, name)
    job: Job = open_widget(viewer, "track").run()
    return job
