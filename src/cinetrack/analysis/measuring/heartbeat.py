"""Whether a series shows a heart beating, so that it may have an ejection fraction."""

from typing import Any

import numpy as np

from cinetrack.analysis.measuring.findings import Findings
from cinetrack.cine import Cine
from cinetrack.labels import label_frame
from cinetrack.tracking.heartbeat import (
    BEAT_MS,
    FEWEST_FRAMES,
    Rhythm,
    judge_looks,
    judge_rhythm,
    judge_timing,
)
from cinetrack.tracking.params import PRESETS
from cinetrack.tracking.result import TrackResult

#: The weakest heart changes its size by more than this share; a still object may not.
_LEAST_CHANGE = 0.02
_ONE_BEAT = Rhythm(True, "it is taken as one heartbeat", 1.0)


def rhythm_of(
    findings: Findings, labels: Any, images: Any, result: TrackResult | None, *, is_heart: bool
) -> Rhythm:
    """How many beats the series shows and, if none, why.

    What the user has said decides. Else it takes the labels' sizes over time, the timing, and
    the `images` unless they are None. Frames that are too few to show a beat are phases of one if
    the outlines are surely a heart's, which `is_heart` says.
    """
    regions, said = findings.regions, findings.options.one_heartbeat
    # A preset that tracks forward only says nothing about the series.
    if said is None and result and result.params.cyclic != PRESETS[result.preset].get("cyclic"):
        said = result.params.cyclic
    if said is not None:
        return _ONE_BEAT if said else Rhythm(False, "it was set not to be")

    totals = [regions.pixels(label).sum(axis=1) for label in regions.label_numbers]
    sizes = [total[total > 0] for total in totals]
    changes = [np.ptp(size) / size.max() for size in sizes if len(size) > 1]
    if changes and max(changes) < _LEAST_CHANGE:
        return Rhythm(False, "the outlines hardly change in size")
    frames, interval_ms = regions.geometry.shape[0], regions.geometry.frame_interval_ms
    # One frame has no ejection fraction anyway, and its volumes and mass are sound.
    if frames == 1 or (result and result.cyclic):
        return _ONE_BEAT
    # Data sets keep just end diastole and end systole.
    if frames < FEWEST_FRAMES and is_heart and (interval_ms or 0) < BEAT_MS[1]:
        return _ONE_BEAT
    if result and result.rhythm and interval_ms == result.geometry.frame_interval_ms:
        rhythm = result.rhythm
    elif images is not None:
        frame = regions.fullest_frame()
        cine = Cine(images, frame_interval_ms=interval_ms)
        rhythm = judge_rhythm(cine, frame, label_frame(labels, frame) > 0)
    elif len(np.unique(regions.records["frame"])) == frames >= FEWEST_FRAMES:
        # The labels' sizes stand in for the images.
        looks = np.transpose(totals).astype(float)
        rhythm = judge_looks(looks, looks, frames, interval_ms)
    else:
        rhythm = judge_timing(frames, interval_ms)
        if interval_ms is None:
            findings.warn(
                "heartbeat-assumed",
                "With no images and no timing, it is taken on trust that this is one heartbeat.",
            )
    return rhythm
