"""The report's pictures: every slice of a stack on two frames, or one slice over time."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from cinetrack.analysis.measuring.measurements import Measurements
from cinetrack.anchors import Place
from cinetrack.axes.patient import runs_to_apex
from cinetrack.case import Case
from cinetrack.cine import Array, Cine
from cinetrack.figures.report.charts import time_scale
from cinetrack.figures.report.origins import origin_of_plane
from cinetrack.figures.report.paper import GREY, MARGIN, TEXT_WIDTH, Paper
from cinetrack.figures.tiles import DOUBTFUL_COLOUR, Tiles, outlined_slices
from cinetrack.labels import spread
from cinetrack.tracking.result import DOUBTFUL, TrackResult

_ACROSS, _TILE_PX = 4, 260
# In inches.
_GAP, _CAPTION = 0.05, 0.15
_PITCH = (TEXT_WIDTH + _GAP) / _ACROSS


def draw_pictures(
    paper: Paper,
    found: Measurements,
    labels: Any,
    cine: Cine | None,
    *,
    title: str | None = None,
    rows_of_one_slice: int = 2,
) -> None:
    usual_title, blocks = _arranged(found, rows_of_one_slice * _ACROSS)
    planes = [plane for block in blocks for row in block for plane in row]
    frames, slices = (sorted(set(axis)) for axis in zip(*planes, strict=True))
    tiles = Tiles(found, labels, cine, frames, slices, (_TILE_PX, _TILE_PX))
    inch = (_PITCH - _GAP) / _TILE_PX
    row_height = tiles.size[1] * inch + _CAPTION + _GAP
    paper.heading(title or usual_title, len(blocks[0]) * row_height + 0.3)
    key = ["Orange boxes need a look."] * bool(found.doubtful_frames)
    key += ["Dots are the hinges and the apex."] * bool(getattr(labels, "landmarks", None))
    key += ["White lines part the segments."] * bool(found.regional)
    key += ["Letters give the patient's sides." if tiles.sides else "Shown as stored."]
    paper.paragraph(" ".join(key), 6.5, color=GREY)
    paper.top += _GAP
    for block in blocks:
        paper.make_room(len(block) * row_height)
        for row in block:
            for column, plane in enumerate(row):
                corner = MARGIN + column * _PITCH, paper.top + _CAPTION
                caption = _caption(found, plane, of_stack=len(slices) > 1)
                paper.text(corner[0], corner[1] - 0.04, caption, 6.5, fit=_PITCH - _GAP)
                place = Affine2D().translate(0.5, 0.5).scale(inch).translate(*corner)
                _draw_tile(paper, place, tiles, plane, found, labels)
            paper.top += row_height
        paper.top += _GAP * (len(block) > 1)


def _arranged(found: Measurements, frames_of_one_slice: int) -> tuple[str, list[list[list[Place]]]]:
    """A title, and blocks of rows of planes. A block stays together on a page."""
    count, depth = found.geometry.shape[:2]
    outlined = np.unique(found.region_records.records["frame"])
    slices = outlined_slices(found, depth)
    phases = [frame for frame in (found.end_diastole, found.end_systole) if frame is not None]
    if len(slices) == 1:
        even = np.array(spread(outlined, frames_of_one_slice))
        frames = sorted({*phases, *np.delete(even, [abs(even - at).argmin() for at in phases])})
        title, rows = "Outlines", [[(frame, slices[0]) for frame in frames]]
    else:
        # Of a heart, the slices beyond the outlines show whether they end where they should.
        slices, lags = list(range(depth)) if phases else slices, found.region_records.lags
        if phases and runs_to_apex(found.geometry) is False:
            slices.reverse()
        frames = list(dict.fromkeys(phases or spread(outlined, 2)))
        rows = [[((frame + lags.get(z, 0)) % count, z) for z in slices] for frame in frames]
        title = "Every slice" if phases else "Every outlined slice"
        title += " at end diastole and end systole" * (len(set(phases)) == 2)
    starts = range(0, len(rows[0]), _ACROSS)
    return title, [[row[start : start + _ACROSS] for row in rows] for start in starts]


def _caption(found: Measurements, plane: Place, *, of_stack: bool) -> str:
    (frame, z), count, scale = plane, found.geometry.shape[0], time_scale(found.geometry)
    in_step = (frame - found.region_records.lags.get(z, 0)) % count
    phase = {found.end_systole: "ES, ", found.end_diastole: "ED, "}.get(in_step, "")
    when = f"{phase}frame {frame}"
    if of_stack:
        return f"Slice {z}" + f" · {when}" * (count > 1)
    return when[0].upper() + when[1:] + (f" · {frame * scale[0]:.0f} {scale[1]}" if scale else "")


def _draw_tile(
    paper: Paper, place: Affine2D, tiles: Tiles, plane: Place, found: Measurements, labels: Any
) -> None:
    """`place` takes the tile's pixels, as (x, y), to the paper's inches."""
    page, to_page, (width, height) = paper.page, place + paper.inches, tiles.size
    picture, lines = tiles.apart(*plane)
    box = TransformedBbox(Bbox.from_bounds(-0.5, -0.5, width, height), to_page)
    page.add_artist(BboxImage(box, data=picture))

    def draw(lines: list[Array], colours: Any, thickness: float) -> None:
        style: dict[str, Any] = {"transform": to_page, "clip_box": box}
        page.add_artist(LineCollection(lines, colors=colours, linewidths=thickness, **style))

    def write(x: float, y: float, words: str, size: float, **style: Any) -> None:
        left, top = place.transform((x, y))
        style = {"va": "center", "ha": "center", **style}
        paper.text(left, top, words, size, **style)

    backing = {"fc": "black", "alpha": 0.55, "pad": 0.8, "lw": 0}
    draw([line.points for line in lines], [line.colour for line in lines], 0.7)
    (frame, z), wall = plane, found.regional
    if wall and z in wall.lines and not np.isnan(wall.lines[z][frame]).any():
        draw(list(tiles.place_of(wall.borders_on(z)[frame])), "white", 0.4)
        for segment, places in wall.middles_on(z).items():
            x, y = np.clip(tiles.place_of(places[frame]), 6, (width - 6, height - 6))
            write(x, y, segment.mark, 4.5, color="yellow", bbox=backing)
    if isinstance(labels, Case) and labels.landmarks:
        points = np.array([path[frame] for path in labels.landmarks.paths.values()])
        dots = Line2D(*tiles.place_of(points).T, ls="", marker="o", ms=2.5, mfc="yellow", mew=0)
        page.add_artist(dots).set(transform=to_page, clip_box=box)
    on_dark = {"color": "white", "bbox": backing}
    for letters, (x, y) in tiles.letters(inset=11):
        write(x, y, letters, 5, **on_dark)
    if isinstance(labels, TrackResult):
        if origin := origin_of_plane(labels, plane):
            write(3, 3, origin, 5.5, va="top", ha="left", **on_dark)
        if labels.doubt[plane] > DOUBTFUL:
            edge = Rectangle((-0.5, -0.5), width, height, fill=False, ec=DOUBTFUL_COLOUR, lw=1.8)
            page.add_artist(edge).set_transform(to_page)
