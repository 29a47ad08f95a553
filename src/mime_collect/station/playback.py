"""Plays a trajectory through the station's safe motion, once a torso button allows it."""

from __future__ import annotations

from typing import Callable, Optional

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.faults import PRESS_TORSO
from mime_collect.baxter.grippers import CLOSED, OPEN, SUCTION_BELOW
from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.motion import MotionError
from mime_collect.baxter.obstacles import first_obstacle
from mime_collect.baxter.planning import Route
from mime_collect.baxter.rehearsal import rehearse
from mime_collect.baxter.status import RobotStatus
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.station.dialog import Dialog, Flow, SignedOut
from mime_collect.station.screen import Screen

Look = Callable[[RobotStatus], Optional[Floats]]  # the (N, 3) points that depth shows, if any does

_CONFIRM = Screen(
    "confirm",
    "The arms will move",
    PRESS_TORSO,
    "",
    "Play",
    "Cancel",
    torso_only=True,
    tone="warning",
)


def play(
    dialog: Dialog, trajectory: Trajectory, demonstrated: bool = False, look: Look = lambda _: None
) -> Flow[None]:
    """Ends when the arms have arrived. Raises `MotionError` if they were stopped or never started."""
    route = Route(dialog.clearance(), trajectory.joints[0])
    try:
        confirmed = yield from _confirm(dialog, route, trajectory, demonstrated, look)
    except SignedOut:
        confirmed = False
    if not confirmed:
        raise MotionError("It was not confirmed, so the arms did not move.")
    sent: dict[str, float] = {}

    def drive_grippers(row: int) -> None:
        for side, position in _gripper_targets(dialog, trajectory, row).items():
            if sent.get(side) != position:
                sent[side] = position
                dialog.driver.command_gripper(side, position)

    yield from dialog.move(route, trajectory, drive_grippers)


def _confirm(
    dialog: Dialog, route: Route, trajectory: Trajectory, demonstrated: bool, look: Look
) -> Flow[bool]:
    note = f"They go slowly to the start, then play {trajectory.times[-1]:.0f} s of motion."
    screen, checked_with, dialog.active_at = _CONFIRM._replace(note=note), None, dialog.now
    while True:
        yield from dialog.cure_faults()
        if checked_with != _hands(dialog.robot):
            checked_with = _hands(dialog.robot)
            _check(dialog, trajectory, demonstrated)
        button = yield from dialog.wait(dialog.guidance(route) or screen)
        if button == "back":
            return False
        if button and not dialog.fault and checked_with == _hands(dialog.robot):
            if not (blocked := _blocked_way(dialog, route, look)):
                return True
            screen = screen._replace(title="Something is in the way", note=blocked, tone="error")


def _hands(robot: RobotStatus) -> list[tuple[str, bool]]:
    """What the check depends on, and a person can change while the question waits."""
    return [(gripper.kind, gripper.shut) for gripper in robot.grippers.values()]


def _check(dialog: Dialog, trajectory: Trajectory, demonstrated: bool) -> None:
    """A preview cannot know which grippers this robot has, or what they hold."""
    if trajectory.grippers is None:
        openings = np.tile(dialog.robot.openings, (len(trajectory.times), 1))
        trajectory = trajectory._replace(grippers=openings)
    worst = rehearse(dialog.clearance(), trajectory, dialog.robot.cups, demonstrated)
    if worst.collides:
        raise MotionError(f"On this robot, {worst.pair[0].name} would hit {worst.pair[1].name}.")


def _blocked_way(dialog: Dialog, route: Route, look: Look) -> str:
    """What depth shows on the way to the start, in words. Empty if it shows nothing there."""
    robot = dialog.robot
    points = look(robot)
    if points is None:
        return ""
    obstacle = first_obstacle(dialog.clearance().workspace, robot, route.path(robot), points)
    if obstacle is None:
        return ""
    x, y, z = obstacle.point
    return (
        f"On the way to the start, {obstacle.guard.name} would hit something at "
        f"x {x:.2f}, y {y:.2f}, z {z:.2f} m. Move it first."
    )


def _gripper_targets(dialog: Dialog, trajectory: Trajectory, row: int) -> dict[str, float]:
    if trajectory.grippers is None:
        return {}
    targets = {}
    for side, position in zip(SIDES, trajectory.grippers[row].tolist()):
        gripper = dialog.robot.grippers.get(side)
        if not gripper or not gripper.usable or np.isnan(position):
            continue
        if gripper.kind == "suction":
            targets[side] = CLOSED if position < SUCTION_BELOW else OPEN
        else:  # in whole percent, so that a sensor's noise is not sent on
            targets[side] = min(max(float(round(position)), CLOSED), OPEN)
    return targets
