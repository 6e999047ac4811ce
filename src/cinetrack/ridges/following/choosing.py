"""What a drawing means: which widths, and whether one curve or a network."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.ridges.filters import Filtered, filter_frame, normalise
from cinetrack.ridges.following import carrying, grid
from cinetrack.ridges.following.curve import SHORTEST_CURVE, is_beside, snapped
from cinetrack.ridges.following.seeds import Drawing, Drawings
from cinetrack.ridges.params import Followed, Polarity
from cinetrack.ridges.stack import Stack
from cinetrack.ridges.widths import USUAL_WIDTH_PX, filter_scale, ridge_widths

# The widths are estimated on this many frames, and on about this many points of each.
_WIDTH_FRAMES, _ENOUGH_POINTS = 3, 2500
# A ridge runs on past a stroke if, over the far half of this many points beyond each end, it has
# this share of its response under the stroke.
_BEYOND, _RUNS_ON = 24, 0.5


def widths_meant(frames: Stack, drawings: Drawings, polarity: Polarity) -> tuple[float, ...]:
    """The widths in pixels of the ridges under the drawings, or else of the clearest ones."""
    spread = np.linspace(0, len(frames), 2 * _WIDTH_FRAMES + 1)[1::2].astype(int)
    samples: list[tuple[Array, Array | None]] = []
    for index in list(drawings)[:_WIDTH_FRAMES] or sorted(set(spread.tolist())):
        pixels, points = normalise(frames[index], polarity), None
        if index in drawings and len(drawings[index].chains):
            frame, drawing = filter_frame(pixels, (filter_scale(USUAL_WIDTH_PX),)), drawings[index]
            every = 1 + len(drawing.chains.points) // _ENOUGH_POINTS
            some = drawing.chains.select(np.arange(len(drawing.chains)) % every == 0)
            points = carrying.onto_crests(some, frame, drawing.search)[0].points
        samples.append((pixels, points))
    return ridge_widths(samples)


def followed_as(
    frames: Stack, drawings: Drawings, polarity: Polarity, width_px: float
) -> tuple[Followed, str]:
    """Whether the seed's `drawings` ask for a curve or a network, and why."""
    if not drawings:
        return "network", "nothing was drawn"
    for index, drawing in drawings.items():
        if len(drawing.dabs):
            return "network", "a dab only points at a ridge"
        # A rough stroke's centre line may have a few whiskers.
        sizes = drawing.chains.sizes
        if np.count_nonzero(sizes >= SHORTEST_CURVE) != 1 or sizes.max() < 0.9 * sizes.sum():
            return "network", "the drawing has several lines"
        if not drawing.chains.closed[sizes.argmax()]:
            frame = filter_frame(normalise(frames[index], polarity), (filter_scale(width_px),))
            if _runs_on(drawing, frame):
                return "network", "the ridge runs on past both ends of the stroke"
    return "curve", "one line was drawn"


def _runs_on(drawing: Drawing, frame: Filtered) -> bool:
    stroke = drawing.chains.select(drawing.chains.sizes >= SHORTEST_CURVE)
    longer, response, offset = snapped(stroke, frame, drawing)
    if is_beside(offset):
        return False
    for _ in range(4):  # A few points at a time, to follow a bend.
        longer = carrying.lengthened(longer, _BEYOND // 4)
        longer, beyond, _ = carrying.onto_crests(longer, frame, drawing.search)
    ends = beyond[: _BEYOND // 2].mean(), beyond[-_BEYOND // 2 :].mean()
    inside = grid.is_inside(longer.points[[0, -1]], frame.size)
    return bool(inside.any() and min(ends) > max(_RUNS_ON * np.quantile(response, 0.75), 2))
