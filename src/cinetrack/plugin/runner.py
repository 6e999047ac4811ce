"""Runs long work in a napari worker, with progress, Cancel and readable errors."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from threading import Event
from typing import Any

from magicgui.widgets import Container, ProgressBar, Widget
from napari.qt.threading import create_worker
from qtpy.QtCore import QEventLoop

from cinetrack.errors import CinetrackError
from cinetrack.plugin.controls import Note, button, row, still_exists
from cinetrack.progress import Progress, Steps

_log = logging.getLogger(__name__)

# Each report repaints the window, which takes time from the work.
_REPORT_EVERY_S = 0.1


class Cancelled(CinetrackError):
    """What `Job.wait` raises for a job that was stopped."""


@dataclass(frozen=True)
class Work:
    """One run of a widget.

    Attributes
    ----------
    steps
        Advanced in another thread, so it must not touch a layer or a widget.
    show
        Called in the main thread with what `steps` returned. It returns the message to show.
    layers
        The layers that `show` needs; deleting one of them cancels the run.
    """

    steps: Steps[Any]
    show: Callable[[Any], str]
    layers: Sequence[Any] = ()


class Job:
    """A run that was started. The window stays alive while it goes on."""

    def __init__(self) -> None:
        self.done = False
        self._stopped = Event()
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

    def _end(self, result: Any = None, error: BaseException | None = None) -> None:
        self.done, self._result, self._error = True, result, error
        self._stopped.set()
        for loop in self._waiting:
            loop.quit()


class Runner(Container[Widget]):
    """A progress bar, Cancel and a message, for one job at a time.

    A runner of work that cannot be stopped halfway, such as a write, is not `cancellable`.
    """

    def __init__(self, *, cancellable: bool = True) -> None:
        self.bar = ProgressBar()
        self.cancel_button = button("Cancel", self.cancel)
        self.message = Note()
        self._progress = row(self.bar, self.cancel_button) if cancellable else row(self.bar)
        self.job: Job | None = None
        self.preparing = False
        self._layers: Sequence[Any] = ()
        super().__init__(widgets=[self.message, self._progress], labels=False)
        self.margins = (0, 0, 0, 0)
        self.bar.native.setTextVisible(False)
        self._progress.native.hide()

    @property
    def busy(self) -> bool:
        return self.job is not None and not self.job.done

    def start(self, prepare: Callable[[], Work]) -> Job:
        """Start the work that `prepare` returns, in place of any that is still going."""
        self.abandon()
        job = self.job = Job()
        self.preparing = True
        try:
            work = prepare()
        except Exception as error:
            self._fail(job, error)
            return job
        finally:
            self.preparing = False
        self._layers = work.layers
        self._report(job, Progress(0, 0, "Working…"))
        self._progress.native.show()
        worker = create_worker(_guarded, work.steps, job._stopped, _start_thread=False)
        worker.yielded.connect(lambda progress: self._report(job, progress))
        worker.returned.connect(lambda outcome: self._deliver(job, work, outcome))
        # napari aborts its workers when the window closes.
        worker.aborted.connect(lambda: None if job.done else self.abandon())
        worker.start()
        return job

    def cancel(self, reason: str = "Cancelled. Nothing was changed.") -> None:
        if self.busy:
            self.abandon()
            self._progress.native.hide()
            self.message.say(reason)

    def abandon(self) -> None:
        """Stop the job without touching the interface, which may be gone."""
        self._layers = ()
        if self.job is not None and not self.job.done:
            self.job._end(error=Cancelled("The run was cancelled."))

    def cancel_if_it_needs(self, layer: Any) -> None:
        if any(layer is needed for needed in self._layers):
            self.cancel(f"Stopped, because the layer '{layer.name}' was deleted.")

    def attempt(self, action: Callable[[], str | None]) -> None:
        """Do something quick in the main thread, and show its message or its error."""
        try:
            message = action()
        except Exception as error:
            self.message.say(_readable(error), error=True)
        else:
            if message is not None:
                self.message.say(message)

    def _is_wanted(self, job: Job) -> bool:
        if not still_exists(self):
            self.abandon()
        return not job.done

    def _report(self, job: Job, progress: Progress) -> None:
        if self._is_wanted(job):
            # A total of 0 would animate the bar, and repaint the window all the while.
            self.bar.native.setRange(0, max(progress.total, 1))
            self.bar.native.setValue(progress.done)
            self.message.say(progress.message or "Working…")

    def _deliver(self, job: Job, work: Work, outcome: tuple[Any, Exception | None]) -> None:
        if not self._is_wanted(job):
            return
        result, error = outcome
        self._layers = ()
        if error is not None:
            self._fail(job, error)
            return
        try:
            message = work.show(result)
        except Exception as fault:
            self._fail(job, fault)
            return
        self._progress.native.hide()
        self.message.say(message)
        job._end(result)

    def _fail(self, job: Job, error: Exception) -> None:
        self._progress.native.hide()
        self.message.say(_readable(error), error=True)
        job._end(error=error)


def in_one_step(function: Callable[[], Any]) -> Steps[Any]:
    """A call that reports no progress of its own, as steps."""
    yield Progress(0, 0)
    return function()


def _guarded(steps: Steps[Any], stopped: Event) -> Steps[tuple[Any, Exception | None]]:
    """Return (result, error), because napari's worker never finishes after a RuntimeError."""
    reported = time.monotonic()
    try:
        with closing(steps):
            while not stopped.is_set():
                progress = next(steps)
                if time.monotonic() - reported > _REPORT_EVERY_S:
                    reported = time.monotonic()
                    yield progress
    except StopIteration as end:
        return end.value, None
    except Exception as error:
        return None, error
    return None, None


def _readable(error: Exception) -> str:
    if isinstance(error, CinetrackError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Crop the image or close other layers."
    _log.error("A widget's run failed.", exc_info=error)
    return f"This failed unexpectedly ({type(error).__name__}: {error}). The log has the details."
