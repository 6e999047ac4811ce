"""From a slice's outlines to its labels, its doubt and what the user should be told."""

from collections.abc import Mapping

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking.combining import LabelTrack
from cinetrack.tracking.kernels.outlines import draw
from cinetrack.tracking.slices import SliceTrack

#: The doubt is a half where the expected F is this far below 1.
DOUBTFUL_LOSS = 0.15
#: The doubt where a label was ended at the base, and where it was lost.
BASE_DOUBT, LOST_DOUBT = 0.8, 1.0
#: A cavity with this share of its wall's outer area has not closed, so it can only have left.
OPEN_CAVITY = 0.15


def draw_slice(
    tracked: SliceTrack, at_base: Mapping[int, Array], labels: Array, z: int
) -> tuple[Array, list[str]]:
    """Draw slice `z` of `labels`; returns its doubt (t,) and its notes.

    `at_base` holds, for each label that leaves this slice, the share of it left on each frame.
    """
    count, notes = len(labels), []
    presences = _presences(tracked.tracks, at_base)
    misplaced, area, floor = np.zeros(count), np.full(count, 1e-9), np.zeros(count)
    for track in tracked.tracks:
        label, presence = track.structure.label, presences[track.structure.label]
        sizes = np.sqrt(presence, dtype=np.float32)
        draw(
            *track.pack,
            track.chosen,
            sizes,
            _centre(track),
            track.scale,
            np.uint64(label),
            labels,
            z,
        )
        fading = 4 * presence * (1 - presence) * DOUBTFUL_LOSS * 2 * track.area
        misplaced += (presence * track.error * track.length / 2 + fading) * track.scale.prod()
        area += presence * track.area * track.scale.prod()
        if label in at_base:
            floor = np.maximum(floor, BASE_DOUBT * (at_base[label] < 1))
            notes.append(
                f"Label {label} leaves slice {z} on {_frames(at_base[label] < 1)}, as the base of "
                "the heart moves down, and was ended there."
            )
        if track.lost.any():
            floor = np.maximum(floor, LOST_DOUBT * track.lost)
            notes.append(
                f"Label {label} could not be found on {_frames(track.lost)} of slice {z}, and is "
                "not drawn there. It may have closed, faded or left the image."
            )
    doubt = np.maximum(1 - 0.5 ** (misplaced / area / DOUBTFUL_LOSS), floor)
    tracked_labels = {track.structure.label for track in tracked.tracks}
    for frame, plane in tracked.planes.items():
        picture = labels[frame, z]
        picture[np.isin(picture, list(plane.known))] = 0
        np.copyto(picture, plane.pixels, where=plane.pixels > 0, casting="unsafe")
        doubt[frame] *= not tracked_labels <= plane.known
    return doubt, notes


def _presences(tracks: list[LabelTrack], at_base: Mapping[int, Array]) -> dict[int, Array]:
    """The share of each label to draw. A wall goes with a cavity that leaves or is lost."""
    by_label = {track.structure.label: track for track in tracks}
    presences = {
        label: np.minimum(track.presence, at_base.get(label, 1))
        for label, track in by_label.items()
    }
    for label, wall in by_label.items():
        for cavity in (by_label[inner] for inner in wall.structure.cavities):
            absent = [frame for frame, loops in cavity.structure.loops.items() if not loops]
            is_open = cavity.area[cavity.chosen >= 0] > OPEN_CAVITY * wall.area[cavity.chosen >= 0]
            if is_open.all() and not any(frame in wall.structure.loops for frame in absent):
                presences[label] = np.minimum(presences[label], presences[cavity.structure.label])
                presences[label][absent] = 0
    return presences


def _centre(track: LabelTrack) -> Array:
    """Where a fading label shrinks to: the middle of its contact with others, or its own."""
    loops = track.structure.drawn
    points = np.concatenate([loop.points for loop in loops], axis=1)
    touching = np.isin(np.concatenate([loop.beyond for loop in loops]), track.structure.above)
    centre: Array = (points[:, touching] if touching.any() else points).mean(axis=1) / track.scale
    return centre


def _frames(where: Array) -> str:
    runs = np.flatnonzero(np.diff(where, prepend=False, append=False)).reshape(-1, 2)
    named = [str(start) if end - start == 1 else f"{start} to {end - 1}" for start, end in runs]
    return f"frame{'s' if where.sum() > 1 else ''} {', '.join(named)}"
