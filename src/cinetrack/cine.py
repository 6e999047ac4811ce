"""The cine, and the conventions for axes and geometry.

- Arrays are (t, z, y, x), with a last axis of 3 for colour. A spacing is (z, y, x), in mm.
- An affine takes the voxel index (x, y, z, 1) to RAS world coordinates in mm, as NIfTI's does.
- A level set is positive inside its outline.
- A flow u is (y, x) in pixels, midway between two frames: I(p + u/2, t) = I(p - u/2, t - 1).
- A displacement d is (y, x) in pixels: a reference frame's pixel p lies at p + d on another frame.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from cinetrack.errors import CinetrackError

Array = NDArray[Any]
Shape = tuple[int, int, int, int]
Spacing = tuple[float | None, float, float]

_BLOCK_VALUES = 2**25
_STREAMED_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where and when a cine's pixels lie. What the source does not give is None.

    Attributes
    ----------
    shape
        (t, z, y, x).
    spacing_mm
        (z, y, x); z is None for a lone slice.
    frame_interval_ms
        The time from one frame to the next.
    affine
        Voxel index to world, 4×4.
    source
        What a writer needs to know of the files that the cine came from; `cinetrack.io` owns it.
    frame_steps
        Only where frames were dropped: how many intervals after the first frame each one comes.
    """

    shape: Shape
    spacing_mm: Spacing | None = None
    frame_interval_ms: float | None = None
    affine: Array | None = None
    source: Any = field(default=None, repr=False)
    frame_steps: tuple[float, ...] | None = field(default=None, repr=False)

    @property
    def times_ms(self) -> Array | None:
        """The time of each frame, from the first."""
        if self.frame_interval_ms is None:
            return None
        steps = np.array(self.frame_steps or ())
        # A cine with other `data` put in may have other frames.
        return self.frame_interval_ms * (
            steps if len(steps) == self.shape[0] else np.arange(self.shape[0])
        )

    @property
    def pixel(self) -> tuple[float, float]:
        """A pixel's size (y, x) in mm; square, in no unit, where there is no spacing."""
        return (1.0, 1.0) if self.spacing_mm is None else self.spacing_mm[1:]

    def or_from(self, other: "Geometry") -> "Geometry":
        """This, with the `other`'s spacing and frame interval where it has none."""
        return replace(
            self,
            spacing_mm=self.spacing_mm or other.spacing_mm,
            frame_interval_ms=self.frame_interval_ms or other.frame_interval_ms,
            frame_steps=self.frame_steps or other.frame_steps,
        )


@dataclass(frozen=True, eq=False)
class Cine:
    """A sequence of images or volumes.

    Attributes
    ----------
    data
        (t, z, y, x), or (t, z, y, x, 3) for colour. It may be lazy (dask, zarr, memory-mapped).
        A (t, y, x) array is taken as one slice.
    spacing_mm, frame_interval_ms, affine, source, frame_steps
        As in `Geometry`.
    notes
        What the reader assumed or left out, for the user to see.
    """

    data: Any = field(repr=False)
    spacing_mm: Spacing | None = None
    frame_interval_ms: float | None = None
    affine: Array | None = field(default=None, repr=False, kw_only=True)
    source: Any = field(default=None, repr=False, kw_only=True)
    frame_steps: tuple[float, ...] | None = field(default=None, repr=False, kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", _checked_pixels(self.data))
        object.__setattr__(self, "spacing_mm", _checked_spacing(self.spacing_mm))
        if self.frame_interval_ms is not None:
            interval = _positive(self.frame_interval_ms, "frame interval")
            object.__setattr__(self, "frame_interval_ms", interval)

    @property
    def shape(self) -> Shape:
        """(t, z, y, x), without the colour axis."""
        frames, slices, rows, columns = self.data.shape[:4]
        return frames, slices, rows, columns

    @property
    def is_colour(self) -> bool:
        return len(self.data.shape) == 5

    @property
    def geometry(self) -> Geometry:
        return Geometry(
            self.shape,
            self.spacing_mm,
            self.frame_interval_ms,
            self.affine,
            self.source,
            self.frame_steps,
        )

    def digest(self) -> str:
        """A hash of the shape and of every pixel, which tells these images from any others.

        It is of the values in single precision, so the type that a file keeps them in does not
        count. Records store it, so it must never change.
        """
        digest = xxhash.xxh3_128(np.array(self.data.shape, "<i8").tobytes())
        # Each read of a lazy array costs whole chunks, so it is read in few, large blocks.
        frames = max(_BLOCK_VALUES // math.prod(self.data.shape[1:]), 1)
        for first in range(0, self.shape[0], frames):
            block = np.asarray(self.data[first : first + frames])
            with np.errstate(over="ignore"):
                for plane in np.ndindex(block.shape[:2]):
                    digest.update(np.ascontiguousarray(block[plane], "<f4").data)
        return digest.hexdigest()


def _checked_pixels(data: Any) -> Any:
    if not hasattr(data, "dtype"):
        data = np.asarray(data)
    if len(data.shape) == 3:
        data = data[:, None]
    shape = tuple(data.shape)
    if len(shape) != 4 and shape[4:] != (3,):
        raise CinetrackError(
            f"A cine is (t, z, y, x), or (t, z, y, x, 3) for colour; this one has shape {shape}."
        )
    if 0 in shape:
        raise CinetrackError(f"The cine has no pixels: its shape is {shape}.")
    if np.dtype(data.dtype).kind not in "biuf":
        raise CinetrackError(f"A cine's pixels must be real numbers, not {data.dtype}.")
    return data


def _checked_spacing(spacing: Any) -> Spacing | None:
    if spacing is None:
        return None
    if np.shape(spacing) != (3,):
        raise CinetrackError(
            f"A spacing is (z, y, x) in mm, with z None for a lone slice, not {spacing!r}."
        )
    step, row, column = spacing
    return (
        None if step is None else _positive(step, "slice step"),
        _positive(row, "row spacing"),
        _positive(column, "column spacing"),
    )


def _positive(value: Any, name: str) -> float:
    if not isinstance(value, int | float | np.number) or not 0 < float(value) < math.inf:
        raise CinetrackError(f"The {name} must be a positive number, not {value!r}.")
    return float(value)


def check_is_cine(images: Any) -> None:
    if not isinstance(images, Cine):
        raise CinetrackError(
            f"The images must be a Cine, not {type(images).__name__}. Use cinetrack.Cine(array)."
        )


def geometry_of(like: Cine | Geometry | None) -> Geometry | None:
    """The geometry of what labels are said to lie on."""
    if isinstance(like, Geometry | None):
        return like
    check_is_cine(like)
    return like.geometry


def frames_of(data: Any, frames: range | None = None, z: int | None = None) -> Iterator[Array]:
    """The `frames` of `data`, or their slice `z`, one by one. A lazy array is read in blocks."""
    frames, within = frames or range(data.shape[0]), () if z is None else (z,)
    count = max(_STREAMED_VALUES // math.prod(data.shape[1 + len(within) :]), 1)
    for start in range(0, len(frames), count):
        block = frames[start : start + count]
        yield from np.asarray(data[min(block) : max(block) + 1, *within])[:: frames.step]


def is_blank(pixels: Any) -> bool:
    """Whether all of `pixels` that are not missing have one value."""
    values = np.asarray(pixels)
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return not values.size or bool(values.min() == values.max())


def standardised(levels: Array) -> Array:
    """Each row of `levels` with mean 0 and length 1, so that products are correlations."""
    rows = levels - levels.mean(axis=-1, keepdims=True)
    # What rounding leaves of a flat row stays near 0.
    rows /= np.sqrt(np.einsum("...i,...i", rows, rows) + 1e-9)[..., None]
    return np.asarray(rows)


def is_microscopic(spacing_mm: Spacing | None) -> bool:
    """Whether the pixels are finer than those of any MRI of a heart, even a mouse's."""
    return spacing_mm is not None and spacing_mm[2] <= 0.02
