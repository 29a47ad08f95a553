"""Every message that one source sent during a take, in order of arrival."""

from __future__ import annotations

import io
import os
import weakref
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple

import numpy as np

from mime_collect.baxter.joints import Floats
from mime_collect.dataset import alignment, clocks
from mime_collect.dataset.alignment import Indices, Mask
from mime_collect.dataset.clocks import Nanos
from mime_collect.errors import DamagedError

if TYPE_CHECKING:
    from mime_collect.dataset.codecs import ColorDecoder, Image
    from mime_collect.dataset.take import Take

LATE_DELIVERY_S = 0.25
# Where the latest reads of colour streams ended, so that the next frame costs one decode.
_CURSORS: dict[object, _VideoCursor] = {}
_KEPT_CURSORS = 16


@contextmanager
def reading(path: Path) -> Iterator[_OpenTake]:
    """Read from a take file, which stays open for a while. A failure is reported as damage."""
    status = path.stat()
    try:
        yield _open_take(path, os.getpid(), status.st_ino, status.st_mtime_ns)
    except PermissionError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise DamagedError(f"{path} is damaged: {error}") from None


class _OpenTake:
    def __init__(self, path: Path) -> None:
        import h5py  # listing a dataset does without it

        # Through a file object HDF5 takes no lock, and cannot clash with a user's own h5py.File.
        with ExitStack() as opened:
            source = opened.enter_context(io.FileIO(path))
            self.file = opened.enter_context(h5py.File(source, "r", rdcc_nbytes=0))
            # Also at exit: left to HDF5's own clean-up, it would call into a Python that is gone.
            weakref.finalize(self, opened.pop_all().close)
        self.packets = lru_cache(maxsize=None)(self.file.__getitem__)


@lru_cache(maxsize=32)  # few, so that a pass over thousands of takes does not run out of handles
def _open_take(path: Path, *_process_and_file_identity: int) -> _OpenTake:
    return _OpenTake(path)


class Health(NamedTuple):
    received: int
    dropped: int
    late: int
    frozen: int


class Stream:
    """`stream[j]` is an RGB image, a depth image or a row of `columns`."""

    def __init__(self, take: Take, name: str) -> None:
        self.name = name
        self.description = take.description["streams"][name]
        self.kind: str = self.description["kind"]
        self.columns: list[str] = self.description.get("columns", [])
        self._take = take

    def __len__(self) -> int:
        return len(self.messages)

    def __getitem__(self, index: int) -> Image:
        index = range(len(self))[index]
        if self.kind == "table":
            row: Floats = self.values[index]
            return row
        from mime_collect.dataset import codecs

        width, height = self.description["width"], self.description["height"]
        if self.kind == "depth":
            (packet,) = self.packets(index, index + 1)
            return codecs.decode_depth(self.messages["codec"][index], packet, width, height)
        # While one thread has the cursor, another gets a new one.
        reader = (os.getpid(), self._take.path, self.name, self._take.header.get("sha256"))
        cursor = _CURSORS.pop(reader, None) or _VideoCursor(codecs.ColorDecoder(width, height))
        first = self.keyframe_before(index)
        if first <= cursor.index <= index:
            first = cursor.index + 1
        for packet in self.packets(first, index + 1):
            cursor.decoder.feed(packet)
        cursor.index, image = index, cursor.decoder.image()
        _CURSORS[reader] = cursor
        for stale in list(_CURSORS)[:-_KEPT_CURSORS]:
            _CURSORS.pop(stale, None)
        return image

    def __iter__(self) -> Iterator[Image]:
        return (self[index] for index in range(len(self)))

    def keyframe_before(self, index: int) -> int:
        """The frame at which decoding must start in order to reach `index`."""
        while not self.messages["key"][index]:
            index -= 1
        return index

    def packets(self, start: int, stop: int) -> list[bytes]:
        """The encoded frames from `start` up to `stop`."""
        offsets = self._offsets[start : stop + 1]
        if start >= stop:
            return []
        with reading(self._take.path) as source:
            data = source.packets(f"streams/{self.name}/packets")[offsets[0] : offsets[-1]]
        return [part.tobytes() for part in np.split(data, offsets[1:-1] - offsets[0])]

    @cached_property
    def _offsets(self) -> Nanos:
        return np.concatenate([[0], np.cumsum(self.messages["size"], dtype=np.int64)])

    @cached_property
    def messages(self) -> Any:
        """One structured row a message, as stored."""
        return self._read("messages")

    @cached_property
    def values(self) -> Floats:
        """(M, len(columns)) numbers, for a stream that is not images."""
        values: Floats = self._read("values")
        return values

    def _read(self, name: str) -> Any:
        with reading(self._take.path) as source:
            return source.file[f"streams/{self.name}/{name}"][()]

    @property
    def stamps_ns(self) -> Nanos:
        """Header stamps, exactly as sent."""
        return np.asarray(self.messages["stamp_ns"])

    @property
    def arrivals_ns(self) -> Nanos:
        return np.asarray(self.messages["arrival_ns"])

    @property
    def stamps(self) -> clocks.Stamps:
        return clocks.Stamps(self.stamps_ns, self.arrivals_ns)

    @cached_property
    def times_ns(self) -> Nanos:
        """When each message was measured, on the recorder's clock."""
        return clocks.corrected_ns(self.stamps, self._take.clock_offset_ns(self.name))

    @cached_property
    def seconds(self) -> Floats:
        """`times_ns`, counted from the start of recording."""
        seconds: Floats = (self.times_ns - self._take.description["start_ns"]) / 1e9
        return seconds

    @cached_property
    def _arrival_seconds(self) -> Floats:
        seconds: Floats = (self.arrivals_ns - self._take.description["start_ns"]) / 1e9
        return seconds

    @property
    def latency_s(self) -> float:
        """The least time that a message took from measurement to arrival."""
        return float((self._arrival_seconds - self.seconds).min())

    @cached_property
    def order(self) -> Indices:
        """Message indices by time, less those that only send the one before again."""
        resent = (np.diff(self.stamps_ns, prepend=0) == 0) & (self.stamps_ns != 0) & self.frozen
        rows = np.flatnonzero(~resent)
        return rows[np.unique(self.seconds[rows], return_index=True)[1]]

    @cached_property
    def sorted_seconds(self) -> Floats:
        return self.seconds[self.order]

    @cached_property
    def period_s(self) -> float:
        sequence = self.messages["sequence"][self.order].astype(np.int64)
        return alignment.period_s(self.sorted_seconds, sequence, 1 / self._take.rate_hz)

    @cached_property
    def frozen(self) -> Mask:
        """Which messages hold exactly what the one before held."""
        if self.kind != "table":
            return np.asarray(self.messages["frozen"], bool)
        bits = self.values.view(np.int64)  # so that NaN equals NaN
        return np.concatenate([[False], (bits[1:] == bits[:-1]).all(axis=1)])

    @cached_property
    def late(self) -> Mask:
        """Which messages were stamped half a period, or delivered 0.25 s, behind their time."""
        late: Mask = self._arrival_seconds - self.seconds - self.latency_s > LATE_DELIVERY_S
        times = self.sorted_seconds
        late[self.order] |= times - alignment.due_times(times, self.period_s) > self.period_s / 2
        return late

    @cached_property
    def gaps(self) -> list[tuple[float, float, int]]:
        """Each stretch without messages: from, to (as `seconds`) and how many are missing."""
        times, period = self.sorted_seconds, self.period_s
        missing = alignment.missing_after(times, period)
        gaps = [(times[i], times[i + 1], missing[i]) for i in np.flatnonzero(missing)]
        arrivals = self._arrival_seconds
        lead, tail = arrivals.min(), self._take.recorded_s - arrivals.max()
        if lead > alignment.MAX_GAP_S:
            gaps.insert(0, (times[0] - lead, times[0], lead / period))
        if tail > alignment.MAX_GAP_S:
            gaps.append((times[-1], times[-1] + tail, tail / period))
        return [(float(start), float(end), int(count)) for start, end, count in gaps]

    @cached_property
    def health(self) -> Health:
        dropped = sum(count for _, _, count in self.gaps)
        discarded = self._take.description.get("discarded", {}).get(self.name, 0)
        return Health(
            len(self), max(dropped, discarded), int(self.late.sum()), int(self.frozen.sum())
        )


class _VideoCursor:
    def __init__(self, decoder: ColorDecoder) -> None:
        self.decoder = decoder
        self.index = -1
