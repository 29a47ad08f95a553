"""What a quality check is. docs/extending.md says how to add one."""

from __future__ import annotations

from typing import Callable, Iterable, Mapping, NamedTuple, Sequence

from mime_collect.dataset.take import Take
from mime_collect.quality.finding import Finding


def any_take(take: Take) -> bool:
    return True


def robot_take(take: Take) -> bool:
    return take.kind == "robot"


def stamped_take(take: Take) -> bool:
    return not take.nominal_times


class Check(NamedTuple):
    run: Callable[[Take], Iterable[Finding]]
    applies_to: Callable[[Take], bool] = any_take
    # For a kind of finding that it makes: the others that the same fault would bring about.
    explains: Mapping[str, Sequence[str]] = {}
