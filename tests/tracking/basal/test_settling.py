import numpy as np
import pytest

from benchmarks import cases
from benchmarks.base import ef_errors
from cinetrack import Anchors, Case, Cine, CinetrackError, measure, read_case, track, write
from cinetrack.phantoms.whole_heart import whole_heart
from cinetrack.tracking.result import DOUBTFUL


@pytest.mark.parametrize("order", [1, -1], ids=["base first", "apex first"])
@pytest.mark.parametrize(("label", "left"), [(1, {0, 2, 3}), (3, {0})])
def test_a_chamber_is_ended_where_it_leaves_the_top_slice(make, heart, label, left, order):
    result = track(Cine(make.with_atrium(heart, label)[:, ::order]), heart.seed[:, ::order])
    labels, doubt = result.labels[:, ::order], result.doubt[:, ::order]
    assert set(np.unique(labels[heart.end_systole, 0])) == left
    for plane in (labels[1, 0], labels[-1, 0], labels[heart.end_systole, 1]):
        assert set(np.unique(plane)) == {0, 1, 2, 3}
    assert doubt[heart.end_systole, 0] > DOUBTFUL
    note = result.notes[0]
    assert "base of the heart" in note
    assert (note.kind, note.label, note.slices) == ("left-at-base", 1, (0 if order == 1 else 3,))
    assert heart.end_systole in note.frames
    assert 0 not in note.frames


def test_a_chamber_that_stays_is_not_ended(heart):
    result = track(heart.cine, heart.seed)
    assert not result.notes
    assert result.doubt[:, 0].max() < DOUBTFUL


def test_the_user_overrules_the_base(make, heart):
    systole = heart.end_systole
    anchors = Anchors.from_labels(heart.seed).with_drawn(systole, 0, heart.truth[systole, 0], [1])
    assert (
        (track(Cine(make.with_atrium(heart, 1)), anchors).labels[:, 0] == 1).any(axis=(1, 2)).all()
    )


@pytest.fixture(scope="module")
def left(make, heart):
    """A run in which both ventricles leave the top slice."""
    cine = Cine(make.with_atrium(heart, 3), heart.cine.spacing_mm)
    return cine, track(cine, heart.seed)


def ejection_fraction(labels, cine):
    return measure(labels, cine).figures["lv_ef_percent"].value


def test_outlines_are_whole_or_absent_and_the_volume_has_no_step(heart, left):
    cine, result = left
    drawn, whole = (np.sum(one[:, 0] == 3, axis=(1, 2)) for one in (result.labels, heart.truth))
    np.testing.assert_array_equal(drawn > 0, result.shares[3][:, 0] > 0.5)
    np.testing.assert_array_equal(result.shares[2], result.shares[3])
    assert (drawn / whole)[drawn > 0].min() > 0.9
    shared, plain = (measure(one, cine).curves[3] for one in (result, result.labels))
    assert np.abs(np.diff(shared, 2)).max() < 0.6 * np.abs(np.diff(plain, 2)).max()
    assert shared.min() == pytest.approx(plain.min())


def test_it_leaves_when_the_slice_itself_shows_that(heart, left):
    cine, result = left
    late = cine.data.copy()
    late[:, 0] = np.roll(late[:, 0], 2, axis=0)
    gone, gone_late = (
        np.flatnonzero(run.shares[3][:, 0] < 0.5) for run in (result, track(Cine(late), heart.seed))
    )
    assert gone_late.mean() - gone.mean() == pytest.approx(2, abs=1)


@pytest.fixture(scope="module")
def partly_left():
    heart = whole_heart(size=128, frames=12, mapse_mm=12, tapse_mm=17, squeeze=0.2, views=())
    return heart, track(heart.cine, heart.seed)


def test_a_touch_on_the_way_leaves_the_valve_where_it_stops(partly_left):
    heart, result = partly_left
    share = result.shares[3][:, 2]
    frame = np.where(share > share.min() + 0.05, share, 1).argmin()
    assert 0.5 < share[frame] < 1
    anchors = result.anchors.with_drawn(frame, 2, result.labels[frame, 2], [2, 3])
    again = track(heart.cine, anchors, previous=result).shares[3][:, 2]
    assert (again[frame], again.min()) == pytest.approx((1, share.min()), abs=0.05)


def test_a_wall_that_is_drawn_open_leaves_with_its_cavity(heart, left):
    seed = heart.seed.copy()
    gap = seed[0, 0, : seed.shape[2] // 2, seed.shape[3] * 5 // 8 :]
    gap[gap == 2] = 0
    assert not track(left[0], seed).labels[heart.end_systole, 0].any()


def test_a_valve_that_stops_within_a_slice_leaves_its_share(partly_left):
    heart, result = partly_left
    for label in (1, 3):
        found, true = (one.shares[label][heart.end_systole, 1:] for one in (result, heart))
        # A quarter of a slice is two points of the ejection fraction.
        assert found.sum() == pytest.approx(true.sum(), abs=0.25)


def test_touching_up_any_frame_where_it_is_drawn_leaves_systole_alone(left):
    cine, result = left
    for frame in np.flatnonzero(result.shares[3][:, 0] > 0.5)[1:]:
        anchors = result.anchors.with_drawn(frame, 0, result.labels[frame, 0], [1, 2, 3])
        again = track(cine, anchors, previous=result)
        assert again.shares[3][frame, 0] == 1
        assert ejection_fraction(again, cine) == pytest.approx(
            ejection_fraction(result, cine), abs=1
        )


def test_shares_are_saved_and_exported(left, tmp_path):
    cine, result = left
    write(tmp_path / "run.nii.gz", result)
    saved, found = measure(read_case(tmp_path / "run.nii.gz", cine), cine), measure(result, cine)
    np.testing.assert_array_equal(saved.curves[3], found.curves[3])
    table = found.region_records.table()
    assert 0.5 < min(row[table.header.index("share")] for row in table.rows) < 1


def test_what_is_painted_counts_whole_before_it_is_tracked(heart, left):
    case, pixels = Case.of(left[1]), left[1].labels.copy()
    pixels[heart.end_systole, 0] = heart.truth[heart.end_systole, 0]
    assert case.with_strokes(pixels).shares[3][heart.end_systole, 0] == 1
    assert case.shares[3][heart.end_systole, 0] == 0


def test_given_shares_replace_the_estimate_and_outlast_a_correction(heart, left):
    cine, result = left
    shares = np.ones(cine.shape[:2])
    shares[5:9, 0] = 0.25
    told = track(cine, heart.seed, shares={3: shares}, previous=result)
    anchors = told.anchors.with_drawn(8, 2, heart.truth[8, 2], [3])
    for run in told, track(cine, anchors, previous=told):
        np.testing.assert_array_equal(run.shares[3], shares)
        np.testing.assert_array_equal((run.labels == 3).any(axis=(2, 3)), shares > 0.5)
    with pytest.raises(CinetrackError, match="from 0 to 1"):
        track(cine, heart.seed, shares={3: 2 * shares})


def test_given_shares_do_not_turn_the_estimate_back_on_for_other_chambers(heart, left):
    cine, shares = left[0], {3: np.ones(left[0].shape[:2])}
    result = track(cine, heart.seed, params={"end_at_base": False}, shares=shares)
    assert (result.labels[:, 0] == 1).any(axis=(1, 2)).all()


def test_a_chamber_drawn_in_systole_is_found_in_the_slice_that_it_enters(make, heart):
    seed = make.only(heart.truth, heart.end_systole)
    seed[:, 0][seed[:, 0] == 1] = 0
    result = track(Cine(make.with_atrium(heart, 1)), seed)
    assert make.dice(result.labels[:1, :1] == 1, heart.truth[:1, :1] == 1) > 0.8
    assert 1 not in result.labels[heart.end_systole, 0]
    assert result.doubt[0, 0] > DOUBTFUL
    assert [(note.kind, note.label) for note in result.notes] == [("entered-at-base", 1)]


def test_a_slice_that_was_merely_left_undrawn_is_not_entered(make, heart):
    seed = make.only(heart.truth, heart.end_systole)
    seed[:, 0] = 0
    assert not track(heart.cine, seed).labels[:, 0].any()


def test_real_right_ventricles_from_end_systole(data_dir):
    errors = []
    for case in (case for case in cases.acdc(data_dir) if case.whole_right_ventricle):
        seed = np.zeros_like(case.truth)
        seed[case.end_systole] = case.truth[case.end_systole]
        errors.append(ef_errors(case, track(case.cine, seed))[1])
    assert np.abs(errors).mean() < 10
