"""One file of messages, whatever its format, as a list of entries that can be read in any order."""

from __future__ import annotations

import bz2
import io
import sqlite3
import struct
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Callable, Iterator, NamedTuple, Sequence

import lz4.frame
import zstandard
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.rosbag1 import Reader

from mime_collect.exchange.bags import rostopic_csv
from mime_collect.exchange.bags.messages import BagMessage, from_ros2

SUFFIXES = (".bag", ".bag.active", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_SQLITE_MAGIC = b"SQLite format 3\0"
_BAG_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_MAX_RECORD_BYTES = 2**29
_DECOMPRESSORS = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}


class IndexEntry(NamedTuple):
    topic: str
    message_type: str
    logged_ns: int


def holds_messages(path: Path) -> bool:
    if path.name.lower().endswith(SUFFIXES):
        return True
    return _start_of(path).startswith((b"#ROSBAG", _MCAP_MAGIC)) or rostopic_csv.recognizes(path)


def open_storage(path: Path) -> _IndexedBag | _Unindexed:
    """Its `entries` are in the order of writing. `read` keeps the order asked for, if it can."""
    start = _start_of(path)
    if start.startswith(zstandard.FRAME_HEADER):
        return _Unindexed(partial(_scan_zstd, path))
    if start.startswith(_SQLITE_MAGIC):
        return _Unindexed(partial(_scan_sqlite, path))
    if start.startswith(_MCAP_MAGIC):
        return _Unindexed(partial(_scan_mcap, path), unfinished=not _mcap_is_closed(path))
    if _is_unfinished(path):
        return _Unindexed(partial(_scan_unfinished, path), unfinished=True)
    if not start.startswith(b"#ROSBAG") and rostopic_csv.recognizes(path):
        return _Unindexed(rostopic_csv.read_messages(path).__iter__)
    return _IndexedBag(path)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC))


class _AnyIndexReader(Reader):
    """This and `_IndexedBag` reach into rosbags, which is why pyproject.toml caps its version.

    Its public API gives messages only by time, which shuffles a bag whose clock was set back.
    """

    def read_index_data(self, *arguments: Any) -> None:
        # rosbags remembers the first record's field order, but ROS's C++ and Python writers
        # differ in it, and a bag that was reindexed or appended to has both.
        self.index_data_header_offsets = None
        super().read_index_data(*arguments)


class _IndexedBag:
    """A ROS 1 bag that was closed."""

    unfinished = False

    def __init__(self, path: Path) -> None:
        self._path = path
        with _AnyIndexReader(path) as reader:
            found = [(place, one) for one in reader.connections for place in reader.indexes[one.id]]
        found.sort(key=lambda item: (item[0].chunk_pos, item[0].offset))
        self._places = [place for place, _ in found]
        self.entries = [IndexEntry(one.topic, one.msgtype, place.time) for place, one in found]

    def read(self, rows: Sequence[int]) -> Iterator[tuple[int, BagMessage]]:
        with _AnyIndexReader(self._path) as reader:
            # rosbags sorts by time when it merges several indexes, but follows a single one.
            first = reader.connections[0]
            reader.indexes[first.id] = [self._places[row] for row in rows]
            for row, (sender, logged_ns, raw) in zip(rows, reader.messages([first])):
                # Older rosbags give the definition as text, newer ones wrap it.
                definition = str(getattr(sender.msgdef, "data", sender.msgdef))
                yield row, BagMessage(sender.topic, sender.msgtype, definition, raw, logged_ns)


class _Unindexed:
    """A file that is read from its start. A message with no definition is a ROS 2 message."""

    def __init__(self, scan: Callable[[], Iterator[BagMessage]], unfinished: bool = False) -> None:
        self._scan = scan
        self.unfinished = unfinished
        self.entries = [IndexEntry(one.topic, one.message_type, one.arrival_ns) for one in scan()]
        if unfinished and not self.entries:
            raise ValueError("it ends before its first message")

    def read(self, rows: Sequence[int]) -> Iterator[tuple[int, BagMessage]]:
        wanted = set(rows)
        for row, message in enumerate(self._scan()):
            if row in wanted:
                yield row, message if message.definition else from_ros2(message)


def _scan_sqlite(path: Path) -> Iterator[BagMessage]:
    query = (
        "SELECT name, type, '', data, timestamp FROM messages "
        "JOIN topics ON topics.id = topic_id ORDER BY messages.id"
    )
    # Without `immutable`, SQLite makes files beside the bag. With it, it ignores a log that
    # a killed recorder left there.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        yield from map(BagMessage._make, database.execute(query))


def _mcap_is_closed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MCAP_MAGIC), 1))
        return file.read() == _MCAP_MAGIC


def _scan_mcap(path: Path) -> Iterator[BagMessage]:
    schemas: dict[int, Schema] = {}
    senders: dict[int, tuple[str, str, str]] = {}
    torn_end = () if _mcap_is_closed(path) else (McapError, struct.error, zstandard.ZstdError)
    with path.open("rb") as file, suppress(*torn_end):
        for record in StreamReader(file, record_size_limit=_MAX_RECORD_BYTES).records:
            if isinstance(record, Schema):
                schemas[record.id] = record
            elif isinstance(record, Channel):
                schema = schemas.get(record.schema_id, Schema(0, b"", "", ""))
                definition = schema.data.decode() if schema.encoding == "ros1msg" else ""
                senders[record.id] = (record.topic, schema.name, definition)
            elif isinstance(record, Message):
                yield BagMessage(*senders[record.channel_id], record.data, record.log_time)


def _scan_zstd(path: Path) -> Iterator[BagMessage]:
    """A ROS 2 file that was compressed whole."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / "plain"
        with path.open("rb") as packed, plain.open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        yield from _scan_mcap(plain) if _start_of(plain)[:8] == _MCAP_MAGIC else _scan_sqlite(plain)


def _block(file: BinaryIO) -> bytes | None:
    """A length and then that many bytes, or fewer where the file ends. None after the end."""
    prefix = file.read(4)
    size = int.from_bytes(prefix, "little")
    return file.read(size) if len(prefix) == 4 and size <= _MAX_RECORD_BYTES else None


def _fields(block: bytes) -> dict[bytes, bytes]:
    source = io.BytesIO(block)
    fields = {}
    while (field := _block(source)) is not None:
        name, _, value = field.partition(b"=")
        fields[name] = value
    return fields


def _records(file: BinaryIO, nested: bool = False) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while header := _block(file):
        fields, start, data = _fields(header), file.tell(), _block(file)
        if data is None:
            return
        if fields.get(b"op") == _CHUNK and not nested:
            compression = fields[b"compression"]
            if compression != b"none":
                data = data or file.read(_MAX_RECORD_BYTES)  # the open chunk has no size yet
                data = _DECOMPRESSORS[compression]().decompress(data, _MAX_RECORD_BYTES)
            yield from _records(io.BytesIO(data), nested=True)
        else:
            file.seek(start)
            if int.from_bytes(file.read(4), "little") != len(data):
                return  # the file ends inside this record
            file.seek(len(data), io.SEEK_CUR)
            yield fields, data


def _scan_unfinished(path: Path) -> Iterator[BagMessage]:
    """Each whole message of a ROS 1 bag that was never closed or was cut short, with no index."""
    senders = {}
    with path.open("rb") as file:
        file.seek(len(_BAG_MAGIC))
        for fields, data in _records(file):
            if fields.get(b"op") == _CONNECTION:
                about = _fields(data)
                texts = (fields[b"topic"], about[b"type"], about[b"message_definition"])
                senders[fields[b"conn"]] = [text.decode() for text in texts]
            elif fields.get(b"op") == _MESSAGE:
                topic, message_type, definition = senders[fields[b"conn"]]
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                yield BagMessage(
                    topic, message_type, definition, data, seconds * 10**9 + nanoseconds
                )


def _is_unfinished(path: Path) -> bool:
    """Whether this is a bag whose index was never written, or is cut off with the file's end."""
    with path.open("rb") as file:
        if file.read(len(_BAG_MAGIC)) != _BAG_MAGIC:
            return False
        index_at = int.from_bytes(_fields(_block(file) or b"").get(b"index_pos", b""), "little")
    return not 0 < index_at <= path.stat().st_size
