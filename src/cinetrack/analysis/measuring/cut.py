"""A stack that is cut at known valves: what each plane counts for, and what the user is told."""

import numpy as np

from cinetrack.analysis.measuring.findings import Findings
from cinetrack.cine import Array
from cinetrack.heart import ROLE_TITLES
from cinetrack.tracking.result import TrackResult
from cinetrack.wording import listed

#: An outline with less than this share of its slice is at odds with the valve.
_PAST_VALVE = 0.25


def counted_shares(result: TrackResult) -> dict[int, Array]:
    """A known valve also gives a share of a slice with no outline, if too small to be drawn.

    Where the user has marked the label absent, that share counts from what it is on that frame.
    """
    shares = dict(result.shares)
    for label, given in result.given_shares.items():
        is_above = ~(result.labels == label).any(axis=(0, 2, 3)) & (given.min(axis=0) < 1)
        small, denied = np.minimum(given, 0.5), np.zeros(given.shape, bool)
        for place, plane in result.anchors.planes.items():
            denied[place] = label in plane.known and label not in plane.automatic
        small = np.maximum(small - (small * denied).max(axis=0), 0)
        shares[label] = np.where(is_above, small, shares.get(label, 1))
    return shares


def tell_of_cut(findings: Findings, result: TrackResult | None) -> None:
    """Say that the stack is cut, and name the outlines that the cut overrules."""
    if result is None or not result.given_shares:
        return
    findings.define(
        "cut",
        "The stack is cut at its valves: a slice counts by its share below the valve. The slice "
        "above the last outline counts by up to half, with that outline's area.",
    )
    for role, label in findings.roles.items():
        if role == "wall" or (given := result.given_shares.get(label)) is None:
            continue
        past = [
            place
            for place, plane in result.anchors.planes.items()
            if given[place] < _PAST_VALVE and label in plane.pixels
        ]
        if past:
            frames, slices = (sorted(set(axis)) for axis in zip(*past, strict=True))
            text = (
                f"The {ROLE_TITLES[role].lower()} is outlined on {listed('slice', slices)} of "
                f"{listed('frame', frames)}, but lies beyond the valve there, and counts for "
                "little or nothing. If it is right, move the hinges and cut again."
            )
            findings.warn("outlined-past-valve", text, label=label, frames=frames, slices=slices)
