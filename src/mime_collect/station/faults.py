"""What keeps the station from recording, and what to do about it."""

from __future__ import annotations

from mime_collect.baxter.faults import ASK_STAFF, Fault, robot_faults
from mime_collect.baxter.status import RobotStatus
from mime_collect.station.recorder_port import DEAD_RECORDER_S, RecorderStatus

LOW_DISK_BYTES = 2 * 10**9


def first_fault(
    robot: RobotStatus, recorder: RecorderStatus, silent_after_s: float
) -> Fault | None:
    """The fault to cure first, if there is one."""
    blocking = (fault for fault in robot_faults(robot, silent_after_s) if fault.stops_recording)
    return next(blocking, None) or _recorder_fault(recorder)


def _recorder_fault(recorder: RecorderStatus) -> Fault | None:
    if recorder.age_s > DEAD_RECORDER_S:
        cure = "Wait a moment for it to start. If it does not, call the staff."
        return Fault("no-recorder", "The recorder is not running", cure)
    if recorder.troubles:
        stream, state = recorder.troubles[0]
        camera, _, part = stream.replace("_", " ").partition("/")
        source = f"{camera} camera" if part else f"{camera} signal"
        if state == "duplicated":
            cause = f"The {source} shows another camera's pictures"
            return Fault(state, cause, f"Check both cameras' cables. {ASK_STAFF}")
        waiting = f"Check its cable, and wait half a minute. No better? {ASK_STAFF}"
        cure = ASK_STAFF if state == "unreadable" else waiting
        return Fault(state, f"The {source} is {state}", cure)
    if recorder.free_bytes < LOW_DISK_BYTES:
        cure = f"Only {recorder.free_bytes / 1e9:.1f} GB is left. Ask the staff to free some space."
        return Fault("low-disk", "The disk is nearly full", cure)
    return None
