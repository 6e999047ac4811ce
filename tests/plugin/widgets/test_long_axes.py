from types import SimpleNamespace

import numpy as np
import pytest
from napari.layers import Layer

import cinetrack
from cinetrack.plugin.contributions import samples
from cinetrack.plugin.widgets.long_axes import LongAxesWidget
from cinetrack.plugin.workspace.tags import tag_of


@pytest.fixture(scope="module")
def heart():
    return cinetrack.whole_heart(size=112, frames=14, views=["four-chamber", "two-chamber"])


@pytest.fixture
def widget(model, heart, monkeypatch):
    monkeypatch.setattr(samples, "whole_heart", lambda: heart)
    for layer in samples.whole_heart_layers():
        model.add_layer(Layer.create(*layer))
    return LongAxesWidget(model)


def click(widget, frame, point):
    widget.workspace.go_to(frame)
    position = widget.workspace.image.data_to_world((frame, 0, *point))
    event = SimpleNamespace(button=1, pos=np.zeros(2), position=position, type="mouse_release")
    list(widget.clicks._on_press(widget.viewer, event))
    return widget.runner.job.wait() if widget.runner.busy else None


def outline(widget, heart, name):
    view = heart.long_axes[name]
    return widget.run(image=name, view=name, hinges=view.hinges[0], apex=view.apex[0]).wait()


def test_the_sample_opens_on_its_stack_and_a_tool_says_what_it_needs(widget):
    assert widget.workspace.image.name == "short axis"
    assert widget.workspace.in_view()[1] == (widget.workspace.image.data.shape[1] - 1) // 2
    for settings, needs in [
        ({}, "choose a long axis"),
        ({"image": "four-chamber"}, "which long axis"),
        ({"view": "four-chamber"}, "left ventricle first"),
    ]:
        widget.set(**settings)
        widget.clicks.buttons["left_atrium"].native.click()
        assert needs in widget.runner.message.value
        assert not widget.clicks.buttons["left_atrium"].native.isChecked()


def test_clicks_outline_a_view_and_correct_it(widget, heart, qtbot):
    view = heart.long_axes["four-chamber"]
    widget.set(image="four-chamber", view="four-chamber")
    widget.clicks.buttons["ventricle"].native.click()
    for point in *view.hinges[0], view.apex[0]:
        click(widget, 0, point)
    layer = widget.outlines.value
    widget.clicks.buttons["left_atrium"].native.click()
    click(widget, 0, view.hinges[0].mean(axis=0) + np.array([8, 0]))
    widget.clicks.buttons["move"].native.click()
    case = click(widget, 5, view.hinges[5, 1] + (2, 0))

    assert widget.outlines.value is layer
    assert np.array_equal(layer.data, case.labels)
    assert (layer.data == 4).any(axis=(1, 2, 3)).all()
    assert tag_of(layer).unsaved
    assert not widget.case().untracked
    assert widget.case().landmarks.hinges[5, 1] == pytest.approx(
        view.hinges[5, 1] + (2, 0), abs=0.01
    )
    qtbot.waitUntil(lambda: "hinges and apex" in widget.viewer.layers)
    assert len(widget.viewer.layers["hinges and apex"].data) == 3 * 14


def test_a_study_is_cut_saved_and_reopened(widget, heart, tmp_path):
    for name in heart.long_axes:
        outline(widget, heart, name)
    assert widget.study.views["short-axis"].value.name == "seed"
    widget.study.cut().wait()
    figures = widget.study.measure().wait().figures
    for key in "lv_ef_percent", "lv_biplane_ef_percent":
        assert figures[key].value == pytest.approx(heart.ejection_fractions_percent[3], abs=3)

    widget.study.export(tmp_path / "study.pdf").wait()
    assert (tmp_path / "study.pdf").read_bytes().startswith(b"%PDF")
    widget.study.save(tmp_path / "study").wait()
    assert widget.workspace.unsaved() == []
    for menu in widget.study.views.values():
        if menu.value is not None:
            widget.viewer.layers.remove(menu.value)
    widget.study.open(tmp_path / "study")
    assert widget.study.measure().wait().figures == figures
    widget.set(image="four-chamber")
    assert widget.brush.menu.native.currentText() == "left ventricle"


def test_the_study_stays_chosen_on_a_view_that_is_not_outlined_yet(widget, heart):
    outline(widget, heart, "two-chamber")
    widget.set(image="four-chamber")
    chosen = {name: menu.value.name for name, menu in widget.study.views.items() if menu.value}
    assert chosen == {"two-chamber": "two-chamber outlines", "short-axis": "seed"}


def test_the_copied_python_holds_plain_numbers(widget, heart):
    outline(widget, heart, "two-chamber")
    assert "array" not in widget.python()
    assert f"apex={heart.long_axes['two-chamber'].apex[0].tolist()}" in widget.python()


def test_a_cut_stack_is_ready_for_painting_and_the_cut_can_be_taken_back(widget, heart, qtbot):
    outline(widget, heart, "two-chamber")
    for _ in "a new layer", "in place":
        widget.set(image="two-chamber")
        widget.viewer.layers.selection.active = widget.outlines.value
        widget.study.cut().wait()
        qtbot.wait(5)
        layer = widget.viewer.layers.selection.active
        assert layer.name == "short axis tracked"
    widget.study.uncut().wait()
    assert not tag_of(layer).case.given_shares
    assert np.array_equal(layer.data, cinetrack.track(heart.cine, heart.seed).labels)


def test_undo_takes_back_a_click_with_its_points_and_its_run(widget, heart):
    first = outline(widget, heart, "four-chamber")
    layer, view = widget.outlines.value, heart.long_axes["four-chamber"]
    moved = widget.run(frame=5, hinges=view.hinges[5] + (4, 0), apex=view.apex[5]).wait()
    widget.run(view="three-chamber").wait()
    assert widget.view.value == "three-chamber"
    widget.run().wait()
    for step, expected in (layer.undo, moved), (layer.undo, first), (layer.redo, moved):
        step()
        case = widget.case()
        assert case.landmarks == expected.landmarks
        assert widget.view.value == "four-chamber"
        assert np.array_equal(layer.data, expected.labels)
        assert not case.untracked
