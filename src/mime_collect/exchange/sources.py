"""Finds what can be imported in a file or a folder, and opens each kind."""

from __future__ import annotations

import hashlib
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

import numpy as np

from mime_collect.capture.rig import Rig
from mime_collect.dataset.layout import Layout
from mime_collect.dataset.records import file_checksum
from mime_collect.dataset.take_builder import TakeBuilder
from mime_collect.errors import MimeError
from mime_collect.exchange import published_mime
from mime_collect.exchange.bag_file import Bag
from mime_collect.exchange.bag_import import record_bag, rig_for_bag
from mime_collect.exchange.joint_csv import read_joint_csv

_CSV_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".rec")
_NOT_DATA = ("readme", "license", "licence", "copying", "notice", "notes", "makefile")


class Source(NamedTuple):
    demo_id: str
    task: str | None  # what the source itself says
    write: Callable[[Layout, str], None]  # stores its takes under the demo id given


def find_sources(path: Path) -> list[Path]:
    """Bags, joint_recorder files and published demo folders, in a steady order."""
    if not path.exists():
        raise MimeError(f"{path} does not exist")
    if Layout(path).marker.exists():
        raise MimeError(f"{path} is a dataset already; join it with `mime merge`")
    found = list(_walk(path, set())) if path.is_dir() else [path]
    if not found:
        raise MimeError(f"{path} holds no bag, joint_recorder file or MIME demo")
    return found


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen or Layout(folder).marker.exists():
        return
    seen.add(folder.resolve())
    if published_mime.demo_files(folder):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$", "__MACOSX")):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.is_file() and (
            _is_bag(path)
            or (path.suffix.lower() in _CSV_SUFFIXES and path.stem.lower() not in _NOT_DATA)
        ):
            yield path


def _is_bag(path: Path) -> bool:
    if path.name.lower().endswith((".bag", ".bag.active")):
        return True
    with path.open("rb") as file:
        return file.read(7) == b"#ROSBAG"


def _id(kind: str, *content: bytes) -> str:
    """From the content, so that the same recording is known again under any name."""
    return f"{kind}-{hashlib.sha256(b''.join(content)).hexdigest()[:16]}"


def open_source(path: Path, rig: Rig | None) -> Source:
    if path.is_dir():
        return _published(path)
    return _bag(path, rig) if _is_bag(path) else _joint_csv(path)


def _published(folder: Path) -> Source:
    joints, task = published_mime.read_joints(folder), published_mime.task_of(folder)

    def write(layout: Layout, demo_id: str) -> None:
        for name, builder in published_mime.takes_of(folder, joints):
            builder.save(layout.take(demo_id, name))

    place = f"{task}/{folder.absolute().name}".encode(errors="replace")
    return Source(_id("mime", place, joints.tobytes()), task, write)


def _bag(path: Path, rig: Rig | None) -> Source:
    bag = Bag(path)
    rig = rig_for_bag(bag, rig)
    topics = sorted(one.topic for one in rig.sources() if one.is_image and one.topic in bag.types)
    demo_id = _id("bag", file_checksum(path).encode(), repr(topics).encode())
    return Source(demo_id, str(bag.about.get("task") or "") or None, partial(record_bag, bag, rig))


def _joint_csv(path: Path) -> Source:
    stamps, joints, grippers = read_joint_csv(path)
    times, rows = stamps - stamps[0], np.arange(len(stamps))
    # Rows that a spreadsheet has rounded to one time are set a nanosecond apart, to keep them all.
    times_ns = np.maximum.accumulate(np.rint(times * 1e9) - rows) + rows
    builder = TakeBuilder("robot", (len(times) - 1) / max(times[-1], 1e-3))
    builder.add_arms(times_ns / 1e9, joints, grippers)

    def write(layout: Layout, demo_id: str) -> None:
        builder.save(layout.take(demo_id, "robot-1"))

    content = (np.round(part, 6) + 0.0 for part in (times, joints, grippers) if part is not None)
    return Source(_id("csv", *(part.tobytes() for part in content)), None, write)
