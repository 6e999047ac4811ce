from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel

import cinetrack
from cinetrack.errors import CinetrackError
from cinetrack.plugin.runner import Cancelled
from cinetrack.plugin.widgets.shared.doubts import Tour
from cinetrack.plugin.widgets.track import TrackWidget, _summary


def stroke(layer, frame=4, z=1):
    """Paint a spur on the left ventricle, and return that plane."""
    y, x = np.argwhere(layer.data[frame, z] == 3)[0]
    layer.paint((frame, z, y - 1, x), 3)
    return layer.data[frame, z].copy()


def test_it_picks_the_seed_and_gives_what_python_gives(tracker, scene, heart):
    layer = scene.layers["heart tracked"]
    assert np.array_equal(layer.data, cinetrack.track(heart.cine, heart.seed).labels)
    assert np.array_equal(scene.layers["seed"].data, heart.seed)
    assert np.array_equal(layer.scale, scene.layers["heart"].scale)
    assert tracker.outlines.value is layer


def test_a_stroke_is_kept_and_only_its_slice_follows(tracker, settle):
    layer = tracker.outlines.value
    before = layer.data.copy()
    painted = stroke(layer)
    settle(tracker)
    assert np.array_equal(layer.data[4, 1] == 3, painted == 3)
    assert np.array_equal(layer.data[:, 0], before[:, 0])
    assert tracker.case().anchors.frames == [0, 4]
    assert tracker.runner.message.value.startswith("The other frames have followed.")
    tracker.run(method="srs").wait()
    assert np.array_equal(layer.data[4, 1] == 3, painted == 3)


def test_undo_gives_back_the_first_result(tracker, settle):
    layer = tracker.outlines.value
    before = layer.data.copy()
    stroke(layer)
    settle(tracker)
    layer.undo()
    settle(tracker)
    assert np.array_equal(layer.data, before)


def test_absent_and_unanchor(tracker, scene, settle):
    layer = tracker.outlines.value
    before = layer.data.copy()
    scene.dims.current_step = (4, 0, 0, 0)
    tracker.corrections.tools.brush.menu.value = 1
    tracker.corrections.mark_absent()
    settle(tracker)
    assert before[4, 0].any(where=before[4, 0] == 1)
    assert not (layer.data[4, 0] == 1).any()
    assert "label 1 absent" in tracker.corrections.here.value
    tracker.corrections.remove_anchor()
    settle(tracker)
    assert np.array_equal(layer.data, before)


def test_a_chamber_is_found_again_and_deleted_each_as_one_step(tracker, scene, settle):
    layer, tools = tracker.outlines.value, tracker.corrections.tools
    before = layer.data.copy()
    scene.dims.current_step = (1, 0, 0, 0)
    tools.brush.menu.value = 1
    tools.find_again().wait()
    settle(tracker)
    assert tracker.corrections.here.value == "Frame 1, slice 0: label 1 automatic."
    tools.delete()
    settle(tracker)
    assert 1 not in layer.data[:, 0]
    layer.undo()
    layer.undo()
    settle(tracker)
    assert np.array_equal(layer.data, before)


def test_a_stroke_does_not_stop_a_chamber_from_being_found_again(tracker, scene, settle):
    scene.dims.current_step = (1, 0, 0, 0)
    tracker.corrections.tools.brush.menu.value = 1
    job = tracker.corrections.tools.find_again()
    stroke(tracker.outlines.value)
    tracker.outlines_edited()
    assert "not tracked yet" in tracker.untracked.value
    job.wait()
    settle(tracker)
    anchors = tracker.case().run_anchors
    assert anchors.origins(1, 0) == {1: "automatic"} and 3 in anchors.known(4, 1)


def test_the_doubt_key_stops_once_in_each_stretch_and_a_correction_keeps_its_place():
    doubt, tour = np.full((20, 3), 0.1), Tour()
    doubt[3:14, 2], doubt[4:7, 0], doubt[15:18, 0] = 0.8, (0.6, 0.6, 0.7), 0.6
    assert [tour.next_stop(doubt) for _ in range(5)] == [(8, 2), (6, 0), (16, 0), (8, 2), (6, 0)]
    corrected = doubt.copy()
    corrected[5:7, 0] = 0
    assert tour.next_stop(corrected) == (4, 0)
    assert tour.next_stop(0 * doubt) is None


def test_a_stroke_on_the_seed_during_the_first_run_is_carried_over(scene, settle, heart):
    widget = TrackWidget(scene)
    job = widget.run()
    scene.layers["seed"].paint((5, 0, 30, 30), 3)
    job.wait()
    settle(widget)
    assert np.array_equal(
        widget.outlines.value.data[5, 0] == 3, scene.layers["seed"].data[5, 0] == 3
    )


@pytest.mark.parametrize("through", ["widget", "napari"])
def test_corrections_survive_saving_and_reopening(tracker, heart, tmp_path, settle, through):
    layer = tracker.outlines.value
    tracker.run(method="srs", params={"cyclic": False}).wait()
    tracker.live.value = False
    painted = stroke(layer)
    tracker.editor().mark_absent(6, 0, 1)
    cinetrack.write(tmp_path / "cine.nii.gz", heart.cine)
    if through == "widget":
        tracker.save(tmp_path / "saved é.nii.gz").wait()
    else:
        layer.save(str(tmp_path / "saved é.nii.gz"), plugin="napari-cinetrack")

    later = ViewerModel()
    for name in ("cine.nii.gz", "saved é.nii.gz"):
        later.open(tmp_path / name, plugin="napari-cinetrack")
    result = TrackWidget(later).run().wait()
    assert len(later.layers) == 2
    assert result.anchors.frames == [0, 4, 6]
    assert np.array_equal(later.layers[1].data[4, 1] == 3, painted == 3)
    assert not (result.labels[6, 0] == 1).any()
    assert (result.method, result.cyclic) == ("srs", False)


def test_saving_replaces_nothing_unasked(tracker, tmp_path):
    (tmp_path / "old.nii.gz").write_text("old")
    with pytest.raises(CinetrackError, match=r"old\.nii\.gz"):
        tracker.save(tmp_path / "old.nii.gz").wait()
    assert (tmp_path / "old.nii.gz").read_text() == "old"


@pytest.mark.parametrize("name", ["heart", "seed"])
def test_deleting_a_layer_stops_the_run(scene, name, qtbot):
    widget = TrackWidget(scene)
    job = widget.run()
    scene.layers.remove(name)
    with pytest.raises(Cancelled):
        job.wait()
    assert f"'{name}' was deleted" in widget.runner.message.value
    assert "heart tracked" not in scene.layers


def test_two_runs_at_once_give_one_layer(scene):
    widget = TrackWidget(scene)
    widget.run()
    widget.run().wait()
    assert [layer.name for layer in scene.layers] == ["heart", "truth", "seed", "heart tracked"]


def test_a_second_cine_never_gets_the_outlines_of_the_first(tracker, scene, heart):
    scene.add_image(heart.cine.data[::-1], name="another")
    assert tracker.source.image.value.name == "another"
    assert tracker.outlines.value is None
    tracker.outlines.value = "heart tracked"
    assert tracker.source.image.value.name == "heart"


def test_one_frame_of_many_can_be_the_start(scene):
    result = TrackWidget(scene).run(labels="truth", frame=3).wait()
    assert result.anchors.frames == [3]


def test_the_python_repeats_the_run_and_a_name_stays_text(scene, monkeypatch):
    scene.layers["seed"].name = "x']); raise SystemExit #\n\"<b>"
    widget = TrackWidget(scene)
    first = widget.run(method="srs", params={"length_weight": 0.125, "cyclic": False}).wait()
    python = widget.python()
    scene.layers.remove("heart tracked")
    monkeypatch.setattr("napari.current_viewer", lambda: scene)
    monkeypatch.setattr("cinetrack.plugin.open_widget", lambda viewer, _: TrackWidget(viewer))
    names = {}
    exec(python, names)
    assert names["result"].params == first.params
    assert np.array_equal(names["result"].labels, first.labels)


def test_choosing_an_image_uncovers_it(tracker, scene, heart):
    another = scene.add_image(heart.cine.data[::-1], name="another")
    menu = tracker.source.image
    menu.value = "heart"
    menu.native.activated.emit(menu.native.currentIndex())
    assert not another.visible
    assert tracker.outlines.value.name == "heart tracked"


def test_a_new_cine_is_shown_on_its_drawn_frame(model, add_heart, heart):
    TrackWidget(model)
    add_heart(model, seed=heart.seed)
    assert model.dims.current_step[0] == 0


def test_pixels_that_a_script_wrote_are_anchors_of_the_next_run(tracker):
    tracker.outlines.value.data[5, 0, 2:5, 2:5] = 3
    assert tracker.run().wait().anchors.frames == [0, 5]


def test_a_save_offers_no_cancel_since_the_file_would_be_written_all_the_same(tracker, tmp_path):
    job = tracker.save(tmp_path / "labels.nii")
    assert not tracker.saver.cancel_button.native.isVisibleTo(tracker.saver.native)
    job.wait()
    assert tracker.saver.message.value == "Saved labels.nii."


def test_a_note_names_its_label(tracker):
    result = replace(
        tracker.run().wait(),
        label_names={1: "right ventricle"},
        notes=(cinetrack.Note("Label 1 fades.", label=1),),
    )
    assert _summary(result).endswith(" The right ventricle fades.")
    assert "fades" not in _summary(result, corrected=result)
    assert _summary(result, corrected=replace(result, method="srs")).startswith("Tracked as")


def test_auto_says_what_it_chose_and_its_defaults_may_be_of_either_preset(tracker):
    assert _summary(tracker.case()).startswith("Tracked as one heartbeat. ")
    assert tracker.preset.value == "auto"
    field, margins = tracker.params.fields["margin_px"].native, []
    for preset in ("cardiac", "video", "auto"):
        tracker.preset.value = preset
        margins.append(field.placeholderText())
    assert margins[2].startswith(f"{margins[0]} or {margins[1]}")


def test_a_volume_is_tracked_and_corrected_through_its_slices(model, heart, settle):
    grid = {"scale": (5, 3, 3), "units": "mm"}
    model.add_image(heart.cine.data[:4, 0], **grid)
    model.add_labels(heart.seed[:4, 0].copy(), **grid)
    widget = TrackWidget(model)
    case = widget.run().wait()
    layer, frame_map = widget.outlines.value, widget.corrections.frame_map
    assert (case.along, case.labels.shape[:2]) == ("slices", (1, 4))
    assert layer.data.any(axis=(1, 2)).all()
    assert "through the slices" in _summary(case) and "frame need" not in _summary(case)
    assert frame_map.cell(0, 3).left() == 0.75 * frame_map.width()
    assert frame_map._plane_at(frame_map.cell(0, 2).center()) == (0, 2)
    assert widget.corrections.tools.buttons["again"].native.isHidden()
    layer.paint((2, 5, 5), 3)
    settle(widget)
    assert list(widget.case().run_anchors.planes) == [(0, 0), (0, 2)]


def test_the_doubt_key_chooses_the_label_that_needs_the_look(tracker):
    case, layer = tracker.corrections.editor.case, tracker.outlines.value
    for doubt in case.doubt, *case.label_doubt.values():
        doubt[:] = 0
    case.doubt[3, 1] = case.label_doubt[2][3, 1] = 0.9
    layer.selected_label = 3
    tracker.corrections.go_to_doubtful()
    assert (tracker.workspace.in_view(), layer.selected_label) == ((3, 1), 2)
