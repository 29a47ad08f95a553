"""The robot works by itself while a take records: a hands-off replay, or a policy's episodes."""

from __future__ import annotations

from contextlib import suppress
from typing import Sequence

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.faults import PRESS_TORSO, SILENT_CUFFS, STALE_JOINTS
from mime_collect.dataset.dataset import Dataset
from mime_collect.errors import MimeError
from mime_collect.motion.execution import STALLED, MotionError
from mime_collect.people.decisions import Outcome
from mime_collect.policy.policies import Images, PolicyError
from mime_collect.policy.runner import Runner, Submit
from mime_collect.policy.schedule import Turn
from mime_collect.station.arm_motion import go_home
from mime_collect.station.clear_pose import ClearPose
from mime_collect.station.dialog import MOVING, Dialog, Flow, SignedOut
from mime_collect.station.recorder_port import recorder_fault
from mime_collect.station.screen import Place, Screen, TakeMoment
from mime_collect.station.take_recorder import FinishedTake, TakeRecorder
from mime_collect.storage import trash
from mime_collect.storage.stations import this_station

_LONGEST_EPISODE_S = 300.0
_COASTING_S = 0.5  # the arms lag, so the take goes on for this long after their last command
# These stops say nothing of the policy, so its turn comes again.
_NOT_THE_POLICYS = (STALLED, f"{STALE_JOINTS.cause}.", f"{SILENT_CUFFS.cause}.")
_STEPS = ("Arrange", "Run", "Judge")
_RUNNING = MOVING._replace(
    sentence="The policy is moving the arms.",
    note="Any button ends the episode. Squeeze a cuff to take over.",
)
_STOPPING = Screen("stopping", "Stand clear", "The arms are coming to rest.", tone="warning")
_TAKEN_OVER = Screen(
    "taken-over",
    "You have taken over",
    "Finish the task by guiding the arms.",
    "The dash on a cuff grips, and its circle lets go.",
)


class AutonomousTake:
    """Call `ask`, and after an OK `record`."""

    def __init__(self, dialog: Dialog, recorder: TakeRecorder, dataset: Dataset) -> None:
        self._dialog, self._recorder, self._dataset = dialog, recorder, dataset
        self.stop: MotionError | None = None  # what ended the motion early
        self.is_taken_over = False

    def ask(self, screen: Screen) -> Flow[str]:
        """As `Dialog.ask_to_start`, but only OK on the torso counts."""
        yield from self._recorder.await_stop()  # so that nothing comes between warning and motion
        note = f"{screen.note} {self._dialog.survey()}".strip()
        screen = screen._replace(note=note, torso_only=True, tone="warning")
        return (yield from self._dialog.ask_to_start(screen))

    def record(
        self, demo_id: str, kind: str, start: Floats, runner: Runner, screen: Screen = MOVING
    ) -> Flow[FinishedTake | None]:
        """Warn, go to `start`, and record the run. None if there is no take; the screen said why."""
        dialog, self.stop, self.is_taken_over = self._dialog, None, False
        try:
            yield from dialog.move(lambda robot: dialog.guard.go_to(robot, start))
        except MotionError as error:
            stopped = Screen("stopped", "The arms stopped", str(error), ok="Go on", tone="error")
            yield from dialog.ask(stopped)
            return None
        run = self._run(runner, screen, may_take_over=kind == "robot")
        return (yield from self._recorder.record_during(run, self._dataset, demo_id, kind))

    def _run(self, runner: Runner, screen: Screen, may_take_over: bool) -> Flow[tuple[bool, str]]:
        """A take is kept however the motion ends, or failures would be missing from the score."""
        dialog, motion = self._dialog, self._dialog.follow(runner, screen)
        last_s = dialog.now + _LONGEST_EPISODE_S if may_take_over else float("inf")
        try:
            yield from dialog.show(screen)  # starting the take has held up this cycle
            if dialog.stopping_press:
                return False, "a button was pressed before the arms moved"
            for shown in motion:
                yield shown
                fault = recorder_fault(dialog.recorder)
                if interruption := fault.cause if fault else self._recorder.loss:
                    return False, interruption
                if dialog.now > last_s:
                    raise MotionError("The episode has run out of time.")
        except MotionError as error:
            if str(error) in _NOT_THE_POLICYS:
                return False, str(error)
            self.stop = error
        finally:
            motion.close()
        rested_at = dialog.now + _COASTING_S
        while dialog.now < rested_at:
            squeezed = dialog.press and dialog.press.button == "lower_cuff"
            if may_take_over and (squeezed or any(dialog.robot.cuffs.values())):
                self.is_taken_over = True
                clear = ClearPose(dialog, self._dataset.layout)
                yield from self._recorder.watch(_TAKEN_OVER, clear)
                break
            yield from dialog.show(_STOPPING)
        return True, ""


class Rollouts:
    """Leads a person through the episodes. No screen says whose turn it is."""

    def __init__(
        self, dialog: Dialog, recorder: TakeRecorder, dataset: Dataset, task: str, participant: str
    ) -> None:
        self._dialog, self._take = dialog, AutonomousTake(dialog, recorder, dataset)
        self._dataset, self._task, self._participant = dataset, task, participant

    def run(self, turns: Sequence[Turn], images: Images, submit: Submit) -> Flow[None]:
        """Until all are stored, or the person goes back. Raises if a policy fails."""
        dialog, done = self._dialog, 0
        with suppress(SignedOut):
            while done < len(turns):
                progress, turn = f"Episode {done + 1} of {len(turns)}", turns[done]
                dialog.place = Place(task=self._task, steps=_STEPS, progress=progress)
                if not (yield from go_home(dialog)):
                    return
                button = yield from self._take.ask(self._arranging(turn))
                if button == "back":
                    return
                if button:
                    runner = Runner(dialog.guard, turn.policy, images, submit)
                    done += yield from self._episode(turn.policy.name, runner)

    def _arranging(self, turn: Turn) -> Screen:
        screen = Screen("arrange", "Arrange the objects", PRESS_TORSO, "", "Run", "End")
        if turn.scene is None:
            return screen._replace(note="No demo is held out, so choose a new scene yourself.")
        sentence, note = "Put the objects as in the image.", "The arms move after OK on the torso."
        reference = TakeMoment(turn.scene.takes[0])
        return screen._replace(sentence=sentence, note=note, reference=reference)

    def _episode(self, name: str, runner: Runner) -> Flow[bool]:
        """False if nothing was stored, so that the turn comes again."""
        dialog, take, dataset = self._dialog, self._take, self._dataset
        home = np.array(dialog.rig.home_rad)
        demo = dataset.begin_demo(
            self._task, self._participant, policy=name, station=this_station()
        )
        dialog.place = dialog.place._replace(demo=demo.id, step=1)
        try:
            finished = yield from take.record(demo.id, "robot", home, runner, _RUNNING)
        finally:
            trash.drop_if_empty(dataset.layout, demo.id)
        if finished is None:
            return False
        dataset.keep_demo(demo.id, [finished.name])
        dialog.place, why = dialog.place._replace(step=2), str(take.stop or "")
        has_failed = isinstance(take.stop, PolicyError)
        worked = not (take.is_taken_over or has_failed) and (yield from self._judge(why))
        dataset.add_decision(demo.id, Outcome, finished.name, worked, why)
        if has_failed:
            raise MimeError(f"{why} The policy was {name}.")
        return True

    def _judge(self, why: str) -> Flow[bool]:
        task = self._dataset.tasks[self._task]
        sentence = task.success or task.instruction or task.name
        screen = Screen("judge", "Did it succeed?", sentence, why, "Yes", "No")
        return (yield from self._dialog.ask(screen)) == "ok"
