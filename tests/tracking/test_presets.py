"""Each preset's scores on phantoms, which guard its settings where there are no real data.

A phantom can gain by a change that harms real images, so the scores are held from both sides. If
you mean to move one, run the benchmarks first.
"""

from functools import cache, partial

import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from cinetrack.phantoms.heart import beating_heart


def noisy_heart():
    heart = beating_heart(slices=2, frames=12, noise=0.12)
    return heart.cine, heart.truth


def ghosted_heart():
    heart = cinetrack.heart_with_artefacts()
    return cinetrack.Cine(heart.cine.data[:, 2]), heart.truth[:, 2:3]


def fading_heart():
    """Its contrast falls to a third in systole, and more on one side than on the other."""
    heart = beating_heart(slices=1, frames=16)
    images, systole = heart.cine.data, np.sin(np.linspace(0, np.pi, 16))[:, None, None, None]
    fade = systole * np.linspace(0.4, 0.9, images.shape[3])
    return cinetrack.Cine(images + fade * (images.mean() - images)), heart.truth


def starfish():
    """It crosses a ground of much the same texture, waving its arms, as the light fades."""
    rng, (y, x) = np.random.default_rng(0), np.indices((110, 150))
    ground, skin = 4 * ndimage.gaussian_filter(rng.normal(size=(2, *y.shape)), (0, 1.5, 1.5))
    images, truth = [], []
    for t in range(16):
        down, across = y - 55, x - 35 - 5 * t
        mask = np.hypot(down, across) < 20 + 7 * np.sin(5 * np.arctan2(down, across) + t / 3)
        image = 3 + np.where(mask, 1 + np.roll(skin, 5 * t, 1), ground)
        images.append(image * (1 - t / 40) + rng.normal(0, 0.15, y.shape))
        truth.append(mask)
    return cinetrack.Cine(np.array(images)), np.array(truth, np.uint8)[:, None]


def lump(seed, drift_px):
    """Lobed and faint, in mottled tissue, from its widest slice to beyond its end."""
    rng, (z, y, x) = np.random.default_rng(seed), np.indices((14, 90, 90))
    mottle, lobes = ndimage.gaussian_filter(rng.normal(size=(2, *z.shape)), (0, 1, 3, 3))
    truth = np.hypot(2.2 * z, np.hypot(y - 30 - drift_px * z, x - 45)) < 24 + 70 * lobes
    images = truth + 7 * mottle + rng.normal(0, 0.25, z.shape)
    return cinetrack.Cine(images), truth.astype(np.uint8)[:, None]


SCENES = {
    "cardiac": (noisy_heart, ghosted_heart, fading_heart),
    "video": (noisy_heart, starfish),
    "volume": (partial(lump, 0, 1), partial(lump, 1, 3)),
}


@cache
def generated(scene):
    return scene()


def scores(preset, params=None):
    """The Dice of each label of each scene, beyond the first frame."""
    found = []
    for cine, truth in map(generated, SCENES[preset]):
        seed = truth * (np.arange(len(truth)) == 0)[:, None, None, None]
        labels = cinetrack.track(cine, seed, preset=preset, params=params).labels
        for label in range(1, truth.max() + 1):
            ours, true = labels[1:] == label, truth[1:] == label
            found.append(2 * np.sum(ours & true) / (ours.sum() + true.sum()))
    return found


SCORES = {
    "cardiac": [0.9714, 0.9634, 0.9890, 0.9761, 0.9574, 0.9807, 0.9641, 0.9733, 0.9893],
    "video": [0.9764, 0.9523, 0.9860, 0.9293],
    "volume": [0.8917, 0.9172],
}
#: Room for other processors' rounding.
ROOM = 0.001


@pytest.mark.parametrize("preset", SCENES)
def test_a_preset_keeps_its_scores(preset):
    assert scores(preset) == pytest.approx(SCORES[preset], abs=ROOM)


@pytest.mark.parametrize(
    ("preset", "spoiled"),
    [
        ("cardiac", {"region_weight": 0.4}),
        ("cardiac", {"adaptation": 0.07}),
        ("cardiac", {"least_support": 0.5}),
        ("video", {"length_weight": 4}),
        ("video", {"local_weight": 0.25}),
        ("video", {"edge_contrast": 0.24}),
        ("volume", {"flow_sweeps": 2}),
        ("volume", {"smoothness_weight": 40}),
        ("volume", {"heaviside_px": 2}),
    ],
    ids=str,
)
def test_a_setting_that_harms_real_images_moves_the_scores(preset, spoiled):
    assert scores(preset, spoiled) != pytest.approx(SCORES[preset], abs=ROOM)
