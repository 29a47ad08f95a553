"""Verdicts, trims and labels. Each names those it replaces, so reviewers need no locks."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

STATUSES = ("pending", "accepted", "rejected")
FILE_PREFIX = "decision-"


class Decision(NamedTuple):
    id: str
    subject: str  # "verdict", "label", or "trim " and a take's name
    value: Any
    reviewer: str
    at: str
    reason: str
    replaces: Sequence[str]


def standing(history: Sequence[Decision], subject: str) -> list[Decision]:
    """The decisions on `subject` that nothing has replaced."""
    replaced = {earlier for decision in history for earlier in decision.replaces}
    return [d for d in history if d.subject == subject and d.id not in replaced]


def agree(decisions: Sequence[Decision]) -> bool:
    return all(decision.value == decisions[0].value for decision in decisions)
