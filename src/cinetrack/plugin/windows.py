"""The windows of `cinetrack demo` and `cinetrack review`."""

import gc
from pathlib import Path

import napari

from cinetrack.heart import LEFT_VENTRICLE
from cinetrack.plugin import PLUGIN_NAME, open_widget
from cinetrack.plugin.runner import Job


def show_demo() -> None:
    """Open a window with the phantom being tracked, and return when the user closes it."""
    start_demo(napari.Viewer(title="CineTrack"))
    napari.run()


def show_review(results: Path, cases: Path | None) -> None:
    """Open a window on the results of a batch, and return when the user closes it."""
    widget = open_widget(napari.Viewer(title="CineTrack"), "review")
    # napari collects garbage at every step. It need not look through its own start each time.
    gc.freeze()
    widget.run(results=results, cases=cases)
    napari.run()


def start_demo(viewer: napari.Viewer) -> Job:
    """Open the phantom and the widgets, and start tracking."""
    viewer.open_sample(PLUGIN_NAME, "beating-heart")
    viewer.dims.set_current_step(0, 0)
    for name in ("outline", "track", "measure", "compare"):
        open_widget(viewer, name)

    def show_end_systole() -> None:
        viewer.layers.events.inserted.disconnect(show_end_systole)
        sizes = (viewer.layers["truth"].data == LEFT_VENTRICLE).sum(axis=(1, 2, 3))
        viewer.dims.set_current_step(0, int(sizes.argmin()))

    # On frame 0 the result is the seed, and there would be nothing to see.
    viewer.layers.events.inserted.connect(show_end_systole)
    job: Job = open_widget(viewer, "track").run()
    return job
