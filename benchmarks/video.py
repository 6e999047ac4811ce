"""DAVIS beside flow with GrabCut."""

from functools import partial

import numpy as np

from benchmarks import cases, peers
from benchmarks.hearts import ours
from benchmarks.report import print_table, timed


def run(data_dir):
    videos = cases.davis(data_dir)
    first = next(iter(videos.values()))
    ours(first, preset="video")  # compiles

    def row(name, method):
        runs = [timed(method, case) for case in videos.values()]
        overlaps = [
            overlap(labels, case) for (labels, _), case in zip(runs, videos.values(), strict=True)
        ]
        ms = (
            1000
            * sum(seconds for _, seconds in runs)
            / sum(case.planes for case in videos.values())
        )
        held_out = [j for j, case in zip(overlaps, videos.values(), strict=True) if case.held_out]
        return [name, *overlaps, np.mean(overlaps), np.mean(held_out), ms]

    methods = {
        "SRS+DP": partial(ours, preset="video"),
        "SRS": partial(ours, preset="video", method="srs"),
        "DIS with GrabCut": peers.dis_grabcut,
        "Farneback on the box": peers.farneback_on_box,
    }
    print_table(
        ["method", *videos, "J", "held out", "ms a frame"], (row(*pair) for pair in methods.items())
    )


def overlap(labels, case):
    """J, the intersection over union, on all frames but the first and the last."""
    f = cases.dice(labels > 0, case.truth > 0, (1, 2, 3))[1:-1]
    return np.mean(f / (2 - f))
