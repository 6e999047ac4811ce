"""The bull's-eye of a regional quantity, and its colours on the wall, for any kind of canvas."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cinetrack.analysis.measuring.regional.quantities import Quantity
from cinetrack.analysis.measuring.regional.result import Regional
from cinetrack.analysis.measuring.regional.rings import RAYS, arcs_of, direction_of, loops_of
from cinetrack.analysis.measuring.regional.segments import Level, Segment
from cinetrack.cine import Array, Shape

#: Each level's ring, in a bull's-eye of radius 1.
_RINGS: dict[Level | None, tuple[float, float]] = {
    "basal": (0.73, 1.0),
    "mid": (0.46, 0.73),
    "apical": (0.17, 0.46),
    None: (0.46, 1.0),
}
#: Okabe and Ito's sky blue, bluish green and reddish purple, for each level's curves.
LEVEL_COLOURS: dict[Level | None, str] = {
    "basal": "#56b4e9",
    "mid": "#009e73",
    "apical": "#cc79a7",
    None: "#56b4e9",
}
#: A scale in % ends at about what a sound wall reaches, so a colour means the same in any heart.
_SOUND_PERCENT = {
    "endo_circumferential": -35,
    "mid_circumferential": -25,
    "epi_circumferential": -15,
}
_SOUND_THICKENING_PERCENT = 80
#: A picture's values: nothing, unreliable, and then the shades of the scale.
CLEAR, GREY, FIRST_SHADE, SHADES = 0, 1, 2, 64
#: The sides of a bull's-eye whose segments are named, by their angle.
SIDES = {0: "anterior", 90: "lateral", 180: "inferior", 270: "septal"}


def palette() -> Array:
    """RGBA from 0 to 1 for each value of a picture. The shades run from red, weak, to blue."""
    from matplotlib import colormaps

    shades = colormaps["RdYlBu"](np.linspace(0.03, 0.95, SHADES))
    return np.vstack([(0, 0, 0, 0), (0.55, 0.55, 0.55, 1), shades])


@dataclass(frozen=True)
class Scale:
    """The values at the two ends of the colours: thin, weak or late, and the opposite."""

    weak: float
    strong: float

    @classmethod
    def of(cls, regional: Regional, quantity: Quantity) -> Self:
        if quantity.unit == "%":
            return cls(0, _SOUND_PERCENT.get(quantity.strain or "", _SOUND_THICKENING_PERCENT))
        # The median's sign would turn the colours round in a wall that mostly thins or bulges.
        values = [regional.values[quantity.key][each.key] for each in regional.reliable]
        sizes = [abs(value) for value in values if math.isfinite(value)]
        usual = float(np.median(sizes)) if sizes else 0
        if quantity.feature == "time_to_peak":
            return cls(1.5 * usual or 1, 0.5 * usual)
        return cls(0, quantity.sound_sign * (2 * usual or 1))

    def shades(self, values: Array | float) -> Array:
        """The place of each value in the `palette`; grey for NaN."""
        share = np.clip((values - self.weak) / (self.strong - self.weak), 0, 1)
        shades = FIRST_SHADE + np.rint(share * (SHADES - 1))
        return np.where(np.isnan(shades), GREY, shades).astype(np.uint8)


class Wedge(NamedTuple):
    """A segment in a bull's-eye. Points are (x, y) from its centre, with y downward."""

    segment: Segment
    outline: Array
    middle: Array
    colour: tuple[float, float, float]
    text: str

    @property
    def ink(self) -> str:
        """A colour for text on it."""
        return "black" if np.dot(self.colour, (0.3, 0.59, 0.11)) > 0.5 else "white"


def wedges(regional: Regional, values: Mapping[str, float], scale: Scale) -> Iterator[Wedge]:
    """As seen from the apex: the septum on the left, the anterior wall on top, the base outside."""
    colours = palette()
    for segment in regional.segments:
        (inner, outer), value = _RINGS[segment.level], values[segment.key]
        arc = direction_of(np.linspace(*segment.span_deg, 17))[:, ::-1]
        shade = GREY if segment.key in regional.unreliable else scale.shades(value)
        outline, middle = np.vstack([outer * arc, inner * arc[::-1]]), (inner + outer) / 2 * arc[8]
        yield Wedge(segment, outline, middle, tuple(colours[shade, :3]), number(value, scale))


def number(value: float, scale: Scale) -> str:
    """`value` to as many decimals as its scale deserves."""
    decimals = max(0, math.ceil(math.log10(25 / max(abs(scale.weak), abs(scale.strong)))))
    text = f"{value:z.{min(decimals, 2)}f}".replace("-", "−")
    return text if math.isfinite(value) else "–"


def painted_wall(regional: Regional, quantity: Quantity, shape: Shape) -> Array:
    """(t, z, y, x), as places in the `palette`: the moving wall in the colours of `quantity`.

    A strain is shown as it is at each point on each frame, and anything else by segment.
    """
    picture, scale = np.zeros(shape, np.uint8), Scale.of(regional, quantity)
    for z, lines in regional.lines.items():
        values = np.full((len(lines), RAYS), np.nan)
        for segment in regional.reliable:
            if z in segment.slices:
                rays = regional.rays_of(segment)
                values[:, rays] = regional.values[quantity.key][segment.key]
                if quantity.strain and quantity.unit == "%":
                    values[:, rays] = regional.local_strains[quantity.strain][z][:, rays]
        for frame in np.flatnonzero(np.isfinite(lines).all(axis=(1, 2, 3))):
            _paint(picture[frame, z], lines[frame], scale.shades(values[frame]))
    return picture


def _paint(plane: Array, lines: Array, shades: Array) -> None:
    """Dab the wall between the first and last of `lines` densely enough to leave no pixel out."""
    inner, _, outer = lines
    along = np.arange(0, RAYS, 0.6 / arcs_of(loops_of(lines)).max())
    across = np.linspace(0, 1, int(np.linalg.norm(outer - inner, axis=1).max() / 0.6) + 2)
    inner, outer = (
        np.interp(along, range(RAYS), it @ (1, 1j), period=RAYS) for it in (inner, outer)
    )
    points = inner + across[1:-1, None] * (outer - inner)
    y, x = np.rint([points.real, points.imag]).astype(int)
    seen = (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
    dabs = np.broadcast_to(shades[np.rint(along).astype(int) % RAYS], y.shape)
    plane[y[seen], x[seen]] = dabs[seen]
