"""`cinetrack info` and `cinetrack convert`."""

import subprocess
import sys

import numpy as np
import pytest

from cinetrack import io
from cinetrack.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


def test_info_lists_a_study_and_describes_the_chosen_cine(run, scanner):
    view = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "SeriesDescription": "4CH [b]"}
    folder = scanner.save(scanner.stack() + [scanner.image(t, 0, 2, **view) for t in range(6)])
    status, out, _ = run("info", folder)
    assert status == 0 and "2: 4CH [b], series 2 (6 frames, 1 slice, 10 × 12)" in out
    assert "Cine 1: series 1" in out and "10 × 1.5 × 1.25 mm" in out and "120 ms" in out
    assert "6 × 1 × 10 × 12" in run("info", folder, "--series", "4ch")[1]
    status, _, error = run("info", folder, "--series", 3)
    assert status == 1 and "no cines that match '3'" in error


def test_info_names_a_hole_and_what_still_opens(run, scanner):
    status, out, error = run("info", scanner.save(scanner.stack(skip=[(1, 0)])))
    assert status == 1 and "slices 1 to 3 only" in out and "slice 0 lacks phase 1" in error


def test_info_describes_a_result(run, tmp_path, result):
    out = run("info", io.write(tmp_path / "a.nrrd", result)[0])[1]
    assert "3 Ventricule gauche" in out and "srs, preset video" in out and " 0, 2\n" in out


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


def test_nifti_loads_no_other_format_s_library(tmp_path, result):
    script = """
import sys, cinetrack
cinetrack.write(sys.argv[1], cinetrack.read_result(sys.argv[1]), overwrite=True)
print({"SimpleITK", "tifffile", "av", "highdicom", "skimage", "napari"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, io.write(tmp_path / "a.nii.gz", result)[0]]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
