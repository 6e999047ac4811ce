"""Regional function: the phantom's exact strain, York's and ACDC's outlines, and the cost."""

import time
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

import cinetrack
from benchmarks import cases, peers
from benchmarks.report import print_table
from cinetrack.analysis.measuring.regional.rings import ring_of
from cinetrack.phantoms.weak_wall import weak_wall

PARTS = {"fitted": False, "held out": True}
USUAL_VIEW = {"rotation": "counterclockwise"}
#: The middles of the phantom's mid segments 7 to 12, clockwise from the top.
WEAK_DEG = {7: 6, 8: 304, 9: 236, 10: 174, 11: 118, 12: 62}


def run(data_dir):
    _phantom()
    _york(cases.york_stacks(data_dir))
    _acdc(cases.acdc(data_dir))
    _cost(cases.acdc(data_dir)[0])


def _tracked(case):
    return cinetrack.track(case.cine, case.seed, threads=1)


def phantom_errors(phantom, wall):
    """The whole wall's errors, and the worst segment's, at end systole."""
    systole, frame_ms = phantom.end_systole, phantom.cine.frame_interval_ms

    def errors(key, slices, span):
        circumferential, radial = phantom.strain(slices, span)
        found = [wall.strains[f"{at}_circumferential"][key] for at in ("endo", "mid", "epi")]
        peak = wall.values["mid_circumferential_time_to_peak_ms"][key] / frame_ms
        return np.abs(
            [
                *(np.transpose(found) - circumferential)[systole],
                (wall.strains["mid_radial"][key] - radial)[systole],
                peak - circumferential[:, 1].argmin(),
            ]
        )

    each = [errors(it.key, it.slices, wall.layout.span_of(it)) for it in wall.segments]
    return errors("wall", wall.layout.slices, (0, 360)), np.max(each, axis=0)


def _phantom():
    rows = []
    for name, settings in {
        "1.5 mm pixels": {},
        "twice the noise": {"noise": 0.06},
        "weak over 45°": {"width_deg": 45},
    }.items():
        errors, named = [], 0
        for number, angle in WEAK_DEG.items():
            phantom = weak_wall(weak_deg=angle, random_seed=number, **settings)
            wall = cinetrack.measure(_tracked(phantom), phantom.cine, USUAL_VIEW).regional
            errors.append(phantom_errors(phantom, wall))
            named += wall.weakest.number == number
        whole, segment = np.max(errors, axis=0)
        rows += [[f"{name}, whole wall", *whole, ""], [f"{name}, segments", *segment, named]]
    header = ["worst of 6 phantoms", "endo", "mid-wall", "epi", "radial", "peak, frames", "named"]
    print_table(header, rows)


def _area_share_strain(labels):
    """(t,): of the line that starts at mid-wall and keeps its share of the wall's area."""
    inner = (labels == cases.LEFT_VENTRICLE).sum(axis=(2, 3))
    wall = (labels == cases.MYOCARDIUM).sum(axis=(2, 3))
    middle = ((np.sqrt(inner[0]) + np.sqrt(inner[0] + wall[0])) / 2) ** 2
    lengths = np.sqrt(inner + wall * (middle - inner[0]) / wall[0]).sum(axis=1)
    return 100 * (lengths / lengths[0] - 1)


def _sector_thickening(labels, systole):
    """(z, 6), in %; NaN where the wall is no ring."""
    roles = {"lv": cases.LEFT_VENTRICLE, "wall": cases.MYOCARDIUM}

    def sectors(plane):
        ring = ring_of(plane, roles, (1, 1))
        return ring.thickness().reshape(6, -1).mean(axis=1) if ring else np.full(6, np.nan)

    relaxed, contracted = (np.array([*map(sectors, labels[t])]) for t in (0, systole))
    return 100 * (contracted / relaxed - 1)


def _york(subjects):
    strain, thickening = [], []
    for case in subjects:
        result, drawn = _tracked(case), _area_share_strain(case.truth)
        systole = case.end_systole
        found = cinetrack.measure(result, case.cine).figures["lv_mid_gcs_percent"].value
        strain.append(
            np.array([found, _area_share_strain(result.labels)[systole]]) - drawn[systole]
        )
        flows = [peers.two_way(flow, case) for flow in (peers.farneback, peers.dis)]
        theirs, *ours = (
            _sector_thickening(it, systole) for it in (case.truth, result.labels, *flows)
        )
        errors = (np.array(ours) - theirs).reshape(3, -1)
        thickening.append(errors[:, np.isfinite(errors).all(axis=0)])
    held_out = np.array([case.held_out for case in subjects])
    errors = {
        "mid-wall strain": np.transpose(strain)[0][:, None],
        "the same from the tracked outlines' areas": np.transpose(strain)[1][:, None],
        **{
            f"sector thickening, {name}": [own[at] for own in thickening]
            for at, name in enumerate(("ours", "Farneback", "DIS"))
        },
    }

    def row(name, each):
        parts = [
            np.concatenate([e for e, h in zip(each, held_out, strict=True) if h == part])
            for part in PARTS.values()
        ]
        both = np.concatenate(parts)
        return [name, abs(both).mean(), *(abs(part).mean() for part in parts), both.mean()]

    print_table(["York, points", "error", *PARTS, "bias"], (row(*pair) for pair in errors.items()))


def _acdc(patients):
    walls = [cinetrack.measure(_tracked(case), case.cine).regional for case in patients]
    pairs = []
    for case, wall in zip(patients, walls, strict=True):
        drawn = cinetrack.measure(case.truth, case.cine.geometry).regional
        both = [
            [own.values["thickening_percent"][segment.key] for segment in wall.segments]
            for own in (wall, drawn)
        ]
        pairs.append(np.array(both)[:, np.isfinite(both).all(axis=0)])
    ranks = np.array([spearmanr(*pair).statistic for pair in pairs])
    held_out = np.array([case.held_out for case in patients])
    count = sum(len(wall.segments) for wall in walls)
    print_table(
        ["ACDC's segments", "result"],
        [
            ["rank correlation over all", spearmanr(*np.hstack(pairs)).statistic],
            ["within a patient: median", np.median(ranks)],
            ["the median of those held out", np.median(ranks[held_out])],
            ["the least", ranks.min()],
            ["unreliable", f"{sum(len(wall.unreliable) for wall in walls)} of {count}"],
            ["patients with no levels", sum(wall.segments[0].level is None for wall in walls)],
        ],
    )
    keys = "mid_circumferential_es_percent", "mid_radial_es_percent", "thickening_percent"

    def row(group):
        own = [wall for wall, case in zip(walls, patients, strict=True) if case.group == group]
        values = np.array([[wall.values[key]["wall"] for key in keys] for wall in own])
        return [group, len(own), *(f"{it.mean():.1f} ± {it.std(ddof=1):.1f}" for it in values.T)]

    header = ["group", "patients", "mid-wall circumferential", "radial", "thickening"]
    print_table(header, map(row, dict.fromkeys(case.group for case in patients)))


def _cost(patient):
    def padded(array):
        array = array[:, np.linspace(0, array.shape[1] - 1, 12).round().astype(int)]
        return np.pad(array, [(0, 0), (0, 0), *((0, 256 - side) for side in array.shape[2:])])

    cine = replace(patient.cine, data=padded(patient.cine.data), frame_interval_ms=30)
    result = cinetrack.track(cine, padded(patient.seed), threads=1)

    def seconds(regional):
        start = time.process_time()
        cinetrack.measure(result, cine, regional=regional)
        return time.process_time() - start

    plain, full = np.min([[seconds(False), seconds(True)] for _ in range(3)], axis=0)
    print_table(
        ["measuring", "CPU s", "of that, regional"], [["256×256×12×30", full, full - plain]]
    )
