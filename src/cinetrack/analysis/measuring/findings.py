"""The figures and the remarks of a measurement, as they are gathered."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cinetrack.analysis.measuring.options import MeasureOptions
from cinetrack.analysis.measuring.regions import Regions
from cinetrack.cine import Array
from cinetrack.heart import Role, Roles
from cinetrack.notes import Note

#: End diastole and end systole, as frames.
Phases = tuple[int | None, int | None]

#: How each unit is spelt in the name of a figure or a column.
UNIT_KEYS = {
    "mL": "ml",
    "voxels": "voxels",
    "mm²": "mm2",
    "px": "px",
    "%": "percent",
    "g": "g",
    "mL/s": "ml_per_s",
    "m²": "m2",
    "mL/m²": "ml_per_m2",
    "g/m²": "g_per_m2",
    "mm": "mm",
    "ms": "ms",
    "frames": "frames",
    "1/s": "per_s",
    "bpm": "bpm",
    "L/min": "l_per_min",
    "L/min/m²": "l_per_min_per_m2",
}


@dataclass(frozen=True)
class Cycle:
    """The `frames` of one beat, from end diastole; in a series of one beat they wrap round."""

    frames: tuple[int, ...]
    systole: int | None
    closing: int | None  # The next end diastole, if the series has it.
    length: float  # From this beat to the next, in frames.

    @classmethod
    def whole(cls, count: int, phases: Phases) -> "Cycle | None":
        """All `count` frames as one beat, if it has an end diastole."""
        if (start := phases[0]) is None:
            return None
        return cls((*range(start, count), *range(start)), phases[1], start, count)

    def with_closing(self) -> tuple[int, ...]:
        return self.frames if self.closing is None else (*self.frames, self.closing)


def median_of(values: Array) -> Array:
    """Along the first axis, of what is not NaN; NaN, and no warning, where all is."""
    known = np.isfinite(values).any(axis=0)
    return np.where(known, np.nanmedian(np.where(known, values, 0), axis=0), np.nan)


@dataclass(frozen=True)
class Figure:
    """One measured value."""

    role: Role | None  # The part of the heart that it is of, if any.
    quantity: str  # Its usual short name, such as "edv", "ef" or "mass".
    title: str
    value: float
    unit: str
    index_of: str | None = None  # If it is per m² of body surface, the key of the plain figure.

    @property
    def key(self) -> str:
        """Its name among the figures, such as "lv_edv_ml"."""
        return "_".join(filter(None, (self.role, self.quantity, UNIT_KEYS[self.unit])))

    @property
    def number(self) -> str:
        """The value to about three digits, so that a mouse's heart is not 0.0 mL."""
        size = abs(self.value)
        if (self.unit in ("px", "voxels") and self.role != "wall") or size >= 1000:
            return f"{self.value:.0f}"
        if self.unit in ("ms", "bpm") and size >= 10:
            return f"{self.value:.0f}"
        return f"{self.value:{'#.3g' if self.unit != '%' and size < 10 else '.1f'}}"

    @property
    def text(self) -> str:
        return f"{self.number} {self.unit}"


@dataclass
class Findings:
    """What is known of some labels so far. Each step of `measure` reads it and adds to it.

    The fields are those of `Measurements`. A `place` is the label, frames and slices of a `Note`.
    """

    regions: Regions
    options: MeasureOptions
    roles: Roles = field(default_factory=dict)
    curves: dict[int, Array] = field(default_factory=dict)
    unit: str = "px"
    phases: Phases = None, None
    rv_phases: Phases = None, None
    cycle: Cycle | None = None
    figures: dict[str, Figure] = field(default_factory=dict)
    warnings: list[Note] = field(default_factory=list)
    withheld: list[Note] = field(default_factory=list)
    conventions: list[Note] = field(default_factory=list)

    def phases_of(self, role: Role) -> Phases:
        return self.rv_phases if role == "rv" else self.phases

    def cycle_of(self, role: Role) -> Cycle | None:
        """The beat's frames, from a ventricle's own end diastole if they wrap round."""
        cycle, phases = self.cycle, self.phases_of(role)
        if cycle is not None and cycle.closing == cycle.frames[0]:
            return Cycle.whole(len(cycle.frames), phases)
        return cycle and replace(cycle, systole=phases[1])

    def add(self, role: Role | None, quantity: str, title: str, value: float, unit: str) -> None:
        figure = Figure(role, quantity, title, float(value), unit)
        self.figures[figure.key] = figure

    def warn(self, kind: str, text: str, **place: Any) -> None:
        """Give a reason to distrust the figures."""
        self.warnings.append(Note(text, kind, **place))

    def withhold(self, kind: str, text: str, **place: Any) -> None:
        """Say what is not reported, and why."""
        self.withheld.append(Note(text, kind, **place))

    def define(self, kind: str, text: str, **place: Any) -> None:
        """Say how a figure is defined."""
        self.conventions.append(Note(text, kind, **place))
