import csv

import pytest

import cinetrack
from cinetrack.cli import main


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def files(small_heart, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cinetrack.write("cine.nii.gz", small_heart.cine)
    cinetrack.write("my labels.nii.gz", small_heart.truth, like=small_heart.cine)
    return tmp_path


def test_the_command_prints_and_saves_the_figures(files, small_heart, capsys):
    outputs = ["-o", "m.csv", "--report", "é.png"]
    assert main(["measure", "my labels.nii.gz", "--cine", "cine.nii.gz", *outputs]) == 0
    exact = small_heart.volumes_ml[3]
    figures = {row[0]: row[1] for row in read_csv(files / "m.csv")}
    assert float(figures["lv_edv_ml"]) == pytest.approx(exact[0], rel=0.03)
    assert f"{float(figures['lv_ef_percent']):.1f} %" in capsys.readouterr().out
    header, *rows = read_csv(files / "m-curves.csv")
    volumes = [float(row[header.index("lv_volume_ml")]) for row in rows]
    assert volumes == pytest.approx(exact, rel=0.05)
    assert len(read_csv(files / "m-regions.csv")) == 1 + 3 * 3 * 10
    assert (files / "é.png").read_bytes().startswith(b"\x89PNG")


def test_a_typed_spacing_replaces_the_files(files, small_heart):
    assert (
        main(["measure", "my labels.nii.gz", "--spacing-mm", "10", "10", "10", "-o", "m.csv"]) == 0
    )
    assert read_csv(files / "m.csv")[1][:2] == ["lv_edv_ml", str((small_heart.truth[0] == 3).sum())]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report", "r.docx"], ".pdf"),
        (["-o", "m.xlsx"], "ends in .csv"),
        (["--spacing-mm", "0", "1", "1"], "slice step"),
        (["--lv-label", "8", "-o", "m.csv"], "my labels.nii.gz: There is no label 8"),
    ],
)
def test_the_command_refuses_and_writes_nothing(files, arguments, message, capsys):
    assert main(["measure", "my labels.nii.gz", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert len(list(files.iterdir())) == 2
