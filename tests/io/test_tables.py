import csv

import numpy as np
import pytest

from cinetrack import CinetrackError
from cinetrack.analysis.measuring import measure
from cinetrack.io.tables import write_csv, write_measurements


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", " @x", 'é,"\n', -2.5, np.float32("nan"), None, 12_345_678_901]
    write_csv(tmp_path / "t.csv", ["-a"], [row])
    cells = ["'=1+1", "' @x", 'é,"\n', "-2.5", "", "", "12345678901"]
    assert read_csv(tmp_path / "t.csv") == [["'-a"], cells]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write_csv("~/t.csv", ["a"], [])
    assert read_csv(tmp_path / "home/t.csv") == [["a"]]


def test_no_table_is_written_if_one_of_the_three_exists(small_heart, tmp_path):
    (tmp_path / "m-regions.csv").write_text("mine")
    with pytest.raises(CinetrackError, match="exists"):
        write_measurements(tmp_path / "m.csv", measure(small_heart.truth, small_heart.cine))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
