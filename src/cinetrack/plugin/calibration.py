"""A spacing and a frame time that the user types, for a file that has none or wrong ones."""

from dataclasses import replace

from pydantic import BaseModel, Field

from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError


class Calibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What is set takes the place of the file's value."""

    pixel_width_mm: float | None = Field(
        None, gt=0, title="Pixel width (mm)", description="From one column to the next."
    )
    pixel_height_mm: float | None = Field(
        None, gt=0, title="Pixel height (mm)", description="From one row to the next."
    )
    slice_step_mm: float | None = Field(
        None,
        gt=0,
        title="Slice step (mm)",
        description="From one slice's middle to the next: the thickness plus any gap.",
    )
    frame_interval_ms: float | None = Field(
        None, gt=0, title="Frame time (ms)", description="From one frame to the next."
    )

    @classmethod
    def of(cls, cine: Cine) -> "Calibration":
        step, height, width = cine.spacing_mm or (None, None, None)
        return cls(
            pixel_width_mm=width,
            pixel_height_mm=height,
            slice_step_mm=step,
            frame_interval_ms=cine.frame_interval_ms,
        )

    def applied_to(self, cine: Cine) -> Cine:
        merged = self.of(cine).model_copy(update=self.model_dump(exclude_none=True))
        step, height, width = merged.slice_step_mm, merged.pixel_height_mm, merged.pixel_width_mm
        spacing = (step, height, width) if height and width else None
        if spacing is None and (step or height or width):
            raise CinetrackError("A spacing needs both the pixel width and the pixel height.")
        return replace(cine, spacing_mm=spacing, frame_interval_ms=merged.frame_interval_ms)
