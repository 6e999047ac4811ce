import numpy as np
import pytest
from scipy import ndimage

from cinetrack import Cine, track


def cell_on_texture(columns, contrast=100):
    """A disc of radius 12 at each of `columns`: its images and its masks."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[:96, :96]
    masks = np.array([np.hypot(y - 48, x - column) < 12 for column in columns])[:, None]
    texture = 60 * ndimage.gaussian_filter(random.normal(size=(96, 96)), 2)
    cell = masks * np.reshape(contrast, (-1, 1, 1, 1))
    return 60 + texture + cell + random.normal(0, 5, masks.shape), masks


def tracked(images, masks):
    seed = np.zeros(masks.shape, np.uint8)
    seed[0] = masks[0]
    return track(Cine(images), seed).labels > 0


@pytest.mark.parametrize("columns", [[48] * 15 + [999] * 15, 45 + 3 * np.arange(30)])
def test_the_background_is_not_brightened_into_a_cell_that_has_gone(columns):
    images, masks = cell_on_texture(columns)
    labels = tracked(images, masks)
    assert (labels[14] != masks[14]).sum() < 20
    assert not labels[23:].any()


@pytest.mark.parametrize("change", ["lamp", "bleaching", "dimming"])
def test_a_cell_is_kept_as_the_brightest_levels_change(change):
    contrast = np.geomspace(100, 35, 30) if change == "bleaching" else 100
    images, masks = cell_on_texture(25 + np.arange(30), contrast)
    if change == "lamp":
        images[10:, :, :12, :30] = 600
    if change == "dimming":
        images[10:] *= 0.4
    assert (tracked(images, masks)[-1] != masks[-1]).sum() < 0.15 * masks[-1].sum()
