"""What keeps the station from recording, and what to do about it."""

from __future__ import annotations

from typing import NamedTuple

from mime_collect.baxter.joints import SIDES, is_tucked
from mime_collect.baxter.status import RobotStatus
from mime_collect.station.recorder_port import RecorderStatus

LOW_DISK_BYTES = 2 * 10**9
_DEAD_RECORDER_S = 2.0
_ASK_STAFF = "Ask the staff to run: mime doctor"


class Fault(NamedTuple):
    code: str  # a torso press cures those named stopped, disabled and uncalibrated
    cause: str
    cure: str


def first_fault(
    robot: RobotStatus, recorder: RecorderStatus, silent_after_s: float
) -> Fault | None:
    """The fault to cure first, if there is one."""
    return _robot_fault(robot, silent_after_s) or _recorder_fault(recorder)


def _robot_fault(robot: RobotStatus, silent_after_s: float) -> Fault | None:
    if robot.estop_pressed:
        return Fault(
            "estop",
            "The emergency stop is pressed",
            "When it is safe, twist the red button to release it.",
        )
    if max(robot.state_age_s, robot.joints_age_s) > silent_after_s:
        return Fault("no-robot", "No word from the robot", f"Check its network cable. {_ASK_STAFF}")
    if robot.stopped:
        return Fault(
            "stopped", "The robot is stopped", "When it is safe, press OK on the torso to reset it."
        )
    # Enabled, a tucked robot would push its arms out by itself.
    if not robot.enabled and is_tucked(robot.joints):
        return Fault(
            "tucked",
            "The arms are tucked",
            "Ask the staff to run: rosrun baxter_tools tuck_arms.py -u",
        )
    if not robot.enabled:
        cure = "Stand clear, then press OK on the torso. The arms may move a little."
        return Fault("disabled", "The robot is disabled", cure)
    for side in SIDES:
        if side in robot.grippers and robot.grippers[side].needs_calibration:
            cure = "Keep fingers clear, then press OK on the torso. It will close and open."
            return Fault("uncalibrated", f"The {side} gripper is not calibrated", cure)
    return None


def _recorder_fault(recorder: RecorderStatus) -> Fault | None:
    if recorder.age_s > _DEAD_RECORDER_S:
        cure = "Wait a moment for it to start. If it does not, call the staff."
        return Fault("no-recorder", "The recorder is not running", cure)
    for stream, state in recorder.troubles:
        camera, _, part = stream.replace("_", " ").partition("/")
        source = f"{camera} camera" if part else f"{camera} signal"
        cure = _ASK_STAFF if state == "unreadable" else f"Check its cable. {_ASK_STAFF}"
        return Fault(state, f"The {source} is {state}", cure)
    if recorder.free_bytes < LOW_DISK_BYTES:
        cure = f"Only {recorder.free_bytes / 1e9:.1f} GB is left. Ask the staff to free some space."
        return Fault("low-disk", "The disk is nearly full", cure)
    return None
