"""Pictures of a cine's planes for the screen: cropped, the usual way up, with smooth outlines."""

from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
import xxhash
from qtpy.QtCore import QPointF, QRect, QRectF, QSize
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF, QTransform

from cinetrack.cine import Array, Cine
from cinetrack.figures.look import smooth_lines
from cinetrack.figures.way_up import way_up
from cinetrack.heart import Roles
from cinetrack.labels import Box

#: Enough for a beat of a whole stack, so that playing draws each picture once.
_KEPT_BYTES = 2**26
#: A crop with more pixels a side than this is thinned out.
_FINEST = 768


class Look(NamedTuple):
    """How levels are shown, as an image layer has it. Without a `colormap` they are grey."""

    limits: tuple[float, ...]
    gamma: float = 1.0
    colormap: Any = None


class Pictures:
    """Of one `box` of a cine, in one `look`. `aspect` is their width over their height."""

    def __init__(self, cine: Cine, box: Box, look: Look) -> None:
        self.box, self.look, self._cine, self._way_up = box, look, cine, way_up(cine)
        sides = np.array([side.stop - side.start for side in box])
        self._step = -(-int(sides.max()) // _FINEST)
        height, width = sides * (cine.spacing_mm or (None, 1, 1))[1:]
        self.aspect = float(height / width if self._way_up.transpose else width / height)
        self._labels: Any = None
        self._roles: Roles = {}
        self._colormap: Any = None
        self._kept: OrderedDict[object, QPixmap] = OrderedDict()
        # From a pixel's (x, y) to its share of the picture's width and height.
        points = np.array([[0, 0], [0, 1], [1, 0]]) - [side.start for side in box]
        shown = self._way_up.shown_at(points, tuple(sides)) + 0.5
        origin, *ends = (shown / (sides[::-1] if self._way_up.transpose else sides))[:, ::-1]
        self._to_shares = QTransform(*np.ravel(ends - origin), *origin)

    def outline(self, labels: Any, roles: Roles, colormap: Any) -> None:
        """Draw these (t, z, y, x) `labels`, as they are whenever a picture is asked for."""
        if colormap is not self._colormap or roles != self._roles:
            self._kept.clear()
        self._labels, self._roles, self._colormap = labels, roles, colormap

    def placement(self, rect: QRect) -> QTransform:
        """From the cine's (x, y) to a picture that fills `rect`."""
        return self._to_shares * QTransform(rect.width(), 0, 0, rect.height(), rect.x(), rect.y())

    def of(self, frame: int, z: int, size: QSize) -> QPixmap:
        labels = None if self._labels is None else self._cropped(self._labels, frame, z)
        digest = None if labels is None else xxhash.xxh3_64_intdigest(labels.data)
        if (key := (frame, z, size.width(), digest)) not in self._kept:
            self._kept[key] = self._drawn(self._cropped(self._cine.data, frame, z), labels, size)
            while len(self._kept) > max(_KEPT_BYTES // (4 * size.width() * size.height()), 1):
                self._kept.popitem(last=False)
        return self._kept[key]

    def _cropped(self, data: Any, frame: int, z: int) -> Array:
        rows, columns = (slice(side.start, side.stop, self._step) for side in self.box)
        return np.ascontiguousarray(data[frame, z, rows, columns])

    def _drawn(self, plane: Array, labels: Array | None, size: QSize) -> QPixmap:
        colours = np.ascontiguousarray(self._way_up.turned(self._coloured(plane)))
        rows, columns, _ = colours.shape
        pixels, picture = colours.tobytes(), QPixmap(size)
        image = QImage(pixels, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        placement, corner = self.placement(picture.rect()), [side.start for side in self.box]
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawImage(QRectF(picture.rect()), image)
            for label, line in () if labels is None else smooth_lines(labels, self._roles):
                colour = QColor.fromRgbF(*map(float, self._colormap.map(label)[:3]))
                points = [QPointF(x, y) for y, x in (line * self._step + corner).tolist()]
                painter.setPen(QPen(colour, np.clip(size.width() / 100, 1.2, 2)))
                painter.drawPolyline(placement.map(QPolygonF(points)))
        return picture

    def _coloured(self, plane: Array) -> Array:
        """(y, x, 3), from 0 to 255."""
        (black, white), gamma, colormap = self.look
        shares = np.nan_to_num((plane.astype(float) - black) / (white - black)).clip(0, 1)
        levels = (255 * shares**gamma).round().astype(np.uint8)
        if plane.ndim == 3:
            return np.asarray(levels)
        ramp = np.linspace(0, 1, 256)
        table = np.c_[ramp, ramp, ramp] if colormap is None else colormap.map(ramp)[:, :3]
        return np.asarray((255 * table).round().astype(np.uint8)[levels])
