"""The commands that use the robot's buttons without the station: calibrate, play and run."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from typing import Any, Callable, Iterable, Iterator, Sequence, TypeVar

import numpy as np
import rospy
from sensor_msgs.msg import Image

from mime_collect.arrays import Floats, resize_to_fit
from mime_collect.arrays import Image as Pixels
from mime_collect.baxter.faults import NO_ROBOT, robot_faults
from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.calibration.live import current_geometry, live_points
from mime_collect.calibration.recordings import Scope
from mime_collect.capture.messages import UnreadableError
from mime_collect.capture.receiver import StreamReceiver
from mime_collect.capture.rig import DEFAULT_RIG, Rig, StreamTopic, load_rig
from mime_collect.cloning.looking import looking_again
from mime_collect.dataset.calibration import Calibration
from mime_collect.dataset.dataset import Dataset
from mime_collect.errors import MimeError
from mime_collect.msg import StationState
from mime_collect.policy.runner import in_background
from mime_collect.policy.schedule import Turn
from mime_collect.ros import master, names, node
from mime_collect.ros.cameras import DIES_WITH_PARENT
from mime_collect.ros.display import StationDisplay
from mime_collect.ros.live_recorder import live_recorder, prepare_to_record
from mime_collect.ros.messages import image_message, subscribe
from mime_collect.ros.nodes.station import RecorderClient
from mime_collect.ros.robot_drivers import make_driver
from mime_collect.ros.robot_listener import RobotListener
from mime_collect.station import arm_motion
from mime_collect.station.calibration_run import CalibrationRun, closing_screen
from mime_collect.station.dialog import CYCLE_S, Dialog, Flow, SignedOut
from mime_collect.station.images import IMAGE_SIZE
from mime_collect.station.recorder_port import LOW_DISK_BYTES, RecorderStatus
from mime_collect.station.rollouts import Rollouts
from mime_collect.station.screen import Screen
from mime_collect.station.take_recorder import TakeRecorder
from mime_collect.storage.layout import Layout
from mime_collect.sync.validity import NO_DEPTH, valid_depth

T = TypeVar("T")
_CONNECTING_S = 8.0
_GRIPPERS_S = 1.0
_OLD_IMAGE_S = 0.1
_STARTING_S = 120.0  # the recorder may first have takes to recover
_NO_RECORDER_NEEDED = RecorderStatus(age_s=0, free_bytes=LOW_DISK_BYTES)
_IMAGE_BUFFER_BYTES = 2**23
_RECORDER = "from mime_collect.ros.nodes.recorder import main; main()"


def calibrate_live(layout: Layout, rig: Rig, scope: Scope) -> Calibration:
    def make_flow(dialog: Dialog) -> Flow[Calibration]:
        prepare_to_record(rig)
        recorder = live_recorder(rig)
        thumbnails = rospy.Publisher(names.THUMBNAIL, Image, queue_size=1)

        def show_image(image: Pixels) -> None:
            thumbnails.publish(image_message(resize_to_fit(image, IMAGE_SIZE), "rgb8"))

        cameras = [recorder.receivers[f"{name}/info"] for name in rig.cameras]
        cameras += recorder.image_receivers
        if not node.wait_until(
            lambda: all(camera.received for camera in cameras), node.CAMERA_WAIT_S
        ):
            recorder.check_cameras()
        recorder.check_ready(layout.root)
        return CalibrationRun(recorder, layout, scope, show_image).run(dialog)

    return _run_on_buttons("mime_calibrate", make_flow, rig, "auto", layout, closing_screen)


def play_live(
    path: Trajectory,
    demonstrated: bool,
    look_again: bool,
    rig: Rig,
    driver: str,
    layout: Layout | None,
) -> None:
    def make_flow(dialog: Dialog) -> Flow[None]:
        sources = rig.sources("robot" if look_again else "human")
        latest = _LatestMessages(rig, [one for one in sources if one.kind in ("depth", "info")])
        geometry = current_geometry(layout, rig, dialog.robot.simulated)

        def points(cameras: Iterable[str]) -> Floats | None:
            camera = next((name for name in cameras if rig.cameras[name].depth), None)
            if not camera or not (receivers := latest.receivers()):
                return None
            return live_points(receivers, camera, geometry, dialog.robot)

        def wrist_points(link: str) -> Floats | None:
            mounts = geometry.mounts
            return points(name for name in mounts if mounts[name].link == link)

        policy = None
        if look_again:
            dialog.survey()
            policy = looking_again(path, dialog.guard.workspace.model, wrist_points)
        head = rig.camera_names("human")
        yield from arm_motion.play(
            dialog, path, demonstrated, lambda _: points(head), policy, in_background
        )

    _run_on_buttons("mime_play", make_flow, rig, driver, layout)


def run_live(
    dataset: Dataset,
    task: str,
    participant: str,
    turns: Sequence[Turn],
    rig_file: str | None,
    driver: str,
) -> None:
    rig, streams = load_rig(rig_file), {name for turn in turns for name in turn.policy.schema.sizes}
    sources = [source for source in rig.sources() if source.stream in streams]
    if lacking := streams - {source.stream for source in sources}:
        raise MimeError(f"a policy needs {min(lacking)}, which this rig lacks; give --rig")

    def make_flow(dialog: Dialog) -> Flow[None]:
        dataset.check_origin(dialog.robot.simulated)
        recorder = stack.enter_context(_own_recorder(dataset, rig_file or DEFAULT_RIG))
        images = _LatestMessages(rig, sources).next_images
        rollouts = Rollouts(dialog, TakeRecorder(dialog, recorder), dataset, task, participant)
        for screen in rollouts.run(turns, images, in_background):
            yield screen
            dialog.recorder = recorder.status()

    with ExitStack() as stack:  # so that the arms are put to rest before takes are waited for
        _run_on_buttons("mime_run", make_flow, rig, driver, dataset.layout)


@contextmanager
def _own_recorder(dataset: Dataset, rig_file: str) -> Iterator[RecorderClient]:
    """In another process, so that encoding never delays a command."""
    # Under a name of its own, or the station's recorder would inherit these settings.
    command = [*DIES_WITH_PARENT, sys.executable, "-c", _RECORDER, "__name:=mime_run_recorder"]
    for name, value in {"_dataset": str(dataset.path.absolute()), "_rig": rig_file}.items():
        command.append(f"{name}:={json.dumps(value, ensure_ascii=False)}")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        client = RecorderClient()
        try:
            node.wait_until(lambda: client.status().age_s < inf or process.poll(), _STARTING_S)
            if client.status().age_s == inf:
                raise MimeError("the recorder has not started")
            yield client
        finally:
            node.wait_until(lambda: not client.status().is_stopping, _CONNECTING_S)
            process.terminate()  # it stores its takes first


def _run_on_buttons(
    name: str,
    make_flow: Callable[[Dialog], Flow[T]],
    rig: Rig,
    driver: str,
    layout: Layout | None = None,
    closing: Callable[[T], Screen] | None = None,
) -> T:
    """What the flow returns. `closing` makes of that the screen to leave showing.

    It gives way to whatever else shows a screen, so that one press never drives two programs.
    """
    if owners := list(filter(_is_alive, master.publishers().get(names.STATION_STATE, []))):
        raise MimeError(
            f"{owners[0]} has the robot's buttons; stop it first, or one press would drive both"
        )
    node.init_command(name)
    stopping, robot, others = node.catch_signals(), RobotListener(rig.robot), _other_screen_nodes()
    _await_reports(robot)
    display, dialog = StationDisplay(lights=True), Dialog(make_driver(driver), rig, layout)
    flow, press, printed = make_flow(dialog), None, ""
    last = Screen("closed", "The arms are at rest", "The program has ended.")
    try:
        while not stopping.is_set():
            if others:
                raise MimeError(f"{others[0]} has taken the robot's buttons, so this has stopped")
            dialog.hear(time.monotonic(), robot.status(), _NO_RECORDER_NEEDED, press)
            screen = next(flow)
            display.show(screen._replace(show=""))
            text = f"{screen.title}. {screen.sentence} {screen.note}".strip().replace("?.", "?")
            if text != printed:
                print(printed := text, file=sys.stderr, flush=True)
            press = robot.next_press(CYCLE_S)
        raise MimeError("stopped by a signal")
    except StopIteration as end:
        result: T = end.value
        last = closing(result) if closing else last
        return result
    except SignedOut:
        raise MimeError("nobody went on at the robot, so this has stopped") from None
    except MimeError as error:  # whoever stands at the robot cannot see the terminal
        last = Screen("closed", "The arms have stopped", str(error), tone="error")
        raise
    finally:
        flow.close()
        dialog.guard.close(robot.status())
        if not others:  # whose screen it is
            display.close(last)


def _is_alive(name: str) -> bool:
    """The master goes on listing a node that was killed."""
    with suppress(OSError):
        master.ping(name)
        return True
    return False


def _await_reports(robot: RobotListener) -> None:
    if not node.wait_until(lambda: NO_ROBOT not in robot_faults(robot.status()), _CONNECTING_S):
        raise MimeError("the robot does not report; run `mime doctor`")
    node.wait_until(lambda: len(robot.status().grippers) == len(SIDES), _GRIPPERS_S)


def _other_screen_nodes() -> list[str]:
    """A list that grows by each other node that shows a screen."""
    others: list[str] = []

    def on_screen(message: Any) -> None:
        sender = message._connection_header["callerid"]
        if sender not in (rospy.get_name(), *others):
            others.append(sender)

    subscribe(names.STATION_STATE, StationState, on_screen)
    return others


class _LatestMessages:
    """Keeps the latest message of each stream, and reads it only when asked."""

    def __init__(self, rig: Rig, sources: Sequence[StreamTopic]) -> None:
        self._rig, self._arrived = rig, threading.Condition()
        self._receivers = {source.stream: StreamReceiver(source, rig) for source in sources}
        self._latest: dict[str, Any] = {}
        self._heard_at = dict.fromkeys(self._receivers, -inf)
        options = {"buff_size": _IMAGE_BUFFER_BYTES, "tcp_nodelay": True}
        for source in sources:
            rospy.Subscriber(source.topic, rospy.AnyMsg, self._on_message, source.stream, **options)

    def _on_message(self, message: Any, stream: str) -> None:
        with self._arrived:
            self._latest[stream], self._heard_at[stream] = message, time.monotonic()
            self._arrived.notify_all()

    def _read(self, receiver: StreamReceiver) -> Any:
        message = self._latest[receiver.source.stream]
        sender = message._connection_header
        return receiver.accept(
            sender["type"], sender["message_definition"], message._buff, 0
        ).message

    def receivers(self) -> dict[str, StreamReceiver]:
        """Each with its latest message, unless that is a stale image. Empty if nothing was heard."""
        receivers = {s: StreamReceiver(r.source, self._rig) for s, r in self._receivers.items()}
        for stream in list(self._latest):
            is_stale = time.monotonic() - self._heard_at[stream] > self._rig.silent_after_s
            if not (is_stale and receivers[stream].source.is_image):
                with suppress(UnreadableError):
                    self._read(receivers[stream])
        return receivers if self._latest else {}

    def next_images(self, streams: Sequence[str]) -> dict[str, Pixels]:
        """Waits for the first stream's next image, and until no other's is old."""
        asked_at, images = time.monotonic(), {}
        since = {name: asked_at - _OLD_IMAGE_S * bool(index) for index, name in enumerate(streams)}
        with self._arrived:
            self._arrived.wait_for(lambda: all(self._heard_at[s] > since[s] for s in streams))
        for stream in streams:
            image, unit_m = self._receivers[stream].decode(self._read(self._receivers[stream]))
            if unit_m:
                image = (
                    np.rint(valid_depth(image) * unit_m * 1000).clip(0, NO_DEPTH).astype(np.uint16)
                )
            images[stream] = image
        return images
