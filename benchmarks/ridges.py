"""Ridge tracking against its peers on noisy heads, and on phantoms with known answers.

Times are CPU time on one thread.
"""

import time
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import ndimage
from skimage.draw import line
from skimage.segmentation import active_contour

from benchmarks.ridge_scenes import SCENES, ridge_scene
from benchmarks.ridge_scores import score_ridges
from cinetrack.ridges.following import carrying, labelling
from cinetrack.ridges.tracker import track_ridges

LEVELS = ("moderate", "heavy")


def run(data_dir: Path) -> None:
    _heads(data_dir)
    _phantoms()


def noisy_head(path, level):
    """A head under Rician noise, its reference curves and its spacing."""
    head = np.load(path)
    noise = np.random.default_rng(level).normal(
        0, head["noise_sigma"][level], (2, *head["image"].shape)
    )
    return np.hypot(head["image"] + noise[0], noise[1]), head["reference"], tuple(head["spacing"])


def multiframe(stack, seed, spacing, _level):
    return track_ridges(stack, seed, spacing, threads=1).labels


def multiframe_unseeded(stack, _seed, spacing, _level):
    return track_ridges(stack, None, spacing, threads=1).labels


def multiframe_unpooled(*arguments):
    """Each point of a contour finds its own shift, as in the paper."""
    pool = carrying._pool_along

    def each_alone(likelihood, _starts, _closed, slip, place):
        pool(likelihood, np.arange(len(place) + 1), np.zeros(len(place), bool), slip, place)

    with mock.patch.object(carrying, "_pool_along", each_alone):
        return multiframe(*arguments)


def multiframe_unrelaxed(*arguments):
    with mock.patch.object(labelling, "relax", lambda probabilities, *_: probabilities):
        return multiframe(*arguments)


def single_frame(stack, _seed, spacing, _level):
    return track_ridges(stack, None, spacing, "single-frame", threads=1).labels


def snake(stack, seed, _spacing, level):
    """scikit-image's active contour, each slice from the last, tuned for each level of noise."""
    sigma, alpha = ((1.5, 0.03), (2.0, 0.01))[level]
    points = np.argwhere(seed[0]).astype(float)
    points = points[np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))]
    points = points[np.linspace(0, len(points), 150, endpoint=False).astype(int)]
    labels = seed > 0
    for image, drawn in zip(stack[1:], labels[1:], strict=True):
        smooth = ndimage.gaussian_filter(image / 255, sigma)
        points = active_contour(
            smooth, points, alpha=alpha, beta=0.3, gamma=0.1, w_line=1, w_edge=0, max_num_iter=100
        )
        corners = np.rint(points).astype(int).clip(0, np.array(image.shape) - 1)
        for start, stop in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            drawn[line(*start, *stop)] = True
    return labels


def hessian(stack, seed, _spacing, level):
    """Hessian crests near the last slice's, with hysteresis, tuned for each level of noise."""
    sigma, reach, low, high, shortest = ((3, 5, 2.0, 4.0, 20), (4, 4, 0.5, 2.5, 10))[level]
    labels = seed > 0
    for z in range(1, len(stack)):
        yy, xy, xx = (
            ndimage.gaussian_filter(stack[z], sigma, order) for order in ((2, 0), (1, 1), (0, 2))
        )
        strength = np.hypot((xx - yy) / 2, xy) - (xx + yy) / 2
        angle = 0.5 * np.arctan2(-2 * xy, yy - xx)
        here, normal = np.indices(strength.shape), np.array([np.sin(angle), np.cos(angle)])
        is_crest = np.ones(strength.shape, bool)
        for side in (-1, 1):
            is_crest &= strength >= ndimage.map_coordinates(strength, here + side * normal, order=1)
        is_crest &= ndimage.distance_transform_edt(~labels[z - 1]) <= reach
        noise = np.sqrt(3) * np.median(np.abs(xy)) / 0.6745
        pieces, count = ndimage.label(is_crest & (strength > low * noise), np.ones((3, 3)))
        is_kept = np.bincount(pieces.ravel()) >= shortest
        is_kept &= np.bincount(pieces[strength > high * noise], minlength=count + 1) > 0
        labels[z] = is_kept[pieces] & (pieces > 0)
    return labels


METHODS = {
    "multiframe": multiframe,
    "multiframe, no contour": multiframe_unseeded,
    "multiframe, no pooling": multiframe_unpooled,
    "multiframe, no relaxation": multiframe_unrelaxed,
    "single-frame": single_frame,
    "seeded snake": snake,
    "Hessian, near the last slice's": hessian,
}


def _heads(data_dir: Path) -> None:
    paths = sorted((data_dir / "head").glob("*.npz"))
    print(f"Ridges on {len(paths)} heads: F, pieces a slice, CPU ms a slice")
    for level, noise in enumerate(LEVELS):
        rows = {name: [] for name in METHODS}
        for path in paths:
            stack, reference, spacing = noisy_head(path, level)
            seed = np.zeros(stack.shape, np.uint8)
            seed[0] = reference[0]
            for name, method in METHODS.items():
                method(stack[:3], seed[:3], spacing, level)
                start = time.process_time()
                labels = method(stack, seed, spacing, level)
                ms = 1e3 * (time.process_time() - start) / len(stack)
                score = score_ridges(labels[1:], reference[1:])
                rows[name].append((score.f, score.pieces, ms))
        means = {name: np.mean(row, axis=0) for name, row in rows.items()}
        for name, (f, pieces, ms) in means.items():
            print(f"  {noise:9} {name:31} {f:.4f} {pieces:5.1f} {ms:6.2f}")
        ratio = means["seeded snake"][2] / means["multiframe"][2]
        print(f"  {noise:9} multiframe is {ratio:.1f} times as fast as the snake")


def _phantoms() -> None:
    print("Ridge phantoms: F of multiframe / single-frame, mean of 3, by height over noise")
    for name in SCENES:
        cells = []
        for contrast in (3.0, 1.5):
            scores = []
            for seed in range(3):
                phantom = ridge_scene(name, contrast=contrast, seed=seed)
                found = (
                    m(phantom.stack, phantom.seed, None, 0) for m in (multiframe, single_frame)
                )
                scores.append([score_ridges(labels[1:], phantom.truth[1:]).f for labels in found])
            cells.append("{}: {:.3f} / {:.3f}".format(contrast, *np.mean(scores, axis=0)))
        print(f"  {name:16} {'   '.join(cells)}")
