"""Time and memory at ten times the usual frames, slices and area, and on a long video."""

import tracemalloc

import numpy as np

import cinetrack
from benchmarks import cases
from benchmarks.report import print_table, timed


def run(data_dir):
    case = cases.acdc(data_dir)[0]
    images, seed = case.cine.data, case.seed
    swan = cases.davis(data_dir)["blackswan"]
    there_and_back = np.r_[0:50, 48:0:-1]

    def enlarged(array):
        return array.repeat(3, axis=2).repeat(3, axis=3)

    def full_size(array):
        return np.pad(array[:, np.arange(12) % 7], [(0, 0), (0, 0), (80, 81), (78, 78)])

    def on_first_frame(count, seed):
        return np.pad(seed[:1], [(0, count - 1), (0, 0), (0, 0), (0, 0)])

    inputs = {
        "an ACDC patient": lambda: (images, seed, "cardiac"),
        "10 times the frames": lambda: (
            np.tile(images, (10, 1, 1, 1)),
            on_first_frame(300, seed),
            "cardiac",
        ),
        "10 times the slices": lambda: (
            images.repeat(10, axis=1),
            seed.repeat(10, axis=1),
            "cardiac",
        ),
        "9 times the area": lambda: (enlarged(images), enlarged(seed), "cardiac"),
        "256×256×12×30": lambda: (full_size(images), full_size(seed), "cardiac"),
        "a video of 50 frames": lambda: (swan.cine.data, swan.seed, "video"),
        "a video of 490 frames": lambda: (
            swan.cine.data[np.tile(there_and_back, 5)],
            on_first_frame(490, swan.seed),
            "video",
        ),
    }

    def row(name, make):
        pixels, anchors, preset = make()
        cine = cinetrack.Cine(pixels)
        _, seconds = timed(cinetrack.track, cine, anchors, preset=preset, threads=1, repeats=2)
        tracemalloc.start()
        result = cinetrack.track(cine, anchors, preset=preset)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return [name, seconds, round((peak - result.labels.nbytes) / 1e6)]

    print_table(
        ["input", "s, one thread", "MB beyond input and output"],
        (row(*pair) for pair in inputs.items()),
    )
