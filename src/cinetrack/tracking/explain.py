"""The ingredients of a slice's outlines, to see why they went where they did."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.progress import ProgressCallback
from cinetrack.threads import as_progress
from cinetrack.tracking import state
from cinetrack.tracking.along import as_sequences
from cinetrack.tracking.choosing import choose
from cinetrack.tracking.drawing import draw_slice
from cinetrack.tracking.params import Along, Method, Overrides, Preset, for_method
from cinetrack.tracking.slices import track_slice
from cinetrack.tracking.solver import Setup
from cinetrack.tracking.tracker import checked_anchors
from cinetrack.tracking.windows import WorkingView


@dataclass(frozen=True, eq=False)
class Explanation:
    """One slice, with its passes combined as they are in the result."""

    #: (t, y, x, 2): the first guess of the motion (y, x) into each frame, in pixels.
    flow: Array
    #: Labels (t, y, x) that the dynamic prior predicted, and those that the solver found.
    prediction: Array
    observation: Array


def explain(
    cine: Cine,
    anchors: Any,
    z: int,
    method: Method = "srs-dp",
    preset: Preset = "auto",
    params: Overrides = None,
    *,
    along: Along | None = None,
    progress: ProgressCallback | None = None,
) -> Explanation:
    """Explain slice `z` of `track` with the same arguments; through slices, it is frame `z`."""
    anchors = checked_anchors(cine, anchors)
    choice = choose(cine, anchors, preset, params, along)
    cine, anchors = as_sequences(cine, anchors, choice.along)
    count, _, rows, columns = cine.shape
    chosen, cyclic = choice.params, choice.cyclic
    # Two runs, and then the flow.
    drawn, report = [], as_progress(progress, 3, count, "Explaining")
    for row in (state.PREDICTED, state.OBSERVED):
        setup = Setup(for_method(chosen, method), count, cyclic, recorded=row)
        tracked = track_slice(cine, z, anchors.of_slice(z), setup, report)
        labels = np.zeros((count, 1, rows, columns), anchors.dtype)
        draw_slice(tracked, {}, labels, 0)
        drawn.append(labels[:, 0])

    box, flow = (0, 0, rows, columns), np.zeros((count, rows, columns, 2), np.float32)
    view = WorkingView(cine, z, chosen.model_copy(update={"rescale": False}), 1, 0, box)
    for frame in range(count if cyclic else count - 1):
        report(1 / count)
        pair = view.window(frame, 1, box, 1).motion()[0][0, :, :rows, :columns]
        flow[(frame + 1) % count] = np.moveaxis(pair, 0, -1)
    return Explanation(flow, *drawn)
