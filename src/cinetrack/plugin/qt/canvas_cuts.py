"""Cutting lines over the canvas. As a layer they would be in the list, and take the selection."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QLineF, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from cinetrack.cine import Array
from cinetrack.plugin.qt.tile_grid import Cut, paint_text


class CanvasCuts(QWidget):
    """A clear sheet on the `canvas`.

    `on_canvas` takes (n, 2) points from the image's (y, x) to the canvas's, or gives None.
    """

    def __init__(self, canvas: QWidget, on_canvas: Callable[[Array], Array | None]) -> None:
        super().__init__(canvas)
        self._on_canvas = on_canvas
        self.cuts: Sequence[Cut] = ()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(canvas.size())
        canvas.installEventFilter(self)

    def show_cuts(self, cuts: Sequence[Cut]) -> None:
        if cuts is not self.cuts:
            self.cuts = cuts
            self.setVisible(bool(cuts))
            self.update()

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(event.size())
        return False

    def paintEvent(self, _event: Any) -> None:
        points = self._on_canvas(np.array([cut.ends for cut in self.cuts]).reshape(-1, 2))
        if points is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for cut, ends in zip(self.cuts, points.reshape(-1, 2, 2), strict=True):
                line = QLineF(*ends[np.argsort(ends[:, 0]), ::-1].ravel())
                painter.setOpacity(cut.opacity)
                # Dashes on a dark line show on blood and on lung, and pass for no outline.
                painter.setPen(QPen(QColor(0, 0, 0, 110), 1))
                painter.drawLine(line)
                painter.setPen(QPen(QColor(cut.colour), 1, Qt.PenStyle.DashLine))
                painter.drawLine(line)
                painter.setOpacity(1)
                paint_text(painter, cut.name, line.p1(), self.width())
