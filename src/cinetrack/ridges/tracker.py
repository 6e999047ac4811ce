"""Following ridges through a stack by multiframe relaxation."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from cinetrack.cine import Cine, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.progress import Progress, ProgressCallback, Steps, finish, thread_count
from cinetrack.ridges import grid
from cinetrack.ridges.chains import MOTION, NO_CHAINS, Chains
from cinetrack.ridges.filters import (
    USUAL_WIDTH_PX,
    Filtered,
    clearest_crests,
    estimate_width,
    filter_frame,
    filter_scale,
    normalise,
)
from cinetrack.ridges.labelling import UNLABELLED, Labeller, Labelling
from cinetrack.ridges.params import RidgeMethod, RidgeOverrides, RidgeParams, resolve_ridge_params
from cinetrack.ridges.persistence import Search, carry
from cinetrack.ridges.result import RidgeResult
from cinetrack.ridges.seeds import Drawing, read_drawing
from cinetrack.ridges.stack import Stack, read_ahead
from cinetrack.validation import check_choice

_USUAL_MOTION_PX = 2.0
_MOTION_RANGE_PX = (0.5, 50.0)
_WIDTH_FRAMES = 3


def track_ridges(
    stack: Any,
    seed: Any = None,
    spacing_mm: Any = None,
    method: RidgeMethod = "multiframe",
    params: RidgeOverrides = None,
    threads: int | None = None,
    *,
    axis: int = 0,
    progress: ProgressCallback | None = None,
) -> RidgeResult:
    """Follow ridges or ravines through the slices of a volume, or through frames in time.

    Parameters
    ----------
    stack
        (frames, y, x). It may be lazy; it is read a frame at a time.
    seed
        Like `stack`: non-zero on strokes along the wanted ridges, or on regions that they bound, on
        any frames. Each is followed both ways. With none, every ridge that lasts is followed.
    spacing_mm
        One distance for each axis of `stack`, with None for an axis of time.
    method
        "multiframe", or "single-frame", which labels each frame by itself and ignores `seed`.
    params
        A `RidgeParams`, or a mapping of some of its fields.
    threads
        By default, one a core. The result does not depend on it.
    axis
        The axis of `stack` that holds the frames.
    progress
        Called after each frame. An exception that it raises cancels the work.

    Notes
    -----
    The method extends the dictionary relaxation of Hancock and Kittler from frame to frame.
    docs/ridges.md lists where it departs from the published form.
    """
    steps = track_ridges_steps(stack, seed, spacing_mm, method, params, threads, axis=axis)
    return finish(steps, progress)


def track_ridges_steps(
    stack: Any,
    seed: Any = None,
    spacing_mm: Any = None,
    method: RidgeMethod = "multiframe",
    params: RidgeOverrides = None,
    threads: int | None = None,
    *,
    axis: int = 0,
) -> Steps[RidgeResult]:
    """`track_ridges`, a frame at a time."""
    check_choice("method", method, RidgeMethod)
    params = resolve_ridge_params(params)
    threads = thread_count(threads)
    frames = Stack(stack, axis)
    spacing = _frame_first(spacing_mm, frames.axis)
    yield Progress(0, len(frames), "Preparing the line filters")
    drawings = _read_seed(seed, frames) if method == "multiframe" else {}
    width = params.width_px or _estimate_width(frames, drawings, params)
    params = params.model_copy(update={"width_px": width})
    search = Search.for_motion(_motion_px(params, spacing))
    labeller = Labeller(frames.size, filter_scale(width), search, bool(drawings), params)
    job = _Job(frames, labeller, drawings, threads, [UNLABELLED] * len(frames))
    yield from job.each_alone() if method == "single-frame" else job.both_ways()
    return RidgeResult(
        frames.shape, frames.axis, spacing, method, params, job.labellings, search.radius
    )


@dataclass(frozen=True)
class _Job:
    """One run over a stack, which fills in `labellings`."""

    frames: Stack
    labeller: Labeller
    drawings: dict[int, Drawing]
    threads: int
    labellings: list[Labelling]

    def each_alone(self) -> Iterator[Progress]:
        def label(frame: int) -> Labelling:
            return self.labeller.alone(self._filtered(frame))

        count = len(self.frames)
        with closing(read_ahead(label, range(count), self.threads)) as labellings:
            for frame, labelling in enumerate(labellings):
                self.labellings[frame] = labelling
                yield Progress(frame + 1, count, "Finding ridges")

    def both_ways(self) -> Iterator[Progress]:
        """Run forward from the first drawing, then back from the last."""
        forward = range(min(self.drawings, default=0), len(self.frames))
        last = max(self.drawings, default=0)
        backward = range(last, -1, -1) if last else range(0)
        for done, _ in enumerate(chain(self._pass(forward), self._pass(backward)), 1):
            yield Progress(done, len(forward) + len(backward), "Following ridges")

    def _pass(self, order: range) -> Iterator[None]:
        previous, before = UNLABELLED, None
        with closing(read_ahead(self._filtered, order, self.threads)) as filtered:
            current = next(filtered, None)
            for frame in order:
                assert current is not None
                after = next(filtered, None)
                if frame == 0 and not self.drawings:
                    previous = self.labeller.alone(current)
                else:
                    first, last = self._already_found(frame, current, order.step)
                    previous = self.labeller.follow(previous, (before, current, after), first, last)
                self.labellings[frame] = replace(previous, unseen=NO_CHAINS, strangers=NO_CHAINS)
                before, current = current, after
                yield

    def _already_found(self, frame: int, filtered: Filtered, step: int) -> tuple[Chains, Chains]:
        """Contours on `frame` that outrank this pass's own, and contours that give way."""
        if step > 0:
            drawing = self.drawings.get(frame)
            return self.labeller.snap(drawing, filtered) if drawing else NO_CHAINS, NO_CHAINS
        forward = self.labellings[frame].chains
        turned = Chains(forward.points.copy(), forward.starts, forward.closed)
        turned.points[:, MOTION] *= -1
        nearest = min(self.drawings, key=lambda drawn: abs(drawn - frame))
        return (turned, NO_CHAINS) if nearest <= frame else (NO_CHAINS, turned)

    def _filtered(self, frame: int) -> Filtered:
        params = self.labeller.params
        pixels = normalise(self.frames[frame], params.polarity)
        return filter_frame(pixels, self.labeller.sigma, 0.7 * params.threshold)


def _frame_first(spacing_mm: Any, axis: int) -> Spacing | None:
    if np.shape(spacing_mm) == (3,):
        steps = list(spacing_mm)
        spacing_mm = steps.pop(axis), *steps
    # A cine checks a spacing by the same rules.
    return Cine(np.zeros((1, 1, 1)), spacing_mm).spacing_mm


def _motion_px(params: RidgeParams, spacing: Spacing | None) -> tuple[float, float]:
    """t of eq. 5, in rows and in columns."""
    if params.motion_px is not None or spacing is None or spacing[0] is None:
        return (params.motion_px or _USUAL_MOTION_PX,) * 2
    rows, columns = np.clip(spacing[0] / np.array(spacing[1:]), *_MOTION_RANGE_PX)
    return float(rows), float(columns)


def _read_seed(seed: Any, frames: Stack) -> dict[int, Drawing]:
    if seed is None:
        return {}
    if np.shape(seed) != frames.shape:
        raise CinetrackError(
            f"The seed must be shaped like the stack, {frames.shape}, not {np.shape(seed)}."
        )
    drawn = Stack(seed, frames.axis, "seed")
    drawings = {}
    for frame in range(len(drawn)):
        labels = drawn[frame]
        if labels.any():
            if not np.isfinite(labels).all():
                raise CinetrackError(f"The seed holds NaN or infinite values on frame {frame}.")
            drawings[frame] = read_drawing(labels != 0)
            if not len(drawings[frame].chains) + len(drawings[frame].dabs):
                raise CinetrackError(
                    f"The seed fills the whole of frame {frame}, so it shows no contour. "
                    "Draw a stroke along the ridge."
                )
    return drawings


def _estimate_width(frames: Stack, drawings: dict[int, Drawing], params: RidgeParams) -> float:
    """From the ridges under the drawings, or else the clearest on a few frames."""
    spread = np.linspace(0, len(frames), 2 * _WIDTH_FRAMES + 1)[1::2].astype(int)
    samples = []
    for frame in list(drawings)[:_WIDTH_FRAMES] or sorted(set(spread.tolist())):
        pixels = normalise(frames[frame], params.polarity)
        if frame in drawings and len(drawings[frame].chains):
            sigma = filter_scale(USUAL_WIDTH_PX)
            chains, _, search = drawings[frame]
            points = carry(chains, filter_frame(pixels, sigma, np.inf), sigma, search).points
            points = points[grid.is_inside(points, frames.size)]
        else:
            points = clearest_crests(pixels)
        samples.append((pixels, grid.pixels_of(points)))
    return estimate_width(samples)
