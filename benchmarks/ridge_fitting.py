"""Fit the numbers of `cinetrack/ridges/relaxation/fitted.json` to labelled contours.

    python -m benchmarks.ridge_fitting [GENERATIONS]

It counts the dictionary's entries in the labelled contours, searches on from the present weights
for the best F, and then calibrates the probabilities. It sees only the parts of the data that
`ridge_cases` allows, and noise of its own.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import cma
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import ridge_cases as cases
from benchmarks.ridge_scenes import ridge_scene
from benchmarks.ridge_scores import near
from cinetrack.ridges import tracker
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.network import chance_terms
from cinetrack.ridges.points import EVIDENCE
from cinetrack.ridges.relaxation import fitted
from cinetrack.ridges.relaxation.dictionary import CENTRE, NONE, RIM, dictionary

#: The weights that are searched, each with its first step.
STEPS = {
    **dict.fromkeys(("bias", "strength", "level", "field", "field_bias", "prior", "passing"), 0.5),
    **dict.fromkeys(("link", "ending", "junction", "stopping_short"), 1.0),
    "bar": 0.04,
    "vote": 0.01,
    **dict.fromkeys(("pooled", "claimed"), 0.3),
}
_POPULATION = 10


def main(data_dir: Path, generations: int) -> None:
    weighted = _weighted_cases(data_dir)
    fit = fitted.FITTED.model_copy(update={"counts": _counts(data_dir)})
    fit = _calibrated(_searched(fit, weighted, generations), weighted, data_dir)
    fitted.PATH.write_text(fit.model_dump_json(indent=2) + "\n")


def _weighted_cases(data_dir):
    """Networks with a drawing, without one, and frame by frame; each with its weight."""
    weighted = []
    for case in cases.membranes(data_dir, cases.FITTED_ROWS):
        alone = replace(case.part(slice(2)), seeded=False, method="single-frame")
        weighted += [(case.part(slice(6)), 2.0), (alone, 0.2)]
    for name, level, first, last in (
        ("colin27", 1, 0, 16),
        ("ms04", 1, 2, 9),
        ("colin27", 0, 4, 8),
    ):
        head = cases.noisy_head(data_dir, name, level, noise_seed=10 + first)
        weighted.append((replace(head.part(slice(first, last)), seeded=False), 0.2 + 0.5 * level))
    for name, contrast in ("junctions", 1.5), ("open arcs", 3), ("open arcs", 1.5):
        scene = ridge_scene(name, contrast=contrast, seed=7)
        weighted.append((cases.RidgeCase(scene.stack[:10], scene.truth[:10]), 0.4))
    return weighted


def _counts(data_dir):
    """How often the labelled contours show an entry of each family, and once more."""
    truths = [case.truth for case in cases.membranes(data_dir, cases.FITTED_ROWS)]
    truths += [cases.noisy_head(data_dir, name, 0).truth for name in cases.FITTED_HEADS]
    words, bits, seen = dictionary(), 1 << np.arange(9), np.zeros(512)
    for truth in truths:
        cells = [np.roll(truth > 0, np.negative(cell), (1, 2)) for cell in (*RIM, CENTRE)]
        windows = sum(bit * cell for bit, cell in zip(bits, cells, strict=True))
        seen += np.bincount(windows[:, 1:-1, 1:-1].ravel(), minlength=512)
    by_family = np.bincount(words.family, seen[(words.entries != NONE) @ bits])
    return tuple(int(count) + 1 for count in by_family / np.bincount(words.family))


def _searched(start, weighted, generations):
    noise = np.random.default_rng(5).normal(size=(4, 200, 200))
    weighted = [(replace(it, params=dict(it.track().params)), weight) for it, weight in weighted]

    def at(steps):
        moved = zip(STEPS.items(), steps, strict=True)
        values = {name: getattr(start, name) + step * size for (name, size), step in moved}
        return start.model_copy(update={name: round(float(it), 3) for name, it in values.items()})

    def scores(fit):
        with mock.patch.object(tracker, "FITTED", fit):
            found = [case.score(case.track().labels).f for case, _ in weighted]
            in_noise = tracker.track_ridges(noise, None, None, "single-frame", {"width_px": 3}, 1)
        return np.array(found), np.count_nonzero(in_noise.labels)

    def loss(steps):
        found, false = scores(at(steps))
        return 0.02 * np.log1p(false / 5) - found @ [weight for _, weight in weighted]

    options = {"seed": 1, "popsize": _POPULATION, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(len(STEPS)), 1.0, options)
    for generation in range(generations):
        trials = search.ask()
        search.tell(trials, [loss(trial) for trial in trials])
        if generation % 5 == 4:
            found, false = scores(at(search.mean))
            print(at(search.mean), found.round(3), f"{false} px in noise", flush=True)
    return at(search.mean)


def _calibrated(fit, weighted, data_dir):
    """Logistic regressions of whether a point lies near the truth."""
    first, second = cases.tongues(data_dir)
    tongues = [first, second.part(slice(cases.HELD_OUT_TONGUE + 1))]
    gaps = ridge_scene("healing gaps", seed=7)
    loops = [cases.noisy_head(data_dir, name, 1, 10) for name in cases.FITTED_HEADS]
    loops.append(cases.RidgeCase(gaps.stack, gaps.truth))

    def of_network(case, found):
        is_far = case.within_px == 2 and case.seeded
        return chance_terms(found.chains, found.rejected, is_far)

    def of_curve(_case, found):
        return np.stack([np.ones(len(found.chains.points)), found.chains.points[:, EVIDENCE]])

    # Even odds to start from, so that no rejected crest is too unlikely to be kept.
    even = fit.model_copy(update={"network_chance": (0,) * len(fit.network_chance)})
    with mock.patch.object(tracker, "FITTED", even):
        found = {
            "network_chance": _regression([case for case, _ in weighted], of_network),
            "crest_chance": _regression(loops, of_curve),
            "profile_chance": _regression(tongues, of_curve),
        }
    return fit.model_copy(update=found)


def _regression(chosen, terms_of):
    """Each case counts alike, whatever its size."""
    terms, truths, weights = [], [], []
    for case in chosen:
        labellings, is_near = case.track().labellings, near(case.truth > 0, case.within_px)
        own = []
        for frame in case.scored:
            found = labellings[frame]
            points = np.concatenate([found.chains.points, found.rejected])
            terms.append(terms_of(case, found))
            own.append(is_near[frame][grid.pixels_of(points)])
        truths.append(np.concatenate(own))
        labelled = sum(len(labellings[frame].chains.points) for frame in case.scored)
        weights.append(np.full(len(truths[-1]), 1 / max(labelled, 1)))
    terms, truth, weight = np.hstack(terms), np.concatenate(truths), np.concatenate(weights)

    def loss(factors):
        odds = factors @ terms
        value = weight @ (np.logaddexp(0, odds) - truth * odds)
        return value, terms @ (weight * (expit(odds) - truth))

    return tuple(minimize(loss, np.zeros(len(terms)), jac=True).x.round(3).tolist())


if __name__ == "__main__":
    main(Path(os.environ["CINETRACK_DATA"]), int(sys.argv[1]) if sys.argv[1:] else 20)
