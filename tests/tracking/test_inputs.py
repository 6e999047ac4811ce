"""Hard inputs, and changes to the input that must not change the result."""

import threading

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cinetrack import Cine, CinetrackError, TrackParams, track
from cinetrack.phantoms.heart import beating_heart

PRESETS = ["cardiac", "video", "paper"]
seeded = settings(derandomize=True, deadline=None, max_examples=8, database=None)
hearts = st.integers(0, 999).map(
    lambda seed: beating_heart(size=80, frames=10, slices=1, random_seed=seed)
)


def assert_alike(found, expected):
    # Sums in another order round differently, and a symmetric anchor has no one first point.
    assert np.sum(found != expected) <= 0.015 * np.count_nonzero(expected)


@seeded
@given(
    hearts,
    st.sampled_from(
        [lambda a: a[..., ::-1], lambda a: a[..., ::-1, :], lambda a: a.swapaxes(2, 3)]
    ),
)
def test_flipping_or_transposing_does_the_same_to_the_result(heart, change):
    expected = change(track(Cine(heart.cine.data), heart.seed).labels)
    assert_alike(track(Cine(change(heart.cine.data)), change(heart.seed)).labels, expected)


@seeded
@given(hearts, st.integers(0, 9), st.integers(0, 9))
def test_shifting_does_the_same_to_the_result(heart, down, across):
    def shifted(array, y, x):
        return np.pad(array, [(0, 0), (0, 0), (20 + y, 29 - y), (20 + x, 29 - x)], "edge")

    first, second = (
        track(Cine(shifted(heart.cine.data, *by)), shifted(heart.seed, *by)).labels
        for by in ((0, 0), (down, across))
    )
    assert_alike(second, np.roll(first, (down, across), (2, 3)))


@seeded
@given(hearts, st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_rescaling_the_intensities_changes_nothing(heart, gain, offset):
    found = track(Cine(gain * (heart.cine.data + offset)), heart.seed).labels
    assert np.sum(found != track(Cine(heart.cine.data), heart.seed).labels) <= 2


@seeded
@given(hearts, st.lists(st.integers(1, 2**40), min_size=3, max_size=3, unique=True))
def test_renumbering_the_labels_changes_nothing(heart, numbers):
    table = np.array([0, *numbers])
    np.testing.assert_array_equal(
        track(heart.cine, table[heart.seed]).labels, table[track(heart.cine, heart.seed).labels]
    )


@pytest.mark.parametrize(("slices", "preset"), [(4, "cardiac"), (1, "cardiac"), (1, "video")])
def test_the_number_of_threads_changes_nothing(heart, slices, preset):
    cine, seed = Cine(heart.cine.data[:, :slices]), heart.seed[:, :slices]
    one, three = (track(cine, seed, preset=preset, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.labels, three.labels)
    np.testing.assert_array_equal(one.doubt, three.doubt)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", ">u2", "i4", "u8", "f2", ">f4", "f8"])
def test_every_dtype(make, dtype):
    images, truth = make.discs(make.beat(18, 12, 12))
    pixels = truth.astype(bool) if dtype == "?" else (100 * images).astype(dtype)
    labels = track(Cine(pixels), make.only(truth, 0).astype(dtype)).labels
    assert make.dice(labels, truth).min() > 0.95


def test_read_only_and_memory_mapped_arrays(heart, tmp_path):
    np.save(tmp_path / "cine.npy", heart.cine.data)
    np.save(tmp_path / "seed.npy", heart.seed)
    pixels, seed = (np.load(tmp_path / name, mmap_mode="r") for name in ("cine.npy", "seed.npy"))
    np.testing.assert_array_equal(
        track(Cine(pixels), seed).labels, track(Cine(heart.cine.data), heart.seed).labels
    )


def test_an_idle_slice_of_a_lazy_array_is_read_once_for_the_digest(heart):
    loaded = []

    def load(block, block_id=None):
        loaded.append(block_id[1])
        return block

    lazy = da.from_array(heart.cine.data, (-1, 1, -1, -1)).map_blocks(
        load, meta=heart.cine.data[:0]
    )
    seed = heart.seed * (np.arange(4) == 2)[:, None, None]
    labels = track(Cine(lazy), da.from_array(seed), params={"cyclic": True}).labels
    assert [loaded.count(z) for z in (0, 1, 3)] == [1, 1, 1]
    np.testing.assert_array_equal(labels, track(Cine(heart.cine.data), seed).labels)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
def test_scattered_pixels_that_are_not_finite(make, preset, bad):
    images, truth = make.discs(make.beat(18, 13, 12))
    images[np.random.default_rng(0).random(images.shape) < 0.002] = bad
    result = track(Cine(images), make.only(truth, 0), preset=preset)
    assert make.dice(result.labels, truth).min() > 0.9
    assert np.isfinite(result.doubt).all()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("level", [0, 7])
def test_a_constant_image_leaves_the_outline_alone(make, preset, level):
    _, truth = make.discs([15] * 5)
    labels = track(Cine(np.full(truth.shape, level)), make.only(truth, 0), preset=preset).labels
    assert make.dice(labels, truth).min() > 0.9


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("cyclic", [None, True])
@pytest.mark.parametrize("frames", [1, 2])
def test_one_or_two_frames(make, frames, cyclic, preset):
    images, truth = make.discs([15, 14][:frames])
    labels = track(
        Cine(images), make.only(truth, 0), preset=preset, params={"cyclic": cyclic}
    ).labels
    assert make.dice(labels, truth).min() > 0.96


@pytest.mark.parametrize(
    "where", [np.s_[9, 9], np.s_[:6, :8], np.s_[:, -5:], np.s_[:, :], np.s_[5, 2:18]], ids=str
)
def test_odd_seeds_stay_put_in_a_still_sequence(make, where):
    truth = np.zeros((6, 1, 20, 24), np.uint8)
    truth[:, 0, *where] = 1
    labels = track(Cine(truth * 100), make.only(truth, 0)).labels
    assert make.dice(labels, truth).min() > 0.95


@seeded
@pytest.mark.parametrize("preset", PRESETS)
@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.02, 1), st.integers(0, 99))
def test_noise_with_a_speckled_seed_gives_an_answer(preset, rows, columns, density, seed):
    rng = np.random.default_rng(seed)
    anchors = np.zeros((6, 1, rows, columns), int)
    anchors[2] = rng.integers(1, 4, (rows, columns)) * (rng.random((rows, columns)) < density)
    anchors[2, 0, 0, 0] = 1
    result = track(Cine(rng.random(anchors.shape)), anchors, preset=preset)
    np.testing.assert_array_equal(result.labels[2], anchors[2])
    assert ((result.doubt >= 0) & (result.doubt <= 1)).all()


def test_two_hundred_labels(make):
    images, truth = make.discs([5] * 4, [(9 + 0.7 * t, 9 + t) for t in range(4)], (22, 22))
    numbers = 70_000 + np.arange(200).reshape(10, 20).repeat(22, axis=0).repeat(22, axis=1)
    truth = np.tile(truth, (10, 20)) * numbers
    labels = track(Cine(np.tile(images, (10, 20))), make.only(truth, 0)).labels
    assert np.sum(labels != truth) < 0.08 * np.count_nonzero(truth)


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_is_reported_and_an_exception_cancels(heart, threads):
    reports, before = [], threading.active_count()
    track(heart.cine, heart.seed, threads=threads, progress=reports.append)
    assert [report.done for report in reports] == sorted(report.done for report in reports)
    assert reports[-1].done == reports[-1].total

    def cancel(report):
        if report.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track(heart.cine, heart.seed, threads=threads, progress=cancel)
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "flow"}, "no method 'flow'"),
        ({"preset": "brain"}, "no preset 'brain'"),
        ({"params": {"region_weight": -1}}, "region_weight"),
        ({"params": {"regoin_weight": 1}}, "regoin_weight"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_are_refused(heart, options, message):
    with pytest.raises(CinetrackError, match=message):
        track(heart.cine, heart.seed, **options)


def test_parameters_replace_only_what_they_set(make):
    images, truth = make.discs([12] * 2)
    params = track(
        Cine(images), make.only(truth, 0), preset="paper", params=TrackParams(length_weight=0.01)
    ).params
    assert (params.length_weight, params.solver) == (0.01, "grid")


def test_a_cine_past_the_limit_is_refused_before_it_is_read():
    huge = da.zeros((2000, 100, 512, 512), dtype="u1")
    with pytest.raises(CinetrackError, match="more than"):
        track(Cine(huge), huge)


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_an_outline_on_a_blank_frame_is_refused(make, nothing):
    images, truth = make.discs([12] * 6)
    images[2] = nothing
    with pytest.raises(CinetrackError, match="Frame 2 is blank on slice 0"):
        track(Cine(images), make.only(truth, 2))
