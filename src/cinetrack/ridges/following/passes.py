"""The order in which the frames of a stack are labelled."""

from contextlib import closing
from dataclasses import dataclass, replace

from cinetrack.progress import Progress, ProgressCallback
from cinetrack.ridges.filters import (
    Filtered,
    filter_frame,
    normalise,
)
from cinetrack.ridges.following.chains import NO_CHAINS, Chains
from cinetrack.ridges.following.labelling import UNLABELLED, Labeller, Labelling
from cinetrack.ridges.following.seeds import Drawing
from cinetrack.ridges.points import MOTION
from cinetrack.ridges.stack import Stack, read_ahead

# Crests somewhat under the threshold are kept, since they bridge the dim stretches of a ridge.
_FAINTEST_CREST = 0.7


@dataclass(frozen=True)
class Passes:
    """One run over a stack, which fills in `labellings`."""

    frames: Stack
    labeller: Labeller
    drawings: dict[int, Drawing]
    threads: int
    labellings: list[Labelling]
    progress: ProgressCallback

    def each_alone(self) -> None:
        """Single-frame relaxation."""

        def label(frame: int) -> Labelling:
            return self.labeller.alone(self._filtered(frame))

        count = len(self.frames)
        with closing(read_ahead(label, range(count), self.threads)) as labellings:
            for frame, labelling in enumerate(labellings):
                self.labellings[frame] = labelling
                self.progress(Progress(frame + 1, count, "Finding ridges"))

    def both_ways(self) -> None:
        """Run forward from the first drawing, then back from the last."""
        forward = range(min(self.drawings, default=0), len(self.frames))
        last = max(self.drawings, default=0)
        backward = range(last, -1, -1) if last else range(0)
        total = len(forward) + len(backward)
        self._pass(forward, 0, total)
        self._pass(backward, len(forward), total)

    def _pass(self, order: range, already_done: int, total: int) -> None:
        previous, before = UNLABELLED, None
        with closing(read_ahead(self._filtered, order, self.threads)) as filtered:
            current = next(filtered, None)
            for done, frame in enumerate(order, already_done + 1):
                assert current is not None
                after = next(filtered, None)
                if frame == 0 and not self.drawings:
                    previous = self.labeller.alone(current)
                else:
                    first, last = self._already_found(frame, current, order.step)
                    previous = self.labeller.follow(previous, (before, current, after), first, last)
                self.labellings[frame] = replace(previous, unseen=NO_CHAINS, strangers=NO_CHAINS)
                before, current = current, after
                self.progress(Progress(done, total, "Following ridges"))

    def _already_found(self, frame: int, filtered: Filtered, step: int) -> tuple[Chains, Chains]:
        """Contours on `frame` that outrank this pass's own, and contours that give way."""
        if step > 0:
            drawing = self.drawings.get(frame)
            return self.labeller.snap(drawing, filtered) if drawing else NO_CHAINS, NO_CHAINS
        forward = self.labellings[frame].chains
        turned = Chains(forward.points.copy(), forward.starts, forward.closed)
        turned.points[:, MOTION] *= -1
        nearest = min(self.drawings, key=lambda drawn: abs(drawn - frame))
        return (turned, NO_CHAINS) if nearest <= frame else (NO_CHAINS, turned)

    def _filtered(self, frame: int) -> Filtered:
        params = self.labeller.params
        pixels = normalise(self.frames[frame], params.polarity)
        return filter_frame(pixels, self.labeller.sigma, _FAINTEST_CREST * params.threshold)
