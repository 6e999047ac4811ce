"""The figures of one or more long axes of a heart."""

from collections.abc import Sequence

import numpy as np

from cinetrack.analysis.measuring.findings import Figure, Findings
from cinetrack.cine import Array, Geometry
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, RIGHT_ATRIUM, Role
from cinetrack.labels import label_series
from cinetrack.long_axis.curves import ViewCurves, at_phases, volumes_of
from cinetrack.long_axis.landmarks import CHAMBER_NAMES, Landmarks
from cinetrack.notes import Note
from cinetrack.tracking.result import DOUBTFUL, TrackResult
from cinetrack.wording import listed

#: With fewer, a hinge changes its look too much from one frame to the next.
FEWEST_FRAMES = 8
_SHORT_NAMES = {LEFT_VENTRICLE: "lv", LEFT_ATRIUM: "la", RIGHT_ATRIUM: "ra"}
CONVENTIONS = tuple(
    Note(text, kind)
    for kind, text in {
        "longitudinal-strain": "Longitudinal strain is the greatest change in the endocardium's "
        "length from hinge to hinge since end diastole. The global figure is the views' mean.",
        "excursion": "MAPSE and TAPSE are the greatest descent of the hinges since end diastole, "
        "along the left ventricle's axis. MAPSE is the mean of a view's two, and of the views.",
        "discs": "A long axis's volume is a pile of 20 discs on the valve: biplane where the "
        "two-chamber and four-chamber views both have the chamber, and otherwise single-plane.",
    }.items()
)


class LongAxisFindings:
    """What some `views` show. Each has another name.

    Attributes
    ----------
    curves
        By a key that ends in the unit, on the frames of the first view.
    volumes
        Of each label whose volume could be worked out: the word for its method, and mL a frame.
    """

    def __init__(self, views: Sequence[ViewCurves]) -> None:
        self.figures: dict[str, Figure] = {}
        self.curves: dict[str, Array] = {}
        self.volumes: dict[int, tuple[str, Array]] = {}
        self.warnings: list[Note] = []
        self.withheld: list[Note] = []
        self._views, self._frames = views, len(views[0].labels)
        for view in views:
            self._check(view)
        moving = [view for view in views if _shows_motion(view) and _has(view, LEFT_VENTRICLE)]
        sized = [view for view in moving if view.geometry.spacing_mm]
        self._peaks("gls", "longitudinal strain", "%", {v: v.strain_percent for v in moving})
        self._peaks("mapse", "MAPSE", "mm", {view: view.descent() for view in sized})
        for view in sized:
            if "tricuspid" in view.landmarks.paths:
                descent = view.descent("tricuspid")
                self._add("rv", "tapse", "TAPSE", descent.max(), "mm")
                self._curve("tapse_mm", view, descent)
        for label in CHAMBER_NAMES:
            self._volumes(label, [view for view in moving if _has(view, label)])

    def _check(self, view: ViewCurves) -> None:
        name = f"The {view.landmarks.view} view"
        if not _shows_motion(view):
            advice = " Give its points on every frame." if len(view.labels) > 1 else ""
            text = f"{name} has too few frames to follow its hinges, so it is left out.{advice}"
            self.withheld.append(Note(text, "too-few-frames"))
        elif not view.cyclic:
            text = f"{name} is not one whole heartbeat. Its figures are the extremes of its frames."
            self.warnings.append(Note(text, "not-one-beat"))
        if _shows_motion(view) and (frames := sorted(view.doubtful & view.measured_frames)):
            text = (
                f"{name}'s figures come from {listed('frame', frames)}, where its hinges or "
                "outlines may have strayed. Look at them."
            )
            self.warnings.append(Note(text, "doubtful-long-axis", LEFT_VENTRICLE, frames))
        if not view.geometry.spacing_mm:
            text = f"{name} has no pixel spacing, so it gives no lengths or volumes."
            self.withheld.append(Note(text, "no-spacing"))
        for label, chamber in view.chambers.items():
            what = CHAMBER_NAMES[label]
            if (missing := np.flatnonzero(np.isnan(chamber.lengths))).size:
                text = f"{name} has no {what} on {listed('frame', missing)}, so it is left out."
                self.withheld.append(Note(text, "not-outlined", label, missing))
            if _touches_border(view.labels[:, 0] == label):
                text = f"{name} cuts off the {what}, so its true size may be larger."
                self.warnings.append(Note(text, "cut-off", label))

    def _peaks(self, key: str, title: str, unit: str, curves: dict[ViewCurves, Array]) -> None:
        """The peak of each view's curve, and their mean."""
        peaks = [own.min() if unit == "%" else own.max() for own in curves.values()]
        if peaks:
            self._add("lv", key, f"Global {title}" if unit == "%" else title, np.mean(peaks), unit)
        for (view, curve), peak in zip(curves.items(), peaks, strict=True):
            name = view.landmarks.view
            quantity = f"{key}_{name.replace('-', '_')}"
            figure = Figure("lv", quantity, f"{title[0].upper()}{title[1:]}, {name}", peak, unit)
            self._curve(figure.key, view, curve)
            if len(peaks) > 1:
                self._add("lv", quantity, figure.title, peak, unit)

    def _volumes(self, label: int, views: list[ViewCurves]) -> None:
        # The three-chamber view holds the outflow tract, and is not the width of a disc.
        named = {view.landmarks.view: view for view in views}
        usable = [named[name] for name in ("four-chamber", "two-chamber") if name in named]
        if not usable:
            return
        is_pair = usable[1:] and all(view.cyclic and view.geometry.spacing_mm for view in usable)
        first, method = usable[0], "biplane" if is_pair else "single-plane"
        volumes = volumes_of(first.chambers[label], usable[-1 if is_pair else 0].chambers[label])
        volumes, short = volumes / 1000, _SHORT_NAMES[label]
        most, least = volumes.max(), volumes.min()
        role: Role | None = None
        if label == LEFT_VENTRICLE:
            role, key, title = "lv", f"{method.replace('-', '_')}_", f"LV {method}"
            sizes = {"edv": ("end-diastolic", most), "esv": ("end-systolic", least)}
            fraction = "ejection"
        else:
            key, title, fraction = f"{short}_", f"{short.upper()} {method}", "emptying"
            sizes = {"max": ("largest", most), "min": ("smallest", least)}
        if first.geometry.spacing_mm:
            self.volumes[label] = method, volumes
            self._curve(f"{short}_long_axis_volume_ml", first, volumes)
            for quantity, (word, size) in sizes.items():
                self._add(role, key + quantity, f"{title} {word} volume", size, "mL")
        self._add(role, f"{key}ef", f"{title} {fraction} fraction", 100 * (1 - least / most), "%")

    def _add(self, role: Role | None, quantity: str, title: str, value: float, unit: str) -> None:
        figure = Figure(role, quantity, title, float(value), unit)
        self.figures[figure.key] = figure

    def _curve(self, key: str, view: ViewCurves, values: Array) -> None:
        """Only whole beats share their phase with the first view."""
        if view is self._views[0] or (view.cyclic and self._views[0].cyclic):
            self.curves[key] = at_phases(values, self._frames)


def curves_of(
    result: TrackResult, landmarks: Landmarks, geometry: Geometry, end_diastole: int | None
) -> ViewCurves:
    # An atrium has no edge at its veins, and its doubt says nothing of the ventricle.
    doubtful = np.flatnonzero(result.label_doubt.get(LEFT_VENTRICLE, result.doubt) > DOUBTFUL)
    labels = label_series(result.labels)
    return ViewCurves(labels, landmarks, geometry, result.cyclic, end_diastole, doubtful.tolist())


def add_long_axis(findings: Findings, result: TrackResult, landmarks: Landmarks) -> Array:
    """Add one long axis's figures to what `measure` has found, and give its strain a frame."""
    view = curves_of(result, landmarks, findings.regions.geometry, findings.options.end_diastole)
    found = LongAxisFindings([view])
    findings.figures |= found.figures
    findings.warnings += found.warnings
    findings.withheld += found.withheld
    findings.conventions += CONVENTIONS
    return view.strain_percent


def _shows_motion(view: ViewCurves) -> bool:
    frames = len(view.labels)
    is_all_marked = all(len(marks) == frames for marks in view.landmarks.marks.values())
    return frames >= FEWEST_FRAMES or (frames > 1 and is_all_marked)


def _has(view: ViewCurves, label: int) -> bool:
    return label in view.chambers and bool(np.isfinite(view.chambers[label].lengths).all())


def _touches_border(masks: Array) -> bool:
    return bool(masks[:, [0, -1]].any() or masks[:, :, [0, -1]].any())
