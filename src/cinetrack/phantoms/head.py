"""Axial slices of a head, as T1-weighted MRI shows it, with the crest of the scalp as the truth."""

from dataclasses import dataclass, field

import numpy as np

from cinetrack.cine import Array, Spacing

_SHAPE = (36, 224, 192)
_SPACING_MM = (2.0, 1.0, 1.0)
_RADII_MM = (80.0, 94.0, 76.0)


@dataclass(frozen=True, eq=False)
class RidgePhantom:
    """A stack (frames, y, x), its one-pixel centre lines, and those of frame 0 alone as a seed."""

    stack: Array = field(repr=False)
    truth: Array = field(repr=False)
    spacing_mm: Spacing | None = None

    @property
    def seed(self) -> Array:
        seed = np.zeros(self.truth.shape, np.uint8)
        seed[0] = self.truth[0]
        return seed


def centre_lines(points: Array, size: tuple[int, int]) -> Array:
    """The one-pixel lines through closely spaced `points` (n, 2)."""
    from skimage.morphology import skeletonize

    lines = np.zeros(size, bool)
    pixels = np.rint(points).astype(int)
    lines[tuple(pixels[((pixels >= 0) & (pixels < size)).all(axis=1)].T)] = True
    return np.asarray(skeletonize(lines))  # type: ignore[no-untyped-call]


def head(*, noise: float = 0.35, seed: int = 0) -> RidgePhantom:
    """Slices from the widest part of a head upwards, under Rician `noise`; the scalp is 1."""
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(seed)
    z, y, x = np.indices(_SHAPE, np.float32, sparse=True)
    height = z * _SPACING_MM[0] / _RADII_MM[0]
    forward, sideways = (y - _SHAPE[1] / 2) / _RADII_MM[1], (x - _SHAPE[2] / 2) / _RADII_MM[2]
    angle = np.arctan2(forward, sideways)
    level = np.sqrt(height**2 + (forward**2 + sideways**2) / _bulge(angle) ** 2)
    depth_mm = (1 - level) * np.mean(_RADII_MM)

    folds = gaussian_filter(rng.standard_normal(_SHAPE, np.float32), (2, 4, 4))
    sulci = np.exp(-((folds / folds.std() / 0.35) ** 2)) * (depth_mm < 35)
    brain = 0.55 * (1 - 0.6 * sulci) * (0.5 + 0.5 * np.tanh(depth_mm - 11))
    scalp = np.exp(-0.5 * (depth_mm / 1.7) ** 2) * (0.85 + 0.15 * np.sin(angle + 3 * height))
    real, imaginary = rng.normal(0, noise, (2, *_SHAPE))
    stack = np.hypot(brain + scalp + real, imaginary).astype(np.float32)

    turn = np.linspace(0, 2 * np.pi, 3000)
    outline = _bulge(turn)[:, None] * np.column_stack([np.sin(turn), np.cos(turn)]) * _RADII_MM[1:]
    centre = np.array(_SHAPE[1:]) / 2
    truth = [centre_lines(centre + outline * np.sqrt(1 - h**2), _SHAPE[1:]) for h in height.flat]
    return RidgePhantom(stack, np.stack(truth), _SPACING_MM)


def _bulge(angle: Array) -> Array:
    """A head is narrower at the brow than at the back."""
    return np.asarray(1 - 0.025 * np.sin(3 * angle - np.pi) + 0.01 * np.cos(4 * angle))
