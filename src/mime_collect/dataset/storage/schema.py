"""What each stored record holds. docs/format.md explains the fields."""

from __future__ import annotations

from typing import Mapping, Sequence, TypedDict

Record = Mapping[str, object]  # any of the below, where it does not matter which


class DatasetMarker(TypedDict):
    format: str
    format_version: int


class _DemoRecordOfVersion1(TypedDict):
    id: str
    task: str
    participant: str
    split: str
    created: str
    replaces: str | None
    station: str | None
    source: str | None


class DemoRecord(_DemoRecordOfVersion1, total=False):
    objects: list[str]
    prompt: str


class RosterRecord(TypedDict):
    name: str
    trained: str | None


class KeptRecord(TypedDict):
    takes: list[str]
    at: str


class WithdrawalRecord(TypedDict, total=False):
    at: str
    demos: list[str]
    mentions: list[str]  # digests of the name and its parts, to find them in free text
    traces: list[str]  # digests of their recordings, by which an import knows them in another form


class FindingsRecord(TypedDict, total=False):
    findings: list[Record]
    version: int  # of the checks
    measures: Record  # what the checks measured, for comparing takes
    # The rest is what a check of the label went by.
    task: str
    trim: Sequence[float] | None
    peers: int


class TakeSummary(TypedDict):
    format_version: int
    kind: str
    simulated: bool
    interruption: str
    duration_s: float
    ticks: int
    frames: int
    dropped: int
    late: int
    frozen: int


class TakeHeader(TakeSummary):
    bytes: int
    sha256: str  # of the file after the header
