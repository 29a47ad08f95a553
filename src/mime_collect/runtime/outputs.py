"""Results that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import socket
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from mime_collect.errors import MimeError
from mime_collect.runtime.files import open_lockable, publish, try_lock

_SCRATCH = ".unfinished-"


def check_new(path: Path) -> None:
    """Raise if `path` cannot be written, or something would be lost by it. An empty folder is fine."""
    if path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise MimeError(f"{path} exists already; choose another name, or remove it")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise MimeError(f"{path} cannot be made: {parent} is no folder that you may write in")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, for the body's use. Any that a kill left there is cleared first."""
    claim = f".{socket.gethostname()}.lock"  # not every network disk shows another computer's locks
    for other in parent.glob(f"{_SCRATCH}*"):
        if _is_abandoned(other / claim):
            shutil.rmtree(other, ignore_errors=True)
    folder = parent / f"{_SCRATCH}{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    try:
        # The claim gets its name once it is locked, so it is never taken for an abandoned one.
        with open_lockable(folder / ".unlocked", "wb") as file:
            with suppress(OSError):  # on a disk with no locks, nothing is cleared
                if try_lock(file):
                    (folder / ".unlocked").rename(folder / claim)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(claim: Path) -> bool:
    with suppress(OSError), open_lockable(claim, "r+b") as file:
        return try_lock(file)
    return False


@contextmanager
def new_output(path: Path) -> Iterator[Path]:
    """A path to make a file or a folder at, which becomes the new `path` if the body succeeds."""
    check_new(path)
    path = path.absolute()
    with scratch_folder(path.parent) as scratch:
        draft = scratch / path.name
        yield draft
        check_new(path)
        if path.is_dir() and not draft.is_dir():
            path.rmdir()
        publish(draft, path, durable=False)
