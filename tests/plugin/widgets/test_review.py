import gc
import shutil
import weakref

import numpy as np
import pytest
from qtpy.QtCore import Qt

import cinetrack
from cinetrack import CinetrackError, CohortReview
from cinetrack.plugin import open_widget
from cinetrack.plugin.widgets.measure import MeasureWidget
from cinetrack.plugin.widgets.review import ReviewWidget
from cinetrack.plugin.widgets.track import TrackWidget


@pytest.fixture
def results(batch_results, tmp_path):
    return shutil.copytree(batch_results.parent, tmp_path / "project") / "results"


def test_one_key_accepts_and_a_rejection_asks_why(window, results, qtbot):
    widget = open_widget(window, "review")
    widget.run(results=results).wait()
    assert window.title.startswith("empty")

    def press(key, until):
        qtbot.waitUntil(lambda: widget.desk.accept_button.enabled)
        qtbot.keyClick(widget.canvases()[0], key)
        qtbot.waitUntil(until, timeout=60_000)

    press(Qt.Key.Key_N, lambda: "Type why" in widget.runner.message.value)
    qtbot.keyClicks(widget.desk.remark.native, "ok, no")
    qtbot.keyClick(widget.desk.remark.native, Qt.Key.Key_Return)
    second = widget.runner.job.wait().name
    open_widget(window, "track")
    assert window.canvas.overlays["cinetrack_review"].text.startswith(second)
    press(Qt.Key.Key_K, lambda: widget.current.name != second)
    widget.tabler.job.wait()
    verdicts = [(it.verdict, it.remark) for it in CohortReview(results).entries.values()]
    assert verdicts == [("rejected", "ok, no"), ("accepted", ""), ("unreviewed", "")]


def test_stepping_saves_corrections_frees_the_case_and_spares_other_layers(model, results, heart):
    mine = [model.add_image(heart.cine.data + 9, visible=False)]
    widget = ReviewWidget(model)
    widget.run(results=results, case="b").wait()
    mine.append(model.add_labels(heart.truth.copy()))
    pixels = weakref.ref(widget.layers.image.data)
    widget.layers.outlines.data[4, 1, 5:9, 5:9] = 3

    (results / "b/labels.nii.gz").rename(results / "moved")
    with pytest.raises(CinetrackError, match="changed elsewhere"):
        widget.go_to("001").wait()
    (results / "moved").rename(results / "b/labels.nii.gz")
    widget.go_to("001").wait()
    widget.tabler.job.wait()
    saved = cinetrack.read_case(results / "b/labels.nii.gz")
    assert (saved.labels[4, 1, 5:9, 5:9] == 3).all() and not saved.untracked
    assert widget.review.entries["b"].origin == "corrected" and not widget.workspace.unsaved()
    assert list(model.layers) == [*mine, widget.layers.image, widget.layers.outlines]
    assert not mine[0].visible and np.array_equal(mine[1].data, heart.truth)

    widget.go_to("empty").wait()
    gc.collect()
    assert pixels() is None
    widget.workspace.choose(mine[0])
    with pytest.raises(CinetrackError, match="not in view"):
        widget.reject()


def test_the_tick_in_measure_and_the_verdict_of_a_review_are_one(model, results):
    widget, measure = ReviewWidget(model), MeasureWidget(model)
    widget.run(results=results, case="b").wait()
    widget.desk.remark.value = "small"
    for is_ticked, status in (True, "accepted"), (False, "unreviewed"):
        measure.accept(is_ticked)
        widget.save().wait()
        for case in cinetrack.read_case(results / "b/labels.nii.gz"), measure.case():
            assert (case.review.status, case.review.remark) == (status, "small")
    widget.tabler.job.wait()


def test_a_verdict_outlasts_a_stroke_that_is_undone_and_a_run_that_changes_nothing(model, results):
    widget, track = ReviewWidget(model), TrackWidget(model)
    track.live.value = False
    widget.run(results=results, case="b").wait()
    widget.accept().wait()
    widget.go_to("b").wait()
    track.run().wait()
    assert widget.save().wait().review.status == "accepted"
    widget.layers.outlines.paint((4, 1, 6, 6), 3)
    assert widget.layers.case().review.status == "unreviewed"
    widget.layers.outlines.undo()
    assert widget.save().wait().review.status == "accepted"
    widget.tabler.job.wait()


def test_a_reader_is_told_that_the_stack_may_cut_the_heart_off(model, results, qtbot):
    widget = ReviewWidget(model)
    widget.run(results=results, case="b").wait()
    qtbot.waitUntil(lambda: "may cut off" in widget.desk.reasons.value, timeout=60_000)
