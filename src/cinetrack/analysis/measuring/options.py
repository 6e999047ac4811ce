"""What the user can tell the measuring."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self
from unicodedata import category

from pydantic import BaseModel, Field, field_validator

from cinetrack.cine import Geometry
from cinetrack.errors import CinetrackError
from cinetrack.heart import ROLE_TITLES, Roles
from cinetrack.validation import validated

View = Literal["short-axis", "long-axis"]
Rotation = Literal["counterclockwise", "clockwise"]
_ROTATIONS = {"ccw": "counterclockwise", "anticlockwise": "counterclockwise", "cw": "clockwise"}
_STEPS = ("slice_step_mm", "pixel_height_mm", "pixel_width_mm")


class MeasureOptions(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """Options of `measure`. Whatever is left unset is worked out, or not reported."""

    subject_code: str | None = Field(default=None, title="Subject code")
    """What to call the subject in the report. No name is ever taken from the images."""
    lv_label: int | None = Field(default=None, ge=0, title="Left ventricle")
    """Its label number, or 0 if there is none. Unset, it is worked out from the shapes."""
    wall_label: int | None = Field(default=None, ge=0, title="Myocardium")
    """Its label number, or 0 if there is none. Unset, it is worked out from the shapes."""
    rv_label: int | None = Field(default=None, ge=0, title="Right ventricle")
    """Its label number, or 0 if there is none. Unset, it is worked out from the shapes."""
    end_diastole: int | None = Field(default=None, ge=0, title="End diastole")
    """Its frame, counted from 0. Unset, it is where the left ventricle is largest."""
    end_systole: int | None = Field(default=None, ge=0, title="End systole")
    """Its frame, counted from 0. Unset, it is where the left ventricle is smallest."""
    rv_end_diastole: int | None = Field(default=None, ge=0, title="RV end diastole")
    """The right ventricle's. Unset, it is the chosen end diastole, or where it is largest."""
    rv_end_systole: int | None = Field(default=None, ge=0, title="RV end systole")
    """The right ventricle's. Unset, it is the chosen end systole, or where it is smallest."""
    shift_slices: bool | None = Field(default=None, title="Shift slices in time")
    """Whether a slice that is out of step is measured on its own phases. Unset, it is."""
    one_heartbeat: bool | None = Field(default=None, title="One heartbeat")
    """Whether the series is one heartbeat. Unset, it is judged from the timing and the images."""
    view: View | None = Field(default=None, title="View")
    """A short axis gives circumferential strain, and a long axis longitudinal. Unset, it is worked
    out from the shapes."""
    rotation: Rotation | None = Field(default=None, title="Sense of rotation")
    """The way from the anterior wall over the septum to the inferior wall, in the image as it is
    stored; counterclockwise in the usual view. Unset, it comes from the position in the patient."""
    septum_start_deg: float | None = Field(default=None, ge=0, le=360, title="Septum starts (°)")
    """The insertion point from which the septum runs clockwise, as an angle clockwise from the top
    of the stored image. Unset, it is where the right ventricle meets the wall."""
    septum_end_deg: float | None = Field(default=None, ge=0, le=360, title="Septum ends (°)")
    """The other insertion point."""
    basal_slice: int | None = Field(default=None, ge=0, title="Basal slice")
    """Where the segments start, counted from 0. Unset, it is the base's first closed ring."""
    apical_slice: int | None = Field(default=None, ge=0, title="Apical slice")
    """Where the segments end, counted from 0. Unset, it is the apex's last closed ring."""
    heart_rate_bpm: float | None = Field(default=None, ge=10, le=1000, title="Heart rate (bpm)")
    """Unset, it comes from the length of the beat. Give it if the frames do not span a whole beat,
    as with prospective gating."""
    # The limits let a newborn through, and catch a height in metres or a weight in grams.
    height_cm: float | None = Field(default=None, ge=20, le=280, title="Height (cm)")
    """With the weight, it indexes volumes and mass to body surface area."""
    weight_kg: float | None = Field(default=None, ge=0.2, le=500, title="Weight (kg)")
    """With the height, it indexes volumes and mass to body surface area."""

    @field_validator("rotation", mode="before")
    @classmethod
    def _as_people_type_it(cls, value: Any) -> Any:
        word = re.sub(r"[\s_-]", "", value.casefold()) if isinstance(value, str) else None
        return value if word is None else _ROTATIONS.get(word, word)

    @property
    def roles(self) -> Roles:
        """The labels that are chosen for parts of the heart; 0 says that there is none."""
        asked = {role: getattr(self, f"{role}_label") for role in ROLE_TITLES}
        return {role: label for role, label in asked.items() if label is not None}

    @field_validator("subject_code", mode="before")
    @classmethod
    def _as_one_line(cls, value: Any) -> Any:
        """Control characters and the undecodable bytes of a file's name cannot be written down."""
        if not isinstance(value, str | int):
            return value
        letters = (" " if category(it) in ("Cc", "Cs") else it for it in str(value))
        return " ".join("".join(letters).split()) or None

    def turned(self, axes: tuple[int, ...], flipped: tuple[bool, ...], slices: int) -> Self:
        """For the same images with these of their z, y and x as the new ones, some `flipped`."""
        ends = self.septum_start_deg, self.septum_end_deg
        angles = [None if end is None else _turned_angle(end, axes, flipped) for end in ends]
        is_mirrored = (axes[1] != 1) ^ flipped[1] ^ flipped[2]
        start, end = angles[::-1] if is_mirrored else angles
        changes: dict[str, Any] = {"septum_start_deg": start, "septum_end_deg": end}
        if is_mirrored and self.rotation:
            changes["rotation"] = (
                "counterclockwise" if self.rotation == "clockwise" else "clockwise"
            )
        for name in "basal_slice", "apical_slice":
            if flipped[0] and (z := getattr(self, name)) is not None:
                changes[name] = max(slices - 1 - z, 0)
        changed = {name: it for name, it in changes.items() if it != getattr(self, name)}
        return self.model_copy(update=changed)


def _turned_angle(angle_deg: float, axes: tuple[int, ...], flipped: tuple[bool, ...]) -> float:
    step = 0.0, -math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    down, across = (-step[axes[at]] if flipped[at] else step[axes[at]] for at in (1, 2))
    return round(math.degrees(math.atan2(across, -down)), 6) % 360


Options = MeasureOptions | Mapping[str, Any] | None


def resolve_options(options: Options) -> MeasureOptions:
    """`options` as the model, with any bad value refused in words."""
    return validated(MeasureOptions, options, "Cannot measure.")


class Calibration(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """A spacing and a frame time that the user types, in place of the file's."""

    pixel_width_mm: float | None = Field(default=None, gt=0, title="Pixel width (mm)")
    """From one column to the next."""
    pixel_height_mm: float | None = Field(default=None, gt=0, title="Pixel height (mm)")
    """From one row to the next."""
    slice_step_mm: float | None = Field(default=None, gt=0, title="Slice step (mm)")
    """From one slice's middle to the next: the thickness plus any gap."""
    frame_interval_ms: float | None = Field(default=None, gt=0, title="Frame time (ms)")
    """From one frame to the next."""

    @classmethod
    def of(cls, geometry: Geometry) -> Self:
        """What the file gives."""
        steps = dict(zip(_STEPS, geometry.spacing_mm or (), strict=False))
        return cls(**steps, frame_interval_ms=geometry.frame_interval_ms)

    def applied_to(self, geometry: Geometry) -> Geometry:
        merged = self.of(geometry).model_copy(update=self.model_dump(exclude_none=True))
        step, height, width = (getattr(merged, name) for name in _STEPS)
        spacing = (step, height, width) if height and width else None
        if spacing is None and (step or height or width):
            raise CinetrackError("A spacing needs both the pixel width and the pixel height.")
        return replace(geometry, spacing_mm=spacing, frame_interval_ms=merged.frame_interval_ms)

    def turned(self, axes: tuple[int, ...]) -> Self:
        """For the same images with these of their z, y and x as the new z, y and x."""
        steps = (getattr(self, _STEPS[axis]) for axis in axes)
        return self.model_copy(update=dict(zip(_STEPS, steps, strict=True)))
