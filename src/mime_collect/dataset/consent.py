"""Removing a person who withdraws consent, and keeping them from coming back."""

from __future__ import annotations

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from mime_collect.dataset.decisions import FILE_PREFIX
from mime_collect.dataset.journal import try_lock
from mime_collect.dataset.layout import DEMO_RECORD, Layout
from mime_collect.dataset.names import UNKNOWN, person_key
from mime_collect.dataset.records import Record, now_iso, read_record, write_record
from mime_collect.dataset.roster import Roster, person_digest
from mime_collect.errors import DamagedError, MimeError

WITHDRAWN = "(withdrawn)"


class Withdrawals:
    """One record a person: a digest of the name, when they withdrew, and which demos were theirs."""

    def __init__(self, layout: Layout) -> None:
        self.records = {
            path.stem: read_record(path) for path in layout.withdrawn.glob("[!.]*.json")
        }
        self._demos = {demo_id for record in self.records.values() for demo_id in record["demos"]}
        self._returned = {person_digest(person.name) for person in Roster(layout).participants()}

    def covers(self, name: str, at: str = "") -> bool:
        """Someone who is put on the roster again has consented to what they do from then on."""
        record = self.records.get(person_digest(name))
        return bool(record and (at <= record["at"] or person_digest(name) not in self._returned))

    def bar(self, demo_id: str, participant: str, created: str) -> bool:
        return demo_id in self._demos or self.covers(participant, created)

    def unsigned(self, decision: Record) -> Record:
        """A decision stands after its maker withdraws, but without their name."""
        return (
            {**decision, "reviewer": WITHDRAWN}
            if self.covers(decision["reviewer"], decision["at"])
            else decision
        )


def _records(root: Path, pattern: str) -> list[tuple[Path, Record]]:
    found = []
    for path in (
        path for folder in ("demos", "trash") for path in (root / folder).glob(f"*/{pattern}")
    ):
        with suppress(DamagedError):
            found.append((path, read_record(path)))
    return found


def demos_of(layout: Layout, name: str) -> list[str]:
    """The ids of a person's demos, those in the trash and their practice too."""
    if person_key(name) == UNKNOWN:
        raise MimeError(f"{UNKNOWN!r} is no one person")
    records = (*_records(layout.root, DEMO_RECORD), *_records(layout.practice, DEMO_RECORD))
    return sorted(
        {
            path.parent.name
            for path, record in records
            if person_key(record["participant"]) == person_key(name)
        }
    )


def decisions_by(layout: Layout, name: str) -> list[tuple[Path, Record]]:
    return [
        (p, r)
        for p, r in _records(layout.root, f"{FILE_PREFIX}*.json")
        if person_key(r["reviewer"]) == person_key(name)
    ]


def forget(layout: Layout, name: str) -> None:
    """Delete, for good. If it is interrupted, running it again finishes it."""
    mark = layout.withdrawn / f"{person_digest(name)}.json"
    ids = sorted({*demos_of(layout, name), *(read_record(mark)["demos"] if mark.exists() else ())})
    places = (layout, Layout(layout.practice))
    with ExitStack() as locks:
        journals = [
            journal for place in places for demo_id in ids for journal in place.journals_of(demo_id)
        ]
        if not all(try_lock(locks.enter_context(journal.open("r+b"))) for journal in journals):
            raise MimeError(f"{name} is being recorded; wait until that take is saved")
        write_record(mark, {"at": now_iso(), "demos": ids})
        with suppress(MimeError):
            Roster(layout).remove(name)
        for place in places:
            for demo_id in ids:
                for leftover in place.journals.glob(f"{demo_id}.*"):
                    leftover.unlink()
                for folder in (
                    place.demo(demo_id),
                    place.trash / demo_id,
                    place.demo_cache(demo_id),
                ):
                    _delete(folder)
            (place.cache / "index.json").unlink(missing_ok=True)
    for folder in (layout.training, layout.staging):
        _delete(folder)
    for path, decision in decisions_by(layout, name):
        write_record(path, {**decision, "reviewer": WITHDRAWN})


def _delete(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
