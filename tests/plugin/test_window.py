"""A real window, driven by mouse and key events."""

import gc
import re
import runpy
import weakref
from pathlib import Path

import napari
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt, QTimer
from qtpy.QtGui import QCloseEvent, QOpenGLContext
from qtpy.QtWidgets import QApplication, QLineEdit, QPushButton, QScrollArea
from scipy import ndimage
from superqt import QCollapsible

import cinetrack
from cinetrack.phantoms.heart import beating_heart
from cinetrack.plugin import PLUGIN_NAME, WIDGET_TITLES, open_widget
from cinetrack.plugin.qt import quitting
from cinetrack.plugin.runner import Cancelled
from cinetrack.plugin.windows import start_demo

LEFT = Qt.MouseButton.LeftButton
DOCS = Path(__file__).parents[2] / "docs"


class User:
    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.canvas = viewer.window._qt_viewer.canvas.native
        #: Each click, drag and key, and each text that is typed.
        self.actions = 0

    def click_on(self, widget, pos=None):
        self.actions += 1
        assert widget.visibleRegion().contains(pos or widget.rect().center())
        self.qtbot.mouseClick(widget, LEFT, pos=pos or widget.rect().center())

    def enter(self, field, text):
        self.actions += 2
        self.qtbot.keyClicks(field, str(text))
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def choose_file(self, widget, text, path):
        """Press a button, and answer the dialog that it opens."""

        def answer():
            dialog = QApplication.activeModalWidget()  # Unless it is held, PySide drops its field.
            field = dialog.findChild(QLineEdit, "fileNameEdit")
            field.setText(str(path))  # Pasted: the dialog would complete what is typed.
            self.enter(field, "")

        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        QTimer.singleShot(0, answer)
        self.press(widget, text)

    def press(self, widget, text):
        (button,) = (
            each
            for each in widget.native.findChildren(QPushButton)
            if text in each.text() and each.isVisible()
        )
        self.actions += 1
        self.qtbot.mouseClick(button, LEFT)

    def click(self, y, x):
        """Click on a pixel of the image."""
        self.qtbot.wait(50)
        self.click_on(self.canvas, self.on_canvas(y, x))

    def drag(self, *points):
        """Drag through pixels of the image."""
        self.actions += 1
        first, *others = [self.on_canvas(*point) for point in points]
        self.qtbot.mousePress(self.canvas, LEFT, pos=first)
        for place in others:
            self.qtbot.mouseMove(self.canvas, place)
            self.qtbot.wait(1)
        self.qtbot.mouseRelease(self.canvas, LEFT, pos=others[-1])

    def on_canvas(self, y, x):
        camera, image = self.viewer.scene.camera, self.viewer.layers[0]
        world = np.array([0, 0, y, x])[-image.ndim :] * image.scale
        signs = [-1 if way in ("up", "left") else 1 for way in camera.orientation2d]
        offset = world[list(self.viewer.dims.displayed)] - camera.center[-2:]
        down, across = offset * camera.zoom * signs
        return self.canvas.rect().center() + QPoint(round(across), round(down))

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.actions += 1
        self.qtbot.keyClick(self.canvas, key, modifier)


def coloured_share(viewer):
    picture = viewer.screenshot(canvas_only=True, flash=False)[..., :3]
    return np.mean(np.ptp(picture, axis=-1) > 20)


def deepest(mask):
    return np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape)


def test_the_whole_way_from_a_file_to_a_report(window, qtbot, settle, dice, tmp_path, monkeypatch):
    phantom, user = beating_heart(frames=12, slices=3), User(window, qtbot)
    cinetrack.write(tmp_path / "a cine.nii.gz", phantom.cine)
    window.open(tmp_path / "a cine.nii.gz", plugin=PLUGIN_NAME)
    window.dims.set_current_step((0, 1), (0, 1))

    outline = open_widget(window, "outline")
    user.press(outline, "Left ventricle")
    for label in (3, 1):
        user.click(*deepest(phantom.truth[0, 1] == label))
        settle(outline)
    assert np.unique(window.layers[-1].data[0]).tolist() == [0, 1, 2, 3]

    user.press(outline, "Next: track")
    track = open_widget(window, "track")
    settle(track)
    tracked, systole = window.layers[-1], phantom.end_systole
    assert dice(tracked.data[systole] == 3, phantom.truth[systole] == 3) > 0.85

    user.key(Qt.Key.Key_D)
    doubt = track.case().doubt
    assert doubt[window.dims.current_step[:2]] == doubt.max()
    frame, z = window.dims.current_step[:2]
    before = tracked.data.copy()
    user.press(track, "Paint")
    y, x = np.argwhere(tracked.data[frame, z] == 3)[0]
    user.click(y - 1, x)
    settle(track)
    assert tracked.data[frame, z, y - 1, x] == 3
    assert 3 in track.case().anchors.known(frame, z)
    user.key(Qt.Key.Key_A)
    settle(track)
    assert not (tracked.data[frame, z] == 3).any()
    for _ in range(2):
        user.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    settle(track)
    assert np.array_equal(tracked.data, before)

    user.press(track, "Next: measure")
    measure = open_widget(window, "measure")
    qtbot.waitUntil(measure.table.isVisible, timeout=60_000)
    shown = {
        measure.table.item(at, 0).text(): measure.table.item(at, 1).text()
        for at in range(measure.table.rowCount())
    }
    title = measure.run().wait().figures["lv_ef_percent"].title
    volumes = phantom.volumes_ml[3]
    assert float(shown[title].split()[0]) == pytest.approx(
        100 - 100 * min(volumes) / volumes[0], abs=5
    )
    monkeypatch.setattr(
        "cinetrack.plugin.widgets.shared.panel.ask_to_save", lambda *_: tmp_path / "r.pdf"
    )
    user.press(measure, "Report")
    qtbot.waitUntil(lambda: measure.saver.message.value == "Wrote r.pdf.", timeout=60_000)
    assert (tmp_path / "r.pdf").read_bytes().startswith(b"%PDF")


def test_a_scanners_folder_is_read_corrected_and_saved_in_25_actions(
    window, real, qtbot, settle, tmp_path
):
    folder, user, outline = (
        real("ge_sax.tar.xz"),
        User(window, qtbot),
        open_widget(window, "outline"),
    )
    qtbot.wait(50)
    user.choose_file(outline, "Open folder", folder)
    assert len(window.layers) == 1, outline.runner.message.value
    user.press(outline, "Find the heart")
    automatic = outline.runner.job.wait()
    docks = {each.key: each for each in window.window.dock_widgets.values()}
    desk, measure, track = docks["slices"], docks["measure"], docks["track"]
    qtbot.waitUntil(lambda: "LV" in measure.headline.value, timeout=60_000)
    first_figures, code = measure.headline.value, measure.form.fields["subject_code"].native
    user.click_on(code)
    user.enter(code, "S01")
    assert code.window().focusWidget() is user.canvas

    # Watch all slices beat, and see what needs a look.
    user.click_on(desk.view.buttons["playing"].native)
    user.click_on(desk.view.buttons["phases"].native)
    user.key(Qt.Key.Key_D)
    assert "ventricle" in window.status

    # Push a cavity's edge outward at end systole.
    qtbot.waitUntil(lambda: len(desk.stack.tiles) == 20, timeout=60_000)
    at = [tile.caption for tile in desk.stack.tiles].index("5 ES")
    place = desk.stack.tiles[at].frame, 5
    user.click_on(desk.stack, desk.stack.rects()[at].center())
    y = deepest(automatic.labels[place] == 3)[0]
    edge = np.flatnonzero(automatic.labels[place][y] == 3)[-1]
    user.key(Qt.Key.Key_W)
    user.drag(*((y, edge + step) for step in (-6, -3, 0, 2)))
    settle(track)
    qtbot.waitUntil(lambda: measure.headline.value != first_figures, timeout=60_000)

    user.click_on(measure.checked.native, QPoint(8, 8))
    for text, name in ("Save", "S01.nii.gz"), ("Report", "S01.pdf"):
        user.choose_file(measure, text, tmp_path / name)
        measure.saver.job.wait()
    menu_clicks = 3  # Plugins > napari-cinetrack > Outline
    assert menu_clicks + user.actions <= 25

    cine = cinetrack.read(folder)
    saved = cinetrack.read_case(tmp_path / "S01.nii.gz", like=cine)
    assert (saved.review.status, saved.options.subject_code) == ("accepted", "S01")
    assert saved.anchors.origins(*place) == {3: "corrected"} and not saved.untracked
    assert saved.labels[place][y, edge + 1] == 3
    assert np.array_equal(saved.labels, measure.outlines.value.data)
    assert cinetrack.measure(saved, cine, regional=False).headline in measure.headline.value
    assert (tmp_path / "S01.pdf").read_bytes().startswith(b"%PDF")
    assert not measure.workspace.unsaved()


def test_the_docks_share_a_growing_window_and_a_refusal_brings_its_tab_up(
    window, add_heart, heart, qtbot
):
    add_heart(window, seed=heart.seed)
    track = open_widget(window, "track")
    track.run().wait()
    desk, measure = open_widget(window, "slices"), open_widget(window, "measure")
    qtbot.waitUntil(lambda: measure.in_front and not track.in_front)
    track.outlines.value.visible = False
    User(window, qtbot).key(Qt.Key.Key_A)
    qtbot.waitUntil(lambda: track.in_front)
    assert "is hidden" in track.runner.message.value
    window.window.resize(1900, 700)
    qtbot.waitUntil(lambda: desk.native.width() > 600)


def test_the_demo_tracks_the_phantom_and_every_widget_fits_a_small_screen(window, dice, qtbot):
    start_demo(window).wait()
    tracked, truth = window.layers["heart tracked"], window.layers["truth"]
    assert dice(tracked.data == 3, truth.data == 3) > 0.9
    assert window.dims.current_step[0] == beating_heart().end_systole
    open_widget(window, "compare").run(view="side by side").wait()
    open_widget(window, "measure").run().wait()
    window.theme = "light"
    for name in WIDGET_TITLES:
        widget = open_widget(window, name)
        for fold in widget.native.findChildren(QCollapsible):
            fold.expand()
        qtbot.wait(50)
        assert widget.native.findChild(QScrollArea).horizontalScrollBar().maximum() == 0, name
    least = window.window._qt_window.minimumSizeHint()
    assert least.width() <= 1366
    assert least.height() <= 700
    # Back on Track, the canvas shows the cavity in its colour; with the layer hidden it is grey.
    open_widget(window, "track")
    for layer in window.layers:
        layer.visible = layer.name in ("heart", "heart tracked")
    window.theme = "dark"
    assert coloured_share(window) > 0.005
    tracked.visible = False
    assert coloured_share(window) == 0


def test_outlines_are_pushed_and_redrawn_in_a_turned_view(window, add_heart, heart, qtbot, settle):
    user, widget = User(add_heart(window, seed=heart.seed), qtbot), open_widget(window, "track")
    before, layer = widget.run().wait().labels, widget.outlines.value
    window.dims.order, window.scene.camera.orientation2d = (0, 1, 3, 2), ("up", "right")
    window.reset_view()
    widget.workspace.go_to(1, 1)
    y, x = deepest(before[1, 1] == 3)
    top, view = np.flatnonzero(before[1, 1, :, x] == 3)[0], window.scene.camera.center
    layer.selected_label = 1
    user.key(Qt.Key.Key_W)
    user.drag((top - 1, x), (top + 1, x), (top + 2, x))
    settle(widget)
    assert layer.data[1, 1, top : top + 3, x].tolist() == [2, 2, 2]
    assert widget.case().run_anchors.origins(1, 1) == {3: "corrected"}
    assert (layer.selected_label, window.scene.camera.center) == (3, view)
    user.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    settle(widget)
    assert np.array_equal(layer.data, before)

    user.key(Qt.Key.Key_A, Qt.KeyboardModifier.ShiftModifier)
    settle(widget)
    assert 3 not in layer.data[:, 1]
    user.key(Qt.Key.Key_R)
    user.drag(*[(y + 8 * np.sin(a), x + 8 * np.cos(a)) for a in np.linspace(0, 6.2, 9)])
    settle(widget)
    assert layer.data[:2, 1, y, x].tolist() == [3, 3]

    drawn = layer.data.copy()
    qtbot.keyPress(user.canvas, Qt.Key.Key_Space)
    user.drag((y, x), (y + 4, x), (y + 8, x))
    qtbot.keyRelease(user.canvas, Qt.Key.Key_Space)
    assert window.scene.camera.center != view
    assert np.array_equal(layer.data, drawn)
    user.key(Qt.Key.Key_Escape)
    assert widget.corrections.tools.in_hand is None


def loop_round(y, x, radius):
    turn = np.linspace(0, 6.2, 12)
    return np.column_stack([y + radius * np.sin(turn), x + radius * np.cos(turn)])


def test_each_loop_round_another_object_gives_a_label_of_its_own(window, qtbot, settle):
    cells, (y, x) = [(15, 15), (45, 45), (15, 45), (45, 15)], np.indices((64, 64))
    image = sum(np.hypot(y - cell[0], x - cell[1]) < 7 for cell in cells)
    window.add_image(image + np.random.default_rng(0).random((4, 64, 64)) / 9, name="cells")
    user, widget = User(window, qtbot), open_widget(window, "outline")
    menu = widget.tools.brush.menu
    window.dims.set_current_step(0, 0)
    user.press(widget, "Redraw")
    qtbot.wait(50)
    user.drag(*loop_round(*cells[0], 11))
    qtbot.keyClick(menu.native, Qt.Key.Key_Down)
    assert menu.native.currentText() == "new object"
    for cell in *cells[1:3], cells[0]:
        user.drag(*loop_round(*cell, 7))
    drawn = window.layers[-1].data[0]
    assert [drawn[place] for place in (*cells, (15, 24))] == [1, 2, 3, 0, 0]

    user.press(widget, "Next: track")
    settle(track := open_widget(window, "track"))
    window.dims.set_current_step(0, 2)
    window.reset_view()
    user.press(track, "Redraw")
    user.drag(*loop_round(*cells[3], 7))
    settle(track)
    assert [track.outlines.value.data[3][cell] for cell in cells] == [1, 2, 3, 4]


def test_a_loop_beside_a_heart_changes_nothing_until_its_chamber_is_chosen(
    window, add_heart, heart, qtbot
):
    user, widget = User(add_heart(window, seed=heart.seed), qtbot), open_widget(window, "track")
    before = widget.run().wait().labels
    window.reset_view()
    widget.workspace.go_to(1, 1)
    user.key(Qt.Key.Key_R)
    user.drag(*loop_round(7, 56, 4))
    assert np.array_equal(widget.outlines.value.data, before)
    assert widget.runner.message.value.startswith("Choose in the menu")


def test_the_menu_and_a_script_open_the_same_widget(window):
    from napari._app_model import get_app_model

    get_app_model().commands.execute_command(f"{PLUGIN_NAME}.track").result()
    open_widget(window, "track")
    assert len(window.window.dock_widgets) == 1


def test_a_users_own_key_comes_back_when_the_widget_closes(window):
    window.bind_key("A", own := lambda _: None)
    for _ in range(2):
        widget = open_widget(window, "track")
        assert own not in window.keymap.values()
        window.window.remove_dock_widget(widget.native)
        assert list(window.keymap.values()) == [own]


def test_closing_the_widget_or_the_window_during_a_run(window, add_heart, heart, qtbot):
    add_heart(window, seed=heart.seed)
    widget = open_widget(window, "track")
    job = widget.run()
    window.window.remove_dock_widget(widget.native)
    with pytest.raises(Cancelled):
        job.wait()
    assert (len(window.layers), dict(window.keymap)) == (2, {})

    widget = open_widget(window, "track")
    widget.run().wait()
    window.window.remove_dock_widget(widget.native)
    window.layers[-1].paint((4, 1, 20, 20), 3)
    widget = open_widget(window, "track")
    assert widget.run().wait().anchors.frames == [0, 4]

    job = widget.run()
    window.close()
    with pytest.raises(Cancelled):
        job.wait()
    qtbot.wait(200)


def test_deleting_layers_between_repaints_does_not_crash_the_canvas(window, qtbot):
    open_widget(window, "track")
    canvas = window.window._qt_viewer.canvas.native
    contexts = []
    window.layers.events.removed.connect(lambda: contexts.append(QOpenGLContext.currentContext()))
    window.add_image(np.ones((4, 8, 8)))
    qtbot.wait(50)
    canvas.doneCurrent()
    window.layers.pop()
    assert contexts == [canvas.context()]


@pytest.fixture
def run_script(window, tmp_path, monkeypatch, capsys):
    """Run one of the manual's scripts, and give the numbers that it prints."""

    def run(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(napari, "Viewer", lambda: window)
        monkeypatch.setattr(napari, "run", lambda: None)
        runpy.run_path(str(DOCS / "scripts" / name), run_name="__main__")
        return [float(number) for number in re.findall(r"\d+\.?\d*", capsys.readouterr().out)]

    return run


def test_the_script_that_tracks_and_saves(run_script, tmp_path, dice):
    phantom = beating_heart()
    volumes = phantom.volumes_ml[3]
    fraction = 100 - 100 * min(volumes) / volumes[0]
    assert run_script("track_and_save.py") == [pytest.approx(fraction, abs=3)]
    saved = cinetrack.read_result(tmp_path / "heart_tracked.nii.gz", like=phantom.cine)
    assert dice(saved.labels == 3, phantom.truth == 3) > 0.9


def test_the_script_that_compares(run_script, tmp_path):
    phantom = cinetrack.heart_with_artefacts()
    printed = run_script("compare_methods.py")
    right = cinetrack.compare(phantom.cine, phantom.seed, phantom.truth).scores
    assert printed[:2] == [round(scores.overall().f, 3) for scores in right.values()]
    assert "SRS+DP" in (tmp_path / "scores.csv").read_text(encoding="utf-8-sig")


def test_the_script_that_follows_ridges(run_script, tmp_path, scalp):
    run_script("follow_ridges.py")
    table = np.genfromtxt(tmp_path / "scalp.csv", delimiter=",", names=True, encoding="utf-8-sig")
    frames, y, x = (np.rint(table[name]).astype(int) for name in ("frame", "y_px", "x_px"))
    assert set(frames) == set(range(len(scalp.truth)))
    assert ndimage.binary_dilation(scalp.truth, np.ones((1, 5, 5)))[frames, y, x].mean() > 0.98


def test_only_a_persons_quit_asks_about_unsaved_work(window, add_heart, heart, monkeypatch, qtbot):
    asked = []
    monkeypatch.setattr(quitting, "agrees_to_quit", lambda _, names: asked.append(names))
    add_heart(window, seed=heart.seed)
    open_widget(window, "track").run().wait()
    window.layers[-1].data[4, 1, 5:9, 5:9] = 3
    main = window.window._qt_window

    class FromTheTitleBar(QCloseEvent):
        def spontaneous(self):
            return True

    click = FromTheTitleBar()
    assert main.findChild(quitting.QuitGuard).eventFilter(main, click)
    assert (asked, click.isAccepted()) == ([["heart tracked"]], False)
    assert main.close()
    assert len(asked) == 1


def test_closed_studies_are_freed(window, patients, open_file, qtbot, settle):
    widgets = [open_widget(window, name) for name in WIDGET_TITLES]
    held = []
    for patient in patients:
        for name in ("cine.nii.gz", "seed.nii.gz"):
            open_file(window, patient / name)
        open_widget(window, "track").run().wait()
        window.layers[-1].paint((4, 1, 20, 20), 3)
        settle(widgets[1])
        open_widget(window, "compare").run().wait()
        open_widget(window, "measure").run().wait()
        held.append([weakref.ref(layer.data) for layer in window.layers])
        window.layers.clear()
        qtbot.wait(50)
    gc.collect()
    # A finished job keeps its result, and napari its last selection: so much and no more.
    assert [pixels() for study in held[:-1] for pixels in study if pixels() is not None] == []


def test_no_control_moves_when_a_message_changes(window, qtbot, add_heart, heart):
    add_heart(window, seed=heart.seed)
    for name in WIDGET_TITLES:
        widget = open_widget(window, name)
        buttons = [each for each in widget.native.findChildren(QPushButton) if each.isVisible()]
        places = []
        for text in "", "A long message. " * 60:
            widget.runner.message.say(text)
            qtbot.wait(20)
            places.append([each.mapTo(widget.native, each.rect().center()) for each in buttons])
        assert places[0] == places[1], name
        assert not widget.runner.message.native.visibleRegion().isEmpty(), name
