import csv
from pathlib import Path

import nibabel
import numpy as np
import pytest

import cinetrack


@pytest.fixture
def stack(heart):
    """A part of a beat and its seed, with time on the third axis and nothing to show it."""
    for name, array in ("echo", heart.cine.data), ("echo_seed", heart.seed), ("all", heart.truth):
        image = nibabel.Nifti1Image(array[:4, 0].T, np.diag([1.5, 1.5, 1, 1]))
        image.to_filename(f"{name}.nii")


@pytest.mark.parametrize(
    "command",
    [
        "info echo.nii",
        "convert echo.nii -o out.nii",
        "convert all.nii --like echo.nii -o out.nii",
        "track echo.nii echo_seed.nii -o out.nii",
        "register echo.nii -o motion.nii --stilled out.nii",
        "measure all.nii",
        "measure all.nii --cine echo.nii",
        "score all.nii all.nii",
    ],
)
def test_the_commands_take_axes(stack, run, command):
    status, out, err = run(*command.split(), "--axes", "TYX")
    assert status == 0 and "slices or time" not in out + err
    if "out.nii" in command:
        assert cinetrack.read("out.nii").shape == (4, 1, 96, 96)
    unsaid = command.replace("out.", "b.").replace("motion.", "c.")
    assert "slices or time" in "".join(run(*unsaid.split())[1:])


def test_a_cohort_takes_axes_from_its_list_or_the_option(stack, run):
    given = {"a": "", "b": "zyx", "c": "time"}
    rows = "".join(f"{case},echo.nii,echo_seed.nii,{axes}\n" for case, axes in given.items())
    Path("cases.csv").write_text(f"case,cine,seed,Axes\n{rows}")
    _, _, err = run("batch", "cases.csv", "-o", "out", "--axes", "TYX", "--workers", 1)
    assert "line 4: 'time' is no order" in err
    with Path("out/cohort.csv").open(encoding="utf-8-sig") as file:
        along = {row["case"]: row["along"] for row in csv.DictReader(file)}
    assert along == {"a": "time", "b": "slices", "c": ""}


def test_a_tilde_that_no_shell_expanded_cannot_hide_an_input(heart, run, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(Path.cwd()))
    status, _, err = run("convert", "~/cine.nii.gz", "--out=~/cine.nii.gz", "--overwrite")
    assert status == 1 and "also an input" in err
