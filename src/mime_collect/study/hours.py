"""The time that participants have worked, for their pay."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Iterable, Sequence

from mime_collect.dataset.demo import Demo

LONGEST_PAUSE_S = 10 * 60  # a longer one is a break


@dataclass
class Work:
    """Of one participant."""

    demos: int  # that are complete, whatever their verdicts
    hours: float
    hours_by_day: dict[str, float]
    demos_an_hour: int


def hours_worked(demos: Iterable[Demo]) -> float:
    """From each moment at which one person is known to have been at work to the next, less breaks."""
    moments = []
    for demo in demos:
        began = datetime.fromisoformat(demo.created).timestamp()
        moments += [began, began + sum(demo.lengths_s.values())]
        if demo.kept:
            moments.append(datetime.fromisoformat(demo.kept).timestamp())
    moments.sort()
    steps_s = (later - earlier for earlier, later in zip(moments, moments[1:]))
    return sum(step_s for step_s in steps_s if step_s <= LONGEST_PAUSE_S) / 3600


def hours_recorded_only_by(doomed: Sequence[Demo], study: Sequence[Demo]) -> dict[str, float]:
    """What each participant would lose, by name, if these demos of the study were deleted."""
    ids, lost = {demo.id for demo in doomed}, {}
    for person, name in {demo.person: demo.participant for demo in doomed}.items():
        own = [demo for demo in study if demo.person == person and demo.created]
        lost[name] = hours_worked(own) - hours_worked(d for d in own if d.id not in ids)
    return {name: hours for name, hours in lost.items() if round(hours, 2) > 0}
