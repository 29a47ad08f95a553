"""The cameras' pictures: each take's reference camera large, and the other streams in a strip."""

from __future__ import annotations

from PyQt5.QtCore import QRect, Qt
from PyQt5.QtGui import QColor, QImage, QPainter, QPaintEvent
from PyQt5.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from mime_collect.review import theme
from mime_collect.review.footage import Picture, Sizes, Slot

_KINDS = {"human": "By hand", "robot": "With robot"}


class Pane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.slot: Slot | None = None
        self.caption = ""
        self.picture = Picture(None)

    def show_picture(self, slot: Slot | None, caption: str, picture: Picture) -> None:
        self.slot, self.caption, self.picture = slot, caption, picture
        self.update()

    def paintEvent(self, _: QPaintEvent | None) -> None:
        painter, (rgb, warning) = QPainter(self), self.picture
        painter.fillRect(self.rect(), QColor(theme.PANEL))
        if rgb is not None:
            pixels = rgb.tobytes()  # named, because the image only borrows it
            image = QImage(
                pixels, rgb.shape[1], rgb.shape[0], 3 * rgb.shape[1], QImage.Format.Format_RGB888
            )
            target = QRect(
                self.rect().topLeft(),
                image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio),
            )
            target.moveCenter(self.rect().center())
            painter.drawImage(target, image)
        self._tag(painter, self.caption, 0, theme.TEXT)
        if rgb is None:
            painter.setPen(QColor(theme.SEVERITY["serious"] if warning == "damaged" else theme.DIM))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, warning)
        else:
            self._tag(painter, warning, self.height() - 20, theme.SEVERITY["minor"])

    def _tag(self, painter: QPainter, text: str, top: int, colour: str) -> None:
        if text:
            box = QRect(
                0, top, min(self.fontMetrics().horizontalAdvance(text) + 12, self.width()), 20
            )
            painter.fillRect(box, QColor(20, 24, 31, 205))
            painter.setPen(QColor(colour))
            painter.drawText(box.adjusted(6, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)


class CameraWall(QWidget):
    def __init__(self, beside: QWidget) -> None:
        super().__init__()
        self.large = {kind: Pane() for kind in _KINDS}
        self.small: list[Pane] = []
        top, self._strip, rows = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        for pane in self.large.values():
            top.addWidget(pane, 10)
        top.addWidget(beside, 7)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.addLayout(top, 9)
        rows.addLayout(self._strip, 4)

    def sizes(self) -> Sizes:
        return {
            p.slot: (p.width(), p.height()) for p in (*self.large.values(), *self.small) if p.slot
        }

    def show_pictures(self, pictures: dict[Slot, Picture], absent: dict[str, str]) -> None:
        """`absent` says, for each kind of take, what to show if it has no picture."""
        rest = dict(pictures)
        for kind, pane in self.large.items():
            slot = next((slot for slot in rest if slot[0] == kind), None)
            pane.show_picture(
                slot, _KINDS[kind], rest.pop(slot) if slot else Picture(None, absent[kind])
            )
        while len(self.small) < len(rest):
            self.small.append(Pane())
            self._strip.addWidget(self.small[-1], 1)
        for index, pane in enumerate(self.small):
            pane.setVisible(index < len(rest))
        for pane, ((kind, stream), picture) in zip(self.small, rest.items()):
            words = stream.replace("_", " ").replace("/color", "").replace("/", " ")
            pane.show_picture(
                (kind, stream), f"{words}, by hand" if kind == "human" else words, picture
            )
