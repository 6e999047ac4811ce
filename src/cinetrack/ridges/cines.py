"""Taking one stack out of a cine, and putting results back on the cine's grid."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.progress import ProgressCallback
from cinetrack.ridges.params import RidgeMethod, RidgeOverrides
from cinetrack.ridges.result import RidgeResult
from cinetrack.ridges.tracker import track_ridges
from cinetrack.validation import check_choice

#: The axes of a cine, in order.
Along = Literal["time", "slices", "rows", "columns"]

_TIME, _SLICES = 0, 1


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
        frames, slices = cine.shape[:2]
        along = along or ("time" if frames > 1 else "slices")
        check_choice("axis", along, Along)
        axis = get_args(Along).index(along)
        if cine.shape[axis] == 1 < frames * slices:
            raise CinetrackError(f"The image has only one step along {along}. Choose another axis.")
        held = _SLICES if axis == _TIME or (axis != _SLICES and slices == 1) else _TIME
        name, count = ("frame", "slice")[held], cine.shape[held]
        if at is None:
            places = range(count)
            drawn = [i for i in places if seed is not None and np.any(seed[_index(held, i)])]
            choices = drawn or list(places)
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
        """`track_ridges` on this stack, with `seed` (t, z, y, x) or None."""
        stack = self.take(self.cine.data)
        if self.cine.is_colour:
            stack = stack.mean(axis=-1, dtype=np.float32)
        axis = max(self.axis - 1, 0)
        spacing = self.cine.spacing_mm
        if spacing is not None and self.held == _SLICES:
            spacing = (None, *spacing[1:])
        if spacing is not None and spacing[0] is None and axis != 0:
            spacing = None
        seed = None if seed is None else self.take(seed)
        return track_ridges(
            stack, seed, spacing, method, params, threads, axis=axis, progress=progress
        )

    def take(self, array: Any) -> Any:
        """This stack's part of a (t, z, y, x) array."""
        return array[_index(self.held, self.at)]

    def on_cine(self, array: Array) -> Array:
        """An array shaped like this stack as (t, z, y, x), with zeros elsewhere."""
        whole = np.zeros(self.cine.shape, array.dtype)
        whole[_index(self.held, self.at)] = array
        return whole


def _index(axis: int, at: int) -> tuple[slice | int, ...]:
    return (*[slice(None)] * axis, at)
