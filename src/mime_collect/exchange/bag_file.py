"""The messages of a ROS 1 bag, in order of arrival. Needs no ROS."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import Any, Collection, Iterator, NamedTuple

from rosbags.rosbag1 import Reader

from mime_collect.errors import MimeError


class BagMessage(NamedTuple):
    topic: str
    message_type: str
    definition: str
    raw: bytes
    arrival_ns: int


class _Reader(Reader):
    def read_index_data(self, *arguments: Any) -> None:
        # rosbags remembers the first record's field order, but ROS's C++ and Python writers
        # differ in it, and a bag that was reindexed or appended to has both.
        self.index_data_header_offsets = None
        super().read_index_data(*arguments)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rosbags lets its decompressors' errors and its asserts through
        raise MimeError(
            f"{path} is not a readable ROS 1 bag: {str(error) or 'it is damaged'}"
        ) from None


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


class Bag:
    """Topics are absolute, however they were recorded."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as reader:
            connections = [connection for connection in reader.connections if connection.msgcount]
            self.duration_s: float = reader.duration / 1e9 if connections else 0.0
        self.types = {_absolute(connection.topic): connection.msgtype for connection in connections}
        self._counts = [(_absolute(c.topic), c.msgcount) for c in connections]

    @contextmanager
    def _open(self) -> Iterator[Reader]:
        with _reading(self.path), _Reader(self.path) as reader:
            yield reader

    def count(self, topics: Collection[str]) -> int:
        return sum(count for topic, count in self._counts if topic in topics)

    def messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        with self._open() as reader:
            wanted = [c for c in reader.connections if _absolute(c.topic) in topics]
            # Older rosbags give the definition as text, newer ones wrap it.
            senders = {
                c.id: (_absolute(c.topic), c.msgtype, str(getattr(c.msgdef, "data", c.msgdef)))
                for c in wanted
            }
            for connection, arrival_ns, raw in reader.messages(wanted) if wanted else ():
                yield BagMessage(*senders[connection.id], raw, arrival_ns)
