"""SRS and SRS+DP on the same input, side by side."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from cinetrack.analysis.belonging import check_images
from cinetrack.analysis.measuring import CaseLike, measure
from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.analysis.scores import SCORE_TITLES, Scores, checked_truth, score
from cinetrack.analysis.table import Cell, Table
from cinetrack.anchors import Place
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.notes import warn
from cinetrack.progress import ProgressCallback, stage
from cinetrack.tracking.params import Along, Method, Overrides, Preset
from cinetrack.tracking.result import TrackResult
from cinetrack.tracking.tracker import track

METHOD_TITLES: dict[Method, str] = {"srs": "SRS", "srs-dp": "SRS+DP"}
METHODS_SPELLED_OUT: dict[Method, str] = {
    "srs": "simultaneous registration and segmentation, frame by frame.",
    "srs-dp": "SRS with a dynamic prior, which predicts the outline through spoiled frames.",
}
#: The scores that the summary gives.
MAIN_SCORES = ("f", "mad", "hd")
#: Mean Dice scores that are closer than this are a tie. On a ventricle of 20 pixels' radius, it is
#: a fifth of a pixel all round, which is less than a drawn truth can tell.
TIE = 0.01


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the two methods made of one cine. `print` gives all that the Compare widget says.

    Attributes
    ----------
    disagreement
        (t, z, y, x): 1 where the two give different labels, 0 elsewhere.
    differing_share
        Of the pixels that either method labels, the share where they disagree, from 0 to 1.
    largest_difference
        The (frame, slice) where most pixels disagree; None if none do.
    measurements
        Of each method's outlines and, as "truth", of a truth that covers the same slices.
    scores
        Each method against the truth; empty when there was none.
    truth_method
        The method that made the truth, if that is itself a run of the tracker.
    """

    results: Mapping[Method, TrackResult]
    disagreement: Array = field(repr=False)
    differing_share: float
    largest_difference: Place | None
    measurements: Mapping[str, Measurements] = field(repr=False)
    scores: Mapping[Method, Scores]
    truth_method: Method | None = None

    @property
    def difference(self) -> str:
        """A sentence on how much the two differ, and where most."""
        if self.largest_difference is None:
            return "The two give the same outlines, to the pixel."
        percent = 100 * self.differing_share
        share = f"{percent:.1f}%" if percent >= 0.1 else "under 0.1%"
        place, shape = self.largest_difference, self.disagreement.shape
        axes = zip(("frame", "slice"), place, shape, strict=False)
        where = [f"{name} {index}" for name, index, length in axes if length > 1]
        where += [
            f"where {METHOD_TITLES[method]} has no outline"
            for method, result in self.results.items()
            if not result.labels[place].any()
        ]
        return f"They differ on {share} of the outlined pixels, most on {', '.join(where)}."

    def winner(self, label: int | None = None) -> Method | None:
        """The method with the better mean Dice, of one label or of all; None for a tie."""
        self._first_scores()
        lead = self.scores["srs-dp"].overall(label).f - self.scores["srs"].overall(label).f
        return None if abs(lead) < TIE else "srs-dp" if lead > 0 else "srs"

    def verdict(self, label: int | None = None) -> str:
        """A sentence on which is closer to the truth, for one label or for all."""
        if not self.scores:
            return "Without a truth, there is no telling which is right."
        if not self.scores["srs"].tests_tracking(label):
            return "No verdict: the truth is drawn only where both methods were given it."
        dice = {method: f"{scores.overall(label).f:.3f}" for method, scores in self.scores.items()}
        if (winner := self.winner(label)) is None:
            text = f"A tie: both are as close to the truth (Dice {' and '.join(dice.values())})."
        else:
            best = dice.pop(winner)
            text = (
                f"{METHOD_TITLES[winner]} is closer to the truth "
                f"(Dice {best} against {dice.popitem()[1]})."
            )
        if self.truth_method is not None:
            text += f" But this truth was tracked by {METHOD_TITLES[self.truth_method]}, not drawn."
        return text

    def summary(self, label: int | None = None) -> Table:
        """Text for people: the ejection fractions and the main scores, a column for each method."""
        measured = [*map(self.measurements.get, METHOD_TITLES)]
        truth = self.measurements.get("truth")
        titles = {
            key: figure.title
            for own in filter(None, measured)
            for key, figure in own.figures.items()
            if figure.quantity in ("ef", "fac")
        }
        header = ["", *METHOD_TITLES.values()]
        if truth and titles.keys() & truth.figures.keys():
            header, measured = [*header, "Truth"], [*measured, truth]
        figures = [own.figures if own else {} for own in measured]
        rows: list[tuple[Cell, ...]] = [
            (title, *(own[key].text if key in own else "–" for own in figures))
            for key, title in titles.items()
        ]
        for name in MAIN_SCORES if self.scores else ():
            cells = [_score_text(name, scores, label) for scores in self.scores.values()]
            rows.append((SCORE_TITLES[name], *cells, "")[: len(header)])
        return Table(tuple(header), rows)

    def __str__(self) -> str:
        methods = [f"{METHOD_TITLES[key]}: {text}" for key, text in METHODS_SPELLED_OUT.items()]
        header, rows = self.summary()
        cells = [list(map(str, row)) for row in (header, *rows)] if rows else []
        width = max((len(row[0]) for row in cells), default=0)
        table = [row[0].ljust(width) + "".join(it.rjust(11) for it in row[1:]) for row in cells]
        parts = methods, table, [self.difference, self.verdict()]
        return "\n\n".join("\n".join(map(str.rstrip, part)) for part in parts if part)

    def table(self) -> Table:
        """The overall scores, as in the paper's Table 1: a row for each label and method."""
        first = self._first_scores()
        rows: list[tuple[Cell, ...]] = [
            (label, METHOD_TITLES[method], *scores.overall(label))
            for label in first.label_numbers
            for method, scores in self.scores.items()
        ]
        return Table(("label", "method", *first.columns), rows)

    def frame_table(self) -> Table:
        """The scores of each method, label and frame."""
        rows: list[tuple[Cell, ...]] = [
            (METHOD_TITLES[method], *row)
            for method, scores in self.scores.items()
            for row in scores.table().rows
        ]
        return Table(("method", *self._first_scores().table().header), rows)

    def _first_scores(self) -> Scores:
        if not self.scores:
            raise CinetrackError("There are no scores without a truth to compare with.")
        return next(iter(self.scores.values()))


def compare(
    cine: Cine,
    anchors: Any,
    truth: Any = None,
    *,
    preset: Preset = "auto",
    params: Overrides = None,
    threads: int | None = None,
    along: Along | None = None,
    progress: ProgressCallback | None = None,
) -> Comparison:
    """Track with both methods, measure each and, given a (t, z, y, x) `truth`, score each.

    A `TrackResult` stands for its anchors as `anchors`, and for its labels as `truth`; it is
    refused with other images than its own. A case's typed spacing and measuring choices hold. The
    other arguments are those of `cinetrack.track`. Distances are in mm if the spacing is known, and
    in pixels if not.
    """
    for given, name in (anchors, "The run with the anchors"), (truth, "The truth"):
        if isinstance(given, TrackResult):
            for note in check_images(given, cine, name):
                warn(note)
    names: Mapping[int, str] = {}
    calibrated, options = cine, None
    if isinstance(anchors, CaseLike):
        typed, options = anchors.calibration.applied_to(cine.geometry), anchors.options
        timing = {"spacing_mm": typed.spacing_mm, "frame_interval_ms": typed.frame_interval_ms}
        calibrated = replace(cine, **timing)  # type: ignore[arg-type]
    if isinstance(anchors, TrackResult):
        anchors, along, names = anchors.anchors, along or anchors.along, anchors.label_names
    truth_method = truth.method if isinstance(truth, TrackResult) and truth.tracked else None
    if truth is not None:
        truth = checked_truth(truth, cine.shape)
    stages, done = len(METHOD_TITLES) * (1 if truth is None else 2), count()
    results: dict[Method, TrackResult] = {}
    scores: dict[Method, Scores] = {}
    for method, title in METHOD_TITLES.items():
        tracking = stage(progress, next(done), stages, title)
        run = track(cine, anchors, method, preset, params, threads, along=along, progress=tracking)
        results[method] = replace(run, label_names=names)
        if truth is not None:
            scoring = stage(progress, next(done), stages, title)
            scores[method] = score(run, truth, spacing_mm=calibrated.spacing_mm, progress=scoring)

    outlines: dict[Any, Any] = dict(results)
    # A truth that leaves slices out has another ejection fraction, however good the tracking.
    if scores and all(note.kind != "no-truth" for note in scores["srs"].notes):
        outlines["truth"] = truth
    measurements = {}
    for key, labels in outlines.items():
        # Outlines that cannot be measured, as a truth without the chosen label, still compare.
        with suppress(CinetrackError):
            measurements[key] = measure(labels, calibrated, options, regional=False)
    differences = _differences(*(result.labels for result in results.values()))
    return Comparison(results, *differences, measurements, scores, truth_method)


def _differences(first: Array, second: Array) -> tuple[Array, float, Place | None]:
    differs = first != second
    counts = np.count_nonzero(differs, axis=(2, 3))
    if not counts.any():
        return differs.view(np.uint8), 0.0, None
    frame, z = np.unravel_index(counts.argmax(), counts.shape)
    share = counts.sum() / np.count_nonzero(np.logical_or(first, second))
    return differs.view(np.uint8), float(share), (int(frame), int(z))


def _score_text(name: str, scores: Scores, label: int | None) -> str:
    value = getattr(scores.overall(label), name)
    if math.isnan(value):
        return "–"
    return f"{value:.3f}" if name == "f" else f"{value:.2f} {scores.unit}"
