"""Tiles in rows, as large as they fit, with their captions, marks and cutting lines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from qtpy.QtCore import QEvent, QLineF, QPointF, QRect, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy, QToolTip, QWidget

from cinetrack.cine import Array
from cinetrack.plugin.qt.pictures import Pictures
from cinetrack.plugin.qt.plots import DOUBT_COLOUR

HERE_COLOUR = "#3fd0ff"
#: Smaller tiles show nothing, so more than fit at this size are scrolled.
_SMALLEST_PX = 64
_NARROWEST_PX, _LOWER_SHARE = 280, 0.2
_GAP_PX, _BADGE_PX, _TEXT_PX = 4, 15, 11
#: A line that is not drawn whole keeps this share of its length at each end.
_STUB = 0.12


class Cut(NamedTuple):
    """Where another plane cuts a tile's: `ends` (2, 2), as (y, x) in the image's pixels."""

    ends: Array
    colour: str
    opacity: float = 1.0
    is_whole: bool = True


@dataclass(frozen=True, eq=False)
class Tile:
    """One plane, and what is said of it."""

    pictures: Pictures
    frame: int
    z: int
    caption: str = ""
    #: How its outlines came about, in a word.
    origin: str = ""
    #: The slice's frame that most needs a look, which may be this one; None if none does.
    doubtful_frame: int | None = None
    #: Whether the canvas shows this slice, and whether on this very frame.
    is_slice_in_view: bool = False
    is_in_view: bool = False
    cuts: Sequence[Cut] = ()
    tooltip: str = ""
    #: The colour of its text.
    ink: str = "white"


class Hit(NamedTuple):
    """A place on a tile: `point` is (y, x) in the image's pixels."""

    tile: Tile
    point: tuple[float, float]
    is_on_badge: bool


Handler = Callable[[Hit], object]


class TileGrid(QWidget):
    """Cells in reading order. A cell is one tile, or several that stay side by side."""

    def __init__(self, pressed: Handler, double_clicked: Handler | None = None) -> None:
        super().__init__()
        self._pressed, self._double_clicked = pressed, double_clicked or pressed
        self.tiles: list[Tile] = []
        self._per_cell, self._aspect = 1, 1.0
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_cells(self, cells: Sequence[Sequence[Tile]]) -> None:
        self.tiles = [tile for cell in cells for tile in cell]
        self._per_cell = len(cells[0]) if cells else 1
        self._aspect = median([tile.pictures.aspect for tile in self.tiles] or [1.0])
        self._make_room()
        self.update()

    def rects(self, room: QSize | None = None) -> list[QRect]:
        """Where each of `tiles` is, or would be in so much `room`."""
        if not self.tiles:
            return []
        room = self.size() if room is None else room
        sizes = {columns: self._tile_size(columns, room) for columns in range(1, self._cells + 1)}
        columns, size = max(sizes.items(), key=lambda each: each[1].width())
        across, down = self._per_cell * (size.width() + 1) + self._gap, size.height() + _GAP_PX
        left = (room.width() - columns * across + self._gap) // 2
        rects = []
        for index, tile in enumerate(self.tiles):
            cell, part = divmod(index, self._per_cell)
            x = left + cell % columns * across + part * (size.width() + 1)
            # Long axes differ in shape, and none may be stretched.
            wider = tile.pictures.aspect / self._aspect
            own = math.ceil(size.width() * min(wider, 1)), math.ceil(size.height() / max(wider, 1))
            rects.append(QRect(x + (size.width() - own[0]) // 2, cell // columns * down, *own))
        return rects

    def hit(self, at: QPointF) -> Hit | None:
        for tile, rect in zip(self.tiles, self.rects(), strict=True):
            if QRectF(rect).contains(at):
                point = tile.pictures.placement(rect).inverted()[0].map(at)
                is_on_badge = tile.doubtful_frame is not None and _badge(rect).contains(at)
                return Hit(tile, (point.y(), point.x()), is_on_badge)
        return None

    def paintEvent(self, event: Any) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for tile, rect in zip(self.tiles, self.rects(), strict=True):
                if rect.intersects(event.rect()):
                    size = rect.size() * self.devicePixelRatioF()
                    painter.setClipRect(rect)
                    painter.drawPixmap(rect, tile.pictures.of(tile.frame, tile.z, size))
                    _paint_cuts(painter, tile, rect)
                    _paint_marks(painter, tile, rect)

    def mousePressEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (hit := self.hit(event.position())):
            self._pressed(hit)

    def mouseDoubleClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (hit := self.hit(event.position())):
            self._double_clicked(hit)

    def resizeEvent(self, _event: Any) -> None:
        self._make_room()

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            hit = self.hit(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), hit.tile.tooltip if hit else "", self)
            return True
        return bool(super().event(event))

    @property
    def _cells(self) -> int:
        return len(self.tiles) // self._per_cell

    @property
    def _gap(self) -> int:
        """Between cells. It is wider between pairs, so that they are seen as pairs."""
        return _GAP_PX * self._per_cell

    def _tile_size(self, columns: int, room: QSize) -> QSize:
        """The largest tile that fits in so many `columns` of cells."""
        aspect, rows = self._aspect, math.ceil(self._cells / columns)
        by_width = ((room.width() + self._gap) / columns - self._gap) / self._per_cell - 1
        by_height = ((room.height() + _GAP_PX) / rows - _GAP_PX) * aspect
        width = min(by_width, by_height)
        return QSize(max(int(width), 1), max(int(width / aspect), 1))

    def _make_room(self) -> None:
        columns = max(self.width() // (self._per_cell * (_SMALLEST_PX + 1) + self._gap), 1)
        rows = math.ceil(self._cells / columns)
        self.setMinimumHeight(round(rows * (_SMALLEST_PX / self._aspect + _GAP_PX)))


class TwoGrids(QWidget):
    """One grid that scrolls, over another that gets a share of the height and all that is spare."""

    def __init__(self, upper: TileGrid, lower: TileGrid) -> None:
        super().__init__()
        self._upper, self._lower, self._scroller = upper, lower, QScrollArea(self)
        self._scroller.setWidget(upper)
        self._scroller.setWidgetResizable(True)
        self._scroller.setFrameShape(QFrame.Shape.NoFrame)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        lower.setParent(self)
        self.setMinimumWidth(_NARROWEST_PX)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def arrange(self) -> None:
        width, top = self.width(), self.height()
        if self._lower.tiles:
            most = round(top * (1 - _LOWER_SHARE))
            rects = self._upper.rects(QSize(width, most))
            is_scrolled = not rects or self._upper.minimumHeight() > most
            top = most if is_scrolled else rects[-1].bottom() + _GAP_PX
        self._scroller.setGeometry(0, 0, width, top)
        self._lower.setGeometry(0, top + _GAP_PX, width, max(self.height() - top - _GAP_PX, 0))

    def scroll_to_slice(self) -> None:
        for tile, rect in zip(self._upper.tiles, self._upper.rects(), strict=True):
            if tile.is_slice_in_view:
                self._scroller.ensureVisible(0, rect.center().y(), 0, rect.height() // 2)

    def resizeEvent(self, _event: Any) -> None:
        self.arrange()


def _paint_text(painter: QPainter, text: str, colour: str, corner: QPointF, widest: int) -> None:
    """Small text that can be read on any image."""
    font = painter.font()
    font.setPixelSize(_TEXT_PX if widest > _SMALLEST_PX + 10 else _TEXT_PX - 2)
    painter.setFont(font)
    if text := painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, widest):
        width = painter.fontMetrics().horizontalAdvance(text) + 4
        box = QRectF(corner.x(), corner.y(), width, font.pixelSize() + 3)
        painter.fillRect(box, QColor(0, 0, 0, 140))
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def _badge(rect: QRect) -> QRectF:
    return QRectF(rect.right() - _BADGE_PX - 2, rect.top() + 3, _BADGE_PX, _BADGE_PX)


def _paint_cuts(painter: QPainter, tile: Tile, rect: QRect) -> None:
    placement = tile.pictures.placement(rect)
    for cut in tile.cuts:
        line = placement.map(QLineF(*cut.ends[:, ::-1].ravel()))
        painter.setOpacity(cut.opacity)
        painter.setPen(QPen(QColor(cut.colour), 1))
        for first, last in [(0, 1)] if cut.is_whole else [(0, _STUB), (1 - _STUB, 1)]:
            painter.drawLine(line.pointAt(first), line.pointAt(last))
    painter.setOpacity(1)


def _paint_marks(painter: QPainter, tile: Tile, rect: QRect) -> None:
    """Each mark differs from the others in its shape or its word, and not only in colour."""
    for text, top in (tile.caption, rect.top() + 2), (tile.origin, rect.bottom() - _TEXT_PX - 4):
        _paint_text(painter, text, tile.ink, QPointF(rect.left() + 2, top), rect.width() - 8)
    if tile.doubtful_frame is not None:
        is_here = tile.doubtful_frame == tile.frame
        painter.setPen(QPen(QColor(DOUBT_COLOUR), 1))
        painter.setBrush(QColor(DOUBT_COLOUR if is_here else "black"))
        painter.drawEllipse(_badge(rect))
        painter.setPen(QColor("black" if is_here else DOUBT_COLOUR))
        painter.drawText(_badge(rect), Qt.AlignmentFlag.AlignCenter, "?")
    if tile.is_slice_in_view:
        style = Qt.PenStyle.SolidLine if tile.is_in_view else Qt.PenStyle.DotLine
        painter.setPen(QPen(QColor(HERE_COLOUR), 5 if tile.is_in_view else 3, style))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(rect))
