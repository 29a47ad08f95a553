"""Results that never overwrite anything, and appear whole or not at all."""

from __future__ import annotations

import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from mime_collect.errors import MimeError


def check_new(path: Path) -> None:
    """Raise if something would be lost by writing to `path`. An empty folder is fine."""
    if path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise MimeError(f"{path} exists already; choose another name, or remove it")


@contextmanager
def new_output(path: Path) -> Iterator[Path]:
    """A path to make a file or a folder at, which becomes `path` if the body succeeds."""
    check_new(path)
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        check_new(path)
        if path.is_dir() and not draft.is_dir():
            path.rmdir()
        draft.rename(path)
