import numpy as np
import pytest
from scipy import ndimage

from cinetrack import Anchors, Cine, CinetrackError, measure, track


def areas(labels):
    return np.count_nonzero(labels, axis=(1, 2, 3))


@pytest.mark.parametrize("preset", ["cardiac", "video", "paper"])
def test_anchors_on_any_frames_come_back_exactly(make, preset):
    images, truth = make.discs(make.beat(20, 12))
    seed = make.only(truth, 5, 13)
    seed[13, 0, 3, 3] = 1
    result = track(Cine(images), seed, preset=preset)
    np.testing.assert_array_equal(result.labels[[5, 13]], seed[[5, 13]])
    assert make.dice(result.labels, truth).min() > 0.9
    assert result.doubt[[5, 13]].max() == 0 < result.doubt[9, 0]


def test_there_is_no_jump_beside_a_correction(make):
    images, truth = make.discs([15] * 21)
    seed = make.only(truth, 0)
    seed[10] = make.discs([18])[1][0]
    radii = np.sqrt(areas(track(Cine(images), seed, params={"cyclic": True}).labels) / np.pi)
    np.testing.assert_allclose(radii[[1, 9, 11, 20]], [15, 18, 18, 15], atol=0.3)
    assert np.abs(np.diff(radii)).max() < 1.2  # px, of the 3 that separate the anchors


def test_toward_an_absence_a_label_is_whole_and_then_gone(make):
    images, truth = make.discs([15] * 20)
    anchors = Anchors.from_labels(make.only(truth, 0)).with_absent(10, 0, 1)
    result = track(Cine(images), anchors, params={"cyclic": True})
    share = areas(result.labels) / areas(truth)
    assert share[7:14].max() == 0
    assert share[[1, 2, 18, 19]].min() > 0.97
    assert share[share > 0].min() > 0.97
    assert not result.notes


def test_a_label_that_a_whole_frame_lacks_altogether_is_tracked(heart, make):
    seed = heart.seed.copy()
    seed[8] = np.where(heart.truth[8] == 3, 3, 0)
    seed[9] = heart.truth[9] == 1
    labels = track(heart.cine, Anchors.whole_frames(seed)).labels
    np.testing.assert_array_equal(labels[seed > 0], seed[seed > 0])
    np.testing.assert_array_equal(labels[8] == 3, seed[8] == 3)
    for label in 1, 2, 3:
        assert make.dice(labels[8:10] == label, heart.truth[8:10] == label).min() > 0.85


def test_whole_frames_know_their_absences(heart):
    seed = heart.seed.copy()
    seed[8] = heart.truth[8]
    seed[8, 0] = 0
    assert track(heart.cine, seed).labels[8, 0].any()
    np.testing.assert_array_equal(track(heart.cine, Anchors.whole_frames(seed)).labels[8], seed[8])


def test_one_label_can_be_corrected_alone(heart, make):
    anchors = Anchors.from_labels(heart.seed).with_drawn(8, 1, heart.truth[8, 1], [3])
    labels = track(heart.cine, anchors).labels
    np.testing.assert_array_equal(labels[8, 1] == 3, heart.truth[8, 1] == 3)
    assert make.dice(labels == 2, heart.truth == 2).min() > 0.9


def test_a_wall_drawn_alone_places_its_cavity(heart):
    anchors = Anchors.from_labels(heart.seed).with_drawn(8, 1, heart.truth[8, 1], [2])
    labels = track(heart.cine, anchors).labels
    np.testing.assert_array_equal(labels[8, 1] == 2, heart.truth[8, 1] == 2)
    assert np.sum((labels[8, 1] == 3) != (heart.truth[8, 1] == 3)) <= 2


def test_a_wall_leaves_with_its_cavity_and_is_not_filled_in(heart):
    labels = track(heart.cine, Anchors.from_labels(heart.seed).with_absent(8, 0, 3)).labels
    assert set(np.unique(labels[8, 0])) == {0, 1}


def test_labels_have_no_gaps_and_the_ring_stays_closed(heart):
    for plane in track(heart.cine, heart.seed).labels.reshape(-1, *heart.cine.shape[2:]):
        assert (ndimage.binary_fill_holes(plane) == (plane > 0)).all()
        assert set(plane[ndimage.binary_dilation(plane == 3)]) == {2, 3}


def test_a_ring_alone_keeps_its_hole(heart, make):
    truth = (heart.truth == 2).astype(np.uint8)
    assert make.dice(track(heart.cine, make.only(truth, 0)).labels, truth).min() > 0.88


def test_a_second_run_does_only_the_changed_slice_and_gives_the_same(heart):
    first = track(heart.cine, heart.seed)
    anchors = first.anchors.with_drawn(8, 2, heart.truth[8, 2], [1, 2, 3])
    again = track(heart.cine, anchors, previous=first)
    reused = [old is new for old, new in zip(first.slice_tracks, again.slice_tracks, strict=True)]
    assert reused == [True, True, False, True]
    np.testing.assert_array_equal(again.labels, track(heart.cine, anchors).labels)


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        (np.zeros((3, 1, 9, 9), int), "seed is empty"),
        (np.ones((3, 1, 9, 8), int), "another grid"),
        (np.ones((9, 9), int), "have shape"),
        (np.full((3, 1, 9, 9), 0.5), "whole numbers"),
        (np.full((3, 1, 9, 9), np.nan), "whole numbers"),
        (np.full((3, 1, 9, 9), -1), "0 or more"),
        (np.full((3, 1, 9, 9), 1e30), "below"),
    ],
)
def test_bad_seeds_are_refused(seed, message):
    with pytest.raises(CinetrackError, match=message):
        track(Cine(np.zeros((3, 1, 9, 9))), seed)


def test_an_earlier_result_for_other_images_is_not_reused(make):
    still, drawn = make.discs([12] * 8)
    moving, truth = make.discs([12] * 8, [(39.7, 40.2 + 2 * t) for t in range(8)])
    seed = make.only(drawn, 0)
    labels = track(
        Cine(moving),
        seed,
        params={"cyclic": False},
        previous=track(Cine(still), seed, params={"cyclic": False}),
    ).labels
    assert make.dice(labels, truth).min() > 0.95


@pytest.mark.parametrize("in_place", [False, True])
def test_an_earlier_result_is_not_reused_when_only_the_odd_frames_have_changed(make, in_place):
    images, truth = make.discs([12] * 40)
    cine, seed, params = Cine(images), make.only(truth, 0), {"cyclic": False}
    earlier = track(cine, seed, params=params)
    changed = cine if in_place else Cine(images.copy())
    (images if in_place else changed.data)[1::2] = make.discs([13.5] * 20)[0]
    fresh = track(changed, seed, params=params).labels
    assert (fresh != earlier.labels).any()
    np.testing.assert_array_equal(
        track(changed, seed, params=params, previous=earlier).labels, fresh
    )


@pytest.mark.parametrize("absent", [5, 7])
@pytest.mark.parametrize("preset", ["cardiac", "video"])
def test_an_absence_that_the_images_show_brings_no_fade(make, preset, absent):
    images, truth = make.discs([0] * 8 + [12] * 12)
    result = track(
        Cine(images),
        Anchors.from_labels(make.only(truth, 14)).with_absent(absent, 0, 1),
        preset=preset,
    )
    np.testing.assert_allclose(areas(result.labels), areas(truth), rtol=0.03)
    assert not result.notes


def test_a_piece_on_only_one_anchor_is_not_pulled_to_another(make):
    (one, first), (other, second) = (
        make.discs([9] * 21, [centre] * 21, (90, 120)) for centre in ((20, 30), (65, 80))
    )
    seed = make.only(first, 0) | make.only(first | second, 20)
    labels = track(Cine(np.maximum(one, other)), seed, params={"cyclic": False}).labels
    assert np.sum(labels > (first | second), axis=(1, 2, 3)).max() < 10


def test_a_note_on_a_stack_names_its_slice(make):
    images, truth = (np.repeat(each, 2, axis=1) for each in make.discs([18] * 12))
    seed = make.only(truth, 0)
    seed[5, 1, 8, 8] = 1
    assert "mere dot on frame 5 of slice 1, beside" in track(Cine(images), seed).notes[0]


def test_a_stray_dot_is_pointed_out(make):
    images, truth = make.discs([18] * 12)
    seed = make.only(truth, 0)
    seed[5, 0, 8, 8] = 1
    note = track(Cine(images), seed).notes[0]
    assert "mere dot on frame 5, beside its outline on frame 0" in note
    assert (note.kind, note.label, note.frames, note.slices) == ("stray-stroke", 1, (5,), (0,))


@pytest.mark.parametrize("anchors_of", [Anchors.from_labels, Anchors.whole_frames])
@pytest.mark.parametrize("frame", [8, 17])
def test_a_dab_is_kept_and_named_but_moves_no_figure(heart, anchors_of, frame):
    seed = heart.seed.copy()
    y, x = np.argwhere(heart.truth[frame, 1] == 3).mean(axis=0).astype(int)
    seed[frame, 1, y : y + 3, x : x + 3] = 3
    clean, dabbed = (track(heart.cine, anchors_of(one)) for one in (heart.seed, seed))
    np.testing.assert_array_equal(dabbed.labels[frame, 1] == 3, seed[frame, 1] == 3)
    np.testing.assert_array_equal(*(np.delete(one.labels, frame, 0) for one in (clean, dabbed)))
    right, found = (measure(one, heart.cine) for one in (clean, dabbed))
    assert found.figures["lv_ef_percent"].value == pytest.approx(
        right.figures["lv_ef_percent"].value, abs=2
    )
    named = [(note.frames, note.slices) for note in found.warnings if note.kind == "stray-stroke"]
    assert named == [((frame,), (1,))]


def test_a_tiny_anchor_is_followed_where_the_images_bear_it_out(make):
    images, truth = make.discs(np.linspace(16, 2, 12))
    seed = make.only(truth, 0) + make.only(truth, 11)
    result = track(Cine(images), seed, preset="cardiac", params={"cyclic": False})
    assert not result.notes
    assert not result.slice_tracks[0].strays


@pytest.mark.parametrize("preset", ["video", "volume"])
def test_an_object_that_is_still_seen_stays_up_to_its_absence(make, preset):
    images, truth = make.discs([15] * 20)
    anchors = Anchors.from_labels(make.only(truth, 0)).with_absent(14, 0, 1)
    share = areas(track(Cine(images), anchors, preset=preset).labels) / areas(truth)
    np.testing.assert_allclose(share, np.arange(20) < 14, atol=0.1)
