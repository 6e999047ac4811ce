"""The tracker: anchors on some frames to labels on all."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine, frames_of, is_blank
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_VENTRICLE
from cinetrack.notes import Note
from cinetrack.progress import ProgressCallback, thread_count
from cinetrack.threads import ShareCallback, SpareThreads, as_progress, run_all
from cinetrack.tracking.along import STEP, as_sequences, turned
from cinetrack.tracking.basal.settling import settle_base
from cinetrack.tracking.choosing import choose
from cinetrack.tracking.doubt import in_stack, with_loss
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
    shares: Mapping[int, Any] | None = None,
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
    shares
        For chambers whose valve is known from elsewhere, the share (t, z) of each slice that is
        theirs. They take the place of the tracker's own estimate of the base.
    previous
        An earlier result on these images. Its preset, axis and given shares stay unless others are
        named, and sequences with the same anchors are not done again.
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
    _check_something_shows(cine, anchors)
    own = previous if previous and previous.images_digest in (None, digest) else None
    choice = choose(cine, anchors, preset, params, along, own)
    run = {**choice._asdict(), "method": method, "images_digest": digest}
    along, chosen = choice.along, choice.params
    # From here until the result is made, "frames" are the steps along the chosen axis.
    sequences, known = as_sequences(cine, anchors, along)
    slices = {}
    if own and own.geometry.spacing_mm == cine.spacing_mm:
        same = all(getattr(own, name) == run[name] for name in _BASIS)
        earlier = own.slice_tracks if same else ()
        slices = {z: old for z, old in enumerate(earlier) if old.is_from(known.of_slice(z))}
    setup = Setup(for_method(chosen, method), sequences.shape[0], choice.cyclic)
    labels = np.zeros(sequences.shape, anchors.dtype)
    ordered, drawn = _track_slices(
        sequences, known, slices, setup, along, threads, labels, progress
    )
    given = _checked_shares(cine, (own.given_shares if own else {}) if shares is None else shares)
    # The slices of a series of several beats were not imaged in step.
    is_stack = choice.rhythm is not None and choice.rhythm.is_heart and choice.rhythm.beats <= 1
    has_base = chosen.end_at_base and (choice.cyclic or is_stack) and len(ordered) > 1
    if has_base or (given and along == "time"):
        drawn |= settle_base(sequences, ordered, setup, given, labels)
    doubts = _by_label([each.doubts for each in drawn.values()], np.zeros(len(labels)))
    if has_base:
        sizes = [{one.structure.label: one.structure.area for one in z.tracks} for z in ordered]
        for label in doubts.keys() & set().union(*sizes):
            doubts[label] = in_stack(doubts[label], np.array([z.get(label, 0) for z in sizes]))
    doubts = {label: turned(doubt, along).copy() for label, doubt in doubts.items()}
    for place, plane in anchors.planes.items():
        for label in plane.automatic.keys() & doubts.keys():
            doubts[label][place] = plane.automatic[label]
    found = _by_label([each.shares for each in drawn.values()], np.ones(len(labels)))
    found = {label: one for label, one in found.items() if one.min() < 1 and (has_base or given)}
    if has_base and anchors.automatic and LEFT_VENTRICLE in doubts:
        # Outlines that were drawn neither use the network nor wait for it to load.
        from cinetrack.tracking.click.second_opinion import disputed_loss

        own_shares = found.get(LEFT_VENTRICLE, np.ones(labels.shape[:2]))
        loss = disputed_loss(cine, anchors, labels, own_shares)
        doubts[LEFT_VENTRICLE] = with_loss(doubts[LEFT_VENTRICLE], loss)
    notes = [
        *retired,
        *ignored(chosen, choice.preset, method),
        *_if_only_seed(labels, known, along),
    ]
    notes += [note for each in drawn.values() for note in each.notes]
    run.update(shares=found, given_shares=given)
    run.update(anchors=anchors, geometry=cine.geometry, slice_tracks=ordered)
    run.update(labels=np.ascontiguousarray(turned(labels, along)), notes=tuple(notes))
    run.update(label_doubt=doubts, doubt=np.max(list(doubts.values()), axis=0))
    if own is not None:
        return own.tracked_again(**run)
    return TrackResult(**run, label_names=previous.label_names if previous else {})


def _check_something_shows(cine: Cine, anchors: Anchors) -> None:
    """A blank frame teaches the tracker nothing of the object, which it then finds anywhere."""
    for z in {z for (_, z), plane in anchors.planes.items() if plane.pixels.any()}:
        drawn = [frame for frame, plane in anchors.of_slice(z).items() if plane.pixels.any()]
        frame, blank = drawn[0], all(is_blank(cine.data[frame, z]) for frame in drawn)
        if blank and not all(map(is_blank, frames_of(cine.data, z=z))):
            raise CinetrackError(
                f"Frame {frame} is blank on slice {z}, where an outline is drawn. Draw on a frame "
                "that shows the object."
            )


def _by_label(slices: list[dict[int, Array]], elsewhere: Array) -> dict[int, Array]:
    """Each label's values (t, z), from those (t,) of the labels that are on each slice."""
    return {
        label: np.stack([own.get(label, elsewhere) for own in slices], axis=1, dtype=np.float32)
        for label in sorted(set().union(*slices))
    }


def _checked_shares(cine: Cine, shares: Mapping[int, Any]) -> dict[int, Array]:
    checked = {int(label): np.array(own, np.float32) for label, own in shares.items()}
    for label, own in checked.items():
        if own.shape != cine.shape[:2] or not ((own >= 0) & (own <= 1)).all():
            raise CinetrackError(
                f"The shares of label {label} must be from 0 to 1, and (t, z) = {cine.shape[:2]}."
            )
    return checked


def _if_only_seed(labels: Array, anchors: Anchors, along: Along) -> list[Note]:
    """A note if the run has added nothing. The axis to track along is the first."""
    drawn = sum(np.count_nonzero(plane.pixels) for plane in anchors.planes.values())
    is_all_found = anchors.automatic and len(anchors.frames) == len(labels)
    if is_all_found or np.count_nonzero(labels) > drawn:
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
    anchors: Anchors,
    done: dict[int, SliceTrack],
    setup: Setup,
    along: Along,
    threads: int,
    labels: Array,
    progress: ProgressCallback | None,
) -> tuple[tuple[SliceTrack, ...], dict[int, Drawn]]:
    """Track the slices that are not `done`, and draw them all into `labels`."""
    planes, dabs = [anchors.of_slice(z) for z in range(cine.shape[1])], anchors.dabs
    # Whether an anchor is a dab depends on the other slices too.
    done = {z: old for z, old in done.items() if all((frame, z) in dabs for frame in old.strays)}
    tracked, drawn = dict(done), {}

    def work(z: int, spare: SpareThreads, report: ShareCallback) -> None:
        if z not in done:
            own = [frame for frame, at in dabs if at == z]
            tracked[z] = track_slice(cine, z, planes[z], replace(setup, spare=spare), report, own)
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
    return tuple(tracked[z] for z in sorted(tracked)), dict(sorted(drawn.items()))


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
