from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack.cli import main
from cinetrack.phantoms.heart import beating_heart


@pytest.fixture
def heart(tmp_path, monkeypatch):
    folder = tmp_path / "données du cœur"
    folder.mkdir()
    monkeypatch.chdir(folder)
    phantom = beating_heart(size=96, frames=10, slices=2)
    cinetrack.write("cine.nii.gz", phantom.cine)
    cinetrack.write("seed.nii.gz", phantom.seed, like=phantom.cine)
    return phantom


@pytest.fixture
def tracker_does(monkeypatch):
    def install(action):
        monkeypatch.setattr("cinetrack.tracking.tracker._track_slices", lambda *_, **__: action())

    return install


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture
def saved(heart):
    """A case in `saved.nii.gz`, in which the user has chosen all that there is to choose."""
    cine = cinetrack.read("cine.nii.gz")
    run = cinetrack.track(cine, heart.seed, "srs", params={"length_weight": 2.5, "cyclic": True})
    case = cinetrack.Case.of(replace(run, label_names={3: "Höhle"}))
    painted = case.labels.copy()
    painted[2, 1] = heart.truth[2, 1]
    painted[2, 1][painted[2, 1] == 2] = 3
    case = case.with_strokes(painted).with_choices(
        {"end_diastole": 1, "height_cm": 180, "weight_kg": 80},
        {"slice_step_mm": 20, "frame_interval_ms": 70},
    )
    case = replace(case, review=cinetrack.Review(status="accepted", remark="Seen twice"))
    cinetrack.write("saved.nii.gz", case)
    cinetrack.write("other.nii.gz", replace(cine, data=np.roll(cine.data, (9, -7), axis=(2, 3))))
    return case


@pytest.fixture
def drawing(heart):
    """A case in `drawing.nii.gz` that has a record but was never tracked."""
    cine = cinetrack.read("cine.nii.gz")
    case = cinetrack.read_case("seed.nii.gz", cine).with_choices({"height_cm": 180})
    case = replace(case, label_names={3: "Höhle"}, images_digest=cine.digest())
    cinetrack.write("drawing.nii.gz", case)
    return case


@pytest.fixture
def misfit(saved):
    """Make `saved.nii.gz` not know its images, as in version 1; `other.nii.gz` does not fit it."""
    cinetrack.write("saved.nii.gz", replace(saved, images_digest=None), overwrite=True)
