import json
from pathlib import Path

import numpy as np
import pytest

from cinetrack import io


@pytest.mark.parametrize("name", ["b.nrrd", "b.tif", "b{frame}.nii", "b.dcm"])
def test_convert_keeps_labels_and_record(run, tmp_path, scanner, result, name):
    folder, out = scanner.save(scanner.stack()), tmp_path / name
    command = ["convert", io.write(tmp_path / "a.nii", result)[0], "--like", folder, "-o", out]
    assert [run(*command, *more)[0] for more in ([], [], ["--overwrite"])] == [0, 1, 0]
    assert run("convert", out, "--like", folder, "-o", tmp_path / "c.nii")[0] == 0
    back = io.read_result(tmp_path / "c.nii")
    assert np.array_equal(back.labels, result.labels) and back.label_names == result.label_names


def test_convert_makes_a_movie_of_labels_only_with_their_cine(run, tmp_path, scanner, result):
    command = ["convert", io.write(tmp_path / "a.nii", result)[0], "-o", tmp_path / "a.gif"]
    assert "add --like" in run(*command)[2]
    assert run(*command, "--like", scanner.save(scanner.stack()))[0] == 0
    assert io.read(tmp_path / "a.gif").data.shape[::4] == (6, 3)


def test_convert_saves_a_cine_as_images(run, tmp_path, scanner):
    assert run("convert", scanner.save(scanner.stack()), "-o", tmp_path / "a.nii.gz")[0] == 0
    back = io.read(tmp_path / "a.nii.gz")
    assert np.array_equal(back.data, scanner.data) and back.frame_interval_ms == 120


@pytest.mark.parametrize("like", [[], ["--like", "cine.nii.gz"]])
@pytest.mark.parametrize("name", ["saved.nii.gz", "drawing.nii.gz"])
def test_nothing_of_a_case_is_lost(saved, drawing, run, name, like):
    assert run("convert", name, "-o", "out.nrrd", *like)[0] == 0
    records = (Path(f"{each}.cinetrack.json").read_bytes() for each in (name, "out.nrrd"))
    assert json.loads(next(records)) == json.loads(next(records))
    assert np.array_equal(io.read_labels("out.nrrd"), io.read_labels(name))


@pytest.mark.filterwarnings("default")
def test_a_misfit_is_said_once(misfit, run):
    status, _, error = run("convert", "saved.nii.gz", "--like", "other.nii.gz", "-o", "out.nii")
    assert (status, error.count("do not follow the edges")) == (0, 1)
