"""Asks the ROS master questions without hanging on one that is not there."""

from __future__ import annotations

import socket
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from typing import Any, Iterator
from urllib.parse import urlparse
from xmlrpc.client import Error as XmlRpcError
from xmlrpc.client import ServerProxy, Transport

import rosgraph

from mime_collect.baxter import topics
from mime_collect.errors import MimeError
from mime_collect.ros import names

# Not /etc/hosts: on a direct cable the robot may take a new address at each start.
RESOLVE_CURE = "for a .local name, run `sudo apt install libnss-mdns avahi-daemon`"
_TIMEOUT_S = 2.0
_BAXTER_NODES = {"/realtime_loop", "/rsdk_robot_ref_interface"}


class NoMasterError(MimeError):
    cure = "point ROS_MASTER_URI at the robot, or start roscore"

    def __init__(self, cause: Exception) -> None:
        self.finding = f"no ROS master answers at {rosgraph.get_master_uri()} ({cause})"
        if isinstance(cause, socket.gaierror):
            self.cure = f"check the robot's name, and that it has booted; {RESOLVE_CURE}"
        super().__init__(f"{self.finding}; {self.cure}")
        self.refused = isinstance(cause, ConnectionRefusedError)


class _TimeoutTransport(Transport):
    """xmlrpc has no time-out of its own."""

    def make_connection(self, host: Any) -> HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = _TIMEOUT_S
        return connection


@contextmanager
def master() -> Iterator[Any]:
    try:
        ros = rosgraph.Master("/mime")
        ros.handle = ServerProxy(ros.master_uri, _TimeoutTransport())
        yield ros
    except (OSError, ValueError, HTTPException, XmlRpcError) as error:
        raise NoMasterError(error) from None


def publishers() -> dict[str, list[str]]:
    """The nodes that publish each topic."""
    with master() as ros:
        return dict(ros.getSystemState()[0])


def subscribers() -> dict[str, list[str]]:
    with master() as ros:
        return dict(ros.getSystemState()[1])


def services() -> dict[str, list[str]]:
    with master() as ros:
        return dict(ros.getSystemState()[2])


def parameter(name: str) -> object:
    """None if it is not set."""
    with master() as ros:
        return ros.getParam(name) if ros.hasParam(name) else None


def node_address(node: str) -> str:
    with master() as ros:
        return str(ros.lookupNode(node))


def ping(node: str) -> None:
    """Raise `OSError` unless the node answers."""
    ServerProxy(node_address(node), _TimeoutTransport()).getPid("/mime")


def refuse_real_robot() -> None:
    """Raise unless it is certain that the master has no Baxter on it."""
    cure = "use a master of its own: export ROS_MASTER_URI=http://localhost:11312"
    try:
        with master() as ros:
            published, subscribed, _ = map(dict, ros.getSystemState())
            has_version = ros.hasParam(topics.VERSION_PARAMETER)
            is_simulated = ros.hasParam(names.SIMULATED_PARAMETER)
    except NoMasterError as error:
        if error.refused and urlparse(rosgraph.get_master_uri()).hostname in _own_names():
            return  # roslaunch will start one
        raise MimeError(
            f"cannot tell whether {rosgraph.get_master_uri()} is a real Baxter; {cure}"
        ) from None
    nodes = {
        node for table in (published, subscribed) for users in table.values() for node in users
    }
    reporters = {node for topic in topics.REPORTS for node in published.get(topic, ())}
    signs = sorted((reporters - {names.SIM_NODE}) | (nodes & _BAXTER_NODES))
    if has_version and not is_simulated:
        signs.append(topics.VERSION_PARAMETER)
    if signs:
        raise MimeError(
            f"refusing to start: {rosgraph.get_master_uri()} seems to have a real Baxter on it "
            f"({', '.join(signs[:3])}); {cure}"
        )


def _own_names() -> list[str]:
    return ["localhost", socket.gethostname(), *rosgraph.network.get_local_addresses()]
