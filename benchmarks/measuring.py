"""How exact the measurements are, and how their cost grows."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from skimage.draw import polygon2mask

import cinetrack
from benchmarks import cases
from benchmarks.report import print_table
from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.roles import find_roles
from cinetrack.analysis.scores import score
from cinetrack.figures.contact_sheet import write_contact_sheet
from cinetrack.figures.report import write_report
from cinetrack.phantoms.heart import beating_heart


def run(data_dir: Path) -> None:
    _phantom()
    checks = [*_york_strain(data_dir), *_acdc_roles(data_dir), *_acdc_phases(cases.acdc(data_dir))]
    print_table(["check", "result"], [*checks, *_many_beats(cases.york(data_dir)[::4])])
    _cost()


def _phantom() -> None:
    heart = beating_heart(frames=30, slices=8)
    # The same volumes, so finely in time that their slope is exact.
    fine = beating_heart(size=8, frames=600, slices=8)
    radii = heart.cavity_radii_mm.sum(axis=1)
    exact = {
        "wall_mass_g": 1.05 * heart.volumes_ml[2][0],
        "lv_gcs_percent": 100 * (radii.min() / radii[0] - 1),
    }
    for role, label in ("lv", 3), ("rv", 1):
        ml = heart.volumes_ml[label]
        slope = np.diff(fine.volumes_ml[label]) * 1000 / fine.cine.frame_interval_ms
        exact |= {
            f"{role}_edv_ml": ml.max(),
            f"{role}_esv_ml": ml.min(),
            f"{role}_sv_ml": np.ptp(ml),
            f"{role}_ef_percent": 100 * np.ptp(ml) / ml.max(),
            f"{role}_per_ml_per_s": -slope.min(),
            f"{role}_pfr_ml_per_s": slope.max(),
        }
    found = measure(heart.truth, heart.cine).figures
    print_table(
        ["the phantom's true outlines", "measured", "exact", "error"],
        (
            [found[key].title, found[key].value, value, f"{found[key].value / value - 1:.1%}"]
            for key, value in exact.items()
        ),
    )


def _york_strain(data_dir: Path):
    cells = loadmat(data_dir / "york/manual_seg_32points_pat1.mat")["manual_seg_32points"]
    drawn = np.array([[cell[:32] for cell in row] for row in cells if min(map(len, row)) == 65])
    lengths = np.linalg.norm(drawn - np.roll(drawn, 1, axis=2), axis=3).sum(axis=(0, 2))
    labels = np.array([[polygon2mask((256, 256), outline) for outline in row] for row in drawn])
    found = measure(labels.swapaxes(0, 1), options={"one_heartbeat": True})
    exact = 100 * (lengths / lengths[found.end_diastole] - 1)
    apart = np.abs(found.strain - exact).max()
    yield "York subject 1: strain from pixels against the drawn points, at worst, points", apart


def _acdc_roles(data_dir: Path):
    right = [
        find_roles(cinetrack.read_labels(path)[0]) == {"rv": 1, "wall": 2, "lv": 3}
        for path in (data_dir / "acdc").glob("*/labels.nii.gz")
    ]
    yield "ACDC: which label is which, from their shapes", f"right in {sum(right)} of {len(right)}"


def _acdc_phases(patients):
    """The ejection fraction at the phases that `measure` finds, and with a slice out of step."""
    rows, rolls, false_alarms = [], [], 0
    for case in patients:
        result, systole = cinetrack.track(case.cine, case.seed, threads=1), case.end_systole
        found = measure(result, regional=False)
        false_alarms += bool(found.region_records.lags)
        row = []
        for role, label in ("lv", cases.LEFT_VENTRICLE), ("rv", cases.RIGHT_VENTRICLE):
            theirs, ours = ((it == label).sum(axis=(1, 2, 3)) for it in (case.truth, result.labels))
            fractions = [100 * (1 - sizes[systole] / sizes[0]) for sizes in (theirs, ours)]
            errors = found.figures[f"{role}_ef_percent"].value - np.array(fractions)
            row += [*errors] if role == "lv" or case.whole_right_ventricle else [np.nan] * 2
        rows.append(row)
        for z in np.flatnonzero((case.truth[0] == cases.LEFT_VENTRICLE).any(axis=(1, 2))):
            labels = result.labels.copy()
            labels[:, z] = np.roll(labels[:, z], systole, axis=0)
            rolled = measure(replace(result, labels=labels), regional=False)
            change = rolled.figures["lv_ef_percent"].value - found.figures["lv_ef_percent"].value
            rolls.append((z in rolled.region_records.lags, change))
    held_out, errors = np.array([case.held_out for case in patients]), np.array(rows)
    parts = {"all": errors, "fitted": errors[~held_out], "held out": errors[held_out]}
    columns = [
        f"{it} EF {what}" for it in ("LV", "RV") for what in ("error", "bias from the phases")
    ]
    table = (
        [name, *np.ravel([np.nanmean([abs(own[:, at]), own[:, at + 1]], axis=1) for at in (0, 2)])]
        for name, own in parts.items()
    )
    print_table(["ACDC, from frame 0", *columns], table)
    named, change = np.mean(rolls, axis=0)
    yield "one slice rolled in time by the length of systole: named", f"{named:.0%} of {len(rolls)}"
    yield "how far that moves the ejection fraction, on average, points", change
    yield "patients with a slice named though none was rolled", false_alarms


def _many_beats(slices):
    """Eight beats of 18 to 20 frames, 45 ms apart, against the same slice's one beat."""
    rows = []
    for seed, case in enumerate(slices):
        series = cases.many_beats(case, seed)
        many, one = (measure(cinetrack.track(it.cine, it.seed, threads=1)) for it in (series, case))
        change = many.figures["lv_fac_percent"].value - one.figures["lv_fac_percent"].value
        true_rate = 8 * 60_000 / (45 * len(series.truth))
        rows.append(
            (len(many.beats), abs(change), abs(many.figures["heart_rate_bpm"].value - true_rate))
        )
    beats, area, rate = np.transpose(rows)
    yield "York played eight times: all beats found", f"{(beats == 8).sum()} of {len(beats)}"
    yield "the fewest beats found", int(beats.min())
    yield "their median area change against the one beat's, points", area.mean()
    yield "the heart rate's error, bpm", rate.mean()


def _cost() -> None:
    heart = beating_heart(frames=20, slices=6)
    growths = {
        "20×6×128×128": lambda array: array,
        "10× frames": lambda array: array.repeat(10, 0),
        "10× slices": lambda array: array.repeat(10, 1),
        "9× area": lambda array: array.repeat(3, 2).repeat(3, 3),
    }

    def row(name, grow):
        labels = grow(heart.truth)
        cine = cinetrack.Cine(grow(heart.cine.data), heart.cine.spacing_mm, 900 / len(labels))
        found = measure(labels, cine)
        with tempfile.TemporaryDirectory() as scratch:
            jobs = (
                partial(measure, labels, cine),
                partial(score, labels, np.roll(labels, 1, axis=3)),
                partial(write_report, Path(scratch, "r.pdf"), found, labels, cine, overwrite=True),
                partial(
                    write_contact_sheet, Path(scratch, "s.png"), found, labels, cine, overwrite=True
                ),
            )
            return [name, *map(_cost_of, jobs)]

    header = ["CPU s (peak MB)", "measure", "score", "report", "contact sheet"]
    print_table(header, (row(*pair) for pair in growths.items()))


def _cost_of(job: Callable[[], object]) -> str:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    start = time.process_time()
    job()
    return f"{time.process_time() - start:.2f} ({peak / 1e6:.0f})"
