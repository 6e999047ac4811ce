from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pytest

import cinetrack
from cinetrack import CinetrackError
from cinetrack.analysis.measuring import measure
from cinetrack.figures.report import write_report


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


@pytest.mark.parametrize(("count", "fits_a4"), [(2, True), (150, False)])
def test_every_warning_is_on_the_page(small_heart, tmp_path, count, fits_a4):
    warnings = tuple(f"Warning {number}." for number in range(count))
    found = replace(measure(small_heart.truth, small_heart.cine), warnings=warnings)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        write_report(tmp_path / "r.svg", found, small_heart.truth)
    page = ElementTree.parse(tmp_path / "r.svg").getroot()
    height_pt = float(page.get("height").removesuffix("pt"))
    depths = {text.text: float(text.get("y", "nan")) for text in page.findall(".//{*}text")}
    assert all(0 < depths[f"• {warning}"] < height_pt for warning in warnings)
    assert (height_pt == pytest.approx(842, abs=1)) == fits_a4
