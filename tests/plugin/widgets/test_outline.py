from types import SimpleNamespace

import numpy as np
import pytest
from napari.layers import Image
from scipy import ndimage

import cinetrack
from cinetrack.axes import Axes
from cinetrack.errors import CinetrackError
from cinetrack.phantoms.heart import beating_heart
from cinetrack.plugin import open_widget
from cinetrack.plugin.widgets.outline import OutlineWidget
from cinetrack.plugin.widgets.shared.opening import open_paths
from cinetrack.plugin.workspace.grids import polygons_as_labels


@pytest.fixture
def phantom(model):
    phantom = beating_heart(frames=4, slices=3)
    model.add_image(phantom.cine.data, scale=(1, *phantom.cine.spacing_mm), name="heart")
    return phantom


def inside(labels, label):
    depth = ndimage.distance_transform_edt(labels[0, 1] == label)
    return (0, 1, *map(int, np.unravel_index(depth.argmax(), depth.shape)))


def test_two_clicks_outline_both_ventricles_and_undo_takes_one_back(model, phantom, dice):
    widget = OutlineWidget(model)
    widget.run(ventricle="left", point=inside(phantom.truth, 3)).wait()
    widget.run(ventricle="right", point=inside(phantom.truth, 1)).wait()
    layer = model.layers["heart outlines"]
    assert len(model.layers) == 2
    for label in (1, 2, 3):
        assert dice(layer.data == label, phantom.seed == label) > 0.8
    layer.undo()
    assert np.unique(layer.data).tolist() == [0, 2, 3]


def test_a_click_never_draws_on_the_truth(model, phantom):
    model.add_labels(phantom.truth.copy(), name="ground truth")
    OutlineWidget(model).run(point=inside(phantom.truth, 3)).wait()
    assert np.array_equal(model.layers["ground truth"].data, phantom.truth)


def test_a_click_outside_the_image_adds_nothing(model, phantom):
    with pytest.raises(CinetrackError, match="outside the image"):
        OutlineWidget(model).run(point=(0, 1, -3, 500)).wait()
    assert len(model.layers) == 1


def test_paint_makes_a_layer_and_takes_up_the_brush(model, phantom):
    widget = OutlineWidget(model)
    widget.tools.brush.menu.value = 2
    widget.tools.brush.paint.native.click()
    layer = model.layers.selection.active
    assert (layer.name, layer.mode, layer.selected_label) == ("heart outlines", "paint", 2)
    assert widget.tools.brush.paint.native.isChecked()
    layer.mode = "pan_zoom"
    assert not widget.tools.brush.paint.native.isChecked()


def test_outlines_without_their_images_ask_for_those(model, open_file, heart, tmp_path):
    widget = OutlineWidget(model)
    assert widget.image_notes.value.startswith("Begin by opening")
    cinetrack.write(tmp_path / "saved.nii.gz", cinetrack.track(heart.cine, heart.seed))
    open_file(model, tmp_path / "saved.nii.gz")
    assert "images of these outlines are not open" in widget.image_notes.value


def test_an_outer_and_an_inner_shape_give_a_wall_and_a_cavity():
    # A real Shapes layer takes napari many seconds to compile for.
    def box(radius):
        corners = [(-1, -1), (-1, 1), (1, 1), (1, -1)]
        return np.array([(2, 60 + radius * y, 60 + radius * x) for y, x in corners], float)

    shapes = SimpleNamespace(
        ndim=3, data=[box(20), box(41)], shape_type=["ellipse", "polygon"], data_to_world=tuple
    )
    labels = polygons_as_labels(shapes, Image(np.zeros((4, 64, 64)), scale=(1, 2, 2)), Axes("TYX"))
    assert np.flatnonzero(labels.any(axis=(1, 2, 3))).tolist() == [2]
    assert (labels == 1).sum() == pytest.approx(np.pi * 10**2, rel=0.04)
    assert (labels > 0).sum() == 41**2


def test_opening_names_a_file_that_cannot_be_read(model, tmp_path):
    (tmp_path / "cut off.nii.gz").write_bytes(b"\x1f\x8b\x08")
    (tmp_path / "notes.txt").write_text("no cine")
    for name in "cut off.nii.gz", "notes.txt":
        with pytest.raises(CinetrackError, match=name):
            open_paths(model, [str(tmp_path / name)])


def test_a_click_keeps_to_the_numbers_of_a_layer_with_its_own_scheme(model, phantom, dice):
    painted = np.choose(phantom.seed, [0, 0, 2, 1]).astype(np.uint8)
    layer = model.add_labels(painted.copy(), name="mine")
    clicked = OutlineWidget(model).run(ventricle="right", point=inside(phantom.truth, 1)).wait()
    assert clicked.names == {3: "right ventricle"}
    assert np.array_equal(np.where(layer.data == 3, 0, layer.data), painted)
    assert dice(layer.data == 3, phantom.seed == 1) > 0.8


def test_the_other_structures_are_still_offered_after_one_is_painted(model, phantom):
    widget = OutlineWidget(model)
    widget.tools.brush.paint.native.click()
    with model.layers[-1].block_history():
        model.layers[-1].paint((0, 1, 50, 50), 3)
    assert widget.tools.brush.menu.choices == (1, 2, 3)


def test_changing_the_axes_during_a_click_does_not_misplace_it(model, phantom, dice):
    widget = OutlineWidget(model)
    job = widget.run(point=inside(phantom.truth, 3))
    widget.set(axes="ZTYX")
    job.wait()
    assert dice(model.layers["heart outlines"].data == 3, phantom.seed == 3) > 0.8


def test_both_ventricles_need_no_click_and_stay_automatic_until_painted(model, phantom, dice):
    widget = OutlineWidget(model)
    widget.run(ventricle="both").wait()
    layer = model.layers["heart outlines"]
    assert min(dice(layer.data == n, phantom.seed == n) for n in (1, 2, 3)) > 0.8
    assert widget.case().anchors.automatic == [(0, 0), (0, 1), (0, 2)]
    layer.data[0, 1, 5, 5] = 3
    assert widget.case().anchors.corrected == [(0, 1)]
    layer.undo()
    assert widget.case().anchors.corrected == []


def test_a_click_can_redo_its_own_slice_only(model, phantom):
    widget = OutlineWidget(model)
    widget.run(ventricle="both").wait()
    layer = model.layers["heart outlines"]
    layer.data[0, :, 5, 5] = 3
    widget.run(ventricle="left", point=inside(phantom.truth, 3), one_slice=True).wait()
    assert layer.data[0, :, 5, 5].tolist() == [3, 0, 3]
    assert widget.case().anchors.corrected == [(0, 0), (0, 2)]


def test_one_button_goes_from_a_cine_to_its_figures(window):
    phantom = beating_heart(size=64, frames=8, slices=3)
    window.add_image(phantom.cine.data, scale=(1, *phantom.cine.spacing_mm), name="heart")
    open_widget(window, "outline").to_figures().wait()
    found = open_widget(window, "measure").run().wait()
    sizes = (phantom.truth == 3).sum(axis=(1, 2, 3))
    expected = 100 * (1 - sizes.min() / sizes[0])
    assert found.figures["lv_ef_percent"].value == pytest.approx(expected, abs=4)
    assert found.automatic_frames == (0,)


def test_the_button_keeps_what_was_typed_and_hides_the_outlines_that_it_ignores(window):
    phantom = beating_heart(size=64, frames=8, slices=3)
    image = window.add_image(phantom.cine.data, scale=(1, *phantom.cine.spacing_mm), name="heart")
    widget = open_widget(window, "outline")
    widget.run(ventricle="both").wait()
    earlier = widget.outlines.value
    typed = widget.case().with_choices({"weight_kg": 70, "lv_label": 1}, {"frame_interval_ms": 99})
    widget.workspace.change(earlier, image, options=typed.options, calibration=typed.calibration)
    widget.to_figures().wait()
    case = widget.workspace.case(window.layers["heart automatic"], image)
    assert (case.options.weight_kg, case.options.lv_label) == (70, None)
    assert case.calibration == typed.calibration
    assert not earlier.visible
    widget.workspace.backups.mark_saved(earlier, typed)


def test_an_automatic_outline_names_the_drawing_that_it_replaces(model, phantom):
    widget = OutlineWidget(model)
    widget.run(ventricle="both").wait()
    model.layers["heart outlines"].data[0, 1, 5, 5] = 3
    widget.run(ventricle="both").wait()
    assert "replaces what was drawn on slice 1." in widget.runner.message.value


def test_the_cardiac_controls_fold_away_for_a_cell(model, phantom):
    widget = OutlineWidget(model)
    assert widget.heart.is_open and widget.tools.brush.menu.current_choice == "right ventricle"
    model.add_image(np.zeros((5, 40, 40)), scale=(1, 0.3, 0.3), units=("s", "um", "um"))
    assert not widget.heart.is_open and widget.tools.brush.menu.current_choice == "label 1"


def test_a_new_object_has_a_number_that_its_layer_can_hold(model):
    model.add_image(np.random.default_rng(0).random((4, 32, 32)))
    model.add_labels(np.pad(np.full((1, 8, 8), 255, np.uint8), [(0, 3), (4, 20), (4, 20)]))
    menu = OutlineWidget(model).tools.brush.menu
    assert (menu.choices, menu.native.itemText(0)) == ((1, 255), "new object")
