"""Outlines from no click and from one, against drawn ones; and images that have no heart."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import ndimage

import cinetrack
from benchmarks import cases
from benchmarks.base import ef_errors
from benchmarks.cases import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from benchmarks.report import cpu_timed, print_table

LABELS = LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
HEADER = ["left cavity", "wall", "right cavity", "volume error, %"]
#: Nobody aims at a sliver, or within two pixels of a cavity's edge.
SMALLEST_AREA_PX, MARGIN_PX = 60, 2
#: The trial fit had this stack (patient089), which other benchmarks hold out.
ALSO_IN_THE_TRIAL = (22,)


def stacks_of(data_dir):
    """`cases.whole_stacks`, with the eight ACDC patients that the network's trial fit left out."""
    pairs, sunnybrook = cases.whole_stacks(data_dir)
    pairs = [
        replace(case, held_out=case.held_out and index not in ALSO_IN_THE_TRIAL)
        for index, case in enumerate(pairs)
    ]
    return pairs, sunnybrook


def run(data_dir):
    pairs, sunnybrook = stacks_of(data_dir)
    sets = {
        "acdc-whole": pairs,
        "acdc": cases.acdc(data_dir),
        "sunnybrook": sunnybrook,
        "york": cases.york_stacks(data_dir),
    }
    parts = {
        f"{name}, {'set aside' if aside else 'the rest'}": [
            case for case in some if case.held_out == aside
        ]
        for name, some in sets.items()
        for aside in (False, True)
    }
    print_table(
        ["nothing drawn", "subjects", *HEADER, "LV EF error", "refused"],
        ([name, len(some), *_means(map(_automatic, some))] for name, some in parts.items()),
    )
    aside = parts["acdc-whole, set aside"]
    print_table(
        ["acdc-whole, set aside", *HEADER, "refused"],
        (
            [name, *_means(_automatic(change(case), tracked=False) for case in aside)]
            for name, change in CHANGES.items()
        ),
    )
    rng = np.random.default_rng(0)
    print_table(
        ["two clicks anywhere in the cavities", *HEADER, "refused"],
        (
            [phase, *_means(_clicked(case, frame, rng) for case in aside for _ in range(2))]
            for frame, phase in enumerate(["end diastole", "end systole"])
        ),
    )
    strays = [_stray_click(case, rng) for case in pairs]
    others = [_finds_a_heart(cine) for cine in _other_things(data_dir)]
    print_table(
        ["no heart", "tried", "outlined"],
        [
            ["clicks 5 to 60 mm outside the heart", len(strays), int(sum(strays))],
            ["other sequences, and heads", len(others), int(sum(others))],
        ],
    )
    print_table(
        ["to outline", "CPU s, one thread"], [["256×256×12×30", _seconds(sunnybrook[0].cine)]]
    )


def _changed(change, spacing=lambda mm: mm):
    """Make the same `change` to a case's images and to its truth."""
    return lambda case: replace(
        case,
        cine=cinetrack.Cine(change(np.asarray(case.cine.data)), spacing(case.cine.spacing_mm)),
        truth=change(case.truth),
    )


CHANGES = {
    "slices reversed": _changed(lambda array: array[:, ::-1]),
    "turned": _changed(lambda array: np.rot90(array, axes=(2, 3))),
    "mirrored": _changed(lambda array: array[..., ::-1]),
    "every second row": _changed(
        lambda array: array[:, :, ::2], lambda mm: np.multiply(mm, (1, 2, 1))
    ),
    "half the size": _changed(lambda array: array, lambda mm: np.multiply(mm, 0.5)),
    "no spacing": _changed(lambda array: array, lambda _: None),
    "end systole first": lambda case: replace(_changed(lambda array: array[::-1])(case), start=1),
}


def _means(rows):
    """Of each column but the last, which counts refusals."""
    *columns, refused = np.ma.masked_invalid(np.array(list(rows), float)).T
    return [*(each.mean() if each.count() else "" for each in columns), int(refused.sum())]


def _scores(volume, truth):
    """Each label's Dice, and the error of the left cavity's volume. A refusal scores 0 and 100."""
    masks = [(volume == label, truth == label) for label in LABELS]
    dice = [2 * (a & b).sum() / (a.sum() + b.sum()) if b.any() else np.nan for a, b in masks]
    return [*dice, 100 * abs(masks[0][0].sum() / masks[0][1].sum() - 1)]


def _automatic(case, tracked=True):
    """Whichever frame is outlined is scored against the reader's end diastole."""
    try:
        labels = cinetrack.outline_heart(case.cine)
    except cinetrack.CinetrackError:
        return [*_scores(0 * case.truth[0], case.truth[case.start]), *[np.nan] * tracked, 1]
    scores = _scores(labels.max(axis=0), case.truth[case.start])
    if tracked:
        result = cinetrack.Case.automatic(case.cine).track(case.cine)
        scores.append(abs(ef_errors(case, result)[0]))
    return [*scores, 0]


def _clicked(case, frame, rng):
    volume, truth, spacing = case.cine.data[frame], case.truth[frame], case.cine.spacing_mm
    labels = np.zeros_like(truth)
    with suppress(cinetrack.CinetrackError):
        left, right = (_point(truth == label, rng) for label in (LEFT_VENTRICLE, RIGHT_VENTRICLE))
        cavity, wall = cinetrack.outline_left_ventricle(volume, left, spacing)
        labels[cavity], labels[wall] = LEFT_VENTRICLE, MYOCARDIUM
        labels[cinetrack.outline_right_ventricle(volume, right, spacing, left=labels)] = (
            RIGHT_VENTRICLE
        )
    return [*_scores(labels, truth), RIGHT_VENTRICLE not in labels]


def _point(mask, rng):
    z = rng.choice(np.flatnonzero(mask.sum(axis=(1, 2)) > SMALLEST_AREA_PX))
    depth = ndimage.distance_transform_edt(np.pad(mask[z], 1))[1:-1, 1:-1]
    return (z, *rng.choice(np.argwhere(depth >= min(MARGIN_PX, depth.max()))))


def _stray_click(case, rng):
    away_mm = ndimage.distance_transform_edt(~case.truth[0].any(axis=0), case.cine.spacing_mm[1:])
    point = _point(np.broadcast_to((away_mm > 5) & (away_mm < 60), case.truth[0].shape), rng)
    with suppress(cinetrack.CinetrackError):
        return bool(
            cinetrack.outline_left_ventricle(case.cine.data[0], point, case.cine.spacing_mm)
        )
    return False


def _other_things(data_dir):
    for path in sorted(data_dir.glob("sequences/*/*.npz")):
        yield cinetrack.Cine(np.load(path)["frames"][:, None])
    yield from map(cinetrack.read, sorted(data_dir.glob("head/*.nii.gz")))


def _finds_a_heart(cine):
    with suppress(cinetrack.CinetrackError):
        return cinetrack.outline_heart(cine).any()
    return False


def _seconds(cine):
    frames = np.linspace(0, cine.shape[0] - 1, 30).round().astype(int)
    cine = cinetrack.Cine(np.asarray(cine.data)[frames], cine.spacing_mm)
    return min(cpu_timed(cinetrack.outline_heart, cine)[1] for _ in range(3))
