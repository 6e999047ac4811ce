"""The motion of a cine, from its images and any outlines that were tracked on them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cinetrack.analysis.belonging import check_images
from cinetrack.cine import Cine, check_is_cine, is_blank
from cinetrack.errors import CinetrackError
from cinetrack.motion.following import follow
from cinetrack.motion.result import Meshes, Motion, checked_index
from cinetrack.notes import Note
from cinetrack.progress import ProgressCallback, thread_count
from cinetrack.threads import ShareCallback, SpareThreads, as_progress, run_all
from cinetrack.tracking.result import TrackResult
from cinetrack.wording import listed


def register(
    cine: Cine,
    result: TrackResult | None = None,
    reference: int | None = None,
    *,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Motion:
    """Find where each pixel of a reference frame lies on every frame, slice by slice.

    Parameters
    ----------
    cine
        The images.
    result
        Outlines on these images. The motion then carries each label into itself.
    reference
        The frame to measure from: by default the result's first drawn frame, or else frame 0.
    threads
        One a core by default. The motion does not depend on it.
    progress
        Called with a `Progress` as the work goes on; an exception that it raises cancels the run.
    """
    check_is_cine(cine)
    count, slices = cine.shape[:2]
    if count < 2:
        advice = (
            " To register its slices to one another, give them as frames." if slices > 1 else ""
        )
        raise CinetrackError(f"Motion needs two frames or more, and this cine has one.{advice}")
    notes = () if result is None else _check_result(result, cine)
    if reference is None:
        planes = {} if result is None else result.anchors.planes
        reference = min((t for (t, _), plane in planes.items() if plane.pixels.any()), default=0)
    reference, meshes = checked_index(reference, count, "frame"), Meshes(cine.shape)

    def work(z: int, frames: range, _: SpareThreads, report: ShareCallback) -> None:
        for frame, mesh in follow(cine, z, frames, None if result is None else result.labels):
            meshes[frame, z] = mesh
            report(1 / (count - 1))

    ways = [way for way in (range(reference, count), range(reference, -1, -1)) if len(way) > 1]
    works = [partial(work, z, way) for z in range(slices) for way in ways]
    run_all(works, thread_count(threads), as_progress(progress, slices, count - 1, "Registering"))
    return Motion(cine, reference, meshes, (*notes, *_reference_notes(cine, result, reference)))


def _reference_notes(cine: Cine, result: TrackResult | None, reference: int) -> Iterator[Note]:
    """Say where the reference has nothing to follow, since that would pass for no motion."""
    if blank := [z for z, plane in enumerate(np.asarray(cine.data[reference])) if is_blank(plane)]:
        yield Note(
            f"Frame {reference} is blank on {listed('slice', blank)}, so the images show no motion "
            "there. Choose another reference.",
            "blank-reference",
            frames=[reference],
            slices=blank,
        )
    if result is not None and not np.any(result.labels[reference]):
        yield Note(
            f"Frame {reference} has no outline, so the motion comes from the images alone.",
            "no-outline",
            frames=[reference],
        )


def _check_result(result: TrackResult, cine: Cine) -> tuple[Note, ...]:
    if not isinstance(result, TrackResult):
        raise CinetrackError(
            f"The result must come from cinetrack.track, and this is a {type(result).__name__}. "
            "Give a reference frame as reference=."
        )
    if result.labels.shape != cine.shape:
        raise CinetrackError(
            f"The outlines are on another grid: (t, z, y, x) is {result.labels.shape} for them "
            f"and {cine.shape} for the cine."
        )
    return check_images(result, cine)
