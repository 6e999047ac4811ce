import sys

import pytest

from cinetrack.cli import main

TRACK = ["track", "cine.nii.gz", "seed.nii.gz"]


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
