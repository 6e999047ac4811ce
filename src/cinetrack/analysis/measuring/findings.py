"""The figures and the remarks of a measurement, as they are gathered."""

from dataclasses import dataclass, field
from typing import Any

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
}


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
        if self.unit in ("px", "voxels") or size >= 1000:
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
    figures: dict[str, Figure] = field(default_factory=dict)
    warnings: list[Note] = field(default_factory=list)
    withheld: list[Note] = field(default_factory=list)
    conventions: list[Note] = field(default_factory=list)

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
