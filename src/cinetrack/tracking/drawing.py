"""From a slice's outlines to its labels, its doubt and what the user should be told."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Array
from cinetrack.curves.sampling import f32, u64
from cinetrack.labels import widened
from cinetrack.notes import Note
from cinetrack.tracking.along import STEP
from cinetrack.tracking.combining import LabelTrack
from cinetrack.tracking.doubt import doubt_of
from cinetrack.tracking.packs import draw
from cinetrack.tracking.params import Along
from cinetrack.tracking.slices import SliceTrack
from cinetrack.wording import listed

#: The doubt where the base has a say in a label, and where it was lost.
BASE_DOUBT, LOST_DOUBT = 0.8, 1.0
#: A cavity with this share of its wall's outer area has not closed, so it can only have left.
OPEN_CAVITY = 0.15
#: A wall is drawn at least this thick, which keeps its ring closed.
THINNEST_WALL_PX = 1.2

_WORDING = {
    "left-at-base": "Label {label} leaves {sequence} on {steps}, as the base of the heart moves "
    "down. If it is still there, draw it at end systole.",
    "entered-at-base": "Label {label} enters {sequence} on {steps}, as the base of the heart moves "
    "up. If it does not, mark it absent at end diastole.",
    "unsure-base": "It is not clear whether label {label} has left {sequence} by end systole. Draw "
    "it there, or mark it absent.",
    "lost": "Label {label} could not be found on {steps}{of_sequence}, and is not drawn there. "
    "It may have closed, faded or left the image.",
    "stray-stroke": "Label {label} is a mere dot on {steps}{of_sequence}, beside its outline on "
    "{step} {largest}. It is kept, but steers nothing. If it is a stray stroke, remove it.",
}


class AtBase(NamedTuple):
    """What the base of the heart does to a label on one slice."""

    #: (t,) the share of the slice that is the label's.
    share: Array
    #: Whether it was never drawn there.
    is_entered: bool
    is_unsure: bool
    #: Whether the share was told from outside, and is no estimate of ours.
    is_given: bool = False


class Drawn(NamedTuple):
    """The doubt (t,) of each label of a slice, its share (t,) of the slice, and the notes."""

    doubts: dict[int, Array]
    shares: dict[int, Array]
    notes: list[Note]


def draw_slice(
    tracked: SliceTrack, at_base: Mapping[int, AtBase], labels: Array, z: int, along: Along = "time"
) -> Drawn:
    """Draw slice `z` of `labels`: each outline whole where its share is over a half, or not at all.

    `along` is for the notes: through slices, a user knows these frames as slices.
    """
    doubts, notes = {}, []
    note = partial(_note, index=z, along=along, is_only=labels.shape[1] == 1)
    tracks = {track.structure.label: track for track in tracked.tracks}
    shares = _shares(tracks, {label: one.share for label, one in at_base.items()})

    def fill(track: LabelTrack, where: Array, rim: float, label: int) -> None:
        chosen = np.where(where, track.chosen, -1)
        draw(track.pack, chosen, track.scale, f32(rim), u64(label), labels, z)

    for label, track in tracks.items():
        there = shares[label] > 0.5
        fill(track, there, 0, label)
        for cavity in track.structure.cavities:
            with_wall = (shares[cavity] > 0.5) & there & (track.chosen >= 0)
            fill(tracks[cavity], with_wall, THINNEST_WALL_PX, label)
        doubt = doubts[label] = doubt_of(track.error, track.area, track.length, track.presence)
        # An outline that the base has taken away cannot be off.
        doubt[~there & (track.presence > 0.5)] = 0
        notes += _stray_strokes(tracked, track, note)
        if label in at_base:
            notes += _of_base(at_base[label], label, note)
            if not at_base[label].is_given:
                at_stake = np.interp(at_base[label].share, (0.5, 1), (BASE_DOUBT, 0))
                np.maximum(doubt, at_stake, out=doubt)
        if (lost := track.lost & there).any():
            doubt[lost] = LOST_DOUBT
            notes.append(note("lost", label, np.flatnonzero(lost)))
    for frame, plane in tracked.known.items():
        for label in plane.known & doubts.keys():
            doubts[label][frame] = 0
        if tracks.keys() <= plane.known:
            labels[frame, z] = plane.pixels
        else:
            picture = labels[frame, z]
            pixels = _with_tracked_cavities(plane, picture, tracks)
            picture[np.isin(picture, list(plane.known))] = 0
            np.copyto(picture, pixels, where=pixels > 0, casting="unsafe")
    for label in (label for label in tracks if label in at_base and at_base[label].is_entered):
        np.maximum(doubts[label], BASE_DOUBT, out=doubts[label])
    return Drawn(doubts, shares, notes)


def _with_tracked_cavities(
    plane: AnchorPlane, picture: Array, tracks: Mapping[int, LabelTrack]
) -> Array:
    """An anchor's pixels. A wall that is known by its outer edge gets its tracked cavity."""
    pixels = plane.pixels
    for wall in tracks.keys() & plane.corrected.union(plane.automatic):
        if cavities := tracks[wall].structure.cavities - plane.known:
            within = np.isin(picture, list(cavities)) & ~widened(pixels != wall, 1)
            pixels = np.where(within, picture, pixels)
    return pixels


def _shares(tracks: Mapping[int, LabelTrack], at_base: Mapping[int, Array]) -> dict[int, Array]:
    """Each label's share of the slice. A wall goes with a cavity that leaves it."""
    shares = {
        label: np.minimum(track.presence, at_base.get(label, 1)) for label, track in tracks.items()
    }
    for label, wall in tracks.items():
        drawn = [frame for frame, loops in wall.structure.loops.items() if loops]
        for inner in wall.structure.cavities:
            cavity = tracks[inner]
            absent = [frame for frame, loops in cavity.structure.loops.items() if not loops]
            if not absent and inner not in at_base:
                continue
            stays_open = (cavity.area >= OPEN_CAVITY * wall.area)[cavity.chosen >= 0].all()
            if (inner in at_base or stays_open) and not set(drawn).intersection(absent):
                shares[label] = np.minimum(shares[label], shares[inner])
    return shares


def _of_base(at_base: AtBase, label: int, note: Callable[..., Note]) -> list[Note]:
    there = at_base.share > 0.5
    said = {
        "entered-at-base": there & at_base.is_entered,
        # Its advice, to draw there, would not move a valve that was given.
        "left-at-base": ~there & (not at_base.is_entered and not at_base.is_given),
        "unsure-base": np.full(len(there), at_base.is_unsure),
    }
    frames = {kind: np.flatnonzero(where) for kind, where in said.items()}
    return [note(kind, label, own) for kind, own in frames.items() if own.size]


def _stray_strokes(tracked: SliceTrack, track: LabelTrack, note: Callable[..., Note]) -> list[Note]:
    label, areas = track.structure.label, track.structure.known_areas
    largest = max(areas, key=lambda frame: areas[frame])
    return [
        note("stray-stroke", label, [frame], largest=largest)
        for frame in tracked.strays
        if label in tracked.planes[frame].known
    ]


def _note(
    kind: str, label: int, steps: Any, index: int, along: Along, is_only: bool, **more: int
) -> Note:
    in_time, step = along == "time", STEP[along]
    sequence = f"{'slice' if in_time else 'frame'} {index}"
    words = {"steps": listed(step, steps), "step": step, "sequence": sequence}
    words["of_sequence"] = "" if is_only else f" of {sequence}"
    place = (steps, [index]) if in_time else ([index], steps)
    return Note(_WORDING[kind].format(label=label, **words, **more), kind, label, *place)
