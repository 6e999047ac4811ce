"""The tracker: anchors on some frames to labels on all."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.progress import ProgressCallback, thread_count
from cinetrack.threads import SMALL_CALLS, ShareCallback, SpareThreads, as_progress, run_all
from cinetrack.tracking.basal_slice import find_departures
from cinetrack.tracking.drawing import Drawn, draw_slice
from cinetrack.tracking.heartbeat import is_cyclic
from cinetrack.tracking.params import (
    Method,
    Overrides,
    Preset,
    for_method,
    ignored,
    resolve_params,
    without_retired,
)
from cinetrack.tracking.result import TrackResult
from cinetrack.tracking.slices import SliceTrack, track_slice
from cinetrack.tracking.solver import Setup
from cinetrack.tracking.structures import Planes

#: The labels are held in memory, at a byte or more a voxel.
MOST_VOXELS = 2**33


def track(
    cine: Cine,
    anchors: Any,
    method: Method = "srs-dp",
    preset: Preset = "cardiac",
    params: Overrides = None,
    threads: int | None = None,
    *,
    previous: TrackResult | None = None,
    progress: ProgressCallback | None = None,
) -> TrackResult:
    """Carry outlines from the frames where they are known to every frame.

    Parameters
    ----------
    cine
        The images.
    anchors
        An `Anchors`, or integers (t, z, y, x), of which each label is known where it is drawn.
    method
        "srs-dp", or "srs" for the same without the dynamic prior.
    preset
        "cardiac", "video" for any other time lapse, or "paper" for the method as published.
    params
        A `TrackParams` or a dict. The values that it sets replace the preset's; one that the solver
        or the method does not use is named in the result's notes.
    threads
        One a core by default. The result does not depend on it.
    previous
        An earlier result. Slices with the same images and anchors are not done again.
    progress
        Called with a `Progress` as the work goes on; an exception that it raises cancels the run.

    References
    ----------
    P. Ghosh, M. E. Sargin and B. S. Manjunath, "Robust dynamical model for simultaneous
    registration and segmentation in a variational framework: a Bayesian approach".
    docs/methods.md lists the departures from it.
    """
    params, retired = without_retired(params)
    chosen, threads = resolve_params(preset, params), thread_count(threads)
    anchors = checked_anchors(cine, anchors)
    cyclic, digest = is_cyclic(cine, chosen.cyclic), cine.digest()
    planes = [anchors.of_slice(z) for z in range(cine.shape[1])]
    # All that a slice's outlines rest on, beside the spacing and its anchors.
    basis = {"method": method, "params": chosen, "cyclic": cyclic, "images_digest": digest}
    slices = {}
    if previous and previous.geometry.spacing_mm == cine.spacing_mm:
        same = all(getattr(previous, name) == value for name, value in basis.items())
        earlier = previous.slice_tracks if same else ()
        slices = {z: old for z, old in enumerate(earlier) if old.is_from(planes[z])}
    setup = Setup(for_method(chosen, method), cine.shape[0], cyclic)
    labels = np.zeros(cine.shape, anchors.dtype)
    ordered, drawn = _track_slices(cine, planes, slices, setup, threads, labels, progress)
    if cyclic and chosen.end_at_base:
        for z, leaving in find_departures(cine, ordered, labels).items():
            labels[:, z] = 0
            drawn[z] = draw_slice(ordered[z], leaving, labels, z)
    doubt = np.stack([own for own, _ in drawn], axis=1, dtype=np.float32)
    notes = [*retired, *ignored(chosen, preset, method)]
    notes += [note for _, own in drawn for note in own]
    run: dict[str, Any] = {**basis, "preset": preset, "anchors": anchors, "geometry": cine.geometry}
    run.update(labels=labels, doubt=doubt, notes=tuple(notes), slice_tracks=ordered)
    if previous is not None and previous.images_digest in (None, digest):
        return previous.tracked_again(**run)
    return TrackResult(**run, label_names=previous.label_names if previous else {})


def _track_slices(
    cine: Cine,
    planes: list[Planes],
    done: dict[int, SliceTrack],
    setup: Setup,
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
            drawn[z] = draw_slice(tracked[z], {}, labels, z)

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
