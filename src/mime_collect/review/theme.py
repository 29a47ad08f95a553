"""The reviewer's colours and spacing, and widgets that treat users' words as text."""

from __future__ import annotations

import numpy as np
from PyQt5.QtCore import QPointF, Qt
from PyQt5.QtGui import QPainter, QPolygonF
from PyQt5.QtWidgets import QBoxLayout, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from mime_collect.arrays import Floats, runs

BACKGROUND, PANEL, LINE, SELECTED = "#14181f", "#1d232d", "#333c4a", "#27456e"
TEXT, DIM, ACCENT = "#e8ecf1", "#98a3b3", "#5aa2ff"
SEVERITY = {"serious": "#ff6b6b", "minor": "#f2b84b"}
STATUS = {"pending": DIM, "accepted": "#5fd38d", "rejected": "#ff6b6b"}
JOINTS = ("#5aa2ff", "#4cd0d8", "#5fd38d", "#c5d94e", "#f2b84b", "#ff8a65", "#d58bff")
ARMS = ("#5aa2ff", "#f2b84b")

STYLE_SHEET = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT}; font-size: 13px; }}
QListView, QLineEdit {{ background: {PANEL}; border: none; border-radius: 6px; padding: 4px; outline: 0; }}
QListView::item {{ padding: 3px; }}
QListView::item:hover:enabled {{ background: {LINE}; border-radius: 4px; }}
QListView::item:selected:enabled {{ background: {SELECTED}; color: {TEXT}; border-radius: 4px; }}
QScrollBar {{ background: {PANEL}; width: 8px; }}
QScrollBar::handle {{ background: {LINE}; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page
    {{ height: 0; background: none; }}
QPushButton {{ background: {PANEL}; color: {DIM}; border-radius: 4px; padding: 0 5px; text-align: left; }}
QPushButton:hover {{ background: {SELECTED}; color: {TEXT}; }}
QPushButton:pressed {{ background: {ACCENT}; }}
QPushButton QLabel {{ background: {LINE}; border-radius: 4px; }}
QProgressBar {{ background: {PANEL}; border: none; }}
QProgressBar::chunk {{ background: {ACCENT}; }}
#title {{ font-size: 22px; font-weight: bold; }}
#dim {{ color: {DIM}; }}
#shade {{ background: rgba(8, 10, 14, 110); }}
#picker {{ border: 2px solid {ACCENT}; border-radius: 10px; }}
"""


def label(style: str = "", shrinks: bool = False) -> QLabel:
    """A label that never reads its text as markup. One that `shrinks` never widens the window."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    if shrinks:
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def dotted(*parts: str) -> str:
    """One line of those that are not empty."""
    return "  ·  ".join(filter(None, parts))


def row(parent: QWidget, *parts: tuple[QWidget, int]) -> QBoxLayout:
    """Lay out widgets side by side, each with its share of the spare room."""
    return _filled(QHBoxLayout(parent), parts)


def column(parent: QWidget, *parts: tuple[QWidget, int]) -> QBoxLayout:
    return _filled(QVBoxLayout(parent), parts)


def _filled(layout: QBoxLayout, parts: tuple[tuple[QWidget, int], ...]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return layout


def draw_line(painter: QPainter, points: Floats) -> None:
    """Through (N, 2) pixels, with a break at each NaN."""
    for first, last in runs(np.isfinite(points).all(axis=1)):
        known = points[first : last + 1].tolist()
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in known]))
