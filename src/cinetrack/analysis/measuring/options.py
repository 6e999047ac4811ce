"""What the user can tell the measuring."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from cinetrack.cine import Geometry
from cinetrack.errors import CinetrackError
from cinetrack.validation import validated

View = Literal["short-axis", "long-axis"]
_STEPS = ("slice_step_mm", "pixel_height_mm", "pixel_width_mm")


class MeasureOptions(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """Options of `measure`. Whatever is left unset is worked out, or not reported."""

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
    one_heartbeat: bool | None = Field(default=None, title="One heartbeat")
    """Whether the series is one heartbeat. Unset, it is judged from the timing and the images."""
    view: View | None = Field(default=None, title="View")
    """A short axis gives circumferential strain, and a long axis longitudinal. Unset, it is worked
    out from the shapes."""
    # The limits let a newborn through, and catch a height in metres or a weight in grams.
    height_cm: float | None = Field(default=None, ge=20, le=280, title="Height (cm)")
    """With the weight, it indexes volumes and mass to body surface area."""
    weight_kg: float | None = Field(default=None, ge=0.2, le=500, title="Weight (kg)")
    """With the height, it indexes volumes and mass to body surface area."""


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
