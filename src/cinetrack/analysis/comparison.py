"""SRS and SRS+DP on the same input, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from cinetrack.analysis.belonging import check_images
from cinetrack.analysis.scores import Scores, checked_truth, score
from cinetrack.analysis.table import Cell, Table
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.notes import warn
from cinetrack.progress import ProgressCallback, stage
from cinetrack.tracking.params import Along, Method, Overrides, Preset
from cinetrack.tracking.result import TrackResult
from cinetrack.tracking.tracker import track

METHOD_TITLES: dict[Method, str] = {"srs": "SRS", "srs-dp": "SRS+DP"}


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the two methods made of one cine.

    Attributes
    ----------
    disagreement
        (t, z, y, x): 1 where the two give different labels, 0 elsewhere.
    scores
        Each method against the truth; empty when there was none.
    """

    results: Mapping[Method, TrackResult]
    disagreement: Array = field(repr=False)
    scores: Mapping[Method, Scores]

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
    """Track with both methods and, given a (t, z, y, x) `truth`, score each.

    A `TrackResult` stands for its anchors as `anchors`, and for its labels as `truth`; it is
    refused with other images than its own. The other arguments are those of `cinetrack.track`.
    Distances are in mm if the cine has a spacing, and in pixels if not.
    """
    for given, name in (anchors, "The run with the anchors"), (truth, "The truth"):
        if isinstance(given, TrackResult):
            for note in check_images(given, cine, name):
                warn(note)
    if isinstance(anchors, TrackResult):
        anchors, along = anchors.anchors, along or anchors.along
    if truth is not None:
        truth = checked_truth(truth, cine.shape)
    stages, done = len(METHOD_TITLES) * (1 if truth is None else 2), count()
    results: dict[Method, TrackResult] = {}
    scores: dict[Method, Scores] = {}
    for method, title in METHOD_TITLES.items():
        tracking = stage(progress, next(done), stages, title)
        results[method] = track(
            cine, anchors, method, preset, params, threads, along=along, progress=tracking
        )
        if truth is not None:
            scoring = stage(progress, next(done), stages, title)
            scores[method] = score(results[method], truth, progress=scoring)
    differs = results["srs"].labels != results["srs-dp"].labels
    return Comparison(results, differs.view(np.uint8), scores)
