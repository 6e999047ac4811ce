"""Hard inputs, and changes of the input that must not matter."""

import threading

import dask.array
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from benchmarks.ridge_scenes import arc, render
from cinetrack import Cine, CinetrackError, RidgeParams, track_ridges

seeded = settings(max_examples=15, deadline=None, derandomize=True, database=None)
METHODS = st.sampled_from(["multiframe", "single-frame"])
CINE = Cine(np.zeros((2, 3, 9, 9)))
MOVES = {
    "flip rows": lambda a: a[:, ::-1],
    "flip columns": lambda a: a[:, :, ::-1],
    "transpose": lambda a: a.transpose(0, 2, 1),
    "shift": lambda a: np.roll(a, (7, -5), (1, 2)),
}


@seeded
@given(
    st.sampled_from(sorted(MOVES)),
    METHODS,
    st.floats(15, 45),
    st.floats(2, 2 * np.pi),
    st.integers(0, 99),
)
def test_moving_the_input_moves_the_result(f_of, move, method, radius, sweep, noise):
    phantom = render([arc(64, 60 + t, radius, 1, sweep) for t in range(4)], contrast=5, seed=noise)
    move = MOVES[move]
    before = track_ridges(phantom.stack, phantom.seed, method=method).labels
    after = track_ridges(move(phantom.stack), move(phantom.seed), method=method).labels
    # Chains are traced from another end and noise is sampled at other pixels, so a few differ.
    assert f_of(after, move(before)) > 0.98
    assert np.sum((after > 0) & (move(before) > 0)) > 0.9 * np.count_nonzero(before)


@seeded
@given(st.integers(-60, 60), st.floats(-1e3, 1e3), st.integers(1, 2**40), METHODS)
def test_intensity_scale_and_label_number_change_nothing(rings, power, offset, label, method):
    usual = track_ridges(rings.stack, rings.seed, method=method).labels
    stack = (rings.stack.astype(float) + offset) * 10.0**power
    scaled = track_ridges(stack, rings.seed.astype(np.int64) * label, method=method).labels
    assert np.array_equal(scaled, usual)


@settings(seeded, max_examples=150)
@given(
    st.tuples(st.integers(1, 4), st.integers(3, 50), st.integers(3, 50)),
    st.sampled_from([0.002, 0.05, 0.5, 0.9]),
    st.sampled_from([None, 1, 50]),
    st.sampled_from([None, 0.1, 50]),
    st.sampled_from(["auto", "curve"]),
    st.integers(0, 999),
)
def test_scribbles_on_tangles_stay_within_bounds(shape, density, width, motion, follow, number):
    rng = np.random.default_rng(number)
    tangle = np.abs(ndimage.gaussian_filter(rng.normal(size=shape), (3, 5, 5)))
    stack = tangle < np.quantile(tangle, 0.15)
    seed = rng.random(shape) < density
    seed[:, 1, 1] = False
    params = RidgeParams(width_px=width, motion_px=motion, threshold=2, follow=follow)
    for start in seed, stack, None:
        try:
            result = track_ridges(stack, start, params=params, threads=1)
        except CinetrackError as refusal:
            assert "fills the whole" in str(refusal) or "draw it" in str(refusal)
            continue
        assert set(np.unique(result.labels)) <= {0, 1, 2}
        assert sum(len(curve.points) for curve in result.curves) == np.count_nonzero(result.labels)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i2", ">i4", "u8", "f2", ">f4", "f8"])
def test_every_dtype_gives_the_same(rings, dtype):
    whole = np.rint(10 * rings.stack + 50).clip(0, 127)
    result = track_ridges(whole.astype(dtype), rings.seed.astype(dtype))
    assert np.array_equal(result.labels, track_ridges(whole, rings.seed).labels)


def test_read_only_mapped_and_lazy_arrays(rings, tmp_path):
    np.save(tmp_path / "stack.npy", np.asfortranarray(rings.stack))
    usual = track_ridges(rings.stack, rings.seed).labels
    lazy_seed = dask.array.from_array(rings.seed, (1, -1, -1))
    for stack in np.load(tmp_path / "stack.npy", "r"), dask.array.from_array(rings.stack, 50):
        assert np.array_equal(track_ridges(stack, lazy_seed).labels, usual)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 6e4])
def test_bad_pixels_do_no_harm(rings, value, f_of):
    stack = rings.stack.copy()
    stack[:, 3, 120] = value
    if not np.isfinite(value):
        stack[np.random.default_rng(0).random(stack.shape) < 0.02] = value
    assert f_of(track_ridges(stack, rings.seed).labels, rings.truth) > 0.99


@pytest.mark.parametrize("value", [0, 7.5, np.nan])
def test_a_constant_image_has_no_ridges(rings, value):
    stack = np.full(rings.stack.shape, value)
    assert track_ridges(stack, rings.seed).curves == track_ridges(stack).curves == []


@pytest.mark.parametrize("frames", [1, 2])
def test_one_or_two_frames(rings, frames, f_of):
    for seed in rings.seed[:frames], None:
        assert f_of(track_ridges(rings.stack[:frames], seed).labels, rings.truth[:frames]) > 0.99


def test_one_pixel_on_a_ridge_picks_that_ridge(f_of):
    wanted = render([arc(64, 60 + t, 20) for t in range(4)])
    other = render([arc(64, 60 + t, 50) for t in range(4)], noise=0)
    seed = np.zeros(wanted.truth.shape, bool)
    seed[1, 64, 82] = True
    assert f_of(track_ridges(wanted.stack + other.stack, seed).labels, wanted.truth) > 0.98


def test_a_ridge_and_its_seed_may_cross_the_border(f_of):
    phantom = render([arc(10 + t, 5, 50) for t in range(6)])
    filled = np.zeros(phantom.truth.shape, bool)
    filled[0] = np.hypot(*(np.indices((128, 128)).T - (10, 5)).T) < 50
    for seed in phantom.seed, filled:
        result = track_ridges(phantom.stack, seed, params={"follow": "network"})
        assert f_of(result.labels, phantom.truth) > 0.98
        # As a curve it keeps its length, while more of the ridge comes into view.
        assert f_of(track_ridges(phantom.stack, seed).labels, phantom.truth) > 0.97


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"stack": np.zeros((9, 9))}, r"must be \(frames, y, x\)"),
        ({"stack": np.zeros((0, 9, 9))}, "at least 3×3"),
        ({"stack": np.zeros((9, 9, 1))}, "at least 3×3"),
        ({"stack": np.zeros((2, 9, 9), complex)}, "real numbers"),
        ({"stack": np.broadcast_to(0, (2, 50_000, 50_000))}, "too large"),
        ({"seed": np.zeros((9, 9))}, "shaped like the stack"),
        ({"seed": np.ones((2, 9, 9))}, "fills the whole of frame 0"),
        ({"seed": np.full((2, 9, 9), np.nan)}, "NaN"),
        ({"spacing_mm": (1, 0, 1)}, "row spacing"),
        ({"spacing_mm": (1, 1)}, "spacing"),
        ({"method": "snake"}, "no method 'snake'"),
        ({"params": {"width_px": -1}}, "width_px"),
        ({"params": {"colour": 1}}, "colour"),
        ({"params": {"follow": "curve"}}, "draw it"),
        ({"axis": 3}, "axis"),
        ({"along": "time"}, "need a Cine"),
        ({"stack": CINE, "axis": 1}, "with `along`"),
        ({"stack": CINE}, "3 to choose from"),
        ({"stack": CINE, "at": 3}, "no slice 3"),
        ({"stack": CINE, "seed": np.ones((3, 9, 9))}, "like the cine"),
        ({"stack": CINE, "seed": CINE.data, "at": 0}, "no contour in the stack"),
        ({"threads": 0}, "threads"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    with pytest.raises(CinetrackError, match=cause):
        track_ridges(**{"stack": np.zeros((2, 9, 9)), **arguments})


def test_progress_is_reported_and_cancelling_leaves_no_thread(rings):
    reports, threads = [], threading.active_count()

    def stop_half_way(report):
        reports.append(report[:2])
        if report.done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track_ridges(rings.stack, rings.seed, threads=2, progress=stop_half_way)
    assert reports == [(0, 8), (1, 8), (2, 8), (3, 8)]
    assert threading.active_count() == threads
