"""The base of the heart: the fit of its weights, and the ejection fractions that it gives."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

import cinetrack
from benchmarks import cases
from benchmarks.cases import LEFT_VENTRICLE, RIGHT_VENTRICLE
from benchmarks.long_axes import HEARTS
from benchmarks.report import print_table
from cinetrack.analysis.measuring.regions import counted_pixels
from cinetrack.tracking.basal.leaving import evidence
from cinetrack.tracking.basal.stack import Stack

#: The penalty on the squares of the weights, each in deviations of its evidence.
RIDGE = 0.05
#: Tracking across one jump is coarse, so a pair of frames counts for less than a cine.
PAIR_WEIGHT = 0.3
#: A clinician's outline with this share of the tracked area is of a whole slice.
WHOLE = {LEFT_VENTRICLE: 0.6, RIGHT_VENTRICLE: 0.8}


def run(data_dir):
    pairs, sunnybrook = cases.whole_stacks(data_dir)
    sets = {"acdc": cases.acdc(data_dir), "acdc-whole": pairs, "sunnybrook": sunnybrook}
    every = [case for some in sets.values() for case in some]
    print_table(
        ["ventricle", "weights", "slices", "left by end systole", "found", "falsely found"],
        [["left", *_weights(every, LEFT_VENTRICLE)], ["right", *_weights(every, RIGHT_VENTRICLE)]],
    )
    print_table(
        ["data", "drawn at", "LV EF error", "RV", "LV, without the base", "RV"],
        (
            [name, phase, *_errors(some, phase, {}), *_errors(some, phase, {"end_at_base": False})]
            for name, some in sets.items()
            for phase in ("end diastole", "end systole")
        ),
    )
    cines = sets["acdc"] + sunnybrook
    judged = {
        "acdc and sunnybrook": cines,
        "the same, cut to 8 frames": [_few_frames(case) for case in cines],
        "acdc-whole": pairs,
        "york, with two slices or more": [
            case for case in cases.york_stacks(data_dir) if case.cine.shape[1] > 1
        ],
    }
    print_table(
        ["verdict on", "seed", "LV EF error", "over 8 off, at risk", "others at risk"],
        (
            [name, seed, *_verdicts(some, seed_of)]
            for name, some in judged.items()
            for seed, seed_of in (("drawn", _drawn), ("automatic", _automatic))
        ),
    )
    print_table(
        ["phantom", "LV EF error, drawn", "RV", "LV, automatic", "RV"],
        ([name, *_phantom_errors(settings)] for name, settings in HEARTS.items()),
    )


def _drawn(case):
    return case.seed


def _automatic(case):
    return cinetrack.Case.automatic(case.cine).anchors


def _few_frames(case):
    """Three steps to end systole and five back, which is too few for many a heart."""
    count = len(case.truth)
    systole = (case.end_systole - case.start) % count
    steps = np.r_[np.linspace(0, systole, 4), np.linspace(systole, count, 6)[1:-1]]
    frames = (case.start + steps.round().astype(int)) % count
    cine = cinetrack.Cine(np.asarray(case.cine.data)[frames], case.cine.spacing_mm)
    return replace(case, cine=cine, truth=case.truth[frames], start=0, end_systole=3)


def _phantom_errors(settings):
    heart = cinetrack.whole_heart(views=(), **settings)
    for seed in heart.seed, _automatic(heart):
        figures = cinetrack.measure(cinetrack.track(heart.cine, seed), regional=False).figures
        for role, label in ("lv", LEFT_VENTRICLE), ("rv", RIGHT_VENTRICLE):
            error = figures[f"{role}_ef_percent"].value - heart.ejection_fractions_percent[label]
            yield f"{error:+.1f}"


def _verdicts(some, seed_of):
    errors, at_risk = [], []
    for case in some:
        result = cinetrack.track(case.cine, seed_of(case))
        told = (
            {"one_heartbeat": True, "end_diastole": 0, "end_systole": 1}
            if len(case.truth) == 2
            else None
        )
        found = cinetrack.measure(result, case.cine, told, regional=False)
        volumes = np.sum(case.truth == LEFT_VENTRICLE, axis=(1, 2, 3))
        truth = 100 * (1 - volumes[case.end_systole] / volumes[case.start])
        errors.append(abs(found.figures["lv_ef_percent"].value - truth))
        at_risk.append(found.at_risk)
    far, at_risk = np.array(errors) > 8, np.array(at_risk)
    return np.mean(errors), *(f"{at_risk[part].sum()} of {part.sum()}" for part in (far, ~far))


def _examples(case, label):
    """A chamber's top three slices: the terms of the evidence, the share gone, and a weight."""
    result = cinetrack.track(case.cine, case.seed, params={"end_at_base": False})
    stack = Stack(case.cine, result.slice_tracks, result.labels, 1)
    theirs, ours = (
        np.sum(one[case.end_systole] == label, axis=(1, 2)) for one in (case.truth, result.labels)
    )
    for depth, z in enumerate(list(stack.chambers.get(label, ()))[:3]):
        if terms := evidence(stack, label, z, depth).terms:
            gone = max(1 - theirs[z] / (WHOLE[label] * ours[z]), 0)
            yield terms, gone, 1 if len(case.truth) > 2 else PAIR_WEIGHT


def _fit(terms, gone, counts):
    """Logistic regression."""

    def loss(weights):
        odds = terms @ weights
        return counts @ (np.logaddexp(0, odds) - gone * odds) + RIDGE * terms.var(0) @ weights**2

    return minimize(loss, np.zeros(terms.shape[1])).x


def _weights(some, label):
    """Those of all, and how slices are judged by a fit that lacks their own patient."""
    examples = [(*one, case.subject) for case in some for one in _examples(case, label)]
    terms, gone, counts, subjects = map(np.array, zip(*examples, strict=True))
    odds = np.zeros(len(gone))
    for own in subjects == np.unique(subjects)[:, None]:
        odds[own] = terms[own] @ _fit(terms[~own], gone[~own], counts[~own])
    left, judged = gone == 1, odds > 0
    sums = len(left), left.sum(), np.sum(left & judged), np.sum(judged & ~left)
    return str(_fit(terms, gone, counts).round(1).tolist()), *map(str, sums)


def ef_errors(case, result):
    """Of the left and the right ejection fraction at the clinician's phases, in points."""
    errors = []
    for label in LEFT_VENTRICLE, RIGHT_VENTRICLE:
        pixels = [(one == label).sum(axis=(2, 3)) for one in (result.labels, case.truth)]
        pixels[0] = counted_pixels(pixels[0], result.shares.get(label))
        diastole, systole = np.sum(pixels, axis=2).T[[case.start, case.end_systole]]
        is_scored = label == LEFT_VENTRICLE or case.whole_right_ventricle
        errors.append(100 * np.subtract(*(systole / diastole)[::-1]) if is_scored else np.nan)
    return errors


def _errors(some, phase, params):
    def tracked(case):
        seed = replace(case, start=case.end_systole).seed if phase == "end systole" else case.seed
        return cinetrack.track(case.cine, seed, params=params)

    errors = np.ma.masked_invalid(np.abs([ef_errors(case, tracked(case)) for case in some]))
    return [side.mean() if side.count() else "" for side in errors.T]
