"""The click against the drawn labels of frame 0, clicked in the middle and at random."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import ndimage

import cinetrack
from cinetrack.tracking.click import outline_left_ventricle, outline_right_ventricle

RIGHT, WALL, LEFT = 1, 2, 3
RANDOM_CLICKS = 8
#: Nobody aims at a sliver, or within two pixels of a cavity's edge.
SMALLEST_AREA_PX, MARGIN_PX = 60, 2


def run(data_dir: Path) -> None:
    print("Click: mean Dice over the volume on frame 0; a refused click scores 0")
    print(f"{'':24}{'left':>7}{'wall':>7}{'right':>7}{'worst left':>12}{'CPU s a click':>15}")
    for name, pattern in (("ACDC", "acdc/patient*"), ("York", "york/subject*")):
        scores = np.array([_score_subject(folder) for folder in sorted(data_dir.glob(pattern))])
        for place, rows in (("middle", scores[:, 0]), ("random", np.vstack(scores[:, 1:]))):
            left, wall, right, seconds = rows.mean(axis=0)
            print(
                f"{f'{name}, {place} clicks':24}{left:7.3f}{wall:7.3f}{right:7.3f}"
                f"{rows[:, 0].min():12.3f}{seconds:15.2f}".replace("nan", "  -")
            )


def _score_subject(folder):
    """A row per pair of clicks: three Dice scores, and the time of one click."""
    cine = cinetrack.read(folder / "cine.nii.gz")
    truth = cinetrack.read_labels(folder / "labels.nii.gz", like=cine)[0]
    volume, rng = np.asarray(cine.data[0]), np.random.default_rng(0)
    rows = []
    for chance in [None] + [rng] * RANDOM_CLICKS:
        points = {
            label: _point(truth == label, chance) for label in (LEFT, RIGHT) if label in truth
        }
        labels = np.zeros_like(truth)
        start = time.process_time()
        with suppress(cinetrack.CinetrackError):
            cavity, wall = outline_left_ventricle(volume, points[LEFT], cine.spacing_mm)
            labels[cavity], labels[wall] = LEFT, WALL
            if RIGHT in points:
                right = outline_right_ventricle(volume, points[RIGHT], cine.spacing_mm, left=labels)
                labels[right] = RIGHT
        seconds = (time.process_time() - start) / len(points)
        rows.append([_dice(labels == n, truth == n) for n in (LEFT, WALL, RIGHT)] + [seconds])
    return rows


def _point(cavity, rng):
    """The deepest point of the middle slice, or with `rng` any point of any slice."""
    slices = np.flatnonzero(cavity.sum(axis=(1, 2)) > SMALLEST_AREA_PX)
    z = rng.choice(slices) if rng else slices[len(slices) // 2]
    depth = ndimage.distance_transform_edt(np.pad(cavity[z], 1))[1:-1, 1:-1]
    points = np.argwhere(depth >= (min(MARGIN_PX, depth.max()) if rng else depth.max()))
    return (z, *(rng.choice(points) if rng else points[0]))


def _dice(mask, truth):
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum()) if truth.any() else np.nan
