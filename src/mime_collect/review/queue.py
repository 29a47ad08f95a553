"""Which demos a reviewer sees, in what order, and their way through them. No Qt here."""

from __future__ import annotations

from typing import Callable, List, NamedTuple, Sequence

from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.people.decisions import STATUSES, Decision, Verdict
from mime_collect.quality.assessment import Assessor
from mime_collect.quality.reviewer import Reviewer
from mime_collect.storage.records import Finding

Decide = Callable[[Demo], List[Decision]]

DISPUTED = "disputed"  # those of the pending demos on which reviewers disagree
STATUS_FILTERS = (*STATUSES, DISPUTED)
_STALE_SHARE = 0.05  # of the demos may change, before all are compared with each other again


class Filters(NamedTuple):
    """None lets everything through."""

    task: str | None = None
    participant: str | None = None
    status: str | None = "pending"
    finding: str | None = None
    order: str = "most suspect"
    words: str | None = None


class QueueEntry(NamedTuple):
    demo: Demo  # as this reviewer may see it
    findings: list[Finding]
    smoothness: float | None
    urgency: tuple[object, ...]  # sorts demos, corrections, other rollouts; by suspicion, then age
    left_to_another: bool  # a dispute of this reviewer's, which is for a third person

    @classmethod
    def of(cls, demo: Demo, reviewer: Reviewer, snapshot: Snapshot) -> QueueEntry:
        demo, assessor = reviewer.view(demo), snapshot.assessor
        findings = assessor.findings(demo)
        serious = sum(finding.serious for finding in findings) + len(demo.disputed)
        kind, suspicion = (bool(demo.policy), not demo.taken_over), (-serious, -len(findings))
        urgency = (kind, suspicion, demo.created, demo.id)
        left = reviewer.leaves_to_another(demo, snapshot.judges)
        return cls(demo, findings, assessor.smoothness(demo), urgency, left)

    @property
    def outcome(self) -> str:
        """What has been decided about it; empty while it is plainly pending."""
        if self.demo.disputed:
            return DISPUTED
        return "" if self.demo.status == "pending" else self.demo.status

    @property
    def checks(self) -> list[str]:
        """The names of its findings, each once."""
        return list(dict.fromkeys(finding.check for finding in self.findings))

    @property
    def suggested_trims(self) -> dict[str, tuple[float, float]]:
        """By take."""
        return {finding.take: finding.trim for finding in self.findings if finding.trim}

    @property
    def suits_grid(self) -> bool:
        """Whether it is pending, has images, and nothing serious calls for a closer look."""
        demo, serious = self.demo, any(finding.serious for finding in self.findings)
        if self.outcome or serious or demo.policy or not demo.checked:
            return False
        return all(header.frames for header in demo.headers.values())

    def passes(self, filters: Filters) -> bool:
        demo = self.demo
        status = DISPUTED if self.left_to_another else demo.status
        is_wanted_dispute = filters.status == DISPUTED and bool(demo.disputed)
        return (
            (filters.status in (None, status) or is_wanted_dispute)
            and filters.task in (None, demo.task)
            and filters.participant in (None, demo.participant)
            and (filters.finding is None or filters.finding in self.checks)
            and (filters.words is None or self._mentions(filters.words))
        )

    def _mentions(self, words: str) -> bool:
        demo = self.demo
        texts = [demo.id, demo.task, demo.participant, demo.policy, *demo.objects]
        texts += [f"{finding.check} {finding.message}" for finding in self.findings]
        if demo.decisions:
            texts += [demo.description, demo.note, demo.reason]
            texts += [step.name for take in demo.take_names for step in demo.steps(take)]
        text = " ".join(texts).casefold()
        return all(word in text for word in words.casefold().split())


ORDERS: dict[str, Callable[[QueueEntry], tuple[object, ...]]] = {
    "most suspect": lambda entry: entry.urgency,
    "least smooth": lambda entry: (entry.smoothness is None, entry.smoothness, entry.urgency),
    "oldest": lambda entry: (entry.demo.created, entry.demo.id),
}


class Snapshot:
    """The demos that one reviewer may judge, as they were on disk at one moment.

    `changed` holds the ids whose entries are not those of the snapshot `before`.
    """

    def __init__(self, reviewer: Reviewer, before: Snapshot | None = None) -> None:
        # One that the station has not finished may still change or be discarded.
        ready = [demo for demo in reviewer.dataset.begun() if demo.finished or demo.damage]
        self._demos: dict[str, Demo] = {demo.id: demo for demo in ready}
        known = before._demos if before else {}
        gone = known.keys() - self._demos.keys()
        fresh = [demo for demo in ready if known.get(demo.id) is not demo]
        self._unassessed: int = len(fresh) + len(gone) + (before._unassessed if before else 0)
        # The signatures of all who have given a verdict.
        decisions = (decision for demo in fresh for decision in demo.files.decisions)
        self.judges: set[str] = {d.reviewer for d in decisions if isinstance(d, Verdict)}
        self.judges |= before.judges if before else set()
        is_stale = self._unassessed > _STALE_SHARE * len(ready)
        if before and self.judges == before.judges and not is_stale:
            self.assessor: Assessor = before.assessor
            self.entries: dict[str, QueueEntry] = dict(before.entries)
        else:
            self.assessor = Assessor(reviewer.dataset.tasks, ready)
            self.entries, self._unassessed, fresh = {}, 0, ready
        self.changed = gone | {demo.id for demo in fresh}
        for demo_id in self.changed:
            self.entries.pop(demo_id, None)
        by_participant = {demo.participant: demo for demo in fresh}
        allowed = {name for name, demo in by_participant.items() if reviewer.may_review(demo)}
        for demo in fresh:
            if demo.participant in allowed:
                self.entries[demo.id] = QueueEntry.of(demo, reviewer, self)
        self.own = len(ready) - len(self.entries)


class Session:
    """The demo on show, decisions, and undo.

    A decision names the demos that it is about, so nothing that moves the queue can redirect it.
    """

    def __init__(self, reviewer: Reviewer, filters: Filters | None = None) -> None:
        self.reviewer = reviewer
        self.filters = filters or Filters()
        self.snapshot = Snapshot(reviewer)
        self.verdicts = 0
        self.last_judged: list[Demo] = []
        self._undoable: list[list[tuple[Demo, list[Decision]]]] = []
        # Newer than any snapshot that lacks their decisions.
        self._decided: dict[str, QueueEntry] = {}
        self.queue: list[QueueEntry] = []
        self.position = 0
        self.set_filters(self.filters)

    @property
    def current(self) -> QueueEntry | None:
        return self.queue[self.position] if self.queue else None

    def upcoming(self) -> QueueEntry | None:
        return self.queue[(self.position + 1) % len(self.queue)] if len(self.queue) > 1 else None

    def set_filters(self, filters: Filters) -> None:
        entries = {**self.snapshot.entries, **self._decided}.values()
        passing = (entry for entry in entries if entry.passes(filters))
        self.filters, self.position = filters, 0
        self.queue = sorted(passing, key=ORDERS[filters.order])

    def adopt(self, snapshot: Snapshot) -> None:
        """Take in what has changed on disk. The demo on show stays as the reviewer sees it."""
        changed = set(snapshot.changed)
        for demo_id, mine in list(self._decided.items()):
            theirs = snapshot.entries.get(demo_id)
            if theirs and theirs.demo.files.stored.keys() == mine.demo.files.stored.keys():
                changed.discard(demo_id)
            if not theirs or theirs.demo.files.stored.keys() >= mine.demo.files.stored.keys():
                del self._decided[demo_id]
        self.snapshot = snapshot
        if not changed:
            return
        current, passed = self.current, {entry.demo.id for entry in self.queue[: self.position]}
        self.set_filters(self.filters)
        if current:
            others = [entry for entry in self.queue if entry.demo.id != current.demo.id]
            behind = [entry for entry in others if entry.demo.id in passed]
            ahead = [entry for entry in others if entry.demo.id not in passed]
            self.queue, self.position = [*behind, current, *ahead], len(behind)

    def move(self, steps: int) -> None:
        self.position = (self.position + steps) % len(self.queue) if self.queue else 0

    def go_to(self, demo_id: str) -> None:
        """Show this demo, whatever the filters."""
        entry = self._reread(demo_id)
        self.reviewer.check_allowed(entry.demo)
        place = self._place_of(demo_id)
        if place is None:
            self.queue.insert(self.position, entry)
        else:
            self.queue[place], self.position = entry, place

    def decide(self, demos: Sequence[Demo], decide: Decide) -> list[QueueEntry]:
        """Decide about each demo as it was seen, and return them. One undo takes it all back."""
        done: list[tuple[Demo, list[Decision]]] = []
        decided, self.last_judged = [], []
        for before in demos:
            made = decide(before)
            if not done:
                self._undoable.append(done)
            done.append((before, made))
            entry, place = self._reread(before.id), self._place_of(before.id)
            decided.append(entry)
            if place is not None:
                self.queue[place] = entry
            if isinstance(made[0], Verdict):
                self.verdicts += 1
                self.last_judged.append(entry.demo)
                self._go_past(place)
        return decided

    def undo(self) -> list[QueueEntry]:
        """Take back the last decision, and show its demo. Returns all that it was about."""
        if not self._undoable:
            raise MimeError("there is nothing to undo")
        done, restored = self._undoable[-1], []
        while done:
            before, made = done[-1]
            self.reviewer.undo(before, made)
            done.pop()
            self.verdicts -= isinstance(made[0], Verdict)
            self.go_to(before.id)
            restored.append(self.queue[self.position])
        self._undoable.pop()
        return restored[::-1]

    def _go_past(self, place: int | None) -> None:
        """A demo that has been judged leaves the queue, unless such demos are what it lists."""
        if place is None:
            return
        entry = self.queue[place]
        if entry.passes(self.filters) and entry.demo.status != "pending":
            self.move(int(place == self.position))
        else:
            del self.queue[place]
            self.move(-int(place < self.position))

    def _place_of(self, demo_id: str) -> int | None:
        return next((i for i, entry in enumerate(self.queue) if entry.demo.id == demo_id), None)

    def _reread(self, demo_id: str) -> QueueEntry:
        entry = QueueEntry.of(self.reviewer.dataset[demo_id], self.reviewer, self.snapshot)
        if demo_id in self.snapshot.entries:
            self._decided[demo_id] = entry
        return entry
