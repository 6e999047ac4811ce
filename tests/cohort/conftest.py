import csv
from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack.phantoms.heart import beating_heart


@pytest.fixture(scope="session")
def heart():
    """Its seed is drawn at end diastole and at end systole, where the right ventricle has left
    the top slice."""
    phantom = beating_heart(size=64, frames=10, slices=3)
    seed = phantom.seed.copy()
    seed[phantom.end_systole] = phantom.truth[phantom.end_systole]
    top = seed[phantom.end_systole, 0]
    top[top == 1] = 0
    return replace(phantom, seed=np.broadcast_to(seed, seed.shape))


@pytest.fixture
def make_cohort(heart, tmp_path):
    def make(*names):
        folder = tmp_path / "my cohört"
        for name in names:
            cinetrack.write(folder / name / "cine.nii.gz", heart.cine)
            cinetrack.write(folder / name / "labels.nii.gz", heart.seed, like=heart.cine)
        return folder

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def table(out):
    """Read the cohort's table, as rows by case."""

    def read():
        with (out / "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["case"]: row for row in csv.DictReader(file)}

    return read
