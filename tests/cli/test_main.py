import errno
import warnings
from pathlib import Path

import pytest

from cinetrack.cli import COMMANDS, main

TRACK = ["track", "cine.nii.gz", "seed.nii.gz"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    assert main([name, "--help"]) == 0
    assert f"Usage: cinetrack {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trak"], 'Did you mean "track"'),
        (["track", "cine.nii.gz"], "--out"),
        ([*TRACK, "-o", "out.nii", "--method", "flow"], "srs-dp"),
    ],
)
def test_wrong_usage_is_named(arguments, message, capsys):
    assert main(arguments) == 2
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
