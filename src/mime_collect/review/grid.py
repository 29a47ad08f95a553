"""A page of one task's demos, playing together. The reviewer rejects the odd ones."""

from __future__ import annotations

import time
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtWidgets import QFrame, QGridLayout, QProgressBar, QWidget

from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.people.decisions import Decision
from mime_collect.review import theme
from mime_collect.review.commands import Command, Host
from mime_collect.review.demo_images import DECODERS, LoadedDemo, PaneImage, Size
from mime_collect.review.pane import Pane
from mime_collect.review.player import LONGEST_SKIP_S, PlayingWidget
from mime_collect.review.questions import task_in_words, why_rejected
from mime_collect.review.queue import QueueEntry, Session

COLUMNS, ROWS = 3, 4
_SET_ASIDE, _UNSHOWABLE = "set aside", "cannot be shown"


class Card(QFrame):
    """One demo: the reference camera of each of its takes."""

    clicked = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.entry: QueueEntry | None = None
        self.panes: list[Pane] = []
        self.caption, panes = theme.label(shrinks=True), QWidget()
        self._row = theme.row(panes)
        self._row.setSpacing(0)
        theme.column(self, (panes, 1), (self.caption, 0)).setSpacing(0)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)

    def show_entry(self, entry: QueueEntry | None) -> None:
        self.entry = entry
        self.setVisible(entry is not None)
        takes = len(entry.demo.take_names) if entry else 0
        while len(self.panes) < takes:
            self.panes.append(Pane())
            self.panes[-1].clicked.connect(self.clicked)
            self._row.addWidget(self.panes[-1], 1)
        for index, pane in enumerate(self.panes):
            pane.setVisible(index < takes)
            pane.reset_view()
            pane.show_image("", PaneImage(None))

    def refresh(self, selected: bool, mark: str) -> None:
        assert self.entry
        demo, checks = self.entry.demo, ", ".join(self.entry.checks)
        seconds = " + ".join(f"{length:.0f} s" for length in demo.durations_s.values())
        self.caption.setText(" " + theme.dotted(mark, demo.participant, seconds, checks))
        ink = theme.SEVERITY["serious" if self.entry.outcome else "minor"]
        edge = theme.ACCENT if selected else ink if mark else theme.PANEL
        self.setStyleSheet(
            f"QWidget {{ background: {theme.PANEL}; }}"
            f"#card {{ border: 3px solid {edge}; border-radius: 4px; }}"
            f"QLabel {{ color: {ink if mark else theme.DIM}; }}"
        )

    def show_images(self, images: list[PaneImage], fraction: float) -> None:
        """Takes play whole, and say so where they are outside their trims."""
        assert self.entry
        demo, suggested = self.entry.demo, self.entry.suggested_trims
        for pane, image, (name, length_s) in zip(self.panes, images, demo.lengths_s.items()):
            trim = demo.trim(name) or suggested.get(name)
            is_cut = trim and not trim[0] - 1e-3 <= fraction * length_s <= trim[1] + 1e-3
            words = "trimmed" if demo.trim(name) else "G trims this"
            pane.show_image(words if is_cut else "", image)

    def mousePressEvent(self, _: QMouseEvent | None) -> None:
        self.clicked.emit()


class _DecodedPage(NamedTuple):
    """One moment of a page."""

    demos: list[Demo]
    loaded: list[LoadedDemo]
    fraction: float
    images: list[list[PaneImage]]  # by demo and take


def _decode(
    demos: list[Demo], loaded: list[LoadedDemo], fraction: float, sizes: list[list[Size]]
) -> _DecodedPage:
    def images(one: LoadedDemo, wanted: list[Size]) -> list[PaneImage]:
        takes = zip(one.demo.take_names, wanted)
        return [one.first_stream_image(name, fraction, size) for name, size in takes]

    loaded = loaded or list(DECODERS.map(LoadedDemo, demos))
    return _DecodedPage(demos, loaded, fraction, list(DECODERS.map(images, loaded, sizes)))


class GridView(PlayingWidget):
    """A page can be accepted only once every take on it has been on screen from start to end."""

    def __init__(self, session: Session, host: Host) -> None:
        super().__init__(self._advance)
        self._session, self._host = session, host
        self.cards = [Card() for _ in range(COLUMNS * ROWS)]
        self.selected = 0
        self.seen = False
        self._demos: list[Demo] = []
        # Why a demo waits for a closer look. By id, since a page may be left and laid out again.
        self._held: dict[str, str] = {}
        self._decoded: _DecodedPage | None = None
        self._is_decoding = False
        self.title, self.task = theme.label(style="title"), theme.label(shrinks=True)
        self.state, self.progress = theme.label(), QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(4)
        heading, page = QWidget(), QWidget()
        grid = QGridLayout(page)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(6)
        for index, card in enumerate(self.cards):
            grid.addWidget(card, *divmod(index, COLUMNS))
            grid.setRowStretch(index // COLUMNS, 1)
            grid.setColumnStretch(index % COLUMNS, 1)
            card.clicked.connect(partial(host.run, partial(self._select, index)))
        theme.row(heading, (self.title, 0), (self.task, 1), (self.state, 0)).setSpacing(16)
        theme.column(self, (heading, 0), (self.progress, 0), (page, 1))
        self.verdict_groups = self._commands()
        self.commands = list(chain(*self.verdict_groups))
        self._decoder.finished.connect(self._show)
        self._decoder.failed.connect(self._show_failure)

    def _commands(self) -> list[list[Command]]:
        moves = (("Left", -1), ("Right", 1), ("Up", -COLUMNS), ("Down", COLUMNS))
        return [
            [
                Command("A", "accept the page", self._accept_page),
                Command("R", "reject", self._ask_reason, asks=True),
                Command("S", "set aside", self._toggle_aside),
                Command("G", "trim the page", self._trim_page),
                Command("Return Enter", "look closely", self._look_closely),
                Command("U Z Ctrl+Z", "undo", self._undo),
                *(Command(key, "", partial(self._move, by), True) for key, by in moves),
            ],
            [Command("Space", "play", self._toggle), *self.speed_commands],
            [Command("V Esc", "queue", self._host.switch_view)],
        ]

    def open(self) -> None:
        """Go on with the page that was left, as its demos now are, or else turn to a new one."""
        queued = {entry.demo.id: entry for entry in self._session.queue}
        left = [queued[demo.id] for demo in self._demos if demo.id in queued]
        task, current = left[0].demo.task if left else None, self._session.current
        left = [entry for entry in left if entry.suits_grid and entry.demo.task == task]
        if left and (current is None or current.demo.task == task):
            seen = self.seen
            self._show_page(left)
            self.seen = seen
        else:
            self._turn_page()

    def refresh(self) -> None:
        for index, card in enumerate(self.cards):
            if card.entry:
                card.refresh(index == self.selected, self._mark_of(card.entry))
        name, task = "Nothing is left for the grid", "V goes back to the queue."
        if self._demos:
            name, task = task_in_words(self._session, self._demos[0].task)
        self.title.setText(name)
        self.task.setText(task)
        stage = "All seen: A accepts the page" if self.seen else "Watch to the end"
        done = f"{self._session.verdicts} done"
        self.state.setText(f"{stage}    {done}    {self.state_text}" if self._demos else done)
        self.state.setStyleSheet(f"color: {theme.STATUS['accepted'] if self.seen else theme.DIM}")

    def _turn_page(self) -> None:
        queue, position = self._session.queue, self._session.position
        onwards = [*queue[position:], *queue[:position]]
        task = next((entry.demo.task for entry in onwards if self._is_due(entry)), None)
        due = (entry for entry in onwards if entry.demo.task == task and self._is_due(entry))
        self._show_page(list(islice(due, len(self.cards))))

    def _is_due(self, entry: QueueEntry) -> bool:
        return not self._mark_of(entry) and entry.suits_grid

    def _mark_of(self, entry: QueueEntry) -> str:
        """Why a demo is not to be accepted with its page; empty if it is."""
        return entry.outcome or self._held.get(entry.demo.id, "")

    def _show_page(self, entries: list[QueueEntry]) -> None:
        self._demos = [entry.demo for entry in entries]
        self._decoded, self._is_decoding, self.selected = None, False, 0
        self.seen, self.playing = False, True
        self.progress.setValue(0)
        for index, card in enumerate(self.cards):
            card.show_entry(entries[index] if index < len(entries) else None)

    def _advance(self) -> None:
        """The cursor moves only from images that are on screen, so none can be passed over."""
        in_sight = self.isVisible() and not self._host.is_asking
        if not (self._demos and self.playing and in_sight) or self._is_decoding:
            return
        now, fraction, decoded = time.monotonic(), 0.0, self._decoded
        if decoded and decoded.fraction < 1:
            longest_s = max(length for demo in self._demos for length in demo.lengths_s.values())
            skip_s = min((now - self._ticked_at) * self.speed, LONGEST_SKIP_S)
            fraction = min(decoded.fraction + skip_s / max(longest_s, 1e-3), 1.0)
        self._is_decoding, self._ticked_at = True, now
        sizes = [[pane.wanted_size for pane in card.panes] for card in self.cards]
        loaded = decoded.loaded if decoded else []
        self._decoder.submit(partial(_decode, self._demos, loaded, fraction, sizes))

    def _show(self, decoded: _DecodedPage) -> None:
        if decoded.demos is not self._demos:
            return
        before = self.seen, dict(self._held)
        self._decoded, self._is_decoding = decoded, False
        for card, demo, images in zip(self.cards, decoded.demos, decoded.images):
            card.show_images(images, decoded.fraction)
            if any(image.rgb is None for image in images):
                self._held[demo.id] = _UNSHOWABLE
        self.progress.setValue(round(decoded.fraction * 100))
        self.seen |= decoded.fraction >= 1
        if before != (self.seen, self._held):
            self.refresh()

    def _show_failure(self, _: object, why: str) -> None:
        self._is_decoding = self.playing = self.seen = False
        self._host.warn(f"Cannot show the page: {why}")
        self.refresh()

    @property
    def _chosen(self) -> QueueEntry:
        entry = self.cards[self.selected].entry
        if entry is None:
            raise MimeError("the page is empty")
        return entry

    def _select(self, index: int) -> None:
        self.selected = index

    def _move(self, by: int) -> None:
        self.selected = (self.selected + by) % max(len(self._demos), 1)

    def _toggle(self) -> None:
        self.playing = not self.playing

    @property
    def _unmarked(self) -> list[QueueEntry]:
        return [card.entry for card in self.cards if card.entry and not self._mark_of(card.entry)]

    def _accept_page(self) -> None:
        if not self.seen:
            raise MimeError("the page has not played to its end, and nothing is accepted unseen")
        try:
            self._session.decide([e.demo for e in self._unmarked], self._session.reviewer.accept)
        finally:
            self._turn_page()

    def _trim_page(self) -> None:
        due = {entry.demo: trims for entry in self._unmarked if (trims := entry.suggested_trims)}
        if not due:
            raise MimeError("no trim is suggested on this page")

        def trim(demo: Demo) -> list[Decision]:
            made = (self._session.reviewer.trim(demo, *each) for each in due[demo].items())
            return list(chain(*made))

        self._show_changed(self._session.decide(list(due), trim))

    def _ask_reason(self) -> None:
        if self._chosen.outcome:
            raise MimeError(f"it is {self._chosen.outcome} already; U undoes that")
        asked = why_rejected(self._session, self._chosen.demo)
        self._host.ask(asked._replace(then=lambda reason: self._show_changed(asked.then(reason))))

    def _toggle_aside(self) -> None:
        mark = self._mark_of(self._chosen)
        if mark in ("", _SET_ASIDE):
            self._held[self._chosen.demo.id] = "" if mark else _SET_ASIDE

    def _look_closely(self) -> None:
        self._session.go_to(self._chosen.demo.id)
        self._host.switch_view()

    def _undo(self) -> None:
        restored = self._session.undo()
        if all(entry.suits_grid for entry in restored):
            self._show_changed(restored)
        else:
            self._host.switch_view()

    def _show_changed(self, entries: list[QueueEntry]) -> None:
        """In their places if they are on this page, which then need not be watched again."""
        cards = {card.entry.demo.id: card for card in self.cards if card.entry}
        if any(entry.demo.id not in cards for entry in entries):
            self._show_page(entries)
            return
        for entry in entries:
            cards[entry.demo.id].entry = entry
