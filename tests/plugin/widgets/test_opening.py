"""The Open buttons, and the list of cines."""

import ntpath
from fnmatch import fnmatchcase

import numpy as np
import pytest
from npe2 import PluginManager

from cinetrack import CinetrackError, io
from cinetrack.plugin import PLUGIN_NAME
from cinetrack.plugin.widgets.shared.opening import TITLE_FOR_PATIENTS, open_paths
from cinetrack.plugin.workspace.tags import tag_of


@pytest.mark.parametrize("system", [str, ntpath.normcase], ids=["posix", "windows"])
def test_napari_offers_us_the_names_that_scanners_give(system):
    PluginManager.instance().discover()
    [reader] = PluginManager.instance().get_manifest(PLUGIN_NAME).contributions.readers

    def is_offered(name):
        return any(fnmatchcase(system(name), it.lower()) for it in reader.filename_patterns)

    assert all(map(is_offered, ["DICOMDIR", "dicomdir", "IM_0001", "I10", "IM1", "1.2.840.7", "7"]))
    assert not any(map(is_offered, ["a.h5", "song.mp3", "a.jp2", "a.png", "notes.txt"]))


def test_dicom_files_open_whatever_they_are_called(window, scanner):
    folder = scanner.save([scanner.enhanced([(t, z) for t in range(6)]) for z in range(4)])
    names = ["IM_0001", "1.2.840.113619.2.55", "scan", "MR.x7f"]
    paths = [
        str(old.rename(folder / new)) for old, new in zip([*folder.iterdir()], names, strict=True)
    ]
    for path in paths:
        open_paths(window, [path])
        assert np.array_equal(window.layers[-1].data, io.read(path).data)
    open_paths(window, paths)
    assert len(window.layers) == 5 and np.array_equal(window.layers[-1].data, scanner.data)


def test_of_several_patients_the_user_chooses(window, scanner):
    other = [scanner.image(t, 0, PatientID="ID-7") for t in range(6)]
    open_paths(window, [str(scanner.save(scanner.stack() + other))])
    choice = window.window.dock_widgets[TITLE_FOR_PATIENTS]
    assert not window.layers and "ID-7" in choice.cines.native.item(1).text()
    with pytest.raises(CinetrackError, match="Choose a cine"):
        choice.open()
    choice.cines.value = [2]
    choice.open()
    [layer] = window.layers
    assert layer.name == "patient 2, series 1" and np.array_equal(layer.data, scanner.data[:, :1])


def test_a_segmentation_opens_on_its_cine_or_says_what_is_amiss(window, scanner, labels, tmp_path):
    folder = scanner.save(scanner.stack())
    written = io.write(tmp_path / "a.dcm", labels, like=io.read(folder), label_names={3: "LV"})
    files = [str(path.rename(path.with_suffix(""))) for path in written]
    with pytest.raises(CinetrackError, match="Open the DICOM images"):
        open_paths(window, files[:1])
    scanner.folder = tmp_path / "other"
    open_paths(window, [str(scanner.save(scanner.stack()))])
    with pytest.raises(CinetrackError, match="not this cine's"):
        open_paths(window, files[:1])
    open_paths(window, [str(folder)])
    open_paths(window, files)
    open_paths(window, [str((tmp_path / "a.dcm").rename(tmp_path / "segs"))])
    for layer in window.layers[-2:]:
        assert np.array_equal(layer.data, labels) and tag_of(layer).case.label_names == {3: "LV"}


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("cine_trufi_retro 4CH, series 14001", "4CH, series 14001"),
        ("patient 2, CINE_segmented_SAX_b3, series 7", "patient 2, SAX, series 7"),
        ("sample_12ch_coil, series 3", "sample_12ch_coil, series 3"),
    ],
)
def test_a_layer_is_named_by_its_view(description, name):
    assert io.CineEntry(description, (1, 1, 1, 1), load=None).short_name == name
