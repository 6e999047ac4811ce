"""A plot over the frames that follows the time slider, its legend, and a table."""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
)

from cinetrack.plugin.qt.controls import Paragraph

# pyqtgraph uses whichever Qt binding is already loaded, so qtpy has to choose first.
import pyqtgraph  # isort: skip

DOUBT_COLOUR = "#f5c400"
_CURSOR_COLOUR = "#8a93a0"
_LONGEST_NAME = 36
#: The left axis has room for its title and three digits, and grows for more.
_AXIS_PX, _DIGITS = 48, 3


class FramePlot(pyqtgraph.PlotWidget):  # type: ignore[misc]
    """Curves over the frames, with a line at the frame in view. A click calls `go_to(frame)`."""

    def __init__(self, go_to: Callable[[int], None], height: int) -> None:
        super().__init__(enableMenu=False)
        self._go_to, self._frames = go_to, 1
        self._cursor = pyqtgraph.InfiniteLine(0, pen=pyqtgraph.mkPen(_CURSOR_COLOUR, width=2))
        self.ink = "w"
        self.setFixedHeight(height)
        self.setMouseEnabled(False, False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hideButtons()
        self.getAxis("left").enableAutoSIPrefix(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.getAxis("left").setStyle(maxTickLevel=1)

    @property
    def frame(self) -> int:
        return int(self._cursor.value())

    def start(self, frames: int, title: str, theme_name: str) -> None:
        """Clear the plot. `title` is taken as HTML, so it must not be a user's text."""
        theme = get_theme(theme_name)
        self._frames, self.ink = frames, theme.text.as_hex()
        self.clear()
        self.getAxis("left").setWidth(_AXIS_PX)
        self.setBackground(theme.background.as_hex())
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(self.ink)
            self.getAxis(side).setTextPen(self.ink)
        self.setLabel("left", title, color=self.ink)
        self.getAxis("left").resizeEvent()  # Centres the new title.
        self.setXRange(0, max(frames - 1, 1), padding=0.03)
        self.addItem(self._cursor, ignoreBounds=True)

    def add_curve(
        self,
        values: Any,
        colour: Any,
        marked: Sequence[int] = (),
        width: int = 2,
        dots: bool = True,
    ) -> None:
        """A value a frame, NaN where there is none, with dots on the `marked` frames."""
        values = np.asarray(values, float)
        pen = pyqtgraph.mkPen(colour, width=width)
        known = np.isfinite(values)
        if not known.any():
            return
        axis, more = self.getAxis("left"), len(f"{np.abs(values[known]).max():.0f}") - _DIGITS
        wide = _AXIS_PX + self.fontMetrics().horizontalAdvance("0" * more)
        axis.setWidth(max(axis.fixedWidth, wide))
        # A value between two gaps makes no line.
        symbols = _dots(colour, 5, rim=None) if dots and not known.all() else {}
        self.plot(values, pen=pen, connect="finite", antialias=True, **symbols)
        if marked := [frame for frame in marked if known[frame]]:
            # The rim tells them from a yellow label's curve.
            self.plot(marked, values[marked], pen=None, **_dots(DOUBT_COLOUR, 7, rim=self.ink))

    def add_mark(self, frame: int, text: str) -> None:
        pen = pyqtgraph.mkPen(self.ink, style=Qt.PenStyle.DotLine)
        options = {"position": 0.93, "color": self.ink}
        self.addItem(
            pyqtgraph.InfiniteLine(frame, pen=pen, label=text, labelOpts=options), ignoreBounds=True
        )

    def add_phases(self, diastole: int | None, systole: int | None) -> None:
        for frame, text in (diastole, "ED"), (systole, "ES"):
            if frame is not None:
                self.add_mark(frame, f"{text} {frame}")

    def show_frame(self, frame: int) -> None:
        self._cursor.setValue(frame)

    def mousePressEvent(self, event: Any) -> None:
        place = self.getViewBox().mapSceneToView(self.mapToScene(event.position().toPoint()))
        self._go_to(min(max(round(place.x()), 0), self._frames - 1))

    def mouseMoveEvent(self, event: Any) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def _dots(colour: Any, size: int, rim: str | None) -> dict[str, Any]:
    return {"symbol": "o", "symbolSize": size, "symbolBrush": colour, "symbolPen": rim}


class Legend(Paragraph):
    """Names beside their colours."""

    def show_entries(self, entries: Iterable[tuple[str, str]]) -> None:
        """Each entry is a colour and a name, which may be a user's text."""
        self.native.setTextFormat(Qt.TextFormat.RichText)
        spans = (
            f'<span style="color: {colour}">●</span>&nbsp;'
            + html.escape(name[:_LONGEST_NAME]).replace(" ", "&nbsp;")
            for colour, name in entries
        )
        self.say("&nbsp; ".join(spans))


class TextTable(QTableWidget):
    """A read-only table that is as tall as its rows, so that only the dock scrolls."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrap(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._rows = cast(QHeaderView, self.verticalHeader())
        self._columns = cast(QHeaderView, self.horizontalHeader())
        self._rows.hide()
        self._rows.setMinimumSectionSize(1)

    def show_rows(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """An empty `header` is not shown."""
        rows = list(rows)
        self.setRowCount(len(rows))
        self.setColumnCount(len(rows[0]) if rows else 0)
        self.setHorizontalHeaderLabels(header)
        for number, cells in enumerate(rows):
            for column, text in enumerate(cells):
                self.setItem(number, column, QTableWidgetItem(text))
        self._rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        self._columns.setVisible(bool(header))
        self._columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        if rows:
            self._columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        top = self._columns.sizeHint().height() if header else 0
        self.setFixedHeight(top + self._rows.length() + 2 * self.frameWidth() + 2)
        self.setHidden(not rows)
