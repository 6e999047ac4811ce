"""Moving ridges with known centre lines, in the shapes that one closed curve cannot take."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree

from cinetrack.cine import Array
from cinetrack.phantoms.head import RidgePhantom, centre_lines

SIZE = 128
_TURN = np.linspace(0, 2 * np.pi, 1500)


def render(
    frames: Sequence[Array],
    *,
    clutter: Sequence[Array] | None = None,
    contrast: float = 3.0,
    width_px: float = 3.5,
    noise: float = 1.0,
    seed: int = 0,
) -> RidgePhantom:
    """Ridges `contrast` high through each frame's points (n, 2), under Gaussian noise.

    `clutter` is drawn in the same way, but is no part of the truth.
    """
    pixels = np.argwhere(np.ones((SIZE, SIZE)))
    stack = np.random.default_rng(seed).normal(0, noise, (len(frames), SIZE, SIZE))
    for index, points in enumerate(frames):
        drawn = points if clutter is None else np.concatenate([points, clutter[index]])
        distance, _ = KDTree(drawn).query(pixels, distance_upper_bound=2 * width_px)
        stack[index] += contrast * 0.5 ** ((2 * distance.reshape(SIZE, SIZE) / width_px) ** 2)
    truth = np.stack([centre_lines(points, (SIZE, SIZE)) for points in frames])
    return RidgePhantom(stack.astype(np.float32), truth)


def arc(y: float, x: float, radius: float, start: float = 0, sweep: float = 2 * np.pi) -> Array:
    """Points on a circle, from the angle `start`."""
    angle = start + _TURN * sweep / (2 * np.pi)
    return np.column_stack([y + radius * np.sin(angle), x + radius * np.cos(angle)])


def segment(start: Sequence[float], stop: Sequence[float]) -> Array:
    """Points on a straight line."""
    return np.linspace(start, stop, 600)


def ring(frame: int) -> Array:
    """A ring that sways and breathes, for any number of frames."""
    return arc(64 + 8 * np.sin(frame / 9), 64 + 6 * np.sin(frame / 7), 38 + 7 * np.sin(frame / 6))


def _open_arcs(frame: int) -> Array:
    turning = arc(64, 64, 50 - 0.3 * frame, 0.04 * frame, 2.4)
    growing = arc(60 + 0.3 * frame, 60, 22, 3.0, 2.0 + 0.05 * frame)
    return np.concatenate([turning, growing])


def _junctions(frame: int) -> Array:
    y, x, angle = 60 + 0.3 * frame, 68 - 0.3 * frame, 0.02 * frame
    tips = [(y + 44 * np.sin(a), x + 44 * np.cos(a)) for a in angle + np.array([0, 2.0, 4.1])]
    return np.concatenate([arc(y, x, 44), *(segment((y, x), tip) for tip in tips)])


def _split_and_merge(frame: int) -> Array:
    """Cassini's ovals: a ring that narrows at the waist, parts in two and joins again."""
    focus = 32 * (0.7 + 0.42 * np.sin(np.pi * frame / 39))
    root = np.sqrt(focus**2 + 32**2 * np.exp(1j * np.linspace(0, 2 * np.pi, 6000)))
    points = np.concatenate([root, -root])
    return np.column_stack([64 + points.imag, 64 + points.real])


def _healing_gaps(frame: int) -> Array:
    points = ring(frame)
    is_gap = (8 <= frame < 14) & (np.abs(_TURN - 1) < 0.4)
    is_gap |= (20 <= frame < 30) & (np.abs(_TURN - 4) < 0.7)
    return np.asarray(points[~is_gap])


def _clutter(frames: int, seed: int) -> list[Array]:
    """Four strokes on every frame but the first, anywhere, across the ring too."""
    rng = np.random.default_rng(seed + 1)
    clutter = [np.zeros((0, 2))]
    for _ in range(frames - 1):
        middles, angles = rng.uniform(15, SIZE - 15, (4, 2)), rng.uniform(0, np.pi, 4)
        halves = 15 * np.column_stack([np.sin(angles), np.cos(angles)])
        clutter.append(np.concatenate(list(map(segment, middles - halves, middles + halves))))
    return clutter


SCENES: dict[str, Callable[[int], Array]] = {
    "open arcs": _open_arcs,
    "junctions": _junctions,
    "split and merge": _split_and_merge,
    "healing gaps": _healing_gaps,
    "clutter": ring,
}


def ridge_scene(name: str, *, contrast: float = 3.0, seed: int = 0) -> RidgePhantom:
    """Forty frames of one of `SCENES`, with ridges `contrast` times the noise."""
    frames = [SCENES[name](frame) for frame in range(40)]
    clutter = _clutter(len(frames), seed) if name == "clutter" else None
    return render(frames, clutter=clutter, contrast=contrast, seed=seed)
