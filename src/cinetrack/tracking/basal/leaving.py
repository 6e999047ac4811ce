"""How far the base descends, and what share of each slice that leaves to a chamber."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking.basal.stack import DIASTOLE, SYSTOLE, Stack
from cinetrack.tracking.structures import Structure

#: The log odds that a chamber has left a slice are the terms of its `Evidence` times these weights.
#: `python -m benchmarks base` fits them, on all of ACDC and Sunnybrook. York's readers outline
#: every slice on every frame, so they cannot say when one is left.
RING_WEIGHTS = 15.4, 19.8, -1.6, -4.0
CRESCENT_WEIGHTS = 8.5, 4.9, 5.3, 6.3, -1.9, -3.9
#: Added for a crescent, which then leaves about as often as in ACDC's 100 patients: 71 times.
CRESCENT_LOG_ODDS = 1.0
#: Within these log odds of even, the slice counts in part, so that no small change tips it over.
#: Readers often draw a part of a crescent, but seldom of a ring. Both were set on ACDC.
UNDECIDED_RING, UNDECIDED_CRESCENT = 1.0, 2.0
#: The least log odds of a slice that the valve is seen to have cleared.
SURE = 3.0
#: A wall has faded this much when it begins to leave a slice, and when it has left. The first is
#: the noise of ACDC's walls, and the second was set on the phantom.
FADING = (0.05, 0.38)
#: How much farther the tricuspid valve descends than the mitral. Where ACDC's readers have the left
#: ventricle leave a slice it is 1.3, and the phantoms have 1.3 to 1.6.
TRICUSPID_PER_MITRAL = 1.4


class Evidence(NamedTuple):
    """That a chamber has left a slice by systole."""

    #: Its signs; how much more of its area it keeps than on lower slices; its depth in cm; and 1.
    terms: Sequence[float]
    log_odds: float
    #: The share of the slice's thickness that its wall is seen to have left.
    emptied: float = 0.0


class Departure(NamedTuple):
    """What becomes of one chamber on one slice."""

    #: (t,) the share of the slice that is the chamber's.
    share: Array
    #: That it has left by end systole; infinite where that is known.
    log_odds: float


def evidence(stack: Stack, label: int, z: int, depth: int) -> Evidence:
    """Of slice `z`, which lies `depth` slices below the chamber's top.

    The odds are infinite where an anchor in systole says, either way.
    """
    drawn, absent = _known_ways(stack.way, stack.chambers[label][z].structure)
    if drawn < absent <= 1:
        return Evidence((), np.inf)
    lower = [each for each in (z + stack.down, z + 2 * stack.down) if each in stack.chambers[label]]
    if drawn == 1 or not lower:
        return Evidence((), -np.inf)
    outgrown = stack.kept(label, [z]) - stack.kept(label, lower)
    depth_cm = (depth + 0.5) * stack.step_mm / 10
    if not stack.is_round(label):
        if crescent := stack.crescent_signs(label, z):
            terms = [*crescent, outgrown, depth_cm, 1]
            return Evidence(terms, np.dot(terms, CRESCENT_WEIGHTS) + CRESCENT_LOG_ODDS)
    elif ring := stack.ring_signs(label, (DIASTOLE, z), (SYSTOLE, z), stack.continuity):
        # Across one leap, an outline grows for many reasons.
        terms = [ring.opened, outgrown * stack.continuity, depth_cm, 1]
        return Evidence(terms, np.dot(terms, RING_WEIGHTS), np.interp(ring.faded, FADING, (0, 1)))
    return Evidence((), -np.inf)


def find_departures(stack: Stack, gone: set[tuple[int, int]]) -> dict[tuple[int, int], Departure]:
    """By label and slice, those that are in doubt or left. `gone` are known to be left."""
    departures, mitral_top, mitral_descent = {}, 0, 0.0
    # The left ventricle comes first: the right's valve lies nearer the apex, and moves farther.
    for label in sorted(stack.chambers, key=stack.is_round, reverse=True):
        tracks, odds, parts = stack.chambers[label], dict[int, float](), dict[int, float]()
        undecided = UNDECIDED_RING if stack.is_round(label) else UNDECIDED_CRESCENT
        for depth, z in enumerate(list(tracks)[: (len(tracks) + 1) // 2]):
            found = Evidence((), np.inf) if (label, z) in gone else evidence(stack, label, z, depth)
            own, least = found.log_odds, found.emptied
            if mitral_descent and not stack.is_round(label) and np.isfinite(own):
                least = TRICUSPID_PER_MITRAL * mitral_descent - (z - mitral_top) * stack.down
            # A slice is no likelier to be left than those above it, unless that is known.
            odds[z] = min([own, *odds.values()]) if own < np.inf else own
            parts[z] = float(np.interp(odds[z], (-undecided, undecided), (0, 1)))
            parts[z] = max(parts[z], min(least, 1))
            odds[z] = max(odds[z], SURE) if least >= 1 else odds[z]
            if not parts[z]:
                break
        descent = sum(parts.values())
        if stack.is_round(label):
            # What the user says of one chamber does not take another away.
            mitral_top = next(iter(tracks))
            mitral_descent = sum(part for z, part in parts.items() if odds[z] < np.inf)
        way = stack.seen_way(label, {z: part for z, part in parts.items() if part})
        for depth, z in enumerate(odds):
            share = np.ones(len(way))
            if descent > depth:
                share = _share(way, tracks[z].structure, depth / descent, (depth + 1) / descent)
            departures[label, z] = Departure(share, odds[z])
    return departures


def _known_ways(way: Array, structure: Structure) -> tuple[float, float]:
    """The farthest that the base has come where a label is drawn, and the least where absent."""
    drawn = [way[frame] for frame, loops in structure.loops.items() if loops]
    absent = [way[frame] for frame, loops in structure.loops.items() if not loops]
    return max(drawn), min(absent, default=np.inf)


def _share(way: Array, structure: Structure, enters: float, clears: float) -> Array:
    """Of a slice that the valve `enters` and `clears` at these shares of its way.

    An anchor only bends this: one where the chamber would be drawn anyway leaves systole alone.
    """
    drawn, absent = _known_ways(way, structure)
    if drawn > (enters + clears) / 2:
        clears = drawn + (clears - enters) / 2
    elif enters < drawn < 1 < clears:
        # The valve stops within the slice, and is to stop at the same place.
        clears = drawn + (clears - enters) * (1 - drawn) / (1 - enters)
    enters = max(enters, drawn)
    if drawn < absent < clears:
        enters, clears = drawn + (enters - drawn) * absent / clears, absent
    return np.asarray(np.interp(way, (enters, clears), (1, 0)))
