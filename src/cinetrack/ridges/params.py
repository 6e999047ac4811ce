"""The parameters of ridge tracking."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from cinetrack.validation import validated

RidgeMethod = Literal["multiframe", "single-frame"]
Polarity = Literal["ridge", "ravine"]
Followed = Literal["curve", "network"]


class RidgeParams(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """Parameters of `cinetrack.track_ridges`."""

    polarity: Polarity = Field(default="ridge", title="Look for")
    """A ridge is brighter than both its sides, a ravine darker."""
    follow: Literal["auto", Followed] = Field(default="auto", title="Follow")
    """A curve stays the one line that was drawn. A network may branch, split, grow and break.
    "auto" chooses from the drawing."""
    width_px: float | None = Field(default=None, ge=1, le=50, title="Width (px)")
    """The ridge's width at half its height. Unset, the widths are estimated from the images."""
    motion_px: float | None = Field(default=None, gt=0, le=50, title="Motion (px)")
    """How far a ridge typically moves from one frame to the next; about three times that is
    searched. Unset, it is the distance between slices if that is known, or else 2."""
    threshold: float = Field(default=3.0, ge=2, le=100, title="Threshold")
    """How far a new ridge must stand out from the noise of the line filters, in standard
    deviations. Raise it to keep only strong ridges."""
    max_iterations: int = Field(default=30, ge=0, le=1000, title="Most iterations")
    """Relaxation stops here if it has not converged. 0 gives the unrelaxed labelling."""


RidgeOverrides = RidgeParams | Mapping[str, Any] | None


def resolve_ridge_params(overrides: RidgeOverrides = None) -> RidgeParams:
    """The defaults, with the values that `overrides` sets in their place."""
    return validated(RidgeParams, overrides, "Bad ridge parameters.")
