"""Passes leap to frames that look like a trusted one."""

import tracemalloc

import numpy as np
import pytest

from cinetrack import Anchors, Cine, TrackParams, track
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking import likeness
from cinetrack.tracking.slices import track_slice
from cinetrack.tracking.solver import Setup

SOLVERS = ["front", "grid"]


def breathing(beats):
    """One slice of a noisy heart that beats in 16 frames and moves up and down."""
    heart = beating_heart(size=80, frames=16, slices=1)
    shifts = np.rint(4 * np.sin(np.arange(16 * beats) / 11)).astype(int)
    images, truth = (
        np.array([np.roll(one[t % 16], shift, 1) for t, shift in enumerate(shifts)])
        for one in (heart.cine.data, heart.truth)
    )
    noise = np.random.default_rng(0).normal(0, 0.03 * np.ptp(images), images.shape)
    return images + noise, truth, shifts


def run(images, seed, method="srs-dp", **params):
    return track(Cine(images), seed, method, "cardiac", {"cyclic": False, **params}, threads=1)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e200])
def test_each_return_of_a_look_is_found_with_its_shift(scale):
    images, truth, shifts = breathing(4)
    points, frames = np.argwhere(truth[3, 0]).T, np.arange(4, len(images))
    distances, found = likeness.compare(Cine(images * scale), 0, 3, points, frames)
    assert distances[frames % 16 == 3].max() < distances[frames % 16 == 8].min()
    assert found[frames % 16 == 3].tolist() == [[shifts[t] - shifts[3], 0] for t in (19, 35, 51)]


def test_only_a_look_that_goes_and_comes_back_has_returned():
    steps = np.arange(1, 40)
    assert list(likeness.returns(0.01 + 0.2 * np.sin(np.pi * steps / 16) ** 2)) == [15, 31]
    assert not len(likeness.returns(0.005 * steps))
    # Unlike frames, of which some are a little less so.
    assert not len(likeness.returns(0.6 + 0.1 * np.cos(steps)))
    assert list(likeness.clearing(np.array([0.9, 0.8, 0.9, 0.1, 0.1]))) == [3]
    assert not len(likeness.clearing(0.02 * steps))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("anchor", [0, 88])
def test_a_long_series_does_not_drift(make, solver, anchor):
    images, truth, _ = breathing(12)
    labels = run(images, make.only(truth, anchor), solver=solver).labels
    beats = make.dice(labels == 2, truth == 2).reshape(12, 16).mean(axis=1)
    assert beats.min() > beats[anchor // 16] - 0.03
    without = run(images, make.only(truth, anchor), solver=solver, leaps=False).labels
    assert make.dice(without == 2, truth == 2).reshape(12, 16).mean(axis=1).min() < beats.min()


@pytest.mark.parametrize("method", ["srs", "srs-dp"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_an_occlusion_is_crossed_from_the_last_trusted_frame(make, solver, method):
    # It never looks like the anchor again, and it turns back while it is hidden.
    columns = np.r_[np.linspace(20, 52, 17), np.linspace(50, 44, 4), np.full(5, 44)]
    images, truth = make.discs([12] * 26, [(40, x) for x in columns])
    images[16:20] = np.random.default_rng(0).uniform(0, 1, images[16:20].shape)
    labels = run(images, make.only(truth, 0), method, solver=solver).labels
    assert make.dice(labels, truth)[20:].min() > 0.9


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("kind", ["speech", "cells", "echo"])
def test_dropped_frames_do_no_lasting_harm_to_a_time_lapse(data_dir, kind, level):
    case = np.load(min((data_dir / "sequences" / kind).glob("*.npz")))
    images, truth = case["frames"][:20, None], case["truth"][:20, None]
    seed = np.zeros_like(truth)
    seed[0] = truth[0]
    clean = track(Cine(images), seed).labels[10:] > 0
    images[7:9] = level
    result = track(Cine(images), seed)
    assert ((result.labels[10:] > 0) != clean).sum() < 0.08 * clean.sum()
    assert result.doubt[7:9, 0].min() > 0.5


def test_hidden_frames_are_bridged_along_the_motion(make):
    images, truth = make.discs(make.beat(22, 10, 16), [(40, 32 + t) for t in range(16)])
    images[7:10] = 0
    # A straight line from frame 6 to frame 10 would score 0.85 on frame 8.
    assert make.dice(run(images, make.only(truth, 0)).labels, truth)[7:10].min() > 0.9


@pytest.mark.parametrize("solver", SOLVERS)
def test_nothing_changes_where_nothing_comes_round(make, solver):
    # The corner of the grown disc looks a little like the first.
    images, truth = make.discs(np.linspace(10, 20, 30), [(30 + t / 2, 25 + t) for t in range(30)])
    one, other = (run(images, make.only(truth, 0), solver=solver, leaps=on) for on in (True, False))
    assert np.array_equal(one.labels, other.labels)


def test_a_label_that_is_said_to_be_absent_is_not_brought_back(make):
    images, truth = make.discs(np.tile(make.beat(18, 12, 12), 3))
    anchors = Anchors.from_labels(make.only(truth, 0))
    anchors = anchors.with_absent(35, 0, 1)
    assert not run(images, anchors).labels[33:].any()


def test_memory_grows_only_by_the_outlines(make):
    def peak(beats):
        images, truth, _ = breathing(beats)
        cine, planes = Cine(images), Anchors.from_labels(make.only(truth, 0)).of_slice(0)
        tracemalloc.start()
        track_slice(cine, 0, planes, Setup(TrackParams(), len(images), False), lambda _: None)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    # A frame's outlines take about 8 kB. Its working image and flow would add 40.
    assert (peak(48) - peak(16)) / (32 * 16) < 15_000
