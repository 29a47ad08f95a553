"""A dataset's people: reading the facts from its folder, and adding to them."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple, Sequence

from mime_collect.errors import MimeError, unknown
from mime_collect.people.facts import FACT_FILE, PERSONAL, Fact, Kind, Withdrawal, read_fact
from mime_collect.people.identity import (
    ANONYMOUS,
    PARTICIPANT,
    REVIEWER,
    UNKNOWN,
    clean_name,
    is_id,
    make_id,
    person_key,
)
from mime_collect.people.logbook import Logbook
from mime_collect.people.old_formats import StoredDemo, converted, holds_a_name, old_files
from mime_collect.people.people import Participant, People
from mime_collect.storage.layout import Layout, names_in
from mime_collect.storage.records import later_than, make_shared_folder, new_id, write_record
from mime_collect.storage.register import use_current_format


class _Loaded(NamedTuple):
    state: object  # of the folder at the time
    saved: dict[str, Fact | None]  # by file name
    unsaved: list[Fact]  # converted from an older format
    people: People


class Roster:
    """Every call looks at the disk, so it sees what other stations and staff have done.

    `stored_demos` lists all that the folder holds. Only a dataset of an older format needs it.
    """

    def __init__(
        self, layout: Layout, logbook: Logbook, stored_demos: Callable[[], Sequence[StoredDemo]]
    ) -> None:
        self._layout, self._logbook, self._stored_demos = layout, logbook, stored_demos
        self._loaded = _Loaded(None, {}, [], People())

    def people(self, demos: Iterable[StoredDemo] = ()) -> People:
        """As they are on disk now. They include the owners of `demos`."""
        layout, renames, loaded = self._layout, self._logbook.renames(), self._loaded
        layout.check_present()
        names, old = names_in(layout.people, FACT_FILE), old_files(layout)
        state = (names, old, renames)
        owners = {demo.recorded_by for demo in demos if demo.id not in loaded.people.recorded}
        meets_a_name = any(map(holds_a_name, owners))
        if state != loaded.state or meets_a_name:
            saved = {n: loaded.saved.get(n) or read_fact(layout.people / n) for n in names}
            people, unsaved = People(filter(None, saved.values()), renames), []
            if old or meets_a_name or not layout.people.is_dir():
                unsaved = converted(layout, self._stored_demos(), people)
                people = People([*people.facts, *unsaved], renames)
            loaded = self._loaded = _Loaded(state, saved, unsaved, people)
        return loaded.people

    def upgrade(self) -> None:
        """Call before changing a dataset. It stores what older formats said as facts."""
        old, people = old_files(self._layout), self.people()
        use_current_format(self._layout)
        for fact in self._loaded.unsaved:
            if fact.kind not in PERSONAL or people.main_id(fact.person) not in people.withdrawn:
                self.write(fact)
        make_shared_folder(self._layout.people)
        for path in old:
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()

    def path_of(self, fact: Fact) -> Path:
        return self._layout.people / fact.file_name

    def write(self, fact: Fact) -> None:
        write_record(self.path_of(fact), fact)

    def record(self, person_id: str, kind: Kind, by: str = "", **rest: Any) -> None:
        self.upgrade()
        at, by = later_than(fact.at for fact in self.people().facts[-1:]), self.staff(by)
        model = Withdrawal if kind == "withdrawal" else Fact
        self.write(model(id=new_id(), person=person_id, kind=kind, at=at, by=by, **rest))

    def staff(self, name: str) -> str:
        """How a member of staff signs: by their id if they have one."""
        return next(iter(self.people().matching(name)), name)

    def __getitem__(self, name: str) -> Participant:
        """Raises for a name that is no participant's."""
        people = self.people()
        person = self.find(name)
        if person is None or person.id == UNKNOWN:
            names = [each.name for each in people.participants]
            raise MimeError(unknown("participant", name, names or ["nobody yet"]))
        return person

    def find(self, name: str) -> Participant | None:
        """Whom new demos under this name or id would belong to; None for a newcomer."""
        people = self.people()
        person = people.find(clean_name(name))
        if person and person.id in people.perhaps_withdrawn:
            raise MimeError(people.withdrawal_question(person.id))
        ids = [person.id] if person else people.withdrawn_as(name, any_accents=True)
        if people.withdrawn.intersection(ids):
            raise MimeError(
                f"{name}, or someone with other accents, has withdrawn consent; "
                "to take part afresh, or as someone else, they need `mime roster add`"
            )
        return person

    def participant_id(self, name: str) -> str:
        """For a new demo. A newcomer is enrolled, and stays off the roster."""
        person = self.find(name)
        return person.id if person else self.enrol(name)

    def signature(self, name: str) -> str:
        """For a new decision."""
        ids = [name] if name in ANONYMOUS else self.people().matching(name)
        return ids[0] if ids else self.enrol(name, make_id(REVIEWER))

    def enrol(self, name: str, person_id: str | None = None) -> str:
        """Make a new person, who is not whoever withdrew under that name."""
        name, people = clean_name(name), self.people()
        if person_key(name) == UNKNOWN or is_id(person_key(name)):
            raise MimeError(f"{name!r} cannot be a person's name")
        while person_id is None or person_id in people.names_ever or person_id in people.withdrawn:
            person_id = make_id(PARTICIPANT)
        self.record(person_id, "name", value=name)
        self.tell_apart(person_id, people.withdrawn_as(name, any_accents=True))
        return person_id

    def enrol_simulated(self, name: str, kind: str = PARTICIPANT) -> None:
        """Their name is no secret, and makes their id, so they are one person on every machine."""
        if not self.people().matching(name):
            self.enrol(name, make_id(kind, name))

    def tell_apart(self, person_id: str, others: Iterable[str], by: str = "") -> None:
        for other in others:
            self.record(person_id, "apart", by, value=other)

    def add(self, name: str, trained: bool = False, by: str = "") -> Participant:
        """Put someone on the roster, or update them."""
        person = self[name] if self.people().find(name) else self[self.enrol(name)]
        if not person.on_roster:
            self.record(person.id, "roster", by, value="on")
        if trained and not person.trained:
            self.record(person.id, "trained", by)
        return self[person.id]

    def remove(self, name: str, by: str = "") -> None:
        """Take a person off the roster. Their demos stay, and so does their consent."""
        self.record(self[name].id, "roster", by, value="off")

    def record_consent(self, name: str, words: str, by: str) -> None:
        """`by` is the station or the staff who asked."""
        self.record(self[name].id, "consent", by, value=words)

    def void_consent(self, name: str, by: str) -> None:
        person = self[name]
        if not person.consents:
            raise MimeError(f"no consent is on record for {person.name}")
        self.record(person.id, "void", by, replaces=[fact.id for fact in person.consents])

    def assign(self, name: str, task: str | None, by: str) -> None:
        """None leaves the choice to the station again, from all tasks, skipped ones too."""
        self.record(self[name].id, "assign", by, value=task or "")

    def skip(self, name: str, task: str) -> None:
        self.record(self[name].id, "skip", name, value=task)
