"""The close view's panels: the queue with its filters, and all that is written about a demo."""

from __future__ import annotations

from functools import partial
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QGridLayout, QListWidget, QListWidgetItem, QSizePolicy, QWidget

from mime_collect.review import theme
from mime_collect.review.commands import Chip, Command, Host
from mime_collect.review.questions import Question
from mime_collect.review.queue import ORDERS, STATUS_FILTERS, Filters, QueueEntry, Session
from mime_collect.storage.records import Finding

_VISIBLE_AROUND = 200  # rows: laying out ten thousand after every verdict would be felt
_ANY = "(any)"


def _queue_item(entry: QueueEntry) -> QListWidgetItem:
    demo, findings = entry.demo, entry.findings
    checks = entry.checks if demo.checked or demo.damage else [*entry.checks, "not checked"]
    rollout = demo.outcome(demo.take_names[0]) if demo.policy and demo.take_names else ""
    remarks = theme.dotted(entry.outcome, rollout, ", ".join(checks)) or "no findings"
    maker = f"rollout of {demo.policy}" if demo.policy else demo.participant
    item = QListWidgetItem(f"{demo.task}  ·  {maker}\n{remarks}")
    item.setForeground(QColor(theme.SEVERITY[findings[0].severity] if findings else theme.TEXT))
    return item


class QueuePanel(QWidget):
    def __init__(self, session: Session, host: Host) -> None:
        super().__init__()
        self.setFixedWidth(232)
        self._session, self._host = session, host
        self.commands = [
            Command(str(number), name.capitalize(), partial(self._ask_filter, name), asks=True)
            for number, name in enumerate(Filters._fields[:-1], 1)
        ]
        self.commands.append(Command("/ Ctrl+F", "Search", self._ask_words, asks=True))
        self._listed: list[QueueEntry] = []
        self.list, self._count = QListWidget(), theme.label(style="dim")
        self.list.setUniformItemSizes(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemClicked.connect(self._choose)
        self._values = [theme.label(shrinks=True) for _ in self.commands]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(1, 1)
        for row, (command, value) in enumerate(zip(self.commands, self._values)):
            grid.addWidget(Chip(command, host), row, 0)
            grid.addWidget(value, row, 1)
        grid.addWidget(self.list, len(self.commands), 0, 1, 2)
        grid.addWidget(self._count, len(self.commands) + 1, 0, 1, 2)

    def refresh(self) -> None:
        session = self._session
        for widget, value in zip(self._values, session.filters):
            widget.setText(value or "any")
        first = max(session.position - _VISIBLE_AROUND, 0)
        entries = session.queue[first : session.position + _VISIBLE_AROUND]
        if entries != self._listed:
            self._listed = entries
            self.list.clear()
            for entry in entries:
                self.list.addItem(_queue_item(entry))
        self.list.setCurrentRow(session.position - first)
        own = f"\n{session.snapshot.own} of your own are left out" if session.snapshot.own else ""
        self._count.setText(f"{len(session.queue)} in the queue  ·  {session.verdicts} done{own}")

    def _choose(self, item: QListWidgetItem) -> None:
        self._host.run(partial(self._session.go_to, self._listed[self.list.row(item)].demo.id))

    def _ask_filter(self, name: str) -> None:
        session = self._session
        entries = session.snapshot.entries.values()
        if name == "order":
            choices = list(ORDERS)
        elif name == "status":
            choices = [_ANY, *STATUS_FILTERS]
        elif name == "finding":
            choices = [_ANY, *sorted({check for entry in entries for check in entry.checks})]
        else:
            choices = [_ANY, *sorted({getattr(entry.demo, name) for entry in entries})]

        def narrow(choice: str) -> None:
            value: Any = None if choice == _ANY else choice
            session.set_filters(session.filters._replace(**{name: value}))

        self._host.ask(Question(f"Which {name}?", narrow, choices))

    def _ask_words(self) -> None:
        session = self._session

        def search(words: str) -> None:
            found = Filters(status=None, words=words.strip()) if words.strip() else Filters()
            session.set_filters(found._replace(order=session.filters.order))

        about = "Part of an id, or words. An empty search goes back to the pending demos."
        draft = session.filters.words or ""
        self._host.ask(Question("Search all demos", search, (), True, draft, about))


class NotesPanel(QListWidget):
    chosen = pyqtSignal(object)  # the finding that was clicked

    def __init__(self) -> None:
        super().__init__()
        self._findings: list[Finding] = []
        self.setWordWrap(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(self._choose)

    def _choose(self, item: QListWidgetItem) -> None:
        if self.row(item) < len(self._findings):  # Qt reports a click on a disabled row too
            self.chosen.emit(self._findings[self.row(item)])

    def show_entry(self, entry: QueueEntry | None) -> None:
        self.clear()
        if entry is None:
            return
        demo, self._findings = entry.demo, entry.findings
        for finding in entry.findings:
            item = QListWidgetItem(f"{finding.take or 'demo'}: {finding.message}", self)
            item.setForeground(QColor(theme.SEVERITY[finding.severity]))
        if not demo.checked:
            self._add("Not checked yet: run mime check.", theme.SEVERITY["minor"])
        elif not entry.findings:
            self._add("No findings.")
        if demo.description:
            self._add(f"“{demo.description}”", theme.TEXT)
        if demo.note:
            self._add(f"Note: {demo.note}", theme.TEXT)
        if demo.replaces:
            self._add(f"Redo of {demo.replaces}")
        for decision in reversed(demo.history):
            self._add(decision.in_words())

    def _add(self, text: str, colour: str = theme.DIM) -> None:
        item = QListWidgetItem(text, self)
        item.setForeground(QColor(colour))
        item.setFlags(Qt.ItemFlag.NoItemFlags)
