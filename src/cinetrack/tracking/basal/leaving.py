"""How far the base descends, and what share of each slice that leaves to a chamber."""

from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking.basal.signs import Signs
from cinetrack.tracking.basal.stack import DIASTOLE, SYSTOLE, Stack
from cinetrack.tracking.structures import Structure


class Evidence(NamedTuple):
    """That a chamber has left a slice by systole. The first three are its `Signs`."""

    opened: float
    detached: float
    parted: float
    #: How much more of its area it keeps than it does on lower slices.
    outgrown: float
    #: Below the chamber's top.
    depth_cm: float
    is_round: float
    is_crescent: float


#: The log odds that a chamber has left a slice are its `Evidence` times these weights.
#: `python -m benchmarks base` fits them, on all of ACDC and Sunnybrook. York's readers outline
#: every slice on every frame, so they cannot say when one is left.
SIGN_WEIGHTS = Signs(opened=10.4, detached=8.5, parted=6.9)
WEIGHTS = Evidence(*SIGN_WEIGHTS, outgrown=9.9, depth_cm=-3.1, is_round=-4.0, is_crescent=-5.4)
#: Added for a crescent, which then leaves about as often as in ACDC's 100 patients: 71 times.
CRESCENT_LOG_ODDS = 1.0
#: Within these log odds of even, the slice counts in part, so that no small change tips it over.
UNDECIDED = 1.0
#: Where the slice step is not known, the odds are those of the usual one.
USUAL_STEP_MM = 10.0
#: Beyond these, an outline's change of area says no more.
OUTGROWN_LIMITS = (-0.3, 0.6)


class Departure(NamedTuple):
    """What becomes of one chamber on one slice."""

    #: (t,) the share of the slice that is the chamber's.
    share: Array
    #: That it has left by end systole; infinite where the user has said.
    log_odds: float


def evidence(stack: Stack, label: int, z: int, depth: int) -> Evidence | None:
    """Of slice `z`, which lies `depth` slices below the chamber's top."""
    lower = [each for each in (z + stack.down, z + 2 * stack.down) if each in stack.chambers[label]]
    signs: Signs | None = stack.signs(label, (DIASTOLE, z), (SYSTOLE, z)) if lower else None
    if signs is None:
        return None
    outgrown = np.clip(stack.kept(label, [z]) - stack.kept(label, lower), *OUTGROWN_LIMITS)
    step_mm = (stack.cine.spacing_mm or [None])[0] or USUAL_STEP_MM
    is_round = stack.is_round(label)
    return Evidence(*signs, outgrown, (depth + 0.5) * step_mm / 10, is_round, not is_round)


def log_odds_of_leaving(stack: Stack, label: int, z: int, depth: int) -> float:
    """Infinite where an anchor in systole says, either way."""
    drawn, absent = _known_ways(stack, stack.chambers[label][z].structure)
    if drawn < absent <= 1:
        return np.inf
    if drawn == 1 or (found := evidence(stack, label, z, depth)) is None:
        return -np.inf
    return float(np.dot(found, WEIGHTS) + CRESCENT_LOG_ODDS * found.is_crescent)


def find_departures(stack: Stack, gone: set[tuple[int, int]]) -> dict[tuple[int, int], Departure]:
    """By label and slice, those that are in doubt or left. `gone` are known to be left."""
    departures, by_left = {}, dict[int, float]()
    # The left ventricle comes first: the right's valve lies nearer the apex, and moves farther.
    for label in sorted(stack.chambers, key=stack.is_round, reverse=True):
        tracks, odds = stack.chambers[label], dict[int, float]()
        for depth, z in enumerate(list(tracks)[: (len(tracks) + 1) // 2]):
            own = np.inf if (label, z) in gone else log_odds_of_leaving(stack, label, z, depth)
            own = max(own, by_left.get(z, own)) if np.isfinite(own) else own
            # A slice is no likelier to be left than those above it, unless that is known.
            odds[z] = min([own, *odds.values()]) if own < np.inf else own
            if odds[z] < -UNDECIDED:
                break
        # What the user says of one chamber does not take another away.
        by_left |= {z: own for z, own in odds.items() if own < np.inf and stack.is_round(label)}
        descent = np.interp(list(odds.values()), (-UNDECIDED, UNDECIDED), (0, 1)).sum()
        for depth, z in enumerate(odds):
            share = np.ones(len(stack.way))
            if descent > depth:
                share = _share(stack, tracks[z].structure, depth / descent, (depth + 1) / descent)
            departures[label, z] = Departure(share, odds[z])
    return departures


def _known_ways(stack: Stack, structure: Structure) -> tuple[float, float]:
    """The farthest that the base has come where a label is drawn, and the least where absent."""
    drawn = [stack.way[frame] for frame, loops in structure.loops.items() if loops]
    absent = [stack.way[frame] for frame, loops in structure.loops.items() if not loops]
    return max(drawn), min(absent, default=np.inf)


def _share(stack: Stack, structure: Structure, enters: float, clears: float) -> Array:
    """Of a slice that the valve `enters` and `clears` at these shares of its way.

    An anchor only bends this: one where the chamber would be drawn anyway leaves systole alone.
    """
    drawn, absent = _known_ways(stack, structure)
    enters, clears = max(enters, drawn), max(clears, drawn + (clears - enters) / 2)
    if drawn < absent < clears:
        enters, clears = drawn + (enters - drawn) * absent / clears, absent
    return np.asarray(np.interp(stack.way, (enters, clears), (1, 0)))
