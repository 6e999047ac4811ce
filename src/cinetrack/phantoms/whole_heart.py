"""A generated study of one heart in three dimensions, cut into short and long axes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel, Field
from scipy import ndimage

from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.heart import LABEL_NAMES, LEFT_ATRIUM, LEFT_VENTRICLE, RIGHT_ATRIUM, RIGHT_VENTRICLE
from cinetrack.phantoms.anatomy import APEX_MM, Moment
from cinetrack.phantoms.heart import END_SYSTOLE_PHASE, HEARTBEAT_MS, contraction_at
from cinetrack.phantoms.scanning import Sheets, chest, label_heart, paint_heart
from cinetrack.validation import validated

#: Each long axis by its angle round the ventricle, in degrees.
VIEWS = {"two-chamber": 60.0, "three-chamber": 120.0, "four-chamber": 0.0}
FIELD_OF_VIEW_MM = 256.0

#: A slice is the mean of this many sheets, which gives it partial volume.
_SHEETS = 3
#: The stack reaches from the atria to past the apex.
_FIRST_LEVEL_MM, _LAST_LEVEL_MM = -8.0, 104.0
#: One slab that holds every chamber: its first level and its thickness.
_WHOLE_SLAB_MM = np.array([-60.0]), 160.0
#: The box that the heart stays in: x and y.
_HEART_BOX_MM = (-80, 42), (-46, 78)


@dataclass(frozen=True, eq=False)
class LongAxisPhantom:
    """One long axis and its right answers. Points are (y, x) in pixels.

    Attributes
    ----------
    truth
        (t, 1, y, x), with the left atrium as 4 and the right as 5.
    hinges
        (t, 2, 2): where the endocardium meets the mitral valve.
    apex
        (t, 2): the cavity's tip.
    tricuspid
        (t, 2): the hinge on the right ventricle's free wall; None but in the four-chamber view.
    strain_percent
        (t,): the change in the endocardium's length from hinge to hinge, since frame 0.
    """

    cine: Cine
    truth: Array = field(repr=False)
    hinges: Array = field(repr=False)
    apex: Array = field(repr=False)
    tricuspid: Array | None = field(repr=False)
    strain_percent: Array = field(repr=False)


@dataclass(frozen=True, eq=False)
class WholeHeart:
    """A generated study and its right answers. Frame 0 is end diastole.

    Attributes
    ----------
    cine
        The short-axis stack. Slice 0 lies in the atria.
    seed, truth
        (t, z, y, x): the ventricles and the wall in the middle of each slice, so a label is drawn
        where its share is over a half. The seed has frame 0 only.
    shares
        Label to (t, z): how much of the slice's thickness lies on the apex's side of the valve.
    slice_volumes_ml, volumes_ml
        Label to (t, z) and to (t,), from the shapes' formulas. They have the atria too.
    ejection_fractions_percent
        Of the labels of the two ventricles.
    """

    cine: Cine
    seed: Array = field(repr=False)
    truth: Array = field(repr=False)
    shares: dict[int, Array] = field(repr=False)
    slice_volumes_ml: dict[int, Array] = field(repr=False)
    volumes_ml: dict[int, Array] = field(repr=False)
    ejection_fractions_percent: dict[int, float]
    end_systole: int
    mapse_mm: float
    tapse_mm: float
    long_axes: dict[str, LongAxisPhantom] = field(repr=False)


class _Limits(BaseModel, allow_inf_nan=False):
    """Beyond these the shapes are no heart, or leave the stack, and the answers would be wrong."""

    size: int = Field(ge=16, le=1024)
    frames: int = Field(ge=1, le=200)
    long_axis_frames: int | None = Field(ge=1, le=200)
    slice_mm: float = Field(ge=1, le=20)
    shift_mm: float = Field(ge=-8, le=8)
    mapse_mm: float = Field(ge=0, le=30)
    tapse_mm: float = Field(ge=0, le=35)
    squeeze: float = Field(ge=0, le=0.6)
    noise: float = Field(ge=0, le=1)


def whole_heart(
    *,
    size: int = 160,
    frames: int = 20,
    slice_mm: float = 8.0,
    shift_mm: float = 0.0,
    views: Sequence[str] = tuple(VIEWS),
    long_axis_frames: int | None = None,
    mapse_mm: float = 16.0,
    tapse_mm: float = 21.0,
    squeeze: float = 0.3,
    noise: float = 0.025,
    random_seed: int = 0,
) -> WholeHeart:
    """Generate one heartbeat in a chest. All views share the patient's coordinates.

    Parameters
    ----------
    size
        Rows and columns of each image. The field of view is fixed.
    slice_mm
        The thickness of a slice, and the step between two.
    shift_mm
        Moves the stack toward the apex. At 0, the valves rest between slices 0 and 1.
    views
        Which of "two-chamber", "three-chamber" and "four-chamber" to make.
    long_axis_frames
        Frames of the long axes, if not `frames`.
    mapse_mm, tapse_mm
        How far the mitral and the tricuspid valve descend.
    squeeze
        The share of its radius that the left cavity loses.
    noise
        The standard deviation of the Rician noise, where blood is 0.85 and muscle 0.2.
    random_seed
        Chooses the texture and the noise.
    """
    validated(_Limits, locals())
    views = [views] if isinstance(views, str) else views
    if unknown := set(views) - set(VIEWS):
        raise CinetrackError(f"There is no view {min(unknown)!r}. Choose from {', '.join(VIEWS)}.")
    scanner = _Scanner(size, slice_mm, noise, np.random.default_rng(random_seed))

    def beat(count: int) -> list[Moment]:
        contractions = contraction_at(np.arange(count) / count)
        return [Moment(float(part), mapse_mm, tapse_mm, squeeze) for part in contractions]

    moments = beat(frames)
    tops = np.arange(_FIRST_LEVEL_MM, _LAST_LEVEL_MM, slice_mm) + shift_mm
    cine, truth = scanner.scan(moments, _SHORT_AXIS, (-14, 0, tops[0] + slice_mm / 2), len(tops))
    truth[truth >= LEFT_ATRIUM] = 0
    seed = np.zeros_like(truth)
    seed[0] = truth[0]

    labels = (*LABEL_NAMES, LEFT_ATRIUM, RIGHT_ATRIUM)
    volumes = {label: _volumes_ml(moments, label, *_WHOLE_SLAB_MM)[:, 0] for label in labels}
    valves = {label: np.array([[m.valve_level(label)] for m in moments]) for label in LABEL_NAMES}
    end_systole = int(volumes[LEFT_VENTRICLE].argmin())
    return WholeHeart(
        cine=cine,
        seed=seed,
        truth=truth,
        shares={
            label: np.clip(1 + (tops - valve) / slice_mm, 0, 1).astype(np.float32)
            for label, valve in valves.items()
        },
        slice_volumes_ml={label: _volumes_ml(moments, label, tops, slice_mm) for label in labels},
        volumes_ml=volumes,
        ejection_fractions_percent={
            label: float(100 * (1 - volumes[label].min() / volumes[label].max()))
            for label in (LEFT_VENTRICLE, RIGHT_VENTRICLE)
        },
        end_systole=end_systole,
        mapse_mm=moments[end_systole].mitral_level,
        tapse_mm=moments[end_systole].tricuspid_level,
        long_axes={
            name: _long_axis(scanner, beat(long_axis_frames or frames), name) for name in views
        },
    )


#: The directions of an image's columns, rows and slices in the heart's coordinates, as columns.
_SHORT_AXIS = np.diag([1.0, -1.0, 1.0])


def _heart_to_patient() -> Array:
    """4×4. The apex points left, forward and down."""
    axis = np.array([-0.65, 0.55, -0.52]) / np.linalg.norm([0.65, 0.55, 0.52])
    x = np.cross([0, 0, 1], axis) / np.hypot(*axis[:2])
    return np.vstack([np.column_stack([x, np.cross(axis, x), axis, [-12, 12, 12]]), [0, 0, 0, 1]])


class _Scanner:
    """Cuts the chest into slices."""

    def __init__(self, size: int, slice_mm: float, noise: float, rng: np.random.Generator) -> None:
        self.size, self.slice_mm, self.noise, self.rng = size, slice_mm, noise, rng
        self.pixel_mm = FIELD_OF_VIEW_MM / size
        grain = ndimage.gaussian_filter(rng.standard_normal((48, 48, 48)), 1.0, mode="wrap")
        self.grain = grain / grain.std()

    def to_heart(self, directions: Array, centre: Sequence[float]) -> Array:
        """4×4, from a voxel's index. The middle of slice 0 lies at `centre`."""
        steps = directions * [self.pixel_mm, self.pixel_mm, self.slice_mm]
        corner = centre - steps[:, :2].sum(axis=1) * (self.size - 1) / 2
        return np.vstack([np.column_stack([steps, corner]), [0, 0, 0, 1]])

    def scan(
        self, moments: list[Moment], directions: Array, centre: Sequence[float], slices: int
    ) -> tuple[Cine, Array]:
        """The cine, and the labels in the middle of its slices."""
        to_heart = self.to_heart(directions, centre)
        affine = _heart_to_patient() @ to_heart
        phases = np.arange(len(moments)) / len(moments)
        opening = np.interp(phases, [END_SYSTOLE_PHASE, 0.5, 0.75, 0.88, 1], [0, 1, 0.5, 0.9, 0])
        images = np.empty((len(moments), slices, self.size, self.size), np.float32)
        labels = np.zeros(images.shape, np.uint8)
        for z in range(slices):
            depths = z + (np.arange(_SHEETS) - _SHEETS // 2) / _SHEETS
            index = np.meshgrid(depths, *[np.arange(self.size)] * 2, indexing="ij")[::-1]
            voxels = np.array([*index, np.ones_like(index[0])], np.float32)
            still = chest(np.tensordot(affine[:3], voxels, 1), self.grain)
            box, sheets = self._around_heart(np.tensordot(to_heart[:3], voxels, 1), directions)
            images[:, z] = still.mean(axis=0)
            for t, moment in enumerate(moments):
                images[t, z, *box] = paint_heart(still[:, *box], moment, sheets, opening[t]).mean(0)
                labels[t, z, *box] = label_heart(moment, sheets.middle())
        real, imaginary = self.noise * self.rng.standard_normal((2, *images.shape), np.float32)
        pixels = np.rint(1000 * np.sqrt((images + real) ** 2 + imaginary**2)).astype(np.uint16)
        spacing = self.slice_mm if slices > 1 else None, self.pixel_mm, self.pixel_mm
        return Cine(pixels, spacing, HEARTBEAT_MS / len(moments), affine=affine), labels

    def _around_heart(self, points: Array, directions: Array) -> tuple[tuple[slice, slice], Sheets]:
        """The rows and columns that the heart can reach, and their points."""
        limits = zip(points[:2], _HEART_BOX_MM, strict=True)
        near = np.all([(low < part) & (part < high) for part, (low, high) in limits], axis=(0, 1))
        box = ndimage.find_objects(near.astype(np.uint8))[0]
        x, y, level = points[:, :, *box].astype(np.float32)
        # The level never changes along a row, so the shapes are worked out once a row, or less.
        if directions[2, 2]:
            return box, Sheets(
                x[:1], y[:1], level[:, :1, :1], self.pixel_mm, self.slice_mm / _SHEETS
            )
        return box, Sheets(x[:, :1], y[:, :1], level[:1, :, :1], self.pixel_mm, self.pixel_mm)


def _long_axis(scanner: _Scanner, moments: list[Moment], name: str) -> LongAxisPhantom:
    """The view of this name, with the apex at the top."""
    angle = np.radians(VIEWS[name])
    across = np.array([np.cos(angle), np.sin(angle), 0])
    directions = np.column_stack([across, [0, 0, -1], np.cross(across, [0, 0, -1])])
    centre = (*(-14 * np.cos(angle) * across[:2]), 24)
    cine, truth = scanner.scan(moments, directions, centre, 1)
    to_voxel = np.linalg.inv(scanner.to_heart(directions, centre))

    def pixel(out: float | Array, level: float) -> Array:
        return np.asarray((to_voxel @ [*(out * across[:2]), level, 1])[1::-1])

    hinges, tricuspid, lengths = [], [], []
    for moment in moments:
        levels = np.linspace(moment.mitral_level, APEX_MM, 400)
        sides = moment.endocardium(levels, angle), -moment.endocardium(levels, angle + np.pi)
        hinges.append([pixel(side[0], levels[0]) for side in sides])
        lengths.append(np.hypot(np.diff(sides), np.diff(levels)).sum())
        right = moment.right_ventricle(np.array(moment.tricuspid_level))
        tricuspid.append(pixel(right.x - right.radius, moment.tricuspid_level))
    return LongAxisPhantom(
        cine=cine,
        truth=truth,
        hinges=np.array(hinges),
        apex=np.tile(pixel(0, APEX_MM), (len(moments), 1)),
        tricuspid=np.array(tricuspid) if name == "four-chamber" else None,
        strain_percent=100 * (np.array(lengths) / lengths[0] - 1),
    )


def _volumes_ml(moments: list[Moment], label: int, tops: Array, thickness_mm: float) -> Array:
    """(t, slabs): a chamber's volume in the slabs that start at these levels."""
    count = round(thickness_mm / 0.05)
    levels = tops[:, None] + (np.arange(count) + 0.5) * thickness_mm / count
    areas = np.array([moment.area_mm2(label, levels).mean(axis=1) for moment in moments])
    return np.asarray(areas * thickness_mm / 1000)
