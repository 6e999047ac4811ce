"""Following ridges through a stack by multiframe relaxation."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.labels import label_series
from cinetrack.progress import Progress, ProgressCallback, silent, thread_count
from cinetrack.ridges.filters import filter_scale
from cinetrack.ridges.following.labelling import Labeller
from cinetrack.ridges.following.passes import label_both_ways, label_each_alone
from cinetrack.ridges.following.seeds import read_seed, ridge_width
from cinetrack.ridges.params import RidgeMethod, RidgeOverrides, RidgeParams, resolve_ridge_params
from cinetrack.ridges.relaxation.evidence import Search
from cinetrack.ridges.result import RidgeResult
from cinetrack.ridges.stack import Stack
from cinetrack.validation import check_choice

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
        none, every ridge that lasts is followed.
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
    docs/ridges.md lists where it departs from the published form.
    """
    if isinstance(stack, Cine):
        if axis != 0:
            raise CinetrackError("A cine's axes have names: choose one with `along`, not `axis`.")
        cine = stack if spacing_mm is None else replace(stack, spacing_mm=spacing_mm)
        seed = None if seed is None else label_series(seed, "seed")
        chosen = CineStack.choose(cine, seed, along, at)
        result = chosen.track(seed, method, params, threads, progress=progress)
        return replace(result, shape=cine.shape, _place=chosen.place)
    if along is not None or at is not None:
        raise CinetrackError("`along` and `at` need a Cine. For an array, use `axis`.")

    check_choice("method", method, RidgeMethod)
    params = resolve_ridge_params(params)
    threads, progress = thread_count(threads), progress or silent
    frames = Stack(stack, axis)
    spacing = _frame_first(spacing_mm, frames.axis)
    progress(Progress(0, len(frames), "Preparing the line filters"))
    drawings = read_seed(seed, frames) if method == "multiframe" else {}
    width = params.width_px or ridge_width(frames, drawings, params)
    params = params.model_copy(update={"width_px": width})
    search = Search.for_motion(_motion_px(params, spacing))
    labeller = Labeller(frames.size, filter_scale(width), search, bool(drawings), params)
    if method == "single-frame":
        labellings = label_each_alone(frames, labeller, threads, progress)
    else:
        labellings = label_both_ways(frames, labeller, drawings, threads, progress)
    return RidgeResult(frames.shape, frames.axis, spacing, method, params, labellings, labeller)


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
        stack = self.cine.data[self.place]
        if self.cine.is_colour:
            stack = stack.mean(axis=-1, dtype=np.float32)
        axis = max(self.axis - 1, 0)
        spacing = self.cine.spacing_mm
        if spacing is not None and self.held == _SLICES:
            spacing = (None, *spacing[1:])
        if spacing is not None and spacing[0] is None and axis != 0:
            spacing = None
        seed = None if seed is None else seed[self.place]
        if seed is not None and method == "multiframe" and not np.any(seed):
            raise CinetrackError("The seed has no contour in the stack that is to be followed.")
        return track_ridges(
            stack, seed, spacing, method, params, threads, axis=axis, progress=progress
        )

    @property
    def place(self) -> tuple[slice | int, ...]:
        """The index of this stack in a (t, z, y, x) array."""
        return (slice(None), self.at) if self.held == _SLICES else (self.at,)

    def on_cine(self, array: Array) -> Array:
        """An array shaped like this stack as (t, z, y, x), with zeros elsewhere."""
        whole = np.zeros(self.cine.shape, array.dtype)
        whole[self.place] = array
        return whole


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
