"""A folder of demos."""

from __future__ import annotations

import json
import logging
import os
import time
from collections import Counter
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Collection, Iterable, Iterator, NamedTuple, Sequence

from mime_collect.dataset.demo import LISTING_VERSION, Demo, Listing
from mime_collect.dataset.splits import SHARES, next_split
from mime_collect.errors import MimeError, unknown
from mime_collect.people.decisions import STATUSES, Decision
from mime_collect.people.identity import STATION, UNKNOWN
from mime_collect.people.logbook import Logbook, TaskRenames
from mime_collect.people.roster import Roster
from mime_collect.runtime.files import make_folder
from mime_collect.storage import register
from mime_collect.storage.index import Index, read_folder, unchanged_since
from mime_collect.storage.layout import DEMO_RECORD, KEPT_RECORD, Layout
from mime_collect.storage.records import (
    DemoRecord,
    KeptRecord,
    make_shared_folder,
    new_id,
    now_iso,
    write_record,
)

if TYPE_CHECKING:
    import pandas

    from mime_collect.dataset.settings import Settings, Task

_log = logging.getLogger(__name__)


def _each(wanted: str | Iterable[str]) -> list[str]:
    return [wanted] if isinstance(wanted, str) else list(wanted)


def _restored(layout: Layout, renames: TaskRenames, listing: list[Any], line: bytes) -> Demo:
    values: list[Any] = [*listing, line, layout, renames]
    return Demo(*values)


class _Positions(NamedTuple):
    ids: list[str]
    listed_ns: int
    folders: list[Path]  # whose change may move a demo's position


class Dataset:
    """Iterates over its demos, oldest first, as they are on disk at that moment."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.layout = Layout(self.path)
        if not self.layout.marker.is_file():
            raise MimeError(
                f"{self.path} is not a dataset: it has no dataset.json. Check the path and its "
                "disk, or make one with `mime init`."
            )
        register.format_version(self.layout)
        self.logbook = Logbook(self.layout)
        self.roster = Roster(self.layout, self.logbook, self._stored)
        self._index: Index[Demo] | None = None
        self._positions: _Positions | None = None

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> Dataset:
        """Open the dataset at `path`, making it first if there is none."""
        layout = Layout(Path(path).expanduser().absolute())
        if not layout.marker.exists():
            make_folder(layout.root)
            register.write_marker(layout)
        return cls(path)

    def practice(self) -> Dataset:
        """Where the lessons' practice takes go."""
        self.layout.check_present()
        make_shared_folder(self.layout.practice)
        practice = Dataset.create(self.layout.practice)
        practice.roster = self.roster
        return practice

    def use_current_format(self) -> None:
        """Call before adding what an older release would pass over."""
        self.roster.upgrade()

    def __repr__(self) -> str:
        try:
            demos = list(iter(self))
        except (MimeError, OSError):
            return f"<Dataset {self.path}: unreadable>"
        tasks, statuses = {demo.task for demo in demos}, Counter(demo.status for demo in demos)
        counts = ", ".join(f"{statuses[status]} {status}" for status in STATUSES)
        return f"<Dataset {self.path}: {len(demos)} demos of {len(tasks)} tasks; {counts}>"

    def _repr_html_(self) -> str:
        from mime_collect.dataset.overview import dataset_html

        return dataset_html(self)

    def to_pandas(self) -> pandas.DataFrame:
        """One row a demo, indexed by id."""
        from mime_collect.dataset.overview import data_frame

        return data_frame(list(iter(self)))

    def __iter__(self) -> Iterator[Demo]:
        return (demo for demo in self.begun() if demo.take_names or demo.damage)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: str | int) -> Demo:
        """The demo with this id, or at this position."""
        if not isinstance(key, str):
            return self._at(key) if isinstance(key, int) else list(iter(self))[key]
        demo = self.read_demo(key)
        if not demo.path.is_dir() or self.barred(key, demo.person):
            raise MimeError(f"{self.path} has no demo {key!r}; `mime list` shows the ids")
        return demo

    def read_demo(self, demo_id: str) -> Demo:
        """Whatever lies under that id: perhaps nothing, or a demo that has been removed."""
        folder = read_folder(str(self.layout.demo(demo_id)))
        demo = Demo.from_folder(demo_id, folder, self.layout, self.logbook.renames())
        return demo.among(self.roster.people([demo]))

    def _at(self, position: int) -> Demo:
        """The dataset is listed again only if a demo may have come or gone."""
        known = self._positions
        if known is None or not unchanged_since(known.folders, known.listed_ns):
            listed_ns, demos, layout = time.time_ns(), self.begun(), self.layout
            folders = [layout.demos, layout.logbook, layout.people]
            folders += [demo.path for demo in demos if not demo.finished]
            ids = [demo.id for demo in demos if demo.take_names or demo.damage]
            known = self._positions = _Positions(ids, listed_ns, folders)
        return self.read_demo(known.ids[position])

    def _current_index(self) -> Index[Demo]:
        layout, renames = self.layout, self.logbook.renames()
        key = json.dumps(
            [LISTING_VERSION, list(Listing.__annotations__), [e.stored() for e in renames.entries]]
        )
        if self._index is None or self._index.key != key:
            self._index = Index(
                layout,
                key,
                read=partial(Demo.from_folder, layout=layout, renames=renames),
                restore=partial(_restored, layout, renames),
            )
        return self._index

    def begun(self, recheck: Collection[str] | None = None) -> list[Demo]:
        """Every demo, also those with no take yet. One that has not changed is the same object.

        With `recheck`, only those ids are looked up, and the rest are as they were last listed.
        """
        demos, deleted = self.stored(recheck), self.logbook.deleted()
        if demos and (deleted or demos[0].people.withdrawals):
            hides = demos[0].people.hides
            demos = [d for d in demos if d.id not in deleted and not hides(d.id, d.person)]
        return sorted(demos, key=attrgetter("created", "id"))

    def stored(self, recheck: Collection[str] | None = None) -> list[Demo]:
        """Like `begun`, in no order and with those that are deleted or withdrawn, and still here."""
        self.layout.check_present()
        index = self._current_index()
        demos = index.scan(recheck)
        people = self.roster.people(demos)
        for place, demo in enumerate(demos):
            if demo.people is not people and (current := demo.among(people)) is not demo:
                demos[place] = current
                index.exchange(demo.id, current)
        return demos

    def _stored(self) -> list[Demo]:
        return self._current_index().scan()

    def removed(self) -> set[str]:
        """The ids of deleted and withdrawn demos, which stay out even if a copy restores them."""
        return self.logbook.deleted() | self.roster.people().withdrawn_demos

    def select(
        self,
        task: str | Iterable[str] | None = None,
        status: str | Iterable[str] | None = None,
        split: str | Iterable[str] | None = None,
        participant: str | Iterable[str] | None = None,
        complete: bool | None = None,
        rollouts: bool = False,
    ) -> list[Demo]:
        """The demos that match every criterion given. A list matches any of its values.

        What a policy made is left out, unless `rollouts` are asked for too.
        """
        demos = [demo for demo in self if rollouts or not demo.policy]
        if task is not None:
            used = {demo.task for demo in demos}
            slugs = {slug if slug in used else self.task_slug(slug) for slug in _each(task)}
            demos = [demo for demo in demos if demo.task in slugs]
        for kind, wanted, choices in (("status", status, STATUSES), ("split", split, SHARES)):
            if wanted is not None:
                values = _each(wanted)
                if wrong := [value for value in values if value not in choices]:
                    raise MimeError(unknown(kind, wrong[0], choices))
                demos = [demo for demo in demos if getattr(demo, kind) in values]
        if participant is not None:
            people = self.roster.people()
            ids = {one.id for name in _each(participant) if (one := people.find(name))}
            demos = [demo for demo in demos if demo.person in ids]
        return [demo for demo in demos if complete is None or demo.complete == complete]

    def usable(self, rollouts: bool = False) -> list[Demo]:
        """What learning may use: accepted, complete and labelled."""
        accepted = self.select(status="accepted", complete=True, rollouts=rollouts)
        return self.unmixed([demo for demo in accepted if demo.task != UNKNOWN])

    def unmixed(self, demos: Sequence[Demo]) -> list[Demo]:
        """`demos` without the simulated ones if the dataset has real ones, unless it allows both."""
        real = [demo for demo in demos if not demo.simulated]
        if len(real) == len(demos) or self._admits(True, self.begun(recheck=())):
            return list(demos)
        _log.info("left out %d simulated demos: %s", len(demos) - len(real), self._how_to_mix)
        return real

    def check_origin(self, simulated: bool) -> None:
        """Raise if simulated demos would join real ones unasked, or the other way round."""
        if not self._admits(simulated, self.begun()):
            held, given = ("real", "simulated") if simulated else ("simulated", "real")
            raise MimeError(
                f"{self.path} holds {held} demos, so {given} ones need another folder; "
                f"{self._how_to_mix}"
            )

    def _admits(self, simulated: bool, demos: Sequence[Demo]) -> bool:
        other_kind = any(demo.lengths_s and demo.simulated != simulated for demo in demos)
        return not other_kind or self.settings.mix_simulated

    @property
    def _how_to_mix(self) -> str:
        return f"to mix them, put `mix_simulated: true` in {self.layout.settings}"

    def in_task_order(self, slugs: Iterable[str]) -> list[str]:
        """Each slug once, in the order of the tasks' configuration."""
        present = set(slugs)
        return [slug for slug in self.tasks if slug in present] + sorted(present - set(self.tasks))

    @cached_property
    def tasks(self) -> dict[str, Task]:
        from mime_collect.dataset.settings import read_tasks

        return read_tasks(self.layout.tasks, self.logbook.renames().tasks)

    @cached_property
    def settings(self) -> Settings:
        from mime_collect.dataset.settings import read_settings

        return read_settings(self.layout.settings)

    def reload_settings(self) -> None:
        """Read tasks.yaml and settings.yaml again when they are next needed."""
        for name in ("tasks", "settings"):
            self.__dict__.pop(name, None)

    def instruction(self, slug: str) -> str:
        """The sentence that a policy is given for a task."""
        task = self.tasks.get(slug)
        return (task.instruction or task.name) if task else slug

    def task_slug(self, text: str) -> str:
        """The slug that `text` names. A misspelt one is refused, since it would mislabel a demo."""
        slug = self.logbook.renames().task(text.strip().lower())
        if slug not in self.tasks and slug != UNKNOWN:
            hint = unknown("task", slug, self.tasks)
            raise MimeError(f"{hint} (a dataset's tasks.yaml adds tasks)")
        return slug

    def new_splits(self, task: str, demos: Iterable[Demo] | None = None) -> Iterator[str]:
        """The splits of a task's next demos, in turn. `demos` saves listing the dataset again."""
        # Demos that are being made count, and a redo and its original are one.
        counts = Counter(
            demo.split
            for demo in (self.begun() if demos is None else demos)
            if demo.task == task and not (demo.replaces or demo.interrupted or demo.policy)
        )
        while True:
            split = next_split(counts, task, self.settings.shares)
            counts[split] += 1
            yield split

    @property
    def asks_consent(self) -> bool:
        """Once a study has words of its own or a consent on record, it does for good."""
        on_record = any(fact.kind == "consent" for fact in self.roster.people().facts)
        return on_record or "consent" in self.settings.model_fields_set

    def questions(self, recheck: Collection[str] | None = None) -> list[str]:
        """What only staff can settle about people and tasks, after copies have been joined."""
        demos, people, renames = (
            self.stored(recheck),
            self.roster.people(),
            self.logbook.renames(),
        )
        here = {demo.person for demo in demos} if people.withdrawn else set()
        return [
            *people.questions,
            *(
                f"{people.describe(one)} has withdrawn consent, and is hidden; "
                f"run `mime forget {one} --dataset DIR` here too"
                for one in sorted(people.withdrawn & {*here, *people.names_ever})
            ),
            *(
                f"two copies renamed the task {slug} to {' and to '.join(renames.tasks(slug))}; "
                "relabel its demos in the reviewer, or merge the two with `mime edit DIR task`"
                for slug in sorted({d.task for d in demos if d.disputed} if renames.entries else ())
                if len(renames.tasks(slug)) > 1
            ),
        ]

    def barred(self, demo_id: str, person_id: str = UNKNOWN) -> str:
        """Why such a demo may not be in the dataset; empty if it may."""
        people = self.roster.people()
        owner = people.owner(demo_id, person_id)
        if owner in people.perhaps_withdrawn:
            return "its participant may have withdrawn consent"
        if people.hides(demo_id, owner):
            return "its participant has withdrawn consent"
        return "it was deleted" if demo_id in self.logbook.deleted() else ""

    def demo_record(
        self,
        task: str,
        participant: str,
        *,
        replaces: Demo | None = None,
        station: str | None = None,
        source: str | None = None,
        demo_id: str | None = None,
        split: str | None = None,
        objects: Sequence[str] = (),
        prompt: str = "",
        policy: str = "",
    ) -> DemoRecord:
        """What a new demo's demo.json holds. One from a `station` is unfinished until it is kept."""
        task = self.task_slug(task)
        if policy:
            split = "train"  # a rollout is never what a model is measured against
        record = DemoRecord(
            id=demo_id or new_id(),
            task=task,
            participant=self.roster.participant_id(participant),
            split=replaces.split if replaces else split or next(self.new_splits(task)),
            created=now_iso(),
            replaces=replaces.id if replaces else None,
            station=station,
            source=source,
            objects=list(objects),
            prompt=prompt,
            policy=policy,
        )
        if why := self.barred(record.id, record.participant):
            raise MimeError(f"the demo cannot be added: {why}")
        return record

    def begin_demo(self, task: str, participant: str, **details: Any) -> Demo:
        """Make a demo that has no takes yet. `details` are those of `demo_record`."""
        record = self.demo_record(task, participant, **details)
        self.use_current_format()
        write_record(self.layout.demo(record.id) / DEMO_RECORD, record)
        register.register(self.layout, record.id)
        return self.read_demo(record.id)

    def keep_demo(self, demo_id: str, takes: list[str]) -> None:
        """Finish a demo made at the station."""
        write_record(self[demo_id].path / KEPT_RECORD, KeptRecord(takes=takes, at=now_iso()))

    def add_decision(
        self, demo_id: str, kind: type[Decision], take: str, value: object, reason: str = ""
    ) -> None:
        """A trim or an outcome by the station or the simulator. It gives way to any reviewer's."""
        made = kind(
            id=new_id(), take=take, value=value, reviewer=STATION, at=now_iso(), reason=reason
        )
        write_record(self[demo_id].path / made.file_name, made)
