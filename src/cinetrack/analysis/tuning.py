"""Find the six weights of eq. 16 from outlined sequences, which the paper leaves open.

CMA-ES (N. Hansen and A. Ostermeier, Evolutionary Computation 9(2), 2001) searches their
logarithms. It needs no gradient, and the score of an outline has none.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from cinetrack.analysis.scores import checked_truth, score
from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.progress import Progress, ProgressCallback, silent
from cinetrack.tracking.along import STEP, axis_for
from cinetrack.tracking.choosing import choose
from cinetrack.tracking.params import (
    WEIGHTS,
    Along,
    Method,
    Overrides,
    Preset,
    TrackParams,
    for_method,
    resolve_params,
)
from cinetrack.tracking.tracker import track
from cinetrack.wording import first_few

#: The first trials stray about this many powers of ten from the starting weights.
_FIRST_SPREAD = 0.4


class Example(NamedTuple):
    """A cine and its true labels (t, z, y, x), drawn on two frames or more.

    The first drawn frame is tracked from, and the others are scored. Through slices, it is the
    largest outline of each drawn frame that is tracked from.
    """

    cine: Cine
    truth: Any
    name: str = ""


#: An example, and the anchors that it is tracked from.
_Task = tuple[Example, Anchors]


class Change(NamedTuple):
    """The mean F of these sequences with the starting weights, and with the fitted ones."""

    names: tuple[str, ...]
    before: float
    after: float


@dataclass(frozen=True)
class Tuning:
    """The outcome of `tune`. Only `held_out` says what to expect on new sequences."""

    start: TrackParams
    best_fit: TrackParams
    fitted: Change
    held_out: Change
    #: The preset that gave `start`.
    preset: Preset

    @property
    def params(self) -> TrackParams:
        """What to track with: the fit, unless it is worse than the start on held-out sequences."""
        return self.best_fit if self.held_out.after >= self.held_out.before else self.start


def tune(
    examples: Sequence[Example | tuple[Cine, Any]],
    method: Method = "srs-dp",
    preset: Preset = "auto",
    params: Overrides = None,
    threads: int | None = None,
    *,
    along: Along | None = None,
    trials: int = 100,
    held_out: float = 1 / 3,
    random_seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Tuning:
    """Fit the weights to some of `examples`, and score them on the rest.

    Parameters
    ----------
    examples
        Two or more (cine, true labels), from different subjects.
    method, preset, params, threads, along
        As for `cinetrack.track`. They give the starting weights; one that is 0 stays 0. "auto"
        must choose one preset for all of the examples.
    trials
        How many sets of weights to try. Each tracks every fitted sequence once.
    held_out
        The share of the sequences that the fit never sees; at least one, and never all.
    random_seed
        Chooses the held-out sequences and the trials.
    """
    if trials < 1:
        raise CinetrackError(f"The number of trials must be 1 or more, not {trials}.")
    params = resolve_params("auto", params)
    rng = np.random.default_rng(abs(random_seed))
    checked = [_checked(Example(*each), index, along) for index, each in enumerate(examples)]
    fitted, unseen = _split(checked, held_out, rng)
    preset = _common_preset(checked, preset, params, along)
    start = resolve_params(preset, params)
    total, done = (trials + 1) * len(fitted) + 2 * len(unseen), count()

    def mean_f(tasks: list[_Task], trial: TrackParams, message: str) -> float:
        scores = []
        for example, anchors in tasks:
            (progress or silent)(Progress(next(done), total, message))
            result = track(example.cine, anchors, method, preset, trial, threads, along=along)
            scores.append(score(result, example.truth).overall().f)
        return float(np.mean(scores))

    unseen_before = mean_f(unseen, start, "Scoring the starting weights")
    first_f = mean_f(fitted, start, "Scoring the starting weights")
    best, best_f = start, first_f
    names = searched_weights(start, method)
    search = _search(len(names), rng)
    for remaining in range(trials, 0, -search.popsize):
        steps, losses = search.ask(), []
        for step in steps[:remaining]:
            trial = _scaled(start, names, step)
            f = mean_f(fitted, trial, f"Tuning: Dice {first_f:.4f} to {best_f:.4f}")
            losses.append(-f)
            if f > best_f:
                best, best_f = trial, f
        if remaining > search.popsize:
            search.tell(steps, losses)
    unseen_after = mean_f(unseen, best, "Scoring the held-out sequences")
    return Tuning(
        start,
        best,
        Change(tuple(example.name for example, _ in fitted), first_f, best_f),
        Change(tuple(example.name for example, _ in unseen), unseen_before, unseen_after),
        preset,
    )


def _checked(example: Example, index: int, along: Along | None) -> _Task:
    name = example.name or f"sequence {index}"
    try:
        truth = checked_truth(example.truth, example.cine.shape)
        drawn = Anchors.from_labels(truth)
    except CinetrackError as error:
        raise CinetrackError(f"{name}: {error}") from error
    along, starts = axis_for(drawn.shape, along), {}
    if along == "time":
        starts = dict(drawn.of_frame(min(drawn.frames, default=0)).planes)
    else:
        for frame in drawn.frames:
            planes = drawn.of_frame(frame).planes.items()
            starts.update([max(planes, key=lambda item: np.count_nonzero(item[1].pixels))])
    if len(starts) == len(drawn.planes):
        step = STEP[along]
        raise CinetrackError(
            f"{name} is outlined on {'one' if starts else 'no'} {step}. Tuning needs one {step} to "
            "track from and at least one more to score."
        )
    return Example(example.cine, truth, name), Anchors(drawn.shape, starts)


def _common_preset(
    tasks: list[_Task], preset: Preset, params: Overrides, along: Along | None
) -> Preset:
    """One set of weights is fitted, so every example must start from the same."""
    names: dict[Preset, list[str]] = {}
    for example, anchors in tasks:
        chosen = choose(example.cine, anchors, preset, params, along).preset
        names.setdefault(chosen, []).append(example.name)
    if len(names) > 1:
        kinds = "; ".join(f"{chosen} for {first_few(own, 3)}" for chosen, own in names.items())
        raise CinetrackError(
            f"The examples call for different presets: {kinds}. Tune them apart, or name a preset."
        )
    return next(iter(names))


def _split(
    tasks: list[_Task], held_out: float, rng: np.random.Generator
) -> tuple[list[_Task], list[_Task]]:
    if len(tasks) < 2:
        raise CinetrackError(
            f"Tuning needs two outlined sequences or more, so that one can be held out; it has "
            f"{len(tasks)}."
        )
    if not 0 < held_out < 1:
        raise CinetrackError(f"The held-out share must lie between 0 and 1, not {held_out}.")
    unseen = rng.permutation(len(tasks)) < np.clip(round(held_out * len(tasks)), 1, len(tasks) - 1)
    return [tasks[n] for n in np.flatnonzero(~unseen)], [tasks[n] for n in np.flatnonzero(unseen)]


def _search(dimensions: int, rng: np.random.Generator) -> Any:
    import cma

    # With a generator of its own and no seed, it leaves numpy's global one alone.
    options = {"randn": lambda *shape: rng.standard_normal(shape), "seed": math.nan, "verbose": -9}
    return cma.CMAEvolutionStrategy(np.zeros(dimensions), _FIRST_SPREAD, options)


def searched_weights(start: TrackParams, method: Method) -> list[str]:
    """The weights whose ratios to the first change the result; scaling all six changes nothing."""
    names = [name for name in WEIGHTS[1:] if getattr(for_method(start, method), name) > 0]
    if start.solver == "grid" and not start.flow_updates:
        # The flow then stays its first guess, so the outline's weights have a scale of their own.
        names.remove("coupling_weight")
    return names


def _scaled(start: TrackParams, names: list[str], powers: Array) -> TrackParams:
    """`start` with the weights `names` times these powers of ten, kept within their ranges."""
    limits = TrackParams.model_json_schema()["properties"]
    exponents = dict(zip(names, powers, strict=True))
    weights = {name: getattr(start, name) * 10 ** exponents.get(name, 0) for name in WEIGHTS}
    # Where one would pass its limit, all give way together, which keeps the ratios.
    excess = max(1, *(weight / limits[name]["maximum"] for name, weight in weights.items()))
    for name, weight in weights.items():
        if name in names or excess > 1:
            weights[name] = max(float(f"{weight / excess:.3g}"), limits[name]["minimum"])
    return start.model_copy(update={name: float(weight) for name, weight in weights.items()})
