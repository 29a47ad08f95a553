"""The messages of a recording in order of arrival, and the files into which it was split."""

from __future__ import annotations

import glob
import json
import logging
import re
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Collection, Iterator, List, Optional

import numpy as np
from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from mime_collect.arrays import Indices
from mime_collect.baxter.robot_model import RobotModel
from mime_collect.errors import MimeError
from mime_collect.exchange.bags.messages import BagMessage
from mime_collect.exchange.bags.storage import holds_messages, open_storage
from mime_collect.sync.timebase import SEAM_NS, undo_resets

ABOUT_TOPIC = "/mime/take"
ROS2_METADATA = "metadata.yaml"
_log = logging.getLogger(__name__)

# As in pour_2024-01-01-10-00-02_1.bag, pour_1.orig.bag and pour_1.db3.
_PART_NAME = re.compile(
    r"(?P<prefix>.*?)(?P<date>\d{4}(-\d\d){5})?_(?P<number>\d+)(?P<suffix>\.[a-z3.]+?)(\.active)?",
    re.ASCII,
)
_OVERLAP_NS = 100_000_000  # a recorder's queue is not quite in order


class About(BaseModel):
    """What a bag from `mime export` says of itself."""

    demo: str = ""
    take: str = ""
    task: str = ""
    split: str = ""
    policy: str = ""
    outcome: str = ""
    rig: Any = None  # checked only if it is used, so that a rig file can stand in for it
    # With the joint offsets, which /tf folds into its links.
    robot_model: Optional[RobotModel] = None
    station: str = ""  # only if it was a bag's already
    corrected: Optional[List[str]] = None  # as in a take; releases up to 0.2.0 did not say


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MimeError:
        raise
    except Exception as error:  # the readers let their decompressors' errors and asserts through
        raise MimeError(f"{path} is not a readable bag: {str(error) or 'it is damaged'}") from None


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def plain_topic(topic: str) -> str:
    """An image topic without its transport."""
    return re.sub(r"/compressed(Depth)?$", "", topic)


class Bag:
    """A ROS 1 or ROS 2 bag, with all the parts into which it was split.

    `path` is any of those, or their folder. Topics are absolute, however they were recorded.
    A file that was never closed gives what is whole in it.
    """

    def __init__(self, path: Path) -> None:
        self.paths = _parts_in(path) if path.is_dir() else parts_of(path)
        self.path = self.paths[0]
        listed = _listed_parts(self.path.parent)
        if self.path in listed and (lost := [one.name for one in listed if not one.exists()]):
            _log.warning("%s lacks these of its parts: %s", self.path.parent, ", ".join(lost))
        self._files = []
        for part in self.paths:
            with _reading(part):
                self._files.append(open_storage(part))
        entries = [entry for file in self._files for entry in file.entries]
        self._topics = [_absolute(entry.topic) for entry in entries]
        self.types = {topic: entry.message_type for topic, entry in zip(self._topics, entries)}
        self.unfinished = any(file.unfinished for file in self._files)
        with _reading(path):
            logged_ns = np.array([entry.logged_ns for entry in entries], np.int64)
            self.arrivals_ns, self.resets_ns = undo_resets(self._topics, logged_ns)
        self.duration_s = float(np.ptp(self.arrivals_ns)) / 1e9 if entries else 0.0

    @cached_property
    def about(self) -> About:
        """What the bag says of itself; nothing, unless `mime export` wrote it."""
        notice = next(self.messages([ABOUT_TOPIC]), None)
        try:
            return About.model_validate(json.loads(notice.raw[4:])) if notice else About()
        except ValueError:
            raise MimeError(f"{self.path} describes itself wrongly on {ABOUT_TOPIC}") from None

    def count(self, topics: Collection[str]) -> int:
        return len(self._rows(topics))

    def _rows(self, topics: Collection[str]) -> Indices:
        wanted = set(topics)
        rows = np.flatnonzero([topic in wanted for topic in self._topics])
        return rows[np.argsort(self.arrivals_ns[rows], kind="stable")]

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        rows = self._rows(topics)
        source = self._read(rows)
        early: dict[int, BagMessage] = {}  # read before their turn
        for row in rows.tolist():
            while row not in early:
                found = next(source, None)
                if found is None:
                    raise MimeError(f"{self.path} changed while it was read")
                early[found[0]] = found[1]
            arrival_ns = int(self.arrivals_ns[row])
            yield early.pop(row)._replace(topic=self._topics[row], arrival_ns=arrival_ns)

    def _read(self, rows: Indices) -> Iterator[tuple[int, BagMessage]]:
        first = 0
        for path, file in zip(self.paths, self._files):
            own = rows[(rows >= first) & (rows < first + len(file.entries))] - first
            with _reading(path):
                for row, message in file.read(own.tolist()) if len(own) else ():
                    yield first + row, message
            first += len(file.entries)


def neighbour(path: Path, step: int) -> Path | None:
    """The part after this one (`step` 1) or before it (-1): as a ROS 2 bag lists it, or else next
    by its number and in time.
    """
    listed = [one for one in _listed_parts(path.parent) if one.exists()]
    parts = listed if path in listed else _named_alike(path, step)
    place = parts.index(path) + step
    if not 0 <= place < len(parts):
        return None
    other = parts[place]
    earlier, later = (path, other) if step > 0 else (other, path)
    return other if path in listed or _joins_up(earlier, later) else None


def _named_alike(path: Path, step: int) -> list[Path]:
    """This file, and those of its series whose number is `step` on, by their dates and numbers."""
    own = _PART_NAME.fullmatch(path.name)
    if own is None:
        return [path]
    pattern = f"{glob.escape(own['prefix'])}*_{int(own['number']) + step}.*"
    others = (_PART_NAME.fullmatch(one.name) for one in path.parent.glob(pattern))
    series = own.group("prefix", "suffix")
    names = [own, *(one for one in others if one and one.group("prefix", "suffix") == series)]
    names.sort(key=lambda name: (name["date"] or "", int(name["number"]), name.string))
    return [path.with_name(name.string) for name in names]


def _joins_up(earlier: Path, later: Path) -> bool:
    try:
        return -_OVERLAP_NS <= _span_ns(later)[0] - _span_ns(earlier)[1] <= SEAM_NS
    except (MimeError, ValueError):
        return False  # a damaged or empty file is reported when its own turn comes


def _listed_parts(folder: Path) -> list[Path]:
    """The files of a ROS 2 bag, as its metadata names them. A killed recorder leaves none."""
    if not (folder / ROS2_METADATA).is_file():
        return []
    try:
        metadata = YAML(typ="safe").load(folder / ROS2_METADATA)
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [folder / Path(one).name for one in paths]
    except (YAMLError, KeyError, TypeError):
        return []  # some other program's file, or one that was cut short


def _parts_in(folder: Path) -> list[Path]:
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and holds_messages(path)]
    if not files or set(parts := parts_of(files[0])) != set(files):
        raise MimeError(
            f"{folder} holds {'several recordings' if files else 'no bag'}; name one bag"
        )
    return parts


def parts_of(path: Path) -> list[Path]:
    """Every part of the recording that this file belongs to, in order."""
    parts = [path]
    while earlier := neighbour(parts[0], -1):
        parts.insert(0, earlier)
    while later := neighbour(parts[-1], 1):
        parts.append(later)
    return parts


def _span_ns(path: Path) -> tuple[int, int]:
    return _remembered_span_ns(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _remembered_span_ns(path: Path, modified_ns: int) -> tuple[int, int]:
    with _reading(path):
        entries = open_storage(path).entries
    logged_ns = np.array([entry.logged_ns for entry in entries], np.int64)
    arrivals_ns = undo_resets([entry.topic for entry in entries], logged_ns)[0]
    return int(arrivals_ns.min()), int(arrivals_ns.max())
