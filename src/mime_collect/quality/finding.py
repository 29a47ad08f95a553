"""What a check reports."""

from __future__ import annotations

from typing import NamedTuple, Sequence, TypedDict

SERIOUS, MINOR = "serious", "minor"


class Finding(NamedTuple):
    check: str
    severity: str
    stream: str  # empty if it concerns the whole take
    start_s: float  # in seconds of the untrimmed take
    end_s: float
    message: str
    trim: Sequence[float] | None = None  # the span that is worth keeping
    take: str = ""

    @property
    def serious(self) -> bool:
        return self.severity == SERIOUS

    def overlaps(self, start_s: float, end_s: float) -> bool:
        return self.start_s <= end_s and start_s <= self.end_s


class Measures(TypedDict, total=False):
    """What is stored with a take's findings, to hold it against other takes."""

    roughness: float
    motion: dict[str, float]  # by aspect
    fingerprint: str  # the same for every copy of one recording, whatever its times


def severity(serious: object) -> str:
    return SERIOUS if serious else MINOR
