"""`mime doctor`: checks a rig in a few seconds, and says how to fix each failure."""

from __future__ import annotations

import ipaddress
import os
import shutil
import socket
import time
from dataclasses import replace
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Any, Iterator, Literal, NamedTuple
from urllib.parse import urlparse

import numpy as np
import rosgraph
import rospy
from std_msgs.msg import Bool

from mime_collect.baxter import faults, topics
from mime_collect.baxter.grippers import gripper_status
from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.status import RobotStatus
from mime_collect.capture.receiver import StreamReceiver
from mime_collect.capture.recorder import Recorder
from mime_collect.capture.rig import CameraSpec, Rig, StreamTopic
from mime_collect.ros import master, names
from mime_collect.ros.cameras import install_cure, namespace
from mime_collect.ros.doctor_bundle import Bundle
from mime_collect.ros.live_recorder import live_recorder
from mime_collect.ros.node import init_command
from mime_collect.ros.robot_listener import RobotListener
from mime_collect.station.recorder_port import LOW_DISK_BYTES

Level = Literal["ok", "warn", "FAIL"]
_LISTEN_S = 3.0
_BYTES_PER_PIXEL = {"color": 0.07, "depth": 0.1}  # as stored, measured on real Kinect frames
_SET_ROS_IP = "set ROS_IP to this PC's address on the robot's network, and unset ROS_HOSTNAME"
_LEAST_JOINTS_HZ = 40.0
_MOST_LATENCY_S = 1.0
_OPEN_IT = "collect.launch opens it, and so does cameras.launch alone"


class Diagnosis(NamedTuple):
    level: Level
    subject: str
    finding: str
    cure: str = ""


def diagnose(rig: Rig, folder: Path, bundle: Bundle) -> Iterator[Diagnosis]:
    try:
        version = _software_version()
    except master.NoMasterError as error:
        yield Diagnosis("FAIL", "master", error.finding, error.cure)
        yield _disk(folder, [])
        return
    yield Diagnosis("ok", "master", rosgraph.get_master_uri())
    address = own_address(str(urlparse(rosgraph.get_master_uri()).hostname))
    yield address
    yield version
    if address.level == "FAIL":
        return
    init_command("mime_doctor", disable_rosout=True)
    # A topic's first subscriber fixes its type, and only the recorder can do with any.
    robot = RobotListener(None)
    recorder = live_recorder(rig)
    offer = rospy.Publisher(topics.ENABLE, Bool, queue_size=1)  # nothing is sent on it
    bundle.listen()
    time.sleep(_LISTEN_S)
    status = _with_receivers(robot.status(), recorder.receivers, robot.grippers.ui_types)
    bundle.snapshot(recorder, _LISTEN_S)
    yield from _streams(recorder)
    yield from _clocks(recorder)
    yield _reverse_connection(offer)
    yield from _robot(status)
    yield _disk(folder, recorder.image_receivers)


def _software_version() -> Diagnosis:
    version = master.parameter(topics.VERSION_PARAMETER)
    if not version:
        cure = "point ROS_MASTER_URI at the robot, and wait until it has booted"
        return Diagnosis("FAIL", "robot software", f"{topics.VERSION_PARAMETER} is not set", cure)
    if not str(version).startswith("1.2."):
        cure = "update the robot to 1.2.0, as docs/rig.md#the-baxter-sdk says"
        return Diagnosis("FAIL", "robot software", f"version {version}", cure)
    return Diagnosis("ok", "robot software", f"version {version}")


def _with_receivers(
    robot: RobotStatus, receivers: dict[str, StreamReceiver], ui_types: dict[str, int]
) -> RobotStatus:
    """The status, with what only the recorder receives. Its topics are checked apart."""
    joints = receivers["joints"].latest
    grippers = {side: receivers[f"{side}_gripper"].latest for side in SIDES}
    return replace(
        robot,
        joints_age_s=0.0,
        joints=np.array(joints.rows[0][1][:14]) if joints else robot.joints,
        grippers={
            side: gripper_status(one.message, ui_types.get(side))
            for side, one in grippers.items()
            if one
        },
    )


def _robot(robot: RobotStatus) -> Iterator[Diagnosis]:
    found, published = list(faults.robot_faults(robot, _LISTEN_S)), master.publishers()
    if faults.NO_ROBOT in found:
        cure = _robot_cure(published.get(topics.STATE, []))
        yield Diagnosis("FAIL", "robot", f"nothing arrives on {topics.STATE}", cure)
        return
    for fault in found:
        if fault.remedy:
            cure = f"the station offers “{fault.remedy}”"
            if fault.if_it_fails == faults.WILL_NOT_START:
                cure += "; if that fails, check the e-stop's plug, then switch the robot off and on"
            yield Diagnosis("warn", "robot", fault.cause, cure)
        elif fault not in (faults.STALE_JOINTS, faults.SQUEEZED):
            level: Level = "warn" if fault == faults.ESTOP else "FAIL"
            yield Diagnosis(level, "robot", fault.cause, fault.cure)
    if not found:
        yield Diagnosis("ok", "robot", "enabled")
    if not any(topics.NAVIGATOR_STATE.format(name) in published for name in topics.NAVIGATORS):
        yield Diagnosis("FAIL", "navigators", "nobody publishes their buttons", "reboot the robot")
    for side, gripper in robot.grippers.items():
        finding = f"{gripper.kind} (id {gripper.id})"
        if gripper.driven:
            yield Diagnosis("ok", f"{side} gripper", finding)
        else:
            cure = (
                "if an electric or a suction gripper is fitted, check its plug and reboot the robot"
            )
            yield Diagnosis(
                "warn", f"{side} gripper", f"{finding}: the cuff buttons do nothing", cure
            )


def _disk(folder: Path, cameras: list[StreamReceiver]) -> Diagnosis:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    bytes_per_s = sum(r.pixels * r.rate_hz * _BYTES_PER_PIXEL[r.source.kind] for r in cameras)
    finding, hours = f"{free / 1e9:.0f} GB free", inf
    if bytes_per_s:
        hours = max(free - LOW_DISK_BYTES, 0) / bytes_per_s / 3600
        finding += f", about {hours:.1f} hours of recording"
    if free < LOW_DISK_BYTES:
        return Diagnosis("FAIL", "disk", finding, "free some space")
    if hours < 1:
        return Diagnosis("warn", "disk", finding, "free some space")
    return Diagnosis("ok", "disk", finding)


def own_address(master_host: str) -> Diagnosis:
    """Whether the robot can reach this PC at the address that ROS gives it."""
    variable = next((name for name in ("ROS_HOSTNAME", "ROS_IP") if os.environ.get(name)), "")
    name = os.environ[variable] if variable else socket.gethostname()
    subject = variable or "ROS_IP"
    try:
        address, master_address = socket.gethostbyname(name), socket.gethostbyname(master_host)
        with socket.socket() as probe:
            probe.bind((address, 0))
    except OSError:
        if not variable and master_host in ("localhost", "127.0.0.1"):
            return Diagnosis(
                "warn", subject, f"unset, and {name} does not resolve", "export ROS_IP=127.0.0.1"
            )
        return Diagnosis("FAIL", subject, f"{name} is not an address of this PC", _SET_ROS_IP)
    if ipaddress.ip_address(master_address).is_loopback:
        return Diagnosis("ok", subject, f"{name}, with the master on this PC")
    if ipaddress.ip_address(address).is_loopback:
        return Diagnosis(
            "FAIL",
            subject,
            f"{name} is a loopback address, which the robot cannot reach",
            _SET_ROS_IP,
        )
    if name != address:
        return Diagnosis("warn", subject, f"the robot must be able to resolve {name}", _SET_ROS_IP)
    return Diagnosis("ok", subject, name)


def _reverse_connection(offer: Any) -> Diagnosis:
    """Whether the robot has connected to the `offer` of the topic that enables it."""
    robot = {_host(node) for node in master.publishers().get(topics.STATE, [])}
    listeners = [n for n in master.subscribers().get(topics.ENABLE, []) if _host(n) in robot]
    connected = {link.endpoint_id for link in offer.impl.connections}
    if not listeners:
        cure = "wait until the robot has booted"
        return Diagnosis("warn", "commands", f"the robot does not listen to {topics.ENABLE}", cure)
    if connected.intersection(listeners):
        return Diagnosis("ok", "commands", "the robot can connect to this PC")
    return Diagnosis(
        "FAIL",
        "commands",
        f"the robot cannot connect to this PC at {rosgraph.network.get_host_name()}, "
        "so no command and no screen would reach it",
        "let it through this PC's firewall on every port (sudo ufw allow from ROBOT_ADDRESS), "
        f"and {_SET_ROS_IP}",
    )


def _host(node: str) -> str:
    return str(urlparse(master.node_address(node)).hostname)


@lru_cache(maxsize=None)
def link_cure(node: str) -> str:
    """What to do if this PC cannot connect to a node; empty if it can."""
    host = _host(node)
    try:
        socket.gethostbyname(host)
    except OSError:
        return f"this PC cannot resolve {host}; {master.RESOLVE_CURE}"
    try:
        master.ping(node)
    except ConnectionRefusedError:
        return f"{node} has died; start it again"
    except OSError:
        return f"{node} does not answer; check the network to {host}, or start it again"
    return ""


def _streams(recorder: Recorder) -> Iterator[Diagnosis]:
    receivers, now_ns = list(recorder.receivers.values()), recorder.now_ns()
    states = {receiver: receiver.state(now_ns) for receiver in receivers}  # before any slow look-up
    states.update({recorder.receivers[name]: state for name, state in recorder.troubles().items()})
    published = master.publishers()
    for receiver, state in states.items():
        is_latched = receiver.source.kind == "info" and receiver.received
        if state == "silent" and not is_latched and not receiver.error:
            yield _silent(receiver, published)
        else:
            yield _received(receiver, state, receivers[0])


def _received(receiver: StreamReceiver, state: str, reference: StreamReceiver) -> Diagnosis:
    source = receiver.source
    finding = f"{receiver.rate_hz:.0f} Hz {receiver.format}".strip() + f" on {source.topic}"
    if receiver.error:
        return Diagnosis(
            "FAIL", source.stream, receiver.error, "correct the rig or the driver's settings"
        )
    if state == "frozen":
        return Diagnosis("FAIL", source.stream, f"frozen: {finding}", "restart its driver")
    if state == "duplicated":
        cure = "give each camera its own `serial` in the rig, and check that both are plugged in"
        return Diagnosis("FAIL", source.stream, f"another camera's images: {finding}", cure)
    if source.is_image and receiver.rate_hz < receiver.rig.rate_hz * (
        0.9 if receiver is reference else 0.5
    ):
        is_remote = receiver.rig.cameras[str(source.camera)].baxter_name
        cure = "use a gigabit network" if is_remote else "give it a USB bus of its own"
        return Diagnosis(
            "warn", source.stream, f"only {finding}", f"{cure}, or set the rig's rate_hz"
        )
    if source.kind == "joints" and receiver.rate_hz < _LEAST_JOINTS_HZ:
        return Diagnosis("warn", source.stream, f"only {finding}", "use a wired network")
    return Diagnosis("ok", source.stream, finding)


def _silent(receiver: StreamReceiver, published: dict[str, list[str]]) -> Diagnosis:
    source = receiver.source
    level: Level = "FAIL" if source.is_vital else "warn"
    spec = receiver.rig.cameras.get(source.camera or "")
    nodes = published.get(source.topic, [])
    if not nodes:
        finding = f"nobody publishes {source.topic}"
        cure = _unpublished(source, spec, published) if spec else _robot_cure(nodes)
    else:
        finding = f"{source.topic} is advertised but silent"
        cure = _advertised(spec, nodes) if spec else _robot_cure(nodes)
    if cause := _last_restart(source):
        return Diagnosis(level, source.stream, f"{finding}; it was last restarted: {cause}", cure)
    return Diagnosis("warn" if cure == _OPEN_IT else level, source.stream, finding, cure)


def _last_restart(source: StreamTopic) -> object:
    """Why the camera's driver was last restarted, if it is still supervised."""
    if names.CAMERAS_NODE not in master.subscribers().get(names.RECORDER_STATUS, []):
        return None
    return master.parameter(f"{names.LAST_RESTARTS}/{source.camera}")


def _robot_cure(nodes: list[str]) -> str:
    """For a silent topic of the robot's, which these nodes publish."""
    if not nodes:
        return "wait until the robot has booted, or correct the rig's `robot` topics"
    return link_cure(nodes[0]) or "reboot the robot"


def _unpublished(source: StreamTopic, spec: CameraSpec, published: dict[str, list[str]]) -> str:
    if spec.baxter_name:
        if topics.OPEN_CAMERA not in master.services():
            return "the robot offers no cameras; wait until it has booted, or reboot it"
        return _OPEN_IT if spec.driver else "give it `driver: baxter` in the rig"
    nearby = sorted(topic for topic in published if topic.startswith(f"/{namespace(spec)}/"))
    if nearby:
        return f"its driver runs, so correct the rig; nearby: {', '.join(nearby[:4])}"
    if cure := spec.driver and install_cure(spec.driver):
        return cure
    if _last_restart(source):
        return "check its cable and power, and its `serial` in the rig"
    return (
        "start its driver (drivers:=true), or correct the rig. "
        "One started by hand must be started again after the robot reboots"
    )


def _advertised(spec: CameraSpec, nodes: list[str]) -> str:
    if cure := link_cure(nodes[0]):
        return cure
    if spec.baxter_name:
        return f"{_OPEN_IT}; if it stays silent, reboot the robot"
    return "check its cable, power, `serial` and udev rule, and leave its driver to drivers:=true"


def _clocks(recorder: Recorder) -> Iterator[Diagnosis]:
    robot_s = recorder.receivers["joints"].delay_s
    if robot_s is not None:
        yield Diagnosis(
            "ok", "robot clock", f"{_lag(robot_s)} this PC's; every take corrects for it"
        )
    for receiver in recorder.image_receivers:
        if receiver.delay_s is None:
            continue
        on_robot = recorder.rig.cameras[str(receiver.source.camera)].known_clock == "robot"
        latency_s = receiver.delay_s - ((robot_s or 0.0) if on_robot else 0.0)
        if not -0.02 <= latency_s <= _MOST_LATENCY_S:
            whose = "the robot's" if on_robot else "this PC's"
            cure = (
                "set its `clock` in the rig, or sync the clocks; until then its latency is unknown"
            )
            yield Diagnosis(
                "warn", f"{receiver.source.stream} clock", f"{_lag(latency_s)} {whose}", cure
            )


def _lag(delay_s: float) -> str:
    return f"{abs(delay_s):.3f} s {'ahead of' if delay_s < 0 else 'behind'}"
