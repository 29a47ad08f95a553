"""Asking to move the arms, home or along a trajectory."""

from __future__ import annotations

from concurrent.futures import wait
from typing import Callable, Optional

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.faults import PRESS_TORSO
from mime_collect.baxter.status import STALL_S, RobotStatus
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.motion.collision_check import BlockedError
from mime_collect.motion.execution import MotionError, head_is_turned, is_at
from mime_collect.motion.planning import NeedsGuidanceError
from mime_collect.policy.policies import Policy, replay
from mime_collect.policy.runner import Runner, Submit, at_once, in_background
from mime_collect.station.clear_pose import ClearPose
from mime_collect.station.dialog import MOVING, Dialog, Flow, SignedOut
from mime_collect.station.screen import Screen

# The (N, 3) points that a depth camera sees, if there is one.
DepthPoints = Callable[[RobotStatus], Optional[Floats]]

_HOME = Screen(
    "home",
    "The arms will move",
    PRESS_TORSO,
    "Keep everyone, and anything over 20 cm tall, clear of the arms.",
    "Move arms",
    "Go back",
    torso_only=True,
    tone="warning",
)
_CONFIRM = _HOME._replace(key="confirm", note="", ok="Play", back="Cancel")


def go_home(dialog: Dialog, clear: ClearPose | None = None) -> Flow[bool]:
    """Get the arms and head home, or have them lifted `clear`. False if the participant goes back."""
    home, guard = np.array(dialog.rig.home_rad), dialog.guard
    confirm = _HOME._replace(note=f"{_HOME.note} {dialog.survey()}".strip())
    dialog.active_at = dialog.now
    while True:
        yield from dialog.cure_faults(to_move=True)
        if shut := [side for side, gripper in dialog.robot.grippers.items() if gripper.shut]:
            screen = _opening(shut[0])
        elif is_at(dialog.robot, home) or (clear and clear.is_reached()):
            return True
        else:
            screen = _guidance(dialog, home) or confirm
        if clear and screen.title == _HOME.title and not head_is_turned(dialog.robot):
            note = f"Or the arms move by themselves, after OK on the torso. {screen.note}"
            screen = screen._replace(title="Clear the view", sentence=clear.advice(), note=note)
        button = yield from dialog.wait(screen)
        if button == "back":
            return False
        if button == "ok" and not dialog.fault:
            try:
                yield from dialog.move(lambda robot: guard.go_to(robot, home))
            except MotionError as error:
                confirm = _HOME._replace(title="The arms stopped", note=str(error), tone="error")


def _opening(side: str) -> Screen:
    sentence = f"Put down what it holds, then press the circle on the {side} cuff."
    return Screen("open-gripper", f"Open the {side} gripper", sentence, back="Go back")


def _guidance(dialog: Dialog, goal: Floats) -> Screen | None:
    """What a person must do before the arms can go to a pose, if anything."""
    try:
        dialog.guard.route(dialog.robot, goal)
    except NeedsGuidanceError as need:
        title = f"Guide the {need.side} arm"
        return Screen("guide", title, str(need), need.cause, back="Go back", tone="warning")
    except MotionError:
        pass  # the guard refuses with it after the press
    return None


def play(
    dialog: Dialog,
    path: Trajectory,
    demonstrated: bool = False,
    get_points: DepthPoints = lambda _: None,
    policy: Policy | None = None,
    submit: Submit = at_once,
) -> Flow[None]:
    """Ends when the arms have arrived. Raises `MotionError` if they were stopped or never started.

    A `policy` plays the path in a way of its own, and does its thinking through `submit`.
    """
    try:
        confirmed = yield from _confirm(dialog, path, demonstrated, get_points)
    except SignedOut:
        confirmed = False
    if not confirmed:
        raise MotionError("It was not confirmed, so the arms did not move.")
    yield from dialog.move(
        lambda robot: dialog.guard.go_to(robot, path.joints[0]),
        lambda _: Runner(dialog.guard, policy or replay(path, demonstrated), submit=submit),
    )


def _confirm(
    dialog: Dialog, path: Trajectory, demonstrated: bool, get_points: DepthPoints
) -> Flow[bool]:
    note = f"They go slowly to the start, then play {path.times[-1]:.0f} s of motion."
    note = f"{note} {dialog.survey()}".strip()
    screen = no_depth = _CONFIRM._replace(note=f"{note} No depth camera checks their way.")
    dialog.active_at = dialog.now
    while True:
        yield from dialog.cure_faults(to_move=True)
        refuse_collision(dialog, path, demonstrated)
        if screen is no_depth and get_points(dialog.robot) is not None:
            screen = _CONFIRM._replace(note=note)
        button = yield from dialog.wait(_guidance(dialog, path.joints[0]) or screen)
        if button == "back":
            return False
        if button and not dialog.fault:
            refuse_collision(dialog, path, demonstrated)
            try:
                yield from _check_depth(dialog, path, get_points)
                return True
            except BlockedError as block:
                cure = f"{block.cure}, then press OK on the torso."
                screen = _CONFIRM._replace(
                    title=block.title, sentence=str(block), note=cure, tone="error"
                )


def _check_depth(dialog: Dialog, path: Trajectory, get_points: DepthPoints) -> Flow[None]:
    """In the background, since a slow computer takes so long that it would seem to have stalled."""

    def check(robot: RobotStatus = dialog.robot) -> None:
        if (points := get_points(robot)) is not None:
            dialog.guard.check_depth(robot, path, points)

    checking = in_background(check)
    while not wait([checking], STALL_S / 5).done:
        yield from dialog.watch(MOVING._replace(sentence="Checking the way for the arms."))
    checking.result()


def refuse_collision(dialog: Dialog, path: Trajectory, demonstrated: bool) -> None:
    """Rather than play a part of it. A person can change what a gripper holds while this waits."""
    if (worst := dialog.guard.check(dialog.robot, path, demonstrated)).collides:
        raise MotionError(worst.refusal)
