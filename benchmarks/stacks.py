"""How 3D files that do not say whether their planes are frames or slices are taken."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.report import print_table
from cinetrack import io
from cinetrack.axes.stacks import Step, judge_stack

HEADERS = {
    "no position, step of 1": Step(1),
    "a position, step of 1": Step(1, True),
    "a position, step of 8 mm": Step(8, True),
}
VERDICTS = ("time", "unclear", "slices")
_MOVING = ("speech", "cells", "echo", "tongue")


def stacks(data_dir: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    """What each stack truly is, its data set, and its planes."""
    for source in "york", "acdc", "sunnybrook", "acdc-whole":
        for path in sorted(data_dir.glob(f"{source}/*/cine.nii.gz")):
            data = io.read(path).data
            frames, slices = data.shape[:2]
            if frames > 2:
                yield from (("whole beats", source, data[:, z]) for z in {0, slices // 2})
                yield "half beats", source, data[: frames // 2, slices // 2]
            if slices > 2:
                yield "volumes", source, data[0]
    for path in sorted(data_dir.glob("sequences/*/*.npz")):
        kind = path.parent.name
        frames = np.load(path)["frames"]
        truth = "other series" if kind in _MOVING else "volumes"
        yield truth, kind, frames if frames.ndim == 3 else frames[..., 1]
    for path in sorted(data_dir.glob("head/*.nii.gz")):
        yield "volumes", "head", io.read(path, axes="ZYX").data[0]


def run(data_dir: Path) -> None:
    counts, seen = defaultdict(Counter), Counter()
    for truth, source, planes in stacks(data_dir):
        # The limits were set on the first of every two.
        part = "held out" if seen[truth, source] % 2 else "fitted"
        seen[truth, source] += 1
        for header, step in HEADERS.items():
            verdict, order = judge_stack(planes, "TYX", {"TYX": step, "YXT": step})
            counts[truth, part, header][verdict if order == "TYX" else "wrong axis"] += 1

    def row(truth, part):
        own = [counts[truth, part, header] for header in HEADERS]
        cells = (" / ".join(str(count[verdict]) for verdict in VERDICTS) for count in own)
        return [f"{truth}, {part}", *cells, sum(count["wrong axis"] for count in own)]

    rows = (row(*key) for key in sorted({key[:2] for key in counts}))
    print_table(["stacks", *HEADERS, "wrong axis"], rows)
