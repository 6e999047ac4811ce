"""How far outlines are from a truth: the measures of section 4 of Ghosh, Sargin and Manjunath."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from cinetrack.analysis.measuring import CaseLike
from cinetrack.analysis.table import Cell, Table
from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.labels import box_round, label_frame, label_series, labels_in, rim
from cinetrack.notes import Note
from cinetrack.progress import Progress, ProgressCallback, silent
from cinetrack.tracking.result import TrackResult
from cinetrack.wording import listed

SCORE_TITLES = {
    "f": "Dice",
    "mad": "Mean distance",
    "region_mad": "Region distance",
    "hd": "Largest distance",
}


class Score(NamedTuple):
    """The distances are NaN where the result or the truth is empty.

    Attributes
    ----------
    f
        The F-measure, which is the Dice coefficient.
    mad
        The mean distance from each outline to the other, averaged both ways.
    region_mad
        The same between the filled regions, where shared pixels count as 0. The paper's Table 1
        fits only this one.
    hd
        The Hausdorff distance between the outlines.
    """

    f: float
    mad: float
    region_mad: float
    hd: float


class PlaneScore(NamedTuple):
    """One label on one slice of one frame; `sizes` is the pixels of result and truth together."""

    label: int
    frame: int
    z: int
    anchored: bool
    score: Score
    overlap: int
    sizes: int


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of every plane where the result or the truth has a label, by frame, in `unit`."""

    planes: tuple[PlaneScore, ...] = field(repr=False)
    unit: str
    notes: tuple[Note, ...] = ()

    @property
    def label_numbers(self) -> list[int]:
        return sorted({plane.label for plane in self.planes})

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of a `Score`'s values in a table."""
        return "f", *(f"{name}_{self.unit}" for name in ("mad_outlines", "mad_regions", "hd"))

    def overall(self, label: int | None = None) -> Score:
        """The mean over the planes that were not given as anchors, of one label or of all."""
        return _mean(self._tracked(label))

    def tests_tracking(self, label: int | None = None) -> bool:
        """Whether the truth has any outline that the tracker was not given."""
        return not all(plane.anchored for plane in self._of(label))

    def per_frame(self, label: int | None = None) -> dict[int, Score]:
        """The mean over the slices of each frame that has a truth, anchors included."""
        return {frame: _mean(planes) for frame, planes in self._by_frame(label).items()}

    def per_slice(self, label: int | None = None) -> dict[int, Score]:
        """The mean over the frames of each slice that has a truth, anchors included."""
        runs = groupby(sorted(self._of(label), key=lambda plane: plane.z), lambda plane: plane.z)
        return {z: _mean(list(planes)) for z, planes in runs}

    def volume_f(self, label: int, frame: int | None = None) -> float:
        """F over all slices taken as one volume: of a frame, or of all that was tracked."""
        return _pooled_f(self._tracked(label) if frame is None else self._by_frame(label)[frame])

    def table(self) -> Table:
        """A row for each label and frame, and one for each label overall."""
        rows: list[tuple[Cell, ...]] = []
        for label in self.label_numbers:
            for frame, planes in self._by_frame(label).items():
                anchor = "yes" if all(plane.anchored for plane in planes) else None
                rows.append((label, frame, *_mean(planes), _pooled_f(planes), anchor))
            rows.append((label, "overall", *self.overall(label), self.volume_f(label), None))
        return Table(("label", "frame", *self.columns, "volume_f", "anchor"), rows)

    def _of(self, label: int | None) -> list[PlaneScore]:
        planes = [plane for plane in self.planes if label in (None, plane.label)]
        if not planes:
            raise CinetrackError(
                f"Label {label} was not scored, only {listed('label', self.label_numbers)}."
            )
        return planes

    def _tracked(self, label: int | None) -> list[PlaneScore]:
        planes = self._of(label)
        return [plane for plane in planes if not plane.anchored] or planes

    def _by_frame(self, label: int | None) -> dict[int, list[PlaneScore]]:
        runs = groupby(self._of(label), lambda plane: plane.frame)
        return {frame: list(planes) for frame, planes in runs}


def score_plane(mask: Array, true_mask: Array, pixel: tuple[float, float] = (1.0, 1.0)) -> Score:
    """Score one (y, x) mask against another, with pixels of size `pixel` (y, x)."""
    box = box_round(np.logical_or(mask, true_mask))
    masks = mask[box] != 0, true_mask[box] != 0
    sizes = [np.count_nonzero(each) for each in masks]
    if not all(sizes):
        return Score(0.0 if any(sizes) else 1.0, math.nan, math.nan, math.nan)
    rims = [rim(each) for each in masks]
    mad = region_mad = hd = 0.0
    for one, other in (0, 1), (1, 0):
        distance = ndimage.distance_transform_edt(~rims[other], sampling=pixel)
        along_rim = distance[rims[one]]
        mad += float(along_rim.mean()) / 2
        hd = max(hd, float(along_rim.max()))
        # Seen from outside a region, its nearest pixel is on its rim.
        region_mad += float(distance[masks[one] & ~masks[other]].sum() / sizes[one]) / 2
    return Score(float(2 * np.count_nonzero(masks[0] & masks[1]) / sum(sizes)), mad, region_mad, hd)


def score(
    labels: Any,
    truth: Any,
    *,
    spacing_mm: Spacing | None = None,
    anchors: Anchors | None = None,
    in_pixels: bool = False,
    progress: ProgressCallback | None = None,
) -> Scores:
    """Score `labels` against `truth`, slice by slice.

    Parameters
    ----------
    labels, truth
        Each a `TrackResult`, or integers (t, z, y, x). The label numbers that both have are scored,
        on the frames and the slices where the truth has anything. There, a label that only one of
        them has scores Dice 0.
    spacing_mm
        Unset, it is a result's. With a spacing the distances are in mm, and without one in pixels.
    anchors
        What the tracker was given. It is right by definition, so it stays out of the overall score.
        Unset, they are those of `labels`, if that is a result.
    in_pixels
        Give the distances in pixels even if there is a spacing.
    """
    results = [each for each in (labels, truth) if isinstance(each, TrackResult)]
    if len({each.images_digest for each in results} - {None}) > 1:
        raise CinetrackError(
            "The result and the truth were made on different images. To score them all the same, "
            "give the truth's labels alone."
        )
    spacing_mm = spacing_mm or next(filter(None, map(_spacing_of, results)), None)
    if in_pixels:
        spacing_mm = None
    if isinstance(labels, TrackResult):
        labels, anchors = labels.labels, anchors or (labels.anchors if labels.tracked else None)
    labels = label_series(labels)
    truth = checked_truth(truth, tuple(labels.shape))
    pixel = (1.0, 1.0) if spacing_mm is None else spacing_mm[1:]
    planes = []
    in_labels: set[int] = set()
    in_truth: set[int] = set()
    true_slices: set[int] = set()
    for frame in range(labels.shape[0]):
        (progress or silent)(Progress(frame, labels.shape[0], "Scoring"))
        volume, true_volume = label_frame(labels, frame), label_frame(truth, frame)
        in_labels |= labels_in(volume)
        if not true_volume.any():
            continue
        in_truth |= labels_in(true_volume)
        true_slices.update(np.flatnonzero(true_volume.any(axis=(1, 2))).tolist())
        for z in range(len(volume)):
            known = anchors.known(frame, z) if anchors else frozenset()
            for label, scored, overlap, sizes in _score_labels(volume[z], true_volume[z], pixel):
                planes.append(PlaneScore(label, frame, z, label in known, scored, overlap, sizes))

    shared = _shared_labels(in_labels, in_truth)
    kept = tuple(plane for plane in planes if plane.label in shared and plane.z in true_slices)
    notes = _notes(kept, in_labels ^ in_truth, {plane.z for plane in planes} - true_slices)
    return Scores(kept, "px" if spacing_mm is None else "mm", tuple(notes))


def checked_truth(truth: Any, shape: tuple[int, ...]) -> Any:
    """A result or an array as labels (t, z, y, x), refused unless they have that `shape`."""
    truth = label_series(truth.labels if isinstance(truth, TrackResult) else truth, "truth")
    if tuple(truth.shape) != shape:
        raise CinetrackError(
            f"The truth is {tuple(truth.shape)} in (t, z, y, x), but must be {shape} like the "
            "labels that it is to score."
        )
    return truth


def _spacing_of(result: TrackResult) -> Spacing | None:
    """The file's, unless the user typed another."""
    if isinstance(result, CaseLike):
        return result.calibration.applied_to(result.geometry).spacing_mm
    return result.geometry.spacing_mm


def _score_labels(
    plane: Array, true_plane: Array, pixel: tuple[float, float]
) -> Iterator[tuple[int, Score, int, int]]:
    box = box_round(np.logical_or(plane, true_plane))
    plane, true_plane = plane[box], true_plane[box]
    for label in sorted(labels_in(plane) | labels_in(true_plane)):
        mask, true_mask = plane == label, true_plane == label
        overlap = int(np.count_nonzero(mask & true_mask))
        sizes = int(np.count_nonzero(mask) + np.count_nonzero(true_mask))
        yield label, score_plane(mask, true_mask, pixel), overlap, sizes


def _shared_labels(in_labels: set[int], in_truth: set[int]) -> set[int]:
    if not in_truth:
        raise CinetrackError("The truth is empty: no frame of it has a label.")
    if not in_labels:
        raise CinetrackError("The labels to score are empty.")
    if not in_labels & in_truth:
        raise CinetrackError(
            f"The result has {listed('label', in_labels)} and the truth "
            f"{listed('label', in_truth)}. Give the same structure the same number in both."
        )
    return in_labels & in_truth


def _notes(
    planes: tuple[PlaneScore, ...], unshared: set[int], undrawn_slices: set[int]
) -> Iterator[Note]:
    if unshared:
        text = f"Not scored, as only one of the two has it: {listed('label', unshared)}."
        yield Note(text, "unshared-label", None if len(unshared) > 1 else min(unshared))
    if undrawn_slices:
        text = f"Not scored, as the truth is never drawn there: {listed('slice', undrawn_slices)}."
        yield Note(text, "no-truth", slices=sorted(undrawn_slices))
    if one_sided := [plane for plane in planes if math.isnan(plane.score.mad)]:
        yield Note(
            f"{len(one_sided)} of {len(planes)} outlines are in only one of the two. They count as "
            "Dice 0 and have no distances.",
            "unshared-outline",
            frames=sorted({plane.frame for plane in one_sided}),
            slices=sorted({plane.z for plane in one_sided}),
        )
    anchored = sorted({plane.frame for plane in planes if plane.anchored})
    if all(plane.anchored for plane in planes):
        text = "The truth is drawn only where the tracker was given it, so this tests no tracking."
        yield Note(text, "only-anchors", frames=anchored)
    elif anchored:
        text = "The outlines that tracking started from are left out of the overall scores."
        yield Note(text, "anchors", frames=anchored)


def _mean(planes: Iterable[PlaneScore]) -> Score:
    columns = np.array([plane.score for plane in planes]).T
    defined = (column[~np.isnan(column)] for column in columns)
    return Score(*(float(values.mean()) if values.size else math.nan for values in defined))


def _pooled_f(planes: list[PlaneScore]) -> float:
    return 2 * sum(plane.overlap for plane in planes) / sum(plane.sizes for plane in planes)
