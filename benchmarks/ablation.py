"""What each part of the cardiac and video presets is worth, by leaving it out."""

import numpy as np

from benchmarks import cases
from benchmarks.hearts import ours
from benchmarks.report import print_table
from benchmarks.video import overlap
from cinetrack.tracking.params import PRESETS

CARDIAC = {
    "nothing": {},
    "the closed cycle": {"cyclic": False},
    "the region term": {"region_weight": 0},
    "the length term": {"length_weight": 0},
    "matching the profiles": {"match_gain": 0},
    "adaptation of the expected look": {"adaptation": 0},
    "the flow gain": {"flow_gain": 0},
    "the flow inset": {"flow_inset_px": 0},
    "releasing the anchor's detail": {"shape_release": 100},
    "leaps": {"leaps": False},
    "the steep blend": {"blend_power": 1},
    "ending at the base": {"end_at_base": False},
    "the dynamic prior": {"prior_weight": 0, "observation_variance": 0},
    "the front solver (the paper's weights, on the grid)": {
        name: value
        for name, value in PRESETS["paper"].items()
        if name.endswith("_weight") or name == "solver"
    },
}
VIDEO = {
    "nothing": {},
    "two motions": {"motion_weight": 0},
    "the patches": {"local_weight": 0},
    "the anchor's histograms": {"anchor_memory": 0},
    "edges in the length term": {"edge_contrast": None},
    "the region term": {"region_weight": 0},
}


def run(data_dir):
    york, acdc, videos = cases.york(data_dir), cases.acdc(data_dir), cases.davis(data_dir)

    def heart_row(name, params):
        f = cases.york_f(york, [ours(case, params=params) for case in york]).mean()
        scores = cases.acdc_scores(acdc, [ours(case, params=params) for case in acdc])
        return [name, f"{f:.4f}", *scores]

    def video_row(name, params):
        overlaps = [
            overlap(ours(case, preset="video", params=params), case) for case in videos.values()
        ]
        return [name, *overlaps, np.mean(overlaps)]

    print_table(
        ["left out of `cardiac`", "York F", *cases.ACDC_COLUMNS],
        (heart_row(*pair) for pair in CARDIAC.items()),
    )
    print_table(["left out of `video`", *videos, "J"], (video_row(*pair) for pair in VIDEO.items()))
