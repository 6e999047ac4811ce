import numpy as np
import pytest

import cinetrack
from cinetrack.analysis.scores import score
from cinetrack.analysis.tuning import Change, Example, Tuning, _scaled, searched_weights, tune
from cinetrack.cli import main
from cinetrack.errors import CinetrackError
from cinetrack.io.parameter_files import read_params, write_params
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking.params import WEIGHTS, TrackParams, resolve_params

#: With a flow this stiff and so little pull from the image, the outline misses the contraction.
STIFF = {"smoothness_weight": 1.0, "region_weight": 0.05}


@pytest.fixture(scope="module")
def examples():
    hearts = [beating_heart(size=80, frames=8, slices=1, random_seed=seed) for seed in range(3)]
    return [Example(heart.cine, heart.truth, f"heart{n}") for n, heart in enumerate(hearts)]


@pytest.fixture(scope="module")
def tuning(examples):
    return tune(examples, params=STIFF, trials=40)


def test_bad_weights_are_mended_for_a_sequence_not_seen(tuning):
    assert tuning.held_out.after > tuning.held_out.before + 0.02
    assert tuning.params == tuning.best_fit
    others = set(TrackParams.model_fields) - set(WEIGHTS)
    assert tuning.params.model_dump(include=others) == tuning.start.model_dump(include=others)


def test_the_held_out_score_is_what_tracking_gives(examples, tuning):
    (unseen,) = (each for each in examples if each.name in tuning.held_out.names)
    seed = unseen.truth * (np.arange(8) == 0)[:, None, None, None]
    result = cinetrack.track(unseen.cine, seed, params=tuning.params)
    expected = score(result.labels, unseen.truth, anchors=result.anchors).overall().f
    assert tuning.held_out.after == pytest.approx(expected)


def test_held_out_labels_do_not_sway_the_fit(examples, tuning):
    spoiled = [
        each._replace(truth=each.truth[::-1]) if each.name in tuning.held_out.names else each
        for each in examples
    ]
    assert tune(spoiled, params=STIFF, trials=40).best_fit == tuning.best_fit


def test_a_fit_that_does_not_carry_over_is_not_used():
    start, fit = TrackParams(), TrackParams(region_weight=9)
    tuning = Tuning(start, fit, Change((), 0.8, 0.9), Change((), 0.8, 0.7), "cardiac")
    assert tuning.params == start


def test_weights_stay_in_range_and_unused_ones_are_left_alone(examples):
    extreme = {"smoothness_weight": 1e3, "length_weight": 0}
    reports = []
    tuning = tune(examples, "srs", params=extreme, trials=12, progress=reports.append)
    fit = TrackParams(**tuning.best_fit.model_dump())
    assert fit.length_weight == 0
    assert fit.prior_weight / fit.match_weight == pytest.approx(tuning.start.prior_weight, rel=0.02)
    assert [report.done for report in reports] == list(range(reports[0].total))


def test_what_cannot_be_tuned_is_refused(examples):
    first, second, _ = examples
    one_frame = second._replace(truth=second.truth * (np.arange(8) == 3)[:, None, None, None])
    for cases, options, message in (
        ([first], {}, "two outlined sequences"),
        ([first, one_frame], {}, "heart1 is outlined on one frame"),
        ([first, (second.cine, second.truth[:4])], {}, "sequence 1: The truth is"),
        (examples, {"held_out": 30}, "between 0 and 1"),
        (examples, {"trials": 0}, "1 or more"),
    ):
        with pytest.raises(CinetrackError, match=message):
            tune(cases, **options)


def test_the_command_saves_a_file_that_track_loads(examples, tuning, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for cine, truth, name in examples:
        cinetrack.write(f"cases/{name}/cine.nii.gz", cine)
        cinetrack.write(f"cases/{name}/labels.nii.gz", truth, like=cine)
    cinetrack.write("cases/undrawn/cine.nii.gz", examples[0].cine)
    write_params("stiff.json", TrackParams(**STIFF))
    assert main(["tune", "cases", "-o", "tuned.json", "--params=stiff.json", "--trials=40"]) == 0
    printed = capsys.readouterr()
    assert f"Held out: {tuning.held_out.names[0]}" in printed.out
    assert "undrawn is left out" in printed.err
    tuned = read_params("tuned.json", TrackParams)
    assert tuned != tuning.start

    case = ["cases/heart0/cine.nii.gz", "cases/heart0/labels.nii.gz"]
    assert main(["track", *case, "-o", "out.nii", "--params", "tuned.json"]) == 0
    assert cinetrack.read_result("out.nii").params == tuned


def test_volumes_are_tuned_through_their_slices_and_the_file_means_the_same(examples, tmp_path):
    volumes = [
        (cinetrack.Cine(cine.data[:3].swapaxes(0, 1)), truth[:3].swapaxes(0, 1))
        for cine, truth, _ in examples[:1] * 2
    ]
    tuning = tune(volumes, trials=2)
    assert tuning.preset == "volume"
    write_params(tmp_path / "tuned.json", tuning.best_fit)
    cine, truth = volumes[0]
    seed = truth * (np.arange(3) == 0)[:, None, None].astype(np.uint8)
    for preset in "auto", "cardiac":
        params = read_params(tmp_path / "tuned.json", TrackParams)
        result = cinetrack.track(cine, seed, preset=preset, params=params)
        assert score(result, truth).overall().f == pytest.approx(tuning.held_out.after)
        assert not [note for note in result.notes if note.kind == "ignored-parameter"]
    with pytest.raises(CinetrackError, match="cardiac for heart0; volume for sequence 1"):
        tune([examples[0], volumes[0]])


@pytest.mark.parametrize(
    ("preset", "method", "params", "count"),
    [
        ("cardiac", "srs-dp", {}, 5),
        ("cardiac", "srs", {}, 4),
        ("video", "srs-dp", {}, 5),
        ("paper", "srs-dp", {"flow_updates": 0}, 4),
    ],
)
def test_just_the_ratios_that_change_the_result_are_searched(preset, method, params, count):
    heart = beating_heart(size=80, frames=8, slices=1, noise=0.1)
    start = resolve_params(preset, params)

    def outcome(**factors):
        scaled = {name: getattr(start, name) * factor for name, factor in factors.items()}
        result = cinetrack.track(heart.cine, heart.seed, method, preset, params | scaled)
        return result.labels.tobytes()

    usual, names = outcome(), searched_weights(start, method)
    assert len(names) == count
    assert all(outcome(**{name: 1 / 16}) != usual for name in names)
    assert outcome(**dict.fromkeys(WEIGHTS, 0.5)) == usual
    if "coupling_weight" not in names:
        assert outcome(**dict.fromkeys(WEIGHTS[2:], 0.5)) == usual


def test_a_weight_at_its_limit_can_still_rise_against_the_others():
    trial = _scaled(TrackParams(smoothness_weight=1e3), ["smoothness_weight"], np.array([1.0]))
    assert (trial.smoothness_weight, trial.match_weight, trial.coupling_weight) == (1e3, 0.1, 0.1)
