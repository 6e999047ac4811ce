import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack.analysis.belonging import is_misfit
from cinetrack.labels import widened


@pytest.mark.parametrize("dark_blood", [False, True])
def test_outlines_fit_their_own_images_and_not_shifted_ones(dark_blood):
    heart = cinetrack.beating_heart(size=96, frames=6, slices=2, dark_blood=dark_blood)
    shifted = replace(heart.cine, data=np.roll(heart.cine.data, (6, -9), axis=(2, 3)))
    assert is_misfit(heart.truth, shifted) and not is_misfit(heart.truth, heart.cine)


def test_outlines_that_are_generous_all_round_still_fit():
    heart = cinetrack.beating_heart(size=96, frames=2, slices=2)
    outer, cavity = (widened(heart.truth[0, 0] >= label, 2) for label in (2, 3))
    labels = np.zeros_like(heart.truth)
    labels[0, 0] = 2 * outer + cavity
    assert not is_misfit(labels, heart.cine)


def test_one_label_of_many_cells_is_judged_in_little_memory():
    y, x = np.indices((512, 512)) % 23 - 11
    cells = (np.hypot(y, x) < 7)[None, None].astype(np.uint8)
    noise = np.random.default_rng(0).normal(0, 0.1, cells.shape)
    tracemalloc.start()
    fits = not is_misfit(cells, cinetrack.Cine(cells + noise))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fits and peak < 200 * cells.size


def test_blank_images_are_not_called_a_misfit(small_heart):
    blank = cinetrack.Cine(np.zeros(small_heart.cine.shape))
    assert not is_misfit(small_heart.truth, blank)


def test_real_patients_on_one_grid_are_told_apart(data_dir):
    folders = sorted((data_dir / "acdc").glob("patient*"))[::3]
    cines = [cinetrack.read(folder / "cine.nii.gz") for folder in folders]
    for folder, own in zip(folders, cines, strict=True):
        first = cinetrack.read_labels(folder / "labels.nii.gz")[:1, :5]
        fits = [not is_misfit(first, cinetrack.Cine(cine.data[:1, :5])) for cine in cines]
        assert fits == [cine is own for cine in cines]
