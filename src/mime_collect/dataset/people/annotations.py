"""What reviewers write about a demo: a description, a note, and each take's sub-steps."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from mime_collect.dataset.people.decisions import Decision, distinct_values, standing


class Step(NamedTuple):
    start_s: float
    end_s: float
    name: str


def is_annotation(subject: str) -> bool:
    """Two wordings of one demo are no disagreement, so these never make it pending."""
    return subject.split()[0] in ("description", "note", "steps")


def description(history: Sequence[Decision]) -> str:
    """Of two that were written at once, the later."""
    written = distinct_values(standing(history, "description"))
    return str(written[-1]) if written else ""


def note(history: Sequence[Decision]) -> str:
    return "; ".join(filter(None, distinct_values(standing(history, "note"))))


def steps(
    history: Sequence[Decision], take: str, trim: tuple[float, float] | None = None
) -> list[Step]:
    """A take's steps in order: those within `trim`, in seconds from its start."""
    written = distinct_values(standing(history, f"steps {take}"))
    return steps_within(written[-1] if written else (), *(trim or (0.0, float("inf"))))


def steps_within(of_take: Sequence[Step], first_s: float, last_s: float) -> list[Step]:
    """What lies of them in a span, in seconds from its start."""
    return [
        Step(max(start_s, first_s) - first_s, min(end_s, last_s) - first_s, name)
        for start_s, end_s, name in of_take
        if start_s < last_s and end_s > first_s
    ]
