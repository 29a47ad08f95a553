"""Plays a trajectory through the station's safe motion, once a torso button allows it."""

from __future__ import annotations

import numpy as np

from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.motion import Motion, MotionError
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.station.dialog import Dialog, Flow, SignedOut
from mime_collect.station.screen import Screen

_GRIPPER_STEP = 5.0


def play(dialog: Dialog, trajectory: Trajectory) -> Flow[None]:
    """Ends when the arms have arrived. Raises `MotionError` if they were stopped or never started."""
    screen = Screen(
        "confirm",
        "The arms will move",
        "Stand back, then press OK on the torso.",
        f"They go slowly to the start, then play {trajectory.times[-1]:.0f} s of motion.",
        "Play",
        "Cancel",
        torso_only=True,
        tone="warning",
    )
    try:
        while not (button := (yield from dialog.ask_to_start(screen))):
            pass
    except SignedOut:
        button = "back"
    if button == "back":
        raise MotionError("It was not confirmed, so the arms did not move.")
    sent = {
        side: gripper.position
        for side, gripper in dialog.robot.grippers.items()
        if gripper.electric
    }

    def drive_grippers(motion: Motion) -> None:
        if trajectory.grippers is not None and motion.path_position >= 0:
            for side, position in zip(
                SIDES, trajectory.grippers[int(motion.path_position)].tolist()
            ):
                if side in sent and abs(position - sent[side]) > _GRIPPER_STEP:
                    sent[side] = min(max(position, 0.0), 100.0)
                    dialog.driver.command_gripper(side, sent[side])

    yield from dialog.move(
        lambda: Motion(dialog.driver, dialog.robot, trajectory.joints, np.diff(trajectory.times)),
        drive_grippers,
    )
