"""The instruction node: runs the station on the robot's buttons and screen."""

from __future__ import annotations

import time
from concurrent import futures
from math import inf
from typing import Any

import rospy

from mime_collect import msg, srv
from mime_collect.errors import MimeError
from mime_collect.policy.runner import in_background
from mime_collect.ros import names, node
from mime_collect.ros.display import StationDisplay
from mime_collect.ros.messages import subscribe
from mime_collect.ros.robot_drivers import make_driver
from mime_collect.ros.robot_listener import RobotListener
from mime_collect.station.dialog import CYCLE_S
from mime_collect.station.recorder_port import RecorderStatus
from mime_collect.station.screen import Screen
from mime_collect.station.station import Station

_START_TIMEOUT_S = 10.0


class RecorderClient:
    def __init__(self) -> None:
        self._latest = (-inf, RecorderStatus())
        self._stopping: futures.Future[Any] | None = None
        subscribe(names.RECORDER_STATUS, msg.RecorderStatus, self._on_status)

    def _on_status(self, message: Any) -> None:
        status = RecorderStatus(
            demo=message.demo,
            take=message.take,
            for_station=message.for_station,
            interruption=message.interruption,
            troubles=tuple(zip(message.streams, message.states)),
            free_bytes=message.free_bytes,
        )
        self._latest = (time.monotonic(), status)

    def status(self) -> RecorderStatus:
        received_at, status = self._latest
        is_stopping = self._stopping is not None and not self._stopping.done()
        return status._replace(age_s=time.monotonic() - received_at, is_stopping=is_stopping)

    def start(self, demo_id: str, kind: str, practice: bool) -> str:
        answer = _call(names.START_TAKE, srv.StartTake, demo=demo_id, kind=kind, practice=practice)
        if not futures.wait([answer], _START_TIMEOUT_S).done or answer.exception():
            raise MimeError("The recorder does not answer.")
        if not answer.result().success:
            raise MimeError(answer.result().message)
        return str(answer.result().take)

    def stop(self, interruption: str) -> None:
        self._stopping = _call(names.STOP_TAKE, srv.StopTake, interruption=interruption)


def _call(service: str, service_type: Any, **request: Any) -> futures.Future[Any]:
    """On a thread, because a service call has no time-out."""
    return in_background(lambda: rospy.ServiceProxy(service, service_type)(**request))


def main() -> None:
    with node.running("mime_station"):
        node.end_with_master()
        stopping = node.catch_signals()
        rig, driver = node.node_rig(), node.setting("driver", "auto")
        display = StationDisplay(lights=driver != "none")
        robot, recorder = RobotListener(rig.robot), RecorderClient()
        station = Station(node.node_dataset(), rig, make_driver(driver), recorder)
        while not stopping.is_set() and not rospy.is_shutdown():
            press = robot.next_press(CYCLE_S)
            status = recorder.status()._replace(still_s=display.still_s)
            display.show(station.cycle(time.monotonic(), robot.status(), status, press))
        display.close(Screen("closed", "The station is closed", "Ask the staff to start it."))
        station.close()
