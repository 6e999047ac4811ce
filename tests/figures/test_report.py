import re
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageColor

import cinetrack
from cinetrack import CinetrackError
from cinetrack.analysis.measuring import measure
from cinetrack.figures.contact_sheet import write_contact_sheet
from cinetrack.figures.look import label_colours
from cinetrack.figures.report import write_report


@pytest.fixture
def texts(tmp_path):
    def texts(found, labels, cine=None):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            write_report(tmp_path / "r.svg", found, labels, cine, overwrite=True)
        return [text.text for text in ElementTree.parse(tmp_path / "r.svg").findall(".//{*}text")]

    return texts


def test_the_report_says_who_made_which_outlines_and_what_the_reader_made_of_them(
    small_heart, texts
):
    cine, drawn = (
        small_heart.cine,
        cinetrack.Case.drawn(small_heart.seed, small_heart.cine.geometry),
    )
    anchors = drawn.anchors.with_plane(0, 2, drawn.anchors.plane(0, 2).marked({1: 0, 2: 0, 3: 0}))
    plane = anchors.with_drawn(4, 1, small_heart.truth[4, 1], [3]).plane(4, 1)
    case = replace(drawn, anchors=anchors.with_plane(4, 1, plane.marked(corrected=[3]))).track(cine)
    case = case.reviewed("rejected", "Look at $base$.").with_choices({"subject_code": "S-07"})
    found = measure(case, cine, regional=False)
    page = texts(found, case, cine)
    after = dict(pairwise(page))
    assert after["Review"] == "Rejected. Look at $base$."
    assert after["Automatic"] == "frame 0 of slice 2"
    assert after["Drawn or given"] == "frame 0 of slices 0–1"
    assert after["Corrected"] == "frame 4 of slice 1 (Left ventricle)"
    assert after["Heart rate"] == "67 bpm"
    assert after["LV ejection fraction"] == found.figures["lv_ef_percent"].text
    assert {"Subject S-07", "Time (ms)", "800"} <= set(page)


def test_nothing_is_said_that_is_not_known(small_heart, texts):
    found = measure(small_heart.truth, cinetrack.Cine(small_heart.cine.data), regional=False)
    risk = cinetrack.Note("They do not fit.", "misfit")
    page = texts(replace(found, warnings=(risk,)), small_heart.truth)
    after = dict(pairwise(page))
    assert (after["Heart rate"], after["Review"]) == ("not known", "Not reviewed.")
    assert after["Checks"] == "These figures are at risk. They do not fit."
    assert "no record" in after["Outlines"]
    assert "Frame" in page
    assert not [text for text in page if text.startswith("Subject") or "(ms)" in text]


@pytest.mark.filterwarnings("error")
def test_a_users_text_stays_text(small_heart, texts):
    labels = small_heart.truth[:2, :1].copy()
    labels[:, :, :3, :3] = 9
    case = cinetrack.Case.drawn(
        labels, cinetrack.Geometry(labels.shape), label_names={9: r"_$\bad$"}
    )
    # No font has U+10FFFD.
    code = "<b>$\\bad$\x00Жук\U0010fffd" + "W" * 500 + "-17"
    page = texts(measure(case, None, {"subject_code": code}), case)
    (head,) = (text for text in page if text.startswith("Subject"))
    assert head.startswith("Subject <b>$\\bad$ Жук[U+10FFFD]WWW")
    assert head.endswith("WW-17")
    assert len(head) < 100
    assert r"_$\bad$" in page


def test_every_slice_is_shown_on_as_many_pages_as_it_takes(small_heart, texts, tmp_path):
    labels = np.zeros((10, 13, *small_heart.truth.shape[2:]), np.uint8)
    labels[:, 1:] = small_heart.truth.repeat(4, axis=1)
    found = measure(labels, options={"one_heartbeat": True}, regional=False)
    phases = ("ED", found.end_diastole), ("ES", found.end_systole)
    captions = {f"Slice {z} · {name}, frame {t}" for z in range(13) for name, t in phases}
    assert captions <= set(texts(found, labels))
    for way, first in (1, 0), (-1, 12):
        affine = np.diag([1.0, 1, -way, 1])  # The apex is toward the feet and the front.
        affine[1:3, 1:3] = np.array([[0.8, -0.6], [0.6, 0.8]]) @ affine[1:3, 1:3]
        placed = replace(found, geometry=replace(found.geometry, affine=affine))
        shown = [text for text in texts(placed, labels) if text in captions]
        assert shown[0].startswith(f"Slice {first} ")
    write_report(tmp_path / "r.pdf", found, labels)
    assert re.search(rb"/Count [34] ", (tmp_path / "r.pdf").read_bytes())


@pytest.mark.parametrize("write", [write_report, write_contact_sheet])
def test_an_outline_lies_on_its_image_the_usual_way_up(write, tmp_path):
    # An axial plane that is stored with its rows running to the patient's left, and its columns
    # to the front. The bright square is in the front on the right, so at the top left.
    affine = np.array([[0, -1, 0, 5], [1, 0, 0, 5], [0, 0, 1, 5], [0, 0, 0, 1.0]])
    labels = np.zeros((1, 1, 60, 40), np.uint8)
    labels[..., 10:24, 20:34], labels[..., 44:50, 4:10] = 1, 2
    image = np.where(labels[..., None] == 1, [0, 0, 255], 0).astype(np.uint8)
    cine = cinetrack.Cine(image, (1, 1, 1), affine=affine)
    found = measure(labels, cine)
    write(tmp_path / "r.png", found, labels, cine)
    with Image.open(tmp_path / "r.png") as picture:
        pixels = np.asarray(picture.convert("RGB"), int)

    def middle(colour):
        places = np.argwhere(abs(pixels - ImageColor.getrgb(colour)).max(axis=2) < 40)
        return (places.min(axis=0) + places.max(axis=0)) / 2

    square, first, second = map(middle, ["blue", *label_colours([1, 2], found.roles).values()])
    assert first == pytest.approx(square, abs=1.5)
    assert (second > first).all()
    assert np.divide(*(second - first)) == pytest.approx(20 / 30, abs=0.05)


@pytest.mark.parametrize("name", ["r.pdf", "r.png", "r.svg"])
def test_a_report_that_cannot_be_finished_is_refused_by_name(small_heart, tmp_path, name):
    resource = pytest.importorskip("resource")
    labels = small_heart.truth[:1, :1]
    found = measure(labels)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        with pytest.raises(CinetrackError, match=f"Cannot write .*{name}"):
            write_report(tmp_path / name, found, labels)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_every_warning_is_on_the_sheet(small_heart, tmp_path):
    warnings = tuple(f"Warning {number}." for number in range(100))
    labels = small_heart.truth[:1, :1]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        write_report(tmp_path / "r.svg", replace(measure(labels), warnings=warnings), labels)
    page = ElementTree.parse(tmp_path / "r.svg").getroot()
    height_pt = float(page.get("height").removesuffix("pt"))
    depths = {text.text: float(text.get("y", "nan")) for text in page.findall(".//{*}text")}
    assert all(0 < depths[warning] < height_pt for warning in warnings)
