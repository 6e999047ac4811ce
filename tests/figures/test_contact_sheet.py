from dataclasses import replace

import numpy as np
from PIL import Image

import cinetrack
from cinetrack.analysis.measuring import measure
from cinetrack.figures.contact_sheet import write_contact_sheet


def test_the_contact_sheet_boxes_only_the_doubtful_plane(small_heart, tmp_path):
    found = measure(small_heart.truth, small_heart.cine)
    doubt = np.zeros((10, 3))
    doubt[9, 2] = 1
    result = replace(cinetrack.track(small_heart.cine, small_heart.truth), doubt=doubt)
    write_contact_sheet(tmp_path / "s.png", found, result, small_heart.cine)
    with Image.open(tmp_path / "s.png") as sheet:
        orange = (np.asarray(sheet.convert("RGB")) == (0xE6, 0x9F, 0)).all(axis=2)
    assert (np.argwhere(orange).min(axis=0) / orange.shape > (0.6, 0.85)).all()
