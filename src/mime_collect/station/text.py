"""Sets text in a box, in whatever script it is written."""

from __future__ import annotations

import subprocess
from functools import lru_cache
from itertools import groupby
from typing import Iterator, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from mime_collect.errors import MimeError

_SMALLEST_POINTS = 18
_MAX_CHARACTERS = 400


class _FontFace(NamedTuple):
    file: str
    number: int  # among the faces in the file


@lru_cache(maxsize=1024)
def _face_for(characters: frozenset[str], bold: bool) -> _FontFace:
    """DejaVu Sans, or the installed font that has these characters where it lacks them."""
    codes = " ".join(f"{ord(character):x}" for character in characters | {" "})
    pattern = f"DejaVu Sans:weight={200 if bold else 80}:charset={codes}"
    command = ["fc-match", "--format", "%{index} %{file}", pattern]
    try:
        number, file = subprocess.check_output(command, text=True).split(" ", 1)
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise MimeError(
            "the screen needs fonts: sudo apt install fontconfig fonts-dejavu-core"
        ) from None
    return _FontFace(file, int(number))


@lru_cache(maxsize=None)
def _font(face: _FontFace, points: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face.file, points, face.number)


class _TextStyle(NamedTuple):
    points: int
    bold: bool

    @property
    def line_height(self) -> int:
        return round(self.points * 1.22)

    def runs(self, line: str) -> Iterator[tuple[str, ImageFont.FreeTypeFont]]:
        """Words that share a font stay together, so that a script from the right keeps its order."""
        for face, words in groupby(line.split(), self._face):
            yield " ".join(words), _font(face, self.points)

    def _face(self, word: str) -> _FontFace:
        return _face_for(frozenset(letter for letter in word if not letter.isascii()), self.bold)

    def width(self, line: str) -> float:
        widths = [font.getlength(words) for words, font in self.runs(line)]
        return sum(widths) + self.space * (len(widths) - 1)

    @property
    def space(self) -> float:
        return self.points * 0.33

    def wrap(self, text: str, width: int) -> list[str]:
        lines: list[str] = []
        for word in text.split():
            if lines and self.width(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
            else:
                lines += self._pieces(word, width)
        return lines

    def _pieces(self, word: str, width: int) -> list[str]:
        """Chinese, Japanese and Thai put no spaces between words, so a long one may be broken."""
        if word.isascii():
            return [word]
        font, pieces = _font(self._face(word), self.points), [""]
        for letter in word:
            if font.getlength(pieces[-1] + letter) > width:
                pieces.append("")
            pieces[-1] += letter
        return pieces


@lru_cache(maxsize=256)  # most words stay from one screen to the next
def text_mask(
    text: str, width: int, height: int, points: int, bold: bool, centred: bool
) -> Image.Image:
    """A mask of `text` in the largest type, up to `points`, that fits."""
    for size in range(points, _SMALLEST_POINTS - 1, -2):
        style = _TextStyle(size, bold)
        lines = style.wrap(text[:_MAX_CHARACTERS], width)
        is_too_tall = len(lines) * style.line_height > height
        if not is_too_tall and all(style.width(line) <= width for line in lines):
            break
    if is_too_tall:
        lines = lines[: max(height // style.line_height, 1)]
        lines[-1] = lines[-1][:-2] + "…"
    mask = Image.new("L", (width, height))
    pen, top = ImageDraw.Draw(mask), (height - len(lines) * style.line_height) / 2
    for row, line in enumerate(lines):
        left = (width - style.width(line)) / 2 if centred else 0.0
        baseline = top + (row + 0.78) * style.line_height
        for words, font in style.runs(line):
            pen.text((left, baseline), words, 255, font, "ls")
            left += font.getlength(words) + style.space
    return mask
