"""The ingredients of a slice's outlines, to see why they went where they did."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.progress import Progress, ProgressCallback, Steps, finish, silent
from cinetrack.tracking.drawing import draw_slice
from cinetrack.tracking.heartbeat import is_cyclic
from cinetrack.tracking.kernels import state
from cinetrack.tracking.params import Method, Overrides, Preset, for_method, resolve_params
from cinetrack.tracking.passes import Job
from cinetrack.tracking.slices import SliceTrack, track_slice
from cinetrack.tracking.threads import NO_HELPERS
from cinetrack.tracking.tracker import checked_anchors
from cinetrack.tracking.windows import WorkingView


@dataclass(frozen=True, eq=False)
class Explanation:
    """One slice, with its passes combined as they are in the result.

    Attributes
    ----------
    flow
        (t, y, x, 2): the first guess of the motion (y, x) into each frame, in pixels.
    prediction, observation
        Labels (t, y, x) from eq. 13, and from the minimum of eq. 16.
    """

    flow: Array
    prediction: Array
    observation: Array


def explain(
    cine: Cine,
    anchors: Any,
    z: int,
    method: Method = "srs-dp",
    preset: Preset = "cardiac",
    params: Overrides = None,
    *,
    progress: ProgressCallback | None = None,
) -> Explanation:
    """Explain slice `z` of `track` with the same arguments."""
    anchors, chosen = checked_anchors(cine, anchors), resolve_params(preset, params)
    count, _, rows, columns = cine.shape
    cyclic = is_cyclic(cine, chosen.cyclic)
    drawn = []
    for row in (state.PREDICTED, state.OBSERVED):
        job = Job(for_method(chosen, method), count, cyclic, shown=row)
        tracked = finish(_reporting(track_slice(cine, z, anchors.of_slice(z), job)), progress)
        labels = np.zeros((count, 1, rows, columns), anchors.dtype)
        draw_slice(tracked, {}, labels, 0)
        drawn.append(labels[:, 0])

    box, flow = (0, 0, rows, columns), np.zeros((count, rows, columns, 2), np.float32)
    view = WorkingView(cine, z, chosen.model_copy(update={"rescale": False}), 1, 0, box)
    for frame in range(count if cyclic else count - 1):
        (progress or silent)(Progress(frame, count, "Finding the flow"))
        pair = view.window(frame, 1, box, 1, NO_HELPERS).motion()[0][0, :, :rows, :columns]
        flow[(frame + 1) % count] = np.moveaxis(pair, 0, -1)
    return Explanation(flow, *drawn)


def _reporting(shares: Generator[float, None, SliceTrack]) -> Steps[SliceTrack]:
    done = 0.0
    try:
        while True:
            done += next(shares)
            yield Progress(round(100 * done), 100, "Tracking")
    except StopIteration as end:
        tracked: SliceTrack = end.value
        return tracked
