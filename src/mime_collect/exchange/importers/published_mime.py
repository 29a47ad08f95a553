"""The folders of the published MIME dataset. Written from other loaders: it has met no real file."""

from __future__ import annotations

import json
import logging
import re
from array import array
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Iterator

import cv2
import numpy as np

from mime_collect.arrays import Floats, Image
from mime_collect.baxter.joints import JOINT_NAMES, SIDES
from mime_collect.capture.rig import Rig
from mime_collect.capture.take_builder import TakeBuilder
from mime_collect.dataset.fingerprints import content_id
from mime_collect.dataset.settings import paper_tasks
from mime_collect.errors import MimeError
from mime_collect.exchange.importers import OpenedSource, Origin
from mime_collect.exchange.text_lines import numbered_lines
from mime_collect.people.identity import PUBLISHED_SOURCE
from mime_collect.storage import video_file
from mime_collect.storage.layout import Layout
from mime_collect.storage.sample import MAX_TAKE_S, STATE_JOINTS

JOINTS_FILE = "joint_angles.txt"
_log = logging.getLogger(__name__)
_JOINT_RATE_HZ = 100
_MAX_ROWS = MAX_TAKE_S * _JOINT_RATE_HZ
_CAMERAS = {
    "human": {"head": "hd_kinect"},
    "robot": {"head": "rd_kinect", "left_wrist": "rd_sk_left", "right_wrist": "rd_sk_right"},
}
_VIDEOS = {  # by its file's name, a video's kind of take and its stream
    f"{stem}_{word}.mp4": (kind, f"{camera}/{part}")
    for kind, stems in _CAMERAS.items()
    for camera, stem in stems.items()
    for part, word in (("color", "rgb"), ("depth", "depth"))
}
_GRIPPERS = {f"{side}_gripper.txt": f"{side}_gripper" for side in SIDES}
_FILE_NAMES = {JOINTS_FILE, *_GRIPPERS, *_VIDEOS}


def recognizes(path: Path) -> bool:
    return path.is_dir() and bool(demo_files(path))


def open_source(path: Path, rig: Rig | None) -> OpenedSource:
    joints, task, name = read_joints(path), task_of(path), path.absolute().name
    files = demo_files(path)
    for other in sorted(set(path.iterdir()) - set(files.values())):
        _log.warning("skipped %s: it is no file of a MIME demo", other)
    origin = Origin(
        content_id("mime", f"{task}/{name}".encode(errors="replace"), joints.tobytes()),
        f"{PUBLISHED_SOURCE} {name}",
        task,
        without_task="its parent folder is not a task number from 1 to 20",
        reviewed_by=PUBLISHED_SOURCE,
    )
    return OpenedSource(origin, partial(_write_takes, files, joints))


def demo_files(folder: Path) -> dict[str, Path]:
    """The release's files in a folder, by their names in lower case. With none, it is no demo."""
    return {
        path.name.lower(): path for path in folder.iterdir() if path.name.lower() in _FILE_NAMES
    }


def task_of(folder: Path) -> str | None:
    """A demo's task, from its parent folder's number in the paper's Table 1."""
    name = folder.absolute().parent.name
    by_number = dict(enumerate(paper_tasks(), 1))
    return by_number.get(int(name)) if re.fullmatch("[0-9]{1,2}", name) else None


def read_joints(folder: Path) -> Floats:
    """(T, 15) angles, the head's pan last. Lines about the grippers alone are skipped."""
    path, rows = demo_files(folder).get(JOINTS_FILE), array("d")
    if path is None:
        raise MimeError(f"{folder} has no {JOINTS_FILE}")
    for number, line in numbered_lines(path):
        try:
            rows.extend(_angles(line) if line.strip() else ())
        except KeyError as error:
            raise MimeError(f"{path}, line {number}: {error} is missing") from None
        except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
            raise MimeError(
                f"{path}, line {number}: not a dictionary of joint names and numbers"
            ) from None
        if len(rows) > _MAX_ROWS * len(STATE_JOINTS):
            break
    joints = np.array(rows).reshape(-1, len(STATE_JOINTS))
    if not 2 <= len(joints) <= _MAX_ROWS:
        raise MimeError(f"{path} must have from 2 to {_MAX_ROWS:,} lines of joint angles")
    return joints


def _angles(line: str) -> list[float]:
    # Python 2 wrote these dictionaries, and only their quotes differ from JSON's.
    given = json.loads(line.replace("u'", "'").replace("'", '"'))
    if given.keys().isdisjoint(JOINT_NAMES):
        return []
    return [*(_finite(given[name]) for name in JOINT_NAMES), float(given.get("head_pan", np.nan))]


def _finite(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _read_gripper(path: Path) -> Floats:
    positions = []
    for number, line in numbered_lines(path):
        try:
            positions += [_finite(line)] if line.strip() else []
        except ValueError:
            raise MimeError(
                f"{path}, line {number}: {line.strip()[:40]!r} is not a number"
            ) from None
    return np.array(positions)[:, None]


def _spread(count: int, duration_s: float) -> Floats:
    """The release has no stamps, so each stream is spread evenly over its take."""
    return np.linspace(0, duration_s, count)


def _frames(path: Path, times: Floats, is_depth: bool) -> Iterator[tuple[float, list[Image]]]:
    for at, (_, rgb) in zip(times.tolist(), video_file.read_frames(path)):
        yield at, [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.uint16) if is_depth else rgb]


def _write_takes(files: dict[str, Path], joints: Floats, layout: Layout, demo_id: str) -> None:
    """Videos that are absent are left out."""
    if videos := _videos(files, "human"):
        frames, length_s = video_file.measure(next(iter(videos.values())))
        builder = _filmed_take("human", videos, length_s * (frames - 1) / frames)
        builder.save(layout.take(demo_id, "human-1"))

    duration_s = (len(joints) - 1) / _JOINT_RATE_HZ
    builder = _filmed_take("robot", _videos(files, "robot"), duration_s)
    builder.add_rows("joints", _spread(len(joints), duration_s), joints)
    for name, stream in _GRIPPERS.items():
        if name in files and len(positions := _read_gripper(files[name])):
            builder.add_rows(stream, _spread(len(positions), duration_s), positions)
    builder.save(layout.take(demo_id, "robot-1"))


def _videos(files: dict[str, Path], kind: str) -> dict[str, Path]:
    """By stream."""
    return {stream: files[n] for n, (of, stream) in _VIDEOS.items() if of == kind and n in files}


def _filmed_take(kind: str, videos: dict[str, Path], duration_s: float) -> TakeBuilder:
    """Its ticks are the frames of the first video, or with none, the rows of joints."""
    counts = [video_file.measure(path)[0] for path in videos.values()]
    ticks = counts[0] if counts else round(duration_s * _JOINT_RATE_HZ) + 1
    builder = TakeBuilder(kind, (ticks - 1) / duration_s if ticks > 1 else 1.0, nominal_times=True)
    for (stream, path), count in zip(videos.items(), counts):
        frames = _frames(path, _spread(count, duration_s), is_depth=stream.endswith("depth"))
        builder.add_images([stream], frames, depth_scale=None)
    return builder
