"""A clear sheet over the canvas, on which a tool is seen and dragged."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from cinetrack.cine import Array

_LEFT = Qt.MouseButton.LeftButton


class Line(NamedTuple):
    """`points` (n, 2) are (y, x) on the canvas."""

    points: Array
    colour: QColor
    width: float = 1.5


class Tool(Protocol):
    """Points are (y, x) on the canvas."""

    def press(self, point: Array) -> bool:
        """Whether this begins a drag of the tool. Any other is the canvas's own."""

    def drag(self, point: Array) -> None: ...

    def release(self) -> None: ...

    def escape(self) -> None: ...

    def put_down(self) -> None: ...

    def lines(self, point: Array) -> Sequence[Line]:
        """What to show while the mouse is at `point`."""


class Sketch(QWidget):
    """Gives a `tool` the left button's drags, except while Space is held to pan.

    Clicks, keys and the wheel still reach the canvas.
    """

    def __init__(self, canvas: QWidget, tool: Tool) -> None:
        super().__init__(canvas)
        self._canvas, self.tool = canvas, tool
        self._point: Array | None = None
        self._is_dragging = self._is_panning = False
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(canvas.size())
        # The window hears the keys wherever the focus is.
        self._watched = [canvas, cast(QWidget, canvas.window()).windowHandle() or canvas]
        for watched in self._watched:
            watched.installEventFilter(self)
        canvas.setFocus()
        self.show()

    def remove(self) -> None:
        for watched in self._watched:
            watched.removeEventFilter(self)
        self.hide()
        self.deleteLater()

    def eventFilter(self, watched: Any, event: Any) -> bool:
        kind, kinds = event.type(), QEvent.Type
        if kind in (kinds.KeyPress, kinds.KeyRelease):
            if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
                self._is_panning = kind == kinds.KeyPress
            if (event.key(), kind, watched) == (Qt.Key.Key_Escape, kinds.KeyPress, self._canvas):
                self.tool.escape()
        elif watched is not self._canvas:
            return False
        elif kind == kinds.Resize:
            self.resize(event.size())
        elif kind == kinds.FocusOut:
            self._is_panning = False
        elif kind == kinds.Leave and not self._is_dragging:
            self._point = None
        elif kind == kinds.MouseMove:
            point = self._follow(event)
            if self._is_dragging:
                self.tool.drag(point)
                self.update()
                return True
        elif (
            kind in (kinds.MouseButtonPress, kinds.MouseButtonDblClick) and event.button() == _LEFT
        ):
            self._is_dragging = not self._is_panning and self.tool.press(self._follow(event))
            # Two quick strokes are no call to zoom.
            return self._is_dragging and kind == kinds.MouseButtonDblClick
        elif kind == kinds.MouseButtonRelease and event.button() == _LEFT and self._is_dragging:
            self._is_dragging = False
            self.tool.drag(self._follow(event))
            self.tool.release()
            # The result is shown sooner without the tool, which is back with the next move.
            self._point = None
        else:
            return False
        self.update()
        return False

    def paintEvent(self, _event: Any) -> None:
        lines = [] if self._point is None or self._is_panning else self.tool.lines(self._point)
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for points, colour, width in lines:
            polygon = QPolygonF([QPointF(x, y) for y, x in points.tolist()])
            # The dark edge keeps a line visible on bright blood.
            for pen in QPen(QColor(0, 0, 0, 190), width + 1.5), QPen(colour, width):
                painter.setPen(pen)
                painter.drawPolyline(polygon)
        painter.end()

    def _follow(self, event: Any) -> Array:
        self._point = np.array([event.position().y(), event.position().x()])
        return self._point
