"""The lock on a folder of results: held by a batch while it runs, and by a review as it saves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import writing

_LOCK_NAME = ".cohort.lock"


@contextmanager
def sole_use_of(out: Path, wait_s: float, refusal: str) -> Iterator[None]:
    """The system holds the lock for this process, so a kill frees it and its file means nothing."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(out / _LOCK_NAME).acquire(wait_s)
        except Timeout:
            raise CinetrackError(refusal) from None
    with held:
        yield
