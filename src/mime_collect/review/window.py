"""The reviewer's window: it holds the two views and the dialog, and hands out the keys."""

from __future__ import annotations

import gc
import sys
from functools import partial
from time import monotonic
from typing import Callable

from PyQt5.QtCore import QEvent, Qt, QTimer
from PyQt5.QtGui import QCloseEvent, QKeyEvent, QKeySequence
from PyQt5.QtWidgets import QApplication, QWidget

from mime_collect.dataset.demo import Demo
from mime_collect.review import theme
from mime_collect.review.close_view import CloseView
from mime_collect.review.commands import Command, chip_bar
from mime_collect.review.grid import GridView
from mime_collect.review.questions import Picker, Question
from mime_collect.review.queue import Session, Snapshot
from mime_collect.review.worker import Worker, error_text

_REFRESH_MS, _REFRESH_MS_A_DEMO = 2000, 0.6  # so that looking takes 2% of the time at most
# Whoever types on after a dialog has closed, or failed to open, means the dialog. So keys do nothing
# until the keyboard has been quiet for this long.
QUIET_S = 0.6
_SHIFT = int(Qt.KeyboardModifier.ShiftModifier)
_KEYPAD = int(Qt.KeyboardModifier.KeypadModifier)


class ReviewWindow(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._ignore_keys_until = 0.0
        self.message = theme.label(shrinks=True)
        self.message.setWordWrap(True)
        self.message.setFixedHeight(32)
        self.close_view, self.grid = CloseView(session, self), GridView(session, self)
        self.view: CloseView | GridView = self.close_view
        self._bars = {v: chip_bar(v.verdict_groups, self) for v in (self.close_view, self.grid)}
        foot = QWidget()
        theme.row(foot, *((bar, 0) for bar in self._bars.values()), (self.message, 1))
        column = theme.column(self, (self.close_view, 1), (self.grid, 1), (foot, 0))
        column.setContentsMargins(8, 6, 8, 4)
        column.setSpacing(2)
        self.picker = Picker(self)
        self.picker.answered.connect(
            lambda question, answer: self.run(partial(question.then, answer))
        )
        self.picker.closed.connect(self._after_typing)
        reviewer = session.reviewer
        self.setWindowTitle(f"{reviewer.dataset.path.name} — reviewed by {reviewer.name}")
        self.setStyleSheet(theme.STYLE_SHEET)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._scanner = Worker("scanner")
        self._scanner.finished.connect(self._adopt)
        self._scanner.failed.connect(lambda _, why: self.warn(f"Cannot read the dataset: {why}"))
        self.refresher = QTimer(self)
        self.refresher.timeout.connect(self._rescan)
        demos = len(session.snapshot.entries)
        self.refresher.start(max(_REFRESH_MS, round(demos * _REFRESH_MS_A_DEMO)))
        self._show_view()

    @property
    def is_asking(self) -> bool:
        return self.picker.isVisible()

    def run(self, action: Callable[[], object]) -> None:
        if self.is_asking:
            return
        verdicts = self.session.verdicts
        self.tell("")
        try:
            action()
        except Exception as error:  # Qt would end the program, and say nothing in the window
            self.warn(f"Not done: {error_text(error)}")
        else:
            if self.session.verdicts > verdicts:
                self.tell(*_outcome(self.session.last_judged))
        self.view.refresh()

    def ask(self, question: Question) -> None:
        self.picker.setGeometry(self.rect())
        self.picker.ask(question)

    def tell(self, text: str, colour: str = theme.DIM) -> None:
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {colour}")

    def warn(self, text: str) -> None:
        self.tell(text, theme.SEVERITY["serious"])

    def switch_view(self) -> None:
        self.view = self.close_view if self.view is self.grid else self.grid
        if self.view is self.grid:
            self.grid.open()
        self._show_view()

    def _show_view(self) -> None:
        for view, bar in self._bars.items():  # all first: two at once would enlarge the window
            view.hide()
            bar.hide()
        self.view.show()
        self._bars[self.view].show()
        self.view.refresh()

    def _after_typing(self) -> None:
        self._ignore_keys_until = monotonic() + QUIET_S
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None or self.is_asking:
            return
        if monotonic() < self._ignore_keys_until:
            if not event.isAutoRepeat():
                self.tell("That key came straight after a dialog, so it did nothing. Pause first.")
                self._after_typing()
            return
        command = self._command_for(event)
        if command and (command.repeats or not event.isAutoRepeat()):
            self.run(command.run)
            if command.asks and not self.is_asking:
                self._after_typing()

    def _command_for(self, event: QKeyEvent) -> Command | None:
        pressed = event.key() | int(event.modifiers()) & ~_KEYPAD
        # On many keyboards, + and / and the digits need Shift.
        for keys in (QKeySequence(pressed), QKeySequence(pressed & ~_SHIFT)):
            for command in self.view.commands:
                if keys in command.shortcuts:
                    return command
        return None

    def _rescan(self) -> None:
        """New demos, and other reviewers' decisions."""
        if not self._scanner.busy:
            self._scanner.submit(partial(Snapshot, self.session.reviewer, self.session.snapshot))

    def _adopt(self, snapshot: Snapshot) -> None:
        self.session.adopt(snapshot)
        if snapshot.changed:
            self.view.refresh()

    def resizeEvent(self, _: QEvent | None) -> None:
        self.picker.setGeometry(self.rect())

    def closeEvent(self, _: QCloseEvent | None) -> None:
        self.refresher.stop()
        self.close_view.player.stop()
        self.grid.stop()
        self._scanner.close()


def _outcome(judged: list[Demo]) -> tuple[str, str]:
    """What to tell the reviewer of their verdict, and in what colour."""
    demo, disputed = judged[0], sum(bool(demo.disputed) for demo in judged)
    which = f"{demo.task} by {demo.participant}"
    if len(judged) > 1:
        others = f" Another reviewer disagrees on {disputed}." if disputed else ""
        return f"Accepted {len(judged)} demos.{others} U undoes it.", theme.STATUS["accepted"]
    outcome = "Another reviewer disagrees, so it is disputed" if disputed else demo.status
    return f"{outcome.capitalize()}: {which}. U undoes it.", theme.STATUS[demo.status]


def reduce_key_latency() -> None:
    """Neither the decoding threads nor a sweep of thousands of listed demos may hold up a key."""
    sys.setswitchinterval(0.001)
    gc.freeze()


def run_window(session: Session) -> None:
    application = QApplication.instance() or QApplication(sys.argv[:1])
    QApplication.setStyle("Fusion")  # the one that heeds a style sheet alike on every system
    window = ReviewWindow(session)
    sys.excepthook = lambda _, error, __: window.warn(error_text(error))
    reduce_key_latency()
    window.resize(1366, 768)
    window.showMaximized()
    application.exec_()
