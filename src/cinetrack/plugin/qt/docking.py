"""Room for a tall dock in the column where napari keeps its own."""

from typing import cast

from qtpy.compat import isalive
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QLayout, QMainWindow

_LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
#: The dock's share of the window's width and, where the layer list stays below it, of its height.
_WIDTH, _HEIGHT = 0.33, 0.75
#: A lower window has no room for the layer list below the dock.
_TALL_PX = 900


def keep_size(window: QMainWindow, size: QSize) -> None:
    """Put the window back to `size`, if its docks have pushed it out and now allow that."""
    if window.size() != size and not window.isMaximized():
        cast(QLayout, window.layout()).activate()
        window.resize(size)


class LeftColumn:
    """Makes tabs of the left column's docks while `dock` is shown there, and undoes that after."""

    def __init__(self, window: QMainWindow, dock: QDockWidget) -> None:
        self._window, self._dock = window, dock
        self._others: list[QDockWidget] = []
        self._width = 0

    def follow(self, is_shown: bool) -> None:
        """Qt is still showing or closing the dock, and must not be asked to move it meanwhile."""
        if not isalive(self._window):  # type: ignore[no-untyped-call]
            return
        size = self._window.size()
        QTimer.singleShot(0, lambda: self._take(size) if is_shown else self._give_back())

    def _take(self, size: QSize) -> None:
        window, dock = self._window, self._dock
        if self._others or not self._is_in_column(dock):
            return
        others = filter(self._is_in_column, window.findChildren(QDockWidget))
        self._others = sorted((each for each in others if each is not dock), key=QDockWidget.y)
        if not self._others:
            return
        first, self._width = self._others[0], self._others[0].width()
        is_tall = window.height() >= _TALL_PX
        for each in (dock,) if is_tall else (*self._others[1:], dock):
            window.tabifyDockWidget(first, each)
        dock.raise_()
        # For a moment the docks stood on each other, which may have pushed the window taller.
        keep_size(window, size)
        window.resizeDocks([dock], [round(_WIDTH * window.width())], Qt.Orientation.Horizontal)
        window.resizeDocks([dock], [round(_HEIGHT * window.height())], Qt.Orientation.Vertical)

    def _give_back(self) -> None:
        others, self._others = self._others, []
        others = list(filter(self._is_in_column, others))
        for each in others:
            self._window.addDockWidget(_LEFT, each, Qt.Orientation.Vertical)
        if others:
            self._window.resizeDocks(others[:1], [self._width], Qt.Orientation.Horizontal)

    def _is_in_column(self, dock: QDockWidget) -> bool:
        if not isalive(dock):  # type: ignore[no-untyped-call]
            return False
        is_docked = not dock.isHidden() and not dock.isFloating()
        return is_docked and self._window.dockWidgetArea(dock) == _LEFT
