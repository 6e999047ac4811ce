import numpy as np
import pytest
from napari.layers import Layer
from qtpy.QtCore import Qt

import cinetrack
from cinetrack.plugin.widgets.measure import MeasureWidget
from cinetrack.plugin.workspace.layers import cine_layer, labels_layer


@pytest.fixture
def widget(model, weak_heart):
    model.add_layer(Layer.create(*cine_layer(weak_heart.cine, "heart")))
    labels = labels_layer(weak_heart.truth.copy(), weak_heart.cine.geometry, "outlines")
    model.add_layer(Layer.create(*labels))
    widget = MeasureWidget(model)
    widget.found = widget.run(options={"rotation": "counterclockwise"}, page="wall").wait()
    return widget


def shown(widget):
    return {wedge.segment.number: wedge.text for wedge in widget.wall.bullseye.wedges}


def test_a_click_on_a_segment_goes_to_it(widget, model, qtbot):
    assert "Least shortening: mid inferolateral (11)" in widget.wall.summary.value
    widget.native.show()
    qtbot.waitExposed(widget.native)
    eye = widget.wall.bullseye
    qtbot.mouseClick(
        eye, Qt.MouseButton.LeftButton, pos=eye.place_of(eye.wedges[13].middle).toPoint()
    )
    assert model.dims.current_step[:2] == (7, 5)
    assert (widget.wall.segment.name, widget.wall.plot.frame) == ("apical septal", 7)
    widget.native.hide()


def test_the_menus_choose_the_bullseye_and_it_can_follow_the_slider(widget, model):
    widget.set(show="thickness_ed")
    assert float(shown(widget)[1]) == pytest.approx(8.5, abs=0.4)
    widget.set(show="mid_radial", value="time_to_peak")
    assert float(shown(widget)[1]) == pytest.approx(315, abs=45)
    widget.set(value="frame")
    for frame in 0, 4:
        model.dims.set_current_step(0, frame)
        strain = widget.found.regional.strains["mid_radial"]["basal_anterior"][frame]
        assert shown(widget)[1] == f"{strain:.0f}"


def test_the_layers_lie_on_the_wall_and_are_seen_only_with_their_page(widget, model, weak_heart):
    colours = model.layers["wall colours"]
    assert (weak_heart.truth[colours.data > 0] == 2).mean() > 0.9
    assert model.layers.selection.active is widget.outlines.value is model.layers["outlines"]
    numbers = model.layers["segments"]
    place = numbers.data[list(numbers.text.values).index("9")]
    assert place[1] in (2, 3)
    assert weak_heart.truth[tuple(np.rint(place).astype(int))] == 1
    widget.set(overlay="segments")
    assert (colours.visible, numbers.visible) == (False, True)
    widget.set(page="volumes")
    assert [layer.name for layer in model.layers if layer.visible] == ["heart", "outlines"]


def test_a_moved_insertion_point_is_measured_saved_and_can_be_reset(
    widget, model, tmp_path, weak_heart
):
    points, before = model.layers["insertion points"], widget.found.regional
    widget.wall.offer_insertions()
    assert (model.dims.current_step[0], str(points.mode)) == (0, "select")
    data = points.data.copy()
    data[5, 2:] = before.centres[2] + (-20, 0)
    points.data = data
    moved = widget.run().wait()
    assert moved.regional.layout.septum_deg == pytest.approx(
        (before.layout.septum_deg[0], 0), abs=0.1
    )
    assert points.data[1, 3] == pytest.approx(before.centres[0][1], abs=0.1)
    widget.save(tmp_path / "case.nii").wait()
    reopened = cinetrack.measure(cinetrack.read_case(tmp_path / "case.nii"), weak_heart.cine)
    assert reopened.regional.values["thickening_percent"] == pytest.approx(
        moved.regional.values["thickening_percent"]
    )
    widget.wall.reset_insertions()
    assert widget.run().wait().regional.layout == before.layout


def test_the_layers_go_with_their_subject_and_come_back_if_deleted(
    widget, model, add_heart, heart, qtbot
):
    model.layers.remove("segments")
    widget.run().wait()
    assert len(model.layers) == 6
    add_heart(model, other=heart.truth)
    qtbot.waitUntil(lambda: len(model.layers) == 4)
    assert widget.outlines.value.name == "other"


def test_the_page_opens_on_systole_and_not_on_a_wall_at_rest(widget, model):
    widget.set(page="volumes")
    widget.workspace.go_to(widget.found.end_diastole, 2)
    widget.set(page="wall")
    assert model.dims.current_step[:2] == (widget.found.end_systole, 2)
