"""The tracker's parameters and presets."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from cinetrack.validation import check_choice, validated, values_set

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
    match_weight: float = Field(
        1.0,
        ge=1e-3,
        le=1e3,
        title="Image match (γ1)",
        description="How closely the flow must match one frame to the next, on grey levels from 0"
        " to 1.",
    )
    smoothness_weight: float = Field(
        0.003,
        ge=1e-5,
        le=10,
        title="Flow smoothness (γ2)",
        description="Raise it for noisy images or rigid objects; too high, and the flow misses a "
        "contraction.",
    )
    region_weight: float = Field(
        1.45,
        ge=0,
        le=1e3,
        title="Region (γ3)",
        description="How hard the outline is pulled to where inside and outside look as they "
        "should.",
    )
    length_weight: float = Field(
        4.0, ge=0, le=1e3, title="Length (γ4)", description="Raise it for a smoother outline."
    )
    prior_weight: float = Field(
        0.02,
        ge=0,
        le=1e3,
        title="Dynamic prior (γ5)",
        description="How hard the outline is held to its prediction. Plain SRS sets it to 0.",
    )
    coupling_weight: float = Field(
        1.0,
        ge=1e-3,
        le=1e3,
        title="Coupling (γ6)",
        description="How hard the outline is held to the last one, carried by the flow.",
    )
    prediction_variance: float = Field(
        1.0,
        ge=1e-3,
        le=1e3,
        title="Prediction variance Q (px²)",
        description="Raise it where the motion changes quickly.",
    )
    observation_variance: float = Field(
        0.03,
        ge=0,
        le=1e3,
        title="Observation variance R (px²)",
        description="Raise it to believe the prediction more than the image. Plain SRS sets it to"
        " 0.",
    )
    mismatch_tolerance: float | None = Field(
        4.8,
        gt=0,
        le=1e3,
        title="Mismatch tolerance",
        description="How many times the usual mismatch between frames halves the trust in an "
        "image. Where trust falls, R and the variance of the pass rise. Unset, every "
        "image is trusted.",
    )
    surprise_px: float | None = Field(
        1.55,
        gt=0,
        le=1e3,
        title="Surprise (px)",
        description="A stretch this far from its prediction halves the trust too. Unset, any "
        "jump is believed.",
    )
    momentum: float = Field(
        0.4,
        ge=0,
        le=1,
        title="Momentum",
        description="The share of its speed that the prediction keeps on each frame that is not "
        "trusted.",
    )
    adaptation: float = Field(
        0.29,
        ge=0,
        le=1,
        title="Adaptation",
        description="How fast the expected look of the outline follows the images; 0 keeps that "
        "of the anchor.",
    )
    both_ways: bool = Field(
        True,
        title="Both ways",
        description="Also run backward from each anchor, and combine the two passes.",
    )
    blend_power: float = Field(
        3.0,
        ge=0.5,
        le=8,
        title="Blend power",
        description="The higher, the more the pass with the lower variance decides alone.",
    )
    end_at_base: bool = Field(
        True,
        title="End at the base",
        description="In a stack of slices through one heartbeat, end a chamber where it leaves "
        "the top slice.",
    )
    least_support: float = Field(
        0.12,
        ge=0,
        le=1,
        title="Least support",
        description="An outline is lost when it stands out less than this share of how it did on "
        "the anchor; at 0, only when nothing is left of it.",
    )
    patience_frames: int = Field(
        6,
        ge=1,
        le=1000,
        title="Patience (frames)",
        description="How long an object may be hidden, and still be outlined if it comes back.",
    )
    follow_brightness: bool = Field(
        False,
        title="Follow brightness",
        description="Rescale each frame's grey levels to the anchor's, for a time lapse that "
        "fades.",
    )
    rescale: bool = Field(
        True,
        title="Rescale",
        description="Work on square pixels, resized to bring the object's radius between the next"
        " two. Every other length here is in these pixels.",
    )
    smallest_radius_px: float = Field(
        14.0,
        ge=1,
        le=100,
        title="Smallest radius (px)",
        description="A smaller object is enlarged, up to three times.",
    )
    largest_radius_px: float = Field(
        30.0,
        ge=8,
        le=1000,
        title="Largest radius (px)",
        description="A larger object is reduced. Raise it for finer detail, at a cost in time.",
    )
    margin_px: int = Field(
        12,
        ge=10,
        le=500,
        title="Margin (px)",
        description="The box round the outline reaches this far. Raise it for fast motion.",
    )
    window_frames: int = Field(
        64,
        ge=1,
        le=1000,
        title="Frames a box",
        description="How many frames are registered at a time. Lower it if the box has to move "
        "often.",
    )
    flow_levels: int = Field(
        3,
        ge=1,
        le=8,
        title="Flow levels",
        description="Resolutions of the first guess of the flow; each doubles the motion that it "
        "can find.",
    )
    flow_warps: int = Field(
        1,
        ge=1,
        le=20,
        title="Flow warps",
        description="Linearisations at each resolution but the finest.",
    )
    flow_sweeps: int = Field(
        8,
        ge=2,
        le=200,
        title="Flow sweeps",
        description="Sweeps of the solver of the flow's diffusion.",
    )
    flow_inset_px: float = Field(
        1.0,
        ge=0,
        le=20,
        title="Flow inset (px)",
        description="How far inside the outline the flow is read, away from the motion of the "
        "background.",
    )
    solver: Literal["front", "grid"] = Field(
        "front",
        title="Solver",
        description="Where eq. 16 is minimised: on the outline itself, which is the fastest, or "
        "on the pixels of a band round it, which can split and merge outlines and "
        "uses colour.",
    )
    flow_gain: float = Field(
        0.5,
        ge=0,
        le=2,
        title="Front: flow gain",
        description="The flow's contraction is raised by up to this share in a round cavity with "
        "trabeculae.",
    )
    match_gain: float = Field(
        0.9,
        ge=0,
        le=1.5,
        title="Front: match gain",
        description="The share of the update of the flow on the outline that is applied.",
    )
    match_smoothing: float = Field(
        4.0,
        ge=0.1,
        le=50,
        title="Front: match smoothing (points)",
        description="Along how many points that update is averaged. Points are 1.5 px apart.",
    )
    threshold_smoothing: float = Field(
        16.0,
        ge=0.1,
        le=50,
        title="Front: threshold smoothing (points)",
        description="Along how many points the threshold between inside and outside is averaged.",
    )
    shape_smoothing: float = Field(
        4.3,
        ge=0.5,
        le=50,
        title="Front: shape smoothing (points)",
        description="The size of the bumps that the length term removes.",
    )
    shape_release: float = Field(
        0.05,
        ge=1e-3,
        le=100,
        title="Front: shape release",
        description="The anchor's own detail is kept until the outline's size has changed by this"
        " share.",
    )
    level_set_steps: int = Field(
        20,
        ge=1,
        le=1000,
        title="Grid: level-set steps",
        description="Steps of eq. 18 on each frame.",
    )
    flow_updates: int = Field(
        4,
        ge=0,
        le=100,
        title="Grid: flow updates",
        description="Steps of eq. 17, spread among those of eq. 18.",
    )
    band_px: float = Field(
        5.0,
        ge=2,
        le=50,
        title="Grid: band (px)",
        description="How far from the outline the level set is updated.",
    )
    heaviside_px: float = Field(
        1.5,
        ge=0.5,
        le=50,
        title="Grid: step width ε (px)",
        description="The width of the regularised Heaviside function.",
    )
    edge_contrast: float | None = Field(
        None,
        gt=0,
        le=10,
        title="Grid: edge contrast",
        description="Across an edge of this contrast the length term is halved. Unset, it ignores"
        " edges.",
    )
    anchor_memory: float = Field(
        0.0,
        ge=0,
        le=1,
        title="Grid: anchor memory",
        description="The anchor's share in the histograms of inside and outside; the rest is from"
        " recent frames.",
    )
    local_weight: float = Field(
        0.0,
        ge=0,
        le=10,
        title="Grid: nearby colours",
        description="The weight in the region term, beside the histograms', of the colours "
        "nearby on the frame before.",
    )
    motion_weight: float = Field(
        0.0,
        ge=0,
        le=10,
        title="Grid: two motions",
        description="The weight in the region term of whether a pixel moves with the "
        "object or with the background. Above 0, each of the two has its own flow.",
    )


PRESETS: dict[Preset, dict[str, Any]] = {
    "cardiac": {},
    "video": {
        "cyclic": False,
        "smoothness_weight": 0.012,
        "region_weight": 5.0,
        "length_weight": 200.0,
        "prior_weight": 0.03,
        "observation_variance": 0.02,
        "surprise_px": None,
        "mismatch_tolerance": 7.0,
        "adaptation": 1.0,
        "end_at_base": False,
        "least_support": 0.08,
        "follow_brightness": True,
        "smallest_radius_px": 20.0,
        "largest_radius_px": 70.0,
        "margin_px": 50,
        "window_frames": 1,
        "flow_levels": 6,
        "flow_warps": 4,
        "flow_sweeps": 16,
        "flow_inset_px": 0.0,
        "flow_gain": 0.0,
        "solver": "grid",
        "flow_updates": 0,
        "band_px": 12.0,
        "heaviside_px": 8.0,
        "edge_contrast": 0.06,
        "anchor_memory": 0.8,
        "local_weight": 3.3,
        "motion_weight": 3.3,
    },
    "paper": {
        "cyclic": False,
        "smoothness_weight": 0.002,
        "region_weight": 0.001,
        "length_weight": 0.004,
        "prior_weight": 0.0003,
        "coupling_weight": 0.01,
        "observation_variance": 0.05,
        "mismatch_tolerance": None,
        "surprise_px": None,
        "both_ways": False,
        "end_at_base": False,
        "least_support": 0.0,
        "rescale": False,
        "flow_inset_px": 0.0,
        "flow_gain": 0.0,
        "solver": "grid",
    },
}

Overrides = TrackParams | Mapping[str, Any] | None


def resolve_params(preset: Preset = "cardiac", overrides: Overrides = None) -> TrackParams:
    """The preset's values, with those that `overrides` sets in their place."""
    check_choice("preset", preset, Preset)
    given = PRESETS[preset] | values_set(overrides)
    values = validated(TrackParams, given, "Bad tracking parameters.").model_dump()
    # Every field counts as set, so that these parameters mean the same under any preset.
    return TrackParams(**values)


def for_method(params: TrackParams, method: Method) -> TrackParams:
    """Plain SRS is the same energy with no prior term, and believes every observation."""
    check_choice("method", method, Method)
    if method == "srs-dp":
        return params
    return params.model_copy(update={"prior_weight": 0.0, "observation_variance": 0.0})
