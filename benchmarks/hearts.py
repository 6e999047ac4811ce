"""York and ACDC beside the flow peers; the doubt; what spoiled frames cost; and many beats."""

from functools import partial

import numpy as np

import cinetrack
from benchmarks import cases, peers
from benchmarks.report import print_table, timed
from benchmarks.spoiling import KINDS, spoiled_cases
from cinetrack.tracking.warmup import warm_up

BAD_F = 0.85
PEERS = {
    "Farneback": partial(peers.two_way, peers.farneback),
    "DIS": partial(peers.two_way, peers.dis),
}


def ours(case, **options):
    return cinetrack.track(case.cine, case.seed, threads=1, **options).labels


def run(data_dir):
    warm_up()
    compare(
        data_dir,
        {
            "SRS+DP": ours,
            "SRS": partial(ours, method="srs"),
            **PEERS,
            "no motion": partial(peers.two_way, peers.no_motion),
        },
        repeats=3,
    )
    _parts(cases.york(data_dir), cases.acdc(data_dir))
    _spoiled(cases.york(data_dir))
    _sample_with_artefacts()
    _many_beats(cases.york(data_dir))


def compare(data_dir, methods, repeats=1):
    """Times are ms a slice and frame, on one thread."""
    york, acdc = cases.york(data_dir), cases.acdc(data_dir)

    def row(name, method):
        york_labels, york_ms = _all(method, york, repeats)
        acdc_labels, acdc_ms = _all(method, acdc, repeats)
        f, mad, _, hd = np.nanmean(cases.york_scores(york, york_labels), axis=(0, 1))
        return [name, f, mad, hd, york_ms, *cases.acdc_scores(acdc, acdc_labels), acdc_ms]

    header = ["method", "York F", "MAD", "HD", "ms", *cases.ACDC_COLUMNS, "ms"]
    rows = [row(*pair) for pair in methods.items()]
    print_table(header, rows)
    times = {own[0]: np.array([own[4], own[-1]]) for own in rows if own[0] != "no motion"}
    ours_ms = times.pop("SRS+DP")
    ratios = ([name, *ms / ours_ms] for name, ms in times.items() if name != "SRS")
    print_table(["SRS+DP is so many times as fast as", "York", "ACDC"], ratios)


def _all(method, some, repeats):
    results, seconds = timed(lambda: [method(case) for case in some], repeats=repeats)
    return results, 1000 * seconds / sum(case.planes for case in some)


def _parts(york, acdc):
    def row(name, held_out):
        slices, patients = (
            [case for case in some if case.held_out in held_out] for some in (york, acdc)
        )
        results = [cinetrack.track(case.cine, case.seed) for case in slices]
        f = cases.york_f(slices, [result.labels for result in results])
        doubt = np.array([result.doubt[1:, 0] for result in results])
        area_under_curve = np.mean(np.sign(doubt[f < BAD_F][:, None] - doubt[f >= BAD_F]) + 1) / 2
        two = np.mean([_two_anchors(case) for case in slices])
        return [
            name,
            f.mean(),
            two,
            area_under_curve,
            *cases.acdc_scores(patients, map(ours, patients)),
        ]

    def peer_row(name):
        slices, patients = ([case for case in some if case.held_out] for some in (york, acdc))
        f = cases.york_f(slices, list(map(PEERS[name], slices))).mean()
        scores = cases.acdc_scores(patients, map(PEERS[name], patients))
        return [f"held out, {name}", f, "", "", *scores]

    parts = ("all", (False, True)), ("fitted", (False,)), ("held out", (True,))
    print_table(
        ["subjects", "York F", "two anchors", "doubt AUC", *cases.ACDC_COLUMNS],
        [*(row(*part) for part in parts), *map(peer_row, PEERS)],
    )


def _two_anchors(case):
    """F on the frames other than end diastole and end systole, given those two."""
    systole, seed = case.truth.sum(axis=(1, 2, 3)).argmin(), case.seed
    seed[systole] = case.truth[systole]
    f = cases.york_f([case], [cinetrack.track(case.cine, seed).labels])[0]
    return np.delete(f, systole - 1).mean()


def _spoiled(york):
    methods = ("srs", "srs-dp")

    def f(some):
        return np.array(
            [cases.york_f(some, [ours(case, method=m) for case in some]).mean() for m in methods]
        )

    def row(kind):
        (plain, with_prior), (other_plain, other) = (
            clean - f(spoiled_cases(york, kind, seed)) for seed in (1000, 20000)
        )
        return [kind, f"{plain:.4f}", f"{with_prior:.4f}", with_prior / plain, other / other_plain]

    clean = f(york)
    print_table(
        ["frames spoiled by", "F lost, SRS", "F lost, SRS+DP", "ratio", "on other seeds"],
        map(row, KINDS),
    )


def _sample_with_artefacts():
    """The strength of its ghosts was chosen on the first three seeds."""

    def figures(seed):
        heart = cinetrack.heart_with_artefacts(random_seed=seed)
        both = cinetrack.compare(heart.cine, heart.seed, heart.truth, threads=1)
        *found, true = (each.figures["lv_ef_percent"].value for each in both.measurements.values())
        dices = (scores.overall().f for scores in both.scores.values())
        return [*dices, *np.abs(np.subtract(found, true))]

    def row(name, seeds):
        return [name, *np.mean([figures(seed) for seed in seeds], axis=0)]

    print_table(
        ["random seeds", "Dice, SRS", "Dice, SRS+DP", "LV EF error, SRS", "SRS+DP"],
        [row("0, the sample", [0]), row("3 to 12", range(3, 13))],
    )


def _many_beats(york):
    def last_beats(seed):
        case = cases.many_beats(york[seed], seed)
        results = ours(case), ours(case, method="srs"), ours(case, params={"leaps": False})
        return cases.york_f([case] * 3, results)[:, -38:].mean(axis=1)

    f = np.array([last_beats(seed) for seed in range(len(york))])
    held_out = np.array([case.held_out for case in york])
    parts = {"all": f, "fitted": f[~held_out], "held out": f[held_out]}
    print_table(
        ["F of the last two of eight beats", "SRS+DP", "SRS", "SRS+DP without leaps"],
        ([name, *part.mean(axis=0)] for name, part in parts.items()),
    )
