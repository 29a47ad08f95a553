"""Making decisions about demos, under the dataset's rules."""

from __future__ import annotations

from typing import Iterable, Sequence

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.people.agreement import blind_reviews, independent_verdicts, is_drawn
from mime_collect.people.decisions import (
    Decision,
    Description,
    Label,
    Note,
    Outcome,
    Step,
    Steps,
    Trim,
    Verdict,
    disputes,
    standing,
)
from mime_collect.people.identity import WITHDRAWN, clean_name, plain_key
from mime_collect.storage.records import new_id, now_iso, write_record

MAX_TEXT_LENGTH = 500  # of a reason, a description, a note or a step's name
MIN_TRIMMED_S = 0.2


class Reviewer:
    """A decision replaces those in the `demo` passed to it: what its maker saw, and no newer one."""

    def __init__(self, dataset: Dataset, name: str) -> None:
        self.dataset = dataset
        people, name = dataset.roster.people(), clean_name(name)
        self.name = next(map(people.name, people.matching(name)), name)

    def may_review(self, demo: Demo) -> bool:
        people = demo.people
        me = people.matching(self.name)
        alike = plain_key(self.name) == plain_key(demo.participant)
        perhaps_own = alike and not any(people.are_apart(one, demo.person) for one in me)
        return not (demo.person in me or perhaps_own) or self.dataset.settings.allow_self_review

    def check_allowed(self, demo: Demo) -> None:
        if self.may_review(demo):
            return
        if demo.person not in demo.people.matching(self.name):
            question = demo.people.question(self.name, demo.person)
            raise MimeError(f"nobody reviews their own demo; {question}")
        raise MimeError(
            f"{self.name} made {demo.id}, so someone else must review it. A lab of one can "
            f"put `allow_self_review: true` in {self.dataset.layout.settings}"
        )

    def check_acceptable(self, demo: Demo) -> None:
        self.check_allowed(demo)
        if demo.damage:
            raise MimeError(f"{demo.damage[0]}; restore it, or reject the demo")

    def view(self, demo: Demo) -> Demo:
        """The demo as this reviewer is shown it. One that awaits a second review looks pending.

        A verdict on that view replaces nothing, so it is a dispute if it differs from the first.
        """
        if not demo.judged or not is_drawn(demo.id, self.dataset.settings.second_review_share):
            return demo
        me = plain_key(self.name)
        if blind_reviews(demo.decisions) != 1 or me in independent_verdicts(demo.decisions):
            return demo
        opinions = (each for each in demo.decisions if isinstance(each, (Verdict, Note)))
        of_others = (each.file_name for each in opinions if plain_key(each.reviewer) != me)
        return demo.with_files(dict.fromkeys(of_others))  # as if they were not there

    def leaves_to_another(self, demo: Demo, signatures: Iterable[str]) -> bool:
        """Whether this reviewer is party to a dispute that one of these others could settle."""
        if not demo.disputed:
            return False
        history = demo.decisions
        sides = (d for each in disputes(history) for d in standing(history, type(each), each.take))
        parties = {plain_key(decision.reviewer) for decision in sides}
        return plain_key(self.name) in parties and any(
            plain_key(name) not in parties and Reviewer(self.dataset, name).may_review(demo)
            for name in set(map(demo.people.signer, signatures)) - {WITHDRAWN}
        )

    def accept(self, demo: Demo, reason: str = "") -> list[Decision]:
        """Accept the demo as it shows, which also settles a disputed label, trim or outcome."""
        self.check_acceptable(demo)
        return self._verdict(demo, "accepted", reason)

    def reject(self, demo: Demo, reason: str = "") -> list[Decision]:
        return self._verdict(demo, "rejected", reason)

    def _verdict(self, demo: Demo, status: str, reason: str) -> list[Decision]:
        made = [self._decide(demo, Verdict, status, reason=reason)]
        if Label.kind in demo.disputed:
            made.append(self._decide(demo, Label, demo.task))
        for each in disputes(demo.decisions):
            if isinstance(each, (Trim, Outcome)):
                shown: object = [] if isinstance(each, Trim) else None
                made.append(self._decide(demo, type(each), shown, each.take))
        return made

    def relabel(self, demo: Demo, task: str) -> list[Decision]:
        return [self._decide(demo, Label, self.dataset.task_slug(task))]

    def trim(self, demo: Demo, take: str, span_s: tuple[float, float] | None) -> list[Decision]:
        """Keep only this span, in seconds of the untrimmed take. None keeps all of it."""
        _check_take(demo, take)
        span: list[float] = []
        if span_s:
            whole_s = demo.take(take).untrimmed.duration_s
            span = [max(float(span_s[0]), 0.0), min(float(span_s[1]), whole_s)]
            if not span[1] - span[0] >= MIN_TRIMMED_S:
                raise MimeError(f"a trim must leave at least {MIN_TRIMMED_S} s, with in before out")
        return [self._decide(demo, Trim, span, take)]

    def judge(self, demo: Demo, take: str, succeeded: bool) -> list[Decision]:
        """Say whether the robot did the task by itself, in a rollout or a hands-off take."""
        _check_take(demo, take)
        if demo.taken_over or not (demo.policy or demo.take(take).hands_off):
            raise MimeError(f"a person did the task in {take}, so it has no outcome to judge")
        return [self._decide(demo, Outcome, succeeded, take)]

    def describe(self, demo: Demo, sentence: str) -> list[Decision]:
        """Say what happens in this demo, for training. An empty sentence removes it."""
        return [self._decide(demo, Description, _one_line(sentence, "description"))]

    def note(self, demo: Demo, text: str) -> list[Decision]:
        """Leave a remark for the lab."""
        return [self._decide(demo, Note, _one_line(text, "note"))]

    def mark_steps(self, demo: Demo, take: str, steps: Sequence[Step]) -> list[Decision]:
        """Replace a take's sub-steps. Times are seconds of the untrimmed take."""
        _check_take(demo, take)
        rows, reached_s = [], 0.0
        for start_s, end_s, name in steps:
            if not (reached_s <= start_s < end_s < float("inf") and name.strip()):
                raise MimeError("each step needs a name, and must start after the one before it")
            rows.append([float(start_s), float(end_s), _one_line(name, "step's name")])
            reached_s = end_s
        return [self._decide(demo, Steps, rows, take)]

    def undo(self, before: Demo, made: list[Decision]) -> None:
        """Take back the decisions `made` about a demo that then stood as `before`."""
        history = self.dataset[before.id].decisions
        for decision in made:
            # Later decisions of one's own on the subject have been undone already, and lead here.
            line = {decision.id}
            for later in history:
                if later.reviewer == self.name and line.intersection(later.replaces):
                    line.add(later.id)
            # All that stood comes back, so that a dispute which was settled is open again.
            stood = standing(before.decisions, type(decision), decision.take)
            for value, reason in [(each.value, each.reason) for each in stood] or [(None, "")]:
                undoing = decision.replace(
                    id=new_id(), at=now_iso(), value=value, reason=reason, replaces=sorted(line)
                )
                self._write(before, undoing)

    def _decide(
        self, demo: Demo, kind: type[Decision], value: object, take: str = "", reason: str = ""
    ) -> Decision:
        self.check_allowed(demo)
        decision = kind(
            id=new_id(),
            take=take,
            value=value,
            reviewer=self.name,
            at=now_iso(),
            reason=_one_line(reason, "reason"),
            replaces=[seen.id for seen in standing(demo.decisions, kind, take)],
        )
        self._write(demo, decision)
        return decision

    def _write(self, demo: Demo, decision: Decision) -> None:
        if not demo.path.is_dir():
            raise MimeError(f"{demo.id} is no longer in the dataset")
        self.dataset.use_current_format()
        signed = decision.replace(reviewer=self.dataset.roster.signature(self.name))
        write_record(demo.path / decision.file_name, signed)


def _check_take(demo: Demo, take: str) -> None:
    if take not in demo.take_names:
        raise MimeError(f"{demo.id} has the takes {', '.join(demo.take_names)}, not {take!r}")


def _one_line(text: str, kind: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise MimeError(f"a {kind} may have up to {MAX_TEXT_LENGTH} characters")
    return " ".join(text.split())
