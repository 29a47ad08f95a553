"""Draws a screen at 1024x600, in type that can be read from two metres."""

from __future__ import annotations

from typing import Tuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

from mime_collect.arrays import Image as Pixels
from mime_collect.arrays import fitted
from mime_collect.station.diagrams import diagram
from mime_collect.station.lettering import lettering
from mime_collect.station.pictures import PICTURE_SIZE, Picture, overlay, stored_picture
from mime_collect.station.screen import Screen

Box = Tuple[int, int, int, int]  # left, top, width, height

WIDTH, HEIGHT = 1024, 600
_MARGIN, _TEXT_WIDTH, _COLUMN_WIDTH = 28, 700, 384
_INK, _DIM, _PAPER, _PANEL = "#ffffff", "#aab4c0", "#12171e", "#263040"
_NOTE = "#ffd98a"
_TONES = {
    "plain": "#1f5fae",
    "good": "#1d7a43",
    "warning": "#a85f00",
    "error": "#8c1d5b",
    "recording": "#c21f1f",
}


class _Canvas:
    def __init__(self) -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT), _PAPER)
        self._pen = ImageDraw.Draw(self.image)

    def box(self, box: Box, colour: str, radius: int = 0) -> None:
        left, top, width, height = box
        self._pen.rounded_rectangle((left, top, left + width, top + height), radius, colour)

    def text(
        self,
        text: str,
        box: Box,
        size: int,
        colour: str = _INK,
        bold: bool = False,
        centred: bool = False,
    ) -> None:
        if text:
            self.image.paste(colour, box[:2], lettering(text, *box[2:], size, bold, centred))

    def picture(self, picture: Picture, box: Box, points: int) -> None:
        left, top, width, height = box
        self.box((left, top, width - 1, height - 1), _PANEL)
        if picture.rgb is not None:
            image = Image.fromarray(fitted(picture.rgb, (width, height)))
            corner = (left + (width - image.width) // 2, top + (height - image.height) // 2)
            self.image.paste(image, corner)
        strip = (left, top, width - 1, points + 8)
        self.box(strip, _PANEL if picture.tone == "plain" else _TONES[picture.tone])
        self.text(picture.caption, strip, points, centred=True)


def draw(screen: Screen, live: Pixels | None) -> Pixels:
    """The screen as (600, 1024, 3) BGR, for Baxter. `live` is the head camera's latest picture."""
    canvas, accent = _Canvas(), _TONES[screen.tone]
    _draw_steps(canvas, screen, accent)
    _draw_title(canvas, screen, accent)
    if screen.reference:
        _draw_beside_picture(canvas, screen, overlay(screen.reference, live), accent)
    elif screen.playing:
        _draw_beside_picture(canvas, screen, stored_picture(screen.playing), accent)
    elif screen.aiming:
        _draw_beside_picture(canvas, screen, Picture(live, screen.aiming), accent)
    else:
        _draw_words(canvas, screen, live, accent)
    return cv2.cvtColor(np.asarray(canvas.image), cv2.COLOR_RGB2BGR)


def _draw_title(canvas: _Canvas, screen: Screen, accent: str) -> None:
    canvas.box((0, 62, WIDTH, 84), accent)
    width = WIDTH - 2 * _MARGIN
    if screen.timer_s is not None:
        clock, width = f"● {screen.timer_s // 60}:{screen.timer_s % 60:02}", 680
        canvas.text(clock, (756, 66, 240, 76), 58, bold=True, centred=True)
    canvas.text(screen.title, (_MARGIN, 66, width, 76), 54, bold=True)


def _draw_words(canvas: _Canvas, screen: Screen, live: Pixels | None, accent: str) -> None:
    if screen.choices:
        _draw_choices(canvas, screen, accent)
    else:
        height = 190 if screen.note else 260
        canvas.text(screen.sentence, (_MARGIN, 158, _TEXT_WIDTH, height), 48, bold=True)
        canvas.text(screen.note, (_MARGIN, 350, _TEXT_WIDTH, 118), 32, _NOTE)
    if screen.diagram:
        canvas.image.paste(diagram(screen.diagram), (744, 158))
    elif live is not None:
        canvas.picture(Picture(live, "Now"), (756, 168, 240, 180), 18)
    if screen.fraction is not None:
        width = WIDTH - 2 * _MARGIN
        canvas.box((_MARGIN, 500, width, 40), _PANEL, 12)
        canvas.box((_MARGIN, 500, max(int(width * screen.fraction), 24), 40), accent, 12)
    for index, (name, action, colour) in enumerate(_buttons(screen, accent)):
        if action:
            left = _MARGIN + index * 328
            canvas.box((left, 480, 312, 80), colour, 14)
            canvas.text(name, (left, 483, 312, 30), 22, centred=True)
            canvas.text(action, (left + 6, 510, 300, 48), 36, bold=True, centred=True)
    canvas.text(_footer(screen), (_MARGIN, 562, WIDTH - 2 * _MARGIN, 36), 28, _DIM)


def _draw_beside_picture(canvas: _Canvas, screen: Screen, picture: Picture, accent: str) -> None:
    canvas.picture(picture, (WIDTH - PICTURE_SIZE[0] - 6, 151, *PICTURE_SIZE), 28)
    height = 130 if screen.note else 210
    canvas.text(screen.sentence, (_MARGIN, 152, _COLUMN_WIDTH, height), 36, bold=True)
    canvas.text(screen.note, (_MARGIN, 284, _COLUMN_WIDTH, 92), 26, _NOTE)
    for index, (name, action, colour) in enumerate(_buttons(screen, accent)):
        if action:
            top = 380 + index * 62
            canvas.box((_MARGIN, top, _COLUMN_WIDTH, 56), colour, 12)
            canvas.text(name, (_MARGIN + 6, top + 2, 130, 52), 20, centred=True)
            canvas.text(action, (_MARGIN + 142, top, 236, 56), 32, bold=True, centred=True)
    canvas.text(_footer(screen), (_MARGIN, 564, _COLUMN_WIDTH, 34), 24, _DIM)


def _footer(screen: Screen) -> str:
    return "  ·  ".join(part for part in (screen.participant, screen.progress) if part)


def _draw_steps(canvas: _Canvas, screen: Screen, accent: str) -> None:
    for index, step in enumerate(screen.steps):
        width = WIDTH // len(screen.steps)
        box, current = (index * width + 4, 8, width - 8, 46), index == screen.step
        canvas.box(box, accent if current else _PANEL, 10)
        label = f"✓ {step}" if index < screen.step else step
        canvas.text(label, box, 24, _INK if current else _DIM, current, centred=True)


def _draw_choices(canvas: _Canvas, screen: Screen, accent: str) -> None:
    canvas.text(screen.sentence, (_MARGIN, 152, _TEXT_WIDTH, 50), 36)
    canvas.box((_MARGIN, 268, _TEXT_WIDTH, 84), accent, 14)
    for offset, top, height, size in ((-1, 208, 56, 36), (0, 268, 84, 56), (1, 356, 56, 36)):
        if 0 <= screen.selected + offset < len(screen.choices):
            box = (_MARGIN + 18, top, _TEXT_WIDTH - 36, height)
            name = screen.choices[screen.selected + offset]
            canvas.text(name, box, size, _DIM if offset else _INK, bold=not offset)
    canvas.text(screen.note, (_MARGIN, 420, _TEXT_WIDTH, 48), 30, _NOTE)


def _buttons(screen: Screen, accent: str) -> list[tuple[str, str, str]]:
    """Each button's name, what it does, and its colour."""
    return [
        ("OK on the TORSO" if screen.torso_only else "OK (press the wheel)", screen.ok, accent),
        ("↩ Back", screen.back, _PANEL),
        ("Rethink button", screen.show, _PANEL),
    ]
