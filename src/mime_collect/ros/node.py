"""What every node does to start: its name, its settings, and how it reports a failure."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, Iterator

import rospy

from mime_collect.capture.rig import Rig, load_rig
from mime_collect.dataset.dataset import Dataset
from mime_collect.errors import MimeError
from mime_collect.exchange.bags.bag_file import Bag
from mime_collect.ros import master, names

CAMERA_WAIT_S = 8.0  # for the first image of a driver that runs
_POLL_S = 0.05
_MASTER_POLL_S = 2.0
_SWITCH_INTERVAL_S = 0.001  # Python's 5 ms would let one busy thread delay every arrival time


def _init_node(name: str, **options: Any) -> None:
    master.publishers()  # rospy would wait for a missing master for ever
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    rospy.init_node(name, **options)


def init_command(name: str, **options: Any) -> None:
    """Join ROS from a `mime` command, which keeps its own arguments and signals."""
    _init_node(name, anonymous=True, disable_signals=True, argv=[], **options)


@contextmanager
def running(name: str, poses_as_robot: bool = False) -> Iterator[None]:
    """Run the body as a node that ends on a failure with one line and no traceback."""
    try:
        if poses_as_robot:
            master.refuse_real_robot()  # as its launch file did, if it was started by one
        _init_node(name)
        yield
    except (MimeError, OSError) as error:
        sys.exit(f"{name}: {error}")
    except rospy.ROSException:
        if not rospy.is_shutdown():  # publishing while the node shuts down
            raise


def end_with_master() -> None:
    """End this node when a new master takes over, as when Baxter reboots, so that it is started afresh.

    rospy never registers again by itself. The node's settings are left on the new master first.
    """
    settings = {
        name: rospy.get_param(name, {}) for name in (names.LAUNCH_PARAMETER, rospy.get_name())
    }

    def watch() -> None:
        while not wait_until(rospy.is_shutdown, _MASTER_POLL_S):
            with suppress(master.NoMasterError), master.master() as ros:
                # Its name alone proves nothing: rospy gives that again with any cached parameter.
                if rospy.get_name() not in master.publishers().get("/rosout", ()):
                    for name, value in settings.items():
                        ros.setParam(name, value)
                    rospy.logwarn("the ROS master has restarted, so this node ends too")
                    rospy.signal_shutdown("a new master")

    threading.Thread(target=watch, name="master", daemon=True).start()


def serve(name: str, service_type: Any, handler: Callable[[Any], dict[str, Any]]) -> None:
    """Offer a service whose response says `success`, or why not in `message`."""

    def respond(request: Any) -> dict[str, Any]:
        try:
            return {"success": True, **handler(request)}
        except (MimeError, OSError) as error:
            return {"success": False, "message": str(error)}

    rospy.Service(name, service_type, respond)


def catch_signals() -> threading.Event:
    """Turn Ctrl-C and its kin into an event, so that the caller can finish while ROS still works."""
    caught = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: caught.set())
    return caught


def wait_until(done: Callable[[], object], seconds: float) -> bool:
    """Whether `done` came true in time. ROS time may stand still or jump, so this does not use it."""
    deadline = time.monotonic() + seconds
    while not done():
        left = deadline - time.monotonic()
        if left <= 0 or rospy.is_shutdown():
            return False
        time.sleep(min(left, _POLL_S))
    return True


def setting(name: str, default: str | None = None) -> str:
    """The node's private parameter, or else the launch file's checked argument of that name."""
    value = rospy.get_param(f"~{name}", None) or rospy.get_param(
        f"{names.LAUNCH_PARAMETER}/{name}", ""
    )
    if not value and default is None:
        raise MimeError(f"the parameter ~{name} is not set")
    return str(value or default)


def path_setting(name: str) -> Path:
    """roslaunch starts nodes in ~/.ros, so a launch file says in `~folder` where it was run."""
    return Path(rospy.get_param("~folder", ".").rstrip("\n")) / Path(setting(name)).expanduser()


def node_dataset() -> Dataset:
    """A launch file's dataset exists, unless its disk has gone; it must not be made anew there."""
    path = path_setting("dataset")
    return Dataset.create(path) if rospy.get_param("~dataset", "") else Dataset(path)


def node_rig() -> Rig:
    file, bag = setting("rig", ""), setting("bag", "")
    if file and path_setting("rig").is_file():
        file = str(path_setting("rig"))
    if not bag:
        return load_rig(file)
    from mime_collect.exchange.importers.bag import fit_rig

    return fit_rig(load_rig(file) if file else None, Bag(Path(bag)).types)


def exec_command(command: list[str]) -> None:
    """Leave ROS and replace this process by `command`, which roslaunch then looks after."""
    rospy.signal_shutdown("handing over")
    os.execvp(command[0], command)
