from dataclasses import replace

import numpy as np
import pytest

from cinetrack import Anchors, Case, Geometry
from cinetrack.plugin.workspace.tags import retag, tag_of
from cinetrack.plugin.workspace.workspace import Workspace

SHAPE = (4, 2, 16, 16)


def squares(shift=0):
    """Labels 1 and 2 on every plane."""
    labels = np.zeros(SHAPE, np.uint8)
    labels[..., 2:6, 2 + shift : 6 + shift], labels[..., 10:14, 2 + shift : 6 + shift] = 1, 2
    return labels


def run_giving(labels, anchors):
    return replace(Case.drawn(labels, Geometry(SHAPE)), anchors=anchors, run_anchors=anchors)


@pytest.fixture
def editor_of(model):
    image = model.add_image(squares() * 1.0)
    return lambda layer: Workspace.of(model).editor(layer, image)


@pytest.fixture
def blank(model, editor_of):
    return model.add_labels(np.zeros(SHAPE, np.uint8))


@pytest.fixture
def layer(model, editor_of):
    seed = squares()
    seed[1:] = 0
    layer = model.add_labels(squares())
    retag(layer, case=run_giving(squares(), Anchors.from_labels(seed)))
    layer.brush_size = 1
    return layer


def test_a_stroke_anchors_only_the_labels_that_it_touches(layer, editor_of, qtbot):
    editor = editor_of(layer)
    layer.paint((2, 1, 6, 3), 1)
    qtbot.waitUntil(lambda: editor.case.untracked == [(2, 1)])
    assert editor.case.anchors.known(2, 1) == {1}
    assert np.array_equal(editor.case.anchors.pixels(2, 1) == 1, layer.data[2, 1] == 1)
    layer.paint((3, 0, 10, 3), 1)
    qtbot.waitUntil(lambda: editor.case.anchors.known(3, 0) == {1, 2})


def test_strokes_made_with_no_widget_open_are_anchors(layer, editor_of):
    layer.paint((2, 1, 6, 3), 1)
    layer.data[3, 0][layer.data[3, 0] == 2] = 0
    anchors = editor_of(layer).case.anchors
    assert (anchors.known(2, 1), anchors.known(3, 0)) == ({1}, {2})
    assert not anchors.pixels(3, 0).any()


def test_undo_takes_back_the_anchor_even_after_another_run(layer, editor_of):
    editor = editor_of(layer)
    layer.paint((2, 1, 6, 3), 1)
    editor.mark_absent(3, 0, 2)
    editor.show_run(run_giving(layer.data.copy(), editor.case.anchors))
    layer.undo()
    assert editor.case.anchors.frames == [0, 2]
    layer.undo()
    assert editor.case.anchors.frames == [0]
    assert np.array_equal(layer.data, squares())
    layer.redo()
    assert editor.case.anchors.known(2, 1) == {1}
    assert layer.data[2, 1, 6, 3] == 1


def test_a_run_leaves_alone_what_was_painted_while_it_ran(layer, editor_of):
    editor = editor_of(layer)
    late = run_giving(squares(shift=1), editor.case.anchors)
    layer.paint((2, 1, 8, 8), 1)
    with layer.block_history():  # The mouse button is still down.
        layer.paint((3, 0, 8, 8), 2)
        editor.show_run(late)
    assert (layer.data[2, 1, 8, 8], layer.data[3, 0, 8, 8]) == (1, 2)
    assert editor.case.untracked == [(2, 1), (3, 0)]
    assert np.array_equal(layer.data[1], squares(shift=1)[1])


def test_erasing_a_drawn_outline_does_not_call_it_absent(blank, editor_of):
    layer = blank
    editor = editor_of(layer)
    layer.paint((1, 0, 8, 8), 1)
    layer.fill((1, 0, 8, 8), 0)
    editor.catch_up()
    assert editor.case.anchors.planes == {}


def test_strokes_from_before_the_editor_can_be_undone_and_redone(blank, editor_of):
    layer = blank
    layer.paint((1, 0, 8, 8), 1)
    editor = editor_of(layer)
    layer.paint((1, 0, 9, 9), 2)
    layer.undo()
    assert editor.case.anchors.label_numbers == [1]
    layer.undo()
    assert (editor.case.anchors.frames, layer.data.any()) == ([], False)
    layer.redo()
    assert (editor.case.anchors.frames, layer.data[1, 0, 8, 8]) == ([1], 1)


def test_the_metadata_knows_of_an_absence_that_changes_no_pixel(layer, editor_of):
    editor = editor_of(layer)
    lost = squares()
    lost[2, 0] = 0
    editor.show_run(run_giving(lost, editor.case.anchors))
    editor.mark_absent(2, 0, 1)
    assert tag_of(layer).case.anchors.known(2, 0) == {1}


def test_a_run_does_not_bring_back_a_verdict_that_has_lapsed(layer, editor_of):
    editor = editor_of(layer)
    retag(layer, case=(accepted := editor.case.reviewed("accepted")))
    editor.show_run(accepted)
    assert editor.case.review.status == "accepted"
    editor.mark_absent(2, 0, 1)
    editor.show_run(accepted)
    assert editor.case.review.status == "unreviewed"
