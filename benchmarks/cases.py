"""The real hearts and videos, and the scores that are taken on them."""

import csv
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

import cinetrack
from cinetrack.analysis.scores import score_plane

RIGHT_VENTRICLE, MYOCARDIUM, LEFT_VENTRICLE = 1, 2, 3


@dataclass
class Case:
    cine: cinetrack.Cine
    truth: np.ndarray
    #: Every third subject was kept out of the fit of the default parameters.
    held_out: bool = False
    end_systole: int = 0
    whole_right_ventricle: bool = False
    #: The anchor's frame, and the frames whose truth is known if not all are.
    start: int = 0
    labelled: np.ndarray | None = None
    group: str = ""
    subject: str = ""

    @property
    def seed(self):
        seed = np.zeros_like(self.truth)
        seed[self.start] = self.truth[self.start]
        return seed

    @property
    def planes(self):
        return self.cine.shape[0] * self.cine.shape[1]


def _read(folder):
    cine = cinetrack.read(folder / "cine.nii.gz")
    return cine, cinetrack.read_labels(folder / "labels.nii.gz", like=cine)


@cache
def york(data_dir):
    """One case a slice, with the cavity alone."""
    cases = []
    for index, folder in enumerate(sorted((data_dir / "york").glob("subject*"))):
        cine, labels = _read(folder)
        for z in range(cine.shape[1]):
            cavity = (labels[:, z : z + 1] == LEFT_VENTRICLE).astype(np.uint8)
            cases.append(Case(cinetrack.Cine(cine.data[:, z].copy()), cavity, index % 3 == 1))
    return cases


def york_stacks(data_dir):
    """One case a subject, with the cavity and the wall."""
    stacks = [_read(folder) for folder in sorted((data_dir / "york").glob("subject*"))]
    return [
        Case(cine, labels, i % 3 == 1, int((labels == LEFT_VENTRICLE).sum(axis=(1, 2, 3)).argmin()))
        for i, (cine, labels) in enumerate(stacks)
    ]


def many_beats(case, seed):
    """A York slice played eight times, in beats of 18 to 20 frames, with breathing and noise."""
    rng = np.random.default_rng(seed)
    frames = np.concatenate([np.arange(rng.integers(18, 21)) for _ in range(8)])
    shifts = np.rint(4 * np.sin(np.arange(len(frames)) / 14)).astype(int)
    images, truth = (
        np.array([np.roll(one[t], shift, 1) for t, shift in zip(frames, shifts, strict=True)])
        for one in (case.cine.data, case.truth)
    )
    images = images + 4 * rng.standard_normal(images.shape, np.float32)
    return Case(cinetrack.Cine(images, frame_interval_ms=45), truth, case.held_out)


@cache
def acdc(data_dir):
    with (data_dir / "acdc" / "index.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [
        Case(
            *_read(data_dir / "acdc" / row["patient"]),
            index % 3 == 1,
            int(row["es"]),
            row["rv_inside"] == "1",
            group=row["group"],
            subject=row["patient"],
        )
        for index, row in enumerate(rows)
    ]


@cache
def whole_stacks(data_dir):
    """ACDC's uncropped pairs of frames, and Sunnybrook. The patients of `acdc` keep their part."""
    held = {path.name: i % 3 == 1 for i, path in enumerate(sorted(data_dir.glob("acdc/patient*")))}
    pairs = [
        Case(*_read(path), held.get(path.name, index % 3 == 1), 1, True, subject=path.name)
        for index, path in enumerate(sorted(data_dir.glob("acdc-whole/patient*")))
    ]
    with (data_dir / "sunnybrook" / "index.csv").open() as file:
        rows = [(row["patient"], int(row["ed"]), int(row["es"])) for row in csv.DictReader(file)]
    cines = [
        Case(
            *_read(data_dir / "sunnybrook" / name),
            index == 1,
            systole,
            start=diastole,
            subject=name,
        )
        for index, (name, diastole, systole) in enumerate(rows)
    ]
    return pairs, cines


def davis(data_dir):
    def stack(folder, mode):
        return np.array([Image.open(path).convert(mode) for path in sorted(folder.iterdir())])[
            :, None
        ]

    return {
        folder.name: Case(
            cinetrack.Cine(stack(folder / "frames", "RGB")),
            (stack(folder / "masks", "L") > 0).astype(np.uint8),
            folder.name in ("car-shadow", "libby", "soapbox"),
        )
        for folder in sorted((data_dir / "davis").iterdir())
    }


def sequences(data_dir, kind):
    """Held out are the last two speakers, and every second case of another kind."""
    paths = sorted((data_dir / "sequences" / kind).glob("*.npz"))
    speakers = sorted({path.stem.split("_")[0] for path in paths})
    cases = []
    for index, path in enumerate(paths):
        held_out = path.stem.split("_")[0] in speakers[-2:] if kind == "speech" else index % 2 == 1
        with np.load(path) as file:
            cine, truth = cinetrack.Cine(file["frames"][:, None]), file["truth"][:, None]
            start, labelled = int(file["start"]), file["labelled"].astype(bool)
        cases.append(Case(cine, truth, held_out, start=start, labelled=labelled))
    return cases


def dice(mask, truth, axis=None):
    sizes = np.count_nonzero(mask, axis=axis) + np.count_nonzero(truth, axis=axis)
    return 2 * np.count_nonzero(mask & truth, axis=axis) / sizes


def york_f(cases, results):
    """F of each slice on each frame but the first."""
    return np.array(
        [
            dice(labels > 0, case.truth > 0, (1, 2, 3))[1:]
            for case, labels in zip(cases, results, strict=True)
        ]
    )


def york_scores(cases, results):
    """(slices, frames but the first, 4): F, MAD between outlines and between regions, and HD."""
    return np.array(
        [
            [score_plane(labels[t, 0] > 0, case.truth[t, 0] > 0) for t in range(1, len(labels))]
            for case, labels in zip(cases, results, strict=True)
        ]
    )


ACDC_COLUMNS = ("LV", "myocardium", "RV", "LV EF error", "RV EF error")


def acdc_scores(cases, results):
    rows = []
    for case, labels in zip(cases, results, strict=True):
        found, truth = labels[case.end_systole], case.truth[case.end_systole]
        dices = [
            dice(found == k, truth == k) for k in (LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE)
        ]
        errors = [
            100 * abs((found == k).sum() - (truth == k).sum()) / (case.truth[0] == k).sum()
            for k in (LEFT_VENTRICLE, RIGHT_VENTRICLE)
        ]
        if not case.whole_right_ventricle:
            dices[2] = errors[1] = np.nan
        rows.append(dices + errors)
    return np.nanmean(rows, axis=0)
