"""The reviewer's colours, and widgets that treat users' words as text."""

from __future__ import annotations

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QLabel

BACKGROUND, PANEL, LINE = "#14181f", "#1d232d", "#333c4a"
TEXT, DIM, ACCENT = "#e8ecf1", "#98a3b3", "#5aa2ff"
SEVERITY = {"serious": "#ff6b6b", "minor": "#f2b84b"}
STATUS = {"pending": DIM, "accepted": "#5fd38d", "rejected": "#ff6b6b"}
JOINTS = ("#5aa2ff", "#4cd0d8", "#5fd38d", "#c5d94e", "#f2b84b", "#ff8a65", "#d58bff")
ARMS = ("#5aa2ff", "#f2b84b")

STYLE_SHEET = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT}; font-size: 13px; }}
QListView, QLineEdit {{ background: {PANEL}; border: none; border-radius: 6px; padding: 4px; outline: 0; }}
QListView::item {{ padding: 3px; }}
QListView::item:selected {{ background: #27456e; border-radius: 4px; }}
QScrollBar {{ background: {PANEL}; width: 8px; }}
QScrollBar::handle {{ background: {LINE}; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page
    {{ height: 0; background: none; }}
#title {{ font-size: 22px; font-weight: bold; }}
#dim {{ color: {DIM}; }}
#key {{ background: {LINE}; border-radius: 4px; padding: 2px 6px; font-weight: bold; }}
#picker {{ border: 2px solid {ACCENT}; border-radius: 10px; }}
"""


def label(text: str = "", style: str = "") -> QLabel:
    """A label that never reads its text as markup."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    return widget
