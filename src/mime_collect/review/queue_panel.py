"""The sidebar: the filters and the queue."""

from __future__ import annotations

from typing import Any

from PyQt5.QtCore import QAbstractListModel, QModelIndex, Qt
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QGridLayout, QListView, QSizePolicy, QWidget

from mime_collect.review import theme
from mime_collect.review.queue import Entry, Filters
from mime_collect.review.session import Session

_VISIBLE_AROUND = 200  # rows: laying out ten thousand after every verdict would be felt


class _QueueModel(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.entries)

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        demo, findings = self.entries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            checks = ", ".join(dict.fromkeys(finding.check for finding in findings))
            state = "disputed" if demo.disputed else demo.status if demo.status != "pending" else ""
            remarks = "  ·  ".join(filter(None, (state, checks))) or "no findings"
            return f"{demo.task}  ·  {demo.participant}\n{remarks}"
        if role == Qt.ItemDataRole.ForegroundRole:
            return QColor(theme.SEVERITY[findings[0].severity] if findings else theme.TEXT)
        return None


class QueuePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(240)
        self.first_row = 0  # the place in the queue of the list's first row
        self._model, self.list, self._count = _QueueModel(), QListView(), theme.label(style="dim")
        self.list.setModel(self._model)
        self.list.setUniformItemSizes(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._values = [theme.label() for _ in Filters._fields]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(2, 1)
        for row, (name, value) in enumerate(zip(Filters._fields, self._values)):
            value.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            for column, widget in enumerate(
                (theme.label(str(row + 1), "key"), theme.label(name.capitalize(), "dim"), value)
            ):
                grid.addWidget(widget, row, column)
        grid.addWidget(self.list, 4, 0, 1, 3)
        grid.addWidget(self._count, 5, 0, 1, 3)

    def show_session(self, session: Session) -> None:
        for widget, value in zip(self._values, session.filters):
            widget.setText(value or "any")
        self.first_row = max(session.position - _VISIBLE_AROUND, 0)
        self._model.beginResetModel()
        self._model.entries = session.queue[self.first_row : session.position + _VISIBLE_AROUND]
        self._model.endResetModel()
        self.list.setCurrentIndex(self._model.index(session.position - self.first_row))
        own = f"\n{session.snapshot.own} of your own are left out" if session.snapshot.own else ""
        self._count.setText(f"{len(session.queue)} in the queue  ·  {session.verdicts} done{own}")
