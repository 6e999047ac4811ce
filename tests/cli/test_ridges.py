import csv

import nibabel
import numpy as np
import pytest

from cinetrack.cli import main


def save(path, array):
    image = nibabel.Nifti1Image(array.T, np.diag([0.5, 0.5, 1.0, 1.0]))
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)


def load(path):
    return np.asarray(nibabel.load(path).dataobj).T


@pytest.fixture
def folder(tmp_path, monkeypatch, rings):
    monkeypatch.chdir(tmp_path)
    save("tête 1.nii", rings.stack)
    save("seed.nii", rings.seed)
    return tmp_path


def test_a_volume_gives_labels_curves_and_probabilities(folder, rings, f_of, capsys):
    more = ["--curves", "curves.csv", "--probability", "chance.nii"]
    assert main(["ridges", "tête 1.nii", "seed.nii", "-o", "out.nii", *more]) == 0
    assert "Found 1 ridge," in capsys.readouterr().out
    labels = load("out.nii").reshape(rings.truth.shape)
    assert f_of(labels, rings.truth) > 0.99
    assert np.array_equal(load("chance.nii").reshape(labels.shape) > 0.5, labels > 0)
    with (folder / "curves.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == np.count_nonzero(labels)
    assert float(rows[0]["length_mm"]) == pytest.approx(np.pi * 38, rel=0.01)


def test_a_saved_run_that_was_edited_is_followed_again(folder, rings, capsys):
    assert main(["ridges", "tête 1.nii", "seed.nii", "-o", "out.nii", "--follow", "network"]) == 0
    labels = load("out.nii").reshape(rings.truth.shape).copy()
    labels[6] = 0
    save("out.nii", labels)
    assert main(["ridges", "tête 1.nii", "out.nii", "-o", "again.nii"]) == 0
    assert "as a network" in capsys.readouterr().out.splitlines()[-2]
    again = load("again.nii").reshape(labels.shape)
    assert np.array_equal(again[:3], labels[:3])
    assert not again[6:].any()

    save("other.nii", rings.stack[::-1])
    assert main(["ridges", "other.nii", "again.nii", "-o", "wrong.nii"]) == 1
    assert "other images" in capsys.readouterr().err


def test_time_is_followed_in_the_slice_of_the_seed(folder, rings, f_of, capsys):
    save("cine.nii", -np.stack([rings.stack] * 2, axis=1))
    save("drawn.nii", np.stack([0 * rings.seed, rings.seed], axis=1))
    assert main(["ridges", "cine.nii", "-o", "out.nii", "--ravines"]) == 1
    assert "2 to choose from" in capsys.readouterr().err
    assert main(["ridges", "cine.nii", "--seed", "drawn.nii", "-o", "out.nii", "--ravines"]) == 0
    assert not load("out.nii")[:, 0].any()
    assert f_of(load("out.nii")[:, 1], rings.truth) > 0.99


def test_columns_can_be_the_frames(folder, rings, f_of):
    save("sagittal.nii", np.moveaxis(rings.stack, 0, 2))
    assert main(["ridges", "sagittal.nii", "-o", "out.nii", "--along", "columns"]) == 0
    assert f_of(np.moveaxis(load("out.nii").squeeze(), 2, 0), rings.truth) > 0.99


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "seed.nii"], "exists"),
        (["-o", "out.nii", "--probability", "out.nii"], "name of its own"),
        (["-o", "out.nii", "--probability", "chance.foo"], "chance.foo"),
        (["-o", "out.nii", "--along", "time"], "only one step"),
        (["-o", "out.nii", "--at", "3"], "no frame 3"),
        (["-o", "out.nii", "--width", "0"], "width_px"),
        (["empty.nii", "-o", "out.nii"], "empty.nii has no contour"),
    ],
)
def test_refusals_write_nothing(folder, rings, arguments, cause, capsys):
    save("empty.nii", 0 * rings.seed)
    before = set(folder.iterdir())
    assert main(["ridges", "tête 1.nii", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert set(folder.iterdir()) == before
