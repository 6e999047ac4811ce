import errno
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import cinetrack
from cinetrack.cli import COMMANDS, main, shared
from cinetrack.phantoms.heart import beating_heart

TRACK = ["track", "cine.nii.gz", "seed.nii.gz"]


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


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    assert main([name, "--help"]) == 0
    assert f"Usage: cinetrack {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trak"], 'Did you mean "track"'),
        (["track", "cine.nii.gz"], "SEED"),
        ([*TRACK, "-o", "out.nii", "--method", "flow"], "srs-dp"),
    ],
)
def test_wrong_usage_is_named(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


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


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (OSError(errno.EIO, "Input/output error", "cine.nii.gz"), 1, "cine.nii.gz: Input/output"),
        (MemoryError(), 1, "not enough memory"),
    ],
)
def test_a_failure_is_one_line_and_leaves_no_file(
    heart, tracker_does, capsys, error, status, message
):
    def fail():
        raise error

    tracker_does(fail)
    assert main([*TRACK, "-o", "out.nii"]) == status
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert {path.name for path in Path().iterdir()} == {"cine.nii.gz", "seed.nii.gz"}


@pytest.mark.filterwarnings("default")
def test_a_warning_is_a_plain_note(monkeypatch, capsys):
    monkeypatch.setattr(
        "cinetrack.cli.demo._write_demo", lambda *_: warnings.warn("Rounded.", stacklevel=1)
    )
    assert main(["demo", "--no-window"]) == 0
    assert capsys.readouterr().err == "note: Rounded.\n"


@pytest.mark.parametrize("needed", [True, False])
def test_compiling_is_announced(heart, monkeypatch, capsys, needed):
    monkeypatch.setattr("cinetrack.tracking.warmup.needs_compiling", lambda: needed)
    assert main([*TRACK, "-o", "out.nii"]) == 0
    assert ("Compiling" in capsys.readouterr().err) == needed


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(heart, monkeypatch, capsys, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert main([*TRACK, "-o", "out.nii"]) == 0
    assert ("Tracking" in capsys.readouterr().err) == terminal


def test_the_folder_of_a_dicom_seg_may_exist(tmp_path):
    (tmp_path / "seg.dcm").mkdir()
    (tmp_path / "labels.nii").mkdir()
    shared.check_output(tmp_path / "seg.dcm", overwrite=True)
    with pytest.raises(cinetrack.CinetrackError, match="is a folder"):
        shared.check_output(tmp_path / "labels.nii", overwrite=True)


def test_the_report_does_not_bear_the_label_files_name(heart):
    cinetrack.write("Surname.nii", heart.truth, like=heart.cine)
    assert main(["measure", "Surname.nii", "--report", "case7.svg"]) == 0
    page = Path("case7.svg").read_text(encoding="utf-8")
    assert "case7" in page
    assert "Surname" not in page
