"""What regional measuring gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cinetrack.analysis.measuring.regional.quantities import Quantity
from cinetrack.analysis.measuring.regional.rings import ANGLES, RAYS
from cinetrack.analysis.measuring.regional.segments import Layout, Segment
from cinetrack.analysis.table import Cell, Table
from cinetrack.cine import Array

#: The key of the whole wall among the parts.
WHOLE = "wall"
#: The quantity that the weakest segment is chosen by, and that a bull's-eye shows first.
SHORTENING = "mid_circumferential_es_percent"
_MAIN = {
    "Thickness": (None, "thickness_ed"),
    "Thickening": (None, "thickening"),
    "Circ. strain": ("mid_circumferential", "es"),
    "Radial strain": ("mid_radial", "es"),
    "Peak at": ("mid_circumferential", "time_to_peak"),
}
#: A segment's number lies this share of the wall's radius outside it.
_OUTSIDE = 0.17


@dataclass(frozen=True, eq=False)
class Regional:
    """The function of each part of the left ventricle's wall.

    A part's key is a segment's, such as "mid_anteroseptal"; a level's, such as "mid"; or "wall".

    Attributes
    ----------
    quantities
        What was measured, by a key that ends in the unit.
    values
        By quantity, then by part; NaN where there is none.
    strains
        By strain, such as "mid_circumferential", then by part: % on each frame.
    unreliable
        The segments that were tracked badly or not at all. No mean includes them.
    lines
        By slice, (t, 3, rays, 2): the points of the endocardium, mid-wall and epicardium, as (y, x)
        in pixels. They are NaN on frames where the wall was not followed.
    starts, centres
        By slice: the first end diastole, and the point (y, x) there that angles are taken round.
    local_strains
        By strain, then by slice, (t, rays): % at the points of `lines`.
    """

    layout: Layout
    quantities: Mapping[str, Quantity] = field(repr=False)
    values: Mapping[str, Mapping[str, float]] = field(repr=False)
    strains: Mapping[str, Mapping[str, Array]] = field(repr=False)
    unreliable: frozenset[str]
    lines: Mapping[int, Array] = field(repr=False)
    starts: Mapping[int, int] = field(repr=False)
    centres: Mapping[int, Array] = field(repr=False)
    local_strains: Mapping[str, Mapping[int, Array]] = field(repr=False)

    @property
    def segments(self) -> tuple[Segment, ...]:
        return self.layout.segments

    @property
    def reliable(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.key not in self.unreliable]

    @property
    def main_quantity(self) -> str:
        """Mid-wall strain at end systole or, failing that, thickening or thickness."""
        keys = SHORTENING, "thickening_percent", *self.quantities
        return next(key for key in keys if key in self.quantities)

    def main_quantities(self) -> dict[str, Quantity]:
        """The few that a summary shows, by a short title."""
        measured = {(each.strain, each.feature): each for each in self.quantities.values()}
        return {title: measured[read] for title, read in _MAIN.items() if read in measured}

    @property
    def weakest(self) -> Segment | None:
        """Of the reliable segments, the one whose mid-wall has shortened least at end systole."""
        if (strain := self.values.get(SHORTENING)) is None:
            return None
        return max(self.reliable, key=lambda each: strain[each.key], default=None)

    def rays_of(self, segment: Segment) -> Array:
        """(rays,): which of the points of `lines` belong to `segment`."""
        return self.layout.covers(segment, ANGLES)

    def points_at(self, z: int, angles_deg: Any) -> Array:
        """(t, 3, n, 2): as `lines`, for the tissue that starts at these angles on slice `z`."""
        places = (np.asarray(angles_deg) - ANGLES[0]) * RAYS / 360
        before, share = np.floor(places).astype(int), (places % 1)[:, None]
        first, second = (self.lines[z][:, :, ray % RAYS] for ray in (before, before + 1))
        return np.asarray(first + share * (second - first))

    def borders_on(self, z: int) -> Array:
        """(t, n, 2, 2): the inner and the outer end (y, x) of each border between segments."""
        starts = [self.layout.on_image(each.span_deg[0]) for each in self.layout.on_slice(z)]
        return self.points_at(z, starts)[:, ::2].swapaxes(1, 2)

    def middles_on(self, z: int) -> dict[Segment, Array]:
        """For each segment of slice `z`, a place (t, 2) for its number, just outside the wall."""
        segments = self.layout.on_slice(z)
        angles = [self.layout.on_image(sum(each.span_deg) / 2) for each in segments]
        outer = self.points_at(z, angles)[:, -1]
        places = outer + _OUTSIDE * (outer - outer.mean(axis=1, keepdims=True))
        return dict(zip(segments, places.swapaxes(0, 1), strict=True))

    def table(self) -> Table:
        """A row for each segment, each level and the whole wall."""
        segments = {segment.key: segment for segment in self.segments}
        rows: list[tuple[Cell, ...]] = []
        for part in next(iter(self.values.values())):
            own = [each for key, each in segments.items() if part in (key, each.level, WHOLE)]
            slices = " ".join(map(str, sorted({z for each in own for z in each.slices})))
            number = segments[part].number if part in segments else None
            reliable = "no" if {each.key for each in own} <= self.unreliable else "yes"
            values = (self.values[key][part] for key in self.quantities)
            rows.append((part, number, slices, reliable, *values))
        return Table(("part", "aha_segment", "slices", "reliable", *self.quantities), rows)

    def strain_table(self, times_ms: Array | None) -> Table:
        """A row for each part and frame, with each strain."""
        timed = times_ms is not None
        header = ("part", "frame", *["time_ms"] * timed, *(f"{k}_percent" for k in self.strains))
        rows: list[tuple[Cell, ...]] = [
            (part, frame, *([] if times_ms is None else [float(times_ms[frame])]), *values)
            for part in next(iter(self.strains.values()), ())
            for frame, values in enumerate(
                np.transpose([curves[part] for curves in self.strains.values()]).tolist()
            )
        ]
        return Table(header, rows)
