"""One demo: arrange, the human take, restore, the robot take, keep, replay."""

from __future__ import annotations

from typing import Callable

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.settings import Task
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.people.decisions import Outcome, Trim
from mime_collect.policy.policies import replay
from mime_collect.policy.runner import Runner
from mime_collect.quality.arms import work_span
from mime_collect.quality.assessment import Assessor
from mime_collect.station.arm_motion import go_home, refuse_collision
from mime_collect.station.assignment import Assignment
from mime_collect.station.clear_pose import ClearPose
from mime_collect.station.dialog import Dialog, Flow
from mime_collect.station.rollouts import AutonomousTake
from mime_collect.station.screen import Screen, TablePart, TakeMoment
from mime_collect.station.take_recorder import FinishedTake, TakeRecorder, explain
from mime_collect.storage import trash
from mime_collect.storage.layout import HANDS_OFF, JournalName, in_take_order, take_series

_STEPS = ("Arrange", "By hand", "Restore", "With robot", "Keep")
_STEPS_WITHOUT_HAND = ("Arrange", "With robot", "Keep")
_HOW = {
    "human": "Do it with your own hands.",
    "robot": "Squeeze a cuff to guide the arm. Its dash grips, and its circle lets go.",
}
_REPLAY = Screen(
    "replay",
    "Now the robot does it by itself",
    "Put the objects back. Then OK on the torso.",
    "The arms will move. Stay there, out of the camera's view.",
    "Replay",
    "Skip replay",
)


class DemoRun:
    """What comes next follows from the takes so far.

    So `run` can be broken off at any question and begun again, or rebuilt from the disk.
    """

    def __init__(
        self,
        dialog: Dialog,
        recorder: TakeRecorder,
        dataset: Dataset,
        assignment: Assignment,
        assessor: Assessor,
        begin: Callable[[DemoRun], Demo],
        suggested: TablePart | None = None,
    ) -> None:
        self._dialog = dialog
        self._recorder = recorder
        self._dataset = dataset
        self._assignment = assignment
        self._begin = begin
        self._suggested = suggested
        self._assessor = assessor
        self._task = dataset.tasks.get(assignment.task) or Task(name=assignment.task)
        self._robot_takes_needed = dataset.settings.robot_takes_needed
        steps = _STEPS if self._task.human_take else _STEPS_WITHOUT_HAND
        self._steps = (*steps, "Replay") if self._task.hands_off else steps
        self._clear = ClearPose(dialog, dataset.layout)
        self._kept = 0  # robot takes that the participant is content with
        self._is_asking = False  # about a take in doubt
        self._wants_replay = self._task.hands_off
        self._replay: FinishedTake | None = None  # it joins `takes` once it is said to have worked
        self._replay_failure = ""  # of the last try
        self.demo: Demo | None = None
        self.takes: list[FinishedTake] = []  # the first shows the scene

    @property
    def _first_kind(self) -> str:
        return "human" if self._task.human_take else "robot"

    @property
    def _robot(self) -> list[FinishedTake]:
        """The guided ones."""
        return [take for take in self.takes if take_series(take.name) == "robot"]

    @property
    def is_kept(self) -> bool:
        """By its participant. It is finished once its takes are stored, with or without a replay."""
        return self.demo is not None and self._kept >= self._robot_takes_needed(self.demo.split)

    @property
    def has_news(self) -> bool:
        """Whether a take has come into doubt, and `run` must begin again to ask about it."""
        return not self._is_asking and any(take.is_in_doubt for take in self.takes)

    def update(self) -> None:
        """Look for what the recorder has stored and found."""
        for take in filter(None, [*self.takes, self._replay]):
            take.update(self._dialog.now, self._assessor)

    def finish(self) -> None:
        """Make the demo count, with the reach for a navigator hidden. Its takes must be stored."""
        assert self.demo
        self._drop_replay("")
        for take in (each.take for each in self.takes if each.take):
            if take.kind == "robot" and (span := work_span(take)):
                seconds = [round(end, 3) for end in span]
                self._dataset.add_decision(self.demo.id, Trim, take.name, seconds)
        self._dataset.keep_demo(self.demo.id, [take.name for take in self.takes])

    def resume(self, demo: Demo) -> Flow[bool]:
        """Offer to go on with an unfinished demo. False if it is discarded instead."""
        layout = self._dataset.layout
        unstored = {JournalName.of(journal).take for journal in layout.journals_of(demo.id)}
        demo = self._dataset.read_demo(demo.id)  # after the journals, which become its takes
        for take in demo.takes if not demo.damage else ():
            if take.interrupted:
                trash.discard_take(layout, demo.id, take.name)
        names = in_take_order({*unstored, *demo.take_names})
        names = [name for name in names if not layout.discard_mark(demo.id, name).exists()]
        if names and take_series(names[0]) == self._first_kind and not demo.damage:
            sentence = f"You left a demo of “{self._task.name}” unfinished."
            note = "Go on only if the same objects are still here."
            screen = Screen("resume", "Welcome back", sentence, note, "Go on", "Discard it")
            guided = sum(take_series(name) == "robot" for name in names)
            if self._wants_replay and guided >= self._robot_takes_needed(demo.split):
                screen = screen._replace(note="Your guided take is safe.", back="")
            if (yield from self._dialog.ask(screen)) == "ok":
                self._take_up(demo, names)
                return True
        trash.discard_demo(layout, demo.id)
        return False

    def _take_up(self, demo: Demo, names: list[str]) -> None:
        """The last guided take is asked about again, unless a replay shows that it was kept."""
        self.demo = demo
        self.takes = [FinishedTake(self._dataset, demo.id, n, self._dialog.now) for n in names]
        self._kept = max(len(self._robot) - 1, 0)
        if take_series(names[-1]) == HANDS_OFF:
            self._kept, self._wants_replay = len(self._robot), not demo.outcomes.get(names[-1])
            for take in self.takes:
                take.is_overruled = True
            self._replay = self.takes.pop() if self._wants_replay else None

    def run(self) -> Flow[bool]:
        """True once the demo is kept; False if the participant backs out of its first step."""
        while True:
            self.update()
            if doubted := next((take for take in self.takes if take.is_in_doubt), None):
                yield from self._ask_about(doubted)
            elif not self.takes:
                if not (yield from self._record_new_scene()):
                    return False
            elif len(self._robot) > self._kept:
                yield from self._keep_or_redo(self._robot[-1])
            elif not self.is_kept:
                yield from self._record_same_scene(self.takes[0])
            elif self._replay:
                yield from self._judge(self._replay)
            elif self._wants_replay:
                yield from self._record_replay(self._robot[-1])
            else:
                return True

    def _enter_step(self, step: str) -> None:
        self._dialog.place = self._dialog.place._replace(
            task=self._assignment.task,
            demo=self.demo.id if self.demo else "",
            steps=self._steps,
            step=self._steps.index(step if step in self._steps else "Arrange"),
            progress=self._assignment.progress,
        )

    def _record_new_scene(self) -> Flow[bool]:
        assignment, task = self._assignment, self._task
        self._start_over()
        self._enter_step("Arrange")
        if not (yield from go_home(self._dialog, self._clear)):
            return False
        how = "with your own hands" if task.human_take else "with the robot"
        screen = Screen(
            "arrange",
            f"Redo: {task.name}" if assignment.redo_of else task.name,
            assignment.advice or task.instruction or task.name,
            f"{task.instruction} Arrange the objects, then record it {how}.".strip(),
            "Record",
            "Go back",
            suggested=self._suggested,
            tone="warning" if assignment.redo_of else "plain",
        )
        button = yield from self._dialog.ask_to_start(screen)
        if button == "ok":
            yield from self._record(self._first_kind)
        return button != "back"

    def _record(self, kind: str) -> Flow[None]:
        if not self._clear.is_reached():  # an arm has been moved since
            return
        task, clear = self._task, self._clear if kind == "robot" else None
        self.demo = self.demo or self._begin(self)
        self._enter_step("With robot" if clear else "By hand")
        screen = Screen(kind, task.name, task.instruction or task.name, _HOW[kind])
        if take := (yield from self._recorder.record(self._dataset, self.demo.id, screen, clear)):
            self.takes.append(take)

    def _start_over(self) -> None:
        if self.demo:
            trash.discard_demo(self._dataset.layout, self.demo.id)
        self.demo, self.takes, self._kept = None, [], 0

    def _redo(self, take: FinishedTake) -> None:
        if take not in self._robot:
            self._start_over()
            return
        self._kept -= self._robot.index(take) < self._kept
        self.takes.remove(take)
        trash.discard_take(self._dataset.layout, take.demo_id, take.name)

    def _ask_until_stored(self, screen: Screen, take: FinishedTake) -> Flow[str]:
        """With the live image in place of the take's. The answer is empty once that can be shown."""
        dialog = self._dialog
        dialog.active_at = dialog.now
        while take.take is None:
            if button := (yield from dialog.wait(screen._replace(aiming="Now"))):
                return button
        return ""

    def _ask_with_video(self, screen: Screen, take: FinishedTake) -> Flow[str]:
        button = yield from self._ask_until_stored(screen, take)
        takes = [take.take] if take.take else []
        return button or (yield from self._dialog.ask_while_playing(screen, takes))

    def _record_same_scene(self, first: FinishedTake) -> Flow[None]:
        self._enter_step("Restore")
        screen = Screen(
            "restore",
            "Once more with the robot" if self._kept else "Restore the scene",
            "Put the objects back as they were.",
            "This scene needs a second take." if self._kept else "Then record with the robot.",
            "Record",
            "Go back" if self._kept else "Redo by hand",
        )
        if not (yield from go_home(self._dialog, self._clear)):
            button = "back"
        elif first.take is None:
            button = yield from self._ask_until_stored(screen, first)
        else:
            reference = TakeMoment(first.take)
            button = yield from self._dialog.ask_to_start(screen._replace(reference=reference))
        if button == "ok" and not self._dialog.fault:
            yield from self._record("robot")
        elif button == "back" and self._kept:
            self._kept -= 1
        elif button == "back":
            self._start_over()

    def _keep_or_redo(self, take: FinishedTake) -> Flow[None]:
        self._enter_step("Keep")
        task = self._task
        sentence = task.success or task.instruction or task.name
        note = f"Keep the take if that {'is so' if task.success else 'went well'}."
        screen = Screen("keep", "Keep or redo?", sentence, note, "Keep", "Redo", tone="good")
        if (yield from self._ask_with_video(screen, take)) == "ok":
            self._kept += 1
        else:
            self._redo(take)

    def _ask_about(self, take: FinishedTake) -> Flow[None]:
        """A take that is lost, or has a serious finding. The safe answer is on OK."""
        by_hand = take not in self._robot
        self._enter_step("By hand" if by_hand else "Keep")
        title = "Please redo the take by hand" if by_hand else "Please redo this take"
        screen = Screen("redo", title, take.advice, "", "Redo", "Keep anyway", tone="warning")
        self._is_asking = True
        try:
            if take.loss:
                yield from explain(self._dialog, take.loss)
            if take.loss or (yield from self._ask_with_video(screen, take)) == "ok":
                self._redo(take)
            else:
                take.is_overruled = True
                self._kept += take in self._robot[self._kept :]
        finally:
            self._is_asking = False

    def _record_replay(self, guided: FinishedTake) -> Flow[None]:
        """Only takes that are checked are replayed, so none can come into doubt afterwards."""
        self._enter_step("Replay")
        dialog, screen = self._dialog, _REPLAY
        if not (guided.take and all(take.is_settled for take in self.takes)):
            saving = screen._replace(key="saving", sentence="Put the objects back.", note="", ok="")
            self._wants_replay = not (yield from dialog.wait(saving))
            return
        if self._replay_failure:
            sentence = f"{self._replay_failure} Put the objects back."
            screen = screen._replace(title="Try once more?", sentence=sentence, ok="Try again")
        if not (yield from go_home(dialog, self._clear)):
            self._wants_replay = False
            return
        try:
            work = Take(guided.take.file, work_span(guided.take), self._dataset.layout)
            path = work.trajectory()
            dialog.survey()
            refuse_collision(dialog, path, demonstrated=True)
        except MimeError as error:
            title, note = "The robot cannot replay this", "Your guided take is kept."
            yield from dialog.ask(Screen("no-replay", title, str(error), note, "Go on"))
            self._wants_replay = False
            return
        alone = AutonomousTake(dialog, self._recorder, self._dataset)
        button = yield from alone.ask(screen._replace(reference=TakeMoment(guided.take)))
        self._wants_replay = button != "back"
        if button == "ok":
            runner = Runner(dialog.guard, replay(path, demonstrated=True))
            self._replay = yield from alone.record(
                guided.demo_id, HANDS_OFF, path.joints[0], runner
            )
            if alone.stop or not self._replay:
                self._drop_replay(str(alone.stop or "It was interrupted."))

    def _judge(self, take: FinishedTake) -> Flow[None]:
        """Whether the replay worked. Where the checks doubt it, the safe answer is on OK."""
        self._enter_step("Replay")
        dialog, task = self._dialog, self._task
        if not take.is_settled:
            screen = Screen("saving", "One moment", "Checking the replay.", back="Skip replay")
            if (yield from dialog.wait(screen)):
                self._drop_replay("")
                self._wants_replay = False
            return
        sentence = task.success or task.instruction or task.name
        screen = Screen("worked", "Did the robot do it?", sentence, "", "Yes", "No", tone="good")
        if take.advice:
            title = "The checks doubt the replay"
            screen = Screen("failed", title, take.advice, "", "Discard it", "It worked")
            screen = screen._replace(tone="warning")
        dialog.active_at, yes = dialog.now, "back" if take.advice else "ok"
        if take.loss:
            self._drop_replay("It was interrupted.")
        elif (yield from self._ask_with_video(screen, take)) == yes:
            self._dataset.add_decision(take.demo_id, Outcome, take.name, True)
            take.is_overruled, self._replay, self._wants_replay = True, None, False
            self.takes.append(take)
        else:
            self._drop_replay("That did not work.")

    def _drop_replay(self, why: str) -> None:
        if self._replay:
            trash.discard_take(self._dataset.layout, self._replay.demo_id, self._replay.name)
        self._replay, self._replay_failure = None, why
