import dask.array
import numpy as np
import pytest

import cinetrack
from cinetrack import Anchors, Cine, CinetrackError, track

RADII = [13, 15, 17, 18, 17, 15, 13]


@pytest.fixture(scope="module")
def volume(make):
    """One frame of a barrel, its truth, and its middle slice as the seed."""
    images, truth = make.discs(RADII)
    cine = Cine(images.swapaxes(0, 1), (4.0, 1.0, 1.0))
    return cine, truth.swapaxes(0, 1), make.only(truth, 3).swapaxes(0, 1)


def test_one_slice_of_a_volume_gives_the_rest(make, volume):
    cine, truth, seed = volume
    result = track(cine, seed)
    assert (result.along, result.preset, result.cyclic) == ("slices", "volume", False)
    assert make.dice(result.labels[0], truth[0]).min() > 0.9
    assert (result.doubt.shape, result.doubt[0, 3], result.geometry.shape) == (
        (1, 7),
        0,
        cine.shape,
    )
    assert list(result.anchors.planes) == [(0, 3)]


def test_slices_are_tracked_just_as_frames_are_and_each_frame_on_its_own(volume):
    cine, truth, _ = volume
    images = np.concatenate([cine.data, cine.data, cine.data[:, :, ::-1]])
    seed = np.zeros(images.shape, np.uint8)
    seed[0, 3], seed[2, 1] = truth[0, 3], truth[0, 1, ::-1]
    result = track(
        Cine(dask.array.from_array(images)), seed, along="slices", params={"cyclic": True}
    )
    as_time = track(Cine(images.swapaxes(0, 1)), seed.swapaxes(0, 1), preset="volume")
    assert np.array_equal(result.labels, as_time.labels.swapaxes(0, 1))
    assert np.array_equal(result.doubt, as_time.doubt.T)
    assert result.labels.any(axis=(2, 3)).tolist() == [[True] * 7, [False] * 7, [True] * 7]


def test_a_correction_keeps_the_axis_and_spares_the_other_frames(volume, tmp_path):
    one, truth, seed = volume
    cine = Cine(np.concatenate([one.data] * 2))
    first = track(cine, np.concatenate([seed] * 2), along="slices")
    anchors = first.anchors.with_drawn(1, 6, truth[0, 2], [1])
    again = track(cine, anchors, previous=first)
    assert again.slice_tracks[0] is first.slice_tracks[0]
    assert np.array_equal(again.labels, track(cine, anchors, along="slices").labels)
    cinetrack.write(tmp_path / "a.nii", again)
    reopened = cinetrack.read_result(tmp_path / "a.nii", cine).track(cine)
    assert reopened.along == "slices" and np.array_equal(reopened.labels, again.labels)
    in_time = track(cine, anchors, along="time", previous=again)
    assert np.array_equal(in_time.labels, track(cine, anchors).labels)


def test_notes_speak_of_slices(volume):
    cine, _, seed = volume
    seed = seed.copy()
    seed[0, 6, 39:41, 39:41] = 1
    (note,) = (note for note in track(cine, seed).notes if note.kind == "stray-stroke")
    assert (note.frames, note.slices) == ((0,), (6,))
    assert "on slice 6, beside its outline on slice 3" in note


def test_slices_that_were_read_as_frames_are_tracked_as_a_volume(volume):
    cine, _, seed = volume
    frames, drawn = Cine(cine.data.swapaxes(0, 1), cine.spacing_mm), seed.swapaxes(0, 1)
    result = track(frames, drawn, along="slices")
    assert np.array_equal(result.labels.swapaxes(0, 1), track(cine, seed).labels)
    assert track(frames, drawn, previous=result).preset == "volume"


def test_a_run_that_adds_nothing_says_so(volume):
    cine, truth, seed = volume
    plane = Cine(cine.data[:, 3:4]), seed[:, 3:4]
    for (images, anchors), along, why in (
        ((cine, seed), "time", "the cine has one frame. To track along slices"),
        (plane, None, "the cine has one frame."),
        (plane, "slices", "the cine has one slice."),
        ((cine, Anchors.whole_frames(seed)), None, "not found on any slice but"),
    ):
        notes = track(images, anchors, along=along).notes
        assert [why in note for note in notes if note.kind == "only-the-seed"] == [True]
    with pytest.raises(CinetrackError, match="Choose from time, slices"):
        track(cine, truth, along="z")


def test_both_methods_are_compared_and_scored_by_slice(volume):
    cine, truth, seed = volume
    scores = cinetrack.compare(cine, seed, truth).scores["srs"].per_slice()
    assert list(scores) == list(range(7)) and scores[3].f == 1 > scores[0].f > 0.85


def test_a_round_lump_is_measured_and_is_no_ventricle(volume):
    cine, truth, seed = volume
    found = cinetrack.measure(track(cine, seed), cine)
    assert (found.roles, found.figures, found.curve_unit) == ({}, {}, "mL")
    assert found.curves[1][0] == pytest.approx(truth.sum() * 4 / 1000, rel=0.1)
