import gc
import weakref
from dataclasses import replace

import dask.array
import numpy as np
import pytest
from napari.layers import Layer
from qtpy.QtCore import QPointF, QSize, Qt
from qtpy.QtWidgets import QDockWidget

import cinetrack
from cinetrack.heart import LABEL_NAMES
from cinetrack.plugin import open_widget
from cinetrack.plugin.qt.pictures import Look, Pictures
from cinetrack.plugin.qt.tile_grid import HERE_COLOUR
from cinetrack.plugin.widgets.slices import SlicesWidget, show_all_slices
from cinetrack.plugin.workspace.layers import case_layer, cine_from_layer, cine_layer
from cinetrack.plugin.workspace.other_views import long_axes_beside
from cinetrack.tracking.params import resolve_params

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def study():
    return cinetrack.whole_heart(size=64, frames=8, long_axis_frames=12, views=["four-chamber"])


def add_study(viewer, study, order=slice(None)):
    """The true outlines, as if they had been tracked from frame 0, with one doubtful plane."""
    cine = study.cine
    if order.step:
        cine = replace(cine, data=cine.data[:, order], affine=None)
    drawn = cinetrack.Case.drawn(study.seed[:, order], cine.geometry, label_names=LABEL_NAMES)
    labels = np.array(study.truth[:, order])
    run = {"preset": "cardiac", "params": resolve_params("cardiac"), "cyclic": True}
    case = replace(drawn, labels=labels, run_anchors=drawn.anchors, **run)
    case.doubt[5, 6] = 0.9
    long_axis = cine_layer(study.long_axes["four-chamber"].cine, "4ch")
    for layer in long_axis, cine_layer(cine, "stack"), case_layer(case, "outlines"):
        viewer.add_layer(Layer.create(*layer))
    return case


def desk_of(viewer, **settings):
    desk = SlicesWidget(viewer)
    desk.in_front = True
    desk.native.resize(440, 600)
    desk.run(**settings).wait()
    desk.native.grab()  # It lays the tiles out.
    return desk


def tile_at(grid, frame, z):
    places = [(tile.frame, tile.z) for tile in grid.tiles]
    index = places.index((frame, z))
    return grid.tiles[index], grid.rects()[index]


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)], ids=["placed", "reversed"])
def test_tiles_pair_the_measured_phases_from_above_the_base_to_below_the_apex(model, study, order):
    case = add_study(model, study, order)
    desk, found = desk_of(model), cinetrack.measure(case, regional=False)
    outlined = np.flatnonzero(case.labels.any(axis=(0, 2, 3)))
    slices = list(range(max(outlined[0] - 1, 0), min(outlined[-1] + 2, case.labels.shape[1])))
    cavity = (case.labels[0] == 3).sum(axis=(1, 2))
    narrowing = cavity[cavity > 0]
    slices = slices if narrowing[1] > narrowing[-2] else slices[::-1]
    phases = found.end_diastole, found.end_systole
    assert [(t.frame, t.z) for t in desk.stack.tiles] == [(t, z) for z in slices for t in phases]
    assert found.figures["lv_ef_percent"].text in desk.headline.text()
    assert [tile_at(desk.stack, t, 5)[0].origin for t in phases] == ["drawn", ""]
    assert {t.z: t.doubtful_frame for t in desk.stack.tiles if t.doubtful_frame} == {6: 5}
    # The reversed stack has no position, so nothing may be drawn across it.
    assert len(desk.long_axes.tiles) == len(desk.stack.tiles[10].cuts) == (order.step is None)


def test_clicks_go_to_a_tile_to_its_doubt_and_to_a_slice_of_a_long_axis(model, study, qtbot):
    add_study(model, study)
    desk = desk_of(model)
    systole = desk.stack.tiles[1].frame
    qtbot.mouseClick(desk.stack, LEFT, pos=tile_at(desk.stack, systole, 4)[1].center())
    assert desk.workspace.in_view() == (systole, 4)
    assert [(t.frame, t.z) for t in desk.stack.tiles if t.is_in_view] == [(systole, 4)]
    corner = QPointF(tile_at(desk.stack, 0, 6)[1].topRight()) + QPointF(-9, 9)
    qtbot.mouseClick(desk.stack, LEFT, pos=corner.toPoint())
    assert desk.workspace.in_view() == (5, 6)

    desk.workspace.go_to(4, 8)
    [tile], [rect] = desk.long_axes.tiles, desk.long_axes.rects()
    assert tile.frame == 6
    [line] = [cut.ends for cut in tile.cuts if cut.colour == HERE_COLOUR]
    on_line = tile.pictures.placement(rect).map(QPointF(*line.mean(axis=0)[::-1])).toPoint()
    desk.workspace.go_to(4, 2)
    qtbot.mouseClick(desk.long_axes, LEFT, pos=on_line)
    assert desk.workspace.in_view() == (4, 8)

    qtbot.mouseDClick(desk.long_axes, LEFT, pos=on_line)
    desk.run().wait()
    assert (desk.workspace.image.name, desk.workspace.in_view()) == ("4ch", (6, 0))
    qtbot.mouseClick(desk.stack, LEFT, pos=tile_at(desk.stack, 0, 5)[1].center())
    assert (desk.workspace.image.name, desk.workspace.in_view()) == ("stack", (0, 5))


def test_a_correction_shows_in_its_tile_and_in_the_ejection_fraction(model, study, qtbot):
    add_study(model, study)
    desk = desk_of(model)
    systole, before = desk.stack.tiles[1].frame, desk.headline.text()

    def pictures():
        tiles = desk.stack.tiles
        return {(t.frame, t.z): t.pictures.of(t.frame, t.z, QSize(80, 80)).toImage() for t in tiles}

    earlier, layer = pictures(), model.layers["outlines"]
    layer.fill((systole, 6, *np.argwhere(layer.data[systole, 6] == 2)[0]), 3)
    qtbot.waitUntil(lambda: desk.headline.text() != before)
    assert [at for at, now in pictures().items() if now != earlier[at]] == [(systole, 6)]
    assert tile_at(desk.stack, systole, 6)[0].origin == "corrected"


def test_the_tiles_play_in_phase_while_the_canvas_stays(model, study, qtbot):
    add_study(model, study)
    desk = desk_of(model, view="playing")
    here = model.dims.point
    qtbot.waitUntil(lambda: desk.stack.tiles[0].frame == 2, timeout=20_000)
    assert (desk.long_axes.tiles[0].frame, model.dims.point) == (3, here)
    desk.set(view="frame")


@pytest.mark.parametrize("turn", [[0, 1], [1, 0]])
@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1)])
def test_a_pixel_is_drawn_where_its_place_says(qapp, study, turn, signs):
    data, affine = np.zeros((1, 1, 40, 60)), study.cine.affine.copy()
    data[0, 0, 12, 45], affine[:, :2] = 1, affine[:, turn] * signs
    cine = cinetrack.Cine(data, (None, 2, 1), affine=affine)
    pictures = Pictures(cine, (slice(5, 30), slice(20, 55)), Look((0, 1)))
    assert min(pictures.aspect, 1 / pictures.aspect) == pytest.approx(35 / 50)
    picture = pictures.of(0, 0, QSize(round(300 * pictures.aspect), 300)).toImage()
    at = pictures.placement(picture.rect()).map(QPointF(45, 12)).toPoint()
    assert picture.pixelColor(at).red() > 200


def test_any_stack_is_shown_whole_with_no_cardiac_controls(model):
    model.add_image(dask.array.ones((3, 200, 16, 16)), name="cells")
    desk = desk_of(model)
    assert [tile.z for tile in desk.stack.tiles] == list(range(200))
    assert desk.view.value == "frame" and desk.view.buttons["phases"].native.isHidden()
    assert desk.stack.minimumHeight() > 600 and not desk.stack.grab().isNull()


def folder_with_a_long_axis(scanner):
    upright = [*scanner.across.round(6), *scanner.normal.round(6)]
    corner = list((scanner.world(0, 4, 0) - 5 * scanner.normal).round(4))
    place = {"ImageOrientationPatient": upright, "ImagePositionPatient": corner}
    long_axis = [scanner.image(t, 0, series=2, **place) for t in range(6)]
    return scanner.save(scanner.stack() + long_axis)


def test_saved_outlines_bring_their_folders_long_axis(model, scanner, open_file, tmp_path):
    cine = cinetrack.read(folder_with_a_long_axis(scanner))
    case = cinetrack.track(cine, np.ones(cine.shape, np.uint8))
    cinetrack.write(tmp_path / "saved.nii.gz", case, like=cine)
    image = open_file(model, tmp_path / "saved.nii.gz")
    assert len(long_axes_beside(cine_from_layer(image))) == 1


@pytest.mark.filterwarnings("ignore:.*images that are not open")
@pytest.mark.parametrize("is_open", [True, False])
def test_it_comes_with_a_saved_study_whose_images_are_open(window, study, tmp_path, is_open):
    view = study.long_axes["four-chamber"]
    for layer in cine_layer(study.cine, "stack"), cine_layer(view.cine, "4ch"):
        window.add_layer(Layer.create(*layer))
    views = (
        cinetrack.track(study.cine, study.seed),
        cinetrack.outline_long_axis(
            view.cine, view="four-chamber", hinges=view.hinges[0], apex=view.apex[0]
        ),
    )
    cinetrack.write_study(tmp_path / "study", cinetrack.Study.of(*views))
    widget = open_widget(window, "long axes")
    if not is_open:
        window.layers.clear()
        add_study(window, cinetrack.whole_heart(size=48, frames=6, views=["four-chamber"]))
    widget.study.open(tmp_path / "study")
    assert any("All slices" in name for name in window.window.dock_widgets) == is_open
    if is_open:
        on_show = widget.workspace.image.name, window.layers.selection.active.name
        assert on_show == ("stack", "short-axis")


def test_it_comes_by_itself_brings_the_folders_long_axis_and_stays_closed(window, scanner, qtbot):
    window.open(folder_with_a_long_axis(scanner), plugin="napari-cinetrack")
    main = window.window._qt_window
    window.add_labels(np.zeros(scanner.data.shape, np.uint8))  # It has the tallest controls.
    qtbot.wait(20)
    size = main.size()
    show_all_slices(window)
    desk = open_widget(window, "slices")
    qtbot.waitUntil(lambda: bool(desk.long_axes.tiles))
    assert (len(window.layers), main.size()) == (2, size)
    assert not desk.canvas_cuts.cuts  # The long axis is too short to reach the slice in view.
    desk.workspace.go_to(0, 0)
    assert desk.canvas_cuts.cuts[0].ends[:, 0] == pytest.approx([4, 4], abs=0.01)
    [controls] = [d for d in main.findChildren(QDockWidget) if d.windowTitle() == "layer controls"]
    assert len(main.tabifiedDockWidgets(controls)) == 2

    pixels = weakref.ref(desk.long_axes.tiles[0].pictures._cine.data)
    desk.native.parent().destroyOnClose()
    qtbot.waitUntil(lambda: not main.tabifiedDockWidgets(controls))
    show_all_slices(window)
    assert not any("All slices" in name for name in window.window.dock_widgets)
    gc.collect()
    assert pixels() is None


def test_a_tile_says_what_share_of_its_slice_counts(model, study):
    case = add_study(model, study)
    case.shares[3] = np.ones(case.labels.shape[:2], np.float32)
    case.shares[3][0, 5] = 0.6
    desk = desk_of(model, view="frame")
    desk.workspace.go_to(0, 5)
    assert [tile_at(desk.stack, 0, z)[0].origin for z in (5, 6)] == ["drawn LV 60%", "drawn"]
