"""Compiles the kernels once, in the background, so that the first run does not seem to hang."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

from qtpy.QtCore import QTimer

from cinetrack import Progress
from cinetrack.plugin.qt.controls import Paragraph
from cinetrack.progress import ProgressCallback

MESSAGE = "Compiling the tracker for this computer. This happens once; you can work meanwhile."


@cache
def start_compiling() -> tuple[Future[None], bool]:
    """The warm-up, and whether it has to compile rather than just load."""
    from cinetrack.tracking.warmup import needs_compiling, warm_up

    slow = needs_compiling()
    pool = ThreadPoolExecutor(1, thread_name_prefix="cinetrack-compile")
    future = pool.submit(warm_up)
    pool.shutdown(wait=False)
    return future, slow


def once_compiled(run: Callable[..., Any]) -> Callable[..., Any]:
    """`run`, after a wait for the kernels that Cancel can end."""
    future, slow = start_compiling()

    def wait_and_run(progress: ProgressCallback) -> Any:
        began = time.monotonic()
        while wait([future], timeout=0.05).not_done:
            waited = f"Waiting for the compiler ({time.monotonic() - began:.0f} s)…"
            progress(Progress(0, 0, waited if slow else "Starting…"))
        return run(progress=progress)

    return wait_and_run


class CompilingNotice(Paragraph):
    """Starts the warm-up, and says so for as long as it compiles."""

    def __init__(self) -> None:
        super().__init__()
        self._future, slow = start_compiling()
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._clear_when_done)
        if slow and not self._future.done():
            self.say(MESSAGE)
            self._timer.start(250)

    def _clear_when_done(self) -> None:
        if self._future.done():
            self._timer.stop()
            self.say("")
