"""Videos, scene images and trajectories, subsampled as in the paper."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps

from mime_collect.arrays import Floats, Image, interp_rows
from mime_collect.baxter.grippers import CLOSED, OPEN, SHUT_BELOW
from mime_collect.baxter.joints import JOINT_NAMES, SIDES
from mime_collect.baxter.trajectory import STEP_S, Trajectory
from mime_collect.cloning.objects import RgbdFrame
from mime_collect.dataset.camera import Camera
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.lens import PosedImage
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.scene.view import TableView
from mime_collect.storage import video_file
from mime_collect.storage.sample import size_problem
from mime_collect.sync.alignment import nearest

STEPS = 50
_LONGEST_GAP_S = 0.5


class VideoSample(NamedTuple):
    """One frame more than there are steps: each frame and the next are a step's two-frame clip."""

    frames: list[RgbdFrame]
    duration_s: float


def _picks(count: int) -> list[int]:
    return [round(place) for place in np.linspace(0, count - 1, STEPS + 1)]


def _frames(take: Take, ticks: list[int], depth: bool) -> list[RgbdFrame]:
    """From the head camera."""
    camera = next(iter(take.cameras.values()), None)
    if camera is None or camera.color is None:
        raise MimeError(f"{take.path} has no colour video from the head camera")
    table = take.table if depth else None
    valid = np.flatnonzero(camera.valid)
    if table is None or camera.depth is None or not len(valid):
        return [RgbdFrame(camera.color[tick]) for tick in ticks]
    near = valid[nearest(valid.astype(float), np.array(ticks, float))]
    return [RgbdFrame.of(take.view(tick), camera.pose[tick]) for tick in near.tolist()]


def take_video(take: Take, depth: bool = True) -> VideoSample:
    return VideoSample(_frames(take, _picks(len(take)), depth), take.duration_s)


def demo_video(demo: Demo) -> VideoSample:
    if demo.human is None:
        raise MimeError(f"{demo.id} has no human take")
    return take_video(demo.human)


def take_scene(take: Take, depth: bool = True) -> RgbdFrame:
    return _frames(take, [0], depth)[0]._replace(robot=take.robot_model)


def placed_camera(take: Take) -> Camera | None:
    """The head camera, if its lens and its place are known."""
    camera = next(iter(take.cameras.values()))
    return camera if camera.lens and np.isfinite(camera.pose[0]).all() else None


def scene_like(take: Take, rgb: Image, depth: Image) -> RgbdFrame:
    """Other images from the head camera, as it stood when `take` began."""
    camera = next(iter(take.cameras.values()))
    points = PosedImage(depth, camera.lens, camera.pose[0]).points(camera.depth_scale)
    view = TableView(rgb, points, take.table, take.view(0).robot)
    return RgbdFrame.of(view, camera.pose[0])._replace(robot=take.robot_model)


def _check_unbroken(take: Take) -> None:
    """A line across a long gap is a motion that nobody showed."""
    seconds, _ = take.recorded.joint_samples(complete=True)
    gaps_s = np.diff(np.clip(seconds, take.seconds[0], take.seconds[-1]))
    if (longest_s := gaps_s.max(initial=0)) > _LONGEST_GAP_S:
        raise MimeError(f"{take.path} has no joint angles for {longest_s:.1f} s")


def take_angles(take: Take) -> Floats:
    """The paper's ground truth: (50, 14)."""
    _check_unbroken(take)
    return take.joints_at(np.linspace(0, take.duration_s, STEPS))


def take_path(take: Take) -> Trajectory:
    """At an even rate, with each gripper open or closed; NaN for one that never reported."""
    times = np.arange(0, take.duration_s + STEP_S, STEP_S, dtype=np.float64)
    ticks, _, asked = take.trajectory()
    assert asked is not None
    grippers = np.full((len(times), len(SIDES)), np.nan)
    for hand, known in enumerate(np.isfinite(asked).T):
        if known.any():
            positions = asked[known, hand][nearest(ticks[known], times)]
            grippers[:, hand] = np.where(positions < SHUT_BELOW, CLOSED, OPEN)
    return Trajectory(times, take.joints_at(times), grippers)


def in_steps(path: Trajectory) -> Floats:
    """(50, 16): the joints, then the grippers, of which an unknown one is open."""
    grippers = np.full((len(path.times), 2), OPEN) if path.grippers is None else path.grippers
    rows = np.column_stack([path.joints, np.nan_to_num(grippers, nan=OPEN)])
    return interp_rows(path.times, rows, np.linspace(0, path.times[-1], STEPS))


def from_steps(rows: Floats, duration_s: float) -> Trajectory:
    """The reverse of `in_steps`. Rows of 14 have no grippers."""
    joints, positions = np.split(rows, [len(JOINT_NAMES)], axis=1)
    grippers = np.where(positions < OPEN / 2, CLOSED, OPEN) if positions.size else None
    return Trajectory(np.linspace(0, max(duration_s, 1.0), STEPS), joints, grippers)


def file_video(path: Path) -> VideoSample:
    count, duration_s = video_file.measure(path)
    picks = _picks(count)
    frames = dict(video_file.read_frames(path, set(picks)))
    shown = [frames[max(index for index in frames if index <= pick)] for pick in picks]
    return VideoSample([RgbdFrame(rgb) for rgb in shown], duration_s)


def file_scene(path: Path) -> RgbdFrame:
    try:
        with PIL.Image.open(path) as image:
            if problem := size_problem(*image.size):
                raise ValueError(problem)
            return RgbdFrame(
                np.asarray((PIL.ImageOps.exif_transpose(image) or image).convert("RGB"))
            )
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise MimeError(f"{path} is not a readable image: {error}") from None
