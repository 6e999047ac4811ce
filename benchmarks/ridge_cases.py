"""The real stacks with known ridges, and which parts of them may be fitted on."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.ridge_scores import score_ridges
from cinetrack import track_ridges
from cinetrack.cine import Array

FITTED_HEADS, HELD_OUT_HEAD = ("colin27", "ms04"), "ms20"
FITTED_ROWS, HELD_OUT_ROWS = slice(0, 256), slice(256, None)
#: Of the second clip, the frames from here on are held out.
HELD_OUT_TONGUE = 80


@dataclass(frozen=True)
class RidgeCase:
    """A stack whose first frame's truth is the seed, and whose later labelled frames are scored."""

    stack: Array
    truth: Array
    within_px: float = 1.5
    spacing: tuple | None = None
    params: dict = field(default_factory=dict)
    seeded: bool = True
    method: str = "multiframe"

    @property
    def seed(self):
        seed = np.zeros(self.truth.shape, np.uint8)
        seed[0] = self.truth[0]
        return seed

    @property
    def scored(self):
        return 1 + np.flatnonzero(self.truth[1:].any(axis=(1, 2)))

    def part(self, *index):
        return replace(self, stack=self.stack[index], truth=self.truth[index])

    def track(self, **params):
        seed = self.seed if self.seeded else None
        return track_ridges(self.stack, seed, self.spacing, self.method, self.params | params, 1)

    def score(self, labels, within_px=None):
        scored = self.scored
        return score_ridges(labels[scored], self.truth[scored], within_px or self.within_px)


def membranes(data_dir: Path, rows=slice(None)):
    files = map(np.load, sorted((data_dir / "sequences" / "membranes").glob("*.npz")))
    dark = {"polarity": "ravine"}
    return [RidgeCase(it["frames"][:, rows], it["truth"][:, rows], 2, None, dark) for it in files]


def tongues(data_dir: Path):
    files = map(np.load, sorted((data_dir / "sequences" / "tongue").glob("*.npz")))
    return [RidgeCase(it["frames"], it["truth"], 2) for it in files]


def noisy_head(data_dir: Path, name: str, level: int, noise_seed: int | None = None):
    """A head under moderate (0) or heavy (1) Rician noise. The usual noise's seed is its level."""
    head = np.load(data_dir / "head" / f"{name}.npz")
    rng = np.random.default_rng(level if noise_seed is None else noise_seed)
    noise = rng.normal(0, head["noise_sigma"][level], (2, *head["image"].shape))
    stack = np.hypot(head["image"] + noise[0], noise[1])
    return RidgeCase(stack, head["reference"], spacing=tuple(head["spacing"]))
