import gc
import threading
import weakref
from concurrent.futures import Future

import pytest
from qtpy.QtCore import Qt

from cinetrack.errors import CinetrackError
from cinetrack.plugin.runner import Cancelled, Runner, Work
from cinetrack.plugin.widgets.shared import compiling
from cinetrack.progress import Progress


class Endless:
    """Work that goes on until it is stopped."""

    def __init__(self):
        self.closed = threading.Event()

    def run(self, progress):
        try:
            while not self.closed.wait(0.005):
                progress(Progress(3, 10, "Slice 3"))
        finally:
            self.closed.set()


def failing(error):
    def run(progress):
        raise error

    return run


def test_work_runs_in_another_thread_and_is_shown_in_the_main_one(qapp):
    def run(progress):
        return threading.current_thread()

    runner = Runner()
    job = runner.start(lambda: Work(run, lambda _: threading.current_thread().name))
    assert runner.busy
    assert job.wait() is not threading.main_thread()
    assert runner.message.value == "MainThread"
    assert not runner.busy


def test_a_worker_that_qt_keeps_holds_nothing_of_its_work(qapp):
    runner, work = Runner(), Work(lambda progress: None, str)
    run, pending = weakref.ref(work.run), [work]
    del work
    job = runner.start(pending.pop)
    kept = job._worker
    job.wait()
    gc.collect()
    assert run() is None, kept


def test_cancel_stops_the_work_and_shows_no_result(qtbot):
    runner, endless, shown = Runner(), Endless(), []
    job = runner.start(lambda: Work(endless.run, shown.append))
    qtbot.waitUntil(lambda: runner.message.value == "Slice 3")
    assert (runner.bar.native.value(), runner.bar.native.maximum()) == (3, 10)
    qtbot.mouseClick(runner.cancel_button.native, Qt.MouseButton.LeftButton)
    with pytest.raises(Cancelled):
        job.wait()
    qtbot.waitUntil(endless.closed.is_set)
    assert shown == []
    assert runner.message.value.startswith("Cancelled")


def test_a_second_run_takes_the_place_of_the_first(qtbot):
    runner, endless = Runner(), Endless()
    first = runner.start(lambda: Work(endless.run, lambda _: "first"))
    qtbot.waitUntil(lambda: runner.message.value == "Slice 3")
    runner.start(lambda: Work(lambda progress: None, lambda _: "second")).wait()
    qtbot.waitUntil(endless.closed.is_set)
    assert runner.message.value == "second"
    with pytest.raises(Cancelled):
        first.wait()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (CinetrackError("The seed <b>is</b> empty."), "The seed <b>is</b> empty."),
        # napari's own worker never finishes after this one.
        (RuntimeError("lost"), "RuntimeError: lost"),
        (MemoryError(), "not enough memory"),
        (OSError(28, "No space left on device"), "No space left"),
    ],
)
def test_an_error_ends_the_run_and_is_shown_as_plain_text(qapp, error, message):
    runner = Runner()
    job = runner.start(lambda: Work(failing(error), str))
    with pytest.raises(type(error)):
        job.wait()
    assert message in runner.message.value
    assert runner.message.native.textFormat() == Qt.TextFormat.PlainText
    assert not runner.busy


def test_compiling_is_announced_and_a_run_that_waits_for_it_can_be_cancelled(qtbot, monkeypatch):
    compiled = Future()
    monkeypatch.setattr(compiling, "start_compiling", lambda: (compiled, True))
    note, runner = compiling.CompilingNotice(), Runner()
    assert "Compiling" in note.value
    job = runner.start(lambda: Work(compiling.once_compiled(failing(OSError())), str))
    qtbot.waitUntil(lambda: "compiler" in runner.message.value)
    runner.cancel()
    with pytest.raises(Cancelled):
        job.wait()
    compiled.set_result(None)
    qtbot.waitUntil(lambda: note.value == "")
