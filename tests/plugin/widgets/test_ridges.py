import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Layer

from cinetrack import Cine, CinetrackError, io, track_ridges
from cinetrack.plugin.contributions.reader import read_layers
from cinetrack.plugin.contributions.samples import head_layers
from cinetrack.plugin.contributions.writer import write_labels
from cinetrack.plugin.widgets.ridges import RidgesWidget
from cinetrack.plugin.workspace.layers import cine_from_layer


@pytest.fixture
def viewer(qapp, rings):
    viewer = ViewerModel()
    viewer.add_image(rings.stack, name="stack")
    viewer.add_labels(rings.seed, name="stroke")
    return viewer


def test_the_sample_is_tracked_with_one_click(qapp, scalp, f_of, tmp_path):
    viewer = ViewerModel()
    for layer in head_layers():
        viewer.add_layer(Layer.create(*layer))
    widget = RidgesWidget(viewer)
    result = widget.run().wait()["multiframe"]
    assert result.spacing_mm == scalp.spacing_mm
    assert f_of(viewer.layers["multiframe ridges"].data[0], scalp.truth) > 0.99
    widget.export(tmp_path / "curves.csv")
    lines = (tmp_path / "curves.csv").read_text().splitlines()
    assert len(lines) == 1 + np.count_nonzero(result.labels)


def test_comparison_is_side_by_side_and_clear_undoes_it(viewer, rings, f_of):
    widget = RidgesWidget(viewer)
    results = widget.run(method="both").wait()
    assert results["multiframe"].params == results["single-frame"].params
    for method in results:
        assert f_of(viewer.layers[f"{method} ridges"].data, rings.truth) > 0.99
    assert viewer.canvas.grid.enabled
    widget.clear()
    assert [(layer.name, layer.visible) for layer in viewer.layers] == [
        ("stack", True),
        ("stroke", True),
    ]
    assert not viewer.canvas.grid.enabled


def test_a_new_run_replaces_the_last_unless_it_was_painted_on(viewer):
    widget = RidgesWidget(viewer)
    widget.run(output="probability").wait()
    widget.run(output="identities").wait()
    assert len(viewer.layers) == 3
    viewer.layers[-1].data[0, 0, 0] = 9
    widget.run().wait()
    assert len(viewer.layers) == 4
    assert widget.seed.value.name == "stroke"


def test_a_multiscale_colour_volume_in_mm(qapp, rings, f_of):
    viewer = ViewerModel()
    colour = np.repeat(rings.stack[..., None], 3, axis=-1)
    viewer.add_image([colour, colour[:, ::2, ::2]], rgb=True, scale=(3, 1, 1), units="mm")
    result = RidgesWidget(viewer).run().wait()["multiframe"]
    assert result.spacing_mm == (3, 1, 1)
    assert f_of(viewer.layers[-1].data, rings.truth) > 0.99


def test_an_empty_contour_is_refused(viewer):
    viewer.layers["stroke"].data[:] = 0
    with pytest.raises(CinetrackError, match="'stroke' is empty"):
        RidgesWidget(viewer).run().wait()


def test_copied_python_repeats_the_run(viewer):
    widget = RidgesWidget(viewer)
    widget.run(params={"width_px": 5}).wait()
    assert "width_px" in widget.python()
    assert "stroke" in widget.python()


def test_a_stroke_is_tracked_at_once_and_can_be_taken_back(viewer, qtbot):
    widget = RidgesWidget(viewer)
    first = widget.run().wait()["multiframe"]
    layer = viewer.layers["multiframe ridges"]
    layer.brush_size = 400
    layer.paint((6, 64, 64), 0)
    qtbot.waitUntil(lambda: widget.corrections.result.corrected == [6])
    widget.runner.job.wait()
    assert layer.data.any(axis=(1, 2)).tolist() == [True] * 4 + [False] * 4
    assert widget.workspace.unsaved() == [layer]

    viewer.dims.set_point(0, 6)
    assert widget.corrections.forget_button.enabled
    widget.corrections.forget()
    widget.runner.job.wait()
    assert np.array_equal(layer.data, first.labels)


@pytest.mark.parametrize("through", ["widget", "napari"])
def test_a_saved_run_reopens_with_its_corrections(viewer, rings, tmp_path, monkeypatch, through):
    widget, path = RidgesWidget(viewer), str(tmp_path / "run.nii.gz")
    widget.run().wait()
    layer = viewer.layers["multiframe ridges"]
    layer.data[7] = 0
    widget.corrections.track().wait()
    if through == "widget":
        widget.save(path)
    else:
        write_labels(path, *layer.as_layer_data_tuple()[:2])
    assert not widget.workspace.unsaved()

    io.write(tmp_path / "stack.nii.gz", cine_from_layer(viewer.layers["stack"]))
    later = ViewerModel()
    monkeypatch.setattr("cinetrack.plugin.workspace.layers.open_viewer", lambda: later)
    for name in tmp_path / "stack.nii.gz", path:
        later.add_layer(Layer.create(*read_layers(str(name))[0]))
    corrections = RidgesWidget(later).corrections
    assert corrections.result.corrected == [7]
    assert corrections.track(forget=[7]).wait().labels.any(axis=(1, 2, 3)).all()


def test_track_again_takes_a_setting_back_to_its_default(viewer):
    widget = RidgesWidget(viewer)
    widget.run(params={"max_iterations": 0}).wait()
    widget.params.reset()
    widget.corrections.track_again()
    assert widget.runner.job.wait().params.max_iterations == 30


def test_a_stroke_on_an_earlier_run_is_tracked_too(viewer, qtbot):
    widget = RidgesWidget(viewer)
    widget.run().wait()
    earlier = viewer.layers[-1]
    earlier.data[7] = 0
    widget.corrections.track().wait()
    widget.run().wait()
    assert widget.corrections.layer is not earlier
    earlier.brush_size = 400
    earlier.paint((2, 64, 64), 0)
    qtbot.waitUntil(lambda: widget.corrections.result.corrected == [2, 7])
    widget.runner.job.wait()
    assert not earlier.data[2:].any()


def test_an_opened_run_waits_for_its_own_images_and_shows_its_settings(
    qapp, rings, tmp_path, monkeypatch
):
    cine, viewer = Cine(-rings.stack), ViewerModel()
    io.write(tmp_path / "own.nii.gz", cine)
    io.write(tmp_path / "other.nii.gz", Cine(rings.stack))
    run = track_ridges(cine, params={"polarity": "ravine"})
    io.write(tmp_path / "run.nii.gz", run, like=cine)
    monkeypatch.setattr("cinetrack.plugin.workspace.layers.open_viewer", lambda: viewer)
    widget = RidgesWidget(viewer)

    def add(name):
        return viewer.add_layer(Layer.create(*read_layers(str(tmp_path / f"{name}.nii.gz"))[0]))

    add("other")
    with pytest.warns(UserWarning, match="images that are not open"):
        layer = add("run")
    assert widget.corrections.layer is None
    widget.set(image=add("own"))
    assert widget.corrections.layer is layer
    assert widget.params.value == {"polarity": "ravine"}
    assert np.allclose(layer.get_color(1), (1, 176 / 255, 0, 1))
