"""Following ridges through a stack by multiframe relaxation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.labels import label_series
from cinetrack.progress import Progress, ProgressCallback, silent, thread_count
from cinetrack.ridges.filters import Filtered, filter_frame, normalise
from cinetrack.ridges.following.choosing import followed_as, widths_meant
from cinetrack.ridges.following.curve import CurveFollower
from cinetrack.ridges.following.labelling import Follower
from cinetrack.ridges.following.network import NetworkFollower
from cinetrack.ridges.following.passes import Passes
from cinetrack.ridges.following.seeds import read_corrections, read_drawings, strokes_in
from cinetrack.ridges.params import RidgeMethod, RidgeOverrides, RidgeParams, resolve_ridge_params
from cinetrack.ridges.relaxation.evidence import Search
from cinetrack.ridges.relaxation.fitted import FITTED
from cinetrack.ridges.result import RidgeRequest, RidgeResult
from cinetrack.ridges.stack import Place, Stack
from cinetrack.ridges.widths import filter_scales
from cinetrack.validation import check_choice, values_set

# A drawn network has lines of these many times its usual width. Fitted on the membranes.
_NETWORK_WIDTHS = (0.8, 1.6)
_USUAL_MOTION_PX = 2.0
_MOTION_RANGE_PX = (0.5, 50.0)

#: The axes of a cine, in order.
Along = Literal["time", "slices", "rows", "columns"]
_TIME, _SLICES = 0, 1


def track_ridges(
    stack: Any,
    seed: Any = None,
    spacing_mm: Any = None,
    method: RidgeMethod = "multiframe",
    params: RidgeOverrides = None,
    threads: int | None = None,
    *,
    axis: int = 0,
    along: Along | None = None,
    at: int | None = None,
    progress: ProgressCallback | None = None,
) -> RidgeResult:
    """Follow ridges or ravines through the slices of a volume, or through frames in time.

    Parameters
    ----------
    stack
        (frames, y, x), or a `Cine`. It may be lazy; it is read a frame at a time.
    seed
        Shaped like `stack`, so (t, z, y, x) for a cine. It is non-zero on strokes along the wanted
        ridges, or on regions that they bound, on any frames. Each is followed both ways. With
        none, every ridge that lasts is followed. One line is followed as that curve, and anything
        else as a network.
    spacing_mm
        One distance for each axis of `stack`, with None for an axis of time. For a cine it is
        (z, y, x), in place of the cine's own.
    method
        "multiframe", or "single-frame", which labels each frame by itself and ignores `seed`.
    params
        A `RidgeParams`, or a mapping of some of its fields.
    threads
        By default, one a core. The result does not depend on it.
    axis
        For an array: the axis that holds the frames.
    along
        For a cine: "time", "slices", "rows" or "columns". Unset, it is time, or slices if the cine
        has one frame.
    at
        For a cine: the slice to follow through time, or the frame to follow through space. Unset,
        it is the one that `seed` is drawn in, or the only one.
    progress
        Called after each frame. An exception that it raises cancels the work.

    Returns
    -------
    RidgeResult
        Its arrays are shaped like `stack`. For a cine they are (t, z, y, x), and zero outside the
        slice or frame that was followed.

    Notes
    -----
    The method extends the dictionary relaxation of Hancock and Kittler from frame to frame.
    docs/ridge-method.md lists where it departs from the published form.
    """
    check_choice("method", method, RidgeMethod)
    if isinstance(stack, Cine):
        if axis != 0:
            raise CinetrackError("A cine's axes have names: choose one with `along`, not `axis`.")
        cine = stack if spacing_mm is None else replace(stack, spacing_mm=spacing_mm)
        seed = None if seed is None else label_series(seed, "seed")
        chosen = CineStack.choose(cine, seed, along, at)
        result = chosen.track(seed, method, params, threads, progress=progress)
        return result.on_cine(cine.shape, chosen.place)
    if along is not None or at is not None:
        raise CinetrackError("`along` and `at` need a Cine. For an array, use `axis`.")
    frames = Stack(stack, axis)
    strokes = strokes_in(seed, frames) if method == "multiframe" else {}
    spacing = _frame_first(spacing_mm, frames.axis)
    request = RidgeRequest(
        frames.shape, frames.axis, spacing, method, resolve_ridge_params(params), strokes
    )
    return _run(frames, request, threads, progress)


def correct_ridges(
    result: RidgeResult,
    stack: Any,
    labels: Any = None,
    *,
    forget: Iterable[int] = (),
    params: RidgeOverrides = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> RidgeResult:
    """Follow the ridges of `result` again, with corrections.

    Parameters
    ----------
    stack
        The array or the cine that `result` was made on. Other images are refused.
    labels
        A copy of `result.labels` that was painted on. Each frame that differs becomes a correction:
        all that there is on that frame. Its thin lines come back exactly, and thick paint as its
        centre line.
    forget
        Frames whose corrections are taken back.
    params
        Laid over those that `result` was asked for with.
    """
    request = (result if labels is None else result.with_strokes(labels)).request
    forget = set(forget)
    kept = {frame: it for frame, it in request.corrections.items() if frame not in forget}
    params = resolve_ridge_params(values_set(request.params) | values_set(params))
    request = replace(request, corrections=kept, params=params)
    return _run(result.frames_in(stack), request, threads, progress)


def _run(
    frames: Stack, request: RidgeRequest, threads: int | None, progress: ProgressCallback | None
) -> RidgeResult:
    params, threads, progress = request.params, thread_count(threads), progress or silent
    progress(Progress(0, len(frames), "Preparing the line filters"))
    # The seed alone settles how to follow, so that a correction changes only the frames near it.
    seed = read_drawings(request.seed, frames.size)
    widths = (params.width_px,) if params.width_px else widths_meant(frames, seed, params.polarity)
    followed, reason = followed_as(frames, seed, params.polarity, widths[0])
    if params.follow != "auto" and request.method == "multiframe":
        followed, reason = params.follow, "that was asked for"
    if followed == "curve" and not any(len(drawing.chains) for drawing in seed.values()):
        raise CinetrackError("To follow a curve, draw it: a dab or no seed shows none.")
    search = Search.for_motion(_motion_px(params, request.spacing_mm))
    sigmas = filter_scales(widths[0], widths[-1])
    if followed == "curve":
        sigmas = sigmas[:1]
    elif seed:
        sigmas = filter_scales(_NETWORK_WIDTHS[0] * widths[0], _NETWORK_WIDTHS[1] * widths[-1])

    def start() -> Follower:
        network = NetworkFollower(search, params, FITTED, seeded=bool(seed))
        if followed == "network":
            return network
        return CurveFollower(search, FITTED, network if params.follow == "auto" else None)

    def filtered(frame: Array) -> Filtered:
        return filter_frame(normalise(frame, params.polarity), sigmas)

    passes = Passes(frames, filtered, start, threads, progress)
    drawings = seed | read_corrections(request.corrections, frames.size)
    if request.method == "single-frame":
        labellings = passes.each_alone(drawings)
    else:
        labellings = passes.both_ways(drawings, seeded=bool(seed))
    return RidgeResult(
        request, frames.digest(), widths, followed, reason, search.radius, labellings
    )


@dataclass(frozen=True)
class CineStack:
    """The three axes of `cine` that remain at index `at` of axis `held`, followed along `axis`."""

    cine: Cine
    axis: int
    held: int
    at: int

    @classmethod
    def choose(
        cls,
        cine: Cine,
        seed: Any = None,
        along: Along | None = None,
        at: int | None = None,
        in_view: tuple[int, int] | None = None,
    ) -> "CineStack":
        """The stack `along` an axis: by default time, or the slices of a single volume.

        Time is followed in one slice, and any other axis in one frame. That is number `at`, or else
        the one that `seed` (t, z, y, x) is drawn in. Between several, the (frame, slice) that is
        `in_view` decides.
        """
        if seed is not None and np.shape(seed) != cine.shape:
            raise CinetrackError(
                f"The seed must be (t, z, y, x) like the cine, {cine.shape}, not {np.shape(seed)}."
            )
        frames, slices = cine.shape[:2]
        along = along or ("time" if frames > 1 else "slices")
        check_choice("axis", along, Along)
        axis = get_args(Along).index(along)
        if cine.shape[axis] == 1 < frames * slices:
            raise CinetrackError(f"The image has only one step along {along}. Choose another axis.")
        held = _SLICES if axis == _TIME or (axis != _SLICES and slices == 1) else _TIME
        name, count = ("frame", "slice")[held], cine.shape[held]
        if at is None:
            stacks = [cls(cine, axis, held, index) for index in range(count)]
            drawn = [each.at for each in stacks if seed is not None and np.any(seed[each.place])]
            choices = drawn or list(range(count))
            if in_view is not None and in_view[held] in choices:
                choices = [in_view[held]]
            if len(choices) > 1:
                raise CinetrackError(
                    f"Ridges are followed along {along} in one {name}, and there are "
                    f"{len(choices)} to choose from. Pick one, or draw the seed in one only."
                )
            at = choices[0]
        if at not in range(count):
            raise CinetrackError(f"There is no {name} {at}: they run from 0 to {count - 1}.")
        return cls(cine, axis, held, at)

    def track(
        self,
        seed: Any,
        method: RidgeMethod,
        params: RidgeOverrides,
        threads: int | None = None,
        *,
        progress: ProgressCallback | None = None,
    ) -> RidgeResult:
        """Follow ridges from `seed` (t, z, y, x) or None. The result is shaped like this stack."""
        axis, spacing = max(self.axis - 1, 0), self.cine.spacing_mm
        if spacing is not None and self.held == _SLICES:
            spacing = (None, *spacing[1:])
        if spacing is not None and spacing[0] is None and axis != 0:
            spacing = None
        frames, strokes = Stack.in_cine(self.cine, self.place, axis), {}
        if seed is not None and method == "multiframe":
            strokes = strokes_in(seed[self.place], frames)
            if not strokes:
                raise CinetrackError("The seed has no contour in the stack that is to be followed.")
        spacing, params = _frame_first(spacing, axis), resolve_ridge_params(params)
        request = RidgeRequest(frames.shape, axis, spacing, method, params, strokes)
        return _run(frames, request, threads, progress)

    @property
    def place(self) -> Place:
        """The index of this stack in a (t, z, y, x) array."""
        return (slice(None), self.at) if self.held == _SLICES else (self.at,)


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
