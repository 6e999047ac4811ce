"""Asking a person, and never a script, before a window with unsaved work closes."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QMessageBox


class QuitGuard(QObject):
    """`unsaved` gives the names of what is unsaved, and is called before every closing."""

    def __init__(self, window: Any, unsaved: Callable[[], list[str]]) -> None:
        super().__init__(window)
        self._unsaved = unsaved
        window.installEventFilter(self)

    def eventFilter(self, window: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        # Only the window system's events are spontaneous, never those of `viewer.close()`.
        if (names := self._unsaved()) and event.spontaneous() and not agrees_to_quit(window, names):
            event.ignore()
            return True
        return False


def agrees_to_quit(window: Any, names: list[str]) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(window)
    box.setWindowTitle("Unsaved outlines")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(
        f"Not saved: {', '.join(names)}.\n\nIf you close now, the widgets will offer to restore "
        "this work when its images are opened again."
    )
    box.setStandardButtons(buttons.Close | buttons.Cancel)
    box.setDefaultButton(buttons.Cancel)
    return bool(box.exec() == buttons.Close)
