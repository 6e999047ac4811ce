"""The published figures, less a little for other processors' rounding."""

import numpy as np
import pytest

import cinetrack
from benchmarks import cases, sequences, spoiling


def tracked(some, **options):
    return [cinetrack.track(case.cine, case.seed, **options).labels for case in some]


def test_york(data_dir):
    york = cases.york(data_dir)
    with_prior, plain = (
        cases.york_f(york, tracked(york, method=m)).mean() for m in ("srs-dp", "srs")
    )
    assert with_prior > 0.933
    # On clean images the two tie, to about this much.
    assert with_prior > plain - 0.0002


def test_acdc(data_dir):
    acdc = cases.acdc(data_dir)
    *dices, left_error, right_error = cases.acdc_scores(acdc, tracked(acdc))
    assert (np.array(dices) > (0.915, 0.89, 0.82)).all()
    assert left_error < 4
    assert right_error < 8


@pytest.mark.parametrize(
    ("name", "least"), [("blackswan", 0.94), ("car-shadow", 0.85), ("horsejump-high", 0.85)]
)
def test_video(data_dir, name, least):
    case = cases.davis(data_dir)[name]
    (labels,) = tracked([case], preset="video")
    assert cases.dice(labels > 0, case.truth > 0, (1, 2, 3)).mean() > least


def test_many_beats_do_not_drift(data_dir):
    beats = [cases.many_beats(case, seed) for seed, case in enumerate(cases.york(data_dir)[::8])]
    last_two = [cases.york_f([case], tracked([case]))[0, -38:] for case in beats]
    assert np.mean(last_two) > 0.92


def test_the_prior_saves_most_of_what_a_creeping_bar_costs(data_dir):
    york = cases.york(data_dir)
    spoiled = spoiling.spoiled_cases(york, "slow grey bar")
    with_prior, plain = (
        np.subtract(*(cases.york_f(york, tracked(one, method=m)).mean() for one in (york, spoiled)))
        for m in ("srs-dp", "srs")
    )
    assert with_prior < 0.4 * plain


@pytest.mark.parametrize(
    ("kind", "least"),
    [("speech", 0.935), ("cells", 0.979), ("echo", 0.906), ("tumours", 0.72), ("liver", 0.8)],
)
def test_other_sequences(data_dir, kind, least):
    assert sequences.mean_dice(kind, cases.sequences(data_dir, kind)) > least
