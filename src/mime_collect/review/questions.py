"""The one dialog, and what both views say and ask about a demo."""

from __future__ import annotations

from typing import Any, Callable, List, NamedTuple, Sequence

from PyQt5.QtCore import QEvent, QObject, Qt, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QMouseEvent
from PyQt5.QtWidgets import QFrame, QGridLayout, QLineEdit, QListWidget, QVBoxLayout, QWidget

from mime_collect.dataset.demo import Demo
from mime_collect.people.decisions import Decision
from mime_collect.quality.reviewer import MAX_TEXT_LENGTH
from mime_collect.review import theme
from mime_collect.review.queue import QueueEntry, Session

Answered = Callable[[Demo, str], List[Decision]]  # decides about a demo by the answer

_ROW_PX, _MOST_ROWS = 25, 10


class Question(NamedTuple):
    title: str
    then: Callable[[str], Any]  # bound to what the question is about, before it is asked
    choices: Sequence[str] = ()
    free_text: bool = False  # whether the answer may be one's own words
    draft: str = ""
    about: str = ""


class Picker(QFrame):
    """It covers the window, so that nothing else can be clicked or typed at.

    Only Enter or a click answers, so no word can be cut short by its own first letters.
    """

    answered = pyqtSignal(object, str)  # the question, and its answer
    closed = pyqtSignal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("shade")
        self._question = Question("", print)
        self._shown: list[str] = []
        self._title, self._about = theme.label(style="title"), theme.label(style="dim")
        self._hint = theme.label(style="dim")
        self.entry, self.choices = QLineEdit(), QListWidget()
        self.entry.setMaxLength(MAX_TEXT_LENGTH)
        self.entry.installEventFilter(self)
        self.entry.textChanged.connect(self._narrow)
        self.choices.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.choices.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.choices.itemClicked.connect(self._answer)
        self._card = QFrame()
        self._card.setObjectName("picker")
        self._card.setFixedWidth(560)
        column = QVBoxLayout(self._card)
        column.setContentsMargins(18, 14, 18, 14)
        for widget in (self._title, self._about, self.entry, self.choices, self._hint):
            column.addWidget(widget)
        QGridLayout(self).addWidget(self._card, 0, 0, Qt.AlignmentFlag.AlignCenter)
        self.hide()

    def ask(self, question: Question) -> None:
        self._question = question
        self._title.setText(question.title)
        self._about.setText(question.about)
        self._about.setVisible(bool(question.about))
        how = "A number, or your own words" if question.free_text else "Type to narrow"
        hints = (how, "↑ ↓") if question.choices else ()
        self._hint.setText(theme.dotted(*hints, "Enter answers", "Esc cancels"))
        self.choices.setVisible(bool(question.choices))
        self.choices.setFixedHeight(min(len(question.choices), _MOST_ROWS) * _ROW_PX + 10)
        self.entry.setText(question.draft)
        self.entry.selectAll()
        self._narrow(question.draft)
        self.show()
        self.raise_()
        self.entry.setFocus()

    def _narrow(self, typed: str) -> None:
        choices, wanted = list(self._question.choices), typed.strip().casefold()
        numbers = [str(number) for number in range(1, len(choices) + 1)]
        row = 0
        if not self._question.free_text:
            matches = (choice for choice in choices if wanted in choice.casefold())
            labels = self._shown = sorted(matches, key=lambda choice: choice.casefold() != wanted)
        elif choices and (not wanted or wanted in numbers):
            self._shown, labels = choices, [f"{n}   {c}" for n, c in zip(numbers, choices)]
            row = int(wanted or 1) - 1
        else:
            labels = self._shown = [typed, *(c for c in choices if wanted in c.casefold())]
        self.choices.clear()
        self.choices.addItems(labels)
        self.choices.setCurrentRow(row)

    def eventFilter(self, _: QObject | None, event: QEvent | None) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        key = event.key()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._answer()
        elif key == Qt.Key.Key_Escape:
            self.hide()
            self.closed.emit()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            row = self.choices.currentRow() + (1 if key == Qt.Key.Key_Down else -1)
            self.choices.setCurrentRow(row % max(len(self._shown), 1))
        elif key not in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            # The key that opened this may still be held.
            return event.isAutoRepeat() and self.entry.text() == self._question.draft
        return True

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.entry.setFocus()  # a stray click neither loses what was typed nor ends the typing

    def _answer(self) -> None:
        row = self.choices.currentRow()
        if 0 <= row < len(self._shown):
            self.hide()
            self.answered.emit(self._question, self._shown[row])
            self.closed.emit()  # only now, since keys may have queued up behind a slow disk


def question_on(session: Session, demo: Demo, title: str, decide: Answered) -> Question:
    """Its answer, in the reviewer's own words if they wish, decides about this demo and no other."""

    def then(answer: str) -> list[QueueEntry]:
        return session.decide([demo], lambda seen: decide(seen, answer))

    about = f"{demo.task} by {demo.participant}  ·  {demo.id}"
    return Question(title, then, free_text=True, about=about)


def why_rejected(session: Session, demo: Demo) -> Question:
    question = question_on(session, demo, "Why is it rejected?", session.reviewer.reject)
    return question._replace(choices=session.reviewer.dataset.settings.rejection_reasons)


def task_in_words(session: Session, slug: str) -> tuple[str, str]:
    """A task's name, and its instruction with its success criterion."""
    task = session.reviewer.dataset.tasks.get(slug)
    if task is None:
        return slug, ""
    criterion = f"Success: {task.success}" if task.success else ""
    return task.name, "     ".join(filter(None, (task.instruction, criterion)))
