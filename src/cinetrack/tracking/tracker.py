"""The tracker: anchors on some frames to labels on all."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.notes import Note
from cinetrack.progress import ProgressCallback, thread_count
from cinetrack.threads import SMALL_CALLS, ShareCallback, SpareThreads, as_progress, run_all
from cinetrack.tracking.along import STEP, as_sequences, turned
from cinetrack.tracking.basal_slice import find_departures
from cinetrack.tracking.choosing import choose
from cinetrack.tracking.doubt import by_label
from cinetrack.tracking.drawing import Drawn, draw_slice
from cinetrack.tracking.params import (
    Along,
    Method,
    Overrides,
    Preset,
    for_method,
    ignored,
    without_retired,
)
from cinetrack.tracking.result import TrackResult
from cinetrack.tracking.slices import SliceTrack, track_slice
from cinetrack.tracking.solver import Setup
from cinetrack.tracking.structures import Planes

#: The labels are held in memory, at a byte or more a voxel.
MOST_VOXELS = 2**33
#: All that a sequence's outlines rest on, beside the spacing and its anchors.
_BASIS = ("method", "params", "cyclic", "along", "images_digest")


def track(
    cine: Cine,
    anchors: Any,
    method: Method = "srs-dp",
    preset: Preset = "auto",
    params: Overrides = None,
    threads: int | None = None,
    *,
    along: Along | None = None,
    previous: TrackResult | None = None,
    progress: ProgressCallback | None = None,
) -> TrackResult:
    """Carry outlines from the frames where they are known to every frame, or slice to slice.

    Parameters
    ----------
    cine
        The images.
    anchors
        An `Anchors`, or integers (t, z, y, x), of which each label is known where it is drawn.
    method
        "srs-dp", or "srs" for the same without the dynamic prior.
    preset
        "cardiac", "video" for any other time lapse, "volume" for slices, or "paper" for the method
        as published. "auto" chooses among the first three, and the result says which and why.
    params
        A `TrackParams` or a dict. The values that it sets replace the preset's; one that the solver
        or the method does not use is named in the result's notes.
    threads
        One a core by default. The result does not depend on it.
    along
        "time", or "slices" to carry outlines through each drawn frame's slices. Unset, it is time,
        or slices if the cine has one frame.
    previous
        An earlier result on these images. Its preset and axis stay unless others are named, and
        sequences with the same anchors are not done again.
    progress
        Called with a `Progress` as the work goes on; an exception that it raises cancels the run.

    References
    ----------
    P. Ghosh, M. E. Sargin and B. S. Manjunath, "Robust dynamical model for simultaneous
    registration and segmentation in a variational framework: a Bayesian approach".
    docs/methods.md lists the departures from it.
    """
    params, retired = without_retired(params)
    anchors, threads = checked_anchors(cine, anchors), thread_count(threads)
    digest = cine.digest()
    own = previous if previous and previous.images_digest in (None, digest) else None
    choice = choose(cine, anchors, preset, params, along, own)
    run = {**choice._asdict(), "method": method, "images_digest": digest}
    along, chosen = choice.along, choice.params
    # From here until the result is made, "frames" are the steps along the chosen axis.
    sequences, known = as_sequences(cine, anchors, along)
    planes: list[Planes] = [known.of_slice(z) for z in range(sequences.shape[1])]
    slices = {}
    if own and own.geometry.spacing_mm == cine.spacing_mm:
        same = all(getattr(own, name) == run[name] for name in _BASIS)
        earlier = own.slice_tracks if same else ()
        slices = {z: old for z, old in enumerate(earlier) if old.is_from(planes[z])}
    setup = Setup(for_method(chosen, method), sequences.shape[0], choice.cyclic)
    labels = np.zeros(sequences.shape, anchors.dtype)
    ordered, drawn = _track_slices(
        sequences, planes, slices, setup, along, threads, labels, progress
    )
    if choice.cyclic and chosen.end_at_base:
        for z, leaving in find_departures(sequences, ordered, labels).items():
            labels[:, z] = 0
            drawn[z] = draw_slice(ordered[z], leaving, labels, z)
    doubts = by_label([each for each, _ in drawn], len(labels))
    doubts = {label: turned(doubt, along).copy() for label, doubt in doubts.items()}
    notes = [*retired, *ignored(chosen, choice.preset, method)]
    notes += [*_if_only_seed(labels, known, along), *(note for _, each in drawn for note in each)]
    run.update(anchors=anchors, geometry=cine.geometry, slice_tracks=ordered)
    run.update(labels=np.ascontiguousarray(turned(labels, along)), notes=tuple(notes))
    run.update(label_doubt=doubts, doubt=np.max(list(doubts.values()), axis=0))
    if own is not None:
        return own.tracked_again(**run)
    return TrackResult(**run, label_names=previous.label_names if previous else {})


def _if_only_seed(labels: Array, anchors: Anchors, along: Along) -> list[Note]:
    """A note if the run has added nothing. The axis to track along is the first."""
    drawn = sum(np.count_nonzero(plane.pixels) for plane in anchors.planes.values())
    if np.count_nonzero(labels) > drawn:
        return []
    steps, others = labels.shape[:2]
    why = f"the cine has one {STEP[along]}"
    if steps > 1:
        why = f"they were not found on any {STEP[along]} but those where they are known"
    if others > 1 and steps in (1, len(anchors.frames)):
        why += f". To track along {'slices' if along == 'time' else 'time'}, choose that axis"
    return [Note(f"Nothing was added to the outlines that were given: {why}.", "only-the-seed")]


def _track_slices(
    cine: Cine,
    planes: list[Planes],
    done: dict[int, SliceTrack],
    setup: Setup,
    along: Along,
    threads: int,
    labels: Array,
    progress: ProgressCallback | None,
) -> tuple[tuple[SliceTrack, ...], list[Drawn]]:
    """Track the slices that are not `done`, and draw them all into `labels`."""
    tracked, drawn = dict(done), {}

    def work(z: int, spare: SpareThreads, report: ShareCallback) -> None:
        if z not in done:
            tracked[z] = track_slice(cine, z, planes[z], replace(setup, spare=spare), report)
        with SMALL_CALLS:
            drawn[z] = draw_slice(tracked[z], {}, labels, z, along)

    sizes = [
        sum(np.count_nonzero(one.pixels) for one in own.values()) * (z not in done)
        for z, own in enumerate(planes)
    ]
    # The largest go first, so that the threads finish together.
    busy = sorted((z for z, size in enumerate(sizes) if size), key=lambda z: -sizes[z])
    report = as_progress(progress, len(busy), setup.frame_count, "Tracking")
    for z, size in enumerate(sizes):
        if not size:
            work(z, setup.spare, report)
    run_all([partial(work, z) for z in busy], threads, report)
    return tuple(tracked[z] for z in sorted(tracked)), [drawn[z] for z in sorted(drawn)]


def checked_anchors(cine: Cine, given: Any) -> Anchors:
    """`given` as an `Anchors` that lies on `cine` and has an outline to track."""
    if not isinstance(cine, Cine):
        raise CinetrackError(
            f"The images must be a Cine, not {type(cine).__name__}. Use cinetrack.Cine(array)."
        )
    if math.prod(cine.shape) > MOST_VOXELS:
        raise CinetrackError(
            f"The cine {cine.shape} has more than {MOST_VOXELS:,} voxels. Track a part of it."
        )
    anchors = given if isinstance(given, Anchors) else Anchors.from_labels(given)
    if anchors.shape != cine.shape:
        raise CinetrackError(
            f"The outlines are on another grid: (t, z, y, x) is {anchors.shape} for them and "
            f"{cine.shape} for the cine."
        )
    if not any(plane.pixels.any() for plane in anchors.planes.values()):
        raise CinetrackError(
            "There is no outline to track: the seed is empty. Draw one on any frame."
        )
    return anchors
