"""The American Heart Association's 16 segments, and where they lie on the images."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cinetrack.analysis.measuring.options import Rotation
from cinetrack.analysis.measuring.regional.rings import ANGLES, RAYS
from cinetrack.cine import Array

Level = Literal["basal", "mid", "apical"]
LEVELS: tuple[Level, ...] = ("basal", "mid", "apical")

#: The septum, clockwise, in the usual view and in a bull's-eye: a third of the wall, on the left.
USUAL_SEPTUM = 210.0, 330.0


@dataclass(frozen=True)
class Segment:
    """A sector of the wall, on the slices of one level.

    Attributes
    ----------
    name
        Such as "mid anteroseptal"; "mid sector B" if it is unnamed.
    number
        From 1 to 16; None unless both its level and its name are known.
    span_deg
        Where it starts and ends in a bull's-eye, clockwise from the top.
    """

    name: str
    number: int | None
    level: Level | None
    slices: tuple[int, ...]
    span_deg: tuple[float, float]

    @property
    def key(self) -> str:
        """Its name in tables, such as "mid_anteroseptal"."""
        return self.name.lower().replace(" ", "_")

    @property
    def title(self) -> str:
        return f"{self.name} ({self.number})" if self.number else self.name

    @property
    def mark(self) -> str:
        """What it is called on an image: its number, or else its letter or its name."""
        return str(self.number or self.name.split()[-1])


@dataclass(frozen=True)
class Layout:
    """Where the segments lie on the images.

    Attributes
    ----------
    septum_deg
        The right ventricle's two insertion points. The septum runs clockwise from the first.
    rotation
        The way from the anterior wall over the septum to the inferior wall; None if not known.
    """

    segments: tuple[Segment, ...]
    septum_deg: tuple[float, float]
    rotation: Rotation | None

    @property
    def slices(self) -> list[int]:
        """From base to apex."""
        return list(dict.fromkeys(z for segment in self.segments for z in segment.slices))

    def on_slice(self, z: int) -> list[Segment]:
        return [segment for segment in self.segments if z in segment.slices]

    def on_image(self, angle_deg: float) -> float:
        """The image's angle for one in a bull's-eye. The septum and the free wall scale apart."""
        start, end = self.septum_deg
        usual = sum(USUAL_SEPTUM) - angle_deg if self.rotation == "clockwise" else angle_deg
        ends = (0, USUAL_SEPTUM[1] - USUAL_SEPTUM[0], 360), (0, (end - start) % 360, 360)
        return float(start + np.interp((usual - USUAL_SEPTUM[0]) % 360, *ends)) % 360

    def span_of(self, segment: Segment) -> tuple[float, float]:
        """Where `segment` starts on the image, and the larger angle where it ends."""
        first, last = map(self.on_image, segment.span_deg)
        first, last = (last, first) if self.rotation == "clockwise" else (first, last)
        return first, first + (last - first) % 360

    def covers(self, segment: Segment, angles_deg: Array) -> Array:
        """Whether each of the image's angles lies in `segment`."""
        first, last = self.span_of(segment)
        return np.asarray((angles_deg - first) % 360 < last - first)

    def shares(self, segment: Segment) -> Array:
        """(rays,): how much of each ray's arc lies in `segment`."""
        within = np.linspace(-0.45, 0.45, 10) * 360 / RAYS
        return np.asarray(self.covers(segment, ANGLES[:, None] + within).mean(axis=1))
