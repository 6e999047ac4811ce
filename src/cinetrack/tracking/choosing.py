"""What a run settles before it starts: its axis, its preset, and whether the cycle closes."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Cine
from cinetrack.tracking.along import axis_for
from cinetrack.tracking.heartbeat import Rhythm, judge_rhythm
from cinetrack.tracking.params import Along, Overrides, Preset, TrackParams, resolve_params
from cinetrack.tracking.result import TrackResult

CHOSEN_BY_AUTO: tuple[Preset, ...] = ("cardiac", "video", "volume")


class Choice(NamedTuple):
    """The fields of a `TrackResult` of the same names."""

    along: Along
    preset: Preset
    preset_reason: str | None
    params: TrackParams
    rhythm: Rhythm | None
    cyclic: bool


def choose(
    cine: Cine,
    anchors: Anchors,
    preset: Preset,
    params: Overrides,
    along: Along | None,
    previous: TrackResult | None = None,
) -> Choice:
    """Settle what the arguments of `track` leave open.

    What a `previous` run on these images settled stands, so that a correction flips nothing.
    """
    said_cyclic = params and resolve_params("auto", params).cyclic
    along = axis_for(cine.shape, along or (previous.along if previous else None))
    if along == "slices" and cine.shape[1] == 1 < cine.shape[0]:
        # A plain TIFF or a folder of pictures cannot say that it holds slices, so they are frames.
        along, preset = "time", "volume" if preset == "auto" else preset
    rhythm, reason = None, None
    if previous is not None and axis_for(cine.shape, previous.along) == along:
        # A file keeps the time in single precision.
        intervals = cine.frame_interval_ms or 0, previous.geometry.frame_interval_ms or 0
        rhythm = previous.rhythm if math.isclose(*intervals, rel_tol=1e-3) else None
        if preset == "auto" and previous.preset_reason is None:
            preset = previous.preset
    if along == "time":
        rhythm = rhythm or rhythm_round(cine, anchors)
    if preset == "auto" and rhythm is None:
        preset, reason = "volume", "that is the one for slices"
    elif preset == "auto" and said_cyclic:
        preset, reason = "cardiac", "it was set to be one heartbeat"
    elif preset == "auto" and rhythm is not None:
        preset, reason = "cardiac" if rhythm.is_heart else "video", rhythm.reason
    chosen = resolve_params(preset, params)
    cyclic = rhythm is not None and (rhythm.beats == 1 if chosen.cyclic is None else chosen.cyclic)
    return Choice(along, preset, reason, chosen, rhythm, cyclic)


def rhythm_round(cine: Cine, anchors: Anchors) -> Rhythm:
    """Judge by the place of the frame that is drawn the most."""
    drawn = np.zeros(cine.shape[0])
    for (frame, _), plane in anchors.planes.items():
        drawn[frame] += np.count_nonzero(plane.pixels)
    frame = int(drawn.argmax())
    outlined = np.array([anchors.pixels(frame, z) for z in range(cine.shape[1])])
    return judge_rhythm(cine, frame, outlined)
