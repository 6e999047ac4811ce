"""The order in which the frames of a stack are labelled."""

from contextlib import closing
from dataclasses import replace
from itertools import count

from cinetrack.progress import Progress, ProgressCallback
from cinetrack.ridges.following.chains import NO_CHAINS, Chains
from cinetrack.ridges.following.labelling import UNLABELLED, Labeller, Labelling
from cinetrack.ridges.following.seeds import Drawings
from cinetrack.ridges.points import MOTION
from cinetrack.ridges.stack import Stack


def label_each_alone(
    frames: Stack, labeller: Labeller, threads: int, progress: ProgressCallback
) -> list[Labelling]:
    """Single-frame relaxation."""
    labellings, order = [], range(len(frames))
    work = frames.map(lambda frame: labeller.alone(labeller.filter(frame)), order, threads)
    with closing(work):
        for labelling in work:
            labellings.append(labelling)
            progress(Progress(len(labellings), len(frames), "Finding ridges"))
    return labellings


def label_both_ways(
    frames: Stack, labeller: Labeller, drawings: Drawings, threads: int, progress: ProgressCallback
) -> list[Labelling]:
    """Multiframe relaxation: forward from the first drawing, then back from the last."""
    first, last = min(drawings, default=0), max(drawings, default=0)
    forward, backward = range(first, len(frames)), range(last, -1, -1) if last else range(0)
    labellings, done = [UNLABELLED] * len(frames), count(1)
    for order in forward, backward:
        previous, before = UNLABELLED, None
        with closing(frames.map(labeller.filter, order, threads)) as filtered:
            current = next(filtered, None)
            for frame in order:
                assert current is not None
                after = next(filtered, None)
                found = NO_CHAINS, NO_CHAINS
                if order is backward:
                    found = _found_going_forward(labellings[frame].chains, frame, drawings)
                elif frame in drawings:
                    found = labeller.snap(drawings[frame], current), NO_CHAINS
                if frame == 0 and not drawings:
                    previous = labeller.alone(current)
                else:
                    previous = labeller.follow(previous, (before, current, after), *found)
                labellings[frame] = replace(previous, unseen=NO_CHAINS, strangers=NO_CHAINS)
                before, current = current, after
                progress(Progress(next(done), len(forward) + len(backward), "Following ridges"))
    return labellings


def _found_going_forward(chains: Chains, frame: int, drawings: Drawings) -> tuple[Chains, Chains]:
    """`first` and `last` for `Labeller.follow`: the pass from the nearest drawing wins."""
    turned = replace(chains, points=chains.points.copy())
    turned.points[:, MOTION] *= -1
    nearest = min(drawings, key=lambda drawn: abs(drawn - frame))
    return (turned, NO_CHAINS) if nearest <= frame else (NO_CHAINS, turned)
