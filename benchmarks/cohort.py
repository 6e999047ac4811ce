"""What a case costs `cinetrack batch`, and a long cohort with no seeds, locally and on Dask."""

import logging
import shutil
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import psutil

import cinetrack
from benchmarks.report import cpu_timed, print_table
from cinetrack.cohort.inputs import CaseInputs
from cinetrack.cohort.ledger import LABELS
from cinetrack.cohort.work import Settings, run_case
from cinetrack.io.tables import write_csv

CASES, WORKERS, FRAME_STEP = 1000, 2, 2


def run(data_dir):
    with tempfile.TemporaryDirectory() as scratch:
        _one_case(data_dir, Path(scratch))
        _long_cohort(data_dir, Path(scratch))


def _one_case(data_dir, scratch):
    def row(name, folder, seeded):
        seed, out = folder / "labels.nii.gz" if seeded else None, scratch / "one"
        given = CaseInputs("case", folder / "cine.nii.gz", seed)

        def whole():
            outcome = run_case(given, Settings(None, None, {}, None, True), out)
            assert outcome.action != "failed", outcome

        def files_alone():
            cinetrack.write(
                scratch / LABELS, labels, like=cinetrack.read(given.cine), overwrite=True
            )

        times = []
        for _ in range(3):
            shutil.rmtree(out, ignore_errors=True)
            first, again = cpu_timed(whole)[1], cpu_timed(whole)[1]
            labels = cinetrack.read_labels(out / "case" / LABELS)
            times.append((first, cpu_timed(files_alone)[1], again))
        first, alone, again = map(min, zip(*times, strict=True))
        megabytes = sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6
        return [name, first, alone, first / alone, again, megabytes]

    folders = {
        "a cropped ACDC cine": data_dir / "acdc" / "patient001",
        "256×256×12×20": data_dir / "sunnybrook" / "SCD0002001",
    }
    print_table(
        ["one case", "CPU s", "its files alone", "ratio", "with nothing left to do", "MB of disk"],
        (
            row(f"{name}, {'with a' if seeded else 'no'} seed", folder, seeded)
            for name, folder in folders.items()
            for seeded in (True, False)
        ),
    )


def _long_cohort(data_dir, scratch):
    from distributed import LocalCluster

    cines = [_shortened(path, scratch) for path in sorted(data_dir.glob("acdc/*/cine.nii.gz"))]
    source = scratch / "cases.csv"
    rows = ((f"case{number}", cine) for number, cine in enumerate(islice(cycle(cines), CASES)))
    write_csv(source, ("case", "cine"), rows)
    local = _batch(source, scratch / "local", workers=WORKERS)
    quiet = {"dashboard_address": None, "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=WORKERS, threads_per_worker=1, **quiet) as cluster:
        on_dask = _batch(source, scratch / "dask", scheduler=cluster.scheduler_address)
    print_table(
        [f"{CASES:,} cases", "failed", "CPU s a case", "parent's MB", "largest worker's MB"],
        [["local processes", *local], ["a Dask scheduler", *on_dask]],
    )


def _shortened(path, folder):
    """A copy of a cine with fewer frames, so that both cohorts take about ten minutes."""
    cine, copy = cinetrack.read(path), folder / f"{path.parent.name}.nii.gz"
    interval_ms = cine.frame_interval_ms and cine.frame_interval_ms * FRAME_STEP
    cinetrack.write(
        copy, replace(cine, data=cine.data[::FRAME_STEP], frame_interval_ms=interval_ms)
    )
    return copy


def _batch(source, out, **where):
    """The failures, the CPU time of all processes, and memory after a tenth and after all."""
    parent, megabytes, cpu_s = psutil.Process(), {}, {}

    def note(report):
        if report.done in (CASES // 10, CASES):
            children = parent.children()
            largest = max(child.memory_info().rss for child in children)
            megabytes[report.done] = parent.memory_info().rss / 1e6, largest / 1e6
            cpu_s[report.done] = sum(sum(each.cpu_times()[:2]) for each in (parent, *children))

    report = cinetrack.run_batch(source, out, progress=note, **where)
    shutil.rmtree(out)
    growths = (f"{early:.0f} → {late:.0f}" for early, late in zip(*megabytes.values(), strict=True))
    each = (cpu_s[CASES] - cpu_s[CASES // 10]) / (CASES - CASES // 10)
    return [report.counts.get("failed", 0), each, *growths]
