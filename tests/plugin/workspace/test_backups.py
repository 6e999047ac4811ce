"""Work that was not saved can be restored, on its own images only."""

import subprocess
import sys

import numpy as np
import pytest
from napari.components import ViewerModel

from cinetrack import CinetrackError
from cinetrack.plugin.widgets.measure import MeasureWidget
from cinetrack.plugin.widgets.outline import OutlineWidget
from cinetrack.plugin.widgets.track import TrackWidget
from cinetrack.plugin.workspace.workspace import Workspace

ENDS_WITHOUT_SAVING = """
import sys
import napari
from cinetrack.plugin import open_widget
viewer = napari.Viewer()
for name in "cine", "seed":
    viewer.open(f"{sys.argv[1]}/{name}.nii.gz", plugin="napari-cinetrack")
open_widget(viewer, "track").run().wait()
viewer.layers[-1].data[4, 1, 5:9, 5:9] = 3
open_widget(viewer, "measure").export(f"{sys.argv[2]}/first.csv")
open_widget(viewer, "measure").export(f"{sys.argv[2]}/second.csv")
"""


@pytest.fixture
def corrected(model, patients, open_file, settle):
    widget = TrackWidget(model)
    for name in ("cine.nii.gz", "seed.nii.gz"):
        open_file(model, patients[0] / name)
    widget.run(method="srs").wait()
    widget.outlines.value.paint((4, 1, 20, 20), 3)
    settle(widget)
    return widget


def offered(widget):
    return widget.offer.native.isVisibleTo(widget.native)


def test_a_deleted_layer_comes_back_with_its_case(corrected, model):
    MeasureWidget(model).set(options={"height_cm": 170})
    before = corrected.outlines.value.data.copy()
    assert not offered(corrected)
    model.layers.remove("cine tracked")
    assert offered(corrected)
    assert np.array_equal(corrected.restore().data, before)
    case = corrected.case()
    assert (case.anchors.frames, case.method, case.options.height_cm) == ([0, 4], "srs", 170)
    assert not offered(corrected)


def test_it_is_offered_on_its_own_images_only(corrected, model, patients, open_file):
    model.layers.clear()
    later = ViewerModel()
    widget = TrackWidget(later)
    open_file(later, patients[1] / "cine.nii.gz")
    with pytest.raises(CinetrackError, match="no unsaved outlines"):
        widget.restore()
    open_file(later, patients[0] / "cine.nii.gz")
    assert offered(widget)
    widget.offer.discard()
    assert not offered(widget)


@pytest.mark.parametrize("through", ["widget", "napari"])
def test_saved_work_leaves_no_backup(corrected, model, tmp_path, user_folder, through):
    corrected.save(tmp_path / "points.csv").wait()
    assert [layer.name for layer in corrected.workspace.unsaved()] == ["cine tracked"]
    if through == "widget":
        corrected.save(tmp_path / "a.nii.gz").wait()
    else:
        corrected.outlines.value.save(str(tmp_path / "a.nii.gz"), plugin="napari-cinetrack")
    model.layers.clear()
    assert list((user_folder / "unsaved").iterdir()) == []


def test_a_stroke_made_during_a_save_is_still_unsaved(corrected, tmp_path):
    corrected.live.value = False
    job = corrected.save(tmp_path / "a.nii.gz")
    corrected.outlines.value.paint((6, 0, 55, 55), 3)
    job.wait()
    assert corrected.workspace.unsaved() == [corrected.outlines.value]


def test_a_painted_drawing_is_kept_when_its_image_goes_first(model, patients, open_file):
    widget, image = OutlineWidget(model), open_file(model, patients[0] / "cine.nii.gz")
    widget.tools.brush.paint.native.click()
    widget.outlines.value.paint((0, 1, 30, 30), 2)
    drawn = widget.outlines.value.data.copy()
    model.layers.remove(image)
    model.layers.clear()
    open_file(model, patients[0] / "cine.nii.gz")
    assert np.array_equal(widget.restore().data, drawn)


def test_a_script_that_just_ends_loses_nothing(model, patients, open_file, user_folder):
    arguments = [sys.executable, "-c", ENDS_WITHOUT_SAVING, patients[0], user_folder]
    subprocess.run(arguments, check=True, timeout=300)
    assert {"first.csv", "second.csv"} < {path.name for path in user_folder.iterdir()}
    open_file(model, patients[0] / "cine.nii.gz")
    assert (TrackWidget(model).restore().data[4, 1, 5:9, 5:9] == 3).all()


def test_strokes_on_an_opened_file_are_kept_with_no_widget_open(model, patients, open_file):
    Workspace.of(model)  # As the reader does in a window.
    open_file(model, patients[0] / "cine.nii.gz")
    seed = open_file(model, patients[0] / "seed.nii.gz")
    seed.paint((0, 1, 10, 10), 2)
    model.layers.clear()
    open_file(model, patients[0] / "cine.nii.gz")
    assert np.array_equal(TrackWidget(model).restore().data, seed.data)


def test_a_drawing_saved_by_napari_is_no_longer_unsaved(model, patients, open_file, tmp_path):
    widget = TrackWidget(model)
    open_file(model, patients[0] / "cine.nii.gz")
    seed = open_file(model, patients[0] / "seed.nii.gz")
    seed.paint((0, 1, 10, 10), 2)
    assert widget.workspace.unsaved() == [seed]
    seed.save(str(tmp_path / "a.nii"), plugin="napari-cinetrack")
    assert widget.workspace.unsaved() == []


def test_strokes_on_a_case_with_no_images_open_are_kept(corrected, patients, open_file, tmp_path):
    corrected.save(tmp_path / "a.nii").wait()
    later = ViewerModel()
    widget, layer = TrackWidget(later), open_file(later, tmp_path / "a.nii")
    layer.paint((6, 0, 55, 55), 3)
    later.layers.clear()
    open_file(later, patients[0] / "cine.nii.gz")
    assert np.array_equal(widget.restore().data, layer.data)
