"""Whether a sequence is one heartbeat, so that its last frame leads back to its first."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array, Cine

#: From a mouse's 900 beats a minute to an athlete's 24.
BEAT_MS = (65.0, 2500.0)
FEWEST_FRAMES, MOST_FRAMES = 4, 250
#: The images have come back when the last frame is this near the first, as a share of the
#: farthest that they go. A prospectively gated cine misses the end of diastole.
RETURNED = 0.7
#: They are at the start again, in the middle of the sequence, when this near.
AT_START = 0.35
SAMPLED_SLICES, SAMPLED_SIDE_PX = 3, 48


class CycleVerdict(NamedTuple):
    one_heartbeat: bool
    reason: str


def judge_cycle(cine: Cine) -> CycleVerdict:
    """Judge from the timing, where there is any, and from the images."""
    count = cine.shape[0]
    if not FEWEST_FRAMES <= count <= MOST_FRAMES:
        return CycleVerdict(False, f"a heartbeat is not imaged in {count} frame{'s' * (count > 1)}")
    if cine.frame_interval_ms is not None:
        span_ms = count * cine.frame_interval_ms
        if not BEAT_MS[0] <= span_ms <= BEAT_MS[1]:
            return CycleVerdict(False, f"it lasts {span_ms / 1000:.3g} s, which is not one beat")
    away = _distances_from_start(cine)
    farthest = away.max()
    if farthest == 0:
        return CycleVerdict(True, "nothing changes in it")
    if away[-1] > RETURNED * farthest:
        return CycleVerdict(False, "its last frame does not lead back to its first")
    gone = np.flatnonzero(away > RETURNED * farthest)
    if away[gone[0] : gone[-1]].min(initial=farthest) < AT_START * farthest:
        return CycleVerdict(False, "it comes back to its start more than once")
    return CycleVerdict(True, "its images come round to the start once")


def _distances_from_start(cine: Cine) -> Array:
    """Each frame's root mean square difference from the first, less the noise."""
    count, slices, rows, columns = cine.shape
    step, stride = (
        math.ceil(slices / SAMPLED_SLICES),
        math.ceil(max(rows, columns) / SAMPLED_SIDE_PX),
    )
    pixels = np.asarray(cine.data[:, step // 2 :: step, ::stride, ::stride]).reshape(count, -1)
    pixels = pixels[:, np.isfinite(pixels).all(axis=0)].astype(float)
    pixels /= np.abs(pixels).max(initial=0) or 1
    change = ((pixels - pixels[0]) ** 2).sum(axis=1)
    noise = (np.diff(pixels, axis=0) ** 2).sum(axis=1).min()
    distances: Array = np.sqrt(np.maximum(change - noise, 0))
    return distances
