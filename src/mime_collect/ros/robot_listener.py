"""Listens to the robot: its status, and each press of its buttons. Needs no SDK."""

from __future__ import annotations

import queue
import time
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
import rospy
from sensor_msgs.msg import JointState

from mime_collect.baxter import topics
from mime_collect.baxter.joints import JOINT_NAMES, SIDES
from mime_collect.baxter.messages import ELECTRIC_GRIPPER_ID
from mime_collect.baxter.status import GripperStatus, RobotStatus
from mime_collect.capture.rig import RobotTopics
from mime_collect.ros.messages import baxter_type
from mime_collect.station.inputs import NAVIGATOR_BUTTONS, Inputs, Press


def gripper_status(message: Any) -> GripperStatus:
    electric = message.id == ELECTRIC_GRIPPER_ID
    uncalibrated = electric and message.calibrated != 1  # 2 means unknown
    return GripperStatus(message.position, uncalibrated, electric)


class RobotListener:
    """Without `sources` it hears only the state and the buttons, which no recorder hears."""

    def __init__(self, sources: RobotTopics | None) -> None:
        self._presses: queue.SimpleQueue[Press] = queue.SimpleQueue()
        self._inputs = Inputs()
        self._latest = RobotStatus()
        self._state_at = -inf
        self._joints_at = np.full(len(JOINT_NAMES), -inf)
        if sources:
            self._hear(sources.joint_states, JointState, self._on_joints)
            self._hear(sources.head_state, baxter_type("HeadState"), self._on_head)
            for side, gripper in zip(SIDES, (sources.left_gripper, sources.right_gripper)):
                self._hear(gripper, baxter_type("EndEffectorState"), self._on_gripper, side)
        self._hear(topics.STATE, baxter_type("AssemblyState"), self._on_state)
        for side in SIDES:
            for name in topics.CUFF_INPUTS:
                topic = topics.DIGITAL_IO_STATE.format(f"{side}_{name}")
                self._hear(topic, baxter_type("DigitalIOState"), self._on_cuff, (side, name))
        for name in topics.NAVIGATORS:
            self._hear(
                topics.NAVIGATOR_STATE.format(name),
                baxter_type("NavigatorState"),
                self._on_navigator,
                name,
            )

    @staticmethod
    def _hear(topic: str, kind: Any, callback: Any, which: Any = None) -> None:
        # No queue size: one would drop the message in which a button goes down.
        rospy.Subscriber(topic, kind, callback, which, tcp_nodelay=True)

    def next_press(self, timeout_s: float) -> Press | None:
        try:
            return self._presses.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def status(self) -> RobotStatus:
        now, latest = time.monotonic(), self._latest
        return replace(
            latest,
            state_age_s=now - self._state_at,
            joints_age_s=now - float(self._joints_at.min()),
            joints=latest.joints.copy(),
            cuffs=dict(latest.cuffs),
            grippers=dict(sorted(latest.grippers.copy().items())),
        )

    def _on_joints(self, message: Any) -> None:
        angles = dict(zip(message.name, message.position))
        given = [index for index, name in enumerate(JOINT_NAMES) if name in angles]
        self._latest.joints[given] = [angles[JOINT_NAMES[index]] for index in given]
        self._joints_at[given] = time.monotonic()

    def _on_state(self, message: Any) -> None:
        self._latest.estop_pressed = message.estop_button == message.ESTOP_BUTTON_PRESSED
        self._latest.enabled, self._latest.stopped = message.enabled, message.stopped
        self._state_at = time.monotonic()

    def _on_head(self, message: Any) -> None:
        self._latest.head_pan = message.pan

    def _on_gripper(self, message: Any, side: str) -> None:
        self._latest.grippers[side] = gripper_status(message)

    def _on_cuff(self, message: Any, which: tuple[str, str]) -> None:
        side, name = which
        down = message.state == message.PRESSED
        if name == "lower_cuff":
            self._latest.cuffs[side] = down
        for press in self._inputs.button(time.monotonic(), side, name, down):
            self._presses.put(press)

    def _on_navigator(self, message: Any, name: str) -> None:
        now = time.monotonic()
        presses = self._inputs.wheel(now, name, message.wheel)
        for button, down in zip(NAVIGATOR_BUTTONS, message.buttons):
            presses += self._inputs.button(now, name, button, down)
        for press in presses:
            self._presses.put(press)
