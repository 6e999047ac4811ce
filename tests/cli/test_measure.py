import csv
import os
import subprocess
import sys
from pathlib import Path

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


def test_the_report_bears_the_subject_code_and_not_the_label_files_name(heart):
    cinetrack.write("Surname.nii", heart.truth, like=heart.cine)
    assert main(["measure", "Surname.nii", "--report", "r.svg", "--subject-code", "007"]) == 0
    page = Path("r.svg").read_text(encoding="utf-8")
    assert "Subject 007" in page
    assert "Surname" not in page


def figures_in(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return {row["name"]: float(row["value"]) for row in csv.DictReader(file) if row["value"]}


@pytest.mark.parametrize("cine", [[], ["--cine", "cine.nii.gz"]])
def test_a_saved_case_gives_the_figures_that_it_had(saved, heart, run, cine):
    assert run("measure", "saved.nii.gz", "-o", "m.csv", *cine)[0] == 0
    found = figures_in("m.csv")
    voxel_ml = 20 * heart.cine.spacing_mm[1] * heart.cine.spacing_mm[2] / 1000
    assert found["lv_edv_ml"] == pytest.approx((saved.labels[1] == 3).sum() * voxel_ml)
    assert (found["end_diastole"], found["bsa_m2"]) == (1, 2)
    for key, figure in cinetrack.measure(saved, heart.cine if cine else None).figures.items():
        assert found[key] == pytest.approx(figure.value)


def test_options_are_laid_over_the_cases_own(saved, run):
    run("measure", "saved.nii.gz", "-o", "m.csv", "--weight-kg", 20, "--spacing-mm", 5, 10, 20)
    found = figures_in("m.csv")
    assert (found["end_diastole"], found["bsa_m2"]) == (1, 1)
    assert found["lv_edv_ml"] == (saved.labels[1] == 3).sum()
    assert "\n1,70," in Path("m-curves.csv").read_text(encoding="utf-8")
    assert "not taken as one heartbeat" in run("measure", "saved.nii.gz", "--no-cyclic")[1]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--cine", "other.nii.gz"], 1, "saved.nii.gz was made on other images"),
        (["--height-cm", 1.8], 1, "height_cm is 1.8"),
        (["--frame-interval-ms", 0], 1, "frame interval must be"),
        (["--height-cm", "tall"], 2, "--height-cm"),
        (["--one-heartbeat"], 2, "--one-heartbeat"),
    ],
)
def test_what_is_wrong_is_named(saved, run, arguments, status, message):
    found, out, error = run("measure", "saved.nii.gz", *arguments)
    assert (found, out) == (status, "")
    assert message in error


def test_untracked_corrections_are_told_in_every_output(saved, run):
    printed = run("measure", "saved.nii.gz", "-o", "m.csv", "--report", "m.svg")[1]
    for text in printed, *(Path(name).read_text(encoding="utf-8") for name in ("m.csv", "m.svg")):
        assert text.count("not tracked yet") == 1


@pytest.mark.filterwarnings("default")
def test_a_misfit_is_said_once(misfit, run):
    status, out, error = run("measure", "saved.nii.gz", "--cine", "other.nii.gz")
    assert (status, (out + error).count("do not follow the edges")) == (0, 1)


def test_a_code_page_without_a_unit_does_not_stop_the_printout(saved):
    command = [sys.executable, "-m", "cinetrack", "measure", "saved.nii.gz"]
    env = {**os.environ, "PYTHONIOENCODING": "cp932"}
    assert b"2.00 m\\xb2" in subprocess.run(command, env=env, capture_output=True).stdout


def test_the_segments_are_printed_and_saved_and_no_stale_table_stays(files, weak_heart, run):
    cinetrack.write("weak.nii", weak_heart.cine)
    cinetrack.write("wall.nii", weak_heart.truth, like=weak_heart.cine)
    options = "--cine", "weak.nii", "-o", "m.csv", "--overwrite"
    status, said, *_ = run("measure", "wall.nii", *options, "--rotation", "counterclockwise")
    assert (status, "Least shortening: mid inferolateral (11)" in said) == (0, True)
    assert figures_in("m.csv")["weakest_segment"] == 11
    header, *rows = read_csv(Path("m-segments.csv"))
    assert [row[0] for row in rows[15:]] == ["apical_lateral", "basal", "mid", "apical", "wall"]
    exact = weak_heart.strain([0, 1], (0, 360))[0][:, 1]
    assert float(rows[16][header.index("mid_circumferential_es_percent")]) == pytest.approx(
        exact[7], abs=1
    )
    header, *rows = read_csv(Path("m-strain.csv"))
    curve = [
        float(row[header.index("mid_circumferential_percent")]) for row in rows if row[0] == "basal"
    ]
    assert curve == pytest.approx(exact, abs=1)
    assert run("measure", "wall.nii", *options, "--wall-label", 0)[0] == 0
    assert sorted(path.name for path in Path().glob("m*.csv")) == [
        "m-curves.csv",
        "m-regions.csv",
        "m.csv",
    ]


def test_a_users_own_table_by_one_of_our_names_is_not_removed(saved, run):
    Path("m-beats.csv").write_text("time,pulse\n")
    assert run("measure", "saved.nii.gz", "-o", "m.csv", "--overwrite")[0] == 0
    assert Path("m-beats.csv").read_text() == "time,pulse\n"
