"""Removing everything of a person who withdraws consent, or saying what could not be."""

from __future__ import annotations

import json
import os
import secrets
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.fingerprints import traces_in
from mime_collect.errors import DamagedError, MimeError, unknown
from mime_collect.people.decisions import FILE_PREFIX, parse_decision
from mime_collect.people.facts import FACT_FILE, PERSONAL, Withdrawal, salted
from mime_collect.people.identity import PARTICIPANT, UNKNOWN, name_digests, person_key
from mime_collect.people.logbook import ENTRY_FILE
from mime_collect.people.mentions import phrases_in, phrases_of_name
from mime_collect.storage.layout import (
    DEMO_FILE,
    DEMO_ID,
    DEMO_RECORD,
    JOURNAL_SUFFIX,
    TAKE_SUFFIX,
    JournalName,
    Layout,
)
from mime_collect.storage.records import DemoRecord, read_json, read_record, write_record
from mime_collect.storage.trash import erase, erase_demo, journals_locked

_SIGN_OUT_S = 10.0
_OWN_FILES = (DEMO_FILE, ENTRY_FILE)
_LARGEST_NOTE_BYTES = 2**20


class _Folder(NamedTuple):
    path: Path
    files: list[str]
    record: DemoRecord | None

    @property
    def ids(self) -> set[str]:
        """Of the demo that it holds, or may hold by its name."""
        return {self.record.id} if self.record else set(DEMO_ID.findall(self.path.name))


class Forgetting:
    """It goes by what is on the disk under any name, and not by what counts as data."""

    def __init__(self, dataset: Dataset, name: str) -> None:
        if person_key(name) == UNKNOWN:
            raise MimeError(f"{UNKNOWN!r} is no one person")
        self._dataset, self._layout = dataset, dataset.layout
        self._places = (dataset.layout, Layout(dataset.layout.practice))
        self.texts: list[str] = []  # that others wrote, and that may name them
        self._look()
        self.ids = {each for one in self._whom(name) for each in self._people.ids_of(one)}
        self.namesakes = [one for one in self._people.matching(name) if one not in self.ids]
        self._names = {n for one in self.ids for n in self._people.names_ever.get(one, ())}

    def _look(self) -> None:
        self._people = self._dataset.roster.people(self._dataset.stored())
        self._folders, self._left = _walk(self._layout)
        self._owners = {f.record.id: self._owner(f.record) for f in self._folders if f.record}

    def _owner(self, record: DemoRecord) -> str:
        """A discarded demo or a practice of an older format is known only by the name in it."""
        owner = self._people.owner(record.id, record.participant)
        return next(iter(self._people.matching(owner) or self._people.withdrawn_as(owner)), owner)

    def _whom(self, name: str) -> list[str]:
        people, matching = self._people, self._people.matching(name)
        here = {*people.known, *self._owners.values()}
        withdrawn = [
            one
            for one in people.withdrawn
            if one in (*matching, *people.withdrawn_as(name))
            or person_key(name) in map(person_key, people.names_ever.get(one, ()))
        ]
        # A withdrawal that began elsewhere is finished first: they may have enrolled again since.
        unfinished = here.intersection(withdrawn) | people.perhaps_withdrawn.keys() & set(matching)
        if unfinished:
            return [*unfinished, *withdrawn]
        for pair in people.doubts:
            if set(pair) & set(matching):
                raise MimeError(f"nothing is deleted yet: {people.question(*pair)}")
        if here.intersection(matching):
            people.find(name)  # which refuses a former name of two people
            return matching
        if not withdrawn:  # a misspelt name would delete nothing, and seem to succeed
            hint = unknown("participant", name, sorted(map(people.name, here)))
            raise MimeError("\n".join([hint, *self._nameless()]))
        return withdrawn

    @property
    def pseudonyms(self) -> list[str]:
        return sorted(each for each in self.ids if each.startswith(PARTICIPANT))

    @property
    def demos(self) -> set[str]:
        """Those that are here, and those that an earlier run has deleted."""
        earlier = {demo_id for each in self._withdrawals for demo_id in each.demos}
        return earlier | {demo_id for demo_id, owner in self._owners.items() if owner in self.ids}

    @property
    def _withdrawals(self) -> list[Withdrawal]:
        return [each for each in self._people.withdrawals if each.person in self.ids]

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._left.append(f"{error.filename}: {error.strerror}")
        except MimeError as error:
            self._left.append(str(error))

    def run(self) -> list[str]:
        """Delete, for good. Returns a line for each thing that may be theirs and is still there.

        If that is not empty, or it is interrupted, running it again finishes it.
        """
        self._dataset.use_current_format()
        self._record_withdrawal()
        self._await_stations()
        self._look()  # a station or a merge may have added a demo while the question was open
        self._record_withdrawal()
        self._erase_demos()
        self._erase_caches()
        self._look_at_decisions()
        self._name_other_files()
        for path in self._layout.people.glob("*"):
            match = FACT_FILE.fullmatch(path.name)
            if match and match[1] in self.ids and match[2] in PERSONAL:
                with self._noting_failure():
                    path.unlink()
        return self._left

    def _record_withdrawal(self) -> None:
        roster, people, salt = self._dataset.roster, self._people, secrets.token_hex(10)
        known = self._withdrawals
        names = [n for n in self._names if not any(w.covers(name_digests(n)) for w in known)]
        demos = self.demos.difference(*(each.demos for each in known))
        if not (names or demos) and self.ids <= {each.person for each in known}:
            return
        # Whoever else goes by such a name here is someone else: staff could see both.
        digests = {each for name in names for each in name_digests(name, any_accents=True)}
        for other, own in people.names_ever.items():
            alike = any(not digests.isdisjoint(name_digests(n, any_accents=True)) for n in own)
            if alike and other not in self.ids and other not in people.hidden:
                roster.tell_apart(other, self.ids)
        details: dict[str, Any] = {
            "value": salt,
            "demos": sorted(demos),
            "names": sorted(salted(salt, digests)),
            "phrases": sorted(salted(salt, (p for name in names for p in phrases_of_name(name)))),
            "traces": traces_in(folder.path for folder in self._folders if folder.ids & demos),
        }
        for person_id in sorted(self.ids):
            roster.record(person_id, "withdrawal", **details)
        self._people = roster.people()

    def _await_stations(self) -> None:
        """A station that finds them withdrawn ends their take, which is stored in a moment."""
        deadline = time.monotonic() + _SIGN_OUT_S
        while time.monotonic() < deadline:
            with suppress(MimeError, OSError), ExitStack() as locks:
                for place in self._places:
                    recorded = {JournalName.of(path).demo_id for path in place.journals.glob("*")}
                    for demo_id in recorded & self.demos:
                        locks.enter_context(journals_locked(place, demo_id))
                return
            time.sleep(0.2)

    def _erase_demos(self) -> None:
        theirs: dict[str, list[Path]] = {demo_id: [] for demo_id in sorted(self.demos)}
        others = [f for f in self._folders if f.record and f.record.id not in theirs]
        around_others = {parent for folder in others for parent in folder.path.parents}
        for folder in self._folders:
            for demo_id in folder.ids & theirs.keys():
                theirs[demo_id].append(folder.path)
        self._left += self._nameless(*theirs)
        for demo_id, paths in theirs.items():
            with self._noting_failure():
                if shared := around_others.intersection(paths):
                    raise MimeError(f"{min(shared)} also holds someone else's demo; move that out")
                for place in self._places:
                    erase_demo(place, demo_id)
                for copy in paths:
                    erase(copy)

    def _nameless(self, *theirs: str) -> list[str]:
        known = {*theirs, *self._owners}
        return [
            f"{folder.path} has a recording, and no readable {DEMO_RECORD} to say whose; "
            "restore that file, or delete the recording"
            for folder in self._folders
            if not folder.ids & known and self._holds_recording(folder, known)
        ]

    def _holds_recording(self, folder: _Folder, known: set[str]) -> bool:
        journals = [Path(name) for name in folder.files if name.endswith(JOURNAL_SUFFIX)]
        if folder.path.name == self._layout.journals.name:
            return any(JournalName.of(journal).demo_id not in known for journal in journals)
        takes = any(name.endswith(TAKE_SUFFIX) for name in folder.files)
        calibration = self._layout.calibrations in (folder.path, *folder.path.parents)
        return bool(takes or journals or DEMO_RECORD in folder.files) and not calibration

    def _erase_caches(self) -> None:
        for place in self._places:
            for path in {*place.cache.glob("*"), place.staging} - {place.demo_caches}:
                with self._noting_failure():
                    if path.is_symlink():
                        raise MimeError(f"{path} is a link; empty what it leads to, and remove it")
                    erase(path)

    def _files(self) -> Iterator[Path]:
        paths = (folder.path / name for folder in self._folders for name in folder.files)
        return filter(Path.exists, paths)

    def _look_at_decisions(self) -> None:
        """Texts are only listed. A signature by name, as older formats have, becomes their id."""
        own_id, stock = min(self.ids), self._dataset.settings.rejection_reasons
        for path in self._files():
            if path.name.startswith(FILE_PREFIX) and DEMO_FILE.fullmatch(path.name):
                with self._noting_failure():
                    decision = parse_decision(read_json(path), path)
                    if self._is_their_name(decision.reviewer):
                        write_record(path, decision.replace(reviewer=own_id))
                    written = (text for text in decision.texts if text not in stock)
                    self.texts += [f"{path}: {text}" for text in written if self._may_name(text)]
        for entry in self._dataset.logbook.entries():
            if self._is_their_name(entry.by):
                self._dataset.logbook.write(entry.replace(by=own_id))
        for fact in self._people.facts:
            if self._is_their_name(fact.by):
                self._dataset.roster.write(fact.replace(by=own_id))

    def _is_their_name(self, signature: str) -> bool:
        if self._people.matching(signature):
            return False
        return any(each.covers(name_digests(signature)) for each in self._withdrawals)

    def _may_name(self, text: str) -> bool:
        phrases = phrases_in(text)
        return any(each.is_named_by(phrases) for each in self._withdrawals)

    def _name_other_files(self) -> None:
        """What people and sync tools have put in the folder is theirs to delete."""
        layout, theirs = self._layout, self.demos | self.ids
        for path in self._files():
            is_own = path in (layout.marker, layout.tasks, layout.settings, layout.rig)
            is_own |= path.parent == layout.people and bool(FACT_FILE.fullmatch(path.name))
            if is_own or any(pattern.fullmatch(path.name) for pattern in _OWN_FILES):
                continue
            with self._noting_failure():
                if any(each in path.name for each in theirs):
                    self._left.append(f"{path} is named after them or a demo of theirs")
                elif any(map(self._may_name, [path.name, *_lines_of(path)])):
                    self._left.append(f"{path} is not the dataset's own, and may name them")


def _lines_of(path: Path) -> list[str]:
    """Those of a small text file. A copy of a record has its escaped letters spelt out."""
    if path.stat().st_size > _LARGEST_NOTE_BYTES:
        return []
    with suppress(DamagedError):
        return [json.dumps(read_json(path), ensure_ascii=False)]
    text = path.read_text(encoding="utf-8", errors="replace")
    return [] if "\0" in text else text.splitlines()


def _walk(layout: Layout) -> tuple[list[_Folder], list[str]]:
    """Every folder but the scratch ones, and why any could not be read.

    Links are followed only where the format has folders.
    """
    places = (layout, Layout(layout.practice))
    stores = [store for place in places for store in (place.demos, place.trash)]
    own = {*stores, layout.practice}
    scratch = {path for place in places for path in (place.cache, place.staging)}
    scratch.add(layout.root / "lost+found")  # where the dataset is a whole disk
    waiting, folders, errors = [layout.root], [], []
    while waiting:
        path, files, record = waiting.pop(), [], None
        try:
            with os.scandir(path) as children:
                for child in children:
                    if child.is_file():
                        files.append(child.name)
                    elif not child.is_symlink() or path in stores or Path(child.path) in own:
                        waiting += {Path(child.path)} - scratch
        except OSError as error:
            errors.append(f"{error.filename}: {error.strerror}")
        if DEMO_RECORD in files and path not in own and path != layout.root:
            with suppress(DamagedError, OSError):
                record = read_record(path / DEMO_RECORD, DemoRecord)
        folders.append(_Folder(path, files, record))
    return folders, errors
