import numpy as np
import pytest
from napari.layers import Labels

from cinetrack.anchors import Anchors
from cinetrack.axes import Axes
from cinetrack.cine import Geometry
from cinetrack.plugin.layers import RESULT
from cinetrack.plugin.store import store_of
from cinetrack.plugin.strokes import current_result
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.result import TrackResult

SHAPE = (4, 2, 16, 16)
AXES = Axes("TZYX")


def squares(shift=0):
    """Labels 1 and 2 on every plane."""
    labels = np.zeros(SHAPE, np.uint8)
    labels[..., 2:6, 2 + shift : 6 + shift], labels[..., 10:14, 2 + shift : 6 + shift] = 1, 2
    return labels


def run_giving(labels, anchors):
    doubt, geometry = np.zeros(SHAPE[:2]), Geometry(SHAPE)
    return TrackResult(labels, doubt, geometry, anchors, "srs", "cardiac", TrackParams(), True)


@pytest.fixture
def layer(qapp):
    seed = squares()
    seed[1:] = 0
    layer = Labels(squares(), metadata={RESULT: run_giving(squares(), Anchors.from_labels(seed))})
    layer.brush_size = 1
    return layer


def test_a_stroke_anchors_only_the_labels_that_it_touches(layer, qtbot):
    store = store_of(layer, AXES)
    layer.paint((2, 1, 6, 3), 1)
    qtbot.waitUntil(lambda: store.untracked == [(2, 1)])
    assert store.anchors.known(2, 1) == {1}
    assert np.array_equal(store.anchors.pixels(2, 1) == 1, layer.data[2, 1] == 1)
    layer.paint((3, 0, 10, 3), 1)
    qtbot.waitUntil(lambda: store.anchors.known(3, 0) == {1, 2})


def test_strokes_made_with_no_widget_open_are_anchors(layer):
    layer.paint((2, 1, 6, 3), 1)
    layer.data[3, 0][layer.data[3, 0] == 2] = 0
    for anchors in (
        current_result(layer.data, layer.metadata).anchors,
        store_of(layer, AXES).anchors,
    ):
        assert (anchors.known(2, 1), anchors.known(3, 0)) == ({1}, {2})
        assert not anchors.pixels(3, 0).any()


def test_undo_takes_back_the_anchor_even_after_another_run(layer):
    store = store_of(layer, AXES)
    layer.paint((2, 1, 6, 3), 1)
    store.mark_absent(3, 0, 2)
    store.show(run_giving(layer.data.copy(), store.anchors))
    layer.undo()
    assert store.anchors.frames == [0, 2]
    layer.undo()
    assert store.anchors.frames == [0]
    assert np.array_equal(layer.data, squares())
    layer.redo()
    assert store.anchors.known(2, 1) == {1}
    assert layer.data[2, 1, 6, 3] == 1


def test_a_run_leaves_alone_what_was_painted_while_it_ran(layer):
    store = store_of(layer, AXES)
    late = run_giving(squares(shift=1), store.anchors)
    layer.paint((2, 1, 8, 8), 1)
    with layer.block_history():  # The mouse button is still down.
        layer.paint((3, 0, 8, 8), 2)
        store.show(late)
    assert (layer.data[2, 1, 8, 8], layer.data[3, 0, 8, 8]) == (1, 2)
    assert store.untracked == [(2, 1), (3, 0)]
    assert np.array_equal(layer.data[1], squares(shift=1)[1])


def test_erasing_a_drawn_outline_does_not_call_it_absent(qapp):
    layer = Labels(np.zeros(SHAPE, np.uint8))
    store = store_of(layer, AXES)
    layer.paint((1, 0, 8, 8), 1)
    layer.fill((1, 0, 8, 8), 0)
    store.catch_up()
    assert store.anchors.planes == {}


def test_strokes_from_before_the_store_can_be_undone_and_redone(qapp):
    layer = Labels(np.zeros(SHAPE, np.uint8))
    layer.paint((1, 0, 8, 8), 1)
    store = store_of(layer, AXES)
    layer.paint((1, 0, 9, 9), 2)
    layer.undo()
    assert store.anchors.label_numbers == [1]
    layer.undo()
    assert (store.anchors.frames, layer.data.any()) == ([], False)
    layer.redo()
    assert (store.anchors.frames, layer.data[1, 0, 8, 8]) == ([1], 1)


def test_the_metadata_knows_of_an_absence_that_changes_no_pixel(layer):
    store = store_of(layer, AXES)
    lost = squares()
    lost[2, 0] = 0
    store.show(run_giving(lost, store.anchors))
    store.mark_absent(2, 0, 1)
    assert current_result(layer.data, layer.metadata).anchors.known(2, 0) == {1}
