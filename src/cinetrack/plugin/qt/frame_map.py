"""A map of every frame and slice: where the anchors are, and where the doubt is."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QWidget

from cinetrack import Anchors
from cinetrack.anchors import Place
from cinetrack.cine import Array
from cinetrack.tracking.along import turned
from cinetrack.tracking.params import Along
from cinetrack.tracking.result import DOUBTFUL

_SURE, _UNSURE, _DOUBTFUL = (70, 80, 96), (140, 128, 80), (245, 196, 0)
_ROW_PX, _LEAST_PX, _MOST_PX = 10, 20, 110
_SNAP_PX = 3


class FrameMap(QWidget):
    """The axis that was tracked along runs across, and the other down.

    A click calls `go_to(frame, slice)`.
    """

    def __init__(self, go_to: Callable[[int, int], None]) -> None:
        super().__init__()
        self._go_to = go_to
        self._colours = np.zeros((1, 1, 3), np.uint8)
        self._anchored: list[Place] = []
        self._automatic: set[Place] = set()
        self._here: Place = (0, 0)
        self._along: Along | None = None
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_run(self, doubt: Array, anchors: Anchors, along: Along | None) -> None:
        self._along, doubt = along, turned(doubt, along)
        across, down = self._turned("frames", "slices")
        self.setToolTip(f"{across.capitalize()} run across and {down} down. Click to go there.")
        share = np.clip(doubt.T / DOUBTFUL, 0, 1)[..., None] ** 2
        shades = (1 - share) * _SURE + share * _UNSURE
        colours = np.where(doubt.T[..., None] > DOUBTFUL, _DOUBTFUL, shades)
        self._colours = np.ascontiguousarray(colours, np.uint8)
        self._anchored = list(anchors.planes)
        self._automatic = {place for place, plane in anchors.planes.items() if not plane.by_hand}
        self.setFixedHeight(min(max(_ROW_PX * len(colours), _LEAST_PX), _MOST_PX))
        self.update()

    def show_place(self, frame: int, z: int) -> None:
        self._here = frame, z
        self.update()

    def cell(self, frame: int, z: int) -> QRectF:
        (rows, columns, _), (column, row) = self._colours.shape, self._turned(frame, z)
        width, height = self.width() / columns, self.height() / rows
        return QRectF(column * width, row * height, width, height)

    def paintEvent(self, _event: Any) -> None:
        rows, columns, _ = self._colours.shape
        pixels = self._colours.tobytes()
        painter = QPainter(self)
        painter.drawImage(
            self.rect(), QImage(pixels, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index in self._anchored:
            is_hollow = index in self._automatic
            painter.setPen(QColor("white" if is_hollow else "black"))
            painter.setBrush(QColor("black" if is_hollow else "white"))
            painter.drawEllipse(self.cell(*index).center(), 3, 3)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor("#3fd0ff"), 2))
        painter.drawRect(self.cell(*self._here))
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        self._go_to(*self._plane_at(event.position()))

    def mouseMoveEvent(self, event: Any) -> None:
        self.mousePressEvent(event)

    def _plane_at(self, point: QPointF) -> Place:
        # In a long video a frame is narrower than a pixel, and an anchor could not be hit.
        for index in self._anchored:
            if (self.cell(*index).center() - point).manhattanLength() <= _SNAP_PX:
                return index
        rows, columns, _ = self._colours.shape
        x, y = point.x() / self.width() * columns, point.y() / self.height() * rows
        return self._turned(min(max(int(x), 0), columns - 1), min(max(int(y), 0), rows - 1))

    def _turned(self, frame: Any, z: Any) -> tuple[Any, Any]:
        """(across, down) of a plane, or the plane at (across, down)."""
        return (z, frame) if self._along == "slices" else (frame, z)
