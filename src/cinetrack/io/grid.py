"""Geometry at the file boundary: what to believe of a header, and what to write in one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cinetrack.cine import Array, Cine, Geometry, Spacing
from cinetrack.notes import Note

#: DICOM and ITK's world to NIfTI's, and back.
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

#: From 240 down to 24 beats a minute.
HEARTBEAT_MS = (250.0, 2500.0)
#: A shorter time step is 1 ms by default, or the repetition time of a balanced sequence.
SHORTEST_FRAME_MS = 5.0
#: Written in a header of ours to say that its time step is no placeholder.
TIMED = "frame interval known"
#: And that the planes of its one frame are slices.
SLICED = "planes are slices"
#: The kinds of the notes on a time step.
TIME_NOTES = _PLACEHOLDER, _UNITLESS = "placeholder-time", "time-without-unit"

INVERTED = Note("The files show low values as white, so the grey is inverted.", "inverted-grey")

MM_PER_UNIT = {
    **{"m": 1e3, "cm": 10.0, "mm": 1.0, "nm": 1e-6},
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns"], 1e-3),
}
MS_PER_UNIT = {"h": 3.6e6, "min": 6e4, "s": 1e3, "ms": 1.0, "msec": 1.0}
MS_PER_UNIT |= {"sec": 1e3, "second": 1e3, "seconds": 1e3, "millisecond": 1.0, "milliseconds": 1.0}


class Header(NamedTuple):
    """A cine as its file gives it, before its axes are taken otherwise."""

    #: A letter for each of the file's axes, as in `Axes`.
    order: str
    geometry: Geometry
    notes: tuple[str, ...]

    @property
    def lengths(self) -> list[int]:
        return [self.geometry.shape["TZYX".index(letter)] for letter in self.order]


class Form(NamedTuple):
    """One of a NIfTI file's two affines, and the code of the space that it leads to."""

    affine: Array
    code: int


@dataclass(frozen=True, eq=False)
class Source:
    """What `Geometry.source` holds. Only DICOM SEG and the forms are written to a file."""

    #: The file or folder that was opened, and which of its cines this is, as `read` takes them.
    path: Path
    series: int | None = None
    #: For DICOM, the `dicom.images.Image` at each [t][z].
    images: Any = field(default=None, repr=False)
    #: The affine had unit scale and was given the header's spacing, so its origin is in doubt.
    scale_mended: bool = False
    #: A mask that may cover only a part of its image.
    cropped: bool = False
    #: Of a TIFF whose grey was inverted: its stored values are this, less the cine's.
    black: int | None = None
    #: How the file's axes are taken, and whether its header says so itself.
    order: str = "TZYX"
    names_axes: bool = True
    #: None unless the axes were taken otherwise than as they are stored.
    header: Header | None = field(default=None, repr=False)
    #: A NIfTI file's qform and sform, where they lead to different spaces.
    forms: tuple[Form, ...] = field(default=(), repr=False)


def steps_of(affine: Array) -> Array:
    """The length of a step along x, y and z."""
    return np.asarray(np.linalg.norm(affine[:3, :3], axis=0))


def with_steps(affine: Array, steps: Any) -> Array:
    """`affine` with the same origin and directions, and these steps along x, y and z."""
    scaled = affine.astype(float)
    scaled[:3, :3] *= np.asarray(steps) / steps_of(affine)
    return scaled


def is_usable(affine: Array) -> bool:
    """Whether its axes are finite and span space."""
    return bool(np.isfinite(affine).all() and abs(np.linalg.det(affine[:3, :3])) > 1e-18)


def is_placed(affine: Array) -> bool:
    """Whether it is oblique or has an origin, which no program makes up."""
    return bool(np.count_nonzero(affine[:3].round(6)) > 3)


def spacing_of(affine: Array, has_step: bool) -> Spacing:
    """(z, y, x); z is measured along the slices' normal, which is what a volume needs."""
    column, row, _ = steps_of(affine)
    step = abs(affine[:3, 2] @ normal_to(affine[:3, 0], affine[:3, 1]))
    return (float(step) if has_step else None, float(row), float(column))


def believable_interval(
    step_ms: float | None, frames: int, description: str
) -> tuple[float | None, tuple[Note, ...]]:
    """A header's time step; or None, and a note, where it is a known placeholder."""
    if step_ms is None or frames < 2 or not 0 < step_ms < np.inf:
        return None, ()
    # dcm2niix starts its description with the echo time.
    converted = description.startswith("TE=") and step_ms * frames < HEARTBEAT_MS[0]
    is_repetition = converted or step_ms < SHORTEST_FRAME_MS
    if TIMED in description or not (is_repetition or step_ms == 1000):
        return step_ms, ()
    cause = "a default" if step_ms in (1, 1000) else "the scanner's repetition time"
    text = f"The header's time step of {step_ms / 1000:g} s is taken for {cause}, and not used."
    return None, (Note(text, _PLACEHOLDER),)


def unitless_interval(
    step: float | None, frames: int, description: str = ""
) -> tuple[float | None, tuple[Note, ...]]:
    """`believable_interval` of a step with no unit, if only one unit makes sense of it."""
    if step is None or frames < 2 or not 0 < step < np.inf or step == 1:
        return None, ()
    step = float(f"{step:.7g}")
    said = f"The header's time step of {step:g} has no unit"
    # No frames are under 1 ms apart. A larger number may be a slow series' seconds.
    if step < 1:
        unit, step_ms = "seconds", float(f"{1000 * step:.7g}")
    elif HEARTBEAT_MS[0] <= step * frames <= HEARTBEAT_MS[1]:
        unit, step_ms = "ms, in which the frames span a heartbeat", step
    else:
        return None, (Note(f"{said}, and is not used: it could be seconds or ms.", _UNITLESS),)
    interval, dropped = believable_interval(step_ms, frames, description)
    return interval, dropped or (Note(f"{said}. It is taken as {unit}.", _UNITLESS),)


def affine_to_write(geometry: Geometry | Cine) -> Array:
    """The grid as files hold it: with the spacing in force, and without shear.

    A cine with no position gets the one that ITK gives to such images, so the two still overlay.
    """
    affine = np.array(LPS_TO_RAS if geometry.affine is None else geometry.affine, float)
    across = affine[:3, 0] / np.linalg.norm(affine[:3, 0])
    normal = normal_to(affine[:3, 0], affine[:3, 1])
    affine[:3, 1] = np.cross(normal, across) * np.linalg.norm(affine[:3, 1])
    affine[:3, 2] = normal * (affine[:3, 2] @ normal)
    if geometry.spacing_mm is None:
        return affine
    step, row, column = geometry.spacing_mm
    return with_steps(affine, (column, row, step or steps_of(affine)[2]))


def normal_to(across: Any, down: Any) -> Array:
    """The unit normal of the plane that two directions span."""
    normal = np.cross(across, down)
    return np.asarray(normal / np.linalg.norm(normal))
