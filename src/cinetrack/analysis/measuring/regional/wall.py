"""The wall of each slice through one beat, and its sums over segments, levels and the whole."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cinetrack.analysis.measuring.findings import Cycle, Findings
from cinetrack.analysis.measuring.regional.material import MARGIN_PX, follow_wall, reduction_of
from cinetrack.analysis.measuring.regional.quantities import STRAINS
from cinetrack.analysis.measuring.regional.result import WHOLE
from cinetrack.analysis.measuring.regional.rings import (
    RAYS,
    Ring,
    arcs_of,
    loops_of,
    ring_of,
    widths_of,
)
from cinetrack.analysis.measuring.regional.segments import Layout
from cinetrack.cine import Array
from cinetrack.labels import box_round

#: A sector is lost if its edges are less like those of end diastole than this, or than the second
#: where the tracker doubts its outlines too. Below either, York's and ACDC's errors are double
#: those of the best quarter.
_LEAST_LIKENESS, _LEAST_IN_DOUBT = 0.3, 0.6


@dataclass(frozen=True, eq=False)
class SliceWall:
    """One slice, over the frames of a cycle. What could not be measured is NaN.

    Attributes
    ----------
    centre
        (y, x), in pixels, of the rays at end diastole.
    thickness
        (2, rays): of the outlines, at end diastole and end systole.
    lines
        (t, 3, rays, 2), as `Regional.lines`.
    lengths
        (strains, t, rays): whose change each strain is.
    margin
        (t, rays): by how much the likeness exceeds the least that is trusted.
    """

    centre: Array
    thickness: Array
    lines: Array
    lengths: Array
    margin: Array

    def is_sound(self, shares: Array) -> bool:
        """Whether a sector was followed. It takes two spoilt frames running to lose it."""
        spoilt = self.margin @ shares < 0
        return not (spoilt[1:] & spoilt[:-1]).any()


def ring_at(findings: Findings, labels: Any, frame: int, z: int) -> Ring | None:
    """The wall on slice `z` at the phase of `frame`."""
    plane = np.asarray(labels[findings.regions.own_frames(frame, z), z])
    return ring_of(plane, findings.roles, findings.regions.pixel)


def slice_wall(
    findings: Findings, labels: Any, images: Any, doubtful: Array, cycle: Cycle, z: int
) -> SliceWall | None:
    """None if the wall is no ring at end diastole, or is outlined at end systole and is none then.

    `doubtful` is (t, z). Without `images`, only the outlines are measured.
    """
    roles, regions = findings.roles, findings.regions
    relaxed = ring_at(findings, labels, cycle.frames[0], z)
    contracted = None
    if cycle.systole is not None and regions.pixels(roles["wall"])[cycle.systole].any():
        contracted = ring_at(findings, labels, cycle.systole, z)
        if contracted is None:
            return None
    if relaxed is None:
        return None
    count = len(cycle.frames)
    thickness = np.full((2, RAYS), np.nan)
    lines, margin = np.full((count, 3, RAYS, 2), np.nan), np.zeros((count, RAYS))
    thickness[0], lines[0] = relaxed.thickness(), relaxed.lines()
    if contracted and cycle.systole is not None:
        thickness[1] = contracted.thickness()
        lines[cycle.frames.index(cycle.systole)] = contracted.lines()
    lengths = np.full((len(STRAINS), count, RAYS), np.nan)
    if images is not None:
        frames = regions.own_frames(np.array(cycle.with_closing()), z)
        # One read of a lazy array, and of these frames only.
        span, within = slice(frames.min(), frames.max() + 1), frames - frames.min()
        planes = np.asarray(labels[span, z])[within]
        heart = (planes == roles["wall"]) + np.uint8(2) * (planes == roles["lv"])
        box = box_round(heart.any(axis=0), MARGIN_PX * reduction_of(relaxed))
        pixels = np.asarray(images[span, z, *box])[within]
        corner = np.array([side.start for side in box])
        followed = follow_wall(relaxed, corner, pixels, heart[:, *box], cycle.closing is not None)
        least = np.where(doubtful[frames, z], _LEAST_IN_DOUBT, _LEAST_LIKENESS)
        lines, margin = followed.lines[:count], (followed.likeness - least[:, None])[:count]
        placed = loops_of(lines * regions.pixel)
        inner, outer = widths_of(placed).swapaxes(0, 1)
        lengths = np.array([*arcs_of(placed).swapaxes(0, 1), inner, inner + outer, outer])
    return SliceWall(relaxed.centre, thickness, lines, lengths, margin)


class Parts:
    """Which rays of which of the `walls` count toward each segment, each level and the whole.

    A segment leaves out the slices on which it was lost. If those are most, it is `unreliable`:
    it keeps them all, and is itself left out.
    """

    def __init__(self, layout: Layout, walls: Mapping[int, SliceWall]) -> None:
        segments = layout.segments
        levels = [level for level in dict.fromkeys(each.level for each in segments) if level]
        self.keys = [*(each.key for each in segments), *levels, WHOLE]
        self.unreliable: set[str] = set()
        #: (parts, parts): the reliable segments that make up each level and the whole.
        self.among = np.zeros((len(self.keys),) * 2, bool)
        self._weights = np.zeros((len(self.keys), len(walls), RAYS))
        for row, segment in enumerate(segments):
            shares = layout.shares(segment)
            own = np.isin(list(walls), segment.slices) & shares.any()
            sound = own & [wall.is_sound(shares) for wall in walls.values()]
            if sound.any() and 2 * sound.sum() >= own.sum():
                own = sound
                self.among[:, row] = [key in (segment.level, WHOLE) for key in self.keys]
            else:
                self.unreliable.add(segment.key)
            self._weights[row, own] = shares
        self._weights += np.tensordot(self.among, self._weights, 1)

    def means(self, values: Array) -> Array:
        """(parts, ...): of `values` (walls, ..., rays). NaN for a part that has no ray."""
        totals = self._weights.sum(axis=(1, 2), keepdims=True)
        weights = self._weights / np.where(totals, totals, np.nan)
        return np.tensordot(weights, values, ((1, 2), (0, -1)))
