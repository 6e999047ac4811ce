"""The order in which the frames of a stack are labelled, and how two passes become one."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count

from cinetrack.cine import Array
from cinetrack.progress import Progress, ProgressCallback
from cinetrack.ridges.filters import Filtered
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.chains import join
from cinetrack.ridges.following.labelling import Follower, Labelling
from cinetrack.ridges.following.seeds import Drawings
from cinetrack.ridges.stack import Stack

# A chain that runs within this distance of the other pass's, for this share of its length, is the
# same ridge.
_SAME_PX, _SAME_SHARE = 6.0, 0.3


@dataclass(frozen=True)
class Passes:
    """Runs followers from `start` over `frames`, as `filtered` shows them."""

    frames: Stack
    filtered: Callable[[Array], Filtered]
    start: Callable[[], Follower]
    threads: int
    progress: ProgressCallback

    def each_alone(self, drawings: Drawings) -> list[Labelling]:
        """Single-frame relaxation: every frame is the first."""
        labellings, order = [], range(len(self.frames))
        with closing(self.frames.map(self.filtered, order, self.threads)) as filtered:
            for index, frame in enumerate(filtered):
                (follower := self.start()).step(frame, drawings.get(index))
                labellings += follower.found
                self.progress(Progress(len(labellings), len(order), "Finding ridges"))
        return labellings

    def both_ways(self, drawings: Drawings, seeded: bool) -> list[Labelling]:
        """Forward from the first drawing, and back from the last; with no seed, from the ends."""
        frames = len(self.frames)
        first, last = (min(drawings), max(drawings)) if seeded else (0, frames - 1)
        orders = range(first, frames), range(last, -1, -1) if last else range(0)
        passes, done = [], count(1)
        for order in orders:
            follower = self.start()
            with closing(self.frames.map(self.filtered, order, self.threads)) as filtered:
                for index, frame in zip(order, filtered, strict=True):
                    follower.step(frame, drawings.get(index))
                    self.progress(Progress(next(done), sum(map(len, orders)), "Following ridges"))
            passes.append(dict(zip(order, follower.found, strict=True)))

        labellings, corrected = [], {index for index, it in drawings.items() if it.is_exact}
        for index in range(frames):
            # The pass that has come from the nearest drawing leads; or else, the longer one.
            source = min(drawings, key=lambda drawn: abs(drawn - index), default=frames - 1 - index)
            ranked = passes if source <= index else passes[::-1]
            lead, *others = (found[index] for found in ranked if index in found)
            before = max((drawn for drawn in drawings if drawn < index), default=None)
            after = min((drawn for drawn in drawings if drawn > index), default=None)
            if others and not corrected & {before, index, after}:
                lead = self._completed(lead, others[0])
            if source in corrected and not len(drawings[source].chains):
                lead = replace(lead, expected=0)  # The user has said that the ridges are gone.
            labellings.append(lead)
        return labellings

    def _completed(self, lead: Labelling, other: Labelling) -> Labelling:
        """`lead`, with the ridges that only the `other` pass has."""
        if not len(lead.chains):
            return other if len(other.chains) else lead
        theirs, ours, size = other.chains, lead.chains.points, self.frames.size
        is_near = grid.near(theirs.points, ours, size, _SAME_PX) >= 0
        added = theirs.select(theirs.mean(is_near) < _SAME_SHARE)
        added = added.cut(grid.near(added.points, ours, size, 1.5) < 0)
        return replace(lead, chains=join([lead.chains, added]))
