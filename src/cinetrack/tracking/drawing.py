"""From a slice's outlines to its labels, its doubt and what the user should be told."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.sampling import f32, u64
from cinetrack.notes import Note
from cinetrack.tracking.along import STEP
from cinetrack.tracking.combining import LabelTrack
from cinetrack.tracking.doubt import doubt_of
from cinetrack.tracking.packs import draw
from cinetrack.tracking.params import Along
from cinetrack.tracking.slices import SliceTrack
from cinetrack.wording import listed

#: The doubt (t,) of each label of a slice, and its notes.
Drawn = tuple[dict[int, Array], list[Note]]

#: The doubt where a label was ended at the base, and where it was lost.
BASE_DOUBT, LOST_DOUBT = 0.8, 1.0
#: A cavity with this share of its wall's outer area has not closed, so it can only have left.
OPEN_CAVITY = 0.15
#: An anchor with this share of the area of the label's largest may be a slip of the brush.
STRAY = 0.02
#: A wall is drawn at least this thick, which keeps its ring closed.
THINNEST_WALL_PX = 1.2

_WORDING = {
    "left-at-base": "Label {label} fades out of {sequence} on {steps}, as the base of the heart "
    "moves down. If it is still there, draw it at end systole.",
    "lost": "Label {label} could not be found on {steps} of {sequence}, and is not drawn there. "
    "It may have closed, faded or left the image.",
    "stray-stroke": "Label {label} is a mere dot on {steps} of {sequence}, beside its outline on "
    "{step} {largest}. If that is a stray stroke, remove it.",
}


def draw_slice(
    tracked: SliceTrack, at_base: Mapping[int, Array], labels: Array, z: int, along: Along = "time"
) -> Drawn:
    """Draw slice `z` of `labels`.

    `at_base` holds, for each label that leaves this slice, the share of it left on each frame.
    `along` is for the notes: through slices, a user knows these frames as slices.
    """
    doubts, notes = {}, []
    tracks = {track.structure.label: track for track in tracked.tracks}
    presences = _presences(tracks, at_base)

    def fill(track: LabelTrack, presence: Array, rim: float, label: int) -> None:
        sizes = np.sqrt(presence, dtype=np.float32)
        # The centre matters only on frames where the label is fading.
        centre = _centre(track) if (sizes % 1).any() else track.scale
        draw(track.pack, track.chosen, sizes, centre, track.scale, f32(rim), u64(label), labels, z)

    for label, track in tracks.items():
        presence = presences[label]
        fill(track, presence, 0, label)
        for cavity in track.structure.cavities:
            with_wall = presences[cavity] * (presence > 0) * (track.chosen >= 0)
            fill(tracks[cavity], with_wall, THINNEST_WALL_PX, label)
        doubt = doubts[label] = doubt_of(track.error, track.area, track.length, presence)
        notes += _stray_strokes(track, z, along)
        if label in at_base:
            np.maximum(doubt, BASE_DOUBT * (at_base[label] < 1), out=doubt)
            notes.append(_note("left-at-base", label, np.flatnonzero(at_base[label] < 1), z, along))
        if (lost := track.lost & (presence > 0)).any():
            doubt[lost] = LOST_DOUBT
            notes.append(_note("lost", label, np.flatnonzero(lost), z, along))
    for frame, plane in tracked.known.items():
        for label in plane.known & doubts.keys():
            doubts[label][frame] = 0
        if tracks.keys() <= plane.known:
            labels[frame, z] = plane.pixels
        else:
            picture = labels[frame, z]
            picture[np.isin(picture, list(plane.known))] = 0
            np.copyto(picture, plane.pixels, where=plane.pixels > 0, casting="unsafe")
    return doubts, notes


def _presences(tracks: Mapping[int, LabelTrack], at_base: Mapping[int, Array]) -> dict[int, Array]:
    """The share of each label to draw. A wall goes with a cavity that leaves the slice."""
    presences = {
        label: np.minimum(track.presence, at_base.get(label, 1)) for label, track in tracks.items()
    }
    for label, wall in tracks.items():
        for inner in wall.structure.cavities:
            cavity = tracks[inner]
            absent = [frame for frame, loops in cavity.structure.loops.items() if not loops]
            if not absent and inner not in at_base:
                continue
            stays_open = (cavity.area >= OPEN_CAVITY * wall.area)[cavity.chosen >= 0].all()
            if inner in at_base or (stays_open and not wall.structure.loops.keys() & absent):
                presences[label] = np.minimum(presences[label], presences[inner])
                presences[label][absent] = 0
    return presences


def _centre(track: LabelTrack) -> Array:
    """Where a fading label shrinks to: the middle of its contact with others, or its own."""
    loops, neighbours = track.structure.drawn, set(track.structure.above) - track.structure.cavities
    points = np.concatenate([loop.points for loop in loops], axis=1)
    touching = np.isin(np.concatenate([loop.beyond for loop in loops]), list(neighbours))
    centre: Array = (points[:, touching] if touching.any() else points).mean(axis=1) / track.scale
    return centre


def _stray_strokes(track: LabelTrack, z: int, along: Along) -> list[Note]:
    areas = {frame: area for frame, area in track.structure.known_areas.items() if area}
    largest = max(areas, key=lambda frame: areas[frame])
    return [
        _note("stray-stroke", track.structure.label, [frame], z, along, largest=largest)
        for frame, area in areas.items()
        if area < STRAY * areas[largest]
    ]


def _note(kind: str, label: int, steps: Any, index: int, along: Along, **more: int) -> Note:
    in_time, step = along == "time", STEP[along]
    sequence = f"{'slice' if in_time else 'frame'} {index}"
    words = {"steps": listed(step, steps), "step": step, "sequence": sequence}
    place = (steps, [index]) if in_time else ([index], steps)
    return Note(_WORDING[kind].format(label=label, **words, **more), kind, label, *place)
