"""A cine kept as one file a frame."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.io.alignment import Alignment, find_alignment
from cinetrack.io.refusals import Unreadable, check_size

#: In a file's name, stands for the number of each frame.
FRAME = "{frame}"
_MASK_NAME = re.compile(
    r"(?<![a-z])((label|mask|seed|segmentation)s?|labelmap|truth|gt|seg)(?![a-z])", re.IGNORECASE
)
_TIME_WORD = re.compile(r"(?<![a-z])(t|time|frame|phase)[-_ ]?$", re.IGNORECASE)


def is_mask_name(name: str) -> bool:
    """Whether a word of a file's name says that it holds labels."""
    return bool(_MASK_NAME.search(name))


def frame_paths(pattern: Path, frames: int) -> list[Path]:
    """The files that a name with `{frame}` stands for."""
    digits = max(len(str(frames - 1)), 2)
    names = (pattern.name.replace(FRAME, f"{frame:0{digits}}") for frame in range(frames))
    return [pattern.with_name(name) for name in names]


def matching(pattern: Path) -> dict[int, Path]:
    """The files there are of a name with `{frame}`, by number."""
    expression = re.escape(pattern.name).replace(re.escape(FRAME), r"(\d+)")
    paths = pattern.parent.iterdir() if pattern.parent.is_dir() else ()
    matches = ((re.fullmatch(expression, path.name), path) for path in paths)
    return {int(match[1]): path for match, path in matches if match}


def sequences(paths: Iterable[Path]) -> dict[str, dict[int, Path]]:
    """Files that differ only in their frame's number, by the name they share.

    Images come before masks, and then the longest first.
    """
    alike: dict[tuple[str, ...], dict[Path, list[str]]] = defaultdict(dict)
    for path in sorted(paths):
        parts = re.split(r"(\d+)", path.name)
        alike[tuple(parts[::2])][path] = parts
    found: dict[str, dict[int, Path]] = defaultdict(dict)
    for names in alike.values():
        if len(names) < 2:
            continue
        at = _part_with_frame_number(list(names.values()))
        for path, parts in names.items():
            files, number = found["".join([*parts[:at], FRAME, *parts[at + 1 :]])], int(parts[at])
            if files.setdefault(number, path) != path:
                raise Unreadable(f"{files[number].name} and {path.name} have the same number")
    several = [(name, files) for name, files in found.items() if len(files) > 1]
    return dict(sorted(several, key=lambda item: (is_mask_name(item[0]), -len(item[1]))))


def _part_with_frame_number(names: list[list[str]]) -> int:
    """Of the parts in which names differ, the last that is called a time, or else the last."""
    varying = [at for at, parts in enumerate(zip(*names, strict=True)) if len(set(parts)) > 1]
    return max(varying, key=lambda at: (bool(_TIME_WORD.search(names[0][at - 1])), at))


def fault_of(files: dict[int, Path]) -> str | None:
    """A clause that names the gaps in the numbers; None if there are none."""
    pairs = list(pairwise(sorted(files)))
    step = min((after - before for before, after in pairs), default=1)
    gaps = [
        f"{files[before].name} and {files[after].name}"
        for before, after in pairs
        if after - before > step
    ]
    return f"frames are missing between {', '.join(gaps)}" if gaps else None


def read(files: dict[int, Path], first: Cine, read_file: Callable[[Path], Cine]) -> Cine:
    """The files in order of number; `first` is the first of them, read already."""
    paths = [files[number] for number in sorted(files)]
    check_size((len(paths), *first.data.shape[1:]), first.data.dtype.itemsize)
    frames = [first, *map(read_file, paths[1:])]
    for path, frame in zip(paths, frames, strict=True):
        if frame.shape[0] > 1 or find_alignment(frame.geometry, first.geometry) != Alignment():
            raise CinetrackError(
                f"{path} is not one frame on the grid of {paths[0].name}: their shapes "
                f"(t, z, y, x) are {frame.shape} and {first.shape}."
            )
    # A frame that happens to be all grey, such as a black one, was read without colour.
    colour = any(frame.is_colour for frame in frames)
    parts = [
        np.stack([frame.data] * 3, axis=-1) if colour and not frame.is_colour else frame.data
        for frame in frames
    ]
    source = replace(first.source, order="TZYX", names_axes=True, header=None)
    return replace(first, data=np.concatenate(parts), source=source)
