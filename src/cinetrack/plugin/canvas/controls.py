"""The canvas's buttons, and the way of its keys from our docks to it."""

from typing import TYPE_CHECKING, Any
from weakref import proxy

from qtpy.compat import isalive
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QTextEdit,
    QWidget,
)

from cinetrack.plugin.workspace.axes import axes_of

if TYPE_CHECKING:
    from cinetrack.plugin.canvas.canvas import Canvas

_KEYS = "Space plays and pauses. ← and → go through the frames, ↑ and ↓ through the slices."
_PACES = {True: "Plays in real time.", False: "The frame time is unknown, or too long to wait for."}
_KEY = Qt.Key
_FRAME_KEYS, _SLICE_KEYS = (
    (_KEY.Key_Left, _KEY.Key_Right, _KEY.Key_Space),
    (_KEY.Key_Up, _KEY.Key_Down),
)
_TYPED_IN = (QLineEdit, QAbstractSpinBox, QTextEdit, QPlainTextEdit)


class Controls(QWidget):
    """A few buttons in the corner of napari's canvas."""

    def __init__(self, canvas: "Canvas", qt_viewer: Any) -> None:
        picture = qt_viewer.canvas.native
        super().__init__(picture)
        self._canvas, self._picture = canvas, picture
        # The viewer must not be kept alive from here.
        self._naparis_sliders = proxy(qt_viewer.dims)
        self._paced: tuple[Any, ...] = ()
        self.setStyleSheet("Controls { background: transparent }")
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(6, 0, 0, 6)
        self._row.setSpacing(4)
        self.play = self._button("", canvas.play_or_pause, "")
        self.zoom = self._button("Zoom", canvas.zoom_to_outlines, "Zoom to the outlines")
        self.fill = self._button("Fill", self._fill, "Show filled labels in place of lines")
        self.fill.setCheckable(True)
        self._keys = _KeysToCanvas(self, canvas, picture)
        picture.installEventFilter(self)

    def follow(self) -> None:
        if not isalive(self):  # type: ignore[no-untyped-call]
            return
        canvas = self._canvas
        self.setVisible(bool(canvas.views))
        rate, is_real = canvas.pace
        pace = "" if is_real else f" at {rate:g}/s"
        self.play.setText(("Pause" if canvas.is_playing else "Play") + pace)
        self.play.setFixedWidth(self.fontMetrics().horizontalAdvance(f"Pause{pace}") + 20)
        self.play.setToolTip(f"{_PACES[is_real]}\n{_KEYS}")
        self.play.setVisible(canvas.sliders.counts[0] > 1)
        self._pace_napari(rate)
        self.fill.setChecked(canvas.filled)
        for button in self.zoom, self.fill:
            button.setVisible(canvas.has_lines)
        self._row.activate()
        self.adjustSize()
        self._place()

    def stop_napari(self) -> bool:
        """Stop napari's own playing, and give whether it played."""
        was_playing: bool = self._naparis_sliders._animation_thread.isRunning()
        self._naparis_sliders.stop()
        return was_playing

    def _pace_napari(self, rate: float) -> None:
        """The time slider's own button plays at that rate too, in this window alone."""
        sliders, image = self._naparis_sliders.slider_widgets, self._canvas.sliders.image
        if self._canvas.sliders.counts[0] > 1 and len(sliders) >= image.ndim:
            slider = sliders[axes_of(image).order.index("T") - image.ndim]
            # A rate that the user sets there stands until the pace changes.
            if self._paced != (id(slider), rate):
                slider.fps, self._paced = rate, (id(slider), rate)
        if self._canvas.is_playing:
            self.stop_napari()

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        elif event.type() == QEvent.Type.MouseButtonPress:
            # A stroke or a click must land on one frame.
            self._canvas.pause()
        return False

    def _place(self) -> None:
        self.move(0, self._picture.height() - self.height())

    def _fill(self) -> None:
        self._canvas.filled = self.fill.isChecked()

    def _button(self, text: str, action: Any, tooltip: str) -> QPushButton:
        button = QPushButton(text, self)
        button.setToolTip(tooltip)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(lambda _=False: action())
        self._row.addWidget(button)
        return button


class _KeysToCanvas(QObject):
    """A button or a menu that was clicked keeps the focus, and would take the arrows and Space.

    They stay with a field that is typed in, and with a control that was reached by Tab.
    """

    def __init__(self, parent: QWidget, canvas: "Canvas", picture: QWidget) -> None:
        super().__init__(parent)
        self._canvas, self._picture = canvas, picture
        self._is_tabbing = False
        app: Any = QApplication.instance()
        app.focusChanged.connect(self._follow_focus)
        self._follow_focus(None, app.focusWidget())

    def _follow_focus(self, _before: Any, focused: Any) -> None:
        if focused is not None:
            focused.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        kind = event.type()
        if kind == QEvent.Type.MouseButtonPress:
            self._is_tabbing = False
        elif kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
            self._is_tabbing |= event.key() in (_KEY.Key_Tab, _KEY.Key_Backtab)
            if self._is_ours(watched, event.key()):
                QApplication.sendEvent(self._picture, event)
                return True
        return False

    def _is_ours(self, focused: QWidget, key: int) -> bool:
        is_list = isinstance(focused, QAbstractItemView)
        return (
            key in (_FRAME_KEYS if is_list else _FRAME_KEYS + _SLICE_KEYS)
            and not (self._is_tabbing or isinstance(focused, _TYPED_IN))
            and any(
                isalive(view) and view.parent().isAncestorOf(focused)  # type: ignore[no-untyped-call]
                for view in self._canvas.views
            )
        )
