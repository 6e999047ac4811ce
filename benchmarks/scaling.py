"""CPU time and memory of each feature at the usual size, and at ten times it in three ways."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import cinetrack
from benchmarks import cases
from benchmarks.cases import LEFT_VENTRICLE
from benchmarks.long_axes import clicks_on
from benchmarks.report import cpu_timed, print_table

#: How often the frames, the slices and the pixels along each side are repeated.
SIZES = {
    "usual": (1, 1, 1),
    "10× the frames": (10, 1, 1),
    "10× the slices": (1, 10, 1),
    "9× the area": (1, 1, 3),
}
#: Each command's arguments, in an order in which each finds the files of those before it.
COMMANDS = {
    "track, with no seed": "track cine.nii.gz -o labels.nii.gz --threads 1",
    "measure, with a report": "measure labels.nii.gz --cine cine.nii.gz --report report.pdf",
    "register": "register cine.nii.gz labels.nii.gz -o motion.nii.gz --threads 1",
    "compare": "compare cine.nii.gz seed.nii.gz --threads 1",
    "study": "study view.nii.gz stack-seed.nii.gz --cine stack.nii.gz -o study",
    "convert": "convert labels.nii.gz -o labels.seg.nrrd",
}


def run(data_dir):
    patient = cases.acdc(data_dir)[0]
    phantom = cinetrack.whole_heart(size=128, views=["four-chamber"])
    ((name, view),) = phantom.long_axes.items()
    view = cinetrack.outline_long_axis(view.cine, **clicks_on(name, view))
    inputs = {
        size: (*_enlarged(patient, *repeats), *_enlarged(phantom, *repeats, one_beat=True), view)
        for size, repeats in SIZES.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A first round imports and compiles, here and for the video.
        _in_python(folder, *inputs["usual"])
        _print("in Python", {size: _in_python(folder, *own) for size, own in inputs.items()})
        _print("command", {size: _commands(folder / size, *inputs[size]) for size in [*SIZES][:2]})
    swan = cases.davis(data_dir)["blackswan"]
    _video(swan, 10)
    _print("video", {f"{count} frames": _video(swan, count) for count in (50, 490)})


def _print(title, by_size):
    costs = list(by_size.values())
    header = [title, *(f"{size}: {unit}" for unit in ("s", "MB") for size in by_size)]
    print_table(
        header, ([name, *(own[name][at] for at in (0, 1) for own in costs)] for name in costs[0])
    )


def _enlarged(subject, longer, thinner, finer, one_beat=False):
    """The same heart and its seed on more frames, on thinner slices, or on finer pixels."""

    def repeated(array):
        array = array.repeat(longer, axis=0) if one_beat else np.tile(array, (longer, 1, 1, 1))
        return array.repeat(thinner, axis=1).repeat(finer, axis=2).repeat(finer, axis=3)

    cine, seed, scale = subject.cine, repeated(subject.seed), np.array([thinner, finer, finer])
    seed[1:] = 0
    to_old_voxels = np.diag([*1 / scale[::-1], 1])
    to_old_voxels[:3, 3] = (1 / scale[::-1] - 1) / 2
    spacing_mm, affine = tuple(cine.spacing_mm / scale), cine.affine @ to_old_voxels
    interval_ms = cine.frame_interval_ms / longer if one_beat else cine.frame_interval_ms
    return cinetrack.Cine(repeated(cine.data), spacing_mm, interval_ms, affine=affine), seed


def _cost(work):
    """The result, with its CPU seconds and peak MB. Tracing is slow, so it has a run of its own."""
    _, seconds = cpu_timed(work)
    tracemalloc.start()
    result = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, (seconds, round(peak / 1e6))


def _in_python(folder, cine, seed, stack, stack_seed, view):
    costs = {}

    def measured(name, function, *arguments, **options):
        result, costs[name] = _cost(partial(function, *arguments, **options))
        return result

    measured("outline_heart", cinetrack.outline_heart, cine)
    case = cinetrack.Case.of(measured("track", cinetrack.track, cine, seed, threads=1))
    found = measured("measure, with segments", cinetrack.measure, case, cine)
    assert found.regional.strains
    measured("register", cinetrack.register, cine, case, threads=1)
    measured("compare", cinetrack.compare, cine, seed, threads=1)
    study = cinetrack.Study.of(cinetrack.track(stack, stack_seed), view)
    measured("a study's cut", study.cut, stack)
    report, labels = folder / "report.pdf", folder / "labels.nii.gz"
    measured("the report", cinetrack.write_report, report, found, case, cine, overwrite=True)
    place = found.end_systole, cine.shape[1] // 2
    cavity = np.argwhere(case.labels[place] == LEFT_VENTRICLE)
    path = cavity.mean(axis=0), cavity[0]
    pushed = measured("a push", cinetrack.push_outline, case, *place, LEFT_VENTRICLE, path)
    assert pushed.untracked
    measured("tracking that correction", pushed.track, cine, threads=1)
    measured("saving a case", cinetrack.write, labels, case, overwrite=True)
    measured("opening it", cinetrack.read_case, labels, cine)
    return costs


def _commands(folder, cine, seed, stack, stack_seed, view):
    folder.mkdir()
    cinetrack.write(folder / "view.nii.gz", view)
    for name, images in ("cine", cine), ("stack", stack):
        cinetrack.write(folder / f"{name}.nii.gz", images)
    cinetrack.write(folder / "seed.nii.gz", seed, like=cine)
    cinetrack.write(folder / "stack-seed.nii.gz", stack_seed, like=stack)
    return {name: _command(folder, arguments) for name, arguments in COMMANDS.items()}


def _command(folder, arguments):
    """The CPU seconds and the peak resident MB of the command, Python's start included."""
    line = [sys.executable, "-m", "cinetrack", *arguments.split()]
    peak = 0
    process = psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        time.sleep(0.005)
        with suppress(psutil.NoSuchProcess):
            peak, times = max(peak, process.memory_info().rss), process.cpu_times()
    assert process.returncode == 0, arguments
    return times.user + times.system, round(peak / 1e6)


def _video(video, count):
    there_and_back = np.r_[0:50, 48:0:-1]
    cine = cinetrack.Cine(video.cine.data[np.resize(there_and_back, count)])
    seed = np.pad(video.seed[:1], [(0, count - 1), (0, 0), (0, 0), (0, 0)])
    return {"track": _cost(partial(cinetrack.track, cine, seed, preset="video", threads=1))[1]}
