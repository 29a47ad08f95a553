"""The renames of tasks and the deletions of demos. Each entry is a file, written once."""

from __future__ import annotations

import re
from pathlib import Path
from typing import List, NamedTuple

from mime_collect.errors import DamagedError
from mime_collect.storage.layout import DEMO_ID, RECORD_ID, Layout, files_named
from mime_collect.storage.records import Record, later_than, new_id, read_record, write_record

TASK, DELETE = "task", "delete"
ENTRY_FILE = re.compile(rf"(?:{TASK}-{RECORD_ID}|{DELETE}-{DEMO_ID.pattern})\.json")
NOW = "9999"  # later than any time


class LogEntry(Record):
    id: str
    kind: str
    subject: str  # the task that is renamed, or the demo that is deleted
    value: str  # the task's new slug, or the traces of the demo's takes
    by: str
    at: str
    demos: List[str] = []  # those that the task had when it was renamed

    @property
    def file_name(self) -> str:
        return f"{self.kind}-{self.id}.json"

    def action(self) -> str:
        if self.kind == DELETE:
            return f"deleted the demo {self.subject}"
        return f"renamed the task {self.subject} to {self.value}"


class TaskRenames(NamedTuple):
    """Turns a slug that was recorded at some time into today's.

    A rename also covers later demos, which a station may make before it hears of it, until the old
    slug is given out again. Where two copies renamed one task differently, each rename takes the
    demos that only it knew of.
    """

    entries: tuple[LogEntry, ...] = ()

    def task(self, slug: str, at: str = NOW, demo_id: str = "") -> str:
        """It stays as it is if it may have become either of two."""
        slugs = self.tasks(slug, at, demo_id) if self.entries else [slug]
        return slugs[0] if len(slugs) == 1 else slug

    def tasks(self, slug: str, at: str = NOW, demo_id: str = "") -> list[str]:
        """All that it may have become."""
        return sorted({way[-1].value if way else slug for way in self.ways(slug, at, demo_id)})

    def ways(self, slug: str, at: str, demo_id: str) -> list[list[LogEntry]]:
        """Each chain of renames that may apply."""
        given_out = [i for i, e in enumerate(self.entries) if e.value == slug and e.at <= at]
        return self._ways_from(given_out[-1] + 1 if given_out else 0, slug, demo_id)

    def _ways_from(self, start: int, slug: str, demo_id: str) -> list[list[LogEntry]]:
        rivals: list[int] = []
        for index, entry in enumerate(self.entries[start:], start):
            if entry.subject == slug:
                rivals.append(index)
            elif entry.value == slug and rivals:
                break
        if len(rivals) > 1:
            rivals = [index for index in rivals if demo_id in self.entries[index].demos] or rivals
        return [
            [self.entries[index], *rest]
            for index in rivals
            for rest in self._ways_from(index + 1, self.entries[index].value, demo_id)
        ] or [[]]


class Logbook:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._read: dict[Path, LogEntry] = {}

    def entries(self, kind: str = "") -> list[LogEntry]:
        """Those of one kind, or all of them, as they are on disk now; oldest first."""
        found = []
        for path in files_named(self._layout.logbook, ENTRY_FILE):
            if not path.name.startswith(kind):
                continue
            try:
                if path not in self._read:
                    self._read[path] = read_record(path, LogEntry)
                found.append(self._read[path])
            except FileNotFoundError:
                continue
            except (DamagedError, OSError):  # `mime verify` names it
                if path.name.startswith(TASK):
                    raise DamagedError(
                        f"{path} cannot be read, and demos would be mislabelled without it; "
                        "restore it, or remove it and repeat its `mime edit`"
                    ) from None
        return sorted(found, key=lambda entry: (entry.at, entry.id))

    def renames(self) -> TaskRenames:
        return TaskRenames(tuple(self.entries(TASK)))

    def deleted(self) -> set[str]:
        """The ids of deleted demos. The files' names give them, so no damage brings one back."""
        files = (path.stem.partition("-") for path in files_named(self._layout.logbook, ENTRY_FILE))
        return {demo_id for kind, _, demo_id in files if kind == DELETE}

    def add(self, kind: str, subject: str, value: str, by: str, **rest: list[str]) -> None:
        at = later_than(entry.at for entry in self.entries())
        entry_id = subject if kind == DELETE else new_id()
        self.write(
            LogEntry(id=entry_id, kind=kind, subject=subject, value=value, by=by, at=at, **rest)
        )

    def write(self, entry: LogEntry) -> None:
        write_record(self._layout.logbook / entry.file_name, entry)
        self._read.pop(self._layout.logbook / entry.file_name, None)
