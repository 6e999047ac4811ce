"""Doubt, corrections, and a run that is saved and reopened."""

import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from benchmarks.ridge_scenes import arc, render
from cinetrack import Cine, CinetrackError, correct_ridges, read_ridges, track_ridges
from cinetrack.io.ridge_record import ridge_record_path


@pytest.fixture(scope="module")
def two_rings():
    """The stack, and each of its rings."""
    inner = render([arc(64, 60 + t, 20) for t in range(9)])
    outer = render([arc(64, 60 + t, 45) for t in range(9)], noise=0)
    return inner.stack + outer.stack, inner, outer


@pytest.mark.parametrize("follow", ["curve", "network"])
def test_a_spoiled_frame_is_the_doubtful_one(rings, follow):
    stack = rings.stack.copy()
    stack[4, :95] = np.random.default_rng(0).normal(size=(95, 128))
    doubt = track_ridges(stack, rings.seed, params={"follow": follow}).doubt
    assert np.flatnonzero(doubt > 0.25).tolist() == [4]


@pytest.mark.parametrize("follow", ["curve", "network"])
def test_a_correction_comes_back_exactly_and_leads_the_frames_near_it(two_rings, follow, f_of):
    stack, inner, outer = two_rings
    first = track_ridges(stack, inner.seed, params={"follow": follow})
    painted = first.labels.copy()
    painted[6] = outer.truth[6]
    result = correct_ridges(first, stack, painted)
    assert result.corrected == [6]
    assert np.array_equal(result.labels[6] > 0, outer.truth[6])
    assert result.doubt[6] == 0
    assert f_of(result.labels[4:], outer.truth[4:]) > 0.99
    assert np.array_equal(result.labels[:3], first.labels[:3])
    assert np.array_equal(correct_ridges(result, stack, forget=[6]).labels, first.labels)


def test_a_loop_that_is_mended_with_a_brush_stays_a_loop(rings, f_of):
    first = track_ridges(rings.stack, rings.seed)
    painted = first.labels.copy()
    painted[3, :, 80:] = ndimage.binary_dilation(rings.truth[3], iterations=2)[:, 80:]
    painted[3, :, 77:80] = 0
    result = correct_ridges(first, rings.stack, painted)
    assert f_of(result.labels, rings.truth) > 0.99
    assert [curve.closed for curve in result.curves if curve.frame > 3] == [True] * 4


def test_other_images_and_strokes_in_another_slice_are_refused(rings):
    cine = Cine(np.stack([rings.stack] * 2, axis=1))
    result = track_ridges(cine, at=1)
    with pytest.raises(CinetrackError, match="other images"):
        correct_ridges(result, Cine(cine.data[::-1]))
    with pytest.raises(CinetrackError, match="outside the slice"):
        correct_ridges(result, cine, result.labels[:, ::-1])


@pytest.mark.parametrize("name", ["run.nii.gz", "run.tif"])
def test_a_saved_run_reopens_whole(two_rings, tmp_path, name):
    stack, inner, outer = two_rings
    cine, path = Cine(stack, (None, 0.5, 0.5)), tmp_path / name
    first = track_ridges(cine, inner.seed, params={"motion_px": 3})
    painted = first.labels.copy()
    painted[6, 0] = outer.truth[6]
    result = correct_ridges(first, cine, painted)
    assert cinetrack.write(path, result, like=cine) == [path, ridge_record_path(path)]

    again = read_ridges(path, like=cine)
    for array in "labels", "probability", "identities", "doubt":
        assert np.array_equal(getattr(again, array), getattr(result, array))
    assert list(again.table()[1]) == list(result.table()[1])
    assert (again.params, again.summary()) == (result.params, result.summary())
    assert np.array_equal(correct_ridges(again, cine, forget=[6]).labels, first.labels)
    with pytest.raises(CinetrackError, match="other images"):
        read_ridges(path, like=Cine(stack + 1))


def test_a_record_that_is_damaged_or_stale_is_not_believed(rings, tmp_path):
    result, path = track_ridges(rings.stack, rings.seed), tmp_path / "run.nii"
    _, record = cinetrack.write(path, result)
    assert np.array_equal(read_ridges(path).labels, result.labels)
    record.write_bytes(record.read_bytes()[:-200])
    with pytest.raises(CinetrackError, match="damaged"):
        read_ridges(path)
    cinetrack.write(path, rings.seed, overwrite=True)
    with pytest.raises(CinetrackError, match="no run of ridges"):
        read_ridges(path)


def test_a_loop_that_was_cut_open_closes_when_its_ends_meet(scalp, f_of):
    """The scalp shrinks towards the vertex, where an arc of fixed length would lap itself."""
    result = track_ridges(scalp.stack, scalp.seed, scalp.spacing_mm)
    painted = result.labels.copy()
    painted[5, :40] = 0
    result = correct_ridges(result, scalp.stack, painted)
    assert {curve.identity for curve in result.curves} == {1}
    assert result.curves[-1].closed
    assert f_of(result.labels[-6:], scalp.truth[-6:]) > 0.99
