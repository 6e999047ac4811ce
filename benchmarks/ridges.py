"""Ridge tracking against its peers on membranes, tongues and noisy heads, and on phantoms.

Times are CPU time on one thread.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import ridge_cases as cases
from benchmarks import ridge_peers as peers
from benchmarks.ridge_scenes import SCENES, ridge_scene
from benchmarks.ridge_scores import near

#: The unrelaxed labelling gets the best of these.
THRESHOLDS = (2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5)


def run(data_dir: Path) -> None:
    for part in membranes, tongues, heads, speed, calibration:
        part(data_dir)
    phantoms()


def membranes(data_dir: Path) -> None:
    print("Membranes, F within 2 px of each stack")
    parts = {"whole": slice(None), "fitted": cases.FITTED_ROWS, "held out": cases.HELD_OUT_ROWS}
    for name, rows in parts.items():
        stacks = cases.membranes(data_dir, rows)
        _row(f"{name}: Hessian", [it.score(peers.hessian_dark(it.stack)).f for it in stacks])
        _compare(name, stacks)


def tongues(data_dir: Path) -> None:
    print("Tongues, F within 2 and 5 px")
    first, second = cases.tongues(data_dir)
    held_out = second.part(slice(cases.HELD_OUT_TONGUE, None))
    for name, case in ("first clip", first), ("second clip", second), ("held out", held_out):
        labels = case.track().labels
        print(f"  {name:44} {case.score(labels).f:.3f} {case.score(labels, 5).f:.3f}")


def heads(data_dir: Path) -> None:
    names = (*cases.FITTED_HEADS, cases.HELD_OUT_HEAD)
    print(f"Heads, F within 1.5 px of {', '.join(names)}; the last is held out")
    for level, noise in enumerate(("moderate", "heavy")):
        stacks = [cases.noisy_head(data_dir, name, level) for name in names]
        for peer in peers.snake, peers.hessian_near:
            scores = [it.score(peer(it.stack, it.seed, level)).f for it in stacks]
            _row(f"{noise}: {peer.__name__}", scores)
        _row(f"{noise}: seeded", _scores(stacks))
        _compare(f"{noise}, no seed", [replace(it, seeded=False) for it in stacks])


def speed(data_dir: Path) -> None:
    print("CPU ms a slice, the least of five turns each: the peer's, ours, and their ratio")
    names = (*cases.FITTED_HEADS, cases.HELD_OUT_HEAD)
    for level, noise in enumerate(("moderate", "heavy")):
        stacks = [cases.noisy_head(data_dir, name, level) for name in names]
        _race(f"heads, {noise}", stacks, lambda it, at=level: peers.snake(it.stack, it.seed, at))
    _race("membranes", cases.membranes(data_dir), lambda it: peers.hessian_dark(it.stack))


def calibration(data_dir: Path) -> None:
    print("Held out: the mean probability / the share that is near the truth, by fifths of 0 to 1")
    head = cases.noisy_head(data_dir, cases.HELD_OUT_HEAD, 1)
    for name, stacks in {
        "membranes": cases.membranes(data_dir, cases.HELD_OUT_ROWS),
        "tongue": [cases.tongues(data_dir)[1].part(slice(cases.HELD_OUT_TONGUE, None))],
        "head": [head],
        "head, no seed": [replace(head, seeded=False)],
    }.items():
        chance = np.concatenate([it.track().probability[it.scored].ravel() for it in stacks])
        truths = [near(it.truth[it.scored] > 0, it.within_px).ravel() for it in stacks]
        fifth, is_true = np.ceil(5 * chance), np.concatenate(truths)
        bins = [fifth == number for number in range(1, 6)]
        cells = [
            f"{chance[it].mean():.2f} / {is_true[it].mean():.2f}" for it in bins if it.sum() > 30
        ]
        print(f"  {name:14} {'   '.join(cells)}")


def phantoms() -> None:
    print("Phantoms as networks: F of multiframe / single-frame, mean of 3, by height over noise")
    for name in SCENES:
        cells = []
        for contrast in 3.0, 1.5:
            scenes = [ridge_scene(name, contrast=contrast, seed=seed) for seed in range(3)]
            stacks = [cases.RidgeCase(it.stack, it.truth) for it in scenes]
            multiframe = np.mean(_scores(stacks, follow="network"))
            single = np.mean(_scores([replace(it, method="single-frame") for it in stacks]))
            cells.append(f"{contrast}: {multiframe:.3f} / {single:.3f}")
        print(f"  {name:16} {'   '.join(cells)}")


def _compare(name, stacks):
    """The paper's comparison, and what the relaxation adds."""
    _row(f"{name}: multiframe", _scores(stacks))
    _row(f"{name}: single-frame", _scores([replace(it, method="single-frame") for it in stacks]))
    unrelaxed = {at: _scores(stacks, threshold=at, max_iterations=0) for at in THRESHOLDS}
    best = max(unrelaxed, key=lambda at: np.mean(unrelaxed[at]))
    _row(f"{name}: unrelaxed, threshold {best}", unrelaxed[best])


def _scores(stacks, **params):
    return [case.score(case.track(**params).labels).f for case in stacks]


def _row(name, scores):
    print(f"  {name:44} {np.mean(scores):.3f}  ({', '.join(f'{it:.3f}' for it in scores)})")


def _race(name, stacks, peer):
    def ms(method):
        start = time.process_time()
        for case in stacks:
            method(case)
        return 1e3 * (time.process_time() - start) / sum(len(case.stack) for case in stacks)

    theirs, ours = np.min([(ms(peer), ms(lambda it: it.track().labels)) for _ in range(5)], axis=0)
    print(f"  {name:44} {theirs:.1f} {ours:.2f} {theirs / ours:.1f}")
