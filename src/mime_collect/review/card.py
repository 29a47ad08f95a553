"""One demo on a page of the grid."""

from __future__ import annotations

from enum import Enum

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtWidgets import QFrame, QWidget

from mime_collect.review import theme
from mime_collect.review.footage import Picture
from mime_collect.review.pane import Pane
from mime_collect.review.queue import Entry


class Mark(Enum):
    """Why a demo is not to be accepted with its page."""

    NONE = ""
    REJECTED = "rejected"
    SET_ASIDE = "set aside"
    UNSHOWABLE = "cannot be shown"


class Card(QFrame):
    """One demo: the reference camera of each of its takes."""

    clicked = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.entry: Entry | None = None
        self.mark = Mark.NONE
        self.panes: list[Pane] = []
        self.caption, pictures = theme.label(yields=True), QWidget()
        self._row = theme.row(pictures)
        self._row.setSpacing(0)
        theme.column(self, (pictures, 1), (self.caption, 0)).setSpacing(0)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)

    def show_entry(self, entry: Entry | None) -> None:
        self.entry, self.mark = entry, Mark.NONE
        self.setVisible(entry is not None)
        takes = len(entry.demo.take_names) if entry else 0
        while len(self.panes) < takes:
            self.panes.append(Pane())
            self.panes[-1].clicked.connect(self.clicked)
            self._row.addWidget(self.panes[-1], 1)
        for index, pane in enumerate(self.panes):
            pane.setVisible(index < takes)
            pane.reset_view()
            pane.show_picture("", Picture(None))

    def refresh(self, selected: bool) -> None:
        if self.entry is None:
            return
        demo, smoothness = self.entry.demo, self.entry.smoothness
        seconds = " + ".join(f"{length:.0f} s" for length in demo.lengths_s.values())
        smooth = "" if smoothness is None else f"smoother than {smoothness:.0%}"
        words = (self.mark.value, demo.participant, seconds, smooth)
        self.caption.setText(" " + "  ·  ".join(filter(None, words)))
        ink = theme.SEVERITY["serious" if self.mark is Mark.REJECTED else "minor"]
        is_marked = self.mark is not Mark.NONE
        edge = theme.ACCENT if selected else ink if is_marked else theme.PANEL
        self.setStyleSheet(
            f"QWidget {{ background: {theme.PANEL}; }}"
            f"#card {{ border: 3px solid {edge}; border-radius: 4px; }}"
            f"QLabel {{ color: {ink if is_marked else theme.DIM}; }}"
        )

    def mousePressEvent(self, _: QMouseEvent | None) -> None:
        self.clicked.emit()
