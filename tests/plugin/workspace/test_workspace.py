"""One subject's work is never taken for another's, and none of it is lost."""

import csv
import gc
import shutil
import weakref
from pathlib import Path

import nibabel
import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers._layer_actions import _duplicate_layer

import cinetrack
from cinetrack import CinetrackError
from cinetrack.cli import main
from cinetrack.plugin.widgets.compare import CompareWidget
from cinetrack.plugin.widgets.measure import MeasureWidget
from cinetrack.plugin.widgets.outline import OutlineWidget
from cinetrack.plugin.widgets.track import TrackWidget

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"


@pytest.fixture
def track(model, patients, open_file):
    """The Track widget, after its run on the first patient."""
    widget = TrackWidget(model)
    for name in ("cine.nii.gz", "seed.nii.gz"):
        open_file(model, patients[0] / name)
    widget.run().wait()
    return widget


def correct(layer, frame=4):
    y, x = np.argwhere(layer.data[frame, 1] == 3)[0]
    with layer.block_history():
        layer.paint((frame, 1, y - 1, x), 3)


def values(measurements):
    return {key: figure.value for key, figure in measurements.figures.items()}


def table_in(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_a_closed_patients_outlines_never_go_to_the_next(track, model, patients, open_file):
    tracked, measure = track.outlines.value, MeasureWidget(model)
    before, fraction = tracked.data.copy(), values(measure.run().wait())["lv_ef_percent"]
    model.layers.remove("cine")
    open_file(model, patients[2] / "cine.nii.gz")
    assert not measure.table.isVisibleTo(measure.native)
    for widget in measure, MeasureWidget(model), track:
        with pytest.raises(CinetrackError, match="has no outlines yet"):
            widget.run().wait()
    with pytest.raises(CinetrackError, match="other images"):
        measure.run(labels=tracked).wait()
    OutlineWidget(model).run(point=(0, 1, 33, 37)).wait()
    assert np.array_equal(tracked.data, before)

    open_file(model, patients[0] / "cine.nii.gz")
    assert values(measure.run().wait())["lv_ef_percent"] == fraction


def test_a_script_that_names_a_wrong_pair_is_refused(track, model, patients, open_file):
    other = open_file(model, patients[1] / "cine.nii.gz")
    with pytest.raises(CinetrackError, match="other images"):
        MeasureWidget(model).run(image=other, labels="cine tracked").wait()


def test_new_pixels_in_the_same_layer_are_other_images(track, model, patients):
    model.layers["cine"].data = cinetrack.read(patients[1] / "cine.nii.gz").data
    assert track.outlines.value is None


def test_the_widgets_follow_the_image_that_is_seen(track, model, patients, open_file):
    measure, first = MeasureWidget(model), model.layers["cine"]
    second = open_file(model, patients[1] / "cine.nii.gz")
    seed = open_file(model, patients[1] / "seed.nii.gz")
    assert (measure.source.image.value, measure.outlines.value) == (second, seed)
    second.visible = False
    assert (measure.source.image.value, measure.outlines.value.name) == (first, "cine tracked")
    assert not seed.visible
    track.set(image=second)
    assert (measure.source.image.value, second.visible, seed.visible) == (second, True, True)


def test_a_comparison_goes_when_its_image_does(track, model, patients, open_file, qtbot):
    compare = CompareWidget(model)
    compare.run(view="side by side").wait()
    second = open_file(model, patients[1] / "cine.nii.gz")
    qtbot.waitUntil(lambda: "SRS" not in model.layers)
    assert (compare.source.image.value, model.canvas.grid.enabled) == (second, False)


@pytest.mark.parametrize("labels_first", [False, True])
def test_measuring_choices_are_saved_and_reopen(
    track, model, patients, open_file, tmp_path, labels_first
):
    measure = MeasureWidget(model)
    plain = values(measure.run().wait())
    options = {"end_diastole": 2, "height_cm": 180, "weight_kg": 80}
    shown = values(measure.run(options=options, calibration={"slice_step_mm": 5}).wait())
    assert shown["lv_ef_percent"] < plain["lv_ef_percent"] and shown["bsa_m2"] == 2
    measure.export(tmp_path / "window.csv")
    track.save(tmp_path / "a.nii.gz").wait()

    later, files = ViewerModel(), [patients[0] / "cine.nii.gz", tmp_path / "a.nii.gz"]
    for path in files[:: -1 if labels_first else 1]:
        open_file(later, path)
    reopened = MeasureWidget(later)
    assert values(reopened.run().wait()) == shown
    assert reopened.form.value == options
    command = "measure", files[1], "--cine", files[0], "-o", tmp_path / "command.csv"
    assert main(list(map(str, command))) == 0
    assert table_in(tmp_path / "command.csv") == table_in(tmp_path / "window.csv")


def test_a_case_finds_its_images_among_several_even_turned(
    track, patients, open_file, tmp_path, model
):
    fraction = values(MeasureWidget(model).run().wait())["lv_ef_percent"]
    track.save(tmp_path / "a.nii.gz").wait()
    turned = nibabel.load(patients[0] / "cine.nii.gz").as_reoriented([[1, -1], [0, 1], [2, 1]])
    turned.to_filename(tmp_path / "turned.nii")
    later = ViewerModel()
    measure = MeasureWidget(later)
    for path in tmp_path / "turned.nii", patients[1] / "cine.nii.gz", tmp_path / "a.nii.gz":
        open_file(later, path)
    assert values(measure.run().wait())["lv_ef_percent"] == fraction
    assert measure.source.image.value.name == "turned"


def test_an_old_record_goes_to_the_images_that_it_fits(model, open_file, tmp_path):
    stored = shutil.copytree(RELEASED, tmp_path / "stored")
    measure, own = MeasureWidget(model), open_file(model, stored / "cine.nii.gz")
    other = model.add_image(np.roll(own.data, (5, -7), axis=(2, 3)), scale=own.scale)
    open_file(model, stored / "run.nii.gz")
    assert measure.source.image.value is own
    model.layers.remove("run")
    model.layers.remove(own)
    open_file(model, stored / "run.nii.gz")
    assert measure.run(image=other).wait().warnings[0].kind == "misfit"


def test_untracked_corrections_stay_with_the_case(track, model, patients, open_file, tmp_path):
    track.live.value = False
    correct(track.outlines.value)
    assert "not tracked yet" in track.untracked.value
    MeasureWidget(model).export(tmp_path / "f.csv")
    track.save(tmp_path / "a.nii.gz").wait()
    assert any("not tracked yet" in line[-1] for line in table_in(tmp_path / "f.csv"))
    later = ViewerModel()
    for path in patients[0] / "cine.nii.gz", tmp_path / "a.nii.gz":
        open_file(later, path)
    reopened = TrackWidget(later)
    assert "not tracked yet" in reopened.untracked.value
    reopened.run().wait()
    assert reopened.untracked.value == ""


def test_each_case_has_its_own_settings_and_messages(track, model, patients, open_file, tmp_path):
    track.run(method="srs", params={"cyclic": False}).wait()
    track.save(tmp_path / "a.nii.gz").wait()
    for name in ("cine.nii.gz", "seed.nii.gz"):
        open_file(model, patients[1] / name)
    assert track.saver.message.value == track.runner.message.value == ""
    second = track.run().wait()
    assert (second.method, second.cyclic) == ("srs-dp", True)
    track.set(image="cine")
    assert (track.method.value, track.params.value) == ("srs", {"cyclic": False})


def test_a_loaded_parameter_file_serves_every_new_case(track, model, patients, open_file, tmp_path):
    (tmp_path / "p.json").write_text('{"length_weight": 2}')
    track.params.load(tmp_path / "p.json")
    for name in ("cine.nii.gz", "seed.nii.gz"):
        open_file(model, patients[1] / name)
    assert track.run().wait().params.length_weight == 2


def test_a_duplicate_goes_its_own_way(track, model, settle):
    original = track.outlines.value
    correct(original)
    settle(track)
    model.layers.selection.active = original
    _duplicate_layer(model.layers)
    copy = model.layers["cine tracked copy"]
    before = copy.data.copy()
    track.set(labels=original)
    correct(original, frame=7)
    settle(track)
    assert track.case().anchors.frames == [0, 4, 7]
    assert track.run(labels=copy).wait().anchors.frames == [0, 4]
    assert np.array_equal(copy.data, before)


def test_two_exports_without_waiting_are_both_written(track, model, tmp_path):
    measure = MeasureWidget(model)
    jobs = [measure.export(tmp_path / name) for name in ("f.csv", "r.pdf")]
    for job in jobs:
        job.wait()
    assert (tmp_path / "r.pdf").read_bytes().startswith(b"%PDF")
    assert "lv_ef_percent" in (tmp_path / "f.csv").read_text(encoding="utf-8-sig")


def test_a_correction_keeps_no_copy_of_the_labels(track, settle, qtbot):
    earlier = []
    for frame in range(2, 7):
        earlier.append(weakref.ref(track.case().labels))
        correct(track.outlines.value, frame)
        settle(track)
    qtbot.wait(50)
    track.workspace.backups.flush()
    gc.collect()
    assert [labels() for labels in earlier] == [None] * 5


def test_what_was_typed_of_a_subject_serves_its_other_outlines(track, model):
    measure = MeasureWidget(model)
    options = {"height_cm": 180, "weight_kg": 80, "rv_label": 0}
    before = values(measure.run(options=options, calibration={"slice_step_mm": 5}).wait())
    track.run(labels="seed").wait()
    after = values(measure.run().wait())
    assert measure.outlines.value.name == "cine tracked [1]"
    assert (after["lv_edv_ml"], after["bsa_m2"]) == (before["lv_edv_ml"], 2)
    assert "rv_edv_ml" in after.keys() - before.keys()


def test_naming_the_outlines_brings_up_their_images(track, model):
    measure, own = MeasureWidget(model), model.layers["cine"]
    filtered = model.add_image(own.data / 2, scale=own.scale, units=own.units)
    with pytest.raises(CinetrackError, match="other images"):
        measure.run(image=filtered, labels="cine tracked").wait()
    measure.run(labels="cine tracked").wait()
    assert measure.source.image.value is own


def test_a_runs_settings_do_not_stay_behind_for_the_seed(track, model):
    compare = CompareWidget(model)
    track.run(labels="seed", params={"cyclic": False}).wait()
    assert compare.params.value == {"cyclic": False}
    compare.set(labels="seed")
    assert compare.params.value == {}


def test_outlines_opened_first_end_up_over_their_images(track, patients, open_file, tmp_path):
    track.save(tmp_path / "a.nii.gz").wait()
    later = ViewerModel()
    widget = MeasureWidget(later)
    for path in tmp_path / "a.nii.gz", patients[0] / "cine.nii.gz":
        open_file(later, path)
    assert [layer.name for layer in later.layers] == ["cine", "a"]
    assert widget.outlines.value.name == "a"


def test_a_case_on_one_channel_is_found_once_the_axes_are_set(model, heart, open_file, tmp_path):
    pixels = np.stack([heart.cine.data[:, 0] // 2, heart.cine.data[:, 0]], axis=1)
    model.add_image(pixels)
    model.add_labels(heart.seed[:, :1].copy())
    widget = TrackWidget(model)
    widget.run(axes="TCYX", channel=1).wait()
    widget.save(tmp_path / "a.tif").wait()
    model.layers.clear()
    model.add_image(pixels)
    layer = open_file(model, tmp_path / "a.tif")
    widget.set(axes="TCYX")
    assert (widget.outlines.value, layer.visible, widget.case().tracked) == (layer, True, True)


def test_labels_opened_before_their_cine_take_nothing_of_another(model, add_heart, heart):
    measure = MeasureWidget(add_heart(model, first=heart.truth))
    measure.run(options={"height_cm": 150, "weight_kg": 60}).wait()
    moved = [np.roll(array, (7, -9), axis=(2, 3)) for array in (heart.truth, heart.cine.data)]
    labels = model.add_labels(moved[0])
    found = measure.run().wait()
    assert found.warnings[0].kind == "misfit" and "bsa_m2" not in found.figures
    assert measure.run(options={"end_systole": 3}).wait().warnings[0].kind == "misfit"
    model.add_image(moved[1])
    assert measure.outlines.value is labels
    assert "misfit" not in [warning.kind for warning in measure.run().wait().warnings]


def test_a_stroke_does_not_give_outlines_to_another_subject(model, patients, open_file):
    widget = TrackWidget(model)
    open_file(model, patients[0] / "cine.nii.gz")
    seed = open_file(model, patients[0] / "seed.nii.gz")
    open_file(model, patients[1] / "cine.nii.gz")
    seed.paint((0, 1, 10, 10), 2)
    assert widget.rank(seed) is None


def test_figures_go_when_a_single_picture_covers_their_cine(track, model):
    measure = MeasureWidget(model)
    measure.run().wait()
    picture = model.add_image(np.eye(64))
    assert measure.source.image.value is picture
    assert not measure.table.isVisibleTo(measure.native)


def test_new_pixels_stop_a_run(track, model, patients):
    job = track.run(labels="seed")
    model.layers["cine"].data = cinetrack.read(patients[1] / "cine.nii.gz").data
    with pytest.raises(CinetrackError, match="cancelled"):
        job.wait()
