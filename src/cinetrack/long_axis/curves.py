"""What one long axis shows on every frame: lengths, widths and the hinges' descent."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Array, Geometry
from cinetrack.heart import LEFT_VENTRICLE
from cinetrack.long_axis import arcs
from cinetrack.long_axis.landmarks import HINGES, Landmark, Landmarks
from cinetrack.long_axis.valves import chamber_arc, chambers_of


@dataclass(frozen=True)
class Chamber:
    """A chamber on each frame, as in `arcs.discs`. It is NaN where it has no outline."""

    lengths: Array
    heights: Array
    widths: Array

    @property
    def areas(self) -> Array:
        return np.asarray(self.heights * self.widths.mean(axis=1))


class ViewCurves:
    """The curves of a long axis with (t, 1, y, x) `labels`: in mm, or without a spacing in pixels.

    End diastole is where the ventricle is largest, unless it is given. `doubtful` has the frames
    on which the ventricle's outline or a landmark needs a look.
    """

    def __init__(
        self,
        labels: Array,
        landmarks: Landmarks,
        geometry: Geometry,
        cyclic: bool,
        end_diastole: int | None = None,
        doubtful: Iterable[int] = (),
    ) -> None:
        self.labels, self.landmarks, self.doubtful = labels, landmarks, set(doubtful)
        self.geometry, self.cyclic = geometry, cyclic
        self.pixel = np.array(geometry.pixel)
        drawn = [label for label in chambers_of(landmarks) if (labels == label).any()]
        self.chambers = {label: self._chamber(label) for label in {LEFT_VENTRICLE, *drawn}}
        largest = int(np.nan_to_num(self.chambers[LEFT_VENTRICLE].areas).argmax())
        self.end_diastole = largest if end_diastole is None else end_diastole

    @property
    def strain_percent(self) -> Array:
        lengths = self.chambers[LEFT_VENTRICLE].lengths
        return np.asarray(100 * (lengths / lengths[self.end_diastole] - 1))

    @property
    def measured_frames(self) -> set[int]:
        """The frames that the ventricles' figures rest on."""
        lows = [self.chambers[LEFT_VENTRICLE].areas, self.strain_percent, -self.descent()]
        if "tricuspid" in self.landmarks.paths:
            lows.append(-self.descent("tricuspid"))
        return {self.end_diastole, *(int(np.nan_to_num(low, nan=np.inf).argmin()) for low in lows)}

    def descent(self, *names: Landmark) -> Array:
        """(t,): the mean of how far these have moved toward the apex since end diastole."""
        start, marks = self.end_diastole, self.landmarks
        axis = (marks.path("apex") - marks.hinges.mean(axis=1))[start] * self.pixel
        path = np.mean([marks.path(name) for name in names or HINGES], axis=0) * self.pixel
        return np.asarray((path - path[start]) @ axis / np.linalg.norm(axis))

    def _chamber(self, label: int) -> Chamber:
        scale = self.landmarks.scale(self.geometry)
        rows = np.full((len(self.labels), 2 + arcs.DISCS), np.nan)
        for frame, plane in enumerate(self.labels[:, 0]):
            if (arc := chamber_arc(plane, label, self.landmarks, frame, scale)) is not None:
                arc = arc / scale * self.pixel
                rows[frame] = np.hstack([arcs.length(arc), *arcs.discs(arc)])
        return Chamber(rows[:, 0], rows[:, 1], rows[:, 2:])


def at_phases(values: Array, count: int) -> Array:
    """(t, ...) `values` of one heartbeat, at the phases of a series of `count` frames."""
    at = np.arange(count) * len(values) / count
    before = at.astype(int)
    share = (at - before).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray((1 - share) * values[before] + share * values[(before + 1) % len(values)])


def volumes_of(first: Chamber, second: Chamber) -> Array:
    """(t,) on the `first`'s frames: a pile of elliptical discs, as tall as the taller view."""
    count = len(first.heights)
    heights = np.maximum(first.heights, at_phases(second.heights, count))
    discs = np.pi / 4 * first.widths * at_phases(second.widths, count)
    return np.asarray(heights * discs.mean(axis=1))
