"""What the first release stored opens whole."""

import json
from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack.cli import main
from cinetrack.tracking import params


def test_a_run_opens_with_all_that_it_had(stored, recwarn):
    cine = cinetrack.read(stored / "cine.nii.gz")
    record = json.loads((stored / "run.nii.gz.cinetrack.json").read_bytes())
    case = cinetrack.read_result(stored / "run.nii.gz", like=cine)
    assert (record["version"], len(recwarn)) == (1, 0)
    assert np.array_equal(case.labels, cinetrack.read_labels(stored / "run.nii.gz"))
    assert np.array_equal(case.doubt, np.float32(record["doubt"]))
    assert (case.method, case.preset, case.cyclic) == ("srs", "cardiac", True)
    assert params.without_retired(record["params"])[0].items() <= dict(case.params).items()
    assert case.label_names == {1: "right ventricle", 2: "myocardium", 3: "Höhle ♥"}
    assert case.notes[0] == "Label 1 fades out of slice 0 on frames 3 to 5."
    assert len(case.notes) == 1
    assert (case.anchors.frames, case.anchors.known(4, 0), case.untracked) == ([0, 3, 4], {1}, [])
    figures = {key: figure.value for key, figure in cinetrack.measure(case, cine).figures.items()}
    released = json.loads((stored / "run-figures.json").read_bytes())
    assert {key: figures[key] for key in released} == pytest.approx(released)


def test_a_run_learns_its_images_when_it_is_saved_again(stored):
    cine = cinetrack.read(stored / "cine.nii.gz")
    cinetrack.write(stored / "new.nii", cinetrack.read_result(stored / "run.nii.gz", like=cine))
    assert cinetrack.read_result(stored / "new.nii").images_digest == cine.digest()


def test_a_run_on_images_that_it_does_not_fit_warns_and_is_never_refused(stored, capsys):
    cine = cinetrack.read(stored / "cine.nii.gz")
    other = replace(cine, data=np.roll(cine.data, (5, -7), axis=(2, 3)))
    with pytest.warns(UserWarning, match="do not follow the edges"):
        case = cinetrack.read_result(stored / "run.nii.gz", like=other)
    assert case.images_digest is None
    cinetrack.write(stored / "other.nii", other)
    assert main(["measure", str(stored / "run.nii.gz"), "--cine", str(stored / "other.nii")]) == 0
    assert "do not follow the edges" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:These parameters are retired")
@pytest.mark.parametrize("name", ["cardiac", "video", "paper", "ridges"])
def test_every_parameter_loads(stored, name):
    path = stored / f"params-{name}.json"
    model = cinetrack.RidgeParams if name == "ridges" else cinetrack.TrackParams
    values = cinetrack.read_params(path, model).model_dump(exclude_unset=True)
    assert values | {"version": 1} == params.without_retired(json.loads(path.read_bytes()))[0]


@pytest.mark.filterwarnings("ignore:These parameters are retired")
def test_a_retired_parameter_loads_with_a_note(stored, monkeypatch):
    monkeypatch.setattr(params, "RETIRED", (*params.RETIRED, "momentum"))
    with pytest.warns(UserWarning, match="retired.*momentum"):
        loaded = cinetrack.read_params(stored / "params-video.json", cinetrack.TrackParams)
    assert "momentum" not in loaded.model_fields_set
    case = cinetrack.read_result(stored / "run.nii.gz")
    assert (case.notes[-1].kind, "momentum" in case.notes[-1]) == ("retired-parameter", True)
    cine = cinetrack.read(stored / "cine.nii.gz")
    result = cinetrack.track(cine, case.anchors, params={"momentum": "of any type"})
    assert result.notes[0] == "These parameters are retired, and have no effect: momentum."


def test_a_complete_parameter_file_means_the_same_under_any_preset(stored):
    loaded = cinetrack.read_params(stored / "params-cardiac.json", cinetrack.TrackParams)
    assert params.resolve_params("video", loaded) == params.resolve_params("cardiac", loaded)
