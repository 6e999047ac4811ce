"""Make the pictures of the tutorial, from the phantom.

Without a screen: xvfb-run -s "-screen 0 1366x768x24" python docs/images/make_images.py
"""

from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtTest import QTest
from scipy.ndimage import distance_transform_edt

from cinetrack.plugin import PLUGIN_NAME, open_widget

SLICE, SYSTOLE = 2, 7


def save(viewer: napari.Viewer, name: str, folder: Path) -> None:
    QTest.qWait(600)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        folder / f"{name}.png", optimize=True
    )


def main(folder: Path) -> None:
    viewer = napari.Viewer()
    viewer.theme = "dark"
    viewer.window.resize(1240, 740)
    viewer.open_sample(PLUGIN_NAME, "beating-heart")
    seed = viewer.layers.pop("seed").data
    viewer.dims.set_current_step((0, 1), (0, SLICE))

    outline = open_widget(viewer, "outline")
    for ventricle, label in ("left", 3), ("right", 1):
        depth = distance_transform_edt(seed[0, SLICE] == label)
        middle = np.unravel_index(depth.argmax(), depth.shape)
        outline.run(ventricle=ventricle, point=(0, SLICE, *middle)).wait()
    viewer.fit_to_view()
    save(viewer, "outline", folder)

    open_widget(viewer, "track").run().wait()
    viewer.dims.set_current_step(0, SYSTOLE)
    save(viewer, "track", folder)

    open_widget(viewer, "measure").run().wait()
    save(viewer, "plugin", folder)

    open_widget(viewer, "compare").run(view="side by side").wait()
    save(viewer, "compare", folder)
    viewer.close()


if __name__ == "__main__":
    main(Path(__file__).parent)
