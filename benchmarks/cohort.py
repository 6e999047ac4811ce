"""Time and memory of `cinetrack batch` over a long cohort: the ACDC patients, again and again.

Run alone as `python benchmarks/cohort.py DATA_DIR [CASES [WORKERS]]`.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

import cinetrack
from cinetrack.io.tables import write_csv
from cinetrack.progress import Progress, thread_count
from cinetrack.tracking.warmup import warm_up

PROJECTED_CASES = 100_000


def run(data_dir: Path, cases: int = 1000, workers: int | None = None) -> None:
    patients = sorted((data_dir / "acdc").resolve().glob("patient*"))
    rows = [
        (f"case{number}", *(patients[number % len(patients)] / name for name in names))
        for number in range(cases)
        for names in [("cine.nii.gz", "labels.nii.gz")]
    ]
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "cases.csv"), Path(scratch, "out")
        write_csv(source, ("case", "cine", "seed"), rows)
        print(f"Cohort: {cases} cases on {thread_count(workers)} workers")
        cpu_s = _timed(source, out, workers, cases, "tracked", every=max(1, cases // 10))
        _timed(source, out, workers, cases, "kept", every=cases)
        megabytes = sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6
    scale = PROJECTED_CASES / cases
    print(
        f"{cpu_s / cases:.3f} CPU s and {megabytes / cases:.2f} MB a case, so {PROJECTED_CASES:,} "
        f"cost {cpu_s * scale / 3600:.1f} CPU hours and {megabytes * scale / 1000:.0f} GB"
    )


def _timed(
    source: Path, out: Path, workers: int | None, cases: int, action: str, every: int
) -> float:
    """Run the batch, printing as it goes, and give the CPU seconds of all its processes."""
    print(f"{action:>8} {'wall s':>8} {'CPU s':>8} {'parent MB':>10} {'largest worker MB':>18}")
    parent, start = psutil.Process(), time.perf_counter()
    cpu_before = sum(parent.cpu_times()[:2])
    cpu_s = {0: 0.0}

    def show(report: Progress) -> None:
        if report.done in cpu_s or (report.done % every and report.done < cases):
            return
        children = parent.children()
        used = sum(sum(process.cpu_times()[:2]) for process in (parent, *children))
        cpu_s[report.done] = used - cpu_before
        print(
            f"{report.done:8} {time.perf_counter() - start:8.1f} {cpu_s[report.done]:8.1f} "
            f"{parent.memory_info().rss / 1e6:10.0f} "
            f"{max(child.memory_info().rss for child in children) / 1e6:18.0f}",
            flush=True,
        )

    report = cinetrack.run_batch(source, out, workers=workers, progress=show)
    if report.counts != {action: cases}:
        raise SystemExit(f"Expected every case to be {action}: {report}")
    return cpu_s[cases]


if __name__ == "__main__":
    run(Path(sys.argv[1]), *map(int, sys.argv[2:]))
