"""Small pieces of interface that the widgets share."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from magicgui.widgets import ComboBox, Container, Label, PushButton, Widget
from qtpy.compat import isalive
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QTabBar,
    QWidget,
)
from superqt import QCollapsible

from cinetrack import CinetrackError

Entries = Sequence[tuple[str, Any]]

# Readable on both napari's dark and its light theme.
_ERROR_STYLE = "border-left: 3px solid #e5484d; padding-left: 6px;"
_WIDEST_LABEL, _TALLEST_FOOTER = 150, 170
_UNLIMITED_PX = 2**24 - 1


class Paragraph(Label):
    """A wrapped paragraph that is hidden while empty. Its text is never taken for HTML."""

    def __init__(self, text: str = "", *, bold: bool = False) -> None:
        super().__init__()
        self._style = "font-weight: bold;" if bold else ""
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.native.installEventFilter(_FitsItsText(self.native))
        #: Told of each text, and of whether it is an error.
        self.on_say: Callable[[str, bool], None] = lambda *_: None
        self.say(text)

    def say(self, text: str, *, error: bool = False) -> None:
        self.value = text
        if (style := _ERROR_STYLE if error else self._style) != self.native.styleSheet():
            self.native.setStyleSheet(style)
        self.native.setHidden(not text)
        _fit_height(self.native)
        self.on_say(text, error)


class Column(Container[Widget]):
    """Widgets one below the other, with no margins and no labels. Plain Qt widgets will do too."""

    def __init__(self, *widgets: Any) -> None:
        super().__init__(widgets=[it for it in widgets if isinstance(it, Widget)], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        for position, widget in enumerate(widgets):
            if not isinstance(widget, Widget):
                self.native.layout().insertWidget(position, widget)


class Scroller(QScrollArea):
    """A column that scrolls where there is no room for it."""

    def __init__(self, column: Column) -> None:
        super().__init__()
        self.column = column
        column.margins = (4, 4, 6, 4)
        column.native.layout().addStretch()
        self.setWidget(column.native)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)


class Footer(Scroller):
    """Messages under a widget's controls: as high as they need, so that no control moves."""

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self.setStyleSheet("Footer { border-top: 1px solid grey; }")

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            needed = self.column.native.minimumSizeHint().height() + 2 * self.frameWidth()
            self.setFixedHeight(min(needed, _TALLEST_FOOTER))
        return super().eventFilter(watched, event)


class Folded(Column):
    """Widgets under a heading that opens and closes them. It starts closed."""

    def __init__(self, title: str, widgets: Sequence[Widget]) -> None:
        self.body = Column(*widgets)
        self.fold = QCollapsible(title)
        # The arrows take the palette's colour, which napari's themes do not set.
        palette = self.fold.palette()
        palette.setColor(QPalette.ColorRole.WindowText, QColor("grey"))
        self.fold.setPalette(palette)
        self.fold.setExpandedIcon("▼")
        self.fold.setCollapsedIcon("▶")
        self.fold.setDuration(0)
        self.fold.setContent(self.body.native)
        self.fold.toggled.connect(self._fit)
        self.fold.toggleButton().setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.fold.toggleButton().setStyleSheet("background: transparent; text-align: left;")
        cast(QLayout, self.fold.layout()).setContentsMargins(0, 0, 0, 0)
        super().__init__(self.fold)
        self.body.native.hide()

    @property
    def is_open(self) -> bool:
        return self.fold.isExpanded()

    @is_open.setter
    def is_open(self, is_open: bool) -> None:
        (self.fold.expand if is_open else self.fold.collapse)(animate=False)

    def _fit(self, is_open: bool) -> None:
        """The fold fixes the height that its content had, but notes and inner folds grow."""
        self.body.native.setVisible(is_open)
        self.body.native.setMaximumHeight(_UNLIMITED_PX)


class Menu(ComboBox):
    """A drop-down menu that does not widen the dock, and that the mouse wheel scrolls past."""

    def __init__(self, label: str, entries: Entries = (), tooltip: str = "") -> None:
        super().__init__(label=label, tooltip=tooltip)
        self.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.native.setMinimumContentsLength(4)
        self.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.native.installEventFilter(_WheelScrollsOn(self.native))
        self.fill(entries)

    @property
    def value(self) -> Any:
        return ComboBox.value.fget(self)  # type: ignore[attr-defined]

    @value.setter
    def value(self, value: Any) -> None:
        self.choose(value)

    def choose(self, value: Any) -> None:
        if value not in self.choices:
            raise CinetrackError(f"{self.label}: choose from {self.choices}, not {value!r}.")
        self.native.setCurrentIndex(self.choices.index(value))

    def fill(self, entries: Entries, value: Any = None) -> None:
        """Offer these (text, value) entries, quietly, with `value` or else the first chosen."""
        with self.changed.blocked():
            self.native.clear()
            for text, entry in entries:
                self.native.addItem(text, entry)
            if value in self.choices:
                self.native.setCurrentIndex(self.choices.index(value))

    def reset_choices(self, *_: Any) -> None:
        """Keep the entries, which magicgui would reset whenever the menu gets a new parent."""


class Tabs(QTabBar):
    """A bar that shows one of several pages, which the caller places. `value` is its key."""

    def __init__(self, pages: Mapping[str, Widget]) -> None:
        super().__init__()
        self._pages = pages
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setDrawBase(False)
        for key in pages:
            self.addTab(key.capitalize())
        self.currentChanged.connect(self._show_page)
        self._show_page()

    @property
    def value(self) -> str:
        return list(self._pages)[self.currentIndex()]

    @value.setter
    def value(self, key: str) -> None:
        if key not in self._pages:
            raise CinetrackError(f"Choose a page from {tuple(self._pages)}, not {key!r}.")
        self.setCurrentIndex(list(self._pages).index(key))

    def offer(self, key: str, is_offered: bool) -> None:
        """Show or hide one tab. The page that is open keeps its tab."""
        self.setTabVisible(list(self._pages).index(key), is_offered or key == self.value)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()

    def _show_page(self) -> None:
        for key, page in self._pages.items():
            page.native.setHidden(key != self.value)


class Switch(QWidget):
    """A row of buttons of which one is down. `choices` has each key's text and tooltip."""

    def __init__(self, choices: Mapping[str, tuple[str, str]], chosen: Callable[[], None]) -> None:
        super().__init__()
        self._chosen, self._wanted = chosen, next(iter(choices))
        self._withheld: dict[str, str] = {}
        self.buttons = {
            key: button(text, partial(setattr, self, "value", key), tooltip)
            for key, (text, tooltip) in choices.items()
        }
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)
        for each in self.buttons.values():
            each.native.setCheckable(True)
            self.row.addWidget(each.native)
        self._show()

    @property
    def value(self) -> str:
        return self._withheld.get(self._wanted, self._wanted)

    @value.setter
    def value(self, key: str) -> None:
        if key not in self.buttons:
            raise CinetrackError(f"Choose from {tuple(self.buttons)}, not {key!r}.")
        self._wanted = key
        self._show()
        self._chosen()

    def offer(self, key: str, is_offered: bool, instead: str) -> None:
        """While a choice is not offered another stands in, and the user's own comes back after."""
        self._withheld = {} if is_offered else {key: instead}
        self._show()

    def _show(self) -> None:
        for key, each in self.buttons.items():
            each.native.setChecked(key == self.value)
            each.native.setEnabled(key not in self._withheld)


class _FitsItsText(QObject):
    """In nested layouts Qt gives wrapped text too little height, and cuts it off."""

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show):
            _fit_height(watched)
        return False


def _fit_height(label: Any) -> None:
    label.setMinimumHeight(0)
    label.setFixedHeight(max(label.heightForWidth(label.width()), 0))


class _WheelScrollsOn(QObject):
    def eventFilter(self, _watched: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True


def button(text: str, action: Callable[[], object], tooltip: str = "") -> PushButton:
    """A button that leaves the keyboard with the canvas, where the shortcuts are."""
    widget = PushButton(text=text, tooltip=tooltip)
    widget.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.native.clicked.connect(lambda: action())
    return widget


def main_button(text: str, action: Callable[[], object], tooltip: str = "") -> PushButton:
    """The button that does a widget's job."""
    widget = button(text, action, tooltip)
    widget.native.setStyleSheet("QPushButton { font-weight: bold; padding: 6px; }")
    return widget


def row(*widgets: Widget) -> Container[Widget]:
    return _tight(Container(widgets=widgets, layout="horizontal", labels=False))


def labelled(*widgets: Widget) -> Container[Widget]:
    """A column with each widget's label beside it."""
    container = _tight(Container(widgets=widgets))
    # magicgui measures the labels in the default font, which is smaller than napari's.
    labels = container.native.findChildren(QLabel)
    widths = [label.fontMetrics().horizontalAdvance(label.text()) for label in labels]
    for label in labels:
        label.setWordWrap(True)
        label.setFixedWidth(min(round(1.2 * max(widths)) + 6, _WIDEST_LABEL))
    return container


def single_shot(parent: Widget, action: Callable[[], object]) -> QTimer:
    """A timer that goes with its `parent`. To start it again puts the `action` off."""
    timer = QTimer(parent.native)
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer


def still_exists(widget: Widget) -> bool:
    """False once Qt has deleted the widget along with its window."""
    return bool(isalive(widget.native))  # type: ignore[no-untyped-call]


def ask_to_open(parent: Widget, title: str, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent.native, title, "", kinds)
    return Path(name) if name else None


def ask_to_save(parent: Widget, title: str, suggestion: str, kinds: str) -> Path | None:
    """A path from the user, who has agreed to replace any file that is there."""
    dialog = QFileDialog(parent.native, title, "", kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # The dialog adds the suffix itself, so that its question about replacing covers that name.
    dialog.setDefaultSuffix(_first_suffix(kinds))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(_first_suffix(kind)))
    dialog.selectFile(re.sub(r"[^\w+-]+", "_", suggestion))
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


def _first_suffix(kinds: str) -> str:
    found = re.search(r"\*\.([\w.]+)", kinds)
    return found[1] if found else ""


def _tight(container: Container[Widget]) -> Container[Widget]:
    container.margins = (0, 0, 0, 0)
    return container
