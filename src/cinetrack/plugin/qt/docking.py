"""Room for a tall dock in the column where napari keeps its own."""

from typing import Any, cast

from qtpy.compat import isalive
from qtpy.QtCore import QEvent, QObject, QSize, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QLayout, QMainWindow

_LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
#: The dock's share of the window's width.
_WIDTH = 0.33


def keep_size(window: QMainWindow, size: QSize) -> None:
    """Put the window back to `size`, if its docks have pushed it out and now allow that."""
    if window.size() != size and not window.isMaximized():
        cast(QLayout, window.layout()).activate()
        window.resize(size)


class LeftColumn(QObject):
    """Makes tabs of the left column's docks while one more is shown there, and undoes that after.

    Make it before that dock is added. Three docks on each other would push the window off a small
    screen.
    """

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._dock: QDockWidget | None = None
        self._others: list[QDockWidget] = []
        self._width = 0
        self._make_tabs(None)
        window.installEventFilter(self)

    def follow(self, dock: QDockWidget) -> None:
        """Call it when `dock` is shown, hidden or moved. It waits until Qt has done that."""
        QTimer.singleShot(0, lambda: self._take(dock) if self._has(dock) else self._give_back())

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """The dock keeps its share of the width, where Qt would give the canvas all that is new."""
        if event.type() == QEvent.Type.Resize and event.size().width() != event.oldSize().width():
            QTimer.singleShot(0, self._give_share)
        return False

    def _make_tabs(self, dock: QDockWidget | None) -> None:
        if not self._others:
            others = filter(self._has, self._window.findChildren(QDockWidget))
            self._others = sorted((each for each in others if each is not dock), key=QDockWidget.y)
            self._width = max((each.width() for each in self._others), default=0)
            for each in self._others[1:]:
                self._window.tabifyDockWidget(self._others[0], each)

    def _take(self, dock: QDockWidget) -> None:
        self._make_tabs(dock)
        window = self._window
        if first := next(filter(self._has, self._others), None):
            window.tabifyDockWidget(first, dock)
        dock.raise_()
        self._dock = dock
        self._give_share()

    def _give_share(self) -> None:
        if self._dock is not None and self._has(self._dock):
            width = round(_WIDTH * self._window.width())
            self._window.resizeDocks([self._dock], [width], Qt.Orientation.Horizontal)

    def _give_back(self) -> None:
        others, self._others = list(filter(self._has, self._others)), []
        for each in others[1:]:
            self._window.addDockWidget(_LEFT, each, Qt.Orientation.Vertical)
        if others:
            self._window.resizeDocks(others[:1], [self._width], Qt.Orientation.Horizontal)

    def _has(self, dock: QDockWidget) -> bool:
        if not isalive(dock):  # type: ignore[no-untyped-call]
            return False
        is_docked = not dock.isHidden() and not dock.isFloating()
        return is_docked and self._window.dockWidgetArea(dock) == _LEFT
