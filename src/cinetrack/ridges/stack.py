"""A stack of frames: checked on entry, and read and filtered a frame at a time."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError

LONGEST_SIDE = 8192
MOST_PIXELS = 2**32
_SMALLEST_SIDE = 3

Item = TypeVar("Item")
#: The index of a stack in a (t, z, y, x) array; empty for a bare stack.
Place = tuple[slice | int, ...]


class Stack:
    """The frames along one axis of a 3D array, which may be lazy."""

    def __init__(self, data: Any, axis: int, name: str = "stack") -> None:
        self._data = data if hasattr(data, "dtype") else np.asarray(data)
        self.shape = tuple(int(size) for size in self._data.shape)
        if len(self.shape) != 3:
            raise CinetrackError(
                f"The {name} must be (frames, y, x), in grey; this one has shape {self.shape}."
            )
        if np.dtype(self._data.dtype).kind not in "biuf":
            raise CinetrackError(f"The {name} must hold real numbers, not {self._data.dtype}.")
        if axis not in range(-3, 3):
            raise CinetrackError(f"The axis of the frames must be 0, 1 or 2, not {axis!r}.")
        self.axis = axis % 3
        rows, columns = (size for index, size in enumerate(self.shape) if index != self.axis)
        self.size = rows, columns
        if len(self) == 0 or min(self.size) < _SMALLEST_SIDE:
            raise CinetrackError(
                f"The {name} needs a frame of at least {_SMALLEST_SIDE}×{_SMALLEST_SIDE} pixels; "
                f"it has {len(self)} of {rows}×{columns}."
            )
        if max(self.size) > LONGEST_SIDE or len(self) * rows * columns > MOST_PIXELS:
            raise CinetrackError(
                f"The {name} is too large: {len(self)} frames of {rows}×{columns}. The limits are "
                f"{LONGEST_SIDE:,} pixels a side and {MOST_PIXELS:,} in all. Crop it."
            )

    @classmethod
    def in_cine(cls, cine: Cine, place: Place, axis: int) -> "Stack":
        """The three axes of `cine` that remain at `place`, in grey."""
        data = cine.data[place]
        return cls(data.mean(axis=-1, dtype=np.float32) if cine.is_colour else data, axis)

    def digest(self) -> str:
        """What tells these images from any others."""
        return Cine(self._data).digest()

    def __len__(self) -> int:
        return self.shape[self.axis]

    def __getitem__(self, frame: int) -> Array:
        return np.asarray(self._data[(slice(None),) * self.axis + (frame,)])

    def map(self, work: Callable[[Array], Item], order: range, threads: int) -> Generator[Item]:
        """`work` on each frame in `order`, with a few frames under way on other threads."""
        if threads == 1:
            yield from (work(self[frame]) for frame in order)
            return
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[Item]] = deque()
            for frame in order:
                pending.append(pool.submit(lambda at: work(self[at]), frame))
                if len(pending) > threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
