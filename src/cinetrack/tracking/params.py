"""The tracker's parameters and presets."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from cinetrack.errors import CinetrackError

Method = Literal["srs-dp", "srs"]
Preset = Literal["cardiac", "video", "paper"]

#: The fields that are γ1 to γ6 of eq. 16, in order.
WEIGHTS = (
    "match_weight",
    "smoothness_weight",
    "region_weight",
    "length_weight",
    "prior_weight",
    "coupling_weight",
)


class TrackParams(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Parameters of `cinetrack.track`. The defaults are the cardiac preset."""

    cyclic: bool | None = Field(
        None,
        title="One heartbeat",
        description="Whether the last frame leads back to the first. Unset, it is judged from the "
        "timing and the images.",
    )
    match_weight: float = Field(1.0, gt=0, le=1e3, title="Image match (γ1)", description="")
    smoothness_weight: float = Field(
        0.003, gt=0, le=1e3, title="Flow smoothness (γ2)", description=""
    )
    region_weight: float = Field(1.0, ge=0, le=1e3, title="Region (γ3)", description="")
    length_weight: float = Field(1.0, ge=0, le=1e3, title="Length (γ4)", description="")
    prior_weight: float = Field(1.0, ge=0, le=1e3, title="Dynamic prior (γ5)", description="")
    coupling_weight: float = Field(1.0, gt=0, le=1e3, title="Coupling (γ6)", description="")


PRESETS: dict[Preset, dict[str, Any]] = {
    "cardiac": {},
    "video": {"cyclic": False},
    "paper": {"cyclic": False},
}

Overrides = TrackParams | Mapping[str, Any] | None


def resolve_params(preset: Preset = "cardiac", overrides: Overrides = None) -> TrackParams:
    """The preset's values, with those that `overrides` sets in their place."""
    check_choice("preset", preset, Preset)
    if isinstance(overrides, TrackParams):
        overrides = overrides.model_dump(exclude_unset=True)
    try:
        values = TrackParams(**{**PRESETS[preset], **(overrides or {})}).model_dump()
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise CinetrackError(f"Bad tracking parameters. {'; '.join(faults)}.") from error
    # Every field counts as set, so that these parameters mean the same under any preset.
    return TrackParams(**values)


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a `value` that is not one of the Literal type `choices`."""
    if value not in get_args(choices):
        raise CinetrackError(
            f"There is no {name} {value!r}. Choose from {', '.join(get_args(choices))}."
        )
