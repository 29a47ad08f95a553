"""What the head screen says at one moment."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Screen(NamedTuple):
    key: str  # names the state, for programs
    title: str
    sentence: str
    note: str = ""
    ok: str = ""  # what each button does; empty if nothing
    back: str = ""
    show: str = ""
    torso_only: bool = False  # whether OK counts only on a torso navigator
    tone: str = "plain"  # plain, good, warning, error or recording
    choices: tuple[str, ...] = ()
    selected: int = 0
    timer_s: int | None = None
    fraction: float | None = None
    reference: Path | None = None  # the take whose first frame shows the scene to restore
    # The rest is filled in from where the participant is in the procedure.
    participant: str = ""
    task: str = ""
    demo: str = ""
    steps: tuple[str, ...] = ()
    step: int = 0
    progress: str = ""
