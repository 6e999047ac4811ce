"""Ways to spoil some frames of a slice, to see whether a tracker's error builds up."""

from dataclasses import replace

import numpy as np

import cinetrack
from cinetrack.phantoms.artefacts import SCATTER_RAD, ghosted

KINDS = (
    "noisy frames",
    "bright spot",
    "passing bar",
    "slow grey bar",
    "flow artefact",
    "ghosted blood",
    "blank frame",
)


def spoiled_cases(cases, kind, first_seed=1000):
    """Cases of one slice, each spoiled with a seed of its own."""
    return [
        replace(
            case, cine=cinetrack.Cine(spoil(case.cine.data[:, 0], case.truth[0, 0] > 0, kind, seed))
        )
        for seed, case in enumerate(cases, first_seed)
    ]


def spoil(images, mask, kind, seed):
    """A copy of `images` (t, y, x) with frames spoiled on and round `mask`.

    The slow bar takes nine frames to cross; every other kind spoils three.
    """
    rng = np.random.default_rng(seed)
    images = images.astype(np.float32)
    y, x = np.indices(mask.shape)
    centre, radius = np.argwhere(mask).mean(axis=0), np.sqrt(mask.sum() / np.pi)
    bright = np.percentile(images[0][mask], 90)
    angle = rng.uniform(0, 2 * np.pi)
    along = (y - centre[0]) * np.sin(angle) + (x - centre[1]) * np.cos(angle)
    across = (y - centre[0]) * np.cos(angle) - (x - centre[1]) * np.sin(angle)
    start = rng.integers(1, len(images) - 3)
    scattered = rng.choice(np.arange(1, len(images)), 3, replace=False)
    if kind == "slow grey bar":
        for frame in range(start // 2 + 1, len(images)):
            place = radius * (0.35 * (frame - start // 2) - 1.6)
            images[frame][abs(along - place) < 0.3 * radius * (place < 1.7 * radius)] = 0.6 * bright
        return images
    for step, frame in enumerate(range(start, start + 3)):
        if kind == "noisy frames":
            images[frame] += rng.normal(0, 0.6 * bright, mask.shape)
        elif kind == "bright spot":
            spot = np.exp(-((along - 0.9 * radius) ** 2 + across**2) / (0.5 * radius**2))
            images[frame] += 1.5 * bright * spot
        elif kind == "passing bar":
            images[frame][abs(along - 0.7 * radius * (step - 1)) < 0.5 * radius] = bright * (
                seed % 2
            )
        elif kind == "flow artefact":
            ghosts = np.sin(along * rng.uniform(0.4, 1) + rng.uniform(0, 2 * np.pi))
            images[frame] += 0.7 * bright * ghosts * np.exp(-((across / radius) ** 2))
        elif kind == "ghosted blood":
            images[frame] = ghosted(images[frame], mask, SCATTER_RAD, rng)
        else:
            images[scattered[step]] = 0
    return images
