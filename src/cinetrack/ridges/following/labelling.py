"""What is found on a frame, and what the two ways of following have in common."""

from dataclasses import dataclass, field
from typing import Protocol

from cinetrack.cine import Array
from cinetrack.ridges.filters import Filtered
from cinetrack.ridges.following.chains import NO_CHAINS, Chains
from cinetrack.ridges.following.seeds import Drawing
from cinetrack.ridges.points import CHANCE

#: A contour that vanishes is looked for on this many more frames.
MOST_MISSED_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Labelling:
    """A frame's contours, one point to a pixel, and the crests that were turned down."""

    chains: Chains = NO_CHAINS
    #: How many points there should be, going by the frame before.
    expected: int = 0
    rejected: Array = field(default_factory=lambda: NO_CHAINS.points)

    @property
    def doubt(self) -> float:
        """The share of the ridges that is likely to be wrong or lost."""
        points = max(self.expected, len(self.chains.points))
        return 1 - float(self.chains.points[:, CHANCE].sum()) / points if points else 0.0

    @classmethod
    def of_correction(cls, drawing: Drawing) -> "Labelling":
        """What the user has said is true, and so is certain."""
        points = drawing.chains.points.copy()
        points[:, CHANCE] = 1
        return cls(drawing.chains.with_points(points))


class Follower(Protocol):
    """One pass through a stack."""

    #: One for each step so far. A step may revise the one before it.
    found: list[Labelling]

    def step(self, frame: Filtered, drawing: Drawing | None) -> None:
        """Label the next frame, on which there may be a drawing."""
