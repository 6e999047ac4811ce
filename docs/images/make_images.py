"""Make the manual's pictures, from generated images.

Without a screen: xvfb-run -s "-screen 0 1920x1080x24" python docs/images/make_images.py
"""

from pathlib import Path

import napari
import numpy as np
from napari.layers import Layer
from PIL import Image
from qtpy.QtTest import QTest
from scipy import ndimage

from cinetrack import Case, Cine, track, whole_heart
from cinetrack.phantoms.weak_wall import weak_wall
from cinetrack.plugin import PLUGIN_NAME, open_widget
from cinetrack.plugin.workspace.layers import case_layer, cine_layer, labels_layer

FOLDER = Path(__file__).parent


def window(height=768):
    viewer = napari.Viewer(title="napari")
    viewer.theme = "dark"
    viewer.window.resize(1366, height)
    return viewer


def picture(viewer, wait_ms=1500):
    QTest.qWait(wait_ms)
    return Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")


def save(viewer, name):
    picture(viewer).save(FOLDER / f"{name}.webp", quality=88, method=6)


def heart():
    viewer = window()
    outline = open_widget(viewer, "outline")
    viewer.open_sample(PLUGIN_NAME, "whole-heart")
    save(viewer, "outline")

    case = outline.to_figures().wait()
    systole = open_widget(viewer, "measure").run().wait().end_systole
    viewer.dims.set_current_step(0, systole)
    save(viewer, "plugin")

    open_widget(viewer, "track").corrections.tools.take_up("push")
    save(viewer, "track")

    open_widget(viewer, "measure")
    open_widget(viewer, "slices").run(view="frame").wait()
    picture(viewer)
    frames = []
    for frame in range(len(case.labels)):
        viewer.dims.set_current_step(0, frame)
        frames.append(picture(viewer, 200).resize((1024, 576), Image.Resampling.LANCZOS))
    frames[0].save(
        FOLDER / "beating.webp",
        save_all=True,
        append_images=frames[1:],
        duration=round(case.geometry.frame_interval_ms),
        quality=70,
        method=6,
    )
    viewer.close()


def long_axes():
    viewer, view = window(), whole_heart().long_axes["four-chamber"]
    viewer.open_sample(PLUGIN_NAME, "whole-heart")
    clicks = {"hinges": view.hinges[0], "apex": view.apex[0]}
    open_widget(viewer, "long axes").run(image="four-chamber", view="four-chamber", **clicks).wait()
    save(viewer, "long-axes")
    viewer.close()


def comparison():
    viewer = window()
    viewer.open_sample(PLUGIN_NAME, "heart-with-artefacts")
    open_widget(viewer, "compare").run(labels="seed", truth="truth", view="side by side").wait()
    save(viewer, "compare")
    viewer.close()


def wall():
    heart, viewer = weak_wall(size=192), window(height=900)
    viewer.add_layer(Layer.create(*cine_layer(heart.cine, "weak wall")))
    # This phantom's right ventricle does not beat.
    result = track(heart.cine, heart.seed * (heart.seed > 1))
    viewer.add_layer(Layer.create(*case_layer(Case.of(result), "tracked")))
    measure = open_widget(viewer, "measure")
    septum = {"rotation": "counterclockwise", "septum_start_deg": 210, "septum_end_deg": 330}
    found = measure.run(options=septum, page="wall").wait()
    measure.wall.go_to(found.regional.weakest)
    save(viewer, "wall")
    viewer.close()


def cell():
    """A lobed blob that grows as it crawls."""
    t, y, x = np.ogrid[:30, :160, :200]
    place = (x - 70 - 1.5 * t) + 1j * (y - 80 - 8 * np.sin(t / 6))
    inside = abs(place) < (24 + 0.4 * t) * (1 + 0.18 * np.cos(3 * np.angle(place) + t / 5))
    noise = np.random.default_rng(0).normal(0, 0.12, inside.shape)
    cine = Cine(ndimage.gaussian_filter(inside * 0.6, (0, 1.5, 1.5)) + noise)
    seed = (inside & (t == 0))[:, None].astype(np.uint8)
    viewer = window()
    viewer.add_layer(Layer.create(*cine_layer(cine, "cell")))
    viewer.add_layer(Layer.create(*labels_layer(seed, cine.geometry, "outline")))
    open_widget(viewer, "track").run().wait()
    open_widget(viewer, "measure").run().wait()
    viewer.dims.set_current_step(0, 20)
    save(viewer, "cell")
    viewer.close()


if __name__ == "__main__":
    heart()
    long_axes()
    comparison()
    wall()
    cell()
