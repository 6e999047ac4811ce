"""A bull's-eye whose segments can be clicked."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from cinetrack.analysis.measuring.regional.segments import Segment
from cinetrack.figures.bullseye import FIRST_SHADE, SIDES, Scale, Wedge, number, palette

_HEIGHT_PX, _MARGIN_PX, _BAR_PX = 264, 16, 44


class Bullseye(QWidget):
    """Wedges beside their colour scale. A click on one calls `choose(segment)`."""

    def __init__(self, choose: Callable[[Segment], None]) -> None:
        super().__init__()
        self.wedges: list[Wedge] = []
        self._choose, self._scale, self._theme = choose, Scale(0, 1), "dark"
        self._chosen: Segment | None = None
        self._named = False
        self.setFixedHeight(_HEIGHT_PX)
        self.setMouseTracking(True)

    def show_wedges(
        self, wedges: Iterable[Wedge], scale: Scale, chosen: Segment | None, named: bool, theme: str
    ) -> None:
        """The sides are labelled only if the segments are `named`."""
        self.wedges, self._scale, self._chosen = list(wedges), scale, chosen
        self._named, self._theme = named, theme
        self.update()

    def place_of(self, point: Any) -> QPointF:
        """Where a point (x, y) of the bull's-eye lies in the widget."""
        width, height = self.width() - _BAR_PX, self.height()
        radius = min(width, height) / 2 - _MARGIN_PX
        return QPointF(width / 2 + radius * point[0], height / 2 + radius * point[1])

    def paintEvent(self, _: Any) -> None:
        theme, painter = get_theme(self._theme), QPainter(self)
        ink, paper = QColor(theme.text.as_hex()), QColor(theme.background.as_hex())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setOpacity(1 if self.isEnabled() else 0.35)
        for wedge in sorted(self.wedges, key=lambda wedge: wedge.segment == self._chosen):
            is_chosen = wedge.segment == self._chosen
            painter.setPen(QPen(ink, 3) if is_chosen else QPen(paper, 1.5))
            painter.setBrush(QColor.fromRgbF(*wedge.colour))
            painter.drawPolygon(self._polygon(wedge))
            painter.setPen(QColor(wedge.ink))
            _write(painter, self.place_of(wedge.middle), wedge.text)
        painter.setPen(ink)
        for angle, side in SIDES.items() if self._named else ():
            outward = np.array([np.sin(np.radians(angle)), -np.cos(np.radians(angle))])
            turn = 0 if angle == 180 else angle
            _write(painter, self.place_of(outward) + QPointF(*(9 * outward)), side, turn)
        self._paint_scale(painter)
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        if wedge := self._wedge_at(event.position()):
            self._choose(wedge.segment)

    def mouseMoveEvent(self, event: Any) -> None:
        wedge = self._wedge_at(event.position())
        self.setToolTip(wedge.segment.title if wedge else "")
        self.setCursor(Qt.CursorShape.PointingHandCursor if wedge else Qt.CursorShape.ArrowCursor)

    def _paint_scale(self, painter: QPainter) -> None:
        shades, middle = palette()[FIRST_SHADE:], self.width() - _BAR_PX / 2
        top, step = 3 * _MARGIN_PX, (self.height() - 6 * _MARGIN_PX) / len(shades)
        for row, shade in enumerate(shades[::-1]):
            painter.fillRect(
                QRectF(middle - 5, top + row * step, 10, step + 1), QColor.fromRgbF(*shade)
            )
        for y, value in (
            (top - 10, self._scale.strong),
            (self.height() - top + 10, self._scale.weak),
        ):
            _write(painter, QPointF(middle, y), number(value, self._scale))

    def _polygon(self, wedge: Wedge) -> QPolygonF:
        return QPolygonF([self.place_of(point) for point in wedge.outline])

    def _wedge_at(self, place: QPointF) -> Wedge | None:
        rule = Qt.FillRule.OddEvenFill
        return next(
            (it for it in self.wedges if self._polygon(it).containsPoint(place, rule)), None
        )


def _write(painter: QPainter, middle: QPointF, text: str, turn_deg: float = 0) -> None:
    painter.save()
    painter.translate(middle)
    painter.rotate(turn_deg)
    painter.drawText(QRectF(-50, -12, 100, 24), Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()
