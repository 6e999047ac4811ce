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
        ["ventricle", "weights", "slices", "left by end systole", "found, held out", "false"],
        [["left", *_weights(every, LEFT_VENTRICLE)], ["right", *_weights(every, RIGHT_VENTRICLE)]],
    )
    print("Those set aside were kept from the tracker's fit, but not from that of the base.\n")
    print_table(
        ["data", "anchor", "LV EF error", "set aside", "RV EF error", "set aside"],
        (
            [name, phase, *_errors(some, phase, params)]
            for name, some in sets.items()
            for phase, params in (
                ("end diastole", {}),
                ("end diastole, no base", {"end_at_base": False}),
                ("end systole", {}),
                ("end systole, no base", {"end_at_base": False}),
            )
        ),
    )
    cines = sets["acdc"] + sunnybrook
    print_table(
        [
            "data",
            "seed",
            "EF error of `measure`",
            "over 8 off",
            "of those at risk",
            "others at risk",
        ],
        [
            ["cines", "drawn", *_verdicts(cines, _drawn)],
            ["cines", "automatic", *_verdicts(cines, _automatic)],
            ["cines cut to 8 frames", "drawn", *_verdicts(map(_few_frames, cines), _drawn)],
            ["acdc-whole", "drawn", *_verdicts(pairs, _drawn)],
        ],
    )
    print_table(
        ["phantom", "LV EF error, drawn", "RV", "LV, automatic", "RV"],
        ([name, *_phantom_errors(settings)] for name, settings in HEARTS.items()),
    )


def _drawn(case):
    return case.seed


def _automatic(case):
    return cinetrack.outline_heart(case.cine)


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
    others = f"{at_risk[~far].sum()} of {np.sum(~far)}"
    return np.mean(errors), str(far.sum()), str(at_risk[far].sum()), others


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
        seed, frame = np.zeros_like(case.truth), case.start
        frame = case.end_systole if phase.startswith("end systole") else frame
        seed[frame] = case.truth[frame]
        return cinetrack.track(case.cine, seed, params=params)

    errors = np.ma.masked_invalid(np.abs([ef_errors(case, tracked(case)) for case in some]))
    parts = errors, errors[[case.held_out for case in some]]
    return [
        part[:, side].mean() if part[:, side].count() else "" for side in (0, 1) for part in parts
    ]
