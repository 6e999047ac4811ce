"""Fit the weights that outline a short-axis heart: `python -m scripts.fit_outliner DATA_DIR`.

Needs PyTorch, which the package itself does not. docs/outlining.md describes the data.
"""

import argparse
import tarfile
import tempfile
from collections import deque
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import nn
from torch.nn import functional

import cinetrack
from benchmarks.cases import Case, davis, york_stacks
from benchmarks.click import stacks_of
from cinetrack.phantoms.heart import beating_heart
from cinetrack.phantoms.whole_heart import VIEWS, whole_heart
from cinetrack.tracking.click.network import LEVELS, NEIGHBOUR_MM, PIXEL_MM, WEIGHTS

SIDE, BATCH, NARROW, WIDE = 96, 12, 16, 32
rng = np.random.default_rng(0)


@dataclass
class Example:
    """One frame of a stack, (z, y, x), with the same slices at the other end of the beat."""

    images: np.ndarray
    other: np.ndarray
    labels: np.ndarray
    step_mm: float = 10
    pixel_mm: float = PIXEL_MM
    #: Sunnybrook and York have no right ventricle drawn, and York draws its edges elsewhere.
    has_right: bool = True
    has_edges: bool = True
    #: Whether it is something other than a short-axis heart.
    is_other: bool = False

    def __post_init__(self):
        top = np.percentile(self.images, 99.8)
        self.images, self.other = (
            torch.tensor(np.minimum(each / top, 1), dtype=torch.float32)
            for each in (self.images, self.other)
        )
        left, right = (np.argwhere(self.labels == n)[:, 1:] for n in (3, 1))
        self.centre = left.mean(axis=0) if len(left) else np.array(self.labels.shape[1:]) / 2
        self.heading = np.arctan2(*(right.mean(axis=0) - self.centre)) if len(right) else None
        # The ends of each chamber are the hardest slices and the fewest, so they come up more.
        present = np.array([(self.labels == n).any(axis=(1, 2)) for n in (1, 3)])
        near_end = ndimage.minimum_filter1d(present, 3, mode="constant").sum(axis=0) < 2
        chances = 1.0 + 0.6 * near_end + 2 * ~present.any(axis=0)
        self.chances = chances / chances.sum()


def examples_of(case, frames=None, **known):
    step_mm, pixel_mm, _ = case.cine.spacing_mm or (10, PIXEL_MM, None)
    data, ends = np.asarray(case.cine.data), (case.start, case.end_systole)
    return [
        Example(data[t], data[ends[t == case.start]], case.truth[t], step_mm, pixel_mm, **known)
        for t in frames or ends
    ]


def above_the_base(case):
    """Slices that lack the ventricle even when it is full lack it on every frame."""
    examples = examples_of(case, range(1, case.cine.shape[0], 2))
    outlined = case.truth[case.start].any(axis=(1, 2))
    for example in examples:
        example.labels, example.chances = np.zeros_like(example.labels), ~outlined / sum(~outlined)
        example.centre = np.argwhere(case.truth)[:, 2:].mean(axis=0)
    return examples


def without_heart(first, second, pixel_mm=PIXEL_MM):
    return Example(first, second, np.zeros(first.shape, np.uint8), pixel_mm=pixel_mm, is_other=True)


def other_things(data_dir):
    """Images with no short-axis heart. The benchmark tries others of each kind."""
    for name in ("speech/F1_342", "speech/M2_342", "speech/F3_391", "membranes/isbi"):
        frames = np.load(data_dir / "sequences" / f"{name}.npz")["frames"]
        yield without_heart(frames[:1], frames[-1:], 200 / frames.shape[-1])
    for name in ("tumours/CS_4941", "tumours/DU_5871", "tumours/HT_7475", "liver/ct"):
        frames = np.load(data_dir / "sequences" / f"{name}.npz")["frames"]
        frames = frames.mean(axis=-1) if frames.ndim == 4 else frames
        yield without_heart(frames, frames, 300 / frames.shape[-1])
    volume = np.asarray(cinetrack.read(data_dir / "head" / "colin27_t1.nii.gz").data[0], float)
    head = volume[20:150:5]
    yield without_heart(head, head, 1.0)
    # Negatives and other cuts of a head have bright pools in darker tissue.
    for cut in (head, np.moveaxis(volume, 1, 0)[40:180:8]):
        negative = np.where(cut > 0.1 * cut.max(), 1.1 * cut.max() - cut, 0)
        yield without_heart(negative, negative, 1.0)
    for video in list(davis(data_dir).values())[:3]:
        frames = np.asarray(video.cine.data[:3, :, ::3, ::3]).mean(axis=-1)
        yield without_heart(frames[0], frames[2])
    for blur in (0, 2, 5):
        yield without_heart(
            *ndimage.gaussian_filter(rng.random((2, 3, 128, 128)), (0, 0, blur, blur))
        )
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(data_dir / "formats" / "siemens_xa50_study.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        for series in ("Se8", "Se10", "Se11") * 2:
            frames = np.asarray(cinetrack.read(Path(folder, "siemens_xa50_study", series)).data)
            yield without_heart(*frames[rng.permutation([0, 9])])


def phantoms():
    for seed in range(1, 7):
        phantom = beating_heart(frames=3, noise=0.02 * seed, random_seed=seed)
        data, (step_mm, pixel_mm, _) = phantom.cine.data, phantom.cine.spacing_mm
        yield from (
            Example(data[t], data[1 - t], phantom.truth[t], step_mm, pixel_mm) for t in (0, 1)
        )


def whole_phantoms():
    """The short axes, and apart from them the long ones, which are not to be outlined."""
    stacks, long_axes = [], []
    for seed in range(1, 4):
        heart = whole_heart(
            frames=3,
            shift_mm=3 * seed - 8,
            noise=0.015 * seed,
            random_seed=seed,
            views=[list(VIEWS)[seed - 1]],
        )
        stacks += examples_of(Case(heart.cine, heart.truth, end_systole=heart.end_systole))
        for view in heart.long_axes.values():
            long_axes.append(without_heart(*view.cine.data[:2], view.cine.spacing_mm[1]))
    return stacks, long_axes


def sources(data_dir, everyone):
    """Groups of examples, and each group's share of the patches."""
    pairs, sunnybrook = stacks_of(data_dir)
    acdc = [examples_of(case) for case in pairs if everyone or not case.held_out]
    york = [
        examples_of(case, has_right=False, has_edges=False)
        for case in york_stacks(data_dir)
        if not case.held_out
    ]
    ge = [case for case in sunnybrook if not case.held_out]
    stacks, long_axes = whole_phantoms()
    return [
        ([pair[0] for pair in acdc], 0.50),
        ([pair[1] for pair in acdc], 0.23),
        ([each for pair in york for each in pair], 0.07),
        ([examples_of(case, [case.start], has_right=False)[0] for case in ge], 0.04),
        ([each for case in ge for each in above_the_base(case)], 0.02),
        ([*phantoms(), *stacks], 0.03),
        ([*other_things(data_dir), *long_axes], 0.11),
    ]


@cache
def spline(knots):
    return torch.tensor(ndimage.zoom(np.eye(knots), (SIDE / knots, 1)), dtype=torch.float32)


def smooth_noise(channels, knots):
    return spline(knots) @ torch.randn(channels, knots, knots) @ spline(knots).T


def blurred(planes):
    return BLUR @ planes @ BLUR.T


BLUR = torch.tensor(ndimage.uniform_filter1d(np.eye(SIDE, dtype=np.float32), 3, axis=0))
BROAD_BLUR = torch.linalg.matrix_power(BLUR, 10)
SQUARE = torch.tensor(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2, dtype=torch.float32) * PIXEL_MM


def random_points(example):
    """Where a patch's pixels lie, (2, y, x): turned, mirrored, scaled and bent."""
    # Most patches lie as the outlining lays them, with the right ventricle along +x.
    upright = example.heading is not None and rng.random() < 0.7
    angle = example.heading + rng.normal(0, 0.25) if upright else rng.uniform(0, 2 * np.pi)
    away = rng.random() < (0.6 if example.is_other else 0.14)
    shift = rng.normal((0, 15 * upright), 70 if away else 11)
    points = SQUARE + torch.tensor(shift, dtype=torch.float32)[:, None, None]
    points[0] += rng.normal(0, 0.1) * points[1]
    points = points + 2.5 * smooth_noise(2, 5) + 0.7 * smooth_noise(2, 11)
    # Swelling the middle thins the wall, and shrinking it thickens the wall.
    points = points * (1 + rng.uniform(-0.25, 0.4) * torch.exp(-(points**2).sum(0) / 30**2))
    sine, cosine = np.sin(angle), np.cos(angle)
    stretch = np.exp(rng.normal(0, 0.45 if example.is_other else 0.14) + rng.normal(0, 0.08, 2)) * (
        rng.choice([-1, 1]),
        1,
    )
    matrix = np.array([[cosine, sine], [-sine, cosine]]) * stretch / example.pixel_mm
    points = torch.tensordot(torch.tensor(matrix, dtype=torch.float32), points, 1)
    return points + torch.tensor(example.centre, dtype=torch.float32)[:, None, None]


def sampled(planes, points, padding="border"):
    size = torch.tensor(planes.shape[1:])[:, None, None]
    grid = ((2 * points + 1) / size - 1).flip(0).permute(1, 2, 0)
    return functional.grid_sample(planes[None], grid[None], "bilinear", padding, False)[0]


def as_another_scanner(images, shares):
    """Other contrast, shading, sharpness and noise."""
    if rng.random() < 0.5:
        for blood in blurred(shares[[1, 3]]):
            images[:2] *= 1 + blood * (rng.uniform(-0.3, 0.25) + 0.08 * smooth_noise(1, 12))
    if rng.random() < 0.2:  # Trabeculae, which lie along the wall and count as cavity.
        lining = (shares[1] + shares[3]) * (3 * (BROAD_BLUR @ shares[2] @ BROAD_BLUR.T)).clamp(
            max=1
        )
        images[:2] *= 1 - 0.65 * lining * (2 * smooth_noise(1, 36) - rng.random()).clamp(0, 1)
    images = images.clamp(min=1e-4) ** np.exp(rng.normal(0, 0.3))
    coil = (SQUARE * torch.randn(2, 1, 1) / 130).sum(0) * rng.random()
    shading = coil + rng.uniform(0, 0.3) * smooth_noise(1, 3) + 0.06 * smooth_noise(1, 8)
    images = images * shading.exp()
    images = torch.lerp(images, blurred(images), rng.uniform(-0.7, 1))
    if rng.random() < 0.3:
        images = images.clamp(max=images[0].max() * rng.uniform(0.4, 1))
    return images + float(images[0].numpy().std()) * rng.exponential(0.06) * torch.randn(
        images.shape
    )


def patch(example):
    """The network's input, each label's share of each pixel, and the pixels' weights."""
    z = rng.choice(len(example.images), p=example.chances)
    reach = max(round(NEIGHBOUR_MM / example.step_mm), 1) * rng.choice([-1, 1])
    beside = [
        k if 0 <= k < len(example.images) and rng.random() > 0.15 else z
        for k in (z - reach, z + reach)
    ]
    # A click has one frame only, and a lone slice has no neighbours.
    still, alone = rng.random() < 0.2, rng.random() < 0.12
    beside = [z, z] if alone else beside
    points = random_points(example)
    own = torch.stack([example.images[z], (example.images if still else example.other)[z]])
    if rng.random() < 0.2:  # A weak heart.
        own[1] = torch.lerp(own[0], own[1], rng.uniform(0.3, 1))
    # Each slice has its own breath-hold.
    neighbours = [
        sampled(example.images[k : k + 1], points + (k != z) * 1.2 * torch.randn(2, 1, 1))
        for k in beside
    ]
    labels = torch.from_numpy(example.labels[z] == np.arange(4, dtype=np.uint8)[:, None, None])
    shares = sampled(labels.float(), points)
    images = as_another_scanner(torch.cat([sampled(own, points), *neighbours]), shares)
    images[[False, still, *(bool(k == z) for k in beside)]] = images[0].clone()
    mean = images.mean((1, 2), keepdim=True)
    spread = (images - mean).square().mean((1, 2), keepdim=True).sqrt() + 1e-3
    mean[1], spread[1] = mean[0], spread[0]
    images = (images - mean) / spread * np.exp(rng.normal(0, 0.18)) + rng.normal(0, 0.2)
    images[1] -= images[0]
    weights = sampled(torch.ones_like(own[:1]), points, "zeros")[0]
    if not example.has_edges:
        weights *= blurred(blurred(shares)).amax(0) > 0.9
    return images, shares, weights, torch.tensor(example.has_right or not example.labels[z].any())


class Layer(nn.Module):
    """A 3×3 convolution, normalised and rectified. Muon wants its weights as a matrix."""

    def __init__(self, inputs, outputs, stride=1):
        super().__init__()
        self.matrix = nn.Parameter(torch.randn(outputs, 9 * inputs) / (9 * inputs) ** 0.5)
        self.norm, self.stride = nn.BatchNorm2d(outputs, momentum=0.02), stride

    def forward(self, x):
        kernel = self.matrix.view(len(self.matrix), 3, 3, -1).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(x, kernel, None, self.stride, 1)).relu_()

    def folded(self):
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self.matrix * gain[:, None], self.norm.bias - gain * self.norm.running_mean


class Network(nn.Module):
    """The twin of `cinetrack.tracking.click.network`, with gradients."""

    def __init__(self):
        super().__init__()
        layers = {"first": Layer(4, NARROW), "up0": Layer(NARROW, NARROW)}
        for level in range(1, LEVELS + 1):
            layers[f"down{level}"] = Layer(WIDE if level > 1 else NARROW, WIDE, stride=2)
            layers[f"across{level}"] = Layer(WIDE, WIDE)
        layers |= {f"up{level}": Layer(WIDE, WIDE) for level in range(1, LEVELS)}
        layers |= {"narrow": nn.Conv2d(WIDE, NARROW, 1), "last": nn.Conv2d(NARROW, 4, 1)}
        self.layers = nn.ModuleDict(layers)

    def forward(self, images):
        layers = self.layers
        levels = [layers["first"](images)]
        for level in range(1, LEVELS + 1):
            x = layers[f"down{level}"](levels[-1])
            levels.append(x + layers[f"across{level}"](x))
        x = levels.pop()
        for level in reversed(range(LEVELS)):
            x = x if level else layers["narrow"](x)
            x = layers[f"up{level}"](functional.interpolate(x, scale_factor=2) + levels[level])
        return layers["last"](x)

    def save(self, path):
        """A matrix a layer: a row for each tap and input, and a last row of biases."""
        arrays = {}
        for name, layer in self.layers.items():
            matrix, bias = (
                layer.folded()
                if isinstance(layer, Layer)
                else (layer.weight.flatten(1), layer.bias)
            )
            arrays[name] = torch.cat([matrix.T, bias[None]]).detach().half().numpy()
        np.savez_compressed(path, **arrays)


def loss_of(scores, shares, weights, has_right):
    """Cross-entropy and Dice. A right ventricle that nobody drew counts as background."""
    chances = scores.float().contiguous().softmax(1)
    undrawn = chances[:, 1:2] * ~has_right[:, None, None, None]
    chances = chances + undrawn * torch.tensor([1, -1, 0, 0])[:, None, None]
    weighted = shares * weights[:, None]
    entropy = -(weighted * (chances + 1e-6).log()).sum(1).mean()
    overlap = (chances * weighted).sum((2, 3))[:, 1:]
    total = (chances * weights[:, None] + weighted).sum((2, 3))[:, 1:]
    return 2 * entropy + 1 - ((2 * overlap + 150) / (total + 150)).mean()


def fit(network, groups, steps, rate=1.0):
    matrices = [each for each in network.parameters() if each.ndim == 2]
    others = [each for each in network.parameters() if each.ndim != 2]
    optimisers = [
        torch.optim.Muon(matrices, 0.015 * rate, weight_decay=0.02),
        torch.optim.AdamW(others, 0.008 * rate, weight_decay=0),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 50, 1 - step / steps))
        for each in optimisers
    ]
    # Making a patch costs more than learning from it, so each is used about three times.
    recent, pool = [], deque(maxlen=1000)
    for step in range(1, steps + 1):
        chosen = rng.choice(len(groups), BATCH // 3, p=[share for _, share in groups])
        pool.extend(patch(rng.choice(groups[group][0])) for group in chosen)
        patches = [pool[index] for index in rng.integers(len(pool), size=BATCH)]
        *planes, has_right = map(torch.stack, zip(*patches, strict=True))
        images, *truth = [each.flip(-2) for each in planes] if step % 2 else planes
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(images.contiguous(memory_format=torch.channels_last))
        loss = loss_of(scores, *truth, has_right)
        network.zero_grad()
        loss.backward()
        for each in (*optimisers, *schedules):
            each.step()
        recent.append(loss.item())
        if step % 250 == 0:
            print(f"step {step}: loss {np.mean(recent[-250:]):.3f}", flush=True)
            yield step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--steps", type=int, default=9000)
    parser.add_argument("--everyone", action="store_true", help="hold out no ACDC patient")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    network = Network()
    for _ in fit(network, sources(arguments.data_dir, arguments.everyone), arguments.steps):
        network.save(WEIGHTS)


if __name__ == "__main__":
    main()
