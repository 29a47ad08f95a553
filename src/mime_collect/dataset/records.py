"""Small JSON files that carry their own checksum and appear whole or not at all."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Dict

from mime_collect.errors import DamagedError

Record = Dict[str, Any]
_ENVELOPE = b'{"sha256":"%s","record":%s}\n'
_BODY = slice(len(_ENVELOPE % (b"0" * 64, b"")) - 2, -2)


def _envelope(body: bytes) -> bytes:
    return _ENVELOPE % (hashlib.sha256(body).hexdigest().encode(), body)


def seal(record: Record) -> bytes:
    """One line of JSON that holds `record` and the SHA-256 of its text."""
    return _envelope(json.dumps(record, separators=(",", ":")).encode())


def unseal(content: bytes, source: object) -> Record:
    """The record in `content`, which was read from `source`."""
    body = content[_BODY]
    if content != _envelope(body):
        raise DamagedError(f"{source} is damaged: its checksum does not match")
    record: Record = json.loads(body)
    return record


def read_record(path: str | Path) -> Record:
    with open(path, "rb", buffering=0) as file:
        return unseal(file.read(), path)


def write_record(path: Path, record: Record) -> None:
    make_folder(path.parent)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(seal(record))
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    """Rename `draft` to `path` so that a power cut leaves the whole file or none."""
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def make_folder(path: Path) -> None:
    """Create a folder and its parents so that they outlive a power cut."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def file_checksum(path: Path, start: int = 0) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def now_iso() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


def new_id() -> str:
    """A name that sorts by time and that no other machine will choose."""
    return f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
