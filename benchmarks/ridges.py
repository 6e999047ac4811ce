"""Ridge tracking against its peers on membranes, tongues and noisy heads, and on phantoms.

Times are CPU time on one thread.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import ridge_cases as cases
from benchmarks import ridge_peers as peers
from benchmarks.report import print_table
from benchmarks.ridge_scenes import SCENES, ridge_scene
from benchmarks.ridge_scores import near

#: The unrelaxed labelling gets the best of these.
THRESHOLDS = (2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5)
NOISE = "moderate", "heavy"
HEAD_PEERS = {
    "seeded snake (scikit-image)": peers.snake,
    "Hessian, kept near the last slice's": peers.hessian_near,
}


def run(data_dir: Path) -> None:
    for part in membranes, tongues, heads, speed, calibration:
        part(data_dir)
    phantoms()


def membranes(data_dir: Path) -> None:
    parts = {"whole": slice(None), "fitted": cases.FITTED_ROWS, "held out": cases.HELD_OUT_ROWS}
    columns = []
    for rows in parts.values():
        stacks = cases.membranes(data_dir, rows)
        hessian = [it.score(peers.hessian_dark(it.stack)).f for it in stacks]
        columns.append(_compared(stacks) | {"Hessian with hysteresis": hessian})
    rows = ([name, *(np.mean(own[name]) for own in columns)] for name in columns[0])
    print_table(["membranes", *parts], rows)


def tongues(data_dir: Path) -> None:
    def row(name, case):
        labels = case.track().labels
        return [name, case.score(labels).f, case.score(labels, 5).f]

    first, second = cases.tongues(data_dir)
    held_out = second.part(slice(cases.HELD_OUT_TONGUE, None))
    clips = {"first clip": first, "second clip": second, "its part that was held out": held_out}
    print_table(["tongue", "F within 2 px", "within 5 px"], (row(*it) for it in clips.items()))


def heads(data_dir: Path) -> None:
    columns = []
    for level in range(len(NOISE)):
        stacks = _heads(data_dir, level)
        scores = {"seeded, as a curve": _scores(stacks)}
        for name, peer in HEAD_PEERS.items():
            scores[name] = [it.score(peer(it.stack, it.seed, level)).f for it in stacks]
        unseeded = _compared([replace(it, seeded=False) for it in stacks])
        columns.append(scores | {f"no seed, {name}": own for name, own in unseeded.items()})
    print_table(
        ["heads", *(title for noise in NOISE for title in (f"{noise} noise", "held out"))],
        (
            [name, *(score for own in columns for score in (np.mean(own[name]), own[name][-1]))]
            for name in columns[0]
        ),
    )


def speed(data_dir: Path) -> None:
    rows = [
        _race(
            f"heads, {noise} noise: the snake",
            _heads(data_dir, level),
            lambda it, at=level: peers.snake(it.stack, it.seed, at),
        )
        for level, noise in enumerate(NOISE)
    ]
    stacks = cases.membranes(data_dir)
    rows.append(_race("membranes: the Hessian", stacks, lambda it: peers.hessian_dark(it.stack)))
    print_table(["CPU ms a slice", "the peer", "ours", "ratio"], rows)


def calibration(data_dir: Path) -> None:
    def row(name, stacks):
        chance = np.concatenate([it.track().probability[it.scored].ravel() for it in stacks])
        truths = [near(it.truth[it.scored] > 0, it.within_px).ravel() for it in stacks]
        fifth, is_true = np.ceil(5 * chance), np.concatenate(truths)
        bins = [fifth == number for number in range(1, 6)]
        return [name, *(is_true[it].mean() if it.sum() > 30 else "" for it in bins)]

    head = cases.noisy_head(data_dir, cases.HELD_OUT_HEAD, 1)
    held_out = {
        "membranes": cases.membranes(data_dir, cases.HELD_OUT_ROWS),
        "tongue": [cases.tongues(data_dir)[1].part(slice(cases.HELD_OUT_TONGUE, None))],
        "head": [head],
        "head, no seed": [replace(head, seeded=False)],
    }
    header = ["right, at a probability up to", "0.2", "0.4", "0.6", "0.8", "1"]
    print_table(header, (row(*pair) for pair in held_out.items()))


def phantoms() -> None:
    def cell(name, contrast):
        scenes = [ridge_scene(name, contrast=contrast, seed=seed) for seed in range(3)]
        stacks = [cases.RidgeCase(it.stack, it.truth) for it in scenes]
        multiframe = np.mean(_scores(stacks, follow="network"))
        single = np.mean(_scores([replace(it, method="single-frame") for it in stacks]))
        return f"{multiframe:.3f} / {single:.3f}"

    rows = ([f"{contrast:g}", *(cell(name, contrast) for name in SCENES)] for contrast in (3, 1.5))
    print_table(["ridge over noise", *SCENES], rows)


def _heads(data_dir, level):
    """The last is held out."""
    names = (*cases.FITTED_HEADS, cases.HELD_OUT_HEAD)
    return [cases.noisy_head(data_dir, name, level) for name in names]


def _compared(stacks):
    """The paper's comparison, and what the relaxation adds."""
    unrelaxed = (_scores(stacks, threshold=at, max_iterations=0) for at in THRESHOLDS)
    return {
        "multiframe": _scores(stacks),
        "unrelaxed": max(unrelaxed, key=np.mean),
        "single-frame": _scores([replace(it, method="single-frame") for it in stacks]),
    }


def _scores(stacks, **params):
    return [case.score(case.track(**params).labels).f for case in stacks]


def _race(name, stacks, peer):
    def ms(method):
        start = time.process_time()
        for case in stacks:
            method(case)
        return 1e3 * (time.process_time() - start) / sum(len(case.stack) for case in stacks)

    theirs, ours = np.min([(ms(peer), ms(lambda it: it.track().labels)) for _ in range(5)], axis=0)
    return [name, theirs, ours, theirs / ours]
