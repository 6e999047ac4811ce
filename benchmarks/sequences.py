"""Speech, cells, echo, tumours and a liver beside chained flow; the doubt; and the speed."""

import time
from collections import namedtuple
from functools import partial

import numpy as np

import cinetrack
from benchmarks import cases, peers
from benchmarks.report import print_table
from cinetrack.tracking.result import DOUBTFUL

KINDS = ("speech", "cells", "echo", "tumours", "liver")
LEFT_OUT = {
    "the patches": {"local_weight": 0},
    "the recalled frames": {"recalled_frames": 0},
    "eq. 17": {"flow_updates": 0},
}
BAD_DICE, GOOD_DICE = 0.7, 0.85
Tracked = namedtuple("Tracked", "labels label_doubt")


def run(data_dir):
    kinds = {kind: cases.sequences(data_dir, kind) for kind in KINDS}
    tracked = {kind: [_track(kind, case) for case in some] for kind, some in kinds.items()}
    header = ["kind", "Dice", "fitted", "held out", "SRS", "Farneback", "DIS", "no motion"]
    header.append("best peer, held out")
    print_table(header, (_accuracy(kind, kinds[kind], tracked[kind]) for kind in kinds))
    print_table(
        ["CPU ms a frame", "SRS+DP", "Farneback on the box", "ratio"],
        map(_speed, kinds, kinds.values()),
    )
    print_table(
        ["left out", *kinds],
        (
            [name, *(mean_dice(kind, some, params=params) for kind, some in kinds.items())]
            for name, params in LEFT_OUT.items()
        ),
    )
    runs = [pair for kind in kinds for pair in zip(kinds[kind], tracked[kind], strict=True)]
    tumours = list(zip(kinds["tumours"], tracked["tumours"], strict=True))
    print_table(
        [
            "cases",
            "tumour-free slices drawn on",
            "tumour slices missed",
            f"marked, of Dice under {BAD_DICE}",
            f"over {GOOD_DICE}",
        ],
        (
            [name, *_endings(tumours, held_out), *_marked(runs, held_out)]
            for name, held_out in (("all", (0, 1)), ("fitted", (0,)), ("held out", (1,)))
        ),
    )


def _track(kind, case, **options):
    """With nothing set. The labels and doubts come back with the sequence's axis first."""
    if kind not in ("tumours", "liver"):
        result = cinetrack.track(case.cine, case.seed, threads=1, **options)
        return Tracked(result.labels, result.label_doubt)
    volume, seed = cinetrack.Cine(case.cine.data.swapaxes(0, 1)), case.seed.swapaxes(0, 1)
    result = cinetrack.track(volume, seed, threads=1, **options)
    doubts = {label: doubt.T for label, doubt in result.label_doubt.items()}
    return Tracked(result.labels.swapaxes(0, 1), doubts)


def mean_dice(kind, some, **options):
    return np.mean([np.mean(_dices(case, _track(kind, case, **options).labels)) for case in some])


def _scored(case):
    """Each frame but the anchor's whose truth is known, with each label that it holds."""
    for frame in np.flatnonzero(case.labelled):
        if frame != case.start:
            yield from ((frame, label) for label in np.unique(case.truth[frame]) if label)


def _dices(case, labels):
    return [cases.dice(labels[t] == label, case.truth[t] == label) for t, label in _scored(case)]


def _accuracy(kind, some, results):
    def scores(all_labels):
        return np.array([np.mean(_dices(*pair)) for pair in zip(some, all_labels, strict=True)])

    ours, held_out = scores(r.labels for r in results), np.array([c.held_out for c in some])
    flows = peers.farneback, peers.dis, peers.no_motion
    theirs = np.array([scores(peers.chained(flow, case) for case in some) for flow in flows])
    parts = [ours[part].mean() if part.any() else "" for part in (~held_out, held_out)]
    best = theirs[:, held_out].mean(axis=1).max() if held_out.any() else ""
    plain = mean_dice(kind, some, method="srs")
    return [kind, ours.mean(), *parts, plain, *theirs.mean(axis=1), best]


def _speed(kind, some):
    """CPU time on one thread."""

    def seconds(method, case):
        start = time.process_time()
        method(case)
        return time.process_time() - start

    # In turn, so that a busy spell slows both alike.
    methods = partial(_track, kind), peers.farneback_on_box
    runs = [[[seconds(one, case) for one in methods] for _ in range(5)] for case in some]
    ours, theirs = 1000 * np.min(runs, axis=1).sum(axis=0) / sum(case.planes for case in some)
    return [kind, ours, theirs, theirs / ours]


def _endings(runs, held_out):
    there, drawn = np.hstack(
        [
            [case.truth.any(axis=(1, 2, 3)), result.labels.any(axis=(1, 2, 3))]
            for case, result in runs
            if case.held_out in held_out
        ]
    )
    return drawn[~there].mean(), (~drawn[there]).mean()


def _marked(runs, held_out):
    runs = [(case, result) for case, result in runs if case.held_out in held_out]
    dices = np.concatenate([_dices(case, result.labels) for case, result in runs])
    doubts = [
        result.label_doubt[label][t, 0] for case, result in runs for t, label in _scored(case)
    ]
    marked = np.array(doubts) > DOUBTFUL
    return marked[dices < BAD_DICE].mean(), marked[dices > GOOD_DICE].mean()
