"""The base of the heart: the fit of its weights, and the ejection fractions that it gives."""

import numpy as np
from scipy.optimize import minimize

import cinetrack
from benchmarks import cases
from benchmarks.cases import LEFT_VENTRICLE, RIGHT_VENTRICLE
from benchmarks.report import print_table
from cinetrack.analysis.measuring.regions import counted_pixels
from cinetrack.tracking.basal.leaving import evidence
from cinetrack.tracking.basal.stack import Stack

#: The penalty on the squares of the weights, each in deviations of its evidence.
RIDGE = 0.05
#: Tracking across one jump is coarse, so a pair of frames counts for less than a cine.
PAIR_WEIGHT = 0.3
#: A clinician's outline with this share of the tracked area is of a whole slice.
WHOLE = 0.6


def run(data_dir):
    pairs, sunnybrook = cases.whole_stacks(data_dir)
    sets = {"acdc": cases.acdc(data_dir), "acdc-whole": pairs, "sunnybrook": sunnybrook}
    _weights([case for some in sets.values() for case in some])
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
        ["seed", "EF error of `measure`", "over 8 off", "of those at risk", "others at risk"],
        [
            ["drawn", *_verdicts(cines, lambda case: case.seed)],
            ["automatic", *_verdicts(cines, lambda case: cinetrack.outline_heart(case.cine))],
        ],
    )


def _verdicts(some, seed_of):
    errors, at_risk = [], []
    for case in some:
        result = cinetrack.track(case.cine, seed_of(case))
        found = cinetrack.measure(result, case.cine, regional=False)
        volumes = np.sum(case.truth == LEFT_VENTRICLE, axis=(1, 2, 3))
        truth = 100 * (1 - volumes[case.end_systole] / volumes[case.start])
        errors.append(abs(found.figures["lv_ef_percent"].value - truth))
        at_risk.append(found.at_risk)
    far, at_risk = np.array(errors) > 8, np.array(at_risk)
    others = f"{at_risk[~far].sum()} of {np.sum(~far)}"
    return np.mean(errors), str(far.sum()), str(at_risk[far].sum()), others


def _examples(case):
    """Each chamber's top three slices: the label, the evidence, the share gone, and a weight."""
    result = cinetrack.track(case.cine, case.seed, params={"end_at_base": False})
    stack = Stack(case.cine, result.slice_tracks, result.labels, 1)
    if not stack.has_a_moving_base:
        return
    weight = 1 if len(case.truth) > 2 else PAIR_WEIGHT
    for label, tracks in stack.chambers.items():
        theirs, ours = (
            np.sum(one[case.end_systole] == label, axis=(1, 2))
            for one in (case.truth, result.labels)
        )
        for depth, z in enumerate(list(tracks)[:3]):
            if (found := evidence(stack, label, z, depth)) is not None:
                yield label, found, max(1 - theirs[z] / (WHOLE * ours[z]), 0), weight


def _fit(found, gone, counts):
    """Logistic regression. One fit serves both ventricles, since the left so seldom leaves."""
    penalty = RIDGE * found.var(axis=0) * (np.arange(found.shape[1]) < found.shape[1] - 2)

    def loss(weights):
        odds = found @ weights
        return counts @ (np.logaddexp(0, odds) - gone * odds) + penalty @ weights**2

    return minimize(loss, np.zeros(found.shape[1])).x


def _weights(some):
    examples = [(*one, index) for index, case in enumerate(some) for one in _examples(case)]
    labels, found, gone, counts, owners = map(np.array, zip(*examples, strict=True))
    held_out = np.array([case.held_out for case in some])[owners]
    wrong = (found @ _fit(found[~held_out], gone[~held_out], counts[~held_out]) > 0) != (gone == 1)
    print(f"Weights, fitted on all: {_fit(found, gone, counts).round(1).tolist()}\n")
    parts = {"left": labels == LEFT_VENTRICLE, "right": labels == RIGHT_VENTRICLE}
    print_table(
        ["ventricle", "held-out slices", "left by end systole", "misjudged by a fit on the rest"],
        (
            [name, *(str(np.sum(one & own & held_out)) for one in (True, gone == 1, wrong))]
            for name, own in parts.items()
        ),
    )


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
