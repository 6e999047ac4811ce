"""How a solver meets the passes."""

from dataclasses import dataclass
from typing import Protocol

from cinetrack.cine import Array
from cinetrack.threads import NO_SPARE, SpareThreads
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.state import ESTIMATE
from cinetrack.tracking.windows import Window


@dataclass(frozen=True)
class Setup:
    """What all the passes of a slice share."""

    params: TrackParams
    frame_count: int
    cyclic: bool
    spare: SpareThreads = NO_SPARE
    #: The rows of the front that become the outlines: the estimate, or one of its ingredients.
    recorded: int = ESTIMATE


@dataclass(frozen=True)
class Leg:
    """Outlines (steps, 2, points) with the same loops on successive frames, and their reports."""

    outlines: Array
    starts: Array
    reports: Array


class Solver(Protocol):
    """Carries the front of one pass from frame to frame, in a window's coordinates."""

    def afresh(self) -> "Solver":
        """One for a pass that takes over from this one's. It remembers only the anchor."""

    def prepare(self, window: Window) -> None:
        """Work out what the passes in `window` share, before they run side by side."""

    def advance(
        self, front: Array, starts: Array, window: Window, frames: range
    ) -> tuple[Leg, Array, Array]:
        """Take a front that lies on `frames[0]` to `frames[1]`, and on through as many as suit.

        Returns the steps taken, and the front and starts to go on from. `front` may be changed.
        """
