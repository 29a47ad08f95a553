"""Format versions 1 and 2 knew people by name. This turns what they stored into facts.

The same files always give the same facts under the same ids. So a read-only dataset is converted
each time that it is opened, and an old copy that turns up later adds only what is new.
"""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, List, Optional, Protocol, Sequence

from mime_collect.errors import DamagedError
from mime_collect.people.facts import LONG_AGO, Fact, Kind, Withdrawal, salted
from mime_collect.people.identity import (
    ANONYMOUS,
    PARTICIPANT,
    REVIEWER,
    digest,
    is_id,
    make_id,
    name_digests,
    person_key,
)
from mime_collect.people.logbook import NOW, LogEntry
from mime_collect.people.people import People
from mime_collect.storage.layout import RECORD_ID, Layout, files_named
from mime_collect.storage.records import Record, read_record

_PERSON_FILE = re.compile(r"[0-9a-f]{20}\.json")
_RENAME_FILE = re.compile(rf"participant-{RECORD_ID}\.json")
_ENTRY_FILE = re.compile(rf"(?:namesakes|consent|assign|skip|pseudonym)-{RECORD_ID}\.json")
_SAME_KINDS: dict[str, Kind] = {"consent": "consent", "assign": "assign", "skip": "skip"}


class StoredDemo(Protocol):
    id: str
    created: str
    finished: bool
    recorded_by: str
    signatures: list[str]


class _RosterRecord(Record):
    name: str
    trained: Optional[str]


class _WithdrawalRecord(Record):
    """Its file is named by the unsalted digest of a name, a look-alike or a pseudonym."""

    at: str = LONG_AGO
    demos: List[str] = []
    mentions: List[str] = []
    traces: List[str] = []


@dataclass
class _NamedPerson:
    name: str = ""
    earlier_names: set[str] = field(default_factory=set)
    demos: list[StoredDemo] = field(default_factory=list)
    entries: list[LogEntry] = field(default_factory=list)
    roster: list[_RosterRecord] = field(default_factory=list)
    seed: str = ""  # for the id of someone who has neither demos nor entries


def holds_a_name(participant: str) -> bool:
    return not (is_id(participant) or participant in ANONYMOUS)


def old_files(layout: Layout) -> list[Path]:
    """In an order in which they can be deleted: what is left still gives the same facts."""
    entries = files_named(layout.logbook, _ENTRY_FILE)
    return [
        *files_named(layout.root / "withdrawn", _PERSON_FILE),
        *files_named(layout.root / "roster", _PERSON_FILE),
        *sorted(entries, key=lambda path: path.name.partition("-")[2], reverse=True),
        *files_named(layout.logbook, _RENAME_FILE),
    ]


def converted(layout: Layout, demos: Sequence[StoredDemo], known: People) -> list[Fact]:
    """The facts in a dataset's old files, less those that are `known`."""
    facts = _Conversion(layout, demos, known).facts()
    stored = {fact.file_name for fact in known.facts}
    return list({fact.file_name: fact for fact in facts if fact.file_name not in stored}.values())


def _fact(person: str, kind: Kind, at: str = LONG_AGO, **rest: Any) -> Fact:
    return Fact(id=digest(repr((person, kind, at, rest))), person=person, kind=kind, at=at, **rest)


class _Conversion:
    def __init__(self, layout: Layout, demos: Sequence[StoredDemo], known: People) -> None:
        self._layout, self._known = layout, known
        renames = (
            read_record(path, LogEntry) for path in files_named(layout.logbook, _RENAME_FILE)
        )
        self._renames = sorted(renames, key=lambda entry: (entry.at, entry.id))
        self._people: dict[str, _NamedPerson] = defaultdict(_NamedPerson)
        # An unfinished demo may yet be discarded, so it was the last resort for a pseudonym.
        for demo in sorted(demos, key=lambda demo: (not demo.finished, demo.created, demo.id)):
            if holds_a_name(demo.recorded_by):
                self._person(demo.recorded_by, demo.created).demos.append(demo)
        for path in files_named(layout.logbook, _ENTRY_FILE):
            with suppress(DamagedError, OSError):  # `mime verify` names it
                entry = read_record(path, LogEntry)
                self._person(entry.subject, entry.at).entries.append(entry)
                if entry.kind == "namesakes":
                    self._person(entry.value, entry.at).entries.append(entry)
        for path in files_named(layout.root / "roster", _PERSON_FILE):
            with suppress(DamagedError, OSError):
                record = read_record(path, _RosterRecord)
                person = self._person(record.name, NOW)
                person.roster.append(record)
                person.name = self._today(record.name, NOW)
                # A published id must not give the name away.
                person.seed = str(path.stat().st_mtime_ns)
        for demo in demos:
            for signature in filter(holds_a_name, demo.signatures):
                if not (known.matching(signature) or known.withdrawn_as(signature)):
                    person = self._person(signature, demo.created)
                    person.seed = person.seed or demo.id
        self._ids = {key: self._id_of(person) for key, person in self._people.items()}

    def _today(self, name: str, at: str) -> str:
        """A rename covered all that was recorded under a name, until that was given out again."""
        today = name
        for entry in self._renames:
            if entry.at <= at and person_key(entry.value) == person_key(name):
                today = name
            if person_key(entry.subject) == person_key(today):
                today = entry.value
        return today

    def _person(self, name: str, at: str) -> _NamedPerson:
        today = self._today(name, at)
        person = self._people[person_key(today)]
        person.name = person.name or today
        person.earlier_names.add(name)
        return person

    def _id_of(self, person: _NamedPerson) -> str:
        """It is the pseudonym that they were published under."""
        person.entries.sort(key=lambda entry: (entry.at, entry.id))
        ids = [self._known.recorded.get(demo.id) for demo in person.demos]
        ids += [entry.value for entry in person.entries if entry.kind == "pseudonym"]
        ids += [make_id(PARTICIPANT, demo.id) for demo in person.demos[:1]]
        ids += [make_id(PARTICIPANT, entry.id + person.name) for entry in person.entries[:1]]
        kind = PARTICIPANT if person.roster else REVIEWER
        return next(filter(None, ids), make_id(kind, person.seed + person.name))

    def _signature(self, name: str, at: str) -> str:
        return self._ids.get(person_key(self._today(name, at)), name)

    def facts(self) -> Iterator[Fact]:
        for key, person in self._people.items():
            yield from self._facts_of(self._ids[key], person)
        for path in files_named(self._layout.root / "withdrawn", _PERSON_FILE):
            yield from self._withdrawal(path)

    def _facts_of(self, own: str, person: _NamedPerson) -> Iterator[Fact]:
        new_demos = [demo.id for demo in person.demos if demo.id not in self._known.recorded]
        if new_demos:
            yield _fact(own, "recorded", demos=new_demos)
        key = person_key(person.name)
        renames = [e for e in self._renames if person_key(self._today(e.value, e.at)) == key]
        if renames:
            yield from self._renamed(own, person, renames)
        elif self._known.main_id(own) not in self._known.names_ever:  # or it is a former name
            yield _fact(own, "name", value=person.name)
        for record in person.roster:
            yield _fact(own, "roster", value="on")
            if record.trained:
                yield _fact(own, "trained", record.trained)
        for entry in person.entries:
            by = {"by": self._signature(entry.by, entry.at)}
            if entry.kind in _SAME_KINDS:
                yield _fact(own, _SAME_KINDS[entry.kind], entry.at, value=entry.value, **by)
            elif entry.kind == "namesakes":
                one, other = (self._signature(n, entry.at) for n in (entry.subject, entry.value))
                yield _fact(one, "apart", entry.at, value=other, **by)

    def _renamed(self, own: str, person: _NamedPerson, renames: list[LogEntry]) -> Iterator[Fact]:
        at, by = renames[-1].at, self._signature(renames[-1].by, renames[-1].at)
        earlier = {*person.earlier_names, *(entry.subject for entry in renames)} - {person.name}
        names = [_fact(own, "name", value=name) for name in sorted(earlier)]
        yield from names
        yield _fact(own, "name", at, by=by, value=person.name, replaces=[each.id for each in names])
        # A rename could merge people, who got an id each on a copy that had not heard of it.
        for other in {self._known.recorded.get(demo.id, own) for demo in person.demos} - {own}:
            yield _fact(other, "merge", at, by=by, value=own)

    def _withdrawal(self, path: Path) -> Iterator[Fact]:
        record = _WithdrawalRecord()  # if it is damaged, the file's name still bars the person
        with suppress(DamagedError, OSError):
            record = read_record(path, _WithdrawalRecord)
        salt = digest(repr((record, path.stem)))
        withdrawn = make_id(PARTICIPANT, salt)
        yield Withdrawal(
            id=salt,
            person=withdrawn,
            kind="withdrawal",
            at=record.at,
            value=salt,
            demos=record.demos,
            names=sorted(salted(salt, [path.stem])),
            phrases=sorted(salted(salt, [path.stem, *record.mentions])),
            traces=record.traces,
        )
        # Whoever is still here had other accents, or took part afresh. If anything under the very
        # name is older than the withdrawal, a copy has brought it back, and they stay hidden.
        for key, person in self._people.items():
            names = {self._ids[key], person.name, *person.earlier_names}
            if any(path.stem in name_digests(name, any_accents=True) for name in names):
                times = [*(d.created for d in person.demos), *(e.at for e in person.entries)]
                times += [each.trained for each in person.roster if each.trained]
                afresh = person.roster and min(times, default=NOW) > record.at
                if afresh or not any(path.stem in name_digests(name) for name in names):
                    yield _fact(self._ids[key], "apart", value=withdrawn)
