import numpy as np
import pytest
from napari.layers import Layer
from napari.settings import get_settings
from napari.utils.color import ColorValue
from qtpy.QtCore import QPoint, Qt
from scipy.spatial.transform import Rotation

from cinetrack import Case, Cine
from cinetrack.heart import ROLE_COLOURS
from cinetrack.plugin import canvas_of, open_widget
from cinetrack.plugin.widgets.measure import MeasureWidget
from cinetrack.plugin.widgets.track import TrackWidget
from cinetrack.plugin.workspace.layers import case_layer, cine_layer
from cinetrack.plugin.workspace.workspace import Workspace

#: A coronal plane whose rows run to the patient's right, and whose columns run up.
ON_ITS_SIDE = np.array([[0, 2, 0.4, 5], [0, -0.1, 8, 6], [1, 0, 0, 7], [0, 0, 0, 1]])


def add_cine(viewer, frames=6, slices=3, step=8.0, interval=None, affine=None):
    pixels = np.random.default_rng(frames).random((frames, slices, 100, 160))
    cine = Cine(pixels, (step, 2, 1), interval, affine=affine)
    canvas_of(viewer)
    return viewer.add_layer(Layer.create(*cine_layer(cine, "cine"))), cine


def add_block(viewer, cine, **fields):
    """Label 1 on rows 20 to 49 and columns 90 to 139 of frame 0."""
    labels = np.zeros(cine.shape, np.uint8)
    labels[0, :, 20:50, 90:140] = 1
    case = Case.drawn(labels, cine.geometry, **fields)
    return viewer.add_layer(Layer.create(*case_layer(case, "block")))


def lines_of(layer):
    return layer._overlays["cinetrack outlines"]


def letters(viewer):
    shown = viewer.canvas.overlays.items()
    return [each.text for name, each in shown if name.startswith("cinetrack") and each.visible]


def test_each_view_has_its_own_sliders_and_comes_back_as_it_was_left(model):
    stack, _ = add_cine(model, frames=20, slices=6, step=17.7, affine=ON_ITS_SIDE)
    widget = MeasureWidget(model)
    model.dims.set_current_step((0, 1), (17, 4))
    model.scene.camera.center = (0, 30, 40)
    long_axis, _ = add_cine(model, frames=12, slices=1, step=6, affine=ON_ITS_SIDE[[1, 0, 2, 3]])
    assert model.dims.nsteps[:2] == (12, 1)
    assert lines_of(stack).fill == 0
    long_axis.opacity = 0.5
    assert lines_of(stack).fill == 1
    long_axis.opacity = 1
    widget.set(image=stack)
    assert (long_axis.visible, lines_of(stack).fill) == (False, 1)
    assert (model.dims.nsteps[:2], model.dims.current_step[:2]) == ((20, 6), (17, 4))
    assert model.scene.camera.center == (0, 30, 40)
    model.add_labels(np.zeros((30, 1, 9, 9), np.uint8), visible=False)
    assert (model.dims.nsteps[:2], model.dims.current_step[:2]) == ((20, 6), (17, 4))


def test_the_slider_reaches_the_last_slice_whatever_the_spacing(model):
    add_cine(model, slices=4, step=5.6)
    assert model.dims.nsteps[1] == 4


def test_only_a_placed_image_is_turned_and_its_letters_stay_true(model):
    add_cine(model, affine=ON_ITS_SIDE)
    assert (model.dims.displayed, model.scene.camera.orientation2d) == ((3, 2), ("up", "left"))
    assert letters(model) == ["R", "L", "S", "I"]
    model.dims.transpose()
    assert letters(model) == ["S", "I", "R", "L"]
    model.dims.transpose()
    model.dims.ndisplay = 3
    assert letters(model) == []
    model.dims.ndisplay = 2
    add_cine(model, frames=7, affine=np.diag([1.0, 2, 8, 1]))
    assert (model.dims.displayed, model.scene.camera.orientation2d) == ((2, 3), ("down", "right"))
    assert letters(model) == []
    model.layers.pop()
    assert letters(model) == ["R", "L", "S", "I"]


def test_new_outlines_are_zoomed_to_unless_the_user_has_moved_the_camera(model):
    _, cine = add_cine(model)
    camera = model.scene.camera
    add_block(model, cine)
    assert camera.center[1:] == pytest.approx((2 * 34.5, 114.5))
    # 60 mm by 50 mm, in a canvas 800 px high and 600 px wide.
    assert 50 * camera.zoom / 600 == pytest.approx(0.7)
    camera.zoom = 3
    add_block(model, cine)
    assert camera.zoom == 3
    canvas_of(model).zoom_to_outlines()
    assert 50 * camera.zoom / 600 == pytest.approx(0.7)


def test_lines_follow_the_frame_and_the_brush_and_give_way_to_a_fill(model):
    _, cine = add_cine(model)
    layer, canvas = add_block(model, cine), canvas_of(model)
    overlay = lines_of(layer)
    assert (len(model.layers), overlay.lines.each, overlay.fill) == (2, [], 0)
    model.dims.set_current_step(0, 0)
    ((points, _),) = overlay.lines.each
    assert [*points.min(0), *points.max(0)] == pytest.approx([19.5, 89.5, 49.5, 139.5], abs=0.2)
    layer.mode = "paint"
    layer.paint((0, 1, 70, 30), 2)
    assert (len(overlay.lines.each), overlay.fill) == (2, 0.5)
    for owner, name, on, off in ((canvas, "filled", True, False), (model.dims, "ndisplay", 3, 2)):
        setattr(owner, name, on)
        assert (overlay.lines.each, overlay.fill) == ([], 1)
        setattr(owner, name, off)
        assert len(overlay.lines.each) == 2
    layer.opacity = 0.8
    assert (overlay.lines.each, overlay.fill) == ([], 1)


def test_a_chamber_has_its_colour_whatever_its_number(model, add_heart, heart):
    canvas_of(model)
    add_heart(model, renumbered=np.array([0, 7, 1, 2], np.uint8)[heart.truth])
    for label, role in (7, "rv"), (1, "wall"), (2, "lv"):
        assert model.layers[1].get_color(label) == pytest.approx(ColorValue(ROLE_COLOURS[role]))
    model.layers[1].colormap = {None: "red", 0: "transparent"}
    canvas_of(model).colour(model.layers[1], {"lv": 7})
    assert model.layers[1].get_color(7) == pytest.approx((1, 0, 0, 1))


def test_an_atrium_never_gets_a_ventricles_colour(model, heart):
    canvas_of(model)
    case = Case.drawn(heart.seed, heart.cine.geometry, label_names={1: "right atrium"})
    layer = model.add_layer(Layer.create(*case_layer(case, "outlines")))
    assert layer.get_color(3) == pytest.approx(ColorValue(ROLE_COLOURS["lv"]))
    assert layer.get_color(1) != pytest.approx(ColorValue(ROLE_COLOURS["rv"]))


def test_a_round_thing_is_no_ventricle_until_it_is_seen_to_beat(model, add_heart, heart):
    add_heart(model, round=(heart.seed == 3).astype(np.uint8))
    widget, ventricle = TrackWidget(model), pytest.approx(ColorValue(ROLE_COLOURS["lv"]))
    assert model.layers[-1].get_color(1) != ventricle
    widget.run().wait()
    assert model.layers[-1].get_color(1) == ventricle


def test_playing_keeps_the_true_time_however_slow_the_drawing(model, monkeypatch):
    add_cine(model, frames=20, interval=40)
    canvas, now = canvas_of(model), [0.0]
    monkeypatch.setattr("cinetrack.plugin.canvas.sliders.perf_counter", lambda: now[0])
    model.dims.set_current_step(0, 0)
    canvas.play()
    for now[0], frame in (0.03, 0), (0.05, 1), (0.5, 12), (0.93, 3):
        canvas.sliders._advance()
        assert model.dims.current_step[0] == frame
    canvas.sliders.step(slices=1)
    assert canvas.is_playing
    canvas.sliders.step(frames=-4)
    assert (canvas.is_playing, model.dims.current_step[:2]) == (False, (19, 2))


def test_a_frame_time_is_the_files_or_the_users_and_never_made_up(model):
    image, cine = add_cine(model)
    assert canvas_of(model).pace == (get_settings().application.playback_fps, False)
    layer, workspace = add_block(model, cine), Workspace.of(model)
    typed = workspace.case(layer, image).with_choices(calibration={"frame_interval_ms": 25})
    workspace.change(layer, image, calibration=typed.calibration, unsaved=False)
    assert canvas_of(model).pace == (40, True)


def test_in_a_turned_window_lines_strokes_and_keys_land_where_they_should(window, qtbot):
    _, cine = add_cine(window, interval=50, affine=ON_ITS_SIDE)
    layer = add_block(window, cine, label_names={1: "left ventricle"})
    window.bind_key("Up", users := lambda _: None)
    widget, canvas = open_widget(window, "track"), canvas_of(window)
    picture = window.window._qt_viewer.canvas.native
    window.dims.set_current_step((0, 1), (0, 1))
    qtbot.wait(150)
    assert not canvas.camera.is_moved

    def on_screen(y, x):
        """The patient's head is up, and the right is on the left."""
        zoom = window.scene.camera.zoom
        return np.divide(picture.size().height(), 2) - (x - 114.5) * zoom, (
            picture.size().width() / 2 - 2 * (y - 34.5) * zoom
        )

    def box_of(colour):
        shot = window.screenshot(canvas_only=True, flash=False) / 255
        found = np.argwhere(abs(shot - ColorValue(colour)).max(axis=-1) < 0.3) + 0.5
        found = found[np.ptp(shot[tuple(found.astype(int).T)][:, :3], axis=1) > 0.4]
        return [*found.min(axis=0), *found.max(axis=0)] if len(found) else []

    corners = [*on_screen(49.5, 139.5), *on_screen(19.5, 89.5)]
    assert box_of(ROLE_COLOURS["lv"]) == pytest.approx(corners, abs=3)
    layer.visible = False
    assert box_of(ROLE_COLOURS["lv"]) == []

    layer.visible, layer.mode, layer.brush_size = True, "paint", 1
    button = widget.track_button.native
    button.activateWindow()
    button.setFocus()
    qtbot.waitUntil(button.hasFocus)
    for key, place in ("Left", (5, 1)), ("Right", (0, 1)), ("Down", (0, 2)), ("Down", (0, 2)):
        qtbot.keyClick(button, getattr(Qt.Key, f"Key_{key}"))
        assert window.dims.current_step[:2] == place
    qtbot.keyClick(button, Qt.Key.Key_Space)
    assert (canvas.is_playing, layer.mode, widget.runner.job) == (True, "paint", None)
    qtbot.waitUntil(lambda: window.dims.current_step[0] > 0)
    down, across = on_screen(16, 100)
    qtbot.mouseClick(picture, Qt.MouseButton.LeftButton, pos=QPoint(round(across), round(down)))
    assert not canvas.is_playing
    assert layer.data[window.dims.current_step[0], 2, 16, 100] == 1

    window.window.remove_dock_widget(widget.native)
    assert list(window.keymap.values()) == [users]


def test_an_unknown_napari_shows_outlines_as_it_shows_any_labels(window, heart, monkeypatch):
    monkeypatch.setattr("napari.__version__", "0.100.0")
    window.add_layer(Layer.create(*cine_layer(heart.cine, "heart")))
    window.add_labels(heart.seed.copy())
    widget = open_widget(window, "track")
    assert np.array_equal(widget.run().wait().labels, widget.outlines.value.data)
    assert not any("cinetrack outlines" in layer._overlays for layer in window.layers)
    shot = window.screenshot(canvas_only=True, flash=False)[..., :3]
    assert (np.ptp(shot, axis=-1) > 30).mean() > 0.05


@pytest.mark.parametrize("way", [1, -1])
def test_a_new_stack_opens_on_its_middle_slice_and_down_leads_to_the_apex(model, way):
    add_cine(model, slices=1)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.align_vectors([(-0.65, 0.6, -0.45)], [(0, 0, way)])[0].as_matrix()
    add_cine(model, slices=7, affine=affine * (1, 2, 8, 1))
    assert model.dims.current_step[1] == 3
    canvas_of(model).sliders.step(slices=1)
    assert model.dims.current_step[1] == 3 + way
