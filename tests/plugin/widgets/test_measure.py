import csv

import numpy as np
import pytest
from qtpy.QtCore import QPointF, Qt

from cinetrack.errors import CinetrackError
from cinetrack.plugin.widgets.measure import MeasureWidget


@pytest.fixture
def widget(model, add_heart, heart):
    return MeasureWidget(add_heart(model, outlines=heart.truth))


def table_of(widget):
    table = widget.table
    return {table.item(at, 0).text(): table.item(at, 1).text() for at in range(table.rowCount())}


def test_the_ejection_fraction_shown_is_the_phantoms(widget, heart):
    found = widget.run().wait()
    volumes = heart.volumes_ml[3]
    shown = table_of(widget)[found.figures["lv_ef_percent"].title]
    # 3 mm pixels.
    assert float(shown.split()[0]) == pytest.approx(100 * (1 - min(volumes) / max(volumes)), abs=3)
    assert str(heart.end_systole) in widget.form.fields["end_systole"].native.placeholderText()


def test_an_empty_page_shows_the_volumes_before_the_wall(widget, qtbot):
    widget.in_front = True
    widget.raised()
    qtbot.waitUntil(lambda: widget.runner.job is not None)
    first = widget.runner.job.wait()
    assert first.regional is None
    assert first.figures["lv_ef_percent"].title in table_of(widget)
    assert widget.runner.job.wait().regional is not None


def test_the_phases_and_the_heartbeat_can_be_overridden(widget):
    assert widget.run(options={"end_systole": 2}).wait().end_systole == 2
    assert "lv_ef_percent" not in widget.run(options={"one_heartbeat": False}).wait().figures
    assert "heartbeat" in widget.withheld.value


def test_the_curve_follows_the_slider_and_moves_it(widget, model, qtbot):
    widget.run().wait()
    widget.native.show()
    qtbot.waitExposed(widget.native)
    model.dims.set_current_step(0, 6)
    assert widget.plot.frame == 6
    place = widget.plot.mapFromScene(widget.plot.getViewBox().mapViewToScene(QPointF(2, 0)))
    place.setY(widget.plot.height() // 2)
    qtbot.mouseClick(widget.plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert model.dims.current_step[0] == 2
    widget.native.hide()


def test_an_export_measures_the_outlines_as_they_are_now(widget, model, tmp_path):
    before = widget.run().wait().figures["lv_edv_ml"].value
    model.layers["outlines"].data[..., 30:34, :] = 0
    widget.export(tmp_path / "f.csv").wait()
    with (tmp_path / "f.csv").open(encoding="utf-8-sig") as file:
        figures = {line["name"]: line["value"] for line in csv.DictReader(file)}
    assert 0 < float(figures["lv_edv_ml"]) < 0.9 * before


def test_figures_go_when_they_cannot_be_measured_again(widget):
    widget.run().wait()
    widget.form.fields["height_cm"].value = "1.8"
    with pytest.raises(CinetrackError, match=r"Height \(cm\)"):
        widget.run().wait()
    assert not widget.table.isVisibleTo(widget.native)


def test_a_label_name_stays_text(widget):
    widget.legend.show_entries([("red", "<img src=x>")])
    assert "<img" not in widget.legend.value


def test_one_subjects_height_is_not_taken_for_the_next(widget, model, add_heart, heart):
    assert "bsa_m2" in widget.run(options={"height_cm": 180, "weight_kg": 80}).wait().figures
    add_heart(model, second=heart.truth)
    assert "bsa_m2" not in widget.run().wait().figures
    assert widget.outlines.value.name == "second"


def test_the_figures_follow_a_stroke(widget, model, qtbot):
    widget.in_front = True
    widget.run().wait()
    before = table_of(widget)
    model.layers["outlines"].paint((0, 0, 32, 36), 0)
    qtbot.waitUntil(lambda: table_of(widget) != before, timeout=30_000)
    widget.in_front = False


def test_a_typed_spacing_and_frame_time_give_the_figures_of_a_file_that_has_them(widget, heart):
    expected = widget.run().wait().figures
    widget.viewer.add_image(heart.cine.data, name="bare")
    widget.viewer.add_labels(heart.truth, name="drawn")
    assert "lv_edv_ml" not in widget.run(image="bare", labels="drawn").wait().figures
    assert "type it under Details" in widget.withheld.value

    step, height, width = heart.cine.spacing_mm
    typed = {"pixel_width_mm": width, "slice_step_mm": step}
    with pytest.raises(CinetrackError, match="pixel height"):
        widget.run(calibration=typed).wait()
    typed |= {"pixel_height_mm": height, "frame_interval_ms": heart.cine.frame_interval_ms}
    found = widget.run(calibration=typed).wait().figures
    assert {name: each.value for name, each in found.items()} == pytest.approx(
        {name: each.value for name, each in expected.items()}
    )
    widget.set(image="heart")
    assert widget.calibration.value == {}


def test_the_report_bears_the_code_as_typed_and_not_the_layers_name(widget, model, tmp_path):
    model.layers["heart"].name = "Surname"
    for code in "null", "1,50", "Ab-7":
        widget.form.fields["subject_code"].value = code
        assert widget.case().options.subject_code == code
    widget.export(tmp_path / "r.svg").wait()
    page = (tmp_path / "r.svg").read_text(encoding="utf-8")
    assert "Subject Ab-7" in page
    assert "Surname" not in page


def test_a_check_holds_until_the_outlines_change(widget):
    widget.checked.native.click()
    assert widget.case().review.status == "accepted"
    widget.outlines.value.paint((3, 0, 30, 30), 2)
    assert widget.case().review.status == "unreviewed"
    widget.refresh()
    assert not widget.checked.value


def test_the_cardiac_controls_show_only_for_a_heart(widget):
    widget.run().wait()
    assert widget.page.isTabVisible(1) and not widget._body.native.isHidden()
    widget.run(options={"lv_label": 0, "wall_label": 0, "rv_label": 0}).wait()
    assert not widget.page.isTabVisible(1) and widget._body.native.isHidden()


def test_a_curve_is_marked_for_its_own_doubt_only(tracker, scene):
    case = tracker.case()
    sure, unsure = np.zeros_like(case.doubt), np.zeros_like(case.doubt)
    unsure[3:5, 0] = 0.9
    doubts = {"doubt": unsure, "label_doubt": {1: unsure, 2: sure, 3: sure}}
    tracker.workspace.change(tracker.outlines.value, tracker.workspace.image, **doubts)
    widget = MeasureWidget(scene)
    found = widget.run().wait()
    (dots,) = (each for each in widget.plot.listDataItems() if each.opts["symbol"])
    assert dots.yData.tolist() == found.curves[1][3:5].tolist()


def test_a_video_hears_of_heartbeats_only_under_details(tracker, scene):
    tracker.run(preset="video").wait()
    widget = MeasureWidget(scene)
    widget.run(options={"one_heartbeat": False}).wait()
    assert "heartbeat" not in widget.withheld.value
    assert "heartbeat" in widget._not_cardiac.value


def test_a_cell_is_plotted_in_square_micrometres(model):
    cell = np.pad(np.ones((3, 10, 10), np.uint8), [(0, 0), (5, 5), (5, 5)])
    place = {"scale": (30, 0.5, 0.5), "units": ("s", "um", "um")}
    model.add_image(cell * 1.0, **place)
    model.add_labels(cell, **place)
    (widget := MeasureWidget(model)).run().wait()
    assert widget.plot.getAxis("left").labelText == "Area (µm²)"
    assert widget.plot.listDataItems()[0].yData == pytest.approx([25] * 3)
