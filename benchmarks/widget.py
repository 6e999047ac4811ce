"""What the Track widget adds to the Python call, and how soon a slice follows a correction."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import cinetrack
from cinetrack.cine import Array, Cine
from cinetrack.phantoms.heart import beating_heart

REPEATS = 7


def run(data_dir: Path) -> None:
    """Needs a screen; on a machine without one, run it under xvfb-run."""
    import napari

    folder = data_dir / "acdc" / "patient001"
    cine = cinetrack.read(folder / "cine.nii.gz")
    seed = cinetrack.read_labels(folder / "labels.nii.gz", like=cine).copy()
    seed[1:] = 0
    large = beating_heart(size=256, frames=30, slices=12)
    print(f"Track widget in a real window, median of {REPEATS} runs, in seconds")
    print(
        f"{'input':<26}{'Python':>8}{'widget':>8}{'added':>8}{'napari':>8}{'again':>8}{'stroke':>8}"
    )
    viewer = napari.Viewer()
    for name, inputs in (
        ("ACDC patient001", (cine, seed)),
        ("phantom 256×256×12×30", (large.cine, large.seed)),
    ):
        python, widget, adding, again, stroke = _time(viewer, *inputs)
        times = python, widget, widget - python, adding, again, stroke
        print(f"{name:<26}" + "".join(f"{each:8.3f}" for each in times))
    print("napari: the part of 'added' that adding any labels layer of this size takes")
    print("again: the same button once the layer is there")
    print("stroke: from a correction until its slice has followed")
    viewer.close()


def _time(viewer: object, cine: Cine, seed: Array) -> tuple[float, ...]:
    from napari.layers import Layer
    from qtpy.QtTest import QTest

    from cinetrack.plugin import open_widget
    from cinetrack.plugin.workspace.layers import cine_layer, labels_layer

    viewer.layers.clear()
    viewer.add_layer(Layer.create(*cine_layer(cine, "cine")))
    viewer.add_layer(Layer.create(*labels_layer(seed.copy(), cine.geometry, "seed")))
    widget = open_widget(viewer, "track")

    def click() -> None:
        widget.track_button.native.click()
        widget.runner.job.wait()

    def correct() -> None:
        layer, frame, z = viewer.layers[-1], cine.shape[0] // 3, cine.shape[1] // 2
        y, x = np.argwhere(layer.data[frame, z] == 3)[0]
        with layer.block_history():
            layer.paint((frame, z, y - 1, x), 3)
        widget.runner.job.wait()

    def add_any_layer() -> None:
        data, attributes, _ = labels_layer(seed, cine.geometry, "any", display=True)
        viewer.add_labels(data, **attributes)

    def seconds(action: Callable[[], object]) -> float:
        QTest.qWait(200)
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    times = []
    for _ in range(REPEATS + 1):
        python, clicked = seconds(lambda: cinetrack.track(cine, seed)), seconds(click)
        again, stroke = seconds(click), seconds(correct)
        viewer.layers.pop()
        times.append((python, clicked, seconds(add_any_layer), again, stroke))
        viewer.layers.pop()
    # The first round loads the kernels.
    return tuple(statistics.median(column) for column in zip(*times[1:], strict=True))


if __name__ == "__main__":
    run(Path(sys.argv[1]))
