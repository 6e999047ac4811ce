"""A generated heartbeat with exact strain, some twist, and one stretch of weak, late wall."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.phantoms import heart

#: The share of its strength that the weak wall loses, and how late it is, as a share of the beat.
_LOSS, _DELAY = 0.6, 0.1
#: At the base and at the apex.
_TWIST_DEG = -3.0, 7.0
#: The share of the cavity's area that a sound wall squeezes out.
_SQUEEZE = 0.6
#: Tissue this far beyond the wall is dragged along by a third as much.
_DRAG_MM = 25.0
_INVERSE_STEPS = 10
#: A scanner blurs what has moved, so a pixel is the mean of these places in it, either way.
_WITHIN_PIXEL = np.array([-0.25, 0.25])


@dataclass(frozen=True)
class _Beat:
    """The motion of one slice. A place is a radius in mm, and an angle clockwise from the top."""

    depth: float
    weak_deg: float | None
    width_deg: float

    @property
    def rest(self) -> heart.Section:
        return heart.Section(self.depth, 0.0)

    def moved(self, phase: float, radius: Array, angle: Array) -> tuple[Array, Array]:
        """Where tissue that rests at this place lies at a `phase` of the beat, from 0 to 1."""
        rest, strength = self.rest, heart.contraction_at(phase)
        drag = np.exp(-((np.maximum(radius - rest.wall_radius, 0) / _DRAG_MM) ** 2))
        turn = np.interp(self.depth, (0, 1), _TWIST_DEG) * strength * drag
        if self.weak_deg is not None:
            apart = (angle - self.weak_deg + 180) % 360 - 180
            weakness = 0.5 ** ((2 * apart / self.width_deg) ** 2)
            # Late, but back at rest when the beat ends.
            systole = heart.END_SYSTOLE_PHASE
            late = np.interp(phase, (_DELAY, systole + _DELAY, 1), (0, systole, 1))
            weak = (1 - _LOSS) * heart.contraction_at(float(late))
            strength = strength + weakness * (weak - strength)
        # The wall keeps its area, and the cavity shrinks evenly.
        swept = _SQUEEZE * strength * rest.cavity_radius**2 * drag
        scale = np.sqrt(1 - swept / np.maximum(radius, rest.cavity_radius) ** 2)
        return radius * scale, angle + turn

    def origin(self, phase: float, radius: Array, angle: Array) -> tuple[Array, Array]:
        """The inverse of `moved`."""
        source = radius, angle
        for _ in range(_INVERSE_STEPS):
            found = self.moved(phase, *source)
            # A whole step would overshoot where the wall is stretched.
            source = source[0] * (radius / found[0]) ** 0.6, source[1] + angle - found[1]
        return source


@dataclass(frozen=True, eq=False)
class WeakWall:
    """A generated cine whose motion is known. `seed` and `truth` are as in `beating_heart`."""

    cine: Cine
    seed: Array = field(repr=False)
    truth: Array = field(repr=False)
    end_systole: int
    _slices: tuple[_Beat, ...] = field(repr=False)

    def strain(self, slices: Sequence[int], span_deg: tuple[float, float]) -> tuple[Array, Array]:
        """Of a sector, in % a frame: circumferential (t, 3), inside to outside, and radial."""
        angles = np.linspace(*span_deg, 361)
        paths = [[self.places_mm(z, depth, angles) for depth in (0, 0.5, 1)] for z in slices]
        inner, middle, outer = lines = np.swapaxes(np.dot(paths, (1, 1j)), 0, 1)
        lengths = abs(np.diff(lines)).sum(axis=(1, 3)).T
        along = np.gradient(middle, axis=-1)
        widths = abs(((outer - inner) * abs(along) / along).imag).sum(axis=(0, 2))
        return 100 * (lengths / lengths[0] - 1), 100 * (widths / widths[0] - 1)

    def places_mm(self, z: int, depth: float, angles_deg: Array) -> Array:
        """(t, n, 2): the paths of points of the wall, as (y, x) from the cavity's resting centre.

        They rest at `angles_deg`, clockwise from the top of the image, and at a `depth` from 0 at
        the endocardium to 1 at the epicardium.
        """
        beat, frames = self._slices[z], self.cine.shape[0]
        radius = np.interp(depth, (0, 1), (beat.rest.cavity_radius, beat.rest.wall_radius))
        start = np.full(len(angles_deg), radius), angles_deg
        moved = [beat.moved(phase, *start) for phase in heart.phases_of(frames, self.end_systole)]
        return np.array([np.transpose(_cartesian(*place)) for place in moved])


def weak_wall(
    *,
    size: int = 128,
    pixel_aspect: float = 1.0,
    frames: int = 20,
    slices: int = 6,
    weak_deg: float = 115.0,
    width_deg: float = 90.0,
    noise: float = 0.03,
    random_seed: int = 0,
) -> WeakWall:
    """Generate the heart of `beating_heart`, whose parameters these are, with another motion.

    Its right ventricle only marks the septum, and does not beat.

    The middle third of the slices is weak and late round `weak_deg`, clockwise from the top of the
    image, and half as much so at the ends of `width_deg`. With the anterior wall at the top, the
    default is the mid inferolateral segment.
    """
    rng = np.random.default_rng(random_seed)
    grid = heart.Grid(size, pixel_aspect, slices)
    y = grid.y + grid.spacing_mm[1] * _WITHIN_PIXEL[:, None, None, None]
    x = grid.x + grid.spacing_mm[2] * _WITHIN_PIXEL[:, None, None]
    radius, angle = np.hypot(y, x), np.degrees(np.arctan2(x, -y))
    beats = tuple(
        _Beat(depth, weak_deg if int(3 * (z + 0.5) / slices) == 1 else None, width_deg)
        for z, depth in enumerate(grid.depths)
    )
    end_systole, texture = heart.end_systole_of(frames), heart.texture_of(slices, rng)
    pixels = np.empty((frames, slices, *radius.shape[2:]), np.uint16)
    truth = np.empty(pixels.shape, np.uint8)
    for frame, phase in enumerate(heart.phases_of(frames, end_systole)):
        for z, beat in enumerate(beats):
            y, x = _cartesian(*beat.origin(phase, radius, angle))
            image, _ = heart.draw(beat.rest, y, x, texture[z], grid.pixel_mm / 2, False)
            pixels[frame, z] = heart.with_noise(image.mean(axis=(0, 1)), noise, rng)
            middles = y.mean(axis=(0, 1)), x.mean(axis=(0, 1))
            _, truth[frame, z] = heart.draw(beat.rest, *middles, texture[z], grid.pixel_mm, False)
    seed = np.zeros_like(truth)
    seed[0] = truth[0]
    cine = Cine(pixels, grid.spacing_mm, heart.HEARTBEAT_MS / frames)
    return WeakWall(cine, seed, truth, end_systole, beats)


def _cartesian(radius: Array, angle: Array) -> tuple[Array, Array]:
    return -radius * np.cos(np.radians(angle)), radius * np.sin(np.radians(angle))
