"""What the Track widget adds to the Python call, and how soon a slice follows a correction."""

import sys
import time
from pathlib import Path

import numpy as np

import cinetrack
from benchmarks.report import print_table
from cinetrack.phantoms.heart import beating_heart

REPEATS = 7
#: By then the figures have begun to follow the last correction.
_SETTLED_MS = 500


def run(data_dir: Path) -> None:
    """Needs a screen; on a machine without one, run it under xvfb-run."""
    import napari

    folder = data_dir / "acdc" / "patient001"
    cine = cinetrack.read(folder / "cine.nii.gz")
    seed = cinetrack.read_labels(folder / "labels.nii.gz", like=cine).copy()
    seed[1:] = 0
    large = beating_heart(size=256, frames=30, slices=12)
    cases = {"ACDC patient001": (cine, seed), "256×256×12×30": (large.cine, large.seed)}
    viewer = napari.Viewer()
    print_table(
        [
            "Track widget, software rendering, s",
            "Python call",
            "widget adds",
            "napari alone, adding a layer",
        ],
        ([name, *_time_runs(viewer, *inputs)] for name, inputs in cases.items()),
    )
    print_table(
        ["a correction (with painting), s", "Push", "Push, with Measure in front", "the brush"],
        ([name, *_time_corrections(viewer, *inputs)] for name, inputs in cases.items()),
    )
    viewer.close()


def _opened(viewer, cine, seed):
    from napari.layers import Layer

    from cinetrack.plugin import open_widget
    from cinetrack.plugin.workspace.layers import cine_layer, labels_layer

    viewer.layers.clear()
    viewer.add_layer(Layer.create(*cine_layer(cine, "cine")))
    viewer.add_layer(Layer.create(*labels_layer(seed.copy(), cine.geometry, "seed")))
    return open_widget(viewer, "track")


def _seconds(action):
    from qtpy.QtTest import QTest

    QTest.qWait(200)
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _time_runs(viewer, cine, seed):
    from cinetrack.plugin.workspace.layers import labels_layer

    widget = _opened(viewer, cine, seed)

    def click():
        widget.track_button.native.click()
        widget.runner.job.wait()

    def add_any_layer():
        data, attributes, _ = labels_layer(seed, cine.geometry, "any", display=True)
        viewer.add_labels(data, **attributes)

    times = []
    for _ in range(REPEATS + 1):
        python, clicked = _seconds(lambda: cinetrack.track(cine, seed)), _seconds(click)
        viewer.layers.pop()
        times.append((python, clicked - python, _seconds(add_any_layer)))
        viewer.layers.pop()
    # The first round loads the kernels.
    return np.median(times[1:], axis=0)


def _time_corrections(viewer, cine, seed):
    """From the mouse's release until every frame of the layer has followed (and is painted)."""
    from qtpy.QtCore import QPoint, Qt, QThreadPool
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication

    from cinetrack.plugin import open_widget

    widget = _opened(viewer, cine, seed)
    place = cine.shape[0] // 3, cine.shape[1] // 2
    top = np.argwhere(widget.run().wait().labels[place] == 3)[0]
    layer, tools = widget.outlines.value, widget.corrections.tools
    canvas, left = viewer.window._qt_viewer.canvas.native, Qt.MouseButton.LeftButton
    widget.workspace.go_to(*place)

    def on_canvas(rows_down):
        world = layer.data_to_world([*place, top[0] + rows_down, top[1]])
        corner, beyond = (np.array(viewer.canvas_to_world((at, at))) for at in (0, 1))
        y, x = ((world - corner) / np.where(beyond == corner, 1, beyond - corner))[
            list(viewer.dims.displayed)
        ]
        return QPoint(round(x), round(y))

    def correct():
        QTest.mousePress(canvas, left, pos=on_canvas(-2))
        QTest.mouseMove(canvas, on_canvas(3))
        QTest.qWait(_SETTLED_MS)
        QThreadPool.globalInstance().waitForDone()
        QTest.qWait(100)
        changes, start = [], time.perf_counter()
        stamp = widget.workspace.case_changed.connect(
            lambda: changes.append(time.perf_counter()), position="last"
        )
        QTest.mouseRelease(canvas, left, pos=on_canvas(3))
        widget.runner.job.wait()
        QApplication.processEvents()
        seconds = changes[-1] - start, time.perf_counter() - start
        widget.workspace.case_changed.disconnect(stamp)
        if place not in widget.case().run_anchors.planes:
            raise RuntimeError("The drag corrected nothing.")
        layer.undo()
        widget.runner.job.wait()
        return seconds

    for tool, in_front in ("push", "track"), ("push", "measure"), ("paint", "track"):
        open_widget(viewer, in_front)
        tools.brush.paint.native.click() if tool == "paint" else tools.take_up(tool)
        followed, painted = np.median([correct() for _ in range(REPEATS + 1)][1:], axis=0)
        yield f"{followed:.3f} ({painted:.3f})"


if __name__ == "__main__":
    run(Path(sys.argv[1]))
