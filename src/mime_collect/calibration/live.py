"""For a running rig: where its cameras and table are, and what a recording of the board still lacks."""

from __future__ import annotations

from contextlib import suppress
from itertools import cycle
from typing import Mapping, NamedTuple

import cv2
import numpy as np

from mime_collect.arrays import Floats, Image
from mime_collect.baxter.joints import JOINT_NAMES
from mime_collect.baxter.kinematics import fingertips
from mime_collect.baxter.mount import HANDS, Mount, link_poses
from mime_collect.baxter.status import RobotStatus
from mime_collect.baxter.table import Table
from mime_collect.calibration import refusals, touches
from mime_collect.calibration.board import MARKS_M, BoardFinder
from mime_collect.calibration.fitting import transform_points
from mime_collect.calibration.hand_eye import has_moved, least_turn_deg
from mime_collect.calibration.observations import SAMPLING_HZ
from mime_collect.capture.messages import UnreadableError
from mime_collect.capture.receiver import StreamReceiver, latest_lens
from mime_collect.capture.recorder import Recorder
from mime_collect.capture.rig import Rig
from mime_collect.dataset.calibration import Calibration, current_calibration, robot_model_under
from mime_collect.dataset.camera import camera_words
from mime_collect.dataset.lens import Lens
from mime_collect.storage.layout import Layout

_AMPLE = 1.6  # times what the solver needs, since it looks at other frames
_SPARE_TURN_DEG = 2.0
_TILTED_RAD = 0.04
_POINTS_ACROSS = 320  # from the head, about 5 mm apart on the table


class RigGeometry(NamedTuple):
    table: Table | None
    mounts: dict[str, Mount]  # of the colour cameras whose place is known
    calibration: Calibration | None


def current_geometry(layout: Layout | None, rig: Rig, simulated: bool = False) -> RigGeometry:
    """What the dataset's calibration for this computer says, and the rig where it is silent."""
    calibration = current_calibration(layout, simulated) if layout else None
    found = RigGeometry(calibration.table if calibration else rig.table, {}, calibration)
    for name, spec in rig.cameras.items():
        measured = calibration.cameras.get(name) if calibration else None
        if mount := measured.mount if measured else spec.mount:
            found.mounts[name] = mount
    return found


def live_points(
    receivers: Mapping[str, StreamReceiver], camera: str, geometry: RigGeometry, robot: RobotStatus
) -> Floats | None:
    """(N, 3) in the base frame, from a camera's latest depth. None if that cannot be placed."""
    depth, info = receivers[f"{camera}/depth"], receivers[f"{camera}/info"]
    if depth.latest is None:
        return None
    measured = geometry.calibration.cameras.get(camera) if geometry.calibration else None
    mount = (measured and measured.depth_mount) or depth.rig.cameras[camera].depth_mount
    lens = latest_lens(receivers, f"{camera}/depth")
    if info.latest and info.latest.message.header.frame_id == depth.latest.message.header.frame_id:
        mount = mount or geometry.mounts.get(camera)  # depth is registered to colour
        lens = measured.refined(lens) if measured else lens
    model = robot_model_under(geometry.calibration, robot.model)
    pose = mount.pose(robot.joints, robot.head_pan, model) if mount else None
    pixels, scale_m = depth.decode(depth.latest.message)
    if pose is None or np.isnan(pose).any() or not (lens and scale_m):
        return None
    scale_m *= measured.depth_factor if measured else 1.0
    return transform_points(pose, lens.sparse_points(pixels, scale_m, _POINTS_ACROSS))


class Need(NamedTuple):
    name: str
    share: float  # how much of it is met, up to 1
    advice: str
    camera: str = ""  # the one whose image helps


class _CameraCoverage:
    """One camera: where it saw the board each time, and the joints then."""

    def __init__(self, recorder: Recorder, name: str) -> None:
        self.name = name
        self.image: Image | None = None
        self._mount = recorder.rig.cameras[name].mount
        self._boards, self._joints = np.empty((0, 4, 4)), np.empty((0, len(JOINT_NAMES)))
        self._receivers, self._receiver = recorder.receivers, recorder.receivers[f"{name}/color"]
        self._finder: BoardFinder | None = None
        self._sees_board = False

    def look(self, joints: Floats) -> None:
        latest = self._receiver.latest
        if latest is None:
            return
        with suppress(UnreadableError):
            self.image = image = self._receiver.decode(latest.message)[0]
            self._finder = self._finder or BoardFinder(self._lens())
            view = self._finder.find(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
            self._sees_board = view is not None
            if view and np.isfinite(joints).all():
                self._boards = np.append(self._boards, [view.pose], axis=0)
                self._joints = np.append(self._joints, [joints], axis=0)

    def _lens(self) -> Lens:
        lens = latest_lens(self._receivers, f"{self.name}/color")
        if not lens:
            raise refusals.no_lens(self.name)
        return lens

    @property
    def on_hand(self) -> bool:
        """As the rig states, or so far as it shows. A panning head does not change the board's tilt."""
        if self._mount:
            return self._mount.link in HANDS
        ups = self._boards[:, :3, 2]
        return has_moved(self._boards) and bool(ups.std(axis=0).max() > _TILTED_RAD)

    def need(self) -> Need:
        share, advice = self._waving_need() if self.on_hand else self._fixed_need()
        return Need(self.name.replace("_", " "), min(share, 1), advice, self.name)

    def _fixed_need(self) -> tuple[float, str]:
        """A camera that stays still may yet be on an arm that has not moved."""
        share = len(self._boards) / (_AMPLE * refusals.LEAST_FIXED_VIEWS)
        for link, side in HANDS.items():
            if share >= 1 and not (self._mount or has_moved(link_poses(link, self._joints, 0.0))):
                return 0.5, f"Move the {side} arm. If it has a camera, point that at the board."
        return share, f"Let the {camera_words(self.name)} see the board."

    def _waving_need(self) -> tuple[float, str]:
        camera = camera_words(self.name)
        views = len(self._boards) / (_AMPLE * refusals.LEAST_MOVING_VIEWS)
        turn_deg = least_turn_deg(np.linalg.inv(self._boards)) if views else 0.0
        turns = turn_deg / (refusals.LEAST_TURN_DEG + _SPARE_TURN_DEG)
        if not self._sees_board:
            advice = f"Point the {camera} at the board, from about 35 cm."
        elif turns < views:
            advice = f"Tilt and twist the {camera} further, in every direction."
        else:
            advice = f"Keep waving the {camera} slowly over the board."
        return min(views, turns), advice


class Coverage:
    def __init__(self, recorder: Recorder) -> None:
        names = [name for name, camera in recorder.rig.cameras.items() if camera.color]
        self.cameras = {name: _CameraCoverage(recorder, name) for name in names}
        self._turns = cycle(self.cameras.values())
        self._looked_at = -np.inf
        self._seconds: list[float] = []
        self._tips: list[Floats] = []
        self._rests, self._touched = 0, 0

    @property
    def by_touch(self) -> bool:
        return not any(camera.on_hand for camera in self.cameras.values())

    def look(self, now: float, joints: Floats) -> None:
        """Call often. It spends at most one image's worth of time."""
        if now - self._looked_at < 1 / SAMPLING_HZ / max(len(self.cameras), 2):
            return
        self._looked_at = now
        if self.cameras:
            next(self._turns).look(joints)
        if self.by_touch:
            self._count_touches(now, joints)

    def _count_touches(self, now: float, joints: Floats) -> None:
        self._seconds.append(now)
        self._tips.append(fingertips(joints))
        seconds, tips = np.array(self._seconds), np.swapaxes(self._tips, 0, 1)
        rests = np.concatenate([touches.rests(seconds, own, hold_s=1.5) for own in tips])
        if len(rests) != self._rests:
            self._rests = len(rests)
            self._touched = int(np.isfinite(touches.touched_marks(rests)[:, 0]).sum())

    def needs(self) -> list[Need]:
        needs = [camera.need() for camera in self.cameras.values()]
        if self.by_touch:
            advice = "Rest a closed fingertip on each of the four rings for two seconds."
            needs.append(Need("rings", self._touched / len(MARKS_M), advice))
        return needs
