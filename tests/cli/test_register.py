from pathlib import Path

import nibabel
import numpy as np
import pytest

import cinetrack


def test_it_writes_the_motion_and_the_stilled_images(saved, run):
    status, out, _ = run(
        *["register", "cine.nii.gz", "--labels", "saved.nii.gz", "-o", "d_{frame}.nii"],
        *["--reference", 2, "--stilled", "still.nii"],
    )
    assert (status, "from frame 2" in out) == (0, True)
    assert not nibabel.load("d_02.nii").get_fdata().any()
    expected = cinetrack.register(cinetrack.read("cine.nii.gz"), saved, 2).stilled()
    assert np.array_equal(cinetrack.read("still.nii").data, expected.data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("other.nii.gz --labels saved.nii.gz", "other images"),
        ("cine.nii.gz --reference 10", "no frame 10"),
        ("cine.nii.gz --stilled d.nii", "named twice"),
        ("cine.nii.gz --stilled still.csv", "these images go in"),
        ("cine.nii.gz --stilled seed.nii.gz", "--overwrite"),
        ("cine.nii.gz --stilled cine.nii.gz --overwrite", "also an input"),
    ],
)
def test_a_refusal_writes_nothing(saved, run, arguments, message):
    status, _, error = run("register", *arguments.split(), "-o", "d.nii")
    assert (status, message in error, Path("d.nii").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in00.nii.gz -o in{frame}.nii.gz", "also an input"),
        ("cine.nii.gz -o d.nii --stilled in{frame}.nii.gz --labels in00.nii.gz", "also an input"),
        ("cine.nii.gz -o d{frame}.nii --stilled d03.nii", "named twice"),
    ],
)
def test_a_file_a_frame_replaces_no_input_or_other_output(saved, run, arguments, message):
    before = Path("cine.nii.gz").read_bytes()
    Path("in00.nii.gz").write_bytes(before)
    status, _, error = run("register", *arguments.split(), "--overwrite")
    assert (status, message in error, Path("in00.nii.gz").read_bytes()) == (1, True, before)
