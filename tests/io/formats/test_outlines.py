import csv

import numpy as np

from cinetrack import io


def test_pixels_that_meet_at_a_corner_have_a_closed_outline_each(tmp_path):
    io.write(tmp_path / "a.csv", np.eye(2, dtype=np.uint8)[None])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["outline"], row["x_px"], row["y_px"]) for row in csv.DictReader(file)]
    for at, points in enumerate(np.array(rows, float).reshape(2, 5, 3).tolist()):
        assert points[0] == points[-1]
        sides = [(-0.5, 0), (0, -0.5), (0, 0.5), (0.5, 0)]
        assert sorted(points[1:]) == [[at, at + x, at + y] for x, y in sides]
