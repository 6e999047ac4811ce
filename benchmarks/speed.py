"""Two threads against one, the whole command, and compiling."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import cinetrack
from benchmarks import cases
from benchmarks.report import print_table, timed


def run(data_dir):
    patients = cases.acdc(data_dir)
    first = patients[0]
    long = cases.Case(
        cinetrack.Cine(np.tile(first.cine.data[:, 3], (20, 1, 1))),
        np.tile(first.truth[:, 3:4], (20, 1, 1, 1)),
    )
    jobs = {
        "19 ACDC patients": (patients, "cardiac"),
        "one slice of 600 frames": ([long], "cardiac"),
        "six videos": (cases.davis(data_dir).values(), "video"),
    }

    def row(name, some, preset):
        def job(threads):
            return [
                cinetrack.track(cine, seed, preset=preset, threads=threads) for cine, seed in inputs
            ]

        inputs = [(case.cine, case.seed) for case in some]
        one, two = (timed(job, threads, repeats=4)[1] for threads in (1, 2))
        return [name, one, two, one / two]

    print_table(
        ["job", "one thread, s", "two, s", "ratio"], (row(name, *job) for name, job in jobs.items())
    )
    _command(data_dir / "acdc" / "patient001" / "cine.nii.gz", first)


def _command(path, case):
    def seconds(command, repeats, **variables):
        options = {"check": True, "capture_output": True, "env": os.environ | variables}
        return timed(subprocess.run, command, repeats=repeats, **options)[1]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cinetrack.write(folder / "seed.nii.gz", case.seed, like=case.cine)
        program = shutil.which("cinetrack", path=Path(sys.executable).parent)
        track = [
            program,
            "track",
            path,
            folder / "seed.nii.gz",
            "-o",
            folder / "out.nii.gz",
            "--overwrite",
        ]
        imports = seconds([sys.executable, "-c", "import numba, nibabel, scipy.ndimage"], 10)
        warm, cold = seconds(track, 10), seconds(track, 1, NUMBA_CACHE_DIR=str(folder / "cache"))
    print_table(
        ["whole process", "s", "times the imports"],
        [
            ["importing numba, nibabel and scipy.ndimage", imports, ""],
            ["`cinetrack track` on an ACDC patient", warm, warm / imports],
            ["the same on a new computer, compiling included", cold, ""],
        ],
    )
