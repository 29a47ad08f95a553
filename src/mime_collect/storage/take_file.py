"""What a take's HDF5 file holds, as it is stored."""

from __future__ import annotations

import io
import json
import weakref
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from mime_collect.errors import DamagedError
from mime_collect.storage.recent import Recent
from mime_collect.storage.records import TakeHeader
from mime_collect.storage.take_header import read_header
from mime_collect.storage.take_schema import TakeDescription

PACKET_CHUNK_BYTES = 2**15
_FEWEST_ZEROS = 256  # a stream's last chunk may be so short that it is all zeros by chance


class _OpenFile:
    def __init__(self, path: Path) -> None:
        import h5py  # listing a dataset does without it

        # Through a file object HDF5 takes no lock, and cannot clash with a user's own h5py.File.
        with ExitStack() as opened:
            source = opened.enter_context(io.FileIO(path))
            self.root = opened.enter_context(h5py.File(source, "r", rdcc_nbytes=0))
            # Also at exit: left to HDF5's own clean-up, it would call into a Python that is gone.
            weakref.finalize(self, opened.pop_all().close)
        self.column = lru_cache(maxsize=None)(self.root.__getitem__)


_OPEN: Recent[_OpenFile] = Recent(48)  # so that thousands of takes do not run out of handles


class TakeFile:
    def __init__(self, path: Path, header: TakeHeader | None = None) -> None:
        self.path = path
        self._header = header
        self._messages: dict[str, Any] = {}
        self._offsets: dict[str, Any] = {}  # of each packet

    def __reduce__(self) -> tuple[Any, ...]:
        return TakeFile, (self.path, self._header)  # all else is read again

    @property
    def header(self) -> TakeHeader:
        if self._header is None:
            self._header = read_header(self.path)
        return self._header

    @header.setter
    def header(self, header: TakeHeader) -> None:
        self._header = header

    @contextmanager
    def _reading(self) -> Iterator[_OpenFile]:
        _ = self.header  # refuses a newer format before HDF5 sees it
        try:
            file = _OPEN.borrow(self) or _OpenFile(self.path)
            _OPEN.keep(self, file)  # at once, for other threads: h5py makes them take turns
            yield file
        except (PermissionError, FileNotFoundError):
            raise
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            _OPEN.borrow(self)  # so that the next read opens it afresh
            raise DamagedError(f"{self.path} is damaged: {error}") from None

    @cached_property
    def description(self) -> TakeDescription:
        with self._reading() as file:
            stored = json.loads(file.root.attrs["description"])
        return TakeDescription.from_stored(stored, self.path)

    def read(self, stream: str, column: str, rows: slice = slice(None)) -> Any:
        """Rows of a stream's `messages`, `values` or `packets`."""
        with self._reading() as file:
            return file.column(f"streams/{stream}/{column}")[rows]

    def messages(self, stream: str) -> Any:
        if stream not in self._messages:
            self._messages[stream] = self.read(stream, "messages")
        return self._messages[stream]

    def values(self, stream: str) -> Any:
        return self.read(stream, "values")

    def packets(self, stream: str, start: int, stop: int) -> list[bytes]:
        if stream not in self._offsets:
            self._offsets[stream] = np.append(
                0, np.cumsum(self.messages(stream)["size"], dtype=int)
            )
        offsets = self._offsets[stream][start : stop + 1]
        chunks = range(
            offsets[0] - offsets[0] % PACKET_CHUNK_BYTES, offsets[-1], PACKET_CHUNK_BYTES
        )
        data = self.read(stream, "packets", slice(chunks.start, chunks[-1] + chunks.step))
        # HDF5's checksum of zeros is zero, so it passes a chunk that a failing disk has wiped.
        for chunk in (data[at - chunks.start :][: chunks.step] for at in chunks):
            if len(chunk) >= _FEWEST_ZEROS and not np.count_nonzero(chunk):
                raise DamagedError(f"{self.path} is damaged: a block of {stream} is all zeros")
        return [part.tobytes() for part in np.split(data, offsets - chunks.start)[1:-1]]
