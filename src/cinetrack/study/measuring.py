"""The figures of a study, and the checks of one view against another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cinetrack.analysis.measuring import measure
from cinetrack.analysis.measuring.findings import Figure
from cinetrack.analysis.measuring.long_axes import CONVENTIONS, LongAxisFindings, curves_of
from cinetrack.analysis.measuring.measurements import Measurements, Reported
from cinetrack.analysis.measuring.options import resolve_options
from cinetrack.analysis.measuring.volumes import indexed
from cinetrack.analysis.table import Table
from cinetrack.case import Case
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_VENTRICLE
from cinetrack.long_axis.curves import ViewCurves
from cinetrack.notes import Note
from cinetrack.study.planes import SHORT_AXIS, footprints, landmarks_of, view_name
from cinetrack.study.study import Study
from cinetrack.tracking.result import DOUBTFUL
from cinetrack.wording import listed

#: Discs on two planes only approximate a ventricle. Beyond these, one of the outlines needs a look.
#: They are a reader's rules of thumb, and were not fitted.
VOLUME_TOLERANCE, EF_TOLERANCE_POINTS = 0.2, 10.0


@dataclass(frozen=True, eq=False)
class StudyMeasurements(Reported):
    """The function of a heart, from all its views.

    Attributes
    ----------
    figures
        The stack's, as from `measure`, and then the long axes', such as "lv_gls_percent".
    curves
        The long axes', by a key that ends in the unit, on the frames of the first of them.
    short_axis
        All that `measure` gives for the stack, if there is one.
    warnings, withheld, conventions
        As in `Measurements`.
    """

    figures: Mapping[str, Figure]
    curves: Mapping[str, Array] = field(repr=False)
    short_axis: Measurements | None = field(repr=False)
    warnings: tuple[Note, ...]
    withheld: tuple[Note, ...]
    conventions: tuple[Note, ...] = field(repr=False)

    def laid_over(self, view: Measurements) -> Measurements:
        """One view's measurements with the study's figures and remarks, as for its report."""
        said = {name: getattr(self, name) for name in ("warnings", "withheld", "conventions")}
        rate = {key: own for key, own in view.figures.items() if own.quantity == "heart_rate"}
        return replace(view, figures={**self.figures, **rate}, **said)

    def curve_table(self) -> Table:
        """A row a frame, with its phase of the beat from 0 to 1."""
        rows = list(zip(*(curve.tolist() for curve in self.curves.values()), strict=True))
        numbered = [(frame, frame / len(rows), *row) for frame, row in enumerate(rows)]
        return Table(("frame", "phase", *self.curves), numbered)


def measure_study(study: Study | Case, cine: Cine | None = None) -> StudyMeasurements:
    """Measure a study, or one long axis: strain, MAPSE, TAPSE, and volumes by discs.

    With `cine`, the stack's images, the wall is measured by segment too. A height and weight that
    were chosen for one view count for all.
    """
    study = study if isinstance(study, Study) else Study.of(study)
    found = LongAxisFindings([_curves(view) for view in study.long_axes])
    warnings = [*found.warnings, *_remarks(study.long_axes)]
    body = study.choices("height_cm", "weight_kg")
    indices, of_body = indexed(found.figures.values(), resolve_options(body))
    figures = found.figures | indices
    if study.short_axis is None:
        own = tuple(warnings), tuple(found.withheld), (*CONVENTIONS, *of_body)
        return StudyMeasurements(figures, found.curves, None, *own)
    stack = measure(study.short_axis, cine, body, regional=cine is not None)
    warnings += [*_against_stack(found, stack), *_of_cut(study, stack)]
    warnings += map(_of_short_axis, stack.warnings)
    return StudyMeasurements(
        {**stack.figures, **figures},
        found.curves,
        stack,
        tuple(warnings),
        (*found.withheld, *map(_of_short_axis, stack.withheld)),
        (*stack.conventions, *CONVENTIONS),
    )


def _curves(view: Case) -> ViewCurves:
    geometry, start = view.calibration.applied_to(view.geometry), view.options.end_diastole
    if start is not None and start >= len(view.labels):
        raise CinetrackError(f"End diastole is frame {start}, of {len(view.labels)} frames.")
    return curves_of(view, landmarks_of(view), geometry, start)


def _remarks(views: Sequence[Case]) -> Iterator[Note]:
    """What `measure` says of a view's outlines, with the view's name."""
    for view in views:
        name = f"The {view_name(view)} view"
        if frames := sorted({frame for frame, _ in view.untracked}):
            text = f"{name} was corrected on {listed('frame', frames)}, and not tracked since."
            yield Note(text, "untracked", frames=frames)
        if frames := np.flatnonzero(view.doubt > DOUBTFUL).tolist():
            text = f"{name} needs a look on {listed('frame', frames)}."
            yield Note(text, "doubtful-frames", frames=frames)
    unseen = (view for view in views if view.anchors.automatic and not view.is_accepted)
    if names := list(map(view_name, unseen)):
        text = (
            f"The long axes' outlines ({', '.join(names)}) were found automatically from the "
            "clicks, not drawn. Look at them."
        )
        yield Note(text, "automatic")


def _of_short_axis(note: Note) -> Note:
    """Each view has frames of its own, so a remark must say whose it means."""
    return Note(f"Short axis: {note}", note.kind, note.label, note.frames, note.slices)


def _against_stack(found: LongAxisFindings, stack: Measurements) -> Iterator[Note]:
    keys = "lv_edv_ml", "lv_ef_percent"
    if LEFT_VENTRICLE not in found.volumes or not stack.figures.keys() >= set(keys):
        return
    method, volumes = found.volumes[LEFT_VENTRICLE]
    edv, ef = volumes.max(), 100 * (1 - volumes.min() / volumes.max())
    stack_edv, stack_ef = (stack.figures[key].value for key in keys)
    if abs(edv / stack_edv - 1) > VOLUME_TOLERANCE or abs(ef - stack_ef) > EF_TOLERANCE_POINTS:
        yield Note(
            f"The long and short axes disagree: end-diastolic volume is {edv:.3g} mL {method} and "
            f"{stack_edv:.3g} mL in the stack; ejection fraction is {ef:.0f}% and "
            f"{stack_ef:.0f}%. Look at the stack's end slices, and at the long axes' outlines.",
            "long-against-short-axis",
            stack.roles["lv"],
        )


def _of_cut(study: Study, measured: Measurements) -> Iterator[Note]:
    """Whether the stack is cut at the valves as they are now, and is outlined up to them."""
    stack = study.views[SHORT_AXIS]
    try:
        shares = study.shares()
    except CinetrackError as error:
        yield Note(str(error), "not-cut")
        return
    given = stack.given_shares
    if given.keys() != shares.keys() or not all(
        np.allclose(given[label], own, atol=0.01) for label, own in shares.items()
    ):
        text = "The stack is not cut at the valves as the long axes have them now. Cut it."
        yield Note(text, "not-cut")
    shares.pop(measured.roles.get("wall", 0), None)
    for label, own in shares.items():
        is_drawn, most = footprints(stack, label).any(axis=(1, 2)), own.max(axis=0)
        drawn, name = np.flatnonzero(is_drawn), measured.label_names[label].lower()
        above = np.arange(drawn[0]) if most[0] < most[-1] else np.arange(drawn[-1] + 1, len(most))
        for z in above[most[above] > 0.5]:
            text = (
                f"By the long axes, slice {z} lies below the valve, but has no {name}. Look at it "
                "and the hinges."
            )
            yield Note(text, "base-not-outlined", label, slices=[z])
