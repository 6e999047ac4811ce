from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Layer
from npe2 import PluginManager

import cinetrack
from cinetrack.phantoms.heart import beating_heart
from cinetrack.plugin.workspace.layers import cine_layer, labels_layer


@pytest.fixture(scope="session")
def heart():
    return beating_heart(size=64, frames=8, slices=2)


@pytest.fixture(scope="session")
def dice():
    def dice(one, other):
        return 2 * np.sum(one & other) / (one.sum() + other.sum())

    return dice


@pytest.fixture(scope="session")
def plugins():
    PluginManager.instance().discover()


@pytest.fixture
def model(qapp, plugins):
    """An empty viewer with no window, which is much quicker to make."""
    return ViewerModel()


@pytest.fixture
def add_heart(heart):
    def add(viewer, **labels):
        viewer.add_layer(Layer.create(*cine_layer(heart.cine, "heart")))
        for name, data in labels.items():
            viewer.add_layer(Layer.create(*labels_layer(data.copy(), heart.cine.geometry, name)))
        return viewer

    return add


@pytest.fixture
def scene(model, add_heart, heart):
    return add_heart(model, truth=heart.truth, seed=heart.seed)


@pytest.fixture
def settle(qtbot):
    """Wait for whatever a widget has started by itself."""

    def settle(widget):
        qtbot.wait(5)
        qtbot.waitUntil(lambda: not widget.runner.busy, timeout=120_000)

    return settle


@pytest.fixture
def tracker(scene):
    """The Track widget, after its first run."""
    from cinetrack.plugin.widgets.track import TrackWidget

    widget = TrackWidget(scene)
    widget.run().wait()
    yield widget
    widget.runner.cancel()


@pytest.fixture(scope="session")
def patients(tmp_path_factory):
    """Three folders with a cine and a seed, all on one grid and alike at end diastole.

    Their hearts contract by different amounts, so each has its own ejection fraction.
    """
    folders = []
    for number, deepest in enumerate((3, 5, 8)):
        heart = beating_heart(size=64, frames=20, slices=2, random_seed=number)
        frames = np.rint(deepest * np.sin(np.arange(10) * np.pi / 10)).astype(int)
        cine = replace(heart.cine, data=heart.cine.data[frames], frame_interval_ms=90)
        folder = tmp_path_factory.mktemp(f"patient{number}")
        cinetrack.write(folder / "cine.nii.gz", cine)
        cinetrack.write(folder / "seed.nii.gz", heart.seed[:10], like=cine)
        folders.append(folder)
    return folders


@pytest.fixture(scope="session")
def open_file():
    return lambda viewer, path: viewer.open(path, plugin="napari-cinetrack")[0]
