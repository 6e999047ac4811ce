"""Whether a series may have an ejection fraction."""

from typing import Any

import numpy as np

from cinetrack.analysis.measuring.findings import Findings
from cinetrack.cine import Cine
from cinetrack.tracking.heartbeat import judge_cycle
from cinetrack.tracking.params import PRESETS
from cinetrack.tracking.result import TrackResult

#: The weakest heart changes its size by more than this share; a still object may not.
_LEAST_CHANGE = 0.02


def why_no_heartbeat(findings: Findings, images: Any, result: TrackResult | None) -> str | None:
    """A clause that says why the series is not one heartbeat, or None if it is.

    What the user has said decides. Else it takes the labels' sizes over time, the timing, and
    the `images` unless they are None.
    """
    regions, said = findings.regions, findings.options.one_heartbeat
    # A preset that tracks forward only says nothing about the series.
    if said is None and result and result.params.cyclic != PRESETS[result.preset].get("cyclic"):
        said = result.params.cyclic
    if said is not None:
        return None if said else "it was set not to be"

    totals = [regions.pixels(label).sum(axis=1) for label in regions.label_numbers]
    sizes = [total[total > 0] for total in totals]
    changes = [np.ptp(size) / size.max() for size in sizes if len(size) > 1]
    if changes and max(changes) < _LEAST_CHANGE:
        return "the outlines hardly change in size"
    frames, interval_ms = regions.geometry.shape[0], regions.geometry.frame_interval_ms
    # One frame has no ejection fraction anyway, and its volumes and mass are sound.
    if frames == 1 or (result and result.cyclic):
        return None
    if images is None and result and result.params.cyclic is None:
        return "the tracker judged so from the timing and the images"

    if images is None and len(np.unique(regions.records["frame"])) == frames:
        # Each label's size stands in for a pixel, so that label numbers carry no weight.
        images = np.transpose(totals)[:, None, None]
    if images is None and interval_ms is None:
        findings.warn(
            "heartbeat-assumed",
            "With no images and no timing, it is taken on trust that this is one heartbeat.",
        )
    # Blank images leave the verdict to the timing and the number of frames.
    pixels = np.zeros((frames, 1, 1, 1)) if images is None else images
    verdict = judge_cycle(Cine(pixels, frame_interval_ms=interval_ms))
    return None if verdict.one_heartbeat else verdict.reason
