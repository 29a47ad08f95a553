"""One demo at a time, looked at closely, and all that can be decided about it."""

from __future__ import annotations

from functools import partial
from itertools import chain
from typing import Any, Sequence

from PyQt5.QtWidgets import QWidget

from mime_collect.dataset.demo import Demo
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.people.decisions import Decision, Step
from mime_collect.review import steps, theme
from mime_collect.review.commands import Command, Host, chip_bar
from mime_collect.review.panels import QueuePanel
from mime_collect.review.player import Player
from mime_collect.review.questions import Answered, question_on, task_in_words, why_rejected
from mime_collect.review.queue import Session


class CloseView(QWidget):
    def __init__(self, session: Session, host: Host) -> None:
        super().__init__()
        self._session, self._host, self._reviewer = session, host, session.reviewer
        self._step_names: list[str] = list(steps.USUAL_NAMES)  # and those typed since
        self.player, self.sidebar = Player(), QueuePanel(session, host)
        self.title, self.details = theme.label(style="title"), theme.label("dim", shrinks=True)
        self.position, self.task = theme.label(), theme.label(shrinks=True)
        self.task.setWordWrap(True)
        self.verdict_groups = self._verdict_commands()
        tools = self._tool_commands()
        self.commands = list(chain(*self.verdict_groups, *tools, self.sidebar.commands))
        heading, demo, top = QWidget(), QWidget(), QWidget()
        theme.row(heading, (self.title, 0), (self.details, 1), (self.position, 0)).setSpacing(16)
        theme.column(demo, (heading, 0), (self.task, 0), (self.player, 1)).setSpacing(4)
        theme.row(top, (self.sidebar, 0), (demo, 1))
        theme.column(self, (top, 1), (chip_bar(tools, host), 0))
        self.player.changed.connect(self._show_position)
        self.player.failed.connect(lambda why: host.warn(f"Cannot show it: {why}"))

    def _verdict_commands(self) -> list[list[Command]]:
        session = self._session
        return [
            [
                Command("A", "accept", self._accept),
                Command("R", "reject", self._ask_reason, asks=True),
                Command("S Down", "skip", partial(session.move, 1), True),
                Command("Up", "previous", partial(session.move, -1), True),
                Command("U Z Ctrl+Z", "undo", session.undo),
            ],
            [
                Command("L", "label", self._ask_label, asks=True),
                Command("D", "describe", self._ask_description, asks=True),
                Command("N", "note", self._ask_note, asks=True),
                Command("W", "worked?", self._ask_outcome, asks=True),
            ],
            [Command("V", "grid", self._host.switch_view)],
        ]

    def _tool_commands(self) -> list[list[Command]]:
        player = self.player
        return [
            [
                Command("Space", "play", player.toggle),
                Command("Left", "back", partial(player.step, -1), True),
                Command("Right", "on", partial(player.step, 1), True),
                Command("Shift+Left", "", partial(player.step, seconds=-1), True),
                Command("Shift+Right", "", partial(player.step, seconds=1), True),
                Command("Home", "", partial(player.seek, 0.0)),
                Command("End", "", partial(player.seek, 1.0)),
                *player.speed_commands,
                Command("T", "take", player.next_take),
                Command("F", "enlarge", player.mosaic.enlarge_next),
                Command("Esc", "", player.mosaic.show_all),
            ],
            [
                Command("I", "trim in", partial(self._trim_at_cursor, is_start=True)),
                Command("O", "out", partial(self._trim_at_cursor, is_start=False)),
                Command("G", "suggested", self._trim_as_suggested),
                Command("X", "no trim", partial(self._trim, None)),
            ],
            [
                Command("P", "use steps", self._use_proposed_steps),
                Command("B", "begin", self._ask_new_step, asks=True),
                Command("E", "rename", self._ask_step_name, asks=True),
                Command("M", "merge", self._merge_step),
            ],
        ]

    def refresh(self) -> None:
        entry = self._session.current
        self.sidebar.refresh()
        self.player.show_entry(entry, self._session.upcoming())
        self._show_position()
        if entry is None:
            self.title.setText("Nothing to review")
            self.details.setText("")
            self.task.setText("New demos appear as they are recorded. Keys 1 to 4 filter them.")
            return
        demo = entry.demo
        name, task = task_in_words(self._session, demo.task)
        self.title.setText(f"Rollout: {name}" if demo.policy else name)
        self.task.setText(task)
        status = "reviewers disagree" if demo.disputed else demo.status
        origin = "simulated" if demo.simulated else ""
        details = [demo.policy, demo.participant, *demo.objects, status, demo.split, origin]
        self.details.setText(theme.dotted(*details, demo.id))

    def _show_position(self) -> None:
        player = self.player
        names = player.entry.demo.take_names if player.entry else []
        if player.take is None:
            self.position.setText("")
            return
        take = f"{player.active} ({names.index(player.active) + 1} of {len(names)})"
        self.position.setText(
            f"{take}    {player.seconds:.2f} / {player.take.duration_s:.2f} s    {player.state_text}"
        )

    @property
    def _demo(self) -> Demo:
        if self.player.entry is None:
            raise MimeError("the queue is empty")
        return self.player.entry.demo

    @property
    def _take(self) -> Take:
        if self.player.take is None:
            raise MimeError("no take is on screen")
        return self.player.take

    def _accept(self) -> None:
        demo, loaded = self._demo, self.player.loaded
        if loaded is None:
            raise MimeError("the demo is not on screen, and nothing is accepted unseen")
        if damage := list(loaded.damage.values()):
            raise MimeError(f"{damage[0]}; restore it, or reject the demo")
        if unseen := self.player.play_unseen():
            raise MimeError(f"{unseen} has not played to its end, and nothing is accepted unseen")
        self._session.decide([demo], self._reviewer.accept)

    def _ask(self, title: str, decide: Answered, **details: Any) -> None:
        """About the demo on show. `details` are fields of the `Question`."""
        self._host.ask(question_on(self._session, self._demo, title, decide)._replace(**details))

    def _ask_reason(self) -> None:
        self._host.ask(why_rejected(self._session, self._demo))

    def _ask_label(self) -> None:
        tasks = list(self._reviewer.dataset.tasks)
        self._ask("Which task is it?", self._reviewer.relabel, choices=tasks, free_text=False)

    def _ask_outcome(self) -> None:
        take = self._take.name

        def judge(demo: Demo, answer: str) -> list[Decision]:
            return self._reviewer.judge(demo, take, answer == "success")

        title = f"Did the robot do the task in {take}?"
        self._ask(title, judge, choices=("success", "failure"), free_text=False)

    def _ask_description(self) -> None:
        title = "What happens in this demo?"
        self._ask(title, self._reviewer.describe, draft=self._demo.description)

    def _ask_note(self) -> None:
        self._ask("A note for the lab", self._reviewer.note, draft=self._demo.note)

    def _trim(self, span_s: tuple[float, float] | None) -> None:
        take = self._take.name
        self._session.decide([self._demo], lambda demo: self._reviewer.trim(demo, take, span_s))

    def _trim_at_cursor(self, is_start: bool) -> None:
        start_s, end_s = self._demo.trim(self._take.name) or (0.0, self._take.duration_s)
        self._trim((self.player.seconds, end_s) if is_start else (start_s, self.player.seconds))

    def _trim_as_suggested(self) -> None:
        trim = self.player.entry and self.player.entry.suggested_trims.get(self._take.name)
        if not trim:
            raise MimeError("no trim is suggested for this take")
        self._trim(trim)

    def _mark_steps(self, marked: list[Step]) -> None:
        take = self._take.name
        self._session.decide([self._demo], lambda d: self._reviewer.mark_steps(d, take, marked))

    def _use_proposed_steps(self) -> None:
        if not self.player.proposed_steps:
            raise MimeError("no steps are proposed for this take; B begins one")
        self._mark_steps(self.player.proposed_steps)

    def _merge_step(self) -> None:
        shown = self.player.timeline.marks.steps
        self._mark_steps(steps.without_step(shown, steps.index_at(shown, self.player.seconds)))

    def _ask_new_step(self) -> None:
        self._ask_step(self.player.marked_steps, self.player.seconds, self._take.duration_s)

    def _ask_step_name(self) -> None:
        shown = self.player.timeline.marks.steps
        step = shown[steps.index_at(shown, self.player.seconds)]
        self._ask_step(shown, step.start_s, step.end_s)

    def _ask_step(self, others: Sequence[Step], start_s: float, end_s: float) -> None:
        take = self._take.name
        self.player.playing = False

        def mark(demo: Demo, name: str) -> list[Decision]:
            marked = steps.with_step(others, start_s, name, end_s)
            made = self._reviewer.mark_steps(demo, take, marked)
            self._step_names = list(dict.fromkeys([*self._step_names, name.strip()]))
            return made

        self._ask(f"Which step begins at {start_s:.1f} s?", mark, choices=self._step_names)
