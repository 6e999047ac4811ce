import shutil
from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import Case
from cinetrack.io.whereabouts import find_images, recall, remember


@pytest.fixture
def save(labels):
    def save(path, cine):
        drawn = np.resize(labels, cine.shape)
        cinetrack.write(path, Case.drawn(drawn, cine.geometry, images_digest=cine.digest()))
        return path

    return save


@pytest.fixture
def cine(oblique, tmp_path):
    cinetrack.write(tmp_path / "far/away/Smith.nii", oblique)
    return cinetrack.read(tmp_path / "far/away/Smith.nii")


def found_for(path):
    found = find_images(path, cinetrack.read_case(path))
    return found and found[0].source.path


def test_images_are_found_by_the_index_and_no_saved_file_names_them(cine, save, tmp_path):
    path = save(tmp_path / "out/labels.nii", cine)
    assert found_for(path) == cine.source.path
    assert not any(b"Smith" in file.read_bytes() for file in path.parent.iterdir())


def test_other_pixels_under_the_remembered_name_are_not_taken(cine, oblique, save, tmp_path):
    path = save(tmp_path / "labels.nii", cine)
    for name in cine.source.path, tmp_path / "Smith.nii":
        cinetrack.write(name, replace(oblique, data=oblique.data + 1), overwrite=True)
    assert found_for(path) is None


def test_a_copied_folder_opens_its_own_copy(cine, save, tmp_path):
    path = save(cine.source.path.with_name("labels.nii"), cine)
    copy = shutil.copytree(path.parent, tmp_path / "copy")
    assert found_for(copy / "labels.nii") == copy / "Smith.nii"


def test_with_no_index_they_are_found_beside_the_labels(oblique, save, tmp_path):
    [path] = cinetrack.write(tmp_path / "renamed.nii", oblique)
    assert found_for(save(tmp_path / "labels.nii", oblique)) == path


def test_a_scanners_folder_is_found_beside_the_labels(scanner, save, tmp_path, user_folder):
    path = save(tmp_path / "labels.nii", cinetrack.read(scanner.save(scanner.stack())))
    shutil.rmtree(user_folder)
    assert found_for(path) == scanner.folder


def test_images_come_with_the_axes_that_they_were_outlined_in(cine, save, tmp_path):
    path = save(tmp_path / "labels.nii", cinetrack.read(cine.source.path, axes="ZTYX"))
    assert find_images(path, cinetrack.read_case(path))[0].shape == (4, 6, 10, 12)


def test_the_index_gives_the_newest_first_and_outlives_a_damaged_line(tmp_path, user_folder):
    remember("key", tmp_path / "a")
    [page] = user_folder.glob("*/*")
    page.write_text(page.read_text() + '["key", "cut o\n')
    for name in "bab":
        remember("key", tmp_path / name)
    assert [each.path.name for each in recall("key")] == ["b", "a"]


def test_saving_needs_no_index(cine, save, tmp_path, monkeypatch):
    monkeypatch.setenv("CINETRACK_HOME", str(cine.source.path))
    assert save(tmp_path / "labels.nii", cine).exists()
