"""What measuring gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cinetrack.analysis.measuring.beats import Beat
from cinetrack.analysis.measuring.checks import headed_by_verdict, risks_among
from cinetrack.analysis.measuring.findings import UNIT_KEYS, Figure
from cinetrack.analysis.measuring.options import View
from cinetrack.analysis.measuring.regional.result import Regional
from cinetrack.analysis.measuring.regions import Regions
from cinetrack.analysis.table import Cell, Table
from cinetrack.cine import Array, Geometry
from cinetrack.heart import Roles
from cinetrack.notes import Note
from cinetrack.wording import counted


class Reported:
    """Figures with their remarks and their verdict, as one view and a whole study both have."""

    figures: Mapping[str, Figure]
    warnings: tuple[Note, ...]
    withheld: tuple[Note, ...]
    conventions: tuple[Note, ...]

    @property
    def at_risk(self) -> bool:
        """Whether a warning is of a kind that can put the main figures far off."""
        return bool(risks_among(self.warnings))

    @property
    def cautions(self) -> tuple[str, ...]:
        """The warnings, headed by the verdict and its reasons if the figures are at risk."""
        return headed_by_verdict(self.warnings)

    def figure_table(self) -> Table:
        """The figures, then the choices and the remarks that belong with them."""
        rows: list[tuple[Cell, ...]] = [
            (key, figure.value, figure.unit, figure.title) for key, figure in self.figures.items()
        ]
        rows += self._choice_rows()
        rows.append(("at_risk", int(self.at_risk), None, "1 if a warning puts the figures at risk"))
        said = {"warning": self.warnings, "withheld": self.withheld, "convention": self.conventions}
        rows += [(kind, None, None, remark) for kind, own in said.items() for remark in own]
        return Table(("name", "value", "unit", "description"), rows)

    def _choice_rows(self) -> list[tuple[Cell, ...]]:
        return []


@dataclass(frozen=True, eq=False)
class Measurements(Reported):
    """The function of a heart, and the size and place of any label over time.

    Attributes
    ----------
    roles
        "lv", "wall" and "rv" to their label numbers, for those that there are.
    label_names
        Every label's name: its role, else what the user called it, else its number.
    curves
        Every label's size on each frame, in `curve_unit`; NaN where it is not drawn, or not whole.
    strain
        Per frame, in % of the outline's length at end diastole.
    figures
        By a key that ends in the unit, such as "lv_edv_ml" or "rv_ef_percent". Of several beats,
        they are the medians.
    regional
        Thickness, thickening and strain by segment, where there is a wall in a short axis.
    beats
        Each whole beat of a series that has several.
    warnings
        Reasons to distrust the figures.
    withheld
        What is not reported, and why.
    conventions
        How the figures are defined.
    subject_code
        What the user calls the subject, if anything.
    """

    geometry: Geometry
    roles: Roles
    label_names: Mapping[int, str]
    one_heartbeat: bool
    view: View | None
    end_diastole: int | None
    end_systole: int | None
    rv_end_diastole: int | None
    rv_end_systole: int | None
    curves: Mapping[int, Array] = field(repr=False)
    curve_unit: str
    strain: Array | None = field(repr=False)
    doubtful_frames: tuple[int, ...]
    drawn_frames: tuple[int, ...]
    automatic_frames: tuple[int, ...]
    figures: Mapping[str, Figure]
    regional: Regional | None = field(repr=False)
    beats: tuple[Beat, ...] = field(repr=False)
    warnings: tuple[Note, ...]
    withheld: tuple[Note, ...]
    conventions: tuple[Note, ...] = field(repr=False)
    region_records: Regions = field(repr=False)
    subject_code: str | None = None

    @property
    def headline(self) -> str:
        """The ejection fractions in a line; empty if there are none."""
        fractions = [
            f"{role.upper()} {figure.text}"
            for role in ("lv", "rv")
            if (figure := self.figures.get(f"{role}_ef_percent"))
        ]
        of_beats = f", median of {counted(len(self.beats), 'beat')}" if self.beats else ""
        return f"Ejection fraction{of_beats}: {', '.join(fractions)}" if fractions else ""

    @property
    def curve_title(self) -> str:
        return "Volume" if self.curve_unit in ("mL", "voxels") else "Area"

    @property
    def regions(self) -> Table:
        """Area, centroid and mean intensity per label, slice and frame."""
        return self.region_records.table()

    def _choice_rows(self) -> list[tuple[Cell, ...]]:
        rows: list[tuple[Cell, ...]] = []
        for key in "end_diastole", "end_systole", "rv_end_diastole", "rv_end_systole":
            if (frame := getattr(self, key)) is not None:
                rows.append((key, frame, "frame", "Counted from 0"))
        if self.regional and (weakest := self.regional.weakest):
            rows.append(("weakest_segment", weakest.number, "segment", weakest.name))
        for role, label in self.roles.items():
            rows.append((f"{role}_label", label, "label", self.label_names[label]))
        if self.subject_code:
            rows.append(("subject_code", None, None, self.subject_code))
        return rows

    def beat_table(self) -> Table:
        """A row for each of several beats, with its figures."""
        rows: list[tuple[Cell, ...]] = []
        for number, beat in enumerate(self.beats):
            own = {key: figure.value for key, figure in beat.figures.items()}
            frames = beat.frames[0], beat.end_systole, beat.frames[-1]
            rows.append((number, *frames, *map(own.get, self.figures)))
        return Table(("beat", "end_diastole", "end_systole", "last_frame", *self.figures), rows)

    def curve_table(self) -> Table:
        """A row a frame, with the size of each label."""
        frames = np.arange(self.geometry.shape[0])
        columns: dict[str, Array] = {"frame": frames}
        if (times := self.geometry.times_ms) is not None:
            columns["time_ms"] = times[frames]
        role_of = {label: role for role, label in self.roles.items()}
        quantity = f"{self.curve_title.lower()}_{UNIT_KEYS[self.curve_unit]}"
        for label, curve in self.curves.items():
            columns[f"{role_of.get(label, f'label_{label}')}_{quantity}"] = curve
        if self.strain is not None:
            columns["strain_percent"] = self.strain
        for name, marked in ("drawn", self.drawn_frames), ("doubtful", self.doubtful_frames):
            columns[name] = np.where(np.isin(frames, marked), "yes", "")
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return Table(tuple(columns), list(rows))
