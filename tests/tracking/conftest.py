from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from cinetrack.phantoms.heart import beating_heart


def discs(radii, centres=None, shape=(80, 80), noise=0.02):
    """Bright discs on a faint still texture: images and true masks, both (t, 1, y, x)."""
    rng = np.random.default_rng(0)
    y, x = np.indices(shape)
    centres = (
        [(shape[0] / 2 - 0.3, shape[1] / 2 + 0.2)] * len(radii) if centres is None else centres
    )
    depth = np.array(
        [r - np.hypot(y - cy, x - cx) for r, (cy, cx) in zip(radii, centres, strict=True)]
    )
    depth[np.array(radii) <= 0] = -99
    cover = np.clip(depth / 1.5 + 0.5, 0, 1)
    ground = 0.2 + 0.1 * ndimage.gaussian_filter(rng.normal(size=shape), 2)
    images = ground + cover * (0.9 - ground) + rng.normal(0, noise, depth.shape)
    return images[:, None], (depth > 0)[:, None].astype(np.uint8)


def only(truth, *frames):
    seed = np.zeros_like(truth)
    seed[list(frames)] = truth[list(frames)]
    return seed


def dice(found, truth):
    """On each frame."""
    axes = tuple(range(1, truth.ndim))
    sizes = np.count_nonzero(found, axis=axes) + np.count_nonzero(truth, axis=axes)
    return 2 * np.count_nonzero((found > 0) & (truth > 0), axis=axes) / sizes


def beat(largest, smallest, frames=20):
    return smallest + (largest - smallest) * np.cos(np.pi * np.arange(frames) / frames) ** 2


def with_atrium(heart, label):
    """In systole the top slice shows the atrium of one chamber."""
    images, truth = heart.cine.data.astype(float), heart.truth
    blood, wall = (np.median(images[0][truth[0] == k]) for k in (3, 2))
    volume = np.sum(truth == 3, axis=(1, 2, 3))
    rows, columns = np.indices(images.shape[2:])
    for frame, share in enumerate((volume.max() - volume) / np.ptp(volume)):
        centre = ndimage.center_of_mass(truth[0, 0] == label)
        if label == 1:
            changed, level = (truth[frame, 0] == 1) & (abs(rows - centre[0]) < 5), wall
        else:
            changed, level = (truth[frame, 0] == 2) & (columns > centre[1]), blood
        images[frame, 0] += (
            share * ndimage.gaussian_filter(changed * 1.0, 1) * (level - images[frame, 0])
        )
    return images


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(discs=discs, only=only, dice=dice, beat=beat, with_atrium=with_atrium)


@pytest.fixture(scope="session")
def heart():
    return beating_heart(slices=4)
