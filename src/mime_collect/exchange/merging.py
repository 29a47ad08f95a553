"""Joins another station's dataset into this one. It destroys nothing, and it reports what clashes."""

from __future__ import annotations

import shutil
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mime_collect.dataset.calibration import Calibrations
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.errors import DamagedError, MimeError
from mime_collect.exchange.merging_settings import merge_settings
from mime_collect.exchange.staging import admit, staging
from mime_collect.people.decisions import FILE_PREFIX, parse_decision
from mime_collect.people.facts import PERSONAL, Fact
from mime_collect.people.identity import WITHDRAWN, is_id
from mime_collect.people.people import People
from mime_collect.runtime.files import publish, share_like_parent
from mime_collect.runtime.parallel import on_threads
from mime_collect.storage import trash
from mime_collect.storage.index import DAMAGED
from mime_collect.storage.layout import CALIBRATION_FILE, JOURNAL_SUFFIX, TAKE_SUFFIX, files_named
from mime_collect.storage.records import make_shared_folder, read_json, write_json, write_record
from mime_collect.storage.take_header import verify_take


@dataclass
class Merged:
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)  # for a person to look at
    conflicts: list[str] = field(default_factory=list)  # something was not merged, or is in doubt


def merge(source: Dataset, target: Dataset) -> Merged:
    if source.path.samefile(target.path):
        raise MimeError(f"{source.path} cannot be merged into itself")
    demos = list(source)
    origins = {demo.simulated for demo in demos if demo.lengths_s}
    if len(origins) == 1 or len(target):  # one that has both kinds may be copied to an empty one
        for simulated in origins:
            target.check_origin(simulated)
    merger = _Merger(source, target)
    merger.merge_people()
    merger.merge_logbook()
    merge_settings(source, target, merger.result.notes, merger.result.conflicts)
    with staging(target) as stage:
        outcomes = on_threads(partial(merger.merge_demo, stage), demos, source.path.name)
        merger.merge_calibrations(stage)
    merger.merge_people()  # someone may have withdrawn on either copy meanwhile
    merger.take_back(demos, outcomes)
    merger.result.conflicts += target.questions()
    if any(source.layout.journals.glob(f"*{JOURNAL_SUFFIX}")):
        merger.result.notes.append(
            f"{source.path} has takes in journals; run `mime recover` on it, and merge again"
        )
    return merger.result


class _Merger:
    def __init__(self, source: Dataset, target: Dataset) -> None:
        self.source, self.target, self.result = source, target, Merged()
        self._added_facts: list[Fact] = []
        self._people = People()
        self._deleted: set[str] = set()
        self._ours: dict[str, Demo] = {}
        target.stored()  # so that every old demo has an owner before others join it
        target.use_current_format()

    def merge_people(self) -> None:
        """All facts are copied, but for the names of those who have withdrawn or may have."""
        roster = self.target.roster
        ours = roster.people()
        known = {fact.file_name for fact in ours.facts}
        new = [fact for fact in self.source.roster.people().facts if fact.file_name not in known]
        both = People([*ours.facts, *new])
        for person_id, others in both.perhaps_withdrawn.items():
            for other in set(others) - set(ours.perhaps_withdrawn.get(person_id, ())):
                roster.record(person_id, "doubt", value=other)
        # Withdrawals first, and owners before their demos, in case this is cut short.
        for fact in sorted(new, key=lambda fact: fact.kind != "withdrawal"):
            if fact.kind not in PERSONAL or both.main_id(fact.person) not in both.hidden:
                roster.write(fact.replace(by=_unnamed(fact.by, both)))
                self._added_facts.append(fact)
        self._people = roster.people()

    def merge_logbook(self) -> None:
        logbook = self.target.logbook
        known = {entry.file_name for entry in logbook.entries()}
        for entry in self.source.logbook.entries():
            if entry.file_name not in known:
                logbook.write(entry.replace(by=_unnamed(entry.by, self._people)))
                self.result.notes.append(f"{self._people.signer(entry.by)} {entry.action()}")
        self.target.reload_settings()
        self._deleted = logbook.deleted()
        for demo_id in self._deleted:
            if self.target.layout.demo(demo_id).exists():
                trash.discard_demo(self.target.layout, demo_id)
        self._ours = {demo.id: demo for demo in self.target.stored()}

    def merge_demo(self, stage: Dataset, demo: Demo) -> str:
        """What became of it; empty if it is among the conflicts instead."""
        try:
            return self._left_out(demo) or self._merge_demo(stage, demo)
        except (MimeError, FileNotFoundError) as error:  # the latter if `forget` ran meanwhile
            self.result.conflicts.append(f"{demo.id} was not merged: {error}")
            return ""

    def _left_out(self, demo: Demo) -> str:
        owner = self._people.owner(demo.id, demo.recorded_by)
        if owner in self._people.perhaps_withdrawn:
            return "left out, consent perhaps withdrawn"
        if self._people.hides(demo.id, owner):
            return "left out, consent withdrawn"
        return "left out, deleted" if demo.id in self._deleted else ""

    def take_back(self, demos: list[Demo], outcomes: list[str]) -> None:
        """Remove what this merge brought of those who withdrew while it ran, and count the rest."""
        people = self._people
        for demo, outcome in zip(demos, outcomes):
            if outcome == "added" and (why := self._left_out(demo)):
                trash.erase_demo(self.target.layout, demo.id)
                outcome = why
            self.result.counts.update([outcome] if outcome else [])
        for fact in self._added_facts:
            if fact.kind in PERSONAL and people.main_id(fact.person) in people.withdrawn:
                self.target.roster.path_of(fact).unlink(missing_ok=True)

    def _merge_demo(self, stage: Dataset, demo: Demo) -> str:
        if demo.damage:
            raise DamagedError(demo.damage[0])
        if not demo.finished:
            return "left out, unfinished"
        if self.target.layout.demo(demo.id).exists():
            return self._update(demo, stage)
        for name in demo.files.stored:
            self._copy(demo, name, stage, stage.layout.demo(demo.id))
        admit(stage, self.target, demo.id)
        return "added"

    def _update(self, theirs: Demo, stage: Dataset) -> str:
        ours = self._ours.get(theirs.id) or self.target.read_demo(theirs.id)
        shared = theirs.headers.keys() & ours.headers.keys()
        if any(theirs.headers[take] != ours.headers[take] for take in shared) or ours.damage:
            self.result.conflicts.append(
                f"{ours.id} has other takes here than in {self.source.path}; this one is kept"
            )
            return ""
        owner = self._people.owner(theirs.id, theirs.recorded_by)
        for key, here, there in (
            ("task", ours.record.task, theirs.record.task),
            ("participant", self._people.describe(ours.person), self._people.describe(owner)),
            ("split", ours.split, theirs.split),
        ):
            if here != there:
                self.result.conflicts.append(
                    f"{ours.id}: its {key} is {here} here and {there} in {self.source.path}; {here} is kept"
                )
        # By name, so that a kill in between cannot leave kept.json ahead of the takes that it lists.
        new = sorted(
            set(theirs.files.stored) - set(ours.files.stored),
            key=lambda name: (not name.endswith(TAKE_SUFFIX), name),
        )
        if not new:
            return "unchanged"
        for name in new:
            self._copy(theirs, name, stage, ours.path)
        for subject in set(self.target.read_demo(ours.id).disputed) - set(ours.disputed):
            self.result.notes.append(
                f"conflict: reviewers disagree on the {subject} of {ours.id}, so it is pending"
            )
        return "updated"

    def _copy(self, demo: Demo, name: str, stage: Dataset, folder: Path) -> None:
        record = demo.files.stored[name]
        if name.endswith(TAKE_SUFFIX):
            _copy_take(demo.path / name, stage.path / f"{demo.id}.tmp", folder / name)
        elif name.startswith(FILE_PREFIX):
            decision = parse_decision(record, name)
            signature = _unnamed(decision.reviewer, self._people)
            write_record(folder / name, decision.replace(reviewer=signature))
        elif DAMAGED not in record:  # only findings can be, and they are made again
            write_json(folder / name, record)

    def merge_calibrations(self, stage: Dataset) -> None:
        for path in files_named(self.source.layout.calibrations, CALIBRATION_FILE):
            ours = self.target.layout.calibrations / path.name
            if ours.exists():
                continue
            try:
                if path.suffix == TAKE_SUFFIX:
                    _copy_take(path, stage.path / path.name, ours)
                else:
                    write_json(ours, read_json(path))
            except DamagedError as error:
                self.result.conflicts.append(f"a calibration was not merged: {error}")
        for known in (self.source, self.target):  # also of one that the source has lost
            Calibrations(known.layout).register(self.target.layout)


def _unnamed(signature: str, people: People) -> str:
    """Older formats sign by name, which must not come back after its bearer has withdrawn."""
    return (
        WITHDRAWN if people.signer(signature) == WITHDRAWN and not is_id(signature) else signature
    )


def _copy_take(source: Path, draft: Path, path: Path) -> None:
    shutil.copyfile(source, draft)
    try:
        verify_take(draft)
    except DamagedError:
        raise DamagedError(f"{source} is damaged") from None
    make_shared_folder(path.parent)
    publish(draft, path)
    share_like_parent(path)
