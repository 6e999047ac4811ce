"""A spacing and a frame time that the user types, for a file that has none or wrong ones."""

from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field

from cinetrack.cine import Geometry
from cinetrack.errors import CinetrackError

_STEPS = ("slice_step_mm", "pixel_height_mm", "pixel_width_mm")


class Calibration(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """What is set takes the place of the file's value."""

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
