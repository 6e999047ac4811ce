"""A generated short-axis cine of one heartbeat, with its true outlines and exact volumes."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array, Cine
from cinetrack.heart import LABEL_NAMES, LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE

FIELD_OF_VIEW_MM = 192.0
STACK_LENGTH_MM = 72.0
HEARTBEAT_MS = 900.0
END_SYSTOLE_PHASE = 0.35

_CENTRE_YX_MM = (2.0, 14.0)
_TEXTURE_SAMPLES = 96
_BLOOD, _MUSCLE, _DARK_BLOOD, _BRIGHT_MUSCLE = 0.9, 0.22, 0.06, 0.7
_GREY_LEVELS = 1000


@dataclass(frozen=True, eq=False)
class Phantom:
    """A generated cine and its right answers. The labels are those of `LABEL_NAMES`.

    Attributes
    ----------
    seed
        (t, z, y, x): the truth on frame 0, which is end diastole, and nothing on the others.
    truth
        (t, z, y, x). The papillary muscles count as cavity.
    areas_mm2
        Label to (t, z), from the shapes' formulas and not from their pixels.
    volumes_ml
        Label to (t,): each slice's area times the slice step, summed. Empty for a lone slice.
    cavity_radii_mm
        (t, z): the radius of the left ventricle's endocardium, which is a circle.
    """

    cine: Cine
    seed: Array = field(repr=False)
    truth: Array = field(repr=False)
    areas_mm2: dict[int, Array] = field(repr=False)
    volumes_ml: dict[int, Array] = field(repr=False)
    cavity_radii_mm: Array = field(repr=False)
    end_systole: int


class Section:
    """One slice of one frame, in mm. The right ventricle is a disc less the left ventricle."""

    def __init__(self, depth: float, contraction: float) -> None:
        """`depth` runs from 0 at the base to 1 at the apex, `contraction` from 0 at rest to 1."""
        taper = np.sqrt(1 - 0.85 * depth**2)
        self.resting_radius: float = 26 * taper
        resting, resting_wall = self.resting_radius, self.resting_radius + 8.5
        self.cavity_radius: float = resting * (1 - (0.34 + 0.08 * depth) * contraction)
        # Muscle cannot be compressed, so the wall keeps its area.
        self.wall_radius: float = np.sqrt(self.cavity_radius**2 + resting_wall**2 - resting**2)
        self.right_radius: float = resting_wall * (1 - 0.15 * depth) * (1 - 0.16 * contraction)
        right_width = resting * (1 - 0.3 * depth) * (1 - 0.36 * contraction)
        self.right_offset = self.wall_radius + right_width - self.right_radius
        self.papillary_radius = 4.2 * taper if 0.15 < depth < 0.85 else 0.0

    def area_mm2(self, label: int) -> float:
        if label == LEFT_VENTRICLE:
            return np.pi * self.cavity_radius**2
        if label == MYOCARDIUM:
            return np.pi * (self.wall_radius**2 - self.cavity_radius**2)
        shared = overlap_of_discs(self.right_radius, self.wall_radius, self.right_offset)
        return float(np.pi * self.right_radius**2 - shared)


class Grid:
    """The pixels' places: `y` and `x` in mm from the cavity's centre, and the slices' `depths`."""

    def __init__(self, size: int, pixel_aspect: float, slices: int) -> None:
        column_mm = FIELD_OF_VIEW_MM / size
        row_mm, rows = column_mm * pixel_aspect, round(size / pixel_aspect)
        y = (np.arange(rows, dtype=np.float32) - (rows - 1) / 2) * row_mm - _CENTRE_YX_MM[0]
        x = (np.arange(size, dtype=np.float32) - (size - 1) / 2) * column_mm - _CENTRE_YX_MM[1]
        self.y, self.x, self.pixel_mm = y[:, None], x[None], max(row_mm, column_mm)
        self.spacing_mm = STACK_LENGTH_MM / slices if slices > 1 else None, row_mm, column_mm
        self.depths = np.linspace(0, 1, slices) if slices > 1 else np.array([0.4])


def beating_heart(
    *,
    size: int = 128,
    pixel_aspect: float = 1.0,
    frames: int = 20,
    slices: int = 6,
    noise: float = 0.03,
    dark_blood: bool = False,
    random_seed: int = 0,
) -> Phantom:
    """Generate one heartbeat, from end diastole, with slice 0 at the base.

    Parameters
    ----------
    size
        Columns of the image. The field of view is fixed, and the heart spans half of it.
    pixel_aspect
        Row spacing over column spacing; there are `size / pixel_aspect` rows.
    noise
        The standard deviation of the Rician noise, where blood is 0.9 and muscle 0.22.
    dark_blood
        Make the blood dark and the muscle bright.
    random_seed
        Chooses the texture and the noise.
    """
    rng = np.random.default_rng(random_seed)
    grid, end_systole = Grid(size, pixel_aspect, slices), end_systole_of(frames)
    step_mm = grid.spacing_mm[0]
    sections = [
        [Section(depth, contraction) for depth in grid.depths]
        for contraction in contraction_at(phases_of(frames, end_systole))
    ]
    texture = texture_of(slices, rng)

    pixels = np.empty((frames, slices, len(grid.y), size), np.uint16)
    truth = np.empty(pixels.shape, np.uint8)
    for frame, z in np.ndindex(frames, slices):
        image, truth[frame, z] = draw(
            sections[frame][z], grid.y, grid.x, texture[z], grid.pixel_mm, dark_blood
        )
        pixels[frame, z] = with_noise(image, noise, rng)

    seed = np.zeros_like(truth)
    seed[0] = truth[0]
    areas = {
        label: np.array([[section.area_mm2(label) for section in row] for row in sections])
        for label in LABEL_NAMES
    }
    return Phantom(
        cine=Cine(pixels, grid.spacing_mm, HEARTBEAT_MS / frames),
        seed=seed,
        truth=truth,
        areas_mm2=areas,
        volumes_ml={
            label: area.sum(axis=1) * step_mm / 1000 for label, area in areas.items() if step_mm
        },
        cavity_radii_mm=np.array([[section.cavity_radius for section in row] for row in sections]),
        end_systole=end_systole,
    )


def end_systole_of(frames: int) -> int:
    return min(frames - 1, max(1, round(END_SYSTOLE_PHASE * frames)))


def phases_of(frames: int, end_systole: int) -> Array:
    """Each frame's place in the beat, from 0 to 1, such that one is at end systole exactly."""
    return np.interp(np.arange(frames), [0, end_systole or 0.5, frames], [0, END_SYSTOLE_PHASE, 1])


def contraction_at(phase: Array | float) -> Array:
    """From 0 to 1 over a beat: ejection, early filling, a pause, then the atrium's kick."""

    def ramp(start: float, end: float) -> Array:
        return np.asarray(np.sin(np.pi / 2 * np.clip((phase - start) / (end - start), 0, 1)) ** 2)

    filling = 0.8 * ramp(END_SYSTOLE_PHASE, 0.72)
    return np.asarray(ramp(0, END_SYSTOLE_PHASE) - filling - 0.2 * ramp(0.8, 1))


def texture_of(slices: int, rng: np.random.Generator) -> Array:
    """The grain of each slice's tissue."""
    noise = rng.standard_normal((slices, _TEXTURE_SAMPLES, _TEXTURE_SAMPLES))
    texture: Array = ndimage.gaussian_filter(noise, (1, 1.6, 1.6))
    return texture / float(texture.std())


def with_noise(image: Array, noise: float, rng: np.random.Generator) -> Array:
    """Whole grey levels, with Rician noise."""
    real, imaginary = noise * rng.standard_normal((2, *image.shape), np.float32)
    return np.asarray(np.rint(_GREY_LEVELS * np.hypot(image + real, imaginary)))


def draw(
    section: Section, y: Array, x: Array, texture: Array, pixel_mm: float, dark_blood: bool
) -> tuple[Array, Array]:
    """The image without noise, and its labels; `y` and `x` are mm from the cavity's centre."""
    radius = np.hypot(y, x)
    in_cavity = section.cavity_radius - radius
    in_wall = section.wall_radius - radius
    in_right = section.right_radius - np.hypot(y, x + section.right_offset)
    grain = _moving_texture(section, y, x, radius, texture)
    blood, muscle = (_DARK_BLOOD, _BRIGHT_MUSCLE) if dark_blood else (_BLOOD, _MUSCLE)
    blood_image, muscle_image = blood * (1 + 0.025 * grain), muscle + 0.025 * grain

    lung = 42 - np.hypot(0.7 * (y + 14), x - 76)
    papillary_y, papillary_x = (0.66 * section.cavity_radius * part for part in (0.8, 0.6))
    in_papillary = section.papillary_radius - np.hypot(abs(y) - papillary_y, x - papillary_x)
    image = 0.45 + 0.08 * grain
    for depth_mm, shade in (
        (lung, 0.08 + 0.02 * grain),
        (in_right + 3, muscle_image),
        (in_right, 0.95 * blood_image),
        (in_wall, muscle_image),
        (in_cavity, blood_image),
        (in_papillary if section.papillary_radius else -np.inf, muscle_image),
    ):
        # An edge fades over one pixel, as partial volume makes it.
        image += np.clip(0.5 + depth_mm / pixel_mm, 0, 1) * (shade - image)
    labels = np.select(
        [in_cavity > 0, in_wall > 0, in_right > 0], [LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE]
    )
    return image, labels


def _moving_texture(section: Section, y: Array, x: Array, radius: Array, texture: Array) -> Array:
    """The texture where each point lay at rest. The wall drags its surroundings, less far out."""
    drag = np.exp(-((np.maximum(radius - section.wall_radius, 0) / 25) ** 2))
    swept = (section.resting_radius**2 - section.cavity_radius**2) * drag
    stretch = np.sqrt(1 + swept / np.maximum(radius, section.cavity_radius) ** 2)
    points = np.array([y * stretch, x * stretch]) * (_TEXTURE_SAMPLES / FIELD_OF_VIEW_MM)
    points += _TEXTURE_SAMPLES / 2
    return np.asarray(ndimage.map_coordinates(texture, points, np.float32, order=1, mode="mirror"))


def overlap_of_discs(first: Array | float, second: Array | float, distance: Array | float) -> Array:
    """The area that two discs of these radii share."""
    area = np.zeros(())
    for near, far in ((first, second), (second, first)):
        cosine = (distance**2 + near**2 - far**2) / np.maximum(2 * distance * near, 1e-9)
        angle = np.arccos(np.clip(cosine, -1, 1))
        area = area + near**2 * (angle - np.sin(2 * angle) / 2)
    return area
