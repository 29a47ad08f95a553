"""The safety lessons, each passed by doing it as seen in the robot's signals, and a practice take."""

from __future__ import annotations

import logging
from statistics import median
from typing import Callable

import numpy as np

from mime_collect.baxter.joints import ARM, SIDES
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.settings import Task
from mime_collect.people.identity import UNKNOWN
from mime_collect.station.arm_motion import go_home
from mime_collect.station.assignment import StudyDemos
from mime_collect.station.clear_pose import ClearPose
from mime_collect.station.dialog import Dialog, Flow
from mime_collect.station.screen import Screen
from mime_collect.station.take_recorder import TakeRecorder
from mime_collect.storage import trash

_log = logging.getLogger(__name__)
_EXAMPLE_CANDIDATES = 30  # the newest accepted demos, since each one's findings must be read
_STEPS = ("E-stop", "Cuffs", "Arms", "Grippers", "Practice")
_MOVED_RAD = 0.3
_FINGERS_MOVED = 20.0


class _WentBackError(Exception):
    pass


class Lessons:
    def __init__(
        self, dialog: Dialog, recorder: TakeRecorder, dataset: Dataset, person_id: str
    ) -> None:
        self._dialog = dialog
        self._recorder = recorder
        self._dataset = dataset
        self._person_id = person_id

    def run(self) -> Flow[bool]:
        """True once all are passed; False if the participant backs out of the first."""
        lessons = (self._estop, self._cuffs, self._arms, self._grippers, self._practice)
        step, place = 0, self._dialog.place._replace(steps=_STEPS, progress="Safety lessons")
        while 0 <= step < len(lessons):
            self._dialog.place = place._replace(step=step)
            try:
                yield from lessons[step]()
                step += 1
            except _WentBackError:
                step -= 1
        return step > 0

    def _until(self, done: Callable[[], bool], screen: Screen, diagram: str) -> Flow[None]:
        screen = screen._replace(key=f"lesson:{screen.key}", back="Go back", diagram=diagram)
        while True:
            yield from self._dialog.cure_faults()
            if (yield from self._dialog.wait(screen)):
                raise _WentBackError
            if done():
                return

    def _estop(self) -> Flow[None]:
        yield from self._dialog.cure_faults()
        warning = Screen(
            "estop-warning",
            "The arms may sink",
            "Next you try the emergency stop. It cuts the power, and the arms may sink.",
            "Take everything from under the arms, and keep your hands out from there.",
            "It is clear",
            "Go back",
            tone="warning",
            diagram="navigator/wheel",
        )
        if (yield from self._dialog.ask(warning)) == "back":
            raise _WentBackError
        sentence = "Find the big red button and press it now."
        note = "The arms may sink. Use it whenever you are unsure."
        screen = Screen("estop", "The emergency stop", sentence, note)
        yield from self._until(lambda: self._dialog.robot.estop_pressed, screen, "estop/button")
        yield from self._dialog.cure_faults()

    def _cuffs(self) -> Flow[None]:
        for side in SIDES:
            yield from self._cuff(side)

    def _cuff(self, side: str) -> Flow[None]:
        sentence = f"Squeeze the grooved cuff just above the robot's {side} gripper."
        note = "While you squeeze, the arm is weightless."
        screen = Screen(f"cuff:{side}", f"The {side} cuff", sentence, note)
        dialog = self._dialog
        yield from self._until(lambda: dialog.robot.cuffs.get(side, False), screen, "cuff/squeeze")

    def _arms(self) -> Flow[None]:
        for side in SIDES:
            yield from self._arm(side)

    def _arm(self, side: str) -> Flow[None]:
        dialog = self._dialog
        start = dialog.robot.joints[ARM[side]].copy()

        def guided() -> bool:
            angles = dialog.robot.joints[ARM[side]]
            if not dialog.robot.cuffs.get(side) or not np.isfinite(start).all():
                start[:] = angles  # only what moves under a squeezed cuff counts
            return bool(np.abs(angles - start).max() > _MOVED_RAD)

        sentence = f"Squeeze the cuff and move the {side} arm about."
        screen = Screen(f"arm:{side}", f"The {side} arm", sentence, "Let go, and it stays.")
        yield from self._until(guided, screen, "cuff/squeeze")

    def _grippers(self) -> Flow[None]:
        for side, gripper in self._dialog.robot.grippers.items():
            if gripper.driven:
                closing_first = gripper.position > 50
                yield from self._gripper(side, closing_first)
                yield from self._gripper(side, not closing_first)

    def _gripper(self, side: str, close: bool) -> Flow[None]:
        dialog = self._dialog
        verb, mark, sign = ("close", "dash", -1) if close else ("open", "circle", 1)
        start = dialog.robot.grippers[side].position

        def moved() -> bool:
            nonlocal start
            position = dialog.robot.grippers[side].position
            start = max(start, position) if close else min(start, position)
            return (position - start) * sign > _FINGERS_MOVED

        if dialog.robot.grippers[side].kind == "suction":
            title, note = f"The {side} suction cup", "It holds what it touches while it sucks."
            effect = "start the suction" if close else "stop the suction"
        else:
            title, note = f"The {side} gripper", "Keep your fingers out of it."
            effect = f"{verb} the gripper"
        sentence = f"Press the {mark} on the {side} cuff to {effect}."
        screen = Screen(f"{verb}:{side}", title, sentence, note)
        yield from self._until(moved, screen, f"cuff/{mark}")

    def _practice(self) -> Flow[None]:
        dialog, practice = self._dialog, self._dataset.practice()
        sentence = "Pick something up with the robot, and put it down."
        if not any(gripper.driven for gripper in dialog.robot.grippers.values()):
            sentence = "Push something across the table with the robot."
        note = "This take stays out of the dataset."
        ready = Screen("practice-ready", "A practice take", sentence, note, "Record", "Go back")
        clear = ClearPose(dialog, self._dataset.layout)
        while True:
            if not (yield from go_home(dialog, clear)):
                raise _WentBackError
            button = yield from dialog.ask_to_start(ready)
            if button == "back":
                raise _WentBackError
            if button != "ok":
                continue
            demo = practice.begin_demo(UNKNOWN, self._person_id, station="practice")
            screen = Screen("practice", "Practice", sentence)
            take = yield from self._recorder.record(practice, demo.id, screen, clear, practice=True)
            done = Screen(
                "practice-done",
                "Well done",
                "You are ready to record.",
                "",
                "Begin",
                "Practise again",
                tone="good",
            )
            if take and (yield from dialog.ask(done)) == "ok":
                practice.keep_demo(demo.id, [take.name])
                return
            trash.discard_demo(practice.layout, demo.id)


def example_of(slug: str, task: Task, study: StudyDemos) -> Demo | None:
    """The demo that the task names, or else its best accepted one."""
    named = study.get(task.example)
    if named and named.complete:
        return named
    if task.example:
        _log.warning("the example of %s, %s, is not a whole demo here", slug, task.example)
    accepted = [demo for demo in study.of_task(slug) if demo.status == "accepted"]
    candidates = [demo for demo in accepted if demo.complete][-_EXAMPLE_CANDIDATES:]
    if not candidates:
        return None
    lengths_s = {
        demo.id: sum(map(demo.durations_s.__getitem__, demo.person_takes)) for demo in candidates
    }
    usual_s = median(lengths_s.values())

    def shortcomings(demo: Demo) -> tuple[int, float, float]:
        smoothness = study.assessor.smoothness(demo) or 0.0
        return len(study.assessor.findings(demo)), -smoothness, abs(lengths_s[demo.id] - usual_s)

    return min(candidates, key=shortcomings)


def brief(dialog: Dialog, task: Task, example: Demo | None) -> Flow[bool]:
    """Show what to do, when it is done, and an example. False if they would rather skip it."""
    takes = example.takes if example else []
    screen = Screen(
        "task",
        f"Example: {task.name}" if example else task.name,
        task.instruction or task.name,
        f"Done when: {task.success}" if task.success else "",
        "Start",
        "Skip task",
    )
    confirm = Screen(
        "skip",
        "Skip this task?",
        f"You will not be given “{task.name}” again.",
        "The staff can undo this.",
        "Skip it",
        "Go back",
        tone="warning",
    )
    while (yield from dialog.ask_while_playing(screen, takes)) == "back":
        if (yield from dialog.ask(confirm)) == "ok":
            return False
    return True
