"""Cases made ready to be looked at, the next of them while the reader looks at this one."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.checks import risks_among
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.anchors import Place
from cinetrack.case import Case
from cinetrack.cohort.review import CohortReview, OpenCase
from cinetrack.errors import CinetrackError
from cinetrack.tracking.result import DOUBTFUL


class Ready(NamedTuple):
    """An open case with its main figures, if it has any."""

    opened: OpenCase
    found: Measurements | None


class ReadAhead:
    """Holds the one or two cases that may be asked for next, and no others."""

    def __init__(self, review: CohortReview) -> None:
        self.review = review
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="cinetrack-read")
        self._coming: dict[str, Future[Ready]] = {}

    def expect(self, *names: str | None) -> None:
        """Start to read these cases, and forget the others."""
        earlier, self._coming = self._coming, {}
        for name in dict.fromkeys(filter(None, names)):
            begun = earlier.pop(name, None)
            self._coming[name] = begun or self._pool.submit(self._read, name)
        for future in earlier.values():
            future.cancel()

    def take(self, name: str) -> Ready:
        """The case as it is saved now."""
        if (future := self._coming.pop(name, None)) is not None and not future.cancel():
            ready = future.result()
            if not ready.opened.fault and self.review.is_current(ready.opened):
                return ready
        return self._read(name)

    def _read(self, name: str) -> Ready:
        opened = self.review.open(name)
        with suppress(CinetrackError):
            if opened.case and opened.cine:
                return Ready(opened, measure(opened.case, opened.cine, regional=False))
        return Ready(opened, None)


def place_to_check(case: Case, found: Measurements | None) -> Place:
    """The most doubtful plane, first among those that put the figures at risk.

    With nothing in doubt it is the middle of the outlines, at end systole.
    """
    doubt = np.where(case.doubt > DOUBTFUL, case.doubt, 0)
    at_stake = np.zeros(doubt.shape, bool)
    for risk in risks_among(found.warnings) if found else ():
        at_stake[np.ix_(risk.frames, risk.slices)] = True
    if (weight := doubt + at_stake).any():
        frame, z = np.unravel_index(weight.argmax(), weight.shape)
        return int(frame), int(z)
    shown = found.end_systole if found and found.end_systole is not None else 0
    outlined = np.flatnonzero(case.labels[shown].any(axis=(1, 2)))
    return shown, int(np.median(outlined)) if outlined.size else doubt.shape[1] // 2
