"""Make the pictures of the tutorial, from the phantom.

Without a screen: xvfb-run -s "-screen 0 1366x1000x24" python docs/images/make_images.py
"""

from pathlib import Path

import napari
from napari.layers import Layer
from PIL import Image
from qtpy.QtTest import QTest

from cinetrack import Case, track
from cinetrack.phantoms.weak_wall import weak_wall
from cinetrack.plugin import PLUGIN_NAME, open_widget
from cinetrack.plugin.workspace.layers import case_layer, cine_layer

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
    viewer.layers.remove("seed")
    viewer.dims.set_current_step((0, 1), (0, SLICE))

    open_widget(viewer, "outline").run(ventricle="both").wait()
    viewer.dims.set_current_step(1, SLICE)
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


def wall(folder: Path) -> None:
    heart, viewer = weak_wall(size=192), napari.Viewer()
    viewer.theme = "dark"
    viewer.window.resize(1240, 900)
    viewer.add_layer(Layer.create(*cine_layer(heart.cine, "weak wall")))
    # This phantom's right ventricle does not beat.
    result = track(heart.cine, heart.seed * (heart.seed > 1))
    viewer.add_layer(Layer.create(*case_layer(Case.of(result), "tracked")))
    measure = open_widget(viewer, "measure")
    septum = {"rotation": "counterclockwise", "septum_start_deg": 210, "septum_end_deg": 330}
    found = measure.run(options=septum, page="wall").wait()
    measure.wall.go_to(found.regional.weakest)
    viewer.scene.camera.zoom *= 1.35
    save(viewer, "wall", folder)
    viewer.close()


if __name__ == "__main__":
    main(Path(__file__).parent)
    wall(Path(__file__).parent)
