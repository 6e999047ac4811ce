"""The Review widget's list of cases."""

import html
from collections.abc import Callable, Mapping
from typing import Any, cast

from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from cinetrack.cohort.entries import Entry
from cinetrack.plugin.widgets.parts.review_words import STATUS_WORDS

_VERDICT_WORDS = {"accepted": "✓ accepted", "rejected": "✗ rejected", "unreviewed": ""}
#: Each column's heading, and its widest text.
_COLUMNS = {"Case": "", "Check": "needs a look", "EF %": "EF %", "Verdict": "✓ accepted"}
_ROWS_IN_VIEW = 5


class CaseList(QTableView):
    """Only the rows in view are drawn, so its length costs nothing. A click calls `go_to`."""

    def __init__(self, go_to: Callable[[str], object]) -> None:
        super().__init__()
        self._rows = _Rows(self)
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setStyleSheet("QHeaderView::section { padding: 2px; }")
        cast(QHeaderView, self.verticalHeader()).hide()
        self.clicked.connect(lambda index: go_to(self._rows.names[index.row()]))

    def show_entries(self, entries: Mapping[str, Entry]) -> None:
        self._rows.beginResetModel()
        self._rows.entries, self._rows.names = entries, list(entries)
        self._rows.endResetModel()
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        assert rows is not None and columns is not None
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.setMinimumHeight((_ROWS_IN_VIEW + 1) * rows.defaultSectionSize() + 6)
        columns.setHighlightSections(False)
        columns.setMinimumSectionSize(1)
        for column, widest in enumerate(_COLUMNS.values()):
            columns.resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 12)
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

    def mark(self, name: str) -> None:
        """Select a case, and draw the entries as they are now."""
        self.selectRow(self._rows.names.index(name))
        if (viewport := self.viewport()) is not None:
            viewport.update()


class _Rows(QAbstractTableModel):
    def __init__(self, parent: CaseList) -> None:
        super().__init__(parent)
        self.entries: Mapping[str, Entry] = {}
        self.names: list[str] = []

    def rowCount(self, _parent: Any = None) -> int:
        return len(self.names)

    def columnCount(self, _parent: Any = None) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> str | None:
        is_heading = (
            role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        )
        return list(_COLUMNS)[section] if is_heading else None

    def data(self, index: Any, role: int = 0) -> str | None:
        entry = self.entries[self.names[index.row()]]
        if role == Qt.ItemDataRole.ToolTipRole:
            lines = filter(None, [entry.name, entry.reason, entry.remark])
            return "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        fraction = "" if entry.lv_ef_percent is None else f"{entry.lv_ef_percent:.0f}"
        cells = entry.name, STATUS_WORDS[entry.status], fraction, _VERDICT_WORDS[entry.verdict]
        return cells[int(index.column())]
