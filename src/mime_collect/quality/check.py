"""What a quality check is. docs/extending.md says how to add one."""

from __future__ import annotations

from typing import Callable, Iterable, NamedTuple, Sequence

from mime_collect.dataset.take import Take
from mime_collect.storage.records import MINOR, SERIOUS, Finding


def severity(serious: object) -> str:
    return SERIOUS if serious else MINOR


def any_take(take: Take) -> bool:
    return True


def robot_take(take: Take) -> bool:
    return take.kind == "robot"


def stamped_take(take: Take) -> bool:
    return not take.nominal_times


class Context(NamedTuple):
    """What a check is given. Each take is untrimmed."""

    take: Take
    human: Take | None = None  # for a robot take: its demo's take by hand, if that is usable.
    # For a hands-off take: the guided take that it replays.
    earlier: Take | None = None  # for a demo's first take: the last one before it at its station


class Check(NamedTuple):
    run: Callable[[Context], Iterable[Finding]]
    finds: Sequence[str]  # the names of its findings
    applies_to: Callable[[Take], bool] = any_take
