import sys

import numpy as np
import pytest

import cinetrack
from cinetrack.analysis.scores import score
from cinetrack.cli import main


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's screen can be taken away")
def test_with_no_screen_it_writes_files_and_says_where(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert main(["demo"]) == 0
    folder = tmp_path / "cinetrack-demo"
    assert str(folder / "labels.png") in capsys.readouterr().out
    assert (folder / "labels.png").read_bytes().startswith(b"\x89PNG")
    cine = cinetrack.read(folder / "cine.nii.gz")
    seed, truth, labels = (
        cinetrack.read_labels(folder / f"{name}.nii.gz", like=cine)
        for name in ("seed", "truth", "labels")
    )
    np.testing.assert_array_equal(labels[0], seed[0])
    assert score(labels, truth).overall().f > 0.9


def test_with_a_screen_it_opens_the_window(qapp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = []
    monkeypatch.setattr("cinetrack.plugin.windows.show_demo", lambda: opened.append(True))
    assert main(["demo"]) == 0
    assert opened
    assert not any(tmp_path.iterdir())


def test_it_replaces_its_own_files_but_not_ones_that_were_changed(tmp_path, capsys):
    command = ["demo", "--out", str(tmp_path)]
    assert main(command) == 0
    assert main(command) == 0
    (tmp_path / "labels.nii.gz").write_bytes(b"corrected by hand")
    assert main(command) == 1
    assert "labels.nii.gz exists" in capsys.readouterr().err
    assert (tmp_path / "labels.nii.gz").read_bytes() == b"corrected by hand"
    assert main([*command, "--overwrite"]) == 0


def test_a_users_file_of_the_same_name_stops_it(tmp_path):
    (tmp_path / "cine.nii.gz").write_bytes(b"a patient")
    assert main(["demo", "--out", str(tmp_path)]) == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"a patient"]
