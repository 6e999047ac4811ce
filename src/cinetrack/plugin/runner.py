"""Runs long work in a napari worker, with progress, Cancel and readable errors."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from magicgui.widgets import ProgressBar, PushButton
from napari.qt.threading import FunctionWorker
from qtpy.QtCore import QEventLoop, Qt, QTimer

from cinetrack import CinetrackError, Progress
from cinetrack.plugin.qt.controls import Column, Paragraph, button, row, still_exists
from cinetrack.progress import silent

_log = logging.getLogger(__name__)

#: Each report repaints the window, which takes time from the work. Most work ends before the first.
_FIRST_REPORT_MS, _REPORT_EVERY_MS = 300, 100
#: How long the window waits for brief work.
_WAITED_S = 0.08

# One thread keeps writes in order, and Python waits for it even if a script does not.
_writes = ThreadPoolExecutor(1, thread_name_prefix="cinetrack-write")


class Cancelled(CinetrackError):
    """What `Job.wait` raises for a job that was stopped."""


@dataclass(frozen=True)
class Work:
    """One run of a widget."""

    #: Called in another thread with `progress=`, so it must not touch a layer or a widget.
    run: Callable[..., Any]
    #: Called in the main thread with what `run` returned. It returns the message to show.
    show: Callable[[Any], str]
    #: The layers that `show` needs; deleting one of them cancels the run.
    layers: Sequence[Any] = ()


class Job:
    """A run that was started. The window stays alive while it goes on."""

    def __init__(self) -> None:
        self.done = False
        self._progress = Progress(0, 0)
        self._work: Work | None = None
        self._worker: Any = None
        self._result: Any = None
        self._error: BaseException | None = None
        self._waiting: list[QEventLoop] = []

    def wait(self) -> Any:
        """Return the result once it is shown, or raise the run's error."""
        if not self.done:
            self._waiting.append(QEventLoop())
            self._waiting[-1].exec()
        if not self.done:
            raise Cancelled("The application closed before the run ended.")
        if self._error is not None:
            raise self._error
        return self._result

    def _run(self, run: Callable[..., Any]) -> tuple[Any, Exception | None]:
        """In the worker. An error is returned, since napari would show it with a traceback."""

        def report(progress: Progress) -> None:
            worker = self._worker
            # napari asks its workers to stop when the application quits.
            if worker is None or worker.abort_requested:
                raise Cancelled("The run was cancelled.")
            self._progress = progress

        try:
            return run(progress=report), None
        except Exception as error:
            return None, error

    def _end(self, result: Any = None, error: BaseException | None = None) -> None:
        self.done, self._result, self._error = True, result, error
        # They hold the images and the layers, which must be free to go.
        self._work = self._worker = None
        for loop in self._waiting:
            loop.quit()


class Runner(Column):
    """A progress bar, Cancel and a message, for one job at a time."""

    def __init__(self) -> None:
        self.bar = ProgressBar()
        self.cancel_button = button("Cancel", self.cancel)
        self.message = Paragraph()
        self._progress = row(self.bar, self.cancel_button)
        self.job: Job | None = None
        self.preparing = False
        #: Whether it tells only how a job ended, for work that nobody waits for.
        self.is_quiet = False
        super().__init__(self.message, self._progress)
        self.bar.native.setTextVisible(False)
        self._progress.native.hide()
        self._reporting = QTimer(self.native)
        self._reporting.timeout.connect(self._report)

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job._work is not None

    def start(self, prepare: Callable[[], Work], *, is_brief: bool = False) -> Job:
        """Start the work that `prepare` returns, in place of any that is still going.

        Progress is shown only if the work goes on. The window waits a moment for work that
        `is_brief` as a rule, so that it is painted once and with the result.
        """
        self.abandon()
        job = Job()
        self.preparing = True
        try:
            work = prepare()
        except Exception as error:
            self.job = job
            self._finish(job, error=error)
            return job
        finally:
            self.preparing = False
        self.job, job._work = job, work
        if not self.is_quiet:
            self._reporting.start(_FIRST_REPORT_MS)
        # Not `create_worker`: napari's list of tasks would keep the worker for good.
        job._worker = worker = FunctionWorker(_once(job._run, work.run))
        worker.returned.connect(_once(self._deliver, job))
        returned = threading.Event()
        worker.returned.connect(lambda _: returned.set(), Qt.ConnectionType.DirectConnection)
        worker.start()
        returned.wait(_WAITED_S * is_brief)
        return job

    def cancel(self, reason: str = "Cancelled. Nothing was changed.") -> None:
        if self.job is not None and self.busy:
            self.abandon()
            self._finish(self.job, reason)

    def abandon(self) -> None:
        """Stop the job without touching the interface, which may be gone."""
        if self.job is not None and self.busy:
            self.job._end(error=Cancelled("The run was cancelled."))

    def cancel_if_it_needs(self, layer: Any) -> None:
        work = self.job._work if self.job else None
        if work is not None and any(layer is needed for needed in work.layers):
            self.cancel(f"Stopped, because the layer '{layer.name}' was deleted or replaced.")

    def attempt(self, action: Callable[[], str | None]) -> None:
        """Do something quick in the main thread, and show its message or its error."""
        self.message.say("")
        try:
            if message := action():
                self.message.say(message)
        except Exception as error:
            self.message.say(_readable(error), error=True)

    def button(self, text: str, action: Callable[[], str | None], tooltip: str = "") -> PushButton:
        """A button that attempts `action`."""
        return button(text, lambda: self.attempt(action), tooltip)

    def _report(self) -> None:
        if self.job is not None and self.busy:
            done, total, message = self.job._progress
            # A total of 0 would animate the bar, and repaint the window all the while.
            self.bar.native.setRange(0, max(total, 1))
            self.bar.native.setValue(done)
            self.message.say(message or "Working…")
            self._progress.native.show()
            self._reporting.setInterval(_REPORT_EVERY_MS)

    def _deliver(self, job: Job, outcome: tuple[Any, Exception | None]) -> None:
        if not still_exists(self):
            self.abandon()
        if (work := job._work) is None:
            return
        (result, error), message = outcome, ""
        # Showing may delete a layer or start another run, neither of which can stop this one now.
        job._work = None
        if error is None:
            try:
                message = work.show(result)
            except Exception as fault:
                error = fault
        self._finish(job, message, result, error)

    def _finish(
        self, job: Job, message: str = "", result: Any = None, error: Exception | None = None
    ) -> None:
        if still_exists(self) and (job is self.job or error is not None):
            self._reporting.stop()
            self._progress.native.hide()
            self.message.say(message if error is None else _readable(error), error=bool(error))
        if not job.done:
            job._end(result, error)


class Saver(Runner):
    """A runner of writes. Each one that is started is finished, in the order of starting."""

    def __init__(self) -> None:
        super().__init__()
        self.cancel_button.native.hide()

    def start(self, prepare: Callable[[], Work], *, is_brief: bool = False) -> Job:
        def queued() -> Work:
            work = prepare()
            written = _writes.submit(work.run, progress=silent)
            return replace(work, run=lambda progress: written.result())

        return super().start(queued, is_brief=is_brief)

    def abandon(self) -> None:
        """A write is never given up."""


def _once(function: Callable[..., Any], first: Any) -> Callable[..., Any]:
    """A `partial` that lets go when called: PySide keeps some workers and slots for good."""
    pending = [partial(function, first)]
    return lambda *others: pending.pop()(*others)


def _readable(error: Exception) -> str:
    if isinstance(error, CinetrackError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Crop the image or close other layers."
    _log.error("A widget's run failed.", exc_info=error)
    return f"This failed unexpectedly ({type(error).__name__}: {error}). The log has the details."
