import numpy as np
import pytest

from cinetrack import Anchors, Cine, track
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
