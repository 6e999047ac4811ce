"""The tracker's parameters and presets."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field, model_validator

from cinetrack.notes import Note, warn
from cinetrack.validation import check_choice, validated, values_set

Method = Literal["srs-dp", "srs"]
#: "auto" has no values of its own: a run puts one of the next three in its place.
Preset = Literal["auto", "cardiac", "video", "volume", "paper"]
Along = Literal["time", "slices"]

#: The fields that are γ1 to γ6 of eq. 16, in order.
WEIGHTS = (
    "match_weight",
    "smoothness_weight",
    "region_weight",
    "length_weight",
    "prior_weight",
    "coupling_weight",
)

#: Parameters of earlier releases that nothing reads. Stored files and scripts still name them.
RETIRED: tuple[str, ...] = ()
#: Those that a complete set stored by 0.1.0 lacks. It gets their defaults, whatever the preset.
_ADDED = {"leaps", "rough_flow", "histogram_weight", "outside_odds", "recalled_frames"}


class Tier(NamedTuple):
    """A group of parameters, and the solver that reads them if only one does."""

    title: str
    solver: str | None = None


Value = TypeVar("Value")
Main = Annotated[Value, Tier("Main settings")]
Trust = Annotated[Value, Tier("Prediction and trust")]
Flow = Annotated[Value, Tier("Flow and working size")]
FrontOnly = Annotated[Value, Tier("Front solver only", "front")]
GridOnly = Annotated[Value, Tier("Grid solver only", "grid")]


class TrackParams(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
):
    """Parameters of `cinetrack.track`. The defaults are the cardiac preset."""

    cyclic: Main[bool | None] = Field(default=None, title="One heartbeat")
    """Whether the last frame leads back to the first. Unset, the timing and images decide."""
    match_weight: Main[float] = Field(default=1.0, ge=1e-3, le=1e5, title="Image match (γ1)")
    """How closely the flow must match one frame to the next, on grey levels from 0 to 1."""
    smoothness_weight: Main[float] = Field(
        default=0.003, ge=1e-5, le=1e3, title="Flow smoothness (γ2)"
    )
    """Raise it for noisy images or rigid objects; too high, and the flow misses a contraction."""
    region_weight: Main[float] = Field(default=1.55, ge=0, le=1e3, title="Region (γ3)")
    """How hard the outline is pulled to where inside and outside look as they should."""
    length_weight: Main[float] = Field(default=4.0, ge=0, le=1e3, title="Length (γ4)")
    """Raise it for a smoother outline."""
    prior_weight: Main[float] = Field(default=0.012, ge=0, le=1e3, title="Dynamic prior (γ5)")
    """How hard the outline is held to its prediction. Plain SRS sets it to 0."""
    coupling_weight: Main[float] = Field(default=1.0, ge=1e-3, le=1e3, title="Coupling (γ6)")
    """How hard the outline is held to the last one, carried by the flow."""
    prediction_variance: Trust[float] = Field(
        default=1.0, ge=1e-3, le=1e3, title="Prediction variance Q (px²)"
    )
    """Raise it where the motion changes quickly."""
    observation_variance: Trust[float] = Field(
        default=0.015, ge=0, le=1e3, title="Observation variance R (px²)"
    )
    """Raise it to believe the prediction more than the image. Plain SRS sets it to 0."""
    mismatch_tolerance: Trust[float | None] = Field(
        default=4.8, gt=0, le=1e3, title="Mismatch tolerance"
    )
    """How many times the usual mismatch between frames halves the trust in an image. Where trust
    falls, R and the variance of the pass rise. Unset, every image is trusted."""
    surprise_px: Trust[float | None] = Field(default=1.55, gt=0, le=1e3, title="Surprise (px)")
    """A stretch this far from its prediction halves the trust too. Unset, any jump is believed."""
    momentum: Trust[float] = Field(default=0.4, ge=0, le=1, title="Momentum")
    """The share of its speed that the prediction keeps on each frame that is not trusted."""
    adaptation: Trust[float] = Field(default=0.29, ge=0, le=1, title="Adaptation")
    """How fast the expected look of the outline follows the images; 0 keeps that of the anchor."""
    both_ways: Main[bool] = Field(default=True, title="Both ways")
    """Also run backward from each anchor, and combine the two passes."""
    leaps: Trust[bool] = Field(default=True, title="Leaps")
    """Let a trusted outline step straight to frames that look like its own. That stops a long
    series from drifting, and crosses an occlusion."""
    blend_power: Trust[float] = Field(default=3.0, ge=0.5, le=8, title="Blend power")
    """The higher, the more the pass with the lower variance decides alone."""
    end_at_base: Main[bool] = Field(default=True, title="End at the base")
    """In a stack of slices through one heartbeat, end a chamber where it leaves the top slice."""
    least_support: Main[float] = Field(default=0.12, ge=0, le=1, title="Least support")
    """An outline is lost when it stands out less than this share of how it did on the anchor; at 0,
    only when nothing is left of it."""
    patience_frames: Main[int] = Field(default=6, ge=1, le=1000, title="Patience (frames)")
    """How long an object may be hidden, and still be outlined if it comes back."""
    follow_brightness: Main[bool] = Field(default=False, title="Follow brightness")
    """Rescale each frame's grey levels to the anchor's, for a time lapse that fades."""
    rescale: Flow[bool] = Field(default=True, title="Rescale")
    """Work on square pixels, resized to bring the object's radius between the smallest and the
    largest. Every other length here is in these pixels."""
    smallest_radius_px: Flow[float] = Field(
        default=14.0, ge=1, le=100, title="Smallest radius (px)"
    )
    """A smaller object is enlarged, up to three times."""
    largest_radius_px: Main[float] = Field(default=30.0, ge=8, le=1000, title="Largest radius (px)")
    """A larger object is reduced. Raise it for finer detail, at a cost in time."""
    margin_px: Main[int] = Field(default=12, ge=10, le=500, title="Margin (px)")
    """The box round the outline reaches this far. Raise it for fast motion."""
    window_frames: Flow[int] = Field(default=64, ge=1, le=1000, title="Frames a box")
    """How many frames are registered at a time; four times as many if the box is the whole image.
    Lower it if the box has to move often."""
    flow_levels: Flow[int] = Field(default=3, ge=1, le=8, title="Flow levels")
    """Resolutions of the first guess of the flow; each doubles the motion that it can find."""
    flow_warps: Flow[int] = Field(default=1, ge=1, le=20, title="Flow warps")
    """Linearisations at each resolution but the finest."""
    rough_flow: Flow[bool] = Field(default=False, title="Rough flow")
    """Stop the first guess at half the resolution, and leave the detail to eq. 17."""
    flow_sweeps: Flow[int] = Field(default=8, ge=2, le=200, title="Flow sweeps")
    """Sweeps of the solver of the flow's diffusion."""
    flow_inset_px: Flow[float] = Field(default=1.0, ge=0, le=20, title="Flow inset (px)")
    """How far inside the outline the flow is read, away from the motion of the background."""
    solver: Main[Literal["front", "grid"]] = Field(default="front", title="Solver")
    """Both minimise eq. 16. "front" does so on the outline's own points, and is the fastest; "grid"
    on the pixels of a band round it, which can split and merge outlines and uses colour."""
    flow_gain: Flow[float] = Field(default=0.5, ge=0, le=2, title="Flow gain")
    """The flow's contraction is raised by up to this share in a round cavity with trabeculae."""
    match_gain: FrontOnly[float] = Field(default=0.9, ge=0, le=1.5, title="Match gain")
    """The weight, times γ1, of matching the grey levels across the outline."""
    match_smoothing: FrontOnly[float] = Field(default=4.0, ge=0.1, le=50, title="Match smoothing")
    """Along about how many points the change to the flow is smooth. Points are 1.5 px apart."""
    threshold_smoothing: FrontOnly[float] = Field(
        default=16.0, ge=0.1, le=50, title="Threshold smoothing"
    )
    """Along how many points the threshold between inside and outside is averaged."""
    shape_smoothing: FrontOnly[float] = Field(default=5.5, ge=0.5, le=50, title="Shape smoothing")
    """The size, in points, of the bumps that the length term removes."""
    shape_release: FrontOnly[float] = Field(default=0.035, ge=1e-3, le=100, title="Shape release")
    """The anchor's own detail is kept until the outline's size has changed by this share."""
    level_set_steps: GridOnly[int] = Field(default=20, ge=1, le=1000, title="Level-set steps")
    """Steps of eq. 18 on each frame, rounded up to as many before and after each flow update."""
    flow_updates: GridOnly[int] = Field(default=4, ge=0, le=100, title="Flow updates")
    """Steps of eq. 17, spread among those of eq. 18."""
    band_px: GridOnly[float] = Field(default=5.0, ge=2, le=50, title="Band (px)")
    """The level set is level beyond this distance from the outline, which bounds how hard γ5 and
    γ6 hold a pixel. It is updated twice as far out."""
    heaviside_px: GridOnly[float] = Field(default=1.5, ge=0.5, le=50, title="Step width ε (px)")
    """The width of the regularised Heaviside function."""
    edge_contrast: GridOnly[float | None] = Field(default=None, gt=0, le=10, title="Edge contrast")
    """Across an edge of this contrast the length term is halved. Unset, it ignores edges."""
    anchor_memory: GridOnly[float] = Field(default=0.0, ge=0, le=1, title="Anchor memory")
    """The anchor's share in the histograms of inside and outside; the rest is from recent
    frames."""
    histogram_weight: GridOnly[float] = Field(default=1.0, ge=0, le=10, title="Histograms")
    """The weight in the region term of the histograms of inside and outside."""
    outside_odds: GridOnly[float] = Field(default=0.0, ge=-10, le=10, title="Odds of outside")
    """Taken from the histograms' log odds. Raise it if the outline spreads into what looks like
    the object, or outlasts it."""
    local_weight: GridOnly[float] = Field(default=0.0, ge=0, le=10, title="Patches")
    """The weight in the region term of the patches nearby on the frame before, on the anchor and on
    the frames recalled. At 0, an outline that is lost stays lost."""
    recalled_frames: GridOnly[int] = Field(default=1, ge=0, le=20, title="Frames recalled")
    """How many earlier frames that look like the new one lend it their patches. Each costs time."""
    motion_weight: GridOnly[float] = Field(default=0.0, ge=0, le=10, title="Two motions")
    """Above 0, an object that travels across its background gets a flow of its own. Where no
    remembered frame fits, it is told from the background by its motion, with this weight, and by
    the histograms, whose weight rises by 1."""

    @model_validator(mode="before")
    @classmethod
    def _drop_retired(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            values, notes = without_retired(values)
            for note in notes:
                warn(note)
        return values

    def __repr__(self) -> str:
        """The main settings, and those of the rest that are not at their defaults."""
        main, fields = next(iter(tiers().values())), type(self).model_fields
        shown = (f"{n}={value!r}" for n, value in self if n in main or value != fields[n].default)
        return f"{type(self).__name__}({', '.join(shown)})"


_TIER_OF = {
    name: next(mark for mark in field.metadata if isinstance(mark, Tier))
    for name, field in TrackParams.model_fields.items()
}

# Fitted on three speakers, the cells, the echo and three videos; `volume` on five tumours and a
# liver. Grey levels change little beside a level set, hence the scale of γ1 and γ2.
_VIDEO: dict[str, Any] = {
    "cyclic": False,
    "match_weight": 1000.0,
    "smoothness_weight": 4.0,
    "region_weight": 10.0,
    "length_weight": 1.0,
    "prior_weight": 0.015,
    "coupling_weight": 0.25,
    "observation_variance": 0.01,
    "surprise_px": None,
    "mismatch_tolerance": 7.0,
    "adaptation": 1.0,
    "end_at_base": False,
    "least_support": 0.08,
    "follow_brightness": True,
    "smallest_radius_px": 12.0,
    "largest_radius_px": 50.0,
    "margin_px": 30,
    "window_frames": 4,
    "flow_levels": 6,
    "rough_flow": True,
    "flow_sweeps": 16,
    "flow_inset_px": 0.0,
    "flow_gain": 0.0,
    "solver": "grid",
    "level_set_steps": 8,
    "flow_updates": 1,
    "band_px": 4.0,
    "heaviside_px": 8.0,
    "edge_contrast": 0.06,
    "anchor_memory": 0.8,
    "histogram_weight": 0.0,
    "outside_odds": 0.3,
    "local_weight": 1.0,
    "motion_weight": 1.0,
}

PRESETS: dict[Preset, dict[str, Any]] = {
    "cardiac": {},
    "video": _VIDEO,
    "volume": _VIDEO
    | {
        "smoothness_weight": 10.0,
        "region_weight": 12.5,
        "length_weight": 20.0,
        "least_support": 0.1,
        "patience_frames": 1,
        "leaps": False,
        "follow_brightness": False,
        "largest_radius_px": 30.0,
        "margin_px": 16,
        "window_frames": 8,
        "flow_levels": 3,
        "rough_flow": False,
        "flow_sweeps": 10,
        "level_set_steps": 10,
        "band_px": 6.0,
        "anchor_memory": 0.6,
        "histogram_weight": 1.0,
        "outside_odds": 1.1,
        "local_weight": 0.0,
        "motion_weight": 0.0,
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
        "leaps": False,
        "end_at_base": False,
        "least_support": 0.0,
        "rescale": False,
        "flow_inset_px": 0.0,
        "flow_gain": 0.0,
        "solver": "grid",
    },
}

Overrides = TrackParams | Mapping[str, Any] | None


#: Plain SRS has no prior term and believes every observation, so Q has nothing to weigh either.
_PLAIN_SRS = {"prior_weight": 0.0, "observation_variance": 0.0, "prediction_variance": 1.0}


def tiers() -> dict[str, tuple[str, ...]]:
    """The parameters' names under each title. The first tier is the one that users need."""
    return {
        tier.title: tuple(name for name, own in _TIER_OF.items() if own == tier)
        for tier in dict.fromkeys(_TIER_OF.values())
    }


def resolve_params(preset: Preset = "cardiac", overrides: Overrides = None) -> TrackParams:
    """The preset's values, with those that `overrides` sets in their place.

    Under "auto" the others stay unset, since the images have yet to choose them.
    """
    check_choice("preset", preset, Preset)
    given = values_set(overrides)
    return _laid_over(preset, given) if given else _unchanged(preset)


@cache
def _unchanged(preset: Preset) -> TrackParams:
    return _laid_over(preset, {})


def _laid_over(preset: Preset, given: dict[str, Any]) -> TrackParams:
    is_complete = given.keys() >= TrackParams.model_fields.keys() - _ADDED
    given = {**dict(TrackParams()), **given} if is_complete else PRESETS.get(preset, {}) | given
    params = validated(TrackParams, given, "Bad tracking parameters.")
    # Every field counts as set, so that these parameters mean the same under any preset.
    return params if preset == "auto" else TrackParams(**params.model_dump())


def without_retired(overrides: Overrides) -> tuple[dict[str, Any], tuple[Note, ...]]:
    """The values that `overrides` sets, less the retired ones, and a note if there were any."""
    values = values_set(overrides)
    retired = ", ".join(name for name in values if name in RETIRED)
    text = f"These parameters are retired, and have no effect: {retired}."
    kept = {name: value for name, value in values.items() if name not in RETIRED}
    return kept, (Note(text, "retired-parameter"),) if retired else ()


def for_method(params: TrackParams, method: Method) -> TrackParams:
    """The values that `method` runs with."""
    check_choice("method", method, Method)
    return params.model_copy(update=_PLAIN_SRS) if method == "srs" else params


def ignored(params: TrackParams, preset: Preset, method: Method) -> tuple[Note, ...]:
    """A note for each value that is not the preset's, and that the solver or `method` ignores.

    `params` are those that `resolve_params` gives.
    """
    if params is _unchanged(preset):
        return ()
    # A file from `tune` holds every value of its own preset, whichever one it is given back under.
    alike = [own for own in PRESETS.values() if own.get("solver", "front") == params.solver]
    notes, fields, usual = [], TrackParams.model_fields, [PRESETS[preset], *alike]
    for name, value in params:
        if any(value == own.get(name, fields[name].default) for own in usual):
            continue
        if _TIER_OF[name].solver not in (None, params.solver):
            reason = f"the {params.solver} solver does not use it"
        elif method == "srs" and name in _PLAIN_SRS:
            reason = "plain SRS has no dynamic prior"
        else:
            continue
        notes.append(Note(f"{name} = {value} has no effect, as {reason}.", "ignored-parameter"))
    return tuple(notes)
