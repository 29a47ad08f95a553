"""What a participant does next, from a listing of the demos that is kept up to date.

The choice depends on the dataset alone, so a replay gets the same.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from concurrent import futures
from itertools import takewhile
from math import ceil
from typing import Iterable, NamedTuple, Sequence

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.settings import Settings, Task
from mime_collect.people.people import Participant
from mime_collect.quality.assessment import Assessor
from mime_collect.quality.checking import refuse_unknown_ignores

_LISTING_WAIT_S = 0.25
_PROMPTS = (
    "Choose any objects that suit the task.",
    "This time, put the objects somewhere else.",
    "This time, use different objects.",
    "This time, turn the objects another way.",
    "This time, use the other side of the table.",
    "This time, use larger or smaller objects.",
)
_PROMPTS_FOR_NAMED_OBJECTS = (
    "Put them anywhere on the table.",
    "This time, put them somewhere else.",
    "This time, turn them another way.",
    "This time, use the other side of the table.",
)


class Assignment(NamedTuple):
    task: str
    progress: str
    prompt: str = ""
    objects: Sequence[str] = ()
    redo_of: Demo | None = None
    is_new: bool = False  # the participant's last demo was of another task

    @property
    def advice(self) -> str:
        """What to use, and how to arrange it or what to do better."""
        use = f"Use: {', '.join(self.objects)}. " if self.objects else ""
        if self.redo_of:
            return f"{use}Reviewer: {self.redo_of.reason or 'please record this one again.'}"
        return use + self.prompt


def next_assignment(
    study: StudyDemos, tasks: dict[str, Task], settings: Settings, person: Participant, people: int
) -> Assignment | None:
    """Redos first, then what the staff assigned, the rest of a batch, or a new task.

    `people` is the roster's size.
    """
    wanted = {
        slug: task for slug, task in tasks.items() if task.quota and slug not in person.skipped
    }
    own = study.of_person(person.id)
    if redos := [demo for demo in _rejected_and_not_redone(own) if demo.task in wanted]:
        redo = redos[0]
        return Assignment(redo.task, f"Redo, {len(redos)} to go", redo.prompt, redo.objects, redo)

    given = Counter(demo.task for demo in own if counts_for_quota(demo))
    sharers = max(min(settings.participants_per_task, people), 1)
    room = {}
    for slug, task in wanted.items():
        share = task.quota if slug == person.assigned else ceil(task.quota / sharers)
        room[slug] = min(task.quota - study.filled[slug], share - given[slug])
    open_tasks = [slug for slug in wanted if room[slug] > 0]
    if not open_tasks:
        return None

    history = [demo.recorded_task for demo in own if demo.complete and not demo.replaces]
    last = history[-1] if history else ""
    done = len(list(takewhile(lambda slug: slug == last, reversed(history)))) % settings.batch_size
    if person.assigned in open_tasks:
        slug = str(person.assigned)
    elif done and last in open_tasks:
        slug = last
    else:
        slug = min(
            open_tasks, key=lambda s: (s == last, given[s], study.filled[s] / tasks[s].quota)
        )
    done, task = done if slug == last else 0, tasks[slug]
    prompts = task.prompts or (_PROMPTS_FOR_NAMED_OBJECTS if task.objects else _PROMPTS)
    return Assignment(
        slug,
        f"Demo {done + 1} of {min(settings.batch_size, done + room[slug])}",
        prompts[(given[slug] if task.prompts else done) % len(prompts)],
        _least_used(task.objects, study.of_task(slug), own),
        is_new=slug != last,
    )


def _rejected_and_not_redone(own: Sequence[Demo]) -> list[Demo]:
    redone = {demo.replaces for demo in own if demo.replaces and demo.complete}
    return [demo for demo in own if demo.status == "rejected" and demo.id not in redone]


def _least_used(objects: Sequence[str], of_task: Sequence[Demo], own: Sequence[Demo]) -> list[str]:
    """The object that the task has had least; of those, the one this participant has had least."""
    if not objects:
        return []
    by_all, by_them = (
        Counter(name for demo in demos if counts_for_quota(demo) for name in demo.objects)
        for demos in (of_task, own)
    )
    return [min(objects, key=lambda name: (by_all[name], by_them[name]))]


def counts_for_quota(demo: Demo) -> bool:
    return demo.complete and demo.status != "rejected"


class StudyDemos:
    """The demos by task and by participant, oldest first."""

    def __init__(self, demos: Iterable[Demo], assessor: Assessor) -> None:
        self.assessor = assessor
        self.filled: Counter[str] = Counter()  # of each task's quota
        self._by_task: dict[str, dict[str, Demo]] = defaultdict(dict)
        self._by_person: dict[str, dict[str, Demo]] = defaultdict(dict)
        self._by_id: dict[str, Demo] = {}
        for demo in demos:
            self.add(demo)

    def add(self, demo: Demo) -> None:
        self.drop(demo.id)
        self._by_id[demo.id] = demo
        self._by_task[demo.task][demo.id] = demo
        self._by_person[demo.person][demo.id] = demo
        self.filled[demo.task] += counts_for_quota(demo)

    def drop(self, demo_id: str) -> None:
        if demo := self._by_id.pop(demo_id, None):
            del self._by_task[demo.task][demo_id], self._by_person[demo.person][demo_id]
            self.filled[demo.task] -= counts_for_quota(demo)

    def get(self, demo_id: str | None) -> Demo | None:
        return self._by_id.get(demo_id or "")

    def of_task(self, task: str) -> list[Demo]:
        return list(self._by_task[task].values())

    def of_person(self, person_id: str) -> list[Demo]:
        return sorted(self._by_person[person_id].values(), key=lambda demo: demo.created)


class DemoLister:
    """Lists the dataset on a thread. If that takes a while, the listing before it serves."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._own_copy = Dataset(dataset.path)  # for the thread alone
        self._thread = futures.ThreadPoolExecutor(1, "listing")
        self._listing: futures.Future[StudyDemos] | None = self._thread.submit(self._list)
        self._demos: StudyDemos | None = None
        self._touched: list[str] = []  # demos that this station has changed since the listing began

    def touch(self, demo_id: str) -> None:
        self._touched.append(demo_id)

    def latest(self) -> StudyDemos | None:
        """None until the first listing is done."""
        self._catch_up(0)
        if self._listing is None:
            self._listing, self._touched = self._thread.submit(self._list), []
        self._catch_up(_LISTING_WAIT_S)
        return self._demos

    def _catch_up(self, wait_s: float) -> None:
        listing = self._listing
        if listing and futures.wait([listing], wait_s).done:
            self._listing = None
            self._demos = listing.result()
        if self._demos:
            for demo_id in self._touched:
                self._demos.drop(demo_id)
                if (demo := self._dataset.read_demo(demo_id)).files.stored:
                    self._demos.add(demo)

    def _list(self) -> StudyDemos:
        dataset = self._own_copy
        dataset.reload_settings()
        demos = dataset.unmixed([demo for demo in dataset.begun() if not demo.policy])
        refuse_unknown_ignores(dataset)
        return StudyDemos(demos, Assessor(dataset.tasks, demos))
