"""Limits on size, and the wording of what cannot be read."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.notes import Note

MAX_BYTES = 8 * 2**30
MAX_SIDE = 16_384
MAX_FILES = 100_000


class Unreadable(Exception):
    """Why a file cannot be read, as a clause; `reading` puts the file's name before it."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises into a refusal that names the file."""
    try:
        yield
    except CinetrackError:
        raise
    except Exception as error:
        raise CinetrackError(f"Cannot read {path}: {cause_of(error)}.") from error


def cause_of(error: Exception) -> str:
    """The clause that tells the user what `error` means for their file."""
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, MemoryError):
        return "it does not fit in this computer's memory"
    if isinstance(error, FileNotFoundError | PermissionError):
        return str(error.strerror or error).lower()
    last_line = (str(error).strip() or type(error).__name__).splitlines()[-1]
    return f"it is damaged or cut off ({last_line.strip().rstrip('.')})"


def real_pixels(data: Array) -> tuple[Array, tuple[Note, ...]]:
    """`data`, or the magnitude of a complex reconstruction."""
    if data.dtype.kind != "c":
        return data, ()
    return np.abs(data), (Note("The pixels are complex; their magnitude is used.", "magnitude"),)


def check_size(shape: Iterable[int], bytes_per_value: int, plane: Iterable[int] = ()) -> None:
    """Refuse, from a header alone, an array past the limits; `plane` is its rows and columns."""
    sizes = [int(size) for size in shape]
    described = " × ".join(map(str, sizes))
    if min(sizes, default=0) < 1:
        raise Unreadable(f"it has no pixels: its size is {described}")
    if math.prod(sizes) * bytes_per_value > MAX_BYTES or max(plane, default=0) > MAX_SIDE:
        raise Unreadable(
            f"it is too large: {described} pixels, where the limits are {MAX_BYTES // 2**30} GiB "
            f"and {MAX_SIDE:,} pixels a side"
        )
