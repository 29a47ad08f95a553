"""The recorder as the station sees it: another process, which may die."""

from __future__ import annotations

from math import inf
from typing import NamedTuple, Protocol

DEAD_RECORDER_S = 2.0  # without a status


class RecorderStatus(NamedTuple):
    age_s: float = inf
    demo: str = ""  # what is being recorded, if anything
    take: str = ""
    for_station: bool = False
    interruption: str = ""  # why the last take ended early, if it did
    troubles: tuple[tuple[str, str], ...] = ()  # streams that are silent, frozen or unreadable
    free_bytes: int = 0
    still_s: float = inf  # since the head camera saw anything move


class RecorderPort(Protocol):
    """Both calls raise `MimeError` if the recorder refuses or does not answer."""

    def start(self, demo_id: str, kind: str, practice: bool) -> str:
        """Start a take, and return its name."""

    def stop(self, interruption: str) -> None:
        """End the take."""
