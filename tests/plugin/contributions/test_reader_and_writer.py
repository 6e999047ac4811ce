"""The reader and the writer, called by napari itself."""

import dask.array
import nibabel
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari_builtins.io import napari_write_labels
from npe2 import PluginManager

from cinetrack import Case, io
from cinetrack.io.record import record_path
from cinetrack.plugin.contributions.reader import get_reader
from cinetrack.plugin.widgets.shared.opening import TITLE, open_paths
from cinetrack.plugin.widgets.track import TrackWidget
from cinetrack.plugin.workspace import layers
from cinetrack.plugin.workspace.tags import tag_of

PLUGIN = "napari-cinetrack"


@pytest.fixture
def model():
    PluginManager.instance().discover()
    layers.OPEN_CINES.clear()
    return ViewerModel()


def drawn_by_hand(viewer, image, labels):
    viewer.layers.selection.active = image
    viewer._new_labels()
    viewer.layers[-1].data[...] = labels
    return viewer.layers[-1]


def test_what_is_not_ours_is_declined(tmp_path):
    (tmp_path / "a.txt").write_text("text")
    (tmp_path / "setup.cfg").write_text("text")
    for path in (tmp_path, *tmp_path.iterdir(), tmp_path / "none"):
        assert get_reader(str(path)) is None


def test_a_folder_a_dicomdir_and_a_list_of_files_open(model, scanner):
    folder = scanner.save(scanner.stack())
    files = [str(path.rename(folder / path.name.zfill(8))) for path in list(folder.iterdir())]
    (folder / "DICOMDIR").touch()
    for path, stack in ((folder, False), (folder / "DICOMDIR", False), (files, True)):
        [layer] = model.open(path, plugin=PLUGIN, stack=stack)
        assert isinstance(layer, Image) and np.array_equal(layer.data, scanner.data)
        assert layer.scale == pytest.approx((1, *scanner.spacing_mm), abs=1e-4)
        assert np.array_equal(layer.affine.affine_matrix, np.eye(5))
        assert np.array_equal(layers.cine_from_layer(layer).affine, io.read(folder).affine)


def test_a_lone_slice_is_shown_with_its_thickness_but_has_no_step(model, scanner):
    scanner.data[3, 0, 0, 0] = 60000
    [layer] = model.open(scanner.save([scanner.image(t, 0) for t in range(6)]), plugin=PLUGIN)
    assert layer.scale[1] == pytest.approx(6) and layer.contrast_limits[1] < 60000
    assert layers.cine_from_layer(layer).spacing_mm == (None, 1.5, 1.25)


def test_a_result_opens_with_its_run_and_saves_with_new_strokes(model, tmp_path, result):
    [layer] = model.open(io.write(tmp_path / "a.nii.gz", result)[0], plugin=PLUGIN)
    assert tag_of(layer).case.params == result.params
    layer.data[4, 3, 5, 5] = 7
    layer.save(str(tmp_path / "a.nii.gz"), plugin=PLUGIN)
    back = io.read_result(tmp_path / "a.nii.gz")
    assert np.array_equal(back.labels, layer.data) and back.notes == result.notes
    assert back.anchors.known(4, 3) == {7} and back.label_names == result.label_names


def test_saved_labels_bring_their_images_once(model, tmp_path, scanner, result, monkeypatch):
    folder = scanner.save(scanner.stack())
    path = io.write(tmp_path / "far/away/a.nii.gz", result, like=io.read(folder))[0]
    image, layer = model.open(path, plugin=PLUGIN)
    assert np.array_equal(image.data, scanner.data) and np.array_equal(layer.data, result.labels)
    [layer] = model.open(path, plugin=PLUGIN)
    model.layers.clear()
    monkeypatch.setattr(layers, "open_viewer", lambda: model)
    open_paths(model, [str(path), str(path), str(folder)])
    assert [type(layer) for layer in model.layers] == [Image, Labels, Labels]


def test_images_that_napari_read_come_back_too(model, qapp, tmp_path, heart):
    tifffile.imwrite(tmp_path / "cells.tif", heart.cine.data[:, 0])
    [image] = model.open(tmp_path / "cells.tif", plugin="napari")
    widget = TrackWidget(model)
    drawn_by_hand(model, image, heart.seed[:, 0])
    widget.save(tmp_path / "far/away/a.nii").wait()
    model.layers.clear()
    image, _ = model.open(tmp_path / "far/away/a.nii", plugin=PLUGIN)
    assert np.array_equal(image.data.squeeze(), heart.cine.data[:, 0])


def test_labels_open_even_if_their_record_does_not(model, tmp_path, result):
    path = io.write(tmp_path / "a.nii.gz", result)[0]
    record_path(path).write_text("{")
    with pytest.warns(UserWarning, match="damaged.*opened alone"):
        [layer] = model.open(path, plugin=PLUGIN)
    assert isinstance(layer, Labels) and np.array_equal(layer.data, result.labels)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.dcm"])
def test_a_layer_made_by_hand_is_saved_on_its_cine(model, tmp_path, scanner, labels, name):
    [image] = model.open(scanner.save(scanner.stack()), plugin=PLUGIN)
    assert drawn_by_hand(model, image, labels).save(str(tmp_path / name), plugin=PLUGIN)
    cine = io.read(scanner.folder)
    assert np.array_equal(io.read_labels(tmp_path / name, like=cine), labels)
    assert name == "a.dcm" or io.read(tmp_path / name).affine == pytest.approx(cine.affine, 1e-4)


@pytest.mark.parametrize("units, spacing", [(None, None), (("pixel", "cm", "cm"), (None, 20, 30))])
def test_a_layer_with_no_cine_keeps_its_own_scale_if_it_has_a_unit(
    model, tmp_path, labels, units, spacing
):
    layer = model.add_labels(labels[:, 0], scale=(1, 2, 3), units=units)
    layer.save(str(tmp_path / "a.nii"), plugin=PLUGIN)
    back = io.read(tmp_path / "a.nii")
    assert np.array_equal(back.data, labels[:, :1]) and back.spacing_mm == spacing


def test_the_writer_s_refusal_reaches_the_user(model, tmp_path, labels):
    with pytest.raises(OSError, match="not read from DICOM"):
        model.add_labels(labels).save(str(tmp_path / "a.dcm"), plugin=PLUGIN)


def test_a_plain_layer_becomes_a_cine_with_nothing_invented_or_loaded(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (5, 8, 12, 4), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels[..., 0])
    plain = layers.cine_from_layer(Image(tifffile.imread(tmp_path / "a.tif"), scale=(1, 2, 2)))
    assert (plain.shape, plain.spacing_mm, plain.frame_interval_ms) == ((5, 1, 8, 12), None, None)
    assert layers.cine_from_layer(Image(pixels, rgb=True)).data.shape == (5, 1, 8, 12, 3)
    lazy = dask.array.from_array(pixels[..., 0])
    levels = Image([lazy, lazy[:, ::2, ::2]], scale=(0.04, 500, 250), units=("s", "um", "um"))
    cine = layers.cine_from_layer(levels)
    assert isinstance(cine.data, dask.array.Array) and cine.shape == (5, 1, 8, 12)
    assert (cine.spacing_mm, cine.frame_interval_ms) == (pytest.approx((None, 0.5, 0.25)), 40)


def test_a_study_in_a_window(window, tmp_path, scanner, labels):
    other = {"series": 2, "ImageType": ["ORIGINAL", "PRIMARY", "P"]}
    shifted = scanner.stack(
        changes=lambda t, z: {**other, "ImagePositionPatient": scanner.position(z + 20)}
    )
    window.open(scanner.save(scanner.stack() + shifted), plugin=PLUGIN)
    window.layers.clear()
    [first] = window.open(scanner.folder, plugin=PLUGIN)
    choice = window.window.dock_widgets[TITLE]
    choice.cines.value = [2]
    window.dims.set_point(1, 0)
    choice.open()
    assert window.dims.current_step[1] == 2
    assert [layer.name for layer in window.layers] == ["series 1", "series 2, phase"]
    cine = io.read(scanner.folder)

    flipped = nibabel.Nifti1Image(labels.T, cine.affine).as_reoriented([[1, -1], [0, 1], [2, -1]])
    flipped.to_filename(tmp_path / "mask.nii")
    [mask] = window.open(tmp_path / "mask.nii", plugin=PLUGIN)
    assert np.array_equal(mask.data, labels)
    mask.save(str(tmp_path / "mask.gif"), plugin=PLUGIN)
    assert io.read(tmp_path / "mask.gif").is_colour

    drawn = drawn_by_hand(window, first, labels)
    drawn.save(str(tmp_path / "a.dcm"), plugin=PLUGIN)
    assert np.array_equal(window.open(tmp_path / "a.dcm", plugin=PLUGIN)[0].data, labels)
    drawn.name = "renamed"
    drawn.save(str(tmp_path / "b.nii"), plugin=PLUGIN)
    assert io.read(tmp_path / "b.nii").affine == pytest.approx(cine.affine, abs=1e-4)

    window.layers.clear()
    phase = io.read(scanner.folder, series=2)
    case = Case.drawn(labels, phase.geometry, images_digest=phase.digest())
    io.write(tmp_path / "c.nii", case, like=phase)
    assert window.open(tmp_path / "c.nii", plugin=PLUGIN)[0].name == "series 2, phase"


@pytest.mark.parametrize("shape", [(5, 8, 9), (2, 3, 4, 8, 9)])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_unrelated_labels_are_saved_as_without_the_plugin(model, tmp_path, scanner, shape, name):
    model.open(scanner.save(scanner.stack()), plugin=PLUGIN)
    labels = np.random.default_rng(0).integers(0, 9, shape, np.int32)
    model.add_labels(labels).save(str(tmp_path / name), plugin="napari")
    theirs = napari_write_labels(str(tmp_path / f"b{name[1:]}"), labels, {})
    ours, theirs = tifffile.imread(tmp_path / name), tifffile.imread(theirs)
    assert (ours.shape, ours.dtype) == (shape, theirs.dtype) and np.array_equal(ours, labels)
