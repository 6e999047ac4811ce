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
