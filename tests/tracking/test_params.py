import numpy as np
import pytest

from cinetrack import Cine, TrackParams, track
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking.params import PRESETS, WEIGHTS, ignored, resolve_params, tiers

#: Any other number is halved.
CHANGED = {
    "cyclic": False,
    "both_ways": False,
    "leaps": False,
    "end_at_base": False,
    "follow_brightness": True,
    "rescale": False,
    "rough_flow": True,
    "least_support": 0.9,
    "patience_frames": 1,
    "largest_radius_px": 8,
    "margin_px": 20,
    "window_frames": 2,
    "flow_warps": 3,
    "edge_contrast": 0.05,
    "anchor_memory": 0.9,
    "outside_odds": 1,
    "local_weight": 3,
    "motion_weight": 3,
}


@pytest.fixture(scope="module")
def scenes(make, heart):
    """Between them they give every parameter something to do."""
    small = beating_heart(size=64, frames=12, slices=1, noise=0.1)
    spoiled = small.cine.data.copy()
    spoiled[3:6] = spoiled.mean()
    images, _ = make.discs(make.beat(14, 9, 8), shape=(48, 48))
    # A cavity that is drawn wider than its bright core looks trabeculated.
    wide = make.only(make.discs([16] * 8, shape=(48, 48))[1], 0)
    moving, truth = make.discs([8] * 6, [(24, 14 + 3 * t) for t in range(6)], (48, 48))
    return [
        (Cine(moving), make.only(truth, 0)),
        (Cine(spoiled, None, 60), small.seed),
        (Cine(images), wide),
        (Cine(make.with_atrium(heart, 1)), heart.seed),
    ]


def outcome(result):
    return result.labels.tobytes(), result.doubt.tobytes()


@pytest.mark.parametrize(
    ("solver", "method", "count"),
    [("front", "srs-dp", 11), ("grid", "srs-dp", 5), ("front", "srs", 14)],
)
def test_a_value_is_reported_as_ignored_exactly_if_it_changes_nothing(
    scenes, solver, method, count
):
    base = {"solver": solver, "local_weight": 1}
    usual = [outcome(track(*scene, method, "cardiac", base)) for scene in scenes]
    idle, reported = [], []
    for name, default in TrackParams():
        if name == "solver":
            continue
        value = CHANGED[name] if name in CHANGED else type(default)(default / 2)
        params = resolve_params("cardiac", base | {name: value})
        results = (outcome(track(*scene, method, "cardiac", params)) for scene in scenes)
        idle += [name] * all(one == other for one, other in zip(results, usual, strict=True))
        reported += [name for note in ignored(params, "cardiac", method) if note.startswith(name)]
    assert reported == idle
    assert len(idle) == count


def test_an_ignored_value_is_in_the_notes_of_the_result(make):
    images, truth = make.discs([12] * 3)
    params = {"band_px": 9, "prior_weight": 0.5, "match_gain": 0.5}
    notes = track(Cine(images), make.only(truth, 0), "srs", params=params).notes
    assert notes == (
        "prior_weight = 0.5 has no effect, as plain SRS has no dynamic prior.",
        "band_px = 9.0 has no effect, as the front solver does not use it.",
    )
    assert {note.kind for note in notes} == {"ignored-parameter"}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("solver", ["front", "grid"])
def test_a_presets_own_values_are_never_reported(preset, solver):
    assert not ignored(resolve_params(preset, {"solver": solver}), preset, "srs")


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", WEIGHTS)
def test_each_weight_of_a_preset_can_be_raised_tenfold(preset, name):
    raised = 10 * getattr(resolve_params(preset), name)
    assert getattr(resolve_params(preset, {name: raised}), name) == raised


def test_every_parameter_is_in_one_tier_and_the_first_is_short():
    main, *rest = tiers().values()
    assert sorted(np.concatenate([main, *rest])) == sorted(TrackParams.model_fields)
    assert len(main) == 15
    assert {"cyclic", "solver", *WEIGHTS} <= set(main)


def test_the_repr_leaves_out_only_fine_tuning_at_its_default():
    params = TrackParams(band_px=9)
    assert repr(params).count("=") == 16
    assert eval(repr(params)).model_dump() == params.model_dump()
