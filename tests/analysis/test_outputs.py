import csv
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from PIL import Image

import cinetrack
from cinetrack import Cine, CinetrackError
from cinetrack.analysis.measuring import measure
from cinetrack.cli import main
from cinetrack.figures.contact_sheet import write_contact_sheet
from cinetrack.figures.report import write_report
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


def test_the_report_shows_the_figures_and_a_users_text_as_typed(small_heart, tmp_path):
    labels = small_heart.truth.copy()
    labels[:, :, :3, :3] = 9
    result = cinetrack.track(small_heart.cine, small_heart.seed)
    found = measure(replace(result, labels=labels, label_names={9: r"_$\bad$"}))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        write_report(tmp_path / "r.svg", found, labels, title=r"<b>$\bad$ 心")
    page = (tmp_path / "r.svg").read_text(encoding="utf-8")
    for text in r"&lt;b&gt;$\bad$ 心", r"_$\bad$", found.figures["lv_ef_percent"].text, "Papillary":
        assert text in page


@pytest.mark.parametrize("name", ["r.pdf", "r.png", "r.svg"])
def test_a_report_that_cannot_be_finished_is_refused_by_name(small_heart, tmp_path, name):
    resource = pytest.importorskip("resource")
    found = measure(small_heart.truth, small_heart.cine)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        with pytest.raises(CinetrackError, match=f"Cannot write .*{name}"):
            write_report(tmp_path / name, found, small_heart.truth)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def one_pixel(shape):
    labels = np.zeros(shape, np.uint8)
    labels[..., 0, -1] = 1
    return labels


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pixel", [np.nan, 7.0])
@pytest.mark.parametrize(
    "labels",
    [
        one_pixel((1, 1, 9, 9)),
        one_pixel((2, 2, 1, 1)),
        np.ones((2, 3, 9, 40), bool),
        np.broadcast_to(np.arange(200, dtype=np.uint64).reshape(10, 20) << 40, (3, 1, 10, 20)),
    ],
    ids=["one pixel", "one-pixel image", "full", "200 large labels"],
)
def test_odd_labels_on_odd_images_are_measured_and_drawn(labels, pixel, tmp_path):
    cine = Cine(np.full(labels.shape, pixel), (10, 10, 10), 400)
    found = measure(labels, cine, {"one_heartbeat": True})
    size = 1 if labels.shape[1] > 1 else 100
    assert sum(curve[0] for curve in found.curves.values()) == size * np.count_nonzero(labels[0])
    write_contact_sheet(tmp_path / "sheet.png", found, labels, cine)
    write_report(tmp_path / "report.pdf", found, labels, cine)
    assert b"/Count 1 " in (tmp_path / "report.pdf").read_bytes()


def test_the_contact_sheet_boxes_only_the_doubtful_plane(small_heart, tmp_path):
    found = measure(small_heart.truth, small_heart.cine)
    doubt = np.zeros((10, 3))
    doubt[9, 2] = 1
    write_contact_sheet(tmp_path / "s.png", found, small_heart.truth, small_heart.cine, doubt=doubt)
    with Image.open(tmp_path / "s.png") as sheet:
        orange = (np.asarray(sheet.convert("RGB")) == (0xE6, 0x9F, 0)).all(axis=2)
    assert (np.argwhere(orange).min(axis=0) / orange.shape > (0.6, 0.85)).all()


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
