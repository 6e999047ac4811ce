import json
from pathlib import Path

import numpy as np
import pytest

import cinetrack
from cinetrack.cli import main

TRACK = ["track", "cine.nii.gz", "seed.nii.gz"]


def test_track_gives_what_python_gives(heart, capsys):
    assert main([*TRACK, "-o", "new folder/out.nii.gz"]) == 0
    assert "out.nii.gz" in capsys.readouterr().out
    expected = cinetrack.track(cinetrack.read("cine.nii.gz"), heart.seed).labels
    np.testing.assert_array_equal(cinetrack.read_labels("new folder/out.nii.gz"), expected)


def test_options_win_over_the_file_and_the_file_over_the_preset(heart, tmp_path):
    file = tmp_path / "params.json"
    file.write_text(json.dumps({"cyclic": True, "region_weight": 0.5}))
    options = ["--preset", "paper", "--method", "srs", "--params", str(file), "--threads", "1"]
    for flag, cyclic in (([], True), (["--no-cyclic"], False)):
        assert main([*TRACK, "-o", "out.nii", "--overwrite", *options, *flag]) == 0
        result = cinetrack.read_result("out.nii")
        assert (result.method, result.preset, result.cyclic) == ("srs", "paper", cyclic)
        assert result.params.region_weight == 0.5


def test_a_seed_of_one_volume_lands_on_its_frame(heart):
    volume = heart.truth[4].copy()
    volume[1] = 0
    one = cinetrack.Cine(heart.cine.data[:1], heart.cine.spacing_mm)
    cinetrack.write("one.nii.gz", volume[None], like=one)
    options = ["--frame", "4", "--whole-frames"]
    assert main(["track", "cine.nii.gz", "one.nii.gz", "-o", "out.nii", *options]) == 0
    result = cinetrack.read_result("out.nii")
    np.testing.assert_array_equal(result.labels[4], volume)
    assert result.anchors.known(4, 1) == {1, 2, 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "seed.nii.gz"], "add --overwrite"),
        (["-o", "cine.nii.gz", "--overwrite"], "is also an input"),
        (["-o", "cine.nii.gz/out.nii"], "is not a folder"),
        (["-o", "."], "is a folder"),
        (["-o", "out.xyz"], "out.xyz"),
        (["-o", "out.nii", "--params", "missing.json"], "missing.json"),
    ],
)
def test_refusals_come_before_the_work(heart, tracker_does, capsys, options, message):
    tracker_does(lambda: pytest.fail("it was tracked"))
    assert main([*TRACK, *options]) == 1
    assert message in capsys.readouterr().err


def test_a_saved_case_keeps_all_that_it_had(saved, run):
    assert run("track", "cine.nii.gz", "saved.nii.gz", "-o", "out.nii")[0] == 0
    case = cinetrack.read_result("out.nii")
    for name in "method", "preset", "params", "label_names", "calibration", "options":
        assert getattr(case, name) == getattr(saved, name)
    assert (case.anchors.frames, case.untracked) == ([0, 2], [])


def test_an_option_changes_only_its_own_setting_of_a_saved_case(saved, run):
    command = "track", "cine.nii.gz", "saved.nii.gz", "-o", "out.nii", "--overwrite"
    run(*command, "--no-cyclic")
    case = cinetrack.read_result("out.nii")
    assert (case.method, case.own_params) == ("srs", {"cyclic": False, "length_weight": 2.5})
    run(*command, "--method", "srs-dp")
    case = cinetrack.read_result("out.nii")
    assert (case.method, case.params) == ("srs-dp", saved.params)


def test_a_saved_drawing_keeps_its_names_and_choices(drawing, run):
    assert run("track", "cine.nii.gz", "drawing.nii.gz", "-o", "out.nii")[0] == 0
    case = cinetrack.read_result("out.nii")
    assert (case.label_names, case.options.height_cm) == ({3: "Höhle"}, 180)


@pytest.mark.parametrize("seed", ["saved.nii.gz", "drawing.nii.gz"])
def test_a_saved_case_is_refused_on_other_images(saved, drawing, run, seed):
    status, _, error = run("track", "other.nii.gz", seed, "-o", "out.nii")
    assert (status, Path("out.nii").exists()) == (1, False)
    assert f"{seed} was made on other images" in error


@pytest.mark.filterwarnings("default")
def test_a_seed_that_does_not_know_its_images_warns_once(misfit, run):
    status, _, error = run("track", "other.nii.gz", "saved.nii.gz", "-o", "out.nii")
    assert (status, error.count("do not follow the edges")) == (0, 1)


def test_it_says_which_preset_it_chose_and_why(heart, run):
    _, said, _ = run(*TRACK, "-o", "out.nii")
    assert "with the cardiac preset because its images come round" in said
    assert "because" not in run(*TRACK, "-o", "named.nii", "--preset", "cardiac")[1]


def test_a_slice_is_carried_through_its_frame(heart, run):
    seed = heart.seed * (np.arange(2) == 0)[:, None, None]
    cinetrack.write("slice.nii", seed, like=heart.cine)
    options = "--along", "slices", "--whole-frames"
    assert "through the slices" in run(*TRACK[:2], "slice.nii", "-o", "out.nii", *options)[1]
    assert cinetrack.read_labels("out.nii").any(axis=(2, 3)).sum(axis=1).tolist() == [2] + [0] * 9
    assert "Anchors on slices   0" in run("info", "out.nii")[1]
