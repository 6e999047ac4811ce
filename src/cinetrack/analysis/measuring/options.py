"""What the user can tell the measuring."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from cinetrack.validation import validated

View = Literal["short-axis", "long-axis"]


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
