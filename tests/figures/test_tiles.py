import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

import cinetrack
from cinetrack import Cine
from cinetrack.analysis.measuring import measure
from cinetrack.figures.contact_sheet import write_contact_sheet
from cinetrack.figures.report import write_report
from cinetrack.heart import ROLE_COLOURS


def one_pixel(shape):
    labels = np.zeros(shape, np.uint8)
    labels[..., 0, -1] = 1
    return labels


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("labels", "pixel"),
    [
        (one_pixel((1, 1, 9, 9)), np.nan),
        (one_pixel((2, 2, 1, 1)), 7.0),
        (np.ones((2, 3, 9, 40), bool), np.nan),
        (np.tile(np.arange(200, dtype=np.uint64).reshape(10, 20) << 40, (3, 1, 1, 1)), 7.0),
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
    cinetrack.write(tmp_path / "movie.mp4", labels, like=cine)
    assert re.search(rb"/Count [12] ", (tmp_path / "report.pdf").read_bytes())


@pytest.mark.parametrize("name", ["report.png", "sheet.png", "movie.gif"])
def test_a_part_of_the_heart_has_its_colour_whatever_its_number(small_heart, tmp_path, name):
    cine, path = small_heart.cine, tmp_path / name
    # Without the right ventricle, and with the cavity numbered as that usually is.
    labels = np.array([0, 0, 9, 1], np.uint8)[small_heart.truth]
    if name == "movie.gif":
        cinetrack.write(path, labels, like=cine)
    else:
        write = write_report if name == "report.png" else write_contact_sheet
        write(path, replace(measure(labels, cine, regional=False), drawn_frames=()), labels, cine)
    with Image.open(path) as picture:
        shown = {colour for _, colour in picture.convert("RGB").getcolors(2**24)}
    roles = {role for role, colour in ROLE_COLOURS.items() if ImageColor.getrgb(colour) in shown}
    assert roles == {"lv", "wall"}
